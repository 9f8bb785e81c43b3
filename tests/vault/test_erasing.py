import gzip
import os
import subprocess
import sys
from itertools import count

import pytest

from quoth import Memory
from quoth.core.notes import FileChange
from quoth.core.review import ProposedChange
from quoth.notes.vault.erasure import ForgottenTexts, erase, survey
from quoth.notes.vault.files import MAX_NOTE_SIZE
from quoth.store.scope import SpaceScope

SAID = "Good news from the clinic. The biopsy on Tuesday found nothing malignant in the left kidney, thank heavens."
QUOTE = "biopsy on Tuesday found nothing malignant in the left kidney"
WALRUS = ForgottenTexts(phrases=["purple walrus"])


@pytest.fixture
def scope(vault) -> SpaceScope:
    return vault._scope


@pytest.fixture
def said(memory):
    """A stored message's ref, and the wish to forget it."""
    memory.agent().record("chat", SAID, role="user")
    ref = memory.search("biopsy")[0].ref
    return ref, ForgottenTexts(lambda: [(ref, SAID)])


def everything(root):
    """Every name, every file's bytes and every object of git's, in lower case."""
    found = [
        os.fsencode(file.relative_to(root)) + (file.read_bytes() if file.is_file() else b"") for file in root.rglob("*")
    ]
    if (root / ".git").exists():
        command = ["git", "-C", root, "cat-file", "--batch-all-objects", "--batch"]
        found.append(subprocess.run(command, check=True, capture_output=True).stdout)
    return b"\n".join(found).lower()


def listed(traces):
    return [(note.path, note.history_only) for note in traces.notes]


def test_a_sentence_goes_from_every_version_and_the_rest_of_the_history_stays(vault, scope, valid, git):
    first = vault.create("Ferry", "It leaves at nine.", **valid).commit
    vault.create("Trip", "Pack light. The code is Purple\nWalrus, as ever. Bring cash.", **valid)
    vault.append("Trip", "Book the hotel.")
    before = [(change.time, change.author, change.what) for change in vault.history()]

    assert listed(survey(scope, WALRUS)) == [("Trip.md", False)]
    assert b"walrus" in everything(vault.folder)
    traces = erase(scope, WALRUS)

    assert (listed(traces), traces.warnings) == ([("Trip.md", False)], ())
    assert b"walrus" not in everything(vault.folder)
    assert vault.read("Trip").body == "\nPack light. [forgotten] Bring cash.\n\nBook the hotel.\n"
    assert [(change.time, change.author, change.what) for change in vault.history()] == before
    assert vault.history()[-1].commit == first
    assert git(vault.folder, "status", "--porcelain") == git(vault.folder, "fsck", "--strict", "--no-progress") == ""
    assert erase(scope, WALRUS).notes == ()


def test_undo_goes_on_where_it_was_and_brings_nothing_back(vault, scope, valid):
    vault.create("Trip", "The purple walrus sings.", **valid)
    vault.append("Trip", "One.")
    vault.append("Trip", "Two.")
    vault.undo()
    erase(scope, WALRUS)

    undo, undone, *_ = vault.history()
    assert undo.undoes == undone.commit
    vault.undo()
    assert vault.read("Trip").body == "\n[forgotten]\n"


def test_what_only_history_holds_is_listed_and_goes(vault, scope, valid, git):
    vault.create("Trip", "Pack light.", **valid)
    vault.append("Trip", "Feed the purple walrus.")
    vault.undo()
    git(vault.folder, "gc", "--quiet")
    assert listed(erase(scope, WALRUS)) == [("Trip.md", True)]
    assert b"walrus" not in everything(vault.folder)


def test_a_commit_message_alone_is_enough(vault, scope, valid):
    vault.for_agent("purple walrus").create("Trip", "Pack light.", why="For the purple walrus. And us.", **valid)
    assert listed(erase(scope, WALRUS)) == [(".git", True)]
    assert b"walrus" not in everything(vault.folder)
    assert [(change.why, change.by_quoth) for change in vault.history()] == [("[forgotten] And us.", True)]


