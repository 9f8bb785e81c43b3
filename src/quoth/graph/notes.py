"""A vault's index, seen as a graph."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping

from quoth.feature import Bound
from quoth.graph.words import key, name_term
from quoth.model.graph import CONFLICTS, SUPERSEDES, Node
from quoth.model.records import Message
from quoth.store.note_index import Arc, NoteIndex, NoteRow
from quoth.vault import Resolver, fold, name_key, title_of
from quoth.vault.markdown import links_in


class NoteNetwork:
    """Good for one question. `near` holds the notes that are close in meaning to that question."""

    def __init__(self, index: NoteIndex, bound: Bound, near: Mapping[int, float], notices: list[str]) -> None:
        self.index = index
        self.notices = notices
        self._bound = bound
        self._near = near

    def size(self) -> int:
        return self.index.size()

    def nodes(self, ids: Collection[int]) -> dict[int, Node]:
        marks = self.index.arcs(ids, walked=True, relations=(SUPERSEDES, CONFLICTS))
        notes = self.index.notes({*ids, *(arc.source for arc in marks), *(arc.target for arc in marks)})
        names = self._names(notes)
        successors, rivals = defaultdict(set), defaultdict(set)
        for source, relation, target in marks:
            if relation == SUPERSEDES:
                successors[target].add(names[source])
            else:
                rivals[target].add(names[source])
                rivals[source].add(names[target])
        return {
            id: Node(
                name=names[id],
                ref=note.ref,
                path=note.path,
                type="template" if note.template else note.type,
                summary=note.summary,
                tags=note.tags,
                links=note.degree,
                superseded_by=tuple(sorted(successors[id])),
                conflicts_with=tuple(sorted(rivals[id])),
            )
            for id in ids
            if (note := notes.get(id))
        }

    def arcs(self, ids: Collection[int], *, walked: bool = True) -> set[Arc]:
        return self.index.arcs(ids, walked=walked)

    def having(self, term: str) -> Mapping[int, int]:
        return self.index.having(term)

    def named(self, name: str) -> Collection[int]:
        """By ref, path, title or the end of a path; failing those, by alias."""
        name = next((link.target for link in links_in(name) if name.startswith("[[")), name)
        if found := self.having(key("ref", name.lower())):
            return found
        notes = {note.path: note for note in self.index.notes(self.having(key("file", name_key(name)))).values()}
        whole = [path for path in notes if path == name or ("/" in name and fold(path) == fold(f"{name}.md"))]
        meant = [notes[path] for path in whole or Resolver(notes).candidates(name)]
        meant = [note for note in meant if not note.template] or meant
        return [note.id for note in meant] or self.having(name_term(name))

    def closeness(self, text: str) -> Mapping[int, float]:
        return self._near

    def best_connected(self, limit: int) -> list[int]:
        return self.index.best_connected(limit)

    def evidence(self, id: int) -> list[Message]:
        """The cited messages that this space has."""
        return self.messages(self.index.text(id)[1])

    def messages(self, refs: Collection[str]) -> list[Message]:
        if not refs:
            return []
        messages, space_id = self._bound.store.messages, self._bound.space_id
        ids = [place.id for ref in refs if (place := messages.place(space_id, ref))]
        loaded = messages.load(space_id, ids)
        if len(loaded) < len(refs):
            self.notices.append(f"Cited messages that are not in this space: {len(refs) - len(loaded)}.")
        return [loaded[each] for each in ids if each in loaded]

    def _names(self, notes: Mapping[int, NoteRow]) -> dict[int, str]:
        """The title, or the path where another note has that title."""
        keys = {id: key("file", name_key(note.path)) for id, note in notes.items()}
        bearers = Counter(term for term, _ in self.index.having_each(set(keys.values())))
        return {id: note.path if bearers[keys[id]] > 1 else title_of(note.path) for id, note in notes.items()}
