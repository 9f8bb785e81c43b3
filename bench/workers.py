"""Workers on one PostgreSQL record and search while they are killed and the database is restarted.

    python bench/workers.py [--workers 4] [--spaces 1000] [--turns 5000] [--kills 24] [--restarts 6] [--seed 1]

It starts a server of its own. Each acknowledged turn is searched for at once, on another worker. At the end the record
is compared with what was acknowledged, and a warm search is timed against SQLite's, the two taking turns. Exits 1 if
anything was lost, doubled, missed or leaked, or if the search costs over twice SQLite's. POSIX only.
"""

import argparse
import json
import os
import random
import re
import statistics
import sys
import tempfile
import threading
import time
from collections import Counter, deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any, NamedTuple
from unittest.mock import patch

sys.path.append(str(Path(__file__).parent.parent / "tests"))

from fleet import Json, Worker
from support.postgres import Server

from quoth import Memory
from quoth.core.settings import Settings
from quoth.search.vectors.model_files import download, locate
from quoth.store.postgres.connection import Connection

FAULTS = ("lost", "doubled", "missed", "leaked", "unembedded")
MOST_RATIO = 2
QUESTIONS = 100
MODEL = Settings().embedder
# English with its natural frequencies, from Python's own manual.
WORDS = re.findall(r"\b[a-z]{2,}\b", " ".join(topics.values()))
_MOST_ERRORS = 200
_SECONDS_TO_EMBED = 600


class Turn(NamedTuple):
    space: str
    conversation: str
    # Half of the turns have none. If their worker dies, nobody can tell whether they were stored.
    id: str | None
    # Its last word is its own.
    text: str


def sentence(chance: random.Random, words: int) -> str:
    return " ".join(chance.choices(WORDS, k=words))


def invented(chance: random.Random, number: int, spaces: int) -> Turn:
    """Every other turn goes to one of the few busy spaces."""
    space = number // 2 % (max(spaces // 20, 1) if number % 2 else spaces)
    id = str(number) if chance.random() < 0.5 else None
    return Turn(f"s{space}", f"chat {chance.randrange(20)}", id, f"{sentence(chance, 14)} code{number}")


class Storm:
    def __init__(self, options: argparse.Namespace, server: Server, workers: list[Worker]) -> None:
        self._options = options
        self._server = server
        self._workers = workers
        self._chance = chance = random.Random(options.seed)
        turns = [invented(chance, number, options.spaces) for number in range(options.turns)]
        chance.shuffle(turns)
        self._space_of = {turn.text: turn.space for turn in turns}
        self._unsent = deque(turns)
        self._to_find: list[deque[Turn]] = [deque() for _ in workers]
        self._acknowledged: list[Turn] = []
        self._guard = threading.Lock()
        self.counts: Counter[str] = Counter()

    def run(self) -> None:
        with ThreadPoolExecutor(len(self._workers) + 1) as pool:
            upsets = pool.submit(self._upset)
            try:
                list(pool.map(self._work, range(len(self._workers))))
            finally:
                self._unsent.clear()
            upsets.result()
            # Once more for each space, now that all is quiet: this also wakes a worker to any that lack vectors.
            for number, turn in enumerate({turn.space: turn for turn in self._acknowledged}.values()):
                self._to_find[number % len(self._workers)].append(turn)
            list(pool.map(self._work, range(len(self._workers))))

    def audit(self, memory: Memory) -> None:
        records = list(memory.export())
        stored = Counter(record["text"] for record in records)
        self.counts.update(
            acknowledged=len(self._acknowledged),
            stored=len(records),
            lost=sum(not stored[turn.text] for turn in self._acknowledged),
            doubled=sum(count - 1 for count in stored.values()),
            leaked=sum(self._space_of.get(record["text"]) != record["space"] for record in records),
        )

    def _upset(self) -> None:
        modes = [("immediate", "fast")[number % 2] for number in range(self._options.restarts)]
        events = ["kill"] * self._options.kills + modes
        self._chance.shuffle(events)
        for event, left in zip(events, range(len(events), 0, -1), strict=True):
            while len(self._unsent) > self._options.turns * left / (len(events) + 1):
                time.sleep(0.005)
            time.sleep(self._chance.random() / 20)
            if event == "kill":
                self._chance.choice(self._workers).kill()
            else:
                self._server.restart(event)
            self._count(event)

    def _work(self, number: int) -> None:
        while True:
            if self._to_find[number]:
                self._find(number, self._to_find[number].popleft())
                continue
            try:
                turn = self._unsent.popleft()
            except IndexError:
                return
            if self._ask(number, turn._asdict(), may_repeat=turn.id is not None):
                self._acknowledged.append(turn)
                self._to_find[(number + 1) % len(self._workers)].append(turn)

    def _find(self, number: int, turn: Turn) -> None:
        # Its other words are common in every space, so a leak would show.
        reply = self._ask(number, {"space": turn.space, "query": " ".join(turn.text.split()[-4:])}, may_repeat=True)
        assert reply
        self._count("searches")
        self._count("missed", [turn.space, turn.text] not in reply["hits"])
        self._count("leaked", sum(self._space_of.get(text) != turn.space for _, text in reply["hits"]))

    def _ask(self, number: int, request: Json, may_repeat: bool) -> Json | None:
        """None if it may or may not have been done. An error that says that nothing was stored is believed."""
        for _ in range(_MOST_ERRORS):
            reply = self._workers[number].ask(request)
            if reply and "error" not in reply:
                return reply
            self._count("errors" if reply else "unanswered")
            if not may_repeat and (not reply or "may or may not" in reply["error"]):
                self._count("in doubt")
                return None
            if reply:  # A new worker fails at once while the database is down.
                time.sleep(0.25)
        raise RuntimeError(f"A worker keeps failing: {reply}")

    def _count(self, what: str, count: int = 1) -> None:
        with self._guard:
            self.counts[what] += count


