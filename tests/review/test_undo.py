"""Every acceptance can be taken back, and no later edit is lost by it."""

import subprocess
import sys
from dataclasses import replace

import pytest

from quoth import Memory
from quoth.core.errors import InvalidInput
from quoth.core.notes import FileChange, Stale
from quoth.core.review import Entity
from quoth.notes.vault.merging import merged

BEFORE, AFTER = {"A": "old A", "B": "old B"}, {"A": "new A", "C": "new C"}
DYING = """
import itertools, os, pkgutil, sys
from quoth import Memory
home, call, ref, owner, name, nth = sys.argv[1:]
owner, calls = pkgutil.resolve_name(owner), itertools.count(1)
real = getattr(owner, name)
setattr(owner, name, lambda *a, **k: os._exit(9) if next(calls) == int(nth) else real(*a, **k))
getattr(Memory(home).review(), call)(ref)
"""
SWAP, RECORD = ("quoth.notes.vault.ledger", "swap"), ("quoth.store.proposals:IntentTable", "close", 1)


@pytest.fixture(params=["git", "no git"])
def anywhere(request, desk, tmp_path, monkeypatch):
    """The desk, with Quoth's own vault or with a plain folder."""
    if request.param == "git":
        yield desk
        return
    (tmp_path / "plain").mkdir()
    monkeypatch.setenv("QUOTH_VAULT", str(tmp_path / "plain"))
    with Memory(desk.memory.home) as memory:
        yield type(desk)(memory)
    assert not (tmp_path / "plain" / ".git").exists()


def accepted(desk, proposed, **options):
    return desk.queue.accept(desk.queued(proposed), **options).ref


def append(desk, text, **options):
    """An accepted change that adds a line to the note Kiln."""
    file = desk.vault.folder / "Kiln.md"
    change = FileChange("Kiln.md", desk.vault.read("Kiln").version, file.read_bytes() + text.encode())
    return accepted(desk, desk.change(change, **options))


def kiln(desk, text):
    desk.vault.folder.mkdir(parents=True, exist_ok=True)
    (desk.vault.folder / "Kiln.md").write_bytes(text.encode())


def test_a_change_and_a_decision_are_undone_and_accepted_again(anywhere):
    desk = anywhere
    change, decision = accepted(desk, desk.merge()), accepted(desk, desk.decision())
    diff = desk.queue.get(change).diff
    undone = [desk.queue.undo(ref) for ref in (change, decision)]
    assert desk.files() == BEFORE and desk.queue.list() == undone
    assert sorted(undone[0].diff.splitlines()) == sorted(diff.splitlines())
    assert (undone[0].decided_by, undone[0].result) == (None, None) and desk.memory.check().agrees
    for ref in (change, decision):
        desk.queue.accept(ref)
    assert desk.files().keys() == {"A", "C", "Firing"} and desk.memory.check().agrees


def test_later_edits_stay_through_an_undo_and_the_next_acceptance(anywhere):
    desk = anywhere
    kiln(desk, "One\nTwo\n")
    first, _ = append(desk, "Three\n"), append(desk, "Four\n")
    kiln(desk, "Uno\r\nTwo\r\nThree\r\nFour\r\n")
    assert "+Three" in desk.queue.undo(first).diff
    assert (desk.vault.folder / "Kiln.md").read_bytes() == b"Uno\r\nTwo\r\nFour\r\n"
    desk.queue.accept(first)
    assert desk.files() == {"Kiln": "Uno\nTwo\nThree\nFour"}


@pytest.mark.parametrize("later", ["edited", "moved"])
def test_nothing_is_undone_if_something_would_be_lost_or_left(anywhere, later):
    desk = anywhere
    ref, file = accepted(desk, desk.decision()), desk.vault.folder / "Firing.md"
    if later == "edited":
        file.write_bytes(file.read_bytes() + b"Mine\n")
    else:
        file.rename(file.with_name("Cones.md"))
    files = desk.files()
    with pytest.raises(Stale, match=later):
        desk.queue.undo(ref)
    assert desk.files() == files and desk.queue.get(ref).status == "accepted"


