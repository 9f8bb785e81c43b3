"""A home that holds some of everything, and commands to run on it in a process that is under some strain."""

import ctypes
import os
import sys
import traceback
from contextlib import suppress

from support.cli import Result

from faults import facts
from faults.works import Accepting, write_native
from quoth import Memory
from quoth.cli.app import run

# Each with what the home holds once it has succeeded.
WRITES = {
    "import": (["import", "{folder}/more.jsonl"], "message: more299x"),
    "index": (["index"], "indexed: default"),
    "note": (["note", "append", "First", "added1x " + "word " * 4000], "in First: added1x"),
    "accept": (["review", "accept", "{merge}"], "accepted: Merge"),
    "member": (["members", "note", "ana", "likes1x " + "tea " * 900], "ana: likes1x"),
    "preference": (["profile", "add", "tone", "Plain words", "--category", "communication"], "preference: Plain words"),
}


class Household(Accepting):
    def __init__(self, folder, home):
        super().__init__(folder, seed=1)
        self.home = home
        write_native(folder / "more.jsonl", self.sentences("more", 300))
        with Memory(home) as memory:
            self.prepare(memory)
            memory.imports.run(write_native(folder / "first.jsonl", self.sentences("first", 50)))
            memory.vault().create("Ferry", "At noon.", summary="When it leaves.", type="Entity", tags=["domain/travel"])
            memory.agent().record("group", "late1x is not indexed yet", author_id="ana", author_name="Ana")
            memory.agent().members.write_note("ana", "old1x")

    def words(self, name):
        return [word.format(folder=self.folder, merge=self.proposals[-1].ref) for word in WRITES[name][0]]

    def held(self):
        """The first words of each fact, after `check` has passed."""
        with Memory(self.home) as memory:
            assert facts.checked(memory) == []
            (status,) = memory.indexes.status()
            held = [*self.facts(memory), f"ana: {memory.agent().members.note('ana')}"]
        held += ["indexed: default"] * (status.index.words == status.index.changes)
        assert facts.compare(held, []) == []
        return {
            fact.split("x ")[0] + "x" if fact.startswith(("message", "ana")) and "x " in fact else fact for fact in held
        }

    def strained(self, strain, *words):
        return strained(self.home, strain, *words)


def strained(home, strain, *words):
    """Runs a command in a fork that calls `strain` first. Whatever happens, it must say so plainly."""
    reading, writing = os.pipe()
    if not (pid := os.fork()):
        status = 70
        try:
            sys.stdout = sys.stderr = os.fdopen(writing, "w")
            for descriptor in (1, 2):  # Libraries that are not Python write there.
                os.dup2(writing, descriptor)
            strain()
            status = run([*words, "--home", str(home)])
        except BaseException:
            traceback.print_exc()
        finally:
            with suppress(OSError):
                sys.stdout.flush()
            os._exit(status)
    os.close(writing)
    with os.fdopen(reading) as output:
        text = output.read()
    result = Result(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), text, text)
    assert result.status in (0, 1, 2), text
    assert not any(word in text for word in ("Traceback", "unexpectedly", "panicked", "damaged")), text
    return result


def obey_permissions():
    """Root ignores them, unless it gives up its capabilities."""
    if os.geteuid() == 0:
        version_3, none = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
        assert ctypes.CDLL(None).capset(version_3, none) == 0
