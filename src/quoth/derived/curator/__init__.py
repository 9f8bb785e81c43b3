"""Grooming the vault, and filing conversations into it. Every change goes through the review queue.

`Curator.curate` is the owner's. `Curator.propose` turns an agent's wish into a proposal that is always queued.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from quoth.chats.conversations import identified
from quoth.core.errors import InvalidInput
from quoth.core.notes import Curation, Note, Stale, Step
from quoth.core.records import Progress
from quoth.derived.curator.dispatch import UNUSABLE, Blocked, OperationDispatcher, discarded
from quoth.derived.curator.operations import Discarded, Operation, SplitPart
from quoth.derived.curator.rules import GLOBAL, PROJECT, by_rules, part_like
from quoth.derived.review import Review
from quoth.notes.vault import Vault
from quoth.render.prompts import taking
from quoth.store.scope import SpaceScope

# What an agent may ask for but not do, as an operation.

# What each takes beside its notes: first what it needs, then what it may have.
WISHES: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "replace": (("old",), ("text",)),
    "append": (("text",), ()),
    "merge": ((), ("title", "text")),
    "split": (("parts",), ()),
    "rename": (("title",), ()),
    "promote": ((), ("title", "text")),
    "archive": ((), ()),
}
_PART_FIELDS = {"title": str, "summary": str, "type": str, "tags": list, "sections": list}


def as_operation(wish: Operation) -> Operation:
    if wish.name not in WISHES:
        raise Discarded(f"There is no operation {wish.name!r}. They are: {', '.join(WISHES)}.")
    given = {"old": wish.replaces, "text": wish.text.strip(), "title": wish.title.strip(), "parts": wish.parts}
    needed, optional = WISHES[wish.name]
    for name, value in given.items():
        if bool(value) != (name in needed) and name not in optional:
            raise Discarded(f"To {wish.name}, {'leave out' if value else 'give'} `{name}`.")
    if wish.name == "promote":
        if not any(PROJECT in note.tags for note in wish.notes):
            raise Discarded(f"Only a note tagged {PROJECT} can be promoted.")
        return replace(wish, tags=[GLOBAL])
    return replace(wish, name="update") if wish.name in ("replace", "append") else wish


def as_part(given: Mapping[str, Any], note: Note) -> SplitPart:
    """Its type and tags default to the note's, and its sections to the one that has its title."""
    fields: dict[str, Any] = {
        name: [*value] if isinstance(value, tuple) else value for name, value in given.items() if value
    }
    for name, value in fields.items():
        if name not in _PART_FIELDS:
            raise Discarded(f"A part has no field {name!r}. They are: {', '.join(_PART_FIELDS)}.")
        if not isinstance(value, _PART_FIELDS[name]) or not _are_texts(value):
            raise Discarded(f"A part's {name} must be {'text' if _PART_FIELDS[name] is str else 'a list of texts'}.")
    return replace(part_like(note, fields.get("title", "")), **fields)


def _are_texts(values: Any) -> bool:
    return isinstance(values, Sequence) and all(isinstance(each, str) for each in values)


# The curator's public face.

_AGENTS_CONFIDENCE = 0.5


class Curator:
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
        """Groom the vault, or file a conversation's lasting knowledge into it, which takes a model.

        A dry run changes neither vault nor queue. It does ask the model, and the real run then uses those answers.
        """
        from quoth.derived.curator.planner import ModelPlanner
        from quoth.llm import ModelRun, messages_of

        scope = self._scope
        named = None if conversation is None else identified(scope.store, scope.space_id, conversation)
        sending = f"the messages of {named[1].title!r} and related notes" if named else "the vault's notes"
        steps: list[Step] = []
        with ModelRun(scope, sending, max_tokens=max_tokens, progress=progress) as run:
            if named and not run.model:
                raise InvalidInput("Filing a conversation takes a model. Set llm, or run `quoth insights` on it.")
            desk = OperationDispatcher(scope, self._vault, self._review, dry_run=dry_run)
            if named:
                progress(taking(named[1]))
            else:
                steps += _without_a_model(desk)
            if run.model:
                asking = ModelPlanner(scope, run, desk, progress)
                asked = asking.file(messages_of(scope.store, scope.space_id, named[0])) if named else asking.groom()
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
            parts=[as_part(part, note) for note in read[:1] for part in parts],
            cites=[ref.strip().lower() for ref in cites],
            rationale=rationale,
            confidence=_AGENTS_CONFIDENCE,
        )
        # On the whole vault, so that the links in hidden notes are repaired too.
        scope, vault = self._scope.whole, self._vault.whole
        desk = OperationDispatcher(scope, vault, Review(scope, vault), by=by)
        try:
            return desk.handle(as_operation(wish), doubt="What an agent proposes is always queued.")
        except UNUSABLE as error:
            named_in_error = (
                note for note in (*desk.catalogue.notes.values(), *desk.catalogue.archived) if note.title in str(error)
            )
            if any(map(self._vault.hides, named_in_error)):
                raise InvalidInput("It touches a note that is not shared with you. Leave it to the owner.") from None
            raise


def _without_a_model(desk: OperationDispatcher) -> Iterator[Step]:
    for operation in by_rules(desk.catalogue):
        try:
            # It comes up again when what stands in its way is decided.
            with suppress(Blocked, Stale):
                yield desk.handle(operation, doubt="What the rules propose is always queued.")
        except UNUSABLE as error:
            yield discarded(operation, error)
