"""Forgetting for good: choose, preview, confirm, and read the report.

The words to forget travel only in the bodies of forms. An address holds refs at most, or the key of a preview
that the server keeps until something is erased.
"""

import re
from datetime import datetime
from typing import Any, cast

from starlette.responses import Response

from quoth.chats.identities import ASSISTANT, YOU
from quoth.core.errors import InvalidInput, QuothError
from quoth.core.forget import ForgetPlan
from quoth.search.dates import parse_bound
from quoth.web.failures import HttpFailure
from quoth.web.pages.texts import whole_number
from quoth.web.previews import Preview, Previews
from quoth.web.visit import Visit, get, post
from quoth.web.wording import Names

_REFS = ("messages", "conversation", "person")
_FIELDS = (*_REFS, "senders", "since", "before", "matching", "everything")
_CHANGED = "Nothing was forgotten, because what would go has changed since the preview. Check it again."
_LISTED = 25
_EXCERPT = 300
_MOST_SUGGESTED = 2000

Chosen = dict[str, str]


def choose(visit: Visit) -> Response:
    """A link from a message, a conversation or a person leads straight to the preview."""
    chosen = {name: value for name in _REFS if (value := visit.query.get(name))}
    return _preview(visit, chosen) if chosen else _page(visit, chosen)


def preview(visit: Visit) -> Response:
    return _to_preview(visit, _chosen(visit))


def previewed(visit: Visit) -> Response:
    _previews(visit).tidy()
    kept = _previews(visit).get(visit.path["key"])
    if kept is None or kept.space != visit.space:
        return visit.redirect("/forget", "That preview is no longer kept.")
    return _preview(visit, kept.chosen, kept.refusal)


def confirm(visit: Visit) -> Response:
    chosen = _chosen(visit)
    try:
        plan = _plan(visit, chosen)
        if visit.field("previewed") != plan.extent:
            return _to_preview(visit, chosen, HttpFailure(409, _CHANGED))
        if visit.field("sure") != (visit.space if plan.selection.everything else "yes"):
            advice = "Type the space's name" if plan.selection.everything else "Tick the box"
            return _to_preview(visit, chosen, HttpFailure(400, f"Nothing was forgotten. {advice} to confirm."))
        # Those of other spaces too, since they may hold the same words.
        _previews(visit).clear()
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


def _previews(visit: Visit) -> Previews:
    return cast(Previews, visit.request.app.state.previews)


def _to_preview(visit: Visit, chosen: Chosen, refusal: HttpFailure | None = None) -> Response:
    key = _previews(visit).add(Preview(visit.space, chosen, visit.memory.forgetting(visit.space).erasures, refusal))
    return visit.redirect(f"/forget/preview/{key}")


def _preview(visit: Visit, chosen: Chosen, refusal: HttpFailure | None = None) -> Response:
    try:
        return _page(visit, chosen, _plan(visit, chosen), refusal)
    except QuothError as error:
        return _page(visit, chosen, None, HttpFailure.of(error))


def _page(visit: Visit, chosen: Chosen, plan: ForgetPlan | None = None, failure: HttpFailure | None = None) -> Response:
    return visit.render(
        "forget/choose.html",
        failure=failure,
        chosen=chosen,
        plan=plan,
        names=Names(visit),
        suggestions=_suggestions(visit),
        listed=_listed(visit),
        excerpt=lambda text: _excerpt(text, chosen.get("matching", "")),
        is_unfinished=visit.memory.forgetting(visit.space).is_unfinished,
    )


def _suggestions(visit: Visit) -> dict[str, list[str]]:
    """The browser narrows them. To ask as one types, as Search does, would put the words in an address."""
    catalog = visit.memory.browser(visit.space).catalog
    titles = list(dict.fromkeys(each.title for each in catalog.conversations()))
    names = [each for each in catalog.authors() if each not in (YOU, ASSISTANT)]  # These are roles, and nobody's name.
    return {"conversation": titles[:_MOST_SUGGESTED], "person": names[:_MOST_SUGGESTED]}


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
    """The messages on this page of the preview."""
    start = whole_number(visit, "from", 0)
    return range(start, start + _LISTED)


def _excerpt(text: str, words: str) -> str:
    """The part of a long message that shows why it goes."""
    found = re.search(r"\s+".join(map(re.escape, words.split())), text, re.IGNORECASE)
    start = max(found.start() - _EXCERPT // 3, 0) if found and found.end() > _EXCERPT else 0
    return "…" * bool(start) + text[start : start + _EXCERPT] + "…" * (len(text) > start + _EXCERPT)


ROUTES = [
    get("/forget", choose),
    post("/forget/preview", preview),
    get("/forget/preview/{key}", previewed),
    post("/forget/confirm", confirm),
    get("/forget/report/{key}", report),
]
