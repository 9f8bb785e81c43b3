"""Choose the hits that a hook shows beside a prompt that did not ask for them."""

from collections.abc import Iterable

from quoth.core.hits import Hit, Hits
from quoth.text.languages import VAGUE, is_stop_word, language_of
from quoth.text.terms import is_unspaced, main_terms, words

MOST_HITS = 3
_QUERY_LENGTH = 1000
# A hit's passage must hold half of the prompt's topic words, within these bounds.
_FEWEST_SHARED = 2
_MOST_DEMANDED = 6
_QUOTES = str.maketrans(dict.fromkeys('"“”„«»', " "))


def query_of(prompt: str) -> str | None:
    """The query for a prompt, or None if it has too little topic, as "go on" has. Quotes are dropped."""
    query = prompt[:_QUERY_LENGTH].translate(_QUOTES)
    return query if len(_topic(query)) >= _FEWEST_SHARED else None


def reminders(query: str, hits: Iterable[Hit], running: str | None) -> Hits:
    """Keep the hits that repeat enough of the prompt. Scores cannot tell: they only order one search."""
    topic = _topic(query)
    needed = min(max(_FEWEST_SHARED, -(-len(topic) // 2)), _MOST_DEMANDED)
    elsewhere = (hit for hit in hits if hit.kind == "message" and hit.conversation.partition("/")[0] != running)
    good = [hit for hit in elsewhere if len(topic.intersection(main_terms(hit.text[slice(*hit.passage)]))) >= needed]
    return Hits(good[:MOST_HITS])


def _topic(query: str) -> set[str]:
    said = words(query)
    language = language_of(said)
    # A script without spaces has no words to test, only characters.
    pieces = (piece for word in said for piece in (word if is_unspaced(word) else [word]))
    return {term for piece in pieces if not is_stop_word(piece, language) for term in main_terms(piece)} - VAGUE
