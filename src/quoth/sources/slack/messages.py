"""One entry of a day file."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from quoth.model.stream import Event, Omitted, Problem, Turn
from quoth.sources.slack.directory import Directory, person_name
from quoth.sources.slack.layout import TIMESTAMP
from quoth.sources.slack.markup import from_blocks, plain
from quoth.sources.tools.jsonio import Record
from quoth.sources.tools.posts import AS_NOTICES, DELETED, Media, as_count, as_keyword, post
from quoth.sources.tools.values import as_dict, as_dicts, as_id, as_list, as_text, epoch_time

_SPEECH = (None, "thread_broadcast", "file_share", "me_message", "file_comment")
_NOTICES = re.compile(
    r"(?:channel|group)_(?:join|leave|topic|purpose|name|archive|unarchive|convert_to_\w+|posting_permissions)"
    r"|bot_(?:message|add|remove|enable|disable)|reminder_add|(?:un)?pinned_item|slackbot_response|huddle_thread"
)
_BLOCKS = ("rich_text", "section", "header", "context", "markdown", "divider", "image", "file", "actions", "input")
_EDIT_LOG = ("message_changed", "message_deleted")


def events_of(record: Any, directory: Directory) -> list[Event]:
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
    return value if isinstance(value, str) and TIMESTAMP.fullmatch(value) else None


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
        or person_name(as_dict(record.get("user_profile")))
        or username
        or as_text(as_dict(record.get("bot_profile")).get("name"))
        or user
    )


def _words(record: Record, directory: Directory, bot: bool) -> str:
    words = plain(record.get("text") or "", directory) or from_blocks(record.get("blocks"), directory)
    if words or not bot:
        return words
    # Under a person's message a card is a preview of someone else's words. A bot's card is all that it said.
    cards = (as_text(card.get("text")) or as_text(card.get("fallback")) for card in as_dicts(record.get("attachments")))
    return plain("\n".join(filter(None, cards)), directory)


def _forwarded(record: Record, directory: Directory) -> Iterator[Media]:
    """The words and files of forwarded messages. They are not the sender's, so they are attachments."""
    for card in as_dicts(record.get("attachments")):
        if card.get("is_share") is True:
            blocks = (as_dict(each.get("message")).get("blocks") for each in as_dicts(card.get("message_blocks")))
            words = plain(as_text(card.get("text")) or "", directory) or from_blocks(next(blocks, None), directory)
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
