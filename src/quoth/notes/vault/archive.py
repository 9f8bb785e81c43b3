"""The archive: removed notes are moved, unchanged, to a hidden folder.

`Tools/Git.md` becomes `.quoth-archive/1/Tools/Git.md`, and the next note with that path goes under `2`.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path

from quoth.core.errors import Ambiguous, InvalidInput, NotFound, Unreadable
from quoth.core.notes import FileChange, Note
from quoth.notes.vault.files import ARCHIVE, current, read_bytes, walk
from quoth.notes.vault.markdown import fold_name
from quoth.notes.vault.parser import parse_note


def free_place(root: Path, path: str) -> str:
    """The first unused path in the archive for this note."""
    places = (f"{ARCHIVE}{number}/{path}" for number in count(1))
    return next(place for place in places if current(root, place) is None)


def notes(root: Path) -> Iterator[tuple[str, Note]]:
    """Each archived note's place, and the note as it was. Of those with one path, the newest comes last."""
    folder = root / ARCHIVE
    if folder.is_symlink() or not folder.is_dir():
        return
    places = (place.partition("/") for place in walk(folder, root).notes)
    for path, _, number in sorted((path, len(number), number) for number, _, path in places if path):
        with suppress(NotFound, Unreadable):
            place = f"{ARCHIVE}{number}/{path}"
            yield place, parse_note(path, read_bytes(root, place))


def plan_restore(root: Path, name: str) -> tuple[Note, list[FileChange]]:
    """The archived note with this ref, title or path, and the change that brings it back."""
    wanted = fold_name(name.strip()).removesuffix(".md")
    found = {
        note.path: (place, note)
        for place, note in notes(root)
        if wanted in (note.ref, fold_name(note.title), fold_name(note.path).removesuffix(".md"))
    }
    if not found:
        raise NotFound(f"There is no archived note {name!r}. `quoth note list --archived` lists them.")
    if len(found) > 1 and name not in found:
        raise Ambiguous(f"{name!r} matches several archived notes: {', '.join(found)}. Give one of these paths.")
    place, note = found.get(name) or next(iter(found.values()))
    if current(root, note.path) is not None:
        raise InvalidInput(f"Another note is at {note.path} now. Rename that one first.")
    return note, [FileChange(note.path, None, read_bytes(root, place)), FileChange(place, note.version, None)]
