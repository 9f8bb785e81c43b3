"""Tables of derived data: how one is declared, how its rows tie to messages, and plain reads and writes of it.

The declarations are in `quoth.derived.kinds`, and are passed to the store by whatever needs them.
"""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from quoth.core.records import Message
from quoth.store.codec import pack, unpack
from quoth.store.database import Database, Row
from quoth.store.refs import unused_ref

# In all conditions, `t` is the row. In those of visibility, `{kinds}` is the list of shared kinds of conversation.
ALWAYS, NEVER = "TRUE", "FALSE"


def in_shared_conversation(id: str) -> str:
    return f"EXISTS (SELECT 1 FROM conversations vc WHERE vc.id = {id} AND vc.shared_as IN ({{kinds}}))"


def in_shared_message(id: str) -> str:
    return f"EXISTS (SELECT 1 FROM messages vm WHERE vm.id = {id} AND {in_shared_conversation('vm.conversation_id')})"


def _in_trash(message_id: str) -> str:
    return f"""EXISTS (SELECT 1 FROM messages tm JOIN conversations tc ON tc.id = tm.conversation_id
                       WHERE tm.id = {message_id} AND tc.trashed_at IS NOT NULL)"""


class Erased(NamedTuple):
    """What a forget takes out of the record, by id."""

    space_id: int
    messages: Collection[int]
    # The conversations that lose messages, and those that go whole.
    touched: Collection[int]
    emptied: Collection[int]


class Origin:
    """How a table's rows tie to the messages that they came from. In this base class, nothing ties them."""

    # The rows that an agent may see.
    visible = NEVER
    # The rows that may hold a message's words with no link to it. A forget searches them for copies.
    unlinked = ALWAYS
    # The rows that `DerivedRows.find` leaves out, since their messages are in the trash.
    trashed = NEVER

    def reached(self, db: Database, table: "DerivedTable", erased: Erased) -> Iterable[Row]:
        """The keys of the rows that go with what is erased."""
        return ()


class FromMessage(Origin):
    """A row names its message in `message_id`, and goes with it."""

    visible = in_shared_message("t.message_id")
    unlinked = "message_id IS NULL"
    trashed = _in_trash("t.message_id")

    def reached(self, db: Database, table: "DerivedTable", erased: Erased) -> Iterable[Row]:
        keys = ", ".join(table.key.split())
        return db.among(f"SELECT {keys} FROM {table.name} WHERE message_id IN (...)", [], erased.messages)


class FromMessages(Origin):
    """The table `links` has a `message_id` for each message of a row, and its id in `column`. It goes with any one."""

    def __init__(self, links: str, column: str, *, optional: bool = False) -> None:
        """Unless messages are `optional`, a check reports a row that has none."""
        self.links, self.column, self.optional = links, column, optional
        listed = f"SELECT 1 FROM {links} vl WHERE vl.{column} = t.id"
        self.visible = f"NOT EXISTS ({listed} AND NOT {in_shared_message('vl.message_id')})"
        self.unlinked = f"NOT EXISTS ({listed})"
        self.trashed = f"EXISTS ({listed} AND {_in_trash('vl.message_id')})"

    def reached(self, db: Database, table: "DerivedTable", erased: Erased) -> Iterable[Row]:
        return db.among(f"SELECT {self.column} FROM {self.links} WHERE message_id IN (...)", [], erased.messages)


class FromPrompt(FromMessages):
    """A cached answer. One that lists no messages, such as the curator's, goes with any message of its space."""

    def __init__(self, links: str, column: str) -> None:
        super().__init__(links, column, optional=True)
        self._unlisted = self.unlinked
        self.visible, self.unlinked = NEVER, ALWAYS

    def reached(self, db: Database, table: "DerivedTable", erased: Erased) -> Iterable[Row]:
        if erased.messages:
            yield from super().reached(db, table, erased)
            yield from db.rows(
                f"SELECT id FROM {table.name} t WHERE space_id = ? AND {self._unlisted}", [erased.space_id]
            )


class FromConversation(Origin):
    """A row goes with its `conversation_id`. Unless it is `automatic`, it also goes with any message there."""

    def reached(self, db: Database, table: "DerivedTable", erased: Erased) -> Iterable[Row]:
        sql = f"SELECT id FROM {table.name} WHERE conversation_id IN (...)"
        # An agent wrote it with the whole conversation in view.
        return [*db.among(f"{sql} AND automatic = 0", [], erased.touched), *db.among(sql, [], erased.emptied)]


