"""Eight users on one home at once, which starts out absent."""

import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from faults import facts, users
from faults.facts import Fault
from quoth import Memory
from quoth.hooks import job
from quoth.hooks.failures import recent_failures

USERS = {
    "claude": ("Claude Code's hook", partial(users.hooks, host="claude-code")),
    "codex": ("Codex's hook", partial(users.hooks, host="codex")),
    "first": ("An MCP server", users.agent),
    "second": ("Another MCP server", users.agent),
    "importer": ("`quoth import`", users.importer),
    "searcher": ("`quoth search`", users.searcher),
    "site": ("`quoth serve`", users.site),
    "owner": ("`quoth backup`, `forget` and `check`", users.owner),
}
# How the hooks' log says that one ran out of time, which a slow machine can cause too.
_LATE = ("The memory was busy or slow", "The hook was slow to start", "The hook gave up after", "No whole event came")
_JOB_SECONDS = 120


class Crowd:
    def __init__(self, folder, seed, seconds, import_size):
        self.folder = folder
        self.home = folder / "home"
        self.seed = seed
        self.seconds = seconds
        self.import_size = import_size
        # An import and a forget refuse to start while the other runs, so their users take turns.
        self.bulk_work = threading.Lock()
        self.forgotten = []
        self.users = [users.User(self, name) for name in USERS]
        self.faults = []
        self.late_hooks = 0
        self._all_started = threading.Barrier(len(USERS))
        self._end = time.monotonic() + seconds

    def wait_for_all(self):
        with suppress(threading.BrokenBarrierError):  # The user who broke it has a fault to show.
            self._all_started.wait()

    def is_over(self):
        return time.monotonic() >= self._end

    def rest(self, seconds):
        time.sleep(max(min(seconds, self._end - time.monotonic()), 0))

    def run(self):
        with ThreadPoolExecutor(len(self.users)) as pool:
            pool.map(self._play, self.users)
        self.faults += [fault for user in self.users for fault in user.faults]
        self._read_hooks_log()
        with Memory(self.home) as memory:
            owed = [fact for user in self.users for fact in user.acknowledged]
            if self.late_hooks:
                self._await_late_captures(memory, owed)
            held = facts.messages(memory)
            self.faults += facts.compare(held, owed)
            self.faults += [Fault("error", f"not forgotten: {fact}") for fact in set(held) & set(self.forgotten)]
            self.faults += facts.checked(memory)
        return self

    def _play(self, user):
        try:
            USERS[user.name][1](user)
        except Exception:
            user.expect(False, traceback.format_exc())
            self._all_started.abort()

    def _read_hooks_log(self):
        failures = recent_failures(self.home)
        self.late_hooks = sum(each.times for each in failures if each.reason.startswith(_LATE))
        self.faults += [
            Fault("error", f"hook: {each.reason}") for each in failures if not each.reason.startswith(_LATE)
        ]

    def _await_late_captures(self, memory, owed):
        """The job that a late hook started may still be loading, or may have left its work to the next job."""
        deadline = time.monotonic() + _JOB_SECONDS
        while facts.compare(facts.messages(memory), owed) and time.monotonic() < deadline:
            job.work(self.home, "default")
            time.sleep(1)
