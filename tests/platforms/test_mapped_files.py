"""Windows refuses to delete a file that any process has mapped. Here /proc says which files those are."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from support.exports import native
from support.search import SMALL_TALK, need_model

from quoth import Memory

pytestmark = [pytest.mark.skipif(sys.platform != "linux", reason="needs /proc"), pytest.mark.sqlite_only]

SEARCHER = """
import sys
from contextlib import nullcontext
from quoth import Memory
with Memory(sys.argv[1]) as memory, memory.indexes.following() if sys.argv[2] == "server" else nullcontext():
    for query in sys.stdin:
        print(memory.search(query)[0].text, flush=True)
"""


@pytest.fixture
def indexed(quoth, home, tmp_path, monkeypatch):
    monkeypatch.setenv("QUOTH_EMBEDDER", need_model())
    quoth("import", native(tmp_path / "a.jsonl", *SMALL_TALK, "The safe opens with zanzibar."))
    quoth("index")
    return home


@contextmanager
def searching(home, kind, monkeypatch):
    """Another process that has searched the home. What it or this one maps cannot be deleted from here."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", SEARCHER, home, kind], **pipes) as other:
        unlink = os.unlink

        def refusing(path, *, dir_fd=None):
            whole = Path(f"/proc/self/fd/{dir_fd}" if dir_fd else "", path).resolve()
            if any(f"{whole}\n" in Path(f"/proc/{pid}/maps").read_text() for pid in ("self", other.pid)):
                raise PermissionError(13, "Access is denied")
            unlink(path, dir_fd=dir_fd)

        def search(query):
            print(query, file=other.stdin, flush=True)
            return other.stdout.readline()

        assert "zanzibar" in search("safe")
        monkeypatch.setattr(os, "unlink", refusing)
        yield search
        monkeypatch.setattr(os, "unlink", unlink)


def forget(memory):
    forgetting = memory.forgetting()
    return forgetting.carry_out(forgetting.plan(matching="zanzibar"))


def test_a_forget_finishes_beside_an_idle_server(indexed, monkeypatch):
    with searching(indexed, "server", monkeypatch) as search, Memory(indexed) as memory:
        assert memory.search("safe")
        assert not forget(memory).left
        assert len(list(indexed.glob("index/*/vectors-*/*/vectors"))) == 1
        assert "umbrella" in search("umbrella")


def test_a_program_that_does_not_let_go_is_named_and_the_next_run_finishes(quoth, indexed, monkeypatch):
    monkeypatch.setattr("quoth.search.erasure.RELEASE_SECONDS", 0)
    with searching(indexed, "program", monkeypatch), Memory(indexed) as memory:
        assert "Close the programs that use this memory" in forget(memory).left[0]
    quoth("index")
    assert len(list(indexed.glob("index/*/vectors-*/*/vectors"))) == 1
    assert not list(indexed.glob("unscrubbed/*")) and not (indexed / "forgetting").exists()
