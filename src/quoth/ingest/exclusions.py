"""Keeping out of a coding agent's transcript what the owner excluded, now or at the time."""

from collections.abc import Iterable, Iterator, Set
from contextlib import suppress

from quoth.chats.live_conversations import covers
from quoth.core.errors import Unreadable
from quoth.core.times import to_micros
from quoth.core.turns import Chat, Event, Omitted, Turn
from quoth.ingest.fingerprints import shared_id_key
from quoth.ingest.markers.keys import moment_key, recaps_key
from quoth.sources.base import UNKNOWN_PARENT, ReadOptions, Source, is_known_by_time
from quoth.sources.files import DiskFile, File
from quoth.store import Store
from quoth.store.imports import ExclusionPeriod
from quoth.store.messages import END

# Those that hooks follow as they grow, and all of coding agents.
LIVE_SOURCES = ("claude-code", "codex", "gemini-cli", "cursor", "opencode", "copilot-cli")
CODING_SOURCES = (*LIVE_SOURCES, "vscode-chat", "cline", "pi", "specstory")
_OPENING = 2000
EXCLUDED = "records that were excluded with `quoth capture exclude`"


class ExclusionFilter:
    """A turn stays out by its time, and by its id: some have no time, and a fork repeats them under another name."""

    def __init__(
        self, store: Store, space: str, source: str, session: str | None = None, copied: Set[int] = frozenset()
    ) -> None:
        """`session` is the host's id, where a hook was told it. `copied` has more keys of excluded turns."""
        self._copied = copied
        self._store = store
        self._space_id = store.spaces.find(space)
        self._source = source
        self._session = session
        self._periods = store.captures.periods(self._space_id) if source in CODING_SOURCES else []
        # The keys of the turns that were kept out, for a capture to remember.
        self.withheld: list[int] = []
        # Those among them that were said during an exclusion, and not before one that still lasts.
        self.private: list[int] = []

    def sift(self, events: Iterable[Event], is_resumed: bool = False) -> Iterator[Event]:
        return self._filtered(events, is_resumed) if self._periods else iter(events)

    def is_closed_to(self, chat: Chat) -> bool:
        """Whether the conversation is excluded now."""
        return bool(self._periods) and any(each.end is None for each in self._periods_of(chat))

    def _filtered(self, events: Iterable[Event], is_resumed: bool) -> Iterator[Event]:
        chat, number, time, is_out = Chat(), 0, None, False
        periods = self._periods_of(chat)
        has_excluded_session = any(each.kind == "conversation" for each in self._periods)
        last_end = max(each.end or 0 for each in self._periods)
        # The chats that lack a turn, by the key that keeps their later summaries out.
        incomplete: set[int] = set()
        # The key of the latest prompt's time. A copy of a fork has nothing else by which to know the exchange.
        exchange, is_repeat = None, False
        for event in events:
            if isinstance(event, Chat):
                chat, periods = event, self._periods_of(event)
            elif isinstance(event, Turn):
                number += event.since == 1
                # A reply without a time has its prompt's.
                time = to_micros(event.time) if event.time and event.time.tzinfo else time
                key = self._key(chat, event, number)
                if (event.role, event.kind) == ("user", "message") and "/" not in (chat.id or ""):
                    exchange = moment_key(chat.source or self._source, time, True, "excluded") if time else None
                    is_repeat = bool(exchange and is_known_by_time(event) and self._has_key(exchange))
                covering = [*periods, *(each for each in self._periods if covers(each, event.copied_from))]
                is_private = any(each.start <= (time or 0) < (each.end or END) for each in covering)
                # The version that kept its neighbour out left no key for a record that it did not know.
                is_out = is_out and event.since > 1 and not (event.time and (time or 0) >= last_end)
                is_out |= is_private or any(each.end is None for each in covering) or is_repeat or self._has_key(key)
                is_out |= event.copied_from == UNKNOWN_PARENT and has_excluded_session
                if is_out:
                    incomplete.add(recaps := recaps_key(self._source, chat.id))
                    keys = [key, recaps]
                    # An excluded project covers its forks by itself.
                    if exchange and any(each.kind == "conversation" for each in covering):
                        keys.append(exchange)
                    self.withheld += keys
                    self.private += keys * is_private
                    event = Omitted(EXCLUDED)
                elif event.is_recap:
                    recaps = recaps_key(self._source, chat.id)
                    if recaps in incomplete or (is_resumed and self._has_key(recaps)):
                        self.withheld.append(key)
                        event = Omitted(EXCLUDED)
            yield event

    def _has_key(self, key: int) -> bool:
        return key in self._copied or self._store.captures.is_withheld(self._space_id, key)

    def _periods_of(self, chat: Chat) -> list[ExclusionPeriod]:
        project = None if chat.folder else self._stored_project(chat)
        return [
            each
            for each in self._periods
            if covers(each, chat.id, project, chat.folder) or covers(each, self._session, folder=chat.cwd)
        ]

    def _stored_project(self, chat: Chat) -> str | None:
        conversations = self._store.conversations
        id = conversations.by_source_id(self._space_id, self._source, chat.id) if chat.id else None
        return conversations.get(id).project if id else None

    def _key(self, chat: Chat, turn: Turn, number: int) -> int:
        if turn.id and chat.shared_ids:
            return shared_id_key(self._source, turn.id)
        return shared_id_key(self._source, f"{chat.id or self._session}:{turn.id or number}")


class ExcludedTurns:
    """The keys of the excluded turns in transcripts that no hook may have read, for keeping a fork's copies out."""

    def __init__(self, store: Store, space: str, options: ReadOptions) -> None:
        self._store = store
        self._space = space
        self._options = options
        self._periods = store.captures.periods(store.spaces.find(space))
        self._visited: set[object] = set()
        self._private: set[int] = set()
        self.keys: set[int] = set()

    def applies_to(self, source: Source) -> bool:
        return bool(self._periods) and source.name in CODING_SOURCES

    def look_around(self, source: Source, file: File) -> None:
        """Read the transcripts of excluded conversations that the host keeps near this one."""
        if not file.path:
            return
        # Codex has a folder for each day below `sessions`.
        root = next((each for each in file.path.parents[:4] if each.name == "sessions"), file.path.parent)
        names = {each.name for each in self._periods if each.kind == "conversation"}
        if not names or (source.name, root) in self._visited:
            return
        self._visited.add((source.name, root))
        is_markdown = source.name == "specstory"
        for path in root.glob("*.md" if is_markdown else "*.jsonl*" if root == file.path.parent else "*/*/*/*.jsonl*"):
            with suppress(Unreadable, OSError):
                # SpecStory has the id in a file's opening, and the hosts in its name.
                label = DiskFile(path).head_text[:_OPENING] if is_markdown else path.name
                if path != file.path and any(name in label for name in names):
                    self.read(source, DiskFile(path))

    def read(self, source: Source, file: File) -> None:
        if file.label not in self._visited:
            self._visited.add(file.label)
            exclusions = ExclusionFilter(self._store, self._space, source.name)
            for _ in exclusions.sift(source.read(file, self._options)):
                pass
            self.keys.update(exclusions.withheld)
            self._private.update(exclusions.private)

    def remember(self) -> None:
        """The host deletes a transcript after a while, and its fork may outlive it."""
        if self._private:
            with self._store.transaction(self._space):
                self._store.captures.withhold(self._store.spaces.ensure(self._space), self._private)
