"""The ids that a platform gives, and those that Quoth derives from them."""

from itertools import count, takewhile

from quoth.model.errors import InvalidInput
from quoth.store import Store
from quoth.store.live import Strand

_LONGEST_ID = 1000


def optional_id(value: object, what: str) -> str | None:
    """An id as text. None if it is missing or blank."""
    if value is None:
        return None
    if isinstance(value, bool | float | bytes):
        raise InvalidInput(f"{what} must be text or a whole number, not {value!r}.")
    text = str(value)
    if len(text) > _LONGEST_ID:
        raise InvalidInput(f"{what} has {len(text):,} characters. An id can have {_LONGEST_ID:,}.")
    return text if text.strip() else None


def required_id(value: object, what: str) -> str:
    if (id := optional_id(value, what)) is None:
        raise InvalidInput(f"{what} is empty. Give the id that the platform uses.")
    return id


def optional_name(value: object) -> str | None:
    return None if value is None or not str(value).strip() else str(value)


def file_id(turn_id: str, number: int) -> str:
    """As the sources number a turn's attachments."""
    return f"{turn_id}#file{number}"


def chat_named(store: Store, space_id: int, conversation: object) -> tuple[str, list[Strand]]:
    """A chat's id and its stored conversations. Only an exact id or ref counts: a likeness could be another group."""
    chat_id = store.rosters.live.chat_id(space_id, required_id(conversation, "The conversation"))
    return chat_id, store.rosters.live.strands(space_id, chat_id)


def records_of(store: Store, conversation_id: int, turn_id: str) -> list[int]:
    """The stored records of one turn: its text, if it had any, and its attachments."""

    def stored(source_id: str) -> list[int]:
        return [known.id for known in store.matching.by_source_ids(conversation_id, [source_id]).values()]

    files = takewhile(bool, (stored(file_id(turn_id, number)) for number in count(1)))
    return stored(turn_id) + [id for found in files for id in found]
