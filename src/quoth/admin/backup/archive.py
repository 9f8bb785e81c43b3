"""Writes and restores a backup: a gzipped tar of a home whose first member is a manifest of checksums."""

import gzip
import hashlib
import io
import json
import os
import shutil
import stat
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any

from quoth.admin.backup.destination import Destination
from quoth.admin.backup.files import copy_config, new_file, scratch_beside
from quoth.admin.backup.memory_copy import SPACES, MemoryCopy, OnProgress
from quoth.admin.backup.snapshot import snapshot_into
from quoth.admin.backup.transfer import transfer
from quoth.admin.backup.working_copy import on_home_or_working_copy
from quoth.core.admin import Copied, with_notices
from quoth.core.errors import InvalidInput, QuothError, StoreError, Unreadable
from quoth.core.files import CONFIG_FILE, private_folder, sync_folder, unscrubbed
from quoth.core.records import Progress
from quoth.core.settings import Settings
from quoth.core.times import iso
from quoth.core.version import __version__
from quoth.store import DATABASE_FILE, Store, migrations

_MANIFEST = "manifest.json"
_KIND = "quoth-backup"
_VERSION = 1
_LARGEST_MANIFEST = 256 * 10**6
_LARGEST_HEADER = 10**5
_PIECE = 1 << 20
_LEVEL = 3
_LATEST_TIME = 2**33


def back_up(memory: MemoryCopy, file: Path, replace: bool, progress: OnProgress) -> Copied:
    def write(source: MemoryCopy, scratch: Path) -> Copied:
        source.check_not_empty()
        home, packed = private_folder(scratch / "home"), scratch / "packed"
        with snapshot_into(source, home) as skipped:
            _write_record(source, home, progress)
            copied = source.report(file, skipped, copy_config(source.home, home) + source.own_vault_notices())
        pack(home, packed, progress)
        _publish(packed, file, replace)
        return copied

    _check_name(file, replace)
    with scratch_beside(memory, file) as scratch:
        return on_home_or_working_copy(memory, scratch, write, progress)


def restore(memory: MemoryCopy, file: Path, progress: OnProgress) -> Copied:
    destination = Destination(memory.home)
    destination.check_empty()
    verify(file, memory.home)
    with memory.open_other(memory.home, memory.settings.database_url) as target:
        if target.store.is_shared:
            return _restore_to_database(target, destination, file, progress)
        with destination.claimed():
            with _unpacked(target, destination, file) as staged:
                staged.store.copier.renew_identity()
                copied = staged.report(memory.home, [], [])
            notices = destination.place_files()
            destination.place_record()
            destination.close()
    return with_notices(copied, notices)


def _restore_to_database(target: MemoryCopy, destination: Destination, file: Path, progress: OnProgress) -> Copied:
    with target.store.lock("arrival", 0, "Another restore or move"):
        target.store.copier.check_vacant()
        with destination.claimed():
            with _unpacked(target, destination, file) as staged:
                transfer(staged, target, progress)
                for space in staged.store.spaces.all():  # Their member notes are rows now.
                    files = staged.store.member_notes(space)
                    for id in files.ids():
                        files.delete(id)
                copied = staged.report(target.home, [], [])
            notices = destination.place_files()
            destination.clear()
            target.store.copier.finish()
            destination.close()
    return with_notices(copied, notices)


@contextmanager
def _unpacked(target: MemoryCopy, destination: Destination, file: Path) -> Iterator[MemoryCopy]:
    destination.clear()
    unpack(file, destination.staged)
    with target.open_other(destination.staged) as staged:
        _check_contents(staged, file)
        yield staged


def _write_record(memory: MemoryCopy, home: Path, progress: OnProgress) -> None:
    if memory.store.identity and not memory.store.is_shared:
        memory.store.copier.write_file(home / DATABASE_FILE)
        if unscrubbed(memory.home):  # The pages are copied as they are, with what a retract left in them.
            with closing(Store(home, temp_in_memory=True)) as pages:
                pages.scrub()
        return
    with memory.open_other(home) as copy:
        if memory.store.identity:
            transfer(memory, copy, progress)
            copy.store.copier.finish()
        else:  # There are notes, and no record yet.
            copy.store.copier.renew_identity()


