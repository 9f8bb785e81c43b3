"""A vault's index: a SQLite file of its own, never part of the record, and safe to delete at any time."""

import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from quoth.core.errors import Busy, QuothError
from quoth.core.files import private_folder
from quoth.core.version import __version__
from quoth.store.codec import pack, unpack

_TABLES = {
    "notes": """(id INTEGER PRIMARY KEY, path TEXT NOT NULL, version TEXT NOT NULL, template INTEGER NOT NULL,
        ref TEXT NOT NULL, type TEXT, summary TEXT, tags TEXT NOT NULL, degree INTEGER NOT NULL)""",
    "files": "(id INTEGER PRIMARY KEY, path TEXT NOT NULL, stamp INTEGER, problem TEXT)",
    "texts": "(id INTEGER PRIMARY KEY, cites TEXT NOT NULL, terms TEXT NOT NULL, body TEXT NOT NULL)",
    "terms": "(term TEXT, note INTEGER, weight INTEGER NOT NULL, PRIMARY KEY (term, note)) WITHOUT ROWID",
    "links": """(source INTEGER, relation TEXT, written TEXT, name TEXT NOT NULL, target INTEGER,
        walked INTEGER NOT NULL, PRIMARY KEY (source, relation, written)) WITHOUT ROWID""",
    "vectors": "(id INTEGER PRIMARY KEY, version TEXT NOT NULL, model TEXT NOT NULL, data BLOB NOT NULL)",
}
_INDEXES = (
    "links_by_name ON links (name)",
    "links_by_target ON links (target, walked)",
    "citing ON texts (cites) WHERE cites <> ''",
)
# Another release may read notes in another way, so it starts afresh.
_LAYOUT = zlib.crc32(repr((__version__, _TABLES, _INDEXES)).encode()) >> 1
_PRAGMAS = ("secure_delete = ON", "synchronous = NORMAL", "cache_size = -128000", "temp_store = MEMORY")
_LIST_SIZE = 500
# The tables without the notes in `temp.hidden`. A temporary view comes before a table of its name.
_WITHOUT_HIDDEN = {
    "notes": """SELECT id, path, version, template, ref, type, summary, tags,
        degree - coalesce((SELECT lost FROM lost_links WHERE note = id), 0) AS degree
        FROM main.notes WHERE id NOT IN hidden""",
    "texts": "SELECT * FROM main.texts WHERE id NOT IN hidden",
    "terms": "SELECT * FROM main.terms WHERE note NOT IN hidden",
    "links": "SELECT * FROM main.links WHERE source NOT IN hidden AND (target IS NULL OR target NOT IN hidden)",
}
_LOST_LINKS = """INSERT INTO lost_links SELECT note, count(*) FROM (
    SELECT target AS note, source FROM links WHERE source IN hidden AND walked
    UNION SELECT source, target FROM links WHERE target IN hidden AND walked = 1) GROUP BY note"""
# Each starts with a note's id. A text's list of terms is in no fixed order.
_COMPARED = ("* FROM notes", "id, cites, body, length(terms) FROM texts", "note, * FROM terms", "* FROM links")
_DISK_ERRORS = (
    sqlite3.SQLITE_READONLY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_PERM,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
)


class IndexDamaged(QuothError):
    """The file is not a sound index."""


class IndexUnwritable(QuothError):
    """The disk does not let the index be kept."""


class NoteRow(NamedTuple):
    id: int
    path: str
    version: str
    template: bool
    ref: str
    type: str | None
    summary: str | None
    tags: tuple[str, ...]
    degree: int = 0


class LinkRow(NamedTuple):
    """`name` is what a file must be called to be the target. Questions follow only the links that are `walked`."""

    source: int
    relation: str
    written: str
    name: str
    target: int | None = None
    walked: bool = False


class Arc(NamedTuple):
    """An edge by the ids of its ends."""

    source: int
    relation: str
    target: int


