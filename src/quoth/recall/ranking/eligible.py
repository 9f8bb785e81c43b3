"""Which rows may be hits at all. Ranking orders anything it is given, so this is what keeps noise out."""

import numpy as np

from quoth.recall.arrays import Bools
from quoth.recall.ranking.signals import Evidence
from quoth.recall.text.terms import is_unspaced

# How close in meaning a message must be with no word in common; and once something else in the space has matched.
CLOSE = 0.3
RELATED = 0.12
# The share of the question's weight that a tool record must hold, unless it holds its rarest word.
TOOL_COVERAGE = 0.6
# With no more than this share of a question's words in the space, a match is taken for chance.
STRAY = 1 / 3


def eligible(evidence: Evidence) -> Bools:
    question, table, matches = evidence.question, evidence.table, evidence.matches
    if question.phrases:
        each = matches.counts[:, [clue.is_phrase for clue in question.clues]] > 0
        return np.asarray(each.all(axis=1) if question.needs_every_phrase else each.any(axis=1))
    if not question.has_topic:
        return np.asarray(evidence.signals["author: named"] & (evidence.signals["date: around"] > 0) & ~table.is_tool)
    telling = [clue.telling for clue in question.clues]
    by_words = matches.holding(telling) | _holds_all_parts(evidence)
    speech = by_words | _close(evidence) | (question.only_names & evidence.signals["author: named"])
    if question.is_worded and speech.any():
        speech |= evidence.signals["author: named"]
        if not missing_words(evidence):
            # The answer to a question often stands beside its words, and shares none of them.
            speech |= evidence.window[:, telling].any(axis=1) | _close(evidence, RELATED)
        then = evidence.signals["date: around"] > 0
        speech |= then & ~(then & speech).any()
    if not table.is_tool.any():
        return np.asarray(speech)
    covered = evidence.signals["words: coverage"] >= TOOL_COVERAGE
    return np.where(table.is_tool, (by_words & covered) | _holds_rarest(evidence) | names_record(evidence), speech)


def missing_words(evidence: Evidence) -> list[str]:
    """A question's words that no message holds, if those are most of it and nothing is close in meaning either."""
    question = evidence.question
    topic = [
        (clue.word, bool(weight or clue.frequency))
        for clue, weight in zip(question.clues, evidence.matches.weights.tolist(), strict=True)
        if clue.telling and not clue.run and not is_unspaced(clue.word)
    ]
    missing = [word for word, held in topic if not held]
    is_stray = question.is_worded and len(topic) - len(missing) <= STRAY * len(topic)
    return missing if is_stray and not question.phrases and not _close(evidence).any() else []


def misses_period(evidence: Evidence) -> bool:
    """Whether a question about a period has just one topic word, and nothing of that time matches it."""
    question = evidence.question
    telling = [clue.telling for clue in question.clues]
    if not (question.is_worded and question.periods) or question.phrases or sum(telling) != 1:
        return False
    matching = evidence.matches.holding(telling) | _close(evidence)
    return not (matching & (evidence.signals["date: around"] > 0)).any()


def names_record(evidence: Evidence) -> Bools:
    """The rows that hold an identifier of the question, or a word of it that only tool records hold."""
    clues, matches = evidence.question.clues, evidence.matches
    said = np.flatnonzero(matches.counts[~evidence.table.is_tool].any(axis=0)).tolist()
    return matches.holding([clue.identifier or (clue.telling and at not in said) for at, clue in enumerate(clues)])


def _holds_rarest(evidence: Evidence) -> Bools:
    weights = evidence.matches.weights * [clue.telling for clue in evidence.question.clues]
    return evidence.matches.holding(((weights > 0) & (weights == weights.max())).tolist())


def _close(evidence: Evidence, least: float = CLOSE) -> Bools:
    question = evidence.question
    # An identifier means itself, whatever it resembles.
    only_identifiers = all(
        clue.identifier or clue.is_piece or any(map(str.isdigit, clue.word)) for clue in question.clues if clue.telling
    )
    if not evidence.closeness or only_identifiers:
        return np.zeros(evidence.table.size, np.bool_)
    return evidence.closeness.best >= least


def _holds_all_parts(evidence: Evidence) -> Bools:
    """`getUserById` finds "get the user by id", but not every message about a user."""
    parts = [not clue.word for clue in evidence.question.clues]
    return np.asarray((evidence.matches.counts[:, parts] > 0).all(axis=1) & (sum(parts) > 1))
