"""A short run of `bench/workers.py`."""

import json
import subprocess
import sys


def test_workers_lose_nothing_while_they_are_killed_and_the_database_restarts(postgres_server, request):
    options = "--workers 3 --spaces 6 --turns 150 --kills 4 --restarts 2 --questions 0 --no-vectors"
    command = [sys.executable, request.config.rootpath / "bench" / "workers.py", *options.split()]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    counts = json.loads(done.stdout)
    assert [counts[name] for name in ("lost", "doubled", "missed", "leaked")] == [0, 0, 0, 0]
    assert [counts[name] for name in ("kill", "immediate", "fast")] == [4, 1, 1]
    assert counts["searches"] > counts["acknowledged"] > 140
