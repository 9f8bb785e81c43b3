"""Excluding a project or a conversation from capture, and including it again."""

import builtins
import os
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from quoth.capture.sightings import Sighting, Sightings
from quoth.feature import Bound
from quoth.intake.exclusions import LIVE_SOURCES, covers
from quoth.intake.projects import checkout_of, project_of
from quoth.model.capture import Exclusion
from quoth.model.errors import Ambiguous, InvalidInput, NotFound, Unreadable
from quoth.model.names import folded
from quoth.model.records import Conversation
from quoth.model.times import SECOND, SESSION_GAP, instant, is_ahead, now_micros
from quoth.store.captures import Period, Subject

# Where hosts tell a command that an agent runs which conversation it belongs to.
_SESSION_VARIABLES = ("CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID", "GEMINI_SESSION_ID")
_LONGEST_TURN_SECONDS = 3600


class Exclusions:
    """A project is a name or a folder. A conversation is the host's id, or whatever names a stored one.

    With neither, the running conversation is meant.
    """

    def __init__(self, bound: Bound, sightings: Sightings) -> None:
        self._bound = bound
        self._store = bound.store
        self._sightings = sightings

    def list(self) -> builtins.list[Exclusion]:
        return [self._shown(period) for period in self._active()]

    def cover(self, sighting: Sighting) -> bool:
        return any(covers(period, sighting.session, folder=sighting.folder) for period in self._active())

    def catch_up(self) -> None:
        """Read the excluded transcripts to their ends. That marks their turns as kept out, wherever they turn up."""
        from quoth.capture.following import follow, is_behind

        for sighting in filter(self.cover, self._sightings.all()):
            with suppress(Unreadable, OSError):
                if is_behind(self._bound, sighting):
                    follow(self._bound, sighting)

    def check_handoff(self, conversation: Conversation | None, project: str | None) -> None:
        """Refuse a hand-off for what is excluded. With no conversation, it may be from any that is running."""
        for period in self._active():
            if conversation:
                is_covered = covers(period, conversation.source_id, project, conversation.folder)
            else:
                running = self._told() or self._running_in(project)
                is_covered = any(covers(period, each.session, folder=each.folder) for each in running)
            if is_covered or covers(period, None, project):
                raise InvalidInput(
                    f"The {period.kind} {period.name!r} is excluded from capture, so the hand-off was not stored."
                    " Leave it out, unless it is for another conversation: then name that one."
                )

    def exclude(self, conversation: str | None = None, *, project: str | None = None) -> Exclusion:
        """Capture no more of it. What is stored already stays."""
        kind, name, folder = self._subject(conversation, project)
        with self._store.transaction(self._bound.space):
            if not any(folder in (None, each.folder) and each.end is None for each in self._find(kind, name)):
                space_id = self._store.spaces.ensure(self._bound.space)
                self._store.captures.start_period(space_id, kind, name, folder, now_micros())
            return self._shown(self._find(kind, name)[-1])

    def include(self, conversation: str | None = None, *, project: str | None = None) -> Exclusion:
        """Capture it again from now on. What was said meanwhile stays out."""
        kind, name, folder = self._subject(conversation, project)
        periods = [each for each in self._find(kind, name) if not folder or each.folder in (None, folder)]
        if not periods:
            raise NotFound(f"The {kind} {name!r} is not excluded by itself. `quoth capture` lists what is.")
        self.catch_up()  # Transcripts lag behind hooks.
        with self._store.transaction(self._bound.space):
            for period in periods:
                self._store.captures.end_period(period.id, now_micros())
            # An import meanwhile also left out what was said before the exclusion.
            self._store.imports.reopen(self._bound.space_id)
        return self._shown(periods[0])

    def _active(self) -> builtins.list[Period]:
        """One that was ended by a clock that was ahead keeps turns out until then."""
        periods = self._store.captures.periods(self._bound.space_id)
        return [period for period in periods if period.end is None or is_ahead(period.end)]

    def _find(self, kind: Subject, name: str) -> builtins.list[Period]:
        return [period for period in self._active() if period.kind == kind and covers(period, name, name)]

    def _shown(self, period: Period) -> Exclusion:
        stored = self._store.conversations.all(self._bound.space_id).values()
        live = (each for each in stored if each.source in LIVE_SOURCES and not each.trashed)
        refs = tuple(each.ref for each in live if covers(period, each.source_id, each.project, each.folder))
        since = instant(period.start) or datetime.now(UTC)
        return Exclusion(kind=period.kind, name=period.name, since=since, stored=refs)

    def _subject(self, conversation: str | None, project: str | None) -> tuple[Subject, str, str | None]:
        if project is None:
            return "conversation", self._running() if conversation is None else self._session_named(conversation), None
        if conversation is not None:
            raise InvalidInput("Name a conversation or a project, not both.")
        is_folder = project in (".", "..", "~") or "/" in project or os.sep in project
        folder = os.path.abspath(os.path.expanduser(project)) if is_folder else None  # noqa: PTH100, PTH111
        name = project_of(folder) if folder else project.strip()
        if not name:
            raise InvalidInput(f"{project!r} names no project. Give its name or its folder.")
        return "project", name, folder and checkout_of(folder)

    def _session_named(self, name: str) -> str:
        from quoth.archive.conversations import named

        if self._find("conversation", name) or any(each.session == name for each in self._sightings.all()):
            return name.partition("/")[0]
        _, stored = named(self._store, self._bound.space_id, name, trashed=None)
        if stored.source not in LIVE_SOURCES or not stored.source_id:
            raise InvalidInput(
                f"Hooks do not capture {stored.ref}, which is from {stored.source}. `quoth trash` hides it."
            )
        return stored.source_id.partition("/")[0]

    def _running(self) -> str:
        """Never a guess between several: the wrong one would be remembered against the owner's word."""
        found = self._told() if _told_ids() else self._running_in(project_of(str(Path.cwd())))
        if not found:
            raise NotFound(
                f"No hook has shown a running conversation here to the space {self._bound.space} of {self._bound.home}."
                " Run this in the project's folder, with the --home and --space of the hooks, or name the conversation."
            )
        if found[1:]:
            lines = [f"  {each.session}  {each.host}, seen {each.age / 60:.0f} minutes ago" for each in found]
            question = "Several conversations are running here. Name one; an agent has its id in <quoth-memory>:"
            raise Ambiguous("\n".join([question, *lines]))
        return str(found[0].session)

    def _told(self) -> builtins.list[Sighting]:
        return [each for each in self._open() if each.session in _told_ids()][:1]

    def _running_in(self, project: str | None) -> builtins.list[Sighting]:
        recent = (each for each in self._open() if each.age < SESSION_GAP / SECOND)
        found = [each for each in recent if folded(each.project or "") == folded(project or "")]
        return [e for e in found if e.moment in ("prompt", "compact") and e.age < _LONGEST_TURN_SECONDS] or found

    def _open(self) -> builtins.list[Sighting]:
        return [each for each in self._sightings.all() if each.session and each.moment != "end"]


def _told_ids() -> set[str]:
    return {id for variable in _SESSION_VARIABLES if (id := os.environ.get(variable))}
