"""The quick run, and proof that the harness can fail."""

import json
import logging
import re
import signal
import time
from contextlib import suppress
from functools import cache

import pytest

from fuzzing import patterns
from fuzzing.campaign import Campaign, all_targets
from fuzzing.clock import takes_over
from fuzzing.target import Target, samples_of
from quoth.core.errors import QuothError
from quoth.sources import registry

pytestmark = [
    pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="this system has no timer of CPU time"),
    pytest.mark.sqlite_only,
]
TARGETS = all_targets()
SHARES = 4
uses = cache(patterns.uses)


def findings_in(target, scratch):
    campaign = Campaign(target, 0, scratch)
    campaign.run_quick()
    return list(campaign.findings.values())


def is_taken(target, sample, scratch):
    with suppress(QuothError):
        target.parse(sample, scratch)
        return True
    return False


def test_every_source_is_a_target():
    assert not {source.name for source in registry.each_source()} - TARGETS.keys(), "add a case under tests/cases"


@pytest.mark.parametrize("name", TARGETS)
def test_damaged_input_neither_crashes_nor_hangs(name, tmp_path):
    assert any(is_taken(TARGETS[name], sample, tmp_path) for sample in TARGETS[name].samples)
    found = findings_in(TARGETS[name], tmp_path)
    assert not found, "\n".join(f"{each.fault}: {each.sample.content[:500]}\n{each.details}" for each in found)


@pytest.mark.parametrize("share", range(SHARES))
def test_every_pattern_takes_linear_time(share):
    assert len(uses()) > 400
    assert {use.place: text for use in uses()[share::SHARES] if (text := patterns.slow_text(use))} == {}


@pytest.mark.parametrize("pattern", [r"(a+)+$", r"\s+$", r"<[^>]*>", r"x(?:\w|_)*y", r"key:\s*\s*\n"])
def test_the_probe_finds_a_slow_pattern(pattern):
    assert patterns.slow_text(patterns.Use("planted", re.compile(pattern), "search"))


def test_a_run_finds_a_field_of_the_wrong_type(tmp_path):
    def parse(sample, scratch):
        try:
            name = json.loads(sample.text)["user"]["name"]
        except (ValueError, RecursionError, LookupError, TypeError):
            return
        name.strip()

    target = Target("planted", parse, samples_of('{"user": {"name": "Ana"}}'), ())
    assert [each.fault.split()[0] for each in findings_in(target, tmp_path)] == ["AttributeError"]


def test_a_run_finds_a_quadratic_loop(tmp_path):
    def parse(sample, scratch):
        text = sample.text
        return [text[:at].upper().count("\n") for at in range(len(text))]

    (sample,) = samples_of("a")
    assert Target("planted", parse, [sample], ()).slowness(sample, lambda length: b"a" * length, tmp_path)


def test_a_cap_does_not_strike_while_a_log_handler_is_locked():
    class Slow(logging.Handler):
        def emit(self, record):
            started = time.thread_time()
            while time.thread_time() < started + 0.1:
                sum(range(10_000))
            emitted.append(record)

    emitted = []

    def work(_):
        Slow().handle(logging.makeLogRecord({}))
        while True:
            pass

    assert takes_over(0.01, work, None) and emitted