def test_an_item_is_not_left_under_another_property():
    base = b"tags:\n  - a\ncites:\n  - m1\n"
    assert merged(base + b"  - m2\n", base, b"tags:\n  - a\n") is None
    assert merged(base + b"  - m2\n", base, b"tags:\n  - a\ncites:\n") == b"tags:\n  - a\ncites:\n  - m2\n"


def test_it_agrees_with_the_vaults_own_undo(desk):
    ref = accepted(desk, desk.merge())
    desk.vault.undo()
    assert desk.queue.undo(ref).status == "pending" and desk.files() == BEFORE
    commit = desk.queue.accept(ref).result
    desk.queue.undo(ref)
    assert desk.vault.history()[0].undoes == commit


@pytest.mark.parametrize("is_back_already", [False, True])
@pytest.mark.parametrize("edit", [{"operation": "rename", "title": "Oven"}, {"operation": "archive"}], ids=str)
def test_a_move_is_undone_and_made_again(desk, edit, is_back_already):
    desk.vault.create("Kiln", "Hot", summary="Mine", type="Lesson", tags=["domain/clay"])
    before = desk.files()
    ref = desk.memory.curator().propose(notes=["Kiln"], rationale="Tidier.", by="bot", **edit).proposal
    desk.queue.accept(ref)
    after = desk.files()
    if is_back_already:
        desk.vault.undo()
    desk.queue.undo(ref)
    assert desk.files() == before != after and desk.vault.notes(archived=True) == []
    desk.queue.accept(ref)
    assert desk.files() == after


def test_facts_are_undone_with_the_people_whom_they_created(desk):
    people = desk.memory.people
    people.add("Ana")
    ends = {"Ana": "Ana", "Acme": Entity("Acme", "organisation")}
    refs = [accepted(desk, desk.relationship(), entities=ends), accepted(desk, desk.task())]
    refs += [
        accepted(desk, desk.preference(author="Bo", role="human", chat="group")),
        accepted(desk, desk.preference("Be brief")),
    ]
    refs += [accepted(desk, desk.mention(), entities={"Ana": Entity("Bo")})]
    people.link("bo", "Bo")
    for ref in refs:
        desk.queue.undo(ref)
    assert [each.ref for each in desk.queue.list()] == refs
    assert {each.name for each in people.list()} == {"Ana", "Bo"}
    assert people.links("Ana") == people.links("Bo") == people.preferences("Bo") == desk.memory.tasks().list() == []
    assert not desk.memory.agent().profile.read().preferences and desk.memory.check().agrees
    assert desk.queue.accept(refs[3]).result == "length"


def test_a_preference_with_other_evidence_is_as_it_was_before(desk):
    profile = desk.memory.agent().profile
    accepted(desk, desk.preference("Be short"))
    before = profile.get("length")
    again = accepted(desk, desk.preference("be short!"))
    assert profile.get("length") != before
    desk.queue.undo(again)
    assert profile.get("length") == before


def test_a_rejection_is_undone_too(desk):
    ref = desk.queue.reject(desk.queued(desk.task())).ref
    assert desk.queue.undo(ref).status == "pending"
    with pytest.raises(InvalidInput, match="nothing to undo"):
        desk.queue.undo(ref)


@pytest.mark.parametrize("by", ["words", "message"])
def test_forget_erases_the_kept_copy_and_git_still_undoes(desk, quoth, by):
    said = desk.say("The glaze recipe uses zirconium silicate, twelve parts")
    kiln(
        desk,
        f"---\ncites: [{said.message_ref}]\n---\nTwelve parts of zirconium silicate are in the glaze recipe.\n"
        + "\nLine\n" * 4,
    )
    ref = append(desk, "Cool slowly\n", evidence=[desk.say("Let it cool slowly", chat="other")])
    assert desk.holds("zirconium")
    quoth("forget", *(["--matching", "zirconium"] if by == "words" else [said.message_ref]), "--yes")
    assert not desk.holds("zirconium") and desk.memory.check().agrees
    desk.queue.undo(ref)
    assert "Cool" not in desk.files()["Kiln"] and not desk.holds("zirconium")


