"""A server's uploads, and how long they stay."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio
from starlette.concurrency import run_in_threadpool

from quoth.memory import Memory
from quoth.model.errors import NotFound
from quoth.web.uploads.scratch import Scratch, sweep
from quoth.web.uploads.upload import Upload

SECONDS_KEPT = 2 * 3600
_SECONDS_BETWEEN_SWEEPS = 60
_SECONDS_TO_STOP = 10


class Shelf:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._uploads: dict[str, Upload] = {}

    def add(self, scratch: Scratch, space: str) -> Upload:
        upload = Upload(self._memory, space, scratch)
        upload.preview({})
        self._uploads[upload.id] = upload
        return upload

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
    async def tended(self) -> AsyncIterator[None]:
        """For as long as the server runs."""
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
