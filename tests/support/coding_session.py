"""One working session, as each coding assistant writes it."""

import json

from support import assistants as a

REFUSAL = "No new dependencies, write it yourself"
QUESTION = "Where does the cache live?"
ANSWER = 'SQLite, in "var"'
PLAN = "# Cache\n\n1. Measure\n2. Evict by age"
SUMMARY = "The user wants a cache without dependencies."

_OPTIONS = [{"label": "Postgres"}, {"label": "SQLite"}]
_QUESTIONS = [{"id": "0", "question": QUESTION, "options": _OPTIONS}]
_REJECTED = "The user doesn't want to proceed with this tool use. The tool use was rejected."


def stored(quoth):
    return [record for record in map(json.loads, quoth("export").out.splitlines()) if "text" in record]


def _todos(key):
    return [{key: "Measure", "status": "completed"}, {key: "Evict", "status": "pending"}]


def claude_call(id, name, output, is_error=False, **arguments):
    result = a.tool_result(id, output) | {"is_error": is_error}
    return [a.claude("assistant", [a.tool_use(id, name, **arguments)], id), a.claude("user", [result], f"{id}-result")]


def claude_refusal(id, words):
    output = f"{_REJECTED} To tell you how to proceed, the user said:\n{words}"
    return claude_call(id, "Bash", output, True, command="npm install left-pad")


def claude_recap(id, summary):
    opening = "This session is being continued from a previous conversation that ran out of context."
    return a.claude("user", f"{opening}\n{summary}", id, isCompactSummary=True)


def _codex_call(id, name, output, **arguments):
    return [a.codex_call(id, name, arguments), a.codex_output(id, output)]


def _gemini_call(id, name, output, status="success", **arguments):
    return a.gemini("gemini", "", id, toolCalls=[a.gemini_call(name, output, **arguments) | {"status": status}])


_ANSWERED = f'User has answered your questions: "{QUESTION}"="{ANSWER}". You can now continue with them in mind.'
_OWN_COMMAND = (
    "<user_shell_command>\n<command>\ngit status\n</command>\n<result>\nExit code: 0\nOutput:\nclean\n</result>"
)
_REPORT = json.dumps({"status": {"completed": "Three callers."}})
_FINISHED = "Subagent 'codebase_investigator' finished.\nTermination Reason: GOAL\nResult:\nThree callers."

SCRIPTS = {
    "claude-code": [
        a.claude("user", "Add a cache", "u1", gitBranch="feature/cache"),
        *claude_refusal("c1", REFUSAL),
        *claude_call("c2", "AskUserQuestion", _ANSWERED, questions=_QUESTIONS),
        *claude_call("c3", "ExitPlanMode", "User has approved your plan.", plan=PLAN),
        *claude_call("c4", "TodoWrite", "Todos have been modified", todos=_todos("content")),
        *claude_call("c5", "Task", "Three callers.", description="Find the callers"),
        *claude_call("c6", "Bash", "Exit code 2\nKeyError: 'ttl'", True, command="make test"),
        *claude_call("c7", "Bash", "cache.py", command="ls"),
        a.claude("user", "<bash-input>git status</bash-input>", "u2"),
        a.claude("user", "<bash-stdout>clean</bash-stdout><bash-stderr></bash-stderr>", "u3"),
        claude_recap("u4", SUMMARY),
        a.claude("assistant", "Done.", "a1", gitBranch="main"),
    ],
    "codex": [
        a.codex_session(git={"branch": "feature/cache"}),
        a.codex_event("user", "Add a cache"),
        *_codex_call("c1", "exec_command", "exec command rejected by user", cmd="npm install left-pad"),
        a.codex_event("user", REFUSAL),
        *_codex_call(
            "c2", "request_user_input", json.dumps({"answers": {"0": {"answers": [ANSWER]}}}), questions=_QUESTIONS
        ),
        a.codex_item("assistant", f"<proposed_plan>\n{PLAN}\n</proposed_plan>"),
        *_codex_call("c3", "update_plan", "Plan updated", plan=_todos("step")),
        a.codex_item("user", f"<subagent_notification>{_REPORT}</subagent_notification>"),
        *_codex_call("c4", "exec_command", "Process exited with code 2\nOutput:\nKeyError: 'ttl'", cmd="make test"),
        a.codex_item("user", f"{_OWN_COMMAND}\n</user_shell_command>"),
        a.codex("compacted", message=SUMMARY),
        a.codex_event("assistant", "Done."),
    ],
    "gemini-cli": [
        a.gemini("user", "Add a cache", "u1"),
        _gemini_call("c1", "run_shell_command", "[Operation Cancelled]", "cancelled", command="npm install left-pad"),
        _gemini_call("c2", "ask_user", json.dumps({"answers": {"0": ANSWER}}), questions=_QUESTIONS),
        _gemini_call("c3", "write_file", "Wrote", file_path="/home/a/.gemini/tmp/tides/plans/cache.md", content=PLAN),
        _gemini_call("c4", "exit_plan_mode", f"Plan rejected. User feedback: {REFUSAL}"),
        _gemini_call("c5", "write_todos", "Updated", todos=_todos("description")),
        _gemini_call("c6", "codebase_investigator", _FINISHED),
        _gemini_call("c7", "run_shell_command", "Output: KeyError: 'ttl'\nExit Code: 2", command="make test"),
        a.gemini("user", "I ran the following shell command:\n```sh\ngit status\n```", "u2"),
        {"$set": {"messages": [a.gemini("user", f"<state_snapshot>{SUMMARY}</state_snapshot>", "u3")]}},
        a.gemini("gemini", "Done.", "a1"),
    ],
    "cursor": [
        a.cursor("user", "<user_query>Add a cache</user_query>"),
        a.cursor("assistant", a.tool_use(None, "AskQuestion", questions=_QUESTIONS)),
        a.cursor("assistant", a.tool_use(None, "CreatePlan", plan=PLAN)),
        a.cursor("assistant", a.tool_use(None, "TodoWrite", todos=_todos("content"))),
        a.cursor("user", f"[Previous conversation summary]: {SUMMARY}"),
        a.cursor("assistant", "Done."),
    ],
}
