"""DiscordChatExporter's JSON: one channel, thread or direct chat, which may be split into parts."""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import count, groupby
from typing import Any, NamedTuple

from quoth.core.errors import NotAConversation, Unreadable
from quoth.core.turns import Chat, Event, Omitted, Problem, Turn
from quoth.sources.base import ReadOptions, Source
from quoth.sources.files import File, Folder
from quoth.sources.tools.jsonio import (
    BrokenJson,
    JsonStream,
    Record,
    as_dict,
    as_dicts,
    as_id,
    as_list,
    as_text,
    epoch_time,
    iso_time,
    open_json,
    outline,
)
from quoth.sources.tools.posts import AS_NOTICES, Media, as_count, as_keyword, post, replies_reach_files, sent_in_a_chat
from quoth.sources.tools.sorter import Sorter

_SPEECH = ("default", "reply")
_NOTICES = (
    *("recipientadd", "recipientremove", "call", "channelnamechange", "channeliconchange", "channelpinnedmessage"),
    *("guildmemberjoin", "threadcreated", "pollresult"),
)
_PART = re.compile(r" \[part \d+\]$")
_OTHER_FORMAT = re.compile(
    r'={20,}\nGuild: .*\nChannel: |"?AuthorID"?[,;\t]"?Author"?[,;\t]"?Date"?[,;\t]"?Content"?[,;\t]'
)
# Code is matched first, so that markup inside it stays as typed.
_MARKUP = re.compile(r"```.*?(?:```|\Z)|`[^`]*`|<@!?(\d+)>|<a?(:\w+:)\d+>|<t:(-?\d{1,11})(?::\w)?>", re.DOTALL)


class _DiscordMessage(NamedTuple):
    """One message. `part` is the label of its file, unless that is the file being read."""

    part: str | None
    seconds: float
    id: str | None
    events: list[Event]


def _recognise(file: File) -> bool:
    if _is_export(_top(file)):
        return True
    head = file.head_text
    if _OTHER_FORMAT.match(head) or (head.startswith("<") and "chatlog__message" in head and "preamble__guild" in head):
        raise NotAConversation("DiscordChatExporter's HTML, text and CSV are not read; export again as JSON")
    if _is_data_package(head):
        raise NotAConversation(
            "Discord's own data package has only your side of each chat; export with DiscordChatExporter, as JSON"
        )
    if file.folder.name.endswith("].json_Files"):
        raise sent_in_a_chat("Discord")
    return False


def _top(file: File) -> Record:
    head = file.head_text
    return as_dict(outline(head)) if '"guild"' in head and head.lstrip().startswith("{") else {}


def _is_export(top: Record) -> bool:
    described = isinstance(top.get("guild"), dict) and isinstance(top.get("channel"), dict)
    return described and ("messages" in top or "dateRange" in top)


def _is_data_package(head: str) -> bool:
    if head.lstrip().startswith("[") and '"Contents"' in head:
        return any({"ID", "Timestamp", "Contents"} <= record.keys() for record in as_dicts(outline(head))[:1])
    return head.startswith("ID,Timestamp,Contents,Attachments")


def _parts(file: File) -> list[File]:
    """The parts of this file's export, in order. Files under other names meet by the channel's id."""
    base, channel = _PART.sub("", file.stem), _channel_id(file)
    parts = {file.label: file}
    for number in count(1):
        part = file.folder.file(f"{base} [part {number}].json" if number > 1 else f"{base}.json")
        if part is None and number > 1:
            break
        if part and channel and _channel_id(part) == channel:
            part.drop_head()
            parts.pop(part.label, None)
            parts[part.label] = part
    return list(parts.values())


def _channel_id(file: File) -> str | None:
    return as_id(as_dict(_top(file).get("channel")).get("id"))


def _companions(file: File) -> list[File]:
    return [part for part in _parts(file) if part.label != file.label]


@replies_reach_files
def _read(file: File, options: ReadOptions) -> Iterator[Event]:
    # Nothing is yielded from a file until its end is seen. Sorting also undoes an export made newest first.
    with Sorter[_DiscordMessage]() as entries:
        chat, refusals = None, []
        for part in _parts(file):
            label = None if part.label == file.label else part.label
            try:
                chat = _add_part(part, label, entries)
            except Unreadable as error:
                refusals.append(Problem(str(error), file=label))
        if chat is None:
            raise Unreadable(refusals[0].reason)
        yield from refusals
        yield chat
        refused = {refusal.file for refusal in refusals}
        yield from _once_each(entry for entry in entries if entry.part not in refused)


