"""What people type into calls, and what the work leaves beside the talk, by import and by hook."""

import json

import pytest
from support import assistants as a
from support.coding_session import ANSWER, PLAN, QUESTION, REFUSAL, SCRIPTS, SUMMARY, stored
from support.hosts import HOSTS, Live

from quoth.sources.tools import work


@pytest.fixture(params=["import", "hook"])
def records(request, quoth, memory, tmp_path):
    def read(host, script):
        live = Live(host, tmp_path)
        for record in script:
            live.add([record])
            if request.param == "hook":
                assert not memory.capture().take(live.state()).problems
        summary = quoth.json("import", live.path)
        assert not summary["problems"] and not summary["omitted"]
        assert request.param == "import" or (summary["added"], summary["edited"], summary["corrected"]) == (0, 0, 0)
        return stored(quoth)

    return read


def shown(records):
    assert not any(each.get("edited") for each in records)
    return [(each["role"], each["kind"], each["text"], each.get("meta", {}).get("outcome")) for each in records]


ASKED = f"{QUESTION}\n- Postgres\n- SQLite"
ANSWERED = ("user", "message", f"> {QUESTION}\n{ANSWER}", None)
EXPECTED = {
    "claude-code": [
        ("user", "message", "Add a cache", None),
        ("assistant", "system", "Git branch: feature/cache", None),
        ("assistant", "tool", "Bash: npm install left-pad", "refused"),
        ("user", "message", REFUSAL, None),
        ("assistant", "tool", f"AskUserQuestion:\n{ASKED}", "ran"),
        ANSWERED,
        ("assistant", "message", PLAN, "ran"),
        ("assistant", "tool", "TodoWrite:\n[x] Measure\n[ ] Evict", "ran"),
        ("assistant", "tool", "Task: Find the callers", "ran"),
        ("assistant", "tool", "Three callers.", None),
        ("assistant", "tool", "Bash: make test", "failed"),
        ("assistant", "tool", "Exit code 2\nKeyError: 'ttl'", None),
        ("assistant", "tool", "Bash: ls", "ran"),
        ("user", "tool", "! git status", None),
        ("assistant", "system", SUMMARY, None),
        ("assistant", "message", "Done.", None),
        ("assistant", "system", "Git branch: main", None),
    ],
    "codex": [
        ("user", "message", "Add a cache", None),
        ("assistant", "system", "Git branch: feature/cache", None),
        ("assistant", "tool", "exec_command: npm install left-pad", "refused"),
        ("user", "message", REFUSAL, None),
        ("assistant", "tool", f"request_user_input:\n{ASKED}", "ran"),
        ANSWERED,
        ("assistant", "message", PLAN, None),
        ("assistant", "tool", "update_plan:\n[x] Measure\n[ ] Evict", "ran"),
        ("assistant", "system", "Three callers.", None),
        ("assistant", "tool", "exec_command: make test", "failed"),
        ("assistant", "tool", "Process exited with code 2\nOutput:\nKeyError: 'ttl'", None),
        ("user", "tool", "! git status", "ran"),
        ("assistant", "system", SUMMARY, None),
        ("assistant", "message", "Done.", None),
    ],
    "gemini-cli": [
        ("user", "message", "Add a cache", None),
        ("assistant", "tool", "run_shell_command: npm install left-pad", "refused"),
        ("assistant", "tool", f"ask_user:\n{ASKED}", "ran"),
        ANSWERED,
        ("assistant", "message", PLAN, "ran"),
        ("assistant", "tool", "exit_plan_mode", "refused"),
        ("user", "message", REFUSAL, None),
        ("assistant", "tool", "write_todos:\n[x] Measure\n[ ] Evict", "ran"),
        ("assistant", "tool", "codebase_investigator", "ran"),
        ("assistant", "tool", "Three callers.", None),
        ("assistant", "tool", "run_shell_command: make test", "failed"),
        ("assistant", "tool", "Output: KeyError: 'ttl'\nExit Code: 2", None),
        ("user", "tool", "! git status", "ran"),
        ("assistant", "system", SUMMARY, None),
        ("assistant", "message", "Done.", None),
    ],
    # Its transcripts hold no results.
    "cursor": [
        ("user", "message", "Add a cache", None),
        ("assistant", "tool", f"AskQuestion:\n{ASKED}", None),
        ("assistant", "message", PLAN, None),
        ("assistant", "tool", "TodoWrite:\n[x] Measure\n[ ] Evict", None),
        ("assistant", "system", SUMMARY, None),
        ("assistant", "message", "Done.", None),
    ],
}


@pytest.mark.parametrize("host", HOSTS)
def test_a_session_keeps_corrections_decisions_and_outcomes(records, host):
    assert shown(records(host, SCRIPTS[host])) == EXPECTED[host]


def test_a_reader_sees_that_a_call_was_refused(records, quoth):
    [call] = [each for each in records("claude-code", SCRIPTS["claude-code"]) if "left-pad" in each["text"]]
    assert "tool · refused" in quoth("search", "npm install left-pad").out
    assert "tool · refused" in quoth("read", call["ref"]).out


def test_long_work_is_bounded_and_keeps_its_telling_parts(records):
    noise = "".join(f"ok {number}\n" for number in range(20_000))
    calls = [a.tool_use("1", "Bash", command="make"), a.tool_use("2", "Task", description="look")]
    results = [
        a.tool_result("1", f"{noise}FAILED test_ttl\n{noise}1 of 40001 broke") | {"is_error": True},
        a.tool_result("2", f"Opening\n{noise}Conclusion"),
    ]
    script = [a.claude("assistant", calls, "a"), a.claude("user", results, "r")]
    *_, failure, report = (each["text"] for each in records("claude-code", script))
    assert failure.startswith("FAILED test_ttl") and failure.endswith("broke") and len(failure) < 2000
    assert report.startswith("Opening") and report.endswith("Conclusion") and len(report) <= work.LONGEST_REPORT


def test_a_prompt_that_only_the_queue_recorded_is_kept(records):
    queue = {"type": "queue-operation", "timestamp": a.TIME, "sessionId": a.SESSION}
    script = [
        a.claude("user", "Go", "u1"),
        queue | {"operation": "enqueue", "content": "and keep the old API"},
        queue | {"operation": "remove"},
        queue | {"operation": "enqueue", "content": "then commit"},
        queue | {"operation": "dequeue"},
        a.claude("user", "then commit", "u2"),
    ]
    assert [each["text"] for each in records("claude-code", script)] == ["Go", "and keep the old API", "then commit"]


@pytest.mark.parametrize(
    ("host", "record"),
    [
        ("claude-code", {"type": "hologram"}),
        ("codex", a.codex("hologram", size=3)),
        ("gemini-cli", {"hologram": 3}),
        ("cursor", {"type": "hologram"}),
    ],
)
def test_unknown_types_are_counted_in_the_summary(quoth, tmp_path, host, record):
    live = Live(host, tmp_path)
    live.say("hello", "hi")
    live.add([record, record])
    assert "records of the unknown type hologram: 2" in quoth("import", live.path).out
    summary = json.loads(quoth("import", live.path, "--json").out)
    assert (summary["omitted"], summary["problems"]) == ({"records of the unknown type hologram": 2}, [])
