"""Finding keys and passwords in text, in linear time. A safety net by form and wording, not a guarantee."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple


class Secret(NamedTuple):
    start: int
    end: int
    kind: str


class _Rule(NamedTuple):
    """`pattern` runs only on a text that holds one of the `cues`. Its last group is the secret, if it is `real`."""

    kind: str
    cues: tuple[str, ...]
    pattern: str
    real: Callable[[str], bool]


def find_secret(text: str) -> str | None:
    """The kind of the first secret in the text: "password", "key", "token" or "private key"."""
    return next((secret.kind for secret in secrets_in(text)), None)


def mask(text: str) -> str:
    """The text with each secret replaced by its kind, as `[masked password]`."""
    return masked_span(text, 0, len(text), secrets_in(text))


def masked_span(text: str, start: int, end: int, secrets: list[Secret]) -> str:
    """Part of a text, masked by the secrets of the whole, so that a cut through one shows none of it."""
    pieces = []
    for secret in secrets:
        if start < secret.end and secret.start < end:
            pieces += [text[start : secret.start], f"[masked {secret.kind}]"]
            start = secret.end
    return "".join([*pieces, text[start:end]])


def secrets_in(text: str) -> list[Secret]:
    """In order, and not overlapping."""
    merged: list[Secret] = []
    for secret in sorted(_candidates(text), key=lambda each: each.start):
        if merged and secret.start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(secret.end, merged[-1].end))
        else:
            merged.append(secret)
    return merged


def _candidates(text: str) -> Iterator[Secret]:
    lowered = text.lower()
    for rule in _RULES:
        if any(cue in lowered for cue in rule.cues):
            for found in _compiled(rule.pattern).finditer(text):
                group = found.lastindex or 0
                if rule.real(found[group]):
                    yield Secret(*found.span(group), rule.kind)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern)


_RULES: tuple[_Rule, ...] = (_Rule("key", ("sk-",), r"\bsk-[\w-]{20,}", bool),)
