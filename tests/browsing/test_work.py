"""What a coding session did, and finding sessions by it."""

import json
from uuid import uuid4

import pytest
from support import assistants as a
from support.coding_session import REFUSAL, claude_call, claude_refusal

from quoth import InvalidInput

REQUEST = "Cache the tide tables, since fetching them is slow"
SUBJECT = "Cache tide tables"
URL = "https://git.example/sea/tides/pull/12"
COMMIT = f"git add {'tests/test_cache.py ' * 25}&& git commit -m \"$(cat <<'EOF'\n{SUBJECT}\n\nrm old.py\nEOF\n)\""
COMMITTED = f"[ana/cache 4f2a9c1] {SUBJECT}\n 2 files changed"
OPEN = 'gh pr create --title "Cache them" --body "See above"'
PATCH = "*** Begin Patch\n*** Update File: src/cache.py\n@@\n+x\n*** Add File: docs/tide notes.md\n+x\n*** End Patch"


@pytest.fixture
def take(quoth, tmp_path):
    def take(records, name=None):
        quoth.json("import", a.write(tmp_path / (name or f"{uuid4()}.jsonl"), records))

    return take


@pytest.fixture
def claude(take):
    """Imports a session that opens with a request."""

    def claude(*records, cwd="/code/tides", request=REQUEST, branch="ana/cache"):
        session = str(uuid4())
        common = {"sessionId": session, "cwd": cwd, "gitBranch": branch}
        whole = [a.claude("user", request, "u1"), *records]
        take([each | common | {"uuid": f"{session}-{each['uuid']}"} for each in whole])

    return claude


def edit(path, id="e1", is_error=False):
    return claude_call(id, "Edit", "", is_error, file_path=path)


def bash(command, output="", id="b1", is_error=False):
    return claude_call(id, "Bash", output, is_error, command=command)


def work(memory):
    [session] = memory.sessions.list()
    return session.work


def folders(memory, **filters):
    return sorted(each.folder for each in memory.sessions.list(**filters))


def test_a_manifest_has_each_fact_with_its_message(claude, memory, quoth):
    todos = [{"content": "Measure", "status": "completed"}, {"content": "Evict", "status": "pending"}]
    claude(
        *claude_refusal("r1", REFUSAL),
        *claude_call("t1", "TodoWrite", "", todos=todos),
        *edit("/code/tides/src/cache.py"),
        *edit("/code/tides/src/cache.py", "e2"),
        *edit("/home/ana/.claude/plans/cache.md", "e3"),
        *bash(COMMIT, COMMITTED),
        *bash(OPEN, URL, "b2"),
        a.claude("assistant", "The cache is in. Shall I add eviction?", "a1"),
        a.claude("user", "Vielen Dank!", "u2"),
        a.claude("assistant", "Gern geschehen!", "a2"),
    )
    done = work(memory)
    [file], [commit], [opened] = done.files, done.commits, done.pull_requests
    assert (done.branch, done.goal.text) == ("ana/cache", REQUEST)
    assert (file.name, file.changes, file.why.text) == ("src/cache.py", 2, REQUEST)
    assert (commit.hash, commit.subject, opened.url, opened.title) == ("4f2a9c1", SUBJECT, URL, "Cache them")
    assert [each.text for each in (*done.todos, *done.corrections)] == ["Evict", REFUSAL]
    assert (done.ending.state, done.ending.reply.text) == ("asked", "The cache is in. Shall I add eviction?")
    cited = {"Edit": file, "git add": commit, "gh pr": opened, "Evict": done.todos[0], REFUSAL: done.corrections[0]}
    shown = quoth("sessions", memory.sessions.list()[0].ref).out
    for words, fact in cited.items():
        assert words in memory.read(fact.ref).focus.text
        assert fact.ref in shown


def test_what_failed_or_was_refused_does_not_count(claude, memory):
    refused = "The user doesn't want to proceed with this tool use."
    claude(
        *edit("/code/tides/a.py", is_error=True),
        *claude_call("e2", "Write", refused, True, file_path="/code/tides/b.py"),
        *bash("git commit -m One", "Exit code 1\nhook failed", "b1", True),
        *bash("git commit -m Two | tail", "On branch main\nnothing to commit, working tree clean", "b2"),
        *bash("cd /tmp/try && git init && echo x > c.py && git commit -m Try", "[main 1234567] Try", "b3"),
        *bash("git log --grep 'git commit -m x'", "[main 7654321] Old", "b4"),
        *bash(OPEN, f"a pull request already exists:\n{URL}", "b5", True),
        *bash("git commit -m Three", refused, "b6", True),
    )
    done = work(memory)
    assert (done.files, done.commits, done.pull_requests, done.ending.state) == ((), (), (), "refused")
    assert done.branch == "ana/cache"
    assert memory.sessions.list(file="a.py") == memory.sessions.list(commit="Two") == []


