import enum
import uuid

import numpy as np
import pytest

from quoth import InvalidInput


def test_ids_that_differ_in_any_way_are_different_users(memory):
    ids = ["ana", "Ana", "ana ", "a.na", "a-na", "a_na", "é", "e\u0301", "../ana", "\0", "\ud83d", "\ud83e", "x" * 5000]
    ids += [7, -7, 7.5, "07", 2**70, 2**70 + 1, uuid.UUID(int=7), "default"]
    for number, id in enumerate(ids):
        memory.user(id).record("thread", f"number {number}")
    assert [[each.text for each in memory.user(id).history("thread")] for id in ids] == [
        [f"number {number}"] for number in range(len(ids))
    ]
    assert not memory.search("number")


def test_an_id_is_the_same_user_in_any_type(memory):
    member = enum.Enum("Member", {"ANA": "7"}, type=str).ANA
    assert {(memory.user(id).id, memory.user(id).space) for id in (7, "7", 7.0, np.int64(7), member)} == {
        ("7", "user--7902699be42c8a8e46fbbb4501726517")
    }
    assert memory.user(id := uuid.uuid4()).space == memory.user(str(id)).space


@pytest.mark.parametrize("id", [None, "", " ", True, b"ana", float("nan"), 2.0**60, object(), ["ana"]], ids=type)
def test_what_could_be_several_users_is_refused(memory, id):
    with pytest.raises(InvalidInput, match="cannot be a user's id"):
        memory.user(id)


def test_an_agent_takes_a_number_and_points_other_ids_to_user(memory):
    assert memory.agent(-123456).space == "-123456"
    for name in ("alice@example.com", 1.5, True):
        with pytest.raises(InvalidInput, match=r"memory\.user"):
            memory.agent(name)
    with pytest.raises(InvalidInput, match="cannot name a space"):
        memory.search("ferry", space=5)


def test_commands_reach_a_user_and_status_counts_users_in_one_row(quoth, memory, ana):
    ana.record("one", "The ferry leaves at nine.")
    memory.user("ben").record("one", "The ferry is late.", answer="Sorry.")
    hits = quoth("search", "ferry", "--space", "user:auth0|ana", "--json").json["hits"]
    assert [hit["text"] for hit in hits] == ["The ferry leaves at nine."]
    assert quoth("status").out.splitlines()[-1].split() == ["end", "users:", "2", "2", "2", "3", "0", "0"]
