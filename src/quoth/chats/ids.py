"""The ids that a platform gives, and those that Quoth derives from them."""

import re
from collections.abc import Collection
from typing import NamedTuple

from quoth.core.errors import InvalidInput
from quoth.core.groups import LIVE
from quoth.core.limits import ID_BYTES
from quoth.store import Store
from quoth.store.codec import is_longer
from quoth.store.lookups import ChatPart

_PART = re.compile(r"#(?:file\d+|call\d+|answer)\Z")
_APART = re.compile(r"~[0-9a-f]{8}\Z")


class NamedChat(NamedTuple):
    """The id under which a chat's live turns are stored, and its stored conversations."""

    id: str
    parts: list[ChatPart]
    # Imports that share the id. Nothing says which of them is this chat, so none is among its parts.
    ambiguous: tuple[ChatPart, ...] = ()

    @property
    def ambiguity(self) -> str | None:
        refs = ", ".join(f"{each.ref} ({each.source})" for each in self.ambiguous)
        return (
            f"Several imports have the id {self.id!r}, so it reaches none. Name one by its ref: {refs}."
            if refs
            else None
        )


def optional_id(value: object, what: str) -> str | None:
    """An id as text. None if it is missing or blank."""
    if value is None:
        return None
    if isinstance(value, bool | float | bytes):
        raise InvalidInput(f"{what} must be text or a whole number, not {value!r}.")
    text = str(value)
    if is_longer(text, ID_BYTES):
        raise InvalidInput(f"{what} has {len(text):,} characters. An id can have {ID_BYTES:,} bytes.")
    return text if text.strip() else None


def required_id(value: object, what: str) -> str:
    if (id := optional_id(value, what)) is None:
        raise InvalidInput(f"{what} is empty. Give the id that the platform uses.")
    return id


def optional_name(value: object) -> str | None:
    return None if value is None or not str(value).strip() else str(value)


def file_id(turn_id: str, number: int) -> str:
    """The id of a turn's attachment, numbered as the sources do."""
    return f"{turn_id}#file{number}"


def call_id(turn_id: str, number: int) -> str:
    """The id of one of a turn's tool calls or outputs."""
    return f"{turn_id}#call{number}"


def answer_id(turn_id: str) -> str:
    return f"{turn_id}#answer"


def turn_of(record_id: str) -> str:
    """The id of the turn that a text, an attachment or an answer was recorded with."""
    return _PART.sub("", record_id)


def chat_named(store: Store, space_id: int, conversation: object) -> NamedChat:
    """Find a chat by its exact id or ref. A similar name could be another group."""
    live, name = store.rosters.live, required_id(conversation, "The conversation")
    chat_id = live.chat_id(space_id, name)
    parts = live.chat_parts(space_id, chat_id)
    imported = tuple(each for each in parts if each.source != LIVE)
    if len(imported) < 2:
        return NamedChat(chat_id, parts)
    if any(each.ref == name for each in imported):
        return NamedChat(name, live.chat_parts(space_id, name))
    return NamedChat(chat_id, parts[len(imported) :], imported if name == chat_id else ())


def all_under(store: Store, conversation_id: int, turn_id: str) -> list[int]:
    """Every record that was given this id, answers and turns that were set apart too. It reads all the chat's ids."""
    found = store.rosters.live.starting_with(conversation_id, turn_id)
    return [id for id, name in found.items() if turn_id in (name, turn_of(name), _APART.sub("", turn_of(name)))]


def records_of(store: Store, conversation_id: int, turn_id: str) -> list[int]:
    """The ids of one turn's stored records: its text, if it had any, and its attachments."""
    return records_by_turn(store, conversation_id, [turn_id]).get(turn_id, [])


def records_by_turn(store: Store, conversation_id: int, turn_ids: Collection[str]) -> dict[str, list[int]]:
    """`records_of` for many turns in a few queries. Turns that are not stored are left out."""

    def stored(source_ids: dict[str, str]) -> dict[str, int]:
        found = store.lookups.by_source_ids(conversation_id, list(source_ids.values()))
        return {turn: found[id].id for turn, id in source_ids.items() if id in found}

    records = {turn: [id] for turn, id in stored({turn: turn for turn in turn_ids}).items()}
    number = 1
    while turn_ids and (files := stored({turn: file_id(turn, number) for turn in turn_ids})):
        for turn, id in files.items():
            records.setdefault(turn, []).append(id)
        turn_ids, number = files.keys(), number + 1
    return records
