"""The server's secrets. Quoth never writes them down."""

import hmac
import os
import re
import secrets
from dataclasses import dataclass, field

from quoth.model.errors import InvalidInput

OWNER_TOKEN, METRICS_TOKEN = "QUOTH_OWNER_TOKEN", "QUOTH_METRICS_TOKEN"
_TOKEN = re.compile(r"[A-Za-z0-9_-]{32,512}")


def _secret() -> str:
    return secrets.token_urlsafe(32)


@dataclass(frozen=True, repr=False)
class Keys:
    """Unless the environment gives the owner's token, they last as long as the server."""

    token: str = field(default_factory=_secret)
    cookie: str = field(default_factory=_secret)
    csrf: str = field(default_factory=_secret)
    # Whether other servers have the same.
    are_shared: bool = False
    metrics: str | None = None

    @classmethod
    def from_environment(cls) -> "Keys":
        token, metrics = _given(OWNER_TOKEN), _given(METRICS_TOKEN)
        if token is None:
            return cls(metrics=metrics)
        if token == metrics:
            raise InvalidInput(f"{METRICS_TOKEN} is the same as {OWNER_TOKEN}, which opens everything. Make another.")
        cookie, csrf = (hmac.new(token.encode(), use, "sha256").hexdigest() for use in (b"cookie", b"csrf"))
        return cls(token, cookie, csrf, True, metrics)


def matches(given: object, secret: str) -> bool:
    return isinstance(given, str) and secrets.compare_digest(given.encode("utf-8", "replace"), secret.encode())


def _given(variable: str) -> str | None:
    token = os.environ.get(variable) or None
    if token and not _TOKEN.fullmatch(token):
        raise InvalidInput(f"{variable} needs 32 to 512 letters, digits, _ and -. Make one with: openssl rand -hex 32")
    return token
