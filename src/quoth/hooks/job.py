"""The background job, which ends by itself.

After a hook, or for a server, it does unfinished captures and those of hosts without hooks, then the indexes. One runs
at a time in a home. After an import it makes the vectors, beside that one. After a turn whose reply was not yet
written, it waits for that.
"""

import json
import math
import os
import sys
import threading
import time
from contextlib import AbstractContextManager, suppress
from itertools import chain
from pathlib import Path

from quoth.chats.live_conversations import LiveConversation
from quoth.core.errors import Busy, QuothError, Unreadable
from quoth.core.files import FORGET_JOURNAL, private_folder
from quoth.core.locks import file_lock, home_lock
from quoth.hooks.events import Event
from quoth.hooks.failures import hooks_folder, log_failure, reason_of
from quoth.hooks.handlers import live_conversation
from quoth.hooks.hosts.hookless import capture_hookless, folder_variables
from quoth.hooks.launcher import EMBED_FLAG, LATE_FLAG
from quoth.ingest.capture import Capture
from quoth.memory import Memory

LIMIT_SECONDS = 600
# A script that deletes its home straight after an import finds nobody at work in it.
GRACE_SECONDS = 2
LATE_SECONDS = 10
_HOOK_END_SECONDS = 30
_DURING = "background job"


class _JobRunning(Busy):
    """Another job holds the home's job lock."""


def job_lock(home: Path) -> AbstractContextManager[None]:
    return file_lock(private_folder(hooks_folder(home)) / "job.lock", busy=_JobRunning())


def work(home: Path, space: str) -> None:
    """Does nothing if another job is running."""
    try:
        with suppress(_JobRunning), job_lock(home), Memory(home) as memory:
            capture = memory.capture(space)
            _finish_captures(home, capture)
            spaces = list(dict.fromkeys([space, *capture_hookless(memory)]))
            changes = capture.changes
            for step in memory.indexes.catch_up(spaces, embed=True):
                if step.notice and not step.notice.startswith("Downloading"):
                    log_failure(home, _DURING, step.notice)
            # A hook that ran out of time meanwhile could start no second job.
            _finish_captures(home, capture)
            private_folder(capture.job_stamp.parent)
            capture.job_stamp.write_text(str(changes), "ascii")
    except Exception as error:
        if home.is_dir():
            log_failure(home, _DURING, reason_of(error))


def embed(home: Path, spaces: list[str]) -> None:
    """Make the vectors that an import left. Stops when the indexes are deleted, and never makes their folder again."""
    indexes = home / "index"
    try:
        with Memory(home, _scrub=False) as memory:
            for step in chain.from_iterable(memory.indexes.embed_backlog(each) for each in spaces if indexes.is_dir()):
                if not indexes.is_dir():
                    return
                if step.notice:
                    log_failure(home, _DURING, step.notice)
    except Exception as error:
        if indexes.is_dir():
            log_failure(home, _DURING, reason_of(error))


def capture_late(home: Path, space: str, live: LiveConversation) -> None:
    """Store what a transcript gains just after a turn's end. The next prompt, which may be private, ends it."""
    deadline = time.monotonic() + LATE_SECONDS
    try:
        with Memory(home, _scrub=False) as memory:
            capture = memory.capture(space)
            while (latest := capture.live_conversations.latest(live)) and latest.moment != "prompt":
                if capture.is_behind(latest) and (complaint := capture.take(latest).complaint):
                    log_failure(home, _DURING, complaint)
                if time.monotonic() > deadline:
                    return
                time.sleep(0.25)
    except Exception as error:
        if home.is_dir():
            log_failure(home, _DURING, reason_of(error))


def take_over(home: Path, space: str, event: Event) -> str:
    """Note what a hook had no time for, so that whichever job runs captures it. Returns the name of the space."""
    with Memory(home, _scrub=False) as memory:
        capture = memory.capture(space or None)
        capture.live_conversations.note(live_conversation(event))
        return capture.space


def end_when_due(folder: Path, seconds: float) -> None:
    """Ends the process, wherever it is: each step is a transaction or a batch, and the next job carries on."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline and folder.is_dir():
        time.sleep(0.1)
    os._exit(0)


def _finish_captures(home: Path, capture: Capture) -> None:
    for live in capture.unfinished():
        try:
            if complaint := capture.take(live).complaint:
                log_failure(home, _DURING, complaint)
        except (Unreadable, OSError) as error:
            capture.live_conversations.drop(live)
            log_failure(home, _DURING, reason_of(error))


def _wait_for_forget(home: Path) -> None:
    """The hook that left a forget to this job holds its lock until that process has ended."""
    if (home / FORGET_JOURNAL).exists():
        with suppress(QuothError), home_lock(home, "forget", _HOOK_END_SECONDS):
            pass


def _give_way() -> None:
    if hasattr(os, "nice"):
        with suppress(OSError):
            os.nice(10)


def main(home: Path, space: str, *events: str) -> None:
    _give_way()
    if home.is_dir():
        threading.Thread(target=end_when_due, args=[home, LIMIT_SECONDS], daemon=True).start()
        for event in events:
            space = take_over(home, space, Event(*json.loads(event)))
        # It is the starting host's. A hookless host that names no space must not have its turns filed there.
        os.environ.pop("QUOTH_SPACE", None)
        os.environ.update(folder_variables(home))
        _wait_for_forget(home)
        work(home, space)


def main_after_import(home: Path, *spaces: str) -> None:
    _give_way()
    threading.Thread(target=end_when_due, args=[home / "index", math.inf], daemon=True).start()
    time.sleep(GRACE_SECONDS)
    embed(home, list(spaces))


if __name__ == "__main__":
    if sys.argv[1] == EMBED_FLAG:
        main_after_import(Path(sys.argv[2]), *sys.argv[3:])
    elif sys.argv[1] == LATE_FLAG:
        capture_late(Path(sys.argv[2]), sys.argv[3], LiveConversation(*json.loads(sys.argv[4])))
    else:
        main(Path(sys.argv[1]), *sys.argv[2:])
