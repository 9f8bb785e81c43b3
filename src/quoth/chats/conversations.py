"""List and trash conversations, and find them by the names that people type."""

import builtins
import os
import re
from pathlib import Path

from quoth.core.errors import Ambiguous, NotFound
from quoth.core.names import folded
from quoth.core.records import Conversation, Project
from quoth.store import Store
from quoth.store.scope import Feature

_MOST_LISTED = 10


class Conversations(Feature):
    """The conversations of a memory, and its trash."""

    def list(
        self, *, space: str | None = None, project: str | None = None, source: str | None = None, trashed: bool = False
    ) -> builtins.list[Conversation]:
        """List conversations.

        Args:
            project: Only those of this project.
            source: Only those from this source, such as "whatsapp".
            trashed: List the trash instead.
            space: The space. None means the `space` setting.

        Returns:
            The conversations, the most recent first.
        """
        stored = self._store.conversations.all(self._space_id(space)).values()
        return [each for each in stored if each.trashed == trashed and has_labels(each, project, source)]

    def projects(self, *, space: str | None = None) -> builtins.list[Project]:
        """List the projects that conversations belong to.

        Args:
            space: The space. None means the `space` setting.

        Returns:
            The projects, the most recently active first.
        """
        by_name: dict[str, builtins.list[Conversation]] = {}
        for each in self.list(space=space):
            if each.project:
                by_name.setdefault(folded(each.project), []).append(each)
        return [_project(members) for members in by_name.values()]

    def trash(self, name: str, *, space: str | None = None) -> Conversation:
        """Move a conversation to the trash, which hides it everywhere. Nothing is deleted.

        Args:
            name: Its ref, its id in the source, its file, or whole words of its title.
            space: The space. None means the `space` setting.

        Returns:
            The conversation.

        Raises:
            NotFound: No conversation outside the trash has that name.
            Ambiguous: Several have.
        """
        return self._move(name, space, trashed=True)

    def restore(self, name: str, *, space: str | None = None) -> Conversation:
        """Bring a conversation back from the trash.

        Args:
            name: Its ref, its id in the source, its file, or whole words of its title.
            space: The space. None means the `space` setting.

        Returns:
            The conversation.

        Raises:
            NotFound: No conversation in the trash has that name.
            Ambiguous: Several have.
        """
        return self._move(name, space, trashed=False)

    def _move(self, name: str, space: str | None, trashed: bool) -> Conversation:
        space_id = self._space_id(space)
        id, _ = conversation_named(self._store, space_id, name, not trashed)
        with self._store.transaction(self._space(space)):
            self._store.conversations.set_trashed(space_id, id, trashed)
        return self._store.conversations.get(id)


def conversation_named(
    store: Store, space_id: int, name: str, trashed: bool | None = False
) -> tuple[int, Conversation]:
    """The one conversation that a name means."""
    return _exactly_one(_by_name(store, space_id, name), name, trashed)


def conversation_described(store: Store, space_id: int, name: str) -> tuple[int, Conversation]:
    """The one conversation that a name means, where it may also list participants, as in "Ana and Ben"."""
    stored = store.conversations.all(space_id)
    found = _by_exact_name(stored, name)
    if not found:
        shared = {id: stored[id] for id in _by_participants(store, space_id, name) if id in stored}
        found = _by_file(store, space_id, stored, name) | _by_words(stored, name) | shared
    return _exactly_one(found, name, trashed=False)


def conversations_named(
    store: Store, space_id: int, name: str, trashed: bool | None = False
) -> dict[int, Conversation]:
    """The conversations that a name means: by ref, source id, whole title, file or part of a title, in turn."""
    return _by_trashed(_by_name(store, space_id, name), trashed)


def filtered_ids(
    store: Store, space_id: int, name: str | None, project: str | None, source: str | None
) -> frozenset[int] | None:
    """The ids of the conversations that pass these filters, or None if there are no filters."""
    if name is None and project is None and source is None:
        return None
    stored = (
        store.conversations.all(space_id)
        if name is None
        else _at_least_one(_by_name(store, space_id, name), name, False)
    )
    return frozenset(id for id, each in stored.items() if has_labels(each, project, source))


