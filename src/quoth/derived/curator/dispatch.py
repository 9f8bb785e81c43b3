"""The path of every operation: checked, built, and then applied, queued or discarded."""

import json
from collections.abc import Collection, Iterable
from dataclasses import replace

from quoth.core.errors import InvalidInput, Unreadable
from quoth.core.notes import FileChange, Stale, Step
from quoth.core.review import Proposal, ProposedChange, Quote
from quoth.core.times import now_micros
from quoth.derived.curator import checks, policy
from quoth.derived.curator.builder import build
from quoth.derived.curator.history import Blocked, ProposalHistory
from quoth.derived.curator.operations import Catalogue, Discarded, Operation, PendingNote, Unfit
from quoth.derived.review import CURATOR, Review
from quoth.notes.vault import Vault
from quoth.render.plain import label
from quoth.store.scope import SpaceScope
from quoth.text.secrets import mask

# What says that an operation is unusable, and not that the run is.
UNUSABLE = (InvalidInput, Stale, Unreadable)
_WHAT = 400
_RATIONALE = 1000
_JOINED_RATIONALE = 400


class OperationDispatcher:
    """Handles the operations of one run, whether a rule, a model or an agent asked for them."""

    def __init__(
        self, scope: SpaceScope, vault: Vault, review: Review, *, by: str | None = None, dry_run: bool = False
    ) -> None:
        self.catalogue = Catalogue(vault)
        self.history = ProposalHistory(scope, vault, review)
        self.dry_run = dry_run
        self._scope = scope
        self._review = review
        self._threshold = scope.settings.curator_threshold
        self._by = by or CURATOR
        self._amends = False
        self._queue: object = None

    def see_pending(self) -> None:
        """From now on, notes are seen as the pending changes to them would leave them, and those are amended."""
        scope, proposals = self._scope, self._scope.store.proposals
        self._amends = True
        if scope.space_id:
            with scope.store.transaction(scope.space):
                scope.store.curator.reopen_stale(scope.space_id)
        for each in self.history.pending():
            id = proposals.by_ref(scope.space_id, each.ref)
            change = ProposedChange(
                operation=each.details["operation"],
                what=each.summary,
                rationale=each.details["rationale"],
                confidence=each.details.get("confidence"),
                files=proposals.files(id) if id else (),
                evidence=[Quote(said.message_ref, _unmasked(said.quote)) for said in each.evidence],
            )
            if _is_amendable(change):
                self.catalogue.foresee(PendingNote(change, each.ref))
                del self.catalogue.written[change.files[0].path]
        self.settle()

    def settle(self, *, is_outdated: bool = False) -> None:
        """Note the queue as this run has left it."""
        self._queue = None if is_outdated else self._scope.store.curator.queue_state(self._scope.space_id)

    def catch_up(self) -> None:
        """Read vault and queue again if the owner has been reviewing, which a long run invites."""
        if not self.dry_run and self._queue != self._scope.store.curator.queue_state(self._scope.space_id):
            vault = self.catalogue.vault
            self.catalogue, self.history = Catalogue(vault), ProposalHistory(self._scope, vault, self._review)
            self.see_pending()

    def mark(self, digests: Collection[str], steps: Iterable[Step]) -> None:
        """Mark what a model was shown as read, until a proposal that came of it goes stale."""
        store = self._scope.store
        if not self.dry_run:
            with store.transaction(self._scope.space):
                refs = [step.proposal for step in steps if step.proposal]
                store.curator.mark(store.spaces.ensure(self._scope.space), digests, refs)

    def rank(self) -> None:
        """Order the pending notes in the queue: those that rest on the most messages come first."""
        scope = self._scope
        drafts = sorted(self.catalogue.drafts.values(), key=lambda draft: -len(_cited(draft.change)))
        if not self.dry_run and (refs := [draft.proposal for draft in drafts if draft.proposal]):
            with scope.store.transaction(scope.space):
                scope.store.proposals.requeue(scope.space_id, refs, now_micros())

    def handle(self, operation: Operation, *, doubt: str | None = None, promised: Collection[str] = ()) -> Step:
        """Apply or queue an operation. `doubt` is a reason to queue it regardless. Raises one of UNUSABLE."""
        done, change = self.plan_step(operation, doubt, promised)
        if change is None:
            return done
        if not self.dry_run:
            done = self._submit(operation, change, done)
        if done.outcome == "queued":
            self.history.add(done.proposal or "above", change.operation, (file.path for file in change.files))
        is_unwritten = done.outcome == "queued" or self.dry_run
        if self._amends and is_unwritten and _is_amendable(change):
            self.catalogue.foresee(PendingNote(change, done.proposal, is_applied=done.outcome == "applied"))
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
        if checks.check_links(operation, catalogue, promised):
            doubt = doubt or "It links to a note that is only proposed."
        checks.check_tombstones(operation, catalogue)
        planned = build(catalogue, operation)
        if not planned.files:
            return _step(operation), None
        checks.check_contract(planned)
        change = _change(operation, planned.files)
        draft = self._draft_under(change)
        if draft:
            change = _amended(draft.change, change)
            doubt = doubt or (None if draft.is_applied else "It amends a pending proposal.")
        catalogue.vault.check(change.files)
        diff = catalogue.vault.diff(change.files)
        if same := self.history.same(operation, diff):
            return _known(operation, same), None
        if not draft:
            self.history.check_free(change)
        doubt = doubt or self.history.doubt(operation)
        reason = policy.reason_to_queue(operation, planned, catalogue, self._threshold, doubt)
        done = replace(
            _step(operation),
            operation=change.operation if reason else operation.name,
            rationale=mask(change.rationale if reason else operation.rationale),
            confidence=change.confidence if reason else operation.confidence,
            outcome="queued" if reason else "applied",
            reason=reason,
            diff=mask(diff),
            paths=tuple(mask(file.path) for file in change.files),
            cites=_cited(change),
        )
        return done, change

    def _draft_under(self, change: ProposedChange) -> PendingNote | None:
        """The pending change that this one builds on. Raises Blocked if the two cannot be one."""
        for file in change.files:
            if draft := self.catalogue.drafts.get(file.path):
                if _is_amendable(change):
                    return draft
                raise Blocked(f"It touches {file.path}, on which the proposal {draft.proposal or 'above'} is pending.")
        return None

    def _submit(self, operation: Operation, change: ProposedChange, done: Step) -> Step:
        review, draft = self._review, self.catalogue.drafts.get(change.files[0].path)
        if draft and draft.proposal:
            result = review.amend(draft.proposal, change, by=self._by)
        else:
            result = review.submit([change], by=self._by) if done.reason else review.apply(change, by=self._by)
        for dropped in result.dropped:
            errors: dict[str, type[Exception]] = {"secret": Unfit, "stale": Stale}
            raise errors.get(dropped.reason, Discarded)(dropped.detail)
        if result.known:
            return _known(operation, result.known[0])
        (proposal,) = result.applied or result.queued
        self.history.remember(proposal.ref, operation)
        if result.applied:
            self.catalogue.update(change.files)
        return replace(done, proposal=proposal.ref, commit=proposal.result, notice=proposal.notice)


