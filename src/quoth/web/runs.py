"""A server's runs of insights, summaries and the curator: one at a time in a space, each in a thread of its own."""

import secrets
import threading
from collections.abc import Callable
from typing import TypeAlias

from quoth.core.insights import InsightReport
from quoth.core.llm import Summarized
from quoth.core.notes import Curation
from quoth.core.records import Progress
from quoth.web.failures import HttpFailure

Report: TypeAlias = InsightReport | Summarized | Curation
Work: TypeAlias = Callable[[Callable[[Progress], None]], Report]

# A request to a model cannot be cut short. What was done is kept, so the server need not wait for it.
_PATIENCE_SECONDS = 5


class _Stopped(Exception):
    pass


class Run:
    """`chosen` is the form that started it, and `erasures` its space's count of them at that time."""

    def __init__(self, chosen: dict[str, str], erasures: int, work: Work) -> None:
        self.id = secrets.token_hex(8)
        self.chosen = chosen
        self.erasures = erasures
        self.progress: Progress | None = None
        self.report: Report | None = None
        self.failure: str | None = None
        self.stopping = threading.Event()
        self.thread = threading.Thread(target=self._work, args=[work], daemon=True)

    @property
    def is_running(self) -> bool:
        return self.thread.is_alive()

    def _work(self, work: Work) -> None:
        try:
            self.report = work(self._note)
        except _Stopped:
            pass
        except Exception as error:
            self.failure = HttpFailure.of(error).message

    def _note(self, step: Progress) -> None:
        if self.stopping.is_set():
            raise _Stopped
        if step.total:
            self.progress = step


class Runs:
    """The latest run of each space."""

    def __init__(self) -> None:
        self._latest: dict[str, Run] = {}
        self._lock = threading.Lock()

    def latest(self, space: str) -> Run | None:
        return self._latest.get(space)

    def start(self, space: str, run: Run) -> Run:
        """Returns the run that is under way, which is an earlier one if that has not ended."""
        with self._lock:
            if (earlier := self._latest.get(space)) and earlier.is_running:
                return earlier
            run.thread.start()
            self._latest[space] = run
            return run

    def stop(self) -> None:
        runs = list(self._latest.values())
        for run in runs:
            run.stopping.set()
        for run in runs:
            run.thread.join(_PATIENCE_SECONDS)
