"""Storing a live turn at the end of its conversation, in one transaction whose cost never grows."""

import logging
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime

from quoth.feature import Bound
from quoth.groups.ids import chat_named, optional_name, records_of, required_id
from quoth.groups.seats import is_blocked, live_conversation, live_handle, spoke
from quoth.groups.turns import Said
from quoth.intake.chats import times_of
from quoth.intake.edits import reconcile
from quoth.model.groups import LIVE, QUOTED, Id, Quoted, Recorded, quote_facts
from quoth.model.stream import Chat, Turn
from quoth.model.times import instant, now_micros
from quoth.store.drafts import Draft, Filing
from quoth.store.matching import Known

_log = logging.getLogger("quoth")


def record(bound: Bound, filed_by: str, conversation: Id, said: Said) -> Recorded:
    name, settings = required_id(conversation, "The conversation"), bound.settings
    turns, quoted = said.turns(settings), said.quote(settings)
    labels, room = Chat(title=optional_name(said.title), project=said.valid_project()), said.valid_room(settings)
    recorded = Recorded()
    if turns:
        with bound.store.transaction():
            recorded = _Recording(bound, filed_by, name).store(turns, quoted, labels, room)
    warnings = (*said.warnings, *recorded.warnings)
    for warning in warnings:
        _log.warning(warning)
    return replace(recorded, warnings=warnings)


class _Recording:
    def __init__(self, bound: Bound, filed_by: str, conversation: str) -> None:
        self._store = bound.store
        self._zone = bound.settings.zone
        self._filed_by = filed_by
        self._space_id = bound.store.spaces.ensure(bound.space)
        self._chat_id, self._strands = chat_named(bound.store, self._space_id, conversation)
        # Read under the write lock, so that the times of racing writers are in the order of their turns.
        self._now = datetime.now(UTC)
        self._counts: Counter[str] = Counter()

    def store(self, turns: list[Turn], quoted: Quoted | None, labels: Chat, room: str | None) -> Recorded:
        store, first = self._store, turns[0]
        if is_blocked(store, self._space_id, self._strands, first.author_id, first.author):
            return Recorded(warnings=("The sender is blocked, so the turn was not stored.",))
        conversation_id = live_conversation(store, self._space_id, self._chat_id)
        if labels.title or labels.project:
            store.conversations.label(conversation_id, labels, replace_title=True, replace_project=True)
        if quoted and (kept := self._worth_keeping(quoted, first.reply_to)):
            turns = [replace(first, meta={**(first.meta or {}), QUOTED: quote_facts(kept)}), *turns[1:]]
        filing = Filing(self._space_id, conversation_id, None, self._filed_by)
        ids = [self._put(filing, turn) for turn in turns]
        if room:
            store.sessions.give_room(ids[-1], room)
        warnings = tuple(
            f"The conversation is in the trash, and the turn with it. `quoth restore {strand.ref}` shows both again."
            for strand in self._strands
            if strand.id == conversation_id and strand.trashed
        )
        refs, counts = tuple(store.rosters.live.get(id).ref for id in ids), self._counts
        return Recorded(
            refs=refs, added=counts["added"], edited=counts["edited"], known=counts["known"], warnings=warnings
        )

    def _worth_keeping(self, quoted: Quoted, reply_to: str | None) -> Quoted | None:
        """Words that the record has are not copied, and a blocked sender's get in by no way at all."""
        store, id = self._store, quoted.author_id and str(quoted.author_id)
        if is_blocked(store, self._space_id, self._strands, id or None, quoted.author_name):
            return None
        if reply_to and any(records_of(store, strand.id, reply_to) for strand in self._strands):
            unusable = tuple(file for file in quoted.attachments if file.problem)
            return Quoted(attachments=unusable) if unusable else None
        return quoted

    def _put(self, filing: Filing, turn: Turn) -> int:
        store = self._store
        if known := self._known(turn):
            self._counts["edited" if self._revise(known, turn) else "known"] += 1
            return known.id
        handle_id = live_handle(store, self._space_id, filing.conversation_id, turn.author_id, turn.author)
        turn = replace(turn, time=turn.time or self._now)
        draft = Draft(turn, *times_of(turn, self._zone), handle_id, None)
        if handle_id:
            assert draft.time is not None
            spoke(store, filing, handle_id, turn, draft.time)
        self._counts["added"] += 1
        return store.timeline.add(filing, [draft], after=store.rosters.live.last_message(filing.conversation_id))

    def _known(self, turn: Turn) -> Known | None:
        """An import of the same chat may number its turns in another way, so there the text must agree too."""
        for strand in reversed(self._strands if turn.id else []):
            known = self._store.matching.by_source_ids(strand.id, [turn.id or ""]).get(turn.id)
            if known and (strand.source == LIVE or known.text == turn.text):
                return known
        return None

    def _revise(self, known: Known, turn: Turn) -> bool:
        store = self._store
        stored = store.rosters.live.get(known.id).meta
        # A second try at a download has the last word on whether the file could be used.
        kept = {
            key: value for key, value in stored.items() if turn.kind != "attachment" or key not in ("problem", "limit")
        }
        if (meta := kept | dict(turn.meta or {})) != stored:
            store.rosters.live.set_meta(known.id, meta)
        # A wording that it had before is a late second delivery, unless the platform calls it an edit.
        if turn.text == known.text or (not turn.edited and turn.text in store.revising.earlier(known.id)):
            return False
        when = (
            turn.edited if isinstance(turn.edited, datetime) else instant(max(now_micros(), (known.edited_at or 0) + 1))
        )
        assert when
        edit = replace(turn, edited=when if when.tzinfo else when.replace(tzinfo=self._zone))
        return reconcile(store, self._space_id, known, Draft(edit, known.time, None, None, None, None))
