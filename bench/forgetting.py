"""What one erasure costs in a large memory on SQLite, and how long another writer waits for it.

    python bench/forgetting.py [--messages 100000]

Without vectors. A second connection records a turn every 20 ms, and its slowest call is the wait.
"""

import argparse
import os
import resource
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path

from invented import Talk, native

from quoth import Memory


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
    measure("the word index after it", memory, lambda: memory.indexes.update(space="default"))
    measure("forget --matching", memory, lambda: forgetting.carry_out(forgetting.plan(matching="Quillwort")))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=100_000)
    messages = parser.parse_args().messages
    os.environ |= {"QUOTH_EMBEDDER": "none", "QUOTH_DATABASE_URL": ""}
    with tempfile.TemporaryDirectory() as folder, Memory(Path(folder, "home")) as memory:
        native(Path(folder), Talk(messages, per_chat=500).chats())
        memory.imports.run(Path(folder, "messages.jsonl"), unlinked=True)
        erase_in(memory)


if __name__ == "__main__":
    main()
