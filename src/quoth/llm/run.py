"""One command's requests to the model: announced, cached and validated."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import tzinfo
from typing import Self, TypeVar

from pydantic import BaseModel, ValidationError

from quoth.core.errors import InvalidInput
from quoth.core.llm import Estimate, ModelFailure, ModelUnavailable, Usage
from quoth.core.records import Message, Progress
from quoth.llm.clients import ModelRequest
from quoth.llm.connection import CapReached, ModelConnection, Unanswered
from quoth.llm.endpoint import configured
from quoth.render.markup import escaped
from quoth.render.plain import label, quarters, tokens
from quoth.render.prompts import request_messages, turn_parts
from quoth.store import Store
from quoth.store.messages import END
from quoth.store.scope import SpaceScope
from quoth.text.secrets import mask, secrets_in

_BATCH = 500


@dataclass(frozen=True)
class Page:
    """Consecutive messages of one session."""

    messages: tuple[Message, ...]
    # One `<turn>` for each, masked and escaped.
    text: str

    @property
    def name(self) -> str:
        first, last = self.messages[0], self.messages[-1]
        return f"{label(first.title)}, {first.ref}" + (f" to {last.ref}" if last is not first else "")

    def cited(self, id: str | int) -> Message | None:
        """The message that a model names by its ref or its number, or None if it is not on this page."""
        if isinstance(id, int):
            return self.messages[id - 1] if 1 <= id <= len(self.messages) else None
        return next((each for each in self.messages if each.ref == id), None)


def messages_of(store: Store, space_id: int, conversation_id: int) -> Iterator[Message]:
    """A whole conversation in order, read in batches, so that no snapshot is held between them."""
    start = -END
    while True:
        with store.snapshot():
            batch = store.messages.forward(space_id, conversation_id, _BATCH, start)
            last = store.messages.place(space_id, batch[-1].ref) if batch else None
        if last is None:
            return
        yield from batch
        start = last.position + 1


def pages(
    messages: Iterable[Message], room: int, zone: tzinfo, *, numbered: bool = False, cut: bool = False
) -> Iterator[Page]:
    """Pages of at most `room` tokens. Each session starts a new one, so new sessions leave old pages the same.

    A message that is longer than a page continues on the next ones, or with `cut` is shown by its start only.
    With `numbered`, turns have `n="1"` and so on in place of their refs, which small models copy badly.
    """
    held: list[Message] = []
    lines: list[str] = []
    left = 4 * room
    for message in messages:
        for part in turn_parts(message, 4 * room, zone, numbered):
            line = part(len(held) + 1)
            if held and (quarters(line) > left or held[-1] is message or held[-1].session_ref != message.session_ref):
                yield Page(tuple(held), "".join(lines))
                held, lines, left, line = [], [], 4 * room, part(1)
            held.append(message)
            lines.append(line)
            left -= quarters(line)
            if cut:
                break
    if held:
        yield Page(tuple(held), "".join(lines))


# Masking a shorter secret everywhere would blot out ordinary words and numbers.
_SHORTEST_SECRET = 4


Shape = TypeVar("Shape", bound=BaseModel)

_MOST_ANSWER_TOKENS = 16_000
_LEAST_ROOM = 150
_USUAL_ANSWER_TOKENS = 300
# Markup, numbers and most languages but English take more tokens than the four-character rule says.
_ESTIMATE_SLACK = 1.5
# A shorter key is a placeholder such as "ollama", which an answer may well hold as a word.
_SHORTEST_KEY = 8
# Servers that do not enforce the schema let a model think aloud first, or fence its JSON.
_WRAPPED = re.compile(r"(?:<think>.*?</think>\s*)?(?:```(?:json)?(.*)```|(.*))", re.DOTALL)
_SET_ASIDE = "it failed before, and is tried again once the rest is done, or under another --max-tokens"


class ModelRun:
    """The requests of one command. Use it in a `with` block, and read `usage` after it.

        with ModelRun(bound, "the messages of 3 sessions", max_tokens=cap, progress=progress) as run:
            if run.model:
                for page in pages(messages, run.room(Facts, INSTRUCTIONS), zone):
                    facts = run.ask(Facts, INSTRUCTIONS, page.text, name=page.name, sources=page.messages)

    At the cap, or when the server goes away, `ask` leaves the block, and `usage.stopped` says why: so save
    after each answer. If the server is unusable before anything was answered, the block raises ModelUnavailable.
    """

    def __init__(
        self,
        scope: SpaceScope,
        sending: str,
        *,
        max_tokens: int | None = None,
        progress: Callable[[Progress], object] = lambda _: None,
        answer_share: float = 0.25,
    ) -> None:
        """`sending` names the data, for the notice that `progress` gets before the first request.

        `answer_share` is the part of `llm_context` that is kept for each answer.
        Raises InvalidInput if `llm` is set and its extra, model name or key is missing.
        """
        settings = scope.settings.with_flags(max_tokens=max_tokens)
        self._scope = scope
        self._sending = sending
        self._progress = progress
        self._cap = settings.max_tokens
        self._answer_tokens = min(int(settings.llm_context * answer_share), _MOST_ANSWER_TOKENS)
        self._endpoint = configured(settings)
        self._connection = self._endpoint and ModelConnection(
            self._endpoint, settings.llm_timeout, self._cap, self._announce
        )
        self._answered = self._cached = 0
        self._failures: list[ModelFailure] = []
        # The space and the messages of each chunk that failed or was passed over, by the key that sets it aside.
        self._unanswered: dict[str, tuple[str, Sequence[Message]]] = {}
        self._stopped: str | None = None
        # The space and the cache's key of the last request.
        self._last = scope.space, ""

    @property
    def model(self) -> str | None:
        """The model's name, or None if none is configured. Then `ask` must not be called."""
        return self._endpoint.model if self._endpoint else None

    @property
    def usage(self) -> Usage:
        """What the run has spent so far, and what failed."""
        if not (self._endpoint and self._connection):
            return Usage()
        return Usage(
            model=self._endpoint.model,
            url=self._endpoint.url,
            max_tokens=self._cap,
            requests=self._connection.requests,
            cached=self._cached,
            input_tokens=self._connection.spent["input_tokens"],
            output_tokens=self._connection.spent["output_tokens"],
            uncounted_tokens=self._connection.spent["uncounted_tokens"],
            failures=tuple(self._failures),
            stopped=self._stopped,
        )

    def room(self, shape: type[BaseModel], instructions: str) -> int:
        """How many tokens of data, as `render.plain.tokens` counts them, fit in one request."""
        context = self._scope.settings.llm_context
        fixed = tokens("".join(request_messages(instructions, "", shape.model_json_schema())))
        room = int((context - self._answer_tokens - fixed) / _ESTIMATE_SLACK)
        if room < _LEAST_ROOM:
            raise InvalidInput(f"llm_context is {context:,} tokens, which leaves no room beside the prompt. Raise it.")
        return room

    def estimate(
        self, shape: type[BaseModel], instructions: str, pages: Iterable[Page], conversations: int
    ) -> Estimate:
        """What asking about each page would take. Nothing is sent, and with no model the pages are not read."""
        sizes = [tokens(page.text) for page in pages] if self.model else []
        fixed = tokens("".join(request_messages(instructions, "", shape.model_json_schema()))) + _USUAL_ANSWER_TOKENS
        spent = sum(sizes) + fixed * len(sizes)
        return Estimate(conversations=conversations, requests=len(sizes), tokens=spent, max_tokens=self._cap)

    def ask(
        self,
        shape: type[Shape],
        instructions: str,
        data: str,
        *,
        name: str,
        sources: Sequence[Message] = (),
        notes: Iterable[str] = (),
        check: Callable[[Shape], object] = lambda _: None,
        fresh: bool = False,
    ) -> Shape | None:
        """The model's answer, or None if this chunk failed, which `usage.failures` then lists under `name`.

        `data` is markup from `render`, masked and escaped; it is marked as data here. `sources` are the messages
        in it: the cached answer goes when one of them is edited or deleted. `notes` are the other stored texts in
        it. `check` refuses an answer by raising ValueError with the reason. Only an answer that passes is cached.
        With `fresh`, no cached answer is used. Hold no transaction while asking.
        """
        assert self._endpoint and self._connection, "no model is configured"
        # An import's run can reach several spaces. An answer is kept in that of its messages.
        store, space = self._scope.store, sources[0].space if sources else self._scope.space
        data = without_repeats(data, notes, sources)
        messages = request_messages(instructions, data, shape.model_json_schema())
        request = ModelRequest(shape, *messages, self._answer_tokens, self._scope.settings.llm_context)
        asked = [self._endpoint.url, self.model, request.instructions, request.data, [each.ref for each in sources]]
        key = hashlib.sha256(json.dumps(asked).encode()).hexdigest()
        self._last = space, key
        if fresh:
            self.uncache_last()
        elif (known := store.answers.get(store.spaces.find(space), key)) is not None:
            with suppress(Unanswered):
                answer = _validated(known, shape, check)
                self._cached += 1
                return answer
        aside = f"{key} failed under {self._cap}"
        try:
            if store.answers.get(store.spaces.find(space), aside) is not None:
                raise Unanswered(_SET_ASIDE)
            text = self._fetch(request)
            answer = _validated(text, shape, check)
        except Unanswered as error:
            self._failures.append(ModelFailure(chunk=name, reason=str(error)))
            self._unanswered[aside] = space, sources
            return None
        self._answered += 1
        with store.transaction(space):
            store.answers.put(store.spaces.ensure(space), key, text, sources)
        return answer

    def uncache_last(self) -> None:
        """Drop the last answer from the cache, so that the same request is asked anew."""
        store, (space, key) = self._scope.store, self._last
        with store.transaction(space):
            store.answers.delete(store.spaces.find(space), key)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool | None:
        if self._connection:
            self._connection.close()
        if self._unanswered and (error is None or isinstance(error, CapReached)):
            self._set_aside(is_rest_undone=error is not None)
        if isinstance(error, CapReached):
            self._stopped = str(error)
        elif isinstance(error, ModelUnavailable) and (self._answered or self._cached or self.usage.tokens):
            self._stopped = f"{error} What was done is kept, and the same command carries on."
        else:
            return None
        return True

    def _set_aside(self, is_rest_undone: bool) -> None:
        """Under a tight cap, a chunk that always fails would use up every run. So it waits for the untried ones."""
        store = self._scope.store
        with store.transaction(*{space for space, _ in self._unanswered.values()}):
            for key, (space, sources) in self._unanswered.items():
                if is_rest_undone:
                    store.answers.put(store.spaces.ensure(space), key, "", sources)
                else:
                    store.answers.delete(store.spaces.find(space), key)

    def _fetch(self, request: ModelRequest) -> str:
        assert self._endpoint and self._connection
        reply = self._connection.ask(request)
        if reply.ending == "refused":
            raise Unanswered("the model refused")
        if reply.ending == "cut off":
            raise Unanswered(f"the answer was cut off; it may take {self._answer_tokens:,} tokens of llm_context")
        found = _WRAPPED.fullmatch(self._endpoint.scrubbed(reply.text, _SHORTEST_KEY).strip())
        assert found
        return found[1] or found[2] or ""

    def _announce(self, place: str) -> None:
        assert self._endpoint
        notice = (
            f"Sending {self._sending}, with secrets masked, to {self.model} at {self._endpoint.url} ({place})."
            f" This run spends at most {self._cap:,} tokens."
        )
        self._progress(Progress(phase="asking", done=0, total=0, unit="answers", notice=notice))


