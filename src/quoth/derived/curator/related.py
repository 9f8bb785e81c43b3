"""Finding the notes that bear on a text."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

from quoth.core.notes import Note
from quoth.notes.graph.terms import terms_in

# A text is matched by its rarest terms, and by none that is in more notes than _COMMON, so no search reads them all.
_RAREST = 96
_COMMON = 200
_LEAST_SHARED = 2
_READ = 4000
_MOST_TOMBSTONES = 12


class RelatedNotes:
    """The notes that share rare words with a text."""

    def __init__(self, notes: Sequence[Note]) -> None:
        self._notes: list[Note] = []
        self._names: list[set[str]] = []
        self._having: dict[str, set[int]] = defaultdict(set)
        self._places: dict[str, int] = {}
        self.update(notes)

    def update(self, notes: Sequence[Note]) -> None:
        """Take in those that are new or have changed."""
        for note in notes:
            at = self._places.setdefault(note.path, len(self._notes))
            if at == len(self._notes) or self._notes[at].version != note.version:
                self._notes[at : at + 1] = [note]
                self._names[at : at + 1] = [terms_in(" ".join([note.title, *note.aliases]))]
                for term in terms_in(gist(note)):
                    self._having[term].add(at)

    def nearest(self, text: str, most: int) -> list[Note]:
        having = self._having
        terms = [term for term in terms_in(text) if 0 < len(having.get(term, ())) <= _COMMON]
        shared: Counter[int] = Counter()
        scores: dict[int, float] = defaultdict(float)
        for term in sorted(terms, key=lambda term: (len(having[term]) < 2, len(having[term]), term))[:_RAREST]:
            rarity = math.log(1 + len(self._notes) / len(having[term]))
            for at in having[term]:
                weight = _LEAST_SHARED if term in self._names[at] else 1
                shared[at] += weight
                scores[at] += weight * rarity
        related = (at for at in scores if shared[at] >= _LEAST_SHARED)
        return [self._notes[at] for at in sorted(related, key=lambda at: (-scores[at], at))[:most]]


def gist(note: Note) -> str:
    return " ".join([note.title, *note.aliases, note.summary or "", note.body[:_READ]])


class Tombstones:
    """The archived notes to warn a model of."""

    def __init__(self, archived: Sequence[Note]) -> None:
        self._archived = archived
        self._related = RelatedNotes(archived) if len(archived) > _MOST_TOMBSTONES else None

    def near(self, text: str) -> Sequence[Note]:
        return self._related.nearest(text, _MOST_TOMBSTONES) if self._related else self._archived
