"""The first reading of an export: what it holds, who speaks, and how much of it is stored. It writes nothing."""

from array import array
from collections.abc import Iterator, Set
from typing import NamedTuple

from quoth.core.imports import FileSummary
from quoth.core.markers import SpaceMarkers
from quoth.core.rosters import Alias, Membership
from quoth.core.times import instant, starts_session
from quoth.core.turns import Omitted, Problem, Turn
from quoth.ingest import collisions, matching, slack_days
from quoth.ingest.discovery import Export
from quoth.ingest.exclusions import ExclusionFilter
from quoth.ingest.incoming import IncomingChat, IncomingChats, SenderKey, SenderStats, Times, sender_of, times_of
from quoth.ingest.markers.filter import ForgottenFilter, Item
from quoth.ingest.request import ImportRequest
from quoth.ingest.transcript_cache import TranscriptCache
from quoth.store import Store
from quoth.store.lookups import KnownMessage

_LOOKUP_SIZE = 2000
_SAMPLE_SIZE = 200
_SAMPLE_LENGTH = 500


class _Pending(NamedTuple):
    """A turn whose id is yet to be looked up."""

    number: int
    id: str
    stats: SenderStats
    # Held only if its conversation is stored, where another message may have its id.
    timed_turn: tuple[Turn, Times] | None


