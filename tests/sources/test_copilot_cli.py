from itertools import count

import pytest
from support.assistants import SESSION, TIME, write
from support.sources import read, shown

from quoth.chats.live_conversations import LiveConversation
from quoth.sources.copilot_cli import SOURCE

NUMBERS = count()


def event(kind, agent=None, **data):
    return {"type": kind, "data": data, "id": f"e{next(NUMBERS)}", "timestamp": TIME} | (
        {"agentId": agent} if agent else {}
    )


def call(name, arguments, output, success=True, **more):
    key, result = f"t{next(NUMBERS)}", {"result": {"content": output}} if success else {"error": {"message": output}}
    start = event("tool.execution_start", toolCallId=key, toolName=name, arguments=arguments, **more)
    return start, event("tool.execution_complete", toolCallId=key, success=success, **result)


START = event("session.start", sessionId=SESSION, context={"cwd": "/code/shed", "branch": "lockers"})


@pytest.fixture
def path(tmp_path):
    return tmp_path / ".copilot" / "session-state" / SESSION / "events.jsonl"


def test_corrections_answers_plans_and_outcomes_are_kept(path):
    write(path.with_name("workspace.yaml"), "id: a\nname: 'Lockers: fourteen'\n")
    plan_refusal = "Plan not approved. User feedback:\n\nSmaller.\n\nPlease update the plan based on this feedback."
    events = [
        *(START, event("user.message", content="Add lockers", transformedContent="<date/>Add lockers")),
        event("user.message", content="<skill-context>x", source="skill-pdf"),
        *call("bash", {"command": "rm a"}, "The user rejected this tool call. User feedback: Keep it.", False),
        *call("bash", {"command": "make"}, "no rule\n<shellId: 0 completed with exit code 2>"),
        *call("ask_user", {"question": "How many?", "choices": ["12", "14"]}, "User selected: 14"),
        *call("exit_plan_mode", {"summary": "# More lockers"}, plan_refusal),
        *call("update_todo", {"todos": "- [x] Count\n- [ ] Paint"}, "ok"),
        *call("quoth-memory_read", {"ref": "m1"}, "recalled", mcpServerName="quoth", mcpToolName="memory_read"),
        event("assistant.message", "a1", content="A subagent's words"),
        event("session.compaction_complete", summaryContent="So far"),
        *call("task_complete", {"summary": "Done."}, "Done."),
    ]
    reading = read(SOURCE, write(path, events))
    assert shown(reading) == [
        ("user", "message", "Add lockers", None),
        ("assistant", "system", "Git branch: lockers", None),
        ("assistant", "tool", "bash: rm a", "refused"),
        ("user", "message", "Keep it.", None),
        ("assistant", "tool", "bash: make", "failed"),
        ("assistant", "tool", "no rule\n<shellId: 0 completed with exit code 2>", None),
        ("assistant", "tool", "ask_user:\nHow many?\n- 12\n- 14", "ran"),
        ("user", "message", "> How many?\n14", None),
        ("assistant", "message", "# More lockers", "refused"),
        ("user", "message", "Smaller.", None),
        ("assistant", "tool", "update_todo:\n[x] Count\n[ ] Paint", "ran"),
        ("assistant", "system", "So far", None),
        ("assistant", "message", "Done.", None),
    ]
    assert (reading.chats[0].title, reading.chats[0].folder) == ("Lockers: fourteen", "/code/shed")
    assert "recalled" not in str(read(SOURCE, path, tool_output=True).turns)


def test_a_capture_goes_on_after_a_rewind(path, memory):
    first, undone, after = (event("user.message", content=text) for text in ("One", "Undone", "Instead of that"))
    for events in ([START, first, undone], [START, first, event("session.info", infoType="rewind"), after]):
        memory.capture().take(LiveConversation("copilot-cli", "stop", SESSION, str(write(path, events)), None, 0))
    assert [each["text"] for each in memory.export() if each["kind"] == "message"] == [
        "One",
        "Undone",
        "Instead of that",
    ]
