"""Who speaks in an import, and what a human said about each of them."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from quoth.chats.people import likeness
from quoth.core.errors import Ambiguous, NotFound
from quoth.core.names import folded
from quoth.core.records import Handle, Person
from quoth.ingest.incoming import IncomingChat, NewPerson, SenderAnswer, SenderKey, SenderStats
from quoth.store import Store
from quoth.store.people import HandleStatus


@dataclass(frozen=True)
class ChatSender:
    """A sender in one chat, and what is on record about them there."""

    incoming: IncomingChat
    voice: SenderStats
    standing: HandleStatus | None

    @property
    def is_settled(self) -> bool:
        return not self.voice.speaks or bool(self.voice.answer or (self.standing and self.standing.settled))

    @property
    def is_blocked(self) -> bool:
        decided = self.voice.answer or self.standing
        return bool(decided and decided.blocked)


@dataclass(eq=False)
class Sender:
    """One id, or one name, across the chats of an import."""

    space: str
    source: str
    author_id: str | None
    seats: list[ChatSender] = field(default_factory=list)
    # The handle that wrote these same messages in an earlier export, under another name.
    formerly: Handle | None = None
    # A blocked name that has gone from the chat, while this sender fills the gaps that the block left.
    maybe_blocked: str | None = None

    @property
    def name(self) -> str:
        return self.seats[-1].voice.name or self.author_id or ""

    @property
    def messages(self) -> int:
        return sum(seat.voice.messages for seat in self.seats)

    @property
    def chats(self) -> list[str]:
        return list(dict.fromkeys(seat.incoming.name for seat in self.seats))

    @property
    def can_differ_by_chat(self) -> bool:
        return self.author_id is None and self.source != "native" and len(self.seats) > 1

    def fit(self, person: Person | NewPerson) -> tuple[bool, float]:
        """How likely they are this person. It orders the choices that a human is shown, and decides nothing."""
        if isinstance(person, NewPerson):
            return False, likeness(self.name, person.name)
        names = {person.name, *(handle.name or "" for handle in person.handles)}
        suggested = self.formerly is not None and self.formerly.person_ref == person.ref
        return suggested, max(likeness(self.name, name) for name in names)

    def by_chat(self) -> list["Sender"]:
        return [replace(self, seats=[seat]) for seat in self.seats]

    def settle(self, answer: SenderAnswer) -> None:
        for seat in self.seats:
            seat.voice.answer = answer


def gather(store: Store, chats: Iterable[IncomingChat]) -> list[Sender]:
    """Everyone who has a name or an id in these chats, the most talkative first."""
    senders: dict[tuple[str, str, SenderKey], Sender] = {}
    for incoming in chats:
        space_id = store.spaces.find(incoming.space)
        seats = _seats(store, space_id, incoming)
        missing = _missing_blocked(store, incoming)
        for key, seat in seats.items():
            sender = Sender(incoming.space, incoming.source, key[0])
            sender = senders.setdefault((incoming.space, incoming.source, key), sender)
            sender.seats.append(seat)
            if seat.standing is None and (earlier := _earlier_handle(seat.voice)):
                sender.formerly = store.handles.load(space_id, [earlier]).get(earlier)
            elif seat.standing is None and seat.voice.spoke_before and missing:
                sender.maybe_blocked = missing
    return sorted(senders.values(), key=lambda sender: -sender.messages)


def _seats(store: Store, space_id: int, incoming: IncomingChat) -> dict[SenderKey, ChatSender]:
    # The handles whose messages go by another name now. Whoever has such a handle's name may be someone else.
    claimed = {_earlier_handle(voice) for voice in incoming.voices.values() if voice.earlier_handles}
    seats = {}
    for key, voice in incoming.voices.items():
        handle = incoming.handle_key(key) if any(key) and space_id else None
        standing = store.handles.find(space_id, handle) if handle else None
        if standing and handle and handle.conversation_id and standing.id not in voice.earlier_handles:
            voice.is_namesake = standing.id in claimed
        if former := former_standing(store, space_id, incoming, key):
            standing = former if former.blocked or not (standing and standing.settled) else standing
        if any(key):
            seats[key] = ChatSender(incoming, voice, None if voice.is_namesake else standing)
    return seats


def former_standing(store: Store, space_id: int, incoming: IncomingChat, sender: SenderKey) -> HandleStatus | None:
    """The handle under which another form of the chat stored this sender, by a name that nobody else there has."""
    key = incoming.former_key(sender)
    former = store.handles.find(space_id, key) if key else None
    is_unique = key and former and sum(voice.name == key.name for voice in incoming.voices.values()) == 1
    return former if is_unique else None


def _earlier_handle(voice: SenderStats) -> int | None:
    return next((id for id, _ in voice.earlier_handles.most_common(1)), None)


def _missing_blocked(store: Store, incoming: IncomingChat) -> str | None:
    """A name that is blocked in this chat and that the export no longer has."""
    blocked = store.handles.blocked_in(incoming.conversation_id) if incoming.conversation_id else set()
    return min(blocked - incoming.looks.senders, default=None) if blocked else None


def unsettled(senders: Iterable[Sender]) -> list[Sender]:
    """The senders that still need an answer, each with only the chats in which they do."""
    open_seats = ((sender, [seat for seat in sender.seats if not seat.is_settled]) for sender in senders)
    return [replace(sender, seats=seats) for sender, seats in open_seats if seats]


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
