"""A vault's index: where it is kept, bringing it in line with the files, and comparing it with a fresh one."""

import re
import threading
import time
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager, suppress
from hashlib import blake2b
from pathlib import Path
from typing import Literal, TypeVar

from quoth.core.errors import Busy, InvalidInput, NotFound, StoreError, Unreadable
from quoth.core.files import private_home
from quoth.core.graph import MENTIONS
from quoth.core.notes import TYPES, Note
from quoth.notes.graph.terms import FULL, key, weighed
from quoth.notes.vault import Vault
from quoth.notes.vault.files import Listing
from quoth.notes.vault.links import Resolver, name_key
from quoth.notes.vault.parser import parse_note, texts
from quoth.store.note_index import IndexDamaged, IndexUnwritable, LinkRow, NoteIndex, NoteRow
from quoth.store.scope import SpaceScope
from quoth.text.secrets import Masker

# Where a vault's index is kept, and what to do when it is damaged or cannot be written.

WAIT_SECONDS = 600
Result = TypeVar("Result")


class NoteIndexFile:
    """Safe to share between threads. It holds no file open between uses."""

    def __init__(self, scope: SpaceScope, vault: Vault) -> None:
        self._home = scope.home
        name = "own" if vault.managed else blake2b(ascii(str(vault.folder)).encode(), digest_size=8).hexdigest()
        self.path = scope.home / "index" / "graph" / scope.folder.name / f"{name}.db"
        self._spare: NoteIndex | None = None
        self._spare_lock = threading.Lock()

    @property
    def has_home(self) -> bool:
        return self._home.is_dir()

    def use(self, work: Callable[[NoteIndex], Result], wait: float = WAIT_SECONDS) -> Result:
        """Run `work` on the index, again if that was damaged, and on one in memory if the disk will not do."""
        for _ in range(2 * self.has_home):
            try:
                with self._opened(wait) as index:
                    return work(index)
            except IndexDamaged:
                _discard(self.path)
            except IndexUnwritable:
                break
        with self._spare_lock:
            try:
                return work(self._in_memory(copy=True))
            except IndexDamaged:
                self._spare = None
                return work(self._in_memory(copy=False))

    def write(self, work: Callable[[NoteIndex], Iterator[Result]]) -> Iterator[Result]:
        """The steps of work that is only worth doing on disk. This creates the home."""
        try:
            private_home(self._home)
            try:
                with self._opened(WAIT_SECONDS) as index:
                    yield from work(index)
            except IndexDamaged:
                _discard(self.path)
                with self._opened(WAIT_SECONDS) as index:
                    yield from work(index)
        except (IndexDamaged, IndexUnwritable, OSError) as error:
            advice = "Check the home's permissions and free space."
            raise StoreError(f"The index {self.path} cannot be written ({error}). {advice}") from error

    def all_paths(self) -> list[Path]:
        """The space's indexes: of its vault, and of any other folder that was asked about."""
        return sorted(self.path.parent.glob("*.db"))

    def discard_all(self) -> None:
        for path in self.all_paths():
            _discard(path)

    @contextmanager
    def _opened(self, wait: float) -> Iterator[NoteIndex]:
        with closing(NoteIndex(self.path, wait)) as index:
            index.prepare()
            yield index

    def _in_memory(self, copy: bool) -> NoteIndex:
        if self._spare is None:
            self._spare = NoteIndex()
            if copy:
                with suppress(IndexUnwritable, Busy):
                    self._spare.copy_from(self.path)
            self._spare.prepare()
        return self._spare


def _discard(path: Path) -> None:
    with suppress(OSError):
        Path(f"{path}-journal").unlink(missing_ok=True)
        path.unlink(missing_ok=True)


# Bring a vault's index in line with its files, reading only those that changed.

# The coarsest file clock in use, FAT's, ticks every two seconds.
TICK_NS = 3 * 10**9
# A file server's clock can run ahead of ours.
_AHEAD_NS = 24 * 3600 * 10**9
_BATCH = 2000
_HURRIED_BATCH = 50
_OPENING_LENGTH = 300
_PROSE_LINE = re.compile(r"^[ \t>*_-]*+((?:\w|\[\[).*)", re.MULTILINE)
_UNSEARCHED = frozenset({"ref", "cites", "summary", "tags", "aliases"})
_TYPE_NAMES = frozenset(map(name_key, TYPES))


def id_of(path: str) -> int:
    return int.from_bytes(blake2b(path.encode("utf-8", "surrogatepass"), digest_size=8).digest(), signed=True)


