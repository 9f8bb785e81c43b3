"""A few kills of each kind of work, and proof that the harness sees what it looks for."""

import pytest
from support.search import need_model

from faults import kills, victim, works
from faults.facts import said
from quoth import Memory
from quoth.notes.vault.git import Git

# The fork is of a process whose threads are idle.
pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork.*:DeprecationWarning")


@pytest.mark.parametrize("name", works.WORKS)
def test_a_kill_loses_and_doubles_nothing(name, tmp_path, store_kind, request):
    if name == "indexing vectors":
        need_model()
    server = request.getfixturevalue("postgres_server") if store_kind == "postgres" else None
    assert kills.kill(works.WORKS[name], tmp_path, seed=1, count=3, server=server).faults == []


class Hasty(works.Recording):
    """Acknowledges before it stores."""

    def do(self, memory, acknowledge, acknowledged):
        acknowledge(*(said(text) for text, _ in self.turns))
        for text, _ in self.turns:
            memory.agent().record("group", text, id=text)


class Repeating(works.Recording):
    """Starts over after a kill, with no ids."""

    def do(self, memory, acknowledge, acknowledged):
        for text, _ in self.turns:
            memory.agent().record("group", text)
            acknowledge(said(text))


class Straying(works.Recording):
    """Leaves a note on someone who is no member."""

    def prepare(self, memory):
        super().prepare(memory)
        (folder := self.home / "spaces" / "default" / "members").mkdir(parents=True)
        (folder / "nobody.md").write_text("Who?")
        memory.agent().record("group", "Hello.")


@pytest.mark.parametrize(("work", "kind"), [(Hasty, "lost"), (Repeating, "doubled"), (Straying, "check")])
def test_a_planted_fault_is_found(work, kind, tmp_path):
    assert kind in {fault.kind for fault in kills.kill(work, tmp_path, seed=1, count=6).faults}


@pytest.mark.parametrize("lock", ["index.lock", "HEAD.lock", "refs/heads/main.lock", "config.lock"])
def test_the_lock_of_a_git_that_was_killed_is_cleared(tmp_path, monkeypatch, lock):
    with Memory(tmp_path / "home") as memory:
        work, repository = works.Accepting(tmp_path, seed=1), memory.vault().folder / ".git"
        work.prepare(memory)
        real = Git.run

        def dying(git, *words, **options):
            if ("init" if lock == "config.lock" else "update-ref") not in words:
                return real(git, *words, **options)
            (repository / lock).parent.mkdir(parents=True, exist_ok=True)
            (repository / lock).touch()
            victim.die()

        def accept(_):
            monkeypatch.setattr(Git, "run", dying)
            with Memory(work.home) as own:
                work.do(own, lambda *_: None, set())

    victim.run(accept)
    assert (repository / lock).exists()
    with Memory(work.home) as memory:
        work.do(memory, lambda *_: None, set())
        assert {"commit: Create Firing", "commit: Merge"} <= set(work.facts(memory))
    assert not list(repository.rglob("*.lock")) and not works.git(repository.parent, "status", "--porcelain")


def test_the_lock_of_the_owners_own_git_is_left(memory):
    note = memory.vault().create("Ferry", "At noon.", summary="When.", type="Entity", tags=["domain/travel"])
    (lock := memory.vault().folder / ".git" / "index.lock").touch()
    assert memory.vault().append(note.ref, "Or at one.").commit and lock.exists()
