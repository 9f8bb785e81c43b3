"""`main.jsonl`, which the app itself exports. Of its account and recipients, only names leave this module."""

import hashlib
import json
import re
from base64 import b64decode
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from typing import Any

from quoth.core.turns import Chat, Event, Omitted, Problem, Turn
from quoth.sources.files import File, Folder
from quoth.sources.signal.common import with_mentions
from quoth.sources.tools.jsonio import (
    Record,
    as_dict,
    as_dicts,
    as_id,
    as_list,
    as_text,
    epoch_time,
    head_records,
    json_lines,
)
from quoth.sources.tools.posts import DELETED, OWNER, Media, as_count, post
from quoth.sources.tools.sorter import Sorter
from quoth.sources.tools.text import open_text

_FOLDER = "files"


def _export_folder(sent: File) -> Folder | None:
    """The top of the export, if this file lies where one keeps what was sent."""
    files = sent.folder if sent.folder.name == _FOLDER else sent.folder.parent
    return files.parent if files and files.name == _FOLDER else None


class _SentFiles:
    """The `files` folder beside `main.jsonl`, where a file lies under its hash: `files/3f/3f09….jpg`."""

    def __init__(self, top: Folder) -> None:
        self.top = top

    def media(self, pointer: Record) -> Media:
        size = as_count(as_dict(pointer.get("locatorInfo")).get("size"))
        return Media(as_text(pointer.get("fileName")), as_text(pointer.get("contentType")), size, self._path(pointer))

    def whole_text(self, start: str, pointer: Any) -> str | None:
        """A long message, of which `main.jsonl` has the start. None if its file is not there."""
        path = self._path(as_dict(pointer))
        if not (file := self.top.file(path) if path else None):
            return None
        with open_text(file) as stream:
            text = stream.read()
        return text if text.startswith(start) else start + text

    def _path(self, pointer: Record) -> str | None:
        locator = as_dict(pointer.get("locatorInfo"))
        try:
            name = hashlib.sha256(b64decode(locator["plaintextHash"]) + b64decode(locator["localKey"])).hexdigest()
        except (KeyError, TypeError, ValueError):
            return None
        return self._paths.get(name)

    @cached_property
    def _paths(self) -> dict[str, str]:
        shelves = (shelf for folder in self.top.folders() if folder.name == _FOLDER for shelf in folder.folders())
        return {file.stem: f"{_FOLDER}/{shelf.name}/{file.name}" for shelf in shelves for file in shelf.files()}


_DELETIONS = ("remoteDeletedMessage", "adminDeletedMessage")
_OTHER_MEDIA = {
    "viewOnceMessage": "view-once media",
    "contactMessage": "contact",
    "paymentNotification": "payment",
    "giftBadge": "gift",
}
_FRAMES = {
    *("backupTimeMs", "account", "recipient", "chat", "chatItem", "stickerPack", "adHocCall", "notificationProfile"),
    "chatFolder",
}
_CONTENTS = {"standardMessage", "directStoryReplyMessage", "stickerMessage", "poll", *_OTHER_MEDIA}
_ENVELOPE = ("incoming", "outgoing", "directionless", "pinDetails")
_SELF = "self"
_CAPITAL = re.compile(r"(?<=[a-z])(?=[A-Z])")


def matches(file: File) -> bool:
    head = file.head_text
    if '"backupTimeMs"' not in head and '"chatItem"' not in head:
        return False
    return any("backupTimeMs" in each or "chatId" in as_dict(each.get("chatItem")) for each in head_records(head))


def holds(file: File) -> bool:
    """Whether this is a file that was sent in a chat."""
    top = _export_folder(file)
    main = top.file("main.jsonl") if top else None
    return main is not None and matches(main)


@dataclass(frozen=True, slots=True)
class _Recipient:
    name: str | None = None
    # The same in every export, unlike the recipient's id.
    key: str | None = None
    bot: bool = False


