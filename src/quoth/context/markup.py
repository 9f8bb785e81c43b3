"""Stored text inside markup for a model: masked first, then cut, then escaped, so that it is only ever data."""

import re
from collections.abc import Callable
from functools import lru_cache

from quoth.context.budget import largest, quarters
from quoth.context.escape import printable
from quoth.context.quoting import CUT, label
from quoth.model.secrets import Masker, mask

# Look-alikes of the signs of markup, and invisible characters that a model can read and a person cannot.
_DISGUISED = re.compile("[\uff1c\uff1e\uff02\ufe64\ufe65\ufffe\uffff\U000e0000-\U000e007f]")
_ATTRIBUTE_LENGTH = 200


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
    """Without the advice to look in the shell, whose listings are neither masked nor limited to what is shared."""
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
    return (_short_value if len(text) <= _ATTRIBUTE_LENGTH else _value)(name, text)


def _value(name: str, text: str) -> str:
    # A platform's numeric id can pass for a card's number, and two members must never look like one.
    is_plain = name == "time" or (name == "id" and text.rpartition(":")[2].isdigit())
    line = label(text, _ATTRIBUTE_LENGTH) if is_plain else masked_line(text, _ATTRIBUTE_LENGTH)
    return escaped(line).replace('"', "&quot;")


# Fitting a budget renders the same names, ids and times again and again.
_short_value = lru_cache(maxsize=2048)(_value)
