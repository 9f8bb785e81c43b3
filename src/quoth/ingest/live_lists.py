"""Recording a list of turns. An app may send a thread's whole history, its last few messages or only the new ones, and
may send any of them twice, so the list is first laid against the end of the thread."""

from bisect import bisect
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import timedelta

from quoth.chats.ids import required_id, turn_of
from quoth.chats.members import is_blocked, live_conversation
from quoth.core.groups import CALL_ID, Id, Recorded
from quoth.core.names import random_letters
from quoth.core.turns import Chat, Turn
from quoth.ingest.alignment import UNMATCHED, align
from quoth.ingest.live import TurnWriter, committed
from quoth.ingest.markers.live_runs import DISTINCTIVE, erased_among, is_own_id, made_id, numbered
from quoth.ingest.sizes import check_size
from quoth.store.lookups import StoredTurn
from quoth.store.scope import SpaceScope
from quoth.store.timeline import BatchOrigin

# A list is compared with twice its length of the thread's last records, and so many more.
_REACH = 500


def record_list(
    scope: SpaceScope, filed_by: str, conversation: Id, turns: list[Turn], title: str | None, warnings: Sequence[str]
) -> Recorded:
    """Store those of the turns that the thread lacks, in one transaction."""
    return _written(scope, filed_by, conversation, turns, lambda writer: writer.merge(turns, title), warnings)


def append(scope: SpaceScope, filed_by: str, conversation: Id, turns: Sequence[Turn]) -> Recorded:
    """Store every turn as new, whatever the thread holds."""
    return _written(scope, filed_by, conversation, turns, lambda writer: writer.append(turns), ())


def _written(
    scope: SpaceScope,
    filed_by: str,
    conversation: Id,
    turns: Sequence[Turn],
    write: Callable[["_ListWriter"], Recorded],
    warnings: Sequence[str],
) -> Recorded:
    name = required_id(conversation, "The conversation")
    for turn in turns:
        check_size(turn)
    return committed(scope, (lambda: write(_ListWriter(scope, filed_by, name))) if turns else None, warnings)


class _ListWriter(TurnWriter):
    def __init__(self, scope: SpaceScope, filed_by: str, conversation: str) -> None:
        super().__init__(scope, filed_by, conversation)
        self._refuse_hidden(None)
        self._id = live_conversation(self._store, self._space_id, self._chat_id)
        self._refs: list[str] = []

    def append(self, turns: Sequence[Turn]) -> Recorded:
        for turn in turns:
            self._add(replace(turn, id=random_letters(16)))
        return self._recorded(self._id, self._refs)

    def merge(self, turns: list[Turn], title: str | None) -> Recorded:
        store, live = self._store, self._store.rosters.live
        if title:
            store.conversations.label(self._id, Chat(title=title), replace_title=True, replace_project=False)
        turns, known = self._by_id(turns)
        stored = live.latest(self._id, 2 * len(turns) + _REACH)
        gone = erased_among(store, self._space_id, self._chat_id, turns)
        matches = self._matches(turns, stored, known, gone)
        matched = {at: stored[place] for at, place in enumerate(matches) if place != UNMATCHED} | known
        held, erased = sorted(matched), 0
        for at, (turn, id) in enumerate(zip(turns, _ids(turns, stored, matches), strict=True)):
            if at in matched and (at not in known or matched[at].text == turn.text):
                self._counts["known"] += 1
                self._refs.append(matched[at].ref)
            elif at in gone or (at not in known and self._is_erased(id)):
                erased += 1
            else:
                following = matched[held[later]] if (later := bisect(held, at)) < len(held) else None
                self._add(replace(turn, id=turn.id or self._free(id)), following)
        if erased:
            self._warnings.append(f"{erased} of the messages were erased before, and were not stored again.")
        return self._recorded(self._id, self._refs)

    def _add(self, turn: Turn, following: StoredTurn | None = None) -> None:
        if turn.author and is_blocked(self._store, self._space_id, self._parts, None, turn.author):
            self._warnings.append("The sender is blocked, so a message was not stored.")
            return
        live, origin = self._store.rosters.live, BatchOrigin(self._space_id, self._id, None, self._filed_by)
        self._refs.append(live.get(self._put(origin, turn, [], following and live.get(following.id))).ref)
        self._now += timedelta.resolution  # So that their times tell which came later.

    def _by_id(self, turns: list[Turn]) -> tuple[list[Turn], dict[int, StoredTurn]]:
        """The turns, and by index the records that have their ids. An id that is another record's counts as none.

        Anthropic's agents send a message block by block, so several calls come under one id.
        """
        found = self._store.rosters.live.with_ids(self._id, [turn.id for turn in turns if turn.id])
        same = {at: found[turn.id] for at, turn in enumerate(turns) if turn.id and turn.id in found}
        known = {at: each for at, each in same.items() if _is_same_record(each, turns[at])}
        return [
            replace(turn, id=None) if at in same and at not in known else turn for at, turn in enumerate(turns)
        ], known

    def _matches(
        self, turns: list[Turn], stored: list[StoredTurn], known: dict[int, StoredTurn], gone: set[int]
    ) -> list[int]:
        """For each turn, its place among the stored ones."""
        numbers: dict[object, int] = {}
        held = [numbers.setdefault((each.role, each.kind, each.text, each.call_id), len(numbers)) for each in stored]
        with_ids = {key for key, each in zip(held, stored, strict=True) if is_own_id(each.source_id)}
        keys = []
        for at, turn in enumerate(turns):
            text = known[at].text if at in known else turn.text
            key = numbers.setdefault((turn.role, turn.kind, text, (turn.meta or {}).get(CALL_ID)), len(numbers))
            # The same words under another id are another message.
            keys.append(-1 - at if turn.id and at not in known and key in with_ids else key)
        overlap = _overlap(keys, held)
        aligned = list(align(keys, held, [len(turn.text) for turn in turns]))
        shared = [at for at, place in enumerate(aligned) if place != UNMATCHED]
        # The thread waits for the answer to this prompt, though the same exchange has been there before.
        is_answer = overlap and len(stored) - 1 not in aligned and _prompts(turns) == 1 and not known
        if len(shared) > overlap and not is_answer:
            ids = _ids(turns, stored, aligned)
            if (
                _is_distinctive(turns, aligned, len(stored))
                or any(known[at] == stored[aligned[at]] for at in shared if at in known)
                or any(aligned[at] == UNMATCHED for at in gone)
                or any(self._is_erased(id) for id, place in zip(ids, aligned, strict=True) if place == UNMATCHED)
            ):
                return aligned
        return [*range(len(held) - overlap, len(held)), *[UNMATCHED] * (len(keys) - overlap)]

    def _is_erased(self, id: str) -> bool:
        return any(self._was_erased(self._id, each) for each in {id, turn_of(id)})

    def _free(self, id: str) -> str:
        while self._store.rosters.live.with_ids(self._id, [id]):
            id += "+"
        return id