def _validated(text: str, shape: type[Shape], check: Callable[[Shape], object]) -> Shape:
    try:
        answer = shape.model_validate_json(text)
        check(answer)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        why = "it is not JSON" if first["type"] == "json_invalid" else f"{where or 'it'}: {first['msg']}"
        raise Unanswered(f"the answer is malformed ({label(mask(why), 200)})") from None
    except ValueError as error:
        raise Unanswered(label(mask(str(error)), 200)) from None
    return answer


def without_repeats(markup: str, texts: Iterable[str], messages: Iterable[Message] = ()) -> str:
    """Mask a secret that one of `texts` or `messages` gives away wherever else their markup holds it."""
    originals = [*((text, None) for text in texts), *((each.text, each.asked_for) for each in messages)]
    kinds = {
        escaped(text[start:end]): kind
        for text, asked_for in originals
        for start, end, kind in secrets_in(text, asked_for)
        if end - start >= _SHORTEST_SECRET
    }
    if not kinds:
        return markup
    values = "|".join(map(re.escape, sorted(kinds, key=len, reverse=True)))
    # Tags and masks are passed over whole, since a password can be a word of theirs.
    pattern = rf"<[^<>]*>|\[masked [a-z ]+\]|(?<![A-Za-z0-9])({values})(?![A-Za-z0-9])"
    return re.sub(pattern, lambda found: f"[masked {kinds[found[1]]}]" if found[1] else found[0], markup)
