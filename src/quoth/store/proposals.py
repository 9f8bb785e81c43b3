"""The review queue. Nothing here returns a proposal from another space, or one that quotes the trash."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from quoth.core.names import PROPOSAL_LETTER
from quoth.core.times import instant
from quoth.store.codec import pack, pack_bytes, pack_json, unpack, unpack_bytes, unpack_json
from quoth.store.database import Database, Row
from quoth.store.messages import MessageTable
from quoth.store.refs import unused_ref
from quoth.store.undos import UndoTable

# These are imported where they are used: every hook loads the store, and few need them.
if TYPE_CHECKING:
    from quoth.core.notes import FileChange
    from quoth.core.review import Proposal, ProposalKind, Status, Testimony


# For a check: what is wrong with a proposal, and a query for the ids of such proposals.
PROPOSAL_INVARIANTS = (
    (
        "does not hang on its last piece of evidence",
        """SELECT p.id FROM proposals p WHERE coalesce(p.last_evidence_id, 0)
               <> coalesce((SELECT max(e.id) FROM proposal_evidence e WHERE e.proposal_id = p.id), 0)""",
    ),
    (
        "is not accepted, yet has a task or a link",
        """SELECT p.id FROM proposals p WHERE p.status <> 'accepted'
           AND p.id IN (SELECT proposal_id FROM tasks UNION SELECT proposal_id FROM links)""",
    ),
    (
        "is set aside, yet the journal says that it is being accepted or undone",
        "SELECT p.id FROM intents i JOIN proposals p ON p.id = i.proposal_id WHERE p.status IN ('rejected', 'stale')",
    ),
)


class Intent(NamedTuple):
    """All that is needed to finish a change to the vault, or to take it back."""

    proposal_id: int
    what: str
    why: str
    decided_by: str
    decided_at: int
    files: Sequence["FileChange"]
    # Each file's bytes before the change, where None is no file.
    earlier: Mapping[str, bytes | None]


class IntentTable:
    """The journal of files that may not all be written yet. For a proposal that is accepted, they undo it."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def open(self, space_id: int, intent: Intent) -> None:
        id, what, why, by, time, files, earlier = intent
        self._db.run(
            "INSERT INTO intents VALUES (?, ?, ?, ?, ?, ?)", [space_id, id, pack(what), pack(why), pack(by), time]
        )
        rows = [(space_id, id, pack(f.path), f.version, *map(pack_bytes, (f.content, earlier[f.path]))) for f in files]
        self._db.run_many("INSERT INTO intent_files VALUES (?, ?, ?, ?, ?, ?)", rows)

    def close(self, proposal_id: int) -> None:
        self._db.run("DELETE FROM intents WHERE proposal_id = ?", [proposal_id])

    def unfinished(self, space_id: int) -> list[Intent]:
        from quoth.core.notes import FileChange

        found = []
        listing = "SELECT proposal_id, what, why, decided_by, decided_at FROM intents WHERE space_id = ?"
        for id, what, why, by, time in self._db.rows(listing, [space_id]):
            rows = self._db.rows("SELECT path, version, content, earlier FROM intent_files WHERE proposal_id = ?", [id])
            files = [FileChange(unpack(path), version, unpack_bytes(content)) for path, version, content, _ in rows]
            earlier = {unpack(path): unpack_bytes(before) for path, _, _, before in rows}
            found.append(Intent(id, unpack(what), unpack(why), unpack(by), time, files, earlier))
        return found


_VISIBLE = """p.space_id = ? AND NOT EXISTS (
    SELECT 1 FROM proposal_evidence e JOIN messages m ON m.id = e.message_id
    JOIN conversations c ON c.id = m.conversation_id WHERE e.proposal_id = p.id AND c.trashed_at IS NOT NULL)"""
_SPOKEN = """JOIN conversations c ON c.id = m.conversation_id
    LEFT JOIN handles h ON h.id = m.handle_id LEFT JOIN people w ON w.id = h.person_id"""


class VersionedQuote(NamedTuple):
    """A quote, and the version of the message in which it was found."""

    message_id: int
    version: str
    quote: str


