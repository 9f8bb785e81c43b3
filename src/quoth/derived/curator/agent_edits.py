"""The edits that an agent may propose, checked and turned into operations."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from quoth.core.notes import Note
from quoth.derived.curator.operations import Discarded, Operation, SplitPart
from quoth.derived.curator.rules import GLOBAL, PROJECT, part_like

# What each operation takes beside its notes: first what it needs, then what it may have.
_ARGUMENTS: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "replace": (("old",), ("text",)),
    "append": (("text",), ()),
    "merge": ((), ("title", "text")),
    "split": (("parts",), ()),
    "rename": (("title",), ()),
    "promote": ((), ("title", "text")),
    "archive": ((), ()),
}
_PART_FIELDS = {"title": str, "summary": str, "type": str, "tags": list, "sections": list}


def checked_edit(edit: Operation) -> Operation:
    """An agent's edit as an operation, if it has the arguments that it needs. Raises Discarded."""
    if edit.name not in _ARGUMENTS:
        raise Discarded(f"There is no operation {edit.name!r}. They are: {', '.join(_ARGUMENTS)}.")
    given = {"old": edit.replaces, "text": edit.text.strip(), "title": edit.title.strip(), "parts": edit.parts}
    needed, optional = _ARGUMENTS[edit.name]
    for name, value in given.items():
        if bool(value) != (name in needed) and name not in optional:
            raise Discarded(f"To {edit.name}, {'leave out' if value else 'give'} `{name}`.")
    if edit.name == "promote":
        if not any(PROJECT in note.tags for note in edit.notes):
            raise Discarded(f"Only a note tagged {PROJECT} can be promoted.")
        return replace(edit, tags=[GLOBAL])
    return replace(edit, name="update") if edit.name in ("replace", "append") else edit


def as_part(given: Mapping[str, Any], note: Note) -> SplitPart:
    """A part of a split. Its type and tags default to the note's, and its sections to the one with its title."""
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
