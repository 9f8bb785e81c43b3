"""Replies to a message that has files and no words."""

from collections import OrderedDict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import wraps

from quoth.model.stream import Chat, Event, Turn
from quoth.sources.base import ReadOptions
from quoth.sources.files import File

Read = Callable[[File, ReadOptions], Iterator[Event]]

_REMEMBERED = 50_000


def replies_reach_files(read: Read) -> Read:
    """Such a message has no record under its own id, so a reply to it is pointed at its first attachment.

    The attachment does not take the message's id, which a caption added by a later edit will need.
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
