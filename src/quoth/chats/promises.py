"""Whose a task is, and the day on which it is due. The cues for whose it is are English."""

import re
from calendar import monthrange
from collections.abc import Collection
from dataclasses import replace
from datetime import date, datetime, timedelta, timezone, tzinfo
from typing import Any

from quoth.core.names import folded
from quoth.core.records import Message
from quoth.core.review import ME, Proposal
from quoth.store import Store
from quoth.text.cues import CLAUSE, NAME, OPENING, POINTER

# Asked of somebody whom the message does not name.
SOMEONE = "someone else"
_OWN = re.compile(
    r"(?i)\b(?:(?:i|we)(?:'ll|'m|'re|'ve| (?:\w+ )?(?:will|shall|am|are|need|have|must|promise))|remind me)\b"
)
_VERB_FIRST = (
    "reply|talk|speak|write|remember|go|get|try|move|switch|migrate|upgrade|report|respond|send|push|deploy|add"
)
_NAMED = (
    re.compile(rf"(?i){CLAUSE}@?(?P<name>{NAME})(?:'ll| will| needs to| has to| must| is going to| agreed to) "),
    re.compile(
        rf"(?i){OPENING}(?:[\w -]{{1,20}}: )?(?!(?:{_VERB_FIRST})\b)(?P<name>{NAME}) to "
        rf"(?!the\b|an?\b|{POINTER})(?-i:[a-z])"
    ),
    re.compile(rf"(?i){OPENING}@?(?P<name>{NAME})[,:]? (?:please|(?:can|could|would|will) you|don't forget)\b"),
)
_NO_NAME = re.compile(r"(?i)to-?do|action|next step|reminder|note")
_REQUEST = re.compile(r"(?i)\b(?:please|(?:can|could|would|will) you|you (?:need to|have to|must|should))\b")

