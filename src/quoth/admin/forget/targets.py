"""All that an order reaches in the record and the member notes: found by reading, then erased in one transaction."""

import json
import re
import secrets
import shutil
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import NamedTuple, Self, TypeGuard

from quoth.chats.ids import turn_of
from quoth.core.files import FORGET_JOURNAL, private_folder, sync_folder, write_atomically
from quoth.core.forget import Needles, Phrase, comparable
from quoth.core.groups import LIVE, QUOTED
from quoth.core.markers import MarkedChat, Marker
from quoth.ingest import stand_ins
from quoth.ingest.exclusions import LIVE_SOURCES
from quoth.ingest.fingerprints import fingerprint, long_runs, runs_of_whole_chat, sketch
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
    turn_key,
    version_key,
)
from quoth.ingest.markers.outline import in_order, needs_fingerprint
from quoth.sources.base import is_made_from_text
from quoth.store import Store, erasure_rules
from quoth.store.erasure import Removals, TracedConversation, TracedMessage
from quoth.store.lookups import KnownMessage
from quoth.store.scope import SpaceScope

# Leaving markers for messages that are about to go, so that no import, capture or delivery brings them back.


def mark(store: Store, space_id: int, shell: TracedConversation, message_ids: Collection[int]) -> None:
    """A message leaves a hash of its id, a marker in its place, or both where its id is not in every export."""
    going = store.matching.by_ids(message_ids)
    store.markers.add_ids(space_id, (key for each in going.values() for key in _id_keys(shell, each)))
    if going and shell.source in LIVE_SOURCES:
        store.markers.add_ids(space_id, [recaps_key(shell.source, shell.source_id)])
    held = store.markers.chat(space_id, shell.ref)
    if not held and all(_needs_no_place(shell, each.source_id) for each in going.values()):
        return
    key = chat_key(shell.source, shell.source_id)
    # It was forgotten whole, and went on under a new ref.
    past = [chat for chat in store.markers.chats_with_key(space_id, key) if chat.ref != shell.ref] if key else []
    earlier = [marker for chat in (*past, *filter(None, [held])) for marker in chat.markers]
    row = [
        earlier[each] if isinstance(each, int) else each
        for each in in_order(store.tracing.messages(shell.id), earlier)
        if isinstance(each, int) or not is_caption(each.source_id)
    ]
    runs = _runs(shell, row, going)
    salt = (runs and store.markers.salt(space_id)) or secrets.randbits(63)
    prints: dict[int, tuple[int, int]] = {}
    for run in runs:
        value = fingerprint(salt, [sketch(going[message.id].text) for message in run])
        prints |= {message.id: (salt, value) for message in run}
    markers, after = [], None
    for each in row:
        if isinstance(each, Marker):
            markers.append(each._replace(after_ref=after))
        elif each.id not in going:
            after = each.ref
        elif not _needs_no_place(shell, each.source_id):
            markers.append(_marker(shell, each, after, going[each.id].reader_version, *prints.get(each.id, ())))
    name = name_key(shell.own_title or shell.file_name) or (held.name_key if held else None)
    store.markers.put(space_id, MarkedChat(shell.ref, shell.source, key, name, markers), past)
    if shell.source in stand_ins.SOURCES:
        turns = ((each.id, each.source_id, each.id in going) for each in row if isinstance(each, TracedMessage))
        renamed = {id: stand_ins.stand_in(source_id) for id, source_id in stand_ins.dependents(turns)}
        stand_ins.rename(store, shell.source, shell.shared_ids, renamed)


def keep_retractions(store: Store, space_id: int, shell: TracedConversation) -> None:
    """They are stored with their conversation, which is about to go."""
    store.markers.add_ids(space_id, (turn_key(LIVE, shell.source_id, id) for id in store.tracing.retracted(shell.id)))


