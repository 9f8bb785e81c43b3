"""Knowing an erased turn that has no id of its own when a list brings it again: by its place in the thread, or by the
company that it was in. Neither tells its words."""

import re
from collections.abc import Collection, Iterator, Sequence

from quoth.core.groups import LIVE
from quoth.core.turns import Turn
from quoth.ingest.markers.keys import turn_key
from quoth.ingest.markers.runs import sketch
from quoth.store import Store
from quoth.store.codec import digest
from quoth.store.lookups import StoredTurn

# Fewer characters than this, such as "yes" and "Done.", are said again by chance.
DISTINCTIVE = 40
_MADE_ID = re.compile(r"@(-?\d+)-[0-9a-f]+\+*")


def made_id(number: int, text: str) -> str:
    """The id of a turn that came without one, from its number in the thread."""
    return f"@{number}-{sketch(text):x}"


def is_own_id(source_id: str | None) -> bool:
    return bool(source_id and not _MADE_ID.fullmatch(source_id))


def numbered(stored: Sequence[StoredTurn]) -> list[int]:
    """Zero, and then each record's number in its thread."""
    numbers = [0]
    for each in stored:
        made = _MADE_ID.fullmatch(each.source_id or "")
        numbers.append(int(made[1]) if made else numbers[-1] + 1)
    return numbers


def erasure_keys(store: Store, conversation_id: int, chat_id: str | None, message_ids: Collection[int]) -> set[int]:
    """The markers of these records, which are about to be erased."""
    stored, is_start = store.rosters.live.around(conversation_id, message_ids, DISTINCTIVE)
    going = {at for at, each in enumerate(stored) if each.id in message_ids and each.role != "human"}
    keys = {key for at, key in _run_keys(chat_id, stored) if at in going}
    if is_start:
        numbers = numbered(stored)
        keys |= {turn_key(LIVE, chat_id, made_id(numbers[at + 1], stored[at].text)) for at in going}
    return keys


def erased_among(store: Store, space_id: int, chat_id: str, turns: Sequence[Turn]) -> set[int]:
    """The indexes of the turns without ids that were erased from among the same neighbours."""
    if not store.markers.has_ids(space_id):
        return set()
    keys = [(at, key) for at, key in _run_keys(chat_id, turns) if not turns[at].id]
    marked = store.markers.ids_among(space_id, {key for _, key in keys})
    return {at for at, key in keys if key in marked}


def _run_keys(chat_id: str | None, turns: Sequence[Turn | StoredTurn]) -> Iterator[tuple[int, int]]:
    """An index and a key for each turn in each run."""
    sketches = [(each.role, sketch(each.text)) for each in turns]
    for start, end in set(_runs([len(each.text) for each in turns])):
        for at in range(start, end):
            yield at, digest(ascii((chat_id, sketches[start:end], at - start, "live run")))


def _runs(lengths: Sequence[int]) -> Iterator[tuple[int, int]]:
    """From each turn, in both directions, the shortest distinctive run of two or more."""
    for at, length in enumerate(lengths):
        for others in (range(at + 1, len(lengths)), range(at - 1, -1, -1)):
            total = length
            for other in others:
                if (total := total + lengths[other]) >= DISTINCTIVE:
                    yield min(at, other), max(at, other) + 1
                    break
