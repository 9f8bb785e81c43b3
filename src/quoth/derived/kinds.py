"""Every kind of derived data, declared once. Forget, check, export, `read` and sharing loop over `KINDS`.

Hooks import this module, so each function imports the feature that it needs.
"""

import sys
from collections.abc import Iterable, Iterator
from datetime import tzinfo
from typing import TYPE_CHECKING, Any

from quoth.core.names import HANDOFF_LETTER, PROPOSAL_LETTER
from quoth.core.profile import Handoff, Preference
from quoth.core.records import Chunk, Reading
from quoth.derived.declaration import DerivedKind, ExportFile, RefReader
from quoth.store import sharing
from quoth.store.derived import (
    ALWAYS,
    DerivedTable,
    Erased,
    FromConversation,
    FromEvidence,
    FromMessage,
    FromMessageOrConversation,
    FromMessages,
    FromPrompt,
)
from quoth.store.proposals import PROPOSAL_INVARIANTS
from quoth.store.scope import SpaceScope
from quoth.store.undos import UNDO_INVARIANTS

if TYPE_CHECKING:
    from quoth.core.review import Proposal, Task

# `Profile` and `Handoffs` want a name to file things under. Nothing is filed here.
_READER = "reader"
_PROPOSALS_AT_ONCE = 200
_NO_BUDGET = 10**6
_OF_PROPOSAL = ("proposals", "proposal_id")


def _all_summaries(scope: SpaceScope) -> Iterator[Chunk]:
    for session in scope.store.sessions.listed(scope.space_id):
        yield from scope.store.summaries.of_session(session.id)


_SUMMARIES = DerivedKind(
    DerivedTable(
        "chunks",
        FromMessages("chunk_messages", "chunk_id"),
        words="summary keywords added_words",
        wordless="model",
        noun="summaries",
        visible=sharing.CHUNK,
    ),
    parts=(DerivedTable("chunk_messages", FromMessage(), part_of=("chunks", "chunk_id")),),
    export=ExportFile("summaries", _all_summaries),
)

_CACHED_ANSWERS = DerivedKind(
    DerivedTable(
        "answers", FromPrompt("answer_messages", "answer_id"), words="answer", wordless="lookup", noun="cached_answers"
    ),
    parts=(DerivedTable("answer_messages", part_of=("answers", "answer_id")),),
)


def _all_proposals(scope: SpaceScope) -> Iterator["Proposal"]:
    """As they are stored: the queue's own listing writes, to mark those that went stale."""
    from quoth.core.review import STATUSES

    proposals = scope.store.proposals
    ids = sorted(id for status in STATUSES for id in proposals.with_status(scope.space_id, status))
    for start in range(0, len(ids), _PROPOSALS_AT_ONCE):
        found = proposals.load(scope.space_id, ids[start : start + _PROPOSALS_AT_ONCE])
        yield from (found[id] for id in sorted(found))


def _load_proposal(scope: SpaceScope, ref: str) -> Reading:
    from quoth.derived.review import Review
    from quoth.notes.vault import Vault

    return Reading(title="Proposal", messages=(), proposal=Review(scope, Vault(scope)).get(ref))


def _show_proposal(proposal: "Proposal", zone: tzinfo, budget: int | None = None) -> str:
    from quoth.render.review import proposal_for_model, proposal_text

    return proposal_text(proposal, zone) if budget is None else proposal_for_model(proposal, zone, budget)


_PROPOSALS = DerivedKind(
    DerivedTable(
        "proposals",
        FromMessages("proposal_evidence", "proposal_id", optional=True),
        words="summary details diff result notice",
        wordless="ref identity kind status proposed_by decided_by",
        noun="proposals",
        letter=PROPOSAL_LETTER,
        visible=sharing.PROPOSAL,
        invariants=PROPOSAL_INVARIANTS,
    ),
    parts=(
        DerivedTable("proposal_evidence", FromMessage(), words="quote", wordless="version", part_of=_OF_PROPOSAL),
        DerivedTable("proposal_files", words="path content", wordless="version", part_of=_OF_PROPOSAL),
        DerivedTable("intents", words="what why", wordless="decided_by", part_of=_OF_PROPOSAL),
        DerivedTable("intent_files", words="path content earlier", wordless="version", part_of=_OF_PROPOSAL),
        DerivedTable("undos", wordless="person_refs", part_of=_OF_PROPOSAL, invariants=UNDO_INVARIANTS),
        # Forgotten words in a note's other paragraphs take only the copy, and not the proposal.
        DerivedTable("undo_files", words="path earlier content", key="undo_id path", part_of=("undos", "undo_id")),
        DerivedTable("curated_proposals", wordless="digest", part_of=_OF_PROPOSAL),
        DerivedTable("proposal_marks", wordless="digest", part_of=_OF_PROPOSAL),
    ),
    export=ExportFile("proposals", _all_proposals),
    reader=RefReader("proposal", _load_proposal, _show_proposal, _show_proposal),
)


