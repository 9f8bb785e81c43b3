"""Finding secrets in text, in linear time, by their form or by the words around them.

`asked_for` is the kind of secret that the messages before a text asked for, which makes that text an answer.
"""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from quoth.text.secrets import questions, words
from quoth.text.secrets.forms import FORMS, SecretPattern

_CUES = words.CueFinder(cue for form in FORMS for cue in form.cues)
# A secret is this near to the words that mark it, or in one line with them, or it is a private key.
_MARGIN = 2048
_LONGEST_LINE = 8192
_LONGEST_PRIVATE_KEY = 32_768


class Secret(NamedTuple):
    start: int
    end: int
    kind: str


class Masker:
    """Masks parts of one text by the secrets of the whole, at a cost that follows the part."""

    def __init__(self, text: str, asked_for: str | None = None) -> None:
        self._text = text
        self._asked_for = asked_for
        self._found: dict[tuple[int, int], list[Secret]] = {}

    def span(self, start: int, end: int, mark: str = "[masked {}]") -> str:
        """`text[start:end]` with `mark` for each secret, so that a cut through one shows none of it."""
        pieces = []
        for secret in self._secrets_near(start, end):
            if start < secret.end and secret.start < end:
                pieces += [self._text[start : secret.start], mark.format(secret.kind)]
                start = secret.end
        return "".join([*pieces, self._text[start:end]])

    def opening(self, length: int) -> str:
        """A start of the masked text that is longer than `length`, or all of it."""
        end = length + 1
        while len(masked := self.span(0, end)) <= length and end < len(self._text):
            end *= 2
        return masked

    def quote(self, words: str) -> str:
        """Words that were copied from the text, perhaps cut short with an ellipsis, masked as they are there."""
        copied = words if words in self._text else words.removesuffix("…")
        start = self._text.find(copied)
        return mask(words) if start < 0 else self.span(start, start + len(copied)) + words[len(copied) :]

    def _secrets_near(self, start: int, end: int) -> list[Secret]:
        text = self._text
        # In whole steps, since fitting a budget asks for many spans that differ a little.
        low, high = max(0, start // _MARGIN - 1) * _MARGIN, min(len(text), (end // _MARGIN + 2) * _MARGIN)
        low = max(0, low - _LONGEST_LINE, text.rfind("\n", max(0, low - _LONGEST_LINE), low))
        high += len(text[high : high + _LONGEST_LINE].partition("\n")[0])
        if "-----BEGIN " in text[(wider := max(0, low - _LONGEST_PRIVATE_KEY)) : high]:
            low, high = wider, min(len(text), high + _LONGEST_PRIVATE_KEY)
        if (low, high) not in self._found:
            found = secrets_in(text[low:high], None if low else self._asked_for)
            self._found[low, high] = [Secret(low + each.start, low + each.end, each.kind) for each in found]
        return self._found[low, high]


def find_secret(text: str) -> str | None:
    """The kind of the first secret in the text, such as "password", "key" or "card number"."""
    return next((secret.kind for secret in secrets_in(text)), None)


def mask(text: str, asked_for: str | None = None) -> str:
    """The text with each secret replaced by its kind, as `[masked password]`."""
    return Masker(text, asked_for).span(0, len(text))


def without_secrets(text: str, length: int, asked_for: str | None = None) -> str:
    """The first `length` characters, with a space in place of each secret."""
    return Masker(text, asked_for).span(0, length, " ")


def secrets_in(text: str, asked_for: str | None = None) -> list[Secret]:
    """In order, and not overlapping."""
    answers = (Secret(*found) for found in questions.answers_in(text, asked_for))
    merged: list[Secret] = []
    for secret in sorted([*_candidates(text), *answers], key=lambda each: each.start):
        if merged and secret.start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(secret.end, merged[-1].end))
        else:
            merged.append(secret)
    return merged


def _candidates(text: str) -> Iterator[Secret]:
    for form in _forms(_CUES.cues_in(text)):
        for found in _compiled(form.pattern).finditer(text):
            group = found.lastindex or 0
            value, at = found[group], found.start(group)
            if form.real(value):
                for start, end in form.parts(value) if form.parts else [(0, len(value))]:
                    yield Secret(at + start, at + end, form.kind)


@lru_cache(maxsize=256)
def _forms(cues: frozenset[str]) -> list[SecretPattern]:
    return [FORMS[place] for place in sorted({place for cue in cues for place in _places(cue)})]


@cache
def _places(cue: str) -> list[int]:
    return [place for place, form in enumerate(FORMS) if cue in form.cues]


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """On first need, since a hook has no time to compile them all."""
    return re.compile(pattern)
