import shutil
import subprocess
import sys

import pytest

from quoth import Claim
from quoth.notes.vault import Vault

WRITING = """
import sys
from itertools import count
from quoth import Memory
with Memory(sys.argv[1]) as memory:
    bot = memory.agent("Work")
    for n in count():
        bot.record(f"chat {n % 3}", f"turn {n}", id=str(n % 20), author_id=f"wa:{n}", author_name="Cho")
        bot.members.write_note(f"wa:{n}", "New here")
        bot.notes.append("Ferry", f"Line {n}", cites=[memory.search("ferry", space="Work")[0].ref])
        (memory.conversations.restore if n % 2 else memory.conversations.trash)("chat")
        if n % 4 == 3:
            bot.retract(f"chat {n % 3}", str(n % 20))
        memory.indexes.update()
        print(n, flush=True)
"""


def test_a_persons_own_edits_are_no_fault(checked, quoth):
    (checked.vault / checked.note).rename(checked.vault / "Boat.md")
    (checked.vault / "Half.md").write_bytes(b"---\ntags: [\n---\n[[Nowhere]] \xff")
    quoth("trash", "crew", "--space", "Work")
    quoth("index")
    assert checked.agrees() == []


def test_a_citation_of_no_message_of_the_space_is_named_and_the_note_is_left(checked, quoth):
    foreign = quoth.json("search", "ferry")["hits"][0]["ref"]
    path = checked.vault / checked.note
    path.write_text(edited := path.read_text().replace(checked.ref, foreign))
    (found,) = checked.differences()
    assert (found["part"], found["kind"]) == ("vault", "citation") and f"Ferry.md cites {foreign}" in found["detail"]
    assert checked.cannot_be_mended() and path.read_text() == edited


def test_a_vault_that_is_out_of_reach_is_named(checked, monkeypatch, tmp_path):
    monkeypatch.setenv("QUOTH_VAULT", str(tmp_path / "unplugged"))
    assert checked.kinds() == {("default", "vault", "unreadable")} and checked.cannot_be_mended()


@pytest.mark.parametrize("lost", ["objects/*/*", "HEAD"])
def test_a_history_with_a_hole_is_named(checked, lost):
    next((checked.vault / ".git").glob(lost)).unlink()
    assert checked.kinds() == {("Work", "vault", "history")} and checked.cannot_be_mended()


def test_what_a_killed_git_leaves_is_no_fault(checked):
    repository = checked.vault / ".git"
    for name in ("index.lock", "HEAD.lock", "refs/heads/main.lock"):
        (repository / name).touch()
    (next(repository.glob("objects/??")) / "tmp_obj_abcdef").write_bytes(b"half")
    assert checked.agrees() == []
    shutil.rmtree(repository)
    (repository / "refs").mkdir(parents=True)
    assert checked.agrees() == []


def test_an_interrupted_acceptance_is_no_fault_and_a_repair_finishes_it(checked, memory, monkeypatch):
    claim = Claim(kind="decision", ref=checked.ref, quote="book the ferry", text="By ferry")
    (fate,) = memory.agent("Work").propose(claim)
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Vault, "apply", lambda *arguments, **options: sys.exit())
        memory.review("Work").accept(fate.ref)
    assert "interrupted" in checked.agrees()[0]
    assert memory.check(repair=True).notices == () and memory.vault("Work").read("By ferry").cites == (checked.ref,)


@pytest.mark.sqlite_only
@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("wa%3a9.md", b"Who?", "orphan"),
        ("Ana Ruiz.md", b"By name", "orphan"),
        ("wa%3a2.md", b"caf\xc3\xa9 \xe2\x82", "unreadable"),
        ("wa%3a2.md", None, "unreadable"),
    ],
)
def test_a_member_note_that_no_bot_can_use_is_named(checked, name, content, kind):
    folder = checked.home / "spaces" / "default" / "members"
    for harmless in (".0a1b.tmp", "wa%3a1.md~"):
        (folder / harmless).touch()
    assert checked.agrees() == []
    (folder / name).write_bytes(content) if content else (folder / name).mkdir()
    assert checked.kinds() == {("default", "members", kind)} and name in checked.found[0]["detail"]
    assert checked.cannot_be_mended() and (folder / name).exists()


@pytest.mark.postgres_only
def test_a_shared_note_on_nobody_is_named(checked):
    checked.sql("UPDATE member_notes SET member_id = 'wa:9' WHERE space_id = 1")
    assert checked.kinds() == {("default", "members", "orphan")}


@pytest.mark.slow
def test_there_is_no_false_alarm_while_another_process_writes_or_after_it_is_killed(checked, memory):
    with subprocess.Popen([sys.executable, "-c", WRITING, checked.home], stdout=subprocess.PIPE) as writer:
        try:
            for _ in range(8):
                assert writer.stdout.readline()
                assert memory.check().differences == ()
        finally:
            writer.kill()
    assert memory.check().differences == ()
