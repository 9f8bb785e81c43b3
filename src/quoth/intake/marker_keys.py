"""The hashes by which a forgotten message is known again: of ids and of a file's name, never of its words."""

from typing import Literal

from quoth.intake.prints import digest
from quoth.sources.made_ids import is_made_from_text

Labels = Literal["title", "all", "path"]


def turn_key(source: str, chat: str | None, turn_id: str) -> int:
    """`chat` is the conversation's id, or None where ids hold across the source's conversations."""
    return digest(ascii((source, chat, turn_id)))


def own_key(source: str, chat_id: str | None, shared_ids: bool, turn_id: str | None) -> int | None:
    """None for a turn that only its time and its position can tell."""
    if not (turn_id and chat_id) or is_made_from_text(source, turn_id):
        return None
    return turn_key(source, None if shared_ids else chat_id, turn_id)


def chat_key(source: str, chat_id: str | None) -> int | None:
    return digest(ascii((source, chat_id))) if chat_id and not is_chat_made(source, chat_id) else None


def labels_key(source: str, chat_id: str | None, ref: str, labels: Labels) -> int:
    return digest(ascii((chat_key(source, chat_id) or ref, labels)))


def file_key(name: str | None) -> int | None:
    return digest(name) & 0xFFFFFFFF if name else None


def is_chat_made(source: str, chat_id: str) -> bool:
    """A thread is named after its first mail, whose id may be made from its words."""
    return source == "email" and is_made_from_text(source, chat_id)
