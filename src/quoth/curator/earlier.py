"""What the queue holds already, so that nothing is asked twice and no two proposals cross."""

import re
from collections.abc import Collection, Iterable
from functools import cached_property

from quoth.curator.ideas import ideas_of, subjects_of
from quoth.curator.operations import Discarded, Operation
from quoth.feature import Bound
from quoth.model.review import Proposal, ProposedChange
from quoth.model.secrets import mask
from quoth.review import Review
from quoth.vault import Vault, fold

# A new note gets a fresh ref each time that it is planned.
_NEW_REF = re.compile(r"^\+ref: .*$", re.MULTILINE)
# While one of these is pending, asking again in other words adds nothing.
_STRUCTURAL = ("merge", "promote", "split", "rename")
_MOST_COMMITS = 100_000


class Blocked(Discarded):
    """An operation that may be fine once a pending proposal is decided."""


class Earlier:
    def __init__(self, bound: Bound, vault: Vault, review: Review) -> None:
        self._bound = bound
        self._vault = vault
        self._by_diff: dict[str, Proposal] = {}
        self._by_ref: dict[str, Proposal] = {}
        # For each folded path, the ref and the operation of the proposal that waits on it.
        self._pending: dict[str, tuple[str, str]] = {}
        for each in (*review.list("accepted"), *review.list("rejected"), *review.list("pending")):
            if each.kind == "change":
                self._by_diff[_NEW_REF.sub("", each.diff or "")] = each
                self._by_ref[each.ref] = each
                if each.status == "pending":
                    self.add(each.ref, each.details["operation"], each.details["paths"])

    def add(self, ref: str, operation: str, paths: Iterable[str]) -> None:
        self._pending |= dict.fromkeys(map(fold, paths), (ref, operation))

    def waits_on(self, path: str) -> bool:
        return fold(path) in self._pending

    def remember(self, ref: str, operation: Operation) -> None:
        store = self._bound.store
        with store.transaction(self._bound.space):
            store.curating.describe(self._bound.space_id, ref, ideas_of(operation) | subjects_of(operation))

    def same(self, operation: Operation, diff: str) -> Proposal | None:
        """Whoever rejects or undoes a change means the idea, whatever the notes go on to say."""
        for each in self._with(ideas_of(operation)):
            if self._was_refused(each) or (each.status == "pending" and operation.name in _STRUCTURAL):
                return each
        # An archive's diff shows no text, so it is the same for every note that ever has that path.
        return None if operation.name == "archive" else self._by_diff.get(_NEW_REF.sub("", mask(diff)))

    def doubt(self, operation: Operation) -> str | None:
        """No test of wording knows every way to say a refused thing again, so the owner looks at all that may."""
        if any(map(self._was_refused, self._with(subjects_of(operation)))):
            return "You rejected or undid a change to this note, or from this message."
        if any(each.status == "accepted" for each in self._with(ideas_of(operation))):
            return "It was done before, and has been changed back since."
        return None

    def check_free(self, change: ProposedChange) -> None:
        for file in change.files:
            if waiting := self._pending.get(fold(file.path)):
                ref, operation = waiting
                if operation == change.operation == "archive":
                    raise Discarded(f"It repeats the open archive proposal {ref}.")
                raise Blocked(f"It touches {file.path}, on which the proposal {ref} is pending.")

    def _with(self, marks: Collection[str]) -> list[Proposal]:
        refs = self._bound.store.curating.proposals_with(self._bound.space_id, marks)
        return [self._by_ref[ref] for ref in sorted(refs) if ref in self._by_ref]

    def _was_refused(self, proposal: Proposal) -> bool:
        return proposal.status == "rejected" or bool(proposal.result and proposal.result in self._undone)

    @cached_property
    def _undone(self) -> set[str]:
        return {change.undoes for change in self._vault.history(limit=_MOST_COMMITS) if change.undoes}
