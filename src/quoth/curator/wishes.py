"""What an agent may ask for but not do, as an operation."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from quoth.curator.operations import Discarded, Operation, Part
from quoth.curator.rules import GLOBAL, PROJECT
from quoth.curator.subjects import part_like
from quoth.model.notes import Note

# What each takes beside its notes: first what it needs, then what it may have.
WISHES: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "replace": (("old",), ("text",)),
    "append": (("text",), ()),
    "merge": ((), ("title", "text")),
    "split": (("parts",), ()),
    "rename": (("title",), ()),
    "promote": ((), ("title", "text")),
    "archive": ((), ()),
}
_PART_FIELDS = {"title": str, "summary": str, "type": str, "tags": list, "sections": list}


def as_operation(wish: Operation) -> Operation:
    if wish.name not in WISHES:
        raise Discarded(f"There is no operation {wish.name!r}. They are: {', '.join(WISHES)}.")
    given = {"old": wish.replaces, "text": wish.text.strip(), "title": wish.title.strip(), "parts": wish.parts}
    needed, optional = WISHES[wish.name]
    for name, value in given.items():
        if bool(value) != (name in needed) and name not in optional:
            raise Discarded(f"To {wish.name}, {'leave out' if value else 'give'} `{name}`.")
    if wish.name == "promote":
        if not any(PROJECT in note.tags for note in wish.notes):
            raise Discarded(f"Only a note tagged {PROJECT} can be promoted.")
        return replace(wish, tags=[GLOBAL])
    return replace(wish, name="update") if wish.name in ("replace", "append") else wish


def as_part(given: Mapping[str, Any], note: Note) -> Part:
    """Its type and tags default to the note's, and its sections to the one that has its title."""
    fields: dict[str, Any] = {
        name: [*value] if isinstance(value, tuple) else value for name, value in given.items() if value
    }
    for name, value in fields.items():
        if name not in _PART_FIELDS:
            raise Discarded(f"A part has no field {name!r}. They are: {', '.join(_PART_FIELDS)}.")
        if not isinstance(value, _PART_FIELDS[name]) or not _are_texts(value):
            raise Discarded(f"A part's {name} must be {'text' if _PART_FIELDS[name] is str else 'a list of texts'}.")
    return replace(part_like(note, fields.get("title", "")), **fields)


def _are_texts(values: Any) -> bool:
    return isinstance(values, Sequence) and all(isinstance(each, str) for each in values)
