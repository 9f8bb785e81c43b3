"""Cleaning the home's files, once the record has forgotten."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from quoth.feature import Bound
from quoth.forgetting.order import Order
from quoth.groups.notes import member_notes
from quoth.model.disk import write_atomically
from quoth.model.times import SECOND
from quoth.store.wording import unescaped
from quoth.vault.erasing import Unwanted, survey


def unwanted(bound: Bound, order: Order) -> Unwanted:
    """What the vault is to lose."""
    said = [(ref, text) for ref, text in order.said]
    whole = Unwanted(said=lambda: said, phrases=[order.phrase] if order.phrase else [])
    if order.unattended_since is None or not _was_noted_before(bound, whole, order.unattended_since):
        return whole
    # Otherwise anyone in a chat could erase a note, by repeating its words and retracting them.
    return Unwanted(said=lambda: [(ref, "") for ref, _ in said])


def clean_small_files(bound: Bound, order: Order) -> None:
    """Logs, what locks say of their holders, the hooks' notes, and what a killed write left."""
    home = bound.home
    for log in (home / "hooks").glob("*.jsonl"):
        lines = log.read_bytes().splitlines(keepends=True)
        kept = [line for line in lines if not _holds(order, line)]
        if kept != lines:
            write_atomically(log, b"".join(kept))
    for file in _disposable(bound):
        with suppress(FileNotFoundError):
            if order.holds(file.name) or _holds(order, file.read_bytes()):
                file.unlink()


def drop_dead_uploads(home: Path) -> None:
    """What a killed server left. A running one holds the lock of each upload that still waits."""
    from filelock import FileLock, Timeout

    for folder in (path for path in (home / "uploads").glob("*") if path.is_dir()):
        with suppress(Timeout), FileLock(folder.with_suffix(".lock"), blocking=False, mode=0o600):
            remove_folder(folder)


def drop_graph(bound: Bound) -> None:
    remove_folder(bound.home / "index" / "graph" / bound.folder.name)


def remove_folder(folder: Path) -> None:
    """A link is removed, and what it points at stays."""
    if folder.is_symlink():
        folder.unlink()
    for _ in range(3):  # Another process may be adding or removing a file.
        shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        with suppress(FileNotFoundError):
            shutil.rmtree(folder)


def _disposable(bound: Bound) -> Iterator[Path]:
    yield from (bound.home / "locks").glob("*.holder")
    yield from (bound.home / "hooks").glob(".*.tmp")
    yield from (bound.folder / "live").glob("*")
    yield from filter(Path.is_file, member_notes(bound).strays())


def _holds(order: Order, content: bytes) -> bool:
    text = content.decode("utf-8", "replace")
    return order.holds(text) or order.holds(unescaped(text))


def _was_noted_before(bound: Bound, unwanted: Unwanted, time: int) -> bool:
    for trace in survey(bound, unwanted).notes:
        if trace.managed and trace.holds and not trace.cites:
            file = bound.own_vault / trace.path
            if trace.history_only or not file.is_file() or file.stat().st_mtime * SECOND < time:
                return True
    return False
