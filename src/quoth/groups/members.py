"""Rosters, alias ids and member notes."""

import builtins
from collections.abc import Iterator
from contextlib import contextmanager

from quoth.feature import Bound
from quoth.groups.ids import chat_named, optional_name, required_id
from quoth.groups.notes import member_notes, note_version
from quoth.groups.seats import as_member, joined, listed, live_conversation, live_handle, renamed, seated
from quoth.model.errors import InvalidInput, NotFound
from quoth.model.groups import LIVE, Id, Member
from quoth.model.rosters import State
from quoth.model.times import now_micros
from quoth.store.handles import HandleKey
from quoth.store.rosters import Seat, Seated

_LONGEST_NOTE = 100_000


class Members:
    """The members of a space's chats. Their ids, names and roles come from the platform, never from a model."""

    def __init__(self, bound: Bound) -> None:
        self._bound = bound
        self._store = bound.store
        self._notes = member_notes(bound.whole)

    def list(self, conversation: Id, *, left: bool = False) -> builtins.list[Member]:
        """A chat's members, the named and the active first. With `left`, former members too."""
        space_id = self._bound.space_id
        with self._store.snapshot():
            everyone = seated(self._store, space_id, chat_named(self._store, space_id, conversation).strands)
        return [member for member in listed(everyone) if left or not member.left]

    def chats(self) -> builtins.list[str]:
        """The ids of the live conversations that have members."""
        return self._store.rosters.groups(self._bound.space_id)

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
        with store.transaction(self._bound.space):
            space_id, canonical = store.spaces.ensure(self._bound.space), self.resolve(id)
            if second == canonical:
                return
            self._absorb(space_id, second, canonical)
            store.rosters.aliases.add(space_id, second, canonical)
            if note := self._notes.read(second):
                self._notes.write(canonical, "\n".join(filter(None, [self._notes.read(canonical), note])))
                self._notes.delete(second)

    def resolve(self, id: Id) -> str:
        """The canonical id behind an alias. Any other id is returned as it is."""
        return self._store.rosters.aliases.canonical(self._bound.space_id, required_id(id, "The member's id"))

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
        if not (self._store.rosters.knows(self._bound.space_id, member) and self._is_visible(member)):
            raise NotFound(f"No member has the id {id!r}. Use an id from the roster or from a turn, not a name.")
        with self._locked(id) as member:
            self._check_unchanged(member, version)
            note = "\n".join(filter(None, [self._notes.read(member) if append else None, text.strip()]))
            if len(note) > _LONGEST_NOTE:
                raise InvalidInput(f"A note can have {_LONGEST_NOTE:,} characters. Replace it with a shorter one.")
            self._notes.write(member, note)
        return note

    def delete_note(self, id: Id, *, version: str | None = None) -> bool:
        """Returns whether there was one. `version` is as in `write_note`."""
        member = self.resolve(id)
        if not (self._is_visible(member) and self._notes.among([member])):
            return False
        with self._bound.erasing() as erase:
            member = self.resolve(id)
            self._check_unchanged(member, version)
            erase(words=self._notes.read(member) or "")
            return self._notes.delete(member)

    def _is_visible(self, member: str) -> bool:
        """A note may tell of any chat that its member is in, so all of those must be shared."""
        store, space_id = self._store, self._bound.space_id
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
        with self._store.transaction(self._bound.space):
            yield self.resolve(id)

    def _report(self, conversation: Id, id: Id, state: State, name: str | None, role: str | None) -> Member:
        store, chat = self._store, required_id(conversation, "The conversation")
        with self._locked(required_id(id, "The member's id")) as member:
            space_id, now = store.spaces.ensure(self._bound.space), now_micros()
            conversation_id = live_conversation(store, space_id, chat_named(store, space_id, chat).id)
            handle_id = live_handle(store, space_id, conversation_id, member, name)
            assert handle_id
            seat = renamed(store, handle_id, store.rosters.seat(conversation_id, handle_id) or Seat(), name, now)
            seat = seat._replace(state=state, state_at=now, role=seat.role if role is None else optional_name(role))
            store.rosters.save(space_id, conversation_id, handle_id, seat)
        return as_member(Seated(member, seat))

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
        for conversation_id in rosters.aliases.seats_of(absorbed.id):
            one, other = (rosters.seat(conversation_id, each.id) or Seat() for each in (kept, absorbed))
            rosters.save(space_id, conversation_id, kept.id, joined(one, other))
        rosters.aliases.absorb(space_id, absorbed.id, kept.id)
