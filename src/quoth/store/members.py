"""Rosters: who is in each group."""

from typing import NamedTuple

from quoth.core.rosters import Membership, State
from quoth.core.times import instant
from quoth.store.codec import pack, unpack
from quoth.store.database import Database
from quoth.store.lookups import LiveLookups
from quoth.store.people import AliasTable, HandleKey

# An import does not say which author is a bot, so that is read from this many of its last messages.
_RECENT = 200


class RosterRow(NamedTuple):
    """One handle's place in one conversation."""

    name: str | None = None
    named_at: int | None = None
    role: str | None = None
    state: State = "spoke"
    state_at: int | None = None
    active_at: int | None = None


class RosterEntry(NamedTuple):
    author_id: str | None
    row: RosterRow


_COLUMNS = ", ".join(RosterRow._fields)


class RosterTable:
    def __init__(self, db: Database) -> None:
        self._db = db
        self.aliases = AliasTable(db)
        self.live = LiveLookups(db)

    def row(self, conversation_id: int, handle_id: int) -> RosterRow | None:
        sql = f"SELECT {_COLUMNS} FROM members WHERE conversation_id = ? AND handle_id = ?"
        row = self._db.row(sql, [conversation_id, handle_id])
        return _roster_row(*row) if row else None

    def save(self, space_id: int, conversation_id: int, handle_id: int, row: RosterRow) -> None:
        self._db.run(
            f"INSERT INTO members (space_id, conversation_id, handle_id, {_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
            " ON CONFLICT (conversation_id, handle_id) DO UPDATE SET "
            + ", ".join(f"{column} = excluded.{column}" for column in RosterRow._fields),
            [space_id, conversation_id, handle_id, *row._replace(name=pack(row.name), role=pack(row.role))],
        )

    def everyone(self, conversation_id: int) -> list[RosterEntry]:
        """The authors that an import brought, then all who spoke, joined or left live."""
        imported = self._db.rows(
            """SELECT h.author_id, h.name, h.named_at FROM participants p JOIN handles h ON h.id = p.handle_id
               WHERE p.conversation_id = ?
               AND NOT EXISTS (
                   SELECT 1 FROM members m WHERE m.conversation_id = p.conversation_id AND m.handle_id = h.id)
               AND h.id NOT IN (
                   SELECT handle_id FROM (
                       SELECT handle_id, role FROM messages WHERE conversation_id = ? ORDER BY position DESC LIMIT ?
                   ) recent WHERE role = 'assistant' AND handle_id IS NOT NULL)""",
            [conversation_id, conversation_id, _RECENT],
        )
        live = self._db.rows(
            f"SELECT h.author_id, {', '.join(f'm.{column}' for column in RosterRow._fields)}"
            " FROM members m JOIN handles h ON h.id = m.handle_id WHERE m.conversation_id = ?",
            [conversation_id],
        )
        return [RosterEntry(unpack(id), RosterRow(unpack(name), active_at=time)) for id, name, time in imported] + [
            RosterEntry(unpack(id), _roster_row(*rest)) for id, *rest in live
        ]

    def export(self, space: str, space_id: int) -> list[Membership]:
        """Every roster of a space, those in the trash too."""
        rows = self._db.rows(
            "SELECT c.source_id, c.ref, c.trashed_at, h.author_id,"
            f" {', '.join(f'm.{each}' for each in RosterRow._fields)}"
            " FROM members m JOIN handles h ON h.id = m.handle_id JOIN conversations c ON c.id = m.conversation_id"
            " WHERE m.space_id = ? AND (h.author_id IS NOT NULL OR m.name IS NOT NULL) ORDER BY c.id, h.id",
            [space_id],
        )
        return [
            Membership(
                space=space,
                conversation=unpack(chat),
                conversation_ref=ref,
                trashed=trashed_at is not None,
                id=unpack(id),
                name=unpack(name),
                named_at=instant(named_at),
                role=unpack(role),
                state=state,
                state_at=instant(state_at),
                active_at=instant(active_at),
            )
            for chat, ref, trashed_at, id, name, named_at, role, state, state_at, active_at in rows
        ]

    def groups(self, space_id: int) -> list[str]:
        """The ids of the live conversations that have members."""
        sql = """SELECT source_id FROM conversations c WHERE space_id = ? AND trashed_at IS NULL
                 AND EXISTS (SELECT 1 FROM members m WHERE m.conversation_id = c.id) ORDER BY source_id"""
        return [unpack(id) for id in self._db.column(sql, [space_id])]

    def knows(self, space_id: int, author_id: str) -> bool:
        """Whether any source has shown this id."""
        sql = "SELECT 1 FROM handles WHERE space_id = ? AND author_id = ? LIMIT 1"
        return bool(self._db.value(sql, [space_id, pack(author_id)]))

    def has_written(self, space_id: int, author_id: str) -> bool:
        """Whether a message from this id is stored, from any source."""
        sql = """SELECT 1 FROM handles h JOIN participants p ON p.handle_id = h.id
                 WHERE h.space_id = ? AND h.author_id = ? LIMIT 1"""
        return bool(self._db.value(sql, [space_id, pack(author_id)]))

    def any_blocked(self, space_id: int, keys: list[HandleKey]) -> bool:
        """Whether one of these senders was blocked, in whichever source."""
        sql = "SELECT 1 FROM handles WHERE blocked = 1 AND space_id = ? AND lookup IN (...)"
        return bool(self._db.among(sql, [space_id], {key.lookup for key in keys}))

    def is_owner(self, space_id: int, key: HandleKey) -> bool:
        sql = """SELECT p.is_owner FROM handles h JOIN people p ON p.id = h.person_id
                 WHERE h.space_id = ? AND h.source = ? AND h.lookup = ?"""
        return bool(self._db.value(sql, [space_id, pack(key.source), key.lookup]))

    def unname(self, conversation_id: int, handle_id: int) -> None:
        """Remove the name and the place that a sender's turns gave them. They still make their chat a group."""
        self._db.run(
            """UPDATE members SET name = NULL, named_at = NULL, active_at = NULL,
                   state = CASE state WHEN 'spoke' THEN 'erased' ELSE state END
               WHERE conversation_id = ? AND handle_id = ? AND state <> 'joined'""",
            [conversation_id, handle_id],
        )
        self._db.run(
            """UPDATE handles SET name = NULL, named_at = NULL
               WHERE id = ? AND NOT EXISTS (SELECT 1 FROM members WHERE handle_id = handles.id AND name IS NOT NULL)
               AND NOT EXISTS (SELECT 1 FROM participants WHERE handle_id = handles.id)""",
            [handle_id],
        )


def _roster_row(
    name: str | None, named_at: int | None, role: str | None, state: State, state_at: int | None, active_at: int | None
) -> RosterRow:
    return RosterRow(unpack(name), named_at, unpack(role), state, state_at, active_at)
