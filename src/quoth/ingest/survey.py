"""The first reading of an export: what it holds, who speaks, and how much of it is stored. It writes nothing."""

from array import array
from collections.abc import Iterator, Set
from dataclasses import dataclass, field
from typing import NamedTuple

from quoth.core.imports import FileSummary
from quoth.core.markers import SpaceMarkers
from quoth.core.records import Conversation
from quoth.core.rosters import Alias, Membership
from quoth.core.times import instant, starts_session
from quoth.core.turns import Omitted, Problem, Turn
from quoth.ingest import matching, writer
from quoth.ingest.discovery import Export
from quoth.ingest.exclusions import ExclusionFilter
from quoth.ingest.fingerprints import Fingerprints, text_key, weight_of
from quoth.ingest.incoming import (
    ImportRequest,
    IncomingChat,
    IncomingChats,
    SenderKey,
    SenderStats,
    Times,
    sender_of,
    times_of,
)
from quoth.ingest.markers.filter import ForgottenFilter, Item
from quoth.ingest.overlap import UNMATCHED, MatchVerdict, Overlap, judge_match, overlap, overlap_of_forms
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
    def __init__(
        self,
        store: Store,
        request: ImportRequest,
        export: Export,
        summary: FileSummary,
        forgotten: ForgottenFilter,
        excluded: Set[int],
    ) -> None:
        """`excluded` has the keys of turns that were excluded in other files."""
        self._excluded = excluded
        self._store = store
        self._request = request
        self.export = export
        self.summary = summary
        self.chats = IncomingChats(export.source.name, export.file.stem, request.space, request.settings.space)
        self.turns = 0
        # Texts spread over the export, from which the summary names its topics.
        self.sample: list[str] = []
        self._stride = 1
        self._previous: dict[IncomingChat, int | None] = {}
        self._senders: dict[IncomingChat, tuple[array[int], dict[SenderKey, int]]] = {}
        self._pending: dict[IncomingChat, list[_Pending]] = {}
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
        return self.forgotten.apply(self._unfiltered())

    def _unfiltered(self) -> Iterator[Item]:
        source, request = self.export.source, self._request
        exclusions = ExclusionFilter(
            self._store, request.space or request.settings.space, source.name, copied=self._excluded
        )
        return self.chats.assign(exclusions.sift(source.read(self.export.file, request.read_options)))

    def take(self, seen: set[int] | None) -> Iterator[None]:
        """Read the export, yielding now and then. `seen` lets a dry run count once what several files repeat."""
        zone, summary = self._request.settings.zone, self.summary
        earliest = latest = None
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
                if (time := times[0]) is not None:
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
        summary = self.summary
        time, _, wall = times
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
            summary.senders[
                turn.author or turn.author_id or ("(no author)" if turn.role == "human" else turn.role)
            ] += 1
            self._sample(turn)
        else:
            summary.media += turn.kind == "attachment"
            summary.system += turn.kind == "system"
            summary.tool += turn.kind == "tool"

        if incoming.is_sequenced(turn):
            self._print(incoming, turn, sender, time, wall)
        else:
            self._defer(incoming, incoming.turns, turn, times, stats)
        incoming.first_reading.append(incoming.checksum(turn))
        incoming.turns += 1
        self.turns += 1

    def _sample(self, turn: Turn) -> None:
        if turn.role != "assistant" and self.turns >= len(self.sample) * self._stride:
            self.sample.append(turn.text[:_SAMPLE_LENGTH])
            if len(self.sample) > _SAMPLE_SIZE:
                self.sample, self._stride = self.sample[::2], self._stride * 2

    def _print(self, incoming: IncomingChat, turn: Turn, sender: SenderKey, time: int | None, wall: int | None) -> None:
        if incoming.prints is None:
            incoming.prints, self._senders[incoming] = Fingerprints(), (array("i"), {})
        key, weight = text_key(incoming.source, turn, wall, incoming.anonymous), weight_of(turn.kind, len(turn.text))
        incoming.prints.add(key, time if wall is None else wall, weight, turn.author, bool(turn.edited))
        senders, numbers = self._senders[incoming]
        senders.append(numbers.setdefault(sender, len(numbers)))

    def _defer(self, incoming: IncomingChat, number: int, turn: Turn, times: Times, stats: SenderStats) -> None:
        assert turn.id
        pending = _Pending(number, turn.id, stats, (turn, times) if incoming.conversation_id else None)
        self._pending.setdefault(incoming, []).append(pending)

    def _look_up(self, seen: set[int] | None) -> None:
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
                    known = writer.resolve(self._store, space_id, incoming, *timed_turn, known)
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


# The order in which an import's files are written, and the chats whose place only a human can tell.


