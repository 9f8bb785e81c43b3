"""Which turns of a history hold knowledge, and the pages in which those that are still unread are filed."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from hashlib import sha256
from itertools import islice
from typing import NamedTuple

from quoth.chats.work import effects_of
from quoth.core.hits import Span
from quoth.core.records import Conversation, Message
from quoth.derived.profile.work_log import is_plan, is_todo_list
from quoth.llm import messages_of
from quoth.notes.vault.markdown import without_fences
from quoth.render.plain import label, quarters
from quoth.render.prompts import break_before, commits_for_curator, heading_for_curator, turn_for_curator
from quoth.store.proposals import TURN_MARK
from quoth.store.scope import SpaceScope
from quoth.store.work import WorkRecord
from quoth.text.effects import is_temporary

# The most characters that are sent of a prompt or a plan in a coding session, of a reply, and of a refused call.
_PROMPT, _REPLY, _CALL = 2400, 800, 160
# Between calls, a reply this long reports a finding. A shorter one says what comes next.
_FINDING = 800
# A closing reply shorter than this says only that the work is done, unless it asks something.
_CONCLUSION = 120
# After a reply, so long a wait ends the answer: a bare slash command starts the next, and leaves no record.
_PAUSE = timedelta(minutes=1)
# A long turn is read in parts, so that a page can end inside it.
_PART, _LEAST_PART = 1200, 300
_BATCH = 500
_PROSE_LINE = re.compile(r"^ *[^\s|].*\n*", re.MULTILINE)


class Turn(NamedTuple):
    """The spans of a message that are sent together. A commit has `subjects` in their place."""

    message: Message
    spans: tuple[Span, ...]
    subjects: tuple[str, ...] = ()

    @property
    def digest(self) -> str:
        """Its mark. It holds nothing of the words, so it can outlast a forget."""
        shape = f"{self.message.ref} {self.spans} {len(self.message.text)} {self.message.edited}"
        return TURN_MARK + sha256(shape.encode()).hexdigest()[:32]

    @property
    def tried(self) -> str:
        """The mark of a turn whose page was answered, and could not be kept."""
        return f"{self.digest}-tried"


@dataclass(frozen=True)
class FilingPage:
    """Turns of one conversation, or of several coding sessions in one project."""

    turns: tuple[Turn, ...]
    text: str

    @property
    def messages(self) -> dict[str, Message]:
        return {turn.message.ref: turn.message for turn in self.turns}

    @property
    def project(self) -> str | None:
        return self.turns[0].message.project

    @property
    def id(self) -> str:
        return f"{self.turns[0].digest[-8:]}-{len(self.turns)}"

    def as_handed_out(self, id: str) -> "FilingPage | None":
        """The page with this id, if it is this one or its start: the last conversation may have grown since."""
        starts = (FilingPage(self.turns[:count], self.text) for count in range(len(self.turns), 0, -1))
        return next((start for start in starts if start.id == id), None)

    @property
    def name(self) -> str:
        first, last = self.turns[0].message, self.turns[-1].message
        return f"{label(first.title)}, {first.ref}" + (f" to {last.ref}" if last is not first else "")


class History:
    """Some conversations, oldest first. Each turn is marked when it is read, so a longer export leaves it read."""

    def __init__(self, scope: SpaceScope, conversations: Mapping[int, Conversation], *, redo: bool = False) -> None:
        self._scope = scope
        self._conversations = conversations
        self._redo = redo
        self._marks = scope.whole.store.curator

    def reopen(self) -> None:
        """Make every turn unread."""
        for id in self._conversations:
            marks = [mark for turn in self._turns(id) for mark in (turn.digest, turn.tried)]
            with self._scope.store.transaction(self._scope.space):
                self._marks.reopen(self._scope.space_id, marks)

    def pages(self, room: int) -> Iterator[FilingPage]:
        """The unread turns, in pages of `room` tokens. Those that were tried come last, or they could use up a cap."""
        tried: list[tuple[object, Turn, bool]] = []
        yield from self._packed(self._unread(tried), room)
        yield from self._packed(tried, room)

    def _unread(self, tried: list[tuple[object, Turn, bool]]) -> Iterator[tuple[object, Turn, bool]]:
        """Each turn with what it shares a page by, and whether it is there only to explain the next."""
        for id, conversation in self._conversations.items():
            is_coding = self._scope.store.work.folder(id) is not None
            group = conversation.project if is_coding and conversation.project else id
            turns, before = self._turns(id), None
            while batch := [*islice(turns, _BATCH)]:
                marks = [mark for turn in batch for mark in (turn.digest, turn.tried)]
                seen = set() if self._redo else self._marks.seen(self._scope.space_id, marks)
                for turn in batch:
                    if turn.digest in seen:
                        before = turn
                    elif turn.tried in seen:
                        tried.append((group, turn, False))
                    else:
                        yield from [(group, before, True)] if before else []
                        yield group, turn, False
                        before = None

    def _packed(self, turns: Iterable[tuple[object, Turn, bool]], room: int) -> Iterator[FilingPage]:
        zone = self._scope.settings.zone
        held: list[Turn] = []
        lines: list[str] = []
        left, last_group, last_heading, has_news = 4 * room, None, "", False
        for group, turn, is_context in turns:
            heading = heading_for_curator(turn.message, zone)
            if turn.subjects:
                line = commits_for_curator(turn.message, turn.subjects)
            else:
                line = turn_for_curator(turn.message, turn.spans)
            if held and (group != last_group or quarters(heading + line) > left):
                yield from [FilingPage(tuple(held), "".join(lines))] if has_news else []
                held, lines, left, last_heading, has_news = [], [], 4 * room, "", False
            held.append(turn)
            lines.append(line if heading == last_heading else heading + line)
            left -= quarters(lines[-1])
            last_group, last_heading, has_news = group, heading, has_news or not is_context
        if held:
            yield FilingPage(tuple(held), "".join(lines))

    def _turns(self, conversation_id: int) -> Iterator[Turn]:
        store = self._scope.store
        messages = messages_of(store, self._scope.space_id, conversation_id)
        return _spoken(messages) if store.work.folder(conversation_id) is None else _of_coding(messages)


def _spoken(messages: Iterable[Message]) -> Iterator[Turn]:
    """In a chat, all that people say."""
    for message in messages:
        if message.kind == "message":
            yield from _abridged(message, _PROMPT if message.role == "assistant" else len(message.text))


def _of_coding(messages: Iterable[Message]) -> Iterator[Turn]:
    answer: list[Message] = []
    for message in messages:
        if message.kind == "message" and message.role != "assistant":
            yield from _of_answer(answer)
            yield from _abridged(message, _PROMPT)
            answer = []
        elif message.kind in ("message", "tool") and not is_todo_list(_record(message)):
            if answer and _has_ended(answer[-1], message):
                yield from _of_answer(answer)
                answer = []
            answer.append(message)
    yield from _of_answer(answer)


def _has_ended(last: Message, following: Message) -> bool:
    return bool(last.kind == "message" and last.time and following.time and following.time - last.time > _PAUSE)


def _of_answer(answer: Sequence[Message]) -> Iterator[Turn]:
    """Of all that follows a prompt: plans, commits, refused calls, the conclusion, and a finding that is longer."""
    last_call = max((at for at, each in enumerate(answer) if each.kind == "tool"), default=-1)
    replies = {
        at: len(each.text) for at, each in enumerate(answer) if each.kind == "message" and not is_plan(_record(each))
    }
    closing = max((at for at in replies if at > last_call), key=replies.__getitem__, default=None)
    longest = max(replies, key=replies.__getitem__, default=None)
    for at, message in enumerate(answer):
        if message.kind == "tool":
            if subjects := _commits(message):
                yield Turn(message, (), subjects)
            elif message.meta.get("outcome") == "refused":
                yield Turn(message, ((0, min(len(message.text), _CALL)),))
        elif at not in replies:
            yield from _abridged(message, _PROMPT)
        elif (at == closing and (replies[at] >= _CONCLUSION or "?" in message.text or last_call < 0)) or (
            at == longest and replies[at] >= _FINDING
        ):
            yield from _abridged(message, _REPLY)


def _commits(call: Message) -> tuple[str, ...]:
    """The subjects of a call's commits, unless it made them in a scratch folder."""
    done = effects_of(_record(call))
    commits = done.get("commits")
    if not isinstance(commits, list) or is_temporary(f"{done.get('folder', '')}/"):
        return ()
    return tuple(str(each["subject"]) for each in commits if isinstance(each, dict) and each.get("subject"))


def _abridged(message: Message, most: int) -> Iterator[Turn]:
    """A message in parts. One that is too long loses its code blocks and tables first, and then its end."""
    text, is_cut = message.text, len(message.text) > most
    part: list[Span] = []
    room = _PART
    for start, end in map(re.Match.span, _PROSE_LINE.finditer(without_fences(text))) if is_cut else [(0, len(text))]:
        while start < end and most > 0:
            size = min(most, room)
            stop = end if end - start <= size else break_before(text, start, start + size)
            is_full, is_last = stop < end or stop - start == size, size == most
            part.append((part.pop()[0] if part and part[-1][1] == start else start, stop))
            most, room = most - (stop - start), room - (stop - start)
            if is_full:
                yield Turn(message, tuple(part))
                part, room = [], _PART
                if is_cut and (is_last or most < _LEAST_PART):
                    return
            start = stop
    if part:
        yield Turn(message, tuple(part))


def _record(message: Message) -> WorkRecord:
    return WorkRecord(0, message.ref, message.kind, message.role, dict(message.meta), message.text)
