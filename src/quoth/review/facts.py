"""Writing the accepted facts that the database holds."""

from collections.abc import Mapping
from itertools import count

from quoth.feature import Bound
from quoth.model.review import Entity, Proposal
from quoth.profile import Profile, checks
from quoth.review.entities import settle

_KEY_STEM = 56


def write(bound: Bound, id: int, proposal: Proposal, answers: Mapping[str, str | Entity], by: str) -> str | None:
    """Inside the transaction that records the acceptance. Gives the name of what was made."""
    if proposal.kind == "task":
        return bound.store.tasks.add(bound.space_id, id)
    if proposal.kind == "preference":
        # Another member's needs no row of its own: the accepted proposal is the record of it.
        return _add_to_profile(bound, id, proposal, by) if proposal.evidence[0].by_owner else None
    people = settle(bound, proposal.entities, answers)
    bound.store.links.add(bound.space_id, id, people[0].id if people[1:] else None, people[-1].id)
    return " ".join(person.ref for person in people)


def can_be_withdrawn(proposal: Proposal) -> bool:
    """A link or a member's preference. Tasks, notes and the profile have their own ways to take something back."""
    return bool(proposal.entities) or (proposal.kind == "preference" and proposal.result is None)


def _add_to_profile(bound: Bound, id: int, proposal: Proposal, by: str) -> str:
    details, preferences = proposal.details, bound.store.preferences
    key, numbers = details["key"], count(2)
    # The human approved these words, not the loss of others under the same key.
    while (found := preferences.by_lookup(bound.space_id, checks.lookup(key))) and not checks.says_the_same(
        found[1].value, details["value"]
    ):
        key = f"{details['key'][:_KEY_STEM]}-{next(numbers)}"
    ref = proposal.evidence[0].message_ref
    saved = Profile(bound, by).add(key, details["value"], category=details["category"], evidence=ref)
    found = preferences.by_lookup(bound.space_id, checks.lookup(key))
    assert found
    bound.store.proposals.tie_to_preference(id, found[0])
    return saved.preference.key
