"""The record as the source or the target of a copy: its identity, and whether the copy is finished."""

from collections.abc import Iterator
from pathlib import Path

from quoth.core.errors import InvalidInput, StoreError
from quoth.core.names import random_letters
from quoth.store import schema
from quoth.store.database import Database
from quoth.store.mirror import Mirror, MirrorCounts, count, is_conflict
from quoth.store.sqlite.backups import is_sound
from quoth.store.sqlite.database import Sqlite

# Facts about one database, which no copy inherits. The last two hold the source's identity, during a copy and after.
_IDENTITY, _INCOMING, _COPIED_FROM = _OWN_FACTS = ("identity", "incoming", "copied_from")
# Member notes are files beside SQLite, so the caller moves them. Only a shared record has vectors.
_NOT_AS_TABLES = ("facts", "member_notes")
_VECTORS = ("vectors", "vector_heads")
_SET_FACT = "INSERT INTO facts VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value"


class RecordCopier:
    def __init__(self, db: Database) -> None:
        self._db = db

    def messages(self) -> int:
        return int(self._db.value("SELECT sum(records) FROM conversations") or 0)

    def changes_to_files(self, space_id: int) -> tuple[int, int]:
        """Counts that move whenever one change is made to both the record and the space's files."""
        accepted = "SELECT count(*) FROM proposals WHERE space_id = ? AND status = 'accepted'"
        aliases = "SELECT count(*) FROM aliases WHERE space_id = ?"
        return self._db.value(accepted, [space_id]), self._db.value(aliases, [space_id])

    def write_file(self, file: Path) -> None:
        """Copy a SQLite record as this snapshot sees it."""
        assert isinstance(self._db, Sqlite)
        self._db.copy_to(file)
        if not is_sound(file):
            raise StoreError(
                f"{self._db.place} is damaged, so no backup was written. Keep your earlier ones, and run `quoth check`."
            )

    def renew_identity(self) -> None:
        """So that no index of the original takes this copy for the record that it follows."""
        self.take_identity(random_letters(20))

    def take_identity(self, identity: str) -> None:
        with self._db.transaction():
            self._db.run(_SET_FACT, [_IDENTITY, identity])
            self._db.run("DELETE FROM facts WHERE name = ?", [_COPIED_FROM])

    def is_copy_of(self, source: "RecordCopier") -> bool:
        """Whether this is a finished copy. Either of the two may have changed since."""
        return self._facts().get(_COPIED_FROM) == source._facts()[_IDENTITY]

    def check_vacant(self) -> None:
        if _INCOMING not in self._facts() and self._db.row("SELECT 1 FROM spaces LIMIT 1"):
            raise InvalidInput(
                f"{self._db.place} holds a memory already, and was left as it is. Name an empty database."
            )

    def begin(self, source: "RecordCopier") -> None:
        """Mark an empty database as unfinished. One that holds anything but a part of this source is refused."""
        origin = source._facts()[_IDENTITY]
        self._check_free_for(origin)
        with self._db.transaction():
            self._check_free_for(origin)
            self._db.run(_SET_FACT, [_INCOMING, origin])
            self.renew_identity()

    def size(self, source: "RecordCopier") -> int:
        """The rows that a pass compares."""
        return sum(count(source._db, table) for table in self._tables(source))

    def compare(self, source: "RecordCopier") -> Iterator[MirrorCounts]:
        return Mirror(source._db, self._db, self._tables(source), write=False).run()

    def mirror(self, source: "RecordCopier") -> Iterator[MirrorCounts]:
        """One pass that writes whatever differs, inside a snapshot of the source."""
        mirror = Mirror(source._db, self._db, self._tables(source), write=True)
        try:
            yield from mirror.run()
        except StoreError as error:
            if not is_conflict(error):
                raise
            # The source has changed so much that its rows and the earlier copy's cannot stand side by side.
            self._clear()
            yield from mirror.run()
        wanted, present = source._shared_facts(), self._shared_facts()
        with self._db.transaction():
            self._db.run_many("DELETE FROM facts WHERE name = ?", [[name] for name in present.keys() - wanted.keys()])
            self._db.run_many(_SET_FACT, wanted.items())
            # Also the ids of rows that were deleted: something may still cite them.
            for table, last in source._db.last_ids().items():
                self._db.reserve_ids(table, last)

    def finish(self) -> None:
        with self._db.transaction():
            self._db.run(_SET_FACT, [_COPIED_FROM, self._facts()[_INCOMING]])
            self._db.run("DELETE FROM facts WHERE name = ?", [_INCOMING])

    def reopen(self) -> None:
        """Take `finish` back, for a copy that nobody can have used."""
        with self._db.transaction():
            self._db.run("UPDATE facts SET name = ? WHERE name = ?", [_INCOMING, _COPIED_FROM])

    def _check_free_for(self, origin: str) -> None:
        facts, place = self._facts(), self._db.place
        if facts.get(_IDENTITY) == origin:
            raise InvalidInput(f"{place} is this memory itself. Name an empty database.")
        if facts.get(_INCOMING, origin) != origin:
            raise InvalidInput(f"{place} holds an unfinished copy of another memory. Finish that, or name another.")
        self.check_vacant()

    def _tables(self, source: "RecordCopier") -> list[schema.Table]:
        left_out = _NOT_AS_TABLES + (() if self._db.is_shared and source._db.is_shared else _VECTORS)
        return [table for table in schema.tables() if table.name not in left_out]

    def _clear(self) -> None:
        names = [table.name for table in reversed(schema.tables()) if table.name != "facts"]
        with self._db.transaction():
            if self._db.is_shared:
                self._db.run(f"TRUNCATE {', '.join(names)}")
            else:
                for name in names:
                    self._db.run(f"DELETE FROM {name}")

    def _facts(self) -> dict[str, str]:
        return dict(self._db.rows("SELECT name, value FROM facts"))

    def _shared_facts(self) -> dict[str, str]:
        return {name: value for name, value in self._facts().items() if name not in _OWN_FACTS}
