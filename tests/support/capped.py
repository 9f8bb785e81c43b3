"""Commands in a process that is killed if it takes too much memory or CPU time."""

import subprocess
import sys

import pytest

from support.cli import Result

CPU_SECONDS = 40
_CAPPED = """
import resource, runpy, sys
memory, seconds = int(sys.argv.pop(1)), int(sys.argv.pop(1))
resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
runpy.run_module("quoth", run_name="__main__")
"""


def capped(home, *args, megabytes=250, status=0, stdin=subprocess.DEVNULL):
    if sys.platform != "linux":
        pytest.skip("only Linux enforces a cap on memory")
    command = [sys.executable, "-c", _CAPPED, megabytes * 10**6, CPU_SECONDS, *args, "--home", home]
    done = subprocess.run(list(map(str, command)), stdin=stdin, capture_output=True, encoding="utf-8", timeout=600)
    said = done.stdout + done.stderr
    assert done.returncode == status, said[-2000:]
    assert not any(word in said for word in ("MemoryError", "Traceback", "unexpectedly", "please report")), said[-2000:]
    return Result(done.returncode, done.stdout, done.stderr)


def with_hole(path, before, size, after=""):
    """A file with `size` NUL characters in its middle, which take no room on disk."""
    with path.open("wb") as file:
        file.write(before.encode())
        file.truncate(file.seek(size, 1))
        file.write(after.encode())
    return path
