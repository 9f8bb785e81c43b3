"""How search and import hold up from ten thousand messages to a million.

    python bench/scale.py MESSAGES.jsonl[.xz] [--folder DIR] [--largest 1000000] [--no-vectors]

The messages, in native JSONL, are repeated under other conversations and dates until a space is full. Every figure
is set beside another from the same run, and the two sides take turns. Exits 1 if a ratio passes its limit.
`--folder` keeps the homes and their import figures, so that a rerun only searches. POSIX only.
"""

import argparse
import itertools
import json
import lzma
import os
import random
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from recall import plain_words

from quoth import Memory
from quoth.core.settings import Settings
from quoth.search.vectors.cosines import cosines
from quoth.search.vectors.embedder import Embedder
from quoth.search.vectors.model_files import locate
from quoth.text.stopwords import ENGLISH

QUESTIONS = 200
SMALL = 10_000
MB = 10**6
# Searches in a process of its own, for its peak memory.
SEARCHING = "import json, sys, quoth; m = quoth.Memory(sys.argv[1]); [m.search(q) for q in json.loads(sys.argv[2])]"
MODEL = Settings().embedder

Row = dict[str, Any]
Search = Callable[[str], object]


class Figures:
    def __init__(self) -> None:
        self.missed = False

    def ratio(self, what: str, ours: float, other: float, unit: str, most: float) -> None:
        self.missed |= ours / other > most
        verdict = "MISSED" if ours / other > most else "ok"
        print(f"{what}: {ours:,.2f} / {other:,.2f} {unit} = {ours / other:.2f}, at most {most}: {verdict}", flush=True)


def run(*args: object, embedder: str = "none") -> tuple[float, float]:
    """Seconds and peak megabytes of one Python process. It keeps its bytecode, as a user's does."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    started = time.perf_counter()
    child = subprocess.Popen(
        [sys.executable, *map(str, args)],
        env=environment | {"QUOTH_EMBEDDER": embedder},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(child.pid, 0)
    seconds, peak = time.perf_counter() - started, usage.ru_maxrss
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise SystemExit(f"failed: {args}")
    return seconds, peak * (1 if sys.platform == "darwin" else 1024) / MB


def records(source: Path, count: int) -> Iterator[Row]:
    def copy(number: int) -> Iterator[Row]:
        with (lzma.open if source.suffix == ".xz" else open)(source, "rt", encoding="utf-8") as lines:
            for record in map(json.loads, lines):
                moved = datetime.fromisoformat(record["time"]) + timedelta(days=401 * number)
                yield record | {"conversation": f"{record['conversation']}/{number}", "time": moved.isoformat()}

    return itertools.islice(itertools.chain.from_iterable(map(copy, itertools.count())), count)


def questions(source: Path) -> list[str]:
    """What people in the chat asked, without the name that they addressed."""
    texts = (record["text"].split(": ", 1)[-1].replace('"', "") for record in records(source, 200_000))
    asked = sorted({text for text in texts if text.endswith("?") and 5 <= len(text.split()) <= 15})
    return random.Random(0).sample(asked, QUESTIONS)


def build(source: Path, count: int, folder: Path, vectors: bool) -> Row:
    """Import `count` messages into a home of their own, unless that is done."""
    home, kept = folder / str(count), folder / f"{count}.json"
    made: Row = json.loads(kept.read_text()) if kept.exists() else {}
    if not made:
        export = folder / f"{count}.jsonl"
        with export.open("w", encoding="utf-8") as file:
            file.writelines(json.dumps(record) + "\n" for record in records(source, count))
        made["seconds"], made["peak"] = run(
            "-m", "quoth", "import", export, "--unlinked", "--space", "default", "--home", home
        )
    if vectors and "embed_seconds" not in made:
        made["embed_seconds"], made["embed_peak"] = run("-m", "quoth", "index", "--home", home, embedder=MODEL)
    kept.write_text(json.dumps(made))
    return made


def fts5(source: Path, count: int, folder: Path, keep: ExitStack) -> Search:
    path = folder / f"{count}.fts5"
    is_new = not path.exists()
    db = keep.enter_context(closing(sqlite3.connect(path)))
    if is_new:
        with db:
            db.execute("CREATE VIRTUAL TABLE said USING fts5(text, tokenize=porter)")
            db.executemany("INSERT INTO said VALUES (?)", ([record["text"]] for record in records(source, count)))

    def search(question: str) -> object:
        match = " OR ".join(f'"{word}"' for word in plain_words(question) if word not in ENGLISH) or '""'
        return db.execute("SELECT text FROM said WHERE said MATCH ? ORDER BY rank LIMIT 10", [match]).fetchall()

    return search


def opened(home: Path, embedder: str, keep: ExitStack) -> Memory:
    os.environ["QUOTH_EMBEDDER"] = embedder
    return keep.enter_context(Memory(home))


def in_turns(sides: Sequence[Search], asked: Sequence[str]) -> list[list[float]]:
    """Each side's milliseconds for each question, after one question to warm up."""
    millis: list[list[float]] = [[] for _ in sides]
    for question in ["warming up the memory", *asked]:
        for side, taken in zip(sides, millis, strict=True):
            started = time.perf_counter()
            side(question)
            taken.append(1000 * (time.perf_counter() - started))
    return [taken[1:] for taken in millis]


