"""The second round's signals, for the shortlist only: they cost more, or depend on what the first round found."""

import math
from typing import TYPE_CHECKING

import numpy as np

from quoth.search.arrays import Floats, Ints, distinct, find, product, ranges, share_of_best
from quoth.search.ranking.evidence import QueryEvidence, Signals
from quoth.search.words.packed_blocks import DAY, term_hash
from quoth.text import languages
from quoth.text.terms import main_terms

if TYPE_CHECKING:
    pass


# How many of the first round's best messages the others are compared with.
LEADERS = 8
# What showing a hit costs besides its text.
HEADER_TOKENS = 10
DOCUMENT_TOKENS = 2500
_COMPARED_TERMS = 200
# The lead over the next best message at which `discount_length` begins, and at which it is whole.
WORDS_LEAD = (0.2, 0.4)
MEANING_LEAD = (0.15, 0.35)
# BM25 divides by length too.
_DILUTED = ("words: bm25", "words nearby: window", "words in session: bm25", "words in session: best")
# The length signals of one passage.
_PASSAGE = {"length: words": math.log(30) / 5, "length: excess": 0.0, "length: cost": math.log(75 + HEADER_TOKENS)}


def second_round_signals(evidence: QueryEvidence, first: Floats, rows: Ints) -> Signals:
    """All the ranker's inputs. `first` is every row's first-round score, and `rows` the shortlist, best first."""
    lead = np.exp(first[rows[:LEADERS]] - first[rows[0]])
    whole = evidence.signals | _nearby_scores(evidence, first - first[rows[0]]) | _word_signals(evidence)
    signals = {name: values[rows] for name, values in whole.items()}
    signals |= _style_signals(evidence, rows) | _shared_words(evidence, rows, lead / lead.sum())
    if evidence.similarity:
        signals |= _meaning(evidence, rows, lead / lead.sum())
    return signals | {name: np.full(len(rows), value) for name, value in _question(evidence).items()}


def _nearby_scores(evidence: QueryEvidence, behind: Floats) -> Signals:
    table = evidence.table
    standing = np.exp(np.minimum(behind, 0) / 2)
    previous, following = table.beside(standing, table.previous), table.beside(standing, table.next)
    return {
        "other hits: previous": previous,
        "other hits: next": following,
        "other hits: second previous": table.beside(previous, table.previous),
        "other hits: second next": table.beside(following, table.next),
        "other hits: best in session": table.best_in_block(standing),
        "other hits: against best in session": standing / (table.best_in_block(standing) + 1e-9),
    }


def _word_signals(evidence: QueryEvidence) -> Signals:
    table, matches = evidence.table, evidence.matches
    before = table.beside(matches.counts, table.previous)
    earlier = np.cumsum(matches.counts, axis=0) - matches.counts
    first_mention = (matches.counts > 0) & (earlier - earlier[table.block_starts][table.block_of] < 0.1)
    passage = matches.best_passage()
    named = evidence.signals["author: named"]
    spoken_names = [term_hash(term) for name in evidence.question.names for term in main_terms(name)[-1:]]
    places, _ = find(distinct(np.array(spoken_names, np.uint32)), table.terms)
    mentions = np.zeros(table.size, np.bool_)
    mentions[np.searchsorted(table.term_ends, places, "right")] = True
    return {
        "words: best passage": share_of_best(passage),
        "words: passage coverage": passage,
        "words: lead": _lead(passage),
        "words: close together": share_of_best(matches.nearness(), 1),
        "words: rarest": share_of_best((np.minimum(matches.counts, 1) * matches.weights).max(axis=1, initial=0)),
        "words: first in session": matches.coverage(first_mention.astype(np.float32)),
        "words nearby: coverage": matches.coverage(evidence.window),
        "words nearby: with previous": matches.coverage(matches.counts + before),
        "author: mentioned": mentions,
        "author: present": table.best_in_block(named),
        "author: another": ~named & named.any(),
        "date: weeks around": evidence.dated(7 * DAY, 30 * DAY),
    }


def _lead(values: Floats) -> Floats:
    """For the one best row, how far it is ahead of the next; zero for the others."""
    return np.maximum(values - (np.partition(values, -2)[-2] if len(values) > 1 else 0), 0)


