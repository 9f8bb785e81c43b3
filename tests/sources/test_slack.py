import json
import unicodedata
from contextlib import ExitStack

import pytest
from support.chats import companions, forced, omitted, recognises, spoiled, write
from support.sources import CASES, PUBLIC, needs_public, read

from quoth.core.errors import NotAConversation, Unreadable
from quoth.sources.files import HEAD_BYTES, DiskFile
from quoth.sources.slack import SOURCE, Directory
from quoth.sources.zips import open_zip

USERS = [
    {"id": "U1", "name": "ana", "real_name": "Ana <Ruiz>", "profile": {}},
    {"id": "U2", "name": "owen", "real_name": "", "profile": {"real_name": "", "display_name": "Owen"}},
    {"id": "U3", "name": "deploy", "is_bot": True, "profile": {}},
]


def message(text="Hello", **fields):
    return {"type": "message", "user": "U1", "ts": "1709647320.000100", "text": text} | fields


@pytest.fixture
def export(tmp_path):
    write(tmp_path / "users.json", USERS)
    write(tmp_path / "channels.json", [{"id": "C1", "name": "general"}, {"id": "C2", "name": "ガイド"}])
    return tmp_path


@pytest.fixture
def read_day(export):
    return lambda *messages: read(SOURCE, write(export / "general" / "2024-03-05.json", list(messages)))


def test_a_thread_spans_days_and_an_edit_is_marked():
    reading = read(SOURCE, next((CASES / "slack-folder-clean").rglob("channels.json")))
    assert [(chat.id, chat.title) for chat in reading.chats] == [("C01AAAA0002", "billing"), ("C01AAAA0001", "general")]
    parent, reply = reading.messages[1:]
    assert (parent.thread, reply.thread, reply.author_id) == (None, parent.id, "U01AAAA0002")
    assert reply.edited.isoformat() == "2024-03-06T09:12:00+00:00"
    assert reading.of_kind("system")[0].text == "@Owen Baptiste has joined the channel"


def test_a_list_stands_for_the_export_and_a_day_for_its_channel(export):
    write(export / "general" / "2024-03-05.json", [message("First")])
    day = write(export / "general" / "2024-03-06.json", [message("Second")])
    write(export / "secret" / "2024-01-01.json", [message("Other")])
    assert read(SOURCE, export / "users.json").texts == ["First", "Second", "Other"]
    assert len(companions(SOURCE, export / "users.json")) == 4
    assert read(SOURCE, day).texts == ["First", "Second"]
    assert companions(SOURCE, day) == ["2024-03-05.json", "channels.json", "users.json"]


def test_the_lists_are_parsed_once_for_all_channels_and_again_when_they_change(export, monkeypatch):
    parsed, add = [], Directory.add
    monkeypatch.setattr(Directory, "add", lambda self, file: (parsed.append(file.name), add(self, file)))
    days = [write(export / name / "2024-03-05.json", [message()]) for name in "abc"]
    for day in days:
        read(SOURCE, day)
    assert parsed == ["users.json", "channels.json"]
    write(export / "users.json", [{"id": "U1", "real_name": "Ana Holm"}])
    assert read(SOURCE, days[0]).turns[0].author == "Ana Holm"


def test_each_kind_of_list_names_its_folders(export):
    write(export / "dms.json", [{"id": "D1", "members": ["U1", "U9"]}])
    write(export / "groups.json", [{"id": "G1", "name": "board"}])
    for name in ("D1", "board", "unlisted", unicodedata.normalize("NFD", "ガイド")):
        write(export / name / "2024-03-05.json", [message()])
    chats = read(SOURCE, export / "dms.json").chats
    assert [(c.id, c.title) for c in chats] == [("D1", None), ("G1", "board"), (None, "unlisted"), ("C2", "ガイド")]


def test_a_renamed_day_outside_its_export_is_read_alone(tmp_path):
    reading = read(SOURCE, write(tmp_path / "saved.json", [message("x" * HEAD_BYTES), message()], "utf-16"))
    assert (reading.chats[0].title, [turn.author for turn in reading.turns]) == (None, ["U1", "U1"])


def test_only_day_files_are_read_in_a_channel(export, read_day):
    stray = write(export / "general" / "canvas_in_the_conversation.json", [message("Canvas")])
    assert read_day(message()).texts == ["Hello"]
    with pytest.raises(NotAConversation, match="not one of its days"):
        recognises(SOURCE, stray)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("<@U1> <@U2|old> <@U9|greta> <@U8>", "@Ana <Ruiz> @Owen @greta @U8"),
        ("<#C1> <#C1|> <#C7|ops>", "#general #general #ops"),
        ("<!here> <!channel|channel> <!subteam^S1|@devs> <!date^1^{date}|1 May>", "@here @channel @devs 1 May"),
        ("<https://a.example/?x=1&amp;y=2|the plan>", "the plan (https://a.example/?x=1&y=2)"),
        ("<http://a.example|a.example> <mailto:a@b.example|a@b.example>", "a.example a@b.example"),
        ("&lt;@U1&gt; &amp;lt; :tada:", "<@U1> &lt; :tada:"),
        ("<https://files.slack.com/f.png?t=xoxe-1-ab>", "https://files.slack.com/f.png"),
    ],
)
def test_markup_reads_as_it_was_shown(read_day, text, shown):
    assert read_day(message(text)).texts == [shown]


def test_blocks_are_read_only_without_text(read_day):
    line = {"type": "rich_text_section", "elements": [{"type": "user", "user_id": "U2"}, {"text": " a &lt; b"}]}
    blocks = [{"type": "rich_text", "elements": [line, line]}]
    texts = read_day(message("", blocks=blocks), message(blocks=blocks)).texts
    assert texts == ["@Owen a &lt; b\n@Owen a &lt; b", "Hello"]


