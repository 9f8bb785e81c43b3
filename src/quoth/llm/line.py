"""The line to the server: every request is reserved under the cap, retried a few times, and counted."""

import json
import time
from collections import Counter
from collections.abc import Callable
from functools import cached_property

from quoth.llm.clients import Client, Reply, Request, client_for
from quoth.llm.endpoint import Endpoint
from quoth.llm.troubles import Trouble, trouble_from
from quoth.model.llm import ModelUnavailable

# Seconds before each retry, unless the server names them.
_PAUSES = (1.0, 4.0)
_LONGEST_WAIT = 60
# So many chunks in a row lost to the server's faults mean that it is down.
_OUTAGES = 3
# Tokens that a server adds: its chat template, and its own words about the schema.
_TEMPLATE_TOKENS = 300


class CapReached(Exception):
    """The next request might not fit under the cap."""


class Unanswered(Exception):
    """One chunk got no usable answer. The message says why."""


class Line:
    def __init__(self, endpoint: Endpoint, seconds: float, cap: int, announce: Callable[[], object]) -> None:
        self._endpoint = endpoint
        self._seconds = seconds
        self._cap = cap
        self._announce = announce
        self._outages = 0
        self.requests = 0
        # By the names of the fields of `Usage`.
        self.spent: Counter[str] = Counter()

    def ask(self, request: Request) -> Reply:
        outcome = self._try(request)
        for pause in _PAUSES:
            if isinstance(outcome, Reply) or not outcome.is_worth_retrying or (outcome.wait or 0) > _LONGEST_WAIT:
                break
            time.sleep(pause if outcome.wait is None else outcome.wait)
            outcome = self._try(request)
        self._outages = self._outages + 1 if isinstance(outcome, Trouble) and outcome.is_outage else 0
        if isinstance(outcome, Reply):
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

    def _try(self, request: Request) -> Reply | Trouble:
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
        if isinstance(outcome, Reply) and outcome.counts:
            self.spent.update(input_tokens=outcome.counts[0], output_tokens=outcome.counts[1])
        elif isinstance(outcome, Reply) or outcome.may_have_cost:
            self.spent.update(uncounted_tokens=reserved)
        return outcome

    def _send(self, request: Request) -> Reply | Trouble:
        client = self._client
        try:
            response = client.send(request)
        except client.error as error:
            return trouble_from(error, self._endpoint, self._seconds)
        try:
            return client.read(response.json())
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            reason = f"what came back is no {self._endpoint.kind} answer; check llm and llm_url"
            return Trouble(reason, is_outage=True, may_have_cost=True)


def _most_tokens(request: Request) -> int:
    """No tokenizer makes more tokens than there are bytes, so this holds for every model."""
    sent = request.instructions + request.data + json.dumps(request.shape.model_json_schema())
    return len(sent.encode()) + _TEMPLATE_TOKENS + request.answer_tokens
