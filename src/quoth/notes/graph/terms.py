"""The terms under which a node is found: its words, and keys for its names and tags, which no word can equal."""

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from itertools import accumulate, chain

from quoth.core.names import folded
from quoth.text.stopwords import ENGLISH
from quoth.text.terms import is_unspaced, terms_of, words

FULL = 100
# How much more a word counts in a name than in the text, and in a summary or a tag.
_IN_NAME = 6
_IN_SUMMARY = 2
_USUAL_WORDS = 200


def key(kind: str, value: str) -> str:
    return f"{kind}:{value.encode('unicode_escape').decode()}"


def name_term(name: str) -> str:
    return key("name", folded(name).removesuffix("()").lstrip("."))


def tag_term(tag: str) -> str:
    return key("tag", folded(tag).strip("#/"))


def term_weights(names: Iterable[str], summary: str, tags: Iterable[str], text: str) -> dict[str, int]:
    """Each term with a weight up to FULL, which repeating a word approaches ever more slowly."""
    names, tags, said = list(names), list(tags), words(text)
    scale = 2 / (1 + len(said) / _USUAL_WORDS)
    counts = {term: count * scale for term, count in Counter(chain.from_iterable(map(_terms, said))).items()}
    for boost, part in ((_IN_NAME, " ".join(names)), (_IN_SUMMARY, " ".join([summary, *tags]))):
        for term in terms_in(part):
            counts[term] = counts.get(term, 0) + boost
    parents = (parent for tag in tags for parent in accumulate(tag.split("/", 20), "{}/{}".format))
    keys = dict.fromkeys([*map(name_term, names), *map(tag_term, parents)], FULL)
    return {term: 1 + int((FULL - 1) * count / (count + 2)) for term, count in counts.items()} | keys


def terms_in(text: str) -> set[str]:
    return set(chain.from_iterable(map(_terms, words(text))))


def topic_terms(question: str) -> list[str]:
    """The terms to look for: those of the words that carry a topic."""
    from quoth.text.languages import is_stop_word, language_of

    asked = words(question)
    language = language_of(asked)
    terms: list[str] = []
    for word in asked:
        if not is_stop_word(word, language):
            main, extra = terms_of(word)
            terms += extra if extra and is_unspaced(word) else main
    return list(dict.fromkeys(terms))


@lru_cache(maxsize=1 << 16)
def _terms(word: str) -> tuple[str, ...]:
    return () if word.lower() in ENGLISH else tuple(chain(*terms_of(word)))
