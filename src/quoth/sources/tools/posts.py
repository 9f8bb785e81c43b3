"""What the readers of chat apps share."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from quoth.model.errors import NotAConversation
from quoth.model.stream import Event, Omitted, Turn
from quoth.sources.files import Folder
from quoth.sources.tools.attachments import attachment

# The author of one's own messages, where an export has no name for its owner.
OWNER = "Me"
BLANK = "messages with neither words nor a file"
DELETED = "deleted messages"
REACTIONS = "reactions"
# For `Omitted.unknown`: what such a record means is lost, though its words are not.
AS_NOTICES = "details of notices"

_COUNT = re.compile(r"([0-9]{1,18})(?:\.0)?")


@dataclass(frozen=True, slots=True)
class Media:
    """A file, or something else that is not words, which came with a message."""

    name: str | None = None
    type: str | None = None
    size: int | None = None
    path: str | None = None
    # As `Turn.since`.
    since: int = 1
    forwarded_from: str | None = None


def post(turn: Turn, media: Iterable[Media] = (), folder: Folder | None = None, reactions: int = 0) -> list[Event]:
    """A message's records: its words, if it has any, then its media, which are looked for under `folder`."""
    events: list[Event] = [turn] if turn.text.strip() else []
    for number, item in enumerate(media, 1):
        under = folder if item.path else None
        record = attachment(turn, number, name=item.name, type=item.type, size=item.size, path=item.path, folder=under)
        record = replace(record, since=item.since) if item.since > record.since else record
        if item.forwarded_from:
            record = replace(record, meta={**(record.meta or {}), "forwarded_from": item.forwarded_from})
        # A bot's file is still a bot's, and a forwarded one still someone else's.
        events.append(replace(record, meta={**turn.meta, **(record.meta or {})}) if turn.meta else record)
    events = events or [Omitted(BLANK)]
    return [*events, Omitted(REACTIONS, reactions)] if reactions else events


def as_count(value: object) -> int | None:
    """A size or an offset, written as a number or a string."""
    found = _COUNT.fullmatch(str(value)) if isinstance(value, int | float | str) else None
    return int(found[1]) if found else None


def as_keyword(value: object) -> str | None:
    """The name of a record's type, in lower case."""
    return (value.strip().lower() or None) if isinstance(value, str) else None


def sent_in_a_chat(app: str) -> NotAConversation:
    """Why a document in an export's media folder is not imported as a conversation of its own."""
    return NotAConversation(f"a file sent in a chat on {app}; to import it by itself, copy it out of the export")
