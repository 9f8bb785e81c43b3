"""What the readers of chat apps share: posts, their media as `attachment` records, and replies to them."""

import mimetypes
import re
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import wraps

from quoth.core.errors import NotAConversation
from quoth.core.turns import Chat, Event, Omitted, Turn
from quoth.sources.base import ReadOptions
from quoth.sources.files import File, Folder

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


def attachment(
    beside: Turn,
    number: int = 1,
    *,
    name: str | None = None,
    type: str | None = None,
    size: int | None = None,
    path: str | None = None,
    folder: Folder | None = None,
) -> Turn:
    """The record of one file, with the author and time of the turn that carried it.

    `type` is a MIME type or a word such as "image". `path` is where the export says that the file is; if it is
    found under `folder`, its real place and size are kept.
    """
    found = folder.file(path or name or "") if folder else None
    if found:
        path, size = found.label, found.size
    # The built-in table, so that the result does not depend on this machine's.
    type = type or mimetypes.types_map.get("." + (name or "").rpartition(".")[2].lower())
    facts = {"name": name, "type": type, "size": size, "path": path}
    return replace(
        beside,
        kind="attachment",
        text=name or type or "attachment",
        id=beside.id and f"{beside.id}#file{number}",
        edited=False,
        earlier=(),
        meta={key: value for key, value in facts.items() if value is not None},
    )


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


Read = Callable[[File, ReadOptions], Iterator[Event]]

_REMEMBERED = 50_000


def replies_reach_files(read: Read) -> Read:
    """Wrap a reader so that a reply to a message with files and no words points at its first attachment.

    Such a message has no record under its own id, which stays free for a caption that a later edit may add.
    """

    @wraps(read)
    def reading(file: File, options: ReadOptions) -> Iterator[Event]:
        first_records: OrderedDict[tuple[str | None, str], str] = OrderedDict()
        chat = previous = None
        for event in read(file, options):
            if isinstance(event, Chat):
                chat, previous = event.id, None
            elif isinstance(event, Turn):
                if event.reply_to and (record := first_records.get((chat, event.reply_to))):
                    event = replace(event, reply_to=record)
                message = event.id and event.id.partition("#")[0]
                if event.id and message and message != previous and event.kind == "attachment":
                    first_records[chat, message] = event.id
                    if len(first_records) > _REMEMBERED:
                        first_records.popitem(last=False)
                previous = message
            yield event

    return reading
