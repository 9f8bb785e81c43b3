"""Keeping out of a coding agent's transcript what the owner excluded, now or at the time."""

from collections.abc import Iterable, Iterator

from quoth.intake.prints import shared_id_key
from quoth.intake.projects import checkout_of, names_around, real_path
from quoth.model.names import folded
from quoth.model.stream import Chat, Event, Omitted, Turn
from quoth.model.times import to_micros
from quoth.sources.tools.transcript import MovedChat
from quoth.store import Store
from quoth.store.captures import Period

LIVE_SOURCES = ("claude-code", "codex", "gemini-cli", "cursor")
EXCLUDED = "records that were excluded with `quoth capture exclude`"


def covers(period: Period, conversation: str | None, project: str | None = None, folder: str | None = None) -> bool:
    if period.kind == "conversation":
        return period.name == (conversation or "").partition("/")[0]  # A subagent's id starts with its parent's.
    if folded(period.name) in map(folded, [project or "", *(names_around(folder) if folder else ())]):
        return True
    paths = (real_path(folder), checkout_of(folder)) if folder and period.folder else ()
    return any(f"{path}/".startswith(f"{period.folder}/") for path in paths)


class Screen:
    """A turn stays out by its time, and by its id: some have no time, and a fork repeats them under another name."""

    def __init__(self, store: Store, space: str, source: str, session: str | None = None) -> None:
        """`session` is the host's id of the conversation, where a hook was told it."""
        self._store = store
        self._space_id = store.spaces.find(space)
        self._source = source
        self._session = session
        self._periods = store.captures.periods(self._space_id) if source in LIVE_SOURCES else []
        # The keys of the turns that were kept out, for a capture to remember.
        self.withheld: list[int] = []

    def sift(self, events: Iterable[Event]) -> Iterator[Event]:
        sifted = self._sifted(events) if self._periods else events
        # Only the screen needs to know where a session went. It is stored under the folder in which it began.
        return (each.unmoved() if isinstance(each, MovedChat) else each for each in sifted)

    def is_closed_to(self, chat: Chat) -> bool:
        """Whether the conversation is excluded now."""
        return bool(self._periods) and any(each.end is None for each in self._periods_of(chat))

    def _sifted(self, events: Iterable[Event]) -> Iterator[Event]:
        chat, number, time = Chat(), 0, None
        periods = self._periods_of(chat)
        for event in events:
            if isinstance(event, Chat):
                chat, periods = event, self._periods_of(event)
            elif isinstance(event, Turn):
                number += 1
                # A reply without a time has its prompt's.
                time = to_micros(event.time) if event.time and event.time.tzinfo else time
                key = self._key(chat, event, number)
                is_inside = any(each.end is None or each.start <= (time or 0) < each.end for each in periods)
                if is_inside or self._store.captures.is_withheld(self._space_id, key):
                    self.withheld.append(key)
                    event = Omitted(EXCLUDED)
            yield event

    def _periods_of(self, chat: Chat) -> list[Period]:
        project = None if chat.folder else self._stored_project(chat)
        cwd = chat.cwd if isinstance(chat, MovedChat) else None
        return [
            each
            for each in self._periods
            if covers(each, chat.id, project, chat.folder) or covers(each, self._session, folder=cwd)
        ]

    def _stored_project(self, chat: Chat) -> str | None:
        conversations = self._store.conversations
        id = conversations.by_source_id(self._space_id, self._source, chat.id) if chat.id else None
        return conversations.get(id).project if id else None

    def _key(self, chat: Chat, turn: Turn, number: int) -> int:
        if turn.id and chat.shared_ids:
            return shared_id_key(self._source, turn.id)
        return shared_id_key(self._source, f"{chat.id or self._session}:{turn.id or number}")
