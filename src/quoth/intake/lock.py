"""One bulk import at a time in a home. The system frees the lock when its holder dies."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from quoth.model.disk import private_home
from quoth.model.errors import Busy, StoreError


@contextmanager
def import_lock(home: Path, purpose: str) -> Iterator[None]:
    from filelock import FileLock, Timeout

    lock, holder = FileLock(home / "import.lock", blocking=False, mode=0o600), home / "import.holder"
    try:
        private_home(home)
        lock.acquire()
    except Timeout:
        who = "another process"
        with suppress(OSError):
            who = holder.read_text("utf-8") or who
        raise Busy(f"An import is already running in this home: {who}. Wait until it ends.") from None
    except OSError as error:
        raise StoreError(f"The home {home} cannot be written: {error.strerror}.") from error
    try:
        with suppress(OSError):
            since = f"{datetime.now():%Y-%m-%d %H:%M:%S}"
            holder.write_text(f"process {os.getpid()}, since {since}, importing {purpose}", "utf-8", "replace")
        yield
    finally:
        holder.unlink(missing_ok=True)
        lock.release()