def _check_contents(staged: MemoryCopy, file: Path) -> None:
    """This also brings an older record up to date."""
    try:
        Settings.load(staged.home)
        if not staged.store.identity:
            raise Unreadable("Its record is empty.")
    except QuothError as error:
        raise Unreadable(f"{file} cannot be restored. {error}") from error


def _check_name(file: Path, replace: bool) -> None:
    if os.path.lexists(file) and not (replace and file.is_file()):
        raise InvalidInput(f"{file} exists, and was left as it is. Name another file, or add --force to replace it.")


def _publish(packed: Path, file: Path, replace: bool) -> None:
    # Unlike a rename, a link fails if the name was taken meanwhile. Not every disk has links.
    with suppress(OSError):
        os.link(packed, file)
        sync_folder(file.parent)
        return
    _check_name(file, replace)
    packed.replace(file)
    sync_folder(file.parent)


def pack(home: Path, file: Path, progress: OnProgress) -> None:
    """Write a home as an archive, and read it back to be sure that a restore would take it."""
    paths = [home / DATABASE_FILE, *home.glob(CONFIG_FILE), *sorted((home / SPACES).rglob("*"))]
    entries = {path.relative_to(home).as_posix(): path for path in paths}
    manifest = {
        "format": _KIND,
        "version": _VERSION,
        "record_format": migrations.latest(),
        "quoth": __version__,
        "created": iso(datetime.now(UTC)),
        "files": {name: _described(path) for name, path in entries.items() if path.is_file()},
    }
    content = json.dumps(manifest, indent=1).encode()
    with new_file(file) as raw:
        with gzip.GzipFile("", "wb", _LEVEL, raw) as stream, tarfile.open(fileobj=stream, mode="w") as tar:
            tar.addfile(_header(_MANIFEST, home, len(content)), io.BytesIO(content))
            for done, (name, path) in enumerate(entries.items()):
                progress(Progress(phase="packing", done=done, total=len(entries), unit="files"))
                with path.open("rb") if path.is_file() else nullcontext() as member:
                    tar.addfile(_header(name, path, path.stat().st_size if member else None), member)
        raw.flush()
        os.fsync(raw.fileno())
    verify(file)


def verify(file: Path, home: Path | None = None) -> None:
    """Read all of a backup, and refuse it unless it is whole and the disk of the home, if any, has room for it."""
    with _opened(file) as (tar, listed):
        size = sum(each["size"] for each in listed.values())
        if home and size > shutil.disk_usage(next(each for each in (home, *home.parents) if each.exists())).free:
            raise StoreError(f"{file} unpacks to {size // 10**6:,} MB, and {home} has less room. Free some space.")
        for _, pieces in _members(tar, listed, file):
            for _ in pieces:
                pass


def unpack(file: Path, home: Path) -> None:
    """Unpack into an empty folder. All is checked again, since the file may have changed after `verify`."""
    with _opened(file) as (tar, listed):
        for member, pieces in _members(tar, listed, file):
            path = home / member.name
            if member.isdir():
                private_folder(path)
                continue
            with new_file(path, bool(member.mode & stat.S_IXUSR)) as copy:
                copy.writelines(pieces)
            if 0 < member.mtime < _LATEST_TIME:
                os.utime(path, (member.mtime, member.mtime))


