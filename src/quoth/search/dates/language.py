"""Load a language's words and phrases from `words/`, whose README describes the format."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache, cached_property
from itertools import accumulate, chain
from pathlib import Path

_MARKS = "\u0300-\u036f\u0591-\u05bd\u05bf-\u05c2\u05c7\u0640\u064b-\u065f\u0670"
_LETTERS = "A-Za-zªºÀ-ÖØ-öø-ɏЀ-ӿא-תء-ي"
_TOKEN = (
    rf"([{_LETTERS}][{_LETTERS}{_MARKS}]*"
    r"|\d+(?:(?:[-/.]\d+){2,}(?:T\d\d:[\d:.]*\d(?:Z|[-+]\d\d:?\d\d)?)?"  # a numeric date, or a version
    r"|(?:[.:]\d+|,\d{3}(?!\d))+"  # a decimal, a clock time or thousands: never a day or a year
    r"|(?<=\d{4})-\d\d(?!\d))?"  # a year and a month
    r"|\S)"
)
_ONLY_LETTERS = bytes(ord(chr(code).lower()) if chr(code).isalpha() else 32 for code in range(128)).ljust(256)


@cache
def pattern(source: str) -> re.Pattern[str]:
    """A pattern compiled at first use, so that importing costs nothing."""
    return re.compile(source)


def fold(text: str) -> str:
    """The text without case, accents, vowel points or wide forms."""
    if text.isascii():
        return text.lower()
    bare = pattern(f"[{_MARKS}]").sub("", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", bare).lower().replace("’", "'").replace("־", "-")


def split(folded: str) -> list[str]:
    """The tokens of a text that is folded already."""
    return [folded] if folded.isascii() and folded.isalpha() else pattern(_TOKEN).findall(folded)


def rough_words(text: str) -> list[str]:
    """The folded words alone, as cheaply as they can be had."""
    if text.isascii():
        return text.encode().translate(_ONLY_LETTERS).decode().split()
    return split(fold(text))


def is_unspaced(character: str) -> bool:
    """Whether a character is of a script that is cut into single characters."""
    return "\u3040" <= character <= "\ud7ff"


class DateTokens:
    """A text's folded tokens with their places. `glued` names words that are a prefix and a word in one."""

    def __init__(self, text: str, glued: dict[str, tuple[str, str]]) -> None:
        pieces = pattern(_TOKEN).split(text)
        edges = list(accumulate(map(len, pieces)))
        self.text = text
        self.words = [word.lower() if word.isascii() or is_unspaced(word) else fold(word) for word in pieces[1::2]]
        self.starts = edges[0:-1:2]
        self.ends = edges[1::2]
        if glued:
            self._unglue(glued)

    def _unglue(self, glued: dict[str, tuple[str, str]]) -> None:
        for index in reversed(range(len(self.words))):
            if parts := glued.get(self.words[index]):
                self.words[index : index + 1] = parts
                # Both parts keep the whole word's place, so that no half word is left in a query.
                self.starts.insert(index, self.starts[index])
                self.ends.insert(index, self.ends[index])

    def word(self, index: int) -> str:
        """The folded token, or nothing beyond either end."""
        return self.words[index] if 0 <= index < len(self.words) else ""

    def written(self, index: int) -> str:
        """The token as it was typed."""
        return self.text[self.starts[index] : self.ends[index]]


# Every phrase holds a number or a word of one of these tables, so a text without any is not read.
_ANCHORS = {"near", "month", "weekday", "season", "unit", "pair", "years", "quarter", "moment", "yearpart"}
_LEADS = {"cue", "relation", "from", "between", "yearword"}
_RULES = {"calendar", "ago", "ahead", "past", "offset", "never"}
_LATIN = ("en", "de", "es", "fr", "pt", "it", "nl")
_BY_BLOCK = {0x04: "ru", 0x05: "he", 0x06: "ar"} | dict.fromkeys(range(0x4E, 0xA0), "zh")
_BY_BLOCK |= dict.fromkeys(range(0xAC, 0xD8), "ko")
_ALSO_ENGLISH = {"in", "ad", "no", "begin", "half", "weekend", "week"}
_JAPANESE = "[ぁ-ヺ]|曜日|[先今来]週|先月|週間|一昨|昨年|明後日|箇月"

Entry = tuple[list[str], str, str]
"""The tokens of a word, the slot that it fills, and its value."""


class PhraseNode:
    """A point in the tree of phrases: the slots that may follow, and the rule of a phrase that ends here."""

    __slots__ = ("doubtful", "following", "rule")

    def __init__(self) -> None:
        self.following: dict[str, PhraseNode] = {}
        self.rule = ""
        self.doubtful = False


