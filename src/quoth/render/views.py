"""A session's outline and its end, in which each message is cut so that more of them fit."""

from collections.abc import Callable, Sequence
from datetime import tzinfo

from quoth.core.records import Message, Reading
from quoth.render.answers import _after as continuation
from quoth.render.answers import _nothing as nothing_fits
from quoth.render.answers import _ReadingPage
from quoth.render.markup import TurnRenderer
from quoth.render.plain import header, label, largest, quarters
from quoth.render.results import reading_heading
from quoth.render.sessions import heading_for_model

# In characters. An outline's messages are cut to the longest length between these at which all fit.
_SHORTEST, _LONGEST = 100, 240
_TERMINAL_LINE = 200
# At the end, the last reply may take this part of the budget, and each other message a third as much.
_REPLY_SHARE = 4
_CUT_MESSAGES = "Read a ref for the whole of a cut message.\n"


def outline_text(reading: Reading, zone: tzinfo) -> str:
    """For a terminal: two lines for each message."""
    lines = (f"{header(each, zone, each.ref)}\n  {label(each.text, _TERMINAL_LINE)}" for each in reading.messages)
    return "\n".join([reading_heading(reading, zone), *lines])


def view_for_model(reading: Reading, zone: tzinfo, budget: int) -> str:
    """An outline or an end in at most `budget` tokens."""
    top = heading_for_model(reading, zone, budget)
    room = 4 * budget - quarters(top)
    if reading.view in ("outline", "end"):
        text = (_end if reading.view == "end" else _outline)(reading, TurnRenderer(zone), room)
    else:
        text = _ReadingPage(reading, zone).onwards(room)
    return top + text if text else nothing_fits(budget)


def _outline(reading: Reading, turns: TurnRenderer, room: int) -> str:
    messages = reading.messages

    def page(count: int, length: int) -> str:
        rest = continuation(reading.more if count == len(messages) else messages[count - 1].ref)
        return "".join(_line(turns, each, length) for each in messages[:count]) + rest

    if length := _longest_fitting(lambda length: page(len(messages), length), _LONGEST, room):
        return page(len(messages), length)
    if count := largest(len(messages) - 1, lambda count: quarters(page(count, _SHORTEST)) <= room):
        return page(count, _SHORTEST)
    length = largest(_SHORTEST, lambda length: quarters(page(1, length)) <= room)
    return page(1, length) if length else ""


def _end(reading: Reading, turns: TurnRenderer, room: int) -> str:
    """Earlier messages give way to later ones."""
    ending = reading.session.work.ending if reading.session and reading.session.work else None
    last_reply = ending.reply.ref if ending and ending.reply else reading.messages[-1].ref

    def page(shown: Sequence[Message], length: int) -> str:
        shorter = max(length // 3, min(length, _SHORTEST))
        is_cut = any(len(each.text) > (length if each.ref == last_reply else shorter) for each in shown)
        lines = (
            _ends(turns, each, length) if each.ref == last_reply else _line(turns, each, shorter) for each in shown
        )
        return "".join(lines) + _CUT_MESSAGES * (is_cut and len(shown) > 1)

    for first in range(len(reading.messages)):
        shown = reading.messages[first:]
        if length := _longest_fitting(lambda length: page(shown, length), room // _REPLY_SHARE, room):  # noqa: B023
            return page(shown, length)
    length = largest(_SHORTEST, lambda length: quarters(page(shown, length)) <= room)
    return page(shown, length) if length else ""


def _longest_fitting(page: Callable[[int], str], most: int, room: int) -> int:
    """The length, from `_SHORTEST` to `most`, to which messages must be cut. 0 if even the shortest is too long."""
    if quarters(page(_SHORTEST)) > room:
        return 0
    return _SHORTEST + largest(most - _SHORTEST, lambda extra: quarters(page(_SHORTEST + extra)) <= room)


def _ends(turns: TurnRenderer, message: Message, length: int) -> str:
    """A reply's start and its end, where its question or its next steps stand."""
    size, tail = len(message.text), length // 3
    if size <= length or tail < _SHORTEST:
        return _line(turns, message, length)
    return _line(turns, message, length - tail) + turns.line(message, (size - tail, size))


def _line(turns: TurnRenderer, message: Message, length: int) -> str:
    return turns.line(message, (0, min(length, len(message.text))))
