"""Preferences with their evidence, and the profile fields."""

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, NamedTuple

from quoth.store.codec import pack, unpack
from quoth.store.database import Database, Row

# Every hook loads the store, and few need these.
if TYPE_CHECKING:
    from quoth.core.profile import Action, Category, FieldName, Learned

_COLUMNS = ("name", "category", "value", "source", "confidence", "sightings", "first_seen", "last_seen", "stated_at")
_SELECT = f"SELECT id, {', '.join(_COLUMNS)} FROM preferences WHERE space_id = ?"


class PreferenceRow(NamedTuple):
    """A preference as it is stored: `confidence` is that at `last_seen`."""

    key: str
    category: "Category"
    value: str
    source: "Learned"
    confidence: float
    sightings: int
    first_seen: int
    last_seen: int
    # When the owner last stated it, unless it was overruled since.
    stated_at: int | None


class Citation(NamedTuple):
    conversation_id: int | None = None
    message_id: int | None = None


class NewEvidence(NamedTuple):
    """What one call said of a preference."""

    action: "Action"
    source: "Learned"
    time: int
    filed_by: str
    project: str | None


class EvidenceRow(NamedTuple):
    """A piece of evidence as it is read back."""

    preference_id: int
    observation: NewEvidence
    conversation_ref: str | None
    message_ref: str | None
    trashed: bool


class PreferenceTable:
    def __init__(self, db: Database) -> None:
        self._db = db

    def all(self, space_id: int) -> dict[int, PreferenceRow]:
        return dict(map(_preference, self._db.rows(_SELECT, [space_id])))

    def by_lookup(self, space_id: int, lookup: str) -> tuple[int, PreferenceRow] | None:
        row = self._db.row(_SELECT + " AND lookup = ?", [space_id, pack(lookup)])
        return _preference(row) if row else None

    def create(self, space_id: int, lookup: str, preference: PreferenceRow) -> int:
        values = dict(zip(_COLUMNS, _packed(preference), strict=True))
        return self._db.insert("preferences", space_id=space_id, lookup=pack(lookup), **values)

    def replace(self, preference_id: int, preference: PreferenceRow) -> None:
        columns = ", ".join(f"{column} = ?" for column in _COLUMNS)
        self._db.run(f"UPDATE preferences SET {columns} WHERE id = ?", [*_packed(preference), preference_id])

    def delete(self, preference_id: int) -> None:
        self._db.run("DELETE FROM preferences WHERE id = ?", [preference_id])

    def mark_deleted(self, space_id: int, preference_id: int) -> None:
        """Remember the messages that it stood on, so that it is not proposed from them again."""
        rows = [(space_id, message_id) for message_id in self.cited_messages(preference_id)]
        self._db.run_many("INSERT INTO deleted_preferences VALUES (?, ?) ON CONFLICT DO NOTHING", rows)

    def delete_proposed(self, proposal_id: int) -> None:
        """A member's preference, which is an accepted proposal. Its messages are remembered in the same way."""
        self._db.run(
            "INSERT INTO deleted_preferences SELECT DISTINCT space_id, message_id FROM proposal_evidence"
            " WHERE proposal_id = ? ON CONFLICT DO NOTHING",
            [proposal_id],
        )
        self._db.run("DELETE FROM proposals WHERE id = ?", [proposal_id])

    def was_deleted(self, message_id: int) -> bool:
        return bool(self._db.value("SELECT 1 FROM deleted_preferences WHERE message_id = ?", [message_id]))

    def absorb(self, kept_id: int, absorbed_id: int) -> None:
        for table in ("preference_evidence", "proposals"):
            self._db.run(f"UPDATE {table} SET preference_id = ? WHERE preference_id = ?", [kept_id, absorbed_id])
        self.delete(absorbed_id)

    def cite(self, space_id: int, preference_id: int, observation: NewEvidence, citations: Iterable[Citation]) -> None:
        packed = observation._replace(filed_by=pack(observation.filed_by), project=pack(observation.project))
        self._db.run_many(
            "INSERT INTO preference_evidence (space_id, preference_id, action, source, time, filed_by, project,"
            " conversation_id, message_id) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [(space_id, preference_id, *packed, *citation) for citation in citations],
        )

    def cited_messages(self, preference_id: int, *, against: bool = False) -> set[int]:
        """The messages that were given as evidence for a preference, or against it."""
        sql = "SELECT message_id FROM preference_evidence WHERE preference_id = ? AND message_id IS NOT NULL AND action"
        return set(self._db.column(f"{sql} {'=' if against else '<>'} 'contradict'", [preference_id]))

    def evidence(self, preference_ids: Collection[int]) -> list[EvidenceRow]:
        """Each preference's evidence, oldest first."""
        rows = self._db.among(
            "SELECT e.preference_id, e.action, e.source, e.time, e.filed_by, e.project, c.ref, m.ref, c.trashed_at"
            " FROM preference_evidence e LEFT JOIN conversations c ON c.id = e.conversation_id"
            " LEFT JOIN messages m ON m.id = e.message_id WHERE e.preference_id IN (...) ORDER BY e.time, e.id",
            [],
            preference_ids,
        )
        return [
            EvidenceRow(
                id, NewEvidence(action, source, time, unpack(by), unpack(project)), ref, message, trashed is not None
            )
            for id, action, source, time, by, project, ref, message, trashed in rows
        ]

    def fields(self, space_id: int) -> dict["FieldName", str]:
        rows = self._db.rows("SELECT name, value FROM profile_fields WHERE space_id = ?", [space_id])
        return {name: unpack(value) for name, value in rows}

    def set_field(self, space_id: int, name: "FieldName", value: str) -> None:
        self._db.run(
            "INSERT INTO profile_fields VALUES (?, ?, ?)"
            " ON CONFLICT (space_id, name) DO UPDATE SET value = excluded.value",
            [space_id, name, pack(value)],
        )

    def clear_field(self, space_id: int, name: "FieldName") -> None:
        self._db.run("DELETE FROM profile_fields WHERE space_id = ? AND name = ?", [space_id, name])


def _preference(row: Row) -> tuple[int, PreferenceRow]:
    id, key, category, value, *rest = row
    return id, PreferenceRow(unpack(key), category, unpack(value), *rest)


def _packed(preference: PreferenceRow) -> PreferenceRow:
    return preference._replace(key=pack(preference.key), value=pack(preference.value))
