"""What every request passes first: Host, Origin, the owner's cookie, the size of the body, and the browser's policy."""

import hmac
import os
import re
import secrets
from dataclasses import dataclass, field
from hashlib import sha256
from urllib.parse import quote, unquote, urlencode

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from quoth.core.errors import InvalidInput
from quoth.web.address import Address, HttpOrigin
from quoth.web.failures import HttpFailure
from quoth.web.monitoring import METRICS_PATH, PROBE_PATHS

OWNER_TOKEN, METRICS_TOKEN = "QUOTH_OWNER_TOKEN", "QUOTH_METRICS_TOKEN"
_TOKEN = re.compile(r"[A-Za-z0-9_-]{32,512}")
MAX_BODY_SIZE = 4 * 1024 * 1024
# The one request that may be larger.
UPLOAD_PATH = "/import/upload"
_LOCKED = "This memory is locked. Open the address that “quoth serve” printed when it started."
_RETURN_SECONDS = 30 * 60
# A path of this site, as `_target` writes it. Another port of the host could have set the cookie that holds it.
_OWN_PATH = re.compile(r"/[\w%][\w%/.~-]*+(?:\?[\w%.~+=&-]*+)?", re.ASCII)
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self';"
    " form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    # With no-referrer, browsers would send our own forms with the origin "null".
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
    "X-Frame-Options": "DENY",
}


def _secret() -> str:
    return secrets.token_urlsafe(32)


@dataclass(frozen=True, repr=False)
class Keys:
    """The server's secrets, never written down. They last as long as it does, unless the environment gives a token."""

    token: str = field(default_factory=_secret)
    cookie: str = field(default_factory=_secret)
    csrf: str = field(default_factory=_secret)
    # Whether other servers have the same.
    are_shared: bool = False
    metrics: str | None = None

    @classmethod
    def from_environment(cls) -> "Keys":
        token, metrics = _token_from(OWNER_TOKEN), _token_from(METRICS_TOKEN)
        if token is None:
            return cls(metrics=metrics)
        if token == metrics:
            raise InvalidInput(f"{METRICS_TOKEN} is the same as {OWNER_TOKEN}, which opens everything. Make another.")
        cookie, csrf = (hmac.new(token.encode(), use, "sha256").hexdigest() for use in (b"cookie", b"csrf"))
        return cls(token, cookie, csrf, True, metrics)


def matches(given: object, secret: str) -> bool:
    return isinstance(given, str) and secrets.compare_digest(given.encode("utf-8", "replace"), secret.encode())


def _token_from(variable: str) -> str | None:
    token = os.environ.get(variable) or None
    if token and not _TOKEN.fullmatch(token):
        raise InvalidInput(f"{variable} needs 32 to 512 letters, digits, _ and -. Make one with: openssl rand -hex 32")
    return token


def check_csrf(keys: Keys, given: object) -> None:
    if not matches(given, keys.csrf):
        raise HttpFailure(403, "Nothing was changed, because that page was out of date. Reload it and try again.")


def is_for_agents(path: str) -> bool:
    """Whether the path is the API's or MCP's. Those check a bearer token themselves, and never look at the cookie."""
    return path.split("/")[1:2] in (["api"], ["mcp"])


def is_for_machines(path: str) -> bool:
    return is_for_agents(path) or path in (METRICS_PATH, *PROBE_PATHS)


