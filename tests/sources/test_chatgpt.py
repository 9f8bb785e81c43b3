import json
import tracemalloc
from datetime import UTC, datetime

import pytest
from support.sources import PUBLIC, needs_public, read

from quoth.core.errors import NotAConversation, Unreadable
from quoth.sources.base import ReadOptions
from quoth.sources.chatgpt import SOURCE
from quoth.sources.files import HEAD_BYTES, DiskFile


def said(role, *parts, kind="text", **fields):
    return {"author": {"role": role}, "content": {"content_type": kind, "parts": list(parts)}, **fields}


def conversation(*messages, key="c1"):
    """A slim export's conversation: one chain, with no children, metadata or recipients."""
    nodes = {"0": {"parent": None, "message": None}}
    nodes |= {str(number): {"parent": str(number - 1), "message": each} for number, each in enumerate(messages, 1)}
    return {"id": key, "title": "Kiln", "mapping": nodes, "current_node": str(len(messages))}


HELLO = conversation(said("user", "hi"), said("assistant", "hello"))


@pytest.fixture
def save(tmp_path):
    def save(value, name="renamed.json", encoding="utf-8"):
        (tmp_path / name).write_text(value if isinstance(value, str) else json.dumps(value), encoding=encoding)
        return DiskFile(tmp_path / name)

    return save


@pytest.mark.parametrize("value", [[HELLO], HELLO, {"version": 1, "conversations": [HELLO]}])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_each_wrapping(save, value, encoding):
    reading = read(SOURCE, save(value, encoding=encoding))
    assert [(chat.id, chat.title) for chat in reading.chats] == [("c1", "Kiln")]
    assert [(turn.id, turn.role, turn.text) for turn in reading.turns] == [
        ("1", "user", "hi"),
        ("2", "assistant", "hello"),
    ]


def test_a_first_message_longer_than_the_head(save):
    assert read(SOURCE, save([conversation(said("user", "x" * HEAD_BYTES))])).texts == ["x" * HEAD_BYTES]


def test_a_chain_deeper_than_the_stack(save):
    assert len(read(SOURCE, save([conversation(*[said("user", "ok")] * 3000)])).turns) == 3000


@pytest.mark.parametrize("current", [None, "gone", ["2"]])
def test_without_a_current_node_the_newest_leaf_is_taken(save, current):
    record = conversation(said("user", "hi"), said("assistant", "new", create_time=2e9)) | {"current_node": current}
    record["mapping"]["3"] = {"parent": "1", "message": said("assistant", "old", create_time=1e9)}
    reading = read(SOURCE, save([record]))
    assert reading.texts == ["hi", "new"]
    assert [omitted.count for omitted in reading.omitted] == [1]


@pytest.mark.parametrize("parent", ["gone", "3"])
def test_a_broken_or_looping_chain_is_a_problem(save, parent):
    record = conversation(said("user", "one"), said("assistant", "two"), said("user", "three"))
    record["mapping"]["2"]["parent"] = parent
    reading = read(SOURCE, save([record]))
    assert reading.texts == ["two", "three"]
    assert "cuts off 1" in reading.problems[0].reason


@pytest.mark.parametrize(
    ("written", "expected"), [(1.7e9, True), (1.7e12, True), ("2023-11-14T22:13:20", True), (0, False), (1e99, False)]
)
def test_times(save, written, expected):
    time = read(SOURCE, save([conversation(said("user", "hi", create_time=written))])).turns[0].time
    assert time == (datetime(2023, 11, 14, 22, 13, 20, tzinfo=UTC) if expected else None)


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("At nine \ue200cite\ue202turn0search1\ue201\ue200i\ue202turn0image0\ue201. Go", "At nine. Go"),
        ("a \ue200cite\ue202turn0news1\ue201b", "a b"),
        ('By \ue200entity\ue202["people", "A Name", 0]\ue201.', "By A Name."),
        ("See \ue200url\ue202this\ue202https://example.org\ue201", "See [this](https://example.org)"),
        ("\ue203Seen.\ue204 Cut \ue200cite\ue202turn0se", "Seen. Cut"),
        ("【注意】火曜日【7:1†source】です", "【注意】火曜日です"),
    ],
)
def test_citations_leave_answers_but_not_prompts(save, written, shown):
    assert read(SOURCE, save([conversation(said("user", written), said("assistant", written))])).texts == [
        written,
        shown,
    ]


