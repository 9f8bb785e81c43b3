"""Starting insights, summaries or the curator: the choice, its estimate, the progress and the report."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import cast

from starlette.responses import Response

from quoth.core.errors import InvalidInput, NotFound, QuothError
from quoth.core.llm import Estimate
from quoth.core.notes import FilingEstimate
from quoth.core.records import Progress
from quoth.llm.endpoint import configured
from quoth.memory import Memory
from quoth.web.failures import HttpFailure
from quoth.web.runs import Report, Run, Runs
from quoth.web.visit import Visit, get, post
from quoth.web.wording import Names

_JOBS = ("insights", "summaries", "curator")
_CHOICE = ("job", "conversation", "project")
_CONVERSATIONS_OFFERED = 300
_LONGEST_NUMBER = 12


def choose(visit: Visit, failure: HttpFailure | None = None) -> Response:
    chosen, estimate, conversations = _chosen(visit), None, visit.memory.conversations
    try:
        estimate = _estimate(visit, chosen) if chosen["job"] and not failure else None
    except QuothError as error:
        failure = HttpFailure.of(error)
    listed = conversations.list(space=visit.space)
    return visit.render(
        "runs/choose.html",
        failure=failure,
        chosen=chosen,
        estimate=estimate,
        endpoint=estimate and configured(visit.memory.settings),
        conversations=[
            each for at, each in enumerate(listed) if at < _CONVERSATIONS_OFFERED or each.ref == chosen["conversation"]
        ],
        projects=conversations.projects(space=visit.space),
        latest=_runs(visit).latest(visit.space),
    )


def start(visit: Visit) -> Response:
    chosen, cap = _chosen(visit), visit.field("max_tokens")
    if not chosen["job"] or (cap and not (cap.isdecimal() and len(cap) <= _LONGEST_NUMBER and int(cap))):
        return choose(visit, HttpFailure.of(InvalidInput("Choose what to make, and a number of tokens above 0.")))
    work = partial(_work, visit.memory, visit.space, chosen, int(cap) if cap else None)
    wanted = Run(chosen, visit.memory.forgetting(visit.space).erasures, work)
    run = _runs(visit).start(visit.space, wanted)
    return visit.redirect(f"/runs/{run.id}", None if run is wanted else "This was under way, so no other was started.")


def show(visit: Visit) -> Response:
    run = _run(visit)
    # A report quotes messages, so it is not shown after an erasure.
    if run is None or (not run.is_running and run.erasures != visit.memory.forgetting(visit.space).erasures):
        return visit.redirect("/runs", "That report is no longer kept. What the run made is stored.")
    conversation, project = run.chosen["conversation"], run.chosen["project"]
    subject = Names(visit).of(conversation) if conversation else project or "All conversations"
    is_running, summarized = run.is_running, []
    if run.chosen["job"] == "summaries" and not is_running:
        with suppress(NotFound):  # The conversation may be in the trash by now.
            latest = visit.memory.sessions.list(conversation or None, space=visit.space, project=project or None)
            summarized = [each for each in latest if each.chunks]
    return visit.render("runs/run.html", run=run, is_running=is_running, subject=subject, summarized=summarized)


def progress(visit: Visit) -> Response:
    """For the page's script. No content means that the run is over."""
    run = _run(visit)
    return visit.render("runs/progress.html", run=run) if run and run.is_running else Response(status_code=204)


def stop(visit: Visit) -> Response:
    if run := _run(visit):
        run.stopping.set()
    return visit.redirect(f"/runs/{run.id}" if run else "/runs")


def _runs(visit: Visit) -> Runs:
    return cast(Runs, visit.request.app.state.runs)


def _run(visit: Visit) -> Run | None:
    run = _runs(visit).latest(visit.space)
    return run if run and run.id == visit.path["id"] else None


def _chosen(visit: Visit) -> dict[str, str]:
    """One list offers conversations and projects, so its value, `of`, says which of the two it names."""
    chosen = {name: visit.field(name) or visit.query.get(name, "") for name in _CHOICE}
    kind, _, name = visit.query.get("of", "").partition(":")
    if kind in _CHOICE[1:]:
        chosen[kind] = name
    if chosen["conversation"]:
        chosen["project"] = ""
    return chosen | {"job": chosen["job"] if chosen["job"] in _JOBS else ""}


def _estimate(visit: Visit, chosen: dict[str, str]) -> Estimate | FilingEstimate:
    memory, name, project = visit.memory, chosen["conversation"] or None, chosen["project"] or None
    if chosen["job"] == "insights":
        return memory.insights(visit.space).estimate(name, project=project)
    if chosen["job"] == "summaries":
        return memory.summaries(visit.space).estimate(name, project=project)
    return memory.curator(visit.space).estimate(name, project=project)


def _work(
    memory: Memory, space: str, chosen: dict[str, str], cap: int | None, progress: Callable[[Progress], None]
) -> Report:
    name, project = chosen["conversation"] or None, chosen["project"] or None
    if chosen["job"] == "insights":
        return memory.insights(space).run(name, all=not name, project=project, max_tokens=cap, progress=progress)
    if chosen["job"] == "curator":
        return memory.curator(space).curate(name, all=not name, project=project, max_tokens=cap, progress=progress)
    done = memory.summaries(space).run(name, project=project, max_tokens=cap, progress=progress)
    for step in memory.indexes.catch_up([space], False) if done.chunks and done.usage.model else ():
        progress(step)
    return done


ROUTES = [
    get("/runs", choose),
    post("/runs/start", start),
    get("/runs/{id}", show),
    get("/runs/{id}/progress", progress),
    post("/runs/{id}/stop", stop),
]