def _style_signals(evidence: QueryEvidence, rows: Ints) -> Signals:
    """How a message is written, whatever it is about: news is told in the first person, with times and numbers."""
    table = evidence.table
    previous, following = table.previous[rows], table.next[rows]
    return {
        **{
            f"manner: {column}": np.log1p(np.minimum(table[column][rows], 8))
            for column in ("speaker_words", "listener_words", "time_words", "numbers", "capitalised", "questions")
        },
        "length: cost": np.log(evidence.tokens[rows] + HEADER_TOKENS),
        "length: document": table["tokens"][rows] > DOCUMENT_TOKENS,
        "manner: ends asking": table["ends_asking"][rows],
        "manner: answers": table.beside(np.minimum(table["questions"], 1), previous),
        "manner: is answered": table.beside(np.minimum(table["questions"], 1), following),
        "manner: opens": previous == table.size,
        "manner: place": np.log1p(rows - table.block_starts[table.block_of[rows]]) / 3,
    }


def _shared_words(evidence: QueryEvidence, rows: Ints, lead: Floats) -> Signals:
    """Likeness to the leaders in words that are rare on the shortlist, and how much rare matter a message holds."""
    table = evidence.table
    counts = np.minimum(table.term_counts[rows] - table["summary_terms"][rows], _COMPARED_TERMS)
    terms = table.terms[ranges((table.term_ends - table.term_counts)[rows], counts)].astype(np.int64)
    pairs = distinct(terms << 16 | np.repeat(np.arange(len(rows)), counts))
    holder, term = pairs & 0xFFFF, np.cumsum(np.diff(pairs >> 16, prepend=-1) != 0) - 1
    rarity = np.log((len(rows) + 1) / np.bincount(term))[term]
    size = np.sqrt(np.bincount(holder, rarity**2, len(rows))) + 1
    led = rarity / size[holder] * np.pad(lead, (0, len(rows) - len(lead)))[holder]
    likeness = np.bincount(holder, (np.bincount(term, led)[term] - led) * rarity, len(rows)) / size
    return {
        "other hits: shared words": share_of_best(likeness, 0.02),
        "manner: rare words": np.bincount(holder, rarity, len(rows)) / (np.bincount(holder, None, len(rows)) + 3) / 3,
    }


def _meaning(evidence: QueryEvidence, rows: Ints, lead: Floats) -> Signals:
    similarity = evidence.similarity
    assert similarity
    embedded = similarity.embedded[rows]
    vectors = similarity.vectors[similarity.vector_row[rows]].astype(np.float32) * embedded[:, None]
    # What the whole shortlist has in common says nothing.
    vectors -= vectors.sum(axis=0) / max(embedded.sum(), 1) * embedded[:, None]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9
    to_leaders = product(vectors, vectors[: len(lead)].T)
    np.fill_diagonal(to_leaders, 0)
    own = evidence.signals["meaning: best passage"]
    top = max(float(similarity.best.max()), 1e-9)
    return {
        "meaning: absolute": own[rows] * top,
        "meaning: lead": _lead(own)[rows],
        "meaning: all passages": np.where(embedded, similarity.mean[rows] / top, own[rows]),
        "meaning: against session": (own - evidence.signals["meaning in session: best"])[rows],
        "other hits: shared meaning": product(to_leaders, lead),
        "other hits: closest leader": to_leaders.max(axis=1),
    }


def _question(evidence: QueryEvidence) -> dict[str, float]:
    """Signals of the question alone. They let the others count differently for different kinds of question."""
    question = evidence.question
    terms = set(main_terms(question.text))
    return {
        "question: worded": question.is_sentence,
        "question: clues": math.log1p(min(sum(clause.weight for clause in question.clauses), 12)) / 2,
        "question: best coverage": float(evidence.signals["words: coverage"].max()),
        "question: asks when": not terms.isdisjoint(languages.ASKS_WHEN),
        "question: asks amount": not terms.isdisjoint(languages.ASKS_AMOUNT),
        "question: to the listener": not terms.isdisjoint(languages.LISTENER),
    }


def discount_length(signals: Signals) -> Signals:
    """Count a clear leader as only as long as the passage that will be shown.

    The network has learnt that long messages are costly and seldom the evidence. Left alone, it would put any short
    message that shares a word above a fact that only one long message holds.
    """
    discount = np.interp(signals["words: lead"], WORDS_LEAD, (0, 1))
    signals = signals | {name: np.maximum(signals[name], discount) for name in _DILUTED}
    if (lead := signals.get("meaning: lead")) is not None:
        # A pasted document is never read whole, so for it any lead is enough.
        pasted = (lead > 0) & signals["length: document"]
        discount = np.maximum.reduce([discount, np.interp(lead, MEANING_LEAD, (0, 1)), pasted])
    return signals | {
        name: signals[name] - discount * np.maximum(signals[name] - most, 0) for name, most in _PASSAGE.items()
    }
