"""Reading all that a vault's repository holds, and rewriting the history of Quoth's own vault in place."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from quoth.core.files import write_atomically
from quoth.notes.vault.erasure.cleaner import Cleaner, Version, remove_empty_folders, replace
from quoth.notes.vault.files import MAX_NOTE_SIZE
from quoth.notes.vault.git import Git, GitError
from quoth.notes.vault.ledger import SHORT
from quoth.notes.vault.links import is_note

# All that a vault's repository holds, read without changing it.

OBJECT_ID = re.compile(rb"\b(?:[0-9a-f]{64}|[0-9a-f]{40})\b")
GONE, SUBMODULE = "000000", "160000"
# Nothing is fetched for a partial clone, and no object stands in for another.
AS_STORED = {"GIT_ALLOW_PROTOCOL": "none", "GIT_NO_REPLACE_OBJECTS": "1"}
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


class History:
    """Commits come parents first. Of the user's repository, only what concerns the vault's notes is read."""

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

    def read(self) -> "History":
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
        """All but the files."""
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
        return self.git.run(*args, input=input, allow=0, **AS_STORED, **variables)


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


# Rewriting the history of Quoth's own vault, in place.
# Clean objects are added, the refs are pointed at them, and then the old ones are removed. The repository is whole
# at every moment. Git itself only ever adds, so one that outlives a killed Quoth can do no harm.

_MENTION = re.compile(rf"\b[0-9a-f]{{{SHORT},64}}\b")
_PERSON = re.compile(
    r"^((?:author|committer|tagger|[0-9a-f]{40,} [0-9a-f]{40,}) )([^<\n]*+)<([^>\n]*+)>(?= \d+ )", re.MULTILINE
)
_SIGNATURE = re.compile(r"^-----BEGIN (?:PGP|SSH|SIGNED) .*", re.MULTILINE | re.DOTALL)
_REF_NAME = re.compile(r"refs/\S+")
_ONLY_REFS = re.compile(r"(?:worktrees/[^/]+/)?(?:refs/.*|packed-refs|HEAD|config|gitdir|commondir)")
_STORED = re.compile(r"[0-9a-f]{2}/[0-9a-f]{38,62}")
_SCRATCH_REF = b"refs/quoth/rewriting"


class Rewrite:
    """`ids` gives the new id of each commit, tag or other named object that has changed."""

    def __init__(self, history: History, cleaner: Cleaner, ref_names: dict[str, str]) -> None:
        self._history = history
        self._cleaner = cleaner
        self._blobs: dict[bytes, str] = {}
        self.ids: dict[str, str] = {}
        self.ref_names = dict(ref_names)
        taken = {name.rpartition("/")[2] for name in (*history.refs, *ref_names.values())}
        free = (f"forgotten-{number}" for number in count(1) if f"forgotten-{number}" not in taken)
        for ref in history.refs:
            _, kind, name = [*ref.split("/", 2), ""][:3]
            if ref not in self.ref_names and cleaner.finder.spans(name):
                self.ref_names[ref] = f"refs/{kind}/{next(free)}"

    def touches_more_than_files(self) -> bool:
        history, spans = self._history, self._cleaner.finder.spans
        return (
            bool(self.ref_names.keys() & history.refs)
            or any(self._described(commit) != _split(commit.raw) for commit in history.commits)
            or any(self._tag(raw) != raw for raw in history.tags.values())
            or any(self._record(file, content) != content for file, content in history.records.items())
            or any(spans(decoded(raw)) for raw in history.strays)
        )

    def add_objects(self) -> None:
        history = self._history
        versions = {history.version(entry) for entry in history.entries()}
        cleaned = list({new for path, old in versions if (new := self._cleaner.file(path, old).content) != old})
        self._blobs = dict(zip(cleaned, self._import([(b"blob\n", _data(each)) for each in cleaned]), strict=True))
        self._add_commits()
        self.ids |= {entry.blob: self._entry(entry).blob for entry in history.lone_blobs}
        for id, entries in history.trees.items():
            self.ids[id] = self._index(entries, "write-tree")[1]
        for id in history.tags:
            self._add_tag(id)
        self.ids = {old: new for old, new in self.ids.items() if old != new}

    def switch(self) -> None:
        """Point everything at the clean objects."""
        history, moves = self._history, {}
        for file, content in history.records.items():
            folder, _, ref = file.relative_to(history.folder).as_posix().partition("refs/")
            if new_name := self.ref_names.get(f"refs/{ref}"):
                moves[file] = history.folder / folder / new_name
                moves[file].parent.mkdir(parents=True, exist_ok=True)
                write_atomically(moves[file], self._record(file, content))
        for file, content in history.records.items():
            if file not in moves:
                replace(file, content, self._record(file, content))
        for file in moves:
            file.unlink()
            remove_empty_folders(file.parent, history.folder / "refs")
        # Even a clean one may remember old names, in its caches.
        for file, entries in history.indexes.items():
            write_atomically(file, self._index(entries)[0])
        for file in history.folder.glob("sharedindex.*"):
            file.unlink()

    def drop_old_objects(self) -> None:
        history, objects = self._history, self._history.folder / "objects"
        # Listed first, so that whatever the user's own git adds meanwhile stays.
        old = [file for file in objects.rglob("*") if file.is_file() and file.name != "alternates"]
        staged = [self._entry(each) for index in history.indexes.values() for each in index if each.mode != SUBMODULE]
        roots = {*history.roots(history.read_records()), *(id for id, *_ in history.describe(e.blob for e in staged))}
        kept = b"".join(line + b"\n" for line in history.reachable(roots).values())
        pack = history.run("pack-objects", "--quiet", str(objects / "pack" / "pack"), input=kept).decode().strip()
        # Git finds a pack by its index, so those go first.
        for file in sorted(old, key=lambda file: (file.parent.name != "info", file.suffix == ".pack")):
            if file.stem != f"pack-{pack}":
                _remove(file)

    def _add_commits(self) -> None:
        known = {commit.id[:SHORT]: commit.id for commit in self._history.commits}
        waiting: dict[str, tuple[bytes, bytes]] = {}
        marks: dict[str, str] = {}

        def flush() -> None:
            self.ids.update(zip(waiting, self._import(list(waiting.values())), strict=True))
            waiting.clear()
            marks.clear()

        def renewed(found: re.Match[str]) -> str:
            """An undo names the commit that it takes back."""
            if (id := known.get(found[0][:SHORT], "")) in waiting:
                flush()
            return self.ids.get(id, found[0])[: len(found[0])]

        for commit in self._history.commits:
            head, message = self._described(commit)
            message = _MENTION.sub(renewed, message)
            parents = [marks.get(id) or self.ids.get(id, id) for id in commit.parents]
            changes = [self._entry(entry) for entry in commit.changes]
            if ((head, message), parents, changes) != (_split(commit.raw), commit.parents, commit.changes):
                opening = b"reset %b\ncommit %b\n" % (_SCRATCH_REF, _SCRATCH_REF)
                waiting[commit.id] = opening, b"".join(_commit_lines(head, message, parents, changes))
                marks[commit.id] = f":{len(waiting)}"
        flush()

    def _import(self, objects: Sequence[tuple[bytes, bytes]]) -> list[str]:
        """Store objects, each given as what comes before its mark and after. No ref is changed."""
        if not objects:
            return []
        stream = [b"%bmark :%d\n%b" % (start, mark, rest) for mark, (start, rest) in enumerate(objects, 1)]
        stream += [b"reset %b\n" % _SCRATCH_REF, *(b"get-mark :%d\n" % (n + 1) for n in range(len(objects)))]
        options = ("--quiet", "--done", "--date-format=raw-permissive")
        return self._history.run("fast-import", *options, input=b"".join(stream) + b"done\n").decode().split()

    def _add_tag(self, id: str) -> None:
        raw = self._history.tags[id]
        if (target := raw.split()[1].decode()) in self._history.tags:
            self._add_tag(target)
        if (new := self._with_new_ids(self._tag(raw))) != raw:
            unsigned = encoded(_SIGNATURE.sub("", decoded(new)))
            self.ids[id] = (
                self._history.run("hash-object", "-w", "-t", "tag", "--stdin", input=unsigned).decode().strip()
            )

    def _index(self, entries: Iterable[TreeEntry], *then: str) -> tuple[bytes, str]:
        """An index file of these entries, cleaned, and what a command says about it."""
        rows = (f"{each.mode} {each.blob} {each.stage}\t{each.path}\0" for each in map(self._entry, entries))
        with TemporaryDirectory() as scratch:
            file, run = Path(scratch, "index"), self._history.run
            run("read-tree", "--empty", GIT_INDEX_FILE=str(file))
            run("update-index", "-z", "--index-info", input=os.fsencode("".join(rows)), GIT_INDEX_FILE=str(file))
            return file.read_bytes(), run(*then, GIT_INDEX_FILE=str(file)).decode().strip() if then else ""

    def _entry(self, entry: TreeEntry) -> TreeEntry:
        old = self._history.version(entry)
        new = self._cleaner.file(*old).content
        return entry._replace(
            path=self._cleaner.path(entry.path), blob=entry.blob if new == old[1] else self._blobs[new]
        )

    def _described(self, commit: Commit) -> tuple[str, str]:
        head, message = _split(commit.raw)
        removed = {said for each in commit.changes for said in self._cleaner.file(*self._history.version(each)).removed}
        return self._people(head), self._cleaner.message(message, removed)

    def _tag(self, raw: bytes) -> bytes:
        head, message = _split(raw)
        head = re.sub("(?m)(?<=^tag ).*", lambda name: self._cleaner.plain(name[0], "forgotten-0"), self._people(head))
        return encoded(f"{head}\n\n{self._cleaner.message(message)}") if b"\n\n" in raw else encoded(head)

    def _people(self, text: str) -> str:
        plain = self._cleaner.plain
        return _PERSON.sub(lambda found: f"{found[1]}{plain(found[2])}<{plain(found[3])}>", text)

    def _record(self, file: Path, content: bytes) -> bytes:
        name, text = file.relative_to(self._history.folder).as_posix(), decoded(self._with_new_ids(content))
        if _ONLY_REFS.fullmatch(name):
            renamed = _REF_NAME.sub(lambda found: self.ref_names.get(found[0], found[0]), text)
            for old, new in self.ref_names.items():
                renamed = renamed.replace(f'[branch "{old[len("refs/heads/") :]}"]', f'[branch "{new.split("/")[2]}"]')
            return encoded(renamed if renamed == text else renamed.replace(" sorted \n", " \n", 1))
        if "logs" in name.split("/")[:3]:
            # Quoth's own entries say only "quoth".
            said = re.compile(r"(?<=\t)(?!quoth\n).*")
            return encoded(said.sub(lambda found: self._cleaner.message(found[0]), self._people(text)))
        return encoded(text if OBJECT_ID.fullmatch(content.strip()) else self._cleaner.plain(text))

    def _with_new_ids(self, content: bytes) -> bytes:
        return OBJECT_ID.sub(lambda found: self.ids.get(found[0].decode(), found[0].decode()).encode(), content)


def remove_litter(repository: Path) -> None:
    """Half-written objects, which git cannot read and which may hold anything."""
    for file in [*(repository / "objects").rglob("*"), *repository.glob("fast_import_crash_*")]:
        is_of_a_pack = all(file.with_suffix(ending).exists() for ending in (".idx", ".pack"))
        is_cache = "info" in file.parts[-3:-1] or file.name.startswith("multi-pack-index")
        if file.is_file() and not (is_of_a_pack or is_cache or _STORED.fullmatch("/".join(file.parts[-2:]))):
            _remove(file)


def _remove(file: Path) -> None:
    if os.name == "nt":
        file.chmod(0o600)
    file.unlink(missing_ok=True)


def _split(raw: bytes) -> tuple[str, str]:
    head, _, message = decoded(raw).partition("\n\n")
    return head, message


def _commit_lines(head: str, message: str, parents: Sequence[str], changes: Sequence[TreeEntry]) -> Iterator[bytes]:
    """Without a signature, which would no longer fit."""
    yield from (encoded(line) for line in re.findall(r"(?m)^(?:author|committer|encoding) .*\n", head + "\n"))
    yield _data(encoded(message))
    yield from (f"{'merge' if number else 'from'} {id}\n".encode() for number, id in enumerate(parents))
    for entry in sorted(changes, key=lambda entry: entry.mode != GONE):
        path = '"' + "".join(f"\\{byte:03o}" for byte in os.fsencode(entry.path)) + '"'
        yield (f"D {path}\n" if entry.mode == GONE else f"M {entry.mode} {entry.blob} {path}\n").encode()
    yield b"\n"


def _data(content: bytes) -> bytes:
    return b"data %d\n%b\n" % (len(content), content)
