"""The signals of each candidate message: cheap ones for every row, and costlier ones for the shortlist."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from quoth.search.question import Clue, Question
from quoth.search.table import Bools, CandidateTable, Floats, Ints, distinct, find, product, ranges, share_of_best
from quoth.search.words.cards import DAY, NAME_WORDS, term_hash
from quoth.text import languages
from quoth.text.terms import main_terms

if TYPE_CHECKING:
    from quoth.search.vectors.index import Closeness


# Where a question's clues occur in a table, and the BM25 scores that follow.

SATURATION = 1.2
LENGTH_EFFECT = 0.6
PASSAGE_TERMS = 48
NEAR_TERMS = 3


class Matches:
    def __init__(self, table: CandidateTable, clues: Sequence[Clue], messages: int) -> None:
        self._table = table
        self._places, self._clues, shares = _occurrences(table, clues)
        self._rows = np.searchsorted(table.term_ends, self._places, side="right")
        cells = np.bincount(self._rows * len(clues) + self._clues, shares, table.size * len(clues))
        # How often each row holds each clue.
        self.counts: Floats = cells.astype(np.float32).reshape(table.size, len(clues))
        # With the whole space at hand the frequencies are exact; the index's still count what was replaced.
        frequency = np.count_nonzero(self.counts, axis=0)
        if table.size < messages:
            frequency = np.maximum(frequency, [clue.frequency for clue in clues])
        rarity = np.log1p((np.maximum(messages - frequency, 0) + 0.5) / (frequency + 0.5))
        self.weights: Floats = (rarity * [clue.weight for clue in clues] * (frequency > 0)).astype(np.float32)
        self.lengths: Floats = table["topic_words"].astype(np.float32) + 1

    def holding(self, chosen: Sequence[bool]) -> Bools:
        """The rows that hold any of the chosen clues."""
        return product(self.counts, np.array(chosen, np.float32)) > 0

    def in_row(self, row: int) -> tuple[Ints, Ints]:
        """For each occurrence in one row: its place among the row's terms, and its clue."""
        inside = self._rows == row
        return self._places[inside] - (self._table.term_ends[row] - self._table.term_counts[row]), self._clues[inside]

    def bm25(self, counts: Floats, lengths: Floats) -> Floats:
        damping = SATURATION * (1 - LENGTH_EFFECT + LENGTH_EFFECT * lengths / lengths.mean())
        return product(counts / (counts + damping[:, None]), self.weights)

    def coverage(self, counts: Floats) -> Floats:
        """The share of the question, by weight, that is there at all."""
        return product(np.minimum(counts, 1), self.weights / max(self.weights.sum(), 1e-9))

    def best_passage(self) -> Floats:
        """The coverage of the best stretch of each row. Unlike BM25, it does not mind how long the rest is."""
        table = self._table
        starts = (table.term_ends - table.term_counts)[self._rows]
        stretches = self._places - (self._places - starts) % PASSAGE_TERMS
        stretch, clue = np.divmod(distinct(stretches * len(self.weights) + self._clues), max(len(self.weights), 1))
        starts, which = np.unique(stretch, return_inverse=True)
        most = np.zeros(table.size)
        np.maximum.at(most, np.searchsorted(table.term_ends, starts, "right"), np.bincount(which, self.weights[clue]))
        return np.asarray(most / max(self.weights.sum(), 1e-9), np.float32)

    def nearness(self) -> Floats:
        """The weight of different clues that stand close together."""
        order = np.argsort(self._places, kind="stable")
        places, clues, rows = self._places[order], self._clues[order], self._rows[order]
        near = (np.diff(places) <= NEAR_TERMS) & (np.diff(clues) != 0) & (np.diff(rows) == 0)
        weights = np.minimum(self.weights[clues[1:]], self.weights[clues[:-1]])
        return np.log1p(np.bincount(rows[1:][near], weights[near], self._table.size)).astype(np.float32)


def _occurrences(table: CandidateTable, clues: Sequence[Clue]) -> tuple[Ints, Ints, Floats]:
    """For each occurrence: its place among the table's terms, its clue, and the share that its form counts."""
    forms = sorted(
        (share, term_hash(term), number) for number, clue in enumerate(clues) for term, share in clue.forms.items()
    )
    # A term that is a form of two clues counts for the one that it is closest to.
    by_hash = dict(sorted({hashed: (number, share) for share, hashed, number in forms}.items()))
    places, which = find(np.array(list(by_hash), np.uint32), table.terms)
    owners = np.array([number for number, _ in by_hash.values()], np.intp)
    shares = np.array([share for _, share in by_hash.values()], np.float32)
    parts = [(places, owners[which], shares[which])]
    for number, clue in enumerate(clues):
        if clue.run:
            starts = _run_starts(table, clue.run)
            parts.append((starts, np.full(len(starts), number), np.ones(len(starts), np.float32)))
    all_places, all_clues, all_shares = map(np.concatenate, zip(*parts, strict=True))
    return all_places, all_clues, all_shares


