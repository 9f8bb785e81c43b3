import json

import pytest
from support.assistants import FORK, SESSION, text_block, tool_result, tool_use, write
from support.sources import read, shown

from quoth.sources.cline import SOURCE

START = 1_770_634_800_000
DETAILS = text_block("<environment_details>\n# Current Working Directory (/code/hive) Files\n</environment_details>")
DENIAL = "The user denied this operation."
FAILURE = "Command executed in terminal. Command execution was not successful.\nExit code: 2\nOutput:\nno rule"
# The same results, as older models get them in text and as newer ones get them in blocks.
HISTORIES = {
    "text": [
        {"role": "user", "content": [text_block("[execute_command for 'rm a'] Result:"), text_block(DENIAL), DETAILS]},
        {"role": "user", "content": [text_block(f"[execute_command for 'make'] Result:\n{FAILURE}")]},
    ],
    "blocks": [
        {"role": "assistant", "content": [tool_use(id, "execute_command", command=id) for id in ("rm a", "make")]},
        {
            "role": "user",
            "content": [tool_result("rm a", '{"status":"denied"}'), tool_result("make", FAILURE), DETAILS],
        },
    ],
}


def shown_as(type, kind, text):
    return {"ts": START, "type": type, type: kind, "text": text if isinstance(text, str) else json.dumps(text)}


@pytest.mark.parametrize("history", HISTORIES)
def test_a_task_keeps_corrections_answers_plans_and_outcomes(tmp_path, history):
    records = [
        *(shown_as("say", "text", "Sort the hives"), shown_as("say", "api_req_started", {"request": "Sort the hives"})),
        *(shown_as("ask", "command", "rm aREQ_APP"), shown_as("say", "user_feedback", "Keep it.")),
        shown_as("say", "command", "make"),
        shown_as("ask", "followup", {"question": "By what?", "options": ["Date"], "selected": "Date"}),
        shown_as("ask", "followup", {"question": "Which way?", "suggest": [{"answer": "Up"}]}),
        shown_as("say", "user_feedback", "Down"),
        shown_as("ask", "plan_mode_respond", {"response": "# Sort by date"}),
        shown_as("say", "task_progress", "- [x] Read\n- [ ] Sort"),
        shown_as("ask", "tool", {"tool": "editedExistingFile", "path": "hives.py", "content": "secret"}),
        shown_as("ask", "use_mcp_server", {"serverName": "quoth", "toolName": "memory_read"}),
        *(shown_as("say", "mcp_server_response", "recalled"), shown_as("say", "completion_result", "Done.HAS_CHANGES")),
    ]
    task = tmp_path / "tasks" / SESSION
    api = write(task / "api_conversation_history.json", json.dumps(HISTORIES[history]))
    reading = read(SOURCE, write(task / "ui_messages.json", json.dumps(records)))
    assert shown(reading) == [
        ("user", "message", "Sort the hives", None),
        ("assistant", "tool", "execute_command: rm a", "refused"),
        ("user", "message", "Keep it.", None),
        ("assistant", "tool", "execute_command: make", "failed"),
        ("assistant", "tool", FAILURE, None),
        ("assistant", "tool", "ask_followup_question:\nBy what?\n- Date", "ran"),
        ("user", "message", "> By what?\nDate", None),
        ("assistant", "tool", "ask_followup_question:\nWhich way?\n- Up", "ran"),
        ("user", "message", "> Which way?\nDown", None),
        ("assistant", "message", "# Sort by date", None),
        ("assistant", "tool", "update_todo:\n[x] Read\n[ ] Sort", "ran"),
        ("assistant", "tool", "editedExistingFile: hives.py", None),
        ("assistant", "message", "Done.", None),
    ]
    assert (reading.chats[0].id, reading.chats[0].folder) == (SESSION, "/code/hive")
    assert read(SOURCE, api) == reading


def test_a_subtask_of_roo_code_is_a_subagents(tmp_path):
    write(tmp_path / "history_item.json", json.dumps({"id": FORK, "parentTaskId": SESSION, "workspace": "/code/hive"}))
    path = write(tmp_path / "ui_messages.json", json.dumps([shown_as("say", "text", "A brief")]))
    assert not read(SOURCE, path).turns
    (chat,) = read(SOURCE, path, include_subagents=True).chats
    assert (chat.id, chat.folder) == (f"{SESSION}/agent-{FORK}", "/code/hive")


def test_the_models_history_alone_is_refused_with_the_cause(tmp_path, quoth):
    path = write(tmp_path / "api_conversation_history.json", json.dumps(HISTORIES["text"]))
    assert "ui_messages.json" in quoth("import", path, status=2).err


def session(folder, id, contents, **labels):
    roles = ("user", "assistant")
    messages = [
        {"id": f"m{at}", "role": roles[at % 2], "content": [each], "ts": START + at} for at, each in enumerate(contents)
    ]
    write(folder / id / f"{id}.json", json.dumps({"session_id": id, "cwd": "/code/hive", "metadata": labels}))
    whole = {"version": 1, "updated_at": "", "agent": "lead", "sessionId": id, "messages": messages}
    return write(folder / id / f"{id}.messages.json", json.dumps(whole))


def test_a_session_and_its_fork(tmp_path, memory):
    contents = [
        text_block('<user_input mode="act"><mode_notice>Act</mode_notice>Sort the hives</user_input>'),
        tool_use("a", "run_commands", commands=["cd a", "make"]),
        tool_result("a", [{"query": "make", "result": "", "error": "no rule", "success": False}]),
        tool_use("b", "ask_question", question="By what?", options=["Date"]),
        tool_result("b", "Date"),
    ]
    assert shown(read(SOURCE, session(tmp_path / "in", "1_a", contents))) == [
        ("user", "message", "Sort the hives", None),
        ("assistant", "tool", "run_commands: cd a\nmake", "failed"),
        ("assistant", "tool", "no rule", None),
        ("assistant", "tool", "ask_question:\nBy what?\n- Date", "ran"),
        ("user", "message", "> By what?\nDate", None),
    ]
    session(
        tmp_path / "in", "2_b", [*contents, text_block("Sorted.")], fork={"forkedFromSessionId": "1_a"}, title="Hives"
    )
    assert memory.imports.run(tmp_path / "in").added == 6
    assert memory.resume_command("Hives").arguments == ("cline", "--id", "2_b")
