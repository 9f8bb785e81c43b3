"""What holds in every state that a transaction leaves, as queries for the rows that break it."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from quoth.core.times import SESSION_GAP
from quoth.store import schema
from quoth.store.blocks import BLOCK_LIMIT
from quoth.store.derived import DerivedTable, FromMessages

# What is derived afresh to mend a breach: a conversation's sessions and counts, or a space's feed.
Mending = Literal["conversation", "feed"]


class Invariant(NamedTuple):
    """`sql` selects `space_id`, the `name` that fills `wording`, and the `id` of the conversation to mend, or 0."""

    kind: str
    wording: str
    sql: str
    mending: Mending | None = None


_PLACED = "messages m JOIN blocks b ON b.id = m.block_id"
_TOTALS = "count(*) AS records, min(m.time) AS first_time, max(m.time) AS last_time"
_REF_LETTERS = {"messages": "m", "conversations": "c", "sessions": "s", "people": "p", "handles": "h"}


def _of_conversations(kind: str, wording: str, ids: str, mending: Mending | None = "conversation") -> Invariant:
    sql = f"SELECT space_id, ref AS name, id FROM conversations WHERE id IN ({ids})"
    return Invariant(kind, f"The conversation {{}} {wording}.", sql, mending)


def _miscounted(table: str, messages: str, owner: str, select: str) -> str:
    times = (f"coalesce(t.{end}, 0) <> coalesce(r.{end}, 0)" for end in ("first_time", "last_time"))
    return f"""SELECT t.{select} FROM {table} t
        LEFT JOIN (SELECT {owner} AS owner, {_TOTALS} FROM {messages} GROUP BY {owner}) r ON r.owner = t.id
        WHERE t.records <> coalesce(r.records, 0) OR {" OR ".join(times)}"""


def _interleaved(run: str) -> str:
    return f"""SELECT conversation_id FROM (
            SELECT conversation_id, low, lag(high) OVER (PARTITION BY conversation_id ORDER BY low) AS earlier FROM (
                SELECT m.conversation_id, min(m.position) AS low, max(m.position) AS high FROM {_PLACED}
                GROUP BY m.conversation_id, {run}) runs
        ) neighbours WHERE earlier >= low"""


_CUTS = (
    _of_conversations(
        "counter",
        "has a count or times that are not those of its messages",
        _miscounted("conversations", "messages m", "m.conversation_id", "id"),
    ),
    _of_conversations(
        "counter",
        "has a session whose count or times are not those of its messages",
        _miscounted("sessions", _PLACED, "b.session_id", "conversation_id"),
    ),
    _of_conversations(
        "counter",
        "has an author whose count is not that of their messages",
        """SELECT conversation_id FROM (
               SELECT conversation_id, handle_id, records FROM participants UNION ALL
               SELECT conversation_id, handle_id, -count(*) FROM messages WHERE handle_id IS NOT NULL
               GROUP BY conversation_id, handle_id
           ) both_counts GROUP BY conversation_id, handle_id HAVING sum(records) <> 0""",
    ),
    _of_conversations(
        "block",
        "has a block that is empty",
        """SELECT s.conversation_id FROM blocks b JOIN sessions s ON s.id = b.session_id
           WHERE NOT EXISTS (SELECT 1 FROM messages m WHERE m.block_id = b.id)""",
    ),
    _of_conversations(
        "block",
        f"has a block of more than {BLOCK_LIMIT} messages",
        f"SELECT min(conversation_id) FROM messages GROUP BY block_id HAVING count(*) > {BLOCK_LIMIT}",
        None,
    ),
    _of_conversations("block", "has blocks that overlap", _interleaved("b.id")),
    _of_conversations(
        "block",
        "has two messages in one position",
        "SELECT conversation_id FROM messages GROUP BY conversation_id, position HAVING count(*) > 1",
        None,
    ),
    _of_conversations(
        "session",
        "has a session that is empty",
        "SELECT conversation_id FROM sessions s WHERE NOT EXISTS (SELECT 1 FROM blocks b WHERE b.session_id = s.id)",
    ),
    _of_conversations(
        "session",
        "has a message in another conversation's session",
        f"""SELECT m.conversation_id FROM {_PLACED} JOIN sessions s ON s.id = b.session_id
            WHERE s.conversation_id <> m.conversation_id""",
        None,
    ),
    _of_conversations(
        "session",
        "is not cut into sessions at its gaps",
        f"""SELECT conversation_id FROM (
                SELECT m.conversation_id, abs(m.time - lag(m.time) OVER in_order) AS gap,
                       b.session_id - lag(b.session_id) OVER in_order AS step
                FROM {_PLACED} WHERE m.time IS NOT NULL
                WINDOW in_order AS (PARTITION BY m.conversation_id ORDER BY m.position)
            ) neighbours WHERE (gap >= {SESSION_GAP}) <> (step <> 0)""",
    ),
)

_FEED = (
    Invariant(
        "feed",
        "The change feed has a gap, or does not end at its counter, {}.",
        """SELECT s.id AS space_id, s.feed_head AS name, 0 AS id FROM spaces s LEFT JOIN (
               SELECT space_id, count(*) AS changes, min(seq) AS low, max(seq) AS high FROM feed GROUP BY space_id
           ) f ON f.space_id = s.id WHERE coalesce(f.high, 0) <> s.feed_head OR f.changes <> f.high - f.low + 1""",
        "feed",
    ),
    _of_conversations(
        "feed",
        "has messages that the change feed never announced, so no index holds them",
        """SELECT s.conversation_id FROM sessions s JOIN blocks b ON b.session_id = s.id WHERE b.id IN (
               SELECT block_id FROM (SELECT space_id, id AS block_id FROM blocks
                                     EXCEPT SELECT space_id, block_id FROM feed) unannounced)""",
        "feed",
    ),
)


def invariants(derived: Sequence[DerivedTable]) -> list[Invariant]:
    return [*_foreign_keys(), *_refs(derived), *_CUTS, *_FEED, *_evidence(derived)]


def _evidence(derived: Sequence[DerivedTable]) -> Iterator[Invariant]:
    for table in derived:
        # "summaries" gives "The summary with id 7", and "proposals" gives "The proposal r7k2p9x4hqa".
        noun = re.sub("ies$", "y", table.noun or table.name).removesuffix("s").replace("_", " ")
        subject, name = (f"The {noun} {{}}", "ref") if table.letter else (f"The {noun} with id {{}}", "id")
        rows = f"SELECT space_id, {name} AS name, 0 AS id FROM {table.name} t WHERE"
        for wording, ids in table.invariants:
            yield Invariant("evidence", f"{subject} {wording}.", f"{rows} id IN ({ids})")
        if isinstance(table.origin, FromMessages) and not table.origin.optional:
            yield Invariant("evidence", f"{subject} rests on no message.", f"{rows} {table.origin.unlinked}")


def _foreign_keys() -> Iterator[Invariant]:
    """Stricter than the database's own: a row and the row that it points at are in one space."""
    tables = {table.name: table for table in schema.tables()}
    for table in tables.values():
        for column, target in table.references.items():
            name = "ref" if "ref" in table.columns else column
            same_space = "" if target == "spaces" else " AND p.space_id = c.space_id"
            yield Invariant(
                "foreign_key",
                f"The row of {table.name} with {name} {{}} has a {column} that leads to no row of {target}"
                + (" in its space." if same_space else "."),
                f"SELECT c.space_id, c.{name} AS name, 0 AS id FROM {table.name} c WHERE c.{column} IS NOT NULL"
                f" AND NOT EXISTS (SELECT 1 FROM {target} p WHERE p.{tables[target].key[0]} = c.{column}{same_space})",
            )


def _refs(derived: Sequence[DerivedTable]) -> Iterator[Invariant]:
    letters = _REF_LETTERS | {table.name: table.letter for table in derived if table.letter}
    for table, letter in letters.items():
        yield Invariant(
            "ref",
            f"A row of {table} has {{!r}} for a ref, by which it cannot be opened.",
            f"SELECT space_id, ref AS name, 0 AS id FROM {table} WHERE length(ref) <> 11"
            f" OR substr(ref, 1, 1) <> '{letter}'",
        )
    for table in ("sessions", "people"):
        yield Invariant(
            "ref",
            "The ref {} redirects although it is in use, or redirects to another space.",
            f"""SELECT r.space_id, r.ref AS name, 0 AS id FROM redirects r
                WHERE EXISTS (SELECT 1 FROM {table} t WHERE t.ref = r.ref)
                OR EXISTS (SELECT 1 FROM {table} t WHERE t.ref = r.target AND t.space_id <> r.space_id)""",
        )