def test_names_go_and_links_follow(vault, scope, valid, fill):
    ref = vault.create("The purple walrus", "Kept.", **valid).ref
    body = "See [[the purple walrus|it]] and [it](The%20purple%20walrus.md)."
    vault.create("Zoo", body, edges={"relatesTo": ["The purple walrus"]}, **valid)
    fill(vault.folder, {".quoth-archive/1/purple-walrus/Old.md": "Old.", "purple walrus.png": b"\0\xff"})
    fill(vault.folder, {".obsidian/workspace.json": '{"lastOpenFiles": ["The purple walrus.md"]}'})
    erase(scope, WALRUS)

    assert b"walrus" not in everything(vault.folder)
    assert (vault.read(ref).path, vault.read(ref).body) == ("Forgotten 1.md", "\nKept.\n")
    assert vault.read("Zoo").body == "\nSee [[Forgotten 1|it]] and [it](Forgotten%201.md).\n"
    assert vault.read("Zoo").properties["relatesTo"] == ["[[Forgotten 1]]"]
    assert [change.what for change in vault.history(ref)] == ["Create Forgotten 1"]
    assert [note.body for note in vault.notes(archived=True)] == ["Old."]
    assert (vault.folder / "Forgotten 2.png").read_bytes() == b"\0\xff"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "---\nsummary: The purple walrus\nb: 1 # kept\n---\nx\n",
            '---\nsummary: "[forgotten]"\nb: 1 # kept\n---\nx\n',
        ),
        ("---\ntags:\n  - a/b\n  - pet/purple-walrus\n---\n", "---\ntags:\n  - a/b\n---\n"),
        ('---\na: "purple \\u0077alrus"\n---\n', '---\na: "[forgotten]"\n---\n'),
        ("---\npurple walrus: 1\nb: 2 # a purple walrus\n---\n", "---\nb: 2 # a [forgotten]\n---\n"),
        ("- a\r\n- [ ] a **purple** walrus\r\n- b\r\n", "- a\r\n- [ ] [forgotten]\r\n- b\r\n"),
        ("| a | purple\\_walrus pen | b |\n", "| a | [forgotten] | b |\n"),
        ("> The purple\n> walrus.\n\nKept.", "> [forgotten]\n\nKept."),
        ("\ufeffKept. Purple walrus.".encode("utf-16-le"), "\ufeffKept. [forgotten]".encode("utf-16-le")),
        ("A ｐｕｒｐｌｅ walrus. Kept.", "[forgotten] Kept."),
        (b"Caf\xe9. Purple walrus.", b"Caf\xe9. [forgotten]"),
    ],
)
def test_only_what_holds_it_changes(vault, scope, fill, before, after):
    fill(vault.folder, {"Note.md": before})
    erase(scope, WALRUS)
    assert (vault.folder / "Note.md").read_bytes() == (after.encode() if isinstance(after, str) else after)


def test_a_part_of_a_message_is_found_without_a_citation_and_common_words_are_not(vault, scope, valid):
    texts = [SAID, "ok", "run the tests", "Gate is 4471", "我下周二要去北京协和医院做肾脏活检手术"]
    kept = "Always run the tests, ok? Good news travels."
    vault.create("Mixed", f"{kept} She said: {QUOTE.upper()}. Her gate is 4471. 要去北京协和医院做肾脏活检。", **valid)
    erase(scope, ForgottenTexts(lambda: [(None, text) for text in texts]))
    assert vault.read("Mixed").body == f"\n{kept} [forgotten] [forgotten] [forgotten]\n"