class Refresh:
    """`known` holds the index's stamps from before the listing, so a note that another process adds stays."""

    def __init__(self, index: NoteIndex, vault: Vault, known: dict[str, int | None], listing: Listing) -> None:
        self._index = index
        self._vault = vault
        self._listing = listing
        # Which notes are templates changes with Obsidian's settings.
        settings = zlib.crc32(ascii(listing.templates).encode())
        self._stamps = {path: hash(stamp) ^ settings for path, stamp in listing.notes.items()}
        changed = [path for path, stamp in self._stamps.items() if known.get(path) != stamp]
        self.pending = [*(known.keys() - self._stamps.keys()), *changed]

    def steps(self, hurried: bool = False) -> Iterator[int]:
        """Commit batch after batch, saying how many files are left. The index is sound after each."""
        size = _HURRIED_BATCH if hurried else _BATCH
        while self.pending:
            with self._index.transaction():
                self._apply({id_of(path): path for path in self.pending[:size]})
            del self.pending[:size]
            yield len(self.pending)

    def _apply(self, paths: dict[int, str]) -> None:
        """Files are read under the index's lock, so that an older reading never replaces a newer one."""
        index, batch = self._index, _Batch(self._index)
        stamps, before = index.stamps(paths), index.notes(paths)
        for id, path in paths.items():
            if path in self._stamps and stamps.get(path) == self._stamps[path]:
                continue  # Another process was quicker.
            stamp = self._settled_stamp(path)
            note, problem = self._read(path)
            batch.replace(before.get(id), note, self._listing.is_template(path))
            if note:
                index.stamp(id, path, None if problem else stamp, problem)
        batch.finish()

    def _settled_stamp(self, path: str) -> int | None:
        """None for a file so fresh that another edit could still get the same times."""
        now = time.time_ns()
        times = self._listing.notes.get(path, ())[:2]
        return None if any(now - TICK_NS < each < now + _AHEAD_NS for each in times) else self._stamps.get(path)

    def _read(self, path: str) -> tuple[Note | None, str | None]:
        try:
            return (self._vault.load(path) if path in self._stamps else None), None
        except NotFound:
            return None, None
        except (Unreadable, InvalidInput) as error:
            return parse_note(path, b""), str(error)


class _Batch:
    """Changes of notes, and what follows from them for the links and degrees of others."""

    def __init__(self, index: NoteIndex) -> None:
        self._index = index
        self._terms: dict[int, dict[str, int]] = {}
        self._links: list[LinkRow] = []
        # The names that came or went, whose links may now lead elsewhere.
        self._names: set[str] = set()
        self._touched: set[int] = set()

    def replace(self, old: NoteRow | None, note: Note | None, template: bool) -> None:
        same_standing = old and note and old.template == template
        if same_standing and old and note and old.version == note.version:
            return
        if not same_standing and (either := note or old):
            self._names.add(name_key(either.path))
        if old:
            self._touched.update(self._index.remove(old.id))
        if note:
            self._add(note, template)

    def finish(self) -> None:
        self._index.add_terms(self._terms)
        links = self._links + self._index.links_named(self._names)
        resolved = list(self._resolved(links))
        self._index.put_links(resolved)
        for link in (*links, *resolved):
            if link.walked and link.target is not None:
                self._touched.update((link.source, link.target))
        self._index.count_degrees(self._touched)

    def _add(self, note: Note, template: bool) -> None:
        id = id_of(note.path)
        row = NoteRow(id, note.path, note.version, template, note.ref, note.type, _summary(note), note.tags)
        self._index.add(row, note.body, note.cites)
        keys = {key("file", name_key(note.path)): FULL, key("ref", note.ref): FULL}
        self._terms[id] = keys if template else _terms(note) | keys
        written = {(link.property or MENTIONS, link.target) for link in note.links if link.target}
        self._links += [LinkRow(id, relation, target, name_key(target)) for relation, target in written]
        self._touched.add(id)

    def _resolved(self, links: Collection[LinkRow]) -> Iterator[LinkRow]:
        namesakes = {id for _, id in self._index.having_each({key("file", link.name) for link in links})}
        notes = self._index.notes(namesakes | {link.source for link in links})
        targets = {notes[id].path: notes[id] for id in namesakes}
        resolver = Resolver(targets)
        for link in links:
            source = notes[link.source]
            target = targets.get(resolver.resolve(link.written, source.path) or "")
            # That two notes are both decisions does not relate them.
            classifies = link.relation == "type" and link.name in _TYPE_NAMES
            walked = bool(target) and not (target is source or classifies or source.template)
            yield LinkRow(*link[:4], target.id if target else None, bool(target and walked and not target.template))


def _terms(note: Note) -> dict[str, int]:
    values = (text for name, value in note.properties.items() if name not in _UNSEARCHED for text in texts(value))
    return weighed([note.title, *note.aliases], note.summary or "", note.tags, "\n".join([*values, note.body]))


def _summary(note: Note) -> str | None:
    if note.summary or not (found := _PROSE_LINE.search(note.body)):
        return note.summary
    # Masked before it is cut from the heading above it, which may be what marks a secret.
    line = Masker(note.body[: found.end() + _OPENING_LENGTH]).span(*found.span(1)).strip()
    if len(line) <= _OPENING_LENGTH:
        return line
    return re.sub(r"(?<![!-~])[!-~]++$", "", line[:_OPENING_LENGTH]) + "…"


# Compare a vault's index with one made afresh from its files. The work is done on copies in memory.

Mismatches = dict[str, Literal["missing", "extra", "different"]]


def mismatches(path: Path, vault: Vault | None) -> Mismatches | None:
    """By note; None if the notes changed meanwhile. With no vault, the file is only tested. Raises `IndexDamaged`."""
    with closing(NoteIndex()) as kept, closing(NoteIndex()) as fresh:
        kept.copy_from(path)
        kept.verify()
        if vault is None:
            return {}
        listing = vault.listing()
        # The copy first takes in the notes that changed, as any question would, so that a lag is no difference.
        held, wanted = (_caught_up(index, vault, listing) for index in (kept, fresh))
    if vault.listing() != listing:
        return None
    return {
        note: "missing" if note not in held else "extra" if note not in wanted else "different"
        for note in sorted(held.keys() | wanted.keys())
        if held.get(note) != wanted.get(note)
    }


def _caught_up(index: NoteIndex, vault: Vault, listing: Listing) -> dict[str, int]:
    index.prepare()
    for _ in Refresh(index, vault, index.stamps(), listing).steps():
        pass
    return index.digests()
