"""A retract is gone from every answer at once, and its bytes follow: soon, at the end, or at the next start."""

import signal
import subprocess
import sys
import tarfile

import pytest
from support.erasure import SECRET, SENTENCE, copies, files_with, forget
from support.hosts import Live, eventually

from quoth import Busy, Memory
from quoth.admin.forget import scrubber
from quoth.core.files import unscrubbed
from quoth.hooks import launcher
from quoth.hooks.runner import HookRun
from quoth.search.folder import IndexFolder
from quoth.search.words import view
from quoth.store import Store

CHATS = 12


def filled(memory):
    bot = memory.agent()
    with memory._store.transaction("default"):
        for number in range(CHATS):
            bot.record(f"chat {number}", f"The kayak number {number} is blue.", author_id="ben")
            bot.record(f"chat {number}", f"{SENTENCE}, {number}", id="secret", author_id="ana")
    memory.indexes.update()
    return bot


def retract_in_a_program(home, then):
    script = f"import os, quoth; quoth.Memory({str(home)!r}).agent().retract(author_id='ana'); {then}"
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)


def test_it_is_in_no_answer_and_search_is_whole_before_during_and_after_the_scrub(memory, home, monkeypatch):
    bot = filled(memory)
    # A search can now make up for no missing index, as in a large space.
    monkeypatch.setattr(view, "CATCH_UP_SECONDS", 0)
    monkeypatch.setattr(view, "LONGEST_TAIL_BLOCKS", 2)
    looks = []

    def look():
        for each in (memory, other):
            hits = each.search("kayak", limit=99)
            assert (sum("kayak" in hit.text for hit in hits), hits.notices) == (CHATS, [])
            assert f"{SENTENCE}, 3" not in [hit.text for hit in each.search(SENTENCE, limit=99)]
            assert SECRET not in each.agent().context("chat 3", SECRET)
        looks.append(True)

    with Memory(home) as other:
        assert other.search(f"{SENTENCE}, 3")[0].text == f"{SENTENCE}, 3"
        bot.retract("chat 3", "secret")
        look()
        advance = IndexFolder.advance
        monkeypatch.setattr(IndexFolder, "advance", lambda *args: (look(), advance(*args), look()))
        memory._services.scrubber.scrub()
        look()
    assert len(looks) >= 6


def test_many_retracts_share_one_scrub_at_close(memory, monkeypatch):
    bot, scrubs, scrub = filled(memory), [], Store.scrub
    monkeypatch.setattr(Store, "scrub", lambda store: (scrubs.append(store), scrub(store)))
    for number in range(CHATS):
        bot.retract(f"chat {number}", "secret")
    assert not scrubs and "index terms" in copies(memory)
    memory.close()
    assert (len(scrubs), copies(memory), memory.forgetting().is_unfinished) == (1, [], False)


def test_an_open_memory_scrubs_by_itself_and_tries_again_after_a_fault(memory, monkeypatch, caplog):
    monkeypatch.setattr(scrubber, "DELAY_SECONDS", 0.01)
    faults, scrub = [Busy("Another process is reading.")], Store.scrub

    def failing_once(store):
        if faults:
            raise faults.pop()
        scrub(store)

    monkeypatch.setattr(Store, "scrub", failing_once)
    filled(memory).retract(author_id="ana")
    eventually(lambda: not memory.forgetting().is_unfinished)
    assert copies(memory) == [] and "Another process is reading." in caplog.text


def test_a_retract_during_a_scrub_gets_its_own(memory, monkeypatch):
    bot, scrub = filled(memory), Store.scrub
    bot.retract("chat 0", "secret")
    with monkeypatch.context() as patch:
        patch.setattr(Store, "scrub", lambda store: (scrub(store), bot.retract(author_id="ana")))
        memory._services.scrubber.scrub()
    assert memory.forgetting().is_unfinished
    memory.close()
    assert copies(memory) == []


def test_a_program_that_simply_ends_scrubs(memory, home):
    filled(memory)
    ended = retract_in_a_program(home, "")
    assert (ended.returncode, ended.stderr, copies(memory)) == (0, "", [])


def test_after_a_kill_the_next_start_scrubs_and_a_hook_leaves_it_to_its_job(memory, home, tmp_path, monkeypatch):
    filled(memory)
    assert retract_in_a_program(home, "os.kill(os.getpid(), 9)").returncode == -signal.SIGKILL
    jobs = []
    monkeypatch.setattr(launcher, "start_job", lambda *args: jobs.append(args))
    (tmp_path / "event").write_text(Live("claude-code", tmp_path).event("start"))
    with (tmp_path / "event").open() as event:
        HookRun(["--home", str(home)]).run(event.fileno())
    assert jobs == [(home, "default")] and "index terms" in copies(memory)
    with Memory(home):
        assert (copies(memory), unscrubbed(home)) == ([], [])


def test_a_forget_ends_only_when_an_earlier_retract_is_scrubbed_too(memory):
    filled(memory).retract(author_id="ana")
    memory.agent("other").record("chat", "Nothing of the kind.")
    forget(memory, "other", matching="the kind")
    assert copies(memory) == []


@pytest.mark.sqlite_only
def test_a_backup_before_the_scrub_holds_nothing_of_it(memory, tmp_path):
    bot = filled(memory)
    # Like the copy that a row leaves when it moves to another page, which is never zeroed.
    memory._store._db.rows("PRAGMA secure_delete = OFF")
    bot.retract(author_id="ana")
    memory.copies.backup(tmp_path / "backup.tar.gz")
    with tarfile.open(tmp_path / "backup.tar.gz") as archive:
        archive.extractall(tmp_path / "unpacked", filter="data")
    assert files_with(tmp_path / "unpacked", "kayak") and not files_with(tmp_path / "unpacked")
