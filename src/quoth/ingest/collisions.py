"""What a turn is when a stored message already has its id: a repeat, an edit or another message.

`classify` is the rule. Live turns and imports differ only in the evidence that they have for it.
"""

from datetime import datetime
from enum import Enum, auto

from quoth.core.times import SECOND, instant, now_micros
from quoth.core.turns import Turn
from quoth.ingest.clocks import is_zone_shift
from quoth.ingest.incoming import (
    IncomingChat,
    Times,
    sender_of,
)
from quoth.ingest.matching import known_by_id
from quoth.store import Store
from quoth.store.codec import digest
from quoth.store.lookups import KnownMessage, MessageWithMeta
from quoth.store.timeline import MessageDraft


class OriginMatch(Enum):
    """How the sender and send time of a turn compare with those of the stored message."""

    SAME = auto()
    # They differ, but exports rename senders and correct times.
    CHANGED = auto()
    # They differ, and nothing could have changed them.
    OTHER = auto()


class Collision(Enum):
    REPEAT = auto()
    EDIT = auto()
    OTHER_MESSAGE = auto()


def classify(origin: OriginMatch, same_words: bool) -> Collision:
    """A message may change its words or its stated origin, but not both."""
    if origin is OriginMatch.OTHER or (origin is OriginMatch.CHANGED and not same_words):
        return Collision.OTHER_MESSAGE
    return Collision.REPEAT if same_words else Collision.EDIT


def longer_id(turn_id: str, *origin: object) -> str:
    """The id under which another message with a taken id is stored. It is the same at each delivery."""
    return f"{turn_id}~{digest(ascii(origin)) & 0xFFFFFFFF:08x}"


def live_origin(turn: Turn, handle_id: int | None, stored: MessageWithMeta) -> OriginMatch:
    """A bot knows a turn's sender and role exactly. Its time may be that of the delivery, and is ignored."""
    return OriginMatch.SAME if (handle_id, turn.role) == (stored.handle_id, stored.role) else OriginMatch.OTHER


def _imported_origin(incoming: IncomingChat, turn: Turn, times: Times, known: KnownMessage) -> OriginMatch:
    """Compare the send times, where both are known and can be trusted, and then the senders."""
    at_same_time = False
    if known.time is not None and times.time is not None:
        at_same_time = _at_same_time(turn, times, known)
        if not at_same_time and _has_send_time(incoming, turn, known):
            # Two Telegram accounts use the same ids. Other sources mean theirs to be unique.
            return OriginMatch.OTHER if incoming.source == "telegram" else OriginMatch.CHANGED
    elif incoming.has_forms:  # Telegram's HTML gives a notice neither author nor time.
        return OriginMatch.SAME if known.kind == turn.kind else OriginMatch.OTHER
    if known.author_id and turn.author_id:
        is_same = known.author_id == turn.author_id
    else:
        is_same = at_same_time or (known.author_id, known.author) == (turn.author_id, turn.author)
    return OriginMatch.SAME if is_same else OriginMatch.CHANGED


def resolve(
    store: Store, space_id: int, incoming: IncomingChat, turn: Turn, times: Times, holder: KnownMessage
) -> KnownMessage | str:
    """Return the stored message that an imported turn repeats or edits, or else the longer id to store it under.

    `holder` has the turn's id. Messages that were stored under longer forms of that id are candidates too.
    """

    def is_match(known: KnownMessage) -> bool:
        origin = _imported_origin(incoming, turn, times, known)
        return classify(origin, known.text == turn.text) is not Collision.OTHER_MESSAGE

    matches = [holder] if is_match(holder) else []
    if matches and (holder.time == times.time or not incoming.conversation_id):
        return holder
    id = longer_id(turn.id or "", sender_of(turn), times.time)
    if same := known_by_id(store, space_id, incoming, [id]).get(id):
        return same
    # Another form of export, or another time zone, gives another suffix.
    matches += filter(is_match, store.lookups.by_id_prefix(incoming.conversation_id or 0, f"{turn.id}~"))
    return max(matches, key=lambda each: (each.time == times.time, _same_clock(each, times))) if matches else id


def merge_wordings(store: Store, space_id: int, known: KnownMessage, draft: MessageDraft) -> bool:
    """Store a repeat or an edit: keep every wording and show the newest. Returns whether any was new."""
    turn = draft.turn
    if turn.text == known.text and not turn.earlier:
        return False
    earlier = store.editor.earlier(known.id)
    later = known.edited_at is not None and (draft.edited_at or 0) > known.edited_at
    # Exports may arrive in any order: one that lacks the mark of an edit that we hold was made before it.
    outdated = (draft.edited_at or 0) < (known.edited_at or 0) or (known.edited and not earlier and not turn.edited)
    replaces = turn.text != known.text and (later or not (outdated or turn.text in earlier))
    if replaces:
        wordings = [*turn.earlier, *earlier, known.text] if turn.earlier else [*earlier, known.text]
    else:
        wordings = [*earlier, *turn.earlier, turn.text]
    present = turn.text if replaces else known.text
    wordings = [wording for wording in dict.fromkeys(wordings) if wording != present]
    if not replaces and set(wordings) <= set(earlier):
        return False
    store.editor.keep_wordings(space_id, known.id, wordings)
    if replaces:
        store.editor.reword(space_id, known.id, draft)
    return True


def edit_time(known: KnownMessage) -> datetime:
    """The time for an edit that is made now: the present, but later than the message's last edit."""
    time = instant(max(now_micros(), (known.edited_at or 0) + 1))
    assert time
    return time


def _has_send_time(incoming: IncomingChat, turn: Turn, known: KnownMessage) -> bool:
    """Assistants stamp a turn anew when they copy or continue it, and some sources give an edit's time instead."""
    if turn.role != "human" and incoming.source != "native":
        return False
    return turn.edited not in (True, turn.time) and not (known.edited and known.edited_at in (None, known.time))


def _at_same_time(turn: Turn, times: Times, known: KnownMessage) -> bool:
    time, offset, wall = times
    assert time is not None and known.time is not None
    if abs(time - known.time) < SECOND or _same_clock(known, times):
        return True
    # A bare wall clock, or the winter offset in Telegram's HTML, can be off by a zone. The words must then agree.
    is_inexact = wall is not None or known.wall is not None or offset != known.utc_offset
    is_alike = known.text == turn.text or bool(turn.edited) or known.edited or turn.kind != "message"
    return is_inexact and is_alike and (time - known.time) % (60 * SECOND) == 0 and is_zone_shift(time, known.time)


def _same_clock(known: KnownMessage, times: Times) -> bool:
    return _local_clock(*times) == _local_clock(known.time, known.utc_offset, known.wall)


def _local_clock(time: int | None, offset: int | None, wall: int | None) -> int:
    return (time or 0) + (offset or 0) * SECOND if wall is None else wall
