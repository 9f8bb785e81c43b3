"""The ranker of coding sessions: a weighted sum of each passage's signals.

`passage_weights.json` is written by `bench/fit_passages.py`. It holds weights for words only, and with vectors.
A signal's name starts with its group, which is what an explanation shows.
"""

import json
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from quoth.search.arrays import Bools, Floats, Ints, best, distinct, find, product, ranges, share_of_best
from quoth.search.genres import Genre
from quoth.search.ranking.evidence import QueryEvidence, Signals
from quoth.search.ranking.passage_table import PassageTable, best_in, totals
from quoth.search.words.packed_blocks import ENDS_ASKING, HAS_CODE, term_hash
from quoth.text import languages
from quoth.text.terms import main_terms

WEIGHTS_FILE = Path(__file__).with_name("passage_weights.json")
SHORTLIST = 300
# How many of the first round's best passages the others are compared with.
_LEADERS = 20
# A passage's surroundings, in passages of prose: close by on both sides, and leading up to it.
_NEAR, _BEFORE = 2, 6
# A command that was run this often is the usual way.
_USUAL = 8
_LOOKUP_WORDS = 4

_FIRST_ROUND = {
    "words: bm25": 2.5,
    "words: message": 1.0,
    "words nearby: window": 1.5,
    "words in exchange: bm25": 1.5,
    "words in session: bm25": 0.7,
    "words in session: best": 0.7,
    "meaning: passage": 3.0,
    "meaning in exchange: best": 2.0,
    "kind: prose": 1.0,
    "author: named": 2.5,
    "date: around": 3.0,
    "asked for: usual command": 4.0,
}
# These are not fitted, because labelled questions seldom look an identifier up, or name an author or a date.
# They also seldom ask for an everyday command, which the narration of every session names.
FIXED = {
    "words: keywords": 3.0,
    "words: identifier": 2.0,
    "author: named": 2.5,
    "date: around": 2.5,
    "date: inside": 1.0,
    "asked for: usual command": 3.0,
    "asked for: no narration": -4.0,
}


class PassageRanking(NamedTuple):
    """A shortlist of passages, in no order."""

    passages: Ints
    # Each signal's part in each score.
    parts: Signals
    scores: Floats


