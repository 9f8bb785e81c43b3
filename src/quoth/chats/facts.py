"""The links, preferences and tasks that were accepted in review."""

from collections.abc import Collection, Sequence
from typing import Any

from quoth.core.graph import MENTIONS
from quoth.core.review import ConfirmedLink, MemberPreference, Proposal, Task
from quoth.core.times import instant
from quoth.store import Store
from quoth.store.facts import StoredTask

_PREFERENCE = ("key", "value", "category")


def links(store: Store, space_id: int, person_id: int | None = None) -> list[ConfirmedLink]:
    """The accepted mentions and relationships of a space, or of one person, oldest first."""
    # Merging two people leaves a relationship between them with one end.
    stored = [each for each in store.links.all(space_id, person_id) if each.subject_ref != each.object_ref]
    proposals = store.proposals.load(space_id, [each.proposal_id for each in stored])
    return [
        ConfirmedLink(
            kind="relationship" if each.subject_ref else "mention",
            subject=each.subject or proposal.evidence[0].title,
            subject_ref=each.subject_ref or proposal.evidence[0].conversation_ref,
            relation=proposal.details.get("relation", MENTIONS),
            object=each.object,
            object_ref=each.object_ref,
            **approval(proposal),
        )
        for each in stored
        if (proposal := proposals.get(each.proposal_id))
    ]


def preferences(store: Store, space_id: int, handle_ids: Collection[int]) -> list[MemberPreference]:
    """The accepted preferences that these handles stated."""
    proposals = store.proposals.load(space_id, store.proposals.preferences_of(space_id, handle_ids))
    return [
        MemberPreference(ref=each.ref, **{name: each.details[name] for name in _PREFERENCE}, **approval(each))
        for each in proposals.values()
    ]


def tasks(store: Store, space_id: int, stored: Sequence[StoredTask]) -> list[Task]:
    """Tasks with the words and the evidence of their proposals."""
    proposals = store.proposals.load(space_id, [each.proposal_id for each in stored])
    return [
        Task(ref=each.ref, closed_at=instant(each.closed_at), **proposal.details, **approval(proposal))
        for each in stored
        if (proposal := proposals.get(each.proposal_id))
    ]


def approval(proposal: Proposal) -> dict[str, Any]:
    """The fields that every accepted fact has."""
    return {"evidence": proposal.evidence[0], "approved_by": proposal.decided_by, "approved_at": proposal.decided_at}
