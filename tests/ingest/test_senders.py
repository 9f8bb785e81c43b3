"""Settling senders, and the people that they link to."""

import pytest
from support.exports import lines, native, whatsapp
from support.terminal import needs_terminal, on_terminal

from quoth import Unsettled


def links(quoth):
    return {h["name"]: "blocked" if h["blocked"] else h["person"] for h in quoth.json("people", "handles")["handles"]}


def test_unsettled_senders_stop_the_import(quoth, memory, tmp_path):
    path = whatsapp(tmp_path, lines(3))
    quoth("people", "add", "Ana Ruiz")
    error = quoth("import", path, "--person", "Ana=Ana Ruiz", status=2).err
    assert (
        all(word in error for word in ("Ben (1 message)", "--person", "--block", "--unlinked")) and "Ana (" not in error
    )
    assert quoth.records() == [] and links(quoth) == {}
    with pytest.raises(Unsettled):
        memory.imports.run(path)


def test_flags_name_real_senders_and_existing_people(quoth, tmp_path):
    path = whatsapp(tmp_path, lines(3))
    assert "quoth people add" in quoth("import", path, "--person", "Ana=Ana Ruiz", "--unlinked", status=2).err
    assert "The senders are: Ana, Ben" in quoth("import", path, "--block", "Bem", "--unlinked", status=2).err
    assert quoth.json("people")["people"] == quoth.records() == []


def test_answers_are_remembered_and_a_block_can_be_lifted(quoth, tmp_path):
    quoth("people", "add", "Ana Ruiz")
    first = quoth.json("import", whatsapp(tmp_path, lines(6)), "--person", "ana=Ana Ruiz", "--block", "Ben")
    longer = whatsapp(tmp_path, lines(10))
    second = quoth.json("import", longer)
    assert [(each["added"], each["blocked"]) for each in (first, second)] == [(3, 3), (2, 5)]
    assert links(quoth) == {"Ana": "Ana Ruiz", "Ben": "blocked"}
    assert {record["author"] for record in quoth.records()} == {"Ana"}
    quoth("people", "unlink", "Ben")
    assert quoth.json("import", longer)["added"] == 5
    assert quoth.texts() == [text for _, _, text in lines(10)]


def test_one_person_spans_sources_and_two_sams_stay_two(quoth, tmp_path):
    lee, ortiz = (quoth.json("people", "add", name)["ref"] for name in ("Sam Lee", "Sam Ortiz"))
    for title, person in (("Work", lee), ("Choir", ortiz)):
        talk = [(time, who, f"{title} budget {text}") for time, who, text in lines(2, authors=["Sam"])]
        assert "Sam" in quoth("import", whatsapp(tmp_path, talk, title), status=2).err
        quoth("import", whatsapp(tmp_path, talk, title), "--person", f"Sam={person}")
    record = {"role": "human", "author": "slee", "author_id": "U1", "text": "the budget is cut", "source": "slack"}
    quoth("import", native(tmp_path / "a.jsonl", record), "--person", "U1=Sam Lee")
    hits = quoth.json("search", "budget", "--author", "Sam Lee")["hits"]
    assert {(hit["source"], hit["person"]) for hit in hits} == {("whatsapp", "Sam Lee"), ("slack", "Sam Lee")}
    assert quoth.json("search", "what did Sam Lee say about the budget")["hits"][0]["person"] == "Sam Lee"
    for question in ("Sam Lee", "what did Sam Lee say?"):
        assert {hit["source"] for hit in quoth.json("search", question)["hits"]} == {"whatsapp", "slack"}
    assert [each["title"] for each in quoth.json("sessions", "--author", "Sam Ortiz")["sessions"]] == ["Choir"]
    assert "2 handles" in quoth("people", "unlink", "Sam", status=2).err


def test_a_renamed_sender_with_an_id_stays_one(quoth, tmp_path):
    def said(name, day):
        return {"role": "human", "author": name, "author_id": "U1", "id": day, "time": f"2024-01-0{day}", "text": "hi"}

    quoth("import", native(tmp_path / "b.jsonl", said("Ana Ortiz", "2")), "--unlinked")
    quoth("import", native(tmp_path / "a.jsonl", said("Ana Ruiz", "1")))
    assert [record["author"] for record in quoth.records()] == ["Ana Ruiz", "Ana Ortiz"]
    assert links(quoth) == {"Ana Ortiz": None}


