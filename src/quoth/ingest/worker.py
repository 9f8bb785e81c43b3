"""A second process that takes over part of a large import. Whatever it fails to do, the import does itself."""

import gc
import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from typing import Any, TypeVar

_T = TypeVar("_T")
# Not `multiprocessing`: forking is unsafe beside threads and SQLite, and its workers outlive a parent that is killed.
_PROGRAM = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"


class WorkerProcess:
    """Runs functions one after another in a Python of its own, which ends when its input is closed."""

    def __init__(self) -> None:
        """Raises OSError if no process can be started."""
        command = [sys.executable, "-P", "-c", _PROGRAM, *sys.path]
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        self._tasks = ThreadPoolExecutor(1, "quoth-worker")

    def queue(self, task: Callable[..., _T], *arguments: Any) -> Future[_T]:
        """Run a task after the earlier ones, on the one thread that may `call`."""
        return self._tasks.submit(task, *arguments)

    def close(self) -> None:
        """End the process at once. It only reads files and writes indexes, which a kill does not harm."""
        self._process.kill()
        self._tasks.shutdown(cancel_futures=True)
        with suppress(OSError), self._process:
            pass

    def call(self, function: Callable[..., _T], *arguments: Any) -> _T | None:
        """The result of a module's function, run in the process. None if it raised, or if the process is gone."""
        requests, replies = self._process.stdin, self._process.stdout
        assert requests and replies
        try:
            requests.write(pickle.dumps((function, arguments)))
            requests.flush()
            result: _T | None = pickle.load(replies)
        except Exception:
            self._process.kill()  # Later replies would be out of step.
            return None
        return result


def serve() -> None:
    """The worker's side: answer each call on standard input."""
    gc.set_threshold(100_000)
    replies, sys.stdout = sys.stdout.buffer, sys.stderr
    while sys.stdin.buffer.peek():  # type: ignore[union-attr]
        function, arguments = pickle.load(sys.stdin.buffer)
        try:
            reply = pickle.dumps(function(*arguments))
        except Exception:  # The import meets the same fault when it does the work itself, and reports it.
            reply = pickle.dumps(None)
        replies.write(reply)
        replies.flush()


def start_worker(keep: ExitStack) -> WorkerProcess | None:
    """A worker that lasts until `keep` closes. None with one core, or where no process can be started."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    if (cores or 1) > 1 and sys.executable:
        with suppress(OSError):
            return keep.enter_context(closing(WorkerProcess()))
    return None
