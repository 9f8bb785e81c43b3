"""What a turn of one end user costs among ten users and among many, and what it costs in mem0.

    python bench/users.py MESSAGES.jsonl[.xz] FOLDER [--users 10000] [--history 40] [--postgres] [--mem0 10 200]

A turn records a message and builds the context for it. Every user starts with the same number of messages, in four
threads. There are two budgets, since a context needs no search while all of a user's messages fit. Each side is a
process of its own, and they take turns in rounds of 50. The ten users are made anew for each round, so that their
histories stay as long as the others'. Among the many, every turn is another user's, whose indexes are not open. CPU
time includes the embedding in the background, but not PostgreSQL's server. FOLDER keeps the large SQLite home.

--mem0 takes numbers of users, and needs `pip install mem0ai`. It runs on its default local store, with no language
model and no telemetry, and with the very embedder that Quoth uses. Its turn is `add` and `search`. POSIX only.
"""

import argparse
import json
import lzma
import os
import random
import resource
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np

sys.path.append(str(Path(__file__).parent.parent / "tests"))

from support.postgres import Server

from quoth import Memory
from quoth.core.settings import Settings
from quoth.search import SearchEngine
from quoth.search.vectors.embedder import Embedder
from quoth.search.vectors.model_files import download, locate

FEW = 10
THREADS = 4
TURNS = 50
BUDGETS = (2000, 4000)


class Side(NamedTuple):
    """`system` is quoth or mem0. With a `home`, it is filled once and kept."""

    system: str
    users: int
    home: Path | None = None


class Round(NamedTuple):
    millis: list[float]
    cpu_millis: float
    searches: int
    peak_megabytes: float


# A turn takes a user, a text and a budget. The other function waits for the work in the background.
Calls = tuple[Callable[[int, str, int], object], Callable[[], None]]
_open: dict[Side, Calls] = {}
_closing = ExitStack()
_vectors: dict[str, Any] = {}


@cache
def texts(path: Path) -> list[str]:
    with (lzma.open if path.suffix == ".xz" else open)(path, "rt", encoding="utf-8") as lines:
        return list(dict.fromkeys(json.loads(line)["text"] for line in lines))


@cache
def model() -> Embedder:
    name = Settings().embedder
    if not locate(name):
        download(name)
    return Embedder(locate(name))


