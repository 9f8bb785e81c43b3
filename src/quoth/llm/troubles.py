"""What a failed request means: for its chunk, for the cap, and for the rest of the run."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from quoth.context.quoting import label
from quoth.llm.endpoint import Endpoint
from quoth.model.secrets import mask

if TYPE_CHECKING:
    import httpx2

_NO_CREDIT = re.compile(r"insufficient_quota|credit balance", re.IGNORECASE)
_TOO_LONG = re.compile(r"context|too long|too large", re.IGNORECASE)
_UNSUPPORTED = re.compile(
    r"response_format|json_schema|output_config|max_\w{0,30}tokens|(?:invalid|unknown) model", re.I
)
# These turn a request away before any work. After other server errors, the model may have run.
_BUSY = (429, 503, 529)


@dataclass(frozen=True)
class Trouble:
    reason: str
    # No other chunk would fare better.
    is_fatal: bool = False
    # The server is at fault, not the chunk.
    is_outage: bool = False
    is_worth_retrying: bool = False
    may_have_cost: bool = False
    # Seconds, if the server named them.
    wait: float | None = None


def trouble_from(error: Exception, endpoint: Endpoint, seconds: float) -> Trouble:
    """Both SDKs keep the response, or the HTTP library's error as the cause."""
    import httpx2

    if (response := getattr(error, "response", None)) is not None:
        return _from_status(response, endpoint)
    cause = error.__cause__
    if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
        why = label(mask(endpoint.scrubbed(str(cause))), 200)
        return Trouble(f"it cannot be reached ({why}). Start it, or correct llm_url", is_fatal=True)
    if isinstance(cause, httpx2.TimeoutException):
        return Trouble(f"no answer came in {seconds:g} s; llm_timeout allows more", is_outage=True, may_have_cost=True)
    return Trouble("the connection broke", is_outage=True, is_worth_retrying=True, may_have_cost=True)


def _from_status(response: "httpx2.Response", endpoint: Endpoint) -> Trouble:
    status = response.status_code
    if status in (401, 403):  # What the server says here can hold a part of the key.
        what = "refused the credentials" if endpoint.credentials else "asks for a key"
        return Trouble(f"it {what} (HTTP {status}). {endpoint.key_advice}".rstrip("."), is_fatal=True)
    said = f"HTTP {status}: {label(mask(endpoint.scrubbed(_message(response))), 200) or response.reason_phrase}"
    if status == 402 or _NO_CREDIT.search(response.text):
        return Trouble(f"the account has no credit left ({said})", is_fatal=True)
    if status < 400:
        return Trouble(f"it redirects elsewhere (HTTP {status}). Set llm_url to the final address", is_fatal=True)
    if status in (404, 405, 501):
        return Trouble(f"it has no such model or address ({said}). Check llm_model and llm_url", is_fatal=True)
    if status in (408, 409, 429) or status >= 500:
        return Trouble(
            f"the server is {'busy' if status in _BUSY else 'failing'} ({said})",
            is_outage=True,
            is_worth_retrying=True,
            may_have_cost=status not in _BUSY,
            wait=_wait(response),
        )
    if status == 413 or _TOO_LONG.search(said):
        return Trouble(f"the request is too long for the model ({said}); lower llm_context")
    if _UNSUPPORTED.search(said):
        return Trouble(f"it does not take such requests ({said}). Check llm_model and llm_context", is_fatal=True)
    return Trouble(f"the server refused the request ({said})")


def _message(response: "httpx2.Response") -> str:
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        error = response.json()["error"]
        return str(error if isinstance(error, str) else error["message"])
    return response.text


def _wait(response: "httpx2.Response") -> float | None:
    named = response.headers.get("retry-after", "")
    return float(named) if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", named) else None
