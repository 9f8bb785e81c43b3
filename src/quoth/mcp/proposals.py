"""The tool `propose`, and the owner's review in the chat.

The host shows a review question and returns the answer. The agent carries neither.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import tzinfo
from typing import TYPE_CHECKING, Annotated, Any, Literal

from mcp.server.elicitation import AcceptedElicitation, ElicitationResult
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.resolve import Elicit, Resolve
from pydantic import BaseModel, Field, create_model

from quoth.core.errors import InvalidInput
from quoth.core.insights import Claim, InsightKind, NoteEdit
from quoth.core.review import Entity, Proposal
from quoth.mcp.toolkit import ADDS, Toolkit, required, tool, with_tool_errors
from quoth.render.markup import line_for_model
from quoth.render.prompts import choice_text, fates_text, question_text, round_text

if TYPE_CHECKING:
    from quoth.services.erasing import OwnerReview

_BY = "owner, in the chat"
# A host's prompt is small, and nobody should approve what they were shown only part of.
_LONGEST_QUESTION = 6000
Action = Literal[
    "insights", "file", "review", "undo", "append", "replace", "rename", "merge", "split", "promote", "archive"
]
_NO_PROMPT = "The owner cannot be asked through this connection. Tell them to run `quoth review`."


@dataclass(frozen=True)
class ReviewQuestion:
    proposal: Proposal
    text: str
    form: type[BaseModel]
    # For each of the proposal's entities, what each choice means.
    choices: tuple[dict[str, str | Entity], ...]


class _UndoForm(BaseModel):
    decision: Literal["undo", "keep"] = Field(title="Decision")


class OwnerPrompt:
    """Puts the waiting proposals to the owner, one at a time, for one client."""

    def __init__(self, review: "Callable[[], OwnerReview]", zone: tzinfo) -> None:
        self._review = review
        self._zone = zone
        self._skipped: set[str] = set()
        self._counts: Counter[str] = Counter()

    def question(self) -> ReviewQuestion | None:
        """Return the next question. It changes nothing, since the newer protocol calls it again with the answer."""
        review = self._review()
        for proposal in review.list():
            if proposal.ref in self._skipped or len(text := question_text(proposal, self._zone)) > _LONGEST_QUESTION:
                continue
            choices = tuple(_choices(review, entity) for entity in proposal.entities)
            return ReviewQuestion(proposal, text, _form(proposal, choices), choices)
        return None

    def undo_question(self, ref: str) -> ReviewQuestion:
        proposal = self._review().get(ref)
        if proposal.status not in ("accepted", "rejected"):
            raise InvalidInput(f"{proposal.ref} is {proposal.status}, so there is nothing to undo.")
        shown = question_text(proposal, self._zone)
        text = f"Undo this? It was {proposal.status}, and would wait for review again.\n{shown}"
        if len(text) > _LONGEST_QUESTION:
            raise InvalidInput(
                f"It is too long to show here. Tell the owner to run `quoth review undo {proposal.ref}`."
            )
        return ReviewQuestion(proposal, text, _UndoForm, ())

    def undo(self, question: ReviewQuestion, answer: ElicitationResult[Any]) -> str:
        ref = question.proposal.ref
        if not isinstance(answer, AcceptedElicitation) or answer.data.decision != "undo":
            return f"The owner left {ref} as it is."
        self._review().undo(ref, by=_BY)
        return f"The owner undid {ref}, which waits for review again."

    def decide(self, question: ReviewQuestion | None, answer: ElicitationResult[Any]) -> str:
        if question is None:
            return self._finish()
        ref = question.proposal.ref
        if not isinstance(answer, AcceptedElicitation):
            return f"The owner closed the prompt, so {ref} still waits. Do not ask again unless they say so."
        if answer.data.decision != "reject" and (wording := (getattr(answer.data, "wording", None) or "").strip()):
            try:
                self._review().reword(ref, wording)
            except InvalidInput as error:
                return f"The owner's wording was refused, so {ref} still waits: {line_for_model(str(error), 300)}"
        if answer.data.decision == "accept":
            picked = (getattr(answer.data, _field(number)) for number in range(len(question.choices)))
            entities = zip(question.proposal.entities, question.choices, picked, strict=True)
            settled = {entity.name: choices[pick] for entity, choices, pick in entities if pick}
            if len(settled) < len(question.choices):
                return f"The owner did not say who each name is, so {ref} still waits. Call again to ask once more."
            self._review().accept(ref, entities=settled, by=_BY)
            done = "accepted"
        elif answer.data.decision == "reject":
            self._review().reject(ref, by=_BY)
            done = "rejected"
        else:
            self._skipped.add(ref)
            done = "skipped"
        self._counts[done] += 1
        return f"The owner {done} {ref}. Call again for the next."

    def _finish(self) -> str:
        counts = ", ".join(f"{self._counts[done]} {done}" for done in ("accepted", "rejected", "skipped"))
        waiting = len(self._review().list())
        self._skipped.clear()
        self._counts.clear()
        rest = f" Still waiting, skipped or too long to show here: {waiting}. `quoth review` has them." * bool(waiting)
        return f"The review is over: {counts}.{rest}"


def _choices(review: "OwnerReview", entity: Entity) -> dict[str, str | Entity]:
    new = [Entity(entity.name, "person"), Entity(entity.name, "organisation")]
    new.sort(key=lambda each: each.kind != entity.kind)
    known: dict[str, str | Entity] = {choice_text(person): person.ref for person in review.candidates(entity)}
    return known | {f"A new {each.kind}": each for each in new}


def _form(proposal: Proposal, choices: tuple[dict[str, str | Entity], ...]) -> type[BaseModel]:
    """Build the form. Nothing has a default, so that a host which submits an untouched form decides nothing."""
    literal: Any = Literal
    fields: dict[str, Any] = {"decision": (Literal["accept", "skip", "reject"], Field(title="Decision"))}
    if proposal.kind not in ("mention", "change"):
        fields["wording"] = (str | None, Field(None, title="Your own wording, if you want to change it"))
    for number, (entity, offered) in enumerate(zip(proposal.entities, choices, strict=True)):
        title = f"To accept: who is {choice_text(entity)}?"
        fields[_field(number)] = (literal[tuple(offered)] | None, Field(None, title=title))
    return create_model("Review", **fields)


def _field(number: int) -> str:
    return f"who_{number + 1}"


class Insight(BaseModel):
    kind: InsightKind
    ref: str
    quote: Annotated[str, Field(description="Verbatim")]
    text: Annotated[str, Field(description="The fact, name or relation")]
    due: str | None = None
    subject: str | None = None
    object: str | None = None
    organisation: bool = False


def propose_tool(kit: Toolkit, owner: OwnerPrompt | None) -> Callable[..., str]:
    """Build the tool. The SDK fills `question` and `answer` and omits them from the schema, so no agent sets them."""

    @with_tool_errors
    def next_question(action: str, ref: str, context: Context[Any, Any]) -> ReviewQuestion | None:
        if action not in ("review", "undo"):
            return None
        if owner is None or not _can_prompt(context):
            raise InvalidInput(_NO_PROMPT)
        return owner.question() if action == "review" else owner.undo_question(required(action, "ref", ref or None))

    def ask(question: Annotated[ReviewQuestion | None, Resolve(next_question)]) -> Elicit[BaseModel] | None:
        return Elicit(question.text, question.form) if question else None

    @tool(ADDS)
    def propose(
        action: Action,
        question: Annotated[ReviewQuestion | None, Resolve(next_question)],
        answer: Annotated[ElicitationResult[Any], Resolve(ask)],
        insights: list[Insight] | None = None,
        notes: list[str] | None = None,
        old: Annotated[str, Field(description="What text replaces")] = "",
        text: str = "",
        title: str = "",
        parts: Annotated[list[dict[str, Any]] | None, Field(description="title, summary, sections")] = None,
        why: str = "",
        ref: str = "",
        project: str = "",
        page: str = "",
        operations: list[dict[str, Any]] | None = None,
    ) -> str:
        """Queue insights from messages, or a change to `notes` with `why`, for the owner to approve.
        `review` asks the owner about the next one, `undo` to take back `ref`."""
        if action == "review" and owner:
            return owner.decide(question, answer)
        if action == "undo" and owner and question:
            return owner.undo(question, answer)
        if action == "file":
            done = kit.agent().file(ref or None, project=project or None, page=page, operations=operations or ())
            return round_text(done)
        if action == "insights":
            claims = [Claim(**each.model_dump()) for each in required(action, "insights", insights or None)]
            return fates_text(kit.agent().propose(*claims))
        named, reason = required(action, "notes", notes or None), required(action, "why", why or None)
        edit = NoteEdit(operation=action, notes=named, why=reason, old=old, text=text, title=title, parts=parts or ())
        return fates_text(kit.agent().propose(edit))

    return propose


def _can_prompt(context: Context[Any, Any]) -> bool:
    """Whether the client can show a form. One that names no mode can."""
    prompts = context.client_capabilities.elicitation if context.client_capabilities else None
    return prompts is not None and (prompts.form is not None or prompts.url is None)
