"""Operations on notes, the vault as one run sees it, and the draft of a change to it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from quoth.core.errors import InvalidInput, NotFound, Unreadable
from quoth.core.notes import FileChange, Note, Stale
from quoth.core.review import ProposedChange
from quoth.notes.vault import Vault, canvas
from quoth.notes.vault.archive import free_place
from quoth.notes.vault.files import ARCHIVE, read_bytes
from quoth.notes.vault.links import Resolver, is_note, name_key
from quoth.notes.vault.moves import Moves
from quoth.notes.vault.parser import parse_note, version_of
from quoth.text.encoding import decode_exactly, encode_like


class Discarded(InvalidInput):
    """An operation that fails a check. The message is the reason."""


class Unfit(Discarded):
    """An operation that was judged on its merits. Asking for it again would not help."""


@dataclass(frozen=True, kw_only=True)
class Fact:
    """What someone said on a day. `replaces` is a piece of the fact in the note that conflicts with it."""

    text: str
    by: str
    day: str
    # Its messages. `by`, `day` and `quote` are of the first.
    refs: Sequence[str]
    quote: str = ""
    replaces: str = ""
    # The messages of its note that were said after it, and before it, which orders the facts of one day.
    precedes: frozenset[str] = frozenset()
    follows: frozenset[str] = frozenset()


class PendingNote(NamedTuple):
    """A note as a change that is not written yet would leave it."""

    change: ProposedChange
    # None in a dry run.
    proposal: str | None
    # In a dry run: whether it would be written by now.
    is_applied: bool = False


@dataclass(frozen=True, kw_only=True)
class NoteHeading:
    """What describes a note. On one that exists, an empty value leaves things as they are, and lists are added to."""

    title: str = ""
    summary: str = ""
    type: str = ""
    tags: Sequence[str] = ()
    links: Mapping[str, Sequence[str]] = field(default_factory=dict)
    cites: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class SplitPart(NoteHeading):
    """A note to be split off. `sections` are the headings, or the first words of the paragraphs, that move to it."""

    sections: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class Operation(NoteHeading):
    """A change as a rule, a model or an agent asks for it, before anything is checked.

    It acts on `notes` and draws on `sources`. In a merge or a promotion, the first note takes in the others.
    With `facts`, `text` holds their words for the checks, and the facts are what is written.
    """

    name: str
    notes: Sequence[Note] = ()
    sources: Sequence[Note] = ()
    text: str = ""
    replaces: str = ""
    facts: Sequence[Fact] = ()
    # Pairs of a cited message's ref and the words in it that show a fact.
    quotes: Sequence[tuple[str, str]] = ()
    unlinks: Mapping[str, Sequence[str]] = field(default_factory=dict)
    parts: Sequence[SplitPart] = ()
    rationale: str
    # Only a model gives one.
    confidence: float | None = None

    @property
    def titles(self) -> tuple[str, ...]:
        named = [*(note.title for note in self.notes), self.title, *(part.title for part in self.parts)]
        return tuple(dict.fromkeys(filter(None, named)))


class Catalogue:
    """The vault as one run sees it: read once, and kept up with what the run applies."""

    def __init__(self, vault: Vault) -> None:
        self.vault = vault
        self.listing = vault.listing()
        self.resolver = Resolver(self.listing.paths)
        # What this run has written, by path. None is a note that it removed.
        self.written: dict[str, Note | None] = {}
        # By path. `notes` has these as they would be.
        self.drafts: dict[str, PendingNote] = {}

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

    def link_name(self, note: Note) -> str:
        return note.title if self.resolver.candidates(note.title) == [note.path] else note.path[: -len(".md")]

    def is_pending(self, path: str) -> bool:
        return path in self.drafts and not self.drafts[path].is_applied

    def is_only_proposed(self, path: str) -> bool:
        return self.is_pending(path) and self.drafts[path].change.files[0].version is None

    def foresee(self, draft: PendingNote) -> None:
        """Show a note as a change to it alone would leave it."""
        self.update(draft.change.files)
        self.drafts[draft.change.files[0].path] = draft

    def linking_to(self, paths: Iterable[str]) -> list[Note]:
        """The notes with a link that may mean one of these files."""
        sources = {source for path in paths for source in self._sources.get(name_key(path), ())}
        return [self.notes[source] for source in sorted(sources) if source in self.notes]

    def latest(self, notes: Iterable[Note]) -> list[Note]:
        """These notes as this run has left them, without those that it removed."""
        return [latest for note in notes if (latest := self.written.get(note.path, note))]

    def update(self, files: Iterable[FileChange]) -> None:
        """Follow a change that was applied."""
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


class PlannedChange(NamedTuple):
    """The files of a change. `pairs` holds each written note as it was, if it was, and as it would be."""

    files: tuple[FileChange, ...]
    pairs: tuple[tuple[Note | None, Note], ...]
    # Whether a line or a value of the notes acted on would be in none of the notes afterwards.
    drops_text: bool


def text_of(note: Note) -> str:
    return note.frontmatter + note.body


class ChangeDraft:
    """A change that is being put together in memory."""

    def __init__(self, catalogue: Catalogue, quotes: Mapping[str, str]) -> None:
        self._quotes = quotes
        self.catalogue = catalogue
        self.drops_text = False
        self._files: dict[str, FileChange] = {}
        self._pairs: list[tuple[Note | None, Note]] = []

    def write(self, path: str, text: str, old: Note | None = None) -> None:
        """Put a text at a path. It is what becomes of `old`, which leaves its own path if that is another."""
        text = self.catalogue.vault.with_quotes(text, old, self._quotes)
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

    def planned(self, based_on: Sequence[Note]) -> PlannedChange:
        """A note that it is based on and leaves alone is named too, so that a change to it makes this one stale."""
        files = dict(self._files)
        for note in based_on if files else ():
            files.setdefault(note.path, FileChange(note.path, note.version, self._content(note)))
        return PlannedChange(tuple(files.values()), tuple(self._pairs), self.drops_text)

    def _content(self, note: Note) -> bytes:
        draft = self.catalogue.drafts.get(note.path)
        content = (
            (draft.change.files[0].content or b"") if draft else read_bytes(self.catalogue.vault.folder, note.path)
        )
        if version_of(content) != note.version:
            raise Stale(f"{note.path} has changed since it was read.")
        return content