class NewProposal(NamedTuple):
    """A validated proposal, ready to store."""

    identity: str
    kind: "ProposalKind"
    summary: str
    details: Mapping[str, Any]
    evidence: Sequence[VersionedQuote]
    files: Sequence["FileChange"] = ()
    diff: str | None = None


class ProposalTable:
    def __init__(self, db: Database) -> None:
        self._db = db
        self.intents = IntentTable(db)
        self.undos = UndoTable(db)

    def add(self, space_id: int, entry: NewProposal, by: str, time: int) -> int:
        db = self._db
        id = db.insert(
            "proposals",
            space_id=space_id,
            ref=unused_ref(db, "proposals", PROPOSAL_LETTER),
            identity=entry.identity,
            kind=entry.kind,
            status="pending",
            summary=pack(entry.summary),
            details=pack_json(entry.details),
            diff=pack(entry.diff),
            proposed_by=pack(by),
            proposed_at=time,
        )
        self._attach(space_id, id, entry)
        return id

    def amend(self, space_id: int, id: int, entry: NewProposal, by: str) -> None:
        """It keeps its place in the queue. Its ref is new, so that nobody accepts what they have not seen."""
        db = self._db
        texts = [pack(entry.summary), pack_json(entry.details), pack(entry.diff), pack(by)]
        db.run(
            "UPDATE proposals SET ref = ?, identity = ?, summary = ?, details = ?, diff = ?, proposed_by = ?,"
            " last_evidence_id = NULL WHERE id = ?",
            [unused_ref(db, "proposals", PROPOSAL_LETTER), entry.identity, *texts, id],
        )
        db.run("DELETE FROM proposal_evidence WHERE proposal_id = ?", [id])
        self._attach(space_id, id, entry)

    def _attach(self, space_id: int, id: int, entry: NewProposal) -> None:
        self.add_evidence(space_id, id, entry.evidence)
        self.set_files(space_id, id, entry.files)

    def set_files(self, space_id: int, id: int, files: Iterable["FileChange"]) -> None:
        self._db.run("DELETE FROM proposal_files WHERE proposal_id = ?", [id])
        rows = [(space_id, id, pack(file.path), file.version, pack_bytes(file.content)) for file in files]
        self._db.run_many("INSERT INTO proposal_files VALUES (?, ?, ?, ?, ?)", rows)

    def reword(self, id: int, summary: str, details: Mapping[str, Any], diff: str | None = None) -> None:
        """The details that are not given stay."""
        stored = unpack_json(self._db.value("SELECT details FROM proposals WHERE id = ?", [id]))
        self._db.run(
            "UPDATE proposals SET summary = ?, details = ?, diff = coalesce(?, diff) WHERE id = ?",
            [pack(summary), pack_json({**stored, **details}), pack(diff), id],
        )

    def reopen(self, id: int, diff: str | None = None) -> None:
        """Make it pending again."""
        self._db.run(
            "UPDATE proposals SET status = 'pending', decided_by = NULL, decided_at = NULL, result = NULL,"
            " notice = NULL, diff = coalesce(?, diff) WHERE id = ?",
            [pack(diff), id],
        )
        self.undos.drop(id)

    def add_evidence(self, space_id: int, id: int, evidence: Iterable[VersionedQuote]) -> None:
        last = self._db.value("SELECT last_evidence_id FROM proposals WHERE id = ?", [id])
        for cited in evidence:
            values = cited._replace(quote=pack(cited.quote))._asdict()
            last = self._db.insert("proposal_evidence", space_id=space_id, proposal_id=id, previous_id=last, **values)
        self._db.run("UPDATE proposals SET last_evidence_id = ? WHERE id = ?", [last, id])

    def delete(self, space_id: int, identity: str) -> None:
        self._db.run("DELETE FROM proposals WHERE space_id = ? AND identity = ?", [space_id, identity])

    def by_identity(self, space_id: int, identity: str) -> tuple[int, "Status"] | None:
        """One whose files are being written counts as accepted."""
        sql = """SELECT p.id, CASE WHEN i.proposal_id IS NULL THEN p.status ELSE 'accepted' END FROM proposals p
                 LEFT JOIN intents i ON i.proposal_id = p.id WHERE p.space_id = ? AND p.identity = ?"""
        row = self._db.row(sql, [space_id, identity])
        return (row[0], row[1]) if row else None

    def status(self, id: int) -> "Status | None":
        found: Status | None = self._db.value("SELECT status FROM proposals WHERE id = ?", [id])
        return found

    def citing(self, space_id: int, message_id: int, kind: "ProposalKind") -> list[int]:
        sql = """SELECT p.id FROM proposal_evidence e JOIN proposals p ON p.id = e.proposal_id
                 WHERE e.message_id = ? AND p.space_id = ? AND p.kind = ? ORDER BY p.id"""
        return self._db.column(sql, [message_id, space_id, kind])

    def by_ref(self, space_id: int, ref: str) -> int | None:
        sql = f"SELECT p.id FROM proposals p WHERE {_VISIBLE} AND p.ref = ?"
        found: int | None = self._db.value(sql, [space_id, pack(ref)])
        return found

    def with_status(self, space_id: int, status: "Status") -> list[int]:
        """Oldest first."""
        sql = f"SELECT p.id FROM proposals p WHERE {_VISIBLE} AND p.status = ? ORDER BY p.proposed_at, p.id"
        return self._db.column(sql, [space_id, status])

    def preferences_of(self, space_id: int, handle_ids: Collection[int]) -> list[int]:
        """The accepted preferences that these handles stated, and that are not in the profile."""
        rows = self._db.among(
            "SELECT p.id FROM proposals p JOIN proposal_evidence q ON q.proposal_id = p.id"
            " JOIN messages said ON said.id = q.message_id"
            f" WHERE {_VISIBLE} AND p.status = 'accepted' AND p.kind = 'preference' AND p.preference_id IS NULL"
            " AND said.handle_id IN (...)",
            [space_id],
            handle_ids,
        )
        return sorted({row[0] for row in rows})

    def load(self, space_id: int, ids: Collection[int]) -> dict[int, "Proposal"]:
        """In the order of `ids`."""
        with self._db.snapshot():
            rows = self._db.among(
                "SELECT p.id, p.ref, p.kind, p.status, p.summary, p.details, p.diff, p.proposed_by, p.proposed_at,"
                f" p.decided_by, p.decided_at, p.result, p.notice FROM proposals p WHERE {_VISIBLE} AND p.id IN (...)",
                [space_id],
                ids,
            )
            evidence = self._testimony(ids)
        found = {row[0]: _proposal(row, evidence[row[0]]) for row in rows}
        return {id: found[id] for id in ids if id in found}

    def quoted_messages(self, id: int) -> list[tuple[str, str, str]]:
        """(ref, version when it was quoted, present text) of each message that a proposal cites."""
        rows = self._db.rows(
            "SELECT m.ref, e.version, m.text FROM proposal_evidence e JOIN messages m ON m.id = e.message_id"
            " WHERE e.proposal_id = ?",
            [id],
        )
        return [(ref, version, unpack(text)) for ref, version, text in rows]

    def files(self, id: int) -> list["FileChange"]:
        from quoth.core.notes import FileChange

        rows = self._db.rows("SELECT path, version, content FROM proposal_files WHERE proposal_id = ?", [id])
        return [FileChange(unpack(path), version, unpack_bytes(content)) for path, version, content in sorted(rows)]

    def reject(self, id: int, by: str, time: int) -> None:
        """The link that it made, if it was accepted, goes too."""
        self._db.run(
            "UPDATE proposals SET status = 'rejected', decided_by = ?, decided_at = ?, result = NULL, notice = NULL"
            " WHERE id = ?",
            [pack(by), time, id],
        )
        self._db.run("DELETE FROM links WHERE proposal_id = ?", [id])
        self.undos.drop(id)

    def renew_results(self, space_id: int, renewed: Mapping[str, str]) -> None:
        """After notes were renamed or commits rewritten."""
        rows = self._db.rows("SELECT id, result FROM proposals WHERE space_id = ? AND result IS NOT NULL", [space_id])
        changed = [(pack(renewed[old]), id) for id, result in rows if (old := unpack(result)) in renewed]
        self._db.run_many("UPDATE proposals SET result = ? WHERE id = ?", changed)

    def accept(self, id: int, by: str, time: int, result: str | None, notice: str | None = None) -> None:
        self._db.run(
            "UPDATE proposals SET status = 'accepted', decided_by = ?, decided_at = ?, result = ?, notice = ?"
            " WHERE id = ?",
            [pack(by), time, pack(result), pack(notice), id],
        )
        self._db.run("DELETE FROM proposal_files WHERE proposal_id = ?", [id])

    def add_notice(self, id: int, notice: str) -> None:
        earlier = unpack(self._db.value("SELECT notice FROM proposals WHERE id = ?", [id]))
        self._db.run("UPDATE proposals SET notice = ? WHERE id = ?", [pack(f"{earlier or ''} {notice}".strip()), id])

    def requeue(self, space_id: int, refs: Sequence[str], time: int) -> None:
        """Propose pending ones anew, in this order, so that the last is proposed at `time`."""
        sql = "UPDATE proposals SET proposed_at = ? WHERE space_id = ? AND ref = ? AND status = 'pending'"
        self._db.run_many(sql, [(time - back, space_id, ref) for back, ref in enumerate(reversed(refs))])

    def tie_to_preference(self, id: int, preference_id: int) -> None:
        self._db.run("UPDATE proposals SET preference_id = ? WHERE id = ?", [preference_id, id])

    def untie_from_preference(self, id: int) -> int | None:
        """Returns the preference that it was tied to, if any."""
        tied: int | None = self._db.value("SELECT preference_id FROM proposals WHERE id = ?", [id])
        self._db.run("UPDATE proposals SET preference_id = NULL WHERE id = ?", [id])
        return tied

    def mark_stale(self, id: int, why: str) -> None:
        """Only a pending one: a rejection stands, and files that are being written only look changed."""
        self._db.run(
            "UPDATE proposals SET status = 'stale', notice = ? WHERE id = ? AND status = 'pending'"
            " AND NOT EXISTS (SELECT 1 FROM intents WHERE proposal_id = ?)",
            [pack(why), id, id],
        )

    def revive(self, id: int) -> None:
        self._db.run("UPDATE proposals SET status = 'pending', notice = NULL WHERE id = ? AND status = 'stale'", [id])

    def _testimony(self, ids: Collection[int]) -> dict[int, list["Testimony"]]:
        from quoth.core.review import Testimony

        found = defaultdict(list)
        rows = self._db.among(
            "SELECT e.proposal_id, m.ref, e.quote, coalesce(w.name, m.author, h.author_id), m.role, m.time, c.ref,"
            " c.title, h.id, w.is_owner, m.id FROM proposal_evidence e JOIN messages m ON m.id = e.message_id"
            f" {_SPOKEN} WHERE e.proposal_id IN (...) ORDER BY e.id",
            [],
            ids,
        )
        # A quote with a secret is refused, but this one may be older than a rule or than its question.
        maskers = MessageTable(self._db).maskers({row[-1] for row in rows})
        for id, ref, quote, name, role, time, conversation, title, handle, is_owner, message_id in rows:
            # A user with a name may be anyone who wrote to a bot, so only a link makes that one the owner.
            is_unnamed_user = role == "user" and not handle and not name
            found[id].append(
                Testimony(
                    message_ref=ref,
                    quote=maskers[message_id].quote(unpack(quote)) if message_id in maskers else "",
                    author=unpack(name) or (None if role == "human" else role),
                    time=instant(time),
                    conversation_ref=conversation,
                    title=unpack(title),
                    by_owner=is_unnamed_user or (bool(is_owner) and role != "assistant"),
                )
            )
        return found


