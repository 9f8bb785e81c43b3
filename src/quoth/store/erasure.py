"""Finding the rows that a forget reaches besides its messages, and removing them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence

from quoth.store import erasure_rules, schema
from quoth.store.codec import pack, unpack
from quoth.store.database import Database, Row
from quoth.store.derived import ALWAYS, DerivedTable, Erased, FromPrompt
from quoth.store.erasure_rules import ALIAS, BOOKMARK, Removal
from quoth.store.messages import END
from quoth.store.tracing import Holds

# The keys for which each removal is to run.
Removals = defaultdict[Removal, set[Row]]
_PAGE = 2000
# What outlives a space that is forgotten: ids for the indexes, and what keeps things out.
_SPARED = {"facts", "spaces", "feed", "forgotten_ids", "forgotten_places", "exclusions", "withheld"}
# These go by their own rules, so that a turn that arrives between a kill and the next start is not lost.
_OF_MESSAGES = {"conversations", "sessions", "blocks", "messages", "revisions", "participants", "handles", "members"}
_OF_IMPORTS = {"imports", "imported_conversations"}
_SILENT = "NOT EXISTS (SELECT 1 FROM participants p WHERE p.handle_id = handles.id)"
_NO_MEMBER = "NOT EXISTS (SELECT 1 FROM members m WHERE m.handle_id = handles.id)"


class RowFinder:
    """Finds rows by the messages that they came from and by the text that they hold, in the trash too."""

    def __init__(self, db: Database, derived: Sequence[DerivedTable]) -> None:
        self._db = db
        self._derived = derived
        self._rules = list(erasure_rules.rules(derived))

    def made_from(self, erased: Erased) -> Removals:
        """The rows that go with these messages and conversations."""
        found = Removals(set)
        for table in self._derived:
            if not table.part_of:
                found[Removal(table.name, table.key)].update(table.origin.reached(self._db, table, erased))
        bookmarks = "SELECT space_id, transcript FROM captures WHERE conversation_id IN (...)"
        found[BOOKMARK].update(self._db.among(bookmarks, [], {*erased.touched, *erased.emptied}))
        return found

    def add_holders(
        self, found: Removals, space_id: int, phrase: Holds | None, copies: Holds | None, *, caches_only: bool = False
    ) -> None:
        """Add the rows that hold a text that was named, and those that hold a copy of a message with no link to it."""
        caches = {table.name for table in self._derived if isinstance(table.origin, FromPrompt)}
        for rule in self._rules:
            for holds, where in ((phrase, ALWAYS), (copies, rule.unlinked)):
                if holds and where and (rule.table in caches or not caches_only):
                    found[rule.removal].update(self._holders(rule.table, rule.columns, rule.by, space_id, holds, where))

    def imported_from(self, space_id: int, holds: Holds) -> set[int]:
        """The conversations of the imports whose path holds a text."""
        ids = [id for (id,) in self._holders("imports", "file", "id", space_id, holds)]
        sql = "SELECT conversation_id FROM imported_conversations WHERE import_id IN (...)"
        return {id for (id,) in self._db.among(sql, [], ids)}

    def refs(self, found: Removals) -> list[str]:
        """The refs of the derived rows that go."""
        tables = (table.name for table in self._derived if table.letter)
        listed = ((table, [id for (id,) in found[Removal(table)]]) for table in tables)
        sql = "SELECT ref FROM {} WHERE id IN (...)"
        return [ref for table, ids in listed for (ref,) in self._db.among(sql.format(table), [], ids)]

    def counts(self, found: Removals) -> dict[str, int]:
        """How many derived rows go, by their tables' nouns."""
        return {table.noun: self._count(table, found) for table in self._derived if table.noun}

    def census(self, space_id: int, holds: Holds) -> Counter[str]:
        """How many rows of each table hold a text, in any column that can."""
        columns: defaultdict[str, list[str]] = defaultdict(list)
        listed = [*erasure_rules.HANDLED.items(), *erasure_rules.KEPT.items(), *(rule[:2] for rule in self._rules)]
        for table, names in listed:
            columns[table] += names.split()
        return Counter(
            table
            for table, names in columns.items()
            for _ in self._holders(table, " ".join(names), "space_id", space_id, holds)
        )

    def is_a_term(self, holds: Holds) -> bool:
        """Whether a text is among the record's own terms: the name of a space, a source, an agent or a field."""
        wordless = erasure_rules.wordless(self._derived)
        named = [(table, column) for table, columns in wordless.items() for column in columns.split()]
        return any(
            holds(unpack(value))
            for table, column in (*named, *erasure_rules.JSON)
            for value in self._db.column(f"SELECT DISTINCT {column} FROM {table} WHERE {column} IS NOT NULL")
        )

    def _count(self, table: DerivedTable, found: Removals) -> int:
        if not table.part_of:
            return len(found[Removal(table.name, table.key)])
        owner, column = table.part_of
        owners = [id for (id,) in found[Removal(owner)]]
        return len(self._db.among(f"SELECT 1 FROM {table.name} WHERE {column} IN (...)", [], owners))

    def _holders(
        self, table: str, columns: str, by: str, space_id: int, holds: Holds, where: str = ALWAYS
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


def count_labels(found: Removals) -> int:
    """How many rows lose only a word or two: a path, a project, keywords, a role, an alias."""
    return sum(len(keys) for removal, keys in found.items() if removal.assignments or removal == ALIAS)


class RowEraser:
    """Removes what stood around forgotten messages: derived rows, conversations, senders, imports, or a space."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def remove(self, removals: Removals) -> None:
        for removal, keys in removals.items():
            self._db.run_many(removal.sql, sorted(keys))

    def senders(self, conversation_ids: Collection[int]) -> set[int]:
        """The handles that wrote in, or are members of, these conversations."""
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

    def unhash_imports(self, conversation_ids: Collection[int]) -> set[int]:
        """Clear their imports' hashes, made from all the words, and summaries, which name senders. Returns the ids."""
        sql = """SELECT DISTINCT i.id, i.hash FROM imported_conversations c JOIN imports i ON i.id = c.import_id
                 WHERE c.conversation_id IN (...)"""
        rows = self._db.among(sql, [], conversation_ids)
        self._db.run_many("UPDATE imports SET hash = ref, summary = NULL WHERE hash = ?", {row[1:] for row in rows})
        return {id for id, _ in rows}

    def drop_unused_imports(self, import_ids: Collection[int]) -> None:
        unused = "NOT EXISTS (SELECT 1 FROM imported_conversations c WHERE c.import_id = imports.id)"
        self._db.run_many(f"DELETE FROM imports WHERE id = ? AND {unused}", [(id,) for id in import_ids])

    def drop_conversation(self, conversation_id: int) -> None:
        """Delete a conversation that has no messages left."""
        db, params = self._db, [conversation_id]
        for table in ("members", "participants", "imported_conversations"):
            db.run(f"DELETE FROM {table} WHERE conversation_id = ?", params)
        db.run(f"DELETE FROM handles WHERE conversation_id = ? AND {_SILENT} AND {_NO_MEMBER}", params)
        db.run("UPDATE handles SET conversation_id = NULL WHERE conversation_id = ?", params)
        db.run("DELETE FROM conversations WHERE id = ?", params)

    def drop_idle_handles(self, handle_ids: Collection[int]) -> None:
        """Delete those that only the forgotten messages had brought. A human's link or block keeps one."""
        idle = f"person_id IS NULL AND blocked = 0 AND {_SILENT} AND {_NO_MEMBER}"
        self._db.run_many(f"DELETE FROM handles WHERE id = ? AND {idle}", [(id,) for id in handle_ids])

    def unname_handles(self, handle_ids: Collection[int]) -> None:
        """Take away their names. A member's row stays, since it makes its chat a group, and so does a block."""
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
        """Delete all that is left of a space once its messages and conversations are gone."""
        db, params = self._db, [space_id]
        db.run("UPDATE handles SET person_id = NULL WHERE space_id = ?", params)
        db.run(f"DELETE FROM handles WHERE space_id = ? AND {_SILENT} AND {_NO_MEMBER}", params)
        self.drop_unused_imports(db.column("SELECT id FROM imports WHERE space_id = ?", params))
        for table in reversed(schema.tables()):
            if table.name not in _SPARED | _OF_MESSAGES | _OF_IMPORTS:
                db.run(f"DELETE FROM {table.name} WHERE space_id = ?", params)
