"""Bringing a vault's index up to date, reading only the files that changed."""

import re
import time
import zlib
from collections.abc import Collection, Iterator
from dataclasses import replace
from hashlib import blake2b

from quoth.core.errors import InvalidInput, NotFound, Unreadable
from quoth.core.graph import MENTIONS
from quoth.core.notes import TYPES, Note
from quoth.notes.graph.terms import FULL, key, term_weights
from quoth.notes.vault import Vault
from quoth.notes.vault.citations import without_sources
from quoth.notes.vault.files import Listing
from quoth.notes.vault.links import Resolver, name_key
from quoth.notes.vault.parser import QUOTES, parse_note, texts
from quoth.store.note_index import LinkRow, NoteIndex, NoteRow
from quoth.text.secrets import Masker

# The coarsest file clock in use, FAT's, ticks every two seconds.
TICK_NS = 3 * 10**9
# A file server's clock can run ahead of ours.
_AHEAD_NS = 24 * 3600 * 10**9
_BATCH = 2000
_DEADLINE_BATCH = 50
_OPENING_LENGTH = 300
_PROSE_LINE = re.compile(r"^[ \t>*_-]*+((?:\w|\[\[).*)", re.MULTILINE)
_UNSEARCHED = frozenset({"ref", "cites", QUOTES, "summary", "tags", "aliases"})
_TYPE_NAMES = frozenset(map(name_key, TYPES))


def id_of(path: str) -> int:
    """A note's id in the index: a hash of its path."""
    return int.from_bytes(blake2b(path.encode("utf-8", "surrogatepass"), digest_size=8).digest(), signed=True)


class IndexRefresh:
    """One update of the index. `known` holds its stamps from before the listing, so another process's notes stay."""

    def __init__(self, index: NoteIndex, vault: Vault, known: dict[str, int | None], listing: Listing) -> None:
        self._index = index
        self._vault = vault
        self._listing = listing
        # Which notes are templates changes with Obsidian's settings.
        settings = zlib.crc32(ascii(listing.templates).encode())
        self._stamps = {path: hash(stamp) ^ settings for path, stamp in listing.notes.items()}
        changed = [path for path, stamp in self._stamps.items() if known.get(path) != stamp]
        self.pending = [*(known.keys() - self._stamps.keys()), *changed]

    def steps(self, has_deadline: bool = False) -> Iterator[int]:
        """Commit batch after batch, saying how many files are left. The index is sound after each."""
        size = _DEADLINE_BATCH if has_deadline else _BATCH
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
        same_role = old and note and old.template == template
        if same_role and old and note and old.version == note.version:
            return
        if not same_role and (either := note or old):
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
        id, note = id_of(note.path), replace(note, body=without_sources(note.body))
        row = NoteRow(id, note.path, note.version, template, note.ref, note.type, _summary(note), note.tags)
        self._index.add(row, note.body, note.cites)
        keys = {key("file", name_key(note.path)): FULL, key("ref", note.ref): FULL}
        self._terms[id] = keys if template else _terms(note) | keys
        written = {(link.property or MENTIONS, link.target) for link in note.links if link.target}
        self._links += [LinkRow(id, relation, target, name_key(target)) for relation, target in written]
        self._touched.add(id)

    def _resolved(self, links: Collection[LinkRow]) -> Iterator[LinkRow]:
        namesakes = {id for _, id in self._index.with_any_term({key("file", link.name) for link in links})}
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
    return term_weights([note.title, *note.aliases], note.summary or "", note.tags, "\n".join([*values, note.body]))


def _summary(note: Note) -> str | None:
    if note.summary or not (found := _PROSE_LINE.search(note.body)):
        return note.summary
    # Masked before it is cut from the heading above it, which may be what marks a secret.
    line = Masker(note.body[: found.end() + _OPENING_LENGTH]).span(*found.span(1)).strip()
    if len(line) <= _OPENING_LENGTH:
        return line
    return re.sub(r"(?<![!-~])[!-~]++$", "", line[:_OPENING_LENGTH]) + "…"
