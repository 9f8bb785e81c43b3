"""Paths as people type them."""

import os
from pathlib import Path

from quoth.model.errors import InvalidInput


def expanded(path: str | os.PathLike[str]) -> Path:
    """The path with a leading `~` replaced by that user's folder."""
    written = os.fspath(path)
    if "\0" in written:
        raise InvalidInput(f"The path {written!r} holds a NUL character. Correct it.")
    try:
        return Path(written).expanduser()
    except (RuntimeError, ValueError):
        raise InvalidInput(
            f"The path {written!r} starts with the name of no user. Start it with ~/ for your own folder, or with ./"
        ) from None
