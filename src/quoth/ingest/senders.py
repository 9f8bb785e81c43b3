"""Who speaks in an import, and what a human said about each of them."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from quoth.chats.identities import likeness
from quoth.core.errors import Ambiguous, NotFound
from quoth.core.names import folded
from quoth.core.records import Handle, Person
from quoth.ingest.incoming import IncomingChat, NewPerson, SenderAnswer, SenderKey, SenderStats
from quoth.store import Store
from quoth.store.people import HandleStatus


@dataclass(frozen=True)
class ChatSender:
    """A sender in one chat, with the status of their stored handle, if they have one."""

    incoming: IncomingChat
    stats: SenderStats
    status: HandleStatus | None

    @property
    def is_settled(self) -> bool:
        return not self.stats.speaks or bool(self.stats.answer or (self.status and self.status.settled))

    @property
    def is_blocked(self) -> bool:
        decided = self.stats.answer or self.status
        return bool(decided and decided.blocked)


@dataclass(eq=False)
class Sender:
    """One id, or one name, across the chats of an import."""

    space: str
    source: str
    author_id: str | None
    per_chat: list[ChatSender] = field(default_factory=list)
    # The handle that wrote these same messages in an earlier export, under another name.
    formerly: Handle | None = None
    # A blocked name that has gone from the chat, while this sender fills the gaps that the block left.
    maybe_blocked: str | None = None

    @property
    def name(self) -> str:
        return self.per_chat[-1].stats.name or self.author_id or ""

    @property
    def messages(self) -> int:
        return sum(in_chat.stats.messages for in_chat in self.per_chat)

    @property
    def chats(self) -> list[str]:
        return list(dict.fromkeys(in_chat.incoming.name for in_chat in self.per_chat))

    @property
    def can_differ_by_chat(self) -> bool:
        return self.author_id is None and self.source != "native" and len(self.per_chat) > 1

    def fit(self, person: Person | NewPerson) -> tuple[bool, float]:
        """A sort key: how likely they are this person. It orders a human's choices, and decides nothing."""
        if isinstance(person, NewPerson):
            return False, likeness(self.name, person.name)
        names = {person.name, *(handle.name or "" for handle in person.handles)}
        suggested = self.formerly is not None and self.formerly.person_ref == person.ref
        return suggested, max(likeness(self.name, name) for name in names)

    def by_chat(self) -> list["Sender"]:
        """Split into one sender for each chat, to be answered separately."""
        return [replace(self, per_chat=[in_chat]) for in_chat in self.per_chat]

    def settle(self, answer: SenderAnswer) -> None:
        for in_chat in self.per_chat:
            in_chat.stats.answer = answer


def gather(store: Store, chats: Iterable[IncomingChat]) -> list[Sender]:
    """Everyone who has a name or an id in these chats, the most talkative first."""
    senders: dict[tuple[str, str, SenderKey], Sender] = {}
    for incoming in chats:
        space_id = store.spaces.find(incoming.space)
        per_chat = _chat_senders(store, space_id, incoming)
        missing = _missing_blocked(store, incoming)
        for key, in_chat in per_chat.items():
            sender = Sender(incoming.space, incoming.source, key[0])
            sender = senders.setdefault((incoming.space, incoming.source, key), sender)
            sender.per_chat.append(in_chat)
            if in_chat.status is None and (earlier := _earlier_handle(in_chat.stats)):
                sender.formerly = store.handles.load(space_id, [earlier]).get(earlier)
            elif in_chat.status is None and in_chat.stats.spoke_before and missing:
                sender.maybe_blocked = missing
    return sorted(senders.values(), key=lambda sender: -sender.messages)


def _chat_senders(store: Store, space_id: int, incoming: IncomingChat) -> dict[SenderKey, ChatSender]:
    # The handles whose messages go by another name now. Whoever has such a handle's name may be someone else.
    claimed = {_earlier_handle(stats) for stats in incoming.senders.values() if stats.earlier_handles}
    per_chat = {}
    for key, stats in incoming.senders.items():
        handle = incoming.handle_key(key) if any(key) and space_id else None
        status = store.handles.find(space_id, handle) if handle else None
        if status and handle and handle.conversation_id and status.id not in stats.earlier_handles:
            stats.is_namesake = status.id in claimed
        if former := former_handle(store, space_id, incoming, key):
            status = former if former.blocked or not (status and status.settled) else status
        if any(key):
            per_chat[key] = ChatSender(incoming, stats, None if stats.is_namesake else status)
    return per_chat


def former_handle(store: Store, space_id: int, incoming: IncomingChat, sender: SenderKey) -> HandleStatus | None:
    """The handle under which another form of the chat stored this sender, by a name that nobody else there has."""
    key = incoming.former_key(sender)
    former = store.handles.find(space_id, key) if key else None
    is_unique = key and former and sum(stats.name == key.name for stats in incoming.senders.values()) == 1
    return former if is_unique else None


def _earlier_handle(stats: SenderStats) -> int | None:
    """The handle under which most of this sender's matched messages are stored."""
    return next((id for id, _ in stats.earlier_handles.most_common(1)), None)


def _missing_blocked(store: Store, incoming: IncomingChat) -> str | None:
    """A name that is blocked in this chat and that the export no longer has."""
    blocked = store.handles.blocked_in(incoming.conversation_id) if incoming.conversation_id else set()
    return min(blocked - incoming.traits.senders, default=None) if blocked else None


def unsettled(senders: Iterable[Sender]) -> list[Sender]:
    """The senders that still need an answer, each with only the chats in which they do."""
    unanswered = ((sender, [in_chat for in_chat in sender.per_chat if not in_chat.is_settled]) for sender in senders)
    return [replace(sender, per_chat=per_chat) for sender, per_chat in unanswered if per_chat]


def named(senders: list[Sender], word: str) -> list[Sender]:
    """The senders that a flag means: by id, else by name."""
    found = (
        [sender for sender in senders if sender.author_id == word]
        or [sender for sender in senders if sender.name == word]
        or [sender for sender in senders if folded(sender.name) == folded(word)]
    )
    if not found:
        names = ", ".join(dict.fromkeys(sender.name for sender in senders[:30])) or "none"
        raise NotFound(f"No sender in these files is called {word!r}. The senders are: {names}.")
    if len({(sender.space, sender.source) for sender in found}) < len(found):
        choices = ", ".join(f"{sender.author_id or sender.name} ({sender.messages} messages)" for sender in found)
        raise Ambiguous(f"Several senders are called {word!r}. Name one of: {choices}.")
    return found
