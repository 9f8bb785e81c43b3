"""The files of coding assistants: where they are, and what their first lines hold."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from quoth.core.errors import Unreadable
from quoth.core.turns import Problem
from quoth.sources.base import Source
from quoth.sources.files import File
from quoth.sources.tools.jsonio import BrokenJson, JsonStream, Record, as_dict, head_records
from quoth.sources.tools.text import open_text
from quoth.sources.tools.work import SINCE

UUID = "[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
PROMPT_HISTORY = "this is a list of prompts without their answers; import the transcripts in {}"

_LINES_EXAMINED = 50

coding_source = partial(Source, category="assistant", shared_as="coding", version=SINCE)


def require(is_own: bool, what: str) -> None:
    """Refuse a file that `--source` forced on a reader. `what` says what it should have been."""
    if not is_own:
        raise Unreadable(f"this is not {what}; leave out --source")


def folder_in(variable: str) -> Path | None:
    """The folder that an environment variable names."""
    value = os.environ.get(variable, "").strip()
    return Path(os.path.expanduser(value)) if value else None  # noqa: PTH111 - Path.expanduser raises on ~nobody.


def application_data() -> Path:
    """Where desktop programs keep their settings."""
    if sys.platform.startswith("win"):
        return folder_in("APPDATA") or Path.home() / "AppData" / "Roaming"
    if sys.platform.startswith("darwin"):
        return Path.home() / "Library" / "Application Support"
    return folder_in("XDG_CONFIG_HOME") or Path.home() / ".config"


def lies_in(file: File, pattern: str) -> bool:
    """Whether the file's path, on disk or in a zip and written with `/`, holds the pattern."""
    return bool(re.search(pattern, file.label.replace("\\", "/")))


def first_records(file: File) -> Iterator[Record]:
    """The first objects of a JSON Lines file. None of a text that only quotes a few such lines."""
    lines = [line.lstrip() for line in file.head_text.split("\n", _LINES_EXAMINED)[:_LINES_EXAMINED] if line.strip()]
    if 2 * sum(line.startswith(('{"', '{ "')) for line in lines) >= len(lines):
        yield from head_records(file.head_text, _LINES_EXAMINED)


def opens_with(file: File, pattern: str) -> bool:
    """Whether the file's first key matches: for a first record that is cut off, or is longer than the head."""
    return bool(re.match(rf"\s*\{{\s*(?:{pattern})", file.head_text))


def small_object(file: File | None) -> Record:
    """A small JSON file beside a transcript. It only adds labels, so a missing or damaged one is empty."""
    with suppress(BrokenJson, OSError):
        if file:
            with open_text(file) as text:
                return as_dict(JsonStream(text).value())
    return {}


def document_records(file: File, list_key: str | None = None) -> Iterator[tuple[int, Record] | Problem]:
    """A JSON list as if it were JSON Lines. Of an object, first all its other members, then each item of one list."""
    if list_key:
        yield 1, _other_members(file, list_key)
    try:
        with open_text(file) as text:
            yield from _items(JsonStream(text), list_key)
    except BrokenJson as error:
        yield Problem(str(error), error.line)


def _other_members(file: File, list_key: str) -> Record:
    header: Record = {}
    with open_text(file) as text, suppress(BrokenJson):  # The second pass reports it, after what is whole.
        stream = JsonStream(text)
        for key in stream.keys():  # noqa: SIM118
            if key == list_key:
                stream.skip()
            else:
                header[key] = stream.value()
    return header


def _items(stream: JsonStream, list_key: str | None) -> Iterator[tuple[int, Record] | Problem]:
    for key in stream.keys() if list_key else [None]:
        if key != list_key:
            stream.skip()
            continue
        for line in stream.items():
            item = stream.value()
            yield (line, item) if isinstance(item, dict) else Problem("not a JSON object", line)
    if stream.peek():
        yield Problem("there is more after the end of the JSON", stream.line)
