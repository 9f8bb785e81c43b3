"""`memory.capture(space)`: storing what a live transcript has gained, with the readers and the writer of an import."""

import builtins
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, tzinfo
from functools import cached_property
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from quoth.chats.projects import LiveConversation, LiveConversations, checkout_of, project_of
from quoth.chats.sessions import Sessions
from quoth.core.capture import Exclusion
from quoth.core.errors import Ambiguous, InvalidInput, NotFound, Unreadable
from quoth.core.imports import Summary
from quoth.core.names import folded
from quoth.core.profile import Handoff
from quoth.core.records import Conversation, Session
from quoth.core.times import SECOND, SESSION_GAP, instant, is_ahead, now_micros
from quoth.core.turns import Chat, Event, Problem, Turn
from quoth.ingest import matching, stand_ins
from quoth.ingest.exclusions import LIVE_SOURCES, ExcludedTurns, ExclusionFilter, covers
from quoth.ingest.incoming import IncomingChat, IncomingChats, Times, times_of
from quoth.ingest.markers.filter import ForgottenFilter, allowed_labels
from quoth.ingest.writer import ChatWriter, open_conversation
from quoth.sources import registry
from quoth.sources.base import ReadOptions
from quoth.sources.files import DiskFile
from quoth.sources.tools.transcript import Position, Tail
from quoth.store.imports import Bookmark, ExclusionPeriod, Subject
from quoth.store.scope import SpaceScope
from quoth.store.timeline import BatchOrigin

# `memory.capture(space)`: what hooks do with a live conversation.

# A conversation that was seen more recently has its own hook at work, or one to come.
_QUIET_SECONDS = 60
_LINGER_SECONDS = 7 * 24 * 3600


class Capture:
    def __init__(self, scope: SpaceScope) -> None:
        self._scope = scope
        self.space = scope.space
        self.live_conversations = LiveConversations(scope)
        self.job_stamp = scope.folder / "last-job"

    @cached_property
    def exclusions(self) -> "Exclusions":

        return Exclusions(self._scope, self.live_conversations)

    def checkout(self, folder: str) -> "Checkout":

        return Checkout(self._scope, folder)

    @property
    def changes(self) -> int:
        """How many changes the space has had. It only grows."""
        return self._scope.store.feed.head(self._scope.space_id)

    def take(self, live: LiveConversation) -> "CaptureResult":
        """Store what is new in the transcript. At a compaction or the end, see that there is a hand-off."""

        # This may be a fork, with copies of excluded turns that no hook has seen yet.
        if any(period.end is None for period in self._scope.store.captures.periods(self._scope.space_id)):
            self.exclusions.catch_up()
        captured = follow(self._scope, live)
        ends_a_stretch = live.moment in ("compact", "end")
        if ends_a_stretch and captured.conversation_id and not self.exclusions.cover(live):
            from quoth.derived.profile import Handoffs

            Handoffs(self._scope, "hook").ensure(captured.conversation_id)
        if live.owes_handoff and self.live_conversations.is_latest(live):
            self.live_conversations.note(live._replace(owes_handoff=False))
        return captured

    def unfinished(self, *, quiet_only: bool = False) -> list[LiveConversation]:
        """Conversations with work left: their hook was cut short, or the host wrote more after its last event.

        Those that are over and whole are forgotten on the way.
        """

        left = []
        for live in self.live_conversations.all():
            if quiet_only and live.age < _QUIET_SECONDS:
                continue
            if live.owes_handoff or is_behind(self._scope, live):
                left.append(live)
            elif live.age > (_QUIET_SECONDS if live.moment == "end" else _LINGER_SECONDS):
                self.live_conversations.drop(live)
        return left


# Storing what a live transcript has gained, with the same readers and the same writer as an import.

# Each piece of a long transcript moves the bookmark, so a capture that is cut short has still made progress.
PIECE_BYTES = 2_000_000
BATCH_TURNS = 1000
_FILED_BY = "hook"


class CaptureResult(NamedTuple):
    added: int = 0
    problems: tuple[Problem, ...] = ()
    # The conversation that the transcript last added to.
    conversation_id: int | None = None

    @property
    def complaint(self) -> str | None:
        """The first line that could not be read, and how many more there were."""
        if not self.problems:
            return None
        first, more = self.problems[0], len(self.problems) - 1
        place = f"{first.file}, line {first.line}" if first.line else first.file
        return f"{place}: {first.reason}" + (f" (and {more} more)." if more else ".")


class _BookmarkMoved(Exception):
    """Another process moved the bookmark or forgot something, so what this one has read may be out of date."""