def weather(options: argparse.Namespace, server: Server, url: str, folder: Path) -> Counter[str]:
    environment = {"QUOTH_DATABASE_URL": url, "QUOTH_EMBEDDER": options.embedder}
    with ExitStack() as stack:
        workers = [Worker(folder, f"worker{number}", environment) for number in range(options.workers)]
        for worker in workers:
            stack.callback(worker.stop)
        storm, start = Storm(options, server, workers), time.monotonic()
        storm.run()
        storm.counts["seconds"] = round(time.monotonic() - start)
        storm.audit(stack.enter_context(opened(folder / "auditor", url, "none")))
        if options.embedder != "none":
            behind = "SELECT 1 FROM spaces LEFT JOIN vector_heads ON space_id = id WHERE coalesce(seq, 0) < feed_head"
            deadline = time.monotonic() + _SECONDS_TO_EMBED
            while server.sql(behind, url) and time.monotonic() < deadline:
                time.sleep(0.2)
            storm.counts["vectors"] = server.sql("SELECT count(*) FROM vectors", url)[0][0]
            storm.counts["unembedded"] = storm.counts["stored"] - storm.counts["vectors"]
            storm.counts["embedded"] = (folder / "embedded").stat().st_size
    return storm.counts


@contextmanager
def opened(home: Path, url: str | None, embedder: str) -> Iterator[Memory]:
    with patch.dict(os.environ, QUOTH_EMBEDDER=embedder, QUOTH_DATABASE_URL=url or ""):
        memory = Memory(home)
    with memory:
        yield memory


def take_in(memory: Memory, records: list[Json], file: Path) -> None:
    file.write_text("".join(f"{json.dumps(record)}\n" for record in records), "utf-8")
    memory.imports.run(file, unlinked=True)


def table_bytes(server: Server, url: str) -> Counter[str]:
    sql = "SELECT relname, pg_total_relation_size(relid) FROM pg_stat_user_tables"
    sizes: Counter[str] = Counter()
    for name, size in server.sql(sql, url):
        sizes["vectors" if name == "vectors" else "record"] += size
    return sizes


