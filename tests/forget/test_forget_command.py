"""`quoth forget`: choosing, asking, refusing, and carrying on after a kill."""

import signal
import subprocess
import sys

import pytest
from support.erasure import SECRET, SENTENCE, copies, files_with, note, texts
from support.exports import lines, whatsapp
from support.hosts import Live, eventually
from support.terminal import on_terminal

from quoth import Busy, Memory
from quoth.admin.forget import api as forget
from quoth.ingest.imports import import_lock


@pytest.fixture
def chat(quoth, tmp_path):
    quoth("import", whatsapp(tmp_path, lines(6)), "--unlinked")


def numbers(quoth):
    return [int(text.split()[2]) for text in quoth.texts()]


@pytest.mark.parametrize(
    ("flags", "kept"),
    [
        (["--person", "ana"], [1, 3, 5]),
        (["--since", "2024-03-15T09:14", "--before", "2024-03-15T09:28"], [0, 1, 4, 5]),
        (["--person", "Ben", "--since", "2024-03-15T09:14"], [0, 1, 2, 4]),
        (["--conversation", "Crew", "--matching", "NUMBER 3"], [0, 1, 2, 4, 5]),
        (["--conversation", "Crew"], []),
        (["--space", "default", "--everything"], []),
        (["--space", "other", "--everything"], [0, 1, 2, 3, 4, 5]),
        (["--matching", "nowhere to be found"], [0, 1, 2, 3, 4, 5]),
    ],
)
def test_options_narrow_each_other(quoth, chat, flags, kept):
    assert quoth.json("forget", *flags, "--dry-run")["counts"].get("messages", 0) == 6 - len(kept)
    assert len(quoth.texts()) == 6
    assert quoth.json("forget", *flags, "--yes")["left"] == []
    assert numbers(quoth) == kept


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--yes"], "Name what to forget"),
        (["--space", "default", "--yes"], "Name what to forget"),
        (["--matching", "", "--yes"], "is empty"),
        (["--matching", " \n\u00a0", "--conversation", "Crew", "--yes"], "is empty"),
        (["--person", "", "--since", "2020-01-01", "--yes"], "empty name"),
        (["--everything", "--yes"], "Name it with --space"),
        (["--everything", "--space", "default", "--person", "Ana", "--yes"], "not both"),
        (["--since", "2025-01-01", "--before", "2024-01-01", "--yes"], "ends before it begins"),
        (["--person", "An", "--yes"], "Nobody in this space"),
        (["Crew", "--yes"], "use --conversation"),
        (["--conversation", "Crew"], "Confirm on a terminal, or with --yes"),
    ],
)
def test_refusals_erase_nothing(quoth, chat, flags, said):
    assert said in quoth("forget", *flags, status=2).err
    assert len(quoth.texts()) == 6


def test_two_senders_of_one_name_are_not_taken_for_one(quoth, chat, tmp_path):
    quoth("import", whatsapp(tmp_path, lines(2, 50, authors=("Ana", "Cy")), "Work"), "--unlinked")
    assert "2 people or senders are called 'Ana'" in quoth("forget", "--person", "Ana", "--yes", status=2).err


def test_another_spaces_message_cannot_be_named(quoth, chat):
    quoth("forget", quoth.records()[0]["ref"], "--space", "other", "--yes", status=2)


@pytest.mark.parametrize(("answer", "status", "kept"), [("", 2, 6), ("y", 0, 5)])
def test_it_shows_what_will_go_and_asks(quoth, chat, answer, status, kept):
    done = on_terminal(quoth.command("forget", "--matching", "number 3"), answer)
    assert "1 message" in done.err and "line number 3 of the chat" in done.err and "original exports" in done.err
    assert (done.status, len(quoth.texts())) == (status, kept)


def test_a_copy_that_is_left_is_named_and_ends_with_status_1(quoth, home, memory):
    memory.agent().record("chat", SENTENCE)
    home.mkdir(exist_ok=True)
    (home / "my-export.jsonl").write_text(SENTENCE)
    assert "my-export.jsonl holds it" in quoth("forget", "--matching", SECRET, "--yes", status=1).out


def test_the_users_own_vault_is_listed_and_left_alone(quoth, memory, tmp_path, monkeypatch):
    memory.agent().record("chat", SENTENCE)
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "Lisbon.md").write_text(SENTENCE)
    monkeypatch.setenv("QUOTH_VAULT", str(tmp_path / "notes"))
    said = quoth("forget", "--matching", SECRET, "--yes").out
    assert "notes/Lisbon.md" in said and "Your own vault" in said
    assert (tmp_path / "notes" / "Lisbon.md").read_text() == SENTENCE


