"""Showing slow work: a bar on a terminal, and a file that another program can follow."""

import os
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Self

from quoth.cli.terminal import warn
from quoth.core.errors import InvalidInput
from quoth.core.records import Progress
from quoth.render.escape import one_line

if TYPE_CHECKING:
    import rich.progress

# Work that ends sooner than this shows no bar, and does not pay for loading one.
_PATIENCE_SECONDS = 0.2


class ProgressBar:
    """A progress bar on a terminal. It also prints each notice once, terminal or not."""

    def __init__(self) -> None:
        self._bar: rich.progress.Progress | None = None
        self._phase = ""
        self._started = time.monotonic()
        self.notices: list[str] = []

    def update(self, step: Progress) -> None:
        if step.notice and step.notice not in self.notices:
            self.notices.append(step.notice)
            self.stop()
            warn(step.notice)
        if not sys.stderr.isatty() or time.monotonic() - self._started < _PATIENCE_SECONDS:
            return
        if self._bar is None or step.phase != self._phase:
            self.stop()
            self._bar, self._phase = _start_bar(step.phase.capitalize()), step.phase
        count = f"{step.done:,} of {step.total:,}" if step.total else f"{step.done:,}"
        detail = f"{count} {step.unit}" + (f", {step.messages:,} messages" if step.messages else "")
        self._bar.update(self._bar.task_ids[0], completed=step.done, total=step.total or None, detail=detail)

    def stop(self) -> None:
        if self._bar:
            self._bar.stop()
            self._bar = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()


def _start_bar(title: str) -> "rich.progress.Progress":
    from rich import progress
    from rich.console import Console

    columns = ("{task.description}", progress.BarColumn(), "{task.fields[detail]}", progress.TimeRemainingColumn())
    bar = progress.Progress(*columns, console=Console(stderr=True), transient=True)
    bar.add_task(title, total=None, detail="")
    bar.start()
    return bar


class ProgressFile:
    """The log of --progress-file: one synced line for each commit, and else at most one a second."""

    def __init__(self, path: Path | None) -> None:
        if path and path.is_file() and not _is_progress_log(path):
            raise InvalidInput(f"{path} exists and is not a progress file. Give --progress-file another name.")
        self._path = path
        self._started = self._written = time.monotonic()
        self._mode = "w"
        self._messages = 0
        self._phase = "starting"

    def begin(self) -> None:
        self._write(f"starting: process {os.getpid()}")

    def update(self, step: Progress) -> None:
        is_quiet = step.phase == self._phase and step.phase in ("finding", "reading")
        if self._path is None or (is_quiet and time.monotonic() - self._written < 1):
            return
        self._phase = step.phase
        self._messages = self._messages if step.messages is None else step.messages
        share = f" of {step.total}, {100 * step.done // step.total}%" if step.total else ""
        notice = f" ({step.notice})" if step.notice else ""
        self._write(
            f"{step.phase}: {step.unit.removesuffix('s')} {step.done}{share}, {self._messages} messages{notice}"
        )

    def done(self, outcome: str) -> None:
        self._write(f"done: {outcome}")

    def enter(self, phase: str) -> None:
        self._phase = phase

    def failed(self, reason: str) -> None:
        self._write(f"failed in {self._phase}: {reason.rstrip('.')}")

    def _write(self, line: str) -> None:
        if self._path is None:
            return
        self._written = time.monotonic()
        with self._path.open(self._mode, encoding="utf-8") as file:
            file.write(f"{one_line(line)}, {self._written - self._started:.1f} s elapsed\n")
            file.flush()
            if self._path.is_file():  # A pipe or a terminal cannot be synced.
                os.fsync(file.fileno())
        self._mode = "a"


def _is_progress_log(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(20)
    return not start.strip() or start.startswith((b"starting: ", b"failed in "))
