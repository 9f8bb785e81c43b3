"""Starting the job that does what a hook or an import does not wait for. A late hook loads nothing else."""

import json
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from quoth.core.files import private_folder

if TYPE_CHECKING:
    from quoth.chats.live_conversations import LiveConversation
    from quoth.ingest.capture import Capture
    from quoth.memory import Memory

INTERVAL_SECONDS = 300
# With no vectors to make, a search reads this many changes from the record at no cost worth a process.
WORD_BACKLOG = 100
EMBED_FLAG = "--embed"
LATE_FLAG = "--late"
# By then the host has had the server's list of tools.
_FIRST_LOOK_SECONDS = 1


def connected_folder(home: Path) -> Path:
    """It has a file for each host that was connected to this home."""
    return home / "hooks" / "connected"


def hookless_hosts(home: Path) -> list[str]:
    """The connected hosts whose transcripts the job looks for."""
    from quoth.core.capture import HOOKLESS_HOSTS

    return [name for name in HOOKLESS_HOSTS if (connected_folder(home) / name).exists()]


@contextmanager
def looking_for_transcripts(memory: "Memory", space: str | None) -> Iterator[None]:
    """Have the job capture the hosts without hooks when a server starts, now and then while it runs, and at its end."""
    capture, ended = memory.capture(space), threading.Event()

    def look(pause: float = 0) -> None:
        with suppress(OSError):
            # Other servers and hooks may be starting it too.
            stamp = capture.job_stamp
            is_due = not (pause and stamp.exists() and abs(time.time() - stamp.stat().st_mtime) < pause)
            if is_due and hookless_hosts(memory.home):
                start_job(memory.home, capture.space)

    def keep_looking() -> None:
        if not ended.wait(_FIRST_LOOK_SECONDS):
            look()
        while not ended.wait(INTERVAL_SECONDS / 5):
            look(INTERVAL_SECONDS)

    threading.Thread(target=keep_looking, name="hookless", daemon=True).start()
    try:
        yield
    finally:
        ended.set()
        look()


def start_if_due(memory: "Memory", capture: "Capture", looks_back: bool) -> None:
    """`looks_back` also counts the work that earlier conversations left."""
    is_left = looks_back and bool(capture.unfinished(quiet_only=True))
    # It holds the number of changes that the last job saw through, and is touched when one starts.
    stamp, done = capture.job_stamp, 0
    with suppress(OSError, ValueError):
        if abs(time.time() - stamp.stat().st_mtime) < INTERVAL_SECONDS:
            return
        done = int(stamp.read_bytes())
    least = WORD_BACKLOG if memory.settings.embedder.lower() == "none" else 1
    if is_left or hookless_hosts(memory.home) or abs(capture.changes - done) >= least:
        private_folder(stamp.parent)
        stamp.touch(0o600)
        start_job(memory.home, capture.space)


def start_job(home: Path, space: str, *events: str) -> None:
    """`events` are unhandled, in JSON."""
    _detach([str(home), space, *events], home)


def start_late_capture(home: Path, space: str, live: "LiveConversation") -> None:
    """Claude Code can report a turn's end before it has written the reply, and no further event need follow."""
    _detach([LATE_FLAG, str(home), space, json.dumps(live)], home)


def start_embedding(home: Path, spaces: list[str]) -> None:
    """It runs in this folder, in which a setting's relative path has its meaning."""
    _detach([EMBED_FLAG, str(home), *spaces], None)


def _detach(args: list[str], folder: Path | None) -> None:
    """With none of this process's pipes, for which a host or a script would wait."""
    import subprocess

    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.IDLE_PRIORITY_CLASS
    subprocess.Popen(
        [sys.executable, "-P", "-m", "quoth.hooks.job", *args],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd=folder,
        start_new_session=os.name == "posix",
        creationflags=flags,
    )
