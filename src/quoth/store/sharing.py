"""Row-level access: the record as an agent sees it, without the conversations that were not shared.

Every table that a statement reads is replaced by its visible rows, so no query has to remember the rule. A table that
has no condition, in `_VISIBLE` or in its declaration, reads as empty. Writes pass through unchanged.
"""

import re
from collections.abc import Callable, Collection, Sequence
from functools import cache, lru_cache
from typing import Any

from quoth.core.sharing import FORGOTTEN_REF, STDIO_AGENT, SharedKind
from quoth.core.times import PLACING_SLACK
from quoth.store import migrations
from quoth.store.codec import digest, pack
from quoth.store.database import Database, Row
from quoth.store.derived import ALWAYS, NEVER, DerivedTable, in_shared_conversation, in_shared_message
from quoth.store.markers import MarkerTable

# In the conditions, `t` is the row and `{kinds}` the list of shared kinds. The first part here selects an index.
_IS_HIDDEN = "hc.shared_as <> 'coding' AND hc.shared_as NOT IN ({kinds}) AND hc.records > 0"


def _filed(row: str) -> str:
    """A hand-off or a piece of evidence. One that names only a project belongs to the conversation of that time."""
    return f"""({in_shared_conversation(f"{row}.conversation_id")} OR {row}.conversation_id IS NULL AND (
        {row}.project IS NULL OR {row}.filed_by = '{STDIO_AGENT}' OR NOT EXISTS (
            SELECT 1 FROM sessions vs JOIN conversations hc ON hc.id = vs.conversation_id
            WHERE vs.space_id = {row}.space_id AND vs.last_time >= {row}.time - {PLACING_SLACK}
            AND vs.first_time <= {row}.time AND lower(hc.project) = lower({row}.project)
            AND {_IS_HIDDEN})))"""


def _proposal(id: str) -> str:
    return f"""NOT EXISTS (
        SELECT 1 FROM proposal_evidence ve WHERE ve.proposal_id = {id} AND NOT {in_shared_message("ve.message_id")})"""


def _handle(id: str) -> str:
    """Its name may have come from any conversation that it is in."""
    places = [f"SELECT 1 FROM {table} vp WHERE vp.handle_id = {id}" for table in ("participants", "members")]
    hidden = [f"EXISTS ({place} AND NOT {in_shared_conversation('vp.conversation_id')})" for place in places]
    return f"({' OR '.join(f'EXISTS ({place})' for place in places)}) AND NOT ({' OR '.join(hidden)})"


# Something visible must name them. One with no sender or link may have lost those of a hidden conversation.
_PERSON = f"""t.is_owner = 1 OR EXISTS (SELECT 1 FROM handles vh WHERE vh.person_id = t.id AND {_handle("vh.id")})
    OR EXISTS (
        SELECT 1 FROM links vl WHERE (vl.subject_id = t.id OR vl.object_id = t.id) AND {_proposal("vl.proposal_id")})"""

# The record's own tables. The first of them hold nothing from a conversation.
_VISIBLE = {
    **dict.fromkeys(("facts", "spaces", "feed", "blocks", "redirects", "exclusions"), ALWAYS),
    "conversations": "t.shared_as IN ({kinds})",
    **dict.fromkeys(
        ("messages", "sessions", "participants", "members", "imported_conversations"),
        in_shared_conversation("t.conversation_id"),
    ),
    "revisions": in_shared_message("t.message_id"),
    "imports": f"""EXISTS (
        SELECT 1 FROM imported_conversations vi
        WHERE vi.import_id = t.id AND {in_shared_conversation("vi.conversation_id")})""",
    "handles": _handle("t.id"),
    "people": _PERSON,
}

# The rest are for derived tables whose origin alone does not say who may see a row.
# A chunk lies in one conversation, so one message tells.
CHUNK = f"EXISTS (SELECT 1 FROM chunk_messages vk WHERE vk.chunk_id = t.id AND {in_shared_message('vk.message_id')})"
FILED = _filed("t")
HANDOFF_POINT = f"EXISTS (SELECT 1 FROM handoffs vh WHERE vh.id = t.handoff_id AND {_filed('vh')})"
# Something visible must support it, after the last time that a hidden conversation reworded it.
_SUPPORT = "SELECT 1 FROM preference_evidence ve WHERE ve.preference_id = t.id AND ve.action <> 'contradict'"
PREFERENCE = f"""NOT EXISTS ({_SUPPORT}) OR EXISTS ({_SUPPORT} AND {_filed("ve")} AND NOT EXISTS (
    SELECT 1 FROM preference_evidence vu
    WHERE vu.preference_id = t.id AND vu.action = 'update' AND vu.time >= ve.time AND NOT {_filed("vu")}))"""
# The curator reads every note, so its changes may tell of any. `Review` checks the notes in an agent's own change.
PROPOSAL = f"""{_proposal("t.id")} AND (t.kind <> 'change' OR t.proposed_by = '{STDIO_AGENT}' OR NOT EXISTS (
    SELECT 1 FROM conversations hc WHERE {_IS_HIDDEN} AND hc.space_id = t.space_id))"""
