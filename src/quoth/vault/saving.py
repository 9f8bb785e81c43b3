"""Putting a note's bytes on disk: atomically, and only over the bytes that were read."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path

from quoth.model.disk import private_folder, private_home, sync_folder, write_atomically
from quoth.model.disk_faults import cause_of
from quoth.model.errors import Busy, InvalidInput, NotFound, Unwritable
from quoth.model.notes import Stale
from quoth.vault.files import MAX_NOTE_SIZE, locate, read_bytes

_PATIENCE = 60


@contextmanager
def vault_lock(home: Path, root: Path) -> Iterator[None]:
    """One writer at a time. The lock is in the home, so that nothing but notes is put in a vault."""
    from filelock import FileLock, Timeout

    name = f"vault-{sha256(os.fsencode(root)).hexdigest()[:16]}.lock"
    try:
        with FileLock(private_folder(private_home(home) / "locks") / name, timeout=_PATIENCE, mode=0o600):
            yield
    except Timeout:
        raise Busy(f"Another process has been writing to {root} for a minute. Try again.") from None
    except OSError as error:
        raise Unwritable(f"{error.filename or root} cannot be written: {cause_of(error)}.") from error


def current(root: Path, path: str) -> bytes | None:
    try:
        return read_bytes(root, path)
    except NotFound:
        return None


def check_writable(root: Path, path: str, content: bytes | None) -> None:
    file = Path(locate(root, path))
    if len(content or b"") > MAX_NOTE_SIZE:
        raise InvalidInput(f"A note can hold at most {MAX_NOTE_SIZE // 10**6} MB. Split it.")
    if any((root / folder / ".git").exists() for folder in Path(path).parents[:-1]):
        raise InvalidInput(f"{path} belongs to another repository inside the vault, where Quoth does not write.")
    if file.exists() and not file.stat().st_mode & stat.S_IWUSR:
        raise InvalidInput(f"{path} is read-only. Make it writable first.")


def swap(root: Path, path: str, old: bytes | None, new: bytes | None) -> None:
    """Replace `old` by `new`, where None is no file."""
    file = Path(locate(root, path))
    staged = file.with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        if new is not None:
            file.parent.mkdir(parents=True, exist_ok=True)
            mode = stat.S_IMODE(file.stat().st_mode) if file.exists() else None
            write_atomically(staged, new, 0o666 if mode is None else mode)
            if mode is not None:
                staged.chmod(mode)
        # An editor takes no lock, so this is checked after the slow part, just before the switch.
        if current(root, path) != old:
            raise Stale(f"{path} changed while it was being written, and was left as it is. Read it again.")
        if new is None:
            file.unlink()
        else:
            staged.replace(file)
    finally:
        staged.unlink(missing_ok=True)
    sync_folder(file.parent)
