"""Fit the ranker's network on labelled sets, or judge the fitting on what it has not seen.

    python bench/fit_ranker.py --home DIR SET [SET ...]            writes the shipped weights
    python bench/fit_ranker.py --home DIR --judge SET [SET ...]    writes nothing

`labelled.py` says what a set is. Join the parts of one set with commas. DIR keeps each part's memory between runs.
"""

import argparse
import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from statistics import mean

import numpy as np
from labelled import Asked, LabelledSet, cost, read_set, recall_within
from listwise import Floats, Recipe, fit
from lookups import lookups

from quoth.core.hits import Filters
from quoth.core.settings import Settings
from quoth.search import SearchEngine
from quoth.search.ranking import model
from quoth.search.ranking.eligibility import eligible
from quoth.search.ranking.signals import discount_length, second_round_signals
from quoth.store import Store

BUDGET = 1000
FOLDS = 3
LOOKUPS_OF_A_PART = 200
# How often a look-up is drawn, where a labelled question is drawn once.
LOOKUP_CHANCE = 0.3
# A large set counts for more than a small one, but far less than in proportion.
SIZE_DAMPING = 0.7
# The aim is recall per token: evidence that costs more than this is worth less, and cost lowers every score.
CHEAP_TOKENS = 100
THRIFT = 0.8
# The network starts from this much of the first round's weights.
PRIOR = 0.6


@dataclass(frozen=True)
class Case:
    """A question with the shortlist that the product makes for it."""

    family: str
    part: str
    asked: Asked
    is_lookup: bool
    fold: int
    signals: dict[str, Floats]
    is_evidence: list[bool]
    costs: list[int]


def cases_of(family: str, labelled: LabelledSet, home: Path, settings: Settings) -> Iterator[Case]:
    store = Store(home)
    engine = SearchEngine(store, home / "index", settings)
    spaces = sorted({asked.space for asked in labelled.questions} | {message["space"] for message in labelled.messages})
    made_up = lookups(labelled, LOOKUPS_OF_A_PART)
    for number, asked in enumerate([*made_up, *labelled.questions]):
        space_id = store.spaces.find(asked.space)
        search = engine.prepare(space_id, engine.view(space_id), Filters(), [])
        evidence = search.evidence(search.question(asked.text, asked.now or datetime.now(UTC)), 100)
        signals, shown = {}, []
        if evidence and (allowed := eligible(evidence)).any():
            first = model.first_round(evidence)
            rows = model.shortlist(evidence, first, allowed, model.SHORTLIST)
            signals = second_round_signals(evidence, first, rows)
            ids = evidence.table["id"][rows].tolist()
            shown = list(map(store.messages.load(space_id, ids).__getitem__, ids))
        is_evidence = [message.source_id in asked.evidence for message in shown]
        costs = [cost(message.text) for message in shown]
        fold = spaces.index(asked.space) % FOLDS
        yield Case(family, labelled.name, asked, number < len(made_up), fold, signals, is_evidence, costs)
    engine.close()
    store.close()


def fitted(cases: Sequence[Case], with_vectors: bool) -> model.Ranker:
    names = list(next(case.signals for case in cases if case.signals))
    usable = [case for case in cases if any(case.is_evidence)]
    sizes = Counter("" if case.is_lookup else case.family for case in usable)
    lists, chances = [], []
    for case in usable:
        worth = np.array(case.is_evidence, np.float32) / len(case.asked.evidence)
        if not case.is_lookup:
            worth *= np.sqrt(np.minimum(1, CHEAP_TOKENS / np.array(case.costs)))
        lists.append((model.stacked(case.signals, names).T, worth.astype(np.float32)))
        chances.append(
            LOOKUP_CHANCE * sizes[""] ** -SIZE_DAMPING if case.is_lookup else sizes[case.family] ** -SIZE_DAMPING
        )
    prior = np.array([model.FIRST_ROUND.get(name, (0, 0))[with_vectors] for name in names], np.float32)
    direct, *network = fit(lists, chances, PRIOR * prior, Recipe())
    direct[names.index("length: cost")] -= THRIFT
    return model.Ranker(names, direct, *network)


def recall_of(ranker: model.Ranker, case: Case) -> float:
    if not case.signals:
        return 0
    order = np.argsort(-ranker.second_round(model.stacked(discount_length(case.signals), ranker.inputs).T))
    return recall_within(BUDGET, ((case.is_evidence[at], case.costs[at]) for at in order), len(case.asked.evidence))


def held_out(cases: Sequence[Case], with_vectors: bool, group: Callable[[Case], object]) -> dict[str, float]:
    """Each part's recall when every group of cases is ranked by a network that was fitted on the others."""
    figures: dict[str, list[float]] = {}
    for left_out in dict.fromkeys(map(group, cases)):
        ranker = fitted([case for case in cases if group(case) != left_out], with_vectors)
        for case in cases:
            if group(case) == left_out:
                figures.setdefault("look-ups" if case.is_lookup else case.part, []).append(recall_of(ranker, case))
    return {part: round(mean(values), 3) for part, values in figures.items()}


def stored(ranker: model.Ranker) -> dict[str, object]:
    arrays = {name: getattr(ranker, name) for name in ("direct", "hidden", "bias", "output")}
    return {"inputs": ranker.inputs} | {name: array.astype(float).round(4).tolist() for name, array in arrays.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", nargs="+")
    parser.add_argument("--home", type=Path, required=True)
    parser.add_argument("--judge", action="store_true", help="print held-out figures instead of writing weights")
    options = parser.parse_args()
    parts = [(family, read_set(Path(path))) for family in options.sets for path in family.split(",")]
    for _, labelled in parts:
        labelled.store_in(options.home / labelled.name)

    weights = {}
    for mode, settings in (("words", Settings(embedder="none", timezone="UTC")), ("vectors", Settings(timezone="UTC"))):
        with_vectors = mode == "vectors"
        cases = [case for family, part in parts for case in cases_of(family, part, options.home / part.name, settings)]
        # A question that the model cannot read is ranked by words.
        cases = [case for case in cases if not (with_vectors and case.signals) or "meaning: absolute" in case.signals]
        if options.judge:
            for name, group in (("set", lambda case: case.family), ("spaces", lambda case: case.fold)):
                print(
                    json.dumps({"ranker": mode, "held_out": name, **held_out(cases, with_vectors, group)}), flush=True
                )
        else:
            weights[mode] = stored(fitted(cases, with_vectors))
    if weights:
        model.WEIGHTS_FILE.write_text(json.dumps(weights, separators=(",", ":")) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
