"""Reading everything that a vault's git repository holds, without changing it."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from quoth.notes.vault.erasure.cleaner import Version
from quoth.notes.vault.files import MAX_NOTE_SIZE
from quoth.notes.vault.git import Git, GitError
from quoth.notes.vault.links import is_note

OBJECT_ID = re.compile(rb"\b(?:[0-9a-f]{64}|[0-9a-f]{40})\b")
GONE, SUBMODULE = "000000", "160000"
# Nothing is fetched for a partial clone, and no object stands in for another.
_AS_STORED = {"GIT_ALLOW_PROTOCOL": "none", "GIT_NO_REPLACE_OBJECTS": "1"}
_NOT_RECORDS = ("objects", "hooks", "modules", "lfs")


class TreeEntry(NamedTuple):
    path: str
    mode: str
    blob: str
    stage: str = "0"


class Commit(NamedTuple):
    id: str
    parents: list[str]
    raw: bytes
    # Against its first parent.
    changes: list[TreeEntry]


class GitHistory:
    """A repository in memory, commits parents first. Of the user's, only what concerns the notes is read."""

    def __init__(self, root: Path, managed: bool) -> None:
        self.git = Git(root, isolated=managed)
        self.folder = root / ".git"
        self.managed = managed
        self.commits: list[Commit] = []
        self.tags: dict[str, bytes] = {}
        # The entries of each index file, and of each tree or blob that a ref names directly.
        self.indexes: dict[Path, list[TreeEntry]] = {}
        self.trees: dict[str, list[TreeEntry]] = {}
        self.lone_blobs: list[TreeEntry] = []
        self.blobs: dict[str, bytes] = {}
        # Refs, reflogs and git's other small files.
        self.records: dict[Path, bytes] = {}
        self.refs: list[str] = []
        # Objects that nothing leads to.
        self.strays: list[bytes] = []
        # The paths of which some version was not read.
        self.too_large: set[str] = set()

    def read(self) -> "GitHistory":
        if self.managed:
            self._read_own()
        else:
            self._read_commits(["--all", "--reflog"], [])
            self.commits = [commit for commit in self.commits if commit.changes]
        paths = {(entry.blob, is_note(entry.path)) for entry in self.entries() if entry.mode not in (GONE, SUBMODULE)}
        sizes = {id: size for id, _, size in self.describe(id for id, _ in paths)}
        wanted = {id for id, note in paths if id in sizes and (note or (self.managed and sizes[id] <= MAX_NOTE_SIZE))}
        self.blobs = self.contents(wanted)
        if self.managed:
            self.too_large = {each.path for each in self.entries() if each.blob in sizes and each.blob not in wanted}
        return self

    def _read_own(self) -> None:
        if (self.folder / "reftable").exists():
            raise GitError("it keeps its refs in a reftable")
        self.records = self.read_records()
        self.refs = os.fsdecode(self.run("for-each-ref", "--format=%(refname)")).splitlines()
        for index in self.index_files():
            listed = self.run("ls-files", "--stage", "-z", GIT_INDEX_FILE=str(index))
            self.indexes[index] = [TreeEntry(path, *fields) for fields, path in _rows(listed)]
        roots = pending = self.roots(self.records)
        while tags := self.contents(id for id, kind in pending.items() if kind == "tag"):
            self.tags |= tags
            pending = {id: kind for id, kind, _ in self.describe(raw.split()[1].decode() for raw in tags.values())}
            roots = roots | pending
        for id in (id for id, kind in roots.items() if kind == "tree"):
            self.trees[id] = [TreeEntry(path, row[0], row[2]) for row, path in _rows(self.run("ls-tree", "-rz", id))]
        self.lone_blobs = [TreeEntry("", "100644", id) for id, kind in roots.items() if kind == "blob"]
        self._read_commits(["--stdin"], [id for id, kind in roots.items() if kind == "commit"])
        known = {*self.reachable(roots), *(entry.blob for entry in self.entries())}
        stored = self.run("cat-file", "--batch-all-objects", "--batch-check=%(objectname)").decode().split()
        self.strays = list(self.contents(set(stored) - known).values())

    def _read_commits(self, options: list[str], roots: list[str]) -> None:
        listed = self.run("rev-list", "--topo-order", "--reverse", "--parents", *options, input=_lines(roots))
        lines = [line.split() for line in listed.decode().splitlines()]
        raw = self.contents(id for id, *_ in lines)
        commits = {id: Commit(id, parents, raw[id], []) for id, *parents in lines}
        options = ["--stdin", "-r", "-z", "--root", "--raw", "--no-renames", "--no-abbrev", "--relative"]
        listed = self.run("diff-tree", *options, input=_lines(" ".join(line[:2]) for line in lines))
        fields = iter(os.fsdecode(listed).split("\0")[:-1])
        changes: list[TreeEntry] = []
        for field in fields:
            if field.startswith(":"):
                _, mode, _, blob, _ = field.split()
                changes.append(TreeEntry(next(fields), mode, blob))
            else:
                changes = commits[field].changes
        self.commits = list(commits.values())

    def entries(self) -> Iterator[TreeEntry]:
        listings = [*(commit.changes for commit in self.commits), *self.indexes.values(), *self.trees.values()]
        return (entry for listing in (*listings, self.lone_blobs) for entry in listing)

    def version(self, entry: TreeEntry) -> Version:
        return entry.path, self.blobs.get(entry.blob, b"")

    def texts(self) -> Iterator[str]:
        """Every text but the files: commits, tags, refs, reflogs and stray objects."""
        raw = [*(commit.raw for commit in self.commits), *self.tags.values(), *self.records.values(), *self.strays]
        return (text for texts in (map(decoded, raw), self.refs) for text in texts)

    def read_records(self) -> dict[Path, bytes]:
        found = {}
        for folder, folders, names in os.walk(self.folder):
            if Path(folder) == self.folder:
                folders[:] = set(folders) - set(_NOT_RECORDS)
            for file in (Path(folder, name) for name in names):
                if not file.is_symlink() and file.is_file() and not (content := file.read_bytes()).startswith(b"DIRC"):
                    found[file] = content
        return found

    def index_files(self) -> list[Path]:
        return [file for file in (self.folder / "index", *self.folder.glob("worktrees/*/index")) if file.exists()]

    def roots(self, records: dict[Path, bytes]) -> dict[str, str]:
        """The kind of each object that a ref, a reflog or an operation under way names."""
        named = {id.decode() for content in records.values() for id in OBJECT_ID.findall(content)}
        return {id: kind for id, kind, _ in self.describe(named)}

    def reachable(self, roots: Iterable[str]) -> dict[str, bytes]:
        """Each object, with its line as `git pack-objects` takes it."""
        lines = self.run("rev-list", "--objects", "--stdin", input=_lines(roots)).split(b"\n")[:-1]
        return {line.partition(b" ")[0].decode(): line for line in lines}

    def describe(self, ids: Iterable[str]) -> list[tuple[str, str, int]]:
        """The kind and size of those that exist."""
        rows = map(str.split, self.run("cat-file", "--batch-check", input=_lines(sorted(ids))).decode().splitlines())
        return [(row[0], row[1], int(row[2])) for row in rows if len(row) == 3]

    def contents(self, ids: Iterable[str]) -> dict[str, bytes]:
        asked, found, at = _lines(ids), {}, 0
        output = self.run("cat-file", "--batch", input=asked) if asked else b""
        while at < len(output):
            start = output.index(b"\n", at) + 1
            id, *_, size = output[at:start].decode().split()
            if not size.isdecimal():
                raise GitError(f"its object {id} is damaged")
            found[id], at = output[start : start + int(size)], start + int(size) + 1
        return found

    def run(self, *args: str, input: bytes = b"", **variables: str) -> bytes:
        return self.git.run(*args, input=input, allow=0, **_AS_STORED, **variables)


def decoded(raw: bytes) -> str:
    return raw.decode(errors="surrogateescape")


def encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _lines(lines: Iterable[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()


def _rows(listed: bytes) -> Iterator[tuple[list[str], str]]:
    for row in os.fsdecode(listed).split("\0")[:-1]:
        fields, _, path = row.partition("\t")
        yield fields.split(), path