# A task or a link, which is what an accepted proposal became.
ACCEPTED = _proposal("t.proposal_id")


class SharedRows:
    """Stands in for a `Database`, whose connections and transactions it shares."""

    def __init__(self, db: Database, kinds: frozenset[SharedKind], derived: tuple[DerivedTable, ...]) -> None:
        self._db = db
        self.kinds = ", ".join(f"'{kind}'" for kind in sorted(kinds))
        self._restricted = _rewriter(self.kinds, derived)

    def rows(self, sql: str, params: Sequence[Any] = ()) -> list[Row]:
        return self._db.rows(self._restricted(sql), params)

    def among(self, sql: str, params: Sequence[Any], values: Collection[Any]) -> list[Row]:
        return self._db.among(self._restricted(sql), params, values)

    row, value, column = Database.row, Database.value, Database.column

    def __getattr__(self, name: str) -> Any:
        return getattr(self._db, name)


class HiddenRows:
    """What the whole record has and the visible one lacks. Where they are one, that is nothing and costs nothing."""

    def __init__(self, whole: Database, visible: Database) -> None:
        self._whole = whole
        self._visible = visible

    def any_conversation(self, space_id: int) -> bool:
        if not isinstance(self._visible, SharedRows):
            return False
        sql = f"SELECT 1 FROM conversations hc WHERE {_IS_HIDDEN} AND hc.space_id = ? LIMIT 1"
        return bool(self._whole.row(sql.format(kinds=self._visible.kinds), [space_id]))

    def any_message(self, space_id: int) -> bool:
        """Whether `messages` can find any."""
        return self.any_conversation(space_id) or bool(self._forgotten(space_id, [FORGOTTEN_REF]))

    def messages(self, space_id: int, refs: Collection[str]) -> set[str]:
        """Those that are hidden, or were when they were forgotten."""
        stored = self._missing("SELECT ref FROM messages WHERE space_id + 0 = ? AND ref IN (...)", space_id, refs)
        return stored | self._forgotten(space_id, refs)

    def keep_hidden(self, space_id: int, refs: Collection[str]) -> None:
        """Note that these forgotten messages were not shared. The caller holds the transaction."""
        MarkerTable(self._whole).add_ids(space_id, map(_unshared_key, {FORGOTTEN_REF, *refs}))

    def has_live_chat(self, space_id: int, chat_id: str) -> bool:
        sql = "SELECT id FROM conversations WHERE space_id = ? AND source = 'live' AND source_id IN (...)"
        return bool(self._missing(sql, space_id, [chat_id]))

    def has_author(self, space_id: int, author_id: str) -> bool:
        """Whether a hidden conversation has a sender or a member with this id, in whichever source."""
        return bool(
            self._missing("SELECT id FROM handles WHERE space_id = ? AND author_id IN (...)", space_id, [author_id])
        )

    def has_preference(self, space_id: int, lookup: str) -> bool:
        return bool(
            self._missing("SELECT id FROM preferences WHERE space_id = ? AND lookup IN (...)", space_id, [lookup])
        )

    def _forgotten(self, space_id: int, refs: Collection[str]) -> set[str]:
        if self._visible is self._whole or not refs:
            return set()
        keys = {_unshared_key(ref): ref for ref in refs}
        return {keys[key] for key in MarkerTable(self._whole).ids_among(space_id, keys)}

    def _missing(self, sql: str, space_id: int, names: Collection[str]) -> set[Any]:
        if self._visible is self._whole or not names:
            return set()
        with self._whole.snapshot():
            stored, visible = (db.among(sql, [space_id], [*map(pack, names)]) for db in (self._whole, self._visible))
        return {value for (value,) in set(stored) - set(visible)}


def _unshared_key(ref: str) -> int:
    return digest(f"{ref} was not shared")


@cache
def _rewriter(kinds: str, derived: tuple[DerivedTable, ...]) -> Callable[[str], str]:
    """A function that replaces each table in a statement by its visible rows."""
    conditions = _VISIBLE | {table.name: table.visible or table.origin.visible for table in derived}
    made = (each.split(maxsplit=3)[2] for each in migrations.after(0, "sqlite") if each.startswith("CREATE TABLE "))
    names = "|".join(name for name in made if conditions.get(name) != ALWAYS)
    # A string, or a table with its alias. Keywords are in capitals, so a small word after a table is an alias.
    pattern = re.compile(rf"'[^']*'|\b({names})\b(?!\.)(?:\s+(?:AS\s+)?([a-z]\w*))?")

    def visible_rows(found: re.Match[str]) -> str:
        table, alias = found.groups()
        if table is None:
            return found[0]
        # As a plain condition, it could lead the planner away from the statement's own index.
        condition = conditions.get(table, NEVER).format(kinds=kinds)
        return f"(SELECT * FROM {table} t WHERE coalesce({condition}, FALSE)) {alias or table}"

    return lru_cache(maxsize=512)(lambda sql: pattern.sub(visible_rows, sql))