def _run_starts(table: CandidateTable, run: Sequence[str]) -> Ints:
    starts = np.flatnonzero(table.terms == term_hash(run[0]))
    starts = starts[starts + len(run) <= table.term_ends[np.searchsorted(table.term_ends, starts, "right")]]
    for offset, term in enumerate(run[1:], 1):
        starts = starts[table.terms[starts + offset] == term_hash(term)]
    return starts


# The signals that are cheap enough to compute for every row of a table. They decide the shortlist.
# A signal's name starts with its group, which is what an explanation shows.

Signals = dict[str, NDArray[Any]]

# Past this a message is shown by its best passage, so being longer costs the reader nothing more.
LONGEST_TOKENS = 800
OTHER_YEAR = 0.8
# Below this, the closest message is not close, and is not scaled up as if it were.
WEAK_CLOSENESS = 0.25


class QueryEvidence:
    """All that is known of one table for one question."""

    def __init__(self, table: CandidateTable, question: Question, messages: int, closeness: "Closeness | None") -> None:
        self.table = table
        self.question = question
        self.matches = Matches(table, question.clues, messages)
        self.closeness = closeness if closeness and closeness.embedded.any() else None
        self.tokens = np.minimum(table["tokens"], LONGEST_TOKENS).astype(np.float32)
        # Each row's counts together with those of two messages either side.
        self.window = self._with_neighbours(self.matches.counts)
        self.signals: Signals = self._words() | self._circumstances()
        if self.closeness:
            self.signals |= self._meaning(self.closeness)

    def _with_neighbours(self, values: Floats) -> Floats:
        total = values
        for side in (self.table.previous, self.table.next):
            total = total + self.table.beside(values + self.table.beside(values, side), side)
        return total

    def _words(self) -> Signals:
        table, matches = self.table, self.matches
        own = share_of_best(matches.bm25(matches.counts, matches.lengths))
        previous, following = table.beside(own, table.previous), table.beside(own, table.next)
        block_counts = np.add.reduceat(matches.counts, table.block_starts)
        block = matches.bm25(block_counts, np.add.reduceat(matches.lengths, table.block_starts))
        return {
            "words: bm25": own,
            "words: coverage": matches.coverage(matches.counts),
            "words nearby: window": share_of_best(matches.bm25(self.window, self._with_neighbours(matches.lengths))),
            "words nearby: previous": previous,
            "words nearby: next": following,
            "words nearby: second previous": table.beside(previous, table.previous),
            "words nearby: second next": table.beside(following, table.next),
            "words in session: bm25": share_of_best(block)[table.block_of],
            "words in session: best": table.best_in_block(own),
        }

    def _circumstances(self) -> Signals:
        return {
            "author: named": self._named(),
            "date: around": self.dated(DAY, 7 * DAY),
            "date: inside": self.dated(0, 0),
            "length: words": np.log(np.minimum(self.matches.lengths, LONGEST_TOKENS / 2)) / 5,
            "length: excess": np.maximum(0, np.log((self.tokens + 1) / 100)),
            "role: assistant": self.table.is_role("assistant"),
        }

    def _meaning(self, closeness: "Closeness") -> Signals:
        table = self.table
        own = share_of_best(closeness.best, WEAK_CLOSENESS)
        if not closeness.embedded.all():
            # With no vector yet, a message is taken to be as close in meaning as its words suggest.
            usual = float(own[closeness.embedded].mean())
            own = np.where(closeness.embedded, own, usual + (1 - usual) * self.signals["words: bm25"])
        return {
            "meaning: best passage": own,
            "meaning nearby: previous": table.beside(own, table.previous),
            "meaning nearby: next": table.beside(own, table.next),
            "meaning in session: best": table.best_in_block(own),
        }

    def _named(self) -> Bools:
        table, question = self.table, self.question
        named = question.names_owner & table.is_role("user")
        if question.handles:
            named |= table.is_in("handle", question.handles)
        if not question.names:
            return named
        hashes = np.array([term_hash(name) for name in question.names], np.uint32)
        name_words = np.stack([table[f"name{number}"] for number in range(NAME_WORDS)])
        shared = np.isin(name_words, hashes).sum(axis=0)
        # "Ana Ruiz" does not name Ana Silva; "Ana Ruiz and Ben" names both.
        fits = (shared == shared.max()) | (shared == np.count_nonzero(name_words, axis=0))
        if question.namesakes:
            fits &= ~table.is_in("handle", question.namesakes)
        return np.asarray(named | ((shared > 0) & fits))

    def dated(self, before: int, after: int) -> Floats:
        """Written in a period that the question names, or this long before or after it."""
        found = np.zeros(self.table.size, np.float32)
        if self.question.periods:
            time = np.ascontiguousarray(self.table["time"])
            for start, end, meant in sorted(self.question.periods, key=lambda period: period.meant):
                found[(time >= start - before) & (time < end + after)] = 1 if meant else OTHER_YEAR
        return found


