"""Which notes a model sees together."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

from quoth.core.notes import Note
from quoth.derived.curator.operations import Catalogue
from quoth.notes.graph.terms import terms_in
from quoth.render.plain import quarters
from quoth.render.prompts import note_for_curator

_MOST_NOTES = 8
# Notes that were shown before come again only as the very nearest, or a run would pay for each many times.
_MOST_REPEATED = 2
_MOST_TOMBSTONES = 12
# A text is matched by its rarest terms, and by none that is in more notes than _COMMON, so no search reads them all.
_RAREST = 96
_COMMON = 200
_LEAST_SHARED = 2
_READ = 4000


class _RelatedNotes:
    """The notes that share rare words with a text."""

    def __init__(self, notes: Sequence[Note]) -> None:
        self._notes = notes
        self._names = [terms_in(" ".join([note.title, *note.aliases])) for note in notes]
        self._having: dict[str, list[int]] = defaultdict(list)
        for at, note in enumerate(notes):
            for term in terms_in(gist(note)):
                self._having[term].append(at)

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


class Slicer:
    """Picks notes for a request. Each of its lists fits the room that it is given, in tokens."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self._archived = catalogue.archived

    @cached_property
    def _related(self) -> _RelatedNotes:
        return _RelatedNotes(self._catalogue.knowledge())

    @cached_property
    def _related_archived(self) -> _RelatedNotes:
        return _RelatedNotes(self._archived)

    def slices(self, unseen: Sequence[Note], left_out: Collection[str], room: int) -> Iterator[list[Note]]:
        """Every unseen note with its related notes. Room that is left goes to the next such group."""
        waiting = {note.path: note for note in unseen}
        held: dict[str, Note] = {}
        for seed in unseen:
            if seed.path not in waiting:
                continue
            near = [*self._related.nearest(gist(seed), 4 * _MOST_NOTES), *self._linked(seed)]
            related = [note for note in near if note.path not in left_out and note.path != seed.path]
            group = self._fitting(
                [seed, *related[:_MOST_REPEATED], *(note for note in related if note.path in waiting)], room
            )
            together = [*held.values(), *(note for note in group if note.path not in held)]
            if held and len(self._fitting(together, room)) < len(together):
                yield [*held.values()]
                held = {}
            for note in group:
                held[note.path] = note
                waiting.pop(note.path, None)
        if held:
            yield [*held.values()]

    def about(self, text: str, room: int) -> list[Note]:
        written = _RelatedNotes([*filter(None, self._catalogue.written.values())])
        near = [*written.nearest(text, _MOST_NOTES), *self._related.nearest(text, _MOST_NOTES)]
        return self._fitting(self._catalogue.latest(near), room)

    def tombstones(self, text: str) -> list[Note]:
        return (
            self._archived
            if len(self._archived) <= _MOST_TOMBSTONES
            else self._related_archived.nearest(text, _MOST_TOMBSTONES)
        )

    def _linked(self, note: Note) -> list[Note]:
        catalogue = self._catalogue
        paths = (catalogue.resolver.resolve(link.target, note.path) for link in note.links if link.property != "type")
        return [catalogue.notes[p] for p in paths if p in catalogue.notes and not catalogue.listing.is_template(p)]

    def _fitting(self, notes: Sequence[Note], room: int) -> list[Note]:
        """The notes that fit. Of two with the same ref only the first is taken, or the id would be ambiguous."""
        taken: dict[str, Note] = {}
        left = 4 * room
        for note in notes:
            if note.ref not in taken and len(taken) < _MOST_NOTES:
                cost = quarters(note_for_curator(note, room))
                if cost <= left or not taken:
                    taken[note.ref], left = note, left - cost
        return [*taken.values()]


def gist(note: Note) -> str:
    return " ".join([note.title, *note.aliases, note.summary or "", note.body[:_READ]])
