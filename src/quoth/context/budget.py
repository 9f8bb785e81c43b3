"""Counting tokens without a tokenizer: four characters each, and one for a CJK character."""

import re
from collections.abc import Callable, Iterable, Sequence

_WIDE = re.compile("[\u1100-\u11ff\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff]")


def quarters(text: str) -> int:
    """A text's cost in quarters of a token, which add up exactly."""
    return len(text) if text.isascii() else len(text) + 3 * len(_WIDE.findall(text))


def tokens(text: str) -> int:
    return -(-quarters(text) // 4)


def largest(most: int, fits: Callable[[int], bool]) -> int:
    """The largest size from 1 to `most` that fits, or 0."""
    low, high = 0, most
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if fits(middle) else (low, middle - 1)
    return low


def fitting(parts: Iterable[str], budget: int) -> Sequence[str]:
    """The first parts, as many as cost no more than `budget` tokens together."""
    kept, room = [], 4 * budget
    for part in parts:
        room -= quarters(part)
        if room < 0:
            break
        kept.append(part)
    return kept
