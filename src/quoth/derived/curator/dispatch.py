"""The path of every operation: checked, built, and then applied, queued or discarded."""

import json
from collections.abc import Collection
from dataclasses import replace

from quoth.core.errors import InvalidInput, Unreadable
from quoth.core.notes import FileChange, Stale, Step
from quoth.core.review import Proposal, ProposedChange, Quote
from quoth.derived.curator import checks, policy
from quoth.derived.curator.builder import build
from quoth.derived.curator.history import ProposalHistory
from quoth.derived.curator.operations import Catalogue, Discarded, Operation
from quoth.derived.review import CURATOR, Review
from quoth.notes.vault import Vault
from quoth.notes.vault.markdown import fold_name
from quoth.render.plain import label
from quoth.store.scope import SpaceScope
from quoth.text.secrets import mask

# What says that an operation is unusable, and not that the run is.
UNUSABLE = (InvalidInput, Stale, Unreadable)
_WHAT = 400
_RATIONALE = 1000


class OperationDispatcher:
    """Handles the operations of one run, whether a rule, a model or an agent asked for them."""

    def __init__(
        self, scope: SpaceScope, vault: Vault, review: Review, *, by: str = CURATOR, dry_run: bool = False
    ) -> None:
        self.catalogue = Catalogue(vault)
        self.history = ProposalHistory(scope, vault, review)
        self.dry_run = dry_run
        self._review = review
        self._threshold = scope.settings.curator_threshold
        self._by = by
        # The folded titles of the notes that a dry run would have created by now.
        self._foreseen: set[str] = set()

    def handle(self, operation: Operation, *, doubt: str | None = None, promised: Collection[str] = ()) -> Step:
        """Apply or queue an operation. `doubt` is a reason to queue it regardless. Raises one of UNUSABLE."""
        done, change = self.plan_step(operation, doubt, promised)
        if change is None:
            return done
        if not self.dry_run:
            done = self._submit(operation, change, done)
        elif done.outcome == "applied" and operation.name == "create":
            self._foreseen.add(fold_name(operation.title))
        if done.outcome == "queued":
            self.history.add(done.proposal or "above", change.operation, (file.path for file in change.files))
        return done

    def plan_step(
        self, operation: Operation, doubt: str | None, promised: Collection[str]
    ) -> tuple[Step, ProposedChange | None]:
        """What would become of it, and the change to submit, if there is one. Nothing is written."""
        catalogue = self.catalogue
        checks.check_form(operation)
        if operation.name == "no_change":
            return _step(operation), None
        notes = catalogue.latest(operation.notes)
        if len(notes) < len(operation.notes):
            raise Stale("An earlier operation of this run removed one of its notes.")
        operation = replace(operation, notes=notes)
        if checks.check_links(operation, catalogue, {*promised, *self._foreseen}) - self._foreseen:
            doubt = doubt or "It links to a note that is only proposed."
        checks.check_tombstones(operation, catalogue)
        planned = build(catalogue, operation)
        if not planned.files:
            return _step(operation), None
        checks.check_contract(planned)
        catalogue.vault.check(planned.files)
        change, diff = _change(operation, planned.files), catalogue.vault.diff(planned.files)
        if same := self.history.same(operation, diff):
            return _known(operation, same), None
        self.history.check_free(change)
        doubt = doubt or self.history.doubt(operation)
        reason = policy.reason_to_queue(operation, planned, catalogue, self._threshold, doubt)
        done = replace(_step(operation), outcome="queued" if reason else "applied", reason=reason, diff=mask(diff))
        return done, change

    def _submit(self, operation: Operation, change: ProposedChange, done: Step) -> Step:
        review = self._review
        result = review.submit([change], by=self._by) if done.reason else review.apply(change, by=self._by)
        if result.dropped:
            raise Discarded(result.dropped[0].detail)
        if result.known:
            return _known(operation, result.known[0])
        (proposal,) = result.applied or result.queued
        self.history.remember(proposal.ref, operation)
        if result.applied:
            self.catalogue.update(change.files)
        return replace(done, proposal=proposal.ref, commit=proposal.result, notice=proposal.notice)


def _step(operation: Operation) -> Step:
    """An operation's step before anything is done."""
    return Step(
        operation=mask(operation.name),
        notes=tuple(map(mask, operation.titles)),
        rationale=mask(operation.rationale),
        confidence=given if (given := operation.confidence) is not None and 0 <= given <= 1 else None,
        outcome="unchanged",
    )


def discarded(operation: Operation, error: Exception) -> Step:
    return replace(_step(operation), outcome="discarded", reason=mask(str(error)))


def _known(operation: Operation, proposal: Proposal) -> Step:
    reason = f"It was proposed before, and is {proposal.status}."
    return replace(_step(operation), outcome="known", reason=reason, proposal=proposal.ref)


def _change(operation: Operation, files: tuple[FileChange, ...]) -> ProposedChange:
    # Which links had to be repaired is no part of what was asked for.
    is_merge = len(operation.notes) > 1 and not operation.text
    return ProposedChange(
        operation=operation.name,
        what=label(_what(operation), _WHAT),
        rationale=label(operation.rationale, _RATIONALE),
        confidence=operation.confidence,
        files=files,
        evidence=[Quote(ref) for ref in operation.cites],
        identity=json.dumps(sorted((note.path, note.version) for note in operation.notes)) if is_merge else None,
    )


def _what(operation: Operation) -> str:
    first, *others = [note.path[: -len(".md")] for note in operation.notes] or [operation.title]
    match operation.name:
        case "merge":
            return f"Merge {' and '.join(others)} into {first}"
        case "promote":
            return f"Promote {' and '.join([first, *others])} to global"
        case "split":
            return f"Split {' and '.join(part.title for part in operation.parts)} off {first}"
        case "rename":
            return f"Rename {first} to {operation.title}"
    return f"{operation.name.capitalize()} {first}"
