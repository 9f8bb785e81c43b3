"""The last that hooks saw of each live conversation on this machine.

These are files and not rows, so that one can be left while the database is locked, for the work to be finished later.
"""

import json
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from typing import Literal, NamedTuple

from quoth.feature import Bound
from quoth.intake.projects import project_of
from quoth.model.disk import private_folder, private_home

Moment = Literal["start", "prompt", "stop", "compact", "end"]


class Sighting(NamedTuple):
    host: str
    moment: Moment
    # The host's id of the conversation, its transcript, and its working folder.
    session: str | None
    transcript: str | None
    folder: str | None
    time: float
    # Set until the hand-off that a compaction or an end calls for is made.
    owes_handoff: bool = False

    @property
    def project(self) -> str | None:
        return project_of(self.folder) if self.folder else None

    @property
    def age(self) -> float:
        """One from the future was noted before the clock was set back, so it is not recent."""
        return abs(time.time() - self.time)


class Sightings:
    def __init__(self, bound: Bound) -> None:
        self._home = bound.home
        self._folder = bound.folder / "live"

    def note(self, sighting: Sighting) -> None:
        if not self._folder.is_dir():
            private_home(self._home)
            private_folder(self._folder)
        path = self._path(sighting)
        # Not synced to the disk: losing one in a power cut costs less than waiting for that on every prompt.
        scratch = path.with_suffix(f".{os.urandom(4).hex()}")
        scratch.write_text(json.dumps(sighting._asdict()), "utf-8")
        scratch.replace(path)

    def all(self) -> list[Sighting]:
        """The most recent first."""
        return sorted(self._read(self._folder.glob("*.json")), key=lambda each: each.age)

    def is_latest(self, sighting: Sighting) -> bool:
        return sighting in self._read([self._path(sighting)])

    def drop(self, sighting: Sighting) -> None:
        if self.is_latest(sighting):
            self._path(sighting).unlink(missing_ok=True)

    def _path(self, sighting: Sighting) -> Path:
        name = (sighting.session or sighting.transcript or "").encode("utf-8", "surrogatepass")
        return self._folder / f"{blake2b(name, digest_size=8).hexdigest()}.json"

    def _read(self, paths: Iterable[Path]) -> Iterator[Sighting]:
        for path in paths:
            with suppress(OSError, ValueError, TypeError):
                yield Sighting(**json.loads(path.read_bytes()))