def _id_keys(shell: TracedConversation, message: KnownMessage) -> Iterator[int]:
    source_id = message.source_id
    if key := own_key(shell.source, shell.source_id, shell.shared_ids, source_id):
        yield key
        yield from (version_key(key, version) for version in range(2, message.reader_version + 1))
        if shell.source == LIVE:
            yield turn_key(LIVE, shell.source_id, turn_of(source_id or ""))


def _needs_no_place(shell: TracedConversation, source_id: str | None) -> bool:
    return bool(source_id and shell.source == LIVE) or is_told_by_id(shell.source, shell.source_id, source_id)


def _marker(
    shell: TracedConversation,
    message: TracedMessage,
    after: str | None,
    version: int,
    salt: int | None = None,
    value: int | None = None,
) -> Marker:
    id = message.source_id
    key = None if is_made_from_text(shell.source, bare_id(id or "")) else id_key(shell.source, shell.source_id, id)
    place = after, message.clock, message.kind, message.role, message.handle_ref
    return Marker(*place, key or None, message.utc_offset, version, salt, value)


def _runs(
    shell: TracedConversation, row: list[TracedMessage | Marker], going: dict[int, KnownMessage]
) -> list[list[TracedMessage]]:
    """The messages that share a fingerprint. No message that stays is among them, or between them."""

    def is_taken(each: TracedMessage | Marker) -> TypeGuard[TracedMessage]:
        if isinstance(each, Marker) or each.id not in going:
            return False
        return needs_fingerprint(shell.source, shell.source_id, each.source_id)

    spoken = [each for each in row if each.kind == "message"]
    if any(isinstance(each, TracedMessage) and each.id not in going for each in spoken):
        stretches = (list(filter(is_taken, stretch)) for _, stretch in groupby(spoken, is_taken))
        return [run for stretch in stretches for run in long_runs(stretch)]
    # The runs pass over what was forgotten before, since nothing else can tell the chat.
    taken = list(filter(is_taken, spoken))
    return runs_of_whole_chat(taken, is_timed=any(each.time is not None for each in taken))


# A forget that is decided, and the journal that holds it until it is done.

# A shorter message may well be repeated by something that was not made from it.
_COPIED_LENGTH = 20


@dataclass(kw_only=True)
class ForgetOrder:
    """Carrying it out again changes nothing, and it never reaches a message that came later."""

    space: str
    # The record that the ids belong to, and the space's count of erasures before this one.
    identity: str = ""
    erasures: int = 0
    messages: list[int] = field(default_factory=list)
    # Replies that stay, and lose their copy of the words that they answer.
    quoting: list[int] = field(default_factory=list)
    conversations: list[int] = field(default_factory=list)
    handles: list[int] = field(default_factory=list)
    people: list[int] = field(default_factory=list)
    members: list[str] = field(default_factory=list)
    # The names of those people, after which their chats may be called.
    names: list[str] = field(default_factory=list)
    # A text that goes wherever it is in the space.
    phrase: str | None = None
    everything: bool = False
    # The words that go, each with the ref by which a note may cite it.
    said: list[tuple[str | None, str]] = field(default_factory=list)
    # No owner saw it. It leaves conversations and senders be, and notes from before this time.
    unattended_since: int | None = None

    @property
    def reaches_messages(self) -> bool:
        return bool(self.messages or self.quoting or self.handles or self.people or self.phrase or self.everything)

    @cached_property
    def named(self) -> Phrase:
        return Phrase(self.phrase)

    @cached_property
    def copies(self) -> Needles:
        return Needles(text for _, text in self.said if len(text) >= _COPIED_LENGTH)

    def holds(self, text: str) -> bool:
        return self.named.found_in(text) or self.copies.found_in(text)

    def write(self, home: Path) -> None:
        facts = {name: getattr(self, name) for name in self.__dataclass_fields__}
        write_atomically(private_folder(home / FORGET_JOURNAL) / "order.json", json.dumps(facts).encode())
        sync_folder(home)

    @classmethod
    def read(cls, home: Path) -> Self | None:
        """None if the journal was never written whole, in which case nothing was erased."""
        try:
            return cls(**json.loads((home / FORGET_JOURNAL / "order.json").read_bytes()))
        except (FileNotFoundError, NotADirectoryError, ValueError, TypeError):
            return None


