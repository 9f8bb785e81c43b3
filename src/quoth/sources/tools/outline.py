"""The start of a JSON document, parsed as far as it goes, for recognising a file by its shape."""

import io
from contextlib import suppress
from typing import Any

from quoth.sources.tools.jsonio import BrokenJson, JsonStream

_DEPTH = 6


def outline(head_text: str) -> Any:
    """The value, with containers closed where the text ends or breaks. A member that is cut short is None."""
    found: list[Any] = []
    with suppress(BrokenJson):
        _append(JsonStream(io.StringIO(head_text)), found, _DEPTH)
    return found[0] if found else None


def _append(stream: JsonStream, into: list[Any], depth: int) -> None:
    opener = stream.peek()
    try:
        into.append(stream.value())
        return
    except BrokenJson:
        if not depth or opener not in ("{", "["):
            raise
    if opener == "[":
        into.append([])
        for _ in stream.items():
            _append(stream, into[-1], depth - 1)
        return
    into.append({})
    for key in stream.keys():  # noqa: SIM118
        member: list[Any] = []
        try:
            _append(stream, member, depth - 1)
        finally:
            into[-1][key] = member[0] if member else None
