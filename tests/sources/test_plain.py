import json

import pytest
from support.sources import PUBLIC, needs_public, read

from quoth.core.errors import Unreadable
from quoth.core.turns import Turn
from quoth.sources.base import ReadOptions
from quoth.sources.files import HEAD_BYTES, DiskFile
from quoth.sources.plain import SOURCE, is_prose

RUN = "# aider chat started at 2026-04-25 21:54:18\n\n> Aider v0.86.2  \n\n"
PAIR = [{"role": "user", "content": "hi"}, {"role": "assistant", "content": "hello"}]


@pytest.fixture
def save(tmp_path):
    def save(content, name="saved.txt"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return DiskFile(tmp_path / name)

    return save


def dialogue(file):
    return [(turn.role, turn.text) for turn in read(SOURCE, file).messages]


def forced(file):
    return [(turn.role, turn.text) for turn in SOURCE.read(file, ReadOptions()) if isinstance(turn, Turn)]


def alternating(*texts):
    return [(("user", "assistant")[number % 2], text) for number, text in enumerate(texts)]


@pytest.mark.parametrize(
    ("user", "assistant"),
    [
        ("Human: ", "Claude: "),
        ("USER:", "AI:"),
        ("user: ", "assistant: "),
        ("**User:** ", "**Assistant**: "),
        ("## User\n\n", "### **Assistant**\n"),
        ("You said:\n", "ChatGPT\u00a0said:\n"),
        ("\x1b[32mUser:\x1b[0m ", "Assistant: "),
    ],
)
def test_labels(save, user, assistant):
    file = save(f"{user}Is it late?\n{assistant}Yes.\n\n---\n  Error: none\n\n{user}ok\n")
    assert dialogue(file) == alternating("Is it late?", "Yes.\n\n---\n  Error: none", "ok")


def test_saved_on_windows_under_a_title(save):
    reading = read(SOURCE, save("# Café\r\n\r\nUser: a\r\nb\r\nAssistant: c\r\n".encode("utf-16")))
    assert [(turn.kind, turn.text) for turn in reading.turns] == [
        ("system", "# Café"),
        ("message", "a\nb"),
        ("message", "c"),
    ]


@pytest.mark.parametrize(
    "answer",
    [
        "See:\n```\nUser: x\n> y\n```",
        "See:\n````md\n```\nUser: x\n> y\n```\n````",
        "```yaml\nUser: x\n> y\n```",
        "See:\n~~~\nUser: x\n> y\n~~~",
        "Set\nuser: root",
        "Cut off:\n```python\nx =",
    ],
)
@pytest.mark.parametrize(("user", "assistant"), [("User: ", "Assistant: "), ("> ", "")])
def test_markers_in_code_are_text_and_an_open_block_swallows_nothing(save, answer, user, assistant):
    last = "```python\ny = 1\n```"
    file = save(f"{user}How?\n{assistant}{answer}\n{user}And?\n{assistant}{last}\n")
    assert dialogue(file) == alternating("How?", answer, "And?", last)


def test_a_first_turn_longer_than_the_head(save):
    assert dialogue(save(f"User: {'x' * HEAD_BYTES}\nAssistant: long")) == alternating("x" * HEAD_BYTES, "long")


def test_quoted_turns_keep_long_answers_whole(save):
    answer = "\n".join(f"  {number}. step" for number in range(12)).strip()
    file = save(f"> How do I glaze?\n>\n>   In detail.\n{answer}\n\n> ok\n")
    assert dialogue(file) == alternating("How do I glaze?\n\n  In detail.", answer, "ok")


def test_aider_tells_its_own_lines_from_an_answers(save, tmp_path):
    answer = "#### Heading\n# comment\n\n> a quotation\n\nDone."
    file = save(
        f"{RUN}#### /ask why?  \n\n#### why?  \n\n{answer}\n\n> Tokens: 1 sent.\nCost: $0.01  \n\n"
        "#### # Fix any errors below, if possible.  \n#### x.py  \n\n#### !ls  \n\n#### /tmp/x is full  \n"
        "\n<thinking-content-0f>\ninterrupted\n\n#### again  \n",
        name=".aider.chat.history.md",
    )
    assert dialogue(file) == [*alternating("why?", answer, "/tmp/x is full"), ("user", "again")]
    assert read(SOURCE, file).chats[0].folder == str(tmp_path)


def test_aider_after_an_editor_trimmed_it(save):
    file = save(RUN.replace("  \n", "\n") + "#### one\n####\n#### two\n\nYes.\n\n> Committed\n")
    assert dialogue(file) == alternating("one\n\ntwo", "Yes.")
    assert read(SOURCE, file).chats[0].folder is None


@pytest.mark.parametrize(
    ("text", "chats"),
    [
        (json.dumps(PAIR, indent=0), 1),
        (json.dumps({"messages": PAIR}), 1),
        ("\n".join(map(json.dumps, PAIR)), 1),
        ("[\n" + ",\n".join(map(json.dumps, PAIR)) + "\n]", 1),
        (json.dumps([{"messages": PAIR}] * 2), 2),
        ((json.dumps({"messages": PAIR}) + "\n\n") * 2, 2),
        ((json.dumps(PAIR) + "\n") * 2, 2),
    ],
)
def test_message_lists(save, text, chats):
    reading = read(SOURCE, save(text))
    assert (reading.texts, len(reading.chats), reading.problems) == (["hi", "hello"] * chats, chats, [])


def test_tools_and_media_in_message_lists(save):
    def call(key, command):
        return {"id": key, "function": {"name": "shell", "arguments": json.dumps({"command": command})}}

    messages = [
        {"role": "developer", "content": "Be brief."},
        {"role": "user", "content": [{"type": "image_url", "image_url": {"url": "https://example.org/?token=1"}}]},
        {"role": "assistant", "content": None, "tool_calls": [call("1", "quoth search x"), call("2", "ls")]},
        {"role": "tool", "tool_call_id": "1", "content": "recalled words"},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "2", "content": "a.txt"}]},
    ]
    turns = read(SOURCE, save(json.dumps(messages)), tool_output=True).turns
    assert [(turn.kind, turn.text) for turn in turns] == [
        ("attachment", "image"),
        ("tool", "shell: ls"),
        ("tool", "a.txt"),
    ]


