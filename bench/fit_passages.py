"""Fit the ranker of coding sessions, or judge the fitting on questions that it has not seen.

    python bench/fit_passages.py --home DIR QUESTIONS.jsonl ...            writes the shipped weights
    python bench/fit_passages.py --home DIR --judge QUESTIONS.jsonl ...    writes nothing

DIR is a home that holds the sessions, embedded. A line of QUESTIONS has a `question` and its `keys`: groups of regular
expressions, of which one in each group must match what is shown. Quotes, backticks and asterisks are not matched.
"""

import argparse
import html
import json
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
from numpy.typing import NDArray

from quoth.core.hits import Filters
from quoth.core.settings import Settings
from quoth.render.results import found_for_model
from quoth.search import SearchEngine
from quoth.search.ranking import passage_model
from quoth.search.ranking.eligibility import eligible, eligible_passages
from quoth.search.ranking.passage_model import FIXED, SHORTLIST, PassageEvidence, second_round_signals, shortlist
from quoth.store import Store

# What `memory_search` uses by default.
LIMIT, BUDGET = 20, 1000
FOLDS = 4
DECAY = 0.003
STEPS = 300
# Above 1, every passage that holds the answer counts, and not just the best.
SOFTNESS = 2

Question = dict[str, Any]


class Case(NamedTuple):
    """A question's shortlist."""

    signals: dict[str, NDArray[Any]]
    answers: list[bool]


def answered(question: Question, shown: str) -> float:
    text = " ".join(re.sub("[`*\"']", "", html.unescape(shown)).split())
    return mean(any(re.search(key, text, re.IGNORECASE) for key in group) for group in question["keys"])


def case_of(question: Question, store: Store, engine: SearchEngine, space_id: int) -> Case:
    search = engine.prepare(space_id, engine.view(space_id), Filters(), [])
    evidence = PassageEvidence(search.evidence(search.question(question["question"], datetime.now(UTC)), LIMIT))
    places, first = shortlist(evidence, eligible_passages(evidence, eligible(evidence.messages)), SHORTLIST)
    table = evidence.table
    ids = table.messages["id"][table.row[places]].tolist()
    messages = store.messages.load(space_id, set(ids))
    texts = (messages[id].text[table.start[at] : table.end[at]] for id, at in zip(ids, places, strict=True))
    return Case(second_round_signals(evidence, places, first), [answered(question, text) > 0 for text in texts])


def fit(cases: Sequence[Case]) -> dict[str, float]:
    """The weights that put an answer first in each shortlist: softmax loss, Adam."""
    cases = [case for case in cases if any(case.answers)]
    names = [name for name in cases[0].signals if name not in FIXED and name != "kind: prose"]
    inputs = np.zeros((len(cases), SHORTLIST, len(names)), np.float32)
    offsets = np.full((len(cases), SHORTLIST), -1e4, np.float32)
    answers = np.zeros((len(cases), SHORTLIST), np.bool_)
    for number, case in enumerate(cases):
        size = len(case.answers)
        inputs[number, :size] = np.array([case.signals.get(name, np.zeros(size)) for name in names]).T
        offsets[number, :size] = sum(weight * case.signals[name] for name, weight in FIXED.items())
        answers[number, :size] = case.answers
    weights, momentum, energy = np.zeros((3, len(names)), np.float32)
    for step in range(1, STEPS + 1):
        scores = inputs @ weights + offsets
        error = softmax(scores) - softmax(np.where(answers, scores / SOFTNESS, -1e4))
        slope = error.ravel() @ inputs.reshape(-1, len(names)) / len(cases) + 2 * DECAY * weights
        momentum, energy = 0.9 * momentum + 0.1 * slope, 0.99 * energy + 0.01 * slope**2
        weights = weights - 0.1 * (1 - step / STEPS) * momentum / (np.sqrt(energy / (1 - 0.99**step)) + 1e-8)
    return {name: round(float(weight), 2) for name, weight in zip(names, weights, strict=True)}


def softmax(scores: NDArray[np.float32]) -> NDArray[np.float32]:
    raised = np.exp(scores - scores.max(axis=1, keepdims=True))
    return raised / raised.sum(axis=1, keepdims=True)


def held_out(questions: Sequence[Question], cases: Sequence[Case], engine: SearchEngine, space_id: int) -> list[float]:
    """Each question's mark, under weights that were fitted on the other folds."""
    marks = [0.0] * len(questions)
    for fold in range(FOLDS):
        weights = fit([case for number, case in enumerate(cases) if number % FOLDS != fold]) | FIXED
        with patch.object(
            passage_model, "shipped", lambda with_vectors, weights=weights: without(weights, with_vectors)
        ):
            for number in range(fold, len(questions), FOLDS):
                hits = engine.search(space_id, questions[number]["question"], limit=LIMIT)
                marks[number] = answered(questions[number], found_for_model(hits, UTC, BUDGET))
    return marks


def without(weights: dict[str, float], with_vectors: bool) -> dict[str, float]:
    return {name: weight for name, weight in weights.items() if with_vectors or not name.startswith("meaning")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--home", type=Path, required=True)
    parser.add_argument("--judge", action="store_true")
    options = parser.parse_args()
    files = {path: [json.loads(line) for line in path.read_text("utf-8").splitlines()] for path in options.files}
    questions = [question for each in files.values() for question in each]
    store, fitted = Store(options.home), {}
    space_id = store.spaces.find("default")
    for name, settings in (("vectors", Settings()), ("words", Settings(embedder="none"))):
        engine = SearchEngine(store, options.home / "index", settings)
        cases = [case_of(question, store, engine, space_id) for question in questions]
        fitted[name] = fit(cases)
        if options.judge:
            marks = iter(held_out(questions, cases, engine, space_id))
            print(name, {path.name: round(mean(next(marks) for _ in each), 3) for path, each in files.items()})
        engine.close()
    if not options.judge:
        passage_model.WEIGHTS_FILE.write_text(json.dumps(fitted, indent=1) + "\n", "utf-8")


if __name__ == "__main__":
    main()