def _cited(change: ProposedChange) -> tuple[str, ...]:
    return tuple(dict.fromkeys(quote.message_ref for quote in change.evidence))


def _is_amendable(change: ProposedChange) -> bool:
    """Whether it writes one note, and nothing else."""
    return change.operation in ("create", "update") and [each.content is not None for each in change.files] == [True]


def _amended(first: ProposedChange, second: ProposedChange) -> ProposedChange:
    """One change that does both. The second was planned on the note as the first would leave it."""
    joined = f"{first.rationale.rstrip('.')}. {second.rationale}"
    rationale = first.rationale if second.rationale in first.rationale else joined
    return replace(
        first,
        rationale=rationale if len(rationale) <= _JOINED_RATIONALE else first.rationale,
        confidence=min((each.confidence for each in (first, second) if each.confidence is not None), default=None),
        files=[replace(first.files[0], content=second.files[0].content)],
        evidence=[*dict.fromkeys([*first.evidence, *second.evidence])],
    )


def _unmasked(quote: str) -> str:
    """A quote that has been masked since is in no message. Its message is cited all the same."""
    return "" if "[masked " in quote else quote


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
    unquoted = [(ref, "") for ref in operation.cites if ref not in dict(operation.quotes)]
    return ProposedChange(
        operation=operation.name,
        what=label(_what(operation), _WHAT),
        rationale=label(operation.rationale, _RATIONALE),
        confidence=operation.confidence,
        files=files,
        evidence=[Quote(*each) for each in dict.fromkeys([*operation.quotes, *unquoted])],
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
