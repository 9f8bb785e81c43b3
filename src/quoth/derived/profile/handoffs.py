"""Hand-offs: where a conversation left the work, for whoever takes it up."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import islice
from pathlib import Path

from quoth.chats.live_conversations import LiveConversations, active_exclusions, covers
from quoth.chats.projects import checkout_of, is_other_checkout, project_of
from quoth.core.errors import InvalidInput, NotFound
from quoth.core.lists import LimitedList, limited
from quoth.core.names import HANDOFF_LETTER, folded, new_ref
from quoth.core.profile import SECTIONS, Handoff, Point, Section
from quoth.core.records import Conversation
from quoth.core.times import is_ahead, starts_session
from quoth.derived.profile import placement, validation
from quoth.derived.profile.loading import when
from quoth.store import Store
from quoth.store.handoffs import HandoffRow, PointRow, SpokenMessage
from quoth.store.scope import SpaceScope
from quoth.text.secrets import mask

Points = str | Iterable[str]

_POINT_LENGTH = 2000
_MOST_POINTS = 50
_HANDOFFS_READ = 500
# How much of a conversation's end an automatic hand-off reads: spoken messages, among so many records.
_MESSAGES_READ = 60
_RECORDS_READ = 2000
# After this many more turns of the user's, a written hand-off no longer tells where the work stands.
_OUTDATING_TURNS = 5


class Handoffs:
    """The hand-offs of one space: where each conversation left the work. Those of a trashed conversation are hidden."""

    def __init__(self, scope: SpaceScope, name: str) -> None:
        self._scope = scope
        self._store = scope.store
        self._handoffs = scope.store.handoffs
        self._name = name

    def write(
        self,
        *,
        settled: Points = (),
        unfinished: Points = (),
        unanswered: Points = (),
        discovered: Points = (),
        conversation: str | None = None,
        project: str | None = None,
        now: datetime | None = None,
    ) -> Handoff:
        """Store a hand-off, with its secrets masked. It replaces the conversation's earlier one.

        Each section takes one text or several, and a hand-off holds up to 50 points of 2,000 characters each.

        Args:
            settled: What was decided.
            unfinished: What is left to do.
            unanswered: The open questions.
            discovered: What was found out.
            conversation: The ref or source id of its conversation.
            project: Its project. Without a conversation, it belongs to the one that was running there.
            now: Its time. By default the present.

        Returns:
            The hand-off as it was stored.

        Raises:
            InvalidInput: It is empty or too long, names neither a project nor a conversation, or is for one that is
                excluded from capture.
            NotFound: There is no such conversation.
            Ambiguous: Several conversations have that id.
        """
        lines = _lines(
            {"settled": settled, "unfinished": unfinished, "unanswered": unanswered, "discovered": discovered}
        )
        project, time = validation.project(project), validation.moment(now, self._scope.settings)
        if not conversation and not project:
            raise InvalidInput("A hand-off needs a project or a conversation. Name one.")
        id = placement.conversation_id(self._store, self._scope.space_id, conversation) if conversation else None
        named = self._store.conversations.get(id) if id else None
        project = project or (named.project if named else None)
        self._refuse_excluded(named, project)
        with self._store.transaction(self._scope.space):
            space_id = self._store.spaces.ensure(self._scope.space)
            earlier = self._handoffs.of_conversation(space_id, id) if id else []
            ref = self._replace(earlier, id, lines, project, time, automatic=False)
            row = self._handoffs.by_ref(space_id, ref)
            assert row
            if not named and project and (checkout := _checkout_here(project)):
                self._store.captures.note_checkout("handoffs", row.id, checkout)
            placed = self._placed(row, placement.RunningConversation(self._store, space_id))
            return self._with_points(row if _is_hidden(placed) else placed)

    def get(self, ref: str) -> Handoff:
        """Load one hand-off.

        Args:
            ref: Its ref.

        Returns:
            The hand-off.

        Raises:
            NotFound: No hand-off in the space has that ref.
        """
        with self._store.snapshot():
            space_id = self._scope.space_id
            row = self._handoffs.by_ref(space_id, ref.strip())
            placed = row and self._placed(row, placement.RunningConversation(self._store, space_id))
            if placed is None or _is_hidden(placed):
                raise NotFound(f"No hand-off in this space has the ref {mask(ref)[:80]!r}. Ask for a project's latest.")
            return self._with_points(placed)

    def latest(self, project: str | Path | None = None) -> Handoff | None:
        """Find the newest hand-off.

        Args:
            project: Look only in this project. The `Path` of a working folder also leaves out other repositories
                of the same name.

        Returns:
            The hand-off, or None if there is none.
        """
        if not isinstance(project, Path):
            return next(iter(self.list(project=project, limit=1)), None)
        folder = str(project.absolute())
        with self._store.snapshot():
            named = self._current(project_of(folder))
            own = (each for each in named if not is_other_checkout(self._folder_of(each), folder))
            return next(map(self._with_points, own), None)

    def list(self, *, project: str | None = None, limit: int = 20) -> LimitedList[Handoff]:
        """List hand-offs: one for each conversation, or two if work went on after its written one.

        Args:
            project: List only this project's.
            limit: The most to list.

        Returns:
            The hand-offs, the newest first.

        Raises:
            InvalidInput: `limit` is below 1.
        """
        if limit < 1:
            raise InvalidInput(f"The limit cannot be {limit}. Use 1 or more.")
        with self._store.snapshot():
            current = self._current(validation.project(project))
            return limited(map(self._with_points, current), limit)

    def ensure(self, conversation_id: int, *, now: datetime | None = None) -> Handoff | None:
        """The hand-off for a conversation's last stretch of work: a written one, or else one that is built now.

        `conversation_id` is the store's. None if the conversation is in the trash or nothing was said in it.
        """
        from quoth.derived.profile.extraction import glean
        from quoth.derived.profile.work_log import WorkLog

        space_id = self._scope.space_id
        if not self._handoffs.is_shown(space_id, conversation_id):
            return None
        with self._store.transaction(self._scope.space):
            written, said = self._uncovered(conversation_id, last_stretch(self._store, conversation_id))
            if written:
                return self._with_points(written)
            lines = glean(said, WorkLog(self._store, conversation_id))
            if not lines:
                return None
            times = [each.time for each in said if each.time is not None]
            time = max(times) if times else validation.moment(now, self._scope.settings)
            project = self._store.conversations.get(conversation_id).project
            earlier = [each for each in self._handoffs.of_conversation(space_id, conversation_id) if each.automatic]
            return self.get(self._replace(earlier, conversation_id, lines, project, time, automatic=True))

    def written_for(self, conversation_id: int, said: Sequence[SpokenMessage]) -> Handoff | None:
        """The written hand-off that still holds for a conversation, given the store's id and its last stretch."""
        written, _ = self._uncovered(conversation_id, said)
        return written and self._with_points(written)

    def newest_if_written(self, project: str, is_wanted: Callable[[HandoffRow], bool]) -> Handoff | None:
        """The newest of a project's hand-offs that is wanted, unless that is an automatic one."""
        with self._store.snapshot():
            row = next(filter(is_wanted, islice(self._current(project), _HANDOFFS_READ)), None)
            return None if row is None or row.automatic else self._with_points(row)

    def _uncovered(
        self, conversation_id: int, said: Sequence[SpokenMessage]
    ) -> tuple[HandoffRow | None, Sequence[SpokenMessage]]:
        """The written hand-off that still holds, if there is one, and the last messages that none covers."""
        project = self._store.conversations.get(conversation_id).project
        row = self._handoffs.of_conversation(self._scope.space_id, conversation_id)
        if written := self._written(conversation_id, project, row, said):
            said = [each for each in said if each.time is not None and each.time > written.time]
        return (written if written and not _is_outdated(written, said) else None), said

    def _refuse_excluded(self, conversation: Conversation | None, project: str | None) -> None:
        """With no conversation, the hand-off may be from any that is running."""
        live = LiveConversations(self._scope)
        for period in active_exclusions(self._scope):
            if conversation:
                is_covered = covers(period, conversation.source_id, project, conversation.folder)
            else:
                running = live.of_this_process() or live.running_in(project)
                is_covered = any(covers(period, each.session, folder=each.folder) for each in running)
            if is_covered or covers(period, None, project):
                raise InvalidInput(
                    f"The {period.kind} {period.name!r} is excluded from capture, so the hand-off was not stored."
                    " Leave it out, unless it is for another conversation: then name that one."
                )

    def _written(
        self, conversation_id: int, project: str | None, row: Sequence[HandoffRow], said: Sequence[SpokenMessage]
    ) -> HandoffRow | None:
        """The newest that was written for the conversation by name, or for its project during these messages."""
        found = [each for each in row if not each.automatic]
        times = [each.time for each in said if each.time is not None]
        if project and times:
            running = placement.RunningConversation(self._store, self._scope.space_id)
            for each in self._handoffs.newest_first(self._scope.space_id, project):
                if each.time < min(times):
                    break
                placed = self._placed(each, running)
                if not each.automatic and placed.conversation and placed.conversation.id == conversation_id:
                    found.append(placed)
        return max(found, key=lambda each: (each.time, each.id), default=None)

    def _current(self, project: str | None) -> Iterator[HandoffRow]:
        running = placement.RunningConversation(self._store, self._scope.space_id)
        closed = set()
        for row in _as_they_came(self._handoffs.newest_first(self._scope.space_id, project)):
            placed = self._placed(row, running)
            if _is_hidden(placed) or placed.conversation in closed:
                continue
            if placed.conversation and not placed.automatic:
                closed.add(placed.conversation)
            yield placed

    def _folder_of(self, row: HandoffRow) -> str | None:
        """The folder in which it was left."""
        noted = self._store.captures.checkout("handoffs", self._scope.space_id, row.ref)
        return noted or (self._store.work.folder(row.conversation.id) if row.conversation else None)

    def _placed(self, row: HandoffRow, running: placement.RunningConversation) -> HandoffRow:
        return row._replace(conversation=row.conversation or running.at(row.project, row.time))

    def _replace(
        self,
        earlier: Sequence[HandoffRow],
        conversation_id: int | None,
        lines: Iterable[PointRow],
        project: str | None,
        time: int,
        automatic: bool,
    ) -> str:
        for row in earlier:
            self._handoffs.delete(row.id)
        return self._handoffs.create(
            self._scope.space_id,
            conversation_id,
            lines,
            project=project,
            time=time,
            automatic=automatic,
            filed_by=self._name,
            ref=min(earlier, key=lambda each: each.automatic).ref if earlier else new_ref(HANDOFF_LETTER),
        )

    def _with_points(self, row: HandoffRow) -> Handoff:
        points = [
            (section, Point(text=text, message_ref=ref, role=role))
            for section, text, ref, role in self._handoffs.points(row.id)
        ]
        sections: dict[str, tuple[Point, ...]] = {
            name: tuple(point for section, point in points if section == name) for name in SECTIONS
        }
        return Handoff(
            ref=row.ref,
            project=row.project,
            conversation_ref=row.conversation.ref if row.conversation else None,
            time=when(row.time),
            automatic=row.automatic,
            filed_by=row.filed_by,
            **sections,
        )


