"""The conversations of coding agents that hooks have seen on this machine, and which of them are excluded."""

import json
import os
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from typing import Literal, NamedTuple

from quoth.chats.projects import checkout_of, names_around, project_of, real_path
from quoth.core.files import private_folder, private_home
from quoth.core.names import folded
from quoth.core.times import SECOND, SESSION_GAP, is_ahead
from quoth.store.imports import ExclusionPeriod
from quoth.store.scope import SpaceScope

Moment = Literal["start", "prompt", "stop", "compact", "end"]

# Where hosts tell a command that an agent runs which conversation it belongs to.
_SESSION_VARIABLES = ("CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID", "GEMINI_SESSION_ID")
_LONGEST_TURN_SECONDS = 3600
_RESUMABLE_SECONDS = 90 * 24 * 3600
_SHOWN = ".shown"


class LiveConversation(NamedTuple):
    """A conversation as a hook last saw it."""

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

    @property
    def is_in_turn(self) -> bool:
        return self.moment in ("prompt", "compact") and self.age < _LONGEST_TURN_SECONDS


class Caller(NamedTuple):
    """What a server knows of the agent that calls it."""

    # The name by which its MCP client goes, such as `gemini-cli-mcp-client`.
    client: str
    folder: str
    # The id of its conversation as the host gave it, and as the agent did, which can be mistaken.
    session: str | None = None
    claimed: str | None = None


class LiveConversations:
    """They are files and not rows, so that a hook can note one while the database is locked."""

    def __init__(self, scope: SpaceScope) -> None:
        self._home = scope.home
        self._folder = scope.folder / "live"

    def note(self, live: LiveConversation) -> None:
        self._write(self._path(live), live._asdict())

    def all(self) -> list[LiveConversation]:
        """The most recent first."""
        return sorted(self._read(self._folder.glob("*.json")), key=lambda each: each.age)

    def of_this_process(self) -> list[LiveConversation]:
        """The one that the environment names, if it is still open."""
        return [each for each in self._open() if each.session in sessions_in_environment()][:1]

    def running_in(self, project: str | None) -> list[LiveConversation]:
        """A project's recent conversations. If some are in the middle of a turn, only those."""
        return _running_in(project, self._open())

    def of_caller(self, caller: Caller) -> list[LiveConversation]:
        """Those that a tool's call may have come from. Never another host's, even if that is the only one."""
        if session := caller.session or caller.claimed:
            return [each for each in self._open() if each.session == session]
        own = [each for each in self._open() if each.host in caller.client.lower()]
        # A server keeps its environment when the host goes on to another conversation, so that counts only in a turn.
        named = [each for each in own if each.session in sessions_in_environment() and each.is_in_turn]
        return named or _running_in(project_of(caller.folder), own)

    def latest(self, live: LiveConversation) -> LiveConversation | None:
        """The same conversation, as the last hook saw it."""
        return next(self._read([self._path(live)]), None)

    def at_work(self) -> list[LiveConversation]:
        """Those that have just started or are in the middle of a turn, and the one that the environment names."""
        busy = [each for each in self._open() if each.moment != "stop" and each.age < _LONGEST_TURN_SECONDS]
        return [*self.of_this_process(), *busy]

    def is_latest(self, live: LiveConversation) -> bool:
        return live == self.latest(live)

    def drop(self, live: LiveConversation) -> None:
        if self.is_latest(live):
            self._path(live).unlink(missing_ok=True)

    def shown(self, live: LiveConversation) -> dict[str, tuple[int, int]]:
        """The passages of which a conversation was reminded, by their message's ref."""
        with suppress(OSError, ValueError, TypeError, AttributeError):
            noted = json.loads(self._path(live).with_suffix(_SHOWN).read_bytes())
            return {ref: (int(start), int(end)) for ref, (start, end) in noted.items()}
        return {}

    def note_shown(self, live: LiveConversation, passages: Mapping[str, tuple[int, int]]) -> None:
        """The note outlasts the conversation's end, since that may be resumed."""
        earlier = self.shown(live)
        for path in () if earlier else self._folder.glob(f"*{_SHOWN}"):
            with suppress(OSError):
                if time.time() - path.stat().st_mtime > _RESUMABLE_SECONDS:
                    path.unlink()
        self._write(self._path(live).with_suffix(_SHOWN), earlier | dict(passages))

    def _write(self, path: Path, value: object) -> None:
        if not self._folder.is_dir():
            private_home(self._home)
            private_folder(self._folder)
        # Not synced to the disk: losing one in a power cut costs less than waiting for that on every prompt.
        scratch = path.with_suffix(f".{os.urandom(4).hex()}")
        scratch.write_text(json.dumps(value), "utf-8")
        scratch.replace(path)

    def _open(self) -> list[LiveConversation]:
        return [each for each in self.all() if each.session and each.moment != "end"]

    def _path(self, live: LiveConversation) -> Path:
        name = (live.session or live.transcript or "").encode("utf-8", "surrogatepass")
        return self._folder / f"{blake2b(name, digest_size=8).hexdigest()}.json"

    def _read(self, paths: Iterable[Path]) -> Iterator[LiveConversation]:
        for path in paths:
            with suppress(OSError, ValueError, TypeError):
                yield LiveConversation(**json.loads(path.read_bytes()))


def _running_in(project: str | None, among: list[LiveConversation]) -> list[LiveConversation]:
    recent = (each for each in among if each.age < SESSION_GAP / SECOND)
    found = [each for each in recent if folded(each.project or "") == folded(project or "")]
    return [each for each in found if each.is_in_turn] or found


def sessions_in_environment() -> set[str]:
    return {id for variable in _SESSION_VARIABLES if (id := os.environ.get(variable))}


def active_exclusions(scope: SpaceScope) -> list[ExclusionPeriod]:
    """One that was ended by a clock that was ahead keeps turns out until then."""
    periods = scope.store.captures.periods(scope.space_id)
    return [period for period in periods if period.end is None or is_ahead(period.end)]


def covers(
    period: ExclusionPeriod, conversation: str | None, project: str | None = None, folder: str | None = None
) -> bool:
    """Whether an exclusion applies to a conversation, given by the host's id, its project or its folder."""
    if period.kind == "conversation":
        return period.name == (conversation or "").partition("/")[0]  # A subagent's id starts with its parent's.
    if folded(period.name) in map(folded, [project or "", *(names_around(folder) if folder else ())]):
        return True
    paths = (real_path(folder), checkout_of(folder)) if folder and period.folder else ()
    return any(f"{path}/".startswith(f"{period.folder}/") for path in paths)


def is_excluded(scope: SpaceScope, live: LiveConversation) -> bool:
    return any(covers(period, live.session, folder=live.folder) for period in active_exclusions(scope))