def _all_handoffs(scope: SpaceScope) -> Iterable[Handoff]:
    from quoth.derived.profile import Handoffs

    return Handoffs(scope, _READER).list(limit=sys.maxsize)


def _load_handoff(scope: SpaceScope, ref: str) -> Reading:
    from quoth.derived.profile import Handoffs

    return Reading(title="Hand-off", messages=(), handoff=Handoffs(scope, _READER).get(ref))


def _show_handoff(handoff: Handoff, zone: tzinfo, budget: int = _NO_BUDGET) -> str:
    from quoth.render.profile import handoff_text

    return handoff_text(handoff, budget, zone)


def _placed_handoffs(scope: SpaceScope, erased: Erased) -> Iterable[int]:
    from quoth.derived.profile.placement import handoffs_in

    return handoffs_in(scope.store, erased)


_HANDOFFS = DerivedKind(
    DerivedTable(
        "handoffs",
        FromConversation(),
        labels="project project_lookup checkout",
        wordless="ref filed_by",
        noun="handoffs",
        letter=HANDOFF_LETTER,
        visible=sharing.FILED,
    ),
    parts=(
        DerivedTable(
            "handoff_points",
            FromMessage(),
            words="text",
            wordless="section",
            noun="handoff_points",
            visible=sharing.HANDOFF_POINT,
        ),
    ),
    export=ExportFile("handoffs", _all_handoffs),
    reader=RefReader("handoff", _load_handoff, _show_handoff, _show_handoff),
    placed_in=_placed_handoffs,
)


def _all_preferences(scope: SpaceScope) -> Iterable[Preference]:
    from quoth.derived.profile import Profile

    return Profile(scope, _READER).read().preferences


def _placed_preferences(scope: SpaceScope, erased: Erased) -> Iterable[int]:
    from quoth.derived.profile.placement import preferences_in

    return preferences_in(scope.store, erased)


_PREFERENCES = DerivedKind(
    DerivedTable(
        "preferences",
        FromEvidence("preference_evidence", "preference_id"),
        # With its project cleared like a label, it would hold everywhere.
        words="lookup name value project",
        wordless="category source",
        noun="preferences",
        visible=sharing.PREFERENCE,
    ),
    parts=(
        DerivedTable(
            "preference_evidence",
            FromMessageOrConversation(),
            labels="project",
            wordless="action source filed_by",
            visible=sharing.FILED,
        ),
        DerivedTable("deleted_preferences", FromMessage(), key="message_id", visible=ALWAYS),
    ),
    export=ExportFile("preferences", _all_preferences),
    placed_in=_placed_preferences,
)


def _all_profile_fields(scope: SpaceScope) -> Iterable[dict[str, Any]]:
    from quoth.derived.profile import Profile

    fields = Profile(scope, _READER).read(evidence=False).fields
    return [{"name": name, "value": value} for name, value in fields.items()]


_PROFILE_FIELDS = DerivedKind(
    DerivedTable(
        "profile_fields", words="value", wordless="name", key="space_id name", noun="profile_fields", visible=ALWAYS
    ),
    export=ExportFile("profile", _all_profile_fields),
)


def _all_tasks(scope: SpaceScope) -> Iterable["Task"]:
    from quoth.derived.review import Tasks

    return Tasks(scope).list() + Tasks(scope).list(closed=True)


_TASKS = DerivedKind(
    DerivedTable("tasks", wordless="ref", part_of=_OF_PROPOSAL, noun="tasks", visible=sharing.ACCEPTED),
    export=ExportFile("tasks", _all_tasks),
)


def _all_links(scope: SpaceScope) -> Iterable[Any]:
    from quoth.chats.facts import links

    return links(scope.store, scope.space_id)


_LINKS = DerivedKind(
    DerivedTable("links", part_of=_OF_PROPOSAL, visible=sharing.ACCEPTED), export=ExportFile("links", _all_links)
)

_LABELS = DerivedKind(DerivedTable("labels", FromMessage(), wordless="label", key="message_id label"))

# Hashes of what the curator has read.
_CURATED = DerivedKind(DerivedTable("curated", wordless="digest", key="space_id digest"))

# In the order in which a forget counts them.
KINDS: tuple[DerivedKind, ...] = (
    _SUMMARIES,
    _CACHED_ANSWERS,
    _PROPOSALS,
    _HANDOFFS,
    _PREFERENCES,
    _PROFILE_FIELDS,
    _TASKS,
    _LINKS,
    _LABELS,
    _CURATED,
)


def derived_tables() -> tuple[DerivedTable, ...]:
    """The tables of all kinds, which the store needs in order to erase, check and hide their rows."""
    return tuple(table for kind in KINDS for table in (*kind.parts, kind.table))
