"""Storing a live turn at the end of its conversation, in one transaction whose cost never grows."""

import logging
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime

from quoth.feature import Bound
from quoth.groups.ids import answer_id, apart_id, chat_named, optional_name, records_of, required_id, turn_of
from quoth.groups.seats import is_blocked, live_conversation, live_handle, spoke
from quoth.groups.turns import Said
from quoth.intake.chats import times_of
from quoth.intake.edits import reconcile
from quoth.intake.marker_keys import turn_key
from quoth.model.errors import InvalidInput
from quoth.model.groups import LIVE, QUOTED, Id, Quoted, Recorded, quote_facts
from quoth.model.stream import Chat, Turn
from quoth.model.times import instant, now_micros
from quoth.store.drafts import Draft, Filing
from quoth.store.live import Noted
from quoth.store.matching import Known

_log = logging.getLogger("quoth")


def record(bound: Bound, filed_by: str, conversation: Id, said: Said) -> Recorded:
    name, settings = required_id(conversation, "The conversation"), bound.settings
    turns, quoted = said.turns(settings), said.quote(settings)
    labels, room = Chat(title=optional_name(said.title), project=said.valid_project()), said.valid_room(settings)

    def commit() -> Recorded:
        with bound.store.transaction(bound.space):
            return _Recording(bound, filed_by, name).store(list(turns), said.turn_id, quoted, labels, room)

    recorded = bound.store.retrying(commit) if turns else Recorded()
    warnings = (*said.warnings, *recorded.warnings)
    for warning in warnings:
        _log.warning(warning)
    return replace(recorded, warnings=warnings)


