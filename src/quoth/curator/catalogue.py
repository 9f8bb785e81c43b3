"""The vault as one run sees it: read once, and kept up with what the run applies."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

from quoth.model.errors import NotFound, Unreadable
from quoth.model.notes import FileChange, Note
from quoth.vault import Resolver, Vault, name_key, parse_note
from quoth.vault.files import ARCHIVE
from quoth.vault.resolving import is_note


class Catalogue:
    def __init__(self, vault: Vault) -> None:
        self.vault = vault
        self.listing = vault.listing()
        self.resolver = Resolver(self.listing.paths)
        # What this run has written, by path. None is a note that it removed.
        self.written: dict[str, Note | None] = {}

    @cached_property
    def notes(self) -> dict[str, Note]:
        """By path, templates included."""
        found = {}
        for path in sorted(self.listing.notes):
            with suppress(NotFound, Unreadable):
                found[path] = self.vault.load(path)
        return found

    @cached_property
    def archived(self) -> list[Note]:
        return self.vault.notes(archived=True)

    def knowledge(self) -> list[Note]:
        """The notes that may be groomed: no templates, and no drawings or boards that a plugin keeps as Markdown."""
        return [
            note
            for note in self.notes.values()
            if not self.listing.is_template(note.path) and not any(key.endswith("-plugin") for key in note.properties)
        ]

    def linking_to(self, paths: Iterable[str]) -> list[Note]:
        """The notes with a link that may mean one of these files."""
        sources = {source for path in paths for source in self._sources.get(name_key(path), ())}
        return [self.notes[source] for source in sorted(sources) if source in self.notes]

    def latest(self, notes: Iterable[Note]) -> list[Note]:
        """These notes as this run has left them, without those that it removed."""
        return [latest for note in notes if (latest := self.written.get(note.path, note))]

    def take_in(self, files: Iterable[FileChange]) -> None:
        for file in files:
            if file.path.startswith(ARCHIVE):
                vars(self).pop("archived", None)
            elif file.content is None:
                self.written[file.path] = None
                self.notes.pop(file.path, None)
                self.resolver = self.resolver.after((), [file.path])
            elif is_note(file.path):
                note = self.notes[file.path] = self.written[file.path] = parse_note(file.path, file.content)
                self.resolver = self.resolver.after([file.path], [file.path])
                _add_links(self._sources, note)

    @cached_property
    def _sources(self) -> dict[str, set[str]]:
        sources: dict[str, set[str]] = defaultdict(set)
        for note in self.notes.values():
            _add_links(sources, note)
        return sources


def _add_links(sources: dict[str, set[str]], note: Note) -> None:
    for link in note.links:
        sources[name_key(link.target)].add(note.path)
