"""Stored text inside markup for a model: masked first, then cut, then escaped, so that it is only ever data."""

import re
from collections.abc import Callable
from dataclasses import replace
from datetime import tzinfo
from functools import cache, lru_cache

from quoth.core.groups import Attachment, Id, Quoted, QuotedTurn, attachment_from
from quoth.core.hits import Hit, Span
from quoth.core.names import is_ref
from quoth.core.records import Message
from quoth.render.escape import printable
from quoth.render.plain import CUT, clock, label, largest, outcome_of, quarters
from quoth.text.secrets import Masker, mask

# Look-alikes of the signs of markup, and invisible characters that a model can read and a person cannot.
_DISGUISED = re.compile("[\uff1c\uff1e\uff02\ufe64\ufe65\ufffe\uffff\U000e0000-\U000e007f]")
_ATTRIBUTE_LENGTH = 200
_QUOTE_LENGTH = 200
# White space that showing an id on one line would drop or change.
_LOST_SPACE = re.compile(r"[^\S ]|(?<!\S) | (?!\S)")
_REASONS = {
    "too large": "it is too large",
    "media off": "media is turned off",
    "download failed": "the download failed",
    "empty": "the download was empty",
}


def for_model(text: str) -> str:
    """One stored string, masked and escaped."""
    return escaped(mask(text))


def line_for_model(text: str, most: int = 80) -> str:
    """A stored name or title, masked and escaped, on one line of at most `most` characters before escaping."""
    return escaped(masked_line(text, most))


def masked_line(text: str, most: int, asked_for: str | None = None) -> str:
    """The start of a stored string, masked, on one line of at most `most` characters. It is not escaped."""
    return label(Masker(text, asked_for).opening(4 * most), most)


def cut_for_model(text: str, room: int, wrap: Callable[[str], str] = str) -> str:
    """`wrap` around as much of a stored string as costs, in all, `room` quarters of a token. Empty if none fits."""
    text = Masker(text).opening(max(room, 0))
    if len(text) <= room and quarters(whole := wrap(escaped(text))) <= room:
        return whole

    def start(length: int) -> str:
        return wrap(f"{escaped(text[:length])} {CUT}")

    length = largest(min(len(text), room), lambda size: quarters(start(size)) <= room)
    return start(length) if length else ""


def error_for_model(message: str, room: int) -> str:
    """An error's message without the advice to use the shell, whose listings are unmasked and show all."""
    return cut_for_model(re.sub(r" (?:`quoth [^`]*` (?:lists|shows) [^.`]*|See `quoth [^`]*`)\.", "", message), room)


