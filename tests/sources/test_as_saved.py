"""Exports as people save them: the clean result, or a message that names the cause."""

import gzip
import json
import shutil
import textwrap

import pytest
from support.sources import CASES, read

from quoth.core.errors import NotAConversation, Unreadable
from quoth.sources import minutes, plain, registry
from quoth.sources.base import ReadOptions
from quoth.sources.files import DiskFile

TEXTS = (
    "discord-clean",
    "email-mbox-clean",
    "imessage-exporter-txt",
    "linkedin-clean",
    "meta-messenger-clean",
    "minutes-markdown-clean",
    "plain-aider-history",
    "plain-clean",
    "signal-sigtop-clean",
    "telegram-json-clean",
    "transcripts-otter",
    "transcripts-zoom-chat",
    "whatsapp-android-clean",
)
SAVINGS = {
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "CR CR LF": lambda text: text.replace("\n", "\r\r\n").encode(),
    "two marks": lambda text: f"\ufeff\ufeff{text}".encode(),
    "UTF-16 with no mark": lambda text: text.encode("utf-16-be"),
}
NOTES = "This is a note that I wrote above it.\n" * 14 + "\n"


def sample(case):
    (path,) = (CASES / case / "input").iterdir()
    return path.read_text("utf-8-sig"), path.name