def _described(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        return {"size": path.stat().st_size, "sha256": hashlib.file_digest(file, "sha256").hexdigest()}


def _header(name: str, like: Path, size: int | None) -> tarfile.TarInfo:
    """A folder has no size. No header names the owner."""
    header, status = tarfile.TarInfo(name), like.stat()
    header.type, header.size = (tarfile.DIRTYPE, 0) if size is None else (tarfile.REGTYPE, size)
    header.mode = 0o600 if name == _MANIFEST else status.st_mode & 0o700
    header.mtime = int(status.st_mtime)
    return header


class _TarHeader(tarfile.TarInfo):
    @classmethod
    def frombuf(cls, buf: bytes | bytearray, encoding: str, errors: str) -> "_TarHeader":
        """tarfile would read an extended header of any size into memory."""
        header = super().frombuf(buf, encoding, errors)
        if header.size < 0 or header.issparse() or (not header.isreg() and header.size > _LARGEST_HEADER):
            raise tarfile.ReadError("a header is not valid")
        return header


@contextmanager
def _opened(file: Path) -> Iterator[tuple[tarfile.TarFile, dict[str, Any]]]:
    try:
        raw = file.open("rb")
    except OSError as error:
        raise Unreadable(f"{file} cannot be read: {error.strerror}.") from None
    listed = None
    try:
        with (
            raw,
            gzip.GzipFile(fileobj=raw) as stream,
            tarfile.open(fileobj=stream, mode="r|", tarinfo=_TarHeader) as tar,
        ):
            listed = _listed_files(tar, file)
            yield tar, listed
            while stream.read(_PIECE):  # gzip's own checksum is at the very end.
                pass
    except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, RecursionError) as error:
        raise (_foreign(file) if listed is None else _damaged(file, "it is cut short or garbled")) from error


def _listed_files(tar: tarfile.TarFile, file: Path) -> dict[str, Any]:
    first = tar.next()
    if not first or first.name != _MANIFEST or not first.isreg() or first.size > _LARGEST_MANIFEST:
        raise _foreign(file)
    try:
        manifest = json.load(_content(tar, first))
    except ValueError:
        raise _foreign(file) from None
    if not isinstance(manifest, dict) or manifest.get("format") != _KIND:
        raise _foreign(file)
    for key, newest in (("version", _VERSION), ("record_format", migrations.latest())):
        if isinstance(manifest.get(key), int) and manifest[key] > newest:
            raise Unreadable(f"{file} was written by a newer Quoth. Upgrade Quoth to restore it.")
    listed = manifest.get("files")
    if not isinstance(listed, dict) or DATABASE_FILE not in listed:
        raise _damaged(file, "its manifest lists no record")
    if not all(isinstance(each, dict) and isinstance(each.get("size"), int) for each in listed.values()):
        raise _damaged(file, "its manifest is not valid")
    return listed


def _members(
    tar: tarfile.TarFile, listed: dict[str, Any], file: Path
) -> Iterator[tuple[tarfile.TarInfo, Iterator[bytes]]]:
    """Each with its content, which raises at its end if it is not what the manifest says."""
    left = dict(listed)

    def pieces(member: tarfile.TarInfo, checksum: object) -> Iterator[bytes]:
        content, digest = _content(tar, member), hashlib.sha256()
        while piece := content.read(_PIECE):
            digest.update(piece)
            yield piece
        if digest.hexdigest() != checksum:
            raise _damaged(file, f"{member.name!r} does not match its checksum")

    while member := tar.next():
        if not _belongs(member):
            raise _damaged(file, f"{member.name[:200]!r} is no part of a home")
        if member.isdir():
            yield member, iter(())
        elif (entry := left.pop(member.name, None)) and entry["size"] == member.size:
            yield member, pieces(member, entry.get("sha256"))
        else:
            raise _damaged(file, f"{member.name[:200]!r} is not as its manifest lists it")
    if left:
        raise _damaged(file, f"{next(iter(left))[:200]!r} is missing")


def _belongs(member: tarfile.TarInfo) -> bool:
    if member.name in (DATABASE_FILE, CONFIG_FILE):
        return member.isreg()
    parts, signs = member.name.split("/"), "\0\\:" if os.name == "nt" else "\0"
    is_plain = not {"", ".", ".."} & set(parts) and not set(signs) & set(member.name)
    return parts[0] == SPACES and is_plain and (member.isdir() or (member.isreg() and len(parts) > 2))


def _content(tar: tarfile.TarFile, member: tarfile.TarInfo) -> IO[bytes]:
    content = tar.extractfile(member)
    assert content
    return content


def _foreign(file: Path) -> Unreadable:
    return Unreadable(f"{file} is not a Quoth backup, or its start is damaged. For an export, use `quoth import`.")


def _damaged(file: Path, how: str) -> Unreadable:
    return Unreadable(f"{file} is damaged: {how}. Nothing was restored. Use another backup.")
