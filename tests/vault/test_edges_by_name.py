"""Edges, names and additions that would otherwise go dead or astray."""

import pytest
from support.exports import native

from quoth import NeedsApproval


@pytest.fixture
def write(memory):
    def create(title, body="x", by=None, **more):
        return (by or memory.agent().notes).create(title, body, summary="s", type="Lesson", tags=["tool/x"], **more)

    return create


@pytest.mark.parametrize("target_first", [True, False])
def test_an_edge_reaches_a_title_that_is_no_file_name(memory, write, target_first):
    steps = [lambda: write("CI/CD"), lambda: write("Pipelines", edges={"supersedes": ["CI/CD"]})]
    saved = [step() for step in (steps if target_first else steps[::-1])]
    assert memory.graph().explain("CI CD").nodes[0].superseded_by == ("Pipelines",)
    assert (saved[0].notice is None) == target_first


def test_an_edge_reaches_an_alias_and_a_typo_is_pointed_out(memory, write):
    memory.vault().add_to_property(write("Kubernetes").ref, "aliases", ["k8s"])
    saved = write("Probes", edges={"applies_to": ["k8s", "Kubernets"]})
    assert saved.properties["applies_to"] == ["[[Kubernetes]]", "[[Kubernets]]"]
    assert saved.notice == "No note is called [[Kubernets]] yet."


def test_an_agent_cannot_take_the_alias_of_a_protected_note(memory, write):
    memory.vault().add_to_property(write("Policy", by=memory.vault(), requires_approval=True).ref, "aliases", ["Rules"])
    with pytest.raises(NeedsApproval):
        write("Rules")


def test_an_addition_is_not_swallowed_by_an_open_fence(memory, write):
    before = write("Snippet", "````sh\n```\nls")
    after = memory.agent().notes.append("Snippet", "See [[Other]].")
    assert after.body == before.body + "````\n\nSee [[Other]].\n"
    assert "Other" in [link.target for link in after.links]


def test_reading_a_superseded_note_names_its_successor(quoth, write):
    old = write("Old way")
    write("New way", edges={"supersedes": [old.ref]})
    assert quoth("read", old.ref).out.startswith("Superseded by New way.\n")
    assert quoth.json("read", "New way")["superseded_by"] == []


def test_read_opens_a_proposal(quoth, tmp_path):
    quoth("import", native(tmp_path / "a.jsonl", "I'll send the contract by Friday."))
    quoth("insights", "chat")
    [proposal] = quoth.json("review", "list")["proposals"]
    assert "send the contract" in quoth("read", proposal["ref"]).out
    assert "Nothing in this space" in quoth("read", proposal["ref"], "--space", "other", status=2).err
