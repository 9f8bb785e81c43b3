"""Capturing the hosts that have no hooks, by importing the transcripts that changed since the last look."""

import json
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

from quoth.core.errors import Busy, QuothError, Unreadable
from quoth.core.files import private_folder
from quoth.core.turns import Turn
from quoth.hooks.failures import hooks_folder, log_failure, reason_of
from quoth.hooks.hosts.catalogue import HOOKLESS_VARIABLES, Host, host_named
from quoth.hooks.hosts.wiring import HostSettings
from quoth.hooks.launcher import connected_folder, hookless_hosts
from quoth.ingest.discovery import Export, changed_exports
from quoth.ingest.import_job import describe_problem
from quoth.ingest.request import ImportRequest
from quoth.memory import Memory
from quoth.sources.base import ReadOptions

# Some file systems round a file's time down to an even second.
_TICK_SECONDS = 2
# A prompt that has no reply by then is stored without one.
_REPLY_SECONDS = 600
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


def folder_variables(home: Path) -> dict[str, str]:
    """Those under which the hosts were connected. A host may start its servers with hardly any."""
    found: dict[str, str] = {}
    for host in hookless_hosts(home):
        with suppress(OSError, ValueError, TypeError):
            kept = json.loads((connected_folder(home) / host).read_bytes())
            found |= {name: str(kept[name]) for name in HOOKLESS_VARIABLES[host] if name in kept}
    return found


def _capture(memory: Memory, host: Host) -> list[str]:
    wiring = HostSettings(host)
    command, connected = wiring.server_command, wiring.receipt.since
    # The host's settings have the last word: its entry may have been removed, or pointed elsewhere, by hand.
    if not (host.source and command and connected) or command.home.resolve() != memory.home.resolve():
        return []
    now, stamp = time.time(), hooks_folder(memory.home) / "looked" / host.name
    since = max(connected, _last_look(stamp, now) - _TICK_SECONDS)
    exports, problems = changed_exports(memory.settings, memory.home, host.source, since)
    changed = {path: each for each in exports if (path := each.file.path) and _OTHER_PROGRAMS.isdisjoint(path.parts)}
    paths = tuple(path for path, each in changed.items() if not _is_in_turn(each, now))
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
    # The next look meets those that wait again.
    stamp.write_text(repr(now if len(paths) == len(changed) else since + _TICK_SECONDS), "ascii")
    return spaces


def _is_in_turn(export: Export, now: float) -> bool:
    """Whether a new prompt still waits for its reply. It may be the one that asks not to be remembered."""
    prompted, is_answered = 0.0, True
    with suppress(Unreadable, OSError):
        for turn in (each for each in export.source.read(export.file, ReadOptions()) if isinstance(each, Turn)):
            if (turn.role, turn.kind) == ("user", "message") and turn.time:
                prompted = turn.time.timestamp()
            is_answered = (turn.role, turn.kind) == ("assistant", "message")
    return not is_answered and abs(now - prompted) < _REPLY_SECONDS


def _last_look(stamp: Path, now: float) -> float:
    """One from the future was made before the clock was set back, and does not count."""
    with suppress(OSError, ValueError):
        if (looked := float(stamp.read_bytes())) <= now:
            return looked
    return 0