_LEAD = re.compile(r"(?i)^(?:(?:by|before|on|due|until|till|for|the) )+")
_NUMBERS = ["a", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
_AHEAD = re.compile(rf"(?i)(?:with)?in (\d{{1,3}}|{'|'.join(_NUMBERS)}) (day|week)s?\b")
_END_OF = re.compile(r"(?i)end of (?:the |this )?(day|week|month|quarter|year)$|eo([dwm])$")
_CLOCK = re.compile(r"(?i)(?:\d{1,2}(?::\d\d)? ?[ap]m|\d{1,2}:\d\d|noon|midnight)$")
_DAY_OF_MONTH = re.compile(r"(?i)(\d{1,2})(?:st|nd|rd|th)$")
_PAST = re.compile(r"(?i)\b(?:yesterday|last|ago)\b")
_NEAR = re.compile(
    r"(?<![\w`/.\"“'-])(?<!\bthe )(?<!\ba )(?:(?P<lead>(?i:by|before|until|till|for|from|of|due|after)) )??"
    # With a capital inside a sentence, it is part of a name.
    r"(?P<day>(?:the )?day after tomorrow|(?:t|^T)o(?:morrow|day|night))(?: (?P<part>morning|afternoon|evening|night))?"
    r"(?![\w'’`/-])"
)


def said_at(message: Message, zone: tzinfo) -> datetime | None:
    """The time on its author's clock, from which "tomorrow" counts."""
    return message.time and message.time.astimezone(zone if message.offset is None else timezone(message.offset))


def due_date(due: str | None, said: datetime | None) -> str | None:
    """The last day that words such as "by Friday" allow, in ISO form. None if they name no one day or period."""
    if not due or not said:
        return None
    try:
        day = _day(_LEAD.sub("", due.strip()), said)
    except (ValueError, OverflowError):  # No such day.
        return None
    return day.isoformat() if day else None


def _day(words: str, said: datetime) -> date | None:
    from quoth.search.dates import read_dates  # It loads the search engine.

    today = said.date()
    if found := _AHEAD.match(words):
        number = int(found[1]) if found[1].isdecimal() else max(_NUMBERS.index(found[1].lower()), 1)
        return today + timedelta(days=number * (7 if found[2].lower() == "week" else 1))
    if found := _END_OF.match(words):
        return _end_of((found[1] or found[2])[0].lower(), today)
    if found := _DAY_OF_MONTH.match(words):
        month = today if int(found[1]) >= today.day else _end_of("m", today) + timedelta(days=1)
        return month.replace(day=int(found[1]))
    if _CLOCK.match(words):
        return today
    if len(spans := read_dates(words, said)) != 1:
        return None
    # The reader serves questions about the past, and a promise looks ahead.
    span = spans[0].in_year(spans[0].start.year + 1) if spans[0].recurring and spans[0].end <= said else spans[0]
    last = max(span.start.date(), span.end.date() - timedelta(days=1))
    is_weekday = span.relative and today - timedelta(weeks=1) < last < today and not _PAST.search(words)
    return last + timedelta(weeks=1) if is_weekday else last


def _end_of(unit: str, today: date) -> date:
    if unit in "dw":
        return today + timedelta(days=max(4 - today.weekday(), 0) if unit == "w" else 0)
    month = {"m": today.month, "q": (today.month + 2) // 3 * 3, "y": 12}[unit]
    return date(today.year, month, monthrange(today.year, month)[1])


def near_day(text: str) -> str | None:
    """The first "today" or "tomorrow" in a text."""
    return found[0] if (found := _NEAR.search(text)) else None


def dated(text: str, said: datetime | None) -> str:
    """The text with a date in place of "today" and "tomorrow", which are wrong when it is next read."""

    def spelled(found: re.Match[str]) -> str:
        if not (day := due_date(found["day"], said)):
            return found[0]
        part = found["part"] or ("evening" if found["day"].lower() == "tonight" else None)
        return f"{found['lead'] or ('on' if found.start() else 'On')} {day}" + (f" ({part})" if part else "")

    return _NEAR.sub(spelled, text)


def assignee(store: Store, space_id: int, message: Message, quote: str) -> str | None:
    """Who is to do what a quote says. None is whoever wrote it, since they may be linked to a person later."""
    words = quote.replace("’", "'")
    if _OWN.search(words):
        return None
    for cue in _NAMED:
        if (found := cue.search(words)) and not _NO_NAME.match(found["name"]):
            return found["name"]
    if message.role != "human" or not _REQUEST.search(words):
        return None
    place = store.messages.place(space_id, message.ref)
    others = store.handles.names_in(place.conversation_id) - {message.author} if place else set()
    return others.pop() if len(others) == 1 else SOMEONE


def load(store: Store, space_id: int, ids: Collection[int], zone: tzinfo) -> dict[int, Proposal]:
    """Proposals, in which a task's `who` is a name or ME, as people are linked now."""
    proposals = store.proposals.load(space_id, ids)
    if not any(each.kind == "task" for each in proposals.values()):
        return proposals
    owner = _owners_names(store, space_id)

    def details(task: Proposal) -> dict[str, Any]:
        said, stored = task.evidence[0], task.details
        who = stored.get("who") or (ME if said.by_owner or said.author == "assistant" else said.author or SOMEONE)
        local = said.time and said.time.astimezone(zone)
        day = stored["due_date"] if "due_date" in stored else due_date(stored["due"], local)
        return {**stored, "who": ME if stored.get("who") and folded(who) in owner else who, "due_date": day}

    return {id: replace(each, details=details(each)) if each.kind == "task" else each for id, each in proposals.items()}


def _owners_names(store: Store, space_id: int) -> set[str]:
    """A first name alone counts unless another confirmed person has it too."""
    people = store.people.names(space_id)
    taken = {word for each in people if not each.owner for word in folded(each.name).split()[:1]}
    names = {ME}
    for owner in (each for each in people if each.owner):
        handles = store.handles.load(space_id, owner.handle_ids).values() if owner.handle_ids else ()
        names |= {folded(name) for name in (owner.name, *(each.name for each in handles)) if name}
        names |= set(folded(owner.name).split()[:1]) - taken
    return names
