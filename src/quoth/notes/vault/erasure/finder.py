"""Finding the places where a text quotes, cites or rewords what is being forgotten.

Words are weighted, since a run of common ones is no sign of a quote: "run the tests" stands in many a note.
"""

import re
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate

from quoth.core.forget import regrouped
from quoth.text.stopwords import ENGLISH, OTHER_SCRIPTS
from quoth.text.terms import UNSPACED, fold, is_unspaced

MARK = "[forgotten]"
# The weight from which a whole message is taken for a quote, and from which a part of one is.
_WHOLE, _PART = 7, 12
# From this many letters on, a phrase is also found with other signs between its words, as in a file name or a tag.
_LOOSE = 8
_WORD = re.compile(f"[{UNSPACED}]|(?:[^\\W_{UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u0966-\u0df3])+")
_REF = re.compile(r"(?<![a-z0-9])[a-z][a-z0-9]{10}(?![a-z0-9])", re.IGNORECASE)
_PARAGRAPH = re.compile(r"(?:^[^\S\n]*+\S[^\n]*+\n?)+", re.MULTILINE)
# The marks that open a line, and the bars of a table, are in no sentence.
_SENTENCE = re.compile(
    r"^(?:[ \t>]|[-*+#]+ |\d+[.)] |\[[ xX]\] |`{3,}\w*|~{3,}\w*)++"
    r"|([^\s|](?:\[\[[^\]\n]{0,300}\]\]|[^\r\n|])*?(?:[.!?](?=\s|\Z)|[。！？]|(?=[ \t]?[\r\n|])|\Z))",
    re.MULTILINE,
)
PLACEHOLDER = re.compile(rf"{re.escape(MARK)}|[Ff]orgotten[ -]\d+")

Words = tuple[str, ...]
Span = tuple[int, int]


@dataclass(frozen=True, repr=False)
class ForgottenTexts:
    """What to erase. `said` streams each message's ref, or None, and text. `phrases` go wherever they occur.

    `private` has the refs whose notes a coding agent does not see.
    """

    said: Callable[[], Iterable[tuple[str | None, str]]] = tuple
    phrases: Sequence[str] = ()
    private: frozenset[str] = frozenset()


class TraceFinder:
    """Searches the given texts only. It keeps just the word runs that they share with what is forgotten."""

    def __init__(self, forgotten: ForgottenTexts, texts: Iterable[str]) -> None:
        self._phrases = [re.compile(each, re.IGNORECASE) for phrase in forgotten.phrases for each in _patterns(phrase)]
        self._cited: dict[str, list[Words]] = defaultdict(list)
        self._quotes: dict[Words, set[Words]] = defaultdict(set)
        self._found: dict[str, list[Span]] = {}
        paragraphs = {paragraph for text in texts for paragraph in _PARAGRAPH.findall(text)}
        refs = {ref.lower() for paragraph in paragraphs for ref in _REF.findall(paragraph)}
        openings = {hash(run) for paragraph in paragraphs for run in _runs(words(paragraph), _WHOLE)}
        for ref, text in forgotten.said() if paragraphs else ():
            if ref and ref in refs:
                self._cited[ref].append(words(text))
            for paragraph in _PARAGRAPH.findall(text):
                self._learn(words(paragraph), openings)
        self.private_refs = forgotten.private & refs

    def _learn(self, said: Words, openings: set[int]) -> None:
        shared = [(at, run) for at, run in enumerate(_runs(said, _WHOLE)) if hash(run) in openings]
        quotes = (list(_runs(said, _PART)) or [said]) if shared else []
        for at, opening in shared:
            if at < len(quotes):
                self._quotes[opening].add(quotes[at])

    def refs_in(self, text: str) -> set[str]:
        return {ref.lower() for ref in _REF.findall(text)} & self._cited.keys()

    def spare(self, said: Words) -> None:
        """Take no run of these words for a quote, since a message that remains has them too."""
        for opening in self._quotes.keys() & set(_runs(said, _WHOLE)):
            self._quotes[opening] = {each for each in self._quotes[opening] if not is_within(each, said)}
        self._found.clear()

    def spans(self, text: str) -> list[Span]:
        """Where a phrase, a quote or a ref stands, in order and without overlap."""
        found = [each.span() for phrase in self._phrases for each in phrase.finditer(text)]
        if self._phrases and not unicodedata.is_normalized("NFKC", text):
            found += self._phrases_in_other_forms(text)
        found += [each.span() for each in _REF.finditer(text) if each[0].lower() in self._cited]
        for paragraph in _PARAGRAPH.finditer(text) if self._quotes else ():
            if paragraph[0] not in self._found:
                self._found[paragraph[0]] = list(self._quotes_in(paragraph[0]))
            found += [(paragraph.start() + start, paragraph.start() + end) for start, end in self._found[paragraph[0]]]
        ours = {at for each in PLACEHOLDER.finditer(text) for at in range(*each.span())} if found else set()
        return merged(span for span in found if not ours.issuperset(range(*span)))

    def _phrases_in_other_forms(self, text: str) -> Iterator[Span]:
        """Phrases written with a ligature, in wide letters or the like."""
        letters = [unicodedata.normalize("NFKD", letter) for letter in text]
        ends, plain = list(accumulate(map(len, letters))), "".join(letters)
        for found in (each for phrase in self._phrases for each in phrase.finditer(plain)):
            yield bisect_left(ends, found.start() + 1), bisect_left(ends, found.end()) + 1

    def _quotes_in(self, paragraph: str) -> Iterator[Span]:
        written, places = words(paragraph), [each.span() for each in _WORD.finditer(paragraph)]
        for at, opening in enumerate(_runs(written, _WHOLE)):
            for quoted in self._quotes.get(opening, ()):
                if written[at : at + len(quoted)] == quoted:
                    yield places[at][0], places[at + len(quoted) - 1][1]

    def comes_from(self, sentence: Words, refs: Iterable[str]) -> bool:
        """Whether a sentence quotes or rewords one of these messages. A citation makes less evidence enough."""
        telling = keywords(sentence)
        for said in (said for ref in refs for said in self._cited[ref]):
            shared = telling.intersection(said)
            if is_within(sentence, said) or (shared and is_within(said, sentence)):
                return True
            if len(shared) > max(1, len(telling) / 2) or any(is_within(run, said) for run in _runs(sentence, _WHOLE)):
                return True
        return False


