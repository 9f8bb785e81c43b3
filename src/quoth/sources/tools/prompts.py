"""The tags in which coding assistants wrap what they add to a person's words."""

from collections.abc import Iterable

from quoth.model.stream import Role
from quoth.sources.tools.calls import without_injected


def element(text: str, tag: str) -> str | None:
    """What stands between the first start tag and the last end tag."""
    _, opened, rest = text.partition(f"<{tag}>")
    inside, closed, _ = rest.rpartition(f"</{tag}>")
    return inside if opened and closed else None


def unwrapped(text: str, *tags: str) -> str:
    """The text without these elements at its start, or on lines of their own at its end. Others are mentions."""
    start, end = 0, len(text)
    while after := _end_of_leading(text, start, tags):
        start = after
    while (before := _start_of_trailing(text, start, end, tags)) is not None:
        end = before
    return text if end - start == len(text) else text[start:end].strip()


def spoken(texts: Iterable[str], separator: str = "\n\n", role: Role = "user") -> str:
    """The text blocks of one message as one text, without what Quoth injected. Empty if nothing was said."""
    text = without_injected(separator.join(text for text in texts if text.strip() or not separator), role)
    return text if text.strip() else ""


def _end_of_leading(text: str, start: int, tags: tuple[str, ...]) -> int | None:
    while start < len(text) and text[start].isspace():
        start += 1
    for tag in tags:
        if text.startswith(f"<{tag}>", start) and (close := text.find(f"</{tag}>", start)) >= 0:
            return close + len(f"</{tag}>")
    return None


def _start_of_trailing(text: str, start: int, end: int, tags: tuple[str, ...]) -> int | None:
    while end > start and text[end - 1].isspace():
        end -= 1
    for tag in tags:
        if text.endswith(f"</{tag}>", start, end):
            opening = text.rfind(f"<{tag}>", start, end)
            if opening > start and text[opening - 1] == "\n":
                return opening
    return None
