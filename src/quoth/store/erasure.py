"""Finding what a forget reaches, and removing it. Unlike every other reader, this sees the trash too."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple

from quoth.store import erasure_rules
from quoth.store.codec import pack, unpack, unpack_json
from quoth.store.conversations import ConversationTable
from quoth.store.database import Database, Row
from quoth.store.erasure_rules import Removal
from quoth.store.messages import END

# Finding what a forget reaches. Unlike every other reader, this sees the trash too.

Holds = Callable[[str], bool]
# The keys for which each removal is to run.
Removals = defaultdict[Removal, set[Row]]
_PAGE = 2000


class TracedConversation(NamedTuple):
    """A conversation without its messages."""

    id: int
    ref: str
    source: str
    source_id: str | None
    own_title: str | None
    file_name: str | None
    # Its project, folder and checkout.
    places: tuple[str, ...]
    shared_ids: bool
    records: int
    has_members: bool


class TracedMessage(NamedTuple):
    """A message. Its words are there only if they were asked for."""

    id: int
    ref: str
    source_id: str | None
    kind: str
    role: str
    handle_id: int | None
    handle_ref: str | None
    time: int | None
    # The raw wall time, and no offset, where there is one; else the instant.
    clock: int | None
    utc_offset: int | None
    reply_to: str | None
    text: str | None
    author: str | None
    meta: dict[str, Any]


class ErasureQueries:
    def __init__(self, db: Database) -> None:
        self._db = db

    def shells(self, space_id: int) -> dict[int, TracedConversation]:
        rows = self._db.rows(
            """SELECT id, ref, source, source_id, own_title, file_name, project, folder, checkout, shared_ids, records,
                      (SELECT count(*) FROM members m WHERE m.conversation_id = c.id)
               FROM conversations c WHERE space_id = ? ORDER BY id""",
            [space_id],
        )
        return {
            row[0]: TracedConversation(
                row[0],
                row[1],
                unpack(row[2]),
                unpack(row[3]),
                unpack(row[4]),
                unpack(row[5]),
                tuple(map(unpack, filter(None, row[6:9]))),
                bool(row[9]),
                row[10],
                bool(row[11]),
            )
            for row in rows
        }

    def messages(self, conversation_id: int, *, words: bool = False) -> Iterator[TracedMessage]:
        """A conversation's, in order."""
        sql = f"""SELECT position, id, ref, source_id, kind, role, handle_id,
                         (SELECT h.ref FROM handles h WHERE h.id = handle_id), time, coalesce(wall, time),
                         CASE WHEN wall IS NULL THEN coalesce(utc_offset, 0) END, reply_to,
                         {"text, author" if words else "NULL, NULL"}, meta
                  FROM messages WHERE conversation_id = ? AND position > ? ORDER BY position LIMIT {_PAGE}"""
        position = -END
        while rows := self._db.rows(sql, [conversation_id, position]):
            position = rows[-1][0]
            for _, id, ref, source_id, *plain, reply_to, text, author, meta in rows:
                unpacked = unpack(reply_to), unpack(text), unpack(author), unpack_json(meta)
                yield TracedMessage._make((id, ref, unpack(source_id), *plain, *unpacked))

    def by_refs(self, space_id: int, refs: Collection[str]) -> dict[str, tuple[int, int]]:
        """The id and the conversation of each message."""
        sql = "SELECT ref, id, conversation_id FROM messages WHERE space_id = ? AND ref IN (...)"
        return {ref: (id, conversation) for ref, id, conversation in self._db.among(sql, [space_id], refs)}

    def by_conversation(self, space_id: int, message_ids: Collection[int]) -> dict[int, set[int]]:
        """Those of the messages that are still stored."""
        found = defaultdict(set)
        sql = "SELECT conversation_id, id FROM messages WHERE space_id = ? AND id IN (...)"
        for conversation_id, id in self._db.among(sql, [space_id], message_ids):
            found[conversation_id].add(id)
        return dict(found)

    def once_worded(self, space_id: int, holds: Holds) -> set[int]:
        """The messages of which an earlier wording holds it."""
        rows = self._db.rows("SELECT message_id, text FROM revisions WHERE space_id = ?", [space_id])
        return {id for id, text in rows if holds(unpack(text))}

    def wordings(self, message_ids: Collection[int]) -> list[tuple[str, str]]:
        """(ref, text) for each wording of these messages, and for each summary of a proposal that cites one."""
        joins = (
            ("m.text", ""),
            ("r.text", "JOIN revisions r ON r.message_id = m.id"),
            ("p.summary", "JOIN proposal_evidence e ON e.message_id = m.id JOIN proposals p ON p.id = e.proposal_id"),
        )
        statements = (f"SELECT m.ref, {text} FROM messages m {join} WHERE m.id IN (...)" for text, join in joins)
        return [(ref, unpack(text)) for sql in statements for ref, text in self._db.among(sql, [], message_ids)]

    def imported_from(self, space_id: int, holds: Holds) -> set[int]:
        """The conversations of the imports whose path holds it."""
        ids = [id for (id,) in self._holders("imports", "file", "id", space_id, holds)]
        sql = "SELECT conversation_id FROM imported_conversations WHERE import_id IN (...)"
        return {id for (id,) in self._db.among(sql, [], ids)}

    def retracted(self, conversation_id: int) -> list[str]:
        sql = "SELECT turn_id FROM retracted WHERE conversation_id = ?"
        return [unpack(id) for id in self._db.column(sql, [conversation_id])]

    def derived(
        self, space_id: int, message_ids: Collection[int], touched: Collection[int], emptied: Collection[int]
    ) -> Removals:
        """What was made from some messages, from the conversations that held them, and from those that go whole."""
        db, found = self._db, Removals(set)
        for removal, table, key in (
            (erasure_rules.SUMMARY, "chunk_messages", "chunk_id"),
            (erasure_rules.ANSWER, "answer_messages", "answer_id"),
            (erasure_rules.PROPOSAL, "proposal_evidence", "proposal_id"),
            (erasure_rules.POINT, "handoff_points", "id"),
        ):
            found[removal].update(db.among(f"SELECT {key} FROM {table} WHERE message_id IN (...)", [], message_ids))
        # An agent wrote these with the whole conversation in view.
        handoffs = "SELECT id FROM handoffs WHERE conversation_id IN (...)"
        found[erasure_rules.HANDOFF].update(db.among(f"{handoffs} AND automatic = 0", [], touched))
        found[erasure_rules.HANDOFF].update(db.among(handoffs, [], emptied))
        bookmarks = "SELECT space_id, transcript FROM captures WHERE conversation_id IN (...)"
        found[erasure_rules.BOOKMARK].update(db.among(bookmarks, [], {*touched, *emptied}))
        # The curator's answers do not list what they were made from.
        if message_ids:
            unlisted = "space_id = ? AND NOT EXISTS (SELECT 1 FROM answer_messages l WHERE l.answer_id = a.id)"
            found[erasure_rules.ANSWER].update(db.rows(f"SELECT id FROM answers a WHERE {unlisted}", [space_id]))
        self._add_preferences(space_id, set(message_ids), set(emptied), found)
        return found

    def holding(self, space_id: int, phrase: Holds | None, copies: Holds | None, found: Removals) -> None:
        """Add the rows that hold a text that was named, or with no link to it, a copy of a message."""
        for rule in erasure_rules.RULES:
            holds, where = (phrase, "1 = 1") if phrase else (copies, rule.unlinked)
            if holds and where:
                found[rule.removal].update(self._holders(rule.table, rule.columns, rule.by, space_id, holds, where))
            if phrase and copies and rule.unlinked:
                holders = self._holders(rule.table, rule.columns, rule.by, space_id, copies, rule.unlinked)
                found[rule.removal].update(holders)

    def tasks_among(self, proposals: Collection[Row]) -> int:
        return len(self._db.among("SELECT 1 FROM tasks WHERE proposal_id IN (...)", [], [id for (id,) in proposals]))

    def sizes(self, space_id: int, tables: Collection[str]) -> dict[str, int]:
        sql = "SELECT count(*) FROM {} WHERE space_id = ?"
        return {table: int(self._db.value(sql.format(table), [space_id])) for table in tables}

    def census(self, space_id: int, holds: Holds) -> Counter[str]:
        """How many rows of each table hold it, in any column that can."""
        columns: defaultdict[str, list[str]] = defaultdict(list)
        listed = [
            *erasure_rules.HANDLED.items(),
            *erasure_rules.KEPT.items(),
            *(rule[:2] for rule in erasure_rules.RULES),
        ]
        for table, names in listed:
            columns[table] += names.split()
        return +Counter(
            {
                table: sum(1 for _ in self._holders(table, " ".join(names), "space_id", space_id, holds))
                for table, names in columns.items()
            }
        )

    def is_a_term(self, holds: Holds) -> bool:
        """Whether it is among the record's own terms: the name of a space, a source, an agent or a field."""
        named = [(table, column) for table, columns in erasure_rules.WORDLESS.items() for column in columns.split()]
        return any(
            holds(unpack(value))
            for table, column in (*named, *erasure_rules.JSON)
            for value in self._db.column(f"SELECT DISTINCT {column} FROM {table} WHERE {column} IS NOT NULL")
        )

    def _holders(
        self, table: str, columns: str, by: str, space_id: int, holds: Holds, where: str = "1 = 1"
    ) -> Iterator[Row]:
        names, keys = columns.split(), by.split()
        sql = f"SELECT {', '.join(keys + names)} FROM {table} t WHERE space_id = ? AND {where}"
        for row in self._paged(sql, space_id) if table == "messages" else self._db.rows(sql, [space_id]):
            values = zip(names, row[len(keys) :], strict=True)
            if any(holds(text) for name, stored in values for text in erasure_rules.readings(table, name, stored)):
                yield row[: len(keys)]

    def _paged(self, sql: str, space_id: int) -> Iterator[Row]:
        page = sql.replace("SELECT", "SELECT position,", 1) + " AND conversation_id = ? AND position > ?"
        for conversation_id in self._db.column("SELECT id FROM conversations WHERE space_id = ?", [space_id]):
            position = -END
            while rows := self._db.rows(
                f"{page} ORDER BY position LIMIT {_PAGE}", [space_id, conversation_id, position]
            ):
                position = rows[-1][0]
                yield from (row[1:] for row in rows)

    def _add_preferences(self, space_id: int, message_ids: set[int], emptied: set[int], found: Removals) -> None:
        """A preference goes with the last evidence for it."""
        sql = (
            "SELECT id, preference_id, action, message_id, conversation_id FROM preference_evidence WHERE space_id = ?"
        )
        lost: set[Row] = set()
        supported: set[Row] = set()
        for id, preference_id, action, message_id, conversation_id in self._db.rows(sql, [space_id]):
            goes = message_id in message_ids or conversation_id in emptied
            if goes:
                found[Removal("DELETE FROM preference_evidence WHERE id = ?")].add((id,))
            if action != "contradict":
                (lost if goes else supported).add((preference_id,))
        found[erasure_rules.PREFERENCE] |= lost - supported


# Removing what stood around forgotten messages: their conversations, senders and imports, or a whole space.

# What outlives a space that is forgotten: ids for the indexes, and what keeps things out.
_SPARED = {"facts", "spaces", "feed", "forgotten_ids", "forgotten_places", "exclusions", "withheld"}
# These go by their own rules, so that a turn that arrives between a kill and the next start is not lost.
_OF_MESSAGES = {"conversations", "sessions", "blocks", "messages", "revisions", "participants", "handles", "members"}
_OF_IMPORTS = {"imports", "imported_conversations"}
_SILENT = "NOT EXISTS (SELECT 1 FROM participants p WHERE p.handle_id = handles.id)"
_UNSEATED = "NOT EXISTS (SELECT 1 FROM members m WHERE m.handle_id = handles.id)"


class RowEraser:
    def __init__(self, db: Database, conversations: ConversationTable) -> None:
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
