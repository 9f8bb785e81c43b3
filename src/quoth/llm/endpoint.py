"""Where requests go, and which credentials may go with them."""

import os
import re
from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.util import find_spec
from ipaddress import ip_address
from urllib.parse import unquote, urlsplit

from quoth.core.errors import InvalidInput
from quoth.core.settings import HIDDEN, Settings, shown_url

KEY_VARIABLE = "QUOTH_LLM_KEY"
_VENDOR_URLS = {"openai": "https://api.openai.com/v1", "anthropic": "https://api.anthropic.com"}


@dataclass(frozen=True)
class Endpoint:
    kind: str
    model: str
    # With no user name or password, so it may be shown.
    url: str
    key: str = field(repr=False)
    login: tuple[str, str] | None = field(repr=False)

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def is_vendor(self) -> bool:
        return _is_vendor(self.kind, self.url)

    @property
    def is_openai_hosted(self) -> bool:
        return self.host.endswith((".openai.com", ".azure.com"))

    @property
    def is_loopback(self) -> bool:
        """The server is on this machine. Its model need not be."""
        with suppress(ValueError):
            return ip_address(self.host).is_loopback
        return self.host == "localhost"

    @property
    def credentials(self) -> dict[str, str]:
        """The headers that authenticate a request."""
        headers = {}
        if self.key:
            headers = {"x-api-key": self.key} if self.kind == "anthropic" else {"authorization": f"Bearer {self.key}"}
        return headers | ({"authorization": f"Basic {self._basic}"} if self.login else {})

    @property
    def key_advice(self) -> str:
        vendors = f"{self.kind.upper()}_API_KEY"
        if self.is_vendor:
            return f"Put a valid key in {KEY_VARIABLE if os.environ.get(KEY_VARIABLE) else vendors}."
        return f"Put this server's key in {KEY_VARIABLE}: {vendors} is sent only to {_VENDOR_URLS[self.kind]}."

    def scrubbed(self, text: str, shortest: int = 1) -> str:
        """What the server said, without any credential that it repeated."""
        for secret in (self._basic, self.key, self.login[1] if self.login else ""):
            if len(secret) >= shortest:
                text = text.replace(secret, HIDDEN)
        return text

    @property
    def _basic(self) -> str:
        return b64encode(":".join(self.login).encode(errors="replace")).decode() if self.login else ""


def configured(settings: Settings) -> Endpoint | None:
    """The endpoint that the settings name, or None without `llm`. Raises InvalidInput if it is incomplete."""
    kind = settings.llm
    if kind is None:
        return None
    if not settings.llm_model:
        raise InvalidInput(f"llm is {kind}, but no model is named. Set llm_model in config.toml, or QUOTH_LLM_MODEL.")
    if find_spec(kind) is None:
        raise InvalidInput(
            f"llm is {kind}, but that extra is not installed. In a checkout of Quoth, run: pip install '.[{kind}]'"
        )
    # Whoever set this for other programs does not expect their words to go to the vendor.
    if not settings.llm_url and os.environ.get(redirect := f"{kind.upper()}_BASE_URL"):
        raise InvalidInput(
            f"{redirect} is set, and Quoth does not follow it. Set llm_url to that address, or to {_VENDOR_URLS[kind]}."
        )
    url, login = _address(settings.llm_url or _VENDOR_URLS[kind])
    if kind == "anthropic":  # Its SDK adds the version itself.
        url = url.removesuffix("/v1")
    endpoint = Endpoint(kind, settings.llm_model, url, _key(kind, url), login)
    if endpoint.is_vendor and not endpoint.key:
        raise InvalidInput(f"There is no key for {url}. {endpoint.key_advice} For a server of your own, set llm_url.")
    return endpoint


def _address(setting: str) -> tuple[str, tuple[str, str] | None]:
    with suppress(ValueError):
        parts = urlsplit(setting)
        is_plain = not (parts.query or parts.fragment or "@" in parts.path or re.search(r"[\0- ]", setting))
        if parts.scheme in ("http", "https") and (parts.hostname or "").encode("idna") and parts.port != 0 and is_plain:
            login = (unquote(parts.username or ""), unquote(parts.password or "")) if "@" in parts.netloc else None
            return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}", login
    raise InvalidInput(
        f"llm_url cannot be {shown_url(setting)!r}: write it as http://localhost:11434/v1, with no query."
        f" A key goes in {KEY_VARIABLE}."
    )


def _is_vendor(kind: str, url: str) -> bool:
    return urlsplit(url.lower())[:2] == urlsplit(_VENDOR_URLS[kind])[:2]


def _key(kind: str, url: str) -> str:
    for variable in [KEY_VARIABLE] + [f"{kind.upper()}_API_KEY"] * _is_vendor(kind, url):
        if key := os.environ.get(variable, "").strip():
            # The HTTP library would refuse such a header, and quote it.
            if not re.fullmatch(r"[!-~]+", key):
                raise InvalidInput(f"{variable} holds a space or a character that no key has. Set it again.")
            return key
    return ""
