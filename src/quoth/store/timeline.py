"""Adding messages at their place in a conversation."""

from collections import Counter
from collections.abc import Sequence

from quoth.model.sharing import STDIO_AGENT
from quoth.store.codec import pack
from quoth.store.conversations import Conversations
from quoth.store.database import Database
from quoth.store.drafts import CONTENT, Draft, Filing, content
from quoth.store.feed import Feed
from quoth.store.messages import END
from quoth.store.refs import message_refs
from quoth.store.revising import Revising
from quoth.store.segments import Neighbour, Segments

_STEP = 1 << 12
# Room made at once, in front of a conversation or inside it, for any number of later batches.
_ROOM = 1 << 40
_NEIGHBOUR = "SELECT m.id, m.position, m.block_id, b.session_id FROM messages m JOIN blocks b ON b.id = m.block_id"
_COLUMNS = f"space_id, conversation_id, import_id, reader_version, filed_by, block_id, position, ref, {CONTENT}"
_INSERT = f"INSERT INTO messages ({_COLUMNS}) VALUES ({'?, ' * _COLUMNS.count(',')}?)"


class Timeline:
    def __init__(
        self, db: Database, feed: Feed, segments: Segments, conversations: Conversations, revising: Revising
    ) -> None:
        self._db = db
        self._feed = feed
        self._segments = segments
        self._conversations = conversations
        self._revising = revising

    def add(self, filing: Filing, drafts: Sequence[Draft], after: int | None = None, before: int | None = None) -> int:
        """Store a run of new messages between two stored ones, and return the id of the last.

        None leaves that side open. Stored messages inside the range, which the source of the run does not have,
        are merged with it by time; with no times to go by, the run comes last.
        """
        start = 0
        while start < len(drafts):
            right, right_time = self._first_later(filing.conversation_id, drafts[start].time, after, before)
            end = start + 1
            while end < len(drafts) and (right_time is None or (drafts[end].time or -END) < right_time):
                end += 1
            after = self._insert(filing, drafts[start:end], self._left_of(filing.conversation_id, right), right)
            start = end
        assert after is not None
        return after

    def add_beside(self, filing: Filing, draft: Draft, message_id: int) -> int:
        """Store one message directly after another."""
        left = self._neighbour(filing.conversation_id, message_id)
        assert left
        where = "WHERE m.conversation_id = ? AND m.position > ? ORDER BY m.position LIMIT 1"
        row = self._db.row(f"{_NEIGHBOUR} {where}", [filing.conversation_id, left.position])
        return self._insert(filing, [draft], left, Neighbour(*row) if row else None)

    def _neighbour(self, conversation_id: int, message_id: int | None) -> Neighbour | None:
        # `+ 0` leaves the id as the only way in.
        where = "WHERE m.id = ? AND m.conversation_id + 0 = ?"
        row = self._db.row(f"{_NEIGHBOUR} {where}", [message_id, conversation_id]) if message_id else None
        return Neighbour(*row) if row else None

    def _first_later(
        self, conversation_id: int, time: int | None, after: int | None, before: int | None
    ) -> tuple[Neighbour | None, int | None]:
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

    def _left_of(self, conversation_id: int, right: Neighbour | None) -> Neighbour | None:
        where = "WHERE m.conversation_id = ? AND m.position < ? ORDER BY m.position DESC LIMIT 1"
        row = self._db.row(f"{_NEIGHBOUR} {where}", [conversation_id, right.position if right else END])
        return Neighbour(*row) if row else None

    def _insert(self, filing: Filing, drafts: Sequence[Draft], left: Neighbour | None, right: Neighbour | None) -> int:
        space_id, conversation_id, import_id, filed_by, version = filing
        times = [draft.time for draft in drafts]
        blocks, needs_recut = self._segments.assign(space_id, conversation_id, times, (left, right))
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
                *content(draft),
            )
            for draft, *place in zip(drafts, blocks, positions, refs, strict=True)
        ]
        self._classify(filing, {draft.turn.filed_by or filed_by for draft in drafts})
        self._db.run_many(_INSERT, rows)
        for draft, ref in zip(drafts, refs, strict=True):
            if draft.turn.earlier:
                self._revising.keep_wordings(space_id, self._id_of(ref), draft.turn.earlier)
        self._feed.append(space_id, blocks)
        senders = Counter(draft.handle_id for draft in drafts if draft.handle_id)
        self._conversations.grow(space_id, conversation_id, times, senders)
        if needs_recut:
            self._segments.recut(space_id, conversation_id)
        return self._id_of(refs[-1])

    def _classify(self, filing: Filing, filers: set[str]) -> None:
        """A live conversation is the coding agents' own as long as they alone have recorded in it."""
        kind = "coding" if filers == {STDIO_AGENT} else "bots"
        where = "WHERE id = ? AND source = 'live' AND shared_as <> ? AND (records = 0 OR shared_as = 'coding')"
        if self._db.row(f"SELECT 1 FROM conversations {where}", [filing.conversation_id, kind]):
            self._db.run("UPDATE conversations SET shared_as = ? WHERE id = ?", [kind, filing.conversation_id])
            self._feed.append_conversation(filing.space_id, filing.conversation_id)

    def _id_of(self, ref: str) -> int:
        return int(self._db.value("SELECT id FROM messages WHERE ref = ?", [ref]))

    def _positions(self, conversation_id: int, count: int, left: Neighbour | None, right: Neighbour | None) -> range:
        low = left.position if left else right.position - _ROOM if right else 0
        step = min(_STEP, (right.position - low) // (count + 1)) if right else _STEP
        if step == 0:
            sql = "UPDATE messages SET position = position + ? WHERE conversation_id = ? AND position > ?"
            self._db.run(sql, [_ROOM, conversation_id, low])
            step = _STEP
        return range(low + step, low + step * (count + 1), step)
