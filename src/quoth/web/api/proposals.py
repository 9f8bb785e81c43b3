"""Handing things to the owner's review queue."""

from typing import Literal

from pydantic import Field

from quoth.agent import AgentMemory
from quoth.core import insights
from quoth.web.api.operation import ApiOperation, Input, Output


class ApiClaim(Input):
    """What a message shows."""

    kind: insights.InsightKind
    ref: str
    """The message's."""
    quote: str
    """Words copied from the message."""
    text: str
    """The task, preference or decision; the name that is mentioned; or the relation, such as "works at"."""
    due: str | None = None
    subject: str | None = None
    """With `object`, the two ends of a relationship. "I" is whoever wrote the message."""
    object: str | None = None
    organisation: bool = False
    """Whether the name that is mentioned, or the object, is an organisation."""


class Part(Input):
    """One of the notes that a split makes."""

    title: str
    summary: str
    sections: list[str]
    """The headings of the sections that move."""


class ApiNoteEdit(Input):
    operation: Literal["append", "replace", "rename", "archive", "merge", "promote", "split"]
    notes: list[str]
    """Refs or titles. In a merge or a promotion, the first takes in any others."""
    why: str
    text: str = ""
    """To append, or to replace `old`."""
    old: str = ""
    title: str = ""
    """To rename."""
    parts: list[Part] = Field([])


class Propose(Input):
    claims: list[ApiClaim] = Field([])
    note_edits: list[ApiNoteEdit] = Field([])


class ApiFate(Output):
    outcome: Literal["queued", "known", "dropped"]
    ref: str | None
    """The proposal's, unless it was dropped."""
    reason: str | None
    """Why it was dropped. For a known one, its status in the queue."""
    detail: str | None


class Proposed(Output):
    """What became of each, in the order in which they were sent."""

    claims: list[ApiFate]
    note_edits: list[ApiFate]


def propose(agent: AgentMemory, given: Propose) -> Proposed:
    """Put insights and changes to notes in the owner's queue. Only the owner can accept them."""
    claims = [insights.Claim(**each.arguments()) for each in given.claims]
    fates = agent.propose(*claims, *(insights.NoteEdit(**each.model_dump()) for each in given.note_edits))
    return Proposed.model_validate({"claims": fates[: len(claims)], "note_edits": fates[len(claims) :]})


OPERATIONS = [ApiOperation("/propose", propose)]
