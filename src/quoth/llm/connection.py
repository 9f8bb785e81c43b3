"""The connection to the model's server: each request is reserved under the token cap, retried and counted."""

import json
import re
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from quoth.core.llm import ModelUnavailable
from quoth.llm.clients import Client, ModelReply, ModelRequest, client_for
from quoth.llm.endpoint import Endpoint
from quoth.render.plain import label
from quoth.text.secrets import mask

if TYPE_CHECKING:
    import httpx2


_NO_CREDIT = re.compile(r"insufficient_quota|credit balance", re.IGNORECASE)
_TOO_LONG = re.compile(r"context|too long|too large", re.IGNORECASE)
_UNSUPPORTED = re.compile(
    r"response_format|json_schema|output_config|max_\w{0,30}tokens|(?:invalid|unknown) model", re.I
)
# These turn a request away before any work. After other server errors, the model may have run.
_BUSY = (429, 503, 529)
# Seconds before each retry, unless the server names them.
_PAUSES = (1.0, 4.0)
_LONGEST_WAIT = 60
# So many chunks in a row lost to the server's faults mean that it is down.
_OUTAGES = 3
# Tokens that a server adds: its chat template, and its own words about the schema.
_TEMPLATE_TOKENS = 300


@dataclass(frozen=True)
class _RequestFailure:
    """What a failed request means for its chunk, for the cap and for the rest of the run."""

    reason: str
    # No other chunk would fare better.
    is_fatal: bool = False
    # The server is at fault, not the chunk.
    is_outage: bool = False
    is_worth_retrying: bool = False
    may_have_cost: bool = False
    # Seconds, if the server named them.
    wait: float | None = None


class CapReached(Exception):
    """The next request might not fit under the cap."""


class Unanswered(Exception):
    """One chunk got no usable answer. The message says why."""


class ModelConnection:
    """Sends requests under one token cap. `announce` is called before the first."""

    def __init__(self, endpoint: Endpoint, seconds: float, cap: int, announce: Callable[[], object]) -> None:
        self._endpoint = endpoint
        self._seconds = seconds
        self._cap = cap
        self._announce = announce
        self._outages = 0
        self.requests = 0
        # By the names of the fields of `Usage`.
        self.spent: Counter[str] = Counter()

    def ask(self, request: ModelRequest) -> ModelReply:
        """Send a request, with retries. Raises CapReached, Unanswered or ModelUnavailable."""
        outcome = self._try(request)
        for pause in _PAUSES:
            if isinstance(outcome, ModelReply) or not outcome.is_worth_retrying or (outcome.wait or 0) > _LONGEST_WAIT:
                break
            time.sleep(pause if outcome.wait is None else outcome.wait)
            outcome = self._try(request)
        self._outages = self._outages + 1 if isinstance(outcome, _RequestFailure) and outcome.is_outage else 0
        if isinstance(outcome, ModelReply):
            return outcome
        if outcome.is_fatal or self._outages >= _OUTAGES or (outcome.wait or 0) > _LONGEST_WAIT:
            raise ModelUnavailable(f"The model at {self._endpoint.url} cannot be used: {outcome.reason}.")
        raise Unanswered(outcome.reason)

    def close(self) -> None:
        if "_client" in vars(self):
            vars(self).pop("_client").close()

    @cached_property
    def _client(self) -> Client:
        self._announce()
        return client_for(self._endpoint, self._seconds)

    def _try(self, request: ModelRequest) -> ModelReply | _RequestFailure:
        reserved, spent = _most_tokens(request), self.spent.total()
        if spent + reserved > self._cap:
            raise CapReached(
                f"Stopped at the cap of {self._cap:,} tokens: {spent:,} are spent, and the next request could take"
                f" {reserved:,}. "
                + (
                    f"Run it again with --max-tokens {reserved} or more."
                    if reserved > self._cap
                    else "Run the same command to carry on, or raise --max-tokens."
                )
            )
        outcome = self._send(request)
        self.requests += 1
        if isinstance(outcome, ModelReply) and outcome.counts:
            self.spent.update(input_tokens=outcome.counts[0], output_tokens=outcome.counts[1])
        elif isinstance(outcome, ModelReply) or outcome.may_have_cost:
            self.spent.update(uncounted_tokens=reserved)
        return outcome

    def _send(self, request: ModelRequest) -> ModelReply | _RequestFailure:
        client = self._client
        try:
            response = client.send(request)
        except client.error as error:
            return _failure_from(error, self._endpoint, self._seconds)
        try:
            return client.read(response.json())
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            reason = f"what came back is no {self._endpoint.kind} answer; check llm and llm_url"
            return _RequestFailure(reason, is_outage=True, may_have_cost=True)


