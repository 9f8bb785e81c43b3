"""Every text column of the record: whether it can hold someone's words, and how they are removed from it.

The record's own tables are listed here. The rules of derived tables follow from their declarations.
"""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from quoth.store.codec import unpack
from quoth.store.derived import ALWAYS, DerivedTable

_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+')
# Their fields' names are a program's, and are no one's words.
JSON = {("messages", "meta"), ("proposals", "details"), ("imports", "signature")}
_FIELD_NAME = re.compile(r"[a-z_][A-Za-z_]*\d{0,3}")


class Removal(NamedTuple):
    """Deletes rows of a table by their key, or only sets some of their columns."""

    table: str
    key: str = "id"
    assignments: str | None = None

    @property
    def sql(self) -> str:
        change = f"UPDATE {self.table} SET {self.assignments}" if self.assignments else f"DELETE FROM {self.table}"
        return f"{change} WHERE {' = ? AND '.join(self.key.split())} = ?"


class ErasureRule(NamedTuple):
    """What is done about a row whose `columns` hold forgotten text."""

    table: str
    columns: str
    # The columns whose values the removal takes as its key.
    by: str
    removal: Removal
    # The rows that may hold a message's words with no link to it. Others are searched only for a text that is named.
    unlinked: str | None = None


def _cleared(table: str, columns: str, by: str = "id", to: str = "NULL") -> ErasureRule:
    assignments = ", ".join(f"{column} = {to}" for column in columns.split())
    return ErasureRule(table, columns, by, Removal(table, by, assignments))


BOOKMARK = Removal("captures", "space_id transcript")
ALIAS = Removal("aliases", "space_id alias")
_RECORD_RULES = (
    ErasureRule("captures", "transcript position", BOOKMARK.key, BOOKMARK, ALWAYS),
    ErasureRule("aliases", "alias author_id", ALIAS.key, ALIAS),
    _cleared("sessions", "digest room keywords"),
    _cleared("sessions", "given_room"),
    _cleared("members", "name", "conversation_id handle_id"),
    _cleared("members", "role", "conversation_id handle_id"),
    _cleared("imports", "summary")._replace(unlinked=ALWAYS),
    _cleared("imports", "file", to="''"),
    _cleared("imports", "signature", to="ref"),
    _cleared("tokens", "name", to="ref"),
)
# Words that `quoth.admin.forget` removes itself, since each needs a marker or has parts.
HANDLED = {
    "messages": "text author meta",
    "revisions": "text",
    "conversations": "own_title title file_name folder project checkout",
    "handles": "name author_id lookup",
    "people": "name",
    "member_notes": "member_id text",
}
# Names that must stay for their row to work. A check reports them if they hold the text.
KEPT = {
    "conversations": "source_id parent_source_id",
    "messages": "source_id reply_to thread",
    "retracted": "turn_id",
    "exclusions": "name folder",
}
# Refs, hashes, names of programs and words of our own.
_WORDLESS = {
    "facts": "name value",
    "spaces": "name",
    "redirects": "ref target",
    "conversations": "ref source shared_as",
    "sessions": "ref",
    "people": "ref kind",
    "handles": "ref source",
    "imports": "ref hash",
    "messages": "ref kind role filed_by",
    "members": "state",
    "captures": "source",
    "exclusions": "kind",
    "tokens": "ref hash",
    "forgotten_places": "conversation_ref source after_ref kind role handle_ref",
    "vectors": "model",
    "vector_heads": "model",
}


def rules(derived: Sequence[DerivedTable]) -> Iterator[ErasureRule]:
    for table in derived:
        if table.words:
            by = table.part_of[1] if table.part_of else table.key
            removal = Removal(table.part_of[0]) if table.part_of else Removal(table.name, table.key)
            yield ErasureRule(table.name, table.words, by, removal, table.origin.unlinked)
        if table.labels:
            yield _cleared(table.name, table.labels, table.key)
    yield from _RECORD_RULES


def wordless(derived: Sequence[DerivedTable]) -> dict[str, str]:
    """The text columns that hold nobody's words, by table."""
    return _WORDLESS | {table.name: table.wordless for table in derived}


def readings(table: str, column: str, stored: str | None) -> Iterator[str]:
    """What a stored value says: as it is, and with the escapes of any JSON inside it undone."""
    if not stored:
        return
    text = unpack(stored)
    if (table, column) in JSON:
        with suppress(ValueError):
            yield from strings_in(json.loads(text))
            return
    yield text
    if "\\" in text:
        yield unescaped(text)


def unescaped(text: str) -> str:
    """The text with any of JSON's escapes undone."""
    return _ESCAPES.sub(lambda found: str(json.loads(f'"{found[0]}"')), text)


def strings_in(value: Any) -> Iterator[str]:
    """The strings in a JSON value, and keys that are data, as in {"reactions": {"Ana Ruiz": "+1"}}."""
    pending = [value]
    while pending:
        each = pending.pop()
        if isinstance(each, dict):
            pending += [*each.values(), *(key for key in each if not _FIELD_NAME.fullmatch(key))]
        elif isinstance(each, list):
            pending += each
        elif isinstance(each, str):
            yield each
