"""A change to several files is one commit, whole or not at all."""

import pytest
from support.curator_notes import contents, write

from quoth.core.errors import InvalidInput, StoreError
from quoth.core.notes import FileChange, Stale
from quoth.notes.vault import ledger


@pytest.fixture
def vault(memory):
    vault = memory.vault()
    write(vault.folder, "Kept", "one\n")
    write(vault.folder, "Gone", "two\n")
    return vault


@pytest.fixture
def files(vault):
    return [
        FileChange("Gone.md", vault.read("Gone").version, None),
        FileChange("Kept.md", vault.read("Kept").version, b"one\ntwo"),
        FileChange("New.md", None, b"three\n"),
    ]


AFTER = {"Kept.md": b"one\ntwo", "New.md": b"three\n"}


def failing_at(monkeypatch, number, error):
    calls, swap = [], ledger.swap

    def failing(*arguments):
        calls.append(arguments)
        if len(calls) == number or (len(calls) > number and error is KeyboardInterrupt):
            raise error
        swap(*arguments)

    monkeypatch.setattr(ledger, "swap", failing)


def test_it_is_one_commit_that_a_replay_does_not_repeat_and_undo_takes_back(vault, files):
    before = contents(vault.folder)
    applied = vault.apply(files, what="Merge")
    assert contents(vault.folder) == AFTER
    assert vault.apply(files, what="Merge") == applied
    assert [change.commit for change in vault.history() if change.by_quoth] == [applied.commit]
    vault.undo()
    assert contents(vault.folder) == before


@pytest.mark.parametrize(("name", "text"), [("Kept", "edited"), ("Gone", "edited"), ("New", "mine"), ("Gone", None)])
def test_any_file_that_changed_makes_it_stale(vault, files, name, text):
    file = write(vault.folder, name, text or "")
    if text is None:
        file.unlink()
    before = contents(vault.folder)
    with pytest.raises(Stale):
        vault.apply(files, what="Merge")
    assert contents(vault.folder) == before


@pytest.mark.parametrize("number", [2, 3])
def test_a_failed_write_takes_back_the_earlier_ones(vault, files, monkeypatch, number):
    before = contents(vault.folder)
    failing_at(monkeypatch, number, OSError)
    with pytest.raises(StoreError, match="cannot be written"):
        vault.apply(files, what="Merge")
    assert contents(vault.folder) == before


@pytest.mark.parametrize("number", [1, 2, 3])
def test_a_replay_finishes_what_a_crash_left(vault, files, monkeypatch, number):
    before = contents(vault.folder)
    with monkeypatch.context() as patch:
        failing_at(patch, number, KeyboardInterrupt)
        with pytest.raises(KeyboardInterrupt):
            vault.apply(files, what="Merge")
    assert vault.apply(files, what="Merge").commit
    assert contents(vault.folder) == AFTER
    vault.undo()
    assert contents(vault.folder) == before


@pytest.mark.parametrize("path", ["../Out.md", ".git/x.md", ".quoth-archive/../../Out.md", "Script.sh"])
def test_it_stays_among_the_notes(vault, path):
    with pytest.raises(InvalidInput):
        vault.apply([FileChange(path, None, b"x")], what="Create")


def test_the_diff_is_unified(vault, files):
    assert vault.diff(files[:2]) == (
        "--- a/Gone.md\n+++ /dev/null\n@@ -1 +0,0 @@\n-two\n"
        "--- a/Kept.md\n+++ b/Kept.md\n@@ -1 +1,2 @@\n one\n+two\n\\ No newline at end of file\n"
    )
