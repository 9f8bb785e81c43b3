"""Review: one proposal at a time."""

from collections.abc import Iterator
from typing import cast

from starlette.responses import Response

from quoth.core.errors import Ambiguous, InvalidInput, Unsettled
from quoth.core.notes import Stale
from quoth.core.review import STATUSES, Entity, Proposal, Status
from quoth.core.turns import PersonKind
from quoth.render.escape import printable
from quoth.render.plain import label
from quoth.web.pages.texts import part
from quoth.web.visit import Visit, get, post

_DIFF_LINES = 2000
_LINE_KINDS = {"+": "added", "-": "removed", "@": "place"}


def review(visit: Visit) -> Response:
    queue, ref = visit.memory.review(visit.space), visit.query.get("ref")
    return _show(visit, queue.get(ref) if ref else None)


def listed(visit: Visit) -> Response:
    status = cast(Status, visit.query.get("status", "pending"))
    proposals = visit.memory.review(visit.space).list(status)
    ordered = proposals if status == "pending" else proposals[::-1]
    return visit.render("proposals.html", part=part(visit, ordered), shown=status, statuses=STATUSES)


def accept(visit: Visit) -> Response:
    queue = visit.memory.review(visit.space)
    proposal = queue.get(visit.field("ref"))
    try:
        accepted = queue.accept(proposal.ref, entities=dict(_answers(visit, proposal)))
    except (Unsettled, Stale, InvalidInput, Ambiguous) as error:
        return _show(visit, queue.get(proposal.ref), str(error))
    return _redirect_to_next(
        visit, f"Accepted: {label(accepted.summary)}" + (f"\n{accepted.notice}" if accepted.notice else "")
    )


def reject(visit: Visit) -> Response:
    rejected = visit.memory.review(visit.space).reject(visit.field("ref"))
    return _redirect_to_next(visit, f"Rejected: {label(rejected.summary)}")


def _show(visit: Visit, proposal: Proposal | None, problem: str | None = None) -> Response:
    queue = visit.memory.review(visit.space)
    pending = queue.list()
    proposal = proposal or next(iter(pending), None)
    refs = [each.ref for each in pending]
    place = refs.index(proposal.ref) + 1 if proposal and proposal.ref in refs else 0
    entities = proposal.entities if proposal else ()
    return visit.render(
        "review.html",
        400 if problem else 200,
        proposal=proposal,
        problem=problem,
        place=place,
        waiting=len(refs),
        following=next(iter(refs[place:] + refs[: max(place - 1, 0)]), None),
        candidates=[queue.candidates(entity) for entity in entities],
        everyone=visit.memory.people.list(space=visit.space) if entities else [],
        diff=part(visit, _diff_lines(proposal.diff), _DIFF_LINES) if proposal and proposal.diff else None,
    )


def _answers(visit: Visit, proposal: Proposal) -> Iterator[tuple[str, str | Entity]]:
    for number, entity in enumerate(proposal.entities):
        answer: str | Entity = visit.field(f"who{number}")
        if answer == "new":
            answer = Entity(visit.field(f"name{number}"), cast(PersonKind, visit.field(f"kind{number}")))
        elif answer == "other":
            answer = visit.field(f"other{number}")
        if answer:
            yield entity.name, answer


def _redirect_to_next(visit: Visit, notice: str) -> Response:
    """Go to the next proposal, unless that one was decided meanwhile."""
    pending = (each.ref for each in visit.memory.review(visit.space).list())
    return visit.redirect("/review", notice, ref=visit.field("next") if visit.field("next") in pending else None)


def _diff_lines(diff: str) -> list[tuple[str, str]]:
    """Split a diff into lines. Direction marks are spelled out: what is approved must read as it will be written."""
    lines = printable(diff).removesuffix("\n").split("\n")
    kinds = [_LINE_KINDS.get(line[:1], "") for line in lines]
    for number, line in enumerate(lines[:-2]):
        if line.startswith("--- ") and lines[number + 1].startswith("+++ ") and lines[number + 2].startswith("@@"):
            kinds[number : number + 2] = ["heading", "heading"]
    return list(zip(kinds, lines, strict=True))


ROUTES = [
    get("/review", review),
    get("/review/list", listed),
    post("/review/accept", accept),
    post("/review/reject", reject),
]
