"""Reads the record's format version, and migrates it."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

from psycopg import sql

from quoth.core.errors import StoreError
from quoth.core.names import random_letters
from quoth.store import migrations
from quoth.store.database import Row
from quoth.store.postgres import receipts
from quoth.store.postgres.connection import Connection
from quoth.store.postgres.dialect import definition, statement

VERSION = "SELECT version FROM quoth_format"
_LOOK = """
    SELECT current_setting('server_encoding'), bool_or(c.relname = 'quoth_format'), count(c.oid), count(n.oid)
    FROM pg_namespace n LEFT JOIN pg_class c ON c.relnamespace = n.oid AND c.relkind = 'r' WHERE n.nspname = $1"""


def version_of(connection: Connection, place: str) -> int:
    """0 until the tables are made."""
    encoding, is_ours, tables, _ = connection.execute(_LOOK, [connection.schema]).fetchall()[0]
    if encoding not in ("UTF8", "SQL_ASCII"):
        raise StoreError(f"The database {place} has the encoding {encoding}. Create it with ENCODING 'UTF8'.")
    if tables and not is_ours:
        raise StoreError(
            f"The schema {connection.schema} of {place} holds another program's tables. Choose another database."
        )
    return int(connection.last_rows(VERSION)[0][0]) if is_ours else 0


def refuse_unfinished_copy(connection: Connection, place: str) -> None:
    if connection.last_rows("SELECT 1 FROM facts WHERE name = 'incoming'"):
        raise StoreError(
            f"{place} holds a copy that is not finished. Run the same `quoth migrate` or `quoth restore` again."
        )


def migrate(connection: Connection, version: int) -> None:
    """Inside a transaction that holds the whole record."""
    if version == 0:
        *_, has_schema = connection.execute(_LOOK, [connection.schema]).fetchall()[0]
        # A user who was given a schema may lack the right to create one, even "if not exists".
        if not has_schema:
            connection.execute(sql.SQL("CREATE SCHEMA {}").format(sql.Identifier(connection.schema)))
        connection.last_rows(f"CREATE TABLE quoth_format AS SELECT 0 AS version; {receipts.TABLE}")
    with connection.allowing(math.inf):
        connection.last_rows(";\n".join(map(definition, migrations.after(version, "postgres"))))
        migrations.derive(version, partial(_rows, connection))
    if version == 0:
        connection.execute("INSERT INTO facts VALUES ('identity', $1)", [random_letters(20)])
    connection.last_rows(f"UPDATE quoth_format SET version = {migrations.latest()}")


def _rows(connection: Connection, query: str, params: Sequence[Any]) -> list[Row]:
    cursor = connection.execute(statement(query), params)
    return cursor.fetchall() if cursor.description else []
