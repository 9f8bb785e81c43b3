"""What is to be forgotten, what went, and how a copy of a text is recognised."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime

from quoth.core.records import Handle, Message

# A shorter message, such as "ok", says nothing about where else its words came from.
DISTINCTIVE = 12
_FEW = 64
# With fewer digits a number, grouped otherwise, is mostly another one: a time, a score, a version.
_FEWEST_DIGITS = 6
# A number or code of this length turns up nowhere by chance.
_LONG_NUMBER = 10
# What stands between the groups of a number, as it is typed, typeset, or put into an address or Markdown.
_GAP = r"[\s()/\\_+\u00ad\u00b7\u200b-\u2015\u2060\u2212-]|%20"


def comparable(text: str) -> str:
    """Text without the differences of case, Unicode form and white space. Accents count."""
    plain = text.lower() if text.isascii() else unicodedata.normalize("NFKC", text).casefold()
    return " ".join((plain if plain.isascii() else unicodedata.normalize("NFC", plain)).split())


def regrouped(text: str) -> str | None:
    """For a text with a number or code, a pattern that finds it however it is grouped."""
    pieces = re.split(r"([^\W_])", text := comparable(text))
    # Each letter or digit, with the signs before it.
    characters = list(zip(pieces[:-1:2], pieces[1::2], strict=True))
    digits, is_long = sum(map(str.isdigit, text)), len(characters) >= _LONG_NUMBER
    if digits < (1 if is_long else _FEWEST_DIGITS):
        return None
    # Points in other places make another amount, version or address, unless they part thousands.
    point = r"\." if is_long and "." not in text else r"\.(?=\d{3}(?!\d))"
    gap = rf"(?:{_GAP}|{point}|[,'’](?=\d{{3}}(?!\d))){{0,4}}"
    pattern = characters[0][1] + "".join(
        (f"(?:{gap}|{re.escape(signs)})" if signs else gap) + character for signs, character in characters[1:]
    )
    return pattern if digits >= _LONG_NUMBER else rf"(?<!\d)(?<!\d[-./:,]){pattern}(?![-./:,]?\d)"


class Needles:
    """Texts to look for in other texts, at a cost that does not grow with their number."""

    def __init__(self, texts: Iterable[str]) -> None:
        self.texts = tuple(dict.fromkeys(filter(None, map(comparable, texts))))
        self._direct: list[str] = []
        self._by_start: dict[str, list[str]] = {}
        for text in self.texts:
            if len(self.texts) <= _FEW or len(text) < DISTINCTIVE:
                self._direct.append(text)
            else:
                self._by_start.setdefault(text[:DISTINCTIVE], []).append(text)

    def __bool__(self) -> bool:
        return bool(self.texts)

    def found_in(self, text: str) -> bool:
        text = comparable(text)
        return any(each in text for each in self._direct) or any(
            text.startswith(each, start)
            for start in range(len(text) - DISTINCTIVE + 1 if self._by_start else 0)
            for each in self._by_start.get(text[start : start + DISTINCTIVE], ())
        )


class Phrase(Needles):
    """A text that the owner named. A number in it is also found in other groups, or in none."""

    def __init__(self, text: str | None) -> None:
        super().__init__([text or ""])
        self._regrouped = re.compile(pattern) if (pattern := regrouped(text or "")) else None

    def found_in(self, text: str) -> bool:
        return super().found_in(text) or bool(self.spellings_in(text))

    def spellings_in(self, text: str) -> list[str]:
        return self._regrouped.findall(comparable(text)) if self._regrouped else []


@dataclass(frozen=True, kw_only=True)
class Selection:
    """What to forget, as the owner named it. A message must meet every part that is given."""

    messages: tuple[str, ...] = ()
    conversations: tuple[str, ...] = ()
    people: tuple[str, ...] = ()
    since: datetime | None = None
    before: datetime | None = None
    matching: str | None = None
    everything: bool = False


@dataclass(frozen=True)
class Loss:
    """How many of a conversation's messages would go."""

    title: str
    trashed: bool
    messages: int
    of: int


@dataclass(frozen=True, kw_only=True)
class ForgetPlan:
    """What a forget would erase. Making it changes nothing."""

    space: str
    selection: Selection
    # How many of each kind go, by plural noun: "messages", "conversations", "preferences". None is zero.
    counts: Mapping[str, int]
    # Some of the messages: by default the first few.
    sample: tuple[Message, ...] = ()
    # The conversations that lose messages, the most recent first.
    conversations: tuple[Loss, ...] = ()
    # Two plans have the same only if they erase the same messages, and as much else.
    extent: str = ""
    # The vault's notes that cite or hold it, and whether Quoth cleans them and their git history.
    notes: tuple[str, ...] = ()
    cleans_vault: bool = False
    # Senders with a chosen person's name whom nobody has linked or told apart. They stay unless they are named too.
    namesakes: tuple[Handle, ...] = ()
    # What else the owner should know before agreeing.
    notices: tuple[str, ...] = ()
    out_of_reach: tuple[str, ...] = ()

    @property
    def is_empty(self) -> bool:
        return not (self.counts or self.notes)


@dataclass(frozen=True, kw_only=True)
class ForgetReport:
    """What a forget erased, and what it found when it looked for copies afterwards."""

    space: str
    counts: Mapping[str, int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    cleans_vault: bool = False
    # How many texts were looked for, and in how many files of the home.
    texts_checked: int = 0
    files_checked: int = 0
    # Copies that should be gone and are not, each with what to do.
    left: tuple[str, ...] = ()
    # Where the same words stay by right: in a message that was not chosen, or in another space.
    elsewhere: tuple[str, ...] = ()
    out_of_reach: tuple[str, ...] = ()
