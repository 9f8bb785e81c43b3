import json
import sqlite3
from contextlib import closing

import pytest
from support.assistants import FORK, SESSION, TIME, cursor, tool_use, write
from support.sources import read

from quoth.core.errors import NotAConversation
from quoth.sources.cursor import SOURCE
from quoth.sources.files import DiskFile

OLD_TRANSCRIPT = """user:
<user_query>
Skip holidays.
assistant:
is a line of my prompt
</user_query>

assistant:
[Thinking] Hm.
  Still thinking.
I will look.
[Tool call] Shell
  command: cd app
    quoth search holidays
[Tool result] Shell
  recalled
[Tool call] Read
  path: loans.py
[Tool result] Read
  DAYS = 21

Done.
  - indented, but said
"""


@pytest.fixture
def reading(tmp_path):
    return lambda *records, **options: read(SOURCE, write(tmp_path / f"{SESSION}.jsonl", list(records)), **options)


def database(path, chats=None, items=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as connection, connection:
        for table, rows in (("cursorDiskKV", chats), ("ItemTable", {"cursorAuth/accessToken": "x"} | (items or {}))):
            if rows is not None:
                connection.execute(f"CREATE TABLE {table} (key TEXT UNIQUE, value BLOB)")
                values = [(key, json.dumps(value) if isinstance(value, dict) else value) for key, value in rows.items()]
                connection.executemany(f"INSERT INTO {table} VALUES (?, ?)", values)
    return path


def chat(*bubbles, chat_id=SESSION, **description):
    """The rows of one chat. Its keys sort the other way round from its messages."""
    named = {f"b{99 - number}": bubble for number, bubble in enumerate(bubbles)}
    description["fullConversationHeadersOnly"] = [{"bubbleId": name} for name in named]
    return {f"composerData:{chat_id}": description} | {f"bubbleId:{chat_id}:{name}": named[name] for name in named}


def bubble(kind, text, **more):
    return {"type": kind, "text": text} | more


@pytest.mark.parametrize(
    ("stamp", "time"),
    [
        ("Tuesday, Jul 21, 2026, 1:11 PM (UTC+3)", "2026-07-21T13:11:00+03:00"),
        ("Friday, September 4, 2026, 12:05\u202fAM (UTC-3:30)", "2026-09-04T00:05:00-03:30"),
        ("Jul 21, 2026, 23:11 (UTC)", "2026-07-21T23:11:00+00:00"),
        ("Tuesday, Jul 21, 2026, 12:11 PM", "2026-07-21T12:11:00"),
    ],
)
def test_a_prompts_time(reading, stamp, time):
    result = reading(
        cursor("user", f"<timestamp>{stamp}</timestamp>\n<user_query>hi</user_query>"), cursor("assistant", "a")
    )
    assert [turn.time and turn.time.isoformat() for turn in result.turns] == [time, None]


def test_a_time_that_cannot_be_read_is_reported(reading):
    result = reading(cursor("user", "<timestamp>Feb 30, 2026, 1:11 PM</timestamp>hi"))
    assert ([(turn.text, turn.time) for turn in result.turns], len(result.problems)) == ([("hi", None)], 1)


def test_only_the_query_is_the_persons(reading):
    result = reading(
        cursor(
            "user", "<attached_files>a</attached_files>", "<user_query>Is <timestamp>1</timestamp> ok?</user_query>"
        ),
        {"role": "assistant", "message": {"content": "It shows [REDACTED] there.\n[REDACTED] [REDACTED]"}},
        {"type": "error", "error": "quota"},
    )
    assert (result.texts, result.problems) == (["Is <timestamp>1</timestamp> ok?", "It shows [REDACTED] there."], [])


def test_a_renamed_transcript_claims_no_identity(tmp_path):
    result = read(SOURCE, write(tmp_path / "chat.jsonl", [cursor("user", "hi")]))
    assert (result.chats[0].id, result.turns[0].id) == (None, None)


def test_a_subagent_is_left_out_unless_asked_for(tmp_path):
    path = write(tmp_path / SESSION / "subagents" / f"{FORK}.jsonl", [cursor("user", "look")])
    assert (read(SOURCE, path).chats, len(read(SOURCE, path).omitted)) == ([], 1)
    assert read(SOURCE, path, include_subagents=True).chats[0].id == FORK
    editor = database(tmp_path / "db", chat(bubble(1, "look"), subagentInfo={"parentComposerId": FORK}))
    assert (read(SOURCE, editor).texts, read(SOURCE, editor, include_subagents=True).texts) == ([], ["look"])


def test_the_old_text_form(tmp_path):
    result = read(SOURCE, write(tmp_path / f"{SESSION}.txt", OLD_TRANSCRIPT), tool_output=True)
    assert [turn.text for turn in result.turns] == [
        "Skip holidays.\nassistant:\nis a line of my prompt",
        "I will look.",
        "Read: loans.py",
        "DAYS = 21",
        "Done.\n  - indented, but said",
    ]
    assert not SOURCE.recognise(DiskFile(write(tmp_path / "other.txt", "user:\nhi\nassistant:\nhello\n")))


@pytest.mark.parametrize("twin", [f"{SESSION}.jsonl", f"{SESSION}/{SESSION}.jsonl"])
def test_the_text_form_gives_way_to_json_lines(tmp_path, twin):
    write(tmp_path / twin, [cursor("user", "hi")])
    with pytest.raises(NotAConversation, match=r"also in a \.jsonl"):
        SOURCE.recognise(DiskFile(write(tmp_path / f"{SESSION}.txt", OLD_TRANSCRIPT)))


def test_a_chat_in_both_stores_has_the_same_ids(reading, tmp_path):
    prompt = cursor("user", "<user_query>\nyes\n</user_query>")
    transcript = reading(
        *(prompt, cursor("assistant", "[REDACTED]"), cursor("assistant", "ok", tool_use(None, "Read", path="a.py"))),
        *({"type": "turn_ended", "status": "success"}, prompt, cursor("assistant", "ok\n\n[REDACTED]")),
    )
    call = {"name": "read_file_v2", "rawArgs": '{"target_file": "a.py"}', "result": "x"}
    bubbles = [bubble(1, "yes"), bubble(2, "", thinking={"text": "hm"}), bubble(2, "ok\n")]
    bubbles += [bubble(2, "", toolFormerData=call), bubble(1, "yes"), bubble(2, "ok")]
    editor = read(SOURCE, database(tmp_path / "state.vscdb", chat(*bubbles)))
    assert (editor.chats, editor.turns) == (transcript.chats, transcript.turns)
    assert len({turn.id for turn in editor.turns}) == 5


def test_gaps_and_damage_in_the_database_are_counted(tmp_path):
    rows = chat(json.dumps(bubble(1, "blob")).encode(), None, "{torn", bubble(2, "kept"), name="Loans")
    rows |= {f"bubbleId:{SESSION}:undone": bubble(2, "undone"), "composerData:empty": {}, "agentKv:blob:1": b"\xff"}
    result = read(SOURCE, database(tmp_path / "db", rows))
    assert (result.texts, [each.title for each in result.chats]) == (["blob", "kept"], ["Loans"])
    assert (len(result.problems), [each.count for each in result.omitted]) == (1, [1, 1])


def test_times_in_the_database(tmp_path):
    timings = {"clientRpcSendTime": 5123.4, "clientSettleTime": 1772719320000}
    rows = chat(bubble(1, "a", createdAt=TIME), bubble(2, "b", timingInfo=timings), bubble(1, "c"), createdAt=1.7e12)
    times = [turn.time and turn.time.isoformat() for turn in read(SOURCE, database(tmp_path / "db", rows)).turns]
    assert times == ["2026-03-05T14:02:00+00:00", "2026-03-05T14:02:00+00:00", None]


def test_chats_that_are_inline_or_have_no_description(tmp_path):
    rows = {"composerData:a": {"conversation": [bubble(1, "inline")]}}
    rows |= {"bubbleId:b:1": bubble(2, "answer", createdAt=TIME), "bubbleId:b:2": bubble(1, "question", createdAt=TIME)}
    assert read(SOURCE, database(tmp_path / "db", rows)).texts == ["inline", "question", "answer"]


def test_folders_and_the_oldest_chats_come_from_workspaces(tmp_path):
    tabs = [{"tabId": "t", "chatTitle": "Old", "bubbles": [bubble("user", "q"), {"type": "ai", "rawText": "a"}]}]
    items = {"workbench.panel.aichat.view.aichat.chatdata": {"tabs": tabs}}
    items["composer.composerData"] = {"allComposers": [{"composerId": SESSION}]}
    write(tmp_path / "workspaceStorage/1/workspace.json", '{"folder": "file:///c%3A/my%20code"}')
    old = read(SOURCE, database(tmp_path / "workspaceStorage/1/state.vscdb", items=items))
    assert (old.texts, old.chats[0].title, old.chats[0].folder) == (["q", "a"], "Old", "c:/my code")
    rows = chat(bubble(1, "hi")) | chat(bubble(1, "hi"), chat_id=FORK, workspaceUri="file:///code/own")
    result = read(SOURCE, database(tmp_path / "globalStorage/state.vscdb", rows))
    assert [each.folder for each in result.chats] == ["c:/my code", "/code/own"]


def test_databases_without_chats(tmp_path):
    assert not SOURCE.recognise(DiskFile(database(tmp_path / "another editor's")))
    with pytest.raises(NotAConversation, match="globalStorage"):
        SOURCE.recognise(DiskFile(database(tmp_path / "db", {}, {"aiService.prompts": '[{"text": "hi"}]'})))


def test_the_database_has_answers_outcomes_the_branch_and_the_last_summary(tmp_path):
    def call(name, arguments, result, **more):
        data = {"name": name, "rawArgs": json.dumps(arguments), "result": json.dumps(result), "status": "completed"}
        return bubble(2, "", toolFormerData=data | more)

    question = {"id": "q", "prompt": "Which store?", "options": [{"id": "s", "label": "SQLite"}]}
    answer = {"questionId": "q", "selectedOptionIds": ["s"], "freeformText": "in var"}
    rows = chat(
        bubble(1, "Add a cache"),
        call("ask_question", {"questions": [question]}, {"answers": [answer]}),
        call("run_terminal_cmd", {"command": "npm install"}, {}, userDecision="rejected"),
        call("run_terminal_cmd", {"command": "make"}, {"exitCode": 2, "output": "no rule"}),
        createdOnBranch="feature/cache",
        latestConversationSummary={"summary": {"summary": "A cache is wanted."}},
    )
    turns = read(SOURCE, database(tmp_path / "state.vscdb", rows)).turns
    assert [(turn.role, turn.kind, turn.text, (turn.meta or {}).get("outcome")) for turn in turns] == [
        ("user", "message", "Add a cache", None),
        ("assistant", "system", "Git branch: feature/cache", None),
        ("assistant", "tool", "AskQuestion:\nWhich store?\n- SQLite", "ran"),
        ("user", "message", "> Which store?\nSQLite\nin var", None),
        ("assistant", "tool", "Shell: npm install", "refused"),
        ("assistant", "tool", "Shell: make", "failed"),
        ("assistant", "tool", "no rule", None),
        ("assistant", "system", "A cache is wanted.", None),
    ]
