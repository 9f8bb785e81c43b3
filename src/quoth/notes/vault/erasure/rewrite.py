"""Rewriting the git history of Quoth's own vault, in place.

Clean objects are added, the refs are pointed at them, and then the old ones are removed. The repository is whole
at every moment. Git itself only ever adds, so one that outlives a killed Quoth can do no harm.
"""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from quoth.core.files import write_atomically
from quoth.notes.vault.erasure.cleaner import Cleaner
from quoth.notes.vault.erasure.history import (
    GONE,
    OBJECT_ID,
    SUBMODULE,
    Commit,
    GitHistory,
    TreeEntry,
    decoded,
    encoded,
)
from quoth.notes.vault.erasure.worktree import remove_empty_folders, replace
from quoth.notes.vault.ledger import SHORT

_MENTION = re.compile(rf"\b[0-9a-f]{{{SHORT},64}}\b")
_PERSON = re.compile(
    r"^((?:author|committer|tagger|[0-9a-f]{40,} [0-9a-f]{40,}) )([^<\n]*+)<([^>\n]*+)>(?= \d+ )", re.MULTILINE
)
_SIGNATURE = re.compile(r"^-----BEGIN (?:PGP|SSH|SIGNED) .*", re.MULTILINE | re.DOTALL)
_REF_NAME = re.compile(r"refs/\S+")
_ONLY_REFS = re.compile(r"(?:worktrees/[^/]+/)?(?:refs/.*|packed-refs|HEAD|config|gitdir|commondir)")
_STORED = re.compile(r"[0-9a-f]{2}/[0-9a-f]{38,62}")
_SCRATCH_REF = b"refs/quoth/rewriting"


class HistoryRewriter:
    """One rewrite. `ids` gives the new id of each commit, tag or other named object that has changed."""

    def __init__(self, history: GitHistory, cleaner: Cleaner, ref_names: dict[str, str]) -> None:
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
            or any(self._cleaned_description(commit) != _split(commit.raw) for commit in history.commits)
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
            head, message = self._cleaned_description(commit)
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

    def _cleaned_description(self, commit: Commit) -> tuple[str, str]:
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


def remove_partial_objects(repository: Path) -> None:
    """Remove half-written objects, which git cannot read and which may hold anything."""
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
    """A commit for `git fast-import`, without its signature, which would no longer fit."""
    yield from (encoded(line) for line in re.findall(r"(?m)^(?:author|committer|encoding) .*\n", head + "\n"))
    yield _data(encoded(message))
    yield from (f"{'merge' if number else 'from'} {id}\n".encode() for number, id in enumerate(parents))
    for entry in sorted(changes, key=lambda entry: entry.mode != GONE):
        path = '"' + "".join(f"\\{byte:03o}" for byte in os.fsencode(entry.path)) + '"'
        yield (f"D {path}\n" if entry.mode == GONE else f"M {entry.mode} {entry.blob} {path}\n").encode()
    yield b"\n"


def _data(content: bytes) -> bytes:
    return b"data %d\n%b\n" % (len(content), content)
