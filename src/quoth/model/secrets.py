"""Finding keys and passwords in text, in linear time. A safety net by form and wording, not a guarantee."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from quoth.model.secret_forms import FORMS, Form

_CUES = frozenset(cue for form in FORMS for cue in form.cues)


class Secret(NamedTuple):
    start: int
    end: int
    kind: str


def find_secret(text: str) -> str | None:
    """The kind of the first secret in the text: "password", "key", "token" or "private key"."""
    return next((secret.kind for secret in secrets_in(text)), None)


def mask(text: str) -> str:
    """The text with each secret replaced by its kind, as `[masked password]`."""
    return masked_span(text, 0, len(text), secrets_in(text))


def without_secrets(text: str) -> str:
    """The text with a space in place of each secret."""
    edges = [0, *(edge for secret in secrets_in(text) for edge in (secret.start, secret.end)), len(text)]
    return " ".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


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
    for form in _forms(frozenset(cue for cue in _CUES if cue in lowered)):
        for found in _compiled(form.pattern).finditer(text):
            group = found.lastindex or 0
            if form.real(found[group]):
                yield Secret(*found.span(group), form.kind)


@lru_cache(maxsize=256)
def _forms(cues: frozenset[str]) -> list[Form]:
    return [form for form in FORMS if cues.intersection(form.cues)]


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """On first need, since a hook has no time to compile them all."""
    return re.compile(pattern)
