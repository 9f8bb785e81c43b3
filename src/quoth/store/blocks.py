"""Cutting a conversation into sessions, and sessions into blocks, as messages arrive in any order."""

from collections.abc import Collection, Sequence
from itertools import groupby
from typing import NamedTuple

from quoth.core.times import starts_session
from quoth.store.database import Database
from quoth.store.feed import Feed
from quoth.store.refs import redirect, unused_ref

BLOCK_SIZE = 64
# Insertions may stretch a block this far before it is split.
BLOCK_LIMIT = 2 * BLOCK_SIZE
# A block with more text takes no further message at its end, since indexes read it again whenever it grows.
BLOCK_CHARACTERS = 100_000


class AdjacentMessage(NamedTuple):
    """The stored message on one side of an insertion."""

    id: int
    position: int
    block_id: int
    session_id: int


def cut(times: Sequence[int | None], previous: int | None) -> list[range]:
    """The runs of `times` with no session gap. The first continues `previous`, and is empty if a gap comes first."""
    starts = [0]
    for index, time in enumerate(times):
        if starts_session(previous, time):
            starts.append(index)
        previous = previous if time is None else time
    return [range(start, end) for start, end in zip(starts, [*starts[1:], len(times)], strict=True)]


class BlockCutter:
    def __init__(self, db: Database, feed: Feed) -> None:
        self._db = db
        self._feed = feed

    def assign(
        self, space_id: int, conversation_id: int, times: Sequence[int | None], sides: Sequence[AdjacentMessage | None]
    ) -> tuple[list[int], bool]:
        """The block of each message about to be inserted between `sides`, and whether a recut must follow."""
        left, right = sides
        timed = [time for time in times if time is not None]
        before, is_left_apart = self._nearest_time(conversation_id, left if timed else None, "<=", "DESC")
        after, is_right_apart = self._nearest_time(conversation_id, right if timed else None, ">=", "ASC")
        # Past messages without a time, the new ones may close a gap that is not at their own sides.
        may_bridge = is_left_apart or is_right_apart
        runs = cut(times, before)
        reaches_right = right is not None and not (timed and starts_session(timed[-1], after))
        if left and right and left.session_id == right.session_id:
            self._grow(left.session_id, times)
            splits = len(runs) > 1 or not reaches_right
            return self._fill(space_id, left.session_id, len(times), left, right), splits or may_bridge

        blocks: list[int] = []
        for run in filter(None, runs):
            joins_left = left if run is runs[0] else None
            joins_right = right if run is runs[-1] and reaches_right else None
            if joins_left and joins_right and timed:
                self._join(space_id, joins_left.session_id, joins_right.session_id)
            joined = joins_left or joins_right
            session_id = joined.session_id if joined else self._new_session(space_id, conversation_id)
            self._grow(session_id, times[run.start : run.stop])
            blocks += self._fill(space_id, session_id, len(run), joins_left, joins_right)
        return blocks, may_bridge

    def recut(self, space_id: int, conversation_id: int, changed_blocks: Collection[int] | None = None) -> None:
        """Cut a whole conversation afresh, after times changed or messages went. Sessions keep their refs.

        If the caller names the blocks that it changed, indexes read only those again, and those that this moves.
        """
        db, changed = self._db, list(changed_blocks or ())
        if changed_blocks is None:
            self._feed.append_conversation(space_id, conversation_id)
        rows = db.rows(
            "SELECT m.id, m.time, m.block_id, b.session_id FROM messages m JOIN blocks b ON b.id = m.block_id"
            " WHERE m.conversation_id = ? ORDER BY m.position",
            [conversation_id],
        )
        successors: dict[int, int] = {}
        kept_blocks: set[int] = set()
        for run in filter(None, cut([row[1] for row in rows], None)):
            members = rows[run.start : run.stop]
            session_id = members[0][3]
            if session_id in successors:
                session_id = self._new_session(space_id, conversation_id)
            for old in (session_id, *(row[3] for row in members)):
                successors.setdefault(old, session_id)
            db.run("UPDATE sessions SET first_time = NULL, last_time = NULL, records = 0 WHERE id = ?", [session_id])
            self._grow(session_id, [row[1] for row in members])
            for (block_id, old_session_id), group in groupby(members, lambda row: row[2:]):
                if block_id in kept_blocks or old_session_id != session_id:
                    changed.append(block_id)
                if block_id in kept_blocks:
                    block_id = db.insert("blocks", space_id=space_id, session_id=session_id)
                    db.run_many("UPDATE messages SET block_id = ? WHERE id = ?", [(block_id, row[0]) for row in group])
                    self._feed.append(space_id, [block_id])
                db.run("UPDATE blocks SET session_id = ? WHERE id = ?", [session_id, block_id])
                kept_blocks.add(block_id)
        if changed_blocks is not None:
            self._feed.append(space_id, changed)
        for session_id in db.column("SELECT id FROM sessions WHERE conversation_id = ?", [conversation_id]):
            blocks = set(db.column("SELECT id FROM blocks WHERE session_id = ?", [session_id]))
            db.run_many("DELETE FROM blocks WHERE id = ?", [(block_id,) for block_id in blocks - kept_blocks])
            if successors.get(session_id) != session_id:
                self._delete_session(space_id, session_id, successors.get(session_id))

    def _nearest_time(
        self, conversation_id: int, side: AdjacentMessage | None, towards: str, order: str
    ) -> tuple[int | None, bool]:
        """With whether it is in another session than `side`."""
        if side is None:
            return None, False
        row = self._db.row(
            "SELECT time, (SELECT session_id FROM blocks WHERE id = block_id) FROM messages"
            f" WHERE conversation_id = ? AND position {towards} ? AND time IS NOT NULL"
            f" ORDER BY position {order} LIMIT 1",
            [conversation_id, side.position],
        )
        return (row[0], row[1] != side.session_id) if row else (None, False)

    def _new_session(self, space_id: int, conversation_id: int) -> int:
        ref = unused_ref(self._db, "sessions", "s")
        return self._db.insert("sessions", space_id=space_id, conversation_id=conversation_id, ref=ref)

    def _grow(self, session_id: int, times: Sequence[int | None], records: int | None = None) -> None:
        known = self._db.rows("SELECT first_time, last_time FROM sessions WHERE id = ?", [session_id])[0]
        timed = [time for time in (*times, *known) if time is not None]
        self._db.run(
            "UPDATE sessions SET first_time = ?, last_time = ?, records = records + ?, digest = NULL WHERE id = ?",
            [min(timed, default=None), max(timed, default=None), records or len(times), session_id],
        )

    def _join(self, space_id: int, kept: int, absorbed: int) -> None:
        db = self._db
        *times, records = db.rows("SELECT first_time, last_time, records FROM sessions WHERE id = ?", [absorbed])[0]
        self._grow(kept, times, records)
        self._feed.append(space_id, db.column("SELECT id FROM blocks WHERE session_id = ?", [absorbed]))
        db.run("UPDATE blocks SET session_id = ? WHERE session_id = ?", [kept, absorbed])
        self._delete_session(space_id, absorbed, kept)

    def _delete_session(self, space_id: int, session_id: int, successor: int | None) -> None:
        refs: dict[int, str] = dict(
            self._db.rows("SELECT id, ref FROM sessions WHERE id IN (?, ?)", [session_id, successor])
        )
        if successor:
            redirect(self._db, space_id, refs[session_id], refs[successor])
        self._db.run("DELETE FROM sessions WHERE id = ?", [session_id])

    def _fill(
        self, space_id: int, session_id: int, count: int, left: AdjacentMessage | None, right: AdjacentMessage | None
    ) -> list[int]:
        """Blocks for `count` consecutive messages: room in a neighbour's block first, then new ones."""
        db = self._db
        beside = left or right
        sql = "SELECT count(*), sum(length(text)) FROM messages WHERE block_id = ?"
        size, characters = db.rows(sql, [beside.block_id])[0] if beside else (0, 0)
        if beside and right and size + count <= BLOCK_LIMIT:
            return [beside.block_id] * count
        if left and right and left.block_id == right.block_id:
            tail = db.insert("blocks", space_id=space_id, session_id=session_id)
            sql = "UPDATE messages SET block_id = ? WHERE block_id = ? AND position > ?"
            db.run(sql, [tail, left.block_id, left.position])
            self._feed.append(space_id, [left.block_id, tail])
        blocks = [left.block_id] * max(0, BLOCK_SIZE - size) if left and (characters or 0) <= BLOCK_CHARACTERS else []
        while len(blocks) < count:
            blocks += [db.insert("blocks", space_id=space_id, session_id=session_id)] * BLOCK_SIZE
        return blocks[:count]