def add_large_space(options: argparse.Namespace, server: Server, url: str, folder: Path) -> dict[str, int]:
    """Fills both stores for the race. Returns the bytes that each message took."""
    chance = random.Random(options.seed)
    large: list[Json] = [
        {
            "space": "large",
            "conversation": f"chat {n // 200}",
            "id": str(n),
            "author": f"Member {n % 7}",
            "role": "human",
            "time": f"2024-03-05T{n % 200 // 60:02}:{n % 200 % 60:02}:00Z",
            "text": sentence(chance, 15),
        }
        for n in range(options.large)
    ]
    before = table_bytes(server, url)
    with opened(folder / "shared", url, options.embedder) as memory:
        take_in(memory, large, folder / "large.jsonl")
        memory.search("anything", space="large")
        sizes = table_bytes(server, url) - before
        for path in (memory.home / "index").glob("*/*/*/*"):
            sizes[f"local {path.parent.parent.name.partition('-')[0]}"] += path.stat().st_size
        small = list(memory.export(space="s0"))
        memory.indexes.update(space="s0")
    with opened(folder / "alone", None, options.embedder) as memory:
        take_in(memory, [*large, *small], folder / "both.jsonl")
    sizes["text"] = sum(len(record["text"]) for record in large)
    return {name: round(size / options.large) for name, size in sizes.items()}


def race(url: str, folder: Path, space: str, embedder: str, questions: list[str]) -> Json:
    with opened(folder / "shared", url, embedder) as shared, opened(folder / "alone", None, embedder) as alone:
        times: dict[Memory, list[float]] = {shared: [], alone: []}
        for number, question in enumerate(questions * 2):
            for memory in (shared, alone) if number % 2 else (alone, shared):
                start = time.perf_counter()
                memory.search(question, space=space)
                times[memory].append(1000 * (time.perf_counter() - start))
        with patch.object(Connection, "execute", autospec=True, side_effect=Connection.execute) as sent:
            found = sum(bool(shared.search(question, space=space)) for question in questions)
    ours, theirs = (statistics.median(each[len(questions) :]) for each in times.values())
    return {
        "space": space,
        "vectors": embedder != "none",
        "postgres ms": round(ours, 2),
        "sqlite ms": round(theirs, 2),
        "ratio": round(ours / theirs, 2),
        "round trips": round(sent.call_count / len(questions), 1),
        "with hits": f"{found} of {len(questions)}",
    }


def races(options: argparse.Namespace, url: str, folder: Path) -> Iterator[Json]:
    chance = random.Random(options.seed)
    for space in ("s0", "large"):
        with opened(folder / "alone", None, "none") as memory:
            texts = [record["text"].split()[:-1] for record in memory.export(space=space)]
        questions = [" ".join(chance.sample(chance.choice(texts), 4)) for _ in range(options.questions)]
        for embedder in dict.fromkeys(["none", options.embedder]):
            yield race(url, folder, space, embedder, questions)


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    usual = {"workers": 4, "spaces": 1000, "turns": 5000, "kills": 24, "restarts": 6, "seed": 1}
    for name, default in usual.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--large", type=int, default=5000, help="messages in the large space of the race")
    parser.add_argument("--questions", type=int, default=QUESTIONS, help="0 leaves the race out")
    parser.add_argument("--no-vectors", dest="embedder", action="store_const", const="none", default=MODEL)
    return parser.parse_args()


def show(figures: Any) -> None:
    print(json.dumps(figures), flush=True)


def main() -> bool:
    options = parse()
    if options.embedder != "none" and not locate(MODEL):
        download(MODEL)
    with tempfile.TemporaryDirectory() as scratch, Server(durable=True) as server:
        folder, url = Path(scratch), server.database()
        counts = weather(options, server, url, folder)
        show({**counts, **{name: counts[name] for name in FAULTS}})
        failed = any(counts[name] for name in FAULTS)
        if options.questions:
            show({"bytes for each message": add_large_space(options, server, url, folder)})
            for result in races(options, url, folder):
                show(result)
                failed |= result["ratio"] > MOST_RATIO
    return failed


if __name__ == "__main__":
    sys.exit(main())