class Language:
    """One language's tables. Each index over them is built when first needed."""

    def __init__(self, code: str) -> None:
        self._tables: dict[str, list[str]] = {}
        for line in (_read("common") + _read(code)).splitlines():
            name, _, items = line.partition(" = ")
            if items and not name.startswith("#"):
                self._tables.setdefault(name, []).extend(items.split("; "))

    def has(self, table: str) -> bool:
        return table in self._tables

    def _words(self, table: str) -> Iterator[tuple[list[str], str]]:
        for position, item in enumerate(self._tables.get(table, ()), 1):
            value, _, words = item.rpartition(": ")
            for word in words.split():
                yield split(word.replace("_", " ")), value or str(position)

    def _longest_tokens(self, fields: set[str]) -> set[str]:
        tables = (table for table in self._tables if table.partition(".")[0] in fields)
        return {max(reversed(tokens), key=len) for table in tables for tokens, _ in self._words(table)}

    @cached_property
    def anchors(self) -> set[str]:
        """Words of which a phrase without a year in digits holds at least one."""
        anchors = self._longest_tokens(_ANCHORS)
        return anchors | {word for word, (_, rest) in self.glued.items() if rest in anchors}

    @cached_property
    def leads(self) -> set[str]:
        """Words that can stand right before a year or a numeric date."""
        tables = (table for table in self._tables if table.partition(".")[0] in _LEADS or table == "part")
        return {tokens[-1] for table in tables for tokens, _ in self._words(table)}

    @cached_property
    def evidence(self) -> set[str]:
        """Common words that show a text to be in this language."""
        return self._longest_tokens({"evidence"})

    @cached_property
    def signs(self) -> set[str]:
        """The evidence, and the language's own words for last, early, since and on."""
        return self.evidence | self._longest_tokens({"shift", "part", "relation", "cue"}) - _ALSO_ENGLISH

    @cached_property
    def glued(self) -> dict[str, tuple[str, str]]:
        """Words with a preposition or a conjunction written onto their front."""
        prefixes = [tokens[0] for tokens, _ in self._words("prefix")]
        if not prefixes:
            return {}
        known = self.lexicon
        pairs = ((prefix, word) for prefix in prefixes for word in known if len(word) > 1)
        return {prefix + word: (prefix, word) for prefix, word in pairs if prefix + word not in known}

    @cached_property
    def lexicon(self) -> dict[str, list[Entry]]:
        """Every word, under its first token. A template's literal words fill a slot named after them."""
        entries = [
            (tokens, table, value)
            for table in self._tables
            if table not in _RULES and table != "evidence"
            for tokens, value in self._words(table)
        ]
        elements = {element.removesuffix("?") for _, template in self._templates() for element in template.split()} - {
            "~"
        }
        for choice in elements:
            if not choice.startswith("{"):
                entries += [(split(word.replace("_", " ")), f"={choice}", "") for word in choice.split("|")]
        lexicon: dict[str, list[Entry]] = {}
        for entry in entries:
            lexicon.setdefault(entry[0][0], []).append(entry)
        return lexicon

    @cached_property
    def endings(self) -> dict[tuple[str, str], list[Entry]]:
        """Every word, under its last token and its slot, the longest first."""
        endings: dict[tuple[str, str], list[Entry]] = {}
        for entry in sorted(chain.from_iterable(self.lexicon.values()), key=lambda entry: -len(entry[0])):
            endings.setdefault((entry[0][-1], entry[1]), []).append(entry)
        return endings

    @cached_property
    def openers(self) -> set[str]:
        """The words with which a phrase can begin."""
        slots = self.phrases.following
        return {word for word, entries in self.lexicon.items() for _, slot, _ in entries if slot in slots}

    @cached_property
    def phrases(self) -> PhraseNode:
        """The tree of all templates, with every choice of their optional elements."""
        root = PhraseNode()
        for rule, template in self._templates():
            nodes = [root]
            for element in template.removeprefix("~ ").split():
                name = element.removesuffix("?")
                slot = name[1:-1] if name.startswith("{") else f"={name}"
                reached = [node.following.get(slot) or node.following.setdefault(slot, PhraseNode()) for node in nodes]
                nodes = reached if name == element else nodes + reached
            for node in nodes:
                if not node.rule:
                    node.rule, node.doubtful = rule, template.startswith("~")
        return root

    def _templates(self) -> list[tuple[str, str]]:
        return [(rule, template) for rule, items in self._tables.items() if rule in _RULES for template in items]


@cache
def _read(name: str) -> str:
    return fold((Path(__file__).parent / "words" / f"{name}.txt").read_text(encoding="utf-8"))


@cache
def _language(code: str) -> Language:
    return Language(code)


@cache
def latin_languages() -> list[Language]:
    """The languages written in Latin letters, English first."""
    return [_language(code) for code in _LATIN]


@cache
def latin_anchors() -> set[str]:
    return {word for language in latin_languages() for word in language.anchors}


def other_languages(text: str) -> list[Language]:
    """The languages of the other scripts that occur in a text."""
    if text.isascii():
        return []
    blocks = set(text.encode("utf-16-be", "surrogatepass")[::2])
    codes = {_BY_BLOCK[block] for block in blocks & _BY_BLOCK.keys()}
    if ("zh" in codes or 0x30 in blocks) and pattern(_JAPANESE).search(text):
        codes = codes - {"zh"} | {"ja"}
    return [_language(code) for code in sorted(codes)]
