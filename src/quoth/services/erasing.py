"""The calls of the profile, the members and the review queue that erase stored words for good.

An erasure reaches every feature, so it stands above them all. These classes add it to three of them.
"""

from datetime import datetime

from quoth.chats.members import Members
from quoth.core.groups import Id
from quoth.core.profile import FieldName, PreferenceChange
from quoth.core.review import Proposal
from quoth.core.times import now_micros
from quoth.derived.profile import Profile, validation
from quoth.derived.profile.accepted import adopt_owners
from quoth.derived.review import Review, acceptance
from quoth.notes.vault import Vault
from quoth.notes.vault.writer import OWNER
from quoth.services.home import HomeServices
from quoth.store.scope import SpaceScope


class AgentProfile(Profile):
    """The owner's preferences and profile fields in one space."""

    def __init__(self, scope: SpaceScope, name: str, home: HomeServices) -> None:
        super().__init__(scope, name)
        self._home = home

    def _catch_up(self) -> None:
        adopt_owners(self._scope)

    def forget(self, key: str, *, now: datetime | None = None) -> PreferenceChange:
        """Erase a preference and its evidence for good. The messages that it cited stay.

        Args:
            key: The preference's key.
            now: The time at which to give its last confidence. By default the present.

        Returns:
            The change, with the preference as it was.

        Raises:
            NotFound: No preference has that key.
        """
        self._find(key)
        with self._home.erasing(self._scope) as erase:
            id, row = self._find(key)
            gone = self._preference(id, self._moment(now))
            erase(words=row.value)
            self._preferences.mark_deleted(self._scope.space_id, id)
            self._preferences.delete(id)
        return PreferenceChange(outcome="forgotten", preference=gone)

    def clear_field(self, name: str) -> FieldName:
        """Erase a profile field for good, if it is set.

        Args:
            name: `given_name`, `timezone`, `locale`, `role` or `expertise`.

        Returns:
            The field's name, in its standard spelling.

        Raises:
            InvalidInput: There is no such field.
        """
        field = validation.field_name(name)
        if field in self.fields():
            with self._home.erasing(self._scope) as erase:
                erase(words=self.fields().get(field, ""))
                self._preferences.clear_field(self._scope.space_id, field)
        return field


class AgentMembers(Members):
    """The members of a space's chats. Their ids, names and roles come from the platform, never from a model."""

    def __init__(self, scope: SpaceScope, home: HomeServices) -> None:
        super().__init__(scope)
        self._home = home

    def delete_note(self, id: Id, *, version: str | None = None) -> bool:
        """Erase the note on a member for good.

        Args:
            id: The member's id, or an alias.
            version: The version of the note that was read, as in `write_note`.

        Returns:
            Whether there was a note.

        Raises:
            InvalidInput: The note has changed since that version.
        """
        member = self.resolve(id)
        if not (self._is_visible(member) and self._notes.among([member])):
            return False
        with self._home.erasing(self._scope) as erase:
            member = self.resolve(id)
            self._check_unchanged(member, version)
            erase(words=self._notes.read(member) or "")
            return self._notes.delete(member)


class OwnerReview(Review):
    """The queue of proposals in one space, and the owner's decisions on them."""

    def __init__(self, scope: SpaceScope, vault: Vault, home: HomeServices) -> None:
        super().__init__(scope, vault)
        self._home = home

    def reject(self, ref: str, *, by: str = OWNER) -> Proposal:
        """Reject a proposal, so that it is not proposed again.

        An accepted link is removed, and an accepted preference of a member is erased for good.

        Args:
            ref: The proposal's ref.
            by: Who decided, for the record.

        Returns:
            The proposal as it is now.

        Raises:
            NotFound: No proposal in the space has that ref.
            InvalidInput: It was accepted, and is of a kind that cannot be withdrawn.
        """
        _, proposal = self._find(ref)
        if proposal.status == "accepted" and proposal.kind == "preference" and acceptance.can_be_withdrawn(proposal):
            return self._erase_preference(ref, by)
        with self._journal.deciding(), self._store.transaction(self._scope.space):
            id, proposal = self._find(ref)
            if not acceptance.can_be_withdrawn(proposal):
                self._undecided(ref)
            if proposal.status != "rejected":
                self._proposals.reject(id, by, now_micros())
            return self._find(ref)[1]

    def _erase_preference(self, ref: str, by: str) -> Proposal:
        with self._home.erasing(self._scope) as erase:
            id, proposal = self._find(ref)
            self._proposals.reject(id, by, now_micros())
            rejected = self._find(ref)[1]
            erase(words=str(proposal.details.get("value", "")))
            self._store.preferences.delete_proposed(id)
        return rejected
