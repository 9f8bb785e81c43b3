"""The links, preferences and tasks that were accepted in review."""

from collections.abc import Collection, Sequence
from datetime import date, tzinfo
from typing import Any

from quoth.core.graph import MENTIONS
from quoth.core.review import ME, ConfirmedLink, MemberPreference, Proposal, Task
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


def tasks(store: Store, space_id: int, stored: Sequence[StoredTask], zone: tzinfo) -> list[Task]:
    """Tasks with the words and the evidence of their proposals."""
    from quoth.chats import promises  # Its cues are slow to compile.

    proposals = promises.load(store, space_id, [each.proposal_id for each in stored], zone)
    return [_task(each, proposals[each.proposal_id]) for each in stored if each.proposal_id in proposals]


def _task(stored: StoredTask, proposal: Proposal) -> Task:
    details = proposal.details
    return Task(
        ref=stored.ref,
        text=details["text"],
        due=details["due"],
        due_date=date.fromisoformat(details["due_date"]) if details["due_date"] else None,
        mine=details["who"] == ME,
        who=None if details["who"] == ME else details["who"],
        closed_at=instant(stored.closed_at),
        **approval(proposal),
    )


def approval(proposal: Proposal) -> dict[str, Any]:
    """The fields that every accepted fact has."""
    return {"evidence": proposal.evidence[0], "approved_by": proposal.decided_by, "approved_at": proposal.decided_at}