def escaped(text: str) -> str:
    """Text that is masked already, with no way left to open or close an element."""
    text = printable(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return text if text.isascii() else _DISGUISED.sub(lambda found: ascii(found[0])[1:-1], text)


def element(tag: str, content: str | None = None, /, **attributes: object) -> str:
    """`<tag a="1">content</tag>`, or `<tag a="1"/>` with no content.

    `content` must be safe already: the result of `for_model`, or other elements. Attribute values are raw, and are
    masked and escaped here. None, False and "" leave one out. `reply_to` is written `reply-to`, and `in_` is `in`.
    """
    shown = "".join(
        f' {name.rstrip("_").replace("_", "-")}="{_attribute(name, value)}"'
        for name, value in attributes.items()
        if value is not None and value is not False and value != ""
    )
    return f"<{tag}{shown}/>" if content is None else f"<{tag}{shown}>{content}</{tag}>"


def _attribute(name: str, value: object) -> str:
    text = "yes" if value is True else str(value)
    if name == "ref" and is_ref(text, ""):
        return text
    return (_short_value if len(text) <= _ATTRIBUTE_LENGTH else _value)(name, text)


def _value(name: str, text: str) -> str:
    # A platform's numeric id can pass for a card's number, and two members must never look like one.
    is_plain = name == "time" or (name == "id" and text.rpartition(":")[2].isdigit())
    line = label(text, _ATTRIBUTE_LENGTH) if is_plain else masked_line(text, _ATTRIBUTE_LENGTH)
    return escaped(line).replace('"', "&quot;")


# Fitting a budget renders the same names, ids and times again and again.
_short_value = lru_cache(maxsize=2048)(_value)


class TurnRenderer:
    """Renders messages as `<turn>` elements. The author is in the attributes, where no text can reach.

    Use one for each answer: it looks for a text's secrets once, however often the text is cut.
    """

    def __init__(self, zone: tzinfo) -> None:
        self._zone = zone
        self._masker = cache(Masker)
        self._lines: dict[tuple[object, ...], str] = {}

    def line(self, message: Message, span: Span | None = None, quote: Quoted | None = None, **more: object) -> str:
        """The message, or one span of it marked as cut, on a line of its own."""
        # Sharing a budget among sections asks for the same lines again and again.
        if (key := (message.ref, span, quote, *more.items())) not in self._lines:
            self._lines[key] = self._line(message, span, quote, more)
        return self._lines[key]

    def _line(self, message: Message, span: Span | None, quote: Quoted | None, more: dict[str, object]) -> str:
        if message.kind == "attachment":
            content = attachment_text(attachment_from({"name": message.text, **message.meta}))
        else:
            content = self._excerpt(message, span)
        return self._turn(message, (_quote(quote) if quote else "") + content, more)

    def hit(self, hit: Hit, **more: object) -> str:
        """A hit's passages, with a mark for each cut. Outside human chats the tag tells the role, which is shorter."""
        if hit.kind == "attachment":
            return self.line(hit, None, None, **more)
        masker, spans = self._masker(hit.text, hit.asked_for), hit.passages
        shown = f" {CUT} ".join(escaped(masker.span(*span)).strip() for span in spans)
        shown = f"{CUT} " * (spans[0][0] > 0) + shown + f" {CUT}" * (spans[-1][1] < len(hit.text))
        if hit.role == "human" or hit.kind == "system":
            return self._turn(hit, shown, more)
        tag = "tool" if hit.kind == "tool" else "ai" if hit.role == "assistant" else "user"
        return self._turn(hit, shown, more | {"role": None, "kind": None}, tag)

    def _turn(self, message: Message, content: str, more: dict[str, object], tag: str = "turn") -> str:
        origin, described = message.meta.get("forwarded_from"), message.meta.get("describes")
        attributes = {
            "author": message.author,
            "id": exact_id(message.author_id),
            "role": message.role != "human" and message.role,
            "kind": message.kind in ("system", "tool") and message.kind,
            "outcome": outcome_of(message),
            "time": clock(message.time, self._zone),
            "edited": message.edited,
            "forwarded_from": isinstance(origin, str) and origin,
            "describes": isinstance(described, str) and described,
            "ref": message.ref,
        }
        return element(tag, content, **attributes | more) + "\n"

    def reach(self, message: Message, room: int, start: int = 0, quote: Quoted | None = None, **more: object) -> int:
        """Up to which character the message fits in `room` quarters of a token. `start` if nothing of it does."""

        def fits(length: int) -> bool:
            return quarters(self.line(message, (start, start + length), quote, **more)) <= room

        most = self.horizon(message, room, start) - start
        return start + (most if fits(most) else largest(most, fits))

    def horizon(self, message: Message, room: int, start: int = 0) -> int:
        """The message's end, or a place before it at which the text already overflows `room`. No more need be read."""
        length = max(room, 1)
        # Masking can make a text shorter.
        while start + length < len(message.text) and len(self._excerpt(message, (start, start + length))) <= room:
            length *= 2
        return min(start + length, len(message.text))

    def shortened(self, quote: Quoted, message: Message, end: int, room: int) -> Quoted:
        """As much of a quote as leaves room for the message up to `end`. Its author always stays."""
        if not quote.text or quarters(self.line(message, (0, end), quote)) <= room:
            return quote
        text = masked_line(quote.text, _QUOTE_LENGTH)

        def cut(length: int) -> Quoted:
            return replace(quote, text=f"{text[:length]}…")

        return cut(largest(len(text) - 1, lambda length: quarters(self.line(message, (0, end), cut(length))) <= room))

    def _excerpt(self, message: Message, span: Span | None) -> str:
        start, end = span or (0, len(message.text))
        shown = escaped(self._masker(message.text, message.asked_for).span(start, end))
        return f"{CUT} " * (start > 0) + shown + f" {CUT}" * (end < len(message.text))


def exact_id(id: Id | None) -> str | None:
    """An id with odd white space spelled out, so that two ids never look like one."""
    return None if id is None else _LOST_SPACE.sub(lambda found: f"\\u{ord(found[0]):04x}", str(id))


def attachment_text(file: Attachment) -> str:
    """The facts of a file, and a note if it could not be used."""
    if file.problem is None:
        return element(
            "attachment", name=file.name, type=file.type, size=None if file.size is None else size_text(file.size)
        )
    reason = _REASONS[file.problem]
    if file.problem == "too large" and file.size and file.limit:
        exact = size_text(file.size) == size_text(file.limit)
        reason += f" ({size_text(file.size, exact)}; the limit is {size_text(file.limit, exact)})"
    note = f"You cannot use this file: {reason}. Give that reason if asked, and do not invent another."
    size = "unknown" if file.size is None else size_text(file.size)
    return element("attachment", note, name=file.name or "unnamed", type=file.type or "unknown", size=size)


def _quote(quote: Quoted) -> str:
    content = line_for_model(quote.text, _QUOTE_LENGTH) + "".join(map(attachment_text, quote.attachments))
    attributes: dict[str, object] = {"author": quote.author_name, "id": exact_id(quote.author_id)}
    if isinstance(quote, QuotedTurn):
        attributes |= {"role": quote.role != "human" and quote.role, "edited": quote.edited}
    return element("quote", content or None, **attributes, unknown=not (content or any(attributes.values())))


def size_text(size: int, exact: bool = False) -> str:
    for unit, factor in () if exact else (("GB", 10**9), ("MB", 10**6), ("kB", 10**3)):
        if size >= factor:
            whole, tenths = divmod((10 * size + factor // 2) // factor, 10)
            return f"{whole}.{tenths} {unit}" if tenths else f"{whole} {unit}"
    return f"{size:,} bytes"
