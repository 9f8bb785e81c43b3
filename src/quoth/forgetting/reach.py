"""All that an order reaches in the record and the member notes: found by reading, then erased in one transaction."""

import re
from typing import NamedTuple

from quoth.feature import Bound
from quoth.forgetting import marking
from quoth.forgetting.order import Order
from quoth.groups.notes import member_notes
from quoth.intake.marker_keys import labels_key
from quoth.model.forgetting import comparable
from quoth.model.groups import LIVE, QUOTED
from quoth.store import wording
from quoth.store.tracing import Removals, Shell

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


class Unlabelling(NamedTuple):
    title: bool
    file_name: bool
    places: bool


class Reach:
    def __init__(self, bound: Bound, order: Order) -> None:
        self._store = store = bound.store
        self._space_id = space_id = bound.space_id
        self._order = order
        self._notes = member_notes(bound)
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
            "tasks": tracing.tasks_among(removals[wording.PROPOSAL]),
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
            marking.mark(store, space_id, self._shells[id], message_ids)
            store.revising.erase(space_id, id, message_ids)
        for id, labels in self._labels.items():
            self._unlabel(self._shells[id], labels)
        for id in self._emptied:
            marking.keep_retractions(store, space_id, self._shells[id])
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
        rows = (keys for removal, keys in self._removals.items() if removal in wording.LABELS)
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

    def _unlabel(self, shell: Shell, labels: Unlabelling) -> None:
        self._store.erasing.unlabel(shell.id, **labels._asdict())
        self._store.erasing.retitle(self._space_id, shell.id)
        can_return = shell.source_id or shell.id not in self._emptied
        if can_return and (labels.title or labels.places):
            key = labels_key(shell.source, shell.source_id, shell.ref, "all" if labels.places else "title")
            self._store.markers.add_ids(self._space_id, [key])

    def _goes_whole(self, shell: Shell) -> bool:
        """A chat with members stays unless it was named: it is still a group, in which people go on talking."""
        if self._order.unattended_since is not None or shell.records > len(self._messages.get(shell.id, ())):
            return False
        return shell.id in self._named_whole or (shell.id in self._messages and not shell.has_members)

    def _unlabelling(self, shell: Shell) -> Unlabelling:
        named, title, file_name = self._order.named, shell.own_title, shell.file_name or ""
        goes = shell.id in self._emptied
        # An assistant's title is made from the first prompt, perhaps only after this forget.
        is_made_from_it = shell.source != LIVE and self._loses_first_prompt(shell)
        return Unlabelling(
            title=is_made_from_it or bool(title and (goes or self._order.holds(title) or self._names_them(title))),
            file_name=named.found_in(file_name) or self._names_them(file_name),
            places=any(map(named.found_in, shell.places)),
        )

    def _names_them(self, label: str) -> bool:
        """By whole words: "Ana" is not in "Bananas"."""
        names = (re.escape(comparable(name)) for name in self._order.names)
        return any(re.search(rf"(?<![^\W_]){name}(?![^\W_])", comparable(label)) for name in names if name)

    def _loses_first_prompt(self, shell: Shell) -> bool:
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
            self._removals[wording.ANSWER] |= found[wording.ANSWER]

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
