"""All that an order reaches in the record and the member notes: found by reading, then erased in one transaction."""

import re
import secrets
from collections.abc import Collection, Iterator
from itertools import groupby
from typing import NamedTuple, TypeGuard

from quoth.admin.forget.order import ForgetOrder
from quoth.chats.ids import turn_of
from quoth.core.forget import comparable
from quoth.core.groups import LIVE, QUOTED
from quoth.core.markers import MarkedChat, Marker
from quoth.derived import kinds
from quoth.ingest import stand_ins
from quoth.ingest.copies import forgetting_keys
from quoth.ingest.exclusions import CODING_SOURCES
from quoth.ingest.markers.forks import fork_keys
from quoth.ingest.markers.keys import (
    bare_id,
    chat_key,
    id_key,
    is_caption,
    is_told_by_id,
    labels_key,
    name_key,
    own_key,
    recaps_key,
    sender_key,
    turn_key,
    version_key,
)
from quoth.ingest.markers.live_runs import ThreadMarkers
from quoth.ingest.markers.outline import in_order, needs_fingerprint
from quoth.ingest.markers.runs import fingerprint, long_runs, runs_of_whole_chat, sketch
from quoth.sources.base import is_made_from_text
from quoth.store import Store
from quoth.store.derived import Erased
from quoth.store.erasure import count_labels
from quoth.store.erasure_rules import Removal
from quoth.store.lookups import KnownMessage
from quoth.store.scope import SpaceScope
from quoth.store.tracing import TracedConversation, TracedMessage


class _LabelRemoval(NamedTuple):
    """Which of a conversation's labels go. `places` are its project, folder and checkout."""

    title: bool
    file_name: bool
    places: bool


