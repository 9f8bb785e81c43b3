"""A Slack workspace export: lists of people and channels, and a folder of day files for each channel.

One of the lists stands for the whole export. A day file stands for its channel.
"""

import re
import unicodedata
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from quoth.core.errors import NotAConversation, Unreadable
from quoth.core.turns import Chat, Event, Omitted, Problem, Turn
from quoth.sources.base import ReadOptions, Source
from quoth.sources.files import File, Folder
from quoth.sources.tools.jsonio import (
    BrokenJson,
    Record,
    as_dict,
    as_dicts,
    as_id,
    as_list,
    as_text,
    epoch_time,
    open_json,
    outline,
)
from quoth.sources.tools.posts import AS_NOTICES, DELETED, Media, as_count, as_keyword, post
from quoth.sources.zips import ZipMember

_PEOPLE_LISTS = ("org_users.json", "users.json")
_CHANNEL_LISTS = ("channels.json", "groups.json", "mpims.json", "dms.json")
_TIMESTAMP = re.compile(r"[0-9]{1,11}\.[0-9]{1,9}")

_LISTS = (*_PEOPLE_LISTS, *_CHANNEL_LISTS)
# These lie beside the lists, and hold no messages.
_LOGS = ("integration_logs.json", "canvases.json", "file_conversations.json", "huddle_transcripts.json", "lists.json")
# Every channel looks at the lists above it, and those grow with the workspace.
_LIST_OPENING = 4096
_DAY_NAME = re.compile(r"\d{4}-\d\d-\d\d\.json", re.IGNORECASE)
_ID = re.compile(r"[CDGUW][A-Z0-9]+")
_LISTED_FIELDS = {"profile", "real_name", "team_id", "members", "creator", "created", "is_archived"}


def _stands_for_export(file: File) -> bool:
    """Whether this is one of the files at the top of an export."""
    return file.name.lower() in (*_LISTS, *_LOGS) and _is_root(file.folder)


def _root_above(channel: Folder) -> Folder | None:
    return channel.parent if channel.parent and _is_root(channel.parent) else None


def _lists_in(root: Folder, names: tuple[str, ...] = (*_LISTS, *_LOGS)) -> list[File]:
    """Each is looked up by name, in the letter cases that copying leaves: a folder may be too large to list."""
    spellings = ((name, name.replace(".json", ".JSON"), name.capitalize(), name.upper()) for name in names)
    return [found for each in spellings if (found := next(filter(None, map(root.file, each)), None))]


def _is_named_as_day(file: File) -> bool:
    return bool(_DAY_NAME.fullmatch(file.name))


def _days_in(channel: Folder) -> list[File]:
    return [file for file in channel.files() if _is_named_as_day(file)]


def _holds_messages(file: File) -> bool:
    return '"ts"' in file.head_text and any(
        record.get("type", "message") == "message"
        and _TIMESTAMP.fullmatch(as_text(record.get("ts")) or "")
        and record.keys() & {"type", "user", "bot_id"}
        for record in _first_records(file.head_text)
    )


def _is_root(folder: Folder) -> bool:
    lists = _lists_in(folder, _LISTS)
    return any(_is_list(each) for each in lists) or (bool(lists) and _has_a_channel(folder))


def _is_list(file: File) -> bool:
    return any(
        _ID.fullmatch(as_text(record.get("id")) or "") and record.keys() & _LISTED_FIELDS
        for record in _first_records(file.head_text[:_LIST_OPENING])
    )


def _has_a_channel(folder: Folder) -> bool:
    """Tells an export whose lists are empty, bare or damaged from any other folder with a `users.json`."""
    return any(_holds_messages(day) for channel in folder.folders() for day in _days_in(channel)[:1])


def _first_records(text: str) -> list[dict[str, Any]]:
    records = as_dicts(outline(text)) if text.lstrip().startswith("[") else []
    return records[:50]


