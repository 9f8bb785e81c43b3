"""What an import has read of coding transcripts. They are slow to parse and little of them is kept, so it is held."""

import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from quoth.core.turns import Event, Turn
from quoth.sources.base import ReadOptions, Source
from quoth.sources.files import DiskFile, File

if TYPE_CHECKING:
    from concurrent.futures import Future

    from quoth.ingest.discovery import Export
    from quoth.ingest.worker import WorkerProcess

# About the bytes of memory that the events may take. Transcripts beyond that are streamed for each reading.
ROOM = 100_000_000
_EVENT_BYTES = 500
# The worker is given this much at a time.
_TASK_BYTES = 1_000_000


class _Parsed(NamedTuple):
    events: list[Event]
    size: int
    encoding: str | None
    # Of the file, from before it was read.
    stamp: tuple[int, ...]


class TranscriptCache:
    """Gives an export's events as often as they are asked for, parsing a transcript once if there is room."""

    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self._room = ROOM
        self._lock = threading.Lock()
        self._parsed: dict[str, _Parsed] = {}
        self._tasks: dict[str, Future[None]] = {}

    def read_ahead(self, exports: "list[Export]", worker: "WorkerProcess") -> None:
        """Have the worker parse these from the last to the first, until it meets the import, which starts in front."""
        group: list[Export] = []
        size = 0
        for export in reversed(exports):
            group.append(export)
            size += export.file.size
            if size >= _TASK_BYTES or export is exports[0]:
                task = worker.queue(self._parse_in, worker, group)
                self._tasks |= {each.file.label: task for each in group}
                group, size = [], 0

    def events(self, export: "Export") -> Iterator[Event]:
        file = export.file
        if (task := self._tasks.pop(file.label, None)) and not task.cancel():
            task.result()
        if export.is_transcript and file.label not in self._parsed:
            self._hold(file, _parse(export.source, file, self._options, self._room))
        if (parsed := self._parsed.get(file.label)) and file.path:
            with suppress(OSError):
                if parsed.stamp == DiskFile(file.path).stamp:
                    file.encoding = parsed.encoding
                    return iter(parsed.events)
        return export.source.read(file, self._options)

    def drop(self, export: "Export") -> None:
        self._parsed.pop(export.file.label, None)

    def _parse_in(self, worker: "WorkerProcess", exports: "list[Export]") -> None:
        files = [(export.source, export.file.path) for export in exports]
        found = worker.call(_parse_all, files, self._options, self._room) if self._room > 0 else None
        for export, parsed in zip(exports, found or (), strict=False):
            self._hold(export.file, parsed)

    def _hold(self, file: File, parsed: _Parsed | None) -> None:
        # Once one has not fitted, no more are tried: each would be parsed in part for nothing.
        with self._lock:
            self._room -= parsed.size if parsed else ROOM
            if parsed and self._room >= 0:
                self._parsed[file.label] = parsed


def _parse_all(files: list[tuple[Source, Path]], options: ReadOptions, room: int) -> list[_Parsed | None]:
    return [_parse(source, DiskFile(path), options, room) for source, path in files]


def _parse(source: Source, file: File, options: ReadOptions, room: int) -> _Parsed | None:
    """All the events of a file, or None if they do not fit."""
    if room <= 0 or not file.path:
        return None
    stamp, events, size = DiskFile(file.path).stamp, [], 0
    for event in source.read(file, options):
        events.append(event)
        size += _EVENT_BYTES
        if isinstance(event, Turn):
            size += sys.getsizeof(event.text)
        if size > room:
            return None
    return _Parsed(events, size, file.encoding, stamp)
