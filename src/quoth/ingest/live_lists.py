"""Recording a list of turns, of which the thread may have some already."""

from bisect import bisect
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import timedelta

from quoth.chats.ids import required_id, turn_of
from quoth.chats.members import is_blocked, live_conversation
from quoth.core.groups import CALL_ID, Id, Recorded
from quoth.core.turns import Chat, Turn
from quoth.ingest.alignment import UNMATCHED
from quoth.ingest.list_placement import ListPlacer, last_prompt
from quoth.ingest.live import TurnWriter, committed
from quoth.ingest.markers.live_runs import REACH, ThreadMarkers, appended_id, made_id
from quoth.ingest.sizes import check_size
from quoth.store.lookups import StoredTurn
from quoth.store.scope import SpaceScope
from quoth.store.timeline import BatchOrigin


def record_list(
    scope: SpaceScope,
    filed_by: str,
    conversation: Id,
    turns: list[Turn],
    title: str | None,
    warnings: Sequence[str],
    has_lasting_ids: bool = True,
) -> Recorded:
    """Store those of the turns that the thread lacks, in one transaction."""
    return _written(
        scope, filed_by, conversation, turns, lambda writer: writer.merge(turns, title, has_lasting_ids), warnings
    )


def append(scope: SpaceScope, filed_by: str, conversation: Id, turns: Sequence[Turn]) -> Recorded:
    """Store every turn as new, whatever the thread holds. Only one whose id was erased stays out."""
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
        self._markers = ThreadMarkers(self._store, self._space_id, self._chat_id)
        self._refs: list[str] = []

    def append(self, turns: Sequence[Turn]) -> Recorded:
        for turn in turns:
            id = appended_id(turn.id)
            if not (turn.id and self._is_erased(id)):
                self._add(replace(turn, id=self._free(id) if turn.id else id))
        return self._recorded(self._id, self._refs)

    def merge(self, turns: list[Turn], title: str | None, has_lasting_ids: bool) -> Recorded:
        store, live = self._store, self._store.rosters.live
        if title:
            store.conversations.label(self._id, Chat(title=title), replace_title=True, replace_project=False)
        turns, known = self._by_id(turns)
        stored = live.latest(self._id, 2 * len(turns) + REACH)
        if not has_lasting_ids and (prompt := last_prompt(turns)) in known:
            # What led up to it was stored with it, and can only have been edited since.
            for edited in (turns[at] for at, each in known.items() if at < prompt and each.text != turns[at].text):
                self._add(edited)
            turns, known = self._by_id(turns[prompt:])
        retracted = {at for at, turn in enumerate(turns) if turn.id and at not in known and self._is_erased(turn.id)}
        matches, numbers, erased = ListPlacer(turns, stored, known, retracted, self._markers, has_lasting_ids).place()
        matched = {at: stored[place] for at, place in enumerate(matches) if place != UNMATCHED} | known
        held, erased, number = sorted(matched), erased - known.keys(), 0
        for at, turn in enumerate(turns):
            if at in matched and (at not in known or matched[at].text == turn.text):
                self._counts["known"] += 1
                self._refs.append(matched[at].ref)
            elif at not in erased:
                following = matched[held[later]] if (later := bisect(held, at)) < len(held) else None
                number = self._markers.free_number(max(numbers[at], number + 1) if number else numbers[at])
                self._add(replace(turn, id=turn.id or self._free(made_id(number, turn.text))), following)
        if erased:
            self._warnings.append(f"{len(erased)} of the messages were erased before, and were not stored again.")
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

    def _is_erased(self, id: str) -> bool:
        return any(self._was_erased(self._id, each) for each in {id, turn_of(id)})

    def _free(self, id: str) -> str:
        while self._store.rosters.live.with_ids(self._id, [id]) or self._is_erased(id):
            id += "+"
        return id


def _is_same_record(stored: StoredTurn, turn: Turn) -> bool:
    return (stored.role, stored.kind, stored.call_id) == (turn.role, turn.kind, (turn.meta or {}).get(CALL_ID))
