"""Resolve a typed name to a person, a handle, or the authors that a filter means."""

from difflib import SequenceMatcher

from quoth.core.errors import Ambiguous, NotFound
from quoth.core.names import folded
from quoth.core.records import Handle
from quoth.store import Store
from quoth.store.people import PersonHandles

YOU = "You"
ASSISTANT = "Assistant"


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
    "You" is the owner. Someone who has not spoken has none.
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