def test_what_came_with_a_citation_goes_even_reworded(vault, scope, valid, said):
    ref, unwanted = said
    vault.create("Health", "The clinic is good.", **valid)
    vault.append("Health", "Kidney biopsy: not malignant.\n\nWalk daily.", cites=[ref])
    vault.create("Kidney biopsy", f"Said in {ref} by Ana.", cites=[ref], **valid | {"summary": "Nothing malignant."})
    traces = erase(scope, unwanted)

    assert [(note.path, note.cites) for note in traces.notes] == [("Health.md", True), ("Kidney biopsy.md", True)]
    assert [
        word for word in (ref.encode(), b"kidney", b"malignant", b"by ana") if word in everything(vault.folder)
    ] == []
    assert vault.read("Health").body == "\nThe clinic is good.\n\n[forgotten]\n\nWalk daily.\n"
    assert "cites" not in vault.read("Health").properties


def test_an_accepted_proposal_still_names_its_commit(memory, vault, scope, valid):
    vault.create("Trip", "Feed the purple walrus.", **valid)
    files, review = [FileChange("New.md", None, b"New.")], memory.review()
    change = ProposedChange(operation="create", what="Add New", rationale="It lacks.", confidence=1, files=files)
    accepted = review.accept(review.submit([change], by="test").queued[0].ref)
    erase(scope, WALRUS)
    assert accepted.result != review.get(accepted.ref).result == vault.history()[0].commit


def tangle(vault, valid, git, fill):
    """All that a person can do with git in Quoth's vault."""
    root = vault.folder
    vault.create("Trip", "Pack light. Feed the purple walrus.", **valid)
    git(root, "tag", "-a", "v1", "-m", "Before the purple walrus")
    git(root, "switch", "-qc", "purple-walrus")
    fill(root, {"Purple walrus/Side.md": "Side. Purple walrus.\n"})
    git(root, "add", ".")
    git(root, "commit", "-qm", "Add a purple walrus")
    git(root, "switch", "-q", "main")
    vault.append("Trip", "Later.")
    git(root, "merge", "-q", "--no-edit", "purple-walrus")
    git(root, "gc", "--quiet")
    for text in ("First stash.", "Second stash."):
        fill(root, {"Trip.md": f"{text} A purple walrus again.\n"})
        git(root, "stash", "-q")
    fill(root, {"Reset.md": "Reset. A purple walrus, reset.\n"})
    git(root, "add", ".")
    git(root, "commit", "-qm", "Soon gone")
    git(root, "reset", "-q", "--hard", "HEAD^")
    for text in ("A dangling purple walrus.\n", "Staged. A staged purple walrus.\n"):
        fill(root, {"Staged.md": text})
        git(root, "add", ".")
    fill(root, {"Staged.md": "Edited.\n", ".git/objects/pack/tmp_pack_x": "purple walrus"})


def check_untangled(root, git):
    assert b"walrus" not in everything(root)
    assert git(root, "fsck", "--strict", "--no-progress") == ""
    assert git(root, "show", "stash@{1}:Trip.md") == "First stash. [forgotten]\n"
    assert git(root, "show", "ORIG_HEAD:Reset.md") == "Reset. [forgotten]\n"
    assert git(root, "show", ":Staged.md") == "Staged. [forgotten]\n"
    assert git(root, "show", "forgotten-1:Forgotten 1/Side.md") == "Side. [forgotten]\n"
    assert git(root, "rev-parse", "HEAD^2", "v1^{}") == git(root, "rev-parse", "forgotten-1", "HEAD~2")
    assert git(root, "status", "--porcelain") == "AM Staged.md\n"


def test_branches_tags_stashes_reflogs_and_the_index_are_cleaned_and_kept(vault, scope, valid, git, fill):
    tangle(vault, valid, git, fill)
    assert erase(scope, WALRUS).warnings == ()
    check_untangled(vault.folder, git)


DYING = """
import os, sys
from quoth import Memory
from quoth.notes.vault.erasure import ForgottenTexts, erase

def die(event, args, left=[int(sys.argv[2])]):
    if event in ("os.rename", "os.remove", "os.rmdir") and "/vault/" in str(args[0]) and os.path.exists(args[0]):
        left[0] -= 1
        if left[0] < 0:
            os._exit(9)

with Memory(sys.argv[1]) as memory:
    sys.addaudithook(die)
    erase(memory.vault()._scope, ForgottenTexts(phrases=["purple walrus"]))
"""


