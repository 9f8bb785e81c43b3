"""The private folders in which uploads wait. The system frees a folder's lock when its server dies."""

import os
import re
import secrets
import shutil
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import BinaryIO

from filelock import FileLock, Timeout

from quoth.model.disk import private_folder, private_home

_FOLDER = "uploads"
_ID = re.compile(r"[0-9a-f]{16}")
_FORBIDDEN = re.compile('[\x00-\x1f\x7f-\x9f<>:"|?*\ud800-\udfff]')
_DEVICE = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d) *(\.|$)")
_LONGEST_NAME = 200
_LONGEST_ENDING = 20


class Scratch:
    def __init__(self, home: Path) -> None:
        self.id = secrets.token_hex(8)
        self.files: list[Path] = []
        self._folder = private_folder(private_home(home) / _FOLDER) / self.id
        self._lock = _lock_of(self._folder)
        self._lock.acquire()

    def create(self, given_name: str) -> BinaryIO:
        """Files lie side by side, as the parts of one export must. A name that comes again gets another folder."""
        name = harmless_name(given_name)
        repeats = sum(file.name.casefold() == name.casefold() for file in self.files)
        path = private_folder(self._folder / f"Upload{f' {repeats + 1}' if repeats else ''}") / name
        self.files.append(path)
        return open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600))

    def unmentioned(self, text: str) -> str:
        """A message about the files, with only the names that their owner knows."""
        return re.sub(re.escape(f"{self._folder}{os.sep}") + r"Upload( \d+)?[/\\]", "", text)

    def remove(self) -> None:
        _remove(self._folder, self._lock)


def sweep(home: Path) -> None:
    """Remove what a server that was killed left behind."""
    for id in {path.stem for path in (home / _FOLDER).glob("*") if _ID.fullmatch(path.stem)}:
        with suppress(Timeout, OSError):
            lock = _lock_of(home / _FOLDER / id)
            lock.acquire()
            _remove(home / _FOLDER / id, lock)


def harmless_name(given: str) -> str:
    """A base name that any disk takes. It keeps what it can, since sources read a chat's title from it."""
    name = _FORBIDDEN.sub("_", re.split(r"[/\\]", given)[-1]).strip(". ") or "upload"
    if _DEVICE.match(name):
        name = f"_{name}"
    if len(name.encode()) > _LONGEST_NAME:
        ending = PureWindowsPath(name).suffix.encode()[:_LONGEST_ENDING]
        name = (name.encode()[: _LONGEST_NAME - len(ending)] + ending).decode(errors="ignore")
    return name


def _lock_of(folder: Path) -> FileLock:
    return FileLock(folder.with_suffix(".lock"), blocking=False, mode=0o600, thread_local=False)


def _remove(folder: Path, lock: FileLock) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    lock.release()
    with suppress(OSError):
        Path(lock.lock_file).unlink()
