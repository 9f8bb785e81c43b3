"""What a query costs after one edit, next to a full build, on a generated vault.

    python bench/graph.py [--notes 10000] [--runs 7] [--embedder NAME]

Exits 1 if a query costs a twentieth of a build or more, in one process or by command.
"""

import argparse
import itertools
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from quoth import Memory
from quoth.core.notes import EDGES, TYPES
from quoth.notes.graph.refresh import TICK_NS

TARGET = 20
_SYLLABLES = [first + vowel for first in "bdfgklmnprstvz" for vowel in "aeiou"]


class Cost(NamedTuple):
    wall: float
    cpu: float


class Writer:
    """Notes of 100 to 400 words. Words and link targets follow Zipf's law, so there are common words and hubs."""

    def __init__(self, count: int) -> None:
        self.random = random.Random(1)
        self._words = ["".join(self.random.choices(_SYLLABLES, k=self.random.randint(2, 4))) for _ in range(30_000)]
        self._ranks = list(itertools.accumulate(1 / rank for rank in range(1, max(count, len(self._words)) + 1)))
        self.titles = [f"{self.words(2).capitalize()} {number}" for number in range(count)]

    def words(self, count: int) -> str:
        return " ".join(self._drawn(self._words, count))

    def note(self) -> str:
        choose = self.random
        typed, *mentioned = self._drawn(self.titles, choose.randint(3, 8))
        return (
            f'---\nsummary: {self.words(12)}\ntype: "[[{choose.choice(TYPES)}]]"\n'
            f"tags:\n  - scope/global\n  - client/c{choose.randrange(40)}\n  - tool/t{choose.randrange(200)}\n"
            f'{choose.choice(EDGES)}:\n  - "[[{typed}]]"\n---\n'
            + "".join(f"{self.words(choose.randint(50, 57))} [[{title}]].\n\n" for title in mentioned)
            + (f"```sh\n{self.words(8)}\n```\n" if choose.random() < 0.2 else "")
        )

    def _drawn(self, among: list[str], count: int) -> list[str]:
        return self.random.choices(among, cum_weights=self._ranks[: len(among)], k=count)


def cost(work: Callable[[], object]) -> Cost:
    wall, cpu = time.perf_counter(), sum(os.times()[:4])
    work()
    return Cost(time.perf_counter() - wall, sum(os.times()[:4]) - cpu)


def compare(
    name: str, build: Callable[[], object], ask: Callable[[str], str], files: list[Path], writer: Writer, runs: int
) -> bool:
    time.sleep(TICK_NS / 10**9)  # Notes written a moment ago would be read twice.
    built, asked = cost(build), []

    def query(mark: str) -> None:
        if f"{mark} was added" not in ask(f"{mark} {writer.words(2)}"):
            raise SystemExit("The answer does not show the edit.")

    for run in range(runs):
        file, mark = writer.random.choice(files), f"edit{name[0]}{run}"
        file.write_text(writer.note().replace("summary:", f"summary: {mark} was added,"), encoding="utf-8")
        asked.append(cost(lambda: query(mark)))  # noqa: B023
    usual = Cost(*map(statistics.median, zip(*asked, strict=True)))
    for clock, whole, one in zip(Cost._fields, built, usual, strict=True):
        print(f"{name:<12}{clock:<5} build {whole:7.2f} s   query {one:6.3f} s   1/{whole / one:.0f}")
    return built.cpu > TARGET * usual.cpu


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--notes", type=int, default=10_000)
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--embedder", default="none")
    options = parser.parse_args()
    os.environ["QUOTH_EMBEDDER"] = options.embedder
    writer = Writer(options.notes)
    with tempfile.TemporaryDirectory() as scratch:
        vault = Path(scratch, "vault")
        files = [vault / f"folder {number % 50}" / f"{title}.md" for number, title in enumerate(writer.titles)]
        for file in files:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(writer.note(), encoding="utf-8")

        def command(*words: str) -> str:
            place = ["--vault", str(vault), "--home", str(Path(scratch, "by command"))]
            line = [sys.executable, "-m", "quoth", "graph", *words, *place]
            return subprocess.run(line, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout

        with Memory(Path(scratch, "in process")) as memory:
            graph = memory.graph(folder=vault)
            shared = (files, writer, options.runs)
            met = [
                compare("in process", graph.rebuild, lambda topic: str(graph.query(topic)), *shared),
                compare("by command", lambda: command("rebuild"), lambda topic: command("query", topic), *shared),
            ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
