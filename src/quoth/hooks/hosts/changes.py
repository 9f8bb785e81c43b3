"""Changes to a host's files: shown as diffs, and made all or not at all."""

import difflib
import os
import stat
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from quoth.core.errors import Busy, InvalidInput
from quoth.core.files import private_folder, write_atomically
from quoth.hooks.hosts.documents import read_if_there
from quoth.text.encoding import decode
from quoth.text.secrets import mask

ChangeKind = Literal["settings", "skill", "file", "receipt"]


class SettingsChange(NamedTuple):
    """None stands for a file that is not there."""

    path: Path
    before: bytes | None
    after: bytes | None
    kind: ChangeKind

    @property
    def action(self) -> str:
        return "create" if self.before is None else "delete" if self.after is None else "edit"

    def diff(self) -> str:
        """Masked, since the lines around ours may hold other servers' keys."""
        old, new = (decode(content or b"").splitlines() for content in self[1:3])
        return mask("\n".join(difflib.unified_diff(old, new, str(self.path), str(self.path), n=1, lineterm="")))


def apply(changes: Sequence[SettingsChange]) -> None:
    """All of them or none."""
    for change in changes:
        _check(change)
    made: list[SettingsChange] = []
    try:
        for change in changes:
            _write(change.path, change.after)
            made.append(change)
    except BaseException:
        for change in reversed(made):
            with suppress(OSError):
                _write(change.path, change.before)
        raise


def remove_empty(folders: Iterable[Path]) -> None:
    for folder in sorted(folders, reverse=True):
        with suppress(OSError):
            folder.rmdir()


def _check(change: SettingsChange) -> None:
    if read_if_there(change.path) != change.before:
        raise Busy(f"Another program has just changed {change.path}. Nothing was written. Run this again.")
    target = change.path.resolve()
    folder = next(parent for parent in target.parents if parent.exists())
    for path in (folder, target) if target.exists() else (folder,):
        if not os.access(path, os.W_OK):
            raise InvalidInput(f"{path} is read-only. Nothing was written. --dry-run shows what to change by hand.")


def _write(path: Path, content: bytes | None) -> None:
    # Through a link, to the file that it names: people keep their settings in a repository of dotfiles.
    target = path.resolve()
    if content is None:
        target.unlink()
    elif target.exists():
        status = target.stat()
        write_atomically(target, content)
        if hasattr(os, "chown"):
            with suppress(PermissionError):
                os.chown(target, status.st_uid, status.st_gid)
        target.chmod(stat.S_IMODE(status.st_mode))
    else:
        private_folder(target.parent)
        write_atomically(target, content)