def follow(scope: SpaceScope, live: LiveConversation) -> CaptureResult:
    """Hosts make a transcript late, or never, and delete it after a while. So a missing one is no error."""
    if not live.transcript or not Path(live.transcript).is_file():
        return CaptureResult()
    summary = Summary()
    while True:
        piece = _TranscriptUpdate(scope, live, DiskFile(Path(live.transcript)), summary)
        with suppress(_BookmarkMoved):
            if not piece.take():
                return CaptureResult(summary.added, tuple(summary.problems), piece.conversation_id)


def is_behind(scope: SpaceScope, live: LiveConversation) -> bool:
    """Whether the transcript has changed since it was last read to its end."""
    if not live.transcript or not Path(live.transcript).is_file():
        return False
    file = DiskFile(Path(live.transcript))
    mark = scope.store.captures.bookmark(scope.space_id, file.label)
    return (mark.size if mark else 0) != file.size


class _TranscriptUpdate:
    def __init__(self, scope: SpaceScope, live: LiveConversation, file: DiskFile, summary: Summary) -> None:
        self._scope = scope
        self._store = scope.store
        self._live = live
        self._file = file
        self._summary = summary
        self._erasures = scope.store.spaces.erasures(scope.space_id)
        self._mark = scope.store.captures.bookmark(scope.space_id, file.label)
        self._writers: dict[IncomingChat, ChatWriter] = {}
        settings = scope.settings
        self._options = ReadOptions(tool_output=settings.tool_output, include_subagents=settings.include_subagents)
        self._sieve = ForgottenFilter(scope.store)
        self._excluded = ExcludedTurns(scope.store, scope.space, self._options)
        self.conversation_id = self._mark.conversation_id if self._mark else None

    def take(self) -> bool:
        """Store the next piece, and return whether there is more."""
        source = self._mark.source if self._mark else _source_of(self._file, self._live.host)
        if source is None:
            return False
        self._source = reader = registry.built_in(source)
        tail, events = self._read(source)
        # Only the start of a transcript can be a fork's copy of another.
        if self._excluded.applies_to(reader) and not (tail.is_resumed and self._mark and self._mark.size):
            self._excluded.look_around(reader, self._file)
        screen = ExclusionFilter(self._store, self._scope.space, source, self._live.session, self._excluded.keys)
        chats = IncomingChats(source, self._file.stem, self._scope.space, self._scope.space)
        read, sieve = list(chats.assign(screen.sift(events, tail.is_resumed))), self._sieve
        sieve.prepare(lambda: read, reader, tail.is_resumed)
        items = list(sieve.apply(read))
        turns = [item for item in items if isinstance(item, tuple)]
        is_excluded = screen.withheld or screen.is_closed_to(Chat(folder=self._live.folder))
        is_forgotten = len(turns) < sum(isinstance(item, tuple) for item in read) or self._lost_title(source)
        position = tail.position.wordless() if is_excluded or is_forgotten else tail.position
        position = position._replace(version=reader.version)
        if is_forgotten and source in stand_ins.SOURCES and not tail.has_more:
            # The reader's state is made from the words, so each capture reads the transcript from its start.
            position = Position(0, 0, {}, 0)
        mark = Bookmark(source, json.dumps(position), None if tail.has_more else self._file.size, self.conversation_id)
        if turns or screen.withheld or mark != self._mark:
            self._commit(turns, tail.is_resumed, mark, screen.withheld)
        self._summary.problems += [replace(each, file=self._file.label) for each in items if isinstance(each, Problem)]
        return tail.has_more

    def _lost_title(self, source: str) -> bool:
        """Whether the conversation's title was forgotten, which the bookmark must then not keep."""
        if not (self._erasures and self.conversation_id):
            return False
        chat = Chat(self._store.conversations.get(self.conversation_id).source_id, title="any")
        return not allowed_labels(self._store, self._scope.space_id, source, self.conversation_id, chat).title

    def _read(self, source: str) -> tuple[Tail, list[Event]]:
        resume = import_module(f"quoth.sources.{source.replace('-', '_')}").resume
        position = Position(*json.loads(self._mark.position)) if self._mark else None
        is_current = position and position.version == self._source.version
        tail: Tail = resume(self._file, self._options, position if is_current else None)
        tail.most_bytes = PIECE_BYTES
        events = list(tail)
        # With no ids, turns are told apart by their place in the whole.
        lacks_ids = any(isinstance(each, Chat | Turn) and not each.id for each in events)
        if lacks_ids or (tail.has_more and not tail.is_resumed and self._was_read(source, events)):
            tail = resume(self._file, self._options)
            events = list(tail)
        # Cursor's transcripts do not name their folder.
        folder = self._live.folder
        return tail, [
            replace(each, folder=each.folder or folder) if isinstance(each, Chat) else each for each in events
        ]

    def _was_read(self, source: str, events: list[Event]) -> bool:
        """Whether some of the transcript may be stored or forgotten. Only the whole shows where new turns then go."""
        space_id, ids = self._scope.space_id, {each.id for each in events if isinstance(each, Chat) and each.id}
        return bool(self._erasures) or any(self._store.conversations.by_source_id(space_id, source, id) for id in ids)

    def _commit(
        self, turns: list[tuple[IncomingChat, Turn]], is_resumed: bool, mark: Bookmark, withheld: list[int]
    ) -> None:
        store, zone = self._store, self._zone(turns)
        timed = [(incoming, turn, times_of(turn, zone)) for incoming, turn in turns]
        for each in timed:
            _count(*each)
        for start in range(0, len(turns) or 1, BATCH_TURNS):
            with store.transaction(self._scope.space):
                space_id = store.spaces.ensure(self._scope.space)
                stored = store.captures.bookmark(space_id, self._file.label), store.spaces.erasures(space_id)
                if stored != (self._mark, self._erasures):
                    raise _BookmarkMoved
                for incoming, batch in _by_chat(timed[start : start + BATCH_TURNS]):
                    (self._writers.get(incoming) or self._open(space_id, incoming, is_resumed)).write(batch)
                    self.conversation_id = incoming.conversation_id
                    store.markers.add_ids(space_id, self._sieve.held_back.keys.get(incoming, ()))
                if start + BATCH_TURNS >= len(turns):
                    store.captures.withhold(space_id, withheld)
                    mark = mark._replace(conversation_id=self.conversation_id)
                    store.captures.set_bookmark(space_id, self._file.label, mark)

    def _open(self, space_id: int, incoming: IncomingChat, is_resumed: bool) -> ChatWriter:
        """Unlike an import, this leaves a trashed conversation in the trash."""
        store = self._store
        matching.locate(store, incoming)
        matching.match_sequence(store, incoming)
        conversation_id = open_conversation(store, space_id, incoming, None)
        filing = BatchOrigin(space_id, conversation_id, None, _FILED_BY, self._source.version)
        if incoming.chat.folder:
            store.captures.note_checkout("conversations", filing.conversation_id, checkout_of(incoming.chat.folder))
        writer = self._writers[incoming] = ChatWriter(store, incoming, filing, self._summary)
        if is_resumed:
            writer.append_after(store.captures.last_message(filing.conversation_id))
        return writer

    def _zone(self, turns: list[tuple[IncomingChat, Turn]]) -> tzinfo:
        """Finding the machine's zone is slow, and only a wall clock needs it."""
        has_wall_clock = any(turn.time and not turn.time.tzinfo for _, turn in turns)
        return self._scope.settings.zone if has_wall_clock else UTC


