"""The steps of a forget, in an order that a kill cannot spoil: the journal, the record, the files, the scrub.

Whoever holds the lock and finds a journal knows that its writer died, and finishes it.
"""

import logging
import shutil
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Protocol

from quoth.admin.forget.targets import ErasureTargets, ForgetOrder, close_journal
from quoth.core.background import BackgroundTask
from quoth.core.errors import Busy, Locked, QuothError
from quoth.core.files import UNSCRUBBED, private_folder, sync_folder, unscrubbed, write_atomically
from quoth.core.groups import quote_in
from quoth.core.locks import file_lock, home_lock
from quoth.core.names import random_letters
from quoth.core.notes import VaultTraces
from quoth.core.times import SECOND, now_micros
from quoth.derived.review.acceptance import Journal
from quoth.notes.vault import Vault
from quoth.notes.vault.erasure import erase, survey
from quoth.notes.vault.erasure.cleaner import ForgottenTexts
from quoth.search import SearchEngine
from quoth.search.erasure import DELAY_SECONDS
from quoth.store import Store
from quoth.store.erasure_rules import unescaped
from quoth.store.scope import SpaceScope
from quoth.store.sqlite.files import remove_backups

# Cleaning the home's files, once the record has forgotten.


def unwanted(scope: SpaceScope, order: ForgetOrder) -> ForgottenTexts:
    """What the vault is to lose."""
    said = [(ref, text) for ref, text in order.said]
    whole = ForgottenTexts(said=lambda: said, phrases=[order.phrase] if order.phrase else [])
    if order.unattended_since is None or not _was_noted_before(scope, whole, order.unattended_since):
        return whole
    # Otherwise anyone in a chat could erase a note, by repeating its words and retracting them.
    return ForgottenTexts(said=lambda: [(ref, "") for ref, _ in said])


def clean_small_files(scope: SpaceScope, order: ForgetOrder) -> None:
    """Logs, what locks say of their holders, the hooks' notes, and what a killed write left."""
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
    """What a killed server left. A running one holds the lock of each upload that still waits."""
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


# The last step of an erasure: its bytes leave the indexes, the automatic backups and SQLite's pages.
# That costs about as much for many erasures as for one, so those of `retract` are scrubbed together. Each leaves an
# empty file in the home until it is scrubbed, by which the next start knows what a killed process still owed.

WAIT_SECONDS = 600
_log = logging.getLogger("quoth")


class Scrubber:
    def __init__(self, store: Store, home: Path, recall: Callable[[], SearchEngine]) -> None:
        self._store = store
        self._home = home
        self._recall = recall
        self._task = BackgroundTask("quoth-scrubber", self._scrub_or_retry, DELAY_SECONDS)

    def note(self, space_id: int) -> None:
        """Note an erasure that has been committed. Each has its own file, so a scrub under way cannot tick it off."""
        folder = private_folder(self._home / UNSCRUBBED)
        (folder / f"{space_id}-{random_letters(12)}").touch(0o600)
        sync_folder(folder)
        sync_folder(self._home)

    def scrub(self, *, wait: bool = True) -> None:
        """Scrub all that is noted, by any process. Without `wait`, leave it to another that is at it."""
        if not unscrubbed(self._home):
            return
        with ExitStack() as held:
            try:
                held.enter_context(home_lock(self._home, "scrub", WAIT_SECONDS if wait else 0))
            except Locked:
                if not wait:
                    return
                raise Busy("Another process is scrubbing this home. Try again when it ends.") from None
            if not (noted := unscrubbed(self._home)):
                return
            remove_backups(self._home)
            for space_id in {int(file.name.partition("-")[0]) for file in noted}:
                self._recall().wipe(space_id)
            self._store.scrub()
            for file in noted:
                file.unlink(missing_ok=True)

    def scrub_quietly(self) -> None:
        """For a start, which must succeed whatever goes wrong."""
        try:
            self.scrub(wait=False)
        except Exception as error:
            warn_unfinished(error)

    def scrub_soon(self) -> None:
        """Within a minute, or at `close` or the program's end if that comes first."""
        self._task.request()

    def close(self) -> None:
        self._task.finish()

    def _scrub_or_retry(self) -> None:
        try:
            self.scrub()
        except Exception as error:  # The thread must outlive any fault.
            warn_unfinished(error)
            if self._task.finishing_for() is None:
                self._task.request()


def warn_unfinished(error: Exception) -> None:
    reason = error if isinstance(error, QuothError | OSError) else type(error).__name__  # Others may quote the words.
    _log.warning("A forget is not finished, and the next start tries again: %s", reason)


# The steps of a forget, in an order that a kill cannot spoil: the journal, the record, the files, the scrub.

# With less room than this, a failure is put down to the disk. git does not say so in a way that can be relied on.
_NEARLY_FULL_BYTES = 10**7
_log = logging.getLogger("quoth")


class Erase(Protocol):
    def __call__(self, messages: Collection[int] = (), quoting: Collection[int] = (), words: str = "") -> None:
        """Erase messages and replies' quotes, or say which `words` the caller is about to delete. Call it once."""


