"""Asking the model for operations, on slices of the vault or pages of a conversation."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from hashlib import sha256

from quoth.core.notes import Note, Step
from quoth.core.records import Message, Progress
from quoth.derived.curator.dispatch import UNUSABLE, OperationDispatcher, discarded
from quoth.derived.curator.history import Blocked
from quoth.derived.curator.operations import Catalogue, Operation, text_of
from quoth.derived.curator.policy import addresses_a_model
from quoth.derived.curator.prompt import Asked, Plan, as_operation, instructions
from quoth.derived.curator.similarity import is_diary
from quoth.llm import ModelRun, Page, pages
from quoth.notes.graph.terms import terms_in
from quoth.notes.vault.markdown import fold_name
from quoth.render.plain import label, quarters
from quoth.render.prompts import note_for_curator, tombstones_for_curator
from quoth.store.scope import SpaceScope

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


# Shares of a request's room. In the vault's slices, the notes have the turns' share too.
_TURNS, _NOTES, _TOMBSTONES = 0.55, 0.37, 0.08
_ORDERED = "Its evidence holds text that reads like an order to a model."


class ModelPlanner:
    """Asks the model, and hands its operations to the dispatcher."""

    def __init__(
        self, scope: SpaceScope, run: ModelRun, dispatcher: OperationDispatcher, progress: Callable[[Progress], object]
    ) -> None:
        self._scope = scope
        self._run = run
        self._dispatcher = dispatcher
        self._progress = progress
        self._slicer = Slicer(dispatcher.catalogue)
        # Of the last answer.
        self._was_blocked = False
        self._proposals: list[str] = []
        if scope.space_id:
            with scope.store.transaction(scope.space):
                scope.store.curator.reopen_stale(scope.space_id)

    def groom(self) -> Iterator[Step]:
        """Show the model the notes that it has not seen as they are now. Those under review wait."""
        catalogue, prompt = (
            self._dispatcher.catalogue,
            instructions(self._scope.settings.curator_advice, conversation=False),
        )
        left_out = {note.path for note in catalogue.notes.values() if self._dispatcher.history.waits_on(note.path)}
        left_out |= {note.path for note in catalogue.notes.values() if is_diary(note)}
        notes = {self._digest(n.path, n.version): n for n in catalogue.knowledge() if n.path not in left_out}
        seen = self._seen(notes)
        room = self._run.room(Plan, prompt)
        own_room = int(room * (_TURNS + _NOTES))
        slices = [*self._slicer.slices([notes[key] for key in notes if key not in seen], left_out, own_room)]
        for done, planned in enumerate(slices):
            self._progress(Progress(phase="curating", done=done, total=len(slices), unit="slices"))
            if not (shown := catalogue.latest(planned)):
                continue
            data = self._shown(shown, own_room) + self._tombstones(" ".join(map(gist, shown)), room)
            name = label(", ".join(note.title for note in shown), 120)
            if plan := self._run.ask(Plan, prompt, data, name=name, notes=map(text_of, shown)):
                yield from self._carry_out(plan, data, shown, ())
                self._mark_notes(shown)

    def distil(self, messages: Iterable[Message]) -> Iterator[Step]:
        """Show the model a conversation's new pages, each with the notes nearest to it."""
        prompt = instructions(self._scope.settings.curator_advice, conversation=True)
        room = self._run.room(Plan, prompt)
        spoken = (message for message in messages if message.kind in ("message", "attachment"))
        for done, page in enumerate(pages(spoken, int(room * _TURNS), self._scope.settings.zone)):
            self._progress(Progress(phase="curating", done=done, total=0, unit="pages"))
            digest = self._digest(page.text)
            if not self._seen([digest]):
                yield from self._distil_page(page, prompt, room, digest)

    def _distil_page(self, page: Page, prompt: str, room: int, digest: str) -> Iterator[Step]:
        said = " ".join(message.text for message in page.messages)
        shown = self._slicer.about(said, int(room * _NOTES))
        data = self._shown(shown, int(room * _NOTES)) + self._tombstones(said, room) + page.text
        if plan := self._run.ask(Plan, prompt, data, name=page.name, sources=page.messages, notes=map(text_of, shown)):
            yield from self._carry_out(plan, data, shown, [message.ref for message in page.messages])
            # What a pending proposal stood in the way of is still to be filed.
            if not self._was_blocked:
                self._mark([digest])

    def _carry_out(self, plan: Plan, data: str, shown: Sequence[Note], messages: Sequence[str]) -> Iterator[Step]:
        notes, doubt = {note.ref: note for note in shown}, _ORDERED if addresses_a_model(data) else None
        promised = self._promised(plan, notes, messages)
        self._was_blocked, self._proposals = False, []
        for asked in plan.operations:
            try:
                step = self._dispatcher.handle(as_operation(asked, notes, messages), doubt=doubt, promised=promised)
                self._proposals += filter(None, [step.proposal])
                yield step
            except UNUSABLE as error:
                self._was_blocked |= isinstance(error, Blocked)
                yield discarded(_as_far_as_known(asked, notes), error)

    def _promised(self, plan: Plan, notes: dict[str, Note], messages: Sequence[str]) -> set[str]:
        """The folded titles of the new notes that pass the checks. One that links to one that fails, fails too."""
        creates = [asked for asked in plan.operations if asked.operation == "create"]
        while True:
            promised, sound = {fold_name(asked.title) for asked in creates}, []
            for asked in creates:
                with suppress(*UNUSABLE):
                    _, change = self._dispatcher.plan_step(as_operation(asked, notes, messages), None, promised)
                    sound += [asked] if change else []
            if len(sound) == len(creates):
                return promised
            creates = sound

    def _shown(self, notes: Sequence[Note], room: int) -> str:
        return "".join(note_for_curator(note, room) for note in notes)

    def _tombstones(self, text: str, room: int) -> str:
        return tombstones_for_curator(self._slicer.tombstones(text), int(room * _TOMBSTONES))

    def _mark_notes(self, shown: Sequence[Note]) -> None:
        """Mark notes as seen, with what the run made of them, so that its own work starts no other round."""
        written = filter(None, self._dispatcher.catalogue.written.values())
        self._mark([self._digest(note.path, note.version) for note in (*shown, *written)])

    def _digest(self, *parts: str) -> str:
        """A key for what was shown. It includes the advice, since new advice is a new question."""
        return sha256(json.dumps([self._scope.settings.curator_advice, *parts]).encode()).hexdigest()[:32]

    def _seen(self, digests: Iterable[str]) -> set[str]:
        return self._scope.store.curator.seen(self._scope.space_id, [*digests])

    def _mark(self, digests: Collection[str]) -> None:
        store = self._scope.store
        if not self._dispatcher.dry_run:
            with store.transaction(self._scope.space):
                store.curator.mark(store.spaces.ensure(self._scope.space), digests, self._proposals)


def _as_far_as_known(asked: Asked, notes: dict[str, Note]) -> Operation:
    named = [notes[id] for id in asked.notes if id in notes]
    return Operation(
        name=asked.operation, notes=named, title=asked.title, rationale=asked.rationale, confidence=asked.confidence
    )
