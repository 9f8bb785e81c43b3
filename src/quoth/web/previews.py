"""What was chosen on the Forget page. It waits in the server's memory, so that Back needs no words in an address."""

import time
from contextlib import suppress
from dataclasses import dataclass, field

import anyio
from starlette.concurrency import run_in_threadpool

from quoth.core.errors import QuothError
from quoth.memory import Memory
from quoth.web.failures import HttpFailure
from quoth.web.recent import Recent

_MOST_KEPT = 50
_SECONDS_KEPT = 3600
_SECONDS_BETWEEN_SWEEPS = 5


@dataclass(frozen=True, repr=False)
class Preview:
    """`erasures` is the space's count of them when it was chosen, and `refusal` why it was not carried out."""

    space: str
    chosen: dict[str, str]
    erasures: int
    refusal: HttpFailure | None = None
    made: float = field(default_factory=time.monotonic)


class Previews(Recent[Preview]):
    def __init__(self, memory: Memory) -> None:
        super().__init__(_MOST_KEPT)
        self._memory = memory

    def tidy(self) -> None:
        """Drop those that are old, or may hold words that were erased since, here or by another process."""
        for key, preview in self.items():
            if not self._is_current(preview):
                self.pop(key)

    async def keep_tidy(self) -> None:
        while True:
            await anyio.sleep(_SECONDS_BETWEEN_SWEEPS)
            await run_in_threadpool(self.tidy)

    def _is_current(self, preview: Preview) -> bool:
        with suppress(QuothError):
            is_recent = time.monotonic() - preview.made < _SECONDS_KEPT
            return is_recent and self._memory.forgetting(preview.space).erasures == preview.erasures
        return False
