"""The curator: it tidies the vault and adds what conversations teach. Every change goes through the review queue."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from quoth.chats.conversations import conversation_described, has_labels
from quoth.core.errors import InvalidInput, NotFound
from quoth.core.notes import Curation, FilingEstimate, FilingRound, Note, Stale, Step
from quoth.core.records import Conversation, Progress
from quoth.derived.curator.agent_edits import as_part, checked_edit
from quoth.derived.curator.dispatch import UNUSABLE, OperationDispatcher, discarded
from quoth.derived.curator.history import Blocked
from quoth.derived.curator.operations import Operation
from quoth.derived.curator.rules import by_rules
from quoth.derived.review import Review
from quoth.notes.vault import Vault
from quoth.render.prompts import reading_notice
from quoth.store.scope import SpaceScope


class Curator:
    """Proposes and applies changes to one space's vault."""

    def __init__(self, scope: SpaceScope, vault: Vault, review: Review) -> None:
        self._scope = scope
        self._vault = vault
        self._review = review

    def curate(
        self,
        conversation: str | None = None,
        *,
        all: bool = False,
        project: str | None = None,
        redo: bool = False,
        dry_run: bool = False,
        max_tokens: int | None = None,
        progress: Callable[[Progress], object] = lambda _: None,
    ) -> Curation:
        """Tidy the vault, or file the lasting knowledge of conversations in it.

        Rules propose merges, splits and promotions. A model, if one is configured, proposes more. A change is applied
        at once only if it is a model's, loses no text and reaches `curator_threshold`; the others wait for review.
        Filing needs a model. It reads the oldest conversation first, and only what it has not read before.

        Args:
            conversation: The ref, source id or title of a conversation to file.
            all: File every conversation of the space.
            project: File the conversations of this project.
            redo: Read again what was read before.
            dry_run: Change neither vault nor queue. The model is still asked, and the real run reuses its answers.
            max_tokens: The most tokens to spend on the model. Defaults to the setting.
            progress: Called with progress, and with notices of the cost and of what goes where before anything is sent.

        Returns:
            A step for each operation, with its outcome, and the model's usage. What is queued for one note is one
            step. For a project or all, those that rest on the most messages come first.

        Raises:
            InvalidInput: The arguments conflict, filing has no model, or the model's settings are incomplete.
            NotFound: There is no such conversation or project.
            Ambiguous: Several conversations have that name.
            ModelUnavailable: The model's server took no request.
        """
        if conversation is None and project is None and not all:
            if redo:
                raise InvalidInput("Say what to read again: a conversation, --project NAME or --all.")
            return self._groom(dry_run, max_tokens, progress)
        # This loads pydantic, which `propose` does not need.
        from quoth.derived.curator.runs import file_with_model

        chosen = self._chosen(conversation, all, project)
        if conversation is not None:
            progress(reading_notice(*chosen.values()))
        done = file_with_model(self._scope, self._vault, chosen, redo, dry_run, max_tokens, progress)
        steps = _one_for_a_note(done.steps)
        return replace(done, steps=tuple(steps if conversation else sorted(steps, key=lambda step: -len(step.cites))))

    def estimate(
        self,
        conversation: str | None = None,
        *,
        project: str | None = None,
        redo: bool = False,
        max_tokens: int | None = None,
    ) -> FilingEstimate:
        """Work out what filing would take. It needs no model, and sends nothing.

        Args:
            conversation: The ref, source id or title of one conversation. By default, all of the space.
            project: Only the conversations of this project.
            redo: Count what was read before too.
            max_tokens: The cap to report. Defaults to the setting.

        Returns:
            The conversations, requests and tokens that are left.

        Raises:
            InvalidInput: Both a conversation and a project are named, or the model's settings are incomplete.
            NotFound: There is no such conversation or project.
            Ambiguous: Several conversations have that name.
        """
        from quoth.derived.curator.runs import estimate_filing

        return estimate_filing(self._scope, self._vault, self._chosen(conversation, False, project), redo, max_tokens)

    def file(
        self,
        conversation: str | None,
        project: str | None,
        page: str | None,
        operations: Sequence[Mapping[str, Any]],
        *,
        by: str,
    ) -> FilingRound:
        """One round of the agent `by`, as `AgentMemory.file` describes it."""
        from quoth.derived.curator.runs import file_with_agent

        chosen = self._chosen(conversation, False, project)
        done = file_with_agent(self._scope, self._vault, chosen, page, operations, by)
        return replace(done, steps=tuple(_one_for_a_note(done.steps)))

    def _chosen(self, name: str | None, all: bool, project: str | None) -> dict[int, Conversation]:
        """The conversations to file, oldest first."""
        store, space_id = self._scope.store, self._scope.space_id
        if name is not None:
            if all or project is not None:
                raise InvalidInput("Name one conversation, or a project, or ask for all.")
            return dict([conversation_described(store, space_id, name)])
        kept = [
            (id, each)
            for id, each in store.conversations.all(space_id).items()
            if not each.trashed and has_labels(each, project, None)
        ]
        if project is not None and not kept:
            raise NotFound(f"No conversation is in the project {project!r}. `quoth conversations` lists them.")
        return dict(sorted(kept, key=lambda pair: (pair[1].start.timestamp() if pair[1].start else 0, pair[0])))

    def _groom(self, dry_run: bool, max_tokens: int | None, progress: Callable[[Progress], object]) -> Curation:
        from quoth.derived.curator.planner import ModelPlanner
        from quoth.llm import ModelRun

        with ModelRun(self._scope, "the vault's notes", max_tokens=max_tokens, progress=progress) as run:
            dispatcher = OperationDispatcher(self._scope, self._vault, self._review, dry_run=dry_run)
            found = [*by_rules(dispatcher.catalogue)]
            # A rule can only join two texts, so a model gets the first chance to write one.
            merges = [each for each in found if run.model and each.name == "merge"]
            steps = [*_by_rules(dispatcher, (each for each in found if not run.model or each.name != "merge"))]
            if run.model:
                # One by one, since the cap leaves this block at once.
                for step in ModelPlanner(self._scope, run, dispatcher, progress).groom():
                    steps.append(step)
        steps += _by_rules(dispatcher, merges if run.usage.is_complete else ())
        return Curation(steps=tuple(_one_for_a_note(steps)), dry_run=dry_run, usage=run.usage)

    def propose(
        self,
        operation: str,
        notes: Sequence[str],
        *,
        rationale: str,
        by: str,
        text: str = "",
        old: str = "",
        title: str = "",
        parts: Sequence[Mapping[str, Any]] = (),
        cites: Sequence[str] = (),
    ) -> Step:
        """Propose a change to notes. It always waits for the owner's review.

        Args:
            operation: "replace", "append", "rename", "archive", "merge", "promote" or "split".
            notes: Refs, titles or paths. In a merge or a promotion, the first takes in the others. To append
                or replace, a note that is only proposed will do: its proposal is amended, under a new ref.
            rationale: Why the change is needed.
            by: The name of the agent that proposes it.
            text: The text to append, or to put in place of `old`. In a merge or a promotion, the whole new body.
            old: The passage to replace.
            title: The new title: needed to rename, optional in a merge or a promotion.
            parts: The notes to split off, each with `title`, `summary`, the headings that move as `sections`, and
                optionally `type` and `tags`.
            cites: The refs of the messages that the change rests on.

        Returns:
            A step whose outcome is "queued", "known" if it was proposed before, or "unchanged" if it changes nothing.

        Raises:
            NotFound: There is no such note.
            InvalidInput: The change fails a check. The message says which.
            Stale: A note changed meanwhile.
        """
        named = [notes] if isinstance(notes, str) else notes
        # On the whole vault, so that the links in hidden notes are repaired too.
        scope, vault = self._scope.whole, self._vault.whole
        dispatcher = OperationDispatcher(scope, vault, Review(scope, vault), by=by)
        try:
            read = [*{note.path: note for note in map(self._vault.read, named)}.values()]
        except NotFound:
            if operation not in ("append", "replace") or not (read := self._only_proposed(dispatcher, named)):
                raise
        edit = Operation(
            name=operation,
            notes=read,
            text=text,
            replaces=old,
            title=title,
            parts=[as_part(part, note) for note in read[:1] for part in parts],
            cites=[ref.strip().lower() for ref in cites],
            rationale=rationale,
        )
        try:
            return dispatcher.handle(checked_edit(edit), doubt="What an agent proposes is always queued.")
        except UNUSABLE as error:
            named_in_error = (
                note
                for note in (*dispatcher.catalogue.notes.values(), *dispatcher.catalogue.archived)
                if note.title in str(error)
            )
            if any(map(self._vault.hides, named_in_error)):
                raise InvalidInput("It touches a note that is not shared with you. Leave it to the owner.") from None
            raise

    def _only_proposed(self, dispatcher: OperationDispatcher, names: Sequence[str]) -> list[Note]:
        """The notes that visible proposals would create under these names, if all have one. An edit amends those."""
        dispatcher.see_pending()
        catalogue, visible = dispatcher.catalogue, {each.ref for each in self._review.list()}
        paths = [catalogue.resolver.resolve(name) or "" for name in names]
        are_all = all(catalogue.is_only_proposed(each) and catalogue.drafts[each].proposal in visible for each in paths)
        return [catalogue.notes[each] for each in paths] if are_all else []


def _one_for_a_note(steps: Iterable[Step]) -> list[Step]:
    """A step that amends a proposal takes the place of the step that queued it."""
    kept: dict[object, Step] = {}
    for at, step in enumerate(steps):
        key = step.paths if step.outcome == "queued" else at
        first = kept.get(key, step)
        notices = dict.fromkeys(filter(None, [first.notice, step.notice]))
        kept[key] = replace(step, reason=first.reason, notice=" ".join(notices) or None)
    return [*kept.values()]


def _by_rules(dispatcher: OperationDispatcher, operations: Iterable[Operation]) -> Iterator[Step]:
    for operation in operations:
        try:
            # It comes up again when what stands in its way is decided.
            with suppress(Blocked, Stale):
                yield dispatcher.handle(operation, doubt="What the rules propose is always queued.")
        except UNUSABLE as error:
            yield discarded(operation, error)
