import json

import pytest
from support.chats import companions, forced, recognises, spoiled, write
from support.sources import read

from quoth.core.errors import NotAConversation, Unreadable
from quoth.sources.discord import SOURCE

NAME = "Tabletop - Text - planning [9]"


def message(number=1, content="Hello", **fields):
    return {
        "id": str(1200000000000000000 + number),
        "type": "Default",
        "timestamp": f"2024-06-01T19:{number:02}:00.1234567+02:00",
        "content": content,
        "author": {"id": "7", "name": "kitlowe", "nickname": "Kit", "isBot": False},
    } | fields


def export(*messages, channel="9"):
    return {"guild": {"id": "8"}, "channel": {"id": channel, "name": "planning"}, "messages": list(messages)}


def part(folder, number, content):
    return write(folder / f"{NAME}{f' [part {number}]' if number > 1 else ''}.json", content)


@pytest.fixture
def read_messages(tmp_path):
    return lambda *messages: read(SOURCE, part(tmp_path, 1, export(*messages)))


def test_a_reply_keeps_its_ids_offset_and_edit(read_messages):
    fields = {"reference": {"messageId": "1200000000000000001"}, "timestampEdited": "2024-06-01T20:00:00+02:00"}
    reading = read_messages(message(2, type="REPLY", author={"id": "6", "name": "wren", "nickname": None}, **fields))
    [turn] = reading.turns
    assert (reading.chats[0].id, reading.chats[0].title) == ("9", "planning")
    assert (turn.id, turn.reply_to, turn.edited.hour) == ("1200000000000000002", "1200000000000000001", 20)
    assert (turn.author, turn.author_id, turn.time.isoformat()) == ("wren", "6", "2024-06-01T19:02:00.123456+02:00")


def test_the_type_decides_what_is_speech(read_messages):
    reading = read_messages(
        message(1, "Pinned a message."),
        message(2, "Pinned a message.", type="ChannelPinnedMessage", reference={"messageId": "1"}),
        message(3, "Rolled 4", type="20"),
    )
    assert [(turn.kind, turn.reply_to) for turn in reading.turns] == [("message", None), *[("system", None)] * 2]


def test_a_card_is_a_bots_words_but_not_a_persons(read_messages):
    cards = [{"title": "Forecast", "description": "Rain"}]
    bot = {"id": "5", "name": "Weather", "isBot": True}
    reading = read_messages(message(1, "", embeds=cards), message(2, "", embeds=cards, author=bot))
    assert [(t.kind, t.author, t.text, t.meta) for t in reading.turns] == [
        ("system", "Weather", "Forecast\nRain", {"bot": True})
    ]


def test_forwarded_words_are_kept_but_not_as_the_senders(read_messages):
    [turn] = read_messages(message(1, "", forwardedMessage={"content": "Doors at six"})).turns
    assert (turn.kind, turn.text, turn.meta["type"]) == ("attachment", "Doors at six", "forwarded message")


def test_raw_markup_is_named_outside_code(read_messages):
    text = "<@6> <@!6> <@5> <a:dice:4> <t:1717261320:f> `<@6>`"
    reading = read_messages(message(1, text, mentions=[{"id": "6", "name": "wren"}]))
    assert reading.texts == ["@wren @wren <@5> :dice: 2024-06-01 17:02 UTC `<@6>`"]


def test_a_downloaded_file_is_found_and_a_signed_address_dropped(tmp_path, read_messages):
    saved = write(tmp_path / f"{NAME}.json_Files" / "rules.txt", "Roll twice")
    files = [
        {"fileName": "map.png", "url": "https://cdn.example/map.png?hm=secret"},
        {"fileName": "rules.txt", "url": f"{NAME}.json_Files\\rules.txt"},
    ]
    assert [turn.meta.get("path") for turn in read_messages(message(1, "", attachments=files)).turns] == [
        None,
        str(saved),
    ]
    with pytest.raises(NotAConversation, match="sent in a chat"):
        recognises(SOURCE, saved)


def test_messages_are_ordered_by_instant(read_messages):
    reading = read_messages(
        message(2, "After the change", timestamp="2024-10-27T02:10:00+01:00"),
        message(1, "Before", timestamp="2024-10-27T02:50:00+02:00"),
    )
    assert reading.texts == ["Before", "After the change"]


def test_parts_are_merged_without_repeats_from_any_of_them(tmp_path):
    parts = [part(tmp_path, n, export(message(n, str(n)), message(n + 1, str(n + 1)))) for n in range(1, 12)]
    part(tmp_path, 12, export(message(30, "Another channel"), channel="10"))
    for path in (parts[0], parts[9]):
        assert read(SOURCE, path).texts == [str(n) for n in range(1, 13)]
        assert len(companions(SOURCE, path)) == 10


@pytest.mark.parametrize("lost", [1, 40, 300])
def test_a_cut_off_file_is_refused_whole(tmp_path, lost):
    path = part(tmp_path, 1, json.dumps(export(message(1), message(2)))[:-lost])
    with pytest.raises(Unreadable, match="cut off"):
        read(SOURCE, path)


def test_a_cut_off_part_is_named_and_the_whole_ones_are_kept(tmp_path):
    cut = part(tmp_path, 2, json.dumps(export(message(2, "Not kept"), message(3)))[:-40])
    reading = read(SOURCE, part(tmp_path, 1, export(message())))
    assert (reading.texts, [problem.file for problem in reading.problems]) == (["Hello"], [str(cut)])


def test_a_bad_message_costs_only_itself(read_messages):
    reading = read_messages(message(1, timestamp="June"), message(2))
    assert (reading.texts, [problem.line for problem in reading.problems]) == (["Hello"], [10])


def test_no_odd_value_sinks_the_next_message(read_messages):
    files = [{"fileName": "a", "url": "a", "fileSizeBytes": 1}]
    rich = message(1, "<@6>", mentions=[{"id": "6"}], attachments=files, forwardedMessage={"content": "b"})
    assert read_messages(*spoiled(rich), message(2, "Last")).texts[-1] == "Last"


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ("=" * 62 + "\nGuild: Tabletop\nChannel: Text / planning\n", "as JSON"),
        ("AuthorID,Author,Date,Content,Attachments,Reactions\n", "as JSON"),
        ([{"ID": 1, "Timestamp": "2024-06-01 17:02:00", "Contents": "Hi"}], "only your side"),
    ],
)
def test_related_files_say_why_they_are_not_read(tmp_path, content, reason):
    with pytest.raises(NotAConversation, match=reason):
        recognises(SOURCE, write(tmp_path / "messages", content))


@pytest.mark.parametrize("content", [{"guild": "8", "channel": "9", "messages": []}, [1], "notes"])
def test_other_files_are_not_claimed_and_are_refused_when_forced(tmp_path, content):
    path = write(tmp_path / "config.json", content)
    assert not recognises(SOURCE, path)
    with pytest.raises(Unreadable, match="not DiscordChatExporter"):
        forced(SOURCE, path)


def test_unknown_types_are_kept_and_counted(read_messages):
    reading = read_messages(message(1, "Pinned", type="ChannelPinnedMessage"), message(2, "New", type="99"))
    assert [turn.text for turn in reading.of_kind("system")] == ["Pinned", "New"]
    assert [each.reason for each in reading.omitted] == ["details of notices of the unknown type 99"]
