"""Which rows may be hits at all. Ranking orders anything it is given, so this is what keeps noise out."""

import numpy as np

from quoth.recall.arrays import Bools
from quoth.recall.ranking.signals import Evidence

# How close in meaning a message must be with no word in common; and once something else in the space has matched.
CLOSE = 0.3
CLOSE_FOR_KEYWORDS = 0.36
RELATED = 0.12
# The share of the question's weight that a tool record must hold, unless it holds one of its identifiers.
TOOL_COVERAGE = 0.6


def eligible(evidence: Evidence) -> Bools:
    question, table, matches = evidence.question, evidence.table, evidence.matches
    if question.phrases:
        each = matches.counts[:, [clue.is_phrase for clue in question.clues]] > 0
        return np.asarray(each.all(axis=1) if question.needs_every_phrase else each.any(axis=1))
    if not question.has_topic:
        return np.asarray(evidence.signals["author: named"] & (evidence.signals["date: around"] > 0) & ~table.is_tool)
    telling = [clue.telling for clue in question.clues]
    by_words = matches.holding(telling) | _holds_all_parts(evidence)
    speech = by_words | (question.only_names & evidence.signals["author: named"])
    # An identifier means itself, whatever it resembles.
    only_identifiers = all(
        clue.identifier or any(map(str.isdigit, clue.word)) for clue in question.clues if clue.telling
    )
    if evidence.closeness and not only_identifiers:
        speech |= evidence.closeness.best >= (CLOSE if question.is_worded else CLOSE_FOR_KEYWORDS)
    if question.is_worded and speech.any():
        # The answer to a question often stands beside its words, and shares none of them.
        speech |= evidence.window[:, telling].any(axis=1)
        speech |= evidence.signals["author: named"]
        then = evidence.signals["date: around"] > 0
        speech |= then & ~(then & speech).any()
        if evidence.closeness and not only_identifiers:
            speech |= evidence.closeness.best >= RELATED
    covered = evidence.signals["words: coverage"] >= TOOL_COVERAGE
    return np.where(table.is_tool, (by_words & covered) | names_identifier(evidence), speech)


def names_identifier(evidence: Evidence) -> Bools:
    return evidence.matches.holding([clue.identifier for clue in evidence.question.clues])


def _holds_all_parts(evidence: Evidence) -> Bools:
    """`getUserById` finds "get the user by id", but not every message about a user."""
    parts = [not clue.word for clue in evidence.question.clues]
    return np.asarray((evidence.matches.counts[:, parts] > 0).all(axis=1) & (sum(parts) > 1))