class Guard:
    def __init__(self, app: ASGIApp, address: Address, keys: Keys, max_upload_size: int) -> None:
        self._app = app
        self._address = address
        self._keys = keys
        self._max_upload_size = max_upload_size
        # Browsers share a host's cookies among its ports. Servers behind one balancer must agree on the name.
        self._cookie = f"quoth_{sha256(keys.cookie.encode()).hexdigest()[:8] if keys.are_shared else address.port}"
        self._return_cookie = f"{self._cookie}_return"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        request, path = Request(scope), scope["path"]
        try:
            answer = self._check(request, path)
            receive = self._limited(request, receive)
        except HttpFailure as failure:
            answer = failure.as_json() if is_for_machines(path) else failure.as_bare_page()
        await (answer or self._app)(scope, receive, _with_policy(request, send))

    def _check(self, request: Request, path: str) -> Response | None:
        # A balancer or a scraper calls a server by whatever name it found.
        if path in PROBE_PATHS:
            return None
        if path == METRICS_PATH:
            self._check_scraper(request)
            return None
        origin = self._check_origin(request)
        return None if is_for_agents(path) or path.startswith("/static/") else self._admit(request, origin)

    def _check_scraper(self, request: Request) -> None:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if self._keys.metrics is None and self._address.is_local:
            self._check_origin(request)
        elif not (self._keys.metrics and scheme.lower() == "bearer" and matches(given.strip(), self._keys.metrics)):
            advice = f"Start the server with {METRICS_TOKEN}, and send the header `Authorization: Bearer TOKEN`."
            raise HttpFailure(401, f"The metrics need their token. {advice}", {"WWW-Authenticate": "Bearer"})

    def _check_origin(self, request: Request) -> HttpOrigin:
        origin = self._address.reached_as(request.headers.get("host", ""))
        if origin is None:
            raise HttpFailure(
                403, "This server does not answer to that name. Start it with --public-url or --allow-host."
            )
        if (sender := request.headers.get("origin")) is not None:
            sent_from = HttpOrigin.parse(sender)
            if sent_from is None or sent_from not in (origin, self._address.public):
                raise HttpFailure(403, "Requests from other sites are refused. Behind a proxy, see --public-url.")
        return origin

    def _admit(self, request: Request, origin: HttpOrigin) -> Response | None:
        """Return None for the owner, and the response that sets the cookie for whoever brings the token."""
        is_owner = matches(request.cookies.get(self._cookie), self._keys.cookie)
        token = request.query_params.get("token")
        if token is not None and request.method == "GET" and (is_owner or matches(token, self._keys.token)):
            return self._exchange(request, origin)
        return None if is_owner else self._refuse(request, origin)

    def _refuse(self, request: Request, origin: HttpOrigin) -> Response:
        """The browser keeps the page that was asked for, to return to it after signing in."""
        response = HttpFailure(401, _LOCKED).as_bare_page()
        if request.method == "GET" and "text/html" in request.headers.get("accept", ""):
            _set_cookie(request, origin, response, self._return_cookie, quote(_target(request), ""), _RETURN_SECONDS)
        return response

    def _exchange(self, request: Request, origin: HttpOrigin) -> Response:
        target, left = _target(request), unquote(request.cookies.get(self._return_cookie, ""))
        response = RedirectResponse(left if target == "/" and _OWN_PATH.fullmatch(left) else target, 303)
        _set_cookie(request, origin, response, self._cookie, self._keys.cookie)
        if left:
            response.delete_cookie(self._return_cookie)
        return response

    def _limited(self, request: Request, receive: Receive) -> Receive:
        if request.scope["path"] == UPLOAD_PATH:
            room = self._max_upload_size
            advice = "Send fewer files at once, export without media, or raise the setting max_upload_size."
            too_large = HttpFailure(413, f"An upload can have up to {room / 1e6:,g} MB. {advice}")
        else:
            room = MAX_BODY_SIZE
            too_large = HttpFailure(413, f"A request can have up to {room >> 20} MiB. Send less at once.")
        if int(request.headers.get("content-length", 0)) > room:
            raise too_large

        async def counting() -> Message:
            nonlocal room
            message = await receive()
            room -= len(message.get("body", b""))
            if room < 0:
                raise too_large
            return message

        return counting


def _target(request: Request) -> str:
    """The request's own path and query, without the token."""
    query = urlencode([pair for pair in request.query_params.multi_items() if pair[0] != "token"])
    return "/" + quote(request.scope["path"].lstrip("/")) + (f"?{query}" if query else "")


def _set_cookie(
    request: Request, origin: HttpOrigin, response: Response, name: str, value: str, seconds: int | None = None
) -> None:
    # Lax, so that a link on another site opens. Only a POST changes anything, and another site's carries no cookie.
    is_secure = "https" in (origin.scheme, request.headers.get("x-forwarded-proto"))
    response.set_cookie(name, value, seconds, httponly=True, samesite="lax", secure=is_secure)


def _with_policy(request: Request, send: Send) -> Send:
    async def sending(message: Message) -> None:
        if message["type"] == "http.response.start":
            headers = MutableHeaders(scope=message)
            headers.update(_HEADERS)
            headers["Cache-Control"] = "no-cache" if request.scope["path"].startswith("/static/") else "no-store"
            if "token" in request.query_params:
                headers["Referrer-Policy"] = "no-referrer"
        await send(message)

    return sending
