"""The changes that were proposed before, so that nothing is asked twice and no two proposals cross."""

import json
import re
from collections.abc import Collection, Iterable
from functools import cached_property

from quoth.core.review import Proposal, ProposedChange
from quoth.derived.curator.operations import Discarded, Fact, Operation
from quoth.derived.review import Review
from quoth.derived.review.validation import text_version
from quoth.notes.vault import Vault
from quoth.notes.vault.markdown import fold_name
from quoth.store.scope import SpaceScope
from quoth.text.secrets import mask

# A new note gets a fresh ref each time that it is planned.
_NEW_REF = re.compile(r"^\+ref: .*$", re.MULTILINE)
# While one of these is pending, asking again in other words adds nothing.
_STRUCTURAL = ("merge", "promote", "split", "rename")
_MOST_COMMITS = 100_000


class Blocked(Discarded):
    """An operation that may be fine once a pending proposal is decided."""


class ProposalHistory:
    """The accepted, rejected and pending changes of one space."""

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

    def pending(self) -> list[Proposal]:
        """The changes that waited when this was made."""
        return [each for each in self._by_ref.values() if each.status == "pending"]

    def add(self, ref: str, operation: str, paths: Iterable[str]) -> None:
        self._pending |= dict.fromkeys(map(fold_name, paths), (ref, operation))

    def waits_on(self, path: str) -> bool:
        return fold_name(path) in self._pending

    def remember(self, ref: str, operation: Operation) -> None:
        store, facts = self._scope.store, (_fact_marks(operation, fact) for fact in operation.facts)
        marks = _intent_marks(operation).union(_subject_marks(operation), *facts)
        with store.transaction(self._scope.space):
            store.curator.describe(self._scope.space_id, ref, marks)

    def refusal(self, operation: Operation, fact: Fact) -> Proposal | None:
        """The refused proposal that had this fact for the same note."""
        return next(filter(self._was_refused, self._with(_fact_marks(operation, fact))), None)

    def same(self, operation: Operation, diff: str) -> Proposal | None:
        """The proposal that an operation repeats. A refusal holds for the idea, whatever the notes go on to say."""
        refusals = [self.refusal(operation, fact) for fact in operation.facts]
        if refusals and all(refusals):
            return refusals[0]
        for each in self._with(_intent_marks(operation)):
            if self._was_refused(each) or (each.status == "pending" and operation.name in _STRUCTURAL):
                return each
        # An archive's diff shows no text, so it is the same for every note that ever has that path.
        return None if operation.name == "archive" else self._by_diff.get(_NEW_REF.sub("", mask(diff)))

    def doubt(self, operation: Operation) -> str | None:
        """A reason to queue an operation that may reword a refused one, which no test of wording can rule out."""
        if any(map(self._was_refused, self._with(_subject_marks(operation)))):
            return "You rejected or undid a change to this note, or from this message."
        if any(each.status == "accepted" for each in self._with(_intent_marks(operation))):
            return "It was done before, and has been changed back since."
        return None

    def check_free(self, change: ProposedChange) -> None:
        """Raise Discarded or Blocked if a pending proposal touches one of its files."""
        for file in change.files:
            if waiting := self._pending.get(fold_name(file.path)):
                ref, operation = waiting
                if operation == change.operation == "archive":
                    raise Discarded(f"It repeats the open archive proposal {ref}.")
                raise Blocked(f"It touches {file.path}, on which the proposal {ref} is pending.")

    def _with(self, marks: Collection[str]) -> list[Proposal]:
        refs = self._scope.store.curator.proposals_with(self._scope.space_id, marks)
        return [self._by_ref[ref] for ref in sorted(refs) if ref in self._by_ref]

    def _was_refused(self, proposal: Proposal) -> bool:
        return proposal.status == "rejected" or bool(proposal.result and proposal.result in self._undone)

    @cached_property
    def _undone(self) -> set[str]:
        return {change.undoes for change in self._vault.history(limit=_MOST_COMMITS) if change.undoes}


def _intent_marks(operation: Operation) -> set[str]:
    """Hashes of what an operation asks for. Operations that share one ask for the same thing."""
    notes = operation.notes
    names = [[note.ref for note in notes], [fold_name(note.path) for note in notes]]
    # A note from another editor carries no ref, so after a rename only its text tells that it is the same.
    if notes and all(note.body.strip() for note in notes):
        names.append([note.body for note in notes])
    return {_mark(operation.name, sorted(each), _asked(operation)) for each in names}


def _subject_marks(operation: Operation) -> set[str]:
    """Hashes of the notes that an operation acts on, and of the messages that it cites."""
    names = [name for note in operation.notes for name in (note.ref, note.path)] or [fold_name(operation.title)]
    return {_mark(name) for name in (*operation.cites, *names)}


def _fact_marks(operation: Operation, fact: Fact) -> set[str]:
    """Hashes of a fact under its note's title: of its words, and of the sentence that gave it, however reworded."""
    title = fold_name(operation.notes[0].title if operation.notes else operation.title)
    return {_mark("fact", title, _wording(fact.text)), _mark("quote", title, fact.refs[0], fact.quote)}


def _asked(operation: Operation) -> list[list[str]]:
    if operation.name in ("merge", "promote", "archive"):
        return []
    if operation.name == "split":
        said = sorted(part.title for part in operation.parts)
    elif operation.name in ("create", "rename"):
        said = [operation.title, *(fact.text for fact in operation.facts)]
    elif operation.text.strip():
        said = [operation.text]
    else:
        links = (f"{field} {target}" for field, targets in operation.links.items() for target in targets)
        said = [operation.replaces, operation.title, operation.summary, operation.type, *operation.tags, *links]
        said += [f"no {field} {target}" for field, targets in operation.unlinks.items() for target in targets]
    return [*map(_wording, said)]


def _wording(text: str) -> list[str]:
    return re.findall(r"[^\s.,;:!*_]+", fold_name(text))


def _mark(*parts: object) -> str:
    return text_version(json.dumps(parts))