@dataclass(slots=True)
class _Export:
    """What the messages refer to."""

    files: _SentFiles
    owner: str = OWNER
    recipients: dict[str | None, _Recipient] = field(default_factory=dict)
    mentioned: dict[str, str] = field(default_factory=dict)
    chats: dict[str | None, str | None] = field(default_factory=dict)
    # An edit has a new time. A message is known by its first, and a reply may cite any.
    first_sent: dict[tuple[str | None, str | None], str] = field(default_factory=dict)

    def learn(self, frame: Record) -> None:
        if account := as_dict(frame.get("account")):
            self.owner = _full_name(account, "givenName", "familyName") or OWNER
        if chat := as_dict(frame.get("chat")):
            self.chats[as_id(chat.get("id"))] = as_id(chat.get("recipientId"))
        if record := as_dict(frame.get("recipient")):
            self.recipients[as_id(record.get("id"))] = recipient = _recipient(record)
            if (aci := as_text(as_dict(record.get("contact")).get("aci"))) and recipient.name:
                self.mentioned[aci] = recipient.name
        item = as_dict(frame.get("chatItem"))
        if (revisions := as_dicts(item.get("revisions"))) and (first := as_id(revisions[0].get("dateSent"))):
            for version in (*revisions, item):
                self.first_sent[as_id(item.get("authorId")), as_id(version.get("dateSent"))] = first

    def recipient(self, recipient_id: Any) -> _Recipient:
        found = self.recipients.get(as_id(recipient_id), _Recipient())
        return replace(found, name=self.owner) if found.key == _SELF else found

    def message_id(self, author_id: Any, sent: Any) -> str | None:
        sent, author = as_id(sent), self.recipient(author_id)
        sent = self.first_sent.get((as_id(author_id), sent), sent)
        return sent and f"{sent}-{author.key or _digest(author.name) or ''}"

    def words(self, text: Any) -> str:
        # A start of 0 is left out.
        mentions = (
            (each.get("start", 0), self.mentioned.get(aci, "unknown"))
            for each in as_dicts(as_dict(text).get("bodyRanges"))
            if (aci := as_text(each.get("mentionAci")))
        )
        return with_mentions(as_text(as_dict(text).get("body")) or "", mentions)


def read(file: File) -> Iterator[Event]:
    export = _Export(_SentFiles(file.folder))
    ranks: dict[str, int] = {}
    # The messages of all chats are mixed, and nothing promises that what they refer to comes first.
    with Sorter[tuple[str, int, str]]() as by_chat:
        for entry in json_lines(file):
            if isinstance(entry, Problem):
                yield entry
                continue
            number, frame = entry
            export.learn(frame)
            if chat_id := as_id(as_dict(frame.get("chatItem")).get("chatId")):
                # As JSON, because nesting that the parser takes can be too deep to pickle.
                by_chat.add(ranks.setdefault(chat_id, len(ranks)), (chat_id, number, json.dumps(frame["chatItem"])))
            elif "chatItem" in frame:
                yield Problem("the message names no chat", number)
            elif _FRAMES.isdisjoint(frame):
                yield Omitted.unknown("records", next(iter(frame), None))
        for chat_id, items in groupby(by_chat, key=itemgetter(0)):
            peer = export.recipient(export.chats.get(chat_id))
            yield Chat(peer.key, peer.name)
            for _, number, item in items:
                yield from _item(json.loads(item), number, export)


def _recipient(record: Record) -> _Recipient:
    if "self" in record:
        return _Recipient(key=_SELF)
    if "releaseNotes" in record:
        return _Recipient("Signal", "release-notes", bot=True)
    if group := as_dict(record.get("group")):
        title = as_dict(as_dict(group.get("snapshot")).get("title")).get("title")
        return _Recipient(as_text(title), _digest(group.get("masterKey")))
    contact = as_dict(record.get("contact"))
    phone = as_id(contact.get("e164"))
    name = (
        _full_name(as_dict(contact.get("nickname")), "given", "family")
        or _full_name(contact, "systemGivenName", "systemFamilyName")
        or _full_name(contact, "profileGivenName", "profileFamilyName")
        or as_text(contact.get("username"))
        or (phone and f"+{phone.removeprefix('+')}")
    )
    return _Recipient(name, _digest(contact.get("aci") or contact.get("pni") or phone))


