"""Walking files, folders and zips for exports."""

import hashlib
import os
import stat
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from quoth.core.errors import NotAConversation, Unreadable
from quoth.core.limits import ZIP_DEPTH
from quoth.core.settings import Settings
from quoth.core.turns import Problem
from quoth.ingest.exclusions import CODING_SOURCES
from quoth.ingest.request import ImportRequest
from quoth.sources import registry
from quoth.sources.base import Source
from quoth.sources.files import DiskFile, File, Folder
from quoth.sources.host_folders import unread_entries
from quoth.sources.zips import ZipMember, open_zip, refuse_padding

_ZIP_MARKS = (b"PK\x03\x04", b"PK\x05\x06")
_UNKNOWN = "no source recognises it"
_MEDIA = {"image": "a picture", "audio": "a sound recording", "video": "a video"}
_Earlier = Callable[[], Mapping[str, tuple[str, Mapping[str, Any]]]]


@dataclass(frozen=True)
class Export:
    """A recognised file, and the files that belong to it."""

    file: File
    source: Source
    companions: tuple[File, ...]
    # The hashes by label, for the whole import: every channel of a Slack export has the same lists.
    known_hashes: dict[str, str] = field(default_factory=dict, compare=False)
    # The user named this file, one that belongs to it, or a zip that holds no other export.
    is_named: bool = False

    @property
    def is_transcript(self) -> bool:
        """Whether it is a coding agent's session, in one file of text on disk."""
        return _is_text_on_disk(self.file) and self.source.name in CODING_SOURCES and not self.companions

    def marks(self) -> dict[str, str]:
        """What an import's memo needs for the next import to know a transcript without opening it."""
        seal = _seal(self.file, self.hash()) if self.is_transcript else None
        return {"source": self.source.name, "seal": seal} if seal else {}

    def hash(self) -> str:
        """SHA-256 of the file, or of the sorted hashes of the file and its companions."""
        known = self.known_hashes
        files = (self.file, *self.companions)
        known.update({file.label: _sha256(file) for file in files if file.label not in known})
        hashes = [known[file.label] for file in files]
        return hashlib.sha256("".join(sorted(hashes)).encode()).hexdigest() if self.companions else hashes[0]


def _is_text_on_disk(file: File) -> bool:
    return file.path is not None and file.name.endswith((".jsonl", ".json", ".md"))


def reason_of(error: BaseException) -> str:
    """Why a file could not be read, without its name."""
    if isinstance(error, OSError) and error.strerror:
        return f"it cannot be read: {error.strerror}"
    return str(error).rstrip(".")


