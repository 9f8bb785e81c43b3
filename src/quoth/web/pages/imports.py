"""Import: drop an export, see the preview, answer its questions, watch it run."""

from functools import cache
from zoneinfo import available_timezones

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from quoth.core.names import checked_space
from quoth.ingest.import_job import describe_problem
from quoth.ingest.markers.filter import forgotten_count
from quoth.sources.registry import each_source
from quoth.web.failures import json_response
from quoth.web.guard import UPLOAD_PATH
from quoth.web.uploads.receiver import Receiver, Scratch
from quoth.web.uploads.upload import Upload, Uploads
from quoth.web.visit import Visit, get, post
from quoth.web.wording import DATE_ORDERS, worded


def start(visit: Visit) -> Response:
    sources = sorted(each_source(), key=lambda source: source.title.casefold())
    return visit.render("import/start.html", sources=sources, uploads=_uploads(visit).unfinished(visit.space))


async def receive(request: Request) -> Response:
    visit = Visit(request)

    def scratch(csrf: str) -> Scratch:
        visit.check_csrf(csrf)
        checked_space(visit.space)
        return Scratch(visit.memory.home)

    def preview_of(received: Scratch) -> Response:
        return visit.redirect(f"/import/{_uploads(visit).add(received, visit.space).id}")

    receiver = Receiver(request.headers.get("content-type", ""), scratch)
    try:
        async for chunk in request.stream():
            await run_in_threadpool(receiver.write, chunk)
        received = receiver.finish()
        files = [(file.name, file.stat().st_size) for file in received.files]
        answer = await run_in_threadpool(visit.once, receiver.form_key, files, lambda: preview_of(received))
        if not _uploads(visit).has(received.id):
            received.remove()
    except BaseException as error:
        receiver.abandon()
        if not isinstance(error, Exception):
            raise
        return await run_in_threadpool(visit.failed, error)
    return json_response({"next": answer.headers["location"]}) if visit.wants_json else answer


def show(visit: Visit) -> Response:
    upload = _upload(visit)
    upload.drop_forgotten()
    state = upload.state
    if state.stage in ("reading", "running"):
        return visit.render("import/working.html", upload=upload, state=state)
    titles = {source.name: source.title for source in each_source()}
    return visit.render(
        "import/done.html" if state.stage == "done" else "import/preview.html",
        upload=upload,
        state=state,
        sources=dict(sorted(titles.items(), key=lambda source: source[1].casefold())),
        date_orders=DATE_ORDERS,
        zones=_zones(),
        describe=describe_problem,
        left_out=forgotten_count,
        worded=lambda text: worded(visit, upload.strip_folder(text)),
    )


def progress(visit: Visit) -> Response:
    """For the page's script. No content means that the step is over."""
    upload = _upload(visit)
    return visit.render("import/progress.html", state=upload.state) if upload.is_busy else Response(status_code=204)


def preview(visit: Visit) -> Response:
    upload = _upload(visit)
    upload.preview(_answers(visit))
    return visit.redirect(f"/import/{upload.id}")


def run(visit: Visit) -> Response:
    upload = _upload(visit)
    upload.run(_answers(visit))
    return visit.redirect(f"/import/{upload.id}")


def discard(visit: Visit) -> Response:
    upload = _upload(visit)
    was_running = upload.state.stage == "running"
    upload.discard(patience=5)
    stopped = "Stopped. What was stored is kept, and importing the same export again carries on."
    return visit.redirect("/import", stopped if was_running else "The upload is discarded.")


def _uploads(visit: Visit) -> Uploads:
    uploads: Uploads = visit.request.app.state.uploads
    return uploads


def _upload(visit: Visit) -> Upload:
    upload = _uploads(visit).get(visit.path["id"])
    visit.space = upload.space
    return upload


def _answers(visit: Visit) -> dict[str, str]:
    return {name: visit.field(name) for name in visit.form}


@cache
def _zones() -> list[str]:
    return sorted(name for name in available_timezones() if "/" in name and not name.startswith("Etc/"))


ROUTES = [
    get("/import", start),
    Route(UPLOAD_PATH, receive, methods=["POST"]),
    get("/import/{id}", show),
    get("/import/{id}/progress", progress),
    post("/import/{id}/preview", preview),
    post("/import/{id}/run", run),
    post("/import/{id}/discard", discard),
]