class PassageEvidence:
    """The signals that are cheap enough to compute for every passage."""

    def __init__(self, evidence: QueryEvidence) -> None:
        self.messages = evidence
        self.table = table = PassageTable(evidence.table)
        self.counts = table.counts(evidence.matches)
        # Each passage's counts together with those of the prose close by.
        self.window = self.counts + self._around(_NEAR, _NEAR)
        self.similarity = np.zeros(table.size, np.float32)
        self.signals = self._words() | {"kind: prose": table.is_prose}
        self.asks_how = not languages.ASKS_HOW.isdisjoint(main_terms(evidence.question.text))
        self.signals["asked for: usual command"] = self._usual_commands() if self.asks_how else 0 * self.similarity
        for name in ("author: named", "date: around", "date: inside"):
            self.signals[name] = evidence.signals[name][table.row]
        if evidence.similarity:
            self.signals |= self._meaning()

    def _words(self) -> Signals:
        table, matches, counts = self.table, self.messages.matches, self.counts
        lengths = table.main_terms.astype(np.float32) + 1
        own, coverage = share_of_best(matches.bm25(counts, lengths)), matches.coverage(counts)

        def together(group: Ints) -> Floats:
            return share_of_best(matches.bm25(totals(counts, group), totals(lengths, group)))[group]

        return {
            "words: bm25": own,
            "words: coverage": coverage,
            "words: message": self.messages.signals["words: coverage"][table.row],
            "words nearby: window": matches.coverage(self.window),
            "words nearby: before": matches.coverage(self._around(_BEFORE, -1)),
            "words in exchange: bm25": together(table.exchange),
            "words in exchange: best": best_in(own, table.exchange),
            "words in session: bm25": together(table.session),
            "words in session: best": best_in(own, table.session),
        }

    def _usual_commands(self) -> Floats:
        """How well each command that worked fits, with the narration that announced it, and how often it was run so."""
        table = self.table
        places = np.flatnonzero(table.is_genre(Genre.COMMAND) & (table.number == 0))
        announced = table.is_narration()[places - 1] & (table.row[places - 1] == table.row[places] - 1)
        fit = self.messages.matches.coverage(self.counts[places] + self.counts[places - 1] * announced[:, None]) ** 2
        _, same = np.unique(table.messages["digest"][table.row[places]], return_inverse=True)
        usual = np.zeros(table.size, np.float32)
        usual[places] = (
            fit * (0.3 + 0.7 * np.log1p(np.minimum(np.bincount(same, fit), _USUAL)) / np.log1p(_USUAL))[same]
        )
        return usual

    def _around(self, before: int, after: int) -> Floats:
        """For each passage, the counts of the prose around it in its session."""
        table = self.table
        prose = np.flatnonzero(table.is_prose)
        running = np.cumsum(np.pad(self.counts[prose], ((1, 0), (0, 0))), axis=0)
        at: Ints = np.cumsum(table.is_prose) - table.is_prose
        bounds = np.searchsorted(table.session[prose], np.arange(table.session[-1] + 2))
        low = np.maximum(at - before, bounds[table.session])
        high = np.minimum(at + after + 1, bounds[table.session + 1])
        return np.asarray(running[high] - running[low], np.float32)

    def _meaning(self) -> Signals:
        table, similarity = self.table, self.messages.similarity
        assert similarity
        # Narration has a vector only if it was embedded before its call came, which must not change its rank.
        embedded = similarity.embedded[table.row] & ~table.is_narration()
        self.similarity[embedded] = similarity.of_passages(table.row[embedded], table.number[embedded])
        known = share_of_best(self.similarity, 0.25)
        # With no vector, a passage is taken to be as close in meaning as its words suggest.
        own = np.where(embedded, known, 0.3 + 0.5 * self.signals["words: bm25"]).astype(np.float32)
        return {
            "meaning: passage": own,
            "meaning in exchange: best": best_in(own, table.exchange),
            "meaning in session: best": best_in(own, table.session),
        }


def shortlist(evidence: PassageEvidence, allowed: Bools, count: int) -> tuple[Ints, Floats]:
    """The best passages of the first round with their scores, best first. Copies in one session take one place."""
    table, signals = evidence.table, evidence.signals
    first = sum(np.float32(weight) * signals[name] for name, weight in _FIRST_ROUND.items() if name in signals)
    assert isinstance(first, np.ndarray)
    places = np.flatnonzero(allowed)
    places = places[best(first[places], 8 * count)]
    digests = table.messages["digest"][table.row[places]]
    copies = digests + (table.number[places] << 32 | table.session[places]).astype(np.uint64)
    places = places[np.sort(np.unique(copies, return_index=True)[1])[:count]]
    return places, first[places]


