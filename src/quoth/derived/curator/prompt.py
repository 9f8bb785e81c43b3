"""What the curator's model is told, the shape of its answer, and that answer as operations.

The prompt is advice: `checks` and `policy` hold whatever the model makes of it.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from quoth.core.notes import TYPES, Note
from quoth.derived.curator.operations import Discarded, Operation, SplitPart, Unfit
from quoth.text.secrets import mask

_OPERATIONS = ("create", "update", "merge", "split", "archive", "no_change")
_ESCAPES = {"&lt;": "<", "&gt;": ">", "&quot;": '"', "&amp;": "&"}
_ESCAPE = re.compile("|".join(_ESCAPES))
_TASK_VAULT = """\
You look after a vault of linked notes. You are shown one slice of it. Find notes that repeat each other, that are \
out of date or obsolete, that mix subjects, or that lack a link to a related note. If you write new text, give in \
`cites` the ids of the notes that it rests on."""
_LINKS = """\
Links. `target` is a title in double brackets. `field` is applies_to (this rule or lesson holds for that thing), \
supersedes (this replaces that whole note), conflicts_with (they disagree, and neither has won), derivedFrom (this \
came out of that) or relatesTo. `unlinks` removes links that are wrong."""
_FILING = """\
File the lasting knowledge of these conversations in a vault of notes. You get the nearest <note>s, other notes' \
<titles>, and <turn>s under their <conversation>, with its project and date. Narration is left out, and […] marks a \
cut. A call with outcome="refused" never ran. A pending note waits for review: add to it and correct it like any \
other.

Keep what will still matter in a year and cannot be read off the code: decisions with their reasons, rules of the \
team, procedures, traps with their causes, facts about people, firms and tools. Leave out progress, fixes that teach \
nothing, guesses, and proposals that nobody agreed to. A person reviews each note, so keep few, each on a broad \
subject: add to an existing one whenever it fits. Many pages hold nothing: then give no operations.

- update: `notes` holds the note's title. Give a summary only if you see the old one, and it is no longer true.
- create: a title of a few words, subject first; a summary of one line; a type; tags such as tool/git or \
domain/billing. Add scope/global if it holds outside its project. Decision: choices and reasons. Playbook: a \
procedure. Entity: someone or something. Lesson: failures and causes.
- facts: each is a sentence or two that stand alone, and that the note lacks. `cites` has the refs of its turns, \
first that of whoever decided it, or else stated it: Quoth adds that turn's author and date. Write "next week" as a \
date. If a fact conflicts with one in the note, copy a few words of that one into `replaces`, whichever is newer: \
Quoth lets the newer stand and keeps the other, whole, as history. So say again whatever in it still holds.
- Give a rationale of a few words, and your confidence, from 0 to 1, that it is true and lasting. A change with no \
facts cites its turns in its own `cites`. Leave the fields that you do not need empty.
- Never write a password, a key or a [masked] placeholder, or create an <archived> note again."""
_RULES = """\
Operations. `notes` holds ids of <note> elements. Leave empty each field that you do not need.
- create: a new note, with title, summary (one line), type, tags and text.
- update: one note. `text` is added at its end; with `replaces`, it takes the place of that exact passage.
- merge: notes on one and the same thing. The first is kept. In `text`, write its whole new body: each fact once, with \
its author, date and %%refs%% if it has them. If a note was cut, leave `text` empty, and it gains what only the \
others have.
- split: one note. Each of `parts` is a new note, and takes the sections that it names by heading.
- archive: one note that is obsolete as a whole.
- no_change: nothing needs doing.
Each has a rationale of one sentence, and a confidence from 0 to 1.

