"""A framework's history as records. Each piece of it is one record, whose text is its words and whose metadata has
the piece itself, so that erasing the record leaves no copy."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from quoth.core.names import random_letters
from quoth.core.turns import Turn
from quoth.sources.tools.calls import without_recalled

# Stands for what Quoth gave the model. A stored copy of that would outlive a forget of its source.
PLACEHOLDER = "[Quoth's answer is not stored.]"

# The id and the size of some records that were stored together. It tells later whether one is missing.
Group = Sequence[Any]


def without_memories(value: Any) -> Any:
    """JSON values without what Quoth put into their texts."""
    if isinstance(value, str):
        return without_recalled(value) or (value and PLACEHOLDER)
    if isinstance(value, dict):
        return {key: without_memories(each) for key, each in value.items()}
    return [without_memories(each) for each in value] if isinstance(value, list) else value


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