def second_round_signals(evidence: PassageEvidence, places: Ints, first: Floats) -> Signals:
    """All the signals of a shortlist that is sorted best first."""
    table, question = evidence.table, evidence.messages.question
    signals = {name: values[places] for name, values in evidence.signals.items()}
    counts = table.main_terms[places]
    terms = table.messages.terms[ranges(table.main_end[places] - counts, counts)]
    holder = np.repeat(np.arange(len(places)), counts)

    def says(cues: Iterable[str]) -> Bools:
        return np.bincount(holder[find(_hashes(frozenset(cues)), terms)[0]], minlength=len(places)) > 0

    def is_genre(*genres: Genre) -> Bools:
        return table.is_genre(*genres)[places]

    asked = set(main_terms(question.text))
    asks_how = evidence.asks_how
    # "Evict by age" has a stop word, and is no question.
    is_lookup = not question.is_sentence or (len(asked) <= _LOOKUP_WORDS and "?" not in question.text and not asks_how)
    times = table.messages["time"][table.row[places]]
    recency = np.searchsorted(np.sort(times), times) / len(places)
    is_narration, has_code = table.is_narration()[places], table.flags[places] & HAS_CODE > 0
    identifiers = np.array([clause.identifier for clause in question.clauses], np.bool_)
    identified = (evidence.counts[places][:, identifiers] > 0).sum(axis=1) / max(identifiers.sum(), 1)
    exchange_lengths = np.bincount(table.exchange, table.end - table.start)
    return signals | {
        "words: keywords": signals["words: coverage"] * is_lookup,
        "words: identifier": identified * is_lookup,
        "other hits: shared words": _likeness(evidence, terms, holder, first),
        "length: passage": np.log(table.end[places] - table.start[places] + 20) / 2,
        "length: message": np.log1p(table.message_length[places]) / 4,
        "length: exchange": np.log1p(exchange_lengths[table.exchange[places]]) / 4,
        "date: newer": recency,
        "kind: prompt": is_genre(Genre.PROMPT),
        "kind: correction": table.is_correction()[places],
        "kind: conclusion": is_genre(Genre.REPLY) & (table.genre_beside(1)[places] < Genre.COMMAND),
        "kind: narration": is_narration,
        "kind: summary": is_genre(Genre.SUMMARY),
        "kind: report": is_genre(Genre.REPORT),
        "kind: command": is_genre(Genre.COMMAND),
        "kind: failed": is_genre(Genre.FAILED_CALL, Genre.STOPPED_CALL),
        "manner: opens": table.number[places] == 0,
        "manner: announces": says(languages.ANNOUNCES),
        "manner: ends asking": table.flags[places] & ENDS_ASKING > 0,
        "manner: demands": says(languages.DEMANDS),
        "asked for: reason": says(languages.GIVES_REASON) & bool(asked & languages.ASKS_WHY),
        "asked for: fix": says(languages.TELLS_FIX) & bool(asked & languages.ASKS_FIX),
        "asked for: command": (is_genre(Genre.COMMAND) + 0.5 * has_code) * asks_how,
        "asked for: no narration": asks_how & is_narration,
        "asked for: place": has_code & bool(asked & languages.ASKS_WHERE),
        "asked for: latest": recency * bool(asked & languages.ASKS_LATEST),
        "asked for: wish": is_genre(Genre.PROMPT) & bool(asked & languages.ASKS_WISH),
    }


@cache
def _hashes(terms: frozenset[str]) -> Ints:
    return distinct(np.array([term_hash(term) for term in terms], np.uint32))


def _likeness(evidence: PassageEvidence, terms: Ints, holder: Ints, first: Floats) -> Floats:
    """How much each passage shares with the leaders, in words that are rare on the shortlist and were not asked for.

    An answer is usually told more than once, in words that the question lacks.
    """
    asked = frozenset(term for clause in evidence.messages.question.clauses for term in clause.forms)
    is_new = ~np.isin(terms, [term_hash(term) for term in asked])
    pairs = distinct(terms[is_new].astype(np.int64) << 16 | holder[is_new])
    holder, term = pairs & 0xFFFF, np.cumsum(np.diff(pairs >> 16, prepend=-1) != 0) - 1
    rarity = np.log((len(first) + 1) / np.bincount(term))[term]
    size = np.sqrt(np.bincount(holder, rarity**2, len(first))) + 3
    lead = np.exp(first - first[0]) * (np.arange(len(first)) < _LEADERS)
    led = rarity / size[holder] * (lead / lead.sum())[holder]
    return share_of_best(np.bincount(holder, (np.bincount(term, led)[term] - led) * rarity, len(first)) / size, 0.02)


@cache
def shipped(with_vectors: bool) -> dict[str, float]:
    return dict(json.loads(WEIGHTS_FILE.read_bytes())["vectors" if with_vectors else "words"]) | FIXED


def rank_passages(evidence: PassageEvidence, allowed: Bools, limit: int) -> PassageRanking:
    """Score the best of the allowed passages."""
    places, first = shortlist(evidence, allowed, min(max(SHORTLIST, 4 * limit), 0xFFFF))
    signals = second_round_signals(evidence, places, first)
    weights = shipped(evidence.messages.similarity is not None)
    parts = {name: weight * signals[name].astype(np.float32) for name, weight in weights.items()}
    return PassageRanking(places, parts, product(np.array([*parts.values()]).T, np.ones(len(parts), np.float32)))