class _Recording:
    def __init__(self, bound: Bound, filed_by: str, conversation: str) -> None:
        # Ids are unique, and senders blocked, across the whole record. The chat is named among the visible ones.
        self._store, self._hidden = bound.store.whole, bound.store.hidden
        self._zone = bound.settings.zone
        self._filed_by = filed_by
        self._space_id = bound.store.spaces.ensure(bound.space)
        chat = chat_named(bound.store, self._space_id, conversation)
        self._chat_id, self._strands = chat.id, chat.strands
        self._warnings = [chat.doubt] if chat.doubt else []
        # Read under the write lock, so that the times of racing writers are in the order of their turns.
        self._now = datetime.now(UTC)
        self._counts: Counter[str] = Counter()

    def store(
        self, turns: list[Turn], id: str | None, quoted: Quoted | None, labels: Chat, room: str | None
    ) -> Recorded:
        store, first = self._store, turns[0]
        self._refuse_hidden(first.author_id)
        if is_blocked(store, self._space_id, self._strands, first.author_id, first.author):
            return Recorded(warnings=("The sender is blocked, so the turn was not stored.",))
        conversation_id = live_conversation(store, self._space_id, self._chat_id)
        filing = Filing(self._space_id, conversation_id, None, self._filed_by)
        held: list[Noted] = []
        if id:
            own = self._own_id(conversation_id, id, turns)
            if own is None:
                return Recorded(warnings=(f"The turn {id!r} was retracted, so it was not stored again.",))
            turns = [replace(turn, id=own + (turn.id or "").removeprefix(id)) for turn in turns]
            held = self._held(conversation_id, own)
            if first.kind == "attachment" and first.edited:
                self._clear_caption(replace(first, id=own, text="", kind="message", meta=None))
            if first.id == answer_id(id):  # An answer alone is no part of the turn that it follows.
                held = []
        if labels.title or labels.project:
            store.conversations.label(conversation_id, labels, replace_title=True, replace_project=True)
        # A stored turn gains no quote: the one that it had may have been erased.
        may_quote = not held or QUOTED in held[0].meta
        if quoted and may_quote and (kept := self._worth_keeping(conversation_id, quoted, first.reply_to)):
            turns[0] = replace(turns[0], meta={**(first.meta or {}), QUOTED: quote_facts(kept)})
        ids = [self._put(filing, turn, held) for turn in turns]
        if room:
            store.sessions.give_room(ids[-1], room)
        self._warnings += [
            f"The conversation is in the trash, and the turn with it. `quoth restore {strand.ref}` shows both again."
            for strand in self._strands
            if strand.id == conversation_id and strand.trashed
        ]
        refs, counts = tuple(store.rosters.live.get(id).ref for id in ids), self._counts
        return Recorded(
            refs=refs,
            added=counts["added"],
            edited=counts["edited"],
            known=counts["known"],
            warnings=tuple(self._warnings),
        )

    def _refuse_hidden(self, author_id: str | None) -> None:
        """A turn would change what is hidden, and its answer would tell of it."""
        if self._hidden.has_live_chat(self._space_id, self._chat_id):
            raise InvalidInput("That conversation id is not free, so nothing was stored. Choose another.")
        if author_id and self._hidden.has_author(self._space_id, author_id):
            raise InvalidInput(
                "That author id is not free, so nothing was stored. Choose another, or give only a name."
            )

    def _own_id(self, conversation_id: int, id: str, turns: list[Turn]) -> str | None:
        """The id to store a turn under: an edit keeps its author and its role. None if it was retracted."""
        first = turns[0]
        sender = first.author_id and self._store.rosters.aliases.canonical(self._space_id, first.author_id)
        apart = apart_id(id, sender or first.author, first.role)
        if not self._held(conversation_id, apart):
            if self._was_erased(conversation_id, id) or self._was_erased(conversation_id, apart):
                return None
            # An answer meets the answer before it, and the rest meets all that the turn holds.
            meetings = (
                (turn, self._held(conversation_id, answer_id(id) if turn.id == answer_id(id) else id)) for turn in turns
            )
            if all(self._wrote(conversation_id, turn, record) for turn, held in meetings for record in held):
                return id
        self._warnings.append(f"The id {id!r} belongs to another author or role, so the turn is stored as {apart!r}.")
        return apart

    def _was_erased(self, conversation_id: int, id: str, *other_sources: str) -> bool:
        """Retracted or forgotten: here, or in an import of this chat from one of those sources."""
        keys = {turn_key(source, self._chat_id, id) for source in (LIVE, *other_sources)}
        is_forgotten = bool(self._store.markers.ids_among(self._space_id, keys))
        return is_forgotten or self._store.rosters.live.is_retracted(conversation_id, id)

    def _held(self, conversation_id: int, id: str) -> list[Noted]:
        return [self._store.rosters.live.get(each) for each in records_of(self._store, conversation_id, id)]

    def _wrote(self, conversation_id: int, turn: Turn, record: Noted) -> bool:
        handle_id = live_handle(self._store, self._space_id, conversation_id, turn.author_id, turn.author)
        return (handle_id, turn.role) == (record.handle_id, record.role)

    def _clear_caption(self, blank: Turn) -> None:
        if (known := self._known(blank)) and self._revise(known, blank):
            self._counts["edited"] += 1

    def _worth_keeping(self, conversation_id: int, quoted: Quoted, reply_to: str | None) -> Quoted | None:
        """Words that the record has are not copied. Retracted ones and a blocked sender's get in by no way at all."""
        store, id = self._store, quoted.author_id and str(quoted.author_id)
        if is_blocked(store, self._space_id, self._strands, id or None, quoted.author_name):
            return None
        if reply_to and self._was_erased(conversation_id, reply_to, *(strand.source for strand in self._strands)):
            return None
        if reply_to and any(records_of(store, strand.id, reply_to) for strand in self._strands):
            unusable = tuple(file for file in quoted.attachments if file.problem)
            return Quoted(attachments=unusable) if unusable else None
        return quoted

    def _put(self, filing: Filing, turn: Turn, held: list[Noted]) -> int:
        """`held` has the turn's stored records. A caption or a file that comes later joins them, and is added to it."""
        store, live = self._store, self._store.rosters.live
        if known := self._known(turn):
            self._counts["edited" if self._revise(known, turn) else "known"] += 1
            return known.id
        is_file = bool(held) and turn.kind == "attachment"
        is_caption = bool(held) and turn.id == turn_of(turn.id or "")
        if is_file or is_caption:
            # The record that was stored first shows what the turn replies to.
            meta = {key: value for key, value in (turn.meta or {}).items() if key != QUOTED}
            turn = replace(turn, time=instant(held[0].time), reply_to=None, meta=meta, edited=turn.edited or is_caption)
        handle_id = live_handle(store, self._space_id, filing.conversation_id, turn.author_id, turn.author)
        turn = replace(turn, time=turn.time or self._now)
        draft = Draft(turn, *times_of(turn, self._zone), handle_id, None)
        if handle_id:
            assert draft.time is not None
            spoke(store, filing, handle_id, turn, draft.time)
        self._counts["added"] += 1
        if is_caption:
            return store.timeline.add(filing, [draft], live.before(filing.conversation_id, held[0].id), held[0].id)
        if is_file:
            held.append(live.get(store.timeline.add_beside(filing, draft, held[-1].id)))
            return held[-1].id
        return store.timeline.add(filing, [draft], after=live.last_message(filing.conversation_id))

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
