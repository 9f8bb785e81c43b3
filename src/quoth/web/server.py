"""Listening."""

import socket
from collections.abc import Callable

import uvicorn

from quoth.mcp.listening import listen
from quoth.memory import Memory
from quoth.web.address import Address, Origin
from quoth.web.app import create_app
from quoth.web.guard import Keys

_SECONDS_TO_FINISH = 5


class Server(uvicorn.Server):
    """Holds its port from the start, so that the address is known, and calls `ready` once it answers."""

    def __init__(
        self,
        memory: Memory,
        space: str | None,
        host: str,
        port: int,
        public: Origin | None,
        ready: Callable[[str], None],
    ) -> None:
        self._listener = listen(host, port)
        self.address = Address(host, self._listener.getsockname()[1], public)
        self.keys = Keys()
        self._ready = ready
        config = uvicorn.Config(
            create_app(memory, space, self.address, self.keys),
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
            self._ready(f"{self.address.origin}/?token={self.keys.token}")