def _most_tokens(request: ModelRequest) -> int:
    """An upper bound on a request's cost for every model, since no tokenizer makes more tokens than bytes."""
    sent = request.instructions + request.data + json.dumps(request.shape.model_json_schema())
    return len(sent.encode()) + _TEMPLATE_TOKENS + request.answer_tokens


def _failure_from(error: Exception, endpoint: Endpoint, seconds: float) -> _RequestFailure:
    """Classify an SDK's error. Both SDKs keep the response, or the HTTP library's error as the cause."""
    import httpx2

    if (response := getattr(error, "response", None)) is not None:
        return _from_status(response, endpoint)
    cause = error.__cause__
    if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
        why = label(mask(endpoint.scrubbed(str(cause))), 200)
        return _RequestFailure(f"it cannot be reached ({why}). Start it, or correct llm_url", is_fatal=True)
    if isinstance(cause, httpx2.TimeoutException):
        return _RequestFailure(
            f"no answer came in {seconds:g} s; llm_timeout allows more", is_outage=True, may_have_cost=True
        )
    return _RequestFailure("the connection broke", is_outage=True, is_worth_retrying=True, may_have_cost=True)


def _from_status(response: "httpx2.Response", endpoint: Endpoint) -> _RequestFailure:
    status = response.status_code
    if status in (401, 403):  # What the server says here can hold a part of the key.
        what = "refused the credentials" if endpoint.credentials else "asks for a key"
        return _RequestFailure(f"it {what} (HTTP {status}). {endpoint.key_advice}".rstrip("."), is_fatal=True)
    said = f"HTTP {status}: {label(mask(endpoint.scrubbed(_message(response))), 200) or response.reason_phrase}"
    if status == 402 or _NO_CREDIT.search(response.text):
        return _RequestFailure(f"the account has no credit left ({said})", is_fatal=True)
    if status < 400:
        return _RequestFailure(
            f"it redirects elsewhere (HTTP {status}). Set llm_url to the final address", is_fatal=True
        )
    if status in (404, 405, 501):
        return _RequestFailure(f"it has no such model or address ({said}). Check llm_model and llm_url", is_fatal=True)
    if status in (408, 409, 429) or status >= 500:
        return _RequestFailure(
            f"the server is {'busy' if status in _BUSY else 'failing'} ({said})",
            is_outage=True,
            is_worth_retrying=True,
            may_have_cost=status not in _BUSY,
            wait=_wait(response),
        )
    if status == 413 or _TOO_LONG.search(said):
        return _RequestFailure(f"the request is too long for the model ({said}); lower llm_context")
    if _UNSUPPORTED.search(said):
        return _RequestFailure(
            f"it does not take such requests ({said}). Check llm_model and llm_context", is_fatal=True
        )
    return _RequestFailure(f"the server refused the request ({said})")


def _message(response: "httpx2.Response") -> str:
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        error = response.json()["error"]
        return str(error if isinstance(error, str) else error["message"])
    return response.text


def _wait(response: "httpx2.Response") -> float | None:
    named = response.headers.get("retry-after", "")
    return float(named) if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", named) else None