class FromMessageOrConversation(FromMessage):
    """A row goes with its `message_id`, and with its `conversation_id`. Either may be missing."""

    def reached(self, db: Database, table: "DerivedTable", erased: Erased) -> Iterable[Row]:
        yield from super().reached(db, table, erased)
        yield from db.among(f"SELECT id FROM {table.name} WHERE conversation_id IN (...)", [], erased.emptied)


class FromEvidence(Origin):
    """A row goes with the last row of `evidence` that supports it. Those have its id in `column`."""

    def __init__(self, evidence: str, column: str) -> None:
        self._supporting = f"""SELECT {column}, message_id, conversation_id FROM {evidence}
                               WHERE space_id = ? AND action <> 'contradict'"""
        self.unlinked = f"NOT EXISTS (SELECT 1 FROM {evidence} WHERE {column} = t.id AND message_id IS NOT NULL)"

    def reached(self, db: Database, table: "DerivedTable", erased: Erased) -> Iterable[Row]:
        messages, emptied = set(erased.messages), set(erased.emptied)
        rows = db.rows(self._supporting, [erased.space_id])
        kept = {id for id, message, conversation in rows if message not in messages and conversation not in emptied}
        return {(id,) for id, *_ in rows if id not in kept}


class DerivedTable(NamedTuple):
    """One table of a kind of derived data. Several columns are named in one string, with spaces between them."""

    name: str
    origin: Origin = Origin()
    # Its text columns. A row goes if its `words` hold forgotten text; `labels` that hold it are cleared instead.
    words: str = ""
    labels: str = ""
    wordless: str = ""
    key: str = "id"
    # The table that owns these rows, and the column with the owner's id. Forgotten words take the owner along.
    part_of: tuple[str, str] | None = None
    # What a forget's counts call its rows, in the plural. Without it they are not counted.
    noun: str | None = None
    # The first letter of its `ref` column.
    letter: str | None = None
    # The rows that an agent may see, if not those that the origin allows.
    visible: str | None = None
    # For a check: what is wrong with a row, and a query for the ids of such rows.
    invariants: tuple[tuple[str, str], ...] = ()


def unchanged_ids(db: Database, space_id: int, messages: Sequence[Message]) -> list[int] | None:
    """The ids of messages that were read a while ago, or None if one of them was edited or deleted since."""
    texts = {each.ref: each.text for each in messages}
    rows = db.among("SELECT id, ref, text FROM messages WHERE space_id = ? AND ref IN (...)", [space_id], texts)
    ids = [id for id, ref, text in rows if unpack(text) == texts[ref]]
    return ids if len(ids) == len(texts) else None


class DerivedRows:
    """Writes and reads any declared table, for a kind that needs no queries of its own."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, table: DerivedTable, space_id: int, sources: Sequence[Message], **values: Any) -> int | None:
        """Store a row, with a new ref if the table has refs. Returns its id, or None if a source changed meanwhile."""
        db, origin = self._db, table.origin
        if (message_ids := unchanged_ids(db, space_id, sources)) is None:
            return None
        row = {column: _packed(value) for column, value in values.items()}
        if table.letter:
            row["ref"] = unused_ref(db, table.name, table.letter)
        if isinstance(origin, FromMessage):
            (row["message_id"],) = message_ids
        id = db.insert(table.name, space_id=space_id, **row)
        if isinstance(origin, FromMessages):
            sql = f"INSERT INTO {origin.links} (space_id, message_id, {origin.column}) VALUES (?, ?, ?)"
            db.run_many(sql, [(space_id, message_id, id) for message_id in message_ids])
        return id

    def find(self, table: DerivedTable, space_id: int, columns: str, **equal: Any) -> list[dict[str, Any]]:
        """These columns of the rows that have these values, in key order. None that was made from the trash."""
        names, where = columns.split(), "".join(f" AND {column} = ?" for column in equal)
        order = ", ".join(table.key.split())
        sql = f"""SELECT {", ".join(names)} FROM {table.name} t
                  WHERE space_id = ?{where} AND NOT {table.origin.trashed} ORDER BY {order}"""
        return [
            {name: unpack(value) if isinstance(value, str) else value for name, value in zip(names, row, strict=True)}
            for row in self._db.rows(sql, [space_id, *map(_packed, equal.values())])
        ]


def _packed(value: Any) -> Any:
    return pack(value) if isinstance(value, str) else value
