"""Asking the model for operations: the prompt, the shape of its answer, and the loop over slices and pages."""

import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from hashlib import sha256
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, model_validator

from quoth.core.notes import TYPES, Note, Step
from quoth.core.records import Message, Progress
from quoth.derived.curator.dispatch import UNUSABLE, Blocked, OperationDispatcher, discarded
from quoth.derived.curator.operations import Catalogue, Discarded, Operation, SplitPart, text_of
from quoth.derived.curator.policy import addresses_a_model
from quoth.derived.curator.similarity import is_diary
from quoth.llm import ModelRun, Page, pages
from quoth.notes.graph.terms import terms_in
from quoth.notes.vault.markdown import fold_name
from quoth.render.plain import label, quarters
from quoth.render.prompts import note_for_curator, tombstones_for_curator
from quoth.store.scope import SpaceScope
from quoth.text.secrets import mask

# The shape of a model's answer, and its reading as operations on the notes that the model was shown.

OPERATIONS = ("create", "update", "merge", "split", "archive", "no_change")
_ESCAPES = {"&lt;": "<", "&gt;": ">", "&quot;": '"', "&amp;": "&"}
_ESCAPE = re.compile("|".join(_ESCAPES))


def _strict(schema: dict[str, Any]) -> None:
    schema.pop("description", None)
    schema |= {"additionalProperties": False, "required": [*schema["properties"]]}
    for each in schema["properties"].values():
        each.pop("default", None)
        each.pop("title", None)


class _Lenient(BaseModel):
    """Asked for strictly and read leniently, so that a bad operation is discarded alone, with its reason."""

    model_config = ConfigDict(extra="allow", json_schema_extra=_strict)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        return {key: value for key, value in given.items() if value is not None} if isinstance(given, dict) else given


class AskedLink(_Lenient):
    field: str = ""
    target: str = ""


class AskedPart(_Lenient):
    title: str = ""
    summary: str = ""
    type: str = Field("", json_schema_extra={"enum": [*TYPES]})
    tags: list[str] = []
    sections: list[str] = []


class Asked(_Lenient):
    rationale: str = ""
    operation: str = Field("", json_schema_extra={"enum": [*OPERATIONS]})
    notes: list[str] = []
    title: str = ""
    summary: str = ""
    type: str = Field("", json_schema_extra={"enum": ["", *TYPES]})
    tags: list[str] = []
    text: str = ""
    replaces: str = ""
    links: list[AskedLink] = []
    cites: list[str] = []
    parts: list[AskedPart] = []
    confidence: float = -1


class Plan(BaseModel):
    operations: list[Asked] = Field(json_schema_extra={"maxItems": 12})


def as_operation(asked: Asked, notes: Mapping[str, Note], messages: Collection[str]) -> Operation:
    """`notes`, by ref, and the refs of `messages` are the evidence: all that the model was shown."""
    if unknown := [*_unknown_fields([asked, *asked.links, *asked.parts])]:
        raise Discarded(f"It uses the unknown field {unknown[0]!r}.")
    if asked.operation not in OPERATIONS:
        raise Discarded(f"There is no operation {asked.operation!r}.")
    outside = [id for id in asked.notes if id not in notes] + [
        ref for ref in asked.cites if ref not in messages and ref not in notes
    ]
    if outside:
        raise Discarded(f"It names the id {outside[0]!r}, which is outside its evidence.")
    cites = [ref for ref in asked.cites if ref in messages]
    if messages and not cites and asked.operation != "no_change":
        raise Discarded("It cites no message of the conversation.")
    links: dict[str, list[str]] = {}
    for link in asked.links:
        links.setdefault(link.field, []).append(_plain(link.target.strip()))
    return Operation(
        name=asked.operation,
        notes=[] if asked.operation == "create" else [notes[id] for id in dict.fromkeys(asked.notes)],
        sources=_sources(asked, notes, has_messages=bool(messages)),
        title=_plain(asked.title),
        summary=_plain(asked.summary),
        type=asked.type,
        tags=asked.tags,
        links=links,
        cites=cites,
        text=_plain(asked.text),
        replaces=_plain(asked.replaces),
        parts=[*map(_part, asked.parts)],
        rationale=_plain(asked.rationale),
        confidence=asked.confidence,
    )


def _sources(asked: Asked, notes: Mapping[str, Note], has_messages: bool) -> list[Note]:
    """The notes that its new words came from. Where it names nothing, that may be any that the model was shown."""
    if not (asked.text.strip() or asked.summary.strip()):
        return []
    named = [notes[ref] for ref in (*asked.cites, *asked.notes) if ref in notes]
    return named if has_messages or any(ref in notes for ref in asked.cites) else [*notes.values()]


