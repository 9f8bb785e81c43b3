"""`result.json`: one chat, or a whole account."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from typing import Any

from quoth.core.errors import Unreadable
from quoth.core.turns import Chat, Event, Omitted, Problem, Turn
from quoth.sources.files import File, Folder
from quoth.sources.telegram.common import DELETED_ACCOUNT, LOGIN_CODES, exported_file, poll, rich_from_json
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
from quoth.sources.tools.posts import BLANK, Media, as_count, as_keyword, post

_CHAT_TYPES = (
    "personal_chat",
    "bot_chat",
    "private_group",
    "private_supergroup",
    "public_supergroup",
    "private_channel",
    "public_channel",
    "saved_messages",
    "replies",
    "verification_codes",
)
_CHAT_LISTS = ("chats", "left_chats")
# Telegram's own account, which sends the codes for logging in to it.
_SERVICE_ACCOUNT = "777000"
_MEDIA_TYPES = {
    "video_file": "video",
    "video_message": "video",
    "animation": "video",
    "voice_message": "audio",
    "audio_file": "audio",
    "sticker": "sticker",
}
_OTHER_MEDIA = {
    "game_title": "game",
    "invoice_information": "invoice",
    "giveaway_information": "giveaway",
    "giveaway_results": "giveaway",
    "paid_stars_amount": "paid media",
}
# A field with a structure is some kind of content. These are the ones that are read, or left out on purpose.
_KNOWN_STRUCTURES = {
    *("text", "text_entities", "rich_message", "reactions", "inline_bot_buttons", "poll", "todo_list"),
    *("contact_information", "location_information", *_OTHER_MEDIA),
}
_QUARTER_HOUR = timedelta(minutes=15)
_ESCAPE = re.compile(r"\\\\|\\x([0-9A-Fa-f]{2})")
_BARE_DOCUMENT_ID = re.compile(r'^([ \t]*+"document_id": )([^"\n]*?)(,?)$', re.MULTILINE)


def matches(file: File) -> bool:
    top = _top(file)
    return _is_chat(top) or _is_account(top)


def is_account(file: File) -> bool:
    return _is_account(_top(file))


def first_messages(file: File) -> list[tuple[str | None, datetime | None]]:
    """The id and wall clock of each message at the start of a one-chat export."""
    return [(as_id(each.get("id")), iso_time(each.get("date"))) for each in as_dicts(_top(file).get("messages"))]


def _top(file: File) -> Record:
    head = file.head_text
    hinted = any(key in head for key in ('"messages"', '"personal_information"', '"about"'))
    return as_dict(outline(_repair(head))) if hinted and head.lstrip().startswith("{") else {}


def _is_chat(record: Record) -> bool:
    return ("messages" in record and record.get("type") in _CHAT_TYPES) or any(
        "date_unixtime" in message or (message.get("type") == "message" and {"date", "from_id"} <= message.keys())
        for message in as_dicts(record.get("messages"))
    )


def _is_account(top: Record) -> bool:
    if any(_is_chat(chat) for key in _CHAT_LISTS for chat in as_dicts(as_dict(top.get(key)).get("list"))):
        return True
    # A long address book can push the chats past the head.
    return "about" in top and (
        "user_id" in as_dict(top.get("personal_information"))
        or {"about", "list"} <= as_dict(top.get("contacts")).keys()
    )


def _repair(text: str) -> str:
    """Fix Telegram's invalid JSON: control characters as `\\xNN`, and a field that 4.1.1 left unquoted."""
    if "\\x" in text:
        text = _ESCAPE.sub(lambda found: f"\\u00{found[1]}" if found[1] else found[0], text)
    return _BARE_DOCUMENT_ID.sub(r'\1"\2"\3', text) if '"document_id"' in text else text


