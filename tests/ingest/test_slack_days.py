"""A Slack channel is stored once, whether it comes as loose day files, in its export, or both."""

import json
import zipfile

import pytest
from support.chats import write

USERS = [{"id": "U1", "real_name": "Ana Ruiz", "profile": {}}, {"id": "U2", "real_name": "Owen", "profile": {}}]
CHANNELS = [{"id": "C1", "name": "general", "created": 1}, {"id": "C2", "name": "billing", "created": 1}]


def said(day, number, text, user="U1"):
    return {"type": "message", "user": user, "ts": f"{1709251200 + 86400 * day + number}.000100", "text": text}


DAYS = {
    "general/2024-03-01.json": [said(0, 1, "The ferry leaves at nine"), said(0, 2, "Thanks <@U1>, noted", "U2")],
    "general/2024-03-02.json": [said(1, 1, "The purple walrus is back"), said(1, 90, "Ask <@U2> about it")],
    "general/2024-03-03.json": [said(2, 1, "Bring cash for the bus", "U2")],
    # The same timestamp as a message of general's.
    "billing/2024-03-02.json": [said(1, 1, "The invoice is paid", "U2")],
    "billing/2024-03-04.json": [said(3, 1, "The receipt came")],
}
GENERAL = [
    ("Ana Ruiz", "The ferry leaves at nine"),
    ("Owen", "Thanks @Ana Ruiz, noted"),
    ("Ana Ruiz", "The purple walrus is back"),
    ("Ana Ruiz", "Ask @Owen about it"),
    ("Owen", "Bring cash for the bus"),
]
WHOLE = {"general": GENERAL, "billing": [("Owen", "The invoice is paid"), ("Ana Ruiz", "The receipt came")]}


@pytest.fixture
def export(tmp_path):
    def make(*days):
        with zipfile.ZipFile(path := tmp_path / f"export-{len(days)}.zip", "w") as archive:
            files = {"users.json": USERS, "channels.json": CHANNELS} | {day: DAYS[day] for day in days or DAYS}
            for name, content in files.items():
                archive.writestr(name, json.dumps(content))
        return path

    return make


@pytest.fixture
def loose(tmp_path):
    return lambda *days: [write(tmp_path / "dropped" / day.partition("/")[2], DAYS[day]) for day in days]


def held(memory):
    assert not memory.check().differences
    return {
        each.title: [(message.author, message.text) for message in memory.read(each.ref).messages]
        for each in memory.conversations.list()
    }


@pytest.mark.parametrize("order", ["days first", "export first", "together"])
def test_days_and_their_export_are_one_channel(memory, export, loose, order):
    days, whole = loose("general/2024-03-02.json"), [export()]
    steps = {"days first": [days, whole], "export first": [whole, days], "together": [days + whole]}[order]
    for paths in steps:
        expected = memory.imports.run(*paths, unlinked=True, dry_run=True).added
        assert memory.imports.run(*paths, unlinked=True).added == expected or order == "together"
    assert memory.imports.run(*days, unlinked=True, project="again").added == 0
    assert held(memory) == WHOLE
    assert {each.name for each in memory.people.handles()} == {"Ana Ruiz", "Owen"}
    assert not memory.read(memory.search("ask about")[0].ref).earlier


@pytest.mark.parametrize("step", [1, -1])
def test_lists_beside_loose_days_give_their_names(memory, export, loose, step):
    days = loose("general/2024-03-01.json", "general/2024-03-02.json")
    lists = [
        write(days[0].with_name(name), each) for name, each in (("users.json", USERS), ("channels.json", CHANNELS))
    ]
    assert not memory.imports.run(*(days + lists)[::step], unlinked=True).problems
    assert [*held(memory).values()] == [GENERAL[:4]]
    memory.imports.run(export(), unlinked=True)
    assert memory.imports.run(*days, *lists, unlinked=True, project="again").added == 0
    assert held(memory) == WHOLE


def test_later_days_continue_the_channel(memory, export, loose):
    memory.imports.run(export("general/2024-03-01.json", "general/2024-03-02.json"), unlinked=True)
    memory.imports.run(*loose("general/2024-03-02.json", "general/2024-03-03.json"), unlinked=True)
    assert [text for _, text in held(memory)["general"]] == [text for _, text in GENERAL]
    assert {each.name for each in memory.people.handles()} == {"Ana Ruiz", "Owen"}


@pytest.mark.parametrize("days", [["general/2024-03-03.json"], ["general/2024-03-03.json", "billing/2024-03-04.json"]])
def test_days_that_were_stored_apart_are_not_doubled(memory, export, loose, days):
    memory.imports.run(export("general/2024-03-01.json"), unlinked=True)
    memory.imports.run(*loose(*days), unlinked=True)
    memory.imports.run(export(), unlinked=True)
    stored = held(memory)
    assert sorted(each for chat in stored.values() for each in chat) == sorted(GENERAL + WHOLE["billing"])
    assert set(stored["billing"]) <= set(WHOLE["billing"])


@pytest.mark.parametrize("step", [1, -1])
def test_the_other_form_brings_back_nothing_that_was_forgotten(memory, export, loose, step):
    first, second = [loose("general/2024-03-02.json"), [export()]][::step]
    memory.imports.run(*first, unlinked=True)
    memory.forgetting().carry_out(memory.forgetting().plan(matching="purple walrus"))
    for paths in (second, first, second):
        memory.imports.run(*paths, unlinked=True, project=str(len(paths)), timezone="Asia/Tokyo")
        assert held(memory)["general"] == GENERAL[:2] + GENERAL[3:]
