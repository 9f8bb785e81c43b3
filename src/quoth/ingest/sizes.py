"""The size limits of one turn, for imports and live turns alike."""

import json
from collections.abc import Mapping
from typing import Any

from quoth.core.errors import InvalidInput
from quoth.core.limits import FILE_ID_BYTES, MESSAGE_CHARACTERS, META_DEPTH, is_too_deep
from quoth.core.turns import Chat, Problem, Turn
from quoth.store.codec import is_longer


def excess(turn: Turn) -> str | None:
    """The limit that a turn exceeds, if any, worded as the end of a sentence about it."""
    size = len(turn.text)
    if turn.meta and not _is_far_below_limit(turn.meta, size):
        if is_too_deep(meta := dict(turn.meta)):
            return f"has metadata that is nested more than {META_DEPTH} deep; flatten it"
        size += len(json.dumps(meta, ensure_ascii=False, default=str))
    if turn.earlier:
        size = max(size, *map(len, turn.earlier))
    if size > MESSAGE_CHARACTERS:
        return f"has {size:,} characters, and the limit is {MESSAGE_CHARACTERS:,}; shorten or split it"
    if is_longer(turn.id, FILE_ID_BYTES) or is_longer(turn.author_id or turn.author, FILE_ID_BYTES):
        return f"has an id or a sender of more than {FILE_ID_BYTES:,} bytes, which is the limit; shorten it"
    return None


def _is_far_below_limit(meta: Mapping[str, Any], text_size: int) -> bool:
    """Spares writing out the usual metadata, a few short strings. JSON takes at most six characters for one."""
    size = 0
    for key, value in meta.items():
        if not (isinstance(key, str) and isinstance(value, str)):
            return False
        size += len(key) + len(value) + 2
    return text_size + 6 * size <= MESSAGE_CHARACTERS


def check_size(turn: Turn) -> None:
    """Raise InvalidInput if the turn exceeds a limit."""
    if why := excess(turn):
        raise InvalidInput(f"Nothing was stored: the message {why}.")


def chat_excess(chat: Chat) -> str | None:
    """Like `excess`, for the chat that a turn is in."""
    if is_longer(f"{chat.source or ''}{chat.id or ''}", FILE_ID_BYTES):
        return f"is in a conversation whose id has more than {FILE_ID_BYTES:,} bytes, which is the limit; shorten it"
    return None


def oversize_problem(turn: Turn, why: str) -> Problem:
    """Report a turn that is left out, without its words: problems are stored."""
    id = f" with the id {turn.id[:60]!r}" if turn.id else ""
    time = f" of {turn.time.isoformat(' ', 'seconds')}" if turn.time else ""
    return Problem(f"a message{time}{id} is left out: it {why}")