def _once_each(entries: Iterator[_DiscordMessage]) -> Iterator[Event]:
    """Drop the second copies of messages in overlapping parts. Copies have the same time, so they meet."""
    for _, tied in groupby(entries, key=lambda entry: entry.seconds):
        seen = set()
        for entry in tied:
            if entry.id is None or entry.id not in seen:
                seen.add(entry.id)
                yield from entry.events


def _add_part(part: File, label: str | None, entries: Sorter[_DiscordMessage]) -> Chat:
    top: Record = {}
    try:
        with open_json(part) as stream:
            for key in stream.keys() if stream.peek() == "{" else ():
                if key == "messages" and stream.peek() == "[":
                    top[key] = []
                    for entry in _entries(stream, part.folder, label):
                        entries.add(entry.seconds, entry)
                else:
                    top[key] = stream.value()
            if top and stream.peek():
                raise BrokenJson("more text follows the JSON", stream.line)
    except BrokenJson as error:
        raise Unreadable(f"{error} (line {error.line}), so none of it is read; export the channel again") from None
    if not _is_export(top) or top.get("messages") != []:
        raise Unreadable("this is not DiscordChatExporter's JSON (guild, channel and messages); export it as JSON")
    return Chat(as_id(top["channel"].get("id")), as_text(top["channel"].get("name")))


def _entries(stream: JsonStream, folder: Folder, label: str | None) -> Iterator[_DiscordMessage]:
    for line in stream.items():
        record = as_dict(stream.value())
        time = iso_time(record.get("timestamp"))
        if time is None or not 1970 < time.year < 9999:
            yield _DiscordMessage(
                label, 0, None, [Problem('"timestamp" is missing or is not an ISO 8601 time', line, label)]
            )
        elif not isinstance(record.get("content"), str | None):
            yield _DiscordMessage(label, 0, None, [Problem('"content" is not a string', line, label)])
        else:
            turn = _turn(record, time)
            events = post(turn, _media(record), folder, len(as_list(record.get("reactions"))))
            if as_keyword(record.get("type", "Default")) not in (*_SPEECH, *_NOTICES):
                events.append(Omitted.unknown(AS_NOTICES, record["type"]))
            yield _DiscordMessage(label, time.timestamp(), turn.id, events)


def _turn(record: Record, time: datetime) -> Turn:
    author = as_dict(record.get("author"))
    bot = author.get("isBot") is True
    speech = as_keyword(record.get("type", "Default")) in _SPEECH
    words = _words(record)
    if bot and not words:
        cards = as_dicts(record.get("embeds"))
        words = "\n".join(
            text for card in cards for key in ("title", "description") if (text := as_text(card.get(key)))
        )
    # Pin notices and forwards have a reference too.
    answers = speech and not record.get("forwardedMessage")
    return Turn(
        words,
        "human",
        "message" if speech and not bot else "system",
        as_id(record.get("id")),
        _name(author),
        as_id(author.get("id")),
        time,
        reply_to=as_id(as_dict(record.get("reference")).get("messageId")) if answers else None,
        edited=iso_time(record.get("timestampEdited")) or False,
        meta={"bot": True} if bot else None,
    )


def _name(person: Record) -> str | None:
    return as_text(person.get("nickname")) or as_text(person.get("name"))


def _words(record: Record) -> str:
    """The content. With the exporter's formatting switched off, it holds ids where a reader saw names."""
    names = {as_id(person.get("id")): _name(person) for person in as_dicts(record.get("mentions"))}

    def shown(found: re.Match[str]) -> str:
        person, emoji, seconds = found.groups()
        if person and (name := names.get(person)):
            return f"@{name}"
        if seconds and (time := epoch_time(seconds)):
            return f"{time:%Y-%m-%d %H:%M} UTC"
        return emoji or found[0]

    return _MARKUP.sub(shown, as_text(record.get("content")) or "")


def _media(record: Record) -> Iterator[Media]:
    forwarded = as_dict(record.get("forwardedMessage"))
    # The export does not say who wrote a forwarded message, and the sender did not.
    if words := _words(forwarded):
        yield Media(words, "forwarded message")
    for carrier in (record, forwarded):
        for file in as_dicts(carrier.get("attachments")):
            yield Media(
                as_text(file.get("fileName")), None, as_count(file.get("fileSizeBytes")), _path(file.get("url"))
            )
        for sticker in as_dicts(carrier.get("stickers")):
            yield Media(as_text(sticker.get("name")), "sticker")


def _path(url: Any) -> str | None:
    """Where a downloaded file is. A web address is dropped: its query is a signed key to the file."""
    return url if isinstance(url, str) and url and "://" not in url else None


SOURCE = Source(
    name="discord",
    title="Discord",
    category="chat",
    shared_as="chats",
    obtain="Export each channel or direct chat with DiscordChatExporter, as JSON.",
    recognise=_recognise,
    read=_read,
    companions=_companions,
)
