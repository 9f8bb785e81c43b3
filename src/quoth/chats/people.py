"""People and handles: resolving a typed name, and the owner's operations."""

import builtins
from difflib import SequenceMatcher
from typing import TYPE_CHECKING, get_args

from quoth.core.errors import Ambiguous, InvalidInput, NotFound
from quoth.core.names import folded
from quoth.core.records import Conversation, Handle, Person
from quoth.core.turns import PersonKind
from quoth.store import Store
from quoth.store.people import PersonHandles
from quoth.store.scope import Feature

# Hooks load this module to resolve names, and must not load the types of the review queue with it.
if TYPE_CHECKING:
    from quoth.core.people import PersonPage
    from quoth.core.review import ConfirmedLink, MemberPreference

YOU = "You"


def person_named(store: Store, space_id: int, name: str) -> PersonHandles:
    """One person, by ref or by whole name. Part of a name is not enough to link or merge by."""
    people, ref = store.people.names(space_id), store.people.current_ref(space_id, name)
    found = [person for person in people if person.ref == ref]
    found = found or [person for person in people if folded(person.name) == folded(name)]
    if len(found) > 1:
        refs = ", ".join(person.ref for person in found)
        raise Ambiguous(f"{len(found)} people are called {name!r}. Name one by ref: {refs}. See `quoth people`.")
    if not found:
        alike = ", ".join(person.name for person in people if likeness(name, person.name))
        hint = f" Did you mean {alike}?" if alike else ""
        raise NotFound(f"There is no person called {name!r}.{hint} `quoth people add NAME` adds one.")
    return found[0]


def handle_named(store: Store, space_id: int, name: str) -> tuple[int, Handle]:
    """One handle: by ref, else by the source's id, else by name."""
    labels, wanted = store.handles.labels(space_id), folded(name)
    ids = [id for id, ref, _, author_id in labels if name in (ref, author_id)]
    found = store.handles.load(space_id, ids or [id for id, _, shown, _ in labels if folded(shown or "") == wanted])
    if not found:
        raise NotFound(f"There is no handle called {name!r}. `quoth people handles` lists them.")
    if len(found) > 1:
        lines = [f"  {h.ref}  {h.name}, {h.source}, {h.conversation_title or h.author_id}" for h in found.values()]
        raise Ambiguous("\n".join([f"{len(found)} handles are called {name!r}. Name one by its ref:", *lines[:20]]))
    return next(iter(found.items()))


def authors_named(store: Store, space_id: int, name: str) -> tuple[frozenset[int], bool]:
    """The handles that a filter by author means, and whether it means the owner.

    A person's ref stands for their linked handles. A name also stands for the unlinked senders who bear it.
    "You" is the owner.
    """
    people, labels, wanted = store.people.names(space_id), store.handles.labels(space_id), folded(name)
    ref = store.people.current_ref(space_id, name)
    found = [person for person in people if person.ref == ref or folded(person.name) == wanted]
    handles = [] if found else [id for id, ref, _, author_id in labels if name in (ref, author_id)]
    if found:
        handles = unlinked_named(store, space_id, name)
    elif not handles:
        handles = [id for id, _, shown, _ in labels if folded(shown or "") == wanted]
        found = [person for person in people if has_words(person.name, name)]
        handles += unlinked_named(store, space_id, *(person.name for person in found))
    if not found and not handles:
        handles = [id for id, _, shown, _ in labels if has_words(shown or "", name)]
    if wanted == folded(YOU):  # Some exports call the owner so too.
        return frozenset([*handles, *(id for person in people if person.owner for id in person.handle_ids)]), True
    if not found and not handles:
        raise NotFound(f"Nobody in this space is called {name!r}. `quoth people handles` lists the authors.")
    linked = (id for person in found for id in person.handle_ids)
    return frozenset([*handles, *linked]), any(person.owner for person in found)


def likeness(one: str, other: str) -> float:
    """How alike two names are, from 0 to 1. It orders the choices that a human is shown, and decides nothing."""
    one, other = folded(one), folded(other)
    ratio = SequenceMatcher(None, one, other).ratio()
    return ratio if ratio >= 0.75 or set(one.split()) & set(other.split()) else 0.0


def unlinked_named(store: Store, space_id: int, *names: str) -> list[int]:
    """The handles that belong to no person and bear one of these names."""
    wanted = set(map(folded, names))
    return [id for id, shown in store.handles.unlinked(space_id).items() if folded(shown) in wanted]


def has_words(name: str, part: str) -> bool:
    return f" {folded(part)} " in f" {folded(name)} "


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

    def page(self, person: str, *, space: str | None = None) -> "PersonPage":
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

    def links(self, person: str, *, space: str | None = None) -> builtins.list["ConfirmedLink"]:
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

    def preferences(self, person: str, *, space: str | None = None) -> builtins.list["MemberPreference"]:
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