def test_without_ids_the_overlap_suggests_the_link_and_decides_nothing(quoth, tmp_path):
    quoth("people", "add", "Ana Ruiz")
    quoth("import", whatsapp(tmp_path, lines(4)), "--person", "Ana=Ana Ruiz", "--unlinked")
    renamed = whatsapp(tmp_path, lines(6, authors=["Mum", "Ben"]))
    assert "gives to Ana, who is linked to Ana Ruiz" in quoth("import", renamed, status=2).err
    assert quoth.json("import", renamed, "--person", "Mum=Ana Ruiz")["added"] == 2


def test_people_are_added_renamed_linked_merged_and_made_owner(quoth, tmp_path):
    quoth(
        "import", whatsapp(tmp_path, lines(4)), native(tmp_path / "ai.jsonl", "a line to the assistant"), "--unlinked"
    )
    ana, twin = (quoth.json("people", "add", "Ana")["ref"] for _ in range(2))
    assert twin in quoth("people", "show", "Ana", status=2).err
    quoth("people", "link", "Ana", twin)
    quoth("people", "owner", twin)
    quoth("people", "merge", twin, ana)
    quoth("people", "rename", twin, "Ana Ruiz")
    shown = quoth.json("people", "show", "ana ruiz")
    assert (shown["ref"], shown["owner"], shown["handles"][0]["messages"]) == (ana, True, 2)
    assert [each["title"] for each in shown["conversations"]] == ["Crew"]
    assert {hit["role"] for hit in quoth.json("search", "line", "--author", "Ana Ruiz")["hits"]} == {"human", "user"}
    quoth("people", "add", "Acme", "--organisation")
    assert "organisation" in quoth("people", "owner", "Acme", status=2).err
    assert quoth.json("people", "--space", "other")["people"] == []


@needs_terminal
def test_on_a_terminal_each_sender_is_asked_for_once(quoth, tmp_path):
    for name in ("Zed", "Ben Okafor"):
        quoth("people", "add", name)
    path = whatsapp(tmp_path, lines(7, authors=["Ana", "Ben", "Spam", "Cy"]))
    answers = ["n", "Ana Ruiz", "what", "1", "b", "u", "1"]
    assert on_terminal(quoth.command("import", path), *answers, "n").status == 2
    assert quoth.records() == [] and len(quoth.json("people")["people"]) == 2
    done = on_terminal(quoth.command("import", path, "--json"), *answers, "y")
    assert "Ana: 2 messages in Crew" in done.err and "Ana -> Ana Ruiz (new), the owner" in done.err
    assert (done.json["added"], done.json["blocked"]) == (5, 2)
    assert links(quoth) == {"Ana": "Ana Ruiz", "Ben": "Ben Okafor", "Spam": "blocked", "Cy": None}
    assert quoth.json("people", "show", "Ana Ruiz")["owner"]


@needs_terminal
def test_a_large_group_can_be_left_unlinked_at_once(quoth, tmp_path):
    path = whatsapp(tmp_path, lines(12, authors=[f"Member {n}" for n in range(12)]))
    done = on_terminal(quoth.command("import", path), "r", "")
    assert (done.status, "12 senders -> unlinked" in done.err, len(quoth.records())) == (0, True, 12)


@needs_terminal
def test_on_a_terminal_a_lookalike_and_a_rebuild_ask(quoth, tmp_path):
    quoth("import", whatsapp(tmp_path / "1", lines(2)), "--unlinked")
    path = whatsapp(tmp_path / "2", lines(2, 9))
    assert on_terminal(quoth.command("import", path), "1").status == 0
    assert len(quoth.json("conversations")["conversations"]) == 1
    rebuild = quoth.command("import", path, "--rebuild")
    assert [on_terminal(rebuild, answer).status for answer in ("y", "rebuild")] == [2, 0]