def history(options: argparse.Namespace, user: int) -> Iterator[tuple[str, list[dict[str, str]]]]:
    """Each of a user's threads. Histories come from the first half of the texts, and turns from the second."""
    said, size = texts(options.messages), options.history // THREADS
    for thread in range(THREADS):
        start = random.Random(f"{user} {thread}").randrange(len(said) // 2 - size)
        roles = ("user", "assistant") * size
        yield (
            f"thread-{thread}",
            [{"role": r, "content": t} for r, t in zip(roles, said[start : start + size], strict=False)],
        )


@contextmanager
def each_text_embedded_once() -> Iterator[None]:
    """Only while histories are stored, which would otherwise take hours."""
    real, known = Embedder.passages, _vectors

    def passages(self: Embedder, given: Sequence[str]) -> Any:
        if new := [each for each in given if each not in known]:
            known.update(zip(new, real(self, new), strict=True))
        return np.stack([known[each] for each in given])

    with patch.object(Embedder, "passages", passages):
        yield


def fill(options: argparse.Namespace, home: Path, users: int, url: str) -> None:
    os.environ["QUOTH_DATABASE_URL"] = url
    with each_text_embedded_once(), Memory(home) as memory:
        for number in range(users):
            user = memory.user(number)
            for thread, messages in history(options, number):
                user.record_messages(thread, messages)
        memory.indexes.update()


@contextmanager
def in_quoth(options: argparse.Namespace, side: Side, url: str) -> Iterator[Calls]:
    with tempfile.TemporaryDirectory(dir=options.folder) as scratch:
        os.environ["QUOTH_DATABASE_URL"] = url
        if not side.home:
            fill(options, Path(scratch), side.users, url)
        with Memory(side.home or scratch) as memory, memory.indexes.following():

            def turn(number: int, text: str, budget: int) -> None:
                user = memory.user(number)
                user.record("thread-0", text)
                assert 'in="thread-' in user.context("thread-0", text, budget=budget)

            yield turn, memory._services.embedder.close


@contextmanager
def in_mem0(options: argparse.Namespace, side: Side, url: str) -> Iterator[Calls]:
    with tempfile.TemporaryDirectory(dir=options.folder) as scratch:
        os.environ.update(MEM0_TELEMETRY="False", MEM0_DIR=scratch, OPENAI_API_KEY="unused")
        import mem0

        store = {"provider": "qdrant", "config": {"path": f"{scratch}/qdrant", "embedding_model_dims": model().width}}
        memory = mem0.Memory.from_config({"vector_store": store, "history_db_path": f"{scratch}/history.db"})
        memory.embedding_model.embed = lambda text, action=None: model().passages([text])[0].astype(float).tolist()
        with each_text_embedded_once():
            for number in range(side.users):
                for _, messages in history(options, number):
                    memory.add(messages, user_id=str(number), infer=False)

        def turn(number: int, text: str, budget: int) -> None:
            memory.add(text, user_id=str(number), infer=False)
            assert memory.search(text, filters={"user_id": str(number)}, top_k=10)["results"]

        yield turn, lambda: None
        memory.vector_store.client.close()


def run_round(options: argparse.Namespace, side: Side, url: str, number: int, budget: int) -> Round:
    """In the side's own process."""
    said = texts(options.messages)
    said = random.Random(number).sample(said[len(said) // 2 :], FEW + TURNS)
    users = [(number * len(said) + at) % side.users for at in range(len(said))]
    with ExitStack() as stack:
        if side.users == FEW or side not in _open:
            opening = (in_quoth if side.system == "quoth" else in_mem0)(options, side, url)
            _open[side] = (stack if side.users == FEW else _closing).enter_context(opening)
        turn, settle = _open[side]
        for user, text in zip(users[:FEW], said, strict=False):
            turn(user, text, budget)
        settle()
        millis, cpu = [], time.process_time()
        with patch.object(SearchEngine, "search", autospec=True, side_effect=SearchEngine.search) as search:
            for user, text in zip(users[FEW:], said[FEW:], strict=True):
                started = time.perf_counter()
                turn(user, text, budget)
                millis.append(1000 * (time.perf_counter() - started))
        settle()
        cpu = 1000 * (time.process_time() - cpu) / TURNS
    return Round(millis, cpu, search.call_count, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)


def close_side() -> None:
    _closing.close()


def report(side: Side, budget: int, rounds: list[Round]) -> None:
    millis = [each for round in rounds for each in round.millis]
    cpu, searches = statistics.mean(each.cpu_millis for each in rounds), sum(each.searches for each in rounds)
    line = f"{side.system}, {side.users:,} users: median {statistics.median(millis):.1f} ms,"
    line += f" mean {statistics.mean(millis):.1f} ms, CPU {cpu:.1f} ms"
    if side.system == "quoth":
        line += f"; at {budget} tokens {searches} of {len(millis)} turns searched"
    if side.home:
        line += f"; peak MB by round: {' '.join(f'{each.peak_megabytes:.0f}' for each in rounds)}"
    print(line)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("messages", type=Path)
    parser.add_argument("folder", type=Path)
    for name, default in (("--users", 10_000), ("--history", 40), ("--rounds", 6)):
        parser.add_argument(name, type=int, default=default)
    parser.add_argument("--postgres", action="store_true")
    parser.add_argument("--mem0", type=int, nargs="+", default=[])
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:

        def process() -> ProcessPoolExecutor:
            return stack.enter_context(ProcessPoolExecutor(1, get_context("spawn")))

        filled, home = (options.folder / name for name in (f"{options.users}x{options.history}", "in-use"))
        shutil.rmtree(home, ignore_errors=True)
        if not filled.exists():
            process().submit(fill, options, home, options.users, "").result()
            home.rename(filled)
        shutil.copytree(filled, home)
        server = stack.enter_context(Server(durable=True)) if options.postgres else None
        if large := server.database() if server else "":
            with Memory(home) as memory:
                memory.copies.migrate(large)
        os.sync()
        sides = [Side("quoth", FEW), Side("quoth", options.users, home), *(Side("mem0", n) for n in options.mem0)]
        workers = {side: process() for side in sides}
        runs = {(side, each): [] for each in BUDGETS for side in sides if side.system == "quoth" or each == BUDGETS[0]}
        for number in range(options.rounds):
            for (side, budget), rounds in runs.items():
                url = large if side.home else server.database() if server and side.system == "quoth" else ""
                own = number * len(BUDGETS) + BUDGETS.index(budget)
                rounds.append(workers[side].submit(run_round, options, side, url, own, budget).result())
        for worker in workers.values():
            worker.submit(close_side).result()
    for (side, budget), rounds in runs.items():
        report(side, budget, rounds)


if __name__ == "__main__":
    main()