def _source_of(file: DiskFile, host: str) -> str | None:
    """By content, since hosts run each other's hooks. None while the first line is unfinished."""
    for name in sorted(LIVE_SOURCES, key=lambda name: name != host):
        with suppress(Unreadable):
            if registry.built_in(name).recognise(file):
                return name
    if b"\n" in file.head:
        raise Unreadable(f"{file.label} is in no form of transcript that Quoth knows. Upgrade Quoth.")
    return None


def _count(incoming: IncomingChat, turn: Turn, times: Times) -> None:
    if incoming.is_sequenced(turn):
        incoming.add_fingerprint(turn, times)
    incoming.turns += 1


def _by_chat(turns: list[tuple[IncomingChat, Turn, Times]]) -> Iterator[tuple[IncomingChat, list[tuple[Turn, Times]]]]:
    for incoming in dict.fromkeys(incoming for incoming, _, _ in turns):
        yield incoming, [(turn, times) for owner, turn, times in turns if owner is incoming]


# The earlier work in one repository. A project's name is only a label, which another repository may have too.

# The newest hand-off is nearly always the one, so the others are read only if it is not.
_HANDOFFS_READ = (1, 500)


class Checkout:
    """What has the project's name and no folder at all counts as this checkout's."""

    def __init__(self, scope: SpaceScope, folder: str) -> None:
        self._scope = scope
        self._store = scope.store
        self._project = project_of(folder)
        self._path = checkout_of(folder)

    def sessions(self, limit: int) -> list[Session]:
        space_id, named = self._scope.space_id, self._named
        listed = self._store.sessions.listed(space_id, None, None)
        own = (each.id for each in listed if each.conversation_id in named and self._has(named[each.conversation_id]))
        return Sessions(self._store, self._scope.settings).manifests(space_id, list(islice(own, limit)))

    def handoff(self) -> Handoff | None:
        from quoth.derived.profile import Handoffs

        handoffs = Handoffs(self._scope, "hook")
        limits = _HANDOFFS_READ if self._project else ()
        listed = (each for limit in limits for each in handoffs.list(project=self._project, limit=limit))
        return next(filter(self._left, listed), None)

    @cached_property
    def _named(self) -> dict[int, Conversation]:
        stored, name = self._store.conversations.all(self._scope.space_id), folded(self._project or "")
        return {id: each for id, each in stored.items() if each.project and folded(each.project) == name}

    def _has(self, conversation: Conversation) -> bool:
        noted = self._store.captures.checkout("conversations", self._scope.space_id, conversation.ref)
        return (noted or (conversation.folder and checkout_of(conversation.folder))) in (None, self._path)

    def _left(self, handoff: Handoff) -> bool:
        if noted := self._store.captures.checkout("handoffs", self._scope.space_id, handoff.ref):
            return noted == self._path
        return all(self._has(each) for each in self._named.values() if each.ref == handoff.conversation_ref)


