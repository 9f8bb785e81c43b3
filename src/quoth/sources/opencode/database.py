"""`opencode.db`. It also holds the person's logins, so SQLite is told to refuse every table but those of sessions."""

import json
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from quoth.core.errors import Unreadable
from quoth.core.turns import Event, Problem
from quoth.sources.base import ReadOptions
from quoth.sources.files import File
from quoth.sources.opencode.messages import OpenCodeReader
from quoth.sources.tools.jsonio import Record, as_dict, as_dicts, as_id, as_size, as_text
from quoth.sources.tools.sqlite import open_tables, tables
from quoth.sources.tools.transcript import Position, Records, Tail, events_of

# The tables of sessions and of messages. OpenCode 2 copies the old rows with their ids, and leaves the old tables.
_GENERATIONS = {"session_v2": "session_message", "session": "message"}
_TABLES = (*_GENERATIONS, *_GENERATIONS.values(), "part", "session_part")
# A message's place in its session, which a fork's copy keeps: its time, and how many others had that time before it.
_Place = tuple[Any, int]


def read_database(file: File, options: ReadOptions) -> Iterator[Event]:
    with _opened(file) as database:
        for session in database.sessions:
            yield from database.events(session, options)


class SessionTail(Tail):
    """One live session with its subagents, from the last prompt that had an answer. Rows change until it is whole."""

    def __init__(self, file: File, options: ReadOptions, position: Position | None, session: str | None) -> None:
        super().__init__(OpenCodeReader, file, options, position)
        self._session = session

    def __iter__(self) -> Iterator[Event]:
        start = self.position.offset
        self.is_resumed = start > 0
        with _opened(self._file) as database:
            for session in database.sessions:
                is_wanted = self._options.include_subagents and database.starter(session) == self._session
                if session == self._session or is_wanted:
                    yield from database.events(session, self._options, start)
            self.position = Position(database.answered.get(self._session, start), 0, {}, 0)


@contextmanager
def _opened(file: File) -> Iterator["_Database"]:
    with open_tables(file, _TABLES) as connection:
        yield _Database(file, connection)


class _Database:
    def __init__(self, file: File, connection: sqlite3.Connection) -> None:
        self._file = file
        self._connection = connection
        self._tables = tables(connection)
        present = [each for each in _GENERATIONS if {each, _GENERATIONS[each]} <= self._tables]
        if not present:
            raise Unreadable("this database is not OpenCode's opencode.db; leave out --source")
        query = "SELECT id, parent_id, directory, title, time_created, '{0}' AS kept_in FROM {0} ORDER BY time_created"
        rows = (row for table in reversed(present) for row in connection.execute(query.format(table)))
        # The oldest first, so that a fork comes after what it copied.
        self.sessions: dict[str, sqlite3.Row] = {id: row for row in rows if (id := as_id(row["id"]))}
        # For each session that was read, the time of its last prompt that has an answer.
        self.answered: dict[str | None, int] = {}

    def starter(self, session: str) -> str | None:
        """The person's session in which a subagent was started, directly or by other subagents."""
        chain = [session]
        while (row := self.sessions.get(chain[-1])) and (parent := as_id(row["parent_id"])) and parent not in chain:
            chain.append(parent)
        return chain[-1] if chain[1:] else None

    def events(self, session: str, options: ReadOptions, start: int = 0) -> Iterator[Event]:
        reader = OpenCodeReader(self._file, options)
        reader.describe(dict(self.sessions[session]) | {"parentID": self.starter(session)})
        for event in events_of(reader, self._records(session, start)):
            # A database has no lines to point to.
            yield Problem(f"session {session}: {event.reason}") if isinstance(event, Problem) else event

    def _records(self, session: str, start: int) -> Records:
        is_old = self.sessions[session]["kept_in"] == "session"
        rest = "NULL FROM message" if is_old else "type FROM session_message"
        query = f"SELECT id, time_created, data, {rest} WHERE session_id = ? AND time_created >= ? ORDER BY "
        query += "time_created, id" if is_old else "seq"
        try:
            originals, seen, prompted = self._originals(session, start), Counter[Any](), None
            for id, time, data, type in self._connection.execute(query, (session, start)):
                seen[time] += 1
                if (info := _object(data)) is None:
                    yield Problem(f"the message {id} is not a JSON object")
                    continue
                parts = self._parts(id, is_old)
                if None in parts:
                    yield Problem(f"a part of the message {id} is not a JSON object")
                origin, id = originals.get((time, seen[time]), (None, id))
                info = {"time": {"created": time}, "role": type} | info | {"id": id}
                if info["role"] == "user":
                    prompted = as_size(time)
                elif prompted:
                    self.answered[session] = prompted
                yield 0, {"info": info, "parts": parts or _inline_parts(info), "copied_from": origin}
        except sqlite3.DatabaseError as error:
            yield Problem(f"the database is damaged here ({error})")

    def _start_of(self, session: str) -> int:
        return as_size(self.sessions[session]["time_created"]) or 0

    def _parts(self, message: Any, is_old: bool) -> list[Record | None]:
        table, order = ("part", "id") if is_old else ("session_part", "ordinal")
        query = f"SELECT data FROM {table} WHERE message_id = ? ORDER BY {order}"
        rows = self._connection.execute(query, (message,)) if table in self._tables else ()
        return [_object(data) for (data,) in rows]

    def _originals(self, session: str, start: int) -> dict[_Place, tuple[str, Any]]:
        """The session and id of each message that this session copied. A fork keeps its time, and nothing else."""
        table, began = _GENERATIONS[self.sessions[session]["kept_in"]], self._start_of(session)
        query = f"SELECT time_created FROM {table} WHERE session_id = ? AND time_created >= ? AND time_created < ?"
        times = {time for (time,) in self._connection.execute(query, (session, start, began)) if as_size(time)}
        if not times:
            return {}
        query = f"SELECT session_id, time_created, id FROM {table} WHERE time_created BETWEEN ? AND ? ORDER BY id"
        held: defaultdict[str, dict[_Place, tuple[str, Any]]] = defaultdict(dict)
        seen = Counter[Any]()
        for holder, time, id in self._connection.execute(query, (min(times), max(times))):
            if time in times and holder in self.sessions and time >= self._start_of(holder):
                seen[holder, time] += 1
                held[holder][time, seen[holder, time]] = holder, id
        # An unrelated session may have written in the same millisecond, so the one with the most matches wins.
        return {place: each for found in sorted(held.values(), key=len) for place, each in found.items()}


def _object(data: Any) -> Record | None:
    with suppress(TypeError, ValueError, RecursionError):
        return as_dict(json.loads(data, strict=False)) or None
    return None


def _inline_parts(info: Record) -> list[Record]:
    """OpenCode 2 can keep a message's parts within it."""
    if info["role"] != "user":
        return as_dicts(info.get("content"))
    files = [each | {"type": "file"} for each in as_dicts(info.get("files"))]
    return [{"type": "text", "text": as_text(info.get("text")) or ""}, *files]
