"""Other forms of a question's word that the space holds: inflections, completions and spellings."""

import string
from collections.abc import Callable, Iterator
from itertools import compress

import numpy as np

from quoth.search.words.packed_blocks import term_hash
from quoth.search.words.searcher import phrase_query
from quoth.search.words.view import WordView
from quoth.store import Store
from quoth.text.languages import COMPOUNDING, MARKERS
from quoth.text.terms import fold, main_terms, stem_in, stems

SHORTEST_STEM = 4
SHORTEST_GUESS = 5
SHORTEST_IDENTIFIER_GUESS = 7
LONGEST_GUESS = 32
_MOST_FORMS = 8
_STRAY_TYPOS = 2
_LONG_WORD = 10
_SAMPLE = 16
# The share of messages that must hold a language's marker words for the space to count as speaking it.
_SPOKEN = 0.005
_ALPHABETS = (
    string.ascii_lowercase,
    *("".join(map(chr, range(*ends))) for ends in ((0x3B1, 0x3CA), (0x430, 0x450), (0x5D0, 0x5EB), (0x627, 0x64B))),
)


def languages_in(view: WordView) -> list[str]:
    """The languages besides English that a space seems to hold."""
    return [
        language
        for language, markers in MARKERS.items()
        if max(view.frequencies(main_terms(markers))) > _SPOKEN * view.messages
    ]


def inflections(view: WordView, folded: str, language: str) -> Iterator[str]:
    """The index stems Latin letters as English, so other languages are stemmed here, where the language is known."""
    root = stem_in(language, folded)
    if folded.isascii() and len(root) >= SHORTEST_STEM:
        compounds = language in COMPOUNDING and len(root) > SHORTEST_STEM
        for term in view.terms_starting(root, 4 * _MOST_FORMS):
            roots = {stem_in(language, term + lost) for lost in ("", "s", "e", "es")}  # English stemming cut these
            if compounds or root in roots or term == root:
                yield term


def guesses(view: WordView, folded: str, is_identifier: bool, texts_holding: Callable[[str], str]) -> list[str]:
    """For a word that may be mistyped: the terms that it is the start of, or one typo away from."""
    if (
        not (SHORTEST_IDENTIFIER_GUESS if is_identifier else SHORTEST_GUESS) <= len(folded) <= LONGEST_GUESS
        or folded.isdigit()
    ):
        return []
    typos = _typos(folded)
    their_terms = stems(typos)
    terms = [term for term in dict.fromkeys(their_terms) if len(term) >= SHORTEST_STEM]
    found = view.terms_starting(folded, _MOST_FORMS)
    for term in compress(terms, view.frequencies(terms)):
        # A shared stem proves nothing: "openation" is a typo of "operation", and has the stem of "opened".
        written = texts_holding(term)
        if any(typo[:-1] in written for typo, its in zip(typos, their_terms, strict=True) if its == term):
            found.append(term)
    return found


def may_be_mistyped(view: WordView, folded: str, frequency: int) -> bool:
    """In a large space somebody has made every typo. A long word is seldom one typo away from another real one."""
    return not frequency or (not view.is_small and frequency <= _STRAY_TYPOS and len(folded) >= _LONG_WORD)


def _typos(word: str) -> list[str]:
    typos = []
    alphabet = next((letters for letters in _ALPHABETS if word[-1] in letters or word[0] in letters), "")
    # In a short word, another first letter makes another word. Another digit always does.
    for at in range(len(word) < 7, len(word) + 1):
        before, here, after = word[:at], word[at : at + 1], word[at + 1 :]
        typos += [f"{before}{letter}{here}{after}" for letter in alphabet]
        if here and not here.isdigit():
            typos += [before + after, before + after[:1] + here + after[1:]]
            typos += [f"{before}{letter}{after}" for letter in alphabet]
    return typos


def texts_holding(store: Store, space_id: int, view: WordView, term: str) -> str:
    """Some of the messages that hold a term, folded and joined. They show the spellings behind its stem."""
    found = (view.searcher.best(phrase_query(field, [term]), _SAMPLE, "block")[0] for field in view.fields)
    table = view.whole_table if view.is_small else view.table({block for blocks in found for block in blocks})
    rows = np.searchsorted(table.term_ends, np.flatnonzero(table.terms == term_hash(term)), "right")
    ids = list(dict.fromkeys(table["id"][rows].tolist()))[-_SAMPLE:]
    return fold("\n".join(fields["text"] for fields in store.messages.load_fields(space_id, ids).values()))