def test_subtypes_decide_what_is_speech(read_day):
    reading = read_day(
        message("Also here", subtype="thread_broadcast", root=message("Parent")),
        message("commented", subtype="file_comment", user=None, comment={"user": "U2", "comment": "Nice"}),
        message("set the topic", subtype="channel_topic"),
        message("This message was deleted.", subtype="tombstone"),
        message(subtype="message_changed", message=message("Changed")),
        message("", attachments=[{"text": "A preview"}], reactions=[{"name": "eyes"}]),
    )
    assert [(turn.author, turn.text) for turn in reading.messages] == [("Ana <Ruiz>", "Also here"), ("Owen", "Nice")]
    assert [turn.text for turn in reading.of_kind("system")] == ["set the topic"]
    assert omitted(reading).total() == 4


def test_bots_are_told_from_people_who_post_through_an_app(read_day):
    reading = read_day(
        message("", subtype="bot_message", user=None, bot_id="B1", username="CI", attachments=[{"fallback": "Green"}]),
        message("Deployed", user="U3"),
        message("Sent by an app", bot_id="B2"),
    )
    assert [(turn.kind, turn.author, turn.text, turn.meta) for turn in reading.turns] == [
        ("system", "CI", "Green", {"bot": True}),
        ("system", "deploy", "Deployed", {"bot": True}),
        ("message", "Ana <Ruiz>", "Sent by an app", None),
    ]


def test_a_files_address_is_not_kept(read_day):
    file = {"name": "a.pdf", "mimetype": "application/pdf", "size": 9, "url_private": "https://x.example/a?t=xoxe-1"}
    reading = read_day(message("", files=[file, {"mode": "tombstone"}]))
    assert [turn.meta for turn in reading.turns] == [
        {"name": "a.pdf", "type": "application/pdf", "size": 9},
        {"type": "deleted file"},
    ]


def test_damage_is_named_by_file_and_line_and_costs_no_other_day(export):
    write(export / "users.json", json.dumps(USERS)[:-20])
    cut = write(export / "general" / "2024-03-05.json", json.dumps([message("Kept"), message()], indent=1)[:-30])
    bad = write(export / "general" / "2024-03-06.json", [message(ts="noon"), message("Next")])
    reading = read(SOURCE, export / "channels.json")
    assert reading.texts == ["Kept", "Next"]
    assert [(p.file, p.line) for p in reading.problems] == [
        (str(export / "users.json"), 1),
        (str(cut), 11),
        (str(bad), 2),
    ]


def test_no_odd_value_sinks_the_next_message(read_day):
    blocks = [{"type": "section", "text": {"type": "mrkdwn", "text": "a"}, "elements": [{"type": "link", "url": "u"}]}]
    rich = message("", subtype="file_share", blocks=blocks, edited={"ts": "1.0"}, thread_ts="1.0", files=[{"size": 1}])
    assert read_day(message(), *spoiled(rich), message("Last")).texts[-1] == "Last"


def test_other_programs_lists_are_not_claimed(tmp_path):
    day = write(tmp_path / "logs" / "2024-03-05.json", [{"ts": "1709647320.0001", "level": "info"}])
    users = write(tmp_path / "users.json", [{"id": "user-1", "full_name": "Ana", "profile": {}}])
    assert not recognises(SOURCE, day)
    assert not recognises(SOURCE, users)
    with pytest.raises(Unreadable, match="not part of a Slack export"):
        forced(SOURCE, users)


def test_lists_without_days_are_refused(export):
    with pytest.raises(Unreadable, match="whole Slack export"):
        read(SOURCE, export / "users.json")


@needs_public
def test_the_public_export_names_an_author_whom_its_list_lacks():
    with ExitStack() as keep:
        reading = read(SOURCE, open_zip(DiskFile(PUBLIC / "slack" / "slack_export.zip"), keep).file("users.json"))
    assert len(reading.messages) == 4
    assert all(turn.author != turn.author_id for turn in reading.messages)


def test_a_forward_is_kept_but_not_as_the_senders_words(read_day):
    rich = [{"message": {"blocks": [{"type": "rich_text", "elements": [{"type": "text", "text": "No pets"}]}]}}]
    cards = [
        {"is_share": True, "text": "Ask <@U2>", "files": [{"name": "lease.pdf"}]},
        {"is_share": True, "message_blocks": rich, "author_name": "Ines"},
        {"text": "A link's preview"},
    ]
    reading = read_day(message("See", attachments=cards, files=[{"name": "own.png"}]))
    assert reading.texts == ["See"]
    assert [(turn.id.partition("#")[2], turn.text, turn.since) for turn in reading.of_kind("attachment")] == [
        ("file1", "own.png", 1),
        ("file2", "Ask @Owen", 2),
        ("file3", "lease.pdf", 2),
        ("file4", "No pets", 2),
    ]
    assert reading.turns[-1].meta["forwarded_from"] == "Ines"


def test_unknown_blocks_are_counted(read_day):
    reading = read_day(message(blocks=[{"type": "rich_text"}, {"type": "table"}]))
    assert (reading.texts, omitted(reading)) == (["Hello"], {"blocks of the unknown type table": 1})


def test_unknown_subtypes_are_kept_and_counted(read_day):
    reading = read_day(message(subtype="channel_join"), message("Hi", subtype="hologram", ts="1709647321.000100"))
    assert [turn.text for turn in reading.of_kind("system")] == ["Hello", "Hi"]
    assert omitted(reading) == {"details of notices of the unknown type hologram": 1}
