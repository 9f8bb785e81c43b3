"""The steps of a forget, in an order that a kill cannot spoil: the journal, the record, the files, the scrub.

Whoever holds the lock and finds a journal knows that its writer died, and finishes it.
"""

import logging
import shutil
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress

from quoth.feature import Bound, Erase
from quoth.forgetting import files
from quoth.forgetting.order import Order, close_journal
from quoth.forgetting.reach import Reach
from quoth.forgetting.scrubbing import WAIT_SECONDS, Scrubber, warn_unfinished
from quoth.model.errors import Busy, Locked, QuothError
from quoth.model.groups import quote_in
from quoth.model.notes import VaultTraces
from quoth.model.times import now_micros
from quoth.review.journal import Journal
from quoth.store.file_locks import file_lock
from quoth.vault import Vault
from quoth.vault.erasing import erase

# With less room than this, a failure is put down to the disk. git does not say so in a way that can be relied on.
_NEARLY_FULL_BYTES = 10**7
_log = logging.getLogger("quoth")


class Runner:
    def __init__(self, bound: Bound, scrubber: Scrubber) -> None:
        self._bound = bound
        self._scrubber = scrubber

    @contextmanager
    def alone(self, seconds: float = WAIT_SECONDS) -> Iterator[None]:
        """One forget at a time in a home, with nothing left half done before it."""
        with ExitStack() as held:
            try:
                held.enter_context(file_lock(self._bound.home, "forget", seconds))
            except Locked:
                raise Busy("Another forget or a backup is running in this home. Try again when it ends.") from None
            if order := Order.read(self._bound.home):
                Runner(self._bound._replace(space=order.space), self._scrubber)._resume(order)
            close_journal(self._bound.home)
            yield

    @contextmanager
    def no_review(self) -> Iterator[None]:
        """An accepted proposal could write the words back into the vault."""
        with ExitStack() as held:
            with suppress(QuothError):  # The user's vault may be out of reach, which must not stop a forget.
                held.enter_context(Journal(self._bound, Vault(self._bound, None)).deciding())
            yield

    def begin(self, order: Order) -> Reach:
        """Inside the transaction in which the order was made."""
        store, space_id = self._bound.store, self._bound.space_id
        order.identity, order.erasures = store.identity, store.spaces.erasures(space_id)
        reach = prepared(self._bound, order)
        order.write(self._bound.home)
        return reach

    def finish(self, order: Order) -> VaultTraces:
        """All that follows the record's transaction, but for the scrub, which is noted as owed."""
        bound, traces = self._bound, VaultTraces()
        if order.everything:
            files.remove_folder(bound.folder)
        if order.reaches_messages:
            traces = self._clean_vault(order)
            files.drop_graph(bound)
            files.drop_dead_uploads(bound.home)
        files.clean_small_files(bound, order)
        self._scrubber.note(bound.space_id)
        close_journal(bound.home)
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
        bound, orders = self._bound, []

        def erase_in_record(messages: Collection[int] = (), quoting: Collection[int] = (), words: str = "") -> None:
            times = (each.time for each in bound.store.matching.by_ids(messages).values())
            order = Order(
                space=bound.space,
                messages=sorted(messages),
                quoting=sorted(quoting),
                said=[(None, words)],
                unattended_since=min(filter(None, times), default=now_micros()),
            )
            self.begin(order).erase()
            orders.append(order)

        with self.alone(), self.no_review():
            with bound.store.transaction(bound.space):
                yield erase_in_record
            try:
                for order in orders:
                    for sentence in self.finish(order).warnings:
                        _log.warning(sentence)
                if orders:
                    (self._scrubber.scrub_soon if batched else self._scrubber.scrub)()
            except (QuothError, OSError) as error:
                warn_unfinished(error)

    def _resume(self, order: Order) -> None:
        bound, store = self._bound, self._bound.store
        with self.no_review():
            # Under another record, as after a restore, the ids would mean other messages.
            if order.identity == store.identity and bound.space_id:
                with store.transaction(bound.space):
                    is_undone = store.spaces.erasures(bound.space_id) == order.erasures
                    if is_undone or store.tracing.by_conversation(bound.space_id, order.messages):
                        Reach(bound, order).erase()
            for sentence in self.finish(order).warnings:
                _log.warning(sentence)

    def _clean_vault(self, order: Order) -> VaultTraces:
        """A vault that cannot be cleaned is reported. To wait for it would keep the words in the journal.

        A full disk is waited for, since that passes and the words would otherwise stay in the vault for good.
        """
        try:
            return erase(self._bound, files.unwanted(self._bound, order))
        except Busy:
            raise
        except QuothError as error:
            if shutil.disk_usage(self._bound.home).free < _NEARLY_FULL_BYTES:
                raise
            return VaultTraces(failures=(f"The vault was not cleaned: {error}",))


def prepared(bound: Bound, order: Order) -> Reach:
    """Give an order the words and the refs by which its copies are found, and see what it reaches."""
    store = bound.store
    order.said += store.tracing.wordings(order.messages)
    for ids in store.tracing.by_conversation(bound.space_id, order.quoting).values():
        quotes = (quote_in(store.rosters.live.get(id).meta) for id in ids)
        order.said += [(None, quote.text) for quote in quotes if quote and quote.text]
    reach = Reach(bound, order)
    order.said += [(ref, "") for ref in reach.refs]
    return reach
