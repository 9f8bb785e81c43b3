"""Asking the model for operations, on slices of the vault."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from hashlib import sha256

from quoth.core.notes import Note, Step
from quoth.core.records import Progress
from quoth.derived.curator.dispatch import UNUSABLE, OperationDispatcher, discarded
from quoth.derived.curator.operations import Catalogue, Operation, text_of
from quoth.derived.curator.policy import ORDERED, addresses_a_model
from quoth.derived.curator.prompt import Asked, Plan, as_operation, instructions
from quoth.derived.curator.related import RelatedNotes, Tombstones, gist
from quoth.derived.curator.similarity import is_diary
from quoth.llm import ModelRun
from quoth.notes.vault.markdown import fold_name
from quoth.render.plain import label, quarters
from quoth.render.prompts import note_for_curator, tombstones_for_curator
from quoth.store.scope import SpaceScope

_MOST_NOTES = 8
# Notes that were shown before come again only as the very nearest, or a run would pay for each many times.
_MOST_REPEATED = 2


class Slicer:
    """Picks notes for a request. Each of its lists fits the room that it is given, in tokens."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue

    @cached_property
    def _related(self) -> RelatedNotes:
        return RelatedNotes(self._catalogue.knowledge())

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


# Shares of a request's room.
_NOTES, _TOMBSTONES = 0.92, 0.08


class ModelPlanner:
    """Asks the model, and hands its operations to the dispatcher."""

    def __init__(
        self, scope: SpaceScope, run: ModelRun, dispatcher: OperationDispatcher, progress: Callable[[Progress], object]
    ) -> None:
        self._scope = scope
        self._run = run
        self._dispatcher = dispatcher
        self._progress = progress
        dispatcher.see_pending()
        self._slicer = Slicer(dispatcher.catalogue)
        self._archived = Tombstones(dispatcher.catalogue.archived)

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
        own_room = int(room * _NOTES)
        slices = [*self._slicer.slices([notes[key] for key in notes if key not in seen], left_out, own_room)]
        for done, planned in enumerate(slices):
            self._progress(Progress(phase="curating", done=done, total=len(slices), unit="slices"))
            if not (shown := catalogue.latest(planned)):
                continue
            data = self._shown(shown, own_room) + self._tombstones(" ".join(map(gist, shown)), room)
            name = label(", ".join(note.title for note in shown), 120)
            if plan := self._run.ask(Plan, prompt, data, name=name, notes=map(text_of, shown)):
                steps = [*self._carry_out(plan, data, shown)]
                self._mark_notes(shown, steps)
                yield from steps

    def _carry_out(self, plan: Plan, data: str, shown: Sequence[Note]) -> Iterator[Step]:
        notes, doubt = {note.ref: note for note in shown}, ORDERED if addresses_a_model(data) else None
        promised = self._promised(plan, notes)
        for asked in plan.operations:
            try:
                yield self._dispatcher.handle(as_operation(asked, notes, ()), doubt=doubt, promised=promised)
            except UNUSABLE as error:
                yield discarded(_as_far_as_known(asked, notes), error)

    def _promised(self, plan: Plan, notes: dict[str, Note]) -> set[str]:
        """The folded titles of the new notes that pass the checks. One that links to one that fails, fails too."""
        creates = [asked for asked in plan.operations if asked.operation == "create"]
        while True:
            promised, sound = {fold_name(asked.title) for asked in creates}, []
            for asked in creates:
                with suppress(*UNUSABLE):
                    _, change = self._dispatcher.plan_step(as_operation(asked, notes, ()), None, promised)
                    sound += [asked] if change else []
            if len(sound) == len(creates):
                return promised
            creates = sound

    def _shown(self, notes: Sequence[Note], room: int) -> str:
        return "".join(note_for_curator(note, room) for note in notes)

    def _tombstones(self, text: str, room: int) -> str:
        return tombstones_for_curator(self._archived.near(text), int(room * _TOMBSTONES))

    def _mark_notes(self, shown: Sequence[Note], steps: Sequence[Step]) -> None:
        """Mark notes as seen, with what the run made of them, so that its own work starts no other round."""
        written = filter(None, self._dispatcher.catalogue.written.values())
        self._dispatcher.mark([self._digest(note.path, note.version) for note in (*shown, *written)], steps)

    def _digest(self, *parts: str) -> str:
        """A key for what was shown. It includes the advice, since new advice is a new question."""
        return sha256(json.dumps([self._scope.settings.curator_advice, *parts]).encode()).hexdigest()[:32]

    def _seen(self, digests: Iterable[str]) -> set[str]:
        return self._scope.store.curator.seen(self._scope.space_id, [*digests])


def _as_far_as_known(asked: Asked, notes: dict[str, Note]) -> Operation:
    named = [notes[id] for id in asked.notes if id in notes]
    return Operation(
        name=asked.operation, notes=named, title=asked.title, rationale=asked.rationale, confidence=asked.confidence
    )
