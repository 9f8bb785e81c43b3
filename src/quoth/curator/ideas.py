"""What makes two operations the same, whatever their notes go on to say. Each mark is a hash that holds no text."""

import json
import re

from quoth.curator.operations import Operation
from quoth.review.quotes import text_version
from quoth.vault import fold


def ideas_of(operation: Operation) -> set[str]:
    """Operations that share one of these ask for the same thing."""
    notes = operation.notes
    names = [[note.ref for note in notes], [fold(note.path) for note in notes]]
    # A note from another editor carries no ref, so after a rename only its text tells that it is the same.
    if notes and all(note.body.strip() for note in notes):
        names.append([note.body for note in notes])
    return {_mark(operation.name, sorted(each), _asked(operation)) for each in names}


def subjects_of(operation: Operation) -> set[str]:
    """Operations that share one of these act on the same note, or draw on the same message."""
    return {_mark(name) for name in (*operation.cites, *(n for note in operation.notes for n in (note.ref, note.path)))}


def _asked(operation: Operation) -> list[list[str]]:
    if operation.name in ("merge", "promote", "archive"):
        return []
    if operation.name == "split":
        said = sorted(part.title for part in operation.parts)
    elif operation.name in ("create", "rename"):
        said = [operation.title]
    elif operation.text.strip():
        said = [operation.text]
    else:
        links = (f"{field} {target}" for field, targets in operation.links.items() for target in targets)
        said = [operation.replaces, operation.title, operation.summary, operation.type, *operation.tags, *links]
    return [re.findall(r"[^\s.,;:!*_]+", fold(text)) for text in said]


def _mark(*parts: object) -> str:
    return text_version(json.dumps(parts))
