"""Conversations: their list, reading one, a single message in full, and the trash."""

import json
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta, tzinfo

from starlette.responses import Response

from quoth.chats.browsing import Side, Window
from quoth.core.errors import NotFound
from quoth.core.groups import Attachment, Quoted, attachment_from, quote_in
from quoth.core.names import PROPOSAL_LETTER, TASK_LETTER, folded, is_ref
from quoth.core.records import Message
from quoth.render.plain import clock, label
from quoth.web.pages.texts import CHARACTERS, part, prose
from quoth.web.visit import Visit, get, post

_SIDES: tuple[Side, ...] = ("at", "before", "after")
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


def conversations(visit: Visit) -> Response:
    filters = {name: visit.query.get(name) or None for name in ("project", "source")}
    listed = visit.memory.conversations.list(space=visit.space, project=filters["project"], source=filters["source"])
    if title := visit.query.get("title", ""):
        wanted = folded(title)
        listed = [each for each in listed if wanted in folded(each.title)]
    return visit.render("conversations.html", part=part(visit, listed), total=len(listed), title=title, filters=filters)


def conversation(visit: Visit) -> Response:
    """`at`, `before` and `after` name a message. `before=end` is the last page."""
    side: Side = next((side for side in _SIDES if visit.query.get(side)), "after")
    asked = visit.query.get(side) or None
    message = None if (side, asked) == ("before", "end") else asked
    window = visit.memory.browser(visit.space).window(visit.path["ref"], side, message)
    return visit.render(
        "conversation.html",
        window=window,
        lines=list(_lines(window, visit.zone)),
        focus=asked if side == "at" else None,
        prose=prose(visit),
    )


def message(visit: Visit) -> Response:
    reading = visit.memory.read(visit.path["ref"], space=visit.space, around=0, limit=1)
    if (found := reading.focus) is None:
        raise NotFound("That is not the ref of a message.")
    meta = {
        key: each if isinstance(each, str) else json.dumps(each, ensure_ascii=False) for key, each in found.meta.items()
    }
    text = part(visit, found.text, CHARACTERS)
    return visit.render("message.html", message=found, part=text, earlier=reading.earlier, meta=meta)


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
        return visit.redirect(f"/profile#{visit.memory.tasks(visit.space).get(ref).ref}")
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
    get("/open/{ref}", open_ref),
    get("/trash", trashed),
    post("/trash/add", trash),
    post("/trash/restore", restore),
]
