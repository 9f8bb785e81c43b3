"""Proposing, and putting a waiting proposal to the owner."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from mcp.server.elicitation import ElicitationResult
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.resolve import Elicit, Resolve
from pydantic import BaseModel, Field

from quoth.context.insights import fates_text
from quoth.mcp.kit import ADDS, Toolkit, explaining, needed, tool
from quoth.mcp.owner_prompt import OwnerPrompt, Question
from quoth.model.errors import InvalidInput
from quoth.model.insights import Claim, InsightKind, NoteEdit

Action = Literal["insights", "review", "append", "replace", "rename", "merge", "split", "promote", "archive"]

_NO_PROMPT = "The owner cannot be asked through this connection. Tell them to run `quoth review`."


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
    """The SDK fills `question` and `answer` itself and leaves them out of the schema, so no argument can set them."""

    @explaining
    def next_question(action: str, context: Context[Any, Any]) -> Question | None:
        if action != "review":
            return None
        if owner is None or not _can_prompt(context):
            raise InvalidInput(_NO_PROMPT)
        return owner.question()

    def ask(question: Annotated[Question | None, Resolve(next_question)]) -> Elicit[BaseModel] | None:
        return Elicit(question.text, question.form) if question else None

    @tool(ADDS)
    def propose(
        action: Action,
        question: Annotated[Question | None, Resolve(next_question)],
        answer: Annotated[ElicitationResult[Any], Resolve(ask)],
        insights: list[Insight] | None = None,
        notes: list[str] | None = None,
        old: Annotated[str, Field(description="What text replaces")] = "",
        text: str = "",
        title: str = "",
        parts: Annotated[list[dict[str, Any]] | None, Field(description="title, summary, sections")] = None,
        why: str = "",
    ) -> str:
        """Queue insights from messages, or a change to `notes` with `why`, for the owner to approve.
        `review` asks the owner about the next one."""
        if action == "review" and owner:
            return owner.decide(question, answer)
        if action == "insights":
            claims = [Claim(**each.model_dump()) for each in needed(action, "insights", insights or None)]
            return fates_text(kit.agent().propose(*claims))
        named, reason = needed(action, "notes", notes or None), needed(action, "why", why or None)
        edit = NoteEdit(operation=action, notes=named, why=reason, old=old, text=text, title=title, parts=parts or ())
        return fates_text(kit.agent().propose(edit))

    return propose


def _can_prompt(context: Context[Any, Any]) -> bool:
    """A client that names no mode means forms."""
    prompts = context.client_capabilities.elicitation if context.client_capabilities else None
    return prompts is not None and (prompts.form is not None or prompts.url is None)
