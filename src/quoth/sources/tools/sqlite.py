"""Another program's SQLite database, read without changing it, holding up its writer or leaving a file beside it."""

import re
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING

from quoth.core.errors import Unreadable
from quoth.sources.files import File, scratch_copy

if TYPE_CHECKING:
    from sqlite3 import Connection

_SIGNATURE = b"SQLite format 3\0"
_CREATE_TABLE = re.compile(rb"""CREATE TABLE (?:IF NOT EXISTS )?["'`\[]?(\w+)""", re.IGNORECASE)


def is_database(file: File) -> bool:
    return file.head.startswith(_SIGNATURE)


def has_tables(file: File, *names: str) -> bool:
    """Whether the file is a database with all these tables. Holds for a cut-off file, and never raises."""
    if not is_database(file):
        return False
    wanted = {name.lower() for name in names}
    if wanted <= {name.decode().lower() for name in _CREATE_TABLE.findall(file.head)}:
        return True
    import sqlite3

    # The schema can lie past the head, or in the log alone. `immutable` takes no lock, but ignores the log.
    with suppress(sqlite3.Error, Unreadable, UnicodeError):
        if file.path:
            with closing(sqlite3.connect(f"{file.path.as_uri()}?immutable=1", uri=True)) as database:
                if found := tables(database):
                    return wanted <= found
        with open_database(file) as database:
            return wanted <= tables(database)
    return False


def side_files(file: File) -> list[File]:
    """What SQLite keeps beside a database: a source's `companions`."""
    return [found for ending in ("-wal", "-journal", "-shm") if (found := file.folder.file(file.name + ending))]


@contextmanager
def open_database(file: File) -> Iterator["Connection"]:
    """A read-only connection to a private copy, with the changes that are still in the write-ahead log.

    Rows are `sqlite3.Row`. A database error that leaves the block becomes Unreadable.
    """
    if not is_database(file):
        raise Unreadable("this is not a SQLite database, or it is encrypted; check that it is the right file")
    logs = [each for each in side_files(file) if not each.name.endswith("-shm")]
    with scratch_copy(file, *logs) as copy, _connected(copy.as_uri()) as database:
        yield database


@contextmanager
def open_tables(file: File, names: Collection[str]) -> Iterator["Connection"]:
    """As `open_database`, for one that is large or holds logins: no other table can be read, and it is not copied.

    Only a database in a zip, or one whose log has to be recovered first, needs the copy.
    """
    import sqlite3

    def authorize(action: int, table: str | None, *_: str | None) -> int:
        is_barred = action == sqlite3.SQLITE_READ and (table or "").lower() not in (*names, "sqlite_master")
        return sqlite3.SQLITE_DENY if is_barred else sqlite3.SQLITE_OK

    # Without `immutable`, even a reader would make a log and leave it there.
    mode = {(): "immutable=1", ("-wal", "-shm"): "mode=ro"}.get(
        tuple(each.name.removeprefix(file.name) for each in side_files(file))
    )
    with _connected(f"{file.path.as_uri()}?{mode}") if file.path and mode else open_database(file) as database:
        database.set_authorizer(authorize)
        database.execute("BEGIN")
        yield database


@contextmanager
def _connected(uri: str) -> Iterator["Connection"]:
    import sqlite3

    try:
        with closing(sqlite3.connect(uri, uri=True)) as database:
            database.row_factory = sqlite3.Row
            database.text_factory = lambda raw: raw.decode("utf-8", "replace")
            database.execute("PRAGMA trusted_schema = OFF")
            database.execute("PRAGMA query_only = ON")
            yield database
    # A damaged schema can put bytes that are not UTF-8 into SQLite's own message.
    except (sqlite3.Error, UnicodeDecodeError) as error:
        raise Unreadable(
            f"the database cannot be read ({error}); quit the program that writes it, then try again"
        ) from error


def tables(database: "Connection") -> set[str]:
    """The names of the tables, in lower case."""
    return {str(row[0]).lower() for row in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}


def columns(database: "Connection", table: str) -> set[str]:
    """The names of a table's columns, which differ between a program's versions. Empty if there is no such table."""
    return {row[0] for row in database.execute("SELECT name FROM pragma_table_info(?)", (table,))}
