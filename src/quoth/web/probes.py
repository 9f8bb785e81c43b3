"""What a load balancer asks. Anyone may, so the answers say nothing about the memory."""

import logging

import anyio
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from quoth.memory import Memory
from quoth.web.failures import Failure, json_response

PATHS = ("/healthz", "/readyz")
_SECONDS_FOR_THE_DATABASE = 3
_log = logging.getLogger("quoth.web")


class Probes:
    def __init__(self, memory: Memory) -> None:
        self.is_stopping = False
        self._memory = memory
        self._trouble: str | None = None
        # Requests that wait for the database may hold every other thread.
        self._threads = anyio.CapacityLimiter(2)

    @property
    def routes(self) -> list[Route]:
        return [Route(PATHS[0], self.health), Route(PATHS[1], self.readiness)]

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
            return Failure.of(error).message
        return None
