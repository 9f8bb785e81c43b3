"""Cleaning the home's files, once the record has forgotten."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from quoth.admin.forget.order import ForgetOrder
from quoth.core.errors import Locked
from quoth.core.files import write_atomically
from quoth.core.locks import file_lock
from quoth.core.times import SECOND
from quoth.notes.vault.erasure import ForgottenTexts, survey
from quoth.store.erasure_rules import unescaped
from quoth.store.scope import SpaceScope


def forgotten_texts(scope: SpaceScope, order: ForgetOrder) -> ForgottenTexts:
    """The texts and refs that the vault is to lose."""
    said = [(ref, text) for ref, text in order.said]
    whole = ForgottenTexts(lambda: said, [order.phrase] if order.phrase else [], frozenset(order.private))
    if order.unattended_since is None or not _was_noted_before(scope, whole, order.unattended_since):
        return whole
    # Otherwise anyone in a chat could erase a note, by repeating its words and retracting them.
    return ForgottenTexts(lambda: [(ref, "") for ref, _ in said], private=whole.private)


def clean_small_files(scope: SpaceScope, order: ForgetOrder) -> None:
    """Clean the logs, what locks say of their holders, the hooks' notes, and what a killed write left."""
    home = scope.home
    for log in (home / "hooks").glob("*.jsonl"):
        lines = log.read_bytes().splitlines(keepends=True)
        kept = [line for line in lines if not _holds(order, line)]
        if kept != lines:
            write_atomically(log, b"".join(kept))
    for file in _disposable(scope):
        with suppress(FileNotFoundError):
            if order.holds(file.name) or _holds(order, file.read_bytes()):
                file.unlink()


def drop_dead_uploads(home: Path) -> None:
    """Delete the uploads that a killed server left. A running one holds the lock of each upload that still waits."""
    for folder in (path for path in (home / "uploads").glob("*") if path.is_dir()):
        with suppress(Locked), file_lock(folder.with_suffix(".lock")):
            remove_folder(folder)


def drop_graph(scope: SpaceScope) -> None:
    remove_folder(scope.home / "index" / "graph" / scope.folder.name)


def remove_folder(folder: Path) -> None:
    """A link is removed, and what it points at stays."""
    if folder.is_symlink():
        folder.unlink()
    for _ in range(3):  # Another process may be adding or removing a file.
        shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        with suppress(FileNotFoundError):
            shutil.rmtree(folder)


def _disposable(scope: SpaceScope) -> Iterator[Path]:
    yield from (scope.home / "locks").glob("*.holder")
    yield from (scope.home / "hooks").glob(".*.tmp")
    yield from (scope.folder / "live").glob("*")
    yield from filter(Path.is_file, scope.store.member_notes(scope.space).strays())


def _holds(order: ForgetOrder, content: bytes) -> bool:
    text = content.decode("utf-8", "replace")
    return order.holds(text) or order.holds(unescaped(text))


def _was_noted_before(scope: SpaceScope, unwanted: ForgottenTexts, time: int) -> bool:
    for trace in survey(scope, unwanted).notes:
        if trace.managed and trace.holds and not trace.cites:
            file = scope.own_vault / trace.path
            if trace.history_only or not file.is_file() or file.stat().st_mtime * SECOND < time:
                return True
    return False
