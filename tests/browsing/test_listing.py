"""An agent lists projects and sessions, and asks for them by file, commit and branch."""

import re

import pytest
from support import assistants as a
from support.coding_session import claude_call, claude_refusal
from support.mcp_clients import in_process

from quoth.render.plain import tokens

SECRET = "sk-ant-" + "api03-" + "a1B2c3D4" * 6


def session(id, day, folder, branch, request, *work):
    records = [a.claude("user", request, "u"), *work, a.claude("assistant", "It is done.", "a")]
    fields = {"sessionId": id, "cwd": folder, "gitBranch": branch, "timestamp": f"2026-03-{day:02}T10:00:00Z"}
    return [each | fields | {"uuid": f"{id}-{each['uuid']}"} for each in records]


def edit(path):
    return claude_call(f"edit-{path}", "Edit", "Updated", file_path=path, old_string="a", new_string="b")


@pytest.fixture
def ask(memory, tmp_path):
    commit = claude_call("git", "Bash", "[cache 1a2b3c4] Add a cache", command='git commit -m "Add a cache"')
    todos = claude_call("todo", "TodoWrite", "Modified", todos=[{"content": "Evict <old> rows", "status": "pending"}])
    work = [*edit("/code/tides/src/cache.py"), *claude_refusal("no", "No new dependencies, write it yourself")]
    sessions = [
        session("one", 1, "/code/tides", "cache", f"Cache the <tables>, with key {SECRET}", *work, *commit, *todos),
        session("two", 2, "/mac/tides", "main", "Make the cache safe for threads", *edit("/mac/tides/src/cache.py")),
        session("three", 3, "/code/gauge", "main", "Draw the gauge in two colours", *edit("/code/gauge/draw.py")),
    ]
    for number, records in enumerate(sessions):
        memory.imports.run(a.write(tmp_path / f"{number}.jsonl", records), embed=False)
    return lambda tool, **arguments: in_process(memory, lambda call: call(tool, **arguments))


def days(answer):
    return [int(day) for day in re.findall(r'<session [^>]*time="2026-03-(\d\d)', answer)]


def test_projects(ask, memory, quoth):
    assert re.findall(r'name="(\w+)" conversations="(\d)"', ask("memory_list", what="projects")) == [
        ("gauge", "1"),
        ("tides", "2"),
    ]
    assert quoth.json("projects")["projects"][1]["folders"] == ["/mac/tides", "/code/tides"]
    memory.conversations.trash("three")
    assert "gauge" not in quoth("projects").out and [each.name for each in memory.agent().projects()] == ["tides"]


def test_sessions_by_each_filter(ask):
    for filters, expected in [
        ({}, [3, 2, 1]),
        ({"project": "tides"}, [2, 1]),
        ({"file": "src/cache.py"}, [2, 1]),
        ({"commit": "1a2b3c4"}, [1]),
        ({"branch": "main", "project": "tides"}, [2]),
        ({"since": "2026-03-02", "before": "2026-03-03"}, [2]),
    ]:
        assert days(ask("memory_list", **filters)) == expected, filters
    assert ask("memory_list", file="nothing.py") == "No session matches.\n"


def test_a_session_that_changed_a_file_says_why(ask):
    answer = ask("memory_list", file="cache.py")
    whys = re.findall(r"<why[^>]*>(.*)</why>", answer)
    assert whys[0] == "Make the cache safe for threads" and whys[1].startswith("Cache the &lt;tables&gt;")
    assert SECRET[:12] not in answer


def test_a_small_budget_gives_pages(ask):
    seen, start = [], 0
    while start is not None:
        answer = ask("memory_list", budget=70, start=start)
        assert tokens(answer) <= 70 and days(answer)
        seen += days(answer)
        start = int(more[1]) if (more := re.search(r"start=(\d+)", answer)) else None
    assert seen == [3, 2, 1]


def test_a_session_opens_with_its_manifest_on_the_first_page_only(ask, memory):
    [found] = memory.agent().sessions(commit="1a2b3c4")
    manifest = ask("memory_read", ref=found.ref).partition("</session>")[0]
    facts = (
        'branch="cache"',
        'ended="answered"',
        "src/cache.py",
        "1a2b3c4",
        "Evict &lt;old&gt;",
        "No new dependencies",
    )
    assert [fact for fact in facts if fact not in manifest] == [] and SECRET[:12] not in manifest
    assert "<files" not in ask("memory_read", ref=found.ref, after=memory.read(found.ref).messages[0].ref)
