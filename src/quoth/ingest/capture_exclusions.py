"""Excluding a project or a conversation from capture, and including it again."""

import builtins
import os
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from quoth.chats.conversations import conversation_named
from quoth.chats.live_conversations import (
    Caller,
    LiveConversations,
    active_exclusions,
    covers,
    is_excluded,
    sessions_in_environment,
)
from quoth.chats.projects import checkout_of, project_of
from quoth.core.capture import Exclusion
from quoth.core.errors import Ambiguous, InvalidInput, NotFound, Unreadable
from quoth.core.times import instant, now_micros
from quoth.ingest.exclusion_requests import ExclusionRequests, is_hookless_client
from quoth.ingest.exclusions import CODING_SOURCES, ExcludedTurns
from quoth.ingest.transcripts import follow, is_behind
from quoth.sources.base import ReadOptions
from quoth.store.imports import ExclusionPeriod, Subject
from quoth.store.scope import SpaceScope


class Exclusions:
    """The projects and conversations that hooks do not capture."""

    def __init__(self, scope: SpaceScope, live_conversations: LiveConversations) -> None:
        self._scope = scope
        self._store = scope.store
        self._live_conversations = live_conversations

    def list(self) -> builtins.list[Exclusion]:
        """List the exclusions that are in force."""
        return [self._shown(period) for period in active_exclusions(self._scope)]

    def catch_up(self) -> None:
        """Read the excluded transcripts to their ends. That marks their turns as kept out, wherever they turn up."""
        for live in (each for each in self._live_conversations.all() if is_excluded(self._scope, each)):
            with suppress(Unreadable, OSError):
                if is_behind(self._scope, live):
                    follow(self._scope, live)

    def exclude(self, conversation: str | None = None, *, project: str | None = None) -> Exclusion:
        """Capture no more of a conversation or a project. What is stored already stays.

        Args:
            conversation: The host's id, or whatever names a stored conversation. With no arguments, the running one.
            project: A project's name or folder.

        Returns:
            The exclusion, with the refs of what was stored before.

        Raises:
            InvalidInput: Both are given, or hooks do not capture that conversation.
            NotFound: There is no such conversation, or none is running.
            Ambiguous: Several match, or several are running.
        """
        return self._start(*self._subject(conversation, project))

    def exclude_caller(self, caller: Caller, *, whole_project: bool = False) -> Exclusion:
        """Capture no more of the conversation from which an agent calls, or of its project.

        Raises:
            NotFound: No hook has seen it.
            Ambiguous: It may be one of several.
        """
        found = self._live_conversations.of_caller(caller)
        if whole_project:
            return self.exclude(project=(found[0].folder if found else None) or caller.folder)
        if not caller.session and len(found) != 1:
            raise (Ambiguous if found else NotFound)(
                "Nothing was excluded, because Quoth cannot tell which conversation this is. Call again with the"
                " `conversation` that <quoth-memory> names. If there is none, tell the owner that it may be stored"
                " unless they exclude it themselves, or have you exclude the whole `project`."
            )
        return self._start("conversation", caller.session or str(found[0].session), None)

    def request_for(self, caller: Caller, *, whole_project: bool = False) -> str | None:
        """If the caller's host has no hooks, return the mark by which its transcript will be known and excluded."""
        if not is_hookless_client(caller.client) or self._live_conversations.of_caller(caller):
            return None
        return ExclusionRequests(self._scope).add(whole_project)

    def covering(self, caller: Caller) -> Exclusion | None:
        """An exclusion in force for the agent's project, or for a conversation from which it may be calling."""
        if not (periods := active_exclusions(self._scope)):
            return None
        running = self._live_conversations.of_caller(caller)
        places = [(caller.session, caller.folder), *((each.session, each.folder) for each in running)]
        covering = (each for each in periods if any(covers(each, id, folder=folder) for id, folder in places))
        return next(map(self._shown, covering), None)

    def settle_requests(self) -> None:
        """Exclude the conversations whose transcripts now hold such a mark. Every import does this first."""
        for chat, export, whole_project in ExclusionRequests(self._scope).found():
            self._start("conversation", str(chat.id).partition("/")[0], None)
            if whole_project and chat.folder and project_of(chat.folder):
                self.exclude(project=chat.folder)
            # It was asked for a while ago, so all that is not stored by now stays out for good, also of an export.
            turns = ExcludedTurns(self._store, self._scope.space, ReadOptions())
            with suppress(Unreadable, OSError):
                turns.read(export.source, export.file)
            with self._store.transaction(self._scope.space):
                self._store.captures.withhold(self._store.spaces.ensure(self._scope.space), turns.keys)

    def _start(self, kind: Subject, name: str, folder: str | None) -> Exclusion:
        with self._store.transaction(self._scope.space):
            if not any(folder in (None, each.folder) and each.end is None for each in self._find(kind, name)):
                space_id = self._store.spaces.ensure(self._scope.space)
                self._store.captures.start_period(space_id, kind, name, folder, now_micros())
            return self._shown(self._find(kind, name)[-1])

    def include(self, conversation: str | None = None, *, project: str | None = None) -> Exclusion:
        """Capture a conversation or a project again. What was said meanwhile stays out.

        Args:
            conversation, project: As in `exclude`.

        Returns:
            The exclusion that ended.

        Raises:
            NotFound: It is not excluded by itself.
        """
        kind, name, folder = self._subject(conversation, project)
        periods = [each for each in self._find(kind, name) if not folder or each.folder in (None, folder)]
        if not periods:
            raise NotFound(f"The {kind} {name!r} is not excluded by itself. `quoth capture` lists what is.")
        self.catch_up()  # Transcripts lag behind hooks.
        with self._store.transaction(self._scope.space):
            for period in periods:
                self._store.captures.end_period(period.id, now_micros())
            # An import meanwhile also left out what was said before the exclusion.
            self._store.imports.reopen(self._scope.space_id)
        return self._shown(periods[0])

    def _find(self, kind: Subject, name: str) -> builtins.list[ExclusionPeriod]:
        return [
            period for period in active_exclusions(self._scope) if period.kind == kind and covers(period, name, name)
        ]

    def _shown(self, period: ExclusionPeriod) -> Exclusion:
        stored = self._store.conversations.all(self._scope.space_id).values()
        captured = (each for each in stored if each.source in CODING_SOURCES and not each.trashed)
        refs = tuple(each.ref for each in captured if covers(period, each.source_id, each.project, each.folder))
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
        if self._find("conversation", name) or any(each.session == name for each in self._live_conversations.all()):
            return name.partition("/")[0]
        _, stored = conversation_named(self._store, self._scope.space_id, name, trashed=None)
        if stored.source not in CODING_SOURCES or not stored.source_id:
            raise InvalidInput(
                f"Hooks do not capture {stored.ref}, which is from {stored.source}. `quoth trash` hides it."
            )
        return stored.source_id.partition("/")[0]

    def _running(self) -> str:
        """Never a guess between several: the wrong one would be remembered against the owner's word."""
        live = self._live_conversations
        found = live.of_this_process() if sessions_in_environment() else live.running_in(project_of(str(Path.cwd())))
        if not found:
            raise NotFound(
                f"No hook has shown a running conversation here to the space {self._scope.space} of {self._scope.home}."
                " Run this in the project's folder, with the --home and --space of the hooks, or name the conversation."
            )
        if found[1:]:
            lines = [f"  {each.session}  {each.host}, seen {each.age / 60:.0f} minutes ago" for each in found]
            question = "Several conversations are running here. Name one; an agent has its id in <quoth-memory>:"
            raise Ambiguous("\n".join([question, *lines]))
        return str(found[0].session)
