"""Adding, changing and removing messages at their place in a conversation."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from quoth.core.sharing import STDIO_AGENT
from quoth.core.times import starts_session, to_micros
from quoth.core.turns import Turn
from quoth.store.blocks import AdjacentMessage, BlockCutter
from quoth.store.codec import pack, pack_json, unpack, unpack_json
from quoth.store.conversations import ConversationTable
from quoth.store.database import Database
from quoth.store.feed import Feed
from quoth.store.messages import END
from quoth.store.refs import message_refs
from quoth.store.titles import could_retitle


class BatchOrigin(NamedTuple):
    """Where a batch goes, and who brought it."""

    space_id: int
    conversation_id: int
    import_id: int | None
    filed_by: str
    # The version of the source that read it.
    reader_version: int = 1


class MessageDraft(NamedTuple):
    """A turn with its time and author resolved."""

    turn: Turn
    time: int | None
    utc_offset: int | None
    wall: int | None
    handle_id: int | None
    match_key: int | None

    @property
    def edited_at(self) -> int | None:
        when = self.turn.edited
        # An offset can put a time in the calendar's first or last year past its end.
        return None if isinstance(when, bool) or not 1 < when.year < 9999 else to_micros(when)


# The columns that hold what the source said, in the order of `_content`.
_CONTENT = (
    "source_id, match_key, kind, role, handle_id, author, time, utc_offset, wall, reply_to, thread,"
    " edited, edited_at, meta, text"
)


def _content(draft: MessageDraft) -> tuple[Any, ...]:
    turn = draft.turn
    return (
        pack(turn.id),
        draft.match_key,
        turn.kind,
        turn.role,
        draft.handle_id,
        pack(turn.author),
        draft.time,
        draft.utc_offset,
        draft.wall,
        pack(turn.reply_to),
        pack(turn.thread),
        int(bool(turn.edited or turn.earlier)),
        draft.edited_at,
        pack_json(turn.meta),
        pack(turn.text),
    )


# Up to this many messages are erased one by one. For more, cutting the conversation afresh is cheaper.
_FEW = 32
_PLACED = "FROM messages m JOIN blocks b ON b.id = m.block_id"
_STALE = "UPDATE sessions SET digest = NULL WHERE id = (SELECT session_id FROM blocks WHERE id = ?)"


class MessageEditor:
    """Changes and removes stored messages."""

    def __init__(self, db: Database, feed: Feed, blocks: BlockCutter, conversations: ConversationTable) -> None:
        self._db = db
        self._feed = feed
        self._blocks = blocks
        self._conversations = conversations

    def earlier(self, message_id: int) -> list[str]:
        """The wordings that a message had before its present one, oldest first."""
        sql = "SELECT text FROM revisions WHERE message_id = ? ORDER BY number"
        return [unpack(text) for text in self._db.column(sql, [message_id])]

    def keep_wordings(self, space_id: int, message_id: int, earlier: Sequence[str]) -> None:
        self._db.run("DELETE FROM revisions WHERE message_id = ?", [message_id])
        rows = [(space_id, message_id, number, pack(text)) for number, text in enumerate(earlier)]
        self._db.run_many("INSERT INTO revisions VALUES (?, ?, ?, ?)", rows)

    def reword(self, space_id: int, message_id: int, draft: MessageDraft) -> None:
        """Make the draft's text the present wording, under the same ref."""
        self._db.run(
            "UPDATE messages SET text = ?, match_key = ?, edited = 1, edited_at = ? WHERE id = ?",
            [pack(draft.turn.text), draft.match_key, draft.edited_at, message_id],
        )
        block_id = self._db.value("SELECT block_id FROM messages WHERE id = ?", [message_id])
        self._db.run(_STALE, [block_id])
        self._feed.append(space_id, [block_id])
        self._retitle_after(message_id, draft.turn)

    def name_attachment(self, space_id: int, message_id: int, draft: MessageDraft) -> bool:
        """Take the draft's facts, if the stored attachment has no name. Returns whether it did."""
        meta, block_id = self._db.rows("SELECT meta, block_id FROM messages WHERE id = ?", [message_id])[0]
        if "name" in unpack_json(meta) or "name" not in (draft.turn.meta or {}):
            return False
        sql = "UPDATE messages SET text = ?, meta = ? WHERE id = ?"
        self._db.run(sql, [pack(draft.turn.text), pack_json(draft.turn.meta), message_id])
        self._feed.append(space_id, [block_id])
        return True

    def correct(self, space_id: int, message_id: int, draft: MessageDraft, keep_wording: bool) -> bool:
        """Take the draft's kind, role, facts and text, which is no edit. Returns whether any was new."""
        sql = "SELECT block_id, kind, role, meta, match_key, text FROM messages WHERE id = ?"
        block_id, *stored = self._db.rows(sql, [message_id])[0]
        turn = draft.turn
        wording = stored[3:] if keep_wording else [draft.match_key, pack(turn.text)]
        values = [turn.kind, turn.role, pack_json(turn.meta), *wording]
        if values == stored:
            return False
        sql = "UPDATE messages SET kind = ?, role = ?, meta = ?, match_key = ?, text = ? WHERE id = ?"
        self._db.run(sql, [*values, message_id])
        self._db.run(_STALE, [block_id])
        self._feed.append(space_id, [block_id])
        if (turn.kind, turn.role, wording[1]) != (stored[0], stored[1], stored[4]):
            self._retitle_after(message_id, turn)
        return True

    def _retitle_after(self, message_id: int, turn: Turn) -> None:
        """The title may quote the words that a message had until now."""
        if turn.role != "human":
            sql = "SELECT conversation_id FROM messages WHERE id = ?"
            self._conversations.retitle(self._db.value(sql, [message_id]))

    def note_reader(self, message_ids: Collection[int], version: int) -> None:
        """Record that this version of their source has read the messages."""
        self._db.run_many("UPDATE messages SET reader_version = ? WHERE id = ?", [(version, id) for id in message_ids])

    def restate(self, message_id: int, draft: MessageDraft, keep_wording: bool) -> None:
        """Replace all that the source said of a message. `settle` must follow."""
        values = dict(zip(_CONTENT.split(", "), _content(draft), strict=True))
        for column in ("text", "match_key", "edited", "edited_at") if keep_wording else ():
            del values[column]
        columns = ", ".join(f"{column} = ?" for column in values)
        self._db.run(f"UPDATE messages SET {columns} WHERE id = ?", [*values.values(), message_id])

    def take_over(self, origin: BatchOrigin, message_id: int, draft: MessageDraft) -> None:
        """Make a message that another import brought this one's, under the same ref. `settle` must follow."""
        self.restate(message_id, draft, keep_wording=False)
        sql = "UPDATE messages SET import_id = ?, filed_by = ?, reader_version = ? WHERE id = ?"
        self._db.run(sql, [origin.import_id, origin.filed_by, origin.reader_version, message_id])

    def identify(self, message_id: int, draft: MessageDraft) -> None:
        """Give a message that was stored without an id the draft's, with the ids that it refers to."""
        turn = draft.turn
        sql = "UPDATE messages SET source_id = ?, reply_to = ?, thread = ? WHERE id = ?"
        self._db.run(sql, [pack(turn.id), pack(turn.reply_to), pack(turn.thread), message_id])

    def retime(self, space_id: int, conversation_id: int, times: Sequence[tuple[int, int | None, int]]) -> None:
        """Correct the times of messages, each given as (instant, offset, id). Their order stays."""
        self._db.run_many("UPDATE messages SET time = ?, utc_offset = ?, wall = NULL WHERE id = ?", times)
        self.settle(space_id, conversation_id)

    def delete(self, message_ids: Collection[int]) -> None:
        """Remove messages with their earlier wordings. `settle` must follow."""
        rows = [(message_id,) for message_id in message_ids]
        self._db.run_many("DELETE FROM revisions WHERE message_id = ?", rows)
        self._db.run_many("DELETE FROM messages WHERE id = ?", rows)

    def settle(self, space_id: int, conversation_id: int, changed_blocks: Collection[int] | None = None) -> None:
        """Bring a conversation's sessions, counts and feed in line with its messages."""
        self._blocks.recut(space_id, conversation_id, changed_blocks)
        self._conversations.recount(space_id, conversation_id)

    def erase(self, space_id: int, conversation_id: int, message_ids: Collection[int]) -> None:
        """Remove messages and all that was derived from their words."""
        rows = self._db.among(f"SELECT DISTINCT b.session_id {_PLACED} WHERE m.id IN (...)", [], message_ids)
        stale = "UPDATE sessions SET digest = NULL, keywords = NULL, room = given_room WHERE id = ?"
        self._db.run_many(stale, rows)
        remaining = list(message_ids)
        while 0 < len(remaining) <= _FEW and self._erase_one(space_id, conversation_id, remaining[-1]):
            remaining.pop()
        if remaining:
            blocks = self._db.among("SELECT DISTINCT block_id FROM messages WHERE id IN (...)", [], remaining)
            self.delete(remaining)
            self.settle(space_id, conversation_id, sorted(id for (id,) in blocks))
        elif message_ids:
            self._conversations.retitle(conversation_id)

    def _erase_one(self, space_id: int, conversation_id: int, message_id: int) -> bool:
        """Remove one message so that indexes read only its block again. False if sessions would split or join."""
        db = self._db
        sql = f"SELECT m.position, m.handle_id, b.id, b.session_id {_PLACED} WHERE m.id = ?"
        position, handle_id, block_id, session_id = db.rows(sql, [message_id])[0]
        if not self._keeps_sessions(conversation_id, position):
            return False
        self.delete([message_id])
        self._feed.append(space_id, [block_id])
        db.run(
            "DELETE FROM blocks WHERE id = ? AND NOT EXISTS (SELECT 1 FROM messages WHERE block_id = ?)", [block_id] * 2
        )
        left = db.rows(f"SELECT min(m.time), max(m.time), count(*) {_PLACED} WHERE b.session_id = ?", [session_id])[0]
        db.run("UPDATE sessions SET first_time = ?, last_time = ?, records = ? WHERE id = ?", [*left, session_id])
        db.run("DELETE FROM sessions WHERE id = ? AND records = 0", [session_id])
        sql = (
            "SELECT min(first_time), max(last_time), coalesce(sum(records), 0) FROM sessions WHERE conversation_id = ?"
        )
        left = db.rows(sql, [conversation_id])[0]
        db.run(
            "UPDATE conversations SET first_time = ?, last_time = ?, records = ? WHERE id = ?", [*left, conversation_id]
        )
        theirs, params = "WHERE conversation_id = ? AND handle_id = ?", [conversation_id, handle_id]
        db.run(f"UPDATE participants SET records = records - 1 {theirs}", params)
        db.run(f"DELETE FROM participants {theirs} AND records = 0", params)
        return True

    def _keeps_sessions(self, conversation_id: int, position: int) -> bool:
        """Whether the messages on both sides of a position would be cut as they are now, were they neighbours."""
        beside = f"SELECT m.time, b.session_id {_PLACED} WHERE m.conversation_id = ? AND m.position"
        before = self._db.row(f"{beside} < ? ORDER BY m.position DESC LIMIT 1", [conversation_id, position])
        after = self._db.row(f"{beside} > ? ORDER BY m.position LIMIT 1", [conversation_id, position])
        if any(side and side[0] is None for side in (before, after)):
            return False
        return not (before and after) or starts_session(before[0], after[0]) == (before[1] != after[1])