def _proposal(row: Row, evidence: Iterable["Testimony"]) -> "Proposal":
    from quoth.core.review import Entity, Proposal

    _, ref, kind, status, summary, stored, diff, proposed_by, proposed_at, decided_by, decided_at, result, notice = row
    details, proposed = unpack_json(stored), instant(proposed_at)
    assert proposed
    return Proposal(
        ref=ref,
        kind=kind,
        status=status,
        summary=unpack(summary),
        entities=tuple(Entity(*each) for each in details.pop("entities", ())),
        details=details,
        evidence=tuple(evidence),
        diff=unpack(diff),
        proposed_by=unpack(proposed_by),
        proposed_at=proposed,
        decided_by=unpack(decided_by),
        decided_at=instant(decided_at),
        result=unpack(result),
        notice=unpack(notice),
    )


# What starts the digest of a turn, which is made from none of its words.
TURN_MARK = "turn-"


class CuratorTable:
    """What the curator's model has seen, so that it is not asked again, and what its proposals were about."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def seen(self, space_id: int, digests: Collection[str]) -> set[str]:
        rows = self._db.among("SELECT digest FROM curated WHERE space_id = ? AND digest IN (...)", [space_id], digests)
        return {digest for (digest,) in rows}

    def mark(self, space_id: int, digests: Collection[str], proposal_refs: Iterable[str]) -> None:
        """They count as seen until one of the proposals that came of them is stale."""
        statement = "INSERT INTO curated (space_id, digest) VALUES (?, ?) ON CONFLICT DO NOTHING"
        self._db.run_many(statement, ((space_id, digest) for digest in digests))
        for ref in proposal_refs:
            self._tie("curated_proposals", space_id, ref, digests)

    def queue_state(self, space_id: int) -> set[Row]:
        """A value that changes when a pending change is added, decided or reworded."""
        sql = "SELECT ref, diff FROM proposals WHERE space_id = ? AND status = 'pending' AND kind = 'change'"
        return set(map(tuple, self._db.rows(sql, [space_id])))

    def reopen(self, space_id: int, digests: Collection[str]) -> None:
        self._db.run_many("DELETE FROM curated WHERE space_id = ? AND digest = ?", ((space_id, d) for d in digests))

    def reopen_stale(self, space_id: int) -> None:
        stale = "proposal_id IN (SELECT id FROM proposals WHERE space_id = ? AND status = 'stale')"
        read = f"SELECT digest FROM curated_proposals WHERE {stale}"
        self._db.run(f"DELETE FROM curated WHERE space_id = ? AND digest IN ({read})", [space_id, space_id])
        self._db.run(f"DELETE FROM curated_proposals WHERE {stale}", [space_id])

    def ties(self, space_id: int) -> set[Row]:
        """Each proposal's id, with each digest of what was being read when it was made."""
        sql = "SELECT proposal_id, digest FROM curated_proposals WHERE space_id = ?"
        return set(map(tuple, self._db.rows(sql, [space_id])))

    def forget_what_was_seen(self, space_id: int, earlier_ties: set[Row]) -> None:
        """After an erasure. A note's digest is of its text, so it could confirm a guess of words that were erased.

        Turns stay read, since a history is dear to read again, unless the erasure took a proposal that came of them.
        """
        self.reopen(space_id, {digest for _, digest in earlier_ties - self.ties(space_id)})
        for table in ("curated", "curated_proposals"):
            self._db.run(f"DELETE FROM {table} WHERE space_id = ? AND digest NOT LIKE ?", [space_id, f"{TURN_MARK}%"])

    def describe(self, space_id: int, proposal_ref: str, marks: Iterable[str]) -> None:
        self._tie("proposal_marks", space_id, proposal_ref, marks)

    def proposals_with(self, space_id: int, marks: Collection[str]) -> set[str]:
        """The refs of those that have any of these marks."""
        sql = """SELECT p.ref FROM proposal_marks m JOIN proposals p ON p.id = m.proposal_id
                 WHERE m.space_id = ? AND m.digest IN (...)"""
        return {ref for (ref,) in self._db.among(sql, [space_id], marks)}

    def _tie(self, table: str, space_id: int, ref: str, digests: Iterable[str]) -> None:
        self._db.run_many(
            f"INSERT INTO {table} SELECT space_id, id, ? FROM proposals WHERE space_id = ? AND ref = ?"
            " ON CONFLICT DO NOTHING",
            ((digest, space_id, ref) for digest in digests),
        )