class ErasureTargets:
    """Finds what goes when it is made, and changes nothing until `erase`."""

    def __init__(self, scope: SpaceScope, order: ForgetOrder) -> None:
        self._store = store = scope.store
        self._space_id = space_id = scope.space_id
        self._order = order
        self._notes = scope.store.member_notes(scope.space)
        self._messages = store.tracing.by_conversation(space_id, order.messages)
        self._chats = store.tracing.conversations(space_id) if order.reaches_messages or order.conversations else {}
        self._named_whole = set(order.conversations)
        self._emptied = {id for id, chat in self._chats.items() if self._goes_whole(chat)}
        self._labels = {
            id: found
            for id, chat in self._chats.items()
            if (order.phrase or id in self._messages or id in self._emptied)
            and any(found := self._labels_to_remove(chat))
        }
        self._finder = store.row_finder(kinds.derived_tables())
        erased = Erased(space_id, order.messages, self._messages, self._emptied)
        self._removals = self._finder.made_from(erased)
        for kind in kinds.KINDS:
            if kind.placed_in:
                self._removals[Removal(kind.table.name)].update((id,) for id in kind.placed_in(scope, erased))
        self._add_holders()
        self._kept_notes = self._notes_after()

    @property
    def refs(self) -> list[str]:
        """The refs of the conversations and the derived rows that go, which a note or a commit may name as well."""
        return [*(self._chats[id].ref for id in self._emptied), *self._finder.refs(self._removals)]

    def counts(self) -> dict[str, int]:
        order = self._order
        counts = {
            "messages": sum(map(len, self._messages.values())),
            "conversations": len(self._emptied),
            "quotes": len(order.quoting),
            "titles": sum(labels.title for id, labels in self._labels.items() if id not in self._emptied),
            "labels": self._count_labels() if order.phrase else 0,
            "people": len(order.people),
            "senders": len(order.handles),
            **self._finder.counts(self._removals),
            "member_notes": len(self._kept_notes),
        }
        if order.everything:
            nouns = {kind.table.name: kind.table.noun for kind in kinds.KINDS if kind.table.noun}
            nouns |= {"people": "people", "tokens": "tokens"}
            counts |= {nouns[table]: size for table, size in self._store.tracing.sizes(self._space_id, nouns).items()}
        return {noun: count for noun, count in counts.items() if count}

    def erase(self) -> None:
        """Erase it all. The caller holds the transaction."""
        store, space_id, order, erasing = self._store, self._space_id, self._order, self._store.erasing
        senders, imports = erasing.senders({*self._messages, *self._emptied}), erasing.unhash_imports(self._messages)
        self._mark_paths()
        curated = store.curator.ties(space_id) if self._messages else set()
        erasing.remove(self._removals)
        for message_id in (id for ids in store.tracing.by_conversation(space_id, order.quoting).values() for id in ids):
            meta = store.rosters.live.get(message_id).meta
            store.rosters.live.set_meta(message_id, {key: value for key, value in meta.items() if key != QUOTED})
        for id, message_ids in self._messages.items():
            leave_markers(store, space_id, self._chats[id], message_ids)
            if id not in self._emptied:
                store.messages.keep_answers_masked(id, message_ids)
            store.editor.erase(space_id, id, message_ids)
        if self._messages:
            store.curator.forget_what_was_seen(space_id, curated)
        for id, labels in self._labels.items():
            self._unlabel(self._chats[id], labels)
        for id in self._emptied:
            keep_retractions(store, space_id, self._chats[id])
            erasing.drop_conversation(id)
        erasing.drop_unused_imports(imports)
        for member, note in self._kept_notes.items():
            if note:
                self._notes.write(member, note)
            else:
                self._notes.delete(member)
        if order.unattended_since is None:
            self._erase_people(senders)
        if order.reaches_messages:
            erasing.drop_dead_redirects(space_id)
            store.spaces.note_erasure(space_id)

    def _count_labels(self) -> int:
        """Count the labels that go, or a plan for a text that is only in a path or a project would look empty."""
        staying = (labels for id, labels in self._labels.items() if id not in self._emptied)
        return sum(labels.file_name + labels.places for labels in staying) + count_labels(self._removals)

    def _erase_people(self, senders: set[int]) -> None:
        erasing, order = self._store.erasing, self._order
        erasing.drop_people(order.people)
        erasing.unname_handles(order.handles)
        erasing.drop_aliases(self._space_id, order.members)
        erasing.drop_idle_handles(senders)
        if order.everything:
            erasing.clear_space(self._space_id)

    def _mark_paths(self) -> None:
        """Mark the erased file names, so that importing a file again does not store its name again."""
        named = self._order.named
        ids = self._finder.imported_from(self._space_id, named.found_in) if named else set()
        ids |= {id for id, labels in self._labels.items() if labels.file_name}
        chats = (self._chats[id] for id in ids if self._chats[id].source_id or id not in self._emptied)
        keys = [labels_key(chat.source, chat.source_id, chat.ref, "path") for chat in chats]
        self._store.markers.add_ids(self._space_id, keys)

    def _unlabel(self, chat: TracedConversation, labels: _LabelRemoval) -> None:
        self._store.erasing.unlabel(chat.id, **labels._asdict())
        self._store.conversations.retitle(chat.id)
        can_return = chat.source_id or chat.id not in self._emptied
        if can_return and (labels.title or labels.places):
            key = labels_key(chat.source, chat.source_id, chat.ref, "all" if labels.places else "title")
            self._store.markers.add_ids(self._space_id, [key])

    def _goes_whole(self, chat: TracedConversation) -> bool:
        """A chat with members stays unless it was named: it is still a group, in which people go on talking."""
        if self._order.unattended_since is not None or chat.records > len(self._messages.get(chat.id, ())):
            return False
        return chat.id in self._named_whole or (chat.id in self._messages and not chat.has_members)

    def _labels_to_remove(self, chat: TracedConversation) -> _LabelRemoval:
        named, title, file_name = self._order.named, chat.own_title, chat.file_name or ""
        goes = chat.id in self._emptied
        # An assistant's title is made from the first prompt, perhaps only after this forget.
        is_made_from_it = chat.source != LIVE and self._loses_first_prompt(chat)
        return _LabelRemoval(
            title=is_made_from_it or bool(title and (goes or self._order.holds(title) or self._names_them(title))),
            file_name=named.found_in(file_name) or self._names_them(file_name),
            places=any(map(named.found_in, chat.places)),
        )

    def _names_them(self, label: str) -> bool:
        """Whether a label has a forgotten person's name, as whole words: "Ana" is not in "Bananas"."""
        names = (re.escape(comparable(name)) for name in self._order.names)
        return any(re.search(rf"(?<![^\W_]){name}(?![^\W_])", comparable(label)) for name in names if name)

    def _loses_first_prompt(self, chat: TracedConversation) -> bool:
        if chat.id not in self._messages:
            return False
        spoken = (each for each in self._store.tracing.messages(chat.id) if each.kind == "message")
        first = next(spoken, None)
        # A session that a plan opens has that in the place of its first prompt.
        if (
            first
            and first.role == "assistant"
            and chat.source in CODING_SOURCES
            and first.id in self._messages[chat.id]
        ):
            return True
        if first and first.role == "assistant":
            first = next((each for each in spoken if each.role != "assistant"), None)
        return first is not None and first.role == "user" and first.id in self._messages[chat.id]

    def _add_holders(self) -> None:
        order = self._order
        named, copies = (each.found_in if each else None for each in (order.named, order.copies))
        # When only a preference or a member note goes, the messages that say the same stay, with what was made of them.
        self._finder.add_holders(self._removals, self._space_id, named, copies, caches_only=not order.reaches_messages)

    def _notes_after(self) -> dict[str, str]:
        """What is left of each member note that changes: the lines that do not hold it."""
        order, changed = self._order, {}
        for member in self._notes.ids() if order.reaches_messages else ():
            note = self._notes.read(member) or ""
            if order.everything or member in order.members or order.named.found_in(member):
                changed[member] = ""
            elif order.holds(note):
                kept = "\n".join(line for line in note.splitlines() if not order.holds(line)).strip()
                changed[member] = "" if order.holds(kept) else kept
        return changed


