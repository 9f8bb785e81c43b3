"""Messenger and Instagram: the JSON of Meta's download, and of Messenger's encrypted chats."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from itertools import chain, count, groupby
from typing import Any

from quoth.core.errors import NotAConversation, Unreadable
from quoth.core.turns import Chat, Event, Omitted, Problem, Turn
from quoth.sources.base import ReadOptions, Source
from quoth.sources.files import File, Folder
from quoth.sources.tools.jsonio import BrokenJson, Record, as_dict, as_dicts, as_text, epoch_time, open_json
from quoth.sources.tools.posts import attachment
from quoth.sources.tools.sorter import Sorter

_PART = re.compile(r"message_(\d{1,9})\.json", re.IGNORECASE)
_THREAD_FOLDER = re.compile(r"(?:.*_)?(\d{10,})")
_OBJECT_WITH_MESSAGES = re.compile(r'\s*\{.*?"(?:messages|participants)"\s*:\s*\[', re.DOTALL)
_SIGNATURES = (
    ("messages", "sender_name", "timestamp_ms"),
    ("participants", "messages", "thread_path"),
    ("participants", "threadName"),
    ("participants", "messages", "senderName", "isUnsent"),
)
_MEDIA = {"photos": "image", "gifs": "image", "videos": "video", "audio_files": "audio", "files": None, "media": None}
_NOTICE_TYPES = ("Call", "Subscribe", "Unsubscribe")
_TYPES = (None, "Generic", "Share", "text", "media", "link", "placeholder")
_FIELDS = {*_MEDIA, "sticker", "share", "reactions"}
_REACTION = re.compile(r"(?:[Ll]iked a message|[Rr]eacted [^\sA-Za-z]{1,16} to your message) ?")
_SENT_ATTACHMENT = " sent an attachment."
# What follows the sender's own name in a sentence that Meta wrote.
_NOTICE = re.compile(
    r"(?:left|joined|created) the (?:group|chat)\.|(?:started|joined) (?:a|an|the) (?:video |audio )?(?:call|chat)\."
    r"|(?:named the group|changed the (?:chat )?theme to|set the (?:emoji|quick reaction) to|created a poll:) .+"
    r"|changed the (?:group photo|chat theme)\.|(?:added .+ to|removed .+ from) the group\.|(?:un)?pinned a message\."
    r"|(?:set|cleared) (?:the nickname for .+|(?:your|his|her|their)(?: own)? nickname(?: to .+)?)\."
    r"|(?:voted for|changed \w+ vote to|removed \w+ vote for) \".+ in the poll(?:\.|: .+)"
)
_LONGEST_NOTICE = 500
_NAMELESS_NOTICES = ("This poll is no longer available.", "The video call ended.", "The call ended.")


def _recognise(file: File) -> bool:
    if file.suffix == ".html" and (_PART.fullmatch(file.stem + ".json") or 'class="pam _3-95 ' in file.head_text):
        raise NotAConversation("Meta's HTML download is not read; request it again with the format set to JSON")
    return _is_thread(file)


def _is_thread(file: File) -> bool:
    head = file.head_text
    if not _OBJECT_WITH_MESSAGES.match(head):
        return False
    cut_off_early = bool(_PART.fullmatch(file.name)) and '"participants"' in head[:100]
    return cut_off_early or any(all(f'"{key}"' in head for key in keys) for keys in _SIGNATURES)


def _other_parts(file: File) -> list[File]:
    if not _PART.fullmatch(file.name):
        return []
    return [other for other in file.folder.files() if other.name != file.name and _PART.fullmatch(other.name)]


def _read(file: File, options: ReadOptions) -> Iterator[Event]:
    if not _is_thread(file):
        raise Unreadable("this is not a Messenger or Instagram thread; pass a message_1.json, or the whole download")
    parts = sorted([file, *_other_parts(file)], key=_part_number)
    chats = [_chat(part) for part in parts]
    # The thread's name stands last, so a part that is cut off goes by the others.
    named = next((chat for chat in chats if chat.id), None) or replace(chats[0], id=_id_from_folder(file))
    threads: dict[str | None, tuple[Chat, list[File]]] = {}
    for part, chat in zip(parts, chats, strict=True):
        threads.setdefault(chat.id or named.id, (chat if chat.id else named, []))[1].append(part)
    for chat, its_parts in threads.values():
        yield chat
        yield from _thread(chat, its_parts, file)


def _part_number(file: File) -> int:
    return int(match[1]) if (match := _PART.fullmatch(file.name)) else 0


def _id_from_folder(file: File) -> str | None:
    match = _THREAD_FOLDER.fullmatch(file.folder.name)
    return match[1] if match and _PART.fullmatch(file.name) else None


def _chat(part: File) -> Chat:
    fields: Record = {}
    with open_json(part) as stream:
        try:
            for key in stream.keys():  # noqa: SIM118
                if key in ("title", "threadName", "thread_path"):
                    fields[key] = stream.value()
                else:
                    stream.skip()
        except BrokenJson:
            pass  # Reported when the messages are read.
    # Archiving a thread moves it to another folder, and renaming it changes what stands before its number.
    name = _repaired(fields.get("thread_path")).rpartition("/")[2]
    numbered = _THREAD_FOLDER.fullmatch(name)
    title = _repaired(fields.get("title") or fields.get("threadName"))
    return Chat(numbered[1] if numbered else name or None, title or None)


def _thread(chat: Chat, parts: list[File], opened: File) -> Iterator[Event]:
    omitted: Counter[str] = Counter()
    with Sorter[list[Turn]]() as entries:
        for number, part in enumerate(parts):
            for position, (line, entry) in enumerate(_entries(part)):
                reading = entry if isinstance(entry, Problem) else _entry(entry, line, part.folder)
                if isinstance(reading, Problem):
                    yield replace(reading, file=None if part is opened else part.label)
                elif isinstance(reading, Omitted):
                    omitted[reading.reason] += 1
                else:
                    # The main download runs newest first; encrypted chats run oldest first.
                    entries.add((reading[0].time, -number, position if "senderName" in entry else -position), reading)
                    omitted["reactions"] += len(as_dicts(entry.get("reactions")))
        yield from _with_ids(entries) if chat.id else chain.from_iterable(entries)
    yield from (Omitted(reason, total) for reason, total in omitted.items() if total)


def _with_ids(entries: Sorter[list[Turn]]) -> Iterator[Turn]:
    """Give each message its millisecond of sending as an id: that outlasts edits and changes of name."""
    for time, tied in groupby(entries, key=lambda turns: turns[0].time):
        assert time
        for tie, turns in enumerate(tied):
            base = f"{round(time.timestamp() * 1000)}" + (f".{tie}" if tie else "")
            files = count(1)
            for turn in turns:
                yield replace(turn, id=f"{base}#file{next(files)}" if turn.kind == "attachment" else base)


def _entries(part: File) -> Iterator[tuple[int, Any]]:
    with open_json(part) as stream:
        try:
            for key in stream.keys():  # noqa: SIM118
                if key == "messages":
                    yield from ((line, stream.value()) for line in stream.items())
                else:
                    stream.skip()
        except BrokenJson as error:
            yield error.line, Problem(f"{error}; download the export again for the rest", error.line)


def _entry(entry: Any, line: int, folder: Folder) -> list[Turn] | Omitted | Problem:
    if not isinstance(entry, dict):
        return Problem("a message is not a JSON object", line)
    time = _time(entry.get("timestamp_ms", entry.get("timestamp")))
    words = entry.get("content", entry.get("text"))
    if time is None or not isinstance(words, str | None):
        return Problem("a message has no readable " + ("text" if time else "time"), line)
    if entry.get("is_unsent") is True or entry.get("isUnsent") is True:
        return Omitted("unsent messages")
    author = _repaired(entry.get("sender_name", entry.get("senderName")))
    turn = Turn(_repaired(words), "human", author=author or None, time=time)
    predicate = _after_name(turn.text, author)
    if _REACTION.fullmatch(predicate or turn.text):
        return Omitted("reactions")
    if "call_duration" in entry or entry.get("type") in _NOTICE_TYPES:
        return [replace(turn, kind="system", text=turn.text or as_text(entry.get("type")) or "Call")]
    if _NOTICE.fullmatch(predicate) or turn.text in _NAMELESS_NOTICES:
        return [replace(turn, kind="system")]
    files = _attachments(entry, turn, folder)
    # In a group the sentence may have the sender's nickname.
    if predicate == _SENT_ATTACHMENT.strip() or (files and re.fullmatch(".{1,50}" + _SENT_ATTACHMENT, turn.text)):
        return files or [attachment(turn)]
    return ([turn] if turn.text.strip() else []) + files or _contentless(entry)


def _contentless(entry: Record) -> Omitted:
    """Newer exports have no types: what a message holds is told by the names of its fields."""
    unknown = [key for key, value in entry.items() if key not in _FIELDS and value and isinstance(value, dict | list)]
    if entry.get("type") not in _TYPES:
        unknown.append(entry["type"])
    return Omitted.unknown("messages", unknown[0]) if unknown else Omitted("messages whose content Meta left out")


def _time(stamp: Any) -> datetime | None:
    """Milliseconds, or seconds where only those give a time since Facebook began."""
    in_seconds = epoch_time(stamp)
    return in_seconds if in_seconds and 2004 <= in_seconds.year < 2100 else epoch_time(stamp, 1000)


def _after_name(text: str, author: str) -> str:
    """The rest of a sentence that starts by naming its own sender."""
    for name in (author, author.partition(" ")[0], "You"):
        if name and len(text) <= _LONGEST_NOTICE and text.startswith(name + " "):
            return text[len(name) + 1 :]
    return ""


def _attachments(entry: Record, beside: Turn, folder: Folder) -> list[Turn]:
    media = [(item, kind) for key, kind in _MEDIA.items() for item in as_dicts(entry.get(key))]
    media += [(entry["sticker"], "sticker")] if as_dict(entry.get("sticker")) else []
    records = []
    for item, kind in media:
        uri = _repaired(item.get("uri")).partition("?")[0]
        # The path starts at the top of the download, and its last two steps start at the thread's folder.
        near = "/".join(uri.split("/")[-2:])
        name, path = uri.rpartition("/")[2], near if folder.file(near) else uri
        records.append(attachment(beside, name=name or None, type=kind, path=path or None, folder=folder))
    share = as_dict(entry.get("share"))
    link, words = _repaired(share.get("link")).partition("?")[0], _repaired(share.get("share_text"))
    if link or words:
        record = attachment(beside, name=link or None, type="shared post")
        records.append(replace(record, meta={**(record.meta or {}), "shared_text": words}) if words else record)
    return records


def _repaired(value: Any) -> str:
    """Undo Meta's escaping of each UTF-8 byte as if it were a character."""
    text = as_text(value) or ""
    try:
        return text.encode("latin-1").decode("utf-8")
    except UnicodeError:
        return text


SOURCE = Source(
    name="meta",
    title="Messenger and Instagram",
    category="chat",
    shared_as="chats",
    obtain="In Accounts Center choose Download your information, with Messages and the format JSON. "
    "Encrypted Messenger chats are downloaded separately, from Messenger's secure storage settings.",
    recognise=_recognise,
    read=_read,
    companions=_other_parts,
)
