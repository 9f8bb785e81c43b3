"""Serving on standard input and output, with a limit on a request's size. The SDK would hold a line of any length."""

import re
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import IO, Any

from anyio import to_thread
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage
from mcp.types import INVALID_REQUEST, ErrorData, JSONRPCError
from pydantic_core import from_json

# Room for the longest message, with every character escaped.
MAX_LINE_BYTES = 64 * 10**6
_PIECE = 1 << 16
# Some clients put the id after the parameters.
_LAST_ID = re.compile(rb'[,{]\s*("id"\s*:\s*(?:-?\d+|"[^"\\]*"))(?:\s*,\s*"\w+"\s*:\s*"[^"\\]*")*\s*\}\s*\Z')


async def serve(server: Server[Any]) -> None:
    """Serve until standard input ends."""

    async def refuse(request_id: int | str | None) -> None:
        message = f"The request has more than {MAX_LINE_BYTES:,} bytes, which is the limit. Send it in smaller parts."
        error = JSONRPCError(jsonrpc="2.0", id=request_id, error=ErrorData(code=INVALID_REQUEST, message=message))
        await answers.send(SessionMessage(error))

    # The SDK only iterates over it.
    lines: Any = _lines(sys.stdin.buffer, refuse)
    async with stdio_server(stdin=lines) as (requests, answers):
        await server.run(requests, answers, server.create_initialization_options())


async def _lines(stream: IO[bytes], refuse: Callable[[int | str | None], Awaitable[None]]) -> AsyncIterator[str]:
    while line := await to_thread.run_sync(stream.readline, MAX_LINE_BYTES + 1):
        if len(line) <= MAX_LINE_BYTES or line.endswith(b"\n"):
            yield line.decode(errors="replace")
        else:
            end = await to_thread.run_sync(_skip_line, stream, line[-_PIECE:])
            await refuse(_request_id(line[:_PIECE], end))


def _skip_line(stream: IO[bytes], end: bytes) -> bytes:
    """Read to the end of the line, and give its last bytes."""
    while not end.endswith(b"\n") and (piece := stream.readline(_PIECE)):
        end = end[-_PIECE:] + piece
    return end


def _request_id(start: bytes, end: bytes) -> int | str | None:
    """Find the id of an oversized request. Without it, the host would wait for an answer until its own timeout."""
    last = _LAST_ID.search(end)
    for text in (start, b"{%s}" % last[1] if last else b"{}"):
        try:
            request = from_json(text.decode(errors="ignore"), allow_partial=True)
        except ValueError:
            continue
        if isinstance(request, dict) and type(found := request.get("id")) in (int, str):
            return found
    return None
