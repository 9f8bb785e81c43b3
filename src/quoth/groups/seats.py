"""Senders' handles, and their places in a chat. Writers hold the transaction."""

from collections.abc import Sequence

from quoth.model.groups import LIVE, Member
from quoth.model.stream import Chat, Turn
from quoth.model.times import instant, is_overtaken
from quoth.store import Store
from quoth.store.drafts import Filing
from quoth.store.handles import HandleKey
from quoth.store.live import Strand
from quoth.store.rosters import Seat, Seated


def live_conversation(store: Store, space_id: int, chat_id: str) -> int:
    found = store.conversations.by_source_id(space_id, LIVE, chat_id)
    return found or store.conversations.create(space_id, LIVE, Chat(id=chat_id), None, "bots")


def live_handle(store: Store, space_id: int, conversation_id: int, id: str | None, name: str | None) -> int | None:
    """The sender's handle, made if it is new. None if there is no sender."""
    if not id and not name:
        return None
    key = HandleKey(LIVE, id and store.rosters.aliases.canonical(space_id, id), name, conversation_id)
    return (store.handles.find(space_id, key) or store.handles.create(space_id, key)).id


def is_blocked(store: Store, space_id: int, strands: Sequence[Strand], id: str | None, name: str | None) -> bool:
    """By id in any source. Without an id, by name in this chat."""
    if id:
        canonical = store.rosters.aliases.canonical(space_id, id)
        ids = [canonical, *store.rosters.aliases.of(space_id, canonical)]
        return store.rosters.any_blocked(space_id, [HandleKey(LIVE, each, None, None) for each in ids])
    places = [None, *(strand.id for strand in strands)] if name else []
    return store.rosters.any_blocked(space_id, [HandleKey(LIVE, None, name, place) for place in places])


def spoke(store: Store, filing: Filing, handle_id: int, turn: Turn, time: int) -> None:
    """Whoever speaks is a member, again if they had left before. A notice about someone says nothing of that."""
    seat = store.rosters.seat(filing.conversation_id, handle_id) or Seat()
    if seat.state == "erased":
        seat = Seat()
    if turn.role == "assistant":
        seat = seat._replace(state="assistant" if seat.state == "spoke" else seat.state)
    elif turn.kind != "system":
        is_back = seat.state == "left" and (time > (seat.state_at or 0) or is_overtaken(seat.state_at, time))
        seat = seat._replace(state="joined" if is_back else seat.state, active_at=max(time, seat.active_at or time))
    seat = renamed(store, handle_id, seat, turn.author, time)
    store.rosters.save(filing.space_id, filing.conversation_id, handle_id, seat)


def renamed(store: Store, handle_id: int, seat: Seat, name: str | None, time: int) -> Seat:
    """The seat with the name that was given last."""
    overtakes = is_overtaken(seat.named_at, time)
    if not name or (seat.named_at is not None and time < seat.named_at and not overtakes):
        return seat
    store.handles.rename(handle_id, name, time, regardless=overtakes)
    return seat._replace(name=name, named_at=time)


def joined(one: Seat, other: Seat) -> Seat:
    """Two places of one member as one, with the later of each fact."""
    older, newer = sorted((one, other), key=lambda seat: (bool(seat.name), seat.named_at or 0))
    reported = max(other, one, key=lambda seat: seat.state_at or 0)
    active = [seat.active_at for seat in (one, other) if seat.active_at is not None]
    return Seat(
        newer.name,
        newer.named_at,
        newer.role or older.role,
        reported.state,
        reported.state_at,
        max(active, default=None),
    )


def seated(store: Store, space_id: int, strands: Sequence[Strand]) -> list[Seated]:
    """Everyone who is or was in a chat, bots aside: the named first, and among those the latest to speak."""
    found: dict[tuple[str | None, str | None], Seat] = {}
    for strand in strands:
        for id, seat in () if strand.trashed else store.rosters.everyone(strand.id):
            if id and strand.source != LIVE:  # Live turns were moved when their alias became known.
                id = store.rosters.aliases.canonical(space_id, id)
            key = (id, None if id else seat.name)
            found[key] = joined(found[key], seat) if key in found else seat
    people = [Seated(id, seat) for (id, _), seat in found.items() if seat.state != "assistant"]
    return sorted(
        people, key=lambda each: (not each.seat.name, each.seat.active_at is None, -(each.seat.active_at or 0))
    )


def listed(everyone: Sequence[Seated]) -> list[Member]:
    return [as_member(each) for each in everyone if each.seat.state != "erased"]


def as_member(each: Seated) -> Member:
    id, seat = each
    return Member(id=id, name=seat.name, role=seat.role, left=seat.state == "left", last_active=instant(seat.active_at))
