"""Accepting is all or nothing, and happens once."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Barrier

import pytest

from quoth import Memory
from quoth.core.errors import InvalidInput, StoreError
from quoth.core.notes import Stale
from quoth.notes.vault import ledger

BEFORE, AFTER = {"A": "old A", "B": "old B"}, {"A": "new A", "C": "new C"}
# Dies with no clean-up when a function is about to be called for the nth time.
DYING = """
import itertools, os, pkgutil, sys
from quoth import Memory
home, ref, owner, name, nth = sys.argv[1:]
owner, calls = pkgutil.resolve_name(owner), itertools.count(1)
real = getattr(owner, name)
setattr(owner, name, lambda *a, **k: os._exit(9) if next(calls) == int(nth) else real(*a, **k))
Memory(home).review().accept(ref)
"""
SWAP, RECORD = ("quoth.notes.vault.ledger", "swap"), ("quoth.store.proposals:IntentTable", "close", 1)


def die(desk, ref, *step):
    assert subprocess.call([sys.executable, "-c", DYING, desk.memory.home, ref, *map(str, step)]) == 9


def merges(desk):
    return [each.commit for each in desk.vault.history() if each.what == "Tidy the notes"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "step", [(*SWAP, 1), (*SWAP, 2), (*SWAP, 3), ("quoth.notes.vault.ledger:Ledger", "_commit", 1), RECORD], ids=str
)
def test_the_next_use_finishes_after_a_kill(desk, step):
    ref = desk.queued(desk.merge())
    die(desk, ref, *step)
    assert desk.queue.list() == [] and desk.files() == AFTER
    accepted = desk.queue.get(ref)
    assert (accepted.status, accepted.decided_by, merges(desk)) == ("accepted", "owner", [accepted.result])
    desk.vault.undo()
    assert desk.files() == BEFORE


def test_a_kill_before_the_intent_leaves_it_pending(desk):
    ref = desk.queued(desk.merge())
    die(desk, ref, "quoth.store.proposals:IntentTable", "open", 1)
    assert desk.queue.get(ref).status == "pending" and desk.files() == BEFORE


def test_half_a_change_is_undone_if_the_rest_no_longer_fits(desk):
    ref = desk.queued(desk.merge())
    die(desk, ref, *SWAP, 3)
    (desk.vault.folder / "B.md").write_text("mine")
    assert desk.queue.get(ref).status == "stale" and desk.files() == {"A": "old A", "B": "mine"}


def test_a_committed_note_that_was_edited_after_the_kill_is_accepted_and_left_alone(desk):
    ref = desk.queued(desk.decision())
    die(desk, ref, *RECORD)
    (desk.vault.folder / "Firing.md").write_text("mine")
    assert desk.queue.get(ref).result == "Firing.md" and desk.files() == {"Firing": "mine"}


def test_a_full_disk_leaves_it_pending(desk, monkeypatch):
    ref, real = desk.queued(desk.merge()), ledger.swap

    def swap(root, path, old, new):
        if path == "B.md":
            raise OSError(28, "No space left on device")
        real(root, path, old, new)

    with monkeypatch.context() as patch, pytest.raises(StoreError, match="the disk is full"):
        patch.setattr(ledger, "swap", swap)
        desk.queue.accept(ref)
    assert desk.queue.get(ref).status == "pending" and desk.files() == BEFORE
    assert desk.queue.accept(ref).result and desk.files() == AFTER


def test_changed_notes_make_it_stale(desk):
    ref = desk.queued(desk.merge())
    (desk.vault.folder / "B.md").write_text("mine")
    with pytest.raises(Stale, match=r"B\.md has changed"):
        desk.queue.accept(ref)
    assert desk.queue.get(ref).status == "stale" and desk.files() == {"A": "old A", "B": "mine"}


@pytest.mark.parametrize("kind", ["task", "decision"])
def test_reviewers_at_once_apply_it_once(desk, home, kind):
    ref, start = desk.queued(getattr(desk, kind)()), Barrier(4)

    def accept():
        with Memory(home) as memory:
            start.wait()
            return memory.review().accept(ref)

    with ThreadPoolExecutor(4) as pool:
        attempts = [pool.submit(accept) for _ in range(4)]
    assert [type(each.exception()) for each in attempts if each.exception()] == [InvalidInput] * 3
    assert len(desk.memory.tasks().list()) + len(desk.files()) == 1


@pytest.mark.parametrize("use", ["get", "accept"])
def test_a_stale_change_waits_again_when_its_notes_are_as_they_were(desk, use):
    ref, file = desk.queued(desk.merge()), desk.vault.folder / "B.md"
    file.unlink()
    assert "has gone" in desk.queue.get(ref).notice
    file.write_bytes(b"mine\n")
    with pytest.raises(Stale, match=r"B\.md has changed"):
        desk.queue.accept(ref)
    file.write_bytes(b"old B\n")
    assert getattr(desk.queue, use)(ref).status == {"get": "pending", "accept": "accepted"}[use]


def test_a_stale_change_stays_so_while_another_waits_on_its_notes(desk):
    merge = desk.merge()
    first, second = desk.queued(merge), desk.queued(desk.change(replace(merge.files[1], content=b"other A\n")))
    desk.queue.accept(second)
    assert desk.queue.list() == []
    desk.queue.undo(second)
    assert [each.ref for each in desk.queue.list()] == [second]
    desk.queue.reject(second)
    assert [each.ref for each in desk.queue.list()] == [first]