@dataclass(frozen=True)
class AmbiguousChat:
    """A chat that may continue stored ones, or one in another file of this import."""

    incoming: IncomingChat
    file: str
    stored: dict[int, Conversation] = field(default_factory=dict)
    sibling: IncomingChat | None = None

    @property
    def finding(self) -> str:
        shared = max(self.incoming.doubtful.values(), default=0)
        other = "a chat in another file of this import" if self.sibling else "a stored chat"
        if shared:
            return f"{self.file} shares {shared:,} of its messages with {other}, which does not prove them one chat."
        return f"{self.file} has the title and senders of {other}, but shares no message with it."

    def __str__(self) -> str:
        refs = " or ".join(f"--into {each.ref}" for each in self.stored.values())
        into = "import that file first, then this one with --into" if self.sibling else f"pass {refs}"
        return f"{self.finding} If it continues that chat, {into}. If it is another chat, pass --new."


def arrange(store: Store, surveys: list[Survey]) -> tuple[list[Survey], list[AmbiguousChat]]:
    """Put a fork after its parent, each export of a chat after one that it overlaps, and forms with ids first."""
    namesakes: dict[tuple[str, str, str | None], list[tuple[IncomingChat, Survey]]] = {}
    for survey in surveys:
        for incoming in survey.chats:
            if incoming.anonymous and incoming.prints and survey.export.source.category == "chat":
                namesakes.setdefault((incoming.space, incoming.source, incoming.traits.name), []).append(
                    (incoming, survey)
                )
    turn: dict[Survey, int] = {}
    ambiguous_chats = []
    for group in namesakes.values():
        for number, (survey, ambiguous) in enumerate(_chained(store, group)):
            turn[survey] = max(number, turn.get(survey, 0))
            ambiguous_chats += [ambiguous] if ambiguous else []
    parents = {incoming.chat.id: incoming.chat.parent for survey in surveys for incoming in survey.chats}
    for survey in surveys:
        turn.setdefault(survey, max(_generation(incoming.chat.parent, parents) for incoming in survey.chats))
    return sorted(surveys, key=lambda survey: (_is_lesser_form(survey), turn[survey])), ambiguous_chats


def _is_lesser_form(survey: Survey) -> bool:
    return any(incoming.has_forms and incoming.anonymous for incoming in survey.chats)


def _generation(parent: str | None, parents: dict[str | None, str | None]) -> int:
    line = set()
    while parent and parent in parents and parent not in line:
        line.add(parent)
        parent = parents[parent]
    return len(line)


def _chained(store: Store, group: list[tuple[IncomingChat, Survey]]) -> Iterator[tuple[Survey, AmbiguousChat | None]]:
    """Chats of one name: first those that are stored, then each that overlaps an earlier one, then the rest."""
    placed = [incoming for incoming, _ in group if incoming.conversation_id]
    yield from ((survey, None) for incoming, survey in group if incoming.conversation_id)
    pending = [(incoming, survey) for incoming, survey in group if not incoming.conversation_id]
    compared = 0
    while pending:
        if compared < len(placed):
            earlier, compared = placed[compared], compared + 1
            for incoming, survey in [each for each in pending if _continues(each[0], earlier)]:
                pending.remove((incoming, survey))
                _count_repeats(incoming, placed)
                placed.append(incoming)
                yield survey, None
            continue
        incoming, survey = pending.pop(0)
        stored = {id: store.conversations.get(id) for id in incoming.doubtful}
        sibling = None if stored else next((each for each in placed if each.traits.resembles(incoming.traits)), None)
        placed.append(incoming)
        yield survey, AmbiguousChat(incoming, survey.summary.file, stored, sibling) if stored or sibling else None


def _continues(incoming: IncomingChat, earlier: IncomingChat) -> bool:
    if not (incoming.prints and earlier.prints and incoming.traits.senders & earlier.traits.senders):
        return False
    if judge_match(_overlap(incoming, earlier), incoming.traits, earlier.traits) is not MatchVerdict.SAME:
        return False
    incoming.follows = earlier
    return True


def _overlap(incoming: IncomingChat, earlier: IncomingChat) -> Overlap:
    assert incoming.prints and earlier.prints
    return (overlap_of_forms if incoming.has_forms else overlap)(incoming.prints, earlier.prints)


def _count_repeats(incoming: IncomingChat, placed: list[IncomingChat]) -> None:
    """For a dry run: the messages that earlier files of this import will have stored."""
    assert incoming.prints
    repeated: set[int] = set()
    for earlier in placed:
        if earlier.prints and (found := _overlap(incoming, earlier)).is_convincing:
            repeated.update(index for index, place in enumerate(found.matches) if place != UNMATCHED)
    senders = {stats.name: stats for stats in incoming.senders.values()}
    for index in repeated:
        if stats := senders.get(incoming.prints.author(index)):
            stats.stored += 1
