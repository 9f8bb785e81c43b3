"""Running work in a forked process, and killing it at a chosen step.

A step is a call that can change something outside the process: a statement, a file operation, an index commit or
the start of git. Counting steps finds the same moment on a busy machine, which a clock would not.
"""

import json
import os
import signal
import sys
import threading
import time
import traceback
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

import quoth

_PRODUCT = str(Path(quoth.__file__).parent) + os.sep
_STATEMENTS = {"execute", "executemany", "executescript", "commit", "rollback"}
_FILE_CALLS = {"open", "write", "flush", "fsync", "truncate", "replace", "rename", "link", "unlink", "mkdir", "rmdir"}
_EFFECTS = _STATEMENTS | _FILE_CALLS | {"flock", "fork_exec", "writer", "add_document", "wait_merging_threads"}
_PATIENCE_SECONDS = 300


@dataclass(frozen=True)
class Moment:
    step: int
    # Seconds from that step to the kill. They let it land inside SQLite, tantivy or git.
    fuse: float = 0


@dataclass
class Ending:
    acknowledged: list[str] = field(default_factory=list)
    # The line of the product at each step, of a run that was given no moment.
    sites: list[str] = field(default_factory=list)
    # Where the kill was set off. None if the work ended first.
    killed_at: str | None = None
    error: str | None = None


def run(work, moment=None):
    """Calls `work(acknowledge)` in a process group of its own, which is killed as a whole."""
    reading, writing = os.pipe()
    if not (pid := os.fork()):
        _be_victim(work, moment, writing)
    os.close(writing)
    ending = Ending()
    try:
        with os.fdopen(reading) as reports:
            has_ended = _listen(reports, ending, pid, moment)
    finally:
        _kill(pid)
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    if has_ended:
        ending.killed_at = None
    elif not ending.killed_at or status != -signal.SIGKILL:
        ending.error = f"the process hung or died by itself, with status {status}"
    return ending


def die():
    """In the forked process."""
    _kill(os.getpid())


def _listen(reports, ending, pid, moment):
    for line in reports:
        if not line.endswith("\n"):
            break
        kind, content = json.loads(line)
        if kind == "acknowledged":
            ending.acknowledged += content
        elif kind == "reached":
            ending.killed_at = content
            time.sleep(moment.fuse)
            _kill(pid)
        else:
            ending.sites, ending.error = content
            return True
    return False


def _kill(group):
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)


def _be_victim(work, moment, pipe):
    sites, error = [], None

    def tell(kind, content):
        os.write(pipe, json.dumps([kind, content]).encode() + b"\n")

    def watch(frame, event, called):
        if event == "c_call":
            if called.__name__ not in _EFFECTS or isinstance(called.__self__, str | bytes | datetime):
                return
        elif event != "call" or frame.f_code.co_name not in _STATEMENTS:  # psycopg's are not C functions.
            return
        if site := _site(frame):
            sites.append(site)
            if moment and len(sites) == moment.step + 1:
                tell("reached", site)
                if not moment.fuse:
                    die()

    try:
        os.setpgid(0, 0)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(_PATIENCE_SECONDS)
        threading.setprofile(watch)
        sys.setprofile(watch)
        try:
            work(lambda *facts: tell("acknowledged", facts))
        except Exception:
            error = traceback.format_exc()
        sys.setprofile(None)
        tell("ended", [[] if moment else sites, error])
    finally:
        os._exit(0)


def _site(frame):
    """The product's line that asks for a step, and the caller's. None for the harness's own steps and for imports."""
    lines = []
    while frame and len(lines) < 2:
        file = frame.f_code.co_filename
        if file.startswith(_PRODUCT):
            lines.append(f"{file.removeprefix(_PRODUCT)}:{frame.f_lineno}")
        elif not lines and (file.startswith("<frozen importlib") or Path(file).parent == Path(__file__).parent):
            return None
        frame = frame.f_back
    return " < ".join(lines)
