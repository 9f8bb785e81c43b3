"""What `search` and `read` found, for a model. What does not fit is counted, with the way to get it."""

from collections.abc import Sequence
from datetime import tzinfo

from quoth.core.errors import InvalidInput
from quoth.core.groups import Quoted, quote_in
from quoth.core.hits import Hit, Hits
from quoth.core.records import Message, Reading, Session
from quoth.render.markup import TurnRenderer, cut_for_model, element, for_model, line_for_model
from quoth.render.plain import clock, fitting, grouped, label, period, quarters
from quoth.text.secrets import Masker, mask

_TITLE_LENGTH = 48
_KEYWORDS = 5
_TOO_SMALL = "Nothing fits. Raise the budget.\n"
_MORE_HITS = "More match: ask more narrowly.\n"
_CUT_HITS = "Read a ref for the whole of a cut message.\n"


def hits_for_model(hits: Hits, zone: tzinfo, budget: int) -> str:
    """Notices, sessions and hits in at most `budget` tokens."""
    turns = TurnRenderer(zone)
    projects = len({hit.project for hit in hits}) > 1
    # In an assistant's conversation, the heading gives one day for all its hits of that day.
    days = {hit.conversation_ref: clock(hit.time, zone)[:10] for hit in reversed(hits) if hit.role != "human"}

    def heading(hit: Hit) -> str:
        title = line_for_model(hit.title, _TITLE_LENGTH)
        return element("in", title, project=projects and hit.project, date=days.get(hit.conversation_ref)) + "\n"

    def line(hit: Hit) -> str:
        time = clock(hit.time, zone)
        is_dated = hit.role != "human" and time[:10] == days[hit.conversation_ref]
        copies = {"copies": hit.folded or None, "also_in": " ".join(hit.also_in)}
        return turns.hit(hit, time=not is_dated and time, person=_person(hit), **copies)

    def ending(shown: Sequence[Hit], left_out: int) -> str:
        is_cut = any(hit.passage != (0, len(hit.text)) for hit in shown)
        cut = f"{left_out} more did not fit: raise the budget.\n" if left_out else _MORE_HITS * hits.has_more
        return _CUT_HITS * is_cut + cut

    notices = [for_model(notice) + "\n" for notice in hits.notices]
    sessions = [_session(session, zone) for session in hits.sessions]
    lines, shown = grouped(hits, 4 * budget, line, heading)
    whole = "".join([*notices, *sessions, lines, ending(hits, 0)])
    if len(shown) == len(hits) and quarters(whole) <= 4 * budget and all(hit in hits for hit in shown):
        return whole
    count = len(notices) + len(sessions) + len(hits)
    room = 4 * budget - quarters(_CUT_HITS + ending([], count))
    top = [*fitting(notices, room // 8)]
    top += fitting(sessions, (room - quarters("".join(top))) // (6 if hits else 4))
    lines, shown = grouped(hits, room - quarters("".join(top)), line, heading)
    if not top and not shown:
        return _nothing(budget)
    return "".join([*top, lines, ending(shown, count - len(top) - len(shown))])


def reading_for_model(reading: Reading, zone: tzinfo, budget: int, start: int = 0) -> str:
    """A reading in at most `budget` tokens. With `start`, only the message asked for, from that character on.

    What is left out is named by the arguments of the next read: `after="REF"`, or `ref="REF" start=N`.
    """
    focus = reading.focus
    if start and (focus is None or not 0 < start < len(focus.text)):
        raise InvalidInput(
            "`start` needs a message's ref and a place in its text. Use the ones that the last read gave."
        )
    if reading.session:
        top = _session(reading.session, zone, whole=True)
    elif reading.messages:
        session_ref = focus.session_ref if focus else None
        ref = reading.messages[0].conversation_ref
        top = element("conversation", title=_title(reading.title), ref=ref, session=session_ref) + "\n"
    else:
        return "".join(fitting(["There are no more messages.\n"], budget))
    # Under a tight budget the words matter more than the heading.
    top = "".join(fitting([top], budget // 3))
    page, room = _ReadingPage(reading, zone), 4 * budget - quarters(top)
    text = page.around(focus, room, start) if focus else page.onwards(room)
    return top + text if text or (top and not reading.messages) else _nothing(budget)


class _ReadingPage:
    def __init__(self, reading: Reading, zone: tzinfo) -> None:
        self._reading = reading
        self._turns = TurnRenderer(zone)
        self._by_id = {message.source_id: message for message in reading.messages if message.source_id}

    def onwards(self, room: int) -> str:
        """From the first message on."""
        messages, more = self._reading.messages, self._reading.more
        lines: list[str] = []
        for message in messages:
            line, ending = self._line(message, room), _after(more if message is messages[-1] else message.ref)
            if quarters(line + ending) > room:
                if lines:
                    return "".join(lines) + _after(messages[len(lines) - 1].ref)
                part = self._part(message, room - quarters(ending), 0)
                return part and part + ending
            lines.append(line)
            room -= quarters(line)
        return "".join(lines) + _after(more)

    def around(self, focus: Message, room: int, start: int) -> str:
        """The message asked for, then its earlier wordings, then its neighbours, the nearest first."""
        messages = self._reading.messages
        if start:
            return self._part(focus, room, start)
        at = next(index for index, message in enumerate(messages) if message.ref == focus.ref)
        lines = {index: self._line(message, room) for index, message in enumerate(messages)}
        earlier = [Masker(wording, focus.asked_for).opening(max(room, 0)) for wording in self._reading.earlier]
        wordings = [element("earlier-wording", for_model(wording)) + "\n" for wording in earlier]
        if quarters(whole := _in_order(lines | {at: lines[at] + "".join(wordings)})) <= room:
            return whole
        others = len(messages) - 1 + len(earlier)
        room -= quarters(_nearby(others))
        shown = {at: self._part(focus, room, 0)}
        if not shown[at]:
            return ""
        room -= quarters(shown[at])
        for wording in reversed(earlier):
            cut = cut_for_model(wording, room // 3, lambda text: element("earlier-wording", text) + "\n")
            shown[at], room, others = shown[at] + cut, room - quarters(cut), others - bool(cut)
        for index in sorted(lines.keys() - {at}, key=lambda index: abs(index - at)):
            if not (part := self._part(messages[index], room if quarters(lines[index]) <= room else room // 2, 0)):
                break
            shown[index], room, others = part, room - quarters(part), others - 1
        return _in_order(shown) + _nearby(others)

    def _part(self, message: Message, room: int, start: int) -> str:
        """As much of a message as fits, and where the rest starts."""
        length = len(message.text)
        if quarters(whole := self._line(message, room, start)) <= room:
            return whole
        quote, more = self._extras(message)
        end = self._turns.reach(message, room - quarters(_rest(message, length)), start, quote, **more)
        return self._turns.line(message, (start, end), quote, **more) + _rest(message, end) if end > start else ""

    def _line(self, message: Message, room: int, start: int = 0) -> str:
        """The whole line if it can fit in `room`, else one that is too long as well."""
        quote, more = self._extras(message)
        return self._turns.line(message, (start, self._turns.horizon(message, room, start)), quote, **more)

    def _extras(self, message: Message) -> tuple[Quoted | None, dict[str, object]]:
        quoted = self._by_id.get(message.reply_to or "")
        reply = {"reply_to": quoted.ref} if quoted else {"reply": bool(message.reply_to)}
        return quote_in(message.meta), {"person": _person(message), **reply}


def _session(session: Session, zone: tzinfo, whole: bool = False) -> str:
    facts: dict[str, object] = {"records": session.messages, "project": session.project}
    if whole:
        facts |= {"room": session.room, "previous": session.previous, "next": session.next}
    else:
        facts |= {"about": ", ".join(session.keywords[:_KEYWORDS])}
    when = period(session.start, session.end, zone)
    return element("session", title=_title(session.title), time=when, ref=session.ref, **facts) + "\n"


def _title(title: str) -> str:
    return label(mask(title), _TITLE_LENGTH)


def _person(message: Message) -> str | None:
    return message.person if message.person != message.author else None


def _in_order(lines: dict[int, str]) -> str:
    return "".join(lines[index] for index in sorted(lines))


def _after(ref: str | None) -> str:
    return f'More follows: read again with after="{ref}".\n' if ref else ""


def _rest(message: Message, start: int) -> str:
    return f'It has {len(message.text)} characters. For the rest, read ref="{message.ref}" start={start}.\n'


def _nearby(count: int) -> str:
    return f"{count} more around it did not fit: raise the budget.\n" if count else ""


def _nothing(budget: int) -> str:
    return "".join(fitting([_TOO_SMALL], budget))
