"""Preferences with their evidence, and the profile fields."""

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, NamedTuple

from quoth.core.times import PLACING_SLACK
from quoth.store.codec import pack, unpack
from quoth.store.database import Database, Row

# Every hook loads the store, and few need these.
if TYPE_CHECKING:
    from quoth.core.profile import Action, Category, FieldName, Learned

_COLUMNS = (
    *("name", "category", "value", "source", "confidence", "sightings"),
    *("first_seen", "last_seen", "stated_at", "project"),
)
# An agent may work this long on one prompt.
_LONGEST_TURN = 16 * PLACING_SLACK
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
    # The only project in which it holds.
    project: str | None = None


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

    id: int
    preference_id: int
    observation: NewEvidence
    conversation_id: int | None
    conversation_ref: str | None
    message_id: int | None
    trashed: bool
    # The words that an accepted proposal quoted from the message.
    quote: str | None


class OwnersTurn(NamedTuple):
    id: int
    conversation_id: int
    conversation_ref: str
    text: str
    # Whether its conversation is stored past the time that was asked about, so that no later turn can be missing.
    is_complete: bool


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

    def uncite(self, preference_id: int, proposal_id: int, by: str) -> None:
        """Remove the evidence that accepting a proposal gave."""
        self._db.run(
            "DELETE FROM preference_evidence WHERE preference_id = ? AND filed_by = ? AND action <> 'contradict'"
            " AND message_id IN (SELECT message_id FROM proposal_evidence WHERE proposal_id = ?)",
            [preference_id, pack(by), proposal_id],
        )

    def cited_messages(self, preference_id: int, *, against: bool = False) -> set[int]:
        """The messages that were given as evidence for a preference, or against it."""
        sql = "SELECT message_id FROM preference_evidence WHERE preference_id = ? AND message_id IS NOT NULL AND action"
        return set(self._db.column(f"{sql} {'=' if against else '<>'} 'contradict'", [preference_id]))

    def evidence(self, preference_ids: Collection[int]) -> list[EvidenceRow]:
        """Each preference's evidence, oldest first."""
        rows = self._db.among(
            "SELECT e.id, e.preference_id, e.action, e.source, e.time, e.filed_by, e.project, c.id, c.ref, m.id,"
            " c.trashed_at, (SELECT min(q.quote) FROM proposal_evidence q JOIN proposals p ON p.id = q.proposal_id"
            " WHERE q.message_id = e.message_id AND p.preference_id = e.preference_id)"
            " FROM preference_evidence e LEFT JOIN conversations c ON c.id = e.conversation_id"
            " LEFT JOIN messages m ON m.id = e.message_id WHERE e.preference_id IN (...) ORDER BY e.time, e.id",
            [],
            preference_ids,
        )
        return list(map(_evidence, rows))

    def lacking_messages(self, space_id: int, since: int) -> list[int]:
        """The preferences with evidence from this time on that names no message."""
        sql = "SELECT DISTINCT preference_id FROM preference_evidence WHERE space_id = ? AND message_id IS NULL"
        return self._db.column(f"{sql} AND time >= ?", [space_id, since])

    def tie_to_message(self, evidence_id: int, message_id: int) -> None:
        """Nothing happens if the message has gone meanwhile."""
        self._db.run(
            "UPDATE preference_evidence SET message_id = ?,"
            " conversation_id = (SELECT conversation_id FROM messages WHERE id = ?)"
            " WHERE id = ? AND EXISTS (SELECT 1 FROM messages WHERE id = ?)",
            [message_id, message_id, evidence_id, message_id],
        )

    def turns_before(self, space_id: int, conversation_id: int | None, time: int, most: int) -> list[OwnersTurn]:
        """The owner's last turns up to a time, newest first: in one conversation, or in any that was running then."""
        running = "SELECT conversation_id FROM sessions WHERE space_id = ? AND last_time >= ? AND first_time <= ?"
        ids = [conversation_id] if conversation_id else self._db.column(running, [space_id, time - PLACING_SLACK, time])
        rows = self._db.among(
            "SELECT m.time, m.id, c.id, c.ref, m.text, c.last_time, c.source_id FROM messages m"
            " JOIN conversations c ON c.id = m.conversation_id"
            " LEFT JOIN handles h ON h.id = m.handle_id LEFT JOIN people w ON w.id = h.person_id"
            " WHERE m.kind = 'message' AND m.time <= ? AND m.time >= ? AND c.trashed_at IS NULL"
            " AND (m.role = 'user' AND m.handle_id IS NULL OR m.role <> 'assistant' AND w.is_owner = 1)"
            f" AND m.conversation_id IN (...) ORDER BY m.time DESC, m.id DESC LIMIT {most:d}",
            [time, time - _LONGEST_TURN],
            set(ids),
        )
        # A subagent's prompts are not the owner's words.
        own = sorted((row for row in rows if "/agent-" not in (row[-1] or "")), reverse=True)
        return [OwnersTurn._make((*row[1:4], unpack(row[4]), row[5] > time)) for row in own[:most]]

    def acceptances(self, space_id: int) -> dict[int, int]:
        """For each preference that came through the review queue, when it was last accepted."""
        sql = """SELECT preference_id, max(decided_at) FROM proposals
                 WHERE space_id = ? AND status = 'accepted' AND preference_id IS NOT NULL GROUP BY preference_id"""
        return dict(self._db.rows(sql, [space_id]))

    def owners_outside_profile(self, space_id: int) -> list[int]:
        """The proposals that were accepted as the preferences of a member who is the owner by now."""
        return self._db.column(
            "SELECT DISTINCT p.id FROM proposals p JOIN proposal_evidence q ON q.proposal_id = p.id"
            " JOIN messages m ON m.id = q.message_id JOIN handles h ON h.id = m.handle_id"
            " JOIN people w ON w.id = h.person_id WHERE p.space_id = ? AND p.status = 'accepted'"
            " AND p.kind = 'preference' AND p.preference_id IS NULL AND w.is_owner = 1 ORDER BY p.id",
            [space_id],
        )

    def name_result(self, proposal_id: int, key: str) -> None:
        self._db.run("UPDATE proposals SET result = ? WHERE id = ?", [pack(key), proposal_id])

    def proposed(self, space_id: int) -> list[int]:
        """The proposals of preferences that are not stale, oldest first."""
        sql = "SELECT id FROM proposals WHERE space_id = ? AND kind = 'preference' AND status <> 'stale' ORDER BY id"
        return self._db.column(sql, [space_id])

    def decided_quotes(self, space_id: int) -> set[tuple[int, str]]:
        """The message and the quote of each proposed preference that was accepted or rejected."""
        rows = self._db.rows(
            "SELECT q.message_id, q.quote FROM proposals p JOIN proposal_evidence q ON q.proposal_id = p.id"
            " WHERE p.space_id = ? AND p.kind = 'preference' AND p.status IN ('accepted', 'rejected')",
            [space_id],
        )
        return {(id, unpack(quote)) for id, quote in rows}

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
    id, key, category, value, *rest, project = row
    return id, PreferenceRow._make((unpack(key), category, unpack(value), *rest, unpack(project)))


def _evidence(row: Row) -> EvidenceRow:
    id, preference_id, action, source, time, by, project, conversation_id, ref, message_id, trashed_at, quote = row
    observation = NewEvidence(action, source, time, unpack(by), unpack(project))
    is_trashed = trashed_at is not None
    return EvidenceRow(id, preference_id, observation, conversation_id, ref, message_id, is_trashed, unpack(quote))


def _packed(preference: PreferenceRow) -> PreferenceRow:
    return preference._replace(key=pack(preference.key), value=pack(preference.value), project=pack(preference.project))
