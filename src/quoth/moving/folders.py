"""Private scratch folders, and copying files into them."""

import os
import shutil
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout

from quoth.model.disk import private_folder, sync_folder
from quoth.model.errors import InvalidInput, Locked, StoreError
from quoth.moving.ground import Ground


@contextmanager
def scratch_beside(ground: Ground, target: Path) -> Iterator[Path]:
    """A folder on the target's disk. It has the same name on each run, which so removes what a killed one left."""
    ground.check_outside(target)
    if not target.parent.is_dir():
        raise InvalidInput(f"There is no folder {target.parent}. Create it, or name another place.")
    mark = sha256(os.fsencode(ground.home.resolve())).hexdigest()[:12]
    scratch = target.parent / f".quoth-{mark}.partial"
    # The lock is there too, since the home may be read-only.
    lock = FileLock(scratch.with_suffix(".lock"), blocking=False, mode=0o600)
    with explained(target):
        try:
            lock.acquire()
        except Timeout:
            raise Locked("Another backup or export") from None
        try:
            remove(scratch)
            yield private_folder(scratch)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
            with suppress(OSError):  # Windows removes it on release.
                Path(lock.lock_file).unlink()
            lock.release()


@contextmanager
def explained(target: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        advice = "Check the free space and the permissions there, and run this again."
        raise StoreError(f"{target} could not be written: {error.strerror or error}. {advice}") from error


def remove(folder: Path) -> None:
    if folder.exists():
        shutil.rmtree(folder)


def new_file(path: Path, executable: bool = False) -> BinaryIO:
    private_folder(path.parent)
    return open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o700 if executable else 0o600))


def copy_tree(source: Path, target: Path, wanted: Callable[[Path], bool] = lambda _: True) -> list[str]:
    """Gives what could not be copied, with the reasons. What vanishes meanwhile is simply not there."""
    try:
        status = source.lstat()
        if not (stat.S_ISDIR(status.st_mode) or stat.S_ISREG(status.st_mode)):
            return [f"{source}: it is a symbolic link or a special file, which Quoth does not follow"]
        content = sorted(source.iterdir()) if stat.S_ISDIR(status.st_mode) else source.open("rb")
    except FileNotFoundError:
        return []
    except OSError as error:
        return [f"{source}: {error.strerror}"]
    if isinstance(content, list):
        private_folder(target)
        return [line for entry in content if wanted(entry) for line in copy_tree(entry, target / entry.name, wanted)]
    with content, new_file(target, bool(status.st_mode & stat.S_IXUSR)) as copy:
        shutil.copyfileobj(content, copy)
    os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))
    return []


def sync_tree(folder: Path) -> None:
    """Make all that is in a folder survive a power cut."""
    for parent, _, names in os.walk(folder):
        for name in names:
            with Path(parent, name).open("rb+") as file:
                os.fsync(file.fileno())
        sync_folder(Path(parent))
