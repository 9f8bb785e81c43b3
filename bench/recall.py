"""Measure how much of each question's evidence an agent sees within a budget of tokens, beside plain BM25.

    python bench/recall.py locomo10.json longmemeval_s.json [--home DIR] [--spaces N]

`labelled.py` says what a set is. Quoth runs as installed, with its defaults. Prints one JSON line for each set and
system, with recall at each budget.
"""

import argparse
import json
import re
import sqlite3
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import mean, quantiles

from labelled import WIDE, Asked, LabelledSet, cost, read_set, recall_within

from quoth import Memory
from quoth.text.stopwords import ENGLISH

BUDGETS = (125, 250, 500, 1000, 2000, 4000)
HEADLINE = 1000
DEPTH = 100

Search = Callable[[Asked], list[str]]


def plain_words(text: str) -> list[str]:
    runs = re.findall(f"[{WIDE}]+", text)
    pairs = [run[at : at + 2] for run in runs for at in range(max(len(run) - 1, 1))]
    return re.findall(f"[^\\W{WIDE}]+", text.lower()) + pairs


def plain_bm25(labelled: LabelledSet) -> Search:
    """SQLite's FTS5 with Porter stems and stop words, over each message with its author's name."""
    indexes: dict[str, sqlite3.Connection] = {}
    for message in labelled.messages:
        if message["space"] not in indexes:
            indexes[message["space"]] = sqlite3.connect(":memory:")
            indexes[message["space"]].execute(
                "CREATE VIRTUAL TABLE said USING fts5(id UNINDEXED, text, tokenize=porter)"
            )
        text = " ".join(plain_words(f"{message.get('author') or ''} {message['text']}"))
        indexes[message["space"]].execute("INSERT INTO said VALUES (?, ?)", (message["id"], text))

    def search(asked: Asked) -> list[str]:
        match = " OR ".join(f'"{word}"' for word in plain_words(asked.text) if word not in ENGLISH) or '""'
        sql = "SELECT id FROM said WHERE said MATCH ? ORDER BY rank LIMIT ?"
        return [id for (id,) in indexes[asked.space].execute(sql, (match, DEPTH))]

    return search


def quoth_search(memory: Memory) -> Search:
    return lambda asked: [
        hit.source_id or "" for hit in memory.search(asked.text, space=asked.space, limit=DEPTH, now=asked.now)
    ]


def measure(labelled: LabelledSet, search: Search) -> dict[str, object]:
    costs = {(message["space"], message["id"]): cost(message["text"]) for message in labelled.messages}
    by_budget, by_category, millis = defaultdict(list), defaultdict(list), []
    for asked in labelled.questions:
        start = time.perf_counter()
        ids = search(asked)
        millis.append((time.perf_counter() - start) * 1000)
        ranked = [(id in asked.evidence, costs[asked.space, id]) for id in ids]
        for budget in BUDGETS:
            by_budget[budget].append(recall_within(budget, ranked, len(asked.evidence)))
        by_category[asked.category].append(by_budget[HEADLINE][-1])
    percentiles = quantiles(millis * 2, n=20)
    return {
        "questions": len(millis),
        "recall": {budget: round(mean(shares), 3) for budget, shares in by_budget.items()},
        "categories": {category: round(mean(shares), 3) for category, shares in sorted(by_category.items())},
        "p50_ms": round(percentiles[9], 1),
        "p95_ms": round(percentiles[18], 1),
    }


def first_spaces(labelled: LabelledSet, count: int | None) -> LabelledSet:
    kept = set(sorted({asked.space for asked in labelled.questions})[:count])
    messages = [message for message in labelled.messages if message["space"] in kept]
    return LabelledSet(labelled.name, messages, [asked for asked in labelled.questions if asked.space in kept])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", nargs="+", type=Path)
    parser.add_argument("--home", type=Path, help="keep each set's memory here, so that another run skips embedding")
    parser.add_argument("--spaces", type=int, help="use only this many spaces of each set")
    options = parser.parse_args()
    for path in options.sets:
        labelled = first_spaces(read_set(path), options.spaces)
        with tempfile.TemporaryDirectory() as scratch:
            home = Path(options.home or scratch, labelled.name)
            labelled.store_in(home)
            with Memory(home) as memory:
                for system, search in (("quoth", quoth_search(memory)), ("bm25", plain_bm25(labelled))):
                    print(json.dumps({"set": labelled.name, "system": system, **measure(labelled, search)}), flush=True)


if __name__ == "__main__":
    main()
