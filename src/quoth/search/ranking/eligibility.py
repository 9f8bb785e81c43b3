"""Which candidates may be hits at all. The ranker orders anything that it is given, so this keeps noise out."""

import numpy as np

from quoth.search.arrays import Bools
from quoth.search.genres import Genre
from quoth.search.ranking.evidence import QueryEvidence
from quoth.search.ranking.passage_model import PassageEvidence
from quoth.text.terms import is_unspaced

# How close in meaning a message must be with no word in common; and once something else in the space has matched.
CLOSE = 0.3
RELATED = 0.12
# The share of the question's weight that a tool record must hold, unless it holds its rarest word.
TOOL_COVERAGE = 0.6
# With no more than this share of a question's words in the space, a match is taken for chance.
STRAY = 1 / 3


def eligible(evidence: QueryEvidence) -> Bools:
    """The rows that match well enough to be shown."""
    question, table, matches = evidence.question, evidence.table, evidence.matches
    if question.phrases:
        each = matches.counts[:, [clause.is_phrase for clause in question.clauses]] > 0
        return np.asarray(each.all(axis=1) if question.needs_every_phrase else each.any(axis=1))
    if not question.has_topic:
        return np.asarray(evidence.signals["author: named"] & (evidence.signals["date: around"] > 0) & ~table.is_tool)
    is_topic = [clause.is_topic for clause in question.clauses]
    by_words = matches.holding(is_topic) | _holds_all_parts(evidence)
    speech = by_words | _close(evidence) | (question.only_names & evidence.signals["author: named"])
    if question.is_sentence and speech.any():
        speech |= evidence.signals["author: named"]
        if not missing_words(evidence):
            # The answer to a question often stands beside its words, and shares none of them.
            speech |= evidence.window[:, is_topic].any(axis=1) | _close(evidence, RELATED)
        then = evidence.signals["date: around"] > 0
        speech |= then & ~(then & speech).any()
    if not table.is_tool.any():
        return np.asarray(speech)
    covered = evidence.signals["words: coverage"] >= TOOL_COVERAGE
    return np.where(table.is_tool, (by_words & covered) | _holds_rarest(evidence) | names_record(evidence), speech)


def eligible_passages(evidence: PassageEvidence, rows: Bools) -> Bools:
    """The passages that match well enough to be shown. `rows` are the messages that do."""
    question, table = evidence.messages.question, evidence.table
    holds = evidence.counts > 0
    if question.phrases:
        return rows[table.row] & holds[:, [clause.is_phrase for clause in question.clauses]].any(axis=1)
    if question.is_sentence and question.has_topic:
        # Unlike other tool records, these are worth reading for their own words.
        tells = table.is_genre(Genre.REPORT, Genre.COMMAND) & rows.any()
        by_words = holds[:, [clause.is_topic for clause in question.clauses]].any(axis=1)
        return np.asarray(rows[table.row] | (tells & (by_words | (evidence.signals["asked for: usual command"] > 0))))
    matches = holds.any(axis=1) | (evidence.similarity >= CLOSE)
    # A message that only its author or its date made eligible is shown by its start.
    unmatched = np.bincount(table.row, matches)[table.row] == 0
    return np.asarray(rows[table.row] & (matches | (unmatched & (table.number == 0))))


def matches_itself(evidence: QueryEvidence) -> Bools:
    """The rows that are eligible for what they say, and not just for their neighbours, author or date."""
    question = evidence.question
    if question.phrases or question.only_names or not question.has_topic:
        return np.ones(evidence.table.size, np.bool_)
    by_words = evidence.matches.holding([clause.is_topic for clause in question.clauses])
    return by_words | _holds_all_parts(evidence) | _close(evidence)


def missing_words(evidence: QueryEvidence) -> list[str]:
    """A question's words that no message holds, if those are most of it and nothing is close in meaning either."""
    question = evidence.question
    topic = [
        (clause.word, bool(weight or clause.frequency))
        for clause, weight in zip(question.clauses, evidence.matches.weights.tolist(), strict=True)
        if clause.is_topic and not clause.run and not is_unspaced(clause.word)
    ]
    missing = [word for word, held in topic if not held]
    is_stray = question.is_sentence and len(topic) - len(missing) <= STRAY * len(topic)
    return missing if is_stray and not question.phrases and not _close(evidence).any() else []


def misses_period(evidence: QueryEvidence) -> bool:
    """Whether a question about a period has just one topic word, and nothing of that time matches it."""
    question = evidence.question
    is_topic = [clause.is_topic for clause in question.clauses]
    if not (question.is_sentence and question.periods) or question.phrases or sum(is_topic) != 1:
        return False
    matching = evidence.matches.holding(is_topic) | _close(evidence)
    return not (matching & (evidence.signals["date: around"] > 0)).any()


def names_record(evidence: QueryEvidence) -> Bools:
    """The rows that hold an identifier of the question, or a word of it that only tool records hold."""
    clauses, matches = evidence.question.clauses, evidence.matches
    said = np.flatnonzero(matches.counts[~evidence.table.is_tool].any(axis=0)).tolist()
    return matches.holding(
        [clause.identifier or (clause.is_topic and at not in said) for at, clause in enumerate(clauses)]
    )


def _holds_rarest(evidence: QueryEvidence) -> Bools:
    weights = evidence.matches.weights * [clause.is_topic for clause in evidence.question.clauses]
    return evidence.matches.holding(((weights > 0) & (weights == weights.max())).tolist())


def _close(evidence: QueryEvidence, least: float = CLOSE) -> Bools:
    question = evidence.question
    # An identifier means itself, whatever it resembles.
    only_identifiers = all(
        clause.identifier or clause.is_piece or any(map(str.isdigit, clause.word))
        for clause in question.clauses
        if clause.is_topic
    )
    if not evidence.similarity or only_identifiers:
        return np.zeros(evidence.table.size, np.bool_)
    return evidence.similarity.best >= least


def _holds_all_parts(evidence: QueryEvidence) -> Bools:
    """`getUserById` finds "get the user by id", but not every message about a user."""
    parts = [not clause.word for clause in evidence.question.clauses]
    return np.asarray((evidence.matches.counts[:, parts] > 0).all(axis=1) & (sum(parts) > 1))
