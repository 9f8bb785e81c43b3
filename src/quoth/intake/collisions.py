"""Telling a stored message that comes again from another message with the same id."""

from quoth.intake.chats import Incoming, Times, sender_of
from quoth.intake.matching import known_by_id
from quoth.intake.overlap import is_zone_shift
from quoth.intake.prints import digest
from quoth.model.stream import Turn
from quoth.model.times import SECOND
from quoth.store import Store
from quoth.store.matching import Known


def resolve(store: Store, space_id: int, incoming: Incoming, turn: Turn, times: Times, known: Known) -> Known | str:
    """The stored message that a turn is, given the one that has its id. Else the longer id to store it under."""
    is_alike = not _is_another(incoming, turn, times, known)
    if is_alike and (known.time == times[0] or not incoming.conversation_id):
        return known
    id = f"{turn.id}~{digest(ascii((sender_of(turn), times[0]))) & 0xFFFFFFFF:08x}"
    if same := known_by_id(store, space_id, incoming, [id]).get(id):
        return same
    # Another form or time zone gives another suffix.
    others = store.matching.by_id_prefix(incoming.conversation_id or 0, f"{turn.id}~")
    alike = [known] * is_alike + [other for other in others if not _is_another(incoming, turn, times, other)]
    return max(alike, key=lambda each: (each.time == times[0], _shows_clock(each, times))) if alike else id


def _is_another(incoming: Incoming, turn: Turn, times: Times, known: Known) -> bool:
    """An edit keeps its author and its send time."""
    if known.time is None or times[0] is None:
        if incoming.has_forms:  # Telegram's HTML gives a notice neither author nor time.
            return known.kind != turn.kind
        at_same_time = False
    else:
        at_same_time = _at_same_time(turn, times, known)
        if not at_same_time and _tells_send_time(incoming, turn, known):
            # Elsewhere ids are meant to be unique, so equal words are the same message with a corrected time.
            return known.text != turn.text or incoming.source == "telegram"
    if known.text == turn.text:
        return False
    if known.author_id and turn.author_id:
        return known.author_id != turn.author_id
    return not at_same_time and (known.author_id, known.author) != (turn.author_id, turn.author)


def _tells_send_time(incoming: Incoming, turn: Turn, known: Known) -> bool:
    """Assistants stamp a turn anew when they copy or continue it, and some sources give an edit's time instead."""
    if turn.role != "human" and incoming.source != "native":
        return False
    return turn.edited not in (True, turn.time) and not (known.edited and known.edited_at in (None, known.time))


def _at_same_time(turn: Turn, times: Times, known: Known) -> bool:
    time, offset, wall = times
    assert time is not None and known.time is not None
    if abs(time - known.time) < SECOND or _shows_clock(known, times):
        return True
    # A bare wall clock, or the winter offset in Telegram's HTML, can be off by a zone. The words must then agree.
    is_inexact = wall is not None or known.wall is not None or offset != known.utc_offset
    is_alike = known.text == turn.text or bool(turn.edited) or known.edited or turn.kind != "message"
    return is_inexact and is_alike and (time - known.time) % (60 * SECOND) == 0 and is_zone_shift(time, known.time)


def _shows_clock(known: Known, times: Times) -> bool:
    return _local(*times) == _local(known.time, known.utc_offset, known.wall)


def _local(time: int | None, offset: int | None, wall: int | None) -> int:
    return (time or 0) + (offset or 0) * SECOND if wall is None else wall
