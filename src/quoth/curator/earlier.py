"""What the queue holds already, so that nothing is asked twice and no two proposals cross."""

import re
from collections.abc import Iterable

from quoth.curator.operations import Discarded
from quoth.model.review import Proposal, ProposedChange
from quoth.model.secrets import mask
from quoth.review import Review
from quoth.vault import fold

# A new note gets a fresh ref each time that it is planned.
_NEW_REF = re.compile(r"^\+ref: .*$", re.MULTILINE)
# Whoever rejects one of these rejects the idea, whatever the notes go on to say.
_STRUCTURAL = ("merge", "promote", "split", "rename", "archive")


class Blocked(Discarded):
    """An operation that may be fine once a pending proposal is decided."""


class Earlier:
    def __init__(self, review: Review) -> None:
        self._by_diff: dict[str, Proposal] = {}
        self._by_idea: dict[tuple[str, ...], Proposal] = {}
        # For each folded path, the ref and the operation of the proposal that waits on it.
        self._pending: dict[str, tuple[str, str]] = {}
        for each in (*review.list("accepted"), *review.list("rejected"), *review.list("pending")):
            if each.kind == "change":
                self._by_diff[_NEW_REF.sub("", each.diff or "")] = each
                if each.status != "accepted" and each.details["operation"] in _STRUCTURAL:
                    self._by_idea[_idea(each.summary)] = each
                if each.status == "pending":
                    self.add(each.ref, each.details["operation"], each.details["paths"])

    def add(self, ref: str, operation: str, paths: Iterable[str]) -> None:
        self._pending |= dict.fromkeys(map(fold, paths), (ref, operation))

    def waits_on(self, path: str) -> bool:
        return fold(path) in self._pending

    def same(self, change: ProposedChange, diff: str) -> Proposal | None:
        if change.operation == "archive":
            # Its diff shows no text, so it is the same for every note that ever has that path.
            found = self._by_idea.get(_idea(change.what))
            return found if found and found.status == "rejected" else None
        return self._by_diff.get(_NEW_REF.sub("", mask(diff))) or self._by_idea.get(_idea(change.what))

    def check_free(self, change: ProposedChange) -> None:
        for file in change.files:
            if waiting := self._pending.get(fold(file.path)):
                ref, operation = waiting
                if operation == change.operation == "archive":
                    raise Discarded(f"It repeats the open archive proposal {ref}.")
                raise Blocked(f"It touches {file.path}, on which the proposal {ref} is pending.")


def _idea(what: str) -> tuple[str, ...]:
    """The same whichever of two notes is merged into the other."""
    return tuple(sorted(what.split()))