@dataclass(slots=True)
class Directory:
    """The names behind an export's ids of people and channels."""

    # False for day files that were taken out of their export: their folder may be any folder.
    in_export: bool = False
    people: dict[str, str] = field(default_factory=dict)
    bots: set[str] = field(default_factory=lambda: {"USLACKBOT"})
    channel_names: dict[str, str] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    _chats: dict[str, Chat] = field(default_factory=dict)

    def chat(self, folder_name: str) -> Chat:
        """The conversation in a folder. No list may have it, and then only its messages identify it."""
        return self._chats.get(_name_key(folder_name)) or Chat(title=folder_name if self.in_export else None)

    def add(self, file: File) -> None:
        for listed_id, record in self._entries(file):
            name = as_text(record.get("name"))
            if file.name.lower() in _PEOPLE_LISTS:
                self.people[listed_id] = _person_name(record) or listed_id
                if record.get("is_bot") is True:
                    self.bots.add(listed_id)
            else:
                self.channel_names[listed_id] = name or listed_id
                self._chats[_name_key(listed_id)] = self._chats[_name_key(name or listed_id)] = Chat(listed_id, name)

    def _entries(self, file: File) -> Iterator[tuple[str, Record]]:
        try:
            with open_json(file) as stream:
                for _ in stream.items():
                    record = as_dict(stream.value())
                    if listed_id := as_id(record.get("id")):
                        yield listed_id, record
        except BrokenJson as error:
            reason = f"{error}, so some names are missing; download the export again"
            self.problems.append(Problem(reason, error.line, file.label))


def _person_name(user: Record) -> str | None:
    """From an entry of `users.json`, or from a message's `user_profile`."""
    profile = as_dict(user.get("profile")) or user
    names = user.get("real_name"), profile.get("real_name"), profile.get("display_name"), user.get("name")
    return next((name for name in names if isinstance(name, str) and name.strip()), None)


# The last export's directory. Its channels may be read one by one, and the lists can run to many megabytes.
_last_directory: dict[Hashable, Directory] = {}


def _directory_of(root: Folder | None) -> Directory:
    if root is None:
        return Directory()
    lists = _lists_in(root, (*_PEOPLE_LISTS, *_CHANNEL_LISTS))
    version = tuple(map(_version, lists))
    if (directory := _last_directory.get(version)) is None:
        directory = Directory(in_export=True)
        for file in lists:
            directory.add(file)
        _last_directory.clear()
        _last_directory[version] = directory
    return directory


def _version(file: File) -> Hashable:
    if isinstance(file, ZipMember):
        return file.label, file.size, file.info.CRC
    return file.label, file.size, file.path and file.path.stat().st_mtime_ns


def _name_key(name: str) -> str:
    """macOS stores accents and voicing marks in a folder's name apart from their letters."""
    return unicodedata.normalize("NFC", name).casefold()


