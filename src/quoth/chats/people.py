"""The owner's operations on people and their handles."""

import builtins
from typing import TYPE_CHECKING, get_args

from quoth.chats.identities import handle_named, person_named
from quoth.core.errors import InvalidInput
from quoth.core.hints import LazyModule
from quoth.core.records import Conversation, Handle, Person
from quoth.core.turns import PersonKind
from quoth.store.people import PersonHandles
from quoth.store.scope import Feature

if TYPE_CHECKING:
    import quoth.core.hits
    import quoth.core.review
else:
    quoth = LazyModule("quoth")


def check_linkable(handle: Handle) -> None:
    """Raise `InvalidInput` if the handle is blocked."""
    if handle.blocked:
        raise InvalidInput(
            f"{handle.name or handle.author_id!r} is blocked, so nothing was linked. To store their messages again,"
            f" lift the block first with `quoth people unlink {handle.ref}`."
        )


class People(Feature):
    """The people that the owner has confirmed, and the handles that link to them. Agents have no access to this."""

    def list(self, *, space: str | None = None) -> builtins.list[Person]:
        """List the people and organisations.

        Args:
            space: The space. None means the `space` setting.

        Returns:
            Each with the handles that are linked to them.
        """
        space_id = self._space_id(space)
        return [self._person(space_id, each) for each in self._store.people.names(space_id)]

    def get(self, person: str, *, space: str | None = None) -> Person:
        """Look up one person.

        Args:
            person: A ref or a whole name.
            space: The space. None means the `space` setting.

        Returns:
            The person, with their handles.

        Raises:
            NotFound: No person has that name.
            Ambiguous: Several people have that name.
        """
        space_id = self._space_id(space)
        return self._person(space_id, person_named(self._store, space_id, person))

    def page(self, person: str, *, space: str | None = None) -> "quoth.core.hits.PersonPage":
        """Gather what is known of someone: where and when they wrote, accepted facts, open promises and quotes.

        Args:
            person: A person's ref or name, or the name of unlinked senders. Part of a name will do if it fits only one.
            space: The space. None means the `space` setting.

        Returns:
            Their page.

        Raises:
            NotFound: Nobody has that name.
            Ambiguous: Several people have that name, or it is part of several names.
        """
        from quoth.chats.person_page import person_page

        return person_page(self._store, self._space_id(space), person, self._settings.zone)

    def handles(self, *, space: str | None = None) -> builtins.list[Handle]:
        """List the authors that sources have shown.

        Args:
            space: The space. None means the `space` setting.

        Returns:
            Every handle, linked or not.
        """
        return list(self._store.handles.load(self._space_id(space)).values())

    def conversations(self, person: str, *, space: str | None = None) -> builtins.list[Conversation]:
        """List the conversations that a person took part in.

        Args:
            person: A ref or a whole name.
            space: The space. None means the `space` setting.

        Returns:
            Those that are not in the trash.

        Raises:
            NotFound: No person has that name.
            Ambiguous: Several people have that name.
        """
        store, space_id = self._store, self._space_id(space)
        theirs = store.conversations.with_handles(person_named(store, space_id, person).handle_ids)
        return [each for id, each in store.conversations.all(space_id).items() if id in theirs and not each.trashed]

    def links(self, person: str, *, space: str | None = None) -> builtins.list["quoth.core.review.ConfirmedLink"]:
        """List a person's mentions and relationships.

        Args:
            person: A ref or a whole name.
            space: The space. None means the `space` setting.

        Returns:
            Those that were accepted in review, oldest first.

        Raises:
            NotFound: No person has that name.
            Ambiguous: Several people have that name.
        """
        from quoth.chats.facts import links

        space_id = self._space_id(space)
        return links(self._store, space_id, person_named(self._store, space_id, person).id)

    def preferences(
        self, person: str, *, space: str | None = None
    ) -> builtins.list["quoth.core.review.MemberPreference"]:
        """List what a person said that they prefer. The owner's preferences are in the profile.

        Args:
            person: A ref or a whole name.
            space: The space. None means the `space` setting.

        Returns:
            Those that were accepted in review.

        Raises:
            NotFound: No person has that name.
            Ambiguous: Several people have that name.
        """
        from quoth.chats.facts import preferences

        space_id = self._space_id(space)
        return preferences(self._store, space_id, person_named(self._store, space_id, person).handle_ids)

    def add(self, name: str, *, kind: PersonKind = "person", space: str | None = None) -> Person:
        """Add a person. Two may share a name, and are then told apart by ref.

        Args:
            name: Their name.
            kind: "person" or "organisation".
            space: The space. None means the `space` setting.

        Returns:
            The new person.

        Raises:
            InvalidInput: The name is blank, or the kind is unknown.
        """
        if kind not in get_args(PersonKind):
            raise InvalidInput(f"kind must be person or organisation, not {kind!r}.")
        store, name = self._store, _checked(name)
        with store.transaction(self._space(space)):
            space_id = store.spaces.ensure(self._space(space))
            id = store.people.create(space_id, name, kind)
            return next(self._person(space_id, each) for each in store.people.names(space_id) if each.id == id)

    def rename(self, person: str, name: str, *, space: str | None = None) -> Person:
        """Change a person's name.

        Args:
            person: A ref or a whole name.
            name: The new name.
            space: The space. None means the `space` setting.

        Returns:
            The renamed person.

        Raises:
            NotFound: No person has that name.
            Ambiguous: Several people have that name.
            InvalidInput: The new name is blank.
        """
        found = person_named(self._store, self._space_id(space), person)
        with self._store.transaction(self._space(space)):
            self._store.people.rename(found.id, _checked(name))
        return self.get(found.ref, space=space)

    def set_owner(self, person: str, *, space: str | None = None) -> Person:
        """Say whose memory this is: the user of its AI transcripts.

        Args:
            person: A ref or a whole name.
            space: The space. None means the `space` setting.

        Returns:
            The owner.

        Raises:
            NotFound: No person has that name.
            Ambiguous: Several people have that name.
            InvalidInput: It is an organisation.
        """
        space_id = self._space_id(space)
        found = person_named(self._store, space_id, person)
        if found.kind != "person":
            raise InvalidInput(f"{found.name} is an organisation. The owner has to be a person.")
        with self._store.transaction(self._space(space)):
            self._store.people.set_owner(space_id, found.id)
        return self.get(found.ref, space=space)

    def merge(self, person: str, into: str, *, space: str | None = None) -> Person:
        """Make two people one.

        Args:
            person: The one to merge away, by ref or whole name. Their ref keeps working.
            into: The one to keep.
            space: The space. None means the `space` setting.

        Returns:
            The person who was kept.

        Raises:
            NotFound: No person has that name.
            Ambiguous: Several people have that name.
            InvalidInput: They are one already, or only one of them is an organisation.
        """
        space_id = self._space_id(space)
        absorbed, kept = (person_named(self._store, space_id, name) for name in (person, into))
        if absorbed.id == kept.id:
            raise InvalidInput(f"{person!r} and {into!r} are the same person already.")
        if absorbed.kind != kept.kind:
            raise InvalidInput("A person and an organisation cannot be merged.")
        with self._store.transaction(self._space(space)):
            self._store.people.merge(space_id, absorbed, kept)
        return self.get(kept.ref, space=space)

    def remove(self, person: str, *, space: str | None = None) -> Person:
        """Remove a person to whom no handle is linked, with their confirmed links. No message is changed.

        Args:
            person: A ref or a whole name.
            space: The space. None means the `space` setting.

        Returns:
            The person as they were.

        Raises:
            NotFound: No person has that name.
            Ambiguous: Several people have that name.
            InvalidInput: A handle is linked to them, if only in the trash.
        """
        store, space_id = self._store, self._space_id(space)
        with store.transaction(self._space(space)):
            found = person_named(store, space_id, person)
            removed = self._person(space_id, found)
            if found.handle_ids:
                advice = "Unlink those first." if removed.handles else "Restore their chats from the trash to unlink."
                raise InvalidInput(f"Senders are still linked to {found.name}, so nobody was removed. {advice}")
            store.erasing.drop_people([found.id])
            store.erasing.drop_dead_redirects(space_id)
        return removed

    def link(self, handle: str, person: str, *, space: str | None = None) -> Handle:
        """Link a handle to a person.

        Args:
            handle: A handle's ref, its id in the source, or its name.
            person: A ref or a whole name.
            space: The space. None means the `space` setting.

        Returns:
            The linked handle.

        Raises:
            NotFound: The handle or the person is unknown.
            Ambiguous: A name matches several.
            InvalidInput: The handle is blocked. `unlink` lifts a block.
        """
        space_id = self._space_id(space)
        return self._set_person(space, handle, person_named(self._store, space_id, person).id)

    def unlink(self, handle: str, *, space: str | None = None) -> Handle:
        """Leave a handle with no person, and lift its block if it has one.

        Args:
            handle: A handle's ref, its id in the source, or its name.
            space: The space. None means the `space` setting.

        Returns:
            The unlinked handle.

        Raises:
            NotFound: The handle is unknown.
            Ambiguous: Several handles have that name.
        """
        return self._set_person(space, handle, None)

    def _set_person(self, space: str | None, handle: str, person_id: int | None) -> Handle:
        store, space_id = self._store, self._space_id(space)
        id, before = handle_named(store, space_id, handle)
        if person_id is not None:
            check_linkable(before)
        with store.transaction(self._space(space)):
            store.handles.settle(id, person_id)
            if before.blocked:
                store.imports.reopen(space_id)
        return store.handles.load(space_id, [id])[id]

    def _person(self, space_id: int, named: PersonHandles) -> Person:
        handles = tuple(self._store.handles.load(space_id, named.handle_ids).values())
        return Person(ref=named.ref, name=named.name, kind=named.kind, owner=named.owner, handles=handles)


def _checked(name: str) -> str:
    if not name.strip():
        raise InvalidInput("A person needs a name.")
    return " ".join(name.split())
