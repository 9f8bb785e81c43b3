"""Storing the rosters and aliases of a full export. An older export undoes no later change."""

from collections.abc import Collection, Iterable

from quoth.chats.members import live_handle, renamed
from quoth.core.groups import LIVE
from quoth.core.markers import SpaceMarkers
from quoth.core.rosters import Alias, Membership
from quoth.core.times import to_micros
from quoth.core.turns import Chat
from quoth.ingest.request import ImportRequest
from quoth.store import Store
from quoth.store.members import RosterRow
from quoth.store.people import HandleKey


class RosterImport:
    """Collects an import's roster entries, to store them after its messages."""

    def __init__(self, store: Store, request: ImportRequest) -> None:
        self._store = store
        self._request = request
        self.spaces: dict[str, list[Membership | Alias]] = {}

    def add(self, entries: Iterable[Membership | Alias]) -> None:
        for entry in entries:
            self.spaces.setdefault(self._request.space or entry.space, []).append(entry)

    def write(self, markers: Collection[SpaceMarkers]) -> list[str]:
        """Store the entries, and return warnings. `markers` are those that came with the import."""
        store, request, warnings = self._store, self._request, []
        for space, entries in self.spaces.items():
            exported = [each for each in markers if (request.space or each.space) == space]
            with store.transaction(space):
                only_authors = not request.include_forgotten and _has_forgotten_more(store, space, exported)
                warnings += _RosterWriter(store, space, only_authors).write(entries)
        return warnings


def _has_forgotten_more(store: Store, space: str, exported: Iterable[SpaceMarkers]) -> bool:
    """Whether a space may have forgotten someone whom the export with these markers still lists."""
    space_id = store.spaces.find(space)
    held = store.markers.export(space, space_id)
    return bool(store.spaces.erasures(space_id) or (held and _size(held) > max(map(_size, exported), default=0)))


def _size(markers: SpaceMarkers) -> int:
    return len(markers.id_keys) + sum(len(chat.markers) for chat in markers.chats)


class _RosterWriter:
    """Writes to one space. The caller holds the transaction."""

    def __init__(self, store: Store, space: str, only_authors: bool) -> None:
        """With `only_authors`, members without messages here are left out: they may have been forgotten."""
        self._store = store
        self._space_id = store.spaces.ensure(space)
        self._only_authors = only_authors
        self._left_out = 0
        self._warnings: list[str] = []

    def write(self, entries: Iterable[Membership | Alias]) -> list[str]:
        """Returns warnings about what was left out."""
        # Aliases first, so that a member is filed under the canonical id.
        for entry in sorted(entries, key=lambda entry: isinstance(entry, Membership)):
            if isinstance(entry, Alias):
                self._add_alias(entry)
            else:
                self._add_member(entry)
        if self._left_out:
            self._warnings.append(
                f"{self._left_out:,} roster entries and aliases of members without messages were left out, because"
                " this space may have forgotten them. --include-forgotten imports them too."
            )
        return self._warnings

    def _add_alias(self, entry: Alias) -> None:
        store, space_id = self._store, self._space_id
        aliases = store.rosters.aliases
        canonical = aliases.canonical(space_id, entry.id)
        if canonical == entry.alias or aliases.canonical(space_id, entry.alias) != entry.alias:
            return
        if store.handles.find(space_id, HandleKey(LIVE, entry.alias, None, None)):
            # Joining two members cannot be undone, so a file does not do it.
            self._warnings.append(
                f"{entry.alias!r} is a member of its own here, and was not made an alias of {entry.id!r}."
            )
        elif self._only_authors and not store.rosters.has_written(space_id, canonical):
            self._left_out += 1
        else:
            aliases.add(space_id, entry.alias, canonical)

    def _add_member(self, member: Membership) -> None:
        store, space_id = self._store, self._space_id
        conversation_id = store.conversations.by_source_id(space_id, LIVE, member.conversation)
        if self._only_authors and not self._is_new_author(member, conversation_id):
            return
        if conversation_id is None:
            chat = Chat(member.conversation, ref=member.conversation_ref)
            conversation_id = store.conversations.create(space_id, LIVE, chat, None, "bots")
            store.conversations.set_trashed(space_id, conversation_id, member.trashed)
        handle_id = live_handle(store, space_id, conversation_id, member.id, member.name)
        assert handle_id
        named_at, state_at, active_at = (
            to_micros(time) if time else None for time in (member.named_at, member.state_at, member.active_at)
        )
        row = store.rosters.row(conversation_id, handle_id) or RosterRow(role=member.role, state=member.state)
        # Whoever speaks after leaving is back, with no new report.
        if (state_at or 0, active_at or 0) > (row.state_at or 0, row.active_at or 0):
            row = row._replace(role=member.role, state=member.state, state_at=state_at)
        row = renamed(store, handle_id, row, member.name, named_at or 0)
        row = row._replace(active_at=max(filter(None, (row.active_at, active_at)), default=None))
        store.rosters.save(space_id, conversation_id, handle_id, row)

    def _is_new_author(self, member: Membership, conversation_id: int | None) -> bool:
        """A member who is on the roster stays as they are: their name or role may be what was forgotten."""
        store, space_id = self._store, self._space_id
        id = member.id and store.rosters.aliases.canonical(space_id, member.id)
        handle = store.handles.find(space_id, HandleKey(LIVE, id, member.name, conversation_id))
        if handle and conversation_id and store.rosters.row(conversation_id, handle.id):
            return False
        is_author = bool(handle and conversation_id in store.conversations.with_handles([handle.id]))
        self._left_out += not is_author
        return is_author
