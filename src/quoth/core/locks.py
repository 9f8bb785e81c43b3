"""File locks, between the threads and processes of one machine. The system frees one when its holder dies."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from quoth.core.errors import Busy, Locked, Unwritable, cause_of
from quoth.core.files import private_folder, private_home


@contextmanager
def file_lock(path: Path, seconds: float = 0, busy: Busy | None = None) -> Iterator[None]:
    """Hold the lock on a file. If it is still taken after `seconds`, raise `busy`, by default `Locked`."""
    from filelock import FileLock, Timeout  # Slow to import, and most hooks take no lock.

    lock = FileLock(path, timeout=seconds, mode=0o600, thread_local=False)
    try:
        lock.acquire()
    except Timeout:
        raise busy or Locked() from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def home_lock(home: Path, name: str, seconds: float, purpose: str = "") -> Iterator[None]:
    """Hold a named lock in the home's `locks` folder. Whoever finds it taken gets `purpose` in the `Locked` error."""
    holder = home / "locks" / f"{name}.holder"
    with ExitStack() as held:
        try:
            private_folder(private_home(home) / "locks")
            held.enter_context(file_lock(holder.with_suffix(".lock"), seconds))
        except Locked:
            who = ""
            with suppress(OSError):
                who = holder.read_text("utf-8", "replace")
            raise Locked(who) from None
        except OSError as error:
            raise Unwritable(f"The home {home} cannot be written: {cause_of(error)}.") from error
        held.callback(holder.unlink, missing_ok=True)
        if purpose:
            with suppress(OSError):
                holder.write_text(purpose, "utf-8", "replace")
        yield


@contextmanager
def scratch_lock(folder: Path, busy: Busy | None = None) -> Iterator[None]:
    """Hold the lock beside a scratch folder, without waiting, and remove both at the end."""
    path = folder.with_suffix(".lock")
    with file_lock(path, busy=busy):
        try:
            yield
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            with suppress(OSError):  # Windows removes it on release.
                path.unlink()
