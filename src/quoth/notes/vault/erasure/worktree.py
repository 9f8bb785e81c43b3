"""Reading and cleaning a vault's current files, hidden ones included: the archive, an editor's trash and caches."""

import os
import re
import stat
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from quoth.core.errors import Busy
from quoth.core.files import sync_folder, write_atomically
from quoth.notes.vault.erasure.cleaner import Cleaner
from quoth.notes.vault.files import MAX_NOTE_SIZE
from quoth.notes.vault.links import is_note

# The new names that were chosen, for as long as an erasure is unfinished.
JOURNAL = ".quoth-forgetting"
_SCRATCH = re.compile(r"\.[0-9a-f]{12}\.tmp")
_PROGRAM = re.compile(r"\.[^/]+/(?:plugins|themes)/.*\.(?:js|css)")


@dataclass
class VaultFiles:
    """A vault's files in memory. One that is not to be read or edited, such as a link or a film, is empty."""

    root: Path
    files: dict[str, bytes] = field(default_factory=dict)
    folders: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    too_large: list[str] = field(default_factory=list)

    def read(self, home: Path, only_notes: bool) -> "VaultFiles":
        for place, folders, names in os.walk(self.root, onerror=self._missed):
            folder = Path(place)
            if folder != self.root and ".git" in (*folders, *names):
                self.failures.append(f"The history of the repository {folder}, inside the vault, was not searched.")
            names += [name for name in folders if (folder / name).is_symlink()]
            folders[:] = [name for name in folders if name not in (".git", *names) and folder / name != home]
            self.folders += [(folder / name).relative_to(self.root).as_posix() for name in folders]
            for path in ((folder / name).relative_to(self.root).as_posix() for name in names if name != ".git"):
                if path != JOURNAL and (is_note(path) or not only_notes):
                    self._read_file(path)
        return self

    def _read_file(self, path: str) -> None:
        try:
            status = (self.root / path).lstat()
            is_read = stat.S_ISREG(status.st_mode) and (is_note(path) or status.st_size <= MAX_NOTE_SIZE)
            self.too_large += [path] * (stat.S_ISREG(status.st_mode) and not is_read)
            self.files[path] = (self.root / path).read_bytes() if is_read and not _PROGRAM.fullmatch(path) else b""
        except OSError as error:
            self._missed(error)

    def _missed(self, error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):
            self.failures.append(f"{error.filename} was not searched: {error.strerror}.")

    def clean(self, cleaner: Cleaner) -> None:
        for path, content in self.files.items():
            file, target = self.root / path, self.root / cleaner.path(path)
            replace(file, content, cleaner.file(path, content).content)
            if target != file:
                target.parent.mkdir(parents=True, exist_ok=True)
                file.replace(target)
                for folder in {file.parent, target.parent}:
                    sync_folder(folder)
        for path in sorted(self.folders, reverse=True):
            if cleaner.path(path) != path:
                with suppress(OSError):
                    (self.root / path).rmdir()


def replace(file: Path, old: bytes, new: bytes) -> None:
    if new != old:
        if not file.exists() or file.read_bytes() != old:
            raise Busy("Another program changed the vault while it was being cleaned. Close it, and try again.")
        write_atomically(file, new, stat.S_IMODE(file.stat().st_mode))


def remove_scratch_files(root: Path) -> None:
    """Remove the temporary files that killed writers left. Needs the vault's lock."""
    for file in list(root.rglob(".*.tmp")):
        if _SCRATCH.fullmatch(file.name):
            file.unlink(missing_ok=True)


def remove_empty_folders(folder: Path, keep: Path) -> None:
    with suppress(OSError):
        while folder != keep:
            folder.rmdir()
            folder = folder.parent