def test_without_a_copy_a_decision_goes_to_the_archive_and_a_change_needs_its_commit(anywhere):
    desk = anywhere
    change, decision = accepted(desk, desk.merge()), accepted(desk, desk.decision())
    store = desk.queue._store
    with store.transaction("default"):
        store.proposals.undos.drop_note_copies([store.proposals.by_ref(1, ref) for ref in (change, decision)])
    desk.queue.undo(decision)
    assert desk.files() == AFTER and [each.title for each in desk.vault.notes(archived=True)] == ["Firing"]
    if desk.vault.managed:
        assert desk.queue.undo(change).status == "pending" and desk.files() == BEFORE
    else:
        with pytest.raises(InvalidInput, match="no commit"):
            desk.queue.undo(change)


@pytest.mark.sqlite_only
def test_what_undo_needs_travels_in_a_backup(desk, quoth, tmp_path):
    ref = accepted(desk, desk.decision())
    quoth("backup", tmp_path / "copy.zip")
    with Memory(tmp_path / "restored") as restored:
        restored.copies.restore(tmp_path / "copy.zip")
        restored.review().undo(ref)
        assert restored.vault().notes() == restored.vault().notes(archived=True) == []


def die(desk, call, ref, *step):
    assert subprocess.call([sys.executable, "-c", DYING, desk.memory.home, call, ref, *map(str, step)]) == 9


@pytest.mark.slow
@pytest.mark.parametrize("step", [(*SWAP, 1), (*SWAP, 3), RECORD], ids=str)
def test_the_next_use_finishes_an_undo_after_a_kill(anywhere, step):
    desk = anywhere
    ref = accepted(desk, desk.merge())
    die(desk, "undo", ref, *step)
    assert desk.memory.check().agrees
    assert [each.ref for each in desk.queue.list()] == [ref] and desk.files() == BEFORE
    die(desk, "accept", ref, *step)
    assert desk.queue.get(ref).status == "accepted" and desk.files() == AFTER


def test_half_an_undo_is_taken_back_if_the_rest_no_longer_fits(desk):
    ref = accepted(desk, desk.merge())
    die(desk, "undo", ref, *SWAP, 3)
    (desk.vault.folder / "C.md").write_text("mine")
    assert desk.queue.get(ref).status == "accepted" and desk.files() == {"A": "new A", "C": "mine"}


def test_a_reworded_insight_keeps_its_evidence_and_is_not_proposed_again(desk):
    proposals = [replace(desk.decision(), title=None), desk.preference(), desk.relationship()]
    decision, preference, link = map(desk.queued, proposals)
    assert desk.queue.reword(decision, "Fire at cone ten").evidence[0].quote == "We decided to fire at cone six"
    assert desk.queue.accept(decision).result == "Fire at cone ten.md"
    desk.queue.reword(preference, "Answer in one line")
    desk.queue.accept(preference)
    assert desk.memory.agent().profile.get("answer-in-one-line").value == "Answer in one line"
    assert desk.queue.reword(link, "owns").summary == "Ana owns Acme"
    assert len(desk.submit(*proposals).known) == 3


@pytest.mark.parametrize(
    "given", [{}, {"text": " "}, {"text": "x" * 501}, {"title": "T"}, {"text": "Use ghp_" + "aB3dE6gH9" * 4}], ids=str
)
def test_a_bad_wording_changes_nothing(desk, given):
    proposal = desk.queue.get(desk.queued(desk.task()))
    with pytest.raises(InvalidInput):
        desk.queue.reword(proposal.ref, **given)
    assert desk.queue.get(proposal.ref) == proposal


def test_a_change_is_reworded_note_by_note(desk):
    merge = desk.queued(desk.merge())
    assert desk.queue.drafts(merge) == {"A.md": "new A\n", "C.md": "new C\n"}
    with pytest.raises(InvalidInput, match="which note"):
        desk.queue.reword(merge, "mine")
    assert "+my C" in desk.queue.reword(merge, "my C", note="C").diff
    new = desk.queued(desk.change(FileChange("D.md", None, b"---\nsummary: Kept\n---\nD\n"), what="Create D"))
    with pytest.raises(InvalidInput, match="exists"):
        desk.queue.reword(new, title="a")
    assert desk.queue.reword(new, "Body", title="E").summary == "Create E"
    for ref in (merge, new):
        desk.queue.accept(ref)
    assert desk.files() == {"A": "new A", "C": "my C", "E": "---\nsummary: Kept\n---\nBody"}