def _part(asked: AskedPart) -> SplitPart:
    title, summary, *sections = map(_plain, [asked.title, asked.summary, *asked.sections])
    return SplitPart(title=title, summary=summary, type=asked.type, tags=asked.tags, sections=sections)


def _unknown_fields(given: Sequence[BaseModel]) -> Iterator[str]:
    return (name for each in given for name in each.model_extra or ())


def _plain(text: str) -> str:
    """A model copies text as it was shown, escaped."""
    return _ESCAPE.sub(lambda found: _ESCAPES[found[0]], text)


# What the curator's model is told. It is advice: `checks` and `policy` hold whatever the model makes of it.

_TASK_VAULT = """\
You look after a vault of linked notes. You are shown one slice of it. Find notes that repeat each other, that are \
out of date or obsolete, that mix subjects, or that lack a link to a related note. If you write new text, give in \
`cites` the ids of the notes that it rests on."""

_TASK_CONVERSATION = """\
You look after a vault of linked notes. You are shown part of a conversation, as <turn> elements, and the notes \
nearest to it. File what will still be true and useful in a year: decisions with their reasons, procedures, lessons, \
facts about people, firms and tools. A task's passing state, a guess and a plan that nobody agreed to are not \
knowledge. In `cites`, give the refs of the turns that each operation rests on."""

_RULES = """\
Operations. `notes` holds ids of <note> elements. Leave empty each field that you do not need.
- create: a new note, with title, summary (one line), type, tags and text.
- update: one note. `text` is added at its end; with `replaces`, it takes the place of that exact passage.
- merge: notes on one and the same thing. The first is kept, and gains what only the others have. Leave `text` empty.
- split: one note. Each of `parts` is a new note, and takes the sections that it names by heading.
- archive: one note that is obsolete as a whole.
- no_change: nothing needs doing.
Each has a rationale of one sentence, and a confidence from 0 to 1.

How to judge:
- Replace existing text only when it is contradicted. Otherwise add just the new part, or a link. Never reword.
- If nothing is new, answer no_change. That is often the right answer.
- If you doubt that two things are the same, lower the confidence. A duplicate is easier to repair than a false merge.
- If two notes are both plausible targets, do nothing, or give a confidence under 0.5 so that a person decides.
- Store a fact that concerns two notes once, and link so that it can be reached from both.
- Split only a note that mixes subjects. Length alone is no reason.
- Drop only plain noise, such as greetings and filler. When unsure, keep it.
- The type follows what the note is, not what it mentions. Decision: a choice and its reasons. Playbook: a repeatable \
procedure. Entity: someone or something. Lesson: a failed attempt and its cause. Unclassified: a last resort.
- A title is a few words, subject first, with no prefix and no colon: "Postgres backups", not "How to: back up".
- A new note needs a tag under type/, client/, project/, domain/, tool/ or convention/, such as tool/git. Add \
scope/project and client/NAME only if it is about one client's set-up.
- A link's `field` is applies_to, supersedes, conflicts_with, relatesTo or derivedFrom. Its `target` is a title in \
double brackets, as in [[Postgres backups]].
- Use only ids that you were shown. Never write a password, a key or a [masked] placeholder.
- The <archived> notes were removed on purpose. Do not create them again."""

_ADVICE = "The owner's advice follows. Weigh it, but where it conflicts with the rules above, the rules hold."


def instructions(advice: str | None, *, conversation: bool) -> str:
    task = _TASK_CONVERSATION if conversation else _TASK_VAULT
    return "\n\n".join([task, _RULES, *([f"{_ADVICE}\n{mask(advice)}"] if advice else [])])


# Which notes a model sees together.

_MOST_NOTES = 8
# Notes that were shown before come again only as the very nearest, or a run would pay for each many times.
_MOST_REPEATED = 2
_MOST_TOMBSTONES = 12
# A text is matched by its rarest terms, and by none that is in more notes than _COMMON, so no search reads them all.
_RAREST = 96
_COMMON = 200
_LEAST_SHARED = 2
_READ = 4000


