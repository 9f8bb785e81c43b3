"""A note as text to be read: for a person at a terminal, and for a model."""

from collections.abc import Sequence

from quoth.context.budget import largest, quarters
from quoth.context.escape import printable
from quoth.context.markup import element, escaped
from quoth.context.quoting import body, label
from quoth.model.errors import InvalidInput
from quoth.model.notes import Note
from quoth.model.secrets import mask


def note_line(note: Note) -> str:
    return f"{label(note.path, 200)} · {note.ref} · version {note.version}"


def note_text(note: Note) -> str:
    """A header at the margin, and the file's text indented below it."""
    warning = [f"Its frontmatter is not valid: {printable(note.problem)}."] if note.problem else []
    return "\n".join([note_line(note), *warning, body(_whole(note))])


def note_for_model(note: Note, budget: int, start: int = 0, superseded_by: Sequence[str] = ()) -> str:
    """The note, masked and escaped, in at most `budget` tokens. A cut one gives the `start` of its rest as `next`."""
    text = mask(_whole(note))
    if not 0 <= start <= len(text):
        raise InvalidInput(f"`start` must be between 0 and {len(text)} for this note.")

    def page(length: int) -> str:
        end = start + length
        cut = {"next": end, "characters_left": len(text) - end} if end < len(text) else {}
        about = {"ref": note.ref, "path": note.path, "version": note.version, "superseded_by": ", ".join(superseded_by)}
        return element("note", escaped(text[start:end]), **about, requires_approval=note.requires_approval, **cut)

    def fits(length: int) -> bool:
        return length <= 4 * budget and quarters(page(length)) <= 4 * budget

    rest = len(text) - start
    if fits(rest):
        return page(rest)
    if length := largest(rest, fits):
        return page(length)
    raise InvalidInput(f"A budget of {budget} tokens holds nothing of this note. Give a larger one.")


def _whole(note: Note) -> str:
    return (note.frontmatter + note.body).removeprefix("\ufeff")