def test_a_commit_counts_though_the_push_after_it_failed(claude, memory):
    claude(*bash(f"{COMMIT} && git push", f"Exit code 1\n{COMMITTED}\nerror: failed to push", is_error=True))
    assert [each.hash for each in work(memory).commits] == ["4f2a9c1"]


def test_tasks_are_followed_by_the_hosts_numbers(claude, memory):
    claude(
        *claude_call("t1", "TaskCreate", "Task #7 created successfully: Measure", subject="Measure"),
        *claude_call("t2", "TaskCreate", "Task #8 created successfully: Evict", subject="Evict"),
        *claude_call("t3", "TaskUpdate", "Updated", taskId="7", status="completed"),
        *claude_call("t4", "TaskUpdate", "Updated", taskId="8", status="in_progress"),
    )
    assert [each.text for each in work(memory).todos] == ["Evict"]


def test_codex(take, memory):
    def run(id, output, name="exec_command", **arguments):
        return [a.codex_call(id, name, arguments), a.codex_output(id, output)]

    take(
        [
            a.codex_session(git={"branch": "main"}),
            a.codex_event("user", REQUEST),
            a.codex("response_item", type="custom_tool_call", name="apply_patch", input=PATCH, call_id="c1"),
            a.codex_output("c1", "Success."),
            *run("c2", "Process exited with code 0\nOutput:\n", cmd="rm old.py", workdir="/code/gauge/src"),
            *run("c3", "Process running with session ID 5\nOutput:\n", cmd="git commit -m Early"),
            *run("c4", "Process exited with code 1\nOutput:\nlint failed", "write_stdin", session_id=5),
            *run("c5", "Process running with session ID 6\nOutput:\n", cmd=COMMIT),
            *run("c6", f"Process exited with code 0\nOutput:\n{COMMITTED}", "write_stdin", session_id=6),
        ]
    )
    done = work(memory)
    assert [each.name for each in done.files] == ["src/cache.py", "docs/tide notes.md", "src/old.py"]
    assert ([each.hash for each in done.commits], done.branch) == (["4f2a9c1"], "ana/cache")


def test_gemini(take, memory):
    calls = [
        a.gemini_call("replace", "Modified", file_path="src/cache.py"),
        a.gemini_call("run_shell_command", f"Output: {COMMITTED}", command=COMMIT),
    ]
    reply = a.gemini("gemini", "", "a1", toolCalls=[each | {"status": "success"} for each in calls])
    take([a.gemini_header(), a.gemini("user", REQUEST, "u1"), reply])
    done = work(memory)
    assert (done.files[0].name, done.commits[0].hash, done.branch) == ("src/cache.py", "4f2a9c1", "ana/cache")


def test_cursor_whose_transcripts_have_no_results(take, memory):
    todos = [{"id": key, "content": key.title(), "status": "pending"} for key in ("measure", "evict")]
    calls = [
        a.tool_use(None, "TodoWrite", merge=False, todos=todos),
        a.tool_use(None, "StrReplace", path="C:\\code\\tides\\cache.py"),
        a.tool_use(None, "Shell", command=COMMIT),
        a.tool_use(None, "TodoWrite", merge=True, todos=[{"id": "measure", "status": "completed"}]),
    ]
    take([a.cursor("user", f"<user_query>{REQUEST}</user_query>"), a.cursor("assistant", *calls)])
    done = work(memory)
    assert ([each.line for each in done.commits], [each.text for each in done.todos]) == ([SUBJECT], ["Evict"])
    assert memory.sessions.list(file="tides\\cache.py")[0].match.text == "C:/code/tides/cache.py"


def test_aider(take, memory):
    report = f"> Applied edit to src/cache.py  \n> Commit 4f2a9c1 {SUBJECT}  \n"
    take(
        f"# aider chat started at 2026-04-25 21:54:18\n\n#### {REQUEST}  \n\nDone.\n\n{report}",
        ".aider.chat.history.md",
    )
    [session] = memory.sessions.list(file="src/cache.py", commit="4f2a")
    assert session.why.text == REQUEST


