"""Changing and removing stored messages."""

from collections.abc import Collection, Sequence

from quoth.store.codec import pack, unpack
from quoth.store.conversations import Conversations
from quoth.store.database import Database
from quoth.store.drafts import CONTENT, Draft, content
from quoth.store.feed import Feed
from quoth.store.segments import Segments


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
        stale = "UPDATE sessions SET digest = NULL WHERE id = (SELECT session_id FROM blocks WHERE id = ?)"
        self._db.run(stale, [block_id])
        self._feed.append(space_id, [block_id])

    def restate(self, message_id: int, draft: Draft, keep_wording: bool) -> None:
        """Replace all that the source said of a message. `settle` must follow."""
        values = dict(zip(CONTENT.split(", "), content(draft), strict=True))
        for column in ("text", "match_key", "edited", "edited_at") if keep_wording else ():
            del values[column]
        columns = ", ".join(f"{column} = ?" for column in values)
        self._db.run(f"UPDATE messages SET {columns} WHERE id = ?", [*values.values(), message_id])

    def delete(self, message_ids: Collection[int]) -> None:
        """Remove messages with their earlier wordings. `settle` must follow."""
        rows = [(message_id,) for message_id in message_ids]
        self._db.run_many("DELETE FROM revisions WHERE message_id = ?", rows)
        self._db.run_many("DELETE FROM messages WHERE id = ?", rows)

    def settle(self, space_id: int, conversation_id: int) -> None:
        """Bring a conversation's sessions, counts and feed in line with its messages."""
        self._segments.recut(space_id, conversation_id)
        self._conversations.recount(space_id, conversation_id)