def leave_markers(store: Store, space_id: int, chat: TracedConversation, message_ids: Collection[int]) -> None:
    """A message leaves a hash of its id, a marker in its place, or both where its id is not in every export."""
    going = store.lookups.by_ids(message_ids)
    store.markers.add_ids(space_id, (key for each in going.values() for key in _id_keys(chat, each)))
    if chat.source == LIVE and going:
        ThreadMarkers(store, space_id, chat.source_id).leave(chat.id, going)
    if going and chat.source in CODING_SOURCES:
        forms = forgetting_keys(chat.source, chat.source_id, going.values())
        store.markers.add_ids(
            space_id, {recaps_key(chat.source, chat.source_id), *forms, *fork_keys(store, chat, going)}
        )
    held = store.markers.chat(space_id, chat.ref)
    if not held and all(_needs_no_place(chat, each.source_id) for each in going.values()):
        return
    key = chat_key(chat.source, chat.source_id)
    # It was forgotten whole, and went on under a new ref.
    past = [each for each in store.markers.chats_with_key(space_id, key) if each.ref != chat.ref] if key else []
    earlier = [marker for each in (*past, *filter(None, [held])) for marker in each.markers]
    row = [
        earlier[each] if isinstance(each, int) else each
        for each in in_order(store.tracing.messages(chat.id), earlier)
        if isinstance(each, int) or not is_caption(each.source_id)
    ]
    runs = _runs(chat, row, going)
    salt = (runs and store.markers.salt(space_id)) or secrets.randbits(63)
    fingerprints: dict[int, tuple[int, int]] = {}
    for run in runs:
        value = fingerprint(salt, [sketch(going[message.id].text) for message in run])
        fingerprints |= {message.id: (salt, value) for message in run}
    markers, after = [], None
    for each in row:
        if isinstance(each, Marker):
            markers.append(each._replace(after_ref=after))
        elif each.id not in going:
            after = each.ref
        elif not _needs_no_place(chat, each.source_id):
            markers.append(_marker(chat, each, after, going[each.id].reader_version, *fingerprints.get(each.id, ())))
    name = name_key(chat.own_title or chat.file_name) or (held.name_key if held else None)
    store.markers.put(space_id, MarkedChat(chat.ref, chat.source, key, name, markers), past)
    if chat.source in stand_ins.SOURCES:
        turns = ((each.id, each.source_id, each.id in going) for each in row if isinstance(each, TracedMessage))
        renamed = {id: stand_ins.stand_in(source_id) for id, source_id in stand_ins.dependents(turns)}
        stand_ins.rename(store, chat.source, chat.shared_ids, renamed)


def keep_retractions(store: Store, space_id: int, chat: TracedConversation) -> None:
    """Keep the ids of retracted turns, which are stored with a conversation that is about to go."""
    store.markers.add_ids(space_id, (turn_key(LIVE, chat.source_id, id) for id in store.tracing.retracted(chat.id)))


def _id_keys(chat: TracedConversation, message: KnownMessage) -> Iterator[int]:
    source_id = message.source_id
    if key := sender_key(chat.source, message.author_id, source_id):
        yield key
    if key := own_key(chat.source, chat.source_id, chat.shared_ids, source_id):
        yield key
        yield from (version_key(key, version) for version in range(2, message.reader_version + 1))
        if chat.source == LIVE:
            yield turn_key(LIVE, chat.source_id, turn_of(source_id or ""))


def _needs_no_place(chat: TracedConversation, source_id: str | None) -> bool:
    return bool(source_id and chat.source == LIVE) or is_told_by_id(chat.source, chat.source_id, source_id)


def _marker(
    chat: TracedConversation,
    message: TracedMessage,
    after: str | None,
    version: int,
    salt: int | None = None,
    value: int | None = None,
) -> Marker:
    id = message.source_id
    key = None if is_made_from_text(chat.source, bare_id(id or "")) else id_key(chat.source, chat.source_id, id)
    place = after, message.clock, message.kind, message.role, message.handle_ref
    return Marker(*place, key or None, message.utc_offset, version, salt, value)


def _runs(
    chat: TracedConversation, row: list[TracedMessage | Marker], going: dict[int, KnownMessage]
) -> list[list[TracedMessage]]:
    """The messages that share a fingerprint. No message that stays is among them, or between them."""

    def is_taken(each: TracedMessage | Marker) -> TypeGuard[TracedMessage]:
        if isinstance(each, Marker) or each.id not in going:
            return False
        return needs_fingerprint(chat.source, chat.source_id, each.source_id)

    spoken = [each for each in row if each.kind == "message"]
    if any(isinstance(each, TracedMessage) and each.id not in going for each in spoken):
        stretches = (list(filter(is_taken, stretch)) for _, stretch in groupby(spoken, is_taken))
        return [run for stretch in stretches for run in long_runs(stretch)]
    # The runs pass over what was forgotten before, since nothing else can tell the chat.
    taken = list(filter(is_taken, spoken))
    return runs_of_whole_chat(taken, is_timed=any(each.time is not None for each in taken))
