"""Notes and tombstones as the curator's model sees them."""

import re
from collections.abc import Sequence
from functools import partial

from quoth.context.budget import quarters
from quoth.context.markup import cut_for_model, element
from quoth.model.notes import Note

# Of the room for notes, the most that one takes, so that a long note still has company.
_SHARE = 0.6
_HEADING = re.compile(r"^#{1,3} [^\r\n]+", re.MULTILINE)


def note_for_curator(note: Note, room: int) -> str:
    """`room` is that for all the notes of a request, in tokens. A cut note ends with its headings, to be split by."""
    text, most = (note.frontmatter + note.body).removeprefix("\ufeff"), int(4 * room * _SHARE)
    headings = "\n".join(_HEADING.findall(note.body)) if quarters(text) > most else ""
    outline = cut_for_model(headings, most // 4, partial(element, "headings")) if headings else ""

    def wrap(shown: str) -> str:
        about = {"id": note.ref, "title": note.title, "requires_approval": note.requires_approval}
        return element("note", shown + outline, **about) + "\n"

    return cut_for_model(text, most, wrap) or wrap("")


def tombstones_for_curator(archived: Sequence[Note], room: int) -> str:
    shown, left = [], 4 * room
    for note in archived:
        line = element("archived", title=note.title, summary=note.summary) + "\n"
        if (left := left - quarters(line)) < 0:
            break
        shown.append(line)
    return "".join(shown)
