"""Knowing an erased turn when a list brings it again, and its id does not tell: by its number in the thread, or by the
company that it was in. Neither tells its words."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache, cached_property
from itertools import count

from quoth.core.names import random_letters
from quoth.core.turns import Turn
from quoth.ingest.markers.runs import sketch
from quoth.store import Store
from quoth.store.codec import digest
from quoth.store.lookups import StoredTurn

# Fewer characters than this, such as "yes" and "Done.", are said again by chance.
DISTINCTIVE = 40
# How many of a thread's records are read to number one.
REACH = 500
_MADE_ID = re.compile(r"@(-?\d+)-[0-9a-f]+\+*")
_APPENDED = "@new-"


def made_id(number: int, text: str) -> str:
    """The id of a turn that came without one, from its number in the thread."""
    return f"@{number}-{sketch(text):x}"


def appended_id(name: str | None) -> str:
    """The id of a turn that an adapter adds."""
    return _APPENDED + (name or random_letters(16))


def is_own_id(source_id: str | None) -> bool:
    """Whether the app gave this id, so that a list can bring it again."""
    return bool(source_id and not (_MADE_ID.fullmatch(source_id) or source_id.startswith(_APPENDED)))


class ThreadMarkers:
    """The markers of one thread. An erased turn keeps its number, so that those of the others stay as they were."""

    def __init__(self, store: Store, space_id: int, chat_id: str | None) -> None:
        self._store, self._space_id, self._chat_id = store, space_id, chat_id
        self._is_vacant: dict[int, bool] = {}

    def free_number(self, least: int) -> int:
        """The first number from this one on that no erased turn had."""
        for number in count(least):
            if number not in self._is_vacant:
                keys = {each: self._vacancy_key(each) for each in range(number, number + REACH)} if self._any else {}
                marked = self._marked(keys.values())
                self._is_vacant |= {each: key in marked for each, key in keys.items()}
            if not self._is_vacant.get(number):
                break
        return number

    def numbered(self, stored: Sequence[StoredTurn]) -> list[int]:
        """Zero, and then each record's number. No list has system records, so they share the number before."""
        numbers = [0]
        for each in stored:
            if made := _MADE_ID.fullmatch(each.source_id or ""):
                numbers.append(int(made[1]))
            else:
                numbers.append(numbers[-1] if each.kind == "system" else self.free_number(numbers[-1] + 1))
        return numbers

    def leave(self, conversation_id: int, message_ids: Collection[int]) -> None:
        """Mark these records, which are about to be erased."""
        stored, is_start = self._store.rosters.live.around(conversation_id, message_ids, REACH)
        stored = [each for each in stored if each.kind != "system"]
        going = {
            at: is_own_id(each.source_id)
            for at, each in enumerate(stored)
            if each.id in message_ids and each.role != "human"
        }
        keys = {_by_id(key, going[at]) for at, key in self._run_keys(stored, going)}
        numbers, is_counted, closed_up = self.numbered(stored)[1:], is_start, 0
        for at, (each, number) in enumerate(zip(stored, numbers, strict=True)):
            is_counted = is_counted or bool(_MADE_ID.fullmatch(each.source_id or ""))
            # Its number in the list of an app that dropped what was erased before.
            closed_up = closed_up + 1 if at in going else number
            if at in going and is_counted:
                keys.add(self._vacancy_key(number))
                keys |= {_by_id(self._place_key(place, each), going[at]) for place in (number, closed_up)}
        self._store.markers.add_ids(self._space_id, keys)

    def erased_in_company(self, turns: Sequence[Turn]) -> set[int]:
        """The indexes of the turns that were erased from among the same neighbours."""
        return self._erased(turns, self._run_keys(turns, range(len(turns))))

    def erased_in_place(self, turns: Sequence[Turn], numbers: Mapping[int, int]) -> set[int]:
        """Of the turns that have a number here, by index, those that were erased under it."""
        return self._erased(turns, ((at, self._place_key(number, turns[at])) for at, number in numbers.items()))

    def _erased(self, turns: Sequence[Turn], keys: Iterator[tuple[int, int]]) -> set[int]:
        """Where both turns have ids, those decide: the same words under another id are another message."""
        if not self._any:
            return set()
        sought = [(at, _by_id(key, had_id)) for at, key in keys for had_id in {False, not turns[at].id}]
        marked = self._marked({key for _, key in sought})
        return {at for at, key in sought if key in marked}

    @cached_property
    def _any(self) -> bool:
        return self._store.markers.has_ids(self._space_id)

    def _marked(self, keys: Collection[int]) -> set[int]:
        return self._store.markers.ids_among(self._space_id, keys) if keys else set()

    def _vacancy_key(self, number: int) -> int:
        return digest(ascii((self._chat_id, number, "live number")))

    def _place_key(self, number: int, turn: Turn | StoredTurn) -> int:
        return digest(ascii((self._chat_id, number, turn.role, sketch(turn.text), "live place")))

    def _run_keys(self, turns: Sequence[Turn | StoredTurn], among: Collection[int]) -> Iterator[tuple[int, int]]:
        """An index and a key for each of the chosen turns in each run."""
        sketched = cache(lambda at: (turns[at].role, sketch(turns[at].text)))
        for start, end in set(_runs([len(each.text) for each in turns])):
            if chosen := [at for at in range(start, end) if at in among]:
                sketches = [sketched(at) for at in range(start, end)]
                yield from ((at, digest(ascii((self._chat_id, sketches, at - start, "live run")))) for at in chosen)


def _by_id(key: int, had_id: bool) -> int:
    return digest(f"{key} with an id") if had_id else key


def _runs(lengths: Sequence[int]) -> Iterator[tuple[int, int]]:
    """From each turn, in both directions, the shortest distinctive run of two or more."""
    for at, length in enumerate(lengths):
        for others in (range(at + 1, len(lengths)), range(at - 1, -1, -1)):
            total = length
            for other in others:
                if (total := total + lengths[other]) >= DISTINCTIVE:
                    yield min(at, other), max(at, other) + 1
                    break
