"""A change being put together in memory."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from quoth.curator.catalogue import Catalogue
from quoth.model.notes import FileChange, Note, Stale
from quoth.text.encoding import decode_exactly, encode_like
from quoth.vault import canvas, parse_note
from quoth.vault.archive import free_place
from quoth.vault.files import read_bytes
from quoth.vault.parsing import version_of
from quoth.vault.relinking import Moves


class Planned(NamedTuple):
    """`pairs` holds each written note as it was, if it was, and as it would be."""

    files: tuple[FileChange, ...]
    pairs: tuple[tuple[Note | None, Note], ...]
    # Whether a line or a value of the notes acted on would be in none of the notes afterwards.
    drops_text: bool


def text_of(note: Note) -> str:
    return note.frontmatter + note.body


class Draft:
    def __init__(self, catalogue: Catalogue) -> None:
        self.catalogue = catalogue
        self.drops_text = False
        self._files: dict[str, FileChange] = {}
        self._pairs: list[tuple[Note | None, Note]] = []

    def write(self, path: str, text: str, old: Note | None = None) -> None:
        """Put a text at a path. It is what becomes of `old`, which leaves its own path if that is another."""
        content = encode_like(text, self._content(old) if old else b"")
        stays = old is not None and old.path == path
        if old and stays and version_of(content) == old.version:
            return
        self._files[path] = FileChange(path, old.version if old and stays else None, content)
        self._pairs.append((old, parse_note(path, content)))
        if old and not stays:
            self._files[old.path] = FileChange(old.path, old.version, None)

    def archive(self, note: Note) -> None:
        place = free_place(self.catalogue.vault.folder, note.path)
        self._files[note.path] = FileChange(note.path, note.version, None)
        self._files[place] = FileChange(place, None, self._content(note))

    def moves(self, added: Sequence[str], removed: Sequence[str], place: Callable[[str, str | None], str]) -> Moves:
        return Moves(self.catalogue.resolver, self.catalogue.resolver.after(added, removed), place)

    def repair_links(self, moves: Moves, notes: Sequence[Note]) -> None:
        """In every other note that links to these, and in canvases."""
        paths = [note.path for note in notes]
        for source in self.catalogue.linking_to(paths):
            if source.path not in paths:
                self.write(source.path, moves.in_note(text_of(source), source.path, source.path), source)
        for path, content in canvas.canvases(self.catalogue.vault.folder, self.catalogue.listing):
            text = decode_exactly(content)
            if (repaired := canvas.relinked(text, path, moves)) != text:
                self._files[path] = FileChange(path, version_of(content), encode_like(repaired, content))

    def planned(self, based_on: Sequence[Note]) -> Planned:
        """A note that it is based on and leaves alone is named too, so that a change to it makes this one stale."""
        files = dict(self._files)
        for note in based_on if files else ():
            files.setdefault(note.path, FileChange(note.path, note.version, self._content(note)))
        return Planned(tuple(files.values()), tuple(self._pairs), self.drops_text)

    def _content(self, note: Note) -> bytes:
        content = read_bytes(self.catalogue.vault.folder, note.path)
        if version_of(content) != note.version:
            raise Stale(f"{note.path} has changed since it was read.")
        return content
