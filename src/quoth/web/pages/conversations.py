"""Conversations: their list, reading one, a single message in full, and the trash."""

import json
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta, tzinfo
from itertools import groupby

from starlette.responses import PlainTextResponse, Response

from quoth.chats.browsing import Side, Window
from quoth.core.errors import NotFound
from quoth.core.groups import Attachment, Quoted, attachment_from, quote_in
from quoth.core.hits import Span
from quoth.core.names import PROPOSAL_LETTER, TASK_LETTER, is_ref
from quoth.core.records import Message
from quoth.render.plain import clock, label
from quoth.web.pages.filters import PageFilters
from quoth.web.pages.texts import CHARACTERS, part, prose, spans
from quoth.web.visit import Visit, get, post

_SIDES: dict[str, Side] = {"at": "at", "near": "at", "before": "before", "after": "after"}
# Characters of a message that is not the one asked for, and before a match deep inside one that is.
_LONGEST, _LEAD = 20_000, 1_000
_TINTS = 12
# Someone who goes on within this time is not named again.
_PAUSE = timedelta(minutes=10)


@dataclass(frozen=True)
class ShownMessage:
    """A message, with what stands between it and the one before."""

    message: Message
    new_day: bool
    new_session: bool
    new_speaker: bool
    tint: int
    answers: Message | None
    quoted: Quoted | None
    file: Attachment | None

    @property
    def is_call(self) -> bool:
        return self.message.kind == "tool" and self.message.role == "assistant"

    @property
    def is_output(self) -> bool:
        return bool(self.message.meta.get("output"))

    @property
    def tool(self) -> str:
        return tool if isinstance(tool := self.message.meta.get("tool"), str) else ""

    @property
    def outcome(self) -> str | None:
        """Only of a call that failed or was refused."""
        return next((each for each in ("failed", "refused") if each == self.message.meta.get("outcome")), None)


def conversations(visit: Visit) -> Response:
    filters, words = PageFilters(visit, ("author", "source", "project")), visit.query.get("title", "").strip()
    listed = filters.catalog.conversations(words, **filters.given)
    page, today = part(visit, listed), datetime.now(visit.zone)
    periods = groupby(filters.catalog.rows(page.items), lambda row: _period(row.conversation.end, today))
    return visit.render(
        "conversations.html",
        part=page,
        periods=[(name, list(rows)) for name, rows in periods],
        total=len(listed),
        words=words,
        filters=filters,
    )


def conversation(visit: Visit) -> Response:
    """`at`, `near`, `before` and `after` name a message, and `at` also marks it. `before=end` is the last page."""
    key = next((key for key in _SIDES if visit.query.get(key)), "after")
    asked = visit.query.get(key) or None
    message = None if (key, asked) == ("before", "end") else asked
    window = visit.memory.browser(visit.space).window(visit.path["ref"], _SIDES[key], message)
    focus, passage = asked if key == "at" else None, next(iter(spans(visit, "passage")), None)
    return visit.render(
        "conversation.html",
        window=window,
        runs=_runs(_lines(window, visit.zone)),
        focus=focus,
        passage=passage,
        marks=spans(visit, "marks"),
        shown_span=lambda each: _shown_span(each.text, each.ref == focus, passage),
        prose=prose(visit),
    )


def message_text(visit: Visit) -> Response:
    """What the button that copies a message fetches."""
    return PlainTextResponse(_reading(visit)[0].text.encode("utf-8", "replace"))


def message(visit: Visit) -> Response:
    found, earlier = _reading(visit)
    meta = {
        key: each if isinstance(each, str) else json.dumps(each, ensure_ascii=False) for key, each in found.meta.items()
    }
    text = part(visit, found.text, CHARACTERS)
    return visit.render("message.html", message=found, part=text, earlier=earlier, meta=meta)


def open_ref(visit: Visit) -> Response:
    """Leads to wherever a ref is shown."""
    ref = visit.path["ref"].lower()
    if ref.startswith("n") and ref.isalnum():
        return visit.redirect(f"/notes/{ref}")
    if ref.startswith(PROPOSAL_LETTER):
        return visit.redirect("/review", ref=ref)
    if is_ref(ref, "p"):
        return visit.redirect(f"/people/{ref}")
    if is_ref(ref, "h"):
        return visit.redirect(f"/people/handles/{ref}")
    if is_ref(ref, TASK_LETTER):
        return visit.redirect(f"/tasks#{visit.memory.tasks(visit.space).get(ref).ref}")
    conversation, message = visit.memory.browser(visit.space).locate(ref)
    return visit.redirect(f"/conversations/{conversation}" + (f"#{message}" if message else ""), at=message)