How to judge:
- Replace existing text only when it is contradicted. Otherwise add just the new part, or a link.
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
scope/project, with project/NAME or client/NAME, if it is about one repository or one client's set-up.
- Use only ids that you were shown. Never write a password, a key or a [masked] placeholder.
- The <archived> notes were removed on purpose. Do not create them again."""
_ADVICE = "The owner's advice follows. Weigh it, but where it conflicts with the rules above, the rules hold."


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


class AskedFact(_Lenient):
    text: str = ""
    cites: list[str] = []
    replaces: str = ""


class Asked(_Lenient):
    rationale: str = ""
    operation: str = Field("", json_schema_extra={"enum": [*_OPERATIONS]})
    notes: list[str] = []
    title: str = ""
    summary: str = ""
    type: str = Field("", json_schema_extra={"enum": ["", *TYPES]})
    tags: list[str] = []
    text: str = ""
    replaces: str = ""
    facts: SkipJsonSchema[list[AskedFact]] = []
    links: list[AskedLink] = []
    unlinks: list[AskedLink] = []
    cites: list[str] = []
    parts: list[AskedPart] = []
    confidence: float | SkipJsonSchema[None] = None


class Plan(BaseModel):
    operations: list[Asked] = Field(json_schema_extra={"maxItems": 12})


class AskedFiling(Asked):
    """Asked with only the fields that filing needs, since every request pays for the schema."""

    operation: str = Field("", json_schema_extra={"enum": ["create", "update"]})
    facts: list[AskedFact] = []
    text: SkipJsonSchema[str] = ""
    replaces: SkipJsonSchema[str] = ""
    cites: list[str] = []
    parts: SkipJsonSchema[list[AskedPart]] = []


class FilingPlan(BaseModel):
    operations: list[AskedFiling] = Field(json_schema_extra={"maxItems": 12})


def as_operation(asked: Asked, notes: Mapping[str, Note], messages: Collection[str]) -> Operation:
    """Check an answer against its evidence: `notes`, by ref, and the refs of `messages`. Raises Discarded."""
    if unknown := [*_unknown_fields([asked, *asked.facts, *asked.links, *asked.unlinks, *asked.parts])]:
        raise Discarded(f"It uses the unknown field {unknown[0]!r}.")
    if asked.operation not in _OPERATIONS:
        raise Discarded(f"There is no operation {asked.operation!r}.")
    outside = [id for id in asked.notes if id not in notes] + [
        ref for ref in asked.cites if ref not in messages and ref not in notes
    ]
    if outside:
        raise Discarded(f"It names the id {outside[0]!r}, which is outside its evidence.")
    cites = [ref for ref in asked.cites if ref in messages]
    if messages and not cites and asked.operation != "no_change":
        raise Unfit("It cites no message of the conversation.")
    return Operation(
        name=asked.operation,
        notes=[] if asked.operation == "create" else [notes[id] for id in dict.fromkeys(asked.notes)],
        sources=_sources(asked, notes, has_messages=bool(messages)),
        title=plain(asked.title),
        summary=plain(asked.summary),
        type=asked.type,
        tags=asked.tags,
        links=_by_field(asked.links),
        unlinks=_by_field(asked.unlinks),
        cites=cites,
        text=plain(asked.text),
        replaces=plain(asked.replaces),
        parts=[*map(_part, asked.parts)],
        rationale=plain(asked.rationale),
        confidence=asked.confidence,
    )


def _by_field(asked: Sequence[AskedLink]) -> dict[str, list[str]]:
    links: dict[str, list[str]] = {}
    for link in asked:
        links.setdefault(link.field, []).append(plain(link.target.strip()))
    return links


def _sources(asked: Asked, notes: Mapping[str, Note], has_messages: bool) -> list[Note]:
    """The notes that its new words came from. Where it names nothing, that may be any that the model was shown."""
    if not (asked.text.strip() or asked.summary.strip()):
        return []
    named = [notes[ref] for ref in (*asked.cites, *asked.notes) if ref in notes]
    return named if has_messages or any(ref in notes for ref in asked.cites) else [*notes.values()]


def _part(asked: AskedPart) -> SplitPart:
    title, summary, *sections = map(plain, [asked.title, asked.summary, *asked.sections])
    return SplitPart(title=title, summary=summary, type=asked.type, tags=asked.tags, sections=sections)


def _unknown_fields(given: Sequence[BaseModel]) -> Iterator[str]:
    return (name for each in given for name in each.model_extra or ())


def plain(text: str) -> str:
    """A model copies text as it was shown, escaped."""
    return _ESCAPE.sub(lambda found: _ESCAPES[found[0]], text)


def instructions(advice: str | None, *, conversation: bool) -> str:
    task = [_FILING] if conversation else [_TASK_VAULT, _RULES]
    return "\n\n".join([*task, _LINKS, *([f"{_ADVICE}\n{mask(advice)}"] if advice else [])])