class NoteIndex:
    """A connection to the index, for one thread at a time. Without a path it lives in memory."""

    def __init__(self, path: Path | None = None, wait: float = 0) -> None:
        try:
            if path and not path.exists():
                private_folder(path.parent)
        except OSError as error:
            raise IndexUnwritable(str(error.strerror)) from error
        with _translated_errors():
            self._db = sqlite3.connect(path or ":memory:", timeout=wait, isolation_level=None, check_same_thread=False)

    def prepare(self) -> None:
        """Make the tables, unless they are there in this layout."""
        for pragma in _PRAGMAS:
            self._rows(f"PRAGMA {pragma}")
        if self._rows("PRAGMA user_version") != [(_LAYOUT,)]:
            with self.transaction():
                if self._rows("PRAGMA user_version") != [(_LAYOUT,)]:
                    self._create(drop=_TABLES)

    def copy_from(self, path: Path) -> None:
        with _translated_errors(), closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as source:
            # Reading takes the lock. Without it the copy would wait for a writer for ever.
            source.executescript("BEGIN; SELECT count(*) FROM sqlite_master")
            source.backup(self._db)

    def verify(self) -> None:
        if (fault := self._rows("PRAGMA integrity_check(1)")[0][0]) != "ok":
            raise IndexDamaged(fault.splitlines()[-1])

    def digests(self) -> dict[str, int]:
        """By path, a checksum of all that is held of a note but its vector. What belongs to no note goes by its id."""
        sums: dict[int, int] = defaultdict(int)
        with _translated_errors():
            for held in _COMPARED:
                for row in self._db.execute(f"SELECT {held}"):
                    sums[row[0]] += zlib.crc32(ascii(row).encode())
        paths = dict(self._rows("SELECT id, path FROM notes"))
        return {unpack(paths.get(id)) or f"the note with id {id}": digest for id, digest in sums.items()}

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def transaction(self, write: bool = True) -> Iterator[None]:
        """A transaction, to write or only to read. They nest."""
        if self._db.in_transaction:
            yield
            return
        with _translated_errors():
            self._db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            try:
                yield
                self._db.commit()
            finally:
                self._db.rollback()

    def citations(self) -> dict[int, list[str]]:
        """The refs that each note cites, where it cites any."""
        return {id: cites.split() for id, cites in self._rows("SELECT id, cites FROM texts WHERE cites <> ''")}

    @contextmanager
    def without(self, hidden: Collection[int]) -> Iterator[None]:
        """Inside, the index reads as if it had neither these notes nor links to them. Only vectors can be written."""
        if not hidden:
            yield
            return
        try:
            with self.transaction(write=False):
                self._rows("CREATE TEMP TABLE hidden (id INTEGER PRIMARY KEY)")
                self._rows("CREATE TEMP TABLE lost_links (note INTEGER PRIMARY KEY, lost INTEGER)")
                self._many("INSERT INTO hidden VALUES (?)", [(id,) for id in hidden])
                self._rows(_LOST_LINKS)
                for table, rows in _WITHOUT_HIDDEN.items():
                    self._rows(f"CREATE TEMP VIEW {table} AS {rows}")
            yield
        finally:
            for kind, name in self._rows("SELECT type, name FROM sqlite_temp_master"):
                self._rows(f"DROP {kind} temp.{name}")

    def clear(self) -> None:
        """Drop all but the vectors, which are slow to make and say which version they belong to."""
        self._create(drop=_TABLES.keys() - {"vectors"})

    def stamps(self, ids: Collection[int] | None = None) -> dict[str, int | None]:
        """The files' stamps by path. None marks a file that must be read again whatever its stamp."""
        return {unpack(path): stamp for path, stamp in self._of("SELECT path, stamp FROM files", ids)}

    def stamp(self, id: int, path: str, stamp: int | None, problem: str | None) -> None:
        self._rows("INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?)", [id, pack(path), stamp, pack(problem)])

    def problems(self) -> list[str]:
        return sorted(unpack(text) for (text,) in self._rows("SELECT problem FROM files WHERE problem IS NOT NULL"))

    def add(self, note: NoteRow, body: str, cites: Sequence[str]) -> None:
        row = note._replace(path=pack(note.path), type=pack(note.type), summary=pack(note.summary))
        self._rows("INSERT INTO notes VALUES (?, ?, ?, ?, ?, ?, ?, ?, 0)", [*row[:7], pack(" ".join(note.tags))])
        self._rows("INSERT INTO texts VALUES (?, ?, '', ?)", [note.id, " ".join(cites), pack(body)])

    def add_terms(self, weights: Mapping[int, Mapping[str, int]]) -> None:
        """Store each note's terms and weights. Terms hold no line feed, and nothing that needs packing."""
        self._many("UPDATE texts SET terms = ? WHERE id = ?", [("\n".join(each), id) for id, each in weights.items()])
        holders = defaultdict(list)
        for id in sorted(weights):
            for term, weight in weights[id].items():
                holders[term].append((term, id, weight))
        # In the table's own order, which touches each page once.
        self._many("INSERT INTO terms VALUES (?, ?, ?)", chain.from_iterable(holders[term] for term in sorted(holders)))

    def remove(self, id: int) -> list[int]:
        """Remove a note, and return the notes that it linked to."""
        targets = self._rows("SELECT target FROM links WHERE source = ? AND walked", [id])
        for (terms,) in self._rows("SELECT terms FROM texts WHERE id = ?", [id]):
            self._many("DELETE FROM terms WHERE term = ? AND note = ?", [(term, id) for term in terms.split("\n")])
        self._rows("DELETE FROM links WHERE source = ?", [id])
        for table in ("notes", "files", "texts", "vectors"):
            self._rows(f"DELETE FROM {table} WHERE id = ?", [id])
        return [target for (target,) in targets]

    def put_links(self, links: Iterable[LinkRow]) -> None:
        rows = ((source, pack(a), pack(b), pack(c), target, walked) for source, a, b, c, target, walked in links)
        self._many("INSERT OR REPLACE INTO links VALUES (?, ?, ?, ?, ?, ?)", rows)

    def links_named(self, names: Iterable[str]) -> list[LinkRow]:
        rows = self._among("SELECT * FROM links WHERE name IN (...)", [pack(name) for name in names])
        return [LinkRow(source, unpack(a), unpack(b), unpack(c), *rest) for source, a, b, c, *rest in rows]

    def count_degrees(self, ids: Iterable[int]) -> None:
        self._many(
            "UPDATE notes SET degree = (SELECT count(*) FROM (SELECT target FROM links WHERE source = :id AND walked"
            " UNION SELECT source FROM links WHERE target = :id AND walked = 1)) WHERE id = :id",
            ({"id": id} for id in ids),
        )

    def notes(self, ids: Collection[int] | None) -> dict[int, NoteRow]:
        return {
            id: NoteRow(
                id,
                unpack(path),
                version,
                template,
                ref,
                unpack(kind),
                unpack(summary),
                (*unpack(tags).split(),),
                degree,
            )
            for id, path, version, template, ref, kind, summary, tags, degree in self._of("SELECT * FROM notes", ids)
        }

    def text(self, id: int) -> tuple[str, list[str]]:
        """A note's body and the refs that it cites."""
        rows = self._rows("SELECT body, cites FROM texts WHERE id = ?", [id])
        return (unpack(rows[0][0]), rows[0][1].split()) if rows else ("", [])

    def with_term(self, term: str) -> dict[int, int]:
        """The notes that have a term, with its weight in each."""
        return dict(self._rows("SELECT note, weight FROM terms WHERE term = ?", [term]))

    def with_any_term(self, terms: Collection[str]) -> list[tuple[str, int]]:
        return self._among("SELECT term, note FROM terms WHERE term IN (...)", terms)

    def arcs(self, ids: Collection[int], *, walked: bool, relations: Sequence[str] = ()) -> set[Arc]:
        """The edges from and to these notes: all, or only those that are walked, or only some relations."""
        where = "walked = 1" if walked else "target != source"
        if relations:
            where += f" AND relation IN ({','.join('?' * len(relations))})"
        select = f"SELECT source, relation, target FROM links WHERE {where} AND"
        rows = [row for end in ("source", "target") for row in self._among(f"{select} {end} IN (...)", ids, relations)]
        return {Arc(source, unpack(relation), target) for source, relation, target in rows}

    def best_connected(self, limit: int) -> list[int]:
        sql = "SELECT id FROM notes WHERE NOT template ORDER BY degree DESC, path LIMIT ?"
        return [id for (id,) in self._rows(sql, [min(limit, 1 << 30)])]

    def size(self) -> int:
        """The notes that are not templates."""
        return int(self._rows("SELECT count(*) FROM notes WHERE NOT template")[0][0])

    def link_counts(self) -> tuple[int, int]:
        """Edges, and links that lead to no note."""
        edges = "SELECT count(*) FROM (SELECT DISTINCT source, relation, target FROM links WHERE target != source)"
        return self._rows(edges)[0][0], self._rows("SELECT count(*) FROM links WHERE target IS NULL")[0][0]

    def vectors(self, model: str) -> dict[int, bytes | None]:
        """For each note that is not a template, what this model made of it."""
        join = "LEFT JOIN vectors v ON v.id = n.id AND v.version = n.version AND v.model = ?"
        return dict(self._rows(f"SELECT n.id, v.data FROM notes n {join} WHERE NOT n.template", [model]))

    def has_vectors(self) -> bool:
        return bool(self._rows("SELECT 1 FROM vectors LIMIT 1"))

    def put_vectors(self, model: str, made: Iterable[tuple[NoteRow, bytes]]) -> None:
        """Store vectors, but not those of a note that has changed in the meantime."""
        if rows := [(model, data, note.id, note.version) for note, data in made]:
            with self.transaction():
                self._many(
                    "INSERT OR REPLACE INTO vectors SELECT id, version, ?, ? FROM notes WHERE id = ? AND version = ?",
                    rows,
                )

    def drop_stale_vectors(self) -> None:
        self._rows("DELETE FROM vectors WHERE (id, version) NOT IN (SELECT id, version FROM notes)")

    def _create(self, drop: Iterable[str]) -> None:
        for table in drop:
            self._rows(f"DROP TABLE IF EXISTS {table}")
            self._rows(f"CREATE TABLE {table} {_TABLES[table]}")
        for index in _INDEXES:
            self._rows(f"CREATE INDEX {index}")
        self._rows(f"PRAGMA user_version = {_LAYOUT}")

    def _of(self, select: str, ids: Collection[int] | None) -> list[Any]:
        return self._rows(select) if ids is None else self._among(f"{select} WHERE id IN (...)", ids)

    def _among(self, sql: str, values: Collection[Any], params: Sequence[Any] = ()) -> list[Any]:
        listed, found = list(values), []
        for start in range(0, len(listed), _LIST_SIZE):
            part = listed[start : start + _LIST_SIZE]
            found += self._rows(sql.replace("(...)", f"({','.join('?' * len(part))})"), [*params, *part])
        return found

    def _rows(self, sql: str, params: Sequence[Any] = ()) -> list[Any]:
        with _translated_errors():
            return self._db.execute(sql, params).fetchall()

    def _many(self, sql: str, rows: Iterable[Any]) -> None:
        with _translated_errors():
            self._db.executemany(sql, rows)


@contextmanager
def _translated_errors() -> Iterator[None]:
    """Turn SQLite's errors into `Busy`, `IndexUnwritable` or `IndexDamaged`."""
    try:
        yield
    except (sqlite3.Error, UnicodeDecodeError) as error:  # The second: SQLite's message quotes a damaged schema.
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            raise Busy("Another process is writing the vault's index. Try again.") from error
        raise (IndexUnwritable if code in _DISK_ERRORS else IndexDamaged)(str(error)) from error