def test_records_without_noted_effects_are_read_from_their_text(take, memory):
    texts = ["Edit: /code/tides/cache.py", "Bash: git commit -m 'Cache them'", "Read: /code/tides/other.py"]
    records = [{"conversation": "c", "folder": "/code/tides", "role": "assistant", "kind": "tool"} for _ in texts]
    odd = {"text": "Bash: x", "meta": {"tool": 3, "effects": {"files": [1], "commits": 2, "todos": [], "branch": {}}}}
    take([*(each | {"text": text} for each, text in zip(records, texts, strict=True)), records[0] | odd])
    done = work(memory)
    assert ([each.name for each in done.files], [each.line for each in done.commits]) == (["cache.py"], ["Cache them"])


def test_a_file_is_found_across_worktrees_and_machines(claude, memory, quoth):
    same = ["/code/tides", "/code/tides/.worktrees/ana/two", "/home/bo/tides"]
    for folder in (*same, "/code/shop"):
        claude(*edit(f"{folder}/src/cache.py"), cwd=folder)
    claude(*edit("/home/cy/tides/src/cache.py"), cwd="/home/cy/tides/src")
    claude(*edit("/code/tides/src/my_cache.py"), *claude_call("r", "Read", "", file_path="/code/tides/src/cache.py"))
    same.append("/home/cy/tides/src")
    assert folders(memory, file="/code/tides/src/cache.py") == same
    assert folders(memory, file="./src/cache.py") == folders(memory, file="cache.py") == ["/code/shop", *same]
    assert folders(memory, file="cache.py", project="shop") == ["/code/shop"]
    assert folders(memory, file="ache.py") == folders(memory, file="%") == folders(memory, file="lib/cache.py") == []
    assert len(memory.sessions.list(file="cache.py", limit=2)) == 2
    assert {each["why"]["text"] for each in quoth.json("sessions", "--file", "cache.py")["sessions"]} == {REQUEST}
    assert f"why: {REQUEST}" in quoth("sessions", "--file", "cache.py").out
    with pytest.raises(InvalidInput):
        memory.sessions.list(file=" ")


def test_why_is_the_request_and_not_the_consent(claude, memory):
    claude(a.claude("assistant", "Shall I?", "a1"), a.claude("user", "yes please", "u2"), *edit("/code/tides/a.py"))
    assert memory.sessions.list(file="a.py")[0].why.text == REQUEST


def test_by_commit_and_by_branch(claude, memory):
    claude(*bash(COMMIT, COMMITTED))
    claude(*bash("git show 4f2a9c1", SUBJECT), cwd="/code/shop", branch="main")
    for commit in ("4f2a", "4F2A9C1", "4f2a9c1" + "0" * 33, "TABLES cache"):
        assert folders(memory, commit=commit) == ["/code/tides"]
    assert folders(memory, branch="ana/cache") == folders(memory, branch="cache") == ["/code/tides"]
    assert folders(memory, commit="4f2b") == folders(memory, branch="ana") == []
    assert folders(memory, commit="4f2a", branch="main") == []


def test_a_later_session_is_still_on_its_branch(claude, memory):
    claude(a.claude("user", "Carry on", "u2", timestamp="2026-03-09T10:00:00Z"))
    assert [each.work.branch for each in memory.sessions.list(branch="ana/cache")] == ["ana/cache"] * 2


def test_secrets_are_masked_and_forgotten_work_is_gone(claude, memory, quoth):
    key = "ghp_" + "a1B2" * 9
    claude(*edit("/code/tides/a.py"), *bash(COMMIT, COMMITTED), request=f"Fetch the tide tables with the token {key}")
    assert key not in json.dumps(quoth.json("sessions")["sessions"][0]["work"])
    quoth("forget", "--matching", SUBJECT, "--yes")
    assert (work(memory).commits, memory.sessions.list(commit="4f2a")) == ((), [])
    memory.conversations.trash(memory.sessions.list(file="a.py")[0].conversation_ref)
    assert memory.sessions.list(file="a.py") == []


def test_a_chat_has_no_work(memory):
    memory.agent().record("family", "Edit: plans.md", author_id="ana", kind="tool")
    assert (work(memory), memory.sessions.list(file="plans.md")) == (None, [])


def test_a_plan_that_a_prompt_hands_over_is_named_by_its_heading(take, memory):
    prompt = "PLEASE IMPLEMENT THIS PLAN:\n# Cache the tide tables\n\n1. Measure"
    take([a.codex_session(a.SESSION, cwd="/code/tides"), a.codex_event("user", prompt)], "rollout-1.jsonl")
    assert work(memory).goal.text == "Cache the tide tables"


def test_a_listing_names_the_branch_once(claude, quoth):
    claude(*edit("/code/tides/src/cache.py"), request="fix the failing tests")
    assert quoth("sessions", "--file", "cache.py").out.count("ana/cache") == 1
