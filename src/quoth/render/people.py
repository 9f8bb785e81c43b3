"""A person's page, without its quotes: for a terminal and for a model."""

from collections.abc import Iterator
from datetime import datetime, tzinfo
from itertools import islice

from quoth.core.hits import PersonPage
from quoth.core.review import Task, Testimony
from quoth.render.markup import element, line_for_model, masked_line
from quoth.render.plain import body, clock, fitting, header, label, quarters, tokens

_FACT_LENGTH = 200
_TALKS = 3
_FACTS_OF_A_KIND = 10
_HEADINGS = {
    "relationship": "Relationships",
    "preference": "Preferences",
    "their-promise": "They promised",
    "owners-promise": "You promised",
    "mention": "Mentioned in",
}
_UNCONFIRMED = "not confirmed to be one person"


def page_text(page: PersonPage, zone: tzinfo) -> str:
    """The whole page, for a terminal."""
    quotes = (f"{header(hit, zone, label(hit.title), hit.ref)}\n{body(hit.text, hit.passage)}" for hit in page.quotes)
    sections = [*_sections(page, zone, None), "\n".join(["In their words", *quotes]) * bool(page.quotes)]
    return "\n\n".join(filter(None, sections))


def overview_text(page: PersonPage, zone: tzinfo, budget: int | None) -> str:
    """The page above the hits of a search, which are its quotes."""
    sections = [f"{section}\n\n" for section in _sections(page, zone, _FACTS_OF_A_KIND)]
    return "".join(sections if budget is None else fitting(sections, budget))


def overview_for_model(page: PersonPage, zone: tzinfo, budget: int) -> str:
    """The same in at most `budget` tokens. What does not fit is counted."""
    lines = [
        element(kind, line_for_model(text, _FACT_LENGTH), date=_day(said.time, zone), ref=said.message_ref) + "\n"
        for kind in _HEADINGS
        for text, said in islice(_facts(page, kind), _FACTS_OF_A_KIND)
    ]
    talks = [
        element("talked", in_=masked_line(each.title, 48), source=each.source, time=_days(each.start, each.end, zone))
        + "\n"
        for each in page.talks[:_TALKS]
    ]
    lines = [*talks[:1], *lines, *talks[1:]]
    count = len(talks) + sum(1 for kind in _HEADINGS for _ in _facts(page, kind))

    def whole(shown: list[str]) -> str:
        about = {
            "name": page.name,
            "owner": bool(page.person and page.person.owner),
            "identity": not page.person and _UNCONFIRMED,
            "wrote": _activity(page, zone),
            "left_out": count - len(shown) or None,
        }
        return element("person", "\n" + "".join(shown) if shown else None, **about) + "\n"

    shown = list(fitting(lines, budget - tokens(whole([])) - tokens("</person>\n")))
    return whole(shown) if quarters(whole(shown)) <= 4 * budget else ""


def _sections(page: PersonPage, zone: tzinfo, most: int | None) -> Iterator[str]:
    person = page.person
    standing = f"{'owner' if person.owner else person.kind}, {person.ref}" if person else f"sender, {_UNCONFIRMED}"
    talks = [
        f"  {_days(each.start, each.end, zone)} · {label(each.title)} · {label(each.source)} · {each.conversation_ref}"
        for each in page.talks[: _TALKS if most else _FACTS_OF_A_KIND]
    ]
    talks += [f"  and {more:,} earlier"] if (more := len(page.talks) - len(talks)) else []
    yield "\n".join(filter(None, [f"{label(page.name)} ({standing})", _activity(page, zone), *talks]))
    for kind, heading in _HEADINGS.items():
        lines = [
            "  " + " · ".join(filter(None, [_day(said.time, zone), label(text, _FACT_LENGTH), said.message_ref]))
            for text, said in _facts(page, kind)
        ]
        if lines:
            shown = lines[:most]
            yield "\n".join([heading, *shown, *[f"  and {len(lines) - len(shown):,} more"] * (shown != lines)])


def _facts(page: PersonPage, kind: str) -> Iterator[tuple[str, Testimony]]:
    for link in (each for each in page.links if each.kind == kind):
        yield link.subject if kind == "mention" else f"{link.subject} {link.relation} {link.object}", link.evidence
    if kind == "preference":
        yield from ((each.value, each.evidence) for each in page.preferences)
    tasks = {"their-promise": page.promised, "owners-promise": page.owed}.get(kind, ())
    yield from ((_task(each), each.evidence) for each in tasks)


def _task(task: Task) -> str:
    due = str(task.due_date or task.due or "")
    return f"{task.text} (due {due})" if due not in task.text else task.text


def _activity(page: PersonPage, zone: tzinfo) -> str:
    if not page.talks:
        return ""
    messages, talks = sum(each.messages for each in page.talks), len(page.talks)
    start = min((each.start for each in page.talks if each.start), default=None)
    counts = f"{messages:,} message{'s' * (messages != 1)} in {talks:,} conversation{'s' * (talks != 1)}"
    return ", ".join(filter(None, [counts, _days(start, page.talks[0].end, zone)]))


def _day(time: datetime | None, zone: tzinfo) -> str:
    return clock(time, zone)[:10]


def _days(start: datetime | None, end: datetime | None, zone: tzinfo) -> str:
    return " to ".join(dict.fromkeys(filter(None, [_day(start, zone), _day(end, zone)])))
