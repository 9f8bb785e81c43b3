"""The one way that every operation takes: checked, built, and then applied, queued or discarded."""

import json
import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import cached_property

from quoth.core.errors import InvalidInput, Unreadable
from quoth.core.notes import FileChange, Stale, Step
from quoth.core.review import Proposal, ProposedChange, Quote
from quoth.derived.curator import policy
from quoth.derived.curator import policy as checks
from quoth.derived.curator.builder import build
from quoth.derived.curator.operations import Catalogue, Discarded, Operation
from quoth.derived.review import CURATOR, Review
from quoth.derived.review.validation import text_version
from quoth.notes.vault import Vault
from quoth.notes.vault.markdown import fold_name
from quoth.render.plain import label
from quoth.store.scope import SpaceScope
from quoth.text.secrets import mask

# What makes two operations the same, whatever their notes go on to say. Each mark is a hash that holds no text.


def ideas_of(operation: Operation) -> set[str]:
    """Operations that share one of these ask for the same thing."""
    notes = operation.notes
    names = [[note.ref for note in notes], [fold_name(note.path) for note in notes]]
    # A note from another editor carries no ref, so after a rename only its text tells that it is the same.
    if notes and all(note.body.strip() for note in notes):
        names.append([note.body for note in notes])
    return {_mark(operation.name, sorted(each), _asked(operation)) for each in names}


def subjects_of(operation: Operation) -> set[str]:
    """Operations that share one of these act on the same note, or draw on the same message."""
    return {_mark(name) for name in (*operation.cites, *(n for note in operation.notes for n in (note.ref, note.path)))}


def _asked(operation: Operation) -> list[list[str]]:
    if operation.name in ("merge", "promote", "archive"):
        return []
    if operation.name == "split":
        said = sorted(part.title for part in operation.parts)
    elif operation.name in ("create", "rename"):
        said = [operation.title]
    elif operation.text.strip():
        said = [operation.text]
    else:
        links = (f"{field} {target}" for field, targets in operation.links.items() for target in targets)
        said = [operation.replaces, operation.title, operation.summary, operation.type, *operation.tags, *links]
    return [re.findall(r"[^\s.,;:!*_]+", fold_name(text)) for text in said]


def _mark(*parts: object) -> str:
    return text_version(json.dumps(parts))


# What the queue holds already, so that nothing is asked twice and no two proposals cross.

# A new note gets a fresh ref each time that it is planned.
_NEW_REF = re.compile(r"^\+ref: .*$", re.MULTILINE)
# While one of these is pending, asking again in other words adds nothing.
_STRUCTURAL = ("merge", "promote", "split", "rename")
_MOST_COMMITS = 100_000


class Blocked(Discarded):
    """An operation that may be fine once a pending proposal is decided."""


class ProposalHistory:
    def __init__(self, scope: SpaceScope, vault: Vault, review: Review) -> None:
        self._scope = scope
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
        self._pending |= dict.fromkeys(map(fold_name, paths), (ref, operation))

    def waits_on(self, path: str) -> bool:
        return fold_name(path) in self._pending

    def remember(self, ref: str, operation: Operation) -> None:
        store = self._scope.store
        with store.transaction(self._scope.space):
            store.curating.describe(self._scope.space_id, ref, ideas_of(operation) | subjects_of(operation))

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
            if waiting := self._pending.get(fold_name(file.path)):
                ref, operation = waiting
                if operation == change.operation == "archive":
                    raise Discarded(f"It repeats the open archive proposal {ref}.")
                raise Blocked(f"It touches {file.path}, on which the proposal {ref} is pending.")

    def _with(self, marks: Collection[str]) -> list[Proposal]:
        refs = self._scope.store.curating.proposals_with(self._scope.space_id, marks)
        return [self._by_ref[ref] for ref in sorted(refs) if ref in self._by_ref]

    def _was_refused(self, proposal: Proposal) -> bool:
        return proposal.status == "rejected" or bool(proposal.result and proposal.result in self._undone)

    @cached_property
    def _undone(self) -> set[str]:
        return {change.undoes for change in self._vault.history(limit=_MOST_COMMITS) if change.undoes}


