"""The project of a working folder, and the live conversations that hooks last saw in each."""

import json
import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from hashlib import blake2b
from pathlib import Path
from typing import Literal, NamedTuple

from quoth.core.files import private_folder, private_home
from quoth.store.scope import SpaceScope

# The project that a working folder belongs to.

_AGENT_WORKTREE = re.compile(r"/\.(?:claude/worktrees|worktrees)/.*")
_LINKED_WORKTREE = re.compile(r"gitdir: *+(.+)/worktrees/[^/\n]+")


def project_of(folder: str) -> str | None:
    """The name of the folder's git repository, which all its worktrees share; else the folder's own name."""
    repository = _repository(folder)
    return (
        repository.name.removesuffix(".git") if repository else _outside_worktree(folder).rpartition("/")[2]
    ) or None


def checkout_of(folder: str) -> str:
    """The path of the folder's project, which tells two of one name apart."""
    return real_path(str(_repository(folder) or _outside_worktree(folder)))


def names_around(folder: str) -> list[str]:
    """The projects that a folder lies in. Outside a repository, each folder above it could be one."""
    return [project_of(folder) or ""] if _repository(folder) else _outside_worktree(folder).split("/")


@lru_cache(maxsize=256)
def real_path(folder: str) -> str:
    """One spelling for each folder of this machine."""
    with suppress(OSError, ValueError):
        folder = os.path.normcase(os.path.realpath(folder)) if _is_local(folder) else folder
    return folder.replace("\\", "/").rstrip("/")


def _outside_worktree(folder: str) -> str:
    return _AGENT_WORKTREE.sub("", folder.replace("\\", "/")).rstrip("/")


def _is_local(folder: str) -> bool:
    # The folder comes from a transcript. One that starts with two slashes would make Windows call another machine.
    return not folder.replace("\\", "/").startswith("//") and Path(folder).is_absolute()


@lru_cache(maxsize=256)
def _repository(folder: str) -> Path | None:
    with suppress(OSError, ValueError, RuntimeError):
        path = Path(folder)
        for candidate in (path, *path.parents) if _is_local(folder) and path.is_dir() else ():
            if candidate == Path.home():  # Dotfiles under git do not make every folder one project.
                break
            if (candidate / ".git").exists():
                return _main_checkout(candidate)
    return None


def _main_checkout(checkout: Path) -> Path:
    marker = checkout / ".git"
    if marker.is_file() and (link := _LINKED_WORKTREE.match(marker.read_text("utf-8", "replace").replace("\\", "/"))):
        shared = (checkout / link[1]).resolve()
        return shared.parent if shared.name.startswith(".") else shared
    return checkout


# The last that hooks saw of each live conversation on this machine.
# These are files and not rows, so that one can be left while the database is locked, for the work to be finished
# later.

Moment = Literal["start", "prompt", "stop", "compact", "end"]


class LiveConversation(NamedTuple):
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


class LiveConversations:
    def __init__(self, scope: SpaceScope) -> None:
        self._home = scope.home
        self._folder = scope.folder / "live"

    def note(self, live: LiveConversation) -> None:
        if not self._folder.is_dir():
            private_home(self._home)
            private_folder(self._folder)
        path = self._path(live)
        # Not synced to the disk: losing one in a power cut costs less than waiting for that on every prompt.
        scratch = path.with_suffix(f".{os.urandom(4).hex()}")
        scratch.write_text(json.dumps(live._asdict()), "utf-8")
        scratch.replace(path)

    def all(self) -> list[LiveConversation]:
        """The most recent first."""
        return sorted(self._read(self._folder.glob("*.json")), key=lambda each: each.age)

    def is_latest(self, live: LiveConversation) -> bool:
        return live in self._read([self._path(live)])

    def drop(self, live: LiveConversation) -> None:
        if self.is_latest(live):
            self._path(live).unlink(missing_ok=True)

    def _path(self, live: LiveConversation) -> Path:
        name = (live.session or live.transcript or "").encode("utf-8", "surrogatepass")
        return self._folder / f"{blake2b(name, digest_size=8).hexdigest()}.json"

    def _read(self, paths: Iterable[Path]) -> Iterator[LiveConversation]:
        for path in paths:
            with suppress(OSError, ValueError, TypeError):
                yield LiveConversation(**json.loads(path.read_bytes()))