# Excluding a project or a conversation from capture, and including it again.

# Where hosts tell a command that an agent runs which conversation it belongs to.
_SESSION_VARIABLES = ("CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID", "GEMINI_SESSION_ID")
_LONGEST_TURN_SECONDS = 3600


class Exclusions:
    """A project is a name or a folder. A conversation is the host's id, or whatever names a stored one.

    With neither, the running conversation is meant.
    """

    def __init__(self, scope: SpaceScope, live_conversations: LiveConversations) -> None:
        self._scope = scope
        self._store = scope.store
        self._live_conversations = live_conversations

    def list(self) -> builtins.list[Exclusion]:
        return [self._shown(period) for period in self._active()]

    def cover(self, live: LiveConversation) -> bool:
        return any(covers(period, live.session, folder=live.folder) for period in self._active())

    def catch_up(self) -> None:
        """Read the excluded transcripts to their ends. That marks their turns as kept out, wherever they turn up."""

        for live in filter(self.cover, self._live_conversations.all()):
            with suppress(Unreadable, OSError):
                if is_behind(self._scope, live):
                    follow(self._scope, live)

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
        with self._store.transaction(self._scope.space):
            if not any(folder in (None, each.folder) and each.end is None for each in self._find(kind, name)):
                space_id = self._store.spaces.ensure(self._scope.space)
                self._store.captures.start_period(space_id, kind, name, folder, now_micros())
            return self._shown(self._find(kind, name)[-1])

    def include(self, conversation: str | None = None, *, project: str | None = None) -> Exclusion:
        """Capture it again from now on. What was said meanwhile stays out."""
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

    def _active(self) -> builtins.list[ExclusionPeriod]:
        """One that was ended by a clock that was ahead keeps turns out until then."""
        periods = self._store.captures.periods(self._scope.space_id)
        return [period for period in periods if period.end is None or is_ahead(period.end)]

    def _find(self, kind: Subject, name: str) -> builtins.list[ExclusionPeriod]:
        return [period for period in self._active() if period.kind == kind and covers(period, name, name)]

    def _shown(self, period: ExclusionPeriod) -> Exclusion:
        stored = self._store.conversations.all(self._scope.space_id).values()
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
        from quoth.chats.conversations import named

        if self._find("conversation", name) or any(each.session == name for each in self._live_conversations.all()):
            return name.partition("/")[0]
        _, stored = named(self._store, self._scope.space_id, name, trashed=None)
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
                f"No hook has shown a running conversation here to the space {self._scope.space} of {self._scope.home}."
                " Run this in the project's folder, with the --home and --space of the hooks, or name the conversation."
            )
        if found[1:]:
            lines = [f"  {each.session}  {each.host}, seen {each.age / 60:.0f} minutes ago" for each in found]
            question = "Several conversations are running here. Name one; an agent has its id in <quoth-memory>:"
            raise Ambiguous("\n".join([question, *lines]))
        return str(found[0].session)

    def _told(self) -> builtins.list[LiveConversation]:
        return [each for each in self._open() if each.session in _told_ids()][:1]

    def _running_in(self, project: str | None) -> builtins.list[LiveConversation]:
        recent = (each for each in self._open() if each.age < SESSION_GAP / SECOND)
        found = [each for each in recent if folded(each.project or "") == folded(project or "")]
        return [e for e in found if e.moment in ("prompt", "compact") and e.age < _LONGEST_TURN_SECONDS] or found

    def _open(self) -> builtins.list[LiveConversation]:
        return [each for each in self._live_conversations.all() if each.session and each.moment != "end"]


def _told_ids() -> set[str]:
    return {id for variable in _SESSION_VARIABLES if (id := os.environ.get(variable))}
