"""The HTTP server of `quoth serve`: starting, and draining before it stops."""

import socket
import time
from collections.abc import Callable, Sequence
from types import FrameType

import uvicorn

from quoth.memory import Memory
from quoth.web.address import Address, HttpOrigin, listen
from quoth.web.app import create_app
from quoth.web.guard import Keys

_SECONDS_TO_FINISH = 30


class Server(uvicorn.Server):
    """Holds its port from the start, so that the address is known, and calls `ready` once it answers."""

    def __init__(
        self,
        memory: Memory,
        space: str | None,
        host: str,
        port: int,
        public: HttpOrigin | None,
        ready: Callable[[str], None],
        names: Sequence[str] = (),
        drain: float = 0,
    ) -> None:
        """After a signal it goes on answering for `drain` seconds, in which a balancer sees that it is not ready."""
        self.keys = Keys.from_environment()
        self._listener = listen(host, port)
        self.address = Address(host, self._listener.getsockname()[1], public, tuple(names))
        self._ready = ready
        self._drain = drain
        self._pending_stop: tuple[int, float] | None = None
        app = create_app(memory, space, self.address, self.keys)
        self._probes = app.state.probes
        config = uvicorn.Config(
            app,
            log_level="warning",
            access_log=False,  # It would hold the token, and what was searched for.
            proxy_headers=False,
            server_header=False,
            ws="none",
            lifespan="on",
            timeout_graceful_shutdown=_SECONDS_TO_FINISH,
        )
        super().__init__(config)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup([self._listener])
        if self.started:
            # A token that outlives the server is kept out of its log.
            self._ready(f"{self.address.origin}/" + ("" if self.keys.are_shared else f"?token={self.keys.token}"))

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        if self._drain and not self._probes.is_stopping:
            self._pending_stop = sig, time.monotonic() + self._drain
        else:
            super().handle_exit(sig, frame)
        self._probes.is_stopping = True

    async def on_tick(self, counter: int) -> bool:
        if self._pending_stop and not self.should_exit and time.monotonic() >= self._pending_stop[1]:
            super().handle_exit(self._pending_stop[0], None)
        return await super().on_tick(counter)
