"""The filters of search and of the conversations' list, read from the address.

One that is half typed or wrong is left out with a remark, so that the results stay.
"""

from collections.abc import Mapping, Sequence
from datetime import date, datetime, time, timedelta
from typing import Any, NamedTuple

from quoth.chats.identities import ASSISTANT
from quoth.core.errors import InvalidInput
from quoth.core.names import folded
from quoth.search.dates import parse_bound
from quoth.web.visit import Visit

_MOST_SUGGESTED = 30
_MOST_OFFERED = 6
_DAY = timedelta(days=1)


class Remark(NamedTuple):
    """Words about a filter, with ways on: each a label and the values that it sets."""

    text: str
    offers: Sequence[tuple[str, Mapping[str, str]]] = ()


class PageFilters:
    """`values` is what the form shows, and `given` what the library is asked with."""

    def __init__(self, visit: Visit, names: Sequence[str]) -> None:
        self.catalog = visit.memory.browser(visit.space).catalog
        self.values = {name: value for name in names if (value := visit.query.get(name, "").strip())}
        self.given: dict[str, Any] = dict(self.values)
        self.remarks: list[Remark] = []
        # For a filter that holds a ref: the name that stands for it.
        self.named: dict[str, str] = {}
        self.suggestions = {"author": self._author()}
        if "conversation" in names:
            self.suggestions["conversation"] = self._conversation()
        self._period(visit)
        conversations = self.catalog.conversations()
        self.sources = sorted({each.source for each in conversations})
        self.projects = sorted({each.project for each in conversations if each.project}, key=folded)

    def _author(self) -> list[str]:
        typed = self.given.pop("author", "")
        names = self.catalog.authors(typed)
        if folded(typed) == folded(ASSISTANT):
            self.given["author"] = ASSISTANT
        elif typed and self.catalog.is_author(typed):
            self.given["author"] = typed
            if name := self.catalog.name_of(typed):
                self.named["author"] = name
        elif typed:
            self._complete("author", "Nobody here is called", [(name, name) for name in names])
        return names[:_MOST_SUGGESTED]

    def _conversation(self) -> list[str]:
        typed = self.given.pop("conversation", "")
        found = self.catalog.titled(typed)
        if found and found[0].ref == typed:
            self.given["conversation"], self.named["conversation"] = typed, found[0].title
        elif typed and found and folded(found[0].title) == folded(typed):  # Namesakes are searched together.
            self.given["conversation"] = typed
        elif typed:
            self._complete("conversation", "No title holds", [(each.title, each.ref) for each in found])
        return list(dict.fromkeys(each.title for each in found))[:_MOST_SUGGESTED]

    def _complete(self, key: str, nothing: str, choices: Sequence[tuple[str, str]]) -> None:
        typed = self.values[key][:100]
        if len(choices) == 1:
            self.given[key] = choices[0][1]
        elif choices:
            offers = [(label, {key: value}) for label, value in choices[:_MOST_OFFERED]]
            text = f"“{typed}” fits {len(choices):,} {key}s, so it narrows nothing yet. Type on, or choose:"
            self.remarks.append(Remark(text, offers))
        else:
            self.remarks.append(Remark(f"{nothing} “{typed}”, so that filter is left out."))

    def _period(self, visit: Visit) -> None:
        """The form has the first and the last day. A link may give `before`, the day after the last."""
        since, until = self._day(visit, "since"), self._day(visit, "until")
        if not until and (before := self._day(visit, "before")):
            until = before - _DAY
        self.values |= {name: day.isoformat() for name, day in (("since", since), ("until", until)) if day}
        if since and until and since > until:
            first, last = (f"{day.day} {day:%b %Y}" for day in (since, until))
            swap = ("Swap the dates", {"since": until.isoformat(), "until": since.isoformat()})
            self.remarks.append(Remark(f"The period is reversed, so it is left out: {first} is after {last}.", [swap]))
            return
        bounds = (("since", since), ("before", until and until + _DAY))
        self.given |= {name: datetime.combine(day, time()) for name, day in bounds if day}

    def _day(self, visit: Visit, name: str) -> date | None:
        if not (typed := visit.query.get(name, "").strip()):
            return None
        try:
            day = parse_bound(typed, datetime.now(visit.zone)).date()
        except InvalidInput:
            day = None
        if day and date.min.year < day.year < date.max.year:
            return day
        self.remarks.append(Remark(f"“{typed[:100]}” is not a date, so it is left out."))
        return None
