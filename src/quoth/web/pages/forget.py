"""Forgetting for good: choose, preview, confirm, and read the report.

The words to forget travel only in the bodies of forms. An address holds refs at most, and between the steps the
server keeps only the report.
"""

import re
from datetime import datetime
from typing import Any

from starlette.responses import Response

from quoth.core.errors import InvalidInput, QuothError
from quoth.core.forget import ForgetPlan
from quoth.search.dates import parse_bound
from quoth.web.failures import HttpFailure
from quoth.web.visit import Visit, get, post
from quoth.web.wording import Names

_REFS = ("messages", "conversation", "person")
_FIELDS = (*_REFS, "senders", "since", "before", "matching", "everything")
_CHANGED = "Nothing was forgotten, because what would go has changed since the preview. Check it again."
_LISTED = 25
_EXCERPT = 300

Chosen = dict[str, str]


def choose(visit: Visit) -> Response:
    """A link from a message, a conversation or a person leads straight to the preview."""
    chosen = {name: value for name in _REFS if (value := visit.query.get(name))}
    return _preview(visit, chosen) if chosen else _page(visit, chosen)


def preview(visit: Visit) -> Response:
    return _preview(visit, _chosen(visit))


def confirm(visit: Visit) -> Response:
    chosen = _chosen(visit)
    try:
        plan = _plan(visit, chosen)
        if visit.field("previewed") != plan.extent:
            return _page(visit, chosen, plan, HttpFailure(409, _CHANGED))
        if visit.field("sure") != (visit.space if plan.selection.everything else "yes"):
            advice = "Type the space's name" if plan.selection.everything else "Tick the box"
            return _page(visit, chosen, plan, HttpFailure(400, f"Nothing was forgotten. {advice} to confirm."))
        forgetting = visit.memory.forgetting(visit.space)
        done = forgetting.carry_out(plan)
    except QuothError as error:
        return _page(visit, chosen, None, HttpFailure.of(error))
    return visit.redirect(f"/forget/report/{visit.reports.add((done, forgetting.erasures))}")


def report(visit: Visit) -> Response:
    """A report names notes and conversations, so it is not shown after a later erasure."""
    done, erasures = visit.reports.get(visit.path["key"]) or (None, 0)
    if done and (done.space, erasures) != (visit.space, visit.memory.forgetting(visit.space).erasures):
        done = None
    if done is None:
        return visit.redirect("/forget", "That report is no longer kept. What it listed stays forgotten.")
    return visit.render("forget/report.html", report=done)


def _preview(visit: Visit, chosen: Chosen) -> Response:
    try:
        return _page(visit, chosen, _plan(visit, chosen))
    except QuothError as error:
        return _page(visit, chosen, None, HttpFailure.of(error))


def _page(visit: Visit, chosen: Chosen, plan: ForgetPlan | None = None, failure: HttpFailure | None = None) -> Response:
    return visit.render(
        "forget/choose.html",
        failure=failure,
        chosen=chosen,
        plan=plan,
        names=Names(visit),
        listed=_listed(visit),
        excerpt=lambda text: _excerpt(text, chosen.get("matching", "")),
        is_unfinished=visit.memory.forgetting(visit.space).is_unfinished,
    )


def _chosen(visit: Visit) -> Chosen:
    return {name: value for name in _FIELDS if (value := visit.field(name))}


def _plan(visit: Visit, chosen: Chosen) -> ForgetPlan:
    if not chosen:
        raise InvalidInput("Fill in at least one field.")
    now = datetime.now(visit.zone)
    bounds: dict[str, Any] = {name: parse_bound(chosen[name], now) for name in ("since", "before") if name in chosen}
    return visit.memory.forgetting(visit.space).plan(
        messages=re.findall(r"[^\s,]+", chosen.get("messages", "")),
        conversations=[chosen["conversation"]] if "conversation" in chosen else [],
        people=[chosen["person"], *chosen.get("senders", "").split()] if "person" in chosen else [],
        matching=chosen.get("matching"),
        everything="everything" in chosen,
        sample=_listed(visit),
        **bounds,
    )


def _listed(visit: Visit) -> range:
    """The messages on this page of the preview. Paging is by form too, since it needs the words."""
    start = int(asked[:9]) if (asked := visit.field("from")).isdecimal() else 0
    return range(start, start + _LISTED)


def _excerpt(text: str, words: str) -> str:
    """The part of a long message that shows why it goes."""
    found = re.search(r"\s+".join(map(re.escape, words.split())), text, re.IGNORECASE)
    start = max(found.start() - _EXCERPT // 3, 0) if found and found.end() > _EXCERPT else 0
    return "…" * bool(start) + text[start : start + _EXCERPT] + "…" * (len(text) > start + _EXCERPT)


ROUTES = [
    get("/forget", choose),
    post("/forget/preview", preview),
    post("/forget/confirm", confirm),
    get("/forget/report/{key}", report),
]