def test_tool_output_is_kept_on_request_and_quoths_own_never(save):
    def result(name, text):
        return said("tool", text) | {"author": {"role": "tool", "name": name}}

    file = save(
        conversation(
            said("assistant", "print(2 + 2)", recipient="python"),
            result("python", "4"),
            said("assistant", '{"path": "/quoth/link_1/read"}', recipient="api_tool.call_tool"),
            result("api_tool.call_tool", "recalled words"),
            said("user", "<quoth-memory>recalled words</quoth-memory> thanks"),
        )
    )
    assert [turn.text for turn in read(SOURCE, file).turns] == ["python: print(2 + 2)", "thanks"]
    assert [turn.text for turn in read(SOURCE, file, tool_output=True).turns] == ["python: print(2 + 2)", "4", "thanks"]


def test_an_upload_is_one_attachment_found_by_its_id(save):
    picture = save("12345", name="file-abc1-stump.png")
    pointer = {"content_type": "image_asset_pointer", "asset_pointer": "file-service://file-abc1"}
    uploads = {"attachments": [{"id": "file-abc1", "name": "stump.png"}]}
    reading = read(SOURCE, save(conversation(said("user", pointer, kind="multimodal_text", metadata=uploads))))
    assert [turn.meta for turn in reading.turns] == [
        {"name": "stump.png", "type": "image/png", "size": 5, "path": picture.label}
    ]


def test_odd_entries_cost_only_themselves(save):
    odd = conversation("text", said("user", "kept"), said("user", "?", kind="hologram"), key="c2")
    reading = read(SOURCE, save([{"mapping": None}, 7, conversation(), odd, HELLO]))
    assert reading.texts == ["kept", "hi", "hello"]
    assert (len(reading.problems), len(reading.omitted)) == (3, 2)


def test_damage_keeps_the_whole_conversations_before_it(save):
    reading = read(SOURCE, save(json.dumps([HELLO, HELLO])[:-30]))
    assert reading.texts == ["hi", "hello"]
    assert "cut off after conversation 1" in reading.problems[0].reason


@pytest.mark.parametrize("text", [json.dumps([HELLO])[:-30], '[{"title": "Kiln", "create_time": 17'])
def test_damage_in_the_first_conversation_refuses_the_file(save, text):
    with pytest.raises(Unreadable, match="cut off"):
        read(SOURCE, save(text, name="conversations-001.json"))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("chat.html", f"<html><script>var jsonData = {json.dumps([HELLO])}", "viewer"),
        ("user_settings.json", "{}", "account"),
        ("file-0123456789abcdefgh-minutes.txt", "Ana: hi", "attached"),
        ("conversations.json", "[]", "no conversations"),
    ],
)
def test_the_exports_other_files_say_what_they_are(save, name, text, cause):
    save([HELLO], name="conversations-000.json")
    with pytest.raises(NotAConversation, match=cause):
        SOURCE.recognise(save(text, name=name))


@pytest.mark.parametrize("value", [{"fixture": [HELLO]}, [{"chat_messages": []}], "Hi"])
def test_other_files_are_not_claimed_and_cannot_be_forced(save, value):
    file = save(value, name="user.json")
    assert not SOURCE.recognise(file)
    with pytest.raises(Unreadable):
        list(SOURCE.read(file, ReadOptions()))


def test_a_mapping_of_something_else(save):
    file = save({"mapping": {"properties": {}}})
    assert not SOURCE.recognise(file)
    assert ["not a tree of messages" in event.reason for event in SOURCE.read(file, ReadOptions())] == [True]


def test_memory_does_not_grow_with_the_export(save):
    def peak(count):
        file = save([conversation(said("user", "x" * 20_000))] * count)
        tracemalloc.start()
        events = sum(1 for _ in SOURCE.read(file, ReadOptions()))
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert events == 2 * count
        return most

    assert peak(800) < 1.5 * peak(100)


@needs_public
def test_public_samples():
    readings = [read(SOURCE, path) for path in (PUBLIC / "chatgpt").iterdir()]
    assert sorted(len(reading.messages) for reading in readings) == [2, 4, 10, 14]
    assert not any(reading.problems or "\ue200" in "".join(reading.texts) for reading in readings)


def test_what_is_unknown_is_counted_by_type(save):
    messages = said("user", "hi", {"content_type": "smell"}), said("assistant", kind="hologram"), said("critic", "no")
    assert [each.reason for each in read(SOURCE, save([conversation(*messages)])).omitted] == [
        "parts of the unknown type smell",
        "messages of the unknown type hologram",
        "authors' messages of the unknown type critic",
    ]
