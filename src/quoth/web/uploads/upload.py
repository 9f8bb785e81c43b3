"""A server's uploads, each from its preview to its summary. A slow step runs in a thread of its own."""

import threading
import time
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal

import anyio
from starlette.concurrency import run_in_threadpool

from quoth.core.errors import InvalidInput, NotFound, Unsettled
from quoth.core.imports import ImportSummary
from quoth.core.records import Progress
from quoth.ingest.import_job import ImportJob
from quoth.ingest.request import ImportRequest
from quoth.memory import Memory
from quoth.web.failures import HttpFailure
from quoth.web.uploads.questions import Answers, ImportQuestions, place_chats, questions_of, settle_senders
from quoth.web.uploads.receiver import Scratch, sweep

Stage = Literal["reading", "waiting", "running", "done", "discarded"]
OPTIONS = ("timezone", "date_order", "date", "source", "project", "include_forgotten", "rebuild")
_KEPT = "What was stored is kept, and importing again carries on."
_CHANGED = "Nothing was imported yet, because your change makes this a new preview. Check it, then choose Import."
SECONDS_KEPT = 2 * 3600
_SECONDS_BETWEEN_SWEEPS = 60
_SECONDS_TO_STOP = 10


class _Stopped(Exception):
    pass


@dataclass(frozen=True)
class UploadState:
    """Replaced whole, so that a page never sees half a change."""

    stage: Stage = "reading"
    progress: Progress | None = None
    # Until it is done, that of the dry run.
    summary: ImportSummary | None = None
    spaces: tuple[str, ...] = ()
    questions: ImportQuestions | None = None
    error: str | None = None
    notices: tuple[str, ...] = ()
    # Of a rebuild's dry run: the stored records that it would drop.
    dropped: int = 0
    # Each space's count of erasures when the summary was made.
    erasures: Mapping[str, int] = field(default_factory=dict)


