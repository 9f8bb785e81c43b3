"""Locks between the processes of one machine."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from quoth.core.errors import Locked, Unwritable, cause_of
from quoth.core.files import private_folder, private_home


@contextmanager
def file_lock(home: Path, name: str, seconds: float, purpose: str = "") -> Iterator[None]:
    """`purpose` is told to whoever finds the lock taken."""
    from filelock import FileLock, Timeout

    holder = home / "locks" / f"{name}.holder"
    lock = FileLock(holder.with_suffix(".lock"), timeout=seconds, mode=0o600)
    try:
        private_folder(private_home(home) / "locks")
        lock.acquire()
    except Timeout:
        who = ""
        with suppress(OSError):
            who = holder.read_text("utf-8", "replace")
        raise Locked(who) from None
    except OSError as error:
        raise Unwritable(f"The home {home} cannot be written: {cause_of(error)}.") from error
    try:
        with suppress(OSError):
            if purpose:
                holder.write_text(purpose, "utf-8", "replace")
        yield
    finally:
        holder.unlink(missing_ok=True)
        lock.release()
