"""The long run: `PYTHONPATH=tests python -m faults`. It prints a table of kills and one of clients."""

import argparse
import multiprocessing
import os
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from pathlib import Path
from statistics import median

from support import postgres

from faults import kills
from faults.works import WORKS

_KINDS = ("lost", "doubled", "check", "error")


def main():
    parser = argparse.ArgumentParser(prog="python -m faults", description=__doc__)
    parser.add_argument("--kills", type=int, default=1000, help="how many kills in all (1000)")
    parser.add_argument("--work", choices=WORKS, action="append", help="kill only this kind of work")
    parser.add_argument("--minutes", type=float, default=10, help="how long the crowd runs (10)")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--store", choices=("sqlite", "postgres"), default="sqlite")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="quoth-faults-") as scratch:
        _isolate(Path(scratch))
        faults = _kills(Path(scratch), options) if options.kills else []
        faults += _crowd(Path(scratch), options) if options.minutes else []
    for kind, detail in faults[:50]:
        print(f"{kind}: {detail}", file=sys.stderr)
    return int(bool(faults))


def _isolate(scratch):
    """Nothing of the user's is read but the model's cache."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "huggingface")
    for name in [name for name in os.environ if name.startswith(("CLAUDE_", "CODEX_", "QUOTH_", "XDG_", "GIT_"))]:
        del os.environ[name]
    os.environ.setdefault("HF_HOME", str(cache))
    os.environ.update(HOME=str(scratch), QUOTH_EMBEDDER="none", QUOTH_TIMEZONE="UTC")


def _server(options):
    return postgres.Server() if options.store == "postgres" else nullcontext()


def _kill_one_kind(name, scratch, options, share):
    with _server(options) as server:
        return kills.kill(WORKS[name], scratch / name, options.seed, share, server)


def _kills(scratch, options):
    started, names = time.monotonic(), (options.work or list(WORKS))[: options.kills]
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        shares = (len(range(number, options.kills, len(names))) for number in range(len(names)))
        running = [pool.submit(_kill_one_kind, name, scratch, options, next(shares)) for name in names]
        tallies = [each.result() for each in running]
    _head("Work", "Kills", "By quarter", "In a rerun", "Code sites", "Lost", "Doubled", "`check` failed", "Errors")
    for name, tally in zip(names, tallies, strict=True):
        found = Counter(fault.kind for fault in tally.faults)
        quarters = " / ".join(str(tally.quarters[quarter]) for quarter in range(4))
        _row(
            name.capitalize(), tally.kills, quarters, tally.repeated, len(tally.sites), *map(found.__getitem__, _KINDS)
        )
    print(
        f"\n{options.kills:,} kills on {options.store} with seed {options.seed}, in {time.monotonic() - started:.0f} s."
        f" {sum(each.fused for each in tallies)} came after a fuse, and {sum(each.in_git for each in tallies)} left"
        " one of git's lock files.\n",
        flush=True,
    )
    return [fault for tally in tallies for fault in tally.faults]


def _crowd(scratch, options):
    from faults.crowd import USERS, Crowd

    with _server(options) as server:
        if server:
            os.environ["QUOTH_DATABASE_URL"] = server.database()
        crowd = Crowd(scratch, options.seed, 60 * options.minutes, import_size=10_000).run()
    _head("User", "Calls", "Median, s", "Longest, s", "Messages acknowledged", "Failed calls")
    for user in crowd.users:
        times = (f"{figure(user.calls or [0]):.2f}" for figure in (median, max))
        _row(USERS[user.name][0], f"{len(user.calls):,}", *times, f"{len(user.acknowledged):,}", len(user.faults))
    found = Counter(fault.kind for fault in crowd.faults)
    print(
        f"\n{options.minutes:g} minutes on {options.store}: {found['lost']} lost, {found['doubled']} doubled,"
        f" {found['check']} differences in `check`, {found['error']} errors. {crowd.late_hooks} hooks ran out of time."
    )
    return crowd.faults + [("late", "hooks ran out of time; is the machine idle?")] * bool(crowd.late_hooks)


def _head(*titles):
    _row(*titles)
    print("|---" * len(titles) + "|")


def _row(*cells):
    print(f"| {' | '.join(map(str, cells))} |")