def read(file: File) -> Iterator[Event]:
    try:
        with open_json(file, _repair) as stream:
            headers = iter(_headers(file))
            header = None
            for _ in _chats(stream):
                header = next(headers, {})
                yield from _chat(header, stream, file.folder)
            if stream.peek():
                yield Problem("more text follows the export, and is not read; keep one export in a file", stream.line)
    except BrokenJson as error:
        yield Problem(f"{error}, so the rest is not read; export it again", error.line)
    else:
        if header is None:
            raise Unreadable("it holds no Telegram chats; export again with chats selected")


def _headers(file: File) -> list[Record]:
    """Each chat's name, type and id. A tool that sorts keys puts some of them after the messages."""
    headers = []
    with suppress(BrokenJson), open_json(file, _repair) as stream:
        for header in _chats(stream):
            headers.append(header)
            stream.skip()
    return headers


def _chats(stream: JsonStream, top: bool = True) -> Iterator[Record]:
    """Stops before each chat's messages, which the caller consumes. The header grows until the chat ends."""
    header: Record = {}
    for key in stream.keys():  # noqa: SIM118
        if key == "messages":
            yield header
        elif key in ("name", "type", "id"):
            header[key] = stream.value()
        elif top and key in _CHAT_LISTS and stream.peek() == "{":
            yield from _listed_chats(stream)
        else:
            stream.skip()


def _listed_chats(stream: JsonStream) -> Iterator[Record]:
    for key in stream.keys():  # noqa: SIM118
        if key != "list" or stream.peek() != "[":
            stream.skip()
            continue
        for _ in stream.items():
            if stream.peek() == "{":
                yield from _chats(stream, top=False)
            else:
                yield {}


def _chat(header: Record, stream: JsonStream, folder: Folder) -> Iterator[Event]:
    chat_id, chat_type = as_id(header.get("id")), as_keyword(header.get("type"))
    if chat_type == "verification_codes" or (chat_type == "personal_chat" and chat_id == _SERVICE_ACCOUNT):
        stream.skip()
        yield Omitted(LOGIN_CODES)
    elif stream.peek() != "[":
        yield Problem("a chat has no list of messages", stream.line)
        stream.skip()
    else:
        yield Chat(chat_id, as_text(header.get("name")))
        bot_ids = (chat_id, f"user{chat_id}") if chat_type == "bot_chat" and chat_id else ()
        for line in stream.items():
            yield from _message(as_dict(stream.value()), line, bot_ids, folder)


def _message(record: Record, line: int, bot_ids: tuple[str, ...], folder: Folder) -> list[Event]:
    kind = as_keyword(record.get("type"))
    if kind == "unsupported":
        return [Omitted("messages that Telegram Desktop could not export")]
    if kind not in ("message", "service"):
        return [Problem("not a Telegram message: its type is missing or unknown", line)]
    time = _time(record, "date")
    if time is None and (record.get("date") or record.get("date_unixtime")):
        return [Problem("the message's date is not a time", line)]
    if kind == "service":
        actor, actor_id = as_text(record.get("actor")), as_id(record.get("actor_id"))
        return [Turn(_notice(record), "human", "system", as_id(record.get("id")), actor, actor_id, time)]
    pieces = record.get("text", record.get("text_entities", ""))
    if not isinstance(pieces, str | list | None):
        return [Problem('"text" is neither a string nor a list', line)]
    sender_id = as_id(record.get("from_id"))
    formatted = rich_from_json(as_dict(record.get("rich_message")))
    turn = Turn(
        "\n".join(formatted.lines) or _words(pieces),
        "human",
        "system" if sender_id in bot_ids else "message",
        as_id(record.get("id")),
        _name(record, "from"),
        sender_id,
        time,
        reply_to=None if "reply_to_peer_id" in record else as_id(record.get("reply_to_message_id")),
        edited=_time(record, "edited") or False,
        meta=_meta(record, pieces, formatted.links, sender_id in bot_ids),
        since=2 if record.keys() & {"rich_message", "todo_list"} else 1,
    )
    media = [*_media(record), *map(_rich_media, formatted.media)]
    unknown = [key for key, value in record.items() if isinstance(value, dict | list) and key not in _KNOWN_STRUCTURES]
    omitted = [*formatted.omitted, *(Omitted.unknown("contents", key) for key in unknown)]
    events = post(turn, media, folder, len(as_list(record.get("reactions"))))
    return [event for event in events if not (omitted and event == Omitted(BLANK))] + omitted