def _full_name(record: Record, *fields: str) -> str | None:
    return " ".join(part for field in fields if (part := (as_text(record.get(field)) or "").strip())) or None


def _digest(secret: Any) -> str | None:
    """An id that is the same in every export, from which the key behind it cannot be recovered."""
    text = as_text(secret)
    return text and hashlib.sha256(b"quoth signal " + text.encode(errors="surrogatepass")).hexdigest()[:20]


def _item(item: Record, number: int, export: _Export) -> list[Event]:
    time = epoch_time(item.get("dateSent"), 1000)
    if time is None:
        return [Problem('"dateSent" is missing or is not a time', number)]
    if any(key in item for key in _DELETIONS):
        return [Omitted(DELETED)]
    author = export.recipient(item.get("authorId"))
    message_id = export.message_id(item.get("authorId"), item.get("dateSent"))
    if "updateMessage" in item:
        # Several notices can share an author and a time.
        notice = _notice(as_dict(item["updateMessage"]))
        return [Turn(notice, "human", "system", f"{message_id}-{_digest(notice)}", time=time)]
    if _CONTENTS.isdisjoint(item):
        # The content is the one object beside the direction.
        kinds = (key for key, value in item.items() if isinstance(value, dict) and key not in _ENVELOPE)
        return [Omitted.unknown("messages", next(kinds, None))]
    content = _content(item)
    quote, revisions = as_dict(content.get("quote")), as_dicts(item.get("revisions"))
    text = as_dict(content.get("text"))
    whole = (
        export.files.whole_text(as_text(text.get("body")) or "", content["longText"]) if "longText" in content else ""
    )
    turn = Turn(
        export.words(text | {"body": whole} if whole else text),
        "human",
        "system" if author.bot else "message",
        message_id,
        author.name,
        None if author.key == _SELF else author.key,
        time,
        reply_to=export.message_id(quote.get("authorId"), quote.get("targetSentTimestamp")),
        edited=time if revisions else False,
        earlier=tuple(filter(None, (export.words(_content(each).get("text")) for each in revisions))),
        meta={"bot": True} if author.bot else None,
    )
    events = post(turn, _media(item, content, export.files), export.files.top, len(as_list(content.get("reactions"))))
    return events if whole is not None else [*events, Omitted("ends of long messages that the export has no file for")]


def _content(item: Record) -> Record:
    story_reply = as_dict(item.get("directStoryReplyMessage"))
    if emoji := as_text(story_reply.get("emoji")):
        return {"text": {"body": emoji}}
    return as_dict(item.get("standardMessage")) or as_dict(story_reply.get("textReply"))


def _notice(update: Record) -> str:
    """The kind of notice, in words. Its details can hold ids and keys."""
    kind = as_text(as_dict(update.get("simpleUpdate")).get("type")) or next(iter(update), "update")
    return _CAPITAL.sub(" ", kind).replace("_", " ").lower() or "update"


def _media(item: Record, content: Record, files: _SentFiles) -> Iterator[Media]:
    for each in as_dicts(content.get("attachments")):
        yield files.media(as_dict(each.get("pointer")))
    if "stickerMessage" in item:
        yield Media(as_text(as_dict(as_dict(item["stickerMessage"]).get("sticker")).get("emoji")), "sticker")
    if poll := as_dict(item.get("poll")):
        lines = (poll.get("question"), *(each.get("option") for each in as_dicts(poll.get("options"))))
        yield Media(" / ".join(filter(None, map(as_text, lines))) or None, "poll")
    yield from (Media(type=kind) for key, kind in _OTHER_MEDIA.items() if key in item)
