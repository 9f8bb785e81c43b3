"""The curator: it tidies the vault and adds what conversations teach. Every change goes through the review queue."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from quoth.chats.conversations import conversation_described
from quoth.core.errors import InvalidInput
from quoth.core.notes import Curation, Stale, Step
from quoth.core.records import Progress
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
        dry_run: bool = False,
        max_tokens: int | None = None,
        progress: Callable[[Progress], object] = lambda _: None,
    ) -> Curation:
        """Tidy the vault, or add a conversation's lasting knowledge to it.

        Rules propose merges, splits and promotions. A model, if one is configured, proposes more. A change is applied
        at once only if it is a model's, loses no text and reaches `curator_threshold`; the others wait for review.

        Args:
            conversation: The ref, source id or title of a conversation to take knowledge from. This needs a model.
            dry_run: Change neither vault nor queue. The model is still asked, and the real run reuses its answers.
            max_tokens: The most tokens to spend on the model. Defaults to the setting.
            progress: Called with progress, and with a notice of what goes where before anything is sent to a model.

        Returns:
            A step for each operation, with its outcome, and the model's usage.

        Raises:
            InvalidInput: A conversation is named and no model is configured, or the model's settings are incomplete.
            NotFound: There is no such conversation.
            Ambiguous: Several conversations have that name.
            ModelUnavailable: The model's server took no request.
        """
        # These load pydantic, which `propose` does not need.
        from quoth.derived.curator.planner import ModelPlanner
        from quoth.llm import ModelRun, messages_of

        scope = self._scope
        named = None if conversation is None else conversation_described(scope.store, scope.space_id, conversation)
        sending = f"the messages of {named[1].title!r} and related notes" if named else "the vault's notes"
        steps: list[Step] = []
        with ModelRun(scope, sending, max_tokens=max_tokens, progress=progress) as run:
            if named and not run.model:
                raise InvalidInput("Filing a conversation takes a model. Set llm, or run `quoth insights` on it.")
            dispatcher = OperationDispatcher(scope, self._vault, self._review, dry_run=dry_run)
            if named:
                progress(reading_notice(named[1]))
            else:
                steps += _without_a_model(dispatcher)
            if run.model:
                planner = ModelPlanner(scope, run, dispatcher, progress)
                asked = planner.distil(messages_of(scope.store, scope.space_id, named[0])) if named else planner.groom()
                # One by one, since the cap leaves this block at once.
                for step in asked:
                    steps.append(step)
        return Curation(steps=tuple(steps), dry_run=dry_run, usage=run.usage)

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
            notes: Refs, titles or paths. In a merge or a promotion, the first takes in the others.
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
        read = [*{note.path: note for note in map(self._vault.read, named)}.values()]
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
        # On the whole vault, so that the links in hidden notes are repaired too.
        scope, vault = self._scope.whole, self._vault.whole
        dispatcher = OperationDispatcher(scope, vault, Review(scope, vault), by=by)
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


def _without_a_model(dispatcher: OperationDispatcher) -> Iterator[Step]:
    for operation in by_rules(dispatcher.catalogue):
        try:
            # It comes up again when what stands in its way is decided.
            with suppress(Blocked, Stale):
                yield dispatcher.handle(operation, doubt="What the rules propose is always queued.")
        except UNUSABLE as error:
            yield discarded(operation, error)
