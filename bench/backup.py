"""How fast a memory is backed up, restored, exported and moved, and in how much memory.

    python bench/backup.py [--messages 100000]

Each command runs in a process of its own, at a tenth of the size and at the whole. CPU time is Quoth's, without the
server's. It starts a PostgreSQL of its own. POSIX only.
"""

import argparse
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from invented import Talk, native

from quoth.store import schema

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.postgres import Server

# A child's peak starts at its parent's size, so a small process stands between.
METER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000)
"""


def run(home: Path, *words: object, url: str = "") -> tuple[float, float, float]:
    """Seconds, seconds of CPU, and the peak in MB."""
    environment = os.environ | {"QUOTH_EMBEDDER": "none", "QUOTH_DATABASE_URL": url}
    command = [sys.executable, "-m", "quoth", *map(str, words), "--home", str(home)]
    start = time.perf_counter()
    cpu, peak = map(float, subprocess.check_output([sys.executable, "-c", METER, *command], env=environment).split())
    return time.perf_counter() - start, cpu, peak


def measure(messages: int, folder: Path, url: str) -> None:
    home, archive = folder / "home", folder / "memory.tar.gz"
    native(folder, Talk(messages, per_chat=500).chats())
    figures = {"import": run(home, "import", folder / "messages.jsonl", "--unlinked")}
    with closing(sqlite3.connect(home / "memory.db")) as db:
        rows = sum(db.execute(f"SELECT count(*) FROM {table.name}").fetchone()[0] for table in schema.tables())
    figures["backup"] = run(home, "backup", archive)
    figures["restore, with the word index"] = run(folder / "restored", "restore", archive)
    figures["export --to"] = run(home, "export", "--to", folder / "plain")
    figures["migrate to PostgreSQL"] = run(home, "migrate", "--to", url)
    figures["migrate to SQLite"] = run(home, "migrate", "--to", folder / "back", url=url)
    print(f"\n{messages:,} messages in {rows:,} rows; the archive has {archive.stat().st_size / 10**6:.0f} MB")
    for name, (seconds, cpu, peak) in figures.items():
        share = cpu / figures["import"][1]
        print(f"{name:30} {rows / seconds:8,.0f} rows/s {cpu:6.1f} s CPU {share:5.2f} of an import {peak:5.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=100_000)
    largest = parser.parse_args().messages
    with Server(durable=True) as server:
        for messages in (largest // 10, largest):
            with tempfile.TemporaryDirectory() as folder:
                measure(messages, Path(folder), server.database())


if __name__ == "__main__":
    main()