def _name(record: Record, field: str) -> str | None:
    return DELETED_ACCOUNT if record.get(field, "") is None else as_text(record.get(field))


def _words(pieces: Any) -> str:
    if isinstance(pieces, str):
        return pieces
    return "".join(as_text(piece) or as_text(as_dict(piece).get("text")) or "" for piece in as_list(pieces))


def _meta(record: Record, pieces: Any, links: list[str], bot: bool) -> dict[str, Any] | None:
    facts = {
        "forwarded_from": _name(record, "forwarded_from"),
        "signature": as_text(record.get("author")),
        "links": [link for piece in as_dicts(pieces) if (link := as_text(piece.get("href")))] + links,
        "bot": bot,
    }
    return {key: value for key, value in facts.items() if value} or None


def _time(record: Record, field: str) -> datetime | None:
    """The instant, at the offset that the wall clock beside it shows. Old exports have the wall clock alone."""
    wall, instant = iso_time(record.get(field)), epoch_time(record.get(f"{field}_unixtime"))
    if wall is None or instant is None or wall.tzinfo:
        time = instant or wall
        # Old exports write the start of 1970 for "never".
        return time if time and time.year > 1970 else None
    offset = wall - instant.replace(tzinfo=None)
    if offset % _QUARTER_HOUR or abs(offset) > timedelta(hours=14):
        return instant
    return wall.replace(tzinfo=timezone(offset))


def _notice(record: Record) -> str:
    action = (as_text(record.get("action")) or "notice").replace("_", " ")
    members = [as_text(member) or DELETED_ACCOUNT for member in as_list(record.get("members"))]
    titles = (as_text(record.get(field)) for field in ("title", "new_title", "information_text"))
    details = ", ".join(filter(None, (*titles, *members, _words(record.get("text")))))
    return f"{action}: {details}" if details else action


def _media(record: Record) -> Iterator[Media]:
    if "photo" in record:
        yield exported_file(_path(record["photo"]), "image", size=as_count(record.get("photo_file_size")))
    if "file" in record:
        kind = _MEDIA_TYPES.get(as_text(record.get("media_type")) or "") or as_text(record.get("mime_type"))
        name = as_text(record.get("sticker_emoji")) or as_text(record.get("file_name"))
        yield exported_file(_path(record["file"]), kind, name, as_count(record.get("file_size")))
    if vote := as_dict(record.get("poll")):
        yield poll(_words(vote.get("question")), [_words(each.get("text")) for each in as_dicts(vote.get("answers"))])
    if tasks := as_dict(record.get("todo_list")):
        yield poll(
            _words(tasks.get("title")),
            [_words(each.get("text")) for each in as_dicts(tasks.get("answers"))],
            "checklist",
        )
    if contact := as_dict(record.get("contact_information")):
        yield Media(_joined(contact, " ", "first_name", "last_name", "phone_number"), "contact")
    if point := as_dict(record.get("location_information")):
        place = _joined(record, ", ", "place_name", "address") or _joined(point, ", ", "latitude", "longitude")
        yield Media(place, "location")
    yield from (Media(as_text(record[field]), kind) for field, kind in _OTHER_MEDIA.items() if field in record)


def _rich_media(block: Record) -> Media:
    """A block names its file as a message does, but leaves the field out if the file was not downloaded."""
    return next(_media({"photo" if block["type"] == "photo" else "file": None} | block))


def _path(value: Any) -> str | None:
    """A file's path. One that was not downloaded has a note in brackets instead."""
    path = as_text(value)
    return None if path is None or path.startswith("(File ") else path


def _joined(record: Record, between: str, *fields: str) -> str | None:
    values = (record.get(field) for field in fields)
    return between.join(str(value) for value in values if isinstance(value, str | int | float) and value != "") or None
