"""What a record of a coding session is: a prompt, a plan, a command, an error. Ranking weighs each differently."""

import re
from enum import IntEnum
from functools import lru_cache

from quoth.store.codec import unpack_json
from quoth.store.feed import Block, IndexEntry

# Up to this length, what an assistant says just before a tool call only announces the call.
NARRATION_CHARACTERS = 200

_SHELL_TOOL = re.compile(r"bash|shell|terminal|exec|command|cmd", re.IGNORECASE)
_QUESTION_TOOL = re.compile(r"(?<![a-z])ask|user_?input", re.IGNORECASE)


class Genre(IntEnum):
    """Stored in the word index, so a change needs a new layout."""

    # Not of a coding session.
    NONE = 0
    PROMPT = 1
    REPLY = 2
    PLAN = 3
    SUMMARY = 4
    NOTICE = 5
    # From here on, records of the kind `tool`.
    REPORT = 6
    OUTPUT = 7
    COMMAND = 8
    FAILED_CALL = 9
    # A refused call or a question: the user's next words answer it.
    STOPPED_CALL = 10
    CALL = 11


def genre_of(block: Block, entry: IndexEntry) -> Genre:
    """It depends on the record alone, so that a block which grows keeps what it has packed."""
    return _genre(entry.role, entry.kind, entry.meta) if block.shared_as == "coding" else Genre.NONE


def is_narration(block: Block, entry: IndexEntry, following: IndexEntry) -> bool:
    """Whether a record only announces the call that follows it."""
    is_short_reply = len(entry.text) <= NARRATION_CHARACTERS and genre_of(block, entry) == Genre.REPLY
    return is_short_reply and genre_of(block, following) >= Genre.COMMAND


@lru_cache(maxsize=512)
def _genre(role: str, kind: str, stored_meta: str | None) -> Genre:
    meta = unpack_json(stored_meta)
    tool, outcome = str(meta.get("tool") or ""), meta.get("outcome")
    if kind == "system":
        return Genre.SUMMARY if meta.get("recap") else Genre.NOTICE
    if kind != "tool":
        return Genre.PROMPT if role != "assistant" else Genre.PLAN if tool else Genre.REPLY
    if meta.get("output"):
        return Genre.OUTPUT if _SHELL_TOOL.search(tool) else Genre.REPORT
    if outcome == "refused" or _QUESTION_TOOL.search(tool):
        return Genre.STOPPED_CALL
    if outcome == "failed":
        return Genre.FAILED_CALL
    return Genre.COMMAND if _SHELL_TOOL.search(tool) else Genre.CALL