def test_a_bad_line_costs_one_line(save):
    lines = [
        '{"role": "us',
        json.dumps(PAIR[0]),
        '{"role": "cat"}',
        '{"role": "user", "content": 5}',
        json.dumps(PAIR[1]),
    ]
    reading = read(SOURCE, save("\n".join(lines)))
    assert (reading.texts, [problem.line for problem in reading.problems]) == (["hi", "hello"], [1, 3, 4])


def test_a_cut_off_list_keeps_its_whole_messages(save):
    reading = read(SOURCE, save(json.dumps(PAIR)[:-5]))
    assert reading.texts == ["hi"]
    assert "cut off" in reading.problems[0].reason


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("README.md", "User: hi\nAssistant: hello"),
        ("prompts.py", "User: hi\nAssistant: hello"),
        ("bot.md", "# Bot\n\nFor example:\n\nUser: hi\nAssistant: hello"),
        ("notes.md", "# Plan\n## Aims\n## Costs\n## User\nWants speed.\n## AI\nLater."),
        ("settings", "user: root\nai: false"),
        ("login.txt", "User: ana\nHost: example.org"),
        ("note.md", "> [!note]\n> Why?\n\nText.\n\n> How?\n\nMore."),
        ("page.md", "# Queue\n\n> Stability: 1\n\nText.\n\n> We need a token.\n\nMore."),
        ("sayings.md", "> I think, so I am.\n> — Descartes\n\nNeat.\n\n> “Why not?”\n\nIndeed."),
        ("mail.txt", "On Monday, Ana wrote:\n> Can you come?\nYes.\n> When?\nNoon."),
        ("reply.txt", "> Can you come?\nYes.\n> When?\nNoon.\n\nBest regards,\nTom"),
        ("shell.txt", "> rota check\nok\n> npm run build for me\nok\n> x <- 1\nok"),
        ("accounts.json", '[{"role": "user", "name": "Ana"}]'),
    ],
)
def test_ordinary_files_are_not_taken(save, name, text):
    assert not SOURCE.recognise(save(text, name))