_TAG = re.compile(r"<([^<>|\n]+)(?:\|([^<>]*))?>|&(?:lt|gt|amp);")
_ENTITY = re.compile(r"&(?:lt|gt|amp);")
_CHARACTERS = {"&lt;": "<", "&gt;": ">", "&amp;": "&"}
_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:(?://)?")
# The links to an export's files carry a token that opens all of them.
_TOKEN = re.compile(r"(?:\?|&amp;|&)(?:t|token)=xox[a-z]-[\w-]+")
_DEEPEST = 20
# The rich-text elements that stand for a tag: the field with its target, and the tag's first characters.
_TAGGED = {
    "user": ("user_id", "@"),
    "channel": ("channel_id", "#"),
    "usergroup": ("usergroup_id", "!subteam^"),
    "broadcast": ("range", "!"),
    "link": ("url", ""),
}


def _from_markup(text: str, directory: Directory) -> str:
    """Slack's markup as the words that a reader saw. One pass, so a typed `<@U1>` is not taken for markup."""

    def shown(found: re.Match[str]) -> str:
        if found[1] is None:
            return _CHARACTERS[found[0]]
        return _tag(_unescaped(found[1]), _unescaped(found[2] or ""), directory) or _unescaped(found[0])

    return _TAG.sub(shown, _TOKEN.sub("", text))


def _unescaped(text: str) -> str:
    return _ENTITY.sub(lambda found: _CHARACTERS[found[0]], text)


def _tag(target: str, label: str, directory: Directory) -> str | None:
    sign, name = target[0], target[1:]
    if sign == "@":
        return "@" + (directory.people.get(name) or label.removeprefix("@") or name)
    if sign == "#":
        return "#" + (label or directory.channel_names.get(name) or name)
    if sign == "!":
        return label if label and "^" in name else "@" + name.removeprefix("subteam^")
    if not (scheme := _SCHEME.match(target)):
        return None
    # Slack adds the scheme to an address that was typed without one.
    if label in (target, target[scheme.end() :]):
        return label
    return f"{label} ({target})" if label else target


def _from_blocks(blocks: Any, directory: Directory) -> str:
    """Rich-text blocks as the words that a reader saw."""
    return _TOKEN.sub("", "".join(_pieces(as_dicts(blocks), directory, _DEEPEST))).strip("\n")


def _pieces(elements: list[Record], directory: Directory, depth: int) -> Iterator[str]:
    for element in elements:
        kind, text = as_text(element.get("type")), as_text(element.get("text")) or ""
        if kind in _TAGGED:
            field, sign = _TAGGED[kind]
            target = as_text(element.get(field))
            yield (target and _tag(sign + target, text, directory)) or text
        elif kind == "emoji":
            yield f":{name}:" if (name := as_text(element.get("name"))) else ""
        elif text:
            yield _from_markup(text, directory) + "\n" if kind in ("mrkdwn", "plain_text") else text
        elif depth:
            inner = [as_dict(element.get("text")), *as_dicts(element.get("elements")), *as_dicts(element.get("fields"))]
            block = "".join(_pieces(list(filter(None, inner)), directory, depth - 1))
            yield block if not block or block.endswith("\n") else block + "\n"


_SPEECH = (None, "thread_broadcast", "file_share", "me_message", "file_comment")
_NOTICES = re.compile(
    r"(?:channel|group)_(?:join|leave|topic|purpose|name|archive|unarchive|convert_to_\w+|posting_permissions)"
    r"|bot_(?:message|add|remove|enable|disable)|reminder_add|(?:un)?pinned_item|slackbot_response|huddle_thread"
)
_BLOCKS = ("rich_text", "section", "header", "context", "markdown", "divider", "image", "file", "actions", "input")
_EDIT_LOG = ("message_changed", "message_deleted")


def _events_of(record: Any, directory: Directory) -> list[Event]:
    """The records of one entry of a day file."""
    if not isinstance(record, dict):
        return [Problem("not a Slack message")]
    subtype = as_keyword(record.get("subtype"))
    if subtype in _EDIT_LOG:
        return [Omitted("entries of Slack's log of edits and deletions")]
    if subtype == "tombstone":
        return [Omitted(DELETED)]
    if subtype == "file_comment" and (comment := as_dict(record.get("comment"))):
        record = record | {"user": comment.get("user"), "text": comment.get("comment"), "file": None, "files": None}
    stamp = _stamp(record.get("ts"))
    if stamp is None:
        return [Problem('"ts" is missing or is not a Slack timestamp')]
    if not isinstance(record.get("text"), str | None):
        return [Problem('"text" is not a string')]
    user = as_id(record.get("user"))
    bot = _is_bot(record, user, directory)
    thread = _stamp(record.get("thread_ts"))
    turn = Turn(
        _words(record, directory, bot),
        "human",
        "message" if subtype in _SPEECH and not bot else "system",
        stamp,
        _author(record, user, directory),
        user or as_id(record.get("bot_id")),
        epoch_time(stamp),
        thread=None if thread == stamp else thread,
        edited=bool(record.get("edited")) and (epoch_time(as_dict(record["edited"]).get("ts")) or True),
        meta={"bot": True} if bot else None,
    )
    events = post(turn, [*_files(record), *_forwarded(record, directory)], None, len(as_list(record.get("reactions"))))
    blocks = (block.get("type") for block in as_dicts(record.get("blocks")))
    events += [Omitted.unknown("blocks", kind) for kind in blocks if kind not in _BLOCKS]
    is_known = subtype in _SPEECH or _NOTICES.fullmatch(subtype or "")
    return events if is_known else [*events, Omitted.unknown(AS_NOTICES, subtype)]


def _stamp(value: Any) -> str | None:
    # A tool that rewrote the export may have made numbers of the strings.
    if isinstance(value, int | float) and not isinstance(value, bool) and 0 < value < 1e11:
        return f"{value:.6f}"
    return value if isinstance(value, str) and _TIMESTAMP.fullmatch(value) else None


def _is_bot(record: Record, user: str | None, directory: Directory) -> bool:
    if record.get("subtype") == "bot_message" or user in directory.bots:
        return True
    # A person who posts through an app has its `bot_id` too.
    return bool(record.get("bot_id")) and user not in directory.people


def _author(record: Record, user: str | None, directory: Directory) -> str | None:
    username = as_text(record.get("username"))
    return (
        (username if record.get("subtype") == "bot_message" else None)
        or directory.people.get(user or "")
        or _person_name(as_dict(record.get("user_profile")))
        or username
        or as_text(as_dict(record.get("bot_profile")).get("name"))
        or user
    )


def _words(record: Record, directory: Directory, bot: bool) -> str:
    words = _from_markup(record.get("text") or "", directory) or _from_blocks(record.get("blocks"), directory)
    if words or not bot:
        return words
    # Under a person's message a card is a preview of someone else's words. A bot's card is all that it said.
    cards = (as_text(card.get("text")) or as_text(card.get("fallback")) for card in as_dicts(record.get("attachments")))
    return _from_markup("\n".join(filter(None, cards)), directory)


def _forwarded(record: Record, directory: Directory) -> Iterator[Media]:
    """The words and files of forwarded messages. They are not the sender's, so they are attachments."""
    for card in as_dicts(record.get("attachments")):
        if card.get("is_share") is True:
            blocks = (as_dict(each.get("message")).get("blocks") for each in as_dicts(card.get("message_blocks")))
            words = _from_markup(as_text(card.get("text")) or "", directory) or _from_blocks(
                next(blocks, None), directory
            )
            if words:
                author = directory.people.get(as_id(card.get("author_id")) or "") or as_text(card.get("author_name"))
                yield Media(words, "forwarded message", since=2, forwarded_from=author)
            yield from (replace(file, since=2) for file in _files(card))


def _files(record: Record) -> list[Media]:
    files = as_dicts(record.get("files")) or as_dicts([record.get("file")])
    return [
        Media(type="deleted file")
        if file.get("mode") == "tombstone"
        else Media(
            as_text(file.get("name")) or as_text(file.get("title")),
            as_text(file.get("mimetype")),
            as_count(file.get("size")),
        )
        for file in files
    ]


def _recognise(file: File) -> bool:
    if _stands_for_export(file):
        return True
    if not _holds_messages(file):
        return False
    if not _is_named_as_day(file) and _root_above(file.folder):
        raise NotAConversation("a file in a Slack channel's folder that is not one of its days (YYYY-MM-DD.json)")
    return True


def _read(file: File, options: ReadOptions) -> Iterator[Event]:
    root, channels = _channels_of(file)
    if not channels:
        raise Unreadable("no folder of day files lies beside this list; import the whole Slack export")
    if not _stands_for_export(file) and not _is_named_as_day(file) and not _holds_messages(file):
        raise Unreadable("this is not part of a Slack export; import the export's zip or folder")
    directory = _directory_of(root)
    yield from directory.problems
    if not directory.people:
        yield Omitted("names from Slack's users.json, which is not above the channel's folder (ids stand for them)")
    for folder, days in channels:
        yield Chat() if folder is root else directory.chat(folder.name)
        for day in days:
            yield from _read_day(day, directory, None if day.label == file.label else day.label)


def _channels_of(file: File) -> tuple[Folder | None, list[tuple[Folder, list[File]]]]:
    """The export's top folder, if it is there, and the day files of each channel that this file stands for."""
    folder = file.folder
    # Days that lie beside the lists get their names, and nothing tells their channel.
    if _stands_for_export(file):
        return folder, [(channel, days) for channel in (*folder.folders(), folder) if (days := _days_in(channel))]
    root = _root_above(folder) or (folder if _is_root(folder) else None)
    return root, [(folder, _days_in(folder) if _is_named_as_day(file) else [file])]


def _companions(file: File) -> list[File]:
    root, channels = _channels_of(file)
    related = [*(_lists_in(root) if root else ()), *(day for _, days in channels for day in days)]
    return [each for each in related if each.label != file.label]


def _read_day(day: File, directory: Directory, label: str | None) -> Iterator[Event]:
    try:
        with open_json(day) as stream:
            for line in stream.items():
                for event in _events_of(stream.value(), directory):
                    yield Problem(event.reason, line, label) if isinstance(event, Problem) else event
            if stream.peek():
                yield Problem("more text follows the day's messages, and is not read", stream.line, label)
    except BrokenJson as error:
        yield Problem(f"{error}, so the rest of the day is not read; download the export again", error.line, label)


SOURCE = Source(
    name="slack",
    title="Slack",
    category="chat",
    shared_as="chats",
    obtain="A workspace owner or admin chooses Import/Export Data in the workspace settings. "
    "Import the zip, or the folder that it unpacks to.",
    recognise=_recognise,
    read=_read,
    version=2,
    companions=_companions,
)
