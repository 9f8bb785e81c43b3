"""Trials: put a home back as it was prepared, kill its work up to three times, finish the work, and look."""

import gc
import os
import shutil
import traceback
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass, field
from random import Random

import pytest
from support.hosts import eventually

from faults import facts, victim
from faults.facts import Fault
from quoth import Memory

_KILLS_IN_A_ROW = (1, 1, 2, 3)


@dataclass
class Tally:
    # Only kills that landed inside the work are counted: in all, and by the quarter of it.
    kills: int = 0
    quarters: Counter = field(default_factory=Counter)
    # Kills that came while the work was being run again, after a fuse, or that left one of git's locks.
    repeated: int = 0
    fused: int = 0
    in_git: int = 0
    sites: set = field(default_factory=set)
    faults: list = field(default_factory=list)


class Trials:
    """`server` is the PostgreSQL that holds the record, if any."""

    def __init__(self, work, patch, server):
        self._work, self._patch, self._server = work, patch, server
        self._saved = work.folder.with_name("saved")
        self._url = self._saved_url = None
        self.tally = Tally()

    def prepare(self):
        self._work.folder.mkdir(parents=True)
        self._use_database("")
        with Memory(self._work.home) as memory:
            self._work.prepare(memory)
        shutil.copytree(self._work.folder, self._saved)
        self._saved_url, self._url = self._url, None
        # Done once in this process, so that every fork starts warm.
        self._restore()
        with Memory(self._work.home) as memory:
            before = self._work.facts(memory)
        self._restore()
        acknowledged = []
        self._do(lambda *each: acknowledged.extend(each), [])
        with Memory(self._work.home) as memory:
            self._whole = self._work.facts(memory)
            self.tally.faults += facts.checked(memory) + facts.compare(self._whole, acknowledged)
        assert acknowledged
        self._lasting = [fact for fact in before if fact in self._whole]
        self._restore()
        ending = self._fork([], None)
        assert not ending.error, ending.error
        self._sites = ending.sites

    def close(self):
        for url in filter(None, (self._url, self._saved_url)):
            self._server.drop(url)

    def run(self, seed, most):
        """One trial. The same seed gives the same moments."""
        random, acknowledged, story = Random(seed), [], []
        self._restore()
        try:
            faults = self._kill(random, min(random.choice(_KILLS_IN_A_ROW), most), acknowledged, story)
            faults = faults or self._look(acknowledged) or self._finish(acknowledged)
        except Exception:
            faults = [Fault("error", traceback.format_exc())]
        self.tally.faults += [Fault(kind, f"{detail} (trial {seed}: {'; '.join(story)})") for kind, detail in faults]

    def _kill(self, random, times, acknowledged, story):
        tally = self.tally
        for number in range(times):
            moment = self._moment(random, is_first=not number)
            ending = self._fork(acknowledged, moment)
            acknowledged += ending.acknowledged
            if ending.error:
                return [Fault("error", ending.error)]
            if not ending.killed_at:
                break
            story.append(f"killed {moment.fuse * 1000:.2f} ms after {ending.killed_at}")
            tally.kills += 1
            tally.quarters[4 * moment.step // len(self._sites)] += not number
            tally.repeated += bool(number)
            tally.fused += bool(moment.fuse)
            tally.in_git += any(self._work.home.glob("spaces/*/vault/.git/**/*.lock"))
            tally.sites.add(ending.killed_at)
            if not self._work.is_resumed_by_opening and (faults := self._glance(acknowledged)):
                return faults
        return []

    def _moment(self, random, is_first):
        """By step, or by line of code, so that the one rename is not lost among a thousand inserts."""
        step = random.randrange(len(self._sites))
        if not is_first:  # Less is left to do, and the recovery comes first.
            step = int(step * random.random())
        elif random.random() < 0.5:
            site = random.choice(sorted(set(self._sites)))
            step = random.choice([number for number, each in enumerate(self._sites) if each == site])
        return victim.Moment(step, random.choice((0, 10 ** random.uniform(-4, -2))))

    def _glance(self, acknowledged):
        """Only reads, so that the next run meets all that the kill left."""
        owed = [fact for fact in self._lasting + acknowledged if fact.startswith(facts.MESSAGE)]
        with Memory(self._work.home) as memory:
            return facts.checked(memory) + facts.compare(facts.messages(memory), owed)

    def _look(self, acknowledged):
        with Memory(self._work.home) as memory:
            faults = facts.checked(memory) if self._work.is_resumed_by_opening else []
            faults += self._work.faults(memory)
            return faults + facts.compare(self._work.facts(memory), self._lasting + acknowledged)

    def _finish(self, acknowledged):
        """Afterwards the home holds what it would without any kill."""
        self._do(lambda *_: None, acknowledged)
        with Memory(self._work.home) as memory:
            faults = facts.checked(memory) + self._work.faults(memory)
            held = self._work.facts(memory)
        faults += facts.compare(held, self._whole) + [Fault("doubled", each) for each in set(held) - set(self._whole)]
        return faults or [Fault("error", "the order differs")] * (held != self._whole)

    def _do(self, acknowledge, acknowledged):
        with Memory(self._work.home) as memory:
            self._work.do(memory, acknowledge, set(acknowledged))

    def _fork(self, acknowledged, moment):
        gc.collect(1)
        ending = victim.run(lambda acknowledge: self._do(acknowledge, acknowledged), moment)
        if self._server:  # It may still be carrying out the dead client's last statement.
            others = f"SELECT 1 FROM pg_stat_activity WHERE datname = '{self._url.rpartition('/')[2]}'"
            eventually(lambda: not self._server.sql(others))
        return ending

    def _restore(self):
        shutil.rmtree(self._work.folder)
        shutil.copytree(self._saved, self._work.folder)
        if self._server:
            self._use_database(f"TEMPLATE {self._saved_url.rpartition('/')[2]}")

    def _use_database(self, options):
        if self._server:
            if self._url:
                self._server.drop(self._url)
            self._url = self._server.database(options)
            self._patch.setenv("QUOTH_DATABASE_URL", self._url)


@contextmanager
def trials_of(kind, scratch, seed, server=None):
    work = kind(scratch / "work", seed)
    with pytest.MonkeyPatch.context() as patch, work.surroundings(patch) as work.running:
        # A killed process leaves its temporary files.
        (scratch / "tmp").mkdir(parents=True)
        patch.setattr("tempfile.tempdir", os.fspath(scratch / "tmp"))
        trials = Trials(work, patch, server)
        try:
            trials.prepare()
            yield trials
        finally:
            trials.close()


def kill(kind, scratch, seed, count, server=None):
    """Trials of one kind of work, until `count` kills have landed."""
    with trials_of(kind, scratch, seed, server) as trials:
        for number in range(5 * count + 20):
            if left := count - trials.tally.kills:
                trials.run(f"{seed}/{number}", left)
    assert trials.tally.kills == count, f"too few kills landed: {trials.tally.faults[:1]}"
    return trials.tally
