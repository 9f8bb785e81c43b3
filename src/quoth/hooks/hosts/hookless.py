"""Capturing the hosts that have no hooks, by importing the transcripts that changed since the last look."""

import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

from quoth.core.errors import Busy, QuothError
from quoth.core.files import private_folder
from quoth.hooks.failures import hooks_folder, log_failure, reason_of
from quoth.hooks.hosts.catalogue import Host, host_named
from quoth.hooks.hosts.wiring import HostSettings
from quoth.hooks.launcher import hookless_hosts
from quoth.ingest.discovery import changed_exports
from quoth.ingest.import_job import describe_problem
from quoth.ingest.request import ImportRequest
from quoth.memory import Memory

# Some file systems round a file's time down to an even second.
_TICK_SECONDS = 2
# Cline's source reads Roo Code too, which nobody connected.
_OTHER_PROGRAMS = {"rooveterinaryinc.roo-cline"}


def capture_hookless(memory: Memory) -> Iterator[str]:
    """Store what is new in each such host that is connected to this memory, and yield the spaces that gained some."""
    for host in map(host_named, hookless_hosts(memory.home)):
        try:
            yield from _capture(memory, host)
        except Busy:
            pass  # An import is running. The next look starts where this one did.
        except (QuothError, OSError) as error:
            log_failure(memory.home, host.name, reason_of(error))


def _capture(memory: Memory, host: Host) -> list[str]:
    wiring = HostSettings(host)
    command, connected = wiring.server_command, wiring.receipt.since
    # The host's settings have the last word: its entry may have been removed, or pointed elsewhere, by hand.
    if not (host.source and command and connected) or command.home.resolve() != memory.home.resolve():
        return []
    now, stamp = time.time(), hooks_folder(memory.home) / "looked" / host.name
    since = max(connected, _last_look(stamp, now) - _TICK_SECONDS)
    exports, problems = changed_exports(memory.settings, memory.home, host.source, since)
    paths = tuple(path for each in exports if (path := each.file.path) and not _OTHER_PROGRAMS.intersection(path.parts))
    spaces = []
    if paths:
        request = ImportRequest(
            paths=paths,
            settings=memory.settings,
            space=command.option("--space"),
            source=host.source,
            is_bulk=True,
            filed_by="hook",
        )
        with memory.imports.start(request, " in the background") as (job, answers):
            list(job.plan())
            answers.settle({}, (), unlinked=True)
            list(chain(job.run(), memory.imports.catch_up(job, embed=False)))
            problems, spaces = [*problems, *job.summary().problems], job.spaces
    if problems:
        log_failure(memory.home, host.name, describe_problem(problems[0]))
    private_folder(stamp.parent)
    stamp.write_text(repr(now), "ascii")
    return spaces


def _last_look(stamp: Path, now: float) -> float:
    """One from the future was made before the clock was set back, and does not count."""
    with suppress(OSError, ValueError):
        if (looked := float(stamp.read_bytes())) <= now:
            return looked
    return 0