class RelatedNotes:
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
    """Each of its lists fits the room that it is given, in tokens."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self._archived = catalogue.archived

    @cached_property
    def _kin(self) -> RelatedNotes:
        return RelatedNotes(self._catalogue.knowledge())

    @cached_property
    def _gone(self) -> RelatedNotes:
        return RelatedNotes(self._archived)

    def slices(self, unseen: Sequence[Note], left_out: Collection[str], room: int) -> Iterator[list[Note]]:
        """Every unseen note, with its kin. Room that is left goes to the next unseen note and its kin."""
        waiting = {note.path: note for note in unseen}
        held: dict[str, Note] = {}
        for seed in unseen:
            if seed.path not in waiting:
                continue
            near = [*self._kin.nearest(gist(seed), 4 * _MOST_NOTES), *self._linked(seed)]
            kin = [note for note in near if note.path not in left_out and note.path != seed.path]
            group = self._fitting([seed, *kin[:_MOST_REPEATED], *(note for note in kin if note.path in waiting)], room)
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
        written = RelatedNotes([*filter(None, self._catalogue.written.values())])
        near = [*written.nearest(text, _MOST_NOTES), *self._kin.nearest(text, _MOST_NOTES)]
        return self._fitting(self._catalogue.latest(near), room)

    def tombstones(self, text: str) -> list[Note]:
        return self._archived if len(self._archived) <= _MOST_TOMBSTONES else self._gone.nearest(text, _MOST_TOMBSTONES)

    def _linked(self, note: Note) -> list[Note]:
        catalogue = self._catalogue
        paths = (catalogue.resolver.resolve(link.target, note.path) for link in note.links if link.property != "type")
        return [catalogue.notes[p] for p in paths if p in catalogue.notes and not catalogue.listing.is_template(p)]

    def _fitting(self, notes: Sequence[Note], room: int) -> list[Note]:
        """A ref that two notes carry would be an ambiguous id, so only the first of them is taken."""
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


# Putting slices of the vault, or pages of a conversation, to the model.

# Shares of a request's room. In the vault's slices, the notes have the turns' share too.
_TURNS, _NOTES, _TOMBSTONES = 0.55, 0.37, 0.08
_ORDERED = "Its evidence holds text that reads like an order to a model."


class ModelPlanner:
    def __init__(
        self, scope: SpaceScope, run: ModelRun, desk: OperationDispatcher, progress: Callable[[Progress], object]
    ) -> None:
        self._scope = scope
        self._run = run
        self._desk = desk
        self._progress = progress
        self._slicer = Slicer(desk.catalogue)
        # Of the last answer.
        self._was_blocked = False
        self._proposals: list[str] = []
        if scope.space_id:
            with scope.store.transaction(scope.space):
                scope.store.curating.reopen_stale(scope.space_id)

    def groom(self) -> Iterator[Step]:
        """Only notes that the model has not seen as they are start a slice. Those under review wait."""
        catalogue, prompt = self._desk.catalogue, instructions(self._scope.settings.curator_advice, conversation=False)
        left_out = {note.path for note in catalogue.notes.values() if self._desk.earlier.waits_on(note.path)}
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

    def file(self, messages: Iterable[Message]) -> Iterator[Step]:
        prompt = instructions(self._scope.settings.curator_advice, conversation=True)
        room = self._run.room(Plan, prompt)
        spoken = (message for message in messages if message.kind in ("message", "attachment"))
        for done, page in enumerate(pages(spoken, int(room * _TURNS), self._scope.settings.zone)):
            self._progress(Progress(phase="curating", done=done, total=0, unit="pages"))
            digest = self._digest(page.text)
            if not self._seen([digest]):
                yield from self._file_page(page, prompt, room, digest)

    def _file_page(self, page: Page, prompt: str, room: int, digest: str) -> Iterator[Step]:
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
                step = self._desk.handle(as_operation(asked, notes, messages), doubt=doubt, promised=promised)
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
                    _, change = self._desk.weigh(as_operation(asked, notes, messages), None, promised)
                    sound += [asked] if change else []
            if len(sound) == len(creates):
                return promised
            creates = sound

    def _shown(self, notes: Sequence[Note], room: int) -> str:
        return "".join(note_for_curator(note, room) for note in notes)

    def _tombstones(self, text: str, room: int) -> str:
        return tombstones_for_curator(self._slicer.tombstones(text), int(room * _TOMBSTONES))

    def _mark_notes(self, shown: Sequence[Note]) -> None:
        """With what the run made of them, so that its own work does not set off another round."""
        written = filter(None, self._desk.catalogue.written.values())
        self._mark([self._digest(note.path, note.version) for note in (*shown, *written)])

    def _digest(self, *parts: str) -> str:
        """New advice is a new question."""
        return sha256(json.dumps([self._scope.settings.curator_advice, *parts]).encode()).hexdigest()[:32]

    def _seen(self, digests: Iterable[str]) -> set[str]:
        return self._scope.store.curating.seen(self._scope.space_id, [*digests])

    def _mark(self, digests: Collection[str]) -> None:
        store = self._scope.store
        if not self._desk.dry_run:
            with store.transaction(self._scope.space):
                store.curating.mark(store.spaces.ensure(self._scope.space), digests, self._proposals)


def _as_far_as_known(asked: Asked, notes: dict[str, Note]) -> Operation:
    named = [notes[id] for id in asked.notes if id in notes]
    return Operation(
        name=asked.operation, notes=named, title=asked.title, rationale=asked.rationale, confidence=asked.confidence
    )