def trashed(visit: Visit) -> Response:
    return visit.render(
        "trash.html", part=part(visit, visit.memory.conversations.list(space=visit.space, trashed=True))
    )


def trash(visit: Visit) -> Response:
    moved = visit.memory.conversations.trash(visit.field("ref"), space=visit.space)
    return visit.redirect("/trash", f"“{label(moved.title)}” is in the trash.")


def restore(visit: Visit) -> Response:
    moved = visit.memory.conversations.restore(visit.field("ref"), space=visit.space)
    return visit.redirect(f"/conversations/{moved.ref}", f"“{label(moved.title)}” is restored.")


def _reading(visit: Visit) -> tuple[Message, tuple[str, ...]]:
    """The message that the address names, and its earlier wordings."""
    with suppress(NotFound):
        reading = visit.memory.read(visit.path["ref"], space=visit.space, around=0, limit=1)
        if reading.focus:
            return reading.focus, reading.earlier
    raise NotFound("This link leads to no message of this space. It may be in the trash, or forgotten.")


def _period(time: datetime | None, now: datetime) -> str:
    """The heading under which a conversation that ended then is listed."""
    if time is None or not date.min.year < time.year < date.max.year:
        return "No date"
    day = time.astimezone(now.tzinfo).date()
    age = (now.date() - day).days
    return (
        ("Today", "Yesterday")[age] if age in (0, 1) else "The last 7 days" if 0 < age < 7 else f"{day:%B} {day.year}"
    )


def _shown_span(text: str, is_focus: bool, passage: Span | None) -> Span:
    """As much of a long message as its page shows: the start, unless the match lies further on."""
    if is_focus and passage and passage[1] > CHARACTERS and passage[0] < len(text):
        start = text.rfind("\n", max(passage[0] - _LEAD, 0), passage[0]) + 1 or passage[0]
        return start, min(start + _LONGEST, len(text))
    return 0, min(CHARACTERS if is_focus else _LONGEST, len(text))


def _runs(lines: Iterable[ShownMessage]) -> list[list[ShownMessage]]:
    """Each message alone, but an assistant's tool calls together, up to the next day or session."""
    runs: list[list[ShownMessage]] = []
    for line in lines:
        if runs and line.is_call and runs[-1][-1].is_call and not (line.new_day or line.new_session):
            runs[-1].append(line)
        else:
            runs.append([line])
    return runs


def _lines(window: Window, zone: tzinfo) -> Iterator[ShownMessage]:
    for before, each in zip((window.previous, *window.messages), window.messages, strict=False):
        new_day = bool(each.time) and (before is None or _day(before, zone) != _day(each, zone))
        new_session = before is None or before.session_ref != each.session_ref
        answers = window.answered.get(each.reply_to or each.thread or "")
        yield ShownMessage(
            message=each,
            new_day=new_day,
            new_session=new_session,
            new_speaker=new_day or new_session or before is window.previous or not _goes_on(before, each),
            tint=zlib.crc32(ascii(each.person or each.author or each.author_id or each.role).encode()) % _TINTS,
            answers=answers if answers and answers.ref != each.ref else None,
            quoted=quote_in(each.meta),
            file=attachment_from(each.meta) if each.kind == "attachment" else None,
        )


def _day(message: Message, zone: tzinfo) -> str:
    return clock(message.time, zone).partition(" ")[0]


def _goes_on(before: Message | None, message: Message) -> bool:
    if before is None or before.kind == "system":
        return False
    paused = before.time and message.time and abs(message.time - before.time) > _PAUSE
    return not paused and all(getattr(before, key) == getattr(message, key) for key in ("author", "author_id", "role"))


ROUTES = [
    get("/conversations", conversations),
    get("/conversations/{ref}", conversation),
    get("/messages/{ref}", message),
    get("/messages/{ref}/text", message_text),
    get("/open/{ref}", open_ref),
    get("/trash", trashed),
    post("/trash/add", trash),
    post("/trash/restore", restore),
]