def close_journal(home: Path) -> None:
    if (home / FORGET_JOURNAL).is_dir():
        shutil.rmtree(home / FORGET_JOURNAL)
        sync_folder(home)


# All that an order reaches in the record and the member notes: found by reading, then erased in one transaction.

# What a whole space holds besides messages, and what a report calls it.
_WHOLE = {
    "people": "people",
    "preferences": "preferences",
    "profile_fields": "profile_fields",
    "proposals": "proposals",
    "tasks": "tasks",
    "handoffs": "handoffs",
    "chunks": "summaries",
    "answers": "cached_answers",
    "tokens": "tokens",
}


class LabelRemoval(NamedTuple):
    title: bool
    file_name: bool
    places: bool


class ErasureTargets:
    def __init__(self, scope: SpaceScope, order: ForgetOrder) -> None:
        self._store = store = scope.store
        self._space_id = space_id = scope.space_id
        self._order = order
        self._notes = scope.store.member_notes(scope.space)
        self._messages = store.tracing.by_conversation(space_id, order.messages)
        self._shells = store.tracing.shells(space_id) if order.reaches_messages or order.conversations else {}
        self._named_whole = set(order.conversations)
        self._emptied = {id for id, shell in self._shells.items() if self._goes_whole(shell)}
        self._labels = {
            id: found
            for id, shell in self._shells.items()
            if (order.phrase or id in self._messages or id in self._emptied) and any(found := self._unlabelling(shell))
        }
        self._removals = store.tracing.derived(space_id, order.messages, self._messages, self._emptied)
        self._add_holders()
        self._kept_notes = self._notes_after()

    @property
    def refs(self) -> list[str]:
        """Those of the conversations that go, which a note may cite as well."""
        return [self._shells[id].ref for id in self._emptied]

    def counts(self) -> dict[str, int]:
        order, tracing, removals = self._order, self._store.tracing, self._removals
        counts = {
            "messages": sum(map(len, self._messages.values())),
            "conversations": len(self._emptied),
            "quotes": len(order.quoting),
            "titles": sum(labels.title for id, labels in self._labels.items() if id not in self._emptied),
            "labels": self._named_labels() if order.phrase else 0,
            "people": len(order.people),
            "senders": len(order.handles),
            **{removal.noun: len(keys) for removal, keys in removals.items() if removal.noun},
            "tasks": tracing.tasks_among(removals[erasure_rules.PROPOSAL]),
            "member_notes": len(self._kept_notes),
        }
        if order.everything:
            counts |= {_WHOLE[table]: size for table, size in tracing.sizes(self._space_id, _WHOLE).items()}
        return {noun: count for noun, count in counts.items() if count}

    def erase(self) -> None:
        """Inside a transaction."""
        store, space_id, order, erasing = self._store, self._space_id, self._order, self._store.erasing
        senders, imports = erasing.senders({*self._messages, *self._emptied}), erasing.unhash_imports(self._messages)
        self._mark_paths()
        erasing.remove(self._removals)
        for message_id in (id for ids in store.tracing.by_conversation(space_id, order.quoting).values() for id in ids):
            meta = store.rosters.live.get(message_id).meta
            store.rosters.live.set_meta(message_id, {key: value for key, value in meta.items() if key != QUOTED})
        if self._messages:
            store.curating.forget_what_was_seen(space_id)
        for id, message_ids in self._messages.items():
            mark(store, space_id, self._shells[id], message_ids)
            store.revising.erase(space_id, id, message_ids)
        for id, labels in self._labels.items():
            self._unlabel(self._shells[id], labels)
        for id in self._emptied:
            keep_retractions(store, space_id, self._shells[id])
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

    def _named_labels(self) -> int:
        """Without them, a plan for a text that is only in a path or a project would look empty."""
        staying = (labels for id, labels in self._labels.items() if id not in self._emptied)
        rows = (keys for removal, keys in self._removals.items() if removal in erasure_rules.LABELS)
        return sum(labels.file_name + labels.places for labels in staying) + sum(map(len, rows))

    def _erase_people(self, senders: set[int]) -> None:
        erasing, order = self._store.erasing, self._order
        erasing.drop_people(order.people)
        erasing.unname_handles(order.handles)
        erasing.drop_aliases(self._space_id, order.members)
        erasing.drop_idle_handles(senders)
        if order.everything:
            erasing.clear_space(self._space_id)

    def _mark_paths(self) -> None:
        """So that importing the file again does not store its name again."""
        named = self._order.named
        ids = self._store.tracing.imported_from(self._space_id, named.found_in) if named else set()
        ids |= {id for id, labels in self._labels.items() if labels.file_name}
        shells = (self._shells[id] for id in ids if self._shells[id].source_id or id not in self._emptied)
        keys = [labels_key(shell.source, shell.source_id, shell.ref, "path") for shell in shells]
        self._store.markers.add_ids(self._space_id, keys)

    def _unlabel(self, shell: TracedConversation, labels: LabelRemoval) -> None:
        self._store.erasing.unlabel(shell.id, **labels._asdict())
        self._store.erasing.retitle(self._space_id, shell.id)
        can_return = shell.source_id or shell.id not in self._emptied
        if can_return and (labels.title or labels.places):
            key = labels_key(shell.source, shell.source_id, shell.ref, "all" if labels.places else "title")
            self._store.markers.add_ids(self._space_id, [key])

    def _goes_whole(self, shell: TracedConversation) -> bool:
        """A chat with members stays unless it was named: it is still a group, in which people go on talking."""
        if self._order.unattended_since is not None or shell.records > len(self._messages.get(shell.id, ())):
            return False
        return shell.id in self._named_whole or (shell.id in self._messages and not shell.has_members)

    def _unlabelling(self, shell: TracedConversation) -> LabelRemoval:
        named, title, file_name = self._order.named, shell.own_title, shell.file_name or ""
        goes = shell.id in self._emptied
        # An assistant's title is made from the first prompt, perhaps only after this forget.
        is_made_from_it = shell.source != LIVE and self._loses_first_prompt(shell)
        return LabelRemoval(
            title=is_made_from_it or bool(title and (goes or self._order.holds(title) or self._names_them(title))),
            file_name=named.found_in(file_name) or self._names_them(file_name),
            places=any(map(named.found_in, shell.places)),
        )

    def _names_them(self, label: str) -> bool:
        """By whole words: "Ana" is not in "Bananas"."""
        names = (re.escape(comparable(name)) for name in self._order.names)
        return any(re.search(rf"(?<![^\W_]){name}(?![^\W_])", comparable(label)) for name in names if name)

    def _loses_first_prompt(self, shell: TracedConversation) -> bool:
        if shell.id not in self._messages:
            return False
        spoken = (each for each in self._store.tracing.messages(shell.id) if each.kind == "message")
        first = next((each for each in spoken if each.role != "assistant"), None)
        return first is not None and first.role == "user" and first.id in self._messages[shell.id]

    def _add_holders(self) -> None:
        order, tracing = self._order, self._store.tracing
        named, copies = (each.found_in if each else None for each in (order.named, order.copies))
        if order.reaches_messages:
            tracing.holding(self._space_id, named, copies, self._removals)
        elif copies:
            # A preference or a member note goes. The messages that say the same stay, and what is made from them.
            found = Removals(set)
            tracing.holding(self._space_id, None, copies, found)
            self._removals[erasure_rules.ANSWER] |= found[erasure_rules.ANSWER]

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
