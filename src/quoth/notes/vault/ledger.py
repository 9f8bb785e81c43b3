"""Writing a vault's files with a git commit for each change: save, history and undo. Writers hold the vault's lock."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from quoth.core.errors import InvalidInput, NotFound
from quoth.core.notes import Applied, FileChange, NoteChange, Stale
from quoth.notes.vault.files import check_writable, current, swap
from quoth.notes.vault.git import Git, GitError
from quoth.notes.vault.links import is_editable
from quoth.notes.vault.parser import version_of

_TRAILER = "Written-with: Quoth"
_UNDOES = re.compile(r"^Undoes: ([0-9a-f]+)$", re.MULTILINE)
_COMMIT = re.compile(r"[0-9a-f]{4,64}")
SHORT = 12
_PAGE = 100
_OUTSIDE_EDITS_MESSAGE = "Keep edits made outside Quoth\n\nThey were found just before Quoth changed the same note.\n"


class Edit(NamedTuple):
    """A file's bytes before and after, where None is no file."""

    old: bytes | None
    new: bytes | None


def write_order(path: str, old: object, new: object) -> tuple[bool, bool, str]:
    """The sort key for writing: new files, then edits, then removals."""
    return new is None, old is not None, path


class CommitInfo(NamedTuple):
    """The author and message of a commit."""

    author: str
    what: str
    why: str
    undoes: str | None = None

    @property
    def name(self) -> str:
        """The author in a form that git accepts."""
        name = _line(re.sub(r"[<>]", " ", self.author))[:80]
        return name if any(map(str.isalnum, name)) else "agent"

    @property
    def message(self) -> str:
        trailers = _TRAILER + (f"\nUndoes: {self.undoes}" if self.undoes else "")
        return "\n\n".join(filter(None, [_line(self.what), _line(self.why), trailers])) + "\n"