def p95(values: Sequence[float]) -> float:
    return statistics.quantiles(values, n=20)[-1]


def embed_and_scan(rows: int) -> Search:
    """The least that any search by meaning has to do."""
    files = locate(MODEL)
    assert files
    embedder = Embedder(files)
    vectors = np.random.default_rng(0).integers(-127, 127, (rows, embedder.width), np.int8)
    return lambda question: cosines(embedder.questions([question]), vectors)


def measure_search(source: Path, count: int, folder: Path, asked: list[str], vectors: bool, figures: Figures) -> None:
    with ExitStack() as keep:
        home = folder / str(count)
        sides = [opened(home, "none", keep).search, fts5(source, count, folder, keep)]
        if vectors:
            distinct = len({record["text"] for record in records(source, count)})
            sides += [opened(home, MODEL, keep).search, embed_and_scan(distinct)]
        words, plain, *more = in_turns(sides, asked)
    print(f"{count:,}: median words {statistics.median(words):.1f} ms, FTS5 {statistics.median(plain):.1f} ms")
    figures.ratio(f"{count:,}: p95 by words / FTS5", p95(words), p95(plain), "ms", 1)
    for name, figure in (("median", statistics.median), ("p95", p95)) if more else ():
        added = figure(more[0]) - figure(words)
        figures.ratio(f"{count:,}: {name} added by vectors / embedding and one scan", added, figure(more[1]), "ms", 2)


def measure_neighbours(largest: int, folder: Path, asked: list[str], figures: Figures) -> None:
    small, large = folder / str(SMALL), folder / str(largest)
    commands = [partial(run, "-m", "quoth", "search", "--home", home, "--") for home in (large, small)]
    far, near = map(statistics.median, in_turns(commands, asked[:15]))
    figures.ratio(f"search by command, {largest:,} / {SMALL:,}", far, near, "ms", 1.5)

    run("-m", "quoth", "import", folder / f"{SMALL}.jsonl", "--unlinked", "--space", "small", "--home", large)
    with ExitStack() as keep:
        big, little = opened(large, "none", keep), opened(small, "none", keep)
        sides: list[Callable[[str], Any]] = [partial(big.search, space="small"), little.search]
        beside, alone = map(statistics.median, in_turns(sides, asked))
        figures.ratio("a small space beside a large one / alone", beside, alone, "ms", 1.2)
        ranked = [[[(hit.source_id, round(hit.score, 4)) for hit in side(each)] for each in asked] for side in sides]
        differing = sum(one != other for one, other in zip(*ranked, strict=True))
        figures.missed |= differing > 0
        print(f"questions that the small space ranks differently beside a large one: {differing} of {len(asked)}")

        def record_and_find(memory: Memory, word: str) -> None:
            recorded = memory.agent().record("live", f"the password hint is {word}", author_id="1", author_name="Ana")
            assert memory.search(word)[0].ref == recorded.ref

        words = [f"zq{random.getrandbits(48):x}" for _ in range(100)]
        far, near = map(statistics.median, in_turns([partial(record_and_find, m) for m in (big, little)], words))
        figures.ratio(f"recording a turn and finding it, {largest:,} / {SMALL:,}", far, near, "ms", 1.5)
        for memory in (big, little):
            memory.agent().retract(author_id="1")


def size_of(path: Path) -> int:
    return sum(file.stat().st_size for file in [path, *path.rglob("*")] if file.is_file())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("messages", type=Path)
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--largest", type=int, default=1_000_000)
    parser.add_argument("--no-vectors", action="store_true")
    options = parser.parse_args()
    source, largest, vectors, figures = options.messages, options.largest, not options.no_vectors, Figures()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.folder or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        tenth, fifth, asked = largest // 10, largest // 5, questions(source)
        made = {n: build(source, n, folder, vectors and n >= fifth) for n in (SMALL, tenth, fifth, largest)}

        each = [10**6 * made[count]["seconds"] / count for count in (largest, tenth)]
        figures.ratio(f"import time a message, {largest:,} / {tenth:,}", each[0], each[1], "µs", 1.5)
        peak = max(made[largest]["peak"], made[largest].get("embed_peak", 0))
        figures.ratio("peak memory while importing and embedding", peak, 500, "MB", 1)
        home = folder / str(largest)
        _, peak = run("-c", SEARCHING, home, json.dumps(asked), embedder=MODEL if vectors else "none")
        figures.ratio("peak memory while searching", peak, 1000, "MB", 1)
        parts = {"record": [home / "memory.db"]} | {n: list(home.glob(f"index/1/{n}*")) for n in ("words", "vectors")}
        print("bytes a message:", {name: sum(map(size_of, paths)) // largest for name, paths in parts.items()})
        print("embedding, seconds:", {count: round(each.get("embed_seconds", 0)) for count, each in made.items()})

        for count in (fifth, largest):
            measure_search(source, count, folder, asked, vectors, figures)
        measure_neighbours(largest, folder, asked, figures)
    return int(figures.missed)


if __name__ == "__main__":
    sys.exit(main())
