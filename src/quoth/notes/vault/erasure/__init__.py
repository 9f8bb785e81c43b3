"""The vault's part in forgetting: finding the notes that cite or hold a text, and cleaning Quoth's own vault."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from quoth.core.errors import Busy, QuothError
from quoth.core.files import sync_folder, write_atomically
from quoth.core.notes import NoteTrace, VaultTraces
from quoth.notes.vault.erasure.cleaner import Cleaner, Version, as_text
from quoth.notes.vault.erasure.finder import ForgottenTexts, Words
from quoth.notes.vault.erasure.history import GONE, GitHistory, decoded
from quoth.notes.vault.erasure.rewrite import HistoryRewriter, remove_partial_objects
from quoth.notes.vault.erasure.worktree import JOURNAL, VaultFiles, remove_scratch_files, replace
from quoth.notes.vault.files import vault_lock
from quoth.notes.vault.git import GitError
from quoth.notes.vault.ledger import SHORT
from quoth.notes.vault.links import is_note
from quoth.notes.vault.parser import QUOTES
from quoth.notes.vault.reader import VaultReader
from quoth.store.scope import SpaceScope
from quoth.text.encoding import encode_like

__all__ = ["ForgottenTexts", "erase", "survey"]

# How zips (and so Office files), PDFs, gzip, Zstandard, xz, 7z and RAR begin.
_PACKED = (b"PK\x03\x04", b"%PDF-", b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"7z\xbc\xaf", b"Rar!")
_MOST_NAMED = 20


def survey(scope: SpaceScope, forgotten: ForgottenTexts) -> VaultTraces:
    """Report what `erase` would find, without writing."""
    own = _own_folder(scope)
    found = _VaultSearch(scope, own, True, forgotten).traces() if own else VaultTraces()
    return _joined([found, _search_users_vault(scope, forgotten)])


def erase(scope: SpaceScope, forgotten: ForgottenTexts) -> VaultTraces:
    """Clean Quoth's own vault and its history, outside any transaction. The user's vault is searched, and loses
    only the quotes that Quoth put into its notes.

    Calling it again finishes what a kill interrupted.
    """
    own, found = _own_folder(scope), []
    _drop_copies(scope, forgotten)
    if own:
        with vault_lock(scope.home, own):
            remove_scratch_files(own)
            remove_partial_objects(own / ".git")
            search = _VaultSearch(scope, own, True, forgotten)
            found.append(search.traces())
            if found[0].notes or (own / JOURNAL).exists():
                search.keep_hidden()
                search.clean()
                left = _VaultSearch(scope, own, True, forgotten, search.spared).traces().notes
                found.append(VaultTraces(failures=tuple(f"{own / each.path} could not be cleaned." for each in left)))
    return _joined([*found, _search_users_vault(scope, forgotten, unquote=True)])


def _drop_copies(scope: SpaceScope, forgotten: ForgottenTexts) -> None:
    """Drop the review queue's copies of notes that would be cleaned. They may say in other words what is forgotten."""
    undos = scope.store.proposals.undos
    copies, diffs = list(undos.note_copies(scope.space_id)), undos.diffs(scope.space_id)
    if not copies and not diffs:
        return
    versions = {(path, content) for _, path, content in copies}
    stored = partial(scope.store.tracing.text, scope.space_id)
    cleaner = Cleaner(forgotten, versions, (diff for _, diff in diffs), {}, stored)
    holders = {id for id, diff in diffs if cleaner.finder.spans(diff)}
    for id, path, content in copies:
        if cleaner.path(path) != path or cleaner.file(path, content).content != content:
            holders.add(id)
    if holders:
        with scope.store.transaction(scope.space):
            undos.drop_note_copies(holders)


