"""How much of a question the hits account for, on a scale that is the same for both rankers and for every search."""

from dataclasses import replace
from heapq import merge

import numpy as np

from quoth.core.hits import Hit
from quoth.search.arrays import Floats
from quoth.search.ranking.evidence import QueryEvidence
from quoth.search.selection import RowHits
from quoth.text.terms import is_unspaced

# What is reached by nearly every question that has an answer in a large space: by words only, and with vectors.
_ANSWERABLE = (0.45, 0.97)
_BY_WORDS_ALONE = 0.7
_LARGE_SPACE = 30_000
# With less support than this, the question is on a subject that the space does not have.
UNRELATED = 0.75


def support(evidence: QueryEvidence, counts: Floats, messages: int) -> float:
    """How well the best place fits a question. Under 1, an answer is unlikely.

    `counts` are those of each place together with its surroundings, and `messages` is the size of the space.
    """
    question = evidence.question
    topic = [clause for clause in question.clauses if clause.is_topic]
    # Keywords need not stand together, and the pairs of an unspaced script are mostly no words.
    if not question.is_sentence or question.phrases or not topic or any(is_unspaced(each.word) for each in topic):
        return 1
    weights = evidence.matches.weights[is_topic := [clause.is_topic for clause in question.clauses]]
    # A word that no message holds has no weight in ranking. Here it weighs as the rarest.
    missing = np.log1p(messages) * sum(clause.weight for clause, held in zip(topic, weights, strict=True) if not held)
    words = float((np.minimum(counts[:, is_topic], 1) * weights).sum(axis=1).max() / (weights.sum() + missing))
    fit = words / _ANSWERABLE[0]
    if evidence.similarity:
        # The answer may have no vector yet, so words that stand together are enough.
        fit = max((words + float(evidence.similarity.best.max())) / _ANSWERABLE[1], words / _BY_WORDS_ALONE)
    # In a smaller space, less fits by chance and more of a paraphrase's words are missing.
    return fit / float(np.clip(np.log1p(messages) / np.log(_LARGE_SPACE), 0.4, 1))


def relevance(evidence: QueryEvidence) -> Floats:
    """For each row: the share of the question's words in its best stretch, plus its closeness in meaning."""
    words = evidence.matches.best_passage() + 0.25 * evidence.signals["author: named"]
    return np.asarray(words + (evidence.similarity.best if evidence.similarity else 0), np.float32)


def merged(evidence: QueryEvidence, *rankings: RowHits) -> list[Hit]:
    """The hits of several rankers, whose scores do not compare, as one list. Each ranker's order is kept."""
    if len(filled := [hits for hits in rankings if hits]) < 2:
        return [hit for hits in filled for hit in hits.values()]
    by_row = relevance(evidence)
    # A ranker holds each hit to be at least as good as those after it.
    scores = [np.maximum.accumulate(by_row[list(hits)][::-1])[::-1].tolist() for hits in filled]
    rescored = (map(_rescored, hits.values(), each) for hits, each in zip(filled, scores, strict=True))
    return list(merge(*rescored, key=lambda hit: -hit.score))


def _rescored(hit: Hit, score: float) -> Hit:
    parts = hit.explanation and {**hit.explanation, "base": round(hit.explanation["base"] + score - hit.score, 2)}
    return replace(hit, score=round(score, 4), explanation=parts)
