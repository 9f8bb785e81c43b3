"""The table of targets, and a seeded run on one of them."""

import os
import time
from random import Random

from support.sources import CASES

from fuzzing import backups, exports, programs, texts
from fuzzing.mutation import Mutator

_STRETCHING_SHARE = 0.3


def all_targets(*more_exports):
    folders = [*sorted(CASES.glob("*/input")), *(each for each in more_exports if not each.is_symlink())]
    return {
        each.name: each
        for each in (*exports.targets(folders), *texts.targets(), *programs.targets(), *backups.targets())
    }


class Campaign:
    def __init__(self, target, seed, scratch):
        self._target = target
        self._seed = seed
        self._scratch = scratch
        self._random = Random(f"{target.name} {seed}")
        self._mutator = Mutator(self._random, target.words)
        self.executions = 0
        self.findings = {}

    def run_quick(self):
        for _ in range(self._target.quick):
            self._damage()
        for _ in range(self._target.quick // 25):
            self._stretch()

    def run_long(self, seconds, guided, finish):
        start = time.process_time()
        while time.process_time() < start + seconds * _STRETCHING_SHARE:
            self._stretch()
        end = time.process_time() + seconds * (1 - _STRETCHING_SHARE)
        if guided:
            self._follow_coverage(end, finish)
        while time.process_time() < end:
            self._damage()
        finish()

    def _damage(self):
        sample = self._random.choice(self._target.samples)
        self._try(sample._replace(content=self._mutator.damaged(sample.content)))

    def _stretch(self):
        sample = self._random.choice(self._target.samples)
        self._note(self._target.slowness(sample, self._mutator.stretcher(sample.content), self._scratch))

    def _try(self, sample):
        self._note(self._target.crash(sample, self._scratch))

    def _note(self, finding):
        self.executions += 1
        if finding:
            self.findings.setdefault(finding.fault, finding)

    def _follow_coverage(self, end, finish):
        """libFuzzer keeps the inputs that reach new code. Each is a sample's number and its content."""
        import atheris

        samples = self._target.samples

        def mutate(data, most, seed):
            if not data or self._random.random() < 0.3:
                number = self._random.randrange(len(samples))
                data = number.to_bytes(2) + samples[number].content
            return (data[:2] + self._mutator.damaged(data[2:]))[:most]

        def execute(data):
            if time.process_time() > end:
                finish()
            if data[2:]:
                self._try(samples[int.from_bytes(data[:2]) % len(samples)]._replace(content=data[2:]))

        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # libFuzzer reports each new input there.
        flags = [f"-seed={self._seed}", "-max_len=100000", "-len_control=0", f"-artifact_prefix={self._scratch}-"]
        atheris.Setup(["fuzzing", *flags], execute, custom_mutator=mutate, custom_crossover=lambda one, *_: one)
        atheris.Fuzz()
