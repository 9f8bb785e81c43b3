"""The curator's public face."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from quoth.archive.conversations import identified
from quoth.context.insights import taking
from quoth.curator import wishes
from quoth.curator.desk import UNUSABLE, Desk, discarded
from quoth.curator.earlier import Blocked
from quoth.curator.operations import Operation
from quoth.curator.rules import by_rules
from quoth.feature import Bound
from quoth.model.curating import Curation, Step
from quoth.model.errors import InvalidInput
from quoth.model.notes import Stale
from quoth.model.records import Progress
from quoth.review import Review
from quoth.vault import Vault

_AGENTS_CONFIDENCE = 0.5


class Curator:
    def __init__(self, bound: Bound, vault: Vault, review: Review) -> None:
        self._bound = bound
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
        """Groom the vault, or file a conversation's lasting knowledge into it, which takes a model.

        A dry run changes neither vault nor queue. It does ask the model, and the real run then uses those answers.
        """
        from quoth.curator.asking import Asking
        from quoth.llm import Run, messages_of

        bound = self._bound
        named = None if conversation is None else identified(bound.store, bound.space_id, conversation)
        sending = f"the messages of {named[1].title!r} and related notes" if named else "the vault's notes"
        steps: list[Step] = []
        with Run(bound, sending, max_tokens=max_tokens, progress=progress) as run:
            if named and not run.model:
                raise InvalidInput("Filing a conversation takes a model. Set llm, or run `quoth insights` on it.")
            desk = Desk(bound, self._vault, self._review, dry_run=dry_run)
            if named:
                progress(taking(named[1]))
            else:
                steps += _without_a_model(desk)
            if run.model:
                asking = Asking(bound, run, desk, progress)
                asked = asking.file(messages_of(bound.store, bound.space_id, named[0])) if named else asking.groom()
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
        """Queue a change that the agent `by` wishes for. One that fails a check raises a QuothError with the reason.

        `notes` are refs, titles or paths. The operations, and what each takes:
        replace (`old`, `text`), append (`text`), rename (`title`), archive, merge and promote (the first note takes
        in any others; optionally a new `title`, and the whole new body as `text`), and split (`parts`, each with
        `title`, `summary` and the headings that move as `sections`, and optionally `type` and `tags`).
        The step's outcome is "queued", "known" if it was proposed before, or "unchanged" if it changes nothing.
        """
        named = [notes] if isinstance(notes, str) else notes
        read = [*{note.path: note for note in map(self._vault.read, named)}.values()]
        wish = Operation(
            name=operation,
            notes=read,
            text=text,
            replaces=old,
            title=title,
            parts=[wishes.as_part(part, note) for note in read[:1] for part in parts],
            cites=[ref.strip().lower() for ref in cites],
            rationale=rationale,
            confidence=_AGENTS_CONFIDENCE,
        )
        # On the whole vault, so that the links in hidden notes are repaired too.
        bound, vault = self._bound.whole, self._vault.whole
        desk = Desk(bound, vault, Review(bound, vault), by=by)
        try:
            return desk.handle(wishes.as_operation(wish), doubt="What an agent proposes is always queued.")
        except UNUSABLE as error:
            named_in_error = (
                note for note in (*desk.catalogue.notes.values(), *desk.catalogue.archived) if note.title in str(error)
            )
            if any(map(self._vault.hides, named_in_error)):
                raise InvalidInput("It touches a note that is not shared with you. Leave it to the owner.") from None
            raise


def _without_a_model(desk: Desk) -> Iterator[Step]:
    for operation in by_rules(desk.catalogue):
        try:
            # It comes up again when what stands in its way is decided.
            with suppress(Blocked, Stale):
                yield desk.handle(operation, doubt="What the rules propose is always queued.")
        except UNUSABLE as error:
            yield discarded(operation, error)
