"""What several of Signal's forms share."""

import re
from collections.abc import Iterable
from datetime import datetime

from quoth.core.turns import Event, Omitted, Problem, Turn
from quoth.sources.files import File
from quoth.sources.tools.jsonio import iso_time
from quoth.sources.tools.posts import AS_NOTICES, OWNER, as_count

_NOTICES = (
    *("call-history", "change-number-notification", "chat-session-refreshed", "conversation-merge", "delivery-issue"),
    *("group", "group-v1-migration", "group-v2-change", "keychange", "profile-change", "story", "timer-notification"),
    *("universal-timer-notification", "verified-change"),
)
SPEECH = ("incoming", "outgoing")

# Signal wraps names in marks that isolate their direction of writing.
_ISOLATES = "\u2066\u2067\u2068\u2069"
_DETAILED = re.compile(r"(.*) \(([^()]*)\)")
_SIGTOP_DETAIL = re.compile(r"group|\+\d+|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[a-z_]\w*\.\d{2,}", re.IGNORECASE)
_PLACEHOLDER = "\ufffc".encode("utf-16-le")


def before_first_message(line: int) -> Problem:
    return Problem("text before the first message is not read", line)


def wall_time(day: str, clock: str) -> datetime | None:
    return iso_time(f"{day}T{clock}")


def known(time: datetime) -> datetime | None:
    """The tools print the start of 1970 for a message that has no time."""
    return time if time.year > 1970 else None


def name_and_detail(text: str) -> tuple[str | None, str | None]:
    """sigtop's `Name (detail)`. The detail is a phone number, user name or uuid, or the word "group"."""
    text = text.strip()
    name, detail = found.groups() if (found := _DETAILED.fullmatch(text)) else (text, None)
    if detail is None and name in ("You", "Unknown"):
        return OWNER if name == "You" else None, None
    return name.strip(_ISOLATES) or None, detail or None


def named_by_sigtop(file: File) -> tuple[str | None, str | None]:
    """The name and detail of the conversation, if the file still has the name that sigtop gave it."""
    name, detail = name_and_detail(file.stem)
    return (name, detail) if detail and _SIGTOP_DETAIL.fullmatch(detail) else (None, None)


def notice(turn: Turn, type: str) -> list[Event]:
    """A record of Signal Desktop that is not speech."""
    return [turn] if type.lower() in _NOTICES else [turn, Omitted.unknown(AS_NOTICES, type)]


def with_mentions(body: str, mentions: Iterable[tuple[object, str]]) -> str:
    """Puts `@Name` for the placeholder at each offset. Offsets count UTF-16 units."""
    if "\ufffc" not in body:
        return body
    units = body.encode("utf-16-le", "surrogatepass")
    names = {2 * offset: name for start, name in mentions if (offset := as_count(start)) is not None}
    pieces, done = [], 0
    for start in sorted(names):
        if units[start : start + 2] == _PLACEHOLDER:
            pieces += [units[done:start], f"@{names[start]}".encode("utf-16-le", "surrogatepass")]
            done = start + 2
    return b"".join([*pieces, units[done:]]).decode("utf-16-le", "surrogatepass")