# The one way that every operation takes: checked, built, and then applied, queued or discarded.

# What says that an operation is unusable, and not that the run is.
UNUSABLE = (InvalidInput, Stale, Unreadable)
_WHAT = 400
_RATIONALE = 1000


class OperationDispatcher:
    def __init__(
        self, scope: SpaceScope, vault: Vault, review: Review, *, by: str = CURATOR, dry_run: bool = False
    ) -> None:
        self.catalogue = Catalogue(vault)
        self.earlier = ProposalHistory(scope, vault, review)
        self.dry_run = dry_run
        self._review = review
        self._threshold = scope.settings.curator_threshold
        self._by = by
        # The folded titles of the notes that a dry run would have created by now.
        self._foreseen: set[str] = set()

    def handle(self, operation: Operation, *, doubt: str | None = None, promised: Collection[str] = ()) -> Step:
        """`doubt` is a reason to queue it whatever it is. Raises one of UNUSABLE, with the reason to discard it."""
        done, change = self.weigh(operation, doubt, promised)
        if change is None:
            return done
        if not self.dry_run:
            done = self._submit(operation, change, done)
        elif done.outcome == "applied" and operation.name == "create":
            self._foreseen.add(fold_name(operation.title))
        if done.outcome == "queued":
            self.earlier.add(done.proposal or "above", change.operation, (file.path for file in change.files))
        return done

    def weigh(
        self, operation: Operation, doubt: str | None, promised: Collection[str]
    ) -> tuple[Step, ProposedChange | None]:
        """What would become of it, and the change to submit, if there is one. Nothing is written."""
        catalogue = self.catalogue
        checks.check_form(operation)
        if operation.name == "no_change":
            return step(operation), None
        notes = catalogue.latest(operation.notes)
        if len(notes) < len(operation.notes):
            raise Stale("An earlier operation of this run removed one of its notes.")
        operation = replace(operation, notes=notes)
        if checks.check_links(operation, catalogue, {*promised, *self._foreseen}) - self._foreseen:
            doubt = doubt or "It links to a note that is only proposed."
        checks.check_tombstones(operation, catalogue)
        planned = build(catalogue, operation)
        if not planned.files:
            return step(operation), None
        checks.check_contract(planned)
        catalogue.vault.check(planned.files)
        change, diff = _change(operation, planned.files), catalogue.vault.diff(planned.files)
        if same := self.earlier.same(operation, diff):
            return _known(operation, same), None
        self.earlier.check_free(change)
        doubt = doubt or self.earlier.doubt(operation)
        reason = policy.reason_to_queue(operation, planned, catalogue, self._threshold, doubt)
        done = replace(step(operation), outcome="queued" if reason else "applied", reason=reason, diff=mask(diff))
        return done, change

    def _submit(self, operation: Operation, change: ProposedChange, done: Step) -> Step:
        review = self._review
        result = review.submit([change], by=self._by) if done.reason else review.apply(change, by=self._by)
        if result.dropped:
            raise Discarded(result.dropped[0].detail)
        if result.known:
            return _known(operation, result.known[0])
        (proposal,) = result.applied or result.queued
        self.earlier.remember(proposal.ref, operation)
        if result.applied:
            self.catalogue.take_in(change.files)
        return replace(done, proposal=proposal.ref, commit=proposal.result, notice=proposal.notice)


def step(operation: Operation) -> Step:
    """As it stands before anything is done."""
    return Step(
        operation=mask(operation.name),
        notes=tuple(map(mask, operation.titles)),
        rationale=mask(operation.rationale),
        confidence=min(1.0, max(0.0, operation.confidence)),
        outcome="unchanged",
    )


def discarded(operation: Operation, error: Exception) -> Step:
    return replace(step(operation), outcome="discarded", reason=mask(str(error)))


def _known(operation: Operation, proposal: Proposal) -> Step:
    reason = f"It was proposed before, and is {proposal.status}."
    return replace(step(operation), outcome="known", reason=reason, proposal=proposal.ref)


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
