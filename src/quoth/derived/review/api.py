"""The review queue, in which a human decides on every proposal."""

import builtins
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

from quoth.chats import promises
from quoth.core.errors import InvalidInput, NotFound
from quoth.core.names import is_ref
from quoth.core.notes import Stale
from quoth.core.records import Person
from quoth.core.review import (
    CURATOR,
    STATUSES,
    Dropped,
    Entity,
    Proposal,
    Proposed,
    ProposedChange,
    Quote,
    Status,
    Submission,
)
from quoth.core.times import now_micros
from quoth.derived.review import acceptance, reversal, rewording
from quoth.derived.review.gate import ProposalGate, Refused
from quoth.derived.review.journal import Journal
from quoth.derived.review.links import dead_links_notice
from quoth.derived.review.staleness import are_as_planned, unrepaired_link, why_stale
from quoth.derived.review.tasks import Tasks
from quoth.notes.vault import Vault
from quoth.notes.vault.markdown import fold_name
from quoth.notes.vault.writer import OWNER
from quoth.store.scope import SpaceScope
from quoth.text.secrets import mask

__all__ = ["CURATOR", "Review", "Tasks"]


class Review:
    """One space's review queue.

    Threads and processes may use it at once. Each use first finishes an acceptance that was interrupted.
    """

    def __init__(self, scope: SpaceScope, vault: Vault) -> None:
        # Sharing limits what is cited and shown. The owner's decision about that applies to the whole record.
        self._visible, self._visible_vault = scope.store, vault
        self._gate = ProposalGate(scope, vault)
        self._scope, self._vault = scope.whole, vault.whole
        self._store = self._scope.store
        self._proposals = self._store.proposals
        self._journal = Journal(self._scope, self._vault)

    def submit(self, proposals: Iterable[Proposed], *, by: str) -> Submission:
        """Queue the new proposals that pass the checks, in the name of `by`. A bad one is dropped, not raised."""
        self._journal.recover()
        queued: builtins.list[int] = []
        known: builtins.list[int] = []
        dropped = []
        for index, proposed in enumerate(proposals):
            try:
                id, is_new = self._gate.admit(proposed, by)
                (queued if is_new else known).append(id)
            except Refused as refusal:
                dropped.append(Dropped(index=index, reason=refusal.reason, detail=str(refusal)))
        return Submission(queued=self._load(queued), known=self._load(known), dropped=tuple(dropped))

    def add_repeats(self, ref: str, quotes: Sequence[Quote]) -> Proposal:
        """Give a pending preference more messages as evidence, and return it as it is then."""
        cited = [*self._gate.repeats(quotes)]
        with self._store.transaction(self._scope.space):
            id, proposal = self._find(ref)
            if proposal.status == "pending":
                self._proposals.add_evidence(self._scope.space_id, id, cited)
            return self._find(ref)[1]

    def apply(self, change: ProposedChange, *, by: str = CURATOR) -> Submission:
        """Submit a change and, if it is new, accept it at once in the producer's name. It is then under `applied`."""
        submission = self.submit([change], by=by)
        try:
            applied = tuple(self.accept(each.ref, by=by) for each in submission.queued)
        except Stale as error:
            return Submission(dropped=(Dropped(index=0, reason="stale", detail=str(error)),))
        return Submission(applied=applied, known=submission.known, dropped=submission.dropped)

    def amend(self, ref: str, change: ProposedChange, *, by: str = CURATOR) -> Submission:
        """Put a change in the place of a pending one, under a new ref. Raises Stale if that one no longer waits."""
        with self._journal.deciding():
            old = self._proposals.by_ref(self._scope.space_id, ref)
            if old is None or old not in self._proposals.with_status(self._scope.space_id, "pending"):
                raise Stale(f"The proposal {ref}, which it amends, was decided meanwhile.")
            try:
                id, is_new = self._gate.admit(change, by, old)
            except Refused as refusal:
                return Submission(dropped=(Dropped(index=0, reason=refusal.reason, detail=str(refusal)),))
        return Submission(queued=self._load([id])) if is_new else Submission(known=self._load([id]))

    def list(self, status: Status = "pending") -> builtins.list[Proposal]:
        """List the proposals with one status, oldest first.

        Pending ones that no longer fit become stale, and a stale change that fits again becomes pending.

        Args:
            status: "pending", "accepted", "rejected" or "stale".

        Returns:
            The proposals, each with its evidence.

        Raises:
            InvalidInput: There is no such status.
        """
        if status not in STATUSES:
            raise InvalidInput(f"{status!r} is not a status. Use one of: {', '.join(STATUSES)}.")
        self._journal.recover()
        for id in self._proposals.with_status(self._scope.space_id, "pending"):
            self._mark_if_stale(id)
        self._revive(self._proposals.with_status(self._scope.space_id, "stale"))
        return [*self._load(self._proposals.with_status(self._scope.space_id, status))]

    def get(self, ref: str) -> Proposal:
        """Load one proposal.

        Args:
            ref: The proposal's ref.

        Returns:
            The proposal, with its evidence and its present status.

        Raises:
            NotFound: No proposal in this space has that ref.
        """
        self._journal.recover()
        id, proposal = self._revived(ref)
        return self._find(ref)[1] if proposal.status == "pending" and self._mark_if_stale(id) else proposal

    def candidates(self, entity: Entity) -> builtins.list[Person]:
        """Suggest the confirmed people whom a name in a proposal may mean.

        Args:
            entity: One of a proposal's `entities`.

        Returns:
            Up to eight people, the closest name first.
        """
        return acceptance.candidates(self._scope, entity)

    def accept(self, ref: str, *, entities: Mapping[str, str | Entity] | None = None, by: str = OWNER) -> Proposal:
        """Accept a proposal, and write its task, preference, link, note or change. A rejected one can be accepted too.

        Args:
            ref: The proposal's ref.
            entities: For the name of each of the proposal's entities, who that is: a confirmed person's ref or whole
                name, or an `Entity` to create.
            by: Who is recorded as having decided.

        Returns:
            The accepted proposal. Its `result` names what was made.

        Raises:
            NotFound: No proposal in this space has that ref.
            Unsettled: `entities` lacks one of the proposal's names.
            Stale: Its message or its notes have changed since it was proposed.
            InvalidInput: It was accepted already, or `entities` does not fit it.
            Busy: Another acceptance has held the queue for two minutes.
        """
        self._find(ref)  # A wrong ref creates no home.
        with self._journal.deciding():
            id, proposal = self._undecided(ref)
            if why := self._last_check(id, proposal) or _stale_notice(proposal):
                raise Stale(f"{proposal.ref} is stale, and was not applied: {why}")
            if entities and not proposal.entities:
                raise InvalidInput(f"{proposal.ref} is a {proposal.kind}, which names nobody to settle.")
            if proposal.kind == "change":
                files, why = self._proposals.files(id), proposal.details["rationale"]
                self._journal.write(id, files, proposal.summary, f"{why} (Proposal {proposal.ref})", by)
                if notice := dead_links_notice(self._scope, self._vault, files):
                    with self._store.transaction(self._scope.space):
                        self._proposals.add_notice(id, notice)
            elif proposal.kind == "decision":
                file = acceptance.decision_note(self._scope, self._vault, proposal, by)
                self._journal.write(id, [file], f"Create {file.path[:-3]}", f"(Proposal {proposal.ref})", by)
            else:
                with self._store.transaction(self._scope.space):
                    result = acceptance.write_fact(self._scope, *self._undecided(ref), entities or {}, by)
                    self._proposals.accept(id, by, now_micros(), result)
            return self._find(ref)[1]

    def reword(
        self,
        ref: str,
        text: str | None = None,
        *,
        title: str | None = None,
        due: str | None = None,
        who: str | None = None,
        note: str | None = None,
    ) -> Proposal:
        """Change the words of a pending or rejected proposal. Its evidence stays, and nothing is accepted.

        Args:
            ref: The proposal's ref.
            text: The task, preference, decision or relation. For a change, the note's body, or its whole text.
            title: The title of a decision's note, or of the one note that a change creates.
            due: When a task is due, such as "2026-03-06" or "Friday", counted from now. Empty means no date.
            who: Who is to do a task: "me", or a name.
            note: The path of the note that `text` is for, if the change writes several.

        Returns:
            The proposal as it now reads.

        Raises:
            NotFound: No proposal in this space has that ref.
            InvalidInput: It is accepted, its kind has no such field, or the words are empty, too long or secret.
            Stale: Its message or its notes have changed since it was proposed.
        """
        named = {"text": text, "title": title, "due": due, "who": who, "note": note}
        given = {name: value for name, value in named.items() if value is not None}
        rewording.check_fields(self._find(ref)[1].kind, given)
        with self._journal.deciding():
            id, proposal = self._undecided(ref)
            if why := self._mark_if_stale(id) or _stale_notice(proposal):
                raise Stale(f"The proposal is stale, and was not reworded: {why}")
            with self._store.transaction(self._scope.space):
                if proposal.kind == "change":
                    wording, files = rewording.of_change(self._vault, proposal, self._proposals.files(id), given)
                    self._vault.check(files)
                    self._proposals.set_files(self._scope.space_id, id, files)
                    self._proposals.reword(id, *wording, mask(self._vault.diff(files)))
                else:
                    now = datetime.now(self._scope.settings.zone)
                    self._proposals.reword(id, *rewording.of_insight(proposal, given, now))
            return self._find(ref)[1]

    def drafts(self, ref: str) -> dict[str, str]:
        """Read the notes as a waiting change would write them, in order to reword one.

        Args:
            ref: The proposal's ref.

        Returns:
            Each note's whole text by its path. Empty for other kinds of proposal.

        Raises:
            NotFound: No proposal in this space has that ref.
        """
        return rewording.drafts(self._proposals.files(self._find(ref)[0]))

    def undo(self, ref: str, *, by: str = OWNER) -> Proposal:
        """Take an acceptance or a rejection back, so that the proposal is pending again. It needs no git.

        Later edits of its notes stay. A preference with other evidence stays, as does a person who is now in use.

        Args:
            ref: The proposal's ref.
            by: The author of the commit, in a vault that has commits.

        Returns:
            The pending proposal.

        Raises:
            NotFound: No proposal in this space has that ref.
            InvalidInput: Nothing was decided, or it is a change of which neither a commit nor the earlier text is left.
            Stale: A later edit of one of its notes would be lost. Nothing is changed.
            Busy: Another decision has held the queue for two minutes.
        """
        self._find(ref)  # A wrong ref creates no home.
        with self._journal.deciding():
            id, proposal = self._find(ref)
            if proposal.status not in ("accepted", "rejected"):
                raise InvalidInput(f"{proposal.ref} is {proposal.status}, so there is nothing to undo.")
            if proposal.status == "accepted" and proposal.kind in ("decision", "change"):
                files, redo = reversal.of_notes(self._scope, self._vault, id, proposal)
                what = proposal.summary if proposal.kind == "change" else f"Create {(proposal.result or '')[:-3]}"
                self._journal.write(id, files, f"Undo: {what}", f"(Reopens {proposal.ref})", by, redo)
            else:
                with self._store.transaction(self._scope.space):
                    reversal.remove_fact(self._scope, id, proposal)
                    self._proposals.reopen(id)
            return self._find(ref)[1]

    def _load(self, ids: builtins.list[int]) -> tuple[Proposal, ...]:
        found = promises.load(self._visible, self._scope.space_id, ids, self._scope.settings.zone)
        return tuple(found[id] for id in ids if id in found and not self._shows_hidden_note(found[id]))

    def _shows_hidden_note(self, proposal: Proposal) -> bool:
        """A diff quotes its notes. Of notes that have moved since, nothing tells what they cited."""
        hidden, space_id, vault = self._visible.hidden, self._scope.space_id, self._visible_vault
        if proposal.kind != "change" or not hidden.any_message(space_id):
            return False
        paths = proposal.details["paths"]
        cited = {word for word in re.findall(r"\w+", proposal.diff or "") if is_ref(word, "m")}
        are_gone = proposal.status != "pending" and not any((vault.folder / path).exists() for path in paths)
        return are_gone or bool(hidden.messages(space_id, cited)) or any(map(vault.hides_path, paths))

    def _find(self, ref: str) -> tuple[int, Proposal]:
        id = self._proposals.by_ref(self._scope.space_id, ref.strip().lower())
        if id and (found := self._load([id])):
            return id, found[0]
        raise NotFound(f"No proposal in this space has the ref {mask(ref)[:80]!r}. `quoth review list` shows them.")

    def _revived(self, ref: str) -> tuple[int, Proposal]:
        id, proposal = self._find(ref)
        if proposal.status != "stale":
            return id, proposal
        self._revive([id])
        return self._find(ref)

    def _revive(self, stale: Iterable[int]) -> None:
        """Let changes wait again whose notes are back as they were, unless another proposal waits on those now."""
        proposals, space_id = self._proposals, self._scope.space_id

        def paths(id: int) -> set[str]:
            return {fold_name(file.path) for file in proposals.files(id)}

        fitting = [id for id in stale if (files := proposals.files(id)) and are_as_planned(self._vault, files)]
        taken = {path for id in proposals.with_status(space_id, "pending") for path in paths(id)} if fitting else set()
        for id, proposal in proposals.load(space_id, fitting).items() if fitting else ():
            if taken.isdisjoint(paths(id)) and not self._why_unfit(id, proposal):
                taken |= paths(id)
                with self._store.transaction(self._scope.space):
                    proposals.revive(id)

    def _undecided(self, ref: str) -> tuple[int, Proposal]:
        id, proposal = self._revived(ref)
        if proposal.status == "accepted":
            raise InvalidInput(f"{proposal.ref} was accepted already, by {proposal.decided_by}. Undo that first.")
        return id, proposal

    def _last_check(self, id: int, proposal: Proposal) -> str | None:
        """Why it cannot be accepted now, if it cannot."""
        return self._mark(id, self._why_unfit(id, proposal))

    def _why_unfit(self, id: int, proposal: Proposal) -> str | None:
        why = why_stale(self._store, self._vault, id)
        if not why and proposal.kind == "change":
            why = unrepaired_link(self._vault, proposal.details["operation"], self._proposals.files(id))
        return why

    def _mark_if_stale(self, id: int) -> str | None:
        """Why it no longer fits, if it does not."""
        return self._mark(id, why_stale(self._store, self._vault, id))

    def _mark(self, id: int, why: str | None) -> str | None:
        if why:
            with self._store.transaction(self._scope.space):
                self._proposals.mark_stale(id, why)
        return why


def _stale_notice(proposal: Proposal) -> str | None:
    return proposal.notice if proposal.status == "stale" else None
