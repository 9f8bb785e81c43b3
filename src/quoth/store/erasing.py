"""Removing what stood around forgotten messages: their conversations, senders and imports, or a whole space."""

from collections.abc import Collection

from quoth.store.codec import pack
from quoth.store.conversations import Conversations
from quoth.store.database import Database
from quoth.store.tracing import Removals

# What outlives a space that is forgotten: ids for the indexes, and what keeps things out.
_SPARED = {"facts", "spaces", "feed", "forgotten_ids", "forgotten_places", "exclusions", "withheld"}
# These go by their own rules, so that a turn that arrives between a kill and the next start is not lost.
_OF_MESSAGES = {"conversations", "sessions", "blocks", "messages", "revisions", "participants", "handles", "members"}
_OF_IMPORTS = {"imports", "imported_conversations"}
_SILENT = "NOT EXISTS (SELECT 1 FROM participants p WHERE p.handle_id = handles.id)"
_UNSEATED = "NOT EXISTS (SELECT 1 FROM members m WHERE m.handle_id = handles.id)"


class Erasing:
    def __init__(self, db: Database, conversations: Conversations) -> None:
        self._db = db
        self._conversations = conversations

    def remove(self, removals: Removals) -> None:
        for removal, keys in removals.items():
            self._db.run_many(removal.sql, sorted(keys))

    def senders(self, conversation_ids: Collection[int]) -> set[int]:
        """The handles that spoke or sit in these conversations."""
        sql = "SELECT handle_id FROM {} WHERE conversation_id IN (...)"
        tables = ("participants", "members")
        return {id for table in tables for (id,) in self._db.among(sql.format(table), [], conversation_ids)}

    def unlabel(self, conversation_id: int, *, title: bool, file_name: bool, places: bool) -> None:
        columns = ["own_title"] * title + ["file_name"] * file_name + ["project", "folder", "checkout"] * places
        for column in columns:
            self._db.run(f"UPDATE conversations SET {column} = NULL WHERE id = ?", [conversation_id])
        if file_name:
            theirs = "SELECT import_id FROM imported_conversations WHERE conversation_id = ?"
            self._db.run(f"UPDATE imports SET file = '' WHERE id IN ({theirs})", [conversation_id])

    def retitle(self, space_id: int, conversation_id: int) -> None:
        self._conversations.grow(space_id, conversation_id, [], {})

    def unhash_imports(self, conversation_ids: Collection[int]) -> set[int]:
        """A file's hash is derived from all its words, and its summary names its senders. Returns the imports."""
        sql = """SELECT DISTINCT i.id, i.hash FROM imported_conversations c JOIN imports i ON i.id = c.import_id
                 WHERE c.conversation_id IN (...)"""
        rows = self._db.among(sql, [], conversation_ids)
        self._db.run_many("UPDATE imports SET hash = ref, summary = NULL WHERE hash = ?", {row[1:] for row in rows})
        return {id for id, _ in rows}

    def drop_unused_imports(self, import_ids: Collection[int]) -> None:
        unused = "NOT EXISTS (SELECT 1 FROM imported_conversations c WHERE c.import_id = imports.id)"
        self._db.run_many(f"DELETE FROM imports WHERE id = ? AND {unused}", [(id,) for id in import_ids])

    def drop_conversation(self, conversation_id: int) -> None:
        """One that has no messages."""
        db, params = self._db, [conversation_id]
        for table in ("members", "participants", "imported_conversations"):
            db.run(f"DELETE FROM {table} WHERE conversation_id = ?", params)
        db.run(f"DELETE FROM handles WHERE conversation_id = ? AND {_SILENT} AND {_UNSEATED}", params)
        db.run("UPDATE handles SET conversation_id = NULL WHERE conversation_id = ?", params)
        db.run("DELETE FROM conversations WHERE id = ?", params)

    def drop_idle_handles(self, handle_ids: Collection[int]) -> None:
        """Those that only the forgotten messages had brought. A human's link or block keeps one."""
        idle = f"person_id IS NULL AND blocked = 0 AND {_SILENT} AND {_UNSEATED}"
        self._db.run_many(f"DELETE FROM handles WHERE id = ? AND {idle}", [(id,) for id in handle_ids])

    def unname_handles(self, handle_ids: Collection[int]) -> None:
        """A seat stays, without a name, since it makes its chat a group. A block stays, with the name that it needs."""
        rows = [(id,) for id in handle_ids]
        for sql in (
            """UPDATE members SET name = NULL, named_at = NULL, role = NULL, active_at = NULL, state_at = NULL,
                   state = CASE state WHEN 'assistant' THEN state ELSE 'erased' END WHERE handle_id = ?""",
            "UPDATE handles SET person_id = NULL WHERE id = ?",
            f"""UPDATE handles SET name = NULL, named_at = NULL, author_id = NULL, lookup = ref
                WHERE id = ? AND blocked = 0 AND {_SILENT}""",
        ):
            self._db.run_many(sql, rows)
        self.drop_idle_handles(handle_ids)

    def drop_aliases(self, space_id: int, author_ids: Collection[str]) -> None:
        sql = "DELETE FROM aliases WHERE space_id = ? AND author_id = ?"
        self._db.run_many(sql, [(space_id, pack(id)) for id in author_ids])

    def drop_people(self, person_ids: Collection[int]) -> None:
        for sql in (
            "DELETE FROM proposals WHERE id IN (SELECT proposal_id FROM links WHERE ? IN (subject_id, object_id))",
            "UPDATE handles SET person_id = NULL WHERE person_id = ?",
            "DELETE FROM people WHERE id = ?",
        ):
            self._db.run_many(sql, [(id,) for id in person_ids])

    def drop_dead_redirects(self, space_id: int) -> None:
        self._db.run(
            """DELETE FROM redirects WHERE space_id = ?
               AND NOT EXISTS (SELECT 1 FROM sessions s WHERE s.ref = redirects.target)
               AND NOT EXISTS (SELECT 1 FROM people p WHERE p.ref = redirects.target)""",
            [space_id],
        )

    def clear_space(self, space_id: int) -> None:
        """All that is left once its messages and conversations are gone."""
        from quoth.store.schema import tables

        db, params = self._db, [space_id]
        db.run("UPDATE handles SET person_id = NULL WHERE space_id = ?", params)
        db.run(f"DELETE FROM handles WHERE space_id = ? AND {_SILENT} AND {_UNSEATED}", params)
        self.drop_unused_imports(db.column("SELECT id FROM imports WHERE space_id = ?", params))
        for table in reversed(tables()):
            if table.name not in _SPARED | _OF_MESSAGES | _OF_IMPORTS:
                db.run(f"DELETE FROM {table.name} WHERE space_id = ?", params)