class ForgetRunner:
    def __init__(self, scope: SpaceScope, scrubber: Scrubber) -> None:
        self._scope = scope
        self._scrubber = scrubber

    @contextmanager
    def alone(self, seconds: float = WAIT_SECONDS) -> Iterator[None]:
        """One forget at a time in a home, with nothing left half done before it."""
        with ExitStack() as held:
            try:
                held.enter_context(home_lock(self._scope.home, "forget", seconds))
            except Locked:
                raise Busy("Another forget or a backup is running in this home. Try again when it ends.") from None
            if order := ForgetOrder.read(self._scope.home):
                ForgetRunner(self._scope._replace(space=order.space), self._scrubber)._resume(order)
            close_journal(self._scope.home)
            yield

    @contextmanager
    def no_review(self) -> Iterator[None]:
        """An accepted proposal could write the words back into the vault."""
        with ExitStack() as held:
            with suppress(QuothError):  # The user's vault may be out of reach, which must not stop a forget.
                held.enter_context(Journal(self._scope, Vault(self._scope, None)).deciding())
            yield

    def begin(self, order: ForgetOrder) -> ErasureTargets:
        """Inside the transaction in which the order was made."""
        store, space_id = self._scope.store, self._scope.space_id
        order.identity, order.erasures = store.identity, store.spaces.erasures(space_id)
        reach = prepared(self._scope, order)
        order.write(self._scope.home)
        return reach

    def finish(self, order: ForgetOrder) -> VaultTraces:
        """All that follows the record's transaction, but for the scrub, which is noted as owed."""
        scope, traces = self._scope, VaultTraces()
        if order.everything:
            remove_folder(scope.folder)
        if order.reaches_messages:
            traces = self._clean_vault(order)
            drop_graph(scope)
            drop_dead_uploads(scope.home)
        clean_small_files(scope, order)
        self._scrubber.note(scope.space_id)
        close_journal(scope.home)
        return traces

    def finish_quietly(self) -> None:
        """For any start. A forget that is running is left to its own process."""
        try:
            with suppress(Busy), self.alone(0):
                pass
        except Exception as error:  # Whatever went wrong, the memory must still open.
            warn_unfinished(error)

    @contextmanager
    def unattended(self, batched: bool) -> Iterator[Erase]:
        """A transaction for `retract` and the like. What it erases is then wiped as in any forget.

        With `batched` the scrub follows within a minute, together with that of other erasures.
        """
        scope, orders = self._scope, []

        def erase_in_record(messages: Collection[int] = (), quoting: Collection[int] = (), words: str = "") -> None:
            times = (each.time for each in scope.store.matching.by_ids(messages).values())
            order = ForgetOrder(
                space=scope.space,
                messages=sorted(messages),
                quoting=sorted(quoting),
                said=[(None, words)],
                unattended_since=min(filter(None, times), default=now_micros()),
            )
            self.begin(order).erase()
            orders.append(order)

        with self.alone(), self.no_review():
            with scope.store.transaction(scope.space):
                yield erase_in_record
            try:
                for order in orders:
                    for sentence in self.finish(order).warnings:
                        _log.warning(sentence)
                if orders:
                    (self._scrubber.scrub_soon if batched else self._scrubber.scrub)()
            except (QuothError, OSError) as error:
                warn_unfinished(error)

    def _resume(self, order: ForgetOrder) -> None:
        scope, store = self._scope, self._scope.store
        with self.no_review():
            # Under another record, as after a restore, the ids would mean other messages.
            if order.identity == store.identity and scope.space_id:
                with store.transaction(scope.space):
                    is_undone = store.spaces.erasures(scope.space_id) == order.erasures
                    if is_undone or store.tracing.by_conversation(scope.space_id, order.messages):
                        ErasureTargets(scope, order).erase()
            for sentence in self.finish(order).warnings:
                _log.warning(sentence)

    def _clean_vault(self, order: ForgetOrder) -> VaultTraces:
        """A vault that cannot be cleaned is reported. To wait for it would keep the words in the journal.

        A full disk is waited for, since that passes and the words would otherwise stay in the vault for good.
        """
        try:
            return erase(self._scope, unwanted(self._scope, order))
        except Busy:
            raise
        except QuothError as error:
            if shutil.disk_usage(self._scope.home).free < _NEARLY_FULL_BYTES:
                raise
            return VaultTraces(failures=(f"The vault was not cleaned: {error}",))


def prepared(scope: SpaceScope, order: ForgetOrder) -> ErasureTargets:
    """Give an order the words and the refs by which its copies are found, and see what it reaches."""
    store = scope.store
    order.said += store.tracing.wordings(order.messages)
    for ids in store.tracing.by_conversation(scope.space_id, order.quoting).values():
        quotes = (quote_in(store.rosters.live.get(id).meta) for id in ids)
        order.said += [(None, quote.text) for quote in quotes if quote and quote.text]
    reach = ErasureTargets(scope, order)
    order.said += [(ref, "") for ref in reach.refs]
    return reach
