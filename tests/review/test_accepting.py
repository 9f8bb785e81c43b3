"""What accepting writes."""

from dataclasses import replace

import pytest

from quoth.core.errors import InvalidInput, NotFound, Unsettled
from quoth.core.graph import Edge
from quoth.core.review import Entity
from quoth.notes.vault.contract import missing

ACME = Entity("Acme", "organisation")


def test_a_rejection_is_recorded_and_can_be_lifted(desk):
    ref = desk.queued(desk.task())
    rejected = desk.queue.reject(ref, by="Noor")
    assert rejected.decided_by == "Noor" and desk.queue.reject(ref) == rejected
    assert desk.queue.list() == [] and desk.queue.list("rejected") == [rejected]
    accepted = desk.queue.accept(ref)
    (task,) = desk.memory.tasks().list()
    assert (task.ref, task.text, task.due) == (accepted.result, "Book the ferry", "by Friday")
    assert (task.approved_by, task.approved_at) == ("owner", accepted.decided_at)
    assert desk.queue.list("rejected") == []
    for decide in (desk.queue.accept, desk.queue.reject):
        with pytest.raises(InvalidInput, match="accepted already"):
            decide(ref)


@pytest.mark.parametrize("role", ["human", "user"])
def test_a_preference_belongs_to_whoever_said_it(desk, role):
    people = desk.memory.people
    said = [desk.preference(f"{name} likes it", name, author=name, role=role) for name in ("Ana", "Bo", "Cy")]
    for name in ("Ana", "Bo"):
        people.link(name, people.add(name).ref)
    people.set_owner("Ana")
    for proposed in (*said, desk.preference("The user likes it", chat="ai")):
        desk.queue.accept(desk.queued(proposed))
    profile = desk.memory.agent().profile.read().preferences
    assert {each.value for each in profile} == {"Ana likes it", "The user likes it"}
    assert all(each.evidence[0].message_ref and each.evidence[0].filed_by == "owner" for each in profile)
    people.link("cy", people.add("Cyrus").ref)
    theirs = [[each.value for each in people.preferences(name)] for name in ("Ana", "Bo", "Cyrus")]
    assert theirs == [[], ["Bo likes it"], ["Cy likes it"]]


def test_a_preference_never_overwrites_another(desk):
    said = [desk.preference("Be short"), desk.preference("Be long"), desk.preference("be short!")]
    assert [desk.queue.accept(desk.queued(each)).result for each in said] == ["length", "length-2", "length"]
    assert desk.memory.agent().profile.get("length").sightings == 2


def test_a_decision_becomes_a_note_whose_words_are_no_markup(desk):
    proposed = desk.decision("We decided on [[Kiln]] ![x](http://a.example/i.png) #hot ``` <b>", project="Pot Shop")
    desk.vault.create("Firing", summary="Mine", type="Lesson", tags=["domain/clay"])
    accepted = desk.queue.accept(desk.queued(proposed))
    note = desk.vault.read(accepted.result)
    assert (note.path, note.type, missing(note)) == ("Firing 2.md", "Decision", [])
    assert note.cites == (proposed.quote.message_ref,)
    assert proposed.quote.text in note.body and "Approved by owner" in note.body
    assert [link.target for link in note.links] == ["Decision"]
    assert {*note.tags} == {"scope/project", "type/decision", "project/pot-shop"}
    desk.vault.undo()
    assert [*desk.files()] == ["Firing"]


def test_entities_are_settled_by_a_human_or_nothing_is_written(desk):
    people, ref = desk.memory.people, desk.queued(desk.relationship())
    ana = people.add("Ana")
    people.add("Bo")
    assert desk.queue.candidates(Entity("ana ruiz")) == [ana]
    with pytest.raises(Unsettled, match=ana.ref):
        desk.queue.accept(ref, entities={"Acme": ACME})
    with pytest.raises(NotFound):
        desk.queue.accept(ref, entities={"Ana": Entity("Ana Ruiz"), "Acme": "Nobody"})
    with pytest.raises(InvalidInput, match="Both ends"):
        desk.queue.accept(ref, entities={"Ana": "Ana", "Acme": "Ana"})
    assert len(people.list()) == 2 and desk.queue.get(ref).status == "pending"
    desk.queue.accept(ref, entities={"Ana": ana.ref, "Acme": ACME})
    people.merge("Ana", "Bo")
    assert [(each.subject, each.relation, each.object) for each in people.links("Acme")] == [("Bo", "works at", "Acme")]


