"""The shape of a model's answer, and its reading as operations on the notes that the model was shown."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, model_validator

from quoth.curator.operations import Discarded, Operation, Part
from quoth.model.notes import TYPES, Note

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


def _part(asked: AskedPart) -> Part:
    title, summary, *sections = map(_plain, [asked.title, asked.summary, *asked.sections])
    return Part(title=title, summary=summary, type=asked.type, tags=asked.tags, sections=sections)


def _unknown_fields(given: Sequence[BaseModel]) -> Iterator[str]:
    return (name for each in given for name in each.model_extra or ())


def _plain(text: str) -> str:
    """A model copies text as it was shown, escaped."""
    return _ESCAPE.sub(lambda found: _ESCAPES[found[0]], text)
