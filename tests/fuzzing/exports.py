"""Targets that read exports: each source alone, a whole import, and the capture of a growing transcript."""

import json
import shutil
from collections import defaultdict
from contextlib import ExitStack, suppress
from datetime import datetime
from functools import partial
from unittest.mock import patch
from zoneinfo import ZoneInfo

from fuzzing.target import Sample, Target
from quoth import Memory
from quoth.chats.live_conversations import LiveConversation
from quoth.core.errors import QuothError
from quoth.core.settings import Settings
from quoth.core.turns import KINDS, ROLES, Chat, Turn
from quoth.ingest import import_job
from quoth.ingest.discovery import ExportFinder
from quoth.ingest.exclusions import LIVE_SOURCES
from quoth.ingest.request import ImportRequest
from quoth.render.answers import reading_for_model
from quoth.render.results import reading_text
from quoth.sources.base import ReadOptions

_LARGEST_SAMPLE = 50_000
_MOST_BESIDE = 8
# Of the sample database, in which a capture reads one session.
_SESSION = "ses_20dc41a77ffeQm3kTz8LwVb1Rc"
_ZONE = ZoneInfo("Asia/Tokyo")
_OPTIONS = (
    ReadOptions(),
    ReadOptions(ZoneInfo("Pacific/Kiritimati"), "dmy", datetime(2024, 3, 5, 9), True, True),
    ReadOptions(ZoneInfo("America/New_York"), "mdy", None, True, True),
)


def exports_in(folder, keep):
    finder = ExportFinder(
        ImportRequest(paths=(folder,), settings=Settings(include_subagents=True)), folder / "no home", keep
    )
    list(finder.walk())
    return finder.exports


def samples_by_source(folders):
    """Each file that a source reads, or that lies beside one, in the folders of some exports."""
    found = defaultdict(dict)
    for folder in folders:
        paths = [path for path in sorted(folder.rglob("*")) if path.is_file() and path.stat().st_size < _LARGEST_SAMPLE]
        files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths[:_MOST_BESIDE]}
        with ExitStack() as keep:
            sources = {
                _outermost(each.file.label, folder, files): each.source.name for each in exports_in(folder, keep)
            }
        for name, content in files.items():
            if source := sources.get(name, next(iter(sources.values()), None)):
                # Another export in the same folder would only cost time.
                others = [other for other in files if other != name and not (name in sources and other in sources)]
                found[source][content] = Sample(name, content, tuple((other, files[other]) for other in others))
    return {source: list(samples.values()) for source, samples in found.items()}


def _outermost(label, folder, names):
    """The file on disk that is, or holds, the one with this label."""
    return max((name for name in names if label.startswith(str(folder / name))), key=len, default=None)


def read(sample, scratch):
    """An import would turn a reader's fault into a refused file, so this calls the reader itself."""
    with ExitStack() as keep:
        for export in exports_in(sample.written(scratch), keep):
            with suppress(OSError):
                for event in export.source.read(export.file, _OPTIONS[len(sample.content) % len(_OPTIONS)]):
                    _check(event)


def _check(event):
    if isinstance(event, Chat):
        texts = [event.id, event.title, event.folder, event.parent, event.space, event.source, event.project]
    elif isinstance(event, Turn):
        texts = [event.id, event.author, event.author_id, event.reply_to, event.thread, *event.earlier]
        assert isinstance(event.text, str) and event.role in ROLES and event.kind in KINDS, event
        assert isinstance(event.time, datetime | None) and isinstance(event.edited, datetime | bool), event
        json.dumps(dict(event.meta or {}))
    else:
        texts = [event.reason]
    assert all(isinstance(text, str | None) for text in texts), event


def _uncovered(error, export, failure=import_job._failure):
    if not isinstance(error, QuothError | OSError):
        raise error
    return failure(error, export)


def new_memory(scratch):
    shutil.rmtree(scratch / "home", ignore_errors=True)
    return Memory(scratch / "home")


def import_whole(sample, scratch):
    """What was taken can be listed, read and exported."""
    folder = sample.written(scratch)
    with new_memory(scratch) as memory, patch.object(import_job, "_failure", _uncovered):
        memory.imports.run(folder if sample.beside else folder / sample.name, unlinked=True, timezone=_ZONE.key)
        json.dumps(list(memory.export()), allow_nan=False)
        for conversation in memory.conversations.list():
            reading = memory.read(conversation.ref)
            reading_text(reading, _ZONE), reading_for_model(reading, _ZONE, 2000)


def capture(host, sample, scratch):
    """The transcript is met when half of it is written, and again when it is whole."""
    with new_memory(scratch) as memory:
        for length in (len(sample.content) // 2, len(sample.content)):
            path = sample._replace(content=sample.content[:length]).written(scratch) / sample.name
            with suppress(QuothError):
                memory.capture().take(LiveConversation(host, "compact", _SESSION, str(path), str(scratch), 0.0, True))


def targets(folders):
    samples = samples_by_source(folders)
    code = {name: (f"sources.{name.replace('-', '_')}",) for name in samples}
    every = [sample for name in samples for sample in samples[name]]
    yield from (Target(name, read, samples[name], code[name]) for name in samples)
    yield Target("import", import_whole, every, ("sources.native", "sources.tools"), quick=40)
    for name in LIVE_SOURCES:
        transcripts = [sample for sample in samples[name] if ".json" in sample.name or sample.name.endswith(".db")]
        yield Target(f"capture-{name}", partial(capture, name), transcripts, code[name], quick=10)