class Upload:
    def __init__(self, memory: Memory, space: str, scratch: Scratch) -> None:
        self.id = scratch.id
        self.space = space
        self.names = [file.name for file in scratch.files]
        self.strip_folder = scratch.strip_folder
        self.state = UploadState()
        self.answers: Answers = {}
        self.last_used = time.monotonic()
        self._memory = memory
        self._scratch = scratch
        self._turn = threading.Lock()
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None

    @property
    def is_busy(self) -> bool:
        return self.state.stage in ("reading", "running")

    def preview(self, answers: Answers) -> None:
        """A dry run, which takes no lock."""
        self._begin("reading", answers, self._read)

    def run(self, answers: Answers) -> None:
        """What is imported is what was previewed: after a change to that, the files are only read again."""
        chats = self.state.questions.chats if self.state.questions else []
        previewed = {*OPTIONS, *(chat.key for chat in chats)}
        if any(answers[key] != self.answers.get(key, "") for key in previewed & answers.keys()):
            self._begin("reading", answers, lambda: replace(self._read(), error=_CHANGED))
        else:
            self._begin("running", answers, self._import)

    def drop_forgotten(self) -> None:
        """After an erasure a summary may show its words: one that is done goes, and a preview is made again."""
        state = self.state
        if self._erasures(state.erasures) == state.erasures:
            return
        if state.stage == "done":
            self.state, self.names, self.answers = UploadState("done", spaces=state.spaces), [], {}
        else:
            self.preview({})

    def discard(self, patience: float = 0) -> None:
        """Stop after the commit that is under way, and remove the files."""
        with self._turn:
            self._stopping.set()
            if not self.is_busy:
                self._end(UploadState("discarded"))
        if self._thread:
            self._thread.join(patience)

    def _begin(self, stage: Stage, answers: Answers, work: Callable[[], UploadState]) -> None:
        with self._turn:
            if self._thread and self.state.stage != "waiting":  # A second click, or a second tab.
                return
            self.answers = {**self.answers, **answers}
            self.state = UploadState(stage)
            self._thread = threading.Thread(target=self._work, args=[work], daemon=True)
            self._thread.start()

    def _work(self, work: Callable[[], UploadState]) -> None:
        try:
            state = work()
        except _Stopped:
            state = UploadState("discarded")
        except Exception as error:
            state = UploadState("waiting", error=HttpFailure.of(error).message)
        with self._turn:
            self._end(UploadState("discarded") if self._stopping.is_set() else state)

    def _end(self, state: UploadState) -> None:
        if state.stage != "waiting":
            self._scratch.remove()
        self.state, self.last_used = state, time.monotonic()

    def _read(self) -> UploadState:
        with self._memory.imports.start(self._request(dry_run=True)) as (job, _):
            self._follow(job.plan())
            chats = place_chats(job, self.answers)
            self._follow(job.run())
            erasures = self._erasures([self.space, *job.spaces])
            questions = questions_of(job, self._memory, chats)
            state = UploadState("waiting", None, job.summary(), tuple(job.spaces), questions, erasures=erasures)
            return replace(state, dropped=job.rebuild_counts()[1]) if job.request.rebuild else state

    def _import(self) -> UploadState:
        imports, has_written = self._memory.imports, False
        try:
            with imports.start(self._request(dry_run=False), ", from the site") as (job, answering):
                self._follow(job.plan())
                place_chats(job, self.answers)
                settle_senders(job, answering, self.answers)
                job.check_settled()
                has_written = not job.request.rebuild  # That is all or nothing.
                self._follow(job.run())
                has_written = True
                self._follow(imports.catch_up(job, embed=True))
                summary, erasures = job.summary(), self._erasures([self.space, *job.spaces])
            if job.request.settings.summarize:
                self._summarize(job, summary)
            return UploadState("done", None, summary, tuple(job.spaces), notices=self.state.notices, erasures=erasures)
        except _Stopped:
            raise
        except Unsettled:
            reason = "Nothing was written, because a question is still open."
        except Exception as error:
            reason = HttpFailure.of(error).message + (f" {_KEPT}" if has_written else "")
        return replace(self._read(), error=reason)

    def _erasures(self, spaces: Iterable[str]) -> dict[str, int]:
        return {space: self._memory.forgetting(space).erasures for space in spaces}

    def _summarize(self, job: ImportJob, summary: ImportSummary) -> None:
        from quoth.derived.summaries import summarize_import

        done = summarize_import([self._memory.summaries(space) for space in job.spaces], summary, None, self._show)
        self._notice(done.usage.stopped)
        self._follow(self._memory.imports.catch_up(job, embed=True))

    def _request(self, dry_run: bool) -> ImportRequest:
        timezone, order, date, source, project, forgotten, rebuild = (
            self.answers.get(name) or None for name in OPTIONS
        )
        try:
            start = datetime.fromisoformat(date) if date else None
        except ValueError:
            raise InvalidInput(f"The start cannot be {date!r}: write it as 2024-05-06T09:00.") from None
        settings = self._memory.settings
        return ImportRequest(
            paths=tuple(self._scratch.files),
            settings=settings.with_flags(timezone=timezone, date_order=order),
            # As on the command line: unless another space was chosen, Quoth's own export keeps its spaces.
            space=None if self.space == settings.space else self.space,
            source=source,
            project=project,
            date=start,
            dry_run=dry_run,
            include_forgotten=bool(forgotten),
            rebuild=bool(rebuild),
            is_bulk=len(self._scratch.files) > 1,
        )

    def _follow(self, steps: Iterable[Progress]) -> None:
        for step in steps:
            self._show(step)

    def _show(self, step: Progress) -> None:
        if self._stopping.is_set():
            raise _Stopped
        self.state = replace(self.state, progress=step)
        self._notice(step.notice)

    def _notice(self, notice: str | None) -> None:
        if notice and notice not in self.state.notices:
            self.state = replace(self.state, notices=(*self.state.notices, notice))


class Uploads:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._uploads: dict[str, Upload] = {}

    def add(self, scratch: Scratch, space: str) -> Upload:
        upload = Upload(self._memory, space, scratch)
        upload.preview({})
        self._uploads[upload.id] = upload
        return upload

    def has(self, id: str) -> bool:
        return id in self._uploads

    def get(self, id: str) -> Upload:
        upload = self._uploads.get(id)
        if upload is None or upload.state.stage == "discarded":
            raise NotFound("That upload is gone: it was discarded, or it waited too long. Drop the file again.")
        upload.last_used = time.monotonic()
        return upload

    def unfinished(self, space: str) -> list[Upload]:
        uploads = list(self._uploads.values())
        return [each for each in uploads if each.space == space and each.state.stage not in ("done", "discarded")]

    def tidy(self, now: float) -> None:
        """Remove what was abandoned, here or by a server that died. `now` is on the monotonic clock."""
        for upload in list(self._uploads.values()):
            if not upload.is_busy and now - upload.last_used > SECONDS_KEPT:
                self._uploads.pop(upload.id).discard()
        sweep(self._memory.home)

    @asynccontextmanager
    async def sweeping(self) -> AsyncIterator[None]:
        """Remove abandoned uploads for as long as the server runs."""
        await run_in_threadpool(sweep, self._memory.home)
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._keep_tidy)
                yield
                tasks.cancel_scope.cancel()
        finally:
            for upload in list(self._uploads.values()):
                upload.discard(_SECONDS_TO_STOP)

    async def _keep_tidy(self) -> None:
        while True:
            await anyio.sleep(_SECONDS_BETWEEN_SWEEPS)
            await run_in_threadpool(self.tidy, time.monotonic())
