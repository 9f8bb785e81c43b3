"""What erasing costs in a large memory on SQLite: a busy bot with and without retracts, and single erasures.

    python bench/forget.py [--messages 100000] [--turns 1000] [--vectors] [--keep FOLDER]

The home is built once, and each measurement runs on a copy. The bot records a turn and asks for the context, in 20
chats by turns. Its CPU time runs until the memory is closed, so every scrub counts. During a single erasure a second
connection records a turn every 20 ms, and its slowest call is the wait.
"""

import argparse
import os
import resource
import shutil
import statistics
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path

from invented import Talk, native

from quoth import Memory

CHATS = 20
RETRACT_EVERY = 50


def cpu_seconds() -> float:
    """Of this process and its children."""
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


def measure(name: str, memory: Memory, work: Callable[[], object]) -> None:
    done, waits, own = threading.Event(), [0.0], []

    def write() -> None:
        with Memory(memory.home) as other:
            while not done.wait(0.02):
                start = time.perf_counter()
                other.agent("other").record("chat", "hello")
                waits.append(time.perf_counter() - start)
        own.append(time.thread_time())

    writer = threading.Thread(target=write)
    writer.start()
    start, cpu = time.perf_counter(), cpu_seconds()
    work()
    seconds = time.perf_counter() - start
    done.set()
    writer.join()
    print(f"{name:32} {seconds:5.1f} s {cpu_seconds() - cpu - own[0]:5.1f} s CPU, a writer waited {max(waits):.1f} s")


def erase_in(memory: Memory) -> None:
    agent, forgetting = memory.agent(), memory.forgetting()
    agent.profile.add("seat", "By the window", category="workflow")
    for id, text in enumerate(("Sent by mistake.", "The code is Quillwort.")):
        agent.record("group", text, id=id, author_id="ana")
    print(f"memory.db has {(memory.home / 'memory.db').stat().st_size / 10**6:.0f} MB")
    measure("a deleted preference", memory, lambda: agent.profile.forget("seat"))
    measure("retract", memory, lambda: agent.retract("group", 0))
    measure("its scrub", memory, memory.close)
    measure("forget --matching", memory, lambda: forgetting.carry_out(forgetting.plan(matching="Quillwort")))


def run_bot(home: Path, turns: int, retracts: bool) -> float:
    """Returns its CPU seconds. Each turn also looks for an imported message by its own words."""
    [said] = Talk(turns).chats()
    seconds, missed = [], 0
    with Memory(home) as memory:
        bot, old = memory.agent(), memory.conversations.list()[0]
        wanted = [each.text for each in memory.read(old.ref, limit=200).messages if 60 < len(each.text) < 200]
        bot.context(old.ref, wanted[0])
        cpu = cpu_seconds()
        for turn in said:
            chat, query = f"live {turn.number % CHATS}", wanted[turn.number % len(wanted)]
            bot.record(chat, f"{turn.text} {turn.number}", id=turn.number, author_id=turn.sender, author_name=turn.name)
            if retracts and turn.number % RETRACT_EVERY == RETRACT_EVERY - 1:
                earlier = turn.number - RETRACT_EVERY // 2
                assert bot.retract(f"live {earlier % CHATS}", earlier) == 1
            start = time.perf_counter()
            missed += query not in bot.context(chat, query, caller=turn.sender, also=[old.ref])
            seconds.append(time.perf_counter() - start)
    cpu = cpu_seconds() - cpu
    name = f"one retract in {RETRACT_EVERY} turns" if retracts else "no retract"
    print(f"{name:32} {cpu:5.1f} s CPU, median context {statistics.median(seconds) * 1000:.0f} ms, {missed} missed")
    return cpu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=100_000)
    parser.add_argument("--turns", type=int, default=1000)
    parser.add_argument("--vectors", action="store_true", help="use the default embedding model")
    parser.add_argument("--keep", type=Path, help="build the home here, or use the one that is there")
    options = parser.parse_args()
    os.environ |= {"QUOTH_DATABASE_URL": ""} | ({} if options.vectors else {"QUOTH_EMBEDDER": "none"})
    with tempfile.TemporaryDirectory() as folder:
        built = options.keep or Path(folder, "built")
        with Memory(built) as memory:
            if not memory.conversations.list():
                native(Path(folder), Talk(options.messages, per_chat=500).chats())
                memory.imports.run(Path(folder, "messages.jsonl"), unlinked=True)
            memory.indexes.update()

        def copy(name: str) -> Path:
            return shutil.copytree(built, Path(folder, name))

        quiet, retracting = (run_bot(copy(f"bot {each}"), options.turns, each) for each in (False, True))
        print(f"{'ratio':32} {retracting / quiet:5.2f}")
        with Memory(copy("single")) as memory:
            erase_in(memory)


if __name__ == "__main__":
    main()
