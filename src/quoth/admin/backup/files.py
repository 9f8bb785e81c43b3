"""Scratch folders, and copying files and settings into them."""

import os
import re
import shutil
import stat
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Any, BinaryIO

from quoth.admin.backup.memory_copy import MemoryCopy
from quoth.core.errors import InvalidInput, Locked, StoreError
from quoth.core.files import CONFIG_FILE, private_folder, sync_folder
from quoth.core.locks import scratch_lock
from quoth.core.settings import read_config
from quoth.render.escape import json_text

_LOGIN = re.compile(rb"(?i)(https?://)[^/\s]*@")
_HEADER = re.compile(rb"(?im)^[ \t]*extraheader[ \t]*=.*\n?")


@contextmanager
def scratch_beside(memory: MemoryCopy, target: Path) -> Iterator[Path]:
    """A folder on the target's disk. It has the same name on each run, which so removes what a killed one left."""
    memory.check_outside(target)
    if not target.parent.is_dir():
        raise InvalidInput(f"There is no folder {target.parent}. Create it, or name another place.")
    mark = sha256(os.fsencode(memory.home.resolve())).hexdigest()[:12]
    scratch = target.parent / f".quoth-{mark}.partial"
    # The lock is there too, since the home may be read-only.
    with write_errors(target), scratch_lock(scratch, Locked("Another backup or export")):
        remove(scratch)
        yield private_folder(scratch)


@contextmanager
def write_errors(target: Path) -> Iterator[None]:
    """Turn an `OSError` into a `StoreError` that names the target."""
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
    """Copy a file or folder, and return what could not be copied, with reasons. What vanishes is left out."""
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


def copy_config(source: Path, home: Path) -> list[str]:
    """Copy the settings without credentials or comments, which can hold one. Returns notices of omissions."""
    values = read_config(source / CONFIG_FILE)
    values.pop("database_url", None)
    has_login = bool(re.search(r"[@?#]", values.get("llm_url", "")))
    # Without its address, `llm` would mean the provider's own server.
    for name in ("llm", "llm_url") if has_login else ():
        values.pop(name, None)
    if values:
        with new_file(home / CONFIG_FILE) as file:
            file.write("".join(f"{name} = {_toml(value)}\n" for name, value in values.items()).encode())
    return ["The settings llm and llm_url are not in the copy, since the address holds a login."] * has_login


def clean_git_config(file: Path) -> None:
    """Remove logins and tokens from the remotes of a copied repository."""
    if file.is_file():
        file.write_bytes(_HEADER.sub(b"", _LOGIN.sub(rb"\1", file.read_bytes())))


def _toml(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{json_text(name)} = {_toml(each)}" for name, each in value.items()) + "}"
    return json_text(value)
