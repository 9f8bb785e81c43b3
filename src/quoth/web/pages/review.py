"""Review: one proposal at a time, and the lists of those that were decided."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any, cast

from starlette.responses import Response

from quoth.core.errors import Ambiguous, InvalidInput, NotFound, QuothError, Unsettled
from quoth.core.notes import Stale
from quoth.core.review import STATUSES, Entity, Proposal, Status
from quoth.core.turns import PersonKind
from quoth.derived.review.rewording import current_fields
from quoth.notes.vault.files import ARCHIVE
from quoth.render.review import destination, speakers
from quoth.web.diffs import diff_lines
from quoth.web.pages.texts import CHARACTERS, cited, part
from quoth.web.templating import note_page
from quoth.web.visit import Visit, digest, get, post

_DIFF_LINES = 2000
_MOST_DRAFTS = 10
# A form names so many of the proposals after its own, since deciding can make the next ones stale.
_FOLLOWING = 50
_REFUSALS = (Unsettled, Stale, InvalidInput, Ambiguous)


def review(visit: Visit) -> Response:
    queue, ref = visit.memory.review(visit.space), visit.query.get("ref")
    return _show(visit, queue.get(ref) if ref else None)


def listed(visit: Visit) -> Response:
    status = cast(Status, visit.query.get("status", "pending"))
    proposals = visit.memory.review(visit.space).list(status)
    if status != "pending":
        proposals.sort(key=lambda each: each.decided_at or each.proposed_at, reverse=True)
    return visit.render(
        "proposals.html", part=part(visit, proposals), shown=status, statuses=STATUSES, **_helpers(visit)
    )


def accept(visit: Visit) -> Response:
    queue = visit.memory.review(visit.space)
    proposal = queue.get(visit.field("ref"))
    try:
        _save_wording(visit, proposal)
        queue.accept(proposal.ref, entities=dict(_answers(visit, proposal)))
    except _REFUSALS as error:
        return _show(visit, queue.get(proposal.ref), str(error))
    return _redirect_to_next(visit, proposal)


def reword(visit: Visit) -> Response:
    queue = visit.memory.review(visit.space)
    proposal = queue.get(visit.field("ref"))
    try:
        is_changed = _save_wording(visit, proposal)
    except _REFUSALS as error:
        return _show(visit, queue.get(proposal.ref), str(error))
    notice = "Reworded. It is not accepted yet." if is_changed else "The wording is as it was."
    return visit.redirect("/review", notice, ref=proposal.ref)


def reject(visit: Visit) -> Response:
    queue = visit.memory.review(visit.space)
    proposal = queue.get(visit.field("ref"))
    # From an old tab, rejecting would remove what was accepted since.
    if proposal.status == "accepted":
        return _show(visit, proposal, "This proposal was accepted meanwhile. Undo that first.")
    return _redirect_to_next(visit, queue.reject(proposal.ref))


def undo(visit: Visit) -> Response:
    queue = visit.memory.review(visit.space)
    proposal = queue.get(visit.field("ref"))
    try:
        if proposal.status != "pending":
            queue.undo(proposal.ref)
    except _REFUSALS as error:
        return _show(visit, proposal, str(error))
    return visit.redirect("/review", "Undone. It waits for your decision again.", ref=proposal.ref)


def _show(visit: Visit, proposal: Proposal | None, problem: str | None = None) -> Response:
    queue = visit.memory.review(visit.space)
    pending = queue.list()
    proposal = proposal or (pending[0] if pending and "over" not in visit.query else None)
    refs = [each.ref for each in pending]
    place = refs.index(proposal.ref) + 1 if proposal and proposal.ref in refs else 0
    entities, last = proposal.entities if proposal else (), None
    with suppress(NotFound):
        last = queue.get(visit.query["last"]) if "last" in visit.query else None
    return visit.render(
        "review.html",
        400 if problem else 200,
        proposal=proposal,
        problem=problem,
        last=last if last and last.decided_at else None,
        place=place,
        waiting=len(refs),
        following=refs[place : place + _FOLLOWING],
        cited=cited(visit, (each.message_ref for each in proposal.evidence if not each.quote)) if proposal else {},
        seen=proposal and _fingerprint(proposal),
        fields=current_fields(proposal) if proposal else {},
        drafts=_drafts(visit, proposal) if proposal else {},
        candidates=[queue.candidates(entity) for entity in entities],
        everyone=visit.memory.people.list(space=visit.space) if entities else [],
        diff=part(visit, diff_lines(proposal.diff), _DIFF_LINES) if proposal and proposal.diff else None,
        **_helpers(visit),
    )


def _helpers(visit: Visit) -> dict[str, Any]:
    return {"results": _Results(visit).of, "speakers": speakers, "destination": destination}


class _Results:
    """Links to what accepted proposals made, as far as that still exists."""

    def __init__(self, visit: Visit) -> None:
        self._visit = visit

    def of(self, proposal: Proposal) -> list[tuple[str, str]]:
        """Each link's words and address."""
        found = self._paths(proposal) if proposal.status == "accepted" else ()
        return [(words, self._visit.url(path)) for words, path in found]

    def _paths(self, proposal: Proposal) -> Iterator[tuple[str, str]]:
        result = proposal.result or ""
        if proposal.kind == "task":
            yield "The task", f"/tasks#{result}"
        elif proposal.kind == "preference":
            yield ("Your profile", "/profile") if result else ("People", "/people")
        elif proposal.entities:
            yield from (
                (each.name, f"/people/{ref}") for each, ref in zip(proposal.entities, result.split(), strict=False)
            )
        else:
            paths = proposal.details.get("paths", [result])
            yield from [(path[:-3], note_page(path)) for path in paths if path in self._notes][:_MOST_DRAFTS]
            if any(path.startswith(ARCHIVE) for path in paths):
                yield "Archived notes", "/archive"

    @cached_property
    def _notes(self) -> set[str]:
        try:
            return set(self._visit.memory.vault(self._visit.space).listing().notes)
        except QuothError:  # The decisions are still worth listing.
            return set()


