"""A framework's history as records. Each piece of it is one record, whose text is its words and whose metadata has
the piece itself, so that erasing the record leaves no copy."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from quoth.core.limits import MESSAGE_CHARACTERS
from quoth.core.names import random_letters
from quoth.core.turns import Turn
from quoth.sources.tools.calls import without_recalled

# Stands for what Quoth gave the model. A stored copy of that would outlive a forget of its source.
PLACEHOLDER = "[Quoth's answer is not stored.]"
FILE_NOTE = "[A file was here. It was too large to store.]"
_FILE_KEYS = ("data", "file_data", "image_url", "url")
# Files of 6 MB in base64, which leaves a fifth of a record for its words.
_MOST_FILE_CHARACTERS = MESSAGE_CHARACTERS * 4 // 5

# The id and the size of some records that were stored together. It tells later whether one is missing.
Group = Sequence[Any]


def without_memories(value: Any) -> Any:
    """JSON values without what Quoth put into their texts."""
    if isinstance(value, str):
        return without_recalled(value) or (value and PLACEHOLDER)
    if isinstance(value, dict):
        return {key: without_memories(each) for key, each in value.items()}
    return [without_memories(each) for each in value] if isinstance(value, list) else value


def without_large_files(piece: dict[str, Any], stand_in: Any) -> dict[str, Any]:
    """A piece with `stand_in` for each file that does not fit in a record, so that its words are still stored."""
    room = _MOST_FILE_CHARACTERS

    def kept(value: Any) -> Any:
        nonlocal room
        if isinstance(value, list):
            return [kept(each) for each in value]
        if not isinstance(value, dict):
            return value
        if (size := sum(len(each) for key in _FILE_KEYS if isinstance(each := value.get(key), str))) > room:
            return stand_in
        room -= size
        return {key: kept(each) for key, each in value.items()}

    return {key: kept(each) for key, each in piece.items()}


def record_of(words: Turn | None, label: str, framework: str, replay: dict[str, Any], id: str | None = None) -> Turn:
    """A piece without words of its own only serves the replay. It becomes a system record, which no context shows.

    With an `id`, it is not stored again once it has been erased.
    """
    if words is None or words.text.strip() in ("", PLACEHOLDER):
        words = Turn(f"[{label}]", "assistant", "system")
    return replace(words, id=id, meta={**(words.meta or {}), framework: replay})


def new_group(size: int) -> Group:
    return [random_letters(8), size]


def incomplete(groups: Iterable[Group]) -> set[str]:
    """Given the group of each record, the ids of those that lack one."""
    return {id for (id, size), count in Counter(map(tuple, groups)).items() if count < size}