class ExportFinder:
    """Finds the exports under a request's paths, and notes what it skips. Zips stay open until `keep` closes."""

    def __init__(self, request: ImportRequest, home: Path, keep: ExitStack, earlier: _Earlier = dict) -> None:
        """`earlier` gives the hash and the memo of each file's last import, by label."""
        self._request = request
        self._earlier = cache(earlier)
        self._home = home.resolve()
        self._keep = keep
        self._forced = registry.source_named(request.source) if request.source else None
        self._exports: dict[str, Export] = {}
        self._hashes: dict[str, str] = {}
        self._claimed: set[str] = set()
        self._named: set[str] = set()
        self._skipped: dict[str, str] = {}
        self.refused: list[Problem] = []
        self.warnings: list[str] = []

    @property
    def exports(self) -> list[Export]:
        found = [
            replace(export, is_named=any(file.label in self._named for file in (export.file, *export.companions)))
            for label, export in self._exports.items()
            if label not in self._claimed
        ]
        return sorted(found, key=_recency, reverse=True) if self._request.newest_first else found

    @property
    def skipped(self) -> dict[str, list[str]]:
        by_reason: dict[str, list[str]] = {}
        for label, reason in self._skipped.items():
            if label not in self._claimed:
                by_reason.setdefault(reason, []).append(label)
        return by_reason

    def walk(self) -> Iterator[None]:
        """Look at every path, yielding after each file on disk."""
        for path in self._request.paths:
            if path.is_symlink():
                self._refuse(str(path), f"it is a symlink, and those are skipped; import its target, {path.resolve()}")
            elif path.is_dir():
                yield from self._walk_disk(path)
            elif path.is_file():
                self._take_named(DiskFile(path))
            else:
                self._refuse(str(path), "it is not a regular file; save its content to a file first")

    def _take_named(self, file: File) -> None:
        before = len(self._exports)
        self._take(file, named=True)
        found = [
            label
            for label in islice(reversed(self._exports), len(self._exports) - before)
            if label not in self._claimed
        ]
        if not self._request.is_bulk:
            self._named.update([file.label, *found] if len(found) == 1 else [file.label])

    def _walk_disk(self, top: Path) -> Iterator[None]:
        pending, since = [Path(os.path.normpath(top.absolute()))], self._request.changed_since
        while pending:
            path = pending.pop()
            try:
                status = path.lstat()
                if stat.S_ISREG(mode := status.st_mode):
                    if since is None or status.st_mtime >= since:
                        self._take(DiskFile(path), named=False)
                    yield
                elif not stat.S_ISDIR(mode):
                    self._skipped[str(path)] = "a symlink" if stat.S_ISLNK(mode) else "not a regular file"
                elif path.resolve() == self._home:
                    self._skipped[str(path)] = "Quoth's own home"
                elif path.samefile(top) or self._should_enter(path.name, str(path)):
                    names = sorted((each.name for each in path.iterdir()), reverse=True)
                    unread = self._pass_over(str(path), names, os.sep)
                    pending += [path / name for name in names if name not in unread]
            except OSError as error:
                self._refuse(str(path), reason_of(error))

    def _pass_over(self, label: str, names: list[str], separator: str) -> Collection[str]:
        """Note the entries of a host's own folder that stay unopened, and return their names."""
        unread = unread_entries(label, names)
        self._skipped |= {f"{label}{separator}{name}": reason for name, reason in unread.items()}
        return unread

    def _should_enter(self, name: str, label: str) -> bool:
        if name.lower() == "subagents" and not self._request.settings.include_subagents:
            self._skipped[label] = "a folder of subagents (--include-subagents reads them)"
        elif name in ("__MACOSX", ".git"):
            self._skipped[label] = "a folder of another program's bookkeeping"
        else:
            return True
        return False

    def _take(self, file: File, named: bool, depth: int = 0) -> None:
        """Add one file as an export, open it as a zip, or note why not. `named`: the user gave its path."""
        if file.label in self._claimed or file.label in self._exports:
            return
        try:
            if not named and file.name.startswith("._"):
                raise NotAConversation("macOS file metadata")
            if isinstance(file, ZipMember) and stat.S_ISLNK(file.info.external_attr >> 16):
                raise NotAConversation("a symlink")
            if source := self._earlier_source(file):
                self._take_export(file, source)
            elif not (file.head.startswith(_ZIP_MARKS) and self._take_zip(file, named, depth)):
                self._take_export(file, self._source_of(file, named))
        except NotAConversation as error:
            if named:
                self._refuse(file.label, reason_of(error))
            else:
                self._skipped[file.label] = reason_of(error)
        except (Unreadable, OSError) as error:
            self._refuse(file.label, reason_of(error))
        finally:
            file.drop_head()

    def _earlier_source(self, file: File) -> Source | None:
        """The source of a transcript that nothing has touched since its import. It is not opened at all."""
        if self._forced or not _is_text_on_disk(file):
            return None
        hash, memo = self._earlier().get(file.label, ("", {}))
        if "seal" not in memo or memo["seal"] != _seal(file, hash):
            return None
        self._hashes[file.label] = hash
        return registry.built_in(memo["source"])

    def _source_of(self, file: File, named: bool) -> Source:
        forced = self._forced
        if forced and (named or forced.recognise(file)):
            return forced
        if not forced and (source := registry.recognise(file)):
            return source
        if named or (forced and forced.name == "plain"):
            from quoth.sources import plain  # Sources are loaded as they are needed.

            if plain.is_prose(file):
                if not forced:
                    self.warnings.append(f"{file.label} has no turns that a source knows, and is read as paragraphs.")
                return plain.SOURCE
        raise NotAConversation(self._why_unknown(file, named))

    def _why_unknown(self, file: File, named: bool) -> str:
        if self._forced:
            return f"not a {self._forced.name} export"
        if not named:
            return _UNKNOWN
        import mimetypes  # It is slow to load.

        if media := _MEDIA.get((mimetypes.guess_type(file.name, strict=False)[0] or "").partition("/")[0]):
            return f"{_UNKNOWN}: it is {media}, and not an export of conversations. See `quoth sources`"
        return f"{_UNKNOWN}. The sources are: {registry.source_names()}. See `quoth sources`"

    def _take_export(self, file: File, source: Source) -> None:
        # A source may read the whole file to learn which others belong to it.
        is_in_place = bool(file.path) and source.reads_in_place(file)
        if not is_in_place:
            self._check_size(file, file)
        refuse_padding(file)
        companions = tuple({each.label: each for each in source.companions(file) if each.label != file.label}.values())
        self._claimed.update(each.label for each in companions)
        for each in companions:
            self._check_size(each, file)
            refuse_padding(each)
            each.drop_head()
        if is_in_place:
            self._hashes |= {each.label: _state_of(each) for each in (file, *companions)}
        self._exports[file.label] = Export(file, source, companions, self._hashes)

    def _check_size(self, file: File, export: File) -> None:
        most = self._request.settings.max_file_size
        if file.size > most:
            raise Unreadable(
                f"skipped: {'it' if file is export else file.name} has {file.size:,} bytes, and the limit is {most:,};"
                " raise it with --max-file-size"
            )

    def _take_zip(self, file: File, named: bool, depth: int) -> bool:
        """Walk a zip. Returns False for an office document, which is read as one file."""
        if depth >= ZIP_DEPTH:
            raise Unreadable(f"zips are nested more than {ZIP_DEPTH} deep; unpack it first")
        if not file.path:
            self._check_size(file, file)
        with ExitStack() as opened:
            top = open_zip(file, opened)
            if top.file("[Content_Types].xml") or top.file("word/document.xml"):
                return False
            exports, refused, skipped = len(self._exports), len(self.refused), len(self._skipped)
            self._walk_zip(top, file.label, depth + 1)
            if len(self._exports) > exports:
                self._keep.push(opened.pop_all())
            elif named and len(self.refused) == refused:
                reasons = {*list(self._skipped.values())[skipped:]} - {_UNKNOWN}
                inside = f" ({'; '.join(sorted(reasons))})" if reasons else ""
                raise NotAConversation(f"the zip holds no conversation{inside}: {self._why_unknown(file, named)}")
        return True

    def _walk_zip(self, top: Folder, label: str, depth: int) -> None:
        pending = [(top, label)]
        while pending:
            folder, label = pending.pop()
            files, folders = folder.files(), folder.folders()
            unread = self._pass_over(label, [each.name for each in files] + [each.name for each in folders], "/")
            for file in files:
                if file.name not in unread:
                    self._take(file, named=False, depth=depth)
            inner = [(each, f"{label}/{each.name}") for each in reversed(folders) if each.name not in unread]
            pending += [(each, label) for each, label in inner if self._should_enter(each.name, label)]

    def _refuse(self, label: str, reason: str) -> None:
        self.refused.append(Problem(reason, file=label))


