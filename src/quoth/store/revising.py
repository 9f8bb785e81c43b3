"""Changing and removing stored messages."""

from collections.abc import Collection, Sequence

from quoth.model.times import starts_session
from quoth.store.codec import pack, pack_json, unpack, unpack_json
from quoth.store.conversations import Conversations
from quoth.store.database import Database
from quoth.store.drafts import CONTENT, Draft, content
from quoth.store.feed import Feed
from quoth.store.segments import Segments

# Up to this many messages are erased one by one. For more, cutting the conversation afresh is cheaper.
_FEW = 32
_PLACED = "FROM messages m JOIN blocks b ON b.id = m.block_id"
_STALE = "UPDATE sessions SET digest = NULL WHERE id = (SELECT session_id FROM blocks WHERE id = ?)"


class Revising:
    def __init__(self, db: Database, feed: Feed, segments: Segments, conversations: Conversations) -> None:
        self._db = db
        self._feed = feed
        self._segments = segments
        self._conversations = conversations

    def earlier(self, message_id: int) -> list[str]:
        """The wordings that a message had before its present one, oldest first."""
        sql = "SELECT text FROM revisions WHERE message_id = ? ORDER BY number"
        return [unpack(text) for text in self._db.column(sql, [message_id])]

    def keep_wordings(self, space_id: int, message_id: int, earlier: Sequence[str]) -> None:
        self._db.run("DELETE FROM revisions WHERE message_id = ?", [message_id])
        rows = [(space_id, message_id, number, pack(text)) for number, text in enumerate(earlier)]
        self._db.run_many("INSERT INTO revisions VALUES (?, ?, ?, ?)", rows)

    def reword(self, space_id: int, message_id: int, draft: Draft) -> None:
        """Make the draft's text the present wording, under the same ref."""
        self._db.run(
            "UPDATE messages SET text = ?, match_key = ?, edited = 1, edited_at = ? WHERE id = ?",
            [pack(draft.turn.text), draft.match_key, draft.edited_at, message_id],
        )
        block_id = self._db.value("SELECT block_id FROM messages WHERE id = ?", [message_id])
        self._db.run(_STALE, [block_id])
        self._feed.append(space_id, [block_id])

    def name_attachment(self, space_id: int, message_id: int, draft: Draft) -> bool:
        """Take the draft's facts, if the stored attachment has no name. Returns whether it did."""
        meta, block_id = self._db.rows("SELECT meta, block_id FROM messages WHERE id = ?", [message_id])[0]
        if "name" in unpack_json(meta) or "name" not in (draft.turn.meta or {}):
            return False
        sql = "UPDATE messages SET text = ?, meta = ? WHERE id = ?"
        self._db.run(sql, [pack(draft.turn.text), pack_json(draft.turn.meta), message_id])
        self._feed.append(space_id, [block_id])
        return True

    def correct(self, space_id: int, message_id: int, draft: Draft, keep_wording: bool) -> bool:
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
        return True

    def note_reader(self, message_ids: Collection[int], version: int) -> None:
        """Record that this version of their source has read the messages."""
        self._db.run_many("UPDATE messages SET reader_version = ? WHERE id = ?", [(version, id) for id in message_ids])

    def restate(self, message_id: int, draft: Draft, keep_wording: bool) -> None:
        """Replace all that the source said of a message. `settle` must follow."""
        values = dict(zip(CONTENT.split(", "), content(draft), strict=True))
        for column in ("text", "match_key", "edited", "edited_at") if keep_wording else ():
            del values[column]
        columns = ", ".join(f"{column} = ?" for column in values)
        self._db.run(f"UPDATE messages SET {columns} WHERE id = ?", [*values.values(), message_id])

    def identify(self, message_id: int, draft: Draft) -> None:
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
        self._segments.recut(space_id, conversation_id, changed_blocks)
        self._conversations.recount(space_id, conversation_id)

    def erase(self, space_id: int, conversation_id: int, message_ids: Collection[int]) -> None:
        """Remove messages and all that was derived from their words."""
        rows = self._db.among(f"SELECT DISTINCT b.session_id {_PLACED} WHERE m.id IN (...)", [], message_ids)
        stale = "UPDATE sessions SET digest = NULL, keywords = NULL, room = given_room WHERE id = ?"
        self._db.run_many(stale, rows)
        remaining = list(message_ids)
        while 0 < len(remaining) <= _FEW and self._pluck(space_id, conversation_id, remaining[-1]):
            remaining.pop()
        if remaining:
            blocks = self._db.among("SELECT DISTINCT block_id FROM messages WHERE id IN (...)", [], remaining)
            self.delete(remaining)
            self.settle(space_id, conversation_id, sorted(id for (id,) in blocks))

    def _pluck(self, space_id: int, conversation_id: int, message_id: int) -> bool:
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
        self._conversations.grow(space_id, conversation_id, [], {})  # For the title, which names authors and days.
        return True

    def _keeps_sessions(self, conversation_id: int, position: int) -> bool:
        """Whether the messages on both sides of a position would be cut as they are now, were they neighbours."""
        beside = f"SELECT m.time, b.session_id {_PLACED} WHERE m.conversation_id = ? AND m.position"
        before = self._db.row(f"{beside} < ? ORDER BY m.position DESC LIMIT 1", [conversation_id, position])
        after = self._db.row(f"{beside} > ? ORDER BY m.position LIMIT 1", [conversation_id, position])
        if any(side and side[0] is None for side in (before, after)):
            return False
        return not (before and after) or starts_session(before[0], after[0]) == (before[1] != after[1])