class Ledger:
    """A vault's commits. Quoth's own vault (`managed`) always has them; the user's only if `commits` is set."""

    def __init__(self, root: Path, managed: bool, commits: bool) -> None:
        self._root = root
        self._managed = managed
        self._commits = managed or commits
        self._git = Git(root, isolated=managed)

    def save(self, edits: Mapping[str, Edit], info: CommitInfo) -> tuple[str | None, str | None]:
        """Write the files and commit them. Gives the commit, or a notice: trouble with git never stops a write."""
        for path, edit in edits.items():
            check_writable(self._root, path, edit.new)
        try:
            self._prepare_commit(edits)
        except GitError as error:
            self._write(edits)
            return None, f"Saved, but not committed: {error}."
        self._write(edits)
        try:
            return self._commit(edits, info), None
        except GitError as error:
            return None, f"Saved, but not committed: {error}."

    def resume(self, files: Sequence[FileChange], left: Mapping[str, Edit], info: CommitInfo) -> Applied:
        """Finish a change that was interrupted. `left` is what has not been written yet."""
        self._write(left)
        if not self._commits:
            return Applied(None, None)
        try:
            committed = [self._git.content("HEAD", file.path) for file in files]
            if committed == [file.content for file in files]:
                return Applied(next((last.commit for last in self.history([files[0].path], 1)), None), None)
            if [None if old is None else version_of(old) for old in committed] != [file.version for file in files]:
                raise GitError("the notes have changes that you have not committed")
            edits = {file.path: Edit(old, file.content) for file, old in zip(files, committed, strict=True)}
            return Applied(self._commit(edits, info), None)
        except GitError as error:
            return Applied(None, f"Saved, but not committed: {error}.")

    def can_undo(self, paths: Iterable[str]) -> bool:
        """Whether a change to these files would be committed."""
        if self._managed or not self._commits:
            return self._managed and self._git.is_installed()
        try:
            return self._git.exists() and not any(map(self._git.obstacle, paths))
        except GitError:
            return False

    def history(self, paths: Sequence[str], limit: int) -> list[NoteChange]:
        """The newest commits that changed these paths, or with none, anything in the vault."""
        return self._log(f"--max-count={limit}", "HEAD", "--", *(paths or ["."]))

    def paths_of(self, ref: str) -> list[str]:
        """Every path at which a note that carries its ref was committed."""
        return [path for change in self._log(f"-Sref: {ref}", "HEAD", "--", ".") for path in change.paths]

    def undo(self, commit: str | None, author: str, why: str) -> NoteChange:
        """Take back one of Quoth's commits with a new one, keeping whatever was changed since."""
        if not self._commits:
            raise InvalidInput("Undo needs commits, which are off in your own vault. Set vault_commits for the future.")
        change = self._named(commit) if commit else self._last()
        edits = {path: self._reversal(change, path) for path in change.paths}
        edits = {path: edit for path, edit in edits.items() if edit.old != edit.new}
        if not edits:
            raise InvalidInput(f"{change.commit} ({change.what}) is undone already.")
        for path, edit in edits.items():
            check_writable(self._root, path, edit.new)
        try:
            self._prepare_commit(edits)
        except GitError as error:
            raise GitError(f"Nothing was undone: {error}.") from None
        self._write(edits)
        try:
            return self._named(
                self._commit(edits, CommitInfo(author, f"Undo: {change.what}", why, change.commit)) or ""
            )
        except GitError as error:
            self._write({path: Edit(edit.new, edit.old) for path, edit in edits.items()})
            raise GitError(f"Nothing was undone: {error}.") from None

    def edits_of(self, commit: str) -> dict[str, Edit]:
        change = self._named(commit)
        before, after = f"{change.commit}^", change.commit
        return {path: Edit(self._git.content(before, path), self._git.content(after, path)) for path in change.paths}

    def _prepare_commit(self, edits: Mapping[str, Edit]) -> None:
        """Make sure that the commit will hold this change alone, or raise `GitError`."""
        if self._managed:
            self._git.prepare()
            if outside := {path: e.old for path, e in edits.items() if e.old != self._git.content("HEAD", path)}:
                self._git.commit(outside, "editor", _OUTSIDE_EDITS_MESSAGE)
        elif self._commits:
            if not self._git.exists():
                raise GitError("the vault is not under git")
            if obstacle := next(filter(None, map(self._git.obstacle, edits)), None):
                raise GitError(obstacle)

    def _write(self, edits: Mapping[str, Edit]) -> None:
        """All or nothing. Removals come last, so that even a kill leaves every text somewhere."""
        with ExitStack() as rollback:
            for path, edit in sorted(edits.items(), key=lambda each: write_order(each[0], *each[1])):
                swap(self._root, path, edit.old, edit.new)
                rollback.callback(swap, self._root, path, edit.new, edit.old)
            rollback.pop_all()

    def _commit(self, edits: Mapping[str, Edit], info: CommitInfo) -> str | None:
        if not self._commits:
            return None
        return self._git.commit({path: edit.new for path, edit in edits.items()}, info.name, info.message)[:SHORT]

    def _reversal(self, change: NoteChange, path: str) -> Edit:
        before, after = (self._git.content(at, path) for at in (f"{change.commit}^", change.commit))
        on_disk = current(self._root, path)
        # In the user's repository only a committed note is undone, and git may have converted its line ends.
        now = on_disk if self._managed else self._git.content("HEAD", path)
        if now in (before, after):
            return Edit(on_disk, on_disk if now == before else before)
        if now is not None and before is not None and after is not None:
            merged = self._git.merge(now, after, before)
            if merged is not None:
                return Edit(on_disk, merged)
        raise Stale(
            f"{change.commit} ({change.what}) was not undone: {path} has changed since, and that would be lost."
            " Undo the later changes first, or edit the note."
        )

    def _named(self, commit: str) -> NoteChange:
        found = self._log("--max-count=1", "--ignore-missing", commit, "--") if _COMMIT.fullmatch(commit) else []
        if not found or not found[0].commit.startswith(commit[:SHORT]):
            raise NotFound(f"There is no change {commit!r} in this vault. `quoth note history` lists them.")
        if not found[0].by_quoth:
            raise InvalidInput(
                f"{commit} is a person's own edit, which Quoth does not undo. Edit the note, or use git."
            )
        return found[0]

    def _last(self) -> NoteChange:
        """Quoth's newest change that still stands. Undos are passed over, so that repeating one walks back."""
        undone: set[str] = set()
        for change in self._all():
            if change.commit not in undone and change.by_quoth:
                if not change.undoes:
                    return change
                undone.add(change.undoes)
        raise NotFound("There is nothing to undo: no change of Quoth's is left in this vault's history.")

    def _all(self) -> Iterator[NoteChange]:
        skip = 0
        while page := self._log(f"--skip={skip}", f"--max-count={_PAGE}", f"--grep={_TRAILER}", "HEAD", "--", "."):
            yield from page
            skip += _PAGE

    def _log(self, *args: str) -> list[NoteChange]:
        if not self._git.exists():
            if self._managed:
                return []
            raise NotFound(f"The vault {self._root} is not under git, so it has no history.")
        options = (
            "-z",
            "--name-only",
            "--relative",
            "--no-renames",
            "--root",
            "--no-show-signature",
            "--encoding=UTF-8",
        )
        try:
            output = (
                self._git.run("log", *options, "--format=%x00%x00%H%n%at%n%an%n%B", *args) if self._git.head() else b""
            )
        except GitError as error:
            raise GitError(f"The history cannot be read: {error}.") from None
        return [_change(record.strip(b"\0")) for record in output.split(b"\0\0") if record.strip(b"\0")]


def _change(record: bytes) -> NoteChange:
    head, _, names = record.partition(b"\0")
    commit, time, author, message = [*head.decode(errors="replace").split("\n", 3), ""][:4]
    what, *paragraphs = message.strip().split("\n\n")
    trailers = paragraphs.pop() if paragraphs and paragraphs[-1].startswith(_TRAILER) else ""
    undoes = _UNDOES.search(trailers)
    return NoteChange(
        commit=commit[:SHORT],
        time=datetime.fromtimestamp(int(time or 0), UTC),
        author=author,
        what=_line(what),
        why=_line(" ".join(paragraphs)),
        paths=tuple(filter(is_editable, os.fsdecode(names.removeprefix(b"\n")).split("\0"))),
        by_quoth=bool(trailers),
        undoes=undoes[1] if undoes else None,
    )


def _line(text: str) -> str:
    return " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())
