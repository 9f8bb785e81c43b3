"""A home that a copy is arriving in. All is built in a folder inside it, and the record is put in place last."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from quoth.admin.backup.files import remove, sync_tree, write_errors
from quoth.admin.backup.memory_copy import SPACES
from quoth.core.errors import InvalidInput, Unreadable
from quoth.core.files import CONFIG_FILE, INCOMING, NO_WAL, private_folder, private_home, sync_folder
from quoth.core.locks import home_lock
from quoth.store import DATABASE_FILE

_INDEX = "index"
# What a home without a memory can hold.
_HARMLESS = {CONFIG_FILE, INCOMING, NO_WAL, _INDEX, "locks", "hooks", "uploads", "backups", "lost+found", ".DS_Store"}


class Destination:
    def __init__(self, home: Path) -> None:
        self.home = home
        self._incoming = home / INCOMING
        # Laid out as a home.
        self.staged = self._incoming / "home"
        # While this exists, the home's `spaces` is this copy's.
        self._placing = self._incoming / "placing"

    def check_empty(self) -> None:
        if self.home.exists() and not self.home.is_dir():
            raise InvalidInput(f"{self.home} is a file. Name a new or empty folder.")
        allowed = _HARMLESS | ({SPACES} if self._placing.exists() else set())
        if found := sorted({entry.name for entry in self.home.glob("*")} - allowed):
            raise InvalidInput(
                f"{self.home} is not empty: it holds {', '.join(found[:3])}. It was left as it is."
                " Name a new or empty folder."
            )

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Lock the home. Until `close`, it cannot be opened as a SQLite memory, even after a kill."""
        self.check_empty()
        is_new = not self.home.exists()
        with write_errors(self.home), home_lock(private_home(self.home), "arrival", 0, "Another restore or move"):
            self.check_empty()
            was_begun = self._incoming.exists()
            private_folder(self.staged)
            try:
                yield
            except (Unreadable, InvalidInput):
                # A refusal leaves no trace. Other failures leave what the next run carries on from.
                if not (was_begun or self._placing.exists()):
                    self.close()
                    if is_new:
                        remove(self.home / "locks")
                        with suppress(OSError):
                            self.home.rmdir()
                raise

    def place_files(self) -> list[str]:
        """Move the vaults, member notes and settings into the home. Returns notices."""
        sync_tree(self.staged)
        self.check_empty()
        self._placing.touch()
        sync_folder(self._incoming)
        for name in (SPACES, _INDEX):
            remove(self.home / name)
        if (self.staged / SPACES).exists():
            (self.staged / SPACES).rename(self.home / SPACES)
        new, present, notices = self.staged / CONFIG_FILE, self.home / CONFIG_FILE, []
        if new.exists() and not present.exists():
            new.rename(present)
        elif new.exists() and new.read_bytes() != present.read_bytes():
            notices.append(f"{present} was kept, so the copied settings were not applied.")
        sync_folder(self.home)
        return notices

    def place_record(self) -> None:
        (self.staged / DATABASE_FILE).rename(self.home / DATABASE_FILE)
        sync_folder(self.home)

    def clear(self) -> None:
        remove(self.staged)
        private_folder(self.staged)

    def close(self) -> None:
        remove(self._incoming)