class Survey:
    """Reads one export to count its turns and senders, and to match its chats with stored ones."""

    def __init__(
        self,
        store: Store,
        request: ImportRequest,
        export: Export,
        summary: FileSummary,
        forgotten: ForgottenFilter,
        excluded: Set[int],
        cache: TranscriptCache,
    ) -> None:
        """`excluded` has the keys of turns that were excluded in other files."""
        self._excluded = excluded
        self._cache = cache
        self._store = store
        self._request = request
        self.export = export
        self.summary = summary
        self.chats = IncomingChats(
            export.source.name, export.file.stem, request.space, request.settings.space, export.source.version
        )
        self.turns = 0
        # Texts spread over the export, from which the summary names its topics.
        self.sample: list[str] = []
        self._stride = 1
        # By chat: the time of its latest turn; the sender of each fingerprint, by number; the ids to look up.
        self._previous: dict[IncomingChat, int | None] = {}
        self._senders: dict[IncomingChat, tuple[array[int], dict[SenderKey, int]]] = {}
        self._pending: dict[IncomingChat, list[_Pending]] = {}
        # The chats whose latest turn with an id is not stored.
        self._after_new: set[IncomingChat] = set()
        self.forgotten = forgotten
        # What an export of Quoth's own says was forgotten.
        self.markers: list[SpaceMarkers] = []
        self.rosters: list[Membership | Alias] = []

    @property
    def restores(self) -> bool:
        """Whether the user named one conversation's own file, which takes it out of the trash."""
        return self.export.is_named and self.summary.conversations == 1 and not next(iter(self.chats)).chat.trashed

    def read(self) -> Iterator[Item]:
        """Stream the export's turns, each with its chat, without those that are excluded or forgotten."""
        return self.forgotten.apply(self._unfiltered())

    def _unfiltered(self) -> Iterator[Item]:
        source, request = self.export.source, self._request
        exclusions = ExclusionFilter(
            self._store, request.space or request.settings.space, source.name, copied=self._excluded
        )
        return self.chats.assign(exclusions.sift(self._cache.events(self.export)))

    def scan(self, seen: set[int] | None) -> Iterator[None]:
        """Do the first reading, yielding now and then. `seen` lets a dry run count once what files repeat."""
        zone, summary = self._request.settings.zone, self.summary
        earliest = latest = None
        self.find_other_form()
        self.forgotten.prepare(self._unfiltered, self.export.source)
        for item in self.read():
            if isinstance(item, Problem):
                summary.note(item)
            elif isinstance(item, Omitted):
                summary.omitted[item.reason] += item.count
            elif isinstance(item, SpaceMarkers):
                self.markers.append(item)
            elif isinstance(item, Membership | Alias):
                self.rosters.append(item)
            else:
                times = times_of(item[1], zone)
                self._count(*item, times)
                if (time := times.time) is not None:
                    earliest = time if earliest is None or time < earliest else earliest
                    latest = time if latest is None or time > latest else latest
                if self.turns % _LOOKUP_SIZE == 0:
                    self._look_up(seen)
                    yield
        self._look_up(seen)
        summary.span(time for time in map(instant, (earliest, latest)) if time)
        for incoming in self.chats:
            summary.conversations += 1
            self._match_sequence(incoming)
        self._previous, self._senders = {}, {}
        if (encoding := self.export.file.encoding) and not encoding.startswith("utf"):
            summary.warnings.append(
                f"{summary.file}: it is not Unicode, and was read as {encoding}. If letters look wrong, save it as"
                " UTF-8. If it is stored already, forget the conversation and import with --include-forgotten."
            )
        self.export.file.drop_head()

    def find_other_form(self) -> None:
        """Tie a Slack channel to what its loose day files brought, and those files to their channel."""
        if self.export.source.name == slack_days.SOURCE:
            slack_days.tie(self._store, (item for item in self._unfiltered() if isinstance(item, tuple)))

    def find_anchors(self) -> None:
        """Look again for where stored turns follow new ones, after other files added to these conversations."""
        numbers: dict[IncomingChat, int] = {}
        self._after_new.clear()
        for incoming in self.chats:
            matching.locate(self._store, incoming)
            incoming.anchors = []
        unused = SenderStats(None)
        for count, (incoming, turn) in enumerate((item for item in self.read() if isinstance(item, tuple)), 1):
            number = numbers[incoming] = numbers.get(incoming, -1) + 1
            if not incoming.is_sequenced(turn):
                self._defer(incoming, number, turn, times_of(turn, self._request.settings.zone), unused)
            if count % _LOOKUP_SIZE == 0:
                self._look_up(None)
        self._look_up(None)

    def _count(self, incoming: IncomingChat, turn: Turn, times: Times) -> None:
        """Add a turn to the summary and to its sender's counts, and queue it for matching."""
        summary = self.summary
        time = times.time
        if not incoming.turns:
            matching.locate(self._store, incoming)
            incoming.meets_other_form = matching.may_meet_other_form(self._store, incoming)
        previous = self._previous.get(incoming)
        summary.sessions += not incoming.turns or starts_session(previous, time)
        if time is not None:
            self._previous[incoming] = time
            incoming.last_time = max(time, incoming.last_time or time)

        sender = sender_of(turn)
        stats = incoming.senders.get(sender) or incoming.senders.setdefault(sender, SenderStats(turn.author))
        stats.name = turn.author or stats.name
        stats.records += 1
        stats.speaks |= turn.role == "human" and turn.kind in ("message", "attachment") and any(sender)
        if turn.kind == "message":
            stats.messages += 1
            unnamed = "(no author)" if turn.role == "human" else turn.role
            summary.senders[turn.author or turn.author_id or unnamed] += 1
            self._sample(turn)
        else:
            summary.media += turn.kind == "attachment"
            summary.system += turn.kind == "system"
            summary.tool += turn.kind == "tool"

        if incoming.is_sequenced(turn):
            self._add_fingerprint(incoming, turn, times)
        if not incoming.is_sequenced(turn) or (incoming.holders and turn.id):
            self._defer(incoming, incoming.turns, turn, times, stats)
        incoming.first_reading.append(incoming.checksum(turn))
        incoming.turns += 1
        self.turns += 1

    def _sample(self, turn: Turn) -> None:
        if turn.role != "assistant" and self.turns >= len(self.sample) * self._stride:
            self.sample.append(turn.text[:_SAMPLE_LENGTH])
            if len(self.sample) > _SAMPLE_SIZE:
                self.sample, self._stride = self.sample[::2], self._stride * 2

    def _add_fingerprint(self, incoming: IncomingChat, turn: Turn, times: Times) -> None:
        if incoming.prints is None:
            self._senders[incoming] = array("i"), {}
        incoming.add_fingerprint(turn, times)
        senders, numbers = self._senders[incoming]
        senders.append(numbers.setdefault(sender_of(turn), len(numbers)))

    def _defer(self, incoming: IncomingChat, number: int, turn: Turn, times: Times, stats: SenderStats) -> None:
        assert turn.id
        pending = _Pending(number, turn.id, stats, (turn, times) if incoming.conversation_id else None)
        self._pending.setdefault(incoming, []).append(pending)

    def _look_up(self, seen: set[int] | None) -> None:
        """Look the queued ids up, to count the stored turns and find the anchors."""
        groups, self._pending = self._pending, {}
        for incoming, turns in groups.items():
            space_id = self._store.spaces.find(incoming.space)
            stored = (
                matching.known_by_id(self._store, space_id, incoming, [each.id for each in turns]) if space_id else {}
            )
            scope = (incoming.space, incoming.source, incoming.chat.shared_ids or incoming.chat.id)
            for number, id, stats, timed_turn in turns:
                known: KnownMessage | str | None = stored.get(id)
                if isinstance(known, KnownMessage) and timed_turn:
                    known = collisions.resolve(self._store, space_id, incoming, *timed_turn, known)
                if isinstance(known, KnownMessage):
                    self._note_stored(stats, known.id)
                    if incoming in self._after_new and known.conversation_id == incoming.conversation_id:
                        incoming.anchors.append((number, known.id))
                        self._after_new.remove(incoming)
                    continue
                self._after_new.add(incoming)
                if seen is not None:
                    stats.stored += hash((scope, id)) in seen
                    seen.add(hash((scope, id)))

    def _match_sequence(self, incoming: IncomingChat) -> None:
        """Match a chat's turns without ids, and note which handles their senders had before."""
        if incoming.prints:
            incoming.matched_at = self._store.feed.head(self._store.spaces.find(incoming.space))
        if not incoming.pins and incoming.turns == self.turns:
            version = self.export.source.version
            incoming.pins = matching.earlier_reading(self._store, incoming, self.summary.hash, version)
        handles = matching.match_sequence(self._store, incoming)
        if handles and incoming.aligned:
            senders, numbers = self._senders[incoming]
            by_number = [incoming.senders[sender] for sender in numbers]
            waiting = set()
            for number, message_id, handle_id in zip(senders, incoming.aligned, handles, strict=True):
                waiting.add(number)
                if message_id:
                    while waiting:
                        by_number[waiting.pop()].spoke_before = True
                    self._note_stored(by_number[number], message_id)
                    by_number[number].earlier_handles[handle_id] += 1

    def _note_stored(self, stats: SenderStats, message_id: int) -> None:
        stats.stored += 1
        if self._request.rebuild:
            stats.stored_ids.append(message_id)