def _is_same_record(stored: StoredTurn, turn: Turn) -> bool:
    return (stored.role, stored.kind, stored.call_id) == (turn.role, turn.kind, (turn.meta or {}).get(CALL_ID))


def _prompts(turns: list[Turn]) -> int:
    return sum(turn.role == "user" and turn.kind == "message" for turn in turns)


def _overlap(keys: list[int], held: list[int]) -> int:
    """The length of the longest start of the list with which the thread ends."""
    sizes = range(min(len(keys), len(held)), 0, -1)
    return next((n for n in sizes if (held[-n], held[-1]) == (keys[0], keys[n - 1]) and held[-n:] == keys[:n]), 0)


def _is_unbroken(matches: list[int]) -> bool:
    return UNMATCHED not in matches and matches[-1] - matches[0] == len(matches) - 1


def _is_distinctive(turns: list[Turn], matches: list[int], stored: int) -> bool:
    """Whether the shared turns show one stretch of talk, and not a few words that came up again."""
    shared = [turn for turn, place in zip(turns, matches, strict=True) if place != UNMATCHED]
    # A prompt that is given again often gets a like answer. Only the whole of it, or a call's result, shows a repeat.
    if _prompts(turns[:1]) == _prompts(turns) == 1 and not _is_unbroken(matches):
        return any(turn.meta and turn.meta.get("output") and turn.meta.get(CALL_ID) for turn in shared)
    prompts = sum(turn.role == "user" for turn in shared)
    starts_alike = len(matches) > 1 and UNMATCHED not in matches[:2]
    if len(shared) > 2 and prompts and (matches[0] == 0 or stored - 1 in matches):
        return True
    # A list of several exchanges that opens as the thread does is its history, with a turn edited.
    if matches[:2] == [0, 1] and _prompts(turns) > 1:
        return True
    return sum(len(turn.text) for turn in shared) >= DISTINCTIVE and (prompts > 1 or starts_alike)


def _ids(turns: list[Turn], stored: list[StoredTurn], matches: list[int]) -> list[str]:
    """Each turn's own id, or the one that it has at this place in the thread."""
    numbers = numbered(stored)
    first = next((at for at, place in enumerate(matches) if place != UNMATCHED), None)
    number, ids = numbers[-1] if first is None else numbers[matches[first] + 1] - first - 1, []
    for turn, place in zip(turns, matches, strict=True):
        number = number + 1 if place == UNMATCHED else numbers[place + 1]
        ids.append(turn.id or made_id(number, turn.text))
    return ids
