"""The whole server: the owner's pages, the API and MCP, behind one guard."""

import mimetypes
import pkgutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module

import anyio
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from quoth.mcp.server import http_app
from quoth.memory import Memory
from quoth.web import pages
from quoth.web.address import Address
from quoth.web.api.routes import api_routes
from quoth.web.failures import HttpFailure
from quoth.web.guard import Guard, Keys, is_for_machines
from quoth.web.monitoring import METRICS_PATH, Metrics, Probes
from quoth.web.previews import Previews
from quoth.web.runs import Runs
from quoth.web.templating import environment
from quoth.web.uploads.upload import Uploads
from quoth.web.visit import Site, Visit


def create_app(memory: Memory, space: str | None, address: Address, keys: Keys) -> Starlette:
    """Build the ASGI app. `space` is the one that the pages open in."""
    # The registry of Windows can call a script plain text, which browsers then refuse to run.
    mimetypes.add_type("text/javascript", ".js")
    # Without a host the SDK leaves Host and Origin to the guard, which knows the public address.
    mcp = http_app(memory, host="")
    mcp.add_exception_handler(HttpFailure, _failed)
    uploads, previews, probes, runs = Uploads(memory), Previews(memory), Probes(memory), Runs()
    meter = Metrics(probes)

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        async with mcp.router.lifespan_context(mcp), uploads.sweeping(), anyio.create_task_group() as tasks:
            tasks.start_soon(previews.keep_tidy)
            yield
            await run_in_threadpool(runs.stop)
            tasks.cancel_scope.cancel()

    app = Starlette(
        routes=[
            *api_routes(memory),
            Route("/mcp", mcp),
            *probes.routes,
            Route(METRICS_PATH, meter.metrics),
            Mount("/static", StaticFiles(packages=[("quoth.web", "static")])),
            *_page_routes(),
        ],
        middleware=[Middleware(meter.measuring), Middleware(Guard, address, keys, memory.settings.max_upload_size)],
        exception_handlers={HTTPException: _failed, HttpFailure: _failed, ClientDisconnect: _failed},
        lifespan=lifespan,
    )
    app.router.redirect_slashes = False
    app.state.site = Site(memory, space or memory.settings.space, keys, environment())
    app.state.uploads = uploads
    app.state.previews = previews
    app.state.runs = runs
    app.state.probes = probes
    return app


def _page_routes() -> list[BaseRoute]:
    modules = (import_module(f"{pages.__name__}.{each.name}") for each in pkgutil.iter_modules(pages.__path__))
    return [route for module in modules for route in getattr(module, "ROUTES", ())]


def _failed(request: Request, error: Exception) -> Response:
    path = request.scope["path"]
    if is_for_machines(path):
        return HttpFailure.of(error).as_json()
    # Anyone may ask for a static file, and a page's frame names the spaces.
    return HttpFailure.of(error).as_bare_page() if path.startswith("/static/") else Visit(request).failed(error)