_STEP = 1 << 12
# Room made at once, in front of a conversation or inside it, for any number of later batches.
_ROOM = 1 << 40
_NEIGHBOUR = "SELECT m.id, m.position, m.block_id, b.session_id FROM messages m JOIN blocks b ON b.id = m.block_id"
_COLUMNS = f"space_id, conversation_id, import_id, reader_version, filed_by, block_id, position, ref, {_CONTENT}"
_INSERT = f"INSERT INTO messages ({_COLUMNS}) VALUES ({'?, ' * _COLUMNS.count(',')}?)"


class Timeline:
    """Inserts messages at their place in a conversation."""

    def __init__(
        self, db: Database, feed: Feed, blocks: BlockCutter, conversations: ConversationTable, editor: MessageEditor
    ) -> None:
        self._db = db
        self._feed = feed
        self._blocks = blocks
        self._conversations = conversations
        self._editor = editor

    def add(
        self, origin: BatchOrigin, drafts: Sequence[MessageDraft], after: int | None = None, before: int | None = None
    ) -> int:
        """Store a run of new messages between two stored ones, and return the id of the last.

        None leaves that side open. Stored messages inside the range, which the source of the run does not have,
        are merged with it by time; with no times to go by, the run comes last.
        """
        start = 0
        while start < len(drafts):
            right, right_time = self._first_later(origin.conversation_id, drafts[start].time, after, before)
            end = start + 1
            while end < len(drafts) and (right_time is None or (drafts[end].time or -END) < right_time):
                end += 1
            after = self._insert(origin, drafts[start:end], self._left_of(origin.conversation_id, right), right)
            start = end
        assert after is not None
        return after

    def add_beside(self, origin: BatchOrigin, draft: MessageDraft, message_id: int) -> int:
        """Store one message directly after another."""
        left = self._neighbour(origin.conversation_id, message_id)
        assert left
        where = "WHERE m.conversation_id = ? AND m.position > ? ORDER BY m.position LIMIT 1"
        row = self._db.row(f"{_NEIGHBOUR} {where}", [origin.conversation_id, left.position])
        return self._insert(origin, [draft], left, AdjacentMessage(*row) if row else None)

    def _neighbour(self, conversation_id: int, message_id: int | None) -> AdjacentMessage | None:
        # `+ 0` leaves the id as the only way in.
        where = "WHERE m.id = ? AND m.conversation_id + 0 = ?"
        row = self._db.row(f"{_NEIGHBOUR} {where}", [message_id, conversation_id]) if message_id else None
        return AdjacentMessage(*row) if row else None

    def _first_later(
        self, conversation_id: int, time: int | None, after: int | None, before: int | None
    ) -> tuple[AdjacentMessage | None, int | None]:
        """The message that must follow one written at `time`; and its time, if that is the reason."""
        low, high = self._neighbour(conversation_id, after), self._neighbour(conversation_id, before)
        if low and high and high.position <= low.position:
            high = None
        newest = self._conversations.newest_time(conversation_id)
        if time is None or newest is None or time >= newest:
            return high, None
        later = self._db.row(
            "SELECT id, time FROM messages WHERE conversation_id = ? AND position > ? AND position < ? AND time > ?"
            " ORDER BY position LIMIT 1",
            [conversation_id, low.position if low else -END, high.position if high else END, time],
        )
        return (self._neighbour(conversation_id, later[0]), later[1]) if later else (high, None)

    def _left_of(self, conversation_id: int, right: AdjacentMessage | None) -> AdjacentMessage | None:
        where = "WHERE m.conversation_id = ? AND m.position < ? ORDER BY m.position DESC LIMIT 1"
        row = self._db.row(f"{_NEIGHBOUR} {where}", [conversation_id, right.position if right else END])
        return AdjacentMessage(*row) if row else None

    def _insert(
        self,
        origin: BatchOrigin,
        drafts: Sequence[MessageDraft],
        left: AdjacentMessage | None,
        right: AdjacentMessage | None,
    ) -> int:
        space_id, conversation_id, import_id, filed_by, version = origin
        times = [draft.time for draft in drafts]
        block_ids, needs_recut = self._blocks.assign(space_id, conversation_id, times, (left, right))
        positions = self._positions(conversation_id, len(drafts), left, right)
        refs = message_refs(self._db, [draft.turn.ref for draft in drafts])
        rows = [
            (
                space_id,
                conversation_id,
                import_id,
                version,
                pack(draft.turn.filed_by or filed_by),
                *place,
                *_content(draft),
            )
            for draft, *place in zip(drafts, block_ids, positions, refs, strict=True)
        ]
        self._classify(origin, {draft.turn.filed_by or filed_by for draft in drafts})
        self._db.run_many(_INSERT, rows)
        for draft, ref in zip(drafts, refs, strict=True):
            if draft.turn.earlier:
                self._editor.keep_wordings(space_id, self._id_of(ref), draft.turn.earlier)
        self._feed.append(space_id, block_ids)
        senders = Counter(draft.handle_id for draft in drafts if draft.handle_id)
        title_rank = self._conversations.grow(space_id, conversation_id, times, senders)
        if could_retitle(title_rank, (draft.turn for draft in drafts), at_end=right is None):
            self._conversations.retitle(conversation_id)
        if needs_recut:
            self._blocks.recut(space_id, conversation_id)
        return self._id_of(refs[-1])

    def _classify(self, origin: BatchOrigin, filers: set[str]) -> None:
        """A live conversation is the coding agents' own as long as they alone have recorded in it."""
        kind = "coding" if filers == {STDIO_AGENT} else "bots"
        where = "WHERE id = ? AND source = 'live' AND shared_as <> ? AND (records = 0 OR shared_as = 'coding')"
        if self._db.row(f"SELECT 1 FROM conversations {where}", [origin.conversation_id, kind]):
            self._db.run("UPDATE conversations SET shared_as = ? WHERE id = ?", [kind, origin.conversation_id])
            self._feed.append_conversation(origin.space_id, origin.conversation_id)

    def _id_of(self, ref: str) -> int:
        return int(self._db.value("SELECT id FROM messages WHERE ref = ?", [ref]))

    def _positions(
        self, conversation_id: int, count: int, left: AdjacentMessage | None, right: AdjacentMessage | None
    ) -> range:
        low = left.position if left else right.position - _ROOM if right else 0
        step = min(_STEP, (right.position - low) // (count + 1)) if right else _STEP
        if step == 0:
            sql = "UPDATE messages SET position = position + ? WHERE conversation_id = ? AND position > ?"
            self._db.run(sql, [_ROOM, conversation_id, low])
            step = _STEP
        return range(low + step, low + step * (count + 1), step)
