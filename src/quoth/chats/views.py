"""Which records of a session each view holds. They are chosen by role and kind, in any language and from any host."""

from collections.abc import Iterable, Iterator
from itertools import islice

from quoth.core.records import View
from quoth.core.times import SECOND
from quoth.store import Store
from quoth.store.messages import MessageStub

_SPEECH = ("message", "attachment")
# The last exchange is often only thanks.
_LAST_EXCHANGES = 3
_LAST_CALLS = 3
# Work that broke off has no closing reply, so its last few remarks stand in for one.
_LAST_REMARKS = 4
_LAST_AMONG_PEOPLE = 12
# Among people, an outline has the message after each pause, and one of every so many.
_PAUSE = 30 * 60 * SECOND
_STRIDE = 20


def chosen_ids(store: Store, view: View, extent: tuple[int, int, int], after: int, most: int | None) -> list[int]:
    """The ids of a view's records past the position `after`, in order: the first `most`, or of the end the last.

    `extent` is a conversation and a range of its positions.
    """
    conversation_id, start, stop = extent
    # From the last record of the page before, so that the choice carries on as if there were no pages.
    stubs = store.messages.stubs(conversation_id, max(start, after), stop, backwards=view == "end")
    chosen = {"outline": _outline, "end": _end, "speech": _speech}[view](stubs)
    ids = list(islice((each.id for each in chosen if each.position > after), most))
    return ids[::-1] if view == "end" else ids


def _speech(stubs: Iterable[MessageStub]) -> Iterator[MessageStub]:
    return (each for each in stubs if each.kind in _SPEECH)


def _outline(stubs: Iterable[MessageStub]) -> Iterator[MessageStub]:
    """The opening, each turn of the user's, and the last reply to it. Earlier replies only narrate the work."""
    reply, previous, passed = None, None, 0
    for each in (stub for stub in stubs if stub.kind == "message"):
        if previous and each.role == "assistant":
            reply = each
        elif previous and each.role == "human" and passed < _STRIDE and not _is_pause(previous, each):
            passed += 1
        else:
            yield from filter(None, (reply, each))
            reply, passed = None, 1
        previous = each
    if reply:
        yield reply


def _end(stubs: Iterable[MessageStub]) -> Iterator[MessageStub]:
    """Backwards: any calls that nothing was said after, then the user's last turns, each with its last reply."""
    calls, remarks, turns, among_people, later = 0, 0, 0, 0, None
    for each in stubs:
        if each.kind == "tool" and later is None and calls < _LAST_CALLS:
            calls += 1
            yield each
        elif each.kind == "message" or (each.kind == "attachment" and each.role == "human"):
            remarks += 1
            if each.role != "assistant" or later != "assistant" or (calls and not turns and remarks <= _LAST_REMARKS):
                yield each
            later = each.role
            turns, among_people = turns + (each.role == "user"), among_people + (each.role == "human")
            if turns == _LAST_EXCHANGES or among_people == _LAST_AMONG_PEOPLE:
                return


def _is_pause(earlier: MessageStub, later: MessageStub) -> bool:
    return earlier.time is not None and later.time is not None and later.time - earlier.time >= _PAUSE
