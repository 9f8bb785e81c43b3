"""`sigtop export-messages -f json`: Signal Desktop's raw records, which hold the words only in older versions."""

from collections.abc import Iterator

from quoth.model.errors import Unreadable
from quoth.model.stream import Chat, Event, Omitted, Problem, Turn
from quoth.sources.files import File
from quoth.sources.signal.common import SPEECH, named_by_sigtop, notice, with_mentions
from quoth.sources.tools.jsonio import BrokenJson, Record, open_json
from quoth.sources.tools.outline import outline
from quoth.sources.tools.posts import DELETED, OWNER, Media, as_count, post
from quoth.sources.tools.values import as_dict, as_dicts, as_list, as_text, epoch_time

# Recent versions keep the words, the sender and the conversation in columns that the dump leaves out. These remain.
_DESKTOP_FIELDS = ("sendStateByConversationId", "unidentifiedDeliveryReceived", "decrypted_at")


def matches(file: File) -> bool:
    head = file.head_text
    if not head.lstrip().startswith("[") or not any(field in head for field in ("sent_at", *_DESKTOP_FIELDS)):
        return False
    return any(
        ({"conversationId", "sent_at"} <= record.keys() and record.get("type") in SPEECH)
        or not record.keys().isdisjoint(_DESKTOP_FIELDS)
        for record in as_dicts(outline(head))
    )


def read(file: File) -> Iterator[Event]:
    title, detail = named_by_sigtop(file)
    # The records have no names. In a direct chat, the file's name has the other person's.
    other = (title, detail) if detail and detail != "group" else None
    has_words = False
    yield Chat(title=title)
    try:
        with open_json(file) as stream:
            for line in stream.items():
                record = as_dict(stream.value())
                has_words = has_words or bool(as_text(record.get("body")))
                yield from _message(record, line, other)
    except BrokenJson as error:
        yield Problem(f"{error}, so the rest is not read; export it again", error.line)
        return
    if not has_words:
        raise Unreadable("these raw Signal records lack the messages' text; run `sigtop export-messages -f text`")


def _message(record: Record, line: int, other: tuple[str | None, str] | None) -> list[Event]:
    kind, time = as_text(record.get("type")), epoch_time(record.get("sent_at") or record.get("timestamp"), 1000)
    if kind is None or time is None:
        return [Problem("the record lacks its type or its time; run `sigtop export-messages -f text`", line)]
    if record.get("deletedForEveryone"):
        return [Omitted(DELETED)]
    if kind not in SPEECH:
        return notice(Turn(kind, "human", "system", time=time), kind)
    address = next(
        filter(None, (as_text(record.get(key)) for key in ("source", "sourceServiceId", "sourceUuid"))), None
    )
    author, author_id = (OWNER, None) if kind == "outgoing" else other or (address, address)
    earlier = [_words(version) for version in reversed(as_dicts(record.get("editHistory"))[1:])]
    turn = Turn(
        _words(record),
        "human",
        author=author,
        author_id=author_id,
        time=time,
        edited=bool(earlier),
        earlier=tuple(filter(None, earlier)),
    )
    media = [
        Media(as_text(file.get("fileName")), as_text(file.get("contentType")), as_count(file.get("size")))
        for file in as_dicts(record.get("attachments"))
    ]
    return post(turn, media, reactions=len(as_list(record.get("reactions"))))


def _words(record: Record) -> str:
    mentions = (
        (each.get("start"), person)
        for each in as_dicts(record.get("bodyRanges"))
        if (person := as_text(each.get("mentionAci")) or as_text(each.get("mentionUuid")))
    )
    return with_mentions(as_text(record.get("body")) or "", mentions)