def changed_exports(settings: Settings, home: Path, source: str, since: float) -> tuple[list[Export], list[Problem]]:
    """The transcripts in a source's usual folders that were written from a Unix time on, and the files refused."""
    folders = dict.fromkeys(place.resolve() for place in registry.built_in(source).places() if place.is_dir())
    request = ImportRequest(paths=tuple(folders), settings=settings, source=source, changed_since=since)
    with ExitStack() as keep:
        finder = ExportFinder(request, home, keep)
        for _ in finder.walk():
            pass
        return [export for export in finder.exports if export.file.path], finder.refused


def _recency(export: Export) -> tuple[bool, float]:
    """A host's database stays ahead of its transcripts, since it knows their titles, folders and times."""
    return export.file.name.endswith(".vscdb"), export.file.modified if isinstance(export.file, DiskFile) else 0


def _seal(file: File, hash: str) -> str | None:
    """Ties a hash to the state in which the file was found."""
    if isinstance(file, DiskFile) and file.is_settled:
        return hashlib.sha256(f"{file.stamp}{hash}".encode()).hexdigest()[:32]
    return None


def _state_of(file: File) -> str:
    """Stands for the hash of a database's file. Even a reader writes to the `-shm`, which holds no rows."""
    return "" if file.name.endswith("-shm") else _seal(file, "") or os.urandom(16).hex()


def _sha256(file: File) -> str:
    digest = hashlib.sha256()
    with file.open() as stream:
        while chunk := stream.read(1 << 20):
            digest.update(chunk)
    return digest.hexdigest()
