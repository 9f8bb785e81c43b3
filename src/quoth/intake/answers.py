"""Answers to an import's questions, given beforehand as flags or arguments."""

from collections.abc import Iterable, Mapping

from quoth.archive import conversations
from quoth.intake import senders
from quoth.intake.chats import Answer, NewPerson
from quoth.intake.job import ImportJob
from quoth.intake.senders import Sender
from quoth.model.errors import InvalidInput, Unsettled
from quoth.people.naming import person_named
from quoth.store import Store


class Answering:
    def __init__(self, store: Store, job: ImportJob) -> None:
        self._store = store
        self._job = job

    def place(self, into: str | None, new: bool) -> None:
        """Say where chats without ids belong. This comes first, since it decides which senders are known."""
        if into is not None and new:
            raise InvalidInput("--into and --new contradict each other. Pass one.")
        if into is not None:
            self._continue(into)
        for doubt in self._job.doubts if new else ():
            self._job.place(doubt.incoming, None)

    def settle(self, people: Mapping[str, str], block: Iterable[str], unlinked: bool) -> None:
        linked = []
        for name, person in people.items():
            for sender in senders.named(self._job.senders, name):
                self.link(sender, person)
                linked.append(sender)
        for name in block:
            for sender in senders.named(self._job.senders, name):
                if sender in linked:
                    raise InvalidInput(f"{name!r} cannot be both linked to a person and blocked.")
                sender.settle(Answer(blocked=True))
        for sender in self._job.unsettled if unlinked else ():
            if sender.maybe_blocked and not self._job.request.dry_run:
                raise Unsettled(
                    f"{sender.name!r} may be {sender.maybe_blocked!r}, who is blocked, under a new name. Nothing was"
                    " written. Block the new name too with --block, or say who it is with --person."
                )
            sender.settle(Answer())

    def link(self, sender: Sender, person: str | NewPerson) -> None:
        sender.settle(Answer(self._person(sender.space, person)))

    def name_owner(self, space: str, person: str | NewPerson) -> None:
        self._job.owners[space] = self._person(space, person)

    def _person(self, space: str, person: str | NewPerson) -> int | NewPerson:
        if isinstance(person, NewPerson):
            return person
        return person_named(self._store, self._store.spaces.find(space), person).id

    def _continue(self, name: str) -> None:
        anonymous = [incoming for incoming in self._job.chats if incoming.anonymous]
        if len(anonymous) != 1:
            raise InvalidInput(f"--into takes one chat without ids of its own, and these files hold {len(anonymous)}.")
        [incoming] = anonymous
        id, stored = conversations.named(self._store, self._store.spaces.find(incoming.space), name, trashed=None)
        if stored.source != incoming.source or (stored.source_id and not incoming.has_forms):
            raise InvalidInput(
                f"{stored.title!r} is not a {incoming.source} chat without ids, so this cannot continue it."
            )
        if incoming.conversation_id not in (None, id):
            other = self._store.conversations.get(incoming.conversation_id or 0)
            raise InvalidInput(f"This export shares messages with {other.title!r} ({other.ref}). Leave out --into.")
        self._job.place(incoming, id)