# A closer look at the shortlist: signals that cost more, or that depend on what the first round found.

# How many of the first round's best messages the others are compared with.
LEADERS = 8
# What showing a hit costs besides its text.
HEADER_TOKENS = 10
DOCUMENT_TOKENS = 2500
_COMPARED_TERMS = 200


def closer_look(evidence: QueryEvidence, first: Floats, rows: Ints) -> Signals:
    """`first` is every row's score in the first round, and `rows` the shortlist, best first."""
    lead = np.exp(first[rows[:LEADERS]] - first[rows[0]])
    whole = evidence.signals | _standing(evidence, first - first[rows[0]]) | _wording(evidence)
    signals = {name: values[rows] for name, values in whole.items()}
    signals |= _manner(evidence, rows) | _shared_words(evidence, rows, lead / lead.sum())
    if evidence.closeness:
        signals |= _meaning(evidence, rows, lead / lead.sum())
    return signals | {name: np.full(len(rows), value) for name, value in _question(evidence).items()}


def _standing(evidence: QueryEvidence, behind: Floats) -> Signals:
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


def _wording(evidence: QueryEvidence) -> Signals:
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


def _manner(evidence: QueryEvidence, rows: Ints) -> Signals:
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
    closeness = evidence.closeness
    assert closeness
    embedded = closeness.embedded[rows]
    vectors = closeness.vectors[closeness.vector_row[rows]].astype(np.float32) * embedded[:, None]
    # What the whole shortlist has in common says nothing.
    vectors -= vectors.sum(axis=0) / max(embedded.sum(), 1) * embedded[:, None]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9
    to_leaders = product(vectors, vectors[: len(lead)].T)
    np.fill_diagonal(to_leaders, 0)
    own = evidence.signals["meaning: best passage"]
    top = max(float(closeness.best.max()), 1e-9)
    return {
        "meaning: absolute": own[rows] * top,
        "meaning: lead": _lead(own)[rows],
        "meaning: all passages": np.where(embedded, closeness.mean[rows] / top, own[rows]),
        "meaning: against session": (own - evidence.signals["meaning in session: best"])[rows],
        "other hits: shared meaning": product(to_leaders, lead),
        "other hits: closest leader": to_leaders.max(axis=1),
    }


def _question(evidence: QueryEvidence) -> dict[str, float]:
    """The same for every row. They let the other signals count differently for different kinds of question."""
    question = evidence.question
    terms = set(main_terms(question.text))
    return {
        "question: worded": question.is_worded,
        "question: clues": math.log1p(min(sum(clue.weight for clue in question.clues), 12)) / 2,
        "question: best coverage": float(evidence.signals["words: coverage"].max()),
        "question: asks when": not terms.isdisjoint(languages.ASKS_WHEN),
        "question: asks amount": not terms.isdisjoint(languages.ASKS_AMOUNT),
        "question: to the listener": not terms.isdisjoint(languages.LISTENER),
    }


# Length counts against a message, except for the one that plainly holds the answer.
# The network has learnt that long messages are costly and seldom the evidence. Left alone, it would put any short
# message that shares a word above a fact that only one long message holds.

# The lead over the next best message at which the excuse begins, and at which it is whole.
WORDS_LEAD = (0.2, 0.4)
MEANING_LEAD = (0.15, 0.35)
# BM25 divides by length too.
_DILUTED = ("words: bm25", "words nearby: window", "words in session: bm25", "words in session: best")
# The length signals of one passage.
_PASSAGE = {"length: words": math.log(30) / 5, "length: excess": 0.0, "length: cost": math.log(75 + HEADER_TOKENS)}


def excuse_length(signals: Signals) -> Signals:
    """The same signals, with a clear leader counted as only as long as the passage that will be shown."""
    excuse = np.interp(signals["words: lead"], WORDS_LEAD, (0, 1))
    signals = signals | {name: np.maximum(signals[name], excuse) for name in _DILUTED}
    if (lead := signals.get("meaning: lead")) is not None:
        # A pasted document is never read whole, so for it any lead is enough.
        pasted = (lead > 0) & signals["length: document"]
        excuse = np.maximum.reduce([excuse, np.interp(lead, MEANING_LEAD, (0, 1)), pasted])
    return signals | {
        name: signals[name] - excuse * np.maximum(signals[name] - most, 0) for name, most in _PASSAGE.items()
    }
