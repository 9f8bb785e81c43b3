"""The members of group chats, as a bot manages them: rosters, alias ids and member notes."""

import builtins
import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime

from quoth.chats.ids import chat_named, optional_name, required_id
from quoth.core.errors import InvalidInput, NotFound
from quoth.core.groups import LIVE, Id, Member
from quoth.core.rosters import State
from quoth.core.times import bound, instant, is_overtaken, now_micros
from quoth.core.turns import Chat, Turn
from quoth.store import Store
from quoth.store.lookups import ChatPart
from quoth.store.members import RosterEntry, RosterRow
from quoth.store.people import HandleKey
from quoth.store.scope import SpaceScope
from quoth.store.timeline import BatchOrigin

_LONGEST_NOTE = 100_000


def note_version(note: str | None) -> str:
    """A hash of a note, by which a write can tell that the note changed after it was read."""
    return hashlib.sha256((note or "").encode("utf-8", "surrogatepass")).hexdigest()


def live_conversation(store: Store, space_id: int, chat_id: str) -> int:
    """The id of the conversation that holds a chat's live turns, made if it is new."""
    found = store.conversations.by_source_id(space_id, LIVE, chat_id)
    return found or store.conversations.create(space_id, LIVE, Chat(id=chat_id), None, "bots")


def live_handle(store: Store, space_id: int, conversation_id: int, id: str | None, name: str | None) -> int | None:
    """The sender's handle, made if it is new. None if there is no sender."""
    if not id and not name:
        return None
    key = HandleKey(LIVE, id and store.rosters.aliases.canonical(space_id, id), name, conversation_id)
    return (store.handles.find(space_id, key) or store.handles.create(space_id, key)).id


def is_blocked(store: Store, space_id: int, parts: Sequence[ChatPart], id: str | None, name: str | None) -> bool:
    """Whether a sender is blocked: by id in any source, or without an id by name in this chat."""
    if id:
        canonical = store.rosters.aliases.canonical(space_id, id)
        ids = [canonical, *store.rosters.aliases.of(space_id, canonical)]
        return store.rosters.any_blocked(space_id, [HandleKey(LIVE, each, None, None) for each in ids])
    places = [None, *(part.id for part in parts)] if name else []
    return store.rosters.any_blocked(space_id, [HandleKey(LIVE, None, name, place) for place in places])


def spoke(store: Store, origin: BatchOrigin, handle_id: int, turn: Turn, time: int) -> None:
    """Record a turn on the roster. Its author is a member, again if they had left. A system notice does not count."""
    row = store.rosters.row(origin.conversation_id, handle_id) or RosterRow()
    if row.state == "erased":
        row = RosterRow()
    if turn.role == "assistant":
        row = row._replace(state="assistant" if row.state == "spoke" else row.state)
    elif turn.kind != "system":
        is_back = row.state == "left" and (time > (row.state_at or 0) or is_overtaken(row.state_at, time))
        row = row._replace(state="joined" if is_back else row.state, active_at=max(time, row.active_at or time))
    row = renamed(store, handle_id, row, turn.author, time)
    store.rosters.save(origin.space_id, origin.conversation_id, handle_id, row)


def renamed(store: Store, handle_id: int, row: RosterRow, name: str | None, time: int) -> RosterRow:
    """The row with the name that was given last."""
    overtakes = is_overtaken(row.named_at, time)
    if not name or (row.named_at is not None and time < row.named_at and not overtakes):
        return row
    store.handles.rename(handle_id, name, time, regardless=overtakes)
    return row._replace(name=name, named_at=time)


def _is_outdated(row: RosterRow, state: State, time: int) -> bool:
    """Whether the row knows of something later than a join or a leave. At the same time, leaving wins."""
    latest = max(row.state_at or 0, row.active_at or 0) if state == "left" else row.state_at or 0
    return not is_overtaken(latest, time) and (time < latest or (time == latest and row.state == "left"))


def merged_rows(one: RosterRow, other: RosterRow) -> RosterRow:
    """Merge two rows of one member, taking the later of each fact."""
    older, newer = sorted((one, other), key=lambda row: (bool(row.name), row.named_at or 0))
    reported = max(other, one, key=lambda row: row.state_at or 0)
    active = [row.active_at for row in (one, other) if row.active_at is not None]
    return RosterRow(
        newer.name,
        newer.named_at,
        newer.role or older.role,
        reported.state,
        reported.state_at,
        max(active, default=None),
    )


