"""Storing what a live transcript has gained, with the readers and the writer of an import."""

import json
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, tzinfo
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from quoth.chats.live_conversations import LiveConversation
from quoth.core.errors import Unreadable
from quoth.core.imports import Summary
from quoth.core.turns import Chat, Event, Problem, Turn
from quoth.ingest import matching, stand_ins
from quoth.ingest.chat_writer import ChatWriter, open_conversation
from quoth.ingest.exclusions import LIVE_SOURCES, ExcludedTurns, ExclusionFilter
from quoth.ingest.incoming import IncomingChat, IncomingChats, Times, times_of
from quoth.ingest.markers.filter import ForgottenFilter, allowed_labels
from quoth.sources import registry
from quoth.sources.base import ReadOptions
from quoth.sources.files import DiskFile
from quoth.sources.tools.transcript import Position, Tail
from quoth.store.imports import Bookmark
from quoth.store.scope import SpaceScope
from quoth.store.timeline import BatchOrigin

# Each piece of a long transcript moves the bookmark, so a capture that is cut short has still made progress.
PIECE_BYTES = 2_000_000
BATCH_TURNS = 1000
_FILED_BY = "hook"
# Their transcript is one database for all sessions, of which a capture reads the live one.
_DATABASE_HOSTS = ("opencode",)


class CaptureResult(NamedTuple):
    """How many records a capture added, and the lines that it could not read."""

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
    """Store what is new in a transcript. A missing one is no error: hosts write it late, and delete it in time."""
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
    key, extent = _key_and_extent(DiskFile(Path(live.transcript)), live)
    mark = scope.store.captures.bookmark(scope.space_id, key)
    return (mark.size if mark else 0) != extent


def _key_and_extent(file: DiskFile, live: LiveConversation) -> tuple[str, int]:
    """The name of a transcript's bookmark, and a number that changes as the transcript grows."""
    if live.host not in _DATABASE_HOSTS:
        return file.label, file.size
    log = file.folder.file(f"{file.name}-wal")
    stamps = [each.stamp for each in (file, log) if isinstance(each, DiskFile)]
    return f"{file.label}#{live.session}", zlib.crc32(repr(stamps).encode()) + 1


class _TranscriptUpdate:
    """Reads one piece of a transcript from its bookmark, and stores it."""

    def __init__(self, scope: SpaceScope, live: LiveConversation, file: DiskFile, summary: Summary) -> None:
        self._scope = scope
        self._store = scope.store
        self._live = live
        self._file = file
        self._summary = summary
        self._erasures = scope.store.spaces.erasures(scope.space_id)
        self._key, self._extent = _key_and_extent(file, live)
        self._mark = scope.store.captures.bookmark(scope.space_id, self._key)
        self._writers: dict[IncomingChat, ChatWriter] = {}
        settings = scope.settings
        self._options = ReadOptions(tool_output=settings.tool_output, include_subagents=settings.include_subagents)
        self._forgotten = ForgottenFilter(scope.store)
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
        exclusions = ExclusionFilter(self._store, self._scope.space, source, self._live.session, self._excluded.keys)
        chats = IncomingChats(source, self._file.stem, self._scope.space, self._scope.space)
        read, forgotten = list(chats.assign(exclusions.sift(events, tail.is_resumed))), self._forgotten
        forgotten.prepare(lambda: read, reader, tail.is_resumed)
        items = list(forgotten.apply(read))
        turns = [item for item in items if isinstance(item, tuple)]
        has_excluded = exclusions.withheld or exclusions.is_closed_to(Chat(folder=self._live.folder))
        has_forgotten = len(turns) < sum(isinstance(item, tuple) for item in read) or self._lost_title(source)
        position = tail.position.wordless() if has_excluded or has_forgotten else tail.position
        position = position._replace(version=reader.version)
        if has_forgotten and source in stand_ins.SOURCES and not tail.has_more:
            # The reader's state is made from the words, so each capture reads the transcript from its start.
            position = Position(0, 0, {}, 0)
        mark = Bookmark(source, json.dumps(position), None if tail.has_more else self._extent, self.conversation_id)
        if turns or exclusions.withheld or mark != self._mark:
            self._commit(turns, tail.is_resumed, mark, exclusions.withheld)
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
        if source in _DATABASE_HOSTS:
            resume = partial(resume, session=self._live.session)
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
                stored = store.captures.bookmark(space_id, self._key), store.spaces.erasures(space_id)
                if stored != (self._mark, self._erasures):
                    raise _BookmarkMoved
                for incoming, batch in _by_chat(timed[start : start + BATCH_TURNS]):
                    (self._writers.get(incoming) or self._open(space_id, incoming, is_resumed)).write(batch)
                    self.conversation_id = incoming.conversation_id
                    store.markers.add_ids(space_id, self._forgotten.held_back.keys.get(incoming, ()))
                if start + BATCH_TURNS >= len(turns):
                    store.captures.withhold(space_id, withheld)
                    mark = mark._replace(conversation_id=self.conversation_id)
                    store.captures.set_bookmark(space_id, self._key, mark)

    def _open(self, space_id: int, incoming: IncomingChat, is_resumed: bool) -> ChatWriter:
        """Unlike an import, this leaves a trashed conversation in the trash."""
        store = self._store
        matching.locate(store, incoming)
        matching.match_sequence(store, incoming)
        conversation_id = open_conversation(store, space_id, incoming, None)
        origin = BatchOrigin(space_id, conversation_id, None, _FILED_BY, self._source.version)
        writer = self._writers[incoming] = ChatWriter(store, incoming, origin, self._summary)
        if is_resumed:
            writer.append_after(store.captures.last_message(origin.conversation_id))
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