@pytest.mark.sqlite_only
def test_a_text_in_another_space_stays_and_that_is_said(quoth, chat, memory):
    memory.agent("work").record("chat", SENTENCE)
    assert "name it with --space: work." in quoth("forget", "--matching", SECRET).out
    said = quoth("forget", "--matching", SECRET, "--yes").out
    assert ("searched for copies: work." if memory._store.is_shared else "with --space work.") in said
    assert texts(memory, "work") == [SENTENCE]


def test_a_missing_home_is_not_created(quoth, home):
    quoth("forget", "--matching", SECRET, "--yes")
    assert not home.exists()


def test_it_waits_for_no_import(memory, chat, monkeypatch):
    monkeypatch.setattr(forget, "_IMPORT_WAIT_SECONDS", 0)
    forgetting = memory.forgetting()
    with Memory(memory.home) as other, import_lock(other._store, "a file"), pytest.raises(Busy, match="An import"):
        forgetting.carry_out(forgetting.plan(conversations="Crew"))
    assert len(texts(memory)) == 6


def test_an_agent_cannot_forget(memory):
    assert not [name for name in dir(memory.agent()) if "forget" in name]


_KILLED = """
import os, sys
from pkgutil import resolve_name
from quoth import Memory
owner, name = sys.argv[2].rsplit(".", 1)
setattr(resolve_name(owner), name, lambda *_, **__: os.kill(os.getpid(), 9))
forgetting = Memory(sys.argv[1]).forgetting()
forgetting.carry_out(forgetting.plan(matching=sys.argv[3]))
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    "step",
    [
        "quoth.store.spaces.SpaceTable.note_erasure",
        "quoth.admin.forget.runner.erase",
        "quoth.admin.forget.scrubber.remove_backups",
        "quoth.store.Store.scrub",
    ],
)
def test_a_killed_forget_finishes_on_the_next_start_and_spares_what_came_since(memory, home, step):
    memory.agent().record("chat", f"{SENTENCE}, said once")
    note(memory, "Lisbon", SENTENCE)
    memory.indexes.update()
    assert subprocess.run([sys.executable, "-c", _KILLED, home, step, "Lisbon is"]).returncode == -signal.SIGKILL
    assert memory.forgetting().is_unfinished
    memory.agent().record("chat", "Lisbon is lovely")
    with Memory(home) as started:
        assert not started.forgetting().is_unfinished
        assert (texts(started), copies(started)) == (["Lisbon is lovely"], [])


@pytest.mark.slow
def test_a_hook_that_runs_out_of_time_leaves_it_to_the_background_job(memory, home, tmp_path):
    memory.agent().record("chat", SENTENCE)
    subprocess.run([sys.executable, "-c", _KILLED, home, "quoth.store.spaces.SpaceTable.note_erasure", SECRET])
    (tmp_path / "event").write_text(Live("claude-code", tmp_path).event("prompt"))
    slow = "import quoth.admin.forget.runner as r, time; r.ForgetRunner._resume = lambda *_: time.sleep(60)"
    hook = f"{slow}; from quoth.hooks.runner import HookRun; HookRun(['--home', {str(home)!r}]).run()"
    # It holds the lock until it has ended, which on a busy machine is after the job's start.
    hook += "; time.sleep(3)"
    with (tmp_path / "event").open() as event:
        subprocess.run([sys.executable, "-c", hook], stdin=event, check=True)
    eventually(lambda: not memory.forgetting().is_unfinished)
    assert texts(memory) == []


def test_a_forget_that_cannot_finish_says_so_and_keeps_no_words(memory, home, monkeypatch):
    def busy(_):
        raise Busy("Another process is reading.")

    memory.agent().record("chat", SENTENCE)
    forgetting = memory.forgetting()
    with monkeypatch.context() as patch:
        patch.setattr(type(memory._store), "scrub", busy)
        assert "the next start tries again" in forgetting.carry_out(forgetting.plan(matching=SECRET)).left[0]
        Memory(home).close()
        assert forgetting.is_unfinished and files_with(home / "forgetting") == []
    Memory(home).close()
    assert (forgetting.is_unfinished, copies(memory)) == (False, [])
