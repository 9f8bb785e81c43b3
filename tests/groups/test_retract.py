from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.groups import ANA, BEN, roster
from support.records import dump

from quoth import InvalidInput, Memory
from quoth.core.groups import Attachment, Quoted


def everything(home):
    return dump(home).lower()


def test_nothing_is_left_of_a_turn(bot, memory, home):
    bot.record("g", "early reply", reply_to="m", quoted=Quoted(text="zeppelin"), **BEN)
    recorded = bot.record("g", "zeppelin ride", id="m", attachments=[Attachment("zeppelin.ogg")], **ANA)
    bot.record("g", "zeppelin tour", id="m", **ANA)
    memory.caption(recorded.refs[1], "a zeppelin hums", transcript=True)
    bot.record("g", "nice", reply_to="m", quoted=Quoted(text="zeppelin tour"), **BEN)
    memory.indexes.update()
    assert bot.search("zeppelin") and "zeppelin" in memory.sessions.list()[0].keywords
    assert [bot.retract("g", "m"), bot.retract("g", "m")] == [3, 0]
    assert bot.search("zeppelin") == []
    assert "zeppelin" not in everything(home)
    assert [each["text"] for each in memory.export()] == ["early reply", "nice"]


def test_forget_me_reaches_every_chat_the_trash_aliases_and_quotes(bot, memory, home):
    zelda = {"author_name": "Zelda"}
    for number in range(40):
        bot.record("g", f"zeppelin {number}", author_id="wa:9", **zelda)
    bot.record("h", "zeppelin", author_id="9@lid", **zelda)
    bot.record("g", "really?", quoted=Quoted(text="zeppelin", author_id="9@lid", **zelda), **BEN)
    bot.members.alias("9@lid", "wa:9")
    memory.agent("other").record("g", "kept", author_id="wa:9")
    memory.conversations.trash("h")
    assert bot.retract(author_id="9@lid") == 41
    assert "zeppelin" not in everything(home) and "zelda" not in everything(home)
    assert [each["text"] for each in memory.export()] == ["really?", "kept"]
    assert roster(bot.context("g")) == [("wa:2", "Ben", None)]


def test_an_author_can_be_retracted_from_one_chat(bot, memory):
    for chat in "gh":
        bot.record(chat, f"in {chat}", **ANA)
    assert bot.retract("g", author_id="wa:1") == 1
    assert [each["text"] for each in memory.export()] == ["in h"]
    assert bot.record("g", "back", **ANA).added == 1
    assert [member.name for member in bot.members.list("g")] == ["Ana"]


@pytest.mark.parametrize(
    "wrong", [{}, {"conversation": "g"}, {"id": "m"}, {"author_id": ""}, {"id": 1, "author_id": 1}]
)
def test_a_vague_request_is_refused(bot, wrong):
    with pytest.raises(InvalidInput):
        bot.retract(**wrong)


@settings(max_examples=25)
@given(st.lists(st.tuples(st.sampled_from([1, 5, 9, -5]), st.sampled_from([ANA, BEN]), st.booleans()), max_size=8))
def test_what_remains_is_as_if_the_turns_had_never_been_said(tmp_path_factory, script):
    def shape(space):
        sessions = sorted((each.start, each.end, each.messages) for each in memory.sessions.list(space=space))
        chats = [(each.start, each.end, each.messages) for each in memory.conversations.list(space=space)]
        return (
            sessions,
            chats,
            {each.author_id: each.messages for each in memory.people.handles(space=space) if each.messages},
        )

    with Memory(tmp_path_factory.mktemp("home")) as memory:
        time = datetime(2025, 1, 1, tzinfo=UTC)
        for id, (hours, author, stays) in enumerate(script):
            time += timedelta(hours=hours)
            for space in ["all", "kept"][: 1 + stays]:
                memory.agent(space).record("g", "hi", id=id, time=time, **author)
        for id, (*_, stays) in enumerate(script):
            assert stays or memory.agent("all").retract("g", id) == 1
        assert shape("all") == shape("kept")


@pytest.mark.parametrize("what", [{"id": 1}, {"author_id": "wa:1"}])
def test_answers_with_ids_of_their_own_go_with_the_turn(bot, memory, home, what):
    answer = {"role": "assistant", "id": 2, "reply_to": 1, "attachments": [Attachment("zeppelin.png")]}
    bot.record("g", "where is my zeppelin?", id=1, **ANA)
    bot.record("g", "early", id=3, reply_to=2, quoted=Quoted(text="Your zeppelin is in Ulm."), **BEN)
    bot.record("g", "Your zeppelin is in Ulm.", **answer)
    bot.record("g", "The zeppelin is red.", role="assistant", reply_to=1)
    bot.record("g", "Indeed.", role="assistant", id=4, reply_to=3)
    assert bot.retract("g", **what) == 4
    bot.record("g", "Your zeppelin is in Ulm.", **answer)
    bot.record("g", "late", id=5, reply_to=2, quoted=Quoted(text="Your zeppelin is in Ulm."), **BEN)
    assert "zeppelin" not in everything(home)
    assert [each["text"] for each in memory.export()] == ["early", "Indeed.", "late"]


def test_words_that_were_only_quoted_do_not_come_back_with_the_next_reply(bot, home):
    old = {"reply_to": "old", "quoted": Quoted(text="zeppelin", **ANA)}
    bot.record("g", "really?", id=1, **old, **BEN)
    bot.retract(author_id="wa:1")
    bot.record("g", "tell me more", id=2, **old, **BEN)
    assert "zeppelin" not in everything(home)
