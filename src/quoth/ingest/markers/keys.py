"""The hashes by which a forgotten message is recognised. None reveals its words."""

import re
from typing import Literal

from quoth.core.times import SECOND
from quoth.ingest.fingerprints import SEVERAL_FORMS
from quoth.ingest.markers.runs import sketch
from quoth.sources.base import is_made_from_text
from quoth.store.codec import digest

Labels = Literal["title", "all", "path"]
# Its forms share the ids of messages, though not all name the chat, and two accounts use the same ids.
_IDS_NEED_TIMES = "telegram"
_LONGER_ID = re.compile(r"~[0-9a-f]{8}\Z")
_COPY = re.compile(r"(?:\s{0,9}+\(\d{1,20}+\)|[ _-]{1,9}+copy(?: \d{1,20}+)?){1,9}\Z", re.IGNORECASE)


def turn_key(source: str, chat: str | None, turn_id: str) -> int:
    """The marker of a turn's id. `chat` is the conversation's id, or None where the source's ids are shared."""
    return digest(ascii((source, chat, turn_id)))


def own_key(source: str, chat_id: str | None, shared_ids: bool, turn_id: str | None) -> int | None:
    """The marker of a turn's own id. None if only its place in the conversation can identify it."""
    if turn_id and not chat_id and is_caption(turn_id):
        return turn_key(source, None, turn_id)
    if not (turn_id and chat_id) or is_made_from_text(source, turn_id):
        return None
    return turn_key(source, None if shared_ids else chat_id, turn_id)


def sender_key(source: str, author_id: str | None, turn_id: str | None) -> int | None:
    """The marker of a Slack message by its timestamp and sender, which a day file has though it names no channel."""
    return digest(ascii((source, author_id, turn_id, "sender"))) if source == "slack" and turn_id else None


def version_key(key: int, version: int) -> int:
    """The marker, beside a turn's `own_key`, that this version of its source or a later one had read it."""
    return digest(ascii((key, version)))


def held_back_key(source: str, chat_id: str | None, messages: int) -> int:
    """The marker of the records that were held back after this many messages."""
    return digest(ascii((source, chat_id, messages, "held back")))


def recaps_key(source: str, chat_id: str | None) -> int:
    """The marker of a conversation that lacks some turns, which a later summary of it would bring back."""
    return digest(ascii((source, chat_id, None, "recaps")))


def form_key(source: str, chat_id: str | None, is_copy: bool, hour: int | None = None) -> int:
    """The marker of a session that lost a message of its host's own or a copy of one, or did so in this hour."""
    return digest(ascii((source, chat_id, is_copy, hour, "form")))


def moment_key(source: str, time: int, is_prompt: bool, scope: str) -> int:
    """The marker of a turn's time, which is all that another program's copy of a fork has in common with the parent."""
    # Cursor's own transcripts give only the minute.
    return digest(ascii((source, time // (SECOND * (60 if source == "cursor" else 1)), is_prompt, scope, "moment")))


def is_told_by_id(source: str, chat_id: str | None, turn_id: str | None) -> bool:
    """Whether every export that has the turn gives it this id."""
    if not turn_id or is_caption(turn_id):
        return bool(turn_id)
    is_own = not (is_made_from_text(source, turn_id) or _LONGER_ID.search(turn_id))
    return bool(chat_id) and is_own and source not in SEVERAL_FORMS


def id_key(source: str, chat_id: str | None, turn_id: str | None) -> int:
    """A hash of the id alone, as the source wrote it. 0 where ids cannot be compared between exports."""
    if turn_id and (source == _IDS_NEED_TIMES or (chat_id and source not in SEVERAL_FORMS)):
        return digest(bare_id(turn_id))
    return 0


def bare_id(turn_id: str) -> str:
    """The id without the suffix that a collision added."""
    return _LONGER_ID.sub("", turn_id)


def is_caption(turn_id: str | None) -> bool:
    """Whether the id is that of a caption that was added in Quoth, which only Quoth's own export has."""
    return (turn_id or "").startswith(("caption:", "transcript:"))


def chat_key(source: str, chat_id: str | None) -> int | None:
    """A hash of the chat's id. None if it has none, or one that is made from words."""
    return digest(ascii((source, chat_id))) if chat_id and not is_chat_made(source, chat_id) else None


def labels_key(source: str, chat_id: str | None, ref: str, labels: Labels) -> int:
    """The marker of a conversation whose title, labels or path were forgotten."""
    return digest(ascii((chat_key(source, chat_id) or ref, labels)))


def name_key(name: str | None) -> int | None:
    """A hash of a name: only eight bits, since the name may hold what was forgotten.

    "chat (1)" has the key of "chat". Of a number in the name, it tells no more than a fingerprint does.
    """
    original = _COPY.sub("", name or "")
    return 1 + (digest(ascii((re.sub(r"\d", "", original), sketch(original)))) & 0xFF) if name else None


def file_keys(name: str | None) -> set[int]:
    """The keys that format 11 gave to this file, or to the one that it is a copy of."""
    return {digest(each) & 0xFFFFFFFF for each in (name, _COPY.sub("", name))} if name else set()


def is_chat_made(source: str, chat_id: str) -> bool:
    """Whether the chat's id is made from words, as a mail thread's may be."""
    return source == "email" and is_made_from_text(source, chat_id)