@pytest.fixture
def save(tmp_path):
    def write(content, name="saved.txt"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return DiskFile(tmp_path / name)

    return write


def reading(file):
    return read(registry.recognise(file), file)


def said(file):
    return [(turn.author, turn.time and turn.time.isoformat(), turn.text) for turn in reading(file).messages]


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("case", TEXTS)
def test_encodings_and_line_ends_change_nothing(save, case, saving):
    text, name = sample(case)
    clean = reading(save(text, name))
    assert clean.turns
    assert reading(save(SAVINGS[saving](text), name)) == clean


@pytest.mark.parametrize(
    ("case", "change", "cause"),
    [
        ("telegram-json-clean", lambda text: f"```json\n{text}\n```\n", "telegram, but it is wrapped in a code fence"),
        ("discord-clean", lambda text: f"// saved on Monday\n{text}", "discord, but other text .* above line 2"),
        ("plain-openai-messages", lambda text: f"My chat\n\n{text}", "plain, but other text .* above line 3"),
        ("plain-aider-history", lambda text: f"```\n{text}\n```", "code fence"),
        ("plain-clean", lambda text: textwrap.indent(text, "  "), "indented"),
        ("transcripts-otter", lambda text: NOTES + text, "transcripts, but other text .* above line 16"),
        ("imessage-exporter-txt", lambda text: NOTES + text, "imessage, but other text"),
        ("email-mbox-clean", lambda text: NOTES + text, "email, but other text .* above line 16"),
        ("whatsapp-android-clean", lambda text: text + "\0" * 200, "zero bytes"),
        ("whatsapp-android-clean", lambda text: "Hello there.\n", "named as a WhatsApp chat"),
        ("telegram-json-clean", lambda text: text[:30], "cut off"),
        ("telegram-json-clean", lambda text: gzip.compress(text.encode()), "unpack it"),
        ("claude-code-clean", lambda text: f"[{','.join(text.splitlines())}]", "claude-code, but .* one record a line"),
    ],
)
def test_a_near_miss_is_told_its_cause(save, case, change, cause):
    text, name = sample(case)
    with pytest.raises(NotAConversation, match=cause):
        registry.recognise(save(change(text), name))


def test_a_fence_round_a_known_export_is_named(save):
    text, name = sample("chatgpt-edited-branch")
    with pytest.raises(Unreadable, match="a code fence"):
        reading(save(f"```json\n{text}\n```", name))


@pytest.mark.parametrize(
    "turn",
    [
        "Mar 14, 6:05 PM - {}: hello\n" + "and many more words\n" * 20,
        '"2024年3月14日 18:05 - {}: hello"\n',
        "{}  10:05 AM\nhello\n\n",
        "{} — Today at 10:05\nhello\n",
    ],
)
def test_a_chat_in_an_unknown_layout_is_not_prose(save, turn):
    file = save("".join(map(turn.format, ["Ana Ruiz", "Ben", "Ana Ruiz"])))
    assert not plain.is_prose(file)
    with pytest.raises(NotAConversation, match="no source reads this layout"):
        registry.recognise(file)


@pytest.mark.parametrize(
    "text",
    [
        "The day went well.\n" * 9 + "Breakfast 8:00\nWe ate outside.\nLunch 12:30\nIt rained, and we went in.\n",
        "How an export looks:\n\n```\n14/03/2024, 18:05 - Ana: hi\n14/03/2024, 18:06 - Ben: hi\n```\n\nThat is all.\n",
    ],
)
def test_notes_with_times_stay_prose(save, text):
    file = save(text)
    assert registry.recognise(file) is None
    assert plain.is_prose(file)


def test_code_pages_are_read(save):
    text = "14/03/2024, 18:05 - Иван: привет, как дела\n15/03/2024, 18:05 - Анна: хорошо\n"
    assert [each[::2] for each in said(save(text.encode("cp1251")))] == [
        ("Иван", "привет, как дела"),
        ("Анна", "хорошо"),
    ]
    assert said(save("14/03/2024, 18:05 - Zoë: été créée\n".encode("cp1252")))[0][::2] == ("Zoë", "été créée")


def test_japanese_in_utf16_with_no_mark(save):
    words = "一つの文章です。" * 200
    assert said(save(f"14/03/2024, 18:05 - 太郎: {words}\n".encode("utf-16-le")))[0][::2] == ("太郎", words)


@pytest.mark.parametrize(
    "header",
    ["14 Mar 2024, 18:05 - ", "[March 14, 2024 at 6:05 PM] ", "14-Mar-24, 6:05 pm - ", "14. März 2024, 18:05 - "],
)
def test_whatsapp_dates_with_month_names(save, header):
    assert said(save(f"{header}Ana: hello\nagain\n")) == [("Ana", "2024-03-14T18:05:00", "hello\nagain")]


def test_a_spelt_date_inside_a_whatsapp_message_is_text(save):
    words = "the plan\n18 April 2024, 10:00 - Dinner: at mine"
    assert said(save(f"14/03/2024, 18:05 - Ana: {words}\n")) == [("Ana", "2024-03-14T18:05:00", words)]


def test_whatsapp_cut_off_in_a_header(save):
    result = reading(save("[14/03/2024, 18:05:00] Ana: hello\n[14/03/2024, 18:"))
    assert (result.texts, [problem.line for problem in result.problems]) == (["hello"], [2])


@pytest.mark.parametrize(("case", "start"), [("plain-aider-history", "#### "), ("signal-sigtop-clean", "From: ")])
def test_an_export_that_lost_its_top(save, case, start):
    text, _ = sample(case)
    clean = said(save(text))
    assert said(save(text[text.index(start) :])) == clean


@pytest.mark.parametrize(
    ("text", "roles"),
    [
        ("Me: hi there\nChatGPT: hello\n", ["user", "assistant"]),
        ("User: hi there\nBot: hello\n", ["user", "assistant"]),
        ("User: read this\nBot: beep\nMe: what\nAssistant: done\n", ["user", "assistant"]),
    ],
)
def test_me_and_bot_label_a_side_that_has_no_other_label(save, text, roles):
    assert [turn.role for turn in reading(save(text)).turns] == roles


def test_slack_lists_with_upper_case_endings(tmp_path):
    (export,) = (CASES / "slack-folder-clean" / "input").iterdir()
    copy = shutil.copytree(export, tmp_path / "copy")
    for path in list(copy.rglob("*.json")):
        path.rename(path.with_suffix(".JSON"))
    assert said(DiskFile(copy / "users.JSON")) == said(DiskFile(export / "users.json"))


def test_a_slack_day_alone_says_that_names_are_missing(save):
    day = save(json.dumps([{"type": "message", "user": "U01", "ts": "1709649000.000100", "text": "hi"}]))
    assert ["users.json" in each.reason for each in reading(day).omitted] == [True]


def test_a_reply_to_a_bare_photo_points_at_its_record(save):
    base = {"type": "message", "date_unixtime": "1709649000", "from": "Ana", "from_id": "user1"}
    messages = [
        base | {"id": 1, "text": "", "photo": "a.jpg"},
        base | {"id": 2, "text": "a caption", "photo": "b.jpg", "reply_to_message_id": 1},
        base | {"id": 3, "text": "nice", "reply_to_message_id": 2},
    ]
    result = reading(save(json.dumps({"type": "personal_chat", "id": 9, "messages": messages})))
    assert [turn.id for turn in result.turns] == ["1#file1", "2", "2#file1", "3"]
    assert [turn.reply_to for turn in result.messages] == ["1#file1", "2"]


def test_minutes_with_no_title_keep_their_first_statement(save):
    _, *turns = minutes.SOURCE.read(save("Ana Ruiz: shall we start\nBen Okafor: yes\nAna Ruiz: good\n"), ReadOptions())
    assert [turn.text for turn in turns] == ["shall we start", "yes", "good"]
