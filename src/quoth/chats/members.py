"""Rosters, alias ids and member notes."""

import builtins
import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from quoth.chats.ids import chat_named, optional_name, required_id
from quoth.core.errors import InvalidInput, NotFound
from quoth.core.groups import LIVE, Id, Member
from quoth.core.rosters import State
from quoth.core.times import instant, is_overtaken, now_micros
from quoth.core.turns import Chat, Turn
from quoth.store import Store
from quoth.store.lookups import ChatPart
from quoth.store.members import RosterEntry, RosterRow
from quoth.store.people import HandleKey
from quoth.store.scope import SpaceScope
from quoth.store.timeline import BatchOrigin

# Senders' handles, and their places in a chat. Writers hold the transaction.


def note_version(note: str | None) -> str:
    """A hash of a note, by which a write can tell that the note changed after it was read."""
    return hashlib.sha256((note or "").encode("utf-8", "surrogatepass")).hexdigest()


def live_conversation(store: Store, space_id: int, chat_id: str) -> int:
    found = store.conversations.by_source_id(space_id, LIVE, chat_id)
    return found or store.conversations.create(space_id, LIVE, Chat(id=chat_id), None, "bots")


def live_handle(store: Store, space_id: int, conversation_id: int, id: str | None, name: str | None) -> int | None:
    """The sender's handle, made if it is new. None if there is no sender."""
    if not id and not name:
        return None
    key = HandleKey(LIVE, id and store.rosters.aliases.canonical(space_id, id), name, conversation_id)
    return (store.handles.find(space_id, key) or store.handles.create(space_id, key)).id


def is_blocked(store: Store, space_id: int, parts: Sequence[ChatPart], id: str | None, name: str | None) -> bool:
    """By id in any source. Without an id, by name in this chat."""
    if id:
        canonical = store.rosters.aliases.canonical(space_id, id)
        ids = [canonical, *store.rosters.aliases.of(space_id, canonical)]
        return store.rosters.any_blocked(space_id, [HandleKey(LIVE, each, None, None) for each in ids])
    places = [None, *(part.id for part in parts)] if name else []
    return store.rosters.any_blocked(space_id, [HandleKey(LIVE, None, name, place) for place in places])


def spoke(store: Store, filing: BatchOrigin, handle_id: int, turn: Turn, time: int) -> None:
    """Whoever speaks is a member, again if they had left before. A notice about someone says nothing of that."""
    seat = store.rosters.row(filing.conversation_id, handle_id) or RosterRow()
    if seat.state == "erased":
        seat = RosterRow()
    if turn.role == "assistant":
        seat = seat._replace(state="assistant" if seat.state == "spoke" else seat.state)
    elif turn.kind != "system":
        is_back = seat.state == "left" and (time > (seat.state_at or 0) or is_overtaken(seat.state_at, time))
        seat = seat._replace(state="joined" if is_back else seat.state, active_at=max(time, seat.active_at or time))
    seat = renamed(store, handle_id, seat, turn.author, time)
    store.rosters.save(filing.space_id, filing.conversation_id, handle_id, seat)


def renamed(store: Store, handle_id: int, seat: RosterRow, name: str | None, time: int) -> RosterRow:
    """The seat with the name that was given last."""
    overtakes = is_overtaken(seat.named_at, time)
    if not name or (seat.named_at is not None and time < seat.named_at and not overtakes):
        return seat
    store.handles.rename(handle_id, name, time, regardless=overtakes)
    return seat._replace(name=name, named_at=time)


def joined(one: RosterRow, other: RosterRow) -> RosterRow:
    """Two places of one member as one, with the later of each fact."""
    older, newer = sorted((one, other), key=lambda seat: (bool(seat.name), seat.named_at or 0))
    reported = max(other, one, key=lambda seat: seat.state_at or 0)
    active = [seat.active_at for seat in (one, other) if seat.active_at is not None]
    return RosterRow(
        newer.name,
        newer.named_at,
        newer.role or older.role,
        reported.state,
        reported.state_at,
        max(active, default=None),
    )


def seated(store: Store, space_id: int, parts: Sequence[ChatPart]) -> list[RosterEntry]:
    """Everyone who is or was in a chat, bots aside: the named first, and among those the latest to speak."""
    found: dict[tuple[str | None, str | None], RosterRow] = {}
    for part in parts:
        for id, seat in () if part.trashed else store.rosters.everyone(part.id):
            if id and part.source != LIVE:  # Live turns were moved when their alias became known.
                id = store.rosters.aliases.canonical(space_id, id)
            key = (id, None if id else seat.name)
            found[key] = joined(found[key], seat) if key in found else seat
    people = [RosterEntry(id, seat) for (id, _), seat in found.items() if seat.state != "assistant"]
    return sorted(people, key=lambda each: (not each.row.name, each.row.active_at is None, -(each.row.active_at or 0)))