class _VaultSearch:
    """One vault's files and history, read once, to be searched and then cleaned."""

    def __init__(
        self, scope: SpaceScope, root: Path, managed: bool, forgotten: ForgottenTexts, spared: Iterable[Words] = ()
    ) -> None:
        self._scope = scope
        self._root = root
        self._managed = managed
        self._folder = VaultFiles(root).read(scope.home.resolve(), only_notes=not managed)
        self._failures = list(self._folder.failures)
        self._history = GitHistory(root, managed)
        self._has_history = self._history.git.exists() and self._read_history()
        # A deletion is no version: it would pass for one from before the note cited anything.
        self._past = {self._history.version(entry) for entry in self._history.entries() if entry.mode != GONE}
        names, refs = _read_journal(root / JOURNAL) if managed else ({}, {})
        versions = {*self._folder.files.items(), *self._past, *((path, b"") for path in self._folder.folders)}
        stored = partial(scope.store.tracing.text, scope.space_id)
        self._cleaner = Cleaner(forgotten, versions, self._history.texts(), names, stored, spared)
        self.spared = self._cleaner.spared
        self._rewriter = HistoryRewriter(self._history, self._cleaner, refs)

    def _read_history(self) -> bool:
        try:
            self._history = GitHistory(self._root, self._managed).read()
        except GitError as error:
            advice = f" To be rid of all of it, delete {self._history.folder}." if self._managed else ""
            self._failures.append(f"The git history of {self._root} was not searched: {error}.{advice}")
            return False
        return True

    def traces(self) -> VaultTraces:
        now = [*self._folder.files.items(), *((path, b"") for path in self._folder.folders)]
        notes = self._traces(self._past, True) | self._traces(now, False)
        if self._rewriter.touches_more_than_files() and not notes:
            notes[".git"] = NoteTrace(str(self._root), ".git", self._managed, False, True, True)
        return VaultTraces(
            notes=tuple(notes[path] for path in sorted(notes)),
            failures=tuple(self._failures),
            unreached=tuple(self._unreachable(bool(notes))),
        )

    def _traces(self, versions: Iterable[Version], history_only: bool) -> dict[str, NoteTrace]:
        found: dict[str, NoteTrace] = {}
        for path, content in versions:
            cleaned, is_renamed = self._cleaner.file(path, content), self._cleaner.path(path) != path
            if is_renamed or cleaned.content != content:
                holds = is_renamed or not cleaned.cites or any(len(said) > 1 for said in cleaned.removed)
                cites = cleaned.cites
                if earlier := found.get(path):
                    cites, holds = cites or earlier.cites, holds or earlier.holds
                new_path = self._cleaner.path(path) if is_renamed and self._managed else None
                found[path] = NoteTrace(
                    str(self._root), path or ".git", self._managed, cites, holds, history_only, new_path
                )
        return found

    def _unreachable(self, has_traces: bool) -> Iterator[str]:
        """Notices of what an erasure cannot reach."""
        versions = {*self._folder.files.items(), *self._past}
        binary = {
            path for path, raw in versions if as_text(path, raw) is None and self._cleaner.finder.spans(decoded(raw))
        }
        for path in sorted(binary):
            place = self._root / self._cleaner.path(path)
            yield f"{place} holds it, now or in git's history, but is not text and cannot be edited."
        packed = {path for path, raw in versions if raw.startswith(_PACKED) and not is_note(path)}
        if unread := sorted({*self._folder.too_large, *self._history.too_large, *packed} - binary):
            names = ", ".join(map(self._cleaner.path, unread[:_MOST_NAMED]))
            more = f" and {len(unread) - _MOST_NAMED:,} more" * (len(unread) > _MOST_NAMED)
            yield f"In {self._root} or its history, these are compressed or too large to be searched: {names}{more}."
        records = self._history.records
        has_copies = re.search(rb"(?m)^\[remote ", records.get(self._history.folder / "config", b""))
        if has_traces and (has_copies or len(self._history.indexes) > 1):
            yield f"The remotes, clones and other work trees of {self._root} keep its old history. Replace them."

    def keep_hidden(self) -> None:
        """A note was hidden by citing a private message, and may still say it in other words."""
        if refs := self._cleaner.finder.private_refs:
            with self._scope.store.transaction(self._scope.space):
                self._scope.store.hidden.keep_hidden(self._scope.space_id, refs)

    def clean(self) -> None:
        """The files come last: their citations are what tells a second run which sentences came from a message."""
        journal, rewrite = self._root / JOURNAL, self._rewriter
        write_atomically(journal, json.dumps([self._cleaner.renames, rewrite.ref_names]).encode())
        if self._has_history:
            rewrite.add_objects()
        self._renew_results()
        if self._has_history:
            rewrite.switch()
            rewrite.drop_old_objects()
        self._folder.clean(self._cleaner)
        journal.unlink()
        sync_folder(self._root)

    def remove_quotes(self) -> None:
        """Take Quoth's lines in `quotes` out of the present notes, and change nothing else."""
        for path, content in self._folder.files.items():
            text = as_text(path, content) or ""
            if QUOTES not in text or (unquoted := self._cleaner.unquoted(text)) == text:
                continue
            try:
                with vault_lock(self._scope.home, self._root):
                    replace(self._root / path, content, encode_like(unquoted, content))
                self._folder.files[path] = encode_like(unquoted, content)
            except (OSError, Busy) as error:
                self._failures.append(f"{self._root / path} still quotes it in `{QUOTES}`: {error}")

    def _renew_results(self) -> None:
        """Update the accepted proposals that name a rewritten commit or a renamed note."""
        paths = {path for path, _ in (*self._folder.files.items(), *self._past)}
        renewed = {path: new for path in paths if (new := self._cleaner.path(path)) != path}
        renewed |= {old[:SHORT]: new[:SHORT] for old, new in self._rewriter.ids.items()}
        if renewed and self._scope.space_id:
            with self._scope.store.transaction(self._scope.space):
                self._scope.store.proposals.renew_results(self._scope.space_id, renewed)


def _own_folder(scope: SpaceScope) -> Path | None:
    """Quoth's own vault, even if the user's has replaced it. A link in its place is not ours to change."""
    own = scope.folder.resolve() / scope.own_vault.name
    return own if own.is_dir() and not own.is_symlink() else None


def _search_users_vault(scope: SpaceScope, forgotten: ForgottenTexts, unquote: bool = False) -> VaultTraces:
    vault = VaultReader(scope)
    try:
        vault.check_folder()
    except QuothError as error:
        return VaultTraces(failures=(f"A vault was not searched. {error}",))
    if vault.managed:
        return VaultTraces()
    search = _VaultSearch(scope, vault.folder, False, forgotten)
    if unquote:
        search.keep_hidden()
        search.remove_quotes()
    return search.traces()


def _read_journal(journal: Path) -> tuple[dict[str, str], dict[str, str]]:
    names, refs = json.loads(journal.read_bytes()) if journal.exists() else ({}, {})
    return names, refs


def _joined(parts: list[VaultTraces]) -> VaultTraces:
    return VaultTraces(
        notes=tuple(note for part in parts for note in part.notes),
        failures=tuple(line for part in parts for line in part.failures),
        unreached=tuple(line for part in parts for line in part.unreached),
    )