def has_labels(conversation: Conversation, project: str | None, source: str | None) -> bool:
    """Whether a conversation has this project and source. None matches any."""
    same_project = project is None or folded(project) == folded(conversation.project or "")
    return same_project and (source is None or source.lower() == conversation.source.lower())


def _project(members: list[Conversation]) -> Project:
    return Project(
        name=members[0].project or "",
        conversations=len(members),
        messages=sum(each.messages for each in members),
        start=min((each.start for each in members if each.start), default=None),
        end=members[0].end,
        sources=tuple(dict.fromkeys(each.source for each in members)),
        folders=tuple(dict.fromkeys(each.folder for each in members if each.folder)),
    )


def _by_name(store: Store, space_id: int, name: str) -> dict[int, Conversation]:
    """Search the trash too, so that a name never passes to another conversation when its own is moved."""
    stored = store.conversations.all(space_id)
    return _by_exact_name(stored, name) or _by_file(store, space_id, stored, name) or _by_words(stored, name)


def _by_exact_name(stored: dict[int, Conversation], name: str) -> dict[int, Conversation]:
    wanted = folded(name)
    return (
        {id: each for id, each in stored.items() if each.ref == name}
        or {id: each for id, each in stored.items() if each.source_id == name}
        or {id: each for id, each in stored.items() if folded(each.title) == wanted}
    )


def _by_file(store: Store, space_id: int, stored: dict[int, Conversation], name: str) -> dict[int, Conversation]:
    """A path means what was imported from that very place. A bare name means any file that is called so."""
    path = Path(name)
    # Unlike Path's, this test does not raise on a name that is too long for a file.
    if path.name != name or os.path.isfile(name):  # noqa: PTH113
        places = {os.path.normpath(path.absolute()), os.path.realpath(name)} if "\0" not in name else set()
        imports = [id for place in places for id in store.imports.of_export(space_id, "", place)]
        ids = [id for each in imports for id in store.imports.conversations(each)]
    else:
        # In "notes 1.2" the end is no extension, and the file "notes 1" is another one.
        ids = store.conversations.by_file(space_id, re.sub(r"\.[A-Za-z]\w*$", "", name))
    return {id: stored[id] for id in ids if id in stored}


def _by_words(stored: dict[int, Conversation], name: str) -> dict[int, Conversation]:
    """Part of a title counts only by whole words: "Ana" never means "Bananas"."""
    words = re.compile(rf"(?<!\w){re.escape(folded(name))}(?!\w)")
    return {id: each for id, each in stored.items() if folded(name) and words.search(folded(each.title))}


def _by_participants(store: Store, space_id: int, names: str) -> set[int]:
    from quoth.chats.identities import authors_named

    listed = [part.strip() for part in re.split(r"[,&+]|\band\b", names) if part.strip()]
    theirs = [store.conversations.with_handles(authors_named(store, space_id, name)[0]) for name in listed]
    return set.intersection(*theirs) if theirs else set()


def _exactly_one(meant: dict[int, Conversation], name: str, trashed: bool | None) -> tuple[int, Conversation]:
    found = _at_least_one(meant, name, trashed)
    if len(found) > 1:
        lines = [f"  {each.ref}  {each.title}" for each in found.values()][:_MOST_LISTED]
        raise Ambiguous("\n".join([f"{name!r} matches {len(found)} conversations. Name one by its ref:", *lines]))
    return next(iter(found.items()))


def _at_least_one(meant: dict[int, Conversation], name: str, trashed: bool | None) -> dict[int, Conversation]:
    if found := _by_trashed(meant, trashed):
        return found
    if meant and not trashed:
        raise NotFound(f"{name!r} is in the trash. `quoth restore` brings it back.")
    place, command = (" in the trash", "conversations --trashed") if trashed else ("", "conversations")
    raise NotFound(f"No conversation{place} is called {name!r}. `quoth {command}` lists them.")


def _by_trashed(found: dict[int, Conversation], trashed: bool | None) -> dict[int, Conversation]:
    return {id: each for id, each in found.items() if trashed in (None, each.trashed)}