def roster_of(store: Store, space_id: int, parts: Sequence[ChatPart]) -> list[RosterEntry]:
    """Everyone who is or was in a chat, bots aside: the named first, and among those the latest to speak."""
    found: dict[tuple[str | None, str | None], RosterRow] = {}
    for part in parts:
        for id, row in () if part.trashed else store.rosters.everyone(part.id):
            if id and part.source != LIVE:  # Live turns were moved when their alias became known.
                id = store.rosters.aliases.canonical(space_id, id)
            key = (id, None if id else row.name)
            found[key] = merged_rows(found[key], row) if key in found else row
    people = [RosterEntry(id, row) for (id, _), row in found.items() if row.state != "assistant"]
    return sorted(people, key=lambda each: (not each.row.name, each.row.active_at is None, -(each.row.active_at or 0)))


def members_of(everyone: Sequence[RosterEntry]) -> list[Member]:
    return [as_member(each) for each in everyone if each.row.state != "erased"]


def as_member(each: RosterEntry) -> Member:
    id, row = each
    return Member(id=id, name=row.name, role=row.role, left=row.state == "left", last_active=instant(row.active_at))


class Members:
    """The members of a space's chats. Their ids, names and roles come from the platform, never from a model."""

    def __init__(self, scope: SpaceScope) -> None:
        self._scope = scope
        self._store = scope.store
        self._notes = scope.store.whole.member_notes(scope.space)

    def list(self, conversation: Id, *, left: bool = False) -> builtins.list[Member]:
        """List a chat's members.

        Args:
            conversation: The chat's id on its platform, or its ref.
            left: Include former members.

        Returns:
            The members: those with a name first, and among those the latest to speak.
        """
        space_id = self._scope.space_id
        with self._store.snapshot():
            everyone = roster_of(self._store, space_id, chat_named(self._store, space_id, conversation).parts)
        return [member for member in members_of(everyone) if left or not member.left]

    def chats(self) -> builtins.list[str]:
        """List the ids of the live conversations that have members."""
        return self._store.rosters.groups(self._scope.space_id)

    def join(
        self,
        conversation: Id,
        id: Id,
        *,
        name: str | None = None,
        role: str | None = None,
        time: datetime | None = None,
    ) -> Member:
        """Add a member, or change their name or role. This marks the conversation as a group.

        Args:
            conversation: The chat's id on its platform, or its ref.
            id: The member's id on the platform.
            name: Their display name. None leaves it as it is.
            role: Their role, such as "admin". None leaves it as it is, and "" takes it away.
            time: When it happened, by default now. A report that later events have overtaken changes nothing.

        Returns:
            The member.

        Raises:
            InvalidInput: An id is empty or too long, or the time is no datetime.
        """
        return self._set_state(conversation, id, "joined", optional_name(name), role, time)

    def leave(self, conversation: Id, id: Id, *, time: datetime | None = None) -> Member:
        """Take a member off the roster. Their turns and their note stay.

        Args:
            conversation: The chat's id on its platform, or its ref.
            id: The member's id on the platform.
            time: When it happened, by default now. A report that later events have overtaken changes nothing.

        Returns:
            The former member.

        Raises:
            InvalidInput: An id is empty or too long, or the time is no datetime.
        """
        return self._set_state(conversation, id, "left", None, "", time)

    def alias(self, alias: Id, id: Id) -> None:
        """Give a member a second id. What was recorded under it becomes theirs, for good.

        Args:
            alias: The second id.
            id: The member's id on the platform.

        Raises:
            InvalidInput: An id is empty, or the two are linked to different people.
        """
        store, second = self._store, required_id(alias, "The alias")
        with store.transaction(self._scope.space):
            space_id, canonical = store.spaces.ensure(self._scope.space), self.resolve(id)
            if second == canonical:
                return
            self._merge_handles(space_id, second, canonical)
            store.rosters.aliases.add(space_id, second, canonical)
            if note := self._notes.read(second):
                self._notes.write(canonical, "\n".join(filter(None, [self._notes.read(canonical), note])))
                self._notes.delete(second)

    def resolve(self, id: Id) -> str:
        """Find the id behind an alias.

        Args:
            id: The member's id, or an alias of it.

        Returns:
            The canonical id. One that is no alias is returned as it is.
        """
        return self._store.rosters.aliases.canonical(self._scope.space_id, required_id(id, "The member's id"))

    def note(self, id: Id) -> str | None:
        """Read a member's note.

        Args:
            id: The member's id, or an alias of it.

        Returns:
            The note as it is stored, neither masked nor escaped, or None.
        """
        member = self.resolve(id)
        return self._notes.read(member) if self._is_visible(member) else None

    def write_note(self, id: Id, text: str, *, append: bool = False, version: str | None = None) -> str:
        """Replace a member's note, or add a line to it.

        Args:
            id: The member's id, or an alias of it.
            text: The note, or the line.
            append: Add to the note instead of replacing it.
            version: The `note_version` of the note as it was read. If it has changed since, the call is refused.

        Returns:
            The whole note.

        Raises:
            NotFound: No member has that id.
            InvalidInput: The text is empty, the note would pass 100,000 characters, or it has changed.
        """
        if not isinstance(text, str) or not text.strip():
            raise InvalidInput("The note is empty. To remove a note, delete it.")
        member = self.resolve(id)
        if not (self._store.rosters.knows(self._scope.space_id, member) and self._is_visible(member)):
            raise NotFound(f"No member has the id {id!r}. Use an id from the roster or from a turn, not a name.")
        with self._locked(id) as member:
            self._check_unchanged(member, version)
            note = "\n".join(filter(None, [self._notes.read(member) if append else None, text.strip()]))
            if len(note) > _LONGEST_NOTE:
                raise InvalidInput(f"A note can have {_LONGEST_NOTE:,} characters. Replace it with a shorter one.")
            self._notes.write(member, note)
        return note

    def _is_visible(self, member: str) -> bool:
        """Whether all of a member's chats are shared, since their note may tell of any."""
        store, space_id = self._store, self._scope.space_id
        return store is store.whole or (
            store.rosters.knows(space_id, member) and not store.hidden.has_author(space_id, member)
        )

    def _check_unchanged(self, member: str, version: str | None) -> None:
        if version is not None and version != note_version(self._notes.read(member)):
            raise InvalidInput(
                "The note has changed since you read it, and was left as it is. Read it, then try again."
            )

    @contextmanager
    def _locked(self, id: Id) -> Iterator[str]:
        """Yield the canonical id under the record's write lock, which also guards the note's file."""
        with self._store.transaction(self._scope.space):
            yield self.resolve(id)

    def _set_state(
        self, conversation: Id, id: Id, state: State, name: str | None, role: str | None, time: datetime | None
    ) -> Member:
        if not isinstance(time, datetime | None):
            raise InvalidInput(f"The time must be a datetime, not {time!r:.80}.")
        store, chat = self._store, required_id(conversation, "The conversation")
        with self._locked(required_id(id, "The member's id")) as member:
            space_id, at = (
                store.spaces.ensure(self._scope.space),
                bound(time, self._scope.settings.zone) or now_micros(),
            )
            conversation_id = live_conversation(store, space_id, chat_named(store, space_id, chat).id)
            handle_id = live_handle(store, space_id, conversation_id, member, name)
            assert handle_id
            row = store.rosters.row(conversation_id, handle_id) or RosterRow()
            if time and _is_outdated(row, state, at):
                return as_member(RosterEntry(member, row))
            row = renamed(store, handle_id, row, name, at)
            row = row._replace(state=state, state_at=at, role=row.role if role is None else optional_name(role))
            store.rosters.save(space_id, conversation_id, handle_id, row)
        return as_member(RosterEntry(member, row))

    def _merge_handles(self, space_id: int, alias: str, canonical: str) -> None:
        handles, rosters = self._store.handles, self._store.rosters
        absorbed = handles.find(space_id, HandleKey(LIVE, alias, None, None))
        if absorbed is None:
            return
        key = HandleKey(LIVE, canonical, None, None)
        kept = handles.find(space_id, key) or handles.create(space_id, key)
        if absorbed.person_id and kept.person_id and absorbed.person_id != kept.person_id:
            raise InvalidInput(
                f"{alias!r} and {canonical!r} are linked to two people. If they are one, run `quoth people merge`."
            )
        if absorbed.settled:
            handles.settle(kept.id, kept.person_id or absorbed.person_id, kept.blocked or absorbed.blocked)
        for conversation_id in rosters.aliases.conversations_of(absorbed.id):
            one, other = (rosters.row(conversation_id, each.id) or RosterRow() for each in (kept, absorbed))
            rosters.save(space_id, conversation_id, kept.id, merged_rows(one, other))
        rosters.aliases.absorb(space_id, absorbed.id, kept.id)
