"""The steps of a forget, in an order that a kill cannot spoil: the journal, the record, the files, the scrub.

Whoever holds the lock and finds a journal knows that its writer died, and finishes it.
"""

import logging
import shutil
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Protocol

from quoth.admin.forget.files import clean_small_files, drop_dead_uploads, drop_graph, forgotten_texts, remove_folder
from quoth.admin.forget.order import ForgetOrder, close_journal
from quoth.admin.forget.scrubber import WAIT_SECONDS, Scrubber, warn_unfinished
from quoth.admin.forget.targets import ErasureTargets
from quoth.core.errors import Busy, Locked, QuothError
from quoth.core.groups import quote_in
from quoth.core.locks import home_lock
from quoth.core.notes import VaultTraces
from quoth.core.times import now_micros
from quoth.derived.review.journal import Journal
from quoth.notes.vault import Vault
from quoth.notes.vault.erasure import erase
from quoth.store.scope import SpaceScope

# With less room than this, a failure is put down to the disk. git does not say so in a way that can be relied on.
_NEARLY_FULL_BYTES = 10**7
_log = logging.getLogger("quoth")


class Erase(Protocol):
    def __call__(self, messages: Collection[int] = (), quoting: Collection[int] = (), words: str = "") -> None:
        """Erase messages and replies' quotes, or say which `words` the caller is about to delete. Call it once."""


class ForgetRunner:
    """Runs the steps of a forget in one space, and finishes any that was cut short in its home."""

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
        """Keep out the review queue's decisions: an accepted proposal could write the words back into the vault."""
        with ExitStack() as held:
            with suppress(QuothError):  # The user's vault may be out of reach, which must not stop a forget.
                held.enter_context(Journal(self._scope, Vault(self._scope, None)).deciding())
            yield

    def begin(self, order: ForgetOrder) -> ErasureTargets:
        """Find the targets and write the journal, inside the transaction in which the order was made."""
        store, space_id = self._scope.store, self._scope.space_id
        order.identity, order.erasures = store.identity, store.spaces.erasures(space_id)
        targets = find_targets(self._scope, order)
        order.write(self._scope.home)
        return targets

    def finish(self, order: ForgetOrder) -> VaultTraces:
        """Do all that follows the record's transaction, but for the scrub, which is noted as owed."""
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
        """At a start, finish a forget that was cut short. One that is running is left to its own process."""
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
            times = (each.time for each in scope.store.lookups.by_ids(messages).values())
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
            return erase(self._scope, forgotten_texts(self._scope, order))
        except Busy:
            raise
        except QuothError as error:
            if shutil.disk_usage(self._scope.home).free < _NEARLY_FULL_BYTES:
                raise
            return VaultTraces(failures=(f"The vault was not cleaned: {error}",))


def find_targets(scope: SpaceScope, order: ForgetOrder) -> ErasureTargets:
    """Give an order the words and the refs by which its copies are found, and see what it reaches."""
    store = scope.store
    order.said += store.tracing.wordings(order.messages)
    order.private = store.tracing.private_refs(order.messages)
    for ids in store.tracing.by_conversation(scope.space_id, order.quoting).values():
        quotes = (quote_in(store.rosters.live.get(id).meta) for id in ids)
        order.said += [(None, quote.text) for quote in quotes if quote and quote.text]
    targets = ErasureTargets(scope, order)
    order.said += [(ref, "") for ref in targets.refs]
    return targets