def words(text: str) -> Words:
    return tuple(map(fold, _WORD.findall(text)))


def keywords(said: Words) -> set[str]:
    return {word for word in said if word not in ENGLISH and word not in OTHER_SCRIPTS}


def sentences(text: str) -> Iterator[tuple[Span, Words]]:
    return ((found.span(1), words(found[1])) for found in _SENTENCE.finditer(text) if found[1])


def is_within(part: Words, whole: Words) -> bool:
    return bool(part) and f" {' '.join(part)} " in f" {' '.join(whole)} "


def merged(spans: Iterable[Span]) -> list[Span]:
    """The spans in order, with those that touch joined."""
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        else:
            joined.append((start, end))
    return joined


def blanked(text: str, spans: Sequence[Span], mark: str = MARK) -> str:
    """The text with `mark` in place of each span."""
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    return mark.join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


def _runs(said: Words, weight: int) -> Iterator[Words]:
    """From each word on, the shortest run of this weight, for as long as there is one."""
    sums = [0, *accumulate(map(_weight, said))]
    for at in range(len(said)):
        if (end := bisect_left(sums, sums[at] + weight, at)) > len(said):
            return
        yield said[at:end]


@lru_cache(1 << 16)
def _weight(word: str) -> int:
    if len(word) < 2 or word in ENGLISH or word in OTHER_SCRIPTS or is_unspaced(word):
        return 1
    if word.isalpha():
        return _WHOLE if len(word) >= 16 else 2
    return _WHOLE if len(word) >= 8 else 4 if len(word) >= 4 else 2


def _patterns(phrase: str) -> set[str]:
    forms = {
        unicodedata.normalize(form, each) for form in ("NFC", "NFD", "NFKC") for each in (phrase, phrase.casefold())
    }
    return {_pattern(form.strip()) for form in forms if form.strip()} | set(filter(None, [regrouped(phrase)]))


def _pattern(phrase: str) -> str:
    pieces = re.split(f"({_WORD.pattern})", phrase)
    is_loose = sum(map(len, pieces[1::2])) >= _LOOSE
    pattern = ""
    for number, piece in enumerate(pieces):
        if number % 2:
            pattern += re.escape(piece)
        elif is_loose and piece and 0 < number < len(pieces) - 1:
            pattern += r"(?:%20|\\[nt]|\s++|[^\w\s]|_){1,20}"
        else:
            # Markdown and YAML put a backslash before a sign.
            signs = re.findall(r"\s+|.", piece)
            pattern += "".join(r"\s+" if sign.isspace() else r"\\?" + re.escape(sign) for sign in signs)
    return pattern