def _lines(sections: Mapping[Section, Points]) -> list[PointRow]:
    lines = [
        PointRow(section, text.strip())
        for section, points in sections.items()
        for text in ([points] if isinstance(points, str) else points)
        if text.strip()
    ]
    if not lines:
        raise InvalidInput("A hand-off cannot be empty. Say what is settled, unfinished, unanswered or discovered.")
    if len(lines) > _MOST_POINTS or any(len(line.text) > _POINT_LENGTH for line in lines):
        raise InvalidInput(
            f"A hand-off holds up to {_MOST_POINTS} points of {_POINT_LENGTH:,} characters each. Shorten it."
        )
    return [line._replace(text=mask(line.text)) for line in dict.fromkeys(lines)]


def _checkout_here(project: str) -> str | None:
    """An agent's shell and its server run in the project's folder, which says whose hand-off this is."""
    with suppress(OSError):
        here = str(Path.cwd())
        return checkout_of(here) if folded(project_of(here) or "") == folded(project) else None
    return None


def _as_they_came(newest_first: Iterable[HandoffRow]) -> Iterator[HandoffRow]:
    """One that is dated in the future gives way to those that were filed after it."""
    ahead: list[HandoffRow] = []
    for row in newest_first:
        if is_ahead(row.time):
            ahead.append(row)
            continue
        yield from (each for each in ahead if each.id > row.id)
        ahead = [each for each in ahead if each.id < row.id]
        yield row
    yield from ahead


def _is_hidden(row: HandoffRow) -> bool:
    return row.conversation is not None and row.conversation.trashed


def last_stretch(store: Store, conversation_id: int) -> list[SpokenMessage]:
    """A conversation's last messages since its last long gap, in order."""
    said: list[SpokenMessage] = []
    later = None
    for each in store.handoffs.last_said(conversation_id, _MESSAGES_READ, _RECORDS_READ):
        if starts_session(each.time, later):
            break
        said.append(each)
        later = later if each.time is None else each.time
    return said[::-1]


def _is_outdated(written: HandoffRow, since: Sequence[SpokenMessage]) -> bool:
    """Whether the messages since a written hand-off are another stretch of work."""
    if not since:
        return False
    turns = sum(each.role != "assistant" for each in since)
    return starts_session(written.time, since[0].time) or turns >= _OUTDATING_TURNS or len(since) == _MESSAGES_READ
