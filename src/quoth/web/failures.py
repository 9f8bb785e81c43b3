"""How a request fails: a status, a stable code, and a message that says what to do."""

import logging
from collections.abc import Mapping
from html import escape

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import HTMLResponse, Response

from quoth.core.errors import Ambiguous, Busy, NotFound, QuothError, StoreError, remote_reason
from quoth.render.escape import json_text, printable

CODES = {
    400: "invalid_input",
    401: "unauthorized",
    403: "forbidden",
    404: "not_found",
    405: "method_not_allowed",
    409: "ambiguous",
    413: "too_large",
    500: "internal",
    503: "unavailable",
}
_STATUSES = ((NotFound, 404), (Ambiguous, 409), (Busy, 503), (StoreError, 503), (QuothError, 400))
_ROUTING = {404: "There is nothing at this address.", 405: "This address does not take that method."}
_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>Quoth</title><link rel="icon" href="/static/icon.svg"><link rel="stylesheet" href="/static/site.css">
<main class="alone"><h1>Quoth</h1><p>{body}</p></main></html>"""
_log = logging.getLogger("quoth.web")


class HttpFailure(Exception):
    def __init__(self, status: int, message: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.message = message
        self.headers = headers

    @classmethod
    def of(cls, error: Exception) -> "HttpFailure":
        if isinstance(error, HttpFailure):
            return error
        if isinstance(error, HTTPException):
            return cls(error.status_code, _ROUTING.get(error.status_code, error.detail), error.headers)
        if isinstance(error, ClientDisconnect):
            return cls(400, "The request broke off. Send it again.")
        if isinstance(error, QuothError):
            return cls(next(status for kind, status in _STATUSES if isinstance(error, kind)), str(error))
        if isinstance(error, OSError) and error.strerror:
            return cls(503, remote_reason(error))
        _log.error("A request failed unexpectedly. Please report it.", exc_info=error)
        return cls(500, "Quoth failed unexpectedly. The server's log shows where; please report it.")

    def as_json(self) -> Response:
        error = {"code": CODES[self.status], "message": self.message}
        return json_response({"error": error}, self.status, self.headers)

    def as_bare_page(self) -> Response:
        """Render the failure for someone who is not let in. The page shows nothing of the memory."""
        return HTMLResponse(_PAGE.format(body=escape(printable(self.message))), self.status)


def json_response(value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(json_text(value), status, headers, "application/json")
