"""One bulk import at a time in a record. The lock is freed when its holder dies."""

import os
import platform
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime

from quoth.model.errors import Busy, Locked
from quoth.store import Store


@contextmanager
def import_lock(store: Store, purpose: str) -> Iterator[None]:
    where = f" on {platform.node()}" if store.is_shared else ""
    holder = f"process {os.getpid()}{where}, since {datetime.now():%Y-%m-%d %H:%M:%S}, importing {purpose}"
    with ExitStack() as held:
        try:
            held.enter_context(store.lock("import", 0, holder))
        except Locked as taken:
            who = taken.holder or "another process"
            raise Busy(f"An import is already running in this memory: {who}. Wait until it ends.") from None
        yield
