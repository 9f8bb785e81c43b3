"""The connection to the model's server: each request is reserved under the token cap, retried and counted."""

import json
import re
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from quoth.core.llm import ModelUnavailable
from quoth.llm.clients import AnthropicClient, Client, ModelReply, ModelRequest, OpenAIClient, http_client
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
_REFUSAL = (
    r"unsupported|unknown|unrecogni[sz]ed|unexpected|deprecated|extra_forbidden|invalid (?:param|value|arg|field)"
    r"|(?:not|n't) (?:support|allow|permit)"
)
# Added to the answers of a model that is found to think.
_THINKING_TOKENS = 8000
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
    # What the server said, if it may have objected to the form of the request.
    objection: str = ""


class CapReached(Exception):
    """The next request might not fit under the cap."""


class Unanswered(Exception):
    """One chunk got no usable answer. The message says why."""


class ModelConnection:
    """Sends requests under one token cap. `announce` is told before the first where the model runs."""

    def __init__(self, endpoint: Endpoint, seconds: float, cap: int, announce: Callable[[str], object]) -> None:
        self._endpoint = endpoint
        self._seconds = seconds
        self._cap = cap
        self._announce = announce
        self._outages = 0
        # None until thinking has cut an answer off.
        self._thinking_tokens: int | None = None
        # The optional parameters with which a request was answered.
        self._accepted: set[str] = set()
        self.requests = 0
        # By the names of the fields of `Usage`.
        self.spent: Counter[str] = Counter()

    def ask(self, request: ModelRequest) -> ModelReply:
        """Send a request, with retries. Raises CapReached, Unanswered or ModelUnavailable."""
        outcome = self._adapted(request)
        for pause in _PAUSES:
            if isinstance(outcome, ModelReply) or not outcome.is_worth_retrying or (outcome.wait or 0) > _LONGEST_WAIT:
                break
            time.sleep(pause if outcome.wait is None else outcome.wait)
            outcome = self._adapted(request)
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
        client, place = _connect(self._endpoint, self._seconds)
        self._announce(place)
        return client

    def _adapted(self, request: ModelRequest) -> ModelReply | _RequestFailure:
        """Send a request, and again whenever its outcome shows a better form. Each change is made once in a run."""
        while True:
            spare = max(self._cap - self.spent.total() - _most_tokens(request), 0)
            outcome = self._try(request.with_more(min(self._thinking_tokens or 0, spare)))
            if not (
                self._learn_from(outcome) if isinstance(outcome, ModelReply) else self._yield_to(outcome.objection)
            ):
                return outcome

    def _learn_from(self, reply: ModelReply) -> bool:
        """Returns whether the request is worth sending again."""
        self._accepted |= self._client.optional.keys()
        if reply.ending != "cut off" or not reply.has_thought or self._thinking_tokens is not None:
            return False
        self._thinking_tokens = _THINKING_TOKENS
        self._client.think_less()
        return True

    def _yield_to(self, objection: str) -> bool:
        """Leave out what the server objects to, if the request can do without it. Returns whether there was any."""
        optional = self._client.optional
        if refused := [name for name in optional.keys() - self._accepted if _is_refused(name, objection)]:
            for name in refused:
                del optional[name]
            return True
        if self._thinking_tokens and (_TOO_LONG.search(objection) or _UNSUPPORTED.search(objection)):
            self._thinking_tokens = 0
            return True
        return False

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
            return _failure_from(error, self._endpoint, self._seconds, client.access_advice)
        try:
            return client.read(response.json())
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            reason = f"what came back is no {self._endpoint.kind} answer; check llm and llm_url"
            return _RequestFailure(reason, is_outage=True, may_have_cost=True)


def _connect(endpoint: Endpoint, seconds: float) -> tuple[Client, str]:
    """The client for this server, and where its model runs. Only Ollama says so: any other may be a gateway."""
    from quoth.llm.ollama import OllamaClient, is_cloud_name, ollama_model

    http = http_client(endpoint, seconds)
    model = ollama_model(endpoint, http)
    if model and model.remote:
        place = f"not on this machine: Ollama forwards it to {label(model.remote)}"
    elif is_cloud_name(endpoint.model) or not endpoint.is_loopback:
        place = "not on this machine"
    else:
        place = "on this machine" if model and model.is_known else "through a local server, which may forward it"
    if model:
        return OllamaClient(endpoint, http, model), place
    return (AnthropicClient if endpoint.kind == "anthropic" else OpenAIClient)(endpoint, http), place


def _is_refused(parameter: str, said: str) -> bool:
    """The two must stand close, since a server may quote the messages, and "store" is a common word."""
    pattern = rf"(?:{_REFUSAL}).{{0,60}}\b{parameter}\b|\b{parameter}\b.{{0,30}}(?:{_REFUSAL})"
    return re.search(pattern, said, re.IGNORECASE) is not None


def _most_tokens(request: ModelRequest) -> int:
    """An upper bound on a request's cost for every model, since no tokenizer makes more tokens than bytes."""
    sent = request.instructions + request.data + json.dumps(request.shape.model_json_schema())
    return len(sent.encode()) + _TEMPLATE_TOKENS + request.answer_tokens


def _failure_from(error: Exception, endpoint: Endpoint, seconds: float, access_advice: str) -> _RequestFailure:
    """Classify a client's error. Both SDKs keep the response, or the HTTP library's error as the cause."""
    import httpx2

    if (response := getattr(error, "response", None)) is not None:
        # Some gateways report their upstream's refusal as a fault of their own.
        objection = response.text if response.status_code in (400, 422, 500) else ""
        return replace(_from_status(response, endpoint, access_advice), objection=objection)
    cause = error if isinstance(error, httpx2.HTTPError) else error.__cause__
    if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
        why = label(mask(endpoint.scrubbed(str(cause))), 200)
        return _RequestFailure(f"it cannot be reached ({why}). Start it, or correct llm_url", is_fatal=True)
    if isinstance(cause, httpx2.TimeoutException):
        return _RequestFailure(
            f"no answer came in {seconds:g} s; llm_timeout allows more", is_outage=True, may_have_cost=True
        )
    return _RequestFailure("the connection broke", is_outage=True, is_worth_retrying=True, may_have_cost=True)


def _from_status(response: "httpx2.Response", endpoint: Endpoint, access_advice: str) -> _RequestFailure:
    status = response.status_code
    if status in (401, 403):  # What the server says here can hold a part of the key.
        what = "refused the credentials" if endpoint.credentials else "asks for a key"
        advice = (access_advice + endpoint.key_advice).rstrip(".")
        return _RequestFailure(f"it {what} (HTTP {status}). {advice}", is_fatal=True)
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