@pytest.mark.slow
def test_a_run_that_is_killed_again_and_again_leaves_a_whole_repository_and_ends_the_same(
    home, vault, valid, git, fill
):
    tangle(vault, valid, git, fill)
    for kills in count():
        done = subprocess.run([sys.executable, "-c", DYING, home, str(2 + kills)], capture_output=True, text=True)
        assert done.returncode in (0, 9), done.stderr
        git(vault.folder, "rev-list", "--objects", "--all", "--reflog", "--indexed-objects")
        if not done.returncode:
            break
    assert kills > 5
    check_untangled(vault.folder, git)


def test_without_git_the_notes_are_cleaned_and_a_history_is_named(vault, scope, valid, monkeypatch):
    vault.create("Trip", "Feed the purple walrus.", **valid)
    with monkeypatch.context() as patch:
        patch.setenv("PATH", "")
        (failure,) = erase(scope, WALRUS).failures
    assert "git is not installed" in failure
    assert vault.read("Trip").body == "\n[forgotten]\n"
    assert listed(erase(scope, WALRUS)) == [("Trip.md", True)]
    assert b"walrus" not in everything(vault.folder)


def test_what_cannot_be_edited_or_reached_is_named(vault, scope, valid, git, fill, folder):
    vault.create("Trip", "Feed the purple walrus.", **valid)
    fill(vault.folder, {"not searched/scan.pdf": b"\0\xff purple walrus"})
    fill(folder, {"Outside.md": "purple walrus"})
    (vault.folder / "link").symlink_to(folder)
    git(vault.folder, "remote", "add", "origin", str(folder))
    traces = erase(scope, WALRUS)
    scan, remotes = traces.unreached
    assert traces.failures == ()
    assert "scan.pdf holds it" in scan
    assert "remotes" in remotes
    assert (folder / "Outside.md").read_text() == "purple walrus"


def test_files_that_could_not_be_searched_are_named(vault, scope, valid, git, fill):
    vault.create("Trip", "Nothing of it here.", **valid)
    large = b"purple walrus" + b" " * MAX_NOTE_SIZE
    fill(vault.folder, {"deleted.log": large})
    git(vault.folder, "add", "deleted.log")
    git(vault.folder, "commit", "-m", "Add a log")
    (vault.folder / "deleted.log").unlink()
    fill(vault.folder, {"chat.gz": gzip.compress(b"purple walrus " * 9), "big.log": large, "photo.png": b"\x89PNG\0"})
    (unsearched,) = erase(scope, WALRUS).unreached
    assert unsearched.endswith("to be searched: big.log, chat.gz, deleted.log.")


def test_the_users_repository_is_only_listed(home, folder, git, fill, monkeypatch):
    git(folder, "init", "-q")
    fill(folder, {"notes/Was.md": "purple walrus", "notes/Is.md": "purple walrus", "Else.md": "purple walrus"})
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "Start")
    fill(folder, {"notes/Was.md": "Nothing."})
    before = everything(folder)
    monkeypatch.setenv("QUOTH_VAULT", str(folder / "notes"))
    with Memory(home) as memory:
        traces = erase(memory.vault()._scope, WALRUS)
    assert listed(traces) == [("Is.md", False), ("Was.md", True)]
    assert not any(note.managed for note in traces.notes)
    assert everything(folder) == before


@pytest.mark.parametrize("phrase", ["got", "quoth", "md", "e", "1", "main"])
def test_a_phrase_that_quoths_own_marks_hold_does_no_damage(vault, scope, valid, git, phrase):
    vault.create("Trip", f"Say {phrase}.", **valid)
    assert erase(scope, ForgottenTexts(phrases=[phrase])).warnings == ()
    assert git(vault.folder, "fsck", "--no-progress") == ""
    assert [change.by_quoth for change in vault.history()] == [True]
    assert [note.body for note in vault.notes()] == ["\n[forgotten]\n"]
