"""The owner's operations on people. Agents get none of them."""

import builtins
from typing import get_args

from quoth.feature import Feature
from quoth.model.errors import InvalidInput
from quoth.model.records import Conversation, Handle, Person, PersonKind
from quoth.model.review import ConfirmedLink, MemberPreference
from quoth.people import confirmed
from quoth.people.naming import handle_named, person_named
from quoth.store.people import Named


class People(Feature):
    """A person is named by ref or by whole name; a handle by ref, by the source's id or by name."""

    def list(self, *, space: str | None = None) -> builtins.list[Person]:
        space_id = self._space_id(space)
        return [self._person(space_id, each) for each in self._store.people.names(space_id)]

    def get(self, person: str, *, space: str | None = None) -> Person:
        space_id = self._space_id(space)
        return self._person(space_id, person_named(self._store, space_id, person))

    def handles(self, *, space: str | None = None) -> builtins.list[Handle]:
        """Every author that a source has shown, linked or not."""
        return list(self._store.handles.load(self._space_id(space)).values())

    def conversations(self, person: str, *, space: str | None = None) -> builtins.list[Conversation]:
        store, space_id = self._store, self._space_id(space)
        theirs = store.conversations.with_handles(person_named(store, space_id, person).handle_ids)
        return [each for id, each in store.conversations.all(space_id).items() if id in theirs and not each.trashed]

    def links(self, person: str, *, space: str | None = None) -> builtins.list[ConfirmedLink]:
        """Their mentions and relationships that were accepted in review."""
        space_id = self._space_id(space)
        return confirmed.links(self._store, space_id, person_named(self._store, space_id, person).id)

    def preferences(self, person: str, *, space: str | None = None) -> builtins.list[MemberPreference]:
        """What they said that they prefer, as accepted in review. The owner's are in the profile."""
        space_id = self._space_id(space)
        return confirmed.preferences(self._store, space_id, person_named(self._store, space_id, person).handle_ids)

    def add(self, name: str, *, kind: PersonKind = "person", space: str | None = None) -> Person:
        """Add someone. Two people may share a name, and are then told apart by ref."""
        if kind not in get_args(PersonKind):
            raise InvalidInput(f"kind must be person or organisation, not {kind!r}.")
        store, name = self._store, _checked(name)
        with store.transaction(self._space(space)):
            space_id = store.spaces.ensure(self._space(space))
            id = store.people.create(space_id, name, kind)
            return next(self._person(space_id, each) for each in store.people.names(space_id) if each.id == id)

    def rename(self, person: str, name: str, *, space: str | None = None) -> Person:
        found = person_named(self._store, self._space_id(space), person)
        with self._store.transaction(self._space(space)):
            self._store.people.rename(found.id, _checked(name))
        return self.get(found.ref, space=space)

    def set_owner(self, person: str, *, space: str | None = None) -> Person:
        """Say whose memory this is: the user of its AI transcripts."""
        space_id = self._space_id(space)
        found = person_named(self._store, space_id, person)
        if found.kind != "person":
            raise InvalidInput(f"{found.name} is an organisation. The owner has to be a person.")
        with self._store.transaction(self._space(space)):
            self._store.people.set_owner(space_id, found.id)
        return self.get(found.ref, space=space)

    def merge(self, person: str, into: str, *, space: str | None = None) -> Person:
        """Make two people one. The first one's ref keeps working."""
        space_id = self._space_id(space)
        absorbed, kept = (person_named(self._store, space_id, name) for name in (person, into))
        if absorbed.id == kept.id:
            raise InvalidInput(f"{person!r} and {into!r} are the same person already.")
        if absorbed.kind != kept.kind:
            raise InvalidInput("A person and an organisation cannot be merged.")
        with self._store.transaction(self._space(space)):
            self._store.people.merge(space_id, absorbed, kept)
        return self.get(kept.ref, space=space)

    def link(self, handle: str, person: str, *, space: str | None = None) -> Handle:
        """A blocked handle is refused: only `unlink` lifts a block."""
        space_id = self._space_id(space)
        return self._settle(space, handle, person_named(self._store, space_id, person).id)

    def unlink(self, handle: str, *, space: str | None = None) -> Handle:
        """Leave a handle with no person. This also lifts a block."""
        return self._settle(space, handle, None)

    def _settle(self, space: str | None, handle: str, person_id: int | None) -> Handle:
        store, space_id = self._store, self._space_id(space)
        id, before = handle_named(store, space_id, handle)
        if person_id is not None:
            check_linkable(before)
        with store.transaction(self._space(space)):
            store.handles.settle(id, person_id)
            if before.blocked:
                store.imports.reopen(space_id)
        return store.handles.load(space_id, [id])[id]

    def _person(self, space_id: int, named: Named) -> Person:
        handles = tuple(self._store.handles.load(space_id, named.handle_ids).values())
        return Person(ref=named.ref, name=named.name, kind=named.kind, owner=named.owner, handles=handles)


def check_linkable(handle: Handle) -> None:
    if handle.blocked:
        raise InvalidInput(
            f"{handle.name or handle.author_id!r} is blocked, so nothing was linked. To store their messages again,"
            f" lift the block first with `quoth people unlink {handle.ref}`."
        )


def _checked(name: str) -> str:
    if not name.strip():
        raise InvalidInput("A person needs a name.")
    return " ".join(name.split())
