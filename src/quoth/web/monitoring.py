"""Health probes for a load balancer, and metrics for Prometheus.

Anyone may ask a probe, so no answer tells of the memory. No label comes from a request, so none holds a name, and
their number is fixed.
"""

import logging
import time

import anyio
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Info, ProcessCollector
from prometheus_client.exposition import choose_encoder
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from quoth.core.version import __version__
from quoth.memory import Memory
from quoth.web.failures import HttpFailure, json_response

PROBE_PATHS = ("/healthz", "/readyz")
_SECONDS_FOR_THE_DATABASE = 3
_log = logging.getLogger("quoth.web")
METRICS_PATH = "/metrics"
_METHODS = ("GET", "HEAD", "POST")
_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)


class Probes:
    def __init__(self, memory: Memory) -> None:
        self.is_stopping = False
        self._memory = memory
        self._trouble: str | None = None
        # Requests that wait for the database may hold every other thread.
        self._threads = anyio.CapacityLimiter(2)

    @property
    def routes(self) -> list[Route]:
        return [Route(PROBE_PATHS[0], self.health), Route(PROBE_PATHS[1], self.readiness)]

    async def health(self, request: Request) -> Response:
        return json_response({"status": "ok"})

    async def readiness(self, request: Request) -> Response:
        status = await self.status()
        return json_response({"status": status}, 200 if status == "ok" else 503)

    async def status(self) -> str:
        if self.is_stopping:
            return "stopping"
        trouble: str | None = f"The database did not answer within {_SECONDS_FOR_THE_DATABASE} seconds."
        with anyio.move_on_after(_SECONDS_FOR_THE_DATABASE):
            trouble = await anyio.to_thread.run_sync(self._ping, abandon_on_cancel=True, limiter=self._threads)
        if trouble and trouble != self._trouble:
            _log.warning("Not ready. %s", trouble)
        self._trouble = trouble
        return "unavailable" if trouble else "ok"

    def _ping(self) -> str | None:
        try:
            self._memory.ping()
        except Exception as error:
            return HttpFailure.of(error).message
        return None


class Metrics:
    def __init__(self, readiness: Probes) -> None:
        self._readiness = readiness
        self._registry = registry = CollectorRegistry()
        self._requests = Counter(
            "quoth_http_requests", "Requests that were answered", ["route", "method", "status"], registry=registry
        )
        self._seconds = Histogram(
            "quoth_http_request_duration_seconds", "Time to answer", ["route"], buckets=_BUCKETS, registry=registry
        )
        self._in_flight = Gauge("quoth_http_requests_in_flight", "Requests that are being answered", registry=registry)
        self._ready = Gauge("quoth_ready", "1 if /readyz would answer 200", registry=registry)
        Info("quoth_build", "The version that runs", registry=registry).info({"version": __version__})
        ProcessCollector(registry=registry)

    async def metrics(self, request: Request) -> Response:
        self._ready.set(await self._readiness.status() == "ok")
        encode, content_type = choose_encoder(request.headers.get("accept", ""))
        return Response(encode(self._registry), headers={"Content-Type": content_type})

    def measuring(self, app: ASGIApp) -> ASGIApp:
        async def measured(scope: Scope, receive: Receive, send: Send) -> None:
            if scope["type"] != "http" or scope["path"] in (METRICS_PATH, *PROBE_PATHS):
                return await app(scope, receive, send)
            status, start = 500, time.perf_counter()

            async def sending(message: Message) -> None:
                nonlocal status
                status = message.get("status", status)
                await send(message)

            try:
                with self._in_flight.track_inprogress():
                    await app(scope, receive, sending)
            finally:
                route = getattr(scope.get("route"), "path", "other")
                self._requests.labels(route, scope["method"] if scope["method"] in _METHODS else "other", status).inc()
                self._seconds.labels(route).observe(time.perf_counter() - start)

        return measured
