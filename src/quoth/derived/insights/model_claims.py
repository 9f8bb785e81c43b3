"""Claims from the configured model, asked for page by page."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import tzinfo

from pydantic import BaseModel, Field

from quoth.core.insights import Claim, InsightKind
from quoth.core.llm import Estimate
from quoth.core.records import Message
from quoth.llm import ModelRun, Page, pages
from quoth.render.prompts import INSIGHT_INSTRUCTIONS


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


def page_room(run: ModelRun) -> int:
    """How many tokens of messages fit in one request."""
    return run.room(_Answer, INSIGHT_INSTRUCTIONS)


def estimate_claims(run: ModelRun, conversations: Sequence[Iterable[Message]], zone: tzinfo) -> Estimate:
    paged = (page for messages in conversations for page in _pages(messages, page_room(run), zone))
    return run.estimate(_Answer, INSIGHT_INSTRUCTIONS, paged, len(conversations))


def _pages(messages: Iterable[Message], room: int, zone: tzinfo) -> Iterator[Page]:
    return pages((each for each in messages if each.kind == "message"), room, zone, numbered=True)


def claims_of_model(
    run: ModelRun, messages: Iterable[Message], room: int, zone: tzinfo
) -> Iterator[tuple[Claim, Message | None]]:
    """Each claim with the message that it cites, or None if that was not on its page."""
    for page in _pages(messages, room, zone):
        answer = run.ask(_Answer, INSIGHT_INSTRUCTIONS, page.text, name=page.name, sources=page.messages)
        for insight in answer.insights if answer else ():
            message = page.cited(insight.n)
            said = insight.model_dump(exclude={"n"}, exclude_none=True)
            yield Claim(ref=message.ref if message else "", **said), message
