"""What may be stored in a profile. No error repeats a secret."""

import re
import unicodedata
from collections.abc import Sequence
from datetime import datetime
from typing import TypeVar

from quoth.core.errors import InvalidInput
from quoth.core.names import folded
from quoth.core.profile import CATEGORIES, FIELDS, Category, FieldName, Learned, Scope
from quoth.core.settings import Settings
from quoth.core.times import bound, now_micros
from quoth.text.secrets import find_secret, mask

_Word = TypeVar("_Word", bound=str)

_KEY_LENGTH = 64
_VALUE_LENGTH = 500
_FIELD_LENGTH = 200
_SOURCES: tuple[Learned, ...] = ("explicit", "behavioural")
_SCOPES: tuple[Scope, ...] = ("global", "project")
_HERE = r"(?i)\bthis (?:repo|repository|project|code ?base|monorepo)\b|\bwe\b[^.]{0,60}\bhere\b"
_SPELLINGS = {"behavioral": "behavioural", "name": "given_name", "time_zone": "timezone"}
# BCP 47 language, script, region and variants. A POSIX encoding or modifier may follow, and is dropped.
_LOCALE = r"(?ai)([a-z]{2,3})(-[a-z]{4})?(-[a-z]{2}|-\d{3})?((?:-[a-z\d]{5,8})*)(?:\.[\w-]+)?(?:@\w+)?"
_KEY_WORDS, _MADE_KEY_LENGTH = 4, 48
_NOT_IN_KEY = re.compile(r"i|my|the|an?|to|is|are|over|really|much|please|prefers?|likes?|loves?|favou?rite|m|t|s")


def moment(now: datetime | None, settings: Settings) -> int:
    """`now` in microseconds. None is the present."""
    # The machine's zone is slow to find, so it is asked for only when it is needed.
    given = None if now is None else bound(now, now.tzinfo or settings.zone)
    return now_micros() if given is None else given


def lookup(key: str) -> str:
    """A key as it is compared: `Reply_Length` is `reply-length`."""
    return re.sub(r"[\s_.:/-]+", "-", unicodedata.normalize("NFKC", key).casefold()).strip("-")


def key(given: str) -> str:
    name = "-".join(_text(given, "A key", _KEY_LENGTH).split())
    letters = lookup(name).replace("-", "")
    if not letters or any(unicodedata.category(letter)[0] not in "LMN" for letter in letters):
        raise InvalidInput(f"{given!r} cannot be a key. Use letters, digits and -, as in reply-length.")
    return name


def value(key: str, given: str) -> str:
    text = _text(given, "A preference", _VALUE_LENGTH)
    # Some secrets show only beside their name, as in db-password: hunter2.
    _refuse_secret(f"{key}: {text}", "A preference")
    return text


def says_the_same(one: str, other: str) -> bool:
    return folded(one).rstrip(".!") == folded(other).rstrip(".!")


def category(given: str) -> Category:
    return _one_of(given, CATEGORIES, "category")


def source(given: str) -> Learned:
    return _one_of(given, _SOURCES, "source")


def field_name(given: str) -> FieldName:
    return _one_of(given, FIELDS, "profile field")


def field_value(name: FieldName, given: str) -> str:
    text = _text(given, f"The field {name}", _FIELD_LENGTH)
    return _timezone(text) if name == "timezone" else _locale(text) if name == "locale" else text


def project(given: str | None) -> str | None:
    return (given or "").strip() or None


def is_same_project(one: str | None, other: str | None) -> bool:
    return folded(one or "") == folded(other or "")


def speaks_of_project(words: str) -> bool:
    """Whether a preference says itself that it is for the project at hand, as "in this repo" does."""
    return bool(re.search(_HERE, words))


def own_project(scope: str | None, words: str, running: str | None) -> str | None:
    """The project that a preference is limited to. Without a `scope`, its words decide."""
    if scope is None:
        return running if speaks_of_project(words) else None
    if _one_of(scope, _SCOPES, "scope") == "global":
        return None
    if not running:
        raise InvalidInput("No project is known here. Name one, or cite one of its messages.")
    return running


def _text(given: str, what: str, most: int) -> str:
    text = given.strip()
    if not text:
        raise InvalidInput(f"{what} cannot be empty. Give it some words.")
    if len(text) > most:
        raise InvalidInput(f"{what} holds up to {most} characters, and this has {len(text):,}. Shorten it.")
    _refuse_secret(text, what)
    return text


def _refuse_secret(text: str, what: str) -> None:
    if kind := find_secret(text):
        raise InvalidInput(
            f"{what} cannot hold a secret, and this looks like a {kind}. Nothing was saved."
            " Say where the secret is kept instead."
        )


def _one_of(given: str, words: Sequence[_Word], what: str) -> _Word:
    spelled = lookup(given).replace("-", "_")
    for word in words:
        if word == _SPELLINGS.get(spelled, spelled):
            return word
    raise InvalidInput(f"{mask(given)[:_KEY_LENGTH]!r} is not a {what}. Use one of: {', '.join(words)}.")


def _timezone(text: str) -> str:
    from zoneinfo import available_timezones

    name = {zone.lower(): zone for zone in available_timezones()}.get(text.lower().replace(" ", "_"), text)
    try:
        Settings().with_flags(timezone=name)
    except InvalidInput:
        raise InvalidInput(f"{text!r} is not a time zone. Use one such as Europe/Berlin, UTC or +02:00.") from None
    return name


def _locale(text: str) -> str:
    parts = re.fullmatch(_LOCALE, text.replace("_", "-"))
    if not parts:
        raise InvalidInput(f"{text!r} is not a locale. Use a language tag such as en, pt-BR or zh-Hant-TW.")
    language, script, region, variants = parts.groups("")
    return language.lower() + script.title() + region.upper() + variants.lower()


def key_for(preference: str) -> str:
    """A key from a preference's first telling words."""
    words = [word for word in re.findall(r"[^\W_]+", preference.lower()) if not _NOT_IN_KEY.fullmatch(word)]
    return "-".join(words[:_KEY_WORDS])[:_MADE_KEY_LENGTH].rstrip("-") or "preference"
