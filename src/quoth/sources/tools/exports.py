"""Web assistants' data exports: one large JSON document that lists conversations, each a tree of messages."""

import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime

from quoth.core.errors import Unreadable
from quoth.core.turns import Chat, Event, Omitted, Problem, Turn
from quoth.sources.files import File
from quoth.sources.tools.jsonio import (
    BrokenJson,
    JsonStream,
    LongValue,
    Record,
    epoch_time,
    iso_time,
    open_json,
    outline,
)
from quoth.sources.tools.text import PAST_LIMIT

LONG_AGO = datetime.min.replace(tzinfo=UTC)
OTHER_BRANCHES = "messages on other branches (edited prompts and retried answers)"

_EXPORT_NAME = re.compile(r"conversations(?:-\d+)?\.json", re.IGNORECASE)
_LIST_KEY = "conversations"
_OPENING_ITEMS = 20


def has_export_name(file: File) -> bool:
    return bool(_EXPORT_NAME.fullmatch(file.name))


def is_cut_short(file: File) -> bool:
    """Whether a download broke off within the head, perhaps before the key that tells whose export it is."""
    return has_export_name(file) and file.size == len(file.head) and not file.head_text.rstrip().endswith(("]", "}"))


def is_beside_export(file: File) -> bool:
    return any(file.folder.file(name) for name in ("conversations.json", "conversations-000.json"))


def opening_keys(head_text: str, list_key: str = _LIST_KEY) -> set[str]:
    """The keys of the first objects, bare or in a list or in a list under `list_key`, however soon the text ends."""
    return set(_keys_in(outline(head_text), list_key, depth=4))


def _keys_in(value: object, list_key: str, depth: int) -> Iterator[str]:
    if depth and isinstance(value, list):
        for item in value[:_OPENING_ITEMS]:
            yield from _keys_in(item, list_key, depth - 1)
    elif depth and isinstance(value, dict):
        yield from value
        yield from _keys_in(value.get(list_key), list_key, depth - 1)


def each_conversation(file: File, key: str, product: str) -> Iterator[tuple[int, Record] | Problem]:
    """Each object that has `key`, with its line, holding one at a time. Raises Unreadable if there is none."""
    count = 0
    try:
        with open_json(file) as stream:
            for line, value in _values(stream):
                if isinstance(value, dict) and key in value:
                    count += 1
                    yield line, value
                elif isinstance(value, Problem):
                    count += 1
                    yield value
                else:
                    yield Problem(f'an entry has no "{key}", so it is not a {product} conversation', line)
    except LongValue as error:
        yield Problem(f"{error}. The rest is unread", error.line)
        return
    except BrokenJson as error:
        if not count:
            raise Unreadable(f"{error} on line {error.line}; download the {product} export again") from None
        yield Problem(f"{error} after conversation {count}, and the rest is unread; download it again", error.line)
    if not count:
        raise Unreadable(f"it holds no {product} conversation; import conversations.json from the data export")


def _values(stream: JsonStream) -> Iterator[tuple[int, object]]:
    """The conversations in a list, in an object's list, one a line, or one alone, as tools save them."""
    while opener := stream.peek():
        if opener != "{":
            yield from _listed(stream)
            continue
        start, record, wraps = stream.line, {}, False
        for key in stream.keys():  # noqa: SIM118
            if key == _LIST_KEY and stream.peek() == "[":
                wraps = True
                yield from _listed(stream)
            else:
                record[key] = stream.value()
        if not wraps:
            yield start, record


def _listed(stream: JsonStream) -> Iterator[tuple[int, object]]:
    for number, line in enumerate(stream.items(), 1):
        try:
            yield line, stream.value()
        except LongValue:
            yield line, Problem(f"conversation {number} is left out: it {PAST_LIMIT}", line)
            stream.pass_over()


def under_chat(chat: Chat, line: int, events: Iterable[Event]) -> Iterator[Event]:
    """Opens `chat` before its first turn, and names it in problems, since an export is often one long line."""
    opened = troubled = False
    for event in events:
        if isinstance(event, Problem):
            troubled = True
            event = Problem(f"in the conversation {(chat.title or chat.id or '')[:80]!r}, {event.reason}", line)
        elif isinstance(event, Turn) and not opened:
            opened = True
            yield chat
        yield event
    if not opened and not troubled:
        yield Omitted("conversations that are empty or were blanked")


def utc_time(value: object) -> datetime | None:
    """Unix seconds or ISO 8601. Tools that save single conversations also write milliseconds, or drop the zone."""
    time = epoch_time(value) or epoch_time(value, 1000) or iso_time(value)
    if time is None or not 1970 < time.year < 9999:
        return None
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def branch_to(leaf: str | None, parents: Mapping[str, str | None]) -> list[str]:
    """The nodes from the root down to `leaf`. The walk up stops at an unknown parent or a loop."""
    path: dict[str, None] = {}
    node = leaf
    while node is not None and node in parents and node not in path:
        path[node] = None
        node = parents[node]
    return list(reversed(path))
