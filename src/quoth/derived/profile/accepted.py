"""How an accepted proposal enters the profile."""

from datetime import UTC, datetime
from itertools import count
from typing import TYPE_CHECKING

from quoth.derived.profile import validation
from quoth.derived.profile.preferences import Profile
from quoth.store.scope import SpaceScope

if TYPE_CHECKING:
    from quoth.core.review import Proposal

_KEY_STEM = 56


def add_to_profile(scope: SpaceScope, id: int, proposal: "Proposal", by: str) -> str:
    """Store the owner's preference with the dates of its messages, and return its key. Needs a transaction."""
    details, preferences, profile = proposal.details, scope.store.preferences, Profile(scope, by)
    key, value, project, numbers = details["key"], details["value"], details.get("project"), count(2)
    # The human approved these words, not the loss of others under the same key.
    while (found := preferences.by_lookup(scope.space_id, validation.lookup(key))) and not (
        validation.says_the_same(found[1].value, value) and validation.is_same_project(found[1].project, project)
    ):
        key = f"{details['key'][:_KEY_STEM]}-{next(numbers)}"
    now = datetime.now(UTC)
    for time, ref in sorted((min(each.time or now, now), each.message_ref) for each in proposal.evidence):
        reach = "project" if project else "global"
        profile.add(key, value, category=details["category"], evidence=ref, project=project, scope=reach, now=time)
    found = preferences.by_lookup(scope.space_id, validation.lookup(key))
    assert found
    scope.store.proposals.tie_to_preference(id, found[0])
    return found[1].key


def adopt_owners(scope: SpaceScope) -> None:
    """Move into the profile what was accepted as a member's preference, now that this member is the owner.

    It is done before the profile is used, since there are many ways in which a sender becomes the owner.
    """
    scope, store = scope.whole, scope.store.whole
    if not store.preferences.owners_outside_profile(scope.space_id):
        return
    with store.transaction(scope.space):
        ids = store.preferences.owners_outside_profile(scope.space_id)
        for id, proposal in store.proposals.load(scope.space_id, ids).items():
            store.preferences.name_result(id, add_to_profile(scope, id, proposal, proposal.decided_by or ""))
