"""Asking the configured model, page by page."""

from collections.abc import Iterable, Iterator
from datetime import tzinfo

from pydantic import BaseModel, Field

from quoth.context.insights import INSTRUCTIONS
from quoth.llm import Run, pages
from quoth.model.insights import Claim, InsightKind
from quoth.model.records import Message


class _Insight(BaseModel):
    n: int
    quote: str
    kind: InsightKind
    text: str
    due: str | None = None
    subject: str | None = None
    object: str | None = None
    organisation: bool | None = None


class _Answer(BaseModel):
    # A small model, left unbounded, repeats itself until it is cut off.
    insights: list[_Insight] = Field(json_schema_extra={"maxItems": 20})


def room_in(run: Run) -> int:
    return run.room(_Answer, INSTRUCTIONS)


def claims_of_model(
    run: Run, messages: Iterable[Message], room: int, zone: tzinfo
) -> Iterator[tuple[Claim, Message | None]]:
    """Each claim with the message that it cites, or None if that was not on its page."""
    for page in pages((each for each in messages if each.kind == "message"), room, zone, numbered=True):
        answer = run.ask(_Answer, INSTRUCTIONS, page.text, name=page.name, sources=page.messages)
        for insight in answer.insights if answer else ():
            message = page.cited(insight.n)
            said = insight.model_dump(exclude={"n"}, exclude_none=True)
            yield Claim(ref=message.ref if message else "", **said), message