def test_text_without_turns_is_read_as_paragraphs(save):
    file = save("> I have a plan.\n\nOne\ntwo.\n\n\n```\na\n\nb\n```\n")
    assert forced(file) == [("human", "> I have a plan."), ("human", "One\ntwo."), ("human", "```\na\n\nb\n```")]


def test_a_named_file_needs_less_proof_of_turns(save):
    assert forced(save("> Why?\nBecause.")) == alternating("Why?", "Because.")
    assert forced(save("Example\n" + "User: a\nAI: b\n" * 2))[1:] == alternating("a", "b", "a", "b")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (bytes(range(256)) * 4, "not a text file"),
        (b"%PDF-1.4\nwords", "not a text file"),
        ("", "empty"),
        ('{"messages": [{"role": "user", "con', "cut off"),
        ('{"name": "quoth"}', "no message"),
    ],
)
def test_what_cannot_be_forced(save, content, cause):
    with pytest.raises(Unreadable, match=cause):
        forced(save(content))


@pytest.mark.parametrize(
    "text",
    [
        "We met at the pier.",
        "Dear Ana, hello.\nWell, it rained.\nStill, we walked.",
        "# Trip\n\n- tent\n- stove\n\nLeave at 9:30; return on 14/03/2024.\n\n```\nx = 1\ny = 2\nz = 3\n```",
        "[[Ana]] said that the kiln is free.",
        "今日は雨でした。" * 30,
    ],
)
@pytest.mark.parametrize("name", ["notes.md", "notes", "Dr. Berg"])
def test_prose(save, text, name):
    assert is_prose(save(text, name))


@pytest.mark.parametrize(
    "content",
    [
        "",
        bytes(range(256)) * 4,
        '{"note": "We met at the pier',
        "<!DOCTYPE html><p>We met at the pier.</p>",
        "<notes>\n<note>We met at the pier.</note>\n</notes>",
        "name,town\nAna,Porto\nTom,Leeds",
        'name;note\nAna;"one; two"',
        "name\ttown\nAna\tPorto",
        "import os\n\ndef main():\n    print(os.name)",
        "function main() {\n  return 1;\n}",
        "[server]\nhost = example.org",
        "Mar 14 09:15:42 host sshd: accepted\nMar 14 09:15:43 host sshd: closed",
        "INFO starting the server\nERROR the port is in use",
        "14/03/2024 Ana said hello\nand more\n15/03/2024 Tom said goodbye",
        "Ana, [14.03.2024 10:02]\nhello there\nTom, [14.03.2024 10:03]\nhello back",
    ],
)
def test_not_prose(save, content):
    assert not is_prose(save(content))


def test_another_ending_is_not_prose(save):
    assert not is_prose(save("We met at the pier.", "server.log"))


@needs_public
def test_public_sample():
    assert read(SOURCE, PUBLIC / "plain" / "aider-multi-turn.md").texts[1::2] == ["turn-one", "turn-two", "turn-three"]


@pytest.mark.parametrize(
    "answer",
    [
        "You could write:\n\n> Dear Ana, I quit.\n\nKeep it short.",
        "Use a kiln.\n\n> **Note:** it gets hot.",
        "Slowly.\n\n> Haste makes waste.\n> — Proverb\n\nSo wait.",
        "Please paste the error:",
    ],
)
def test_a_block_quote_in_an_answer_is_not_a_prompt(save, answer):
    file = save(f"> How do I start?\n{answer}\n" + "\n> What next?\nRest.\n" * 5)
    assert forced(file) == alternating("How do I start?", answer, *["What next?", "Rest."] * 5)


def test_unknown_parts_are_counted_by_type(save):
    parts = [{"type": "text", "text": "hi"}, {"type": "thinking"}, {"type": "hologram"}]
    reading = read(SOURCE, save(json.dumps([{"role": "user", "content": parts}])))
    assert [each.reason for each in reading.omitted] == ["parts of the unknown type hologram"]
