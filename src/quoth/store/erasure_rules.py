"""Every text column of the record: whether it can hold someone's words, and how they are removed from it."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from quoth.store.codec import unpack

_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+')
# Their fields' names are a program's, and are no one's words.
JSON = {("messages", "meta"), ("proposals", "details"), ("imports", "signature")}
_FIELD_NAME = re.compile(r"[a-z_][A-Za-z_]*\d{0,3}")


class Removal(NamedTuple):
    """A statement that takes one key, and what a report calls the things that it removes, if it names them."""

    sql: str
    noun: str | None = None


class ErasureRule(NamedTuple):
    table: str
    columns: str
    # The columns whose values the removal takes.
    by: str
    removal: Removal
    # The rows that may hold a message's words with no link to it. Others are searched only for a text that is named.
    unlinked: str | None = None


SUMMARY = Removal("DELETE FROM chunks WHERE id = ?", "summaries")
ANSWER = Removal("DELETE FROM answers WHERE id = ?", "cached_answers")
PREFERENCE = Removal("DELETE FROM preferences WHERE id = ?", "preferences")
PROPOSAL = Removal("DELETE FROM proposals WHERE id = ?", "proposals")
HANDOFF = Removal("DELETE FROM handoffs WHERE id = ?", "handoffs")
POINT = Removal("DELETE FROM handoff_points WHERE id = ?", "handoff_points")
BOOKMARK = Removal("DELETE FROM captures WHERE space_id = ? AND transcript = ?")
_ALL = "1 = 1"
_UNCITED = "NOT EXISTS (SELECT 1 FROM preference_evidence WHERE preference_id = t.id AND message_id IS NOT NULL)"


def _cleared(table: str, columns: str, by: str = "id", to: str = "NULL") -> ErasureRule:
    values = ", ".join(f"{column} = {to}" for column in columns.split())
    return ErasureRule(
        table, columns, by, Removal(f"UPDATE {table} SET {values} WHERE {' = ? AND '.join(by.split())} = ?")
    )


RULES = (
    ErasureRule("chunks", "summary keywords added_words", "id", SUMMARY),
    ErasureRule("answers", "answer", "id", ANSWER, _ALL),
    ErasureRule("preferences", "lookup name value", "id", PREFERENCE, _UNCITED),
    ErasureRule("proposals", "summary details diff result notice", "id", PROPOSAL, "last_evidence_id IS NULL"),
    ErasureRule("proposal_evidence", "quote", "proposal_id", PROPOSAL),
    ErasureRule("proposal_files", "path content", "proposal_id", PROPOSAL, _ALL),
    ErasureRule("intents", "what why", "proposal_id", PROPOSAL, _ALL),
    ErasureRule("intent_files", "path content earlier", "proposal_id", PROPOSAL, _ALL),
    ErasureRule("handoff_points", "text", "id", POINT, "message_id IS NULL"),
    ErasureRule("captures", "transcript position", "space_id transcript", BOOKMARK, _ALL),
    ErasureRule(
        "profile_fields",
        "value",
        "space_id name",
        Removal("DELETE FROM profile_fields WHERE space_id = ? AND name = ?", "profile_fields"),
        _ALL,
    ),
    ErasureRule(
        "aliases", "alias author_id", "space_id alias", Removal("DELETE FROM aliases WHERE space_id = ? AND alias = ?")
    ),
    _cleared("sessions", "digest room keywords"),
    _cleared("sessions", "given_room"),
    _cleared("members", "name", "conversation_id handle_id"),
    _cleared("members", "role", "conversation_id handle_id"),
    _cleared("handoffs", "project project_lookup checkout"),
    _cleared("preference_evidence", "project"),
    _cleared("imports", "summary")._replace(unlinked=_ALL),
    _cleared("imports", "file", to="''"),
    _cleared("imports", "signature", to="ref"),
    _cleared("tokens", "name", to="ref"),
)

# What holds a word or two beside the things that a report names: a path, a project, keywords, a role.
LABELS = frozenset(rule.removal for rule in RULES if not rule.removal.noun) - {BOOKMARK}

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
WORDLESS = {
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
    "profile_fields": "name",
    "preferences": "category source",
    "preference_evidence": "action source filed_by",
    "handoffs": "ref filed_by",
    "handoff_points": "section",
    "captures": "source",
    "exclusions": "kind",
    "tokens": "ref hash",
    "chunks": "model",
    "answers": "lookup",
    "proposals": "ref identity kind status proposed_by decided_by",
    "proposal_evidence": "version",
    "proposal_files": "version",
    "intents": "decided_by",
    "intent_files": "version",
    "tasks": "ref",
    "labels": "label",
    "curated": "digest",
    "curated_proposals": "digest",
    "proposal_marks": "digest",
    "forgotten_places": "conversation_ref source after_ref kind role handle_ref",
    "vectors": "model",
    "vector_heads": "model",
}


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
    return _ESCAPES.sub(lambda found: str(json.loads(f'"{found[0]}"')), text)


def strings_in(value: Any) -> Iterator[str]:
    """With the keys that are data, such as the names in {"reactions": {"Ana Ruiz": "+1"}}."""
    pending = [value]
    while pending:
        each = pending.pop()
        if isinstance(each, dict):
            pending += [*each.values(), *(key for key in each if not _FIELD_NAME.fullmatch(key))]
        elif isinstance(each, list):
            pending += each
        elif isinstance(each, str):
            yield each
