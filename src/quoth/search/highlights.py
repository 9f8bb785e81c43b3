"""Find a question's words in a hit's text, and the passage that shows them best."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence

from quoth.core.hits import Span
from quoth.search.locator import CLOSEST_WORTH, PHRASE_WORTH, PassageLocator
from quoth.search.question import Question
from quoth.search.words.packed_blocks import VERY_LONG_CHARACTERS
from quoth.text.passages import passages
from quoth.text.terms import WORD, fold, is_unspaced, terms_of, words

# A message up to this long is its own passage.
WHOLE_CHARS = 480


class Highlighter:
    """Finds one question's matches in the texts of its hits."""

    def __init__(self, question: Question, weights: Sequence[float]) -> None:
        self._question = question
        self._weights = list(weights)
        self._clause_of = {term: number for number, clause in enumerate(question.clauses) for term in clause.forms}
        self._unmarked: set[str] = set()
        self._phrases = {phrase: _exact_units(phrase) for phrase in question.phrases}

    def phrase_spans(self, text: str, locator: PassageLocator | None) -> list[Span] | None:
        """Where the quoted phrases stand, word for word; None if the text lacks them.

        With a locator, only the first stretch that holds a phrase is read.
        """
        if not self._phrases:
            return []
        found = []
        for phrase, units in self._phrases.items():
            windows = locator.phrase_windows(phrase) if locator else [(0, len(text))]
            found.append(next(filter(None, (_phrase_spans(units, text, *window) for window in windows)), []))
        holds = all(found) if self._question.needs_every_phrase else any(found)
        return [span for spans in found for span in spans] if holds else None

    def highlight(
        self, text: str, locator: PassageLocator | None, phrases: list[Span], closest: int | None
    ) -> tuple[tuple[Span, ...], Span]:
        """The spans to highlight, and the best passage. `closest` is the passage nearest in meaning, if known.

        With a locator, words are highlighted only around that passage.
        """
        choice = locator.passages(phrases, closest) if locator else dict(enumerate(_shown_passages(text)))
        low, high = choice[min(choice)][0], choice[max(choice)][1]
        matches = (((low + start, low + end), clause) for (start, end), clause in self._matches(text[low:high]))
        found = sorted([*matches, *((span, -1) for span in phrases)])
        return _merged([span for span, _ in found]), self._best(choice, found, closest)

    def highlight_passages(
        self, text: str, spans: list[Span], phrases: list[Span]
    ) -> tuple[tuple[Span, ...], list[Span]]:
        """The spans to highlight in passages that are chosen already, and what to show of those, the best first."""
        # A phrase may run on into the next passage.
        whole = [(start, max([end, *(high for low, high in phrases if start <= low < end)])) for start, end in spans]
        joined = _merged(sorted(whole)) if len(text) > WHOLE_CHARS else [(0, len(text))]
        shown = list(dict.fromkeys(next(each for each in joined if each[0] <= start <= each[1]) for start, _ in spans))
        marks = [(low + start, low + end) for low, high in shown for (start, end), _ in self._matches(text[low:high])]
        return _merged(sorted(marks + phrases)), shown

    def _matches(self, text: str) -> Iterator[tuple[Span, int]]:
        is_unasked = self._clause_of.keys().isdisjoint
        for word in set(words(text)) - self._unmarked:
            main, extra = terms_of(word)
            if is_unasked(main) and (not extra or is_unasked(extra)):
                self._unmarked.add(word)
                continue
            inside = self._inside(word, self._clause_of.keys() & (main + extra))
            yield from (
                ((at + start, at + end), clause) for at in _places(word, text) for (start, end), clause in inside
            )

    def _inside(self, word: str, terms: set[str]) -> list[tuple[Span, int]]:
        """A word is highlighted whole; a run of an unspaced script only where it matches."""
        clauses = {term: self._clause_of[term] for term in terms}
        if not is_unspaced(word):
            return [((0, len(word)), clause) for clause in clauses.values()]
        asked = self._question.clauses
        is_topic = (term for term, clause in clauses.items() if asked[clause].is_topic or asked[clause].is_piece)
        return [(match.span(), clauses[term]) for term in is_topic for match in re.finditer(re.escape(term), word)]

    def _best(self, choice: dict[int, Span], found: list[tuple[Span, int]], closest: int | None) -> Span:
        total = sum(self._weights) or 1
        starts = [span[0] for span, _ in found]

        def worth(numbered: tuple[int, Span]) -> float:
            number, (start, end) = numbered
            clauses = {clause for _, clause in found[bisect_left(starts, start) : bisect_left(starts, end)]}
            by_words = sum(self._weights[clause] / total if clause >= 0 else PHRASE_WORTH for clause in clauses)
            return by_words + CLOSEST_WORTH * (number == closest)

        _, (start, end) = max(choice.items(), key=worth)
        # A phrase may run on into the next passage.
        return start, max([end, *(span[1] for span, _ in found if start <= span[0] < end)])


def first_passage(text: str) -> Span:
    return _shown_passages(text[:VERY_LONG_CHARACTERS])[0]


def _shown_passages(text: str) -> list[Span]:
    return [(0, len(text))] if len(text) <= WHOLE_CHARS else passages(text)


def _phrase_spans(phrase: list[str], text: str, start: int, end: int) -> list[Span]:
    units = list(_units(text[start:end]))
    folded = [unit for unit, _ in units]
    return [
        (start + units[at][1][0], start + units[at + len(phrase) - 1][1][1])
        for at, unit in enumerate(folded)
        if unit == phrase[0] and folded[at : at + len(phrase)] == phrase
    ]


def _places(word: str, text: str) -> Iterator[int]:
    """Where a word stands as a whole word."""
    at = text.find(word)
    while at >= 0:
        before = WORD.match(text, at - 1) if at else None
        here = WORD.match(text, at)
        if here and here.end() == at + len(word) and not (before and before.end() > at):
            yield at
        at = text.find(word, at + len(word))


def _units(text: str) -> Iterator[tuple[str, Span]]:
    """What a phrase is matched by: each word, or each character of an unspaced script, folded."""
    for match in WORD.finditer(text):
        if is_unspaced(match[0]):
            yield from ((fold(letter), (at, at + 1)) for at, letter in enumerate(match[0], match.start()))
        elif folded := fold(match[0]):
            yield folded, match.span()


def _exact_units(phrase: str) -> list[str]:
    return [unit for unit, _ in _units(" ".join(words(phrase)))]


def _merged(spans: list[Span]) -> tuple[Span, ...]:
    merged: list[Span] = []
    for start, end in spans:
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return tuple(merged)