def _fingerprint(proposal: Proposal) -> str:
    return digest(ascii((proposal.summary, proposal.details, proposal.diff)))


def _drafts(visit: Visit, proposal: Proposal) -> dict[str, str]:
    drafts = visit.memory.review(visit.space).drafts(proposal.ref)
    return dict([(path, text) for path, text in drafts.items() if len(text) <= CHARACTERS][:_MOST_DRAFTS])


def _save_wording(visit: Visit, proposal: Proposal) -> bool:
    """Store the fields that were edited, and tell whether there were any."""
    if proposal.status in ("pending", "rejected") and visit.field("seen") not in ("", _fingerprint(proposal)):
        raise InvalidInput("Nothing was saved, because this proposal changed after you opened it. Read it again.")
    queue = visit.memory.review(visit.space)
    fields = {name: visit.field(name) for name, old in current_fields(proposal).items() if _differs(visit, name, old)}
    drafts = enumerate(_drafts(visit, proposal).items())
    notes = {path: visit.field(f"draft{at}") for at, (path, old) in drafts if _differs(visit, f"draft{at}", old)}
    for path, text in notes.items():
        queue.reword(proposal.ref, text, note=path)
    if fields:
        queue.reword(proposal.ref, **fields)
    return bool(fields or notes)


def _differs(visit: Visit, name: str, old: str) -> bool:
    """A page cannot hold every character, so an untouched field may come back changed."""
    sent = old.encode("utf-8", "backslashreplace").decode().replace("\0", "\ufffd")
    return name in visit.form and visit.field(name) != sent.replace("\r\n", "\n").replace("\r", "\n").strip()


def _answers(visit: Visit, proposal: Proposal) -> Iterator[tuple[str, str | Entity]]:
    for number, entity in enumerate(proposal.entities):
        answer: str | Entity = visit.field(f"who{number}")
        if answer == "new":
            answer = Entity(visit.field(f"name{number}"), cast(PersonKind, visit.field(f"kind{number}")))
        elif answer == "other":
            answer = visit.field(f"other{number}")
        if answer:
            yield entity.name, answer


def _redirect_to_next(visit: Visit, decided: Proposal) -> Response:
    """Go to the next proposal that still waits, or to the end of the round."""
    pending, following = {each.ref for each in visit.memory.review(visit.space).list()}, visit.field("next").split()
    ref = next((each for each in following if each in pending), None)
    is_over = ref is None and len(following) < _FOLLOWING
    return visit.redirect("/review", ref=ref, last=decided.ref, over=1 if is_over else None)


ROUTES = [
    get("/review", review),
    get("/review/list", listed),
    *(post(f"/review/{page.__name__}", page) for page in (accept, reword, reject, undo)),
]