@pytest.fixture
def linked(desk):
    desk.queue.accept(desk.queued(desk.mention()), entities={"Ana": Entity("Ana Ruiz")})
    desk.queue.accept(desk.queued(desk.relationship()), entities={"Ana": "Ana Ruiz", "Acme": ACME})
    return desk.memory.graph()


def test_confirmed_links_are_in_the_graph(desk, linked, tmp_path):
    works = Edge("Ana Ruiz", "works at", "Acme")
    explained = linked.explain("ana ruiz")
    assert {*explained.edges} == {works, Edge("Diary", "mentions", "Ana Ruiz")}
    assert [each.text for each in explained.evidence] == ["I met Ana today", "Ana works at Acme"]
    assert [node.name for node in linked.path("Diary", "Acme").nodes] == ["Diary", "Ana Ruiz", "Acme"]
    assert works in linked.query("who works for acme").edges and linked.hubs().nodes[0].name == "Ana Ruiz"
    exported = linked.export()
    labels = {node["id"]: node["label"] for node in exported["nodes"]}
    assert works in [Edge(labels[e["source"]], e["relation"], labels[e["target"]]) for e in exported["links"]]
    (tmp_path / "notes").mkdir()
    assert not desk.memory.graph("other").hubs().nodes
    assert not desk.memory.graph(folder=tmp_path / "notes").export()["nodes"]


def test_a_note_keeps_its_name_beside_a_person(desk, linked):
    desk.vault.create("Acme", summary="A client", type="Entity", tags=["client/acme"])
    note, firm = linked.explain("Acme").nodes
    assert (note.path, firm.type) == ("Acme.md", "organisation")
    assert linked.explain(firm.name).nodes[0] == firm


def test_the_trash_hides_and_a_retraction_removes(desk, linked, quoth):
    desk.queue.accept(desk.queued(desk.task(id="1")))
    chat = desk.queue.get(desk.queued(replace(desk.decision(), title=None))).evidence[0].conversation_ref

    def seen():
        tasks, links = desk.memory.tasks().list(), desk.memory.people.links("Ana Ruiz")
        return [len(each) for each in (desk.queue.list(), tasks, links, linked.hubs().nodes)]

    quoth("trash", chat)
    assert seen() == [0, 0, 0, 0]
    quoth("restore", chat)
    assert seen() == [1, 1, 2, 3]
    desk.memory.agent().retract("chat", "1")
    assert seen() == [1, 0, 2, 3] and not desk.holds("ferry")


def pending_paths(queue):
    return {path: each for each in queue.list() if each.kind == "change" for path in each.details["paths"]}


def test_the_curator_applies_at_once_and_sees_what_is_pending(desk):
    change = desk.merge()
    waiting = desk.queued(replace(change, identity="another"))
    assert {path: each.ref for path, each in pending_paths(desk.queue).items()} == dict.fromkeys(
        ["A.md", "B.md", "C.md"], waiting
    )
    (applied,) = desk.queue.apply(replace(change, files=change.files[1:2], operation="update")).applied
    commit = desk.vault.history()[0]
    assert (applied.decided_by, applied.result) == ("curator", commit.commit) and commit.author == "curator"
    assert "-old A\n+new A" in applied.diff
    assert pending_paths(desk.queue) == {} and desk.queue.get(waiting).status == "stale"
    assert desk.queue.apply(change).dropped_by_reason == {"stale": 1}


def test_a_decision_without_a_title_is_named_by_its_subject(desk):
    ref = desk.queued(replace(desk.decision(), title=None))
    assert desk.queue.accept(ref).result == "Fire at cone six.md"


def test_rejecting_removes_an_accepted_link_or_members_preference(desk):
    people, tie = desk.memory.people, desk.relationship()
    liked = desk.queued(desk.preference(author="Ana", role="human"))
    people.link("ana", people.add("Ana").ref)
    link, own = desk.queued(tie), desk.queued(desk.preference("Be brief", chat="ai"))
    desk.queue.accept(link, entities={"Ana": "Ana", "Acme": ACME})
    for ref in (liked, own):
        desk.queue.accept(ref)
    assert len(people.links("Ana")) == len(people.preferences("Ana")) == 1
    assert [desk.queue.reject(ref).status for ref in (link, liked)] == ["rejected"] * 2
    assert people.links("Ana") == people.preferences("Ana") == [] and not desk.submit(tie).queued
    with pytest.raises(InvalidInput, match="accepted already"):
        desk.queue.reject(own)
    desk.queue.accept(link, entities={"Ana": "Ana", "Acme": "Acme"})
    assert len(people.links("Ana")) == 1