def listed(everyone: Sequence[RosterEntry]) -> list[Member]:
    return [as_member(each) for each in everyone if each.row.state != "erased"]


def as_member(each: RosterEntry) -> Member:
    id, seat = each
    return Member(id=id, name=seat.name, role=seat.role, left=seat.state == "left", last_active=instant(seat.active_at))


# Rosters, alias ids and member notes.

_LONGEST_NOTE = 100_000


class Members:
    """The members of a space's chats. Their ids, names and roles come from the platform, never from a model."""

    def __init__(self, scope: SpaceScope) -> None:
        self._scope = scope
        self._store = scope.store
        self._notes = scope.store.whole.member_notes(scope.space)

    def list(self, conversation: Id, *, left: bool = False) -> builtins.list[Member]:
        """A chat's members, the named and the active first. With `left`, former members too."""
        space_id = self._scope.space_id
        with self._store.snapshot():
            everyone = seated(self._store, space_id, chat_named(self._store, space_id, conversation).parts)
        return [member for member in listed(everyone) if left or not member.left]

    def chats(self) -> builtins.list[str]:
        """The ids of the live conversations that have members."""
        return self._store.rosters.groups(self._scope.space_id)

    def join(self, conversation: Id, id: Id, *, name: str | None = None, role: str | None = None) -> Member:
        """Add a member, or change their name or role. What is None stays as it is, and "" takes a role away.

        This marks the conversation as a group.
        """
        return self._report(conversation, id, "joined", optional_name(name), role)

    def leave(self, conversation: Id, id: Id) -> Member:
        """Take a member off the roster. Their turns and their note stay."""
        return self._report(conversation, id, "left", None, "")

    def alias(self, alias: Id, id: Id) -> None:
        """Say that `alias` is another id of the member `id`. What was recorded under it becomes theirs, for good."""
        store, second = self._store, required_id(alias, "The alias")
        with store.transaction(self._scope.space):
            space_id, canonical = store.spaces.ensure(self._scope.space), self.resolve(id)
            if second == canonical:
                return
            self._absorb(space_id, second, canonical)
            store.rosters.aliases.add(space_id, second, canonical)
            if note := self._notes.read(second):
                self._notes.write(canonical, "\n".join(filter(None, [self._notes.read(canonical), note])))
                self._notes.delete(second)

    def resolve(self, id: Id) -> str:
        """The canonical id behind an alias. Any other id is returned as it is."""
        return self._store.rosters.aliases.canonical(self._scope.space_id, required_id(id, "The member's id"))

    def note(self, id: Id) -> str | None:
        """A member's note as it is stored: neither masked nor escaped."""
        member = self.resolve(id)
        return self._notes.read(member) if self._is_visible(member) else None

    def write_note(self, id: Id, text: str, *, append: bool = False, version: str | None = None) -> str:
        """Replace a member's note, or add a line to it. Returns the whole note.

        With the `note_version` of what was read, it is refused if the note has changed since.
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
        """A note may tell of any chat that its member is in, so all of those must be shared."""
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
        """The record's write lock also keeps two processes from losing each other's change to a file."""
        with self._store.transaction(self._scope.space):
            yield self.resolve(id)

    def _report(self, conversation: Id, id: Id, state: State, name: str | None, role: str | None) -> Member:
        store, chat = self._store, required_id(conversation, "The conversation")
        with self._locked(required_id(id, "The member's id")) as member:
            space_id, now = store.spaces.ensure(self._scope.space), now_micros()
            conversation_id = live_conversation(store, space_id, chat_named(store, space_id, chat).id)
            handle_id = live_handle(store, space_id, conversation_id, member, name)
            assert handle_id
            seat = renamed(store, handle_id, store.rosters.row(conversation_id, handle_id) or RosterRow(), name, now)
            seat = seat._replace(state=state, state_at=now, role=seat.role if role is None else optional_name(role))
            store.rosters.save(space_id, conversation_id, handle_id, seat)
        return as_member(RosterEntry(member, seat))

    def _absorb(self, space_id: int, alias: str, canonical: str) -> None:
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
            rosters.save(space_id, conversation_id, kept.id, joined(one, other))
        rosters.aliases.absorb(space_id, absorbed.id, kept.id)
