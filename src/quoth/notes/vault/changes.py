"""A change to several files at once: checking that it still applies, writing it, and showing it as a diff."""

import re
from collections.abc import Iterator, Sequence
from difflib import unified_diff
from pathlib import Path

from quoth.core.errors import InvalidInput
from quoth.core.notes import Applied, FileChange, Stale
from quoth.notes.vault.files import check_writable, current
from quoth.notes.vault.ledger import CommitInfo, Edit, Ledger, write_order
from quoth.notes.vault.markdown import fold_name
from quoth.notes.vault.parser import version_of
from quoth.text.encoding import decode

_LINE = re.compile(r"[^\n]*\n|[^\n]+")


def apply(root: Path, ledger: Ledger, files: Sequence[FileChange], info: CommitInfo) -> Applied:
    """Write and commit the change, or finish one that was interrupted."""
    left, changing = left_to_write(root, files), _changing(files)
    if not changing:
        return Applied(None, None)
    if len(left) < len(changing):
        return ledger.resume(changing, left, info)
    return Applied(*ledger.save(left, info))


def left_to_write(root: Path, files: Sequence[FileChange]) -> dict[str, Edit]:
    """The edits not yet on disk. Files are written in a fixed order, so only the first can be from an earlier try."""
    if len({fold_name(file.path) for file in files}) < len(files):
        raise InvalidInput("A change names the same file twice.")
    left: dict[str, Edit] = {}
    for file in sorted(files, key=lambda file: write_order(file.path, file.version, file.content)):
        now = current(root, file.path)
        if _version(now) == file.version:
            if now != file.content:
                check_writable(root, file.path, file.content)
                left[file.path] = Edit(now, file.content)
        elif left or now != file.content:
            happened = "has gone" if now is None else "has changed" if file.version else "was created"
            raise Stale(f"{file.path} {happened} since this change was planned, so nothing was written.")
    return left


def diff(root: Path, files: Sequence[FileChange]) -> str:
    old = {file.path: current(root, file.path) for file in files}
    removed = {old[file.path]: file.path for file in files if file.content is None}
    moves = {removed[new.content]: new.path for new in files if new.version is None and new.content in removed}
    lines: list[str] = []
    for file in files:
        if file.path in moves:
            lines += [f"rename from {file.path}\n", f"rename to {moves[file.path]}\n"]
        elif file.path not in moves.values():
            lines += _file_diff(file.path, old[file.path], file.content)
    return "".join(lines)


def _file_diff(path: str, old: bytes | None, new: bytes | None) -> Iterator[str]:
    names = ("/dev/null" if old is None else f"a/{path}", "/dev/null" if new is None else f"b/{path}")
    for line in unified_diff(_lines(old), _lines(new), *names):
        yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"


def _lines(content: bytes | None) -> list[str]:
    return _LINE.findall(decode(content)) if content else []


def _changing(files: Sequence[FileChange]) -> list[FileChange]:
    """Without the files that are named only so that their version is checked."""
    return [file for file in files if _version(file.content) != file.version]


def _version(content: bytes | None) -> str | None:
    return None if content is None else version_of(content)
