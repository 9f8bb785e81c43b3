"""Deriving afresh what a survey found wrong. No message, note or decision is changed."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from quoth.checking.survey import spaces, survey
from quoth.feature import Bound
from quoth.graph import Graph
from quoth.graph.keeping import Keeper
from quoth.model.checking import CheckReport, Difference
from quoth.model.errors import QuothError
from quoth.model.records import Progress
from quoth.recall import Recall
from quoth.review.journal import Journal
from quoth.settings import Settings
from quoth.store import Store
from quoth.vault import Vault

_UNMENDED = "A repair did not mend it. See to the other differences first, or restore a backup into an empty home."


def repair(
    store: Store,
    recall: Recall,
    settings: Settings,
    home: Path,
    space: str | None,
    progress: Callable[[Progress], object],
) -> CheckReport:
    before = survey(home, settings, space, progress)
    upgraded = tuple(each for each in before.differences if each.kind == "older_format")
    if upgraded:
        store.spaces.all()  # The first use of a record migrates it.
        before = survey(home, settings, space, progress)
    # A write could spread the damage, and an index may be all that is left of a record that is gone.
    if any(each.part == "record" and each.kind in ("damaged", "missing") for each in before.differences):
        return before
    troubles = []
    for bound in spaces(store, settings, home, space):
        try:
            for step in _mend(bound, recall, [each for each in before.differences if each.space == bound.space]):
                progress(step)
        except QuothError as error:
            troubles.append(f"{bound.space}: The repair stopped. {error}")
    after = survey(home, settings, space, progress)
    left = (
        replace(each, repairable=False, remedy=_UNMENDED) if each.repairable else each for each in after.differences
    )
    repaired = (each for each in before.differences if each not in after.differences)
    return CheckReport(differences=tuple(left), repaired=(*upgraded, *repaired), notices=(*troubles, *after.notices))


def _mend(bound: Bound, recall: Recall, differences: list[Difference]) -> Iterator[Progress]:
    """Also builds the indexes that are missing or behind. The vault comes last, since it may be out of reach."""
    space_id, vault = bound.space_id, Vault(bound)
    parts = {each.part for each in differences if each.repairable}
    if "record" in parts:
        _mend_record(bound, renew_feed=any(each.kind == "feed" for each in differences))
    if any(each.part == "vectors" and each.kind != "damaged" for each in differences):
        with bound.store.transaction(bound.space):
            bound.store.auditing.drop_shared_vectors(space_id)
    for name in ("words", "vectors"):
        if name in parts:
            recall.discard(space_id, name)
    yield from recall.index_words(space_id)
    yield from recall.embed(space_id)
    if "graph" in parts:
        Keeper(bound, vault).discard_all()
    if not any(each.part == "record" and not each.repairable for each in differences):
        Journal(bound, vault).recover()
    yield from Graph(bound, vault, lambda: recall).update()


def _mend_record(bound: Bound, renew_feed: bool) -> None:
    store, space_id = bound.store, bound.space_id
    if renew_feed:
        with store.transaction(bound.space):
            store.auditing.renew_feed(space_id)
    for conversation_id in store.auditing.conversations_to_settle(space_id):
        with store.transaction(bound.space):
            store.revising.settle(space_id, conversation_id)
