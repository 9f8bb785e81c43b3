"""Notes and tombstones as the curator's model sees them."""

from collections.abc import Sequence

from quoth.context.budget import quarters
from quoth.context.markup import cut_for_model, element
from quoth.model.notes import Note

# Of the room for notes, the most that one takes, so that a long note still has company.
_SHARE = 0.6


def note_for_curator(note: Note, room: int) -> str:
    """`room` is that for all the notes of a request, in tokens."""

    def wrap(text: str) -> str:
        return element("note", text, id=note.ref, title=note.title, requires_approval=note.requires_approval) + "\n"

    return cut_for_model((note.frontmatter + note.body).removeprefix("\ufeff"), int(4 * room * _SHARE), wrap) or wrap(
        ""
    )


def tombstones_for_curator(archived: Sequence[Note], room: int) -> str:
    shown, left = [], 4 * room
    for note in archived:
        line = element("archived", title=note.title, summary=note.summary) + "\n"
        if (left := left - quarters(line)) < 0:
            break
        shown.append(line)
    return "".join(shown)
