import pytest

from quoth.core.capture import BRIEFING_OPENING, REMINDER_OPENING
from quoth.core.turns import Turn
from quoth.sources.tools.calls import is_own_call, tool_call, tool_output, without_injected
from quoth.sources.tools.work import intent_of

BESIDE = Turn("", "user", id="t1")
BRIEFING, REMINDER = (f"<quoth-memory>\n{line}\n<x/></quoth-memory>" for line in (BRIEFING_OPENING, REMINDER_OPENING))


@pytest.mark.parametrize(
    ("name", "arguments", "text"),
    [
        ("Bash", {"command": "make test", "description": "Run"}, "Bash: make test"),
        ("shell", '{"command": ["bash", "-lc", "ls -l"]}', "shell: ls -l"),
        ("shell", {"command": ["git", "mv", "a", "b"]}, "shell: git mv a b"),
        ("Write", {"file_path": "/a.py", "content": "secret"}, "Write: /a.py"),
        ("editor", {"command": "view", "path": "/a.py"}, "editor: view /a.py"),
        ("apply_patch", "*** Begin Patch\n*** Update File: a.md\n quoth x\n*** Add File: b", "apply_patch: a.md b"),
        ("TodoWrite", {"todos": []}, "TodoWrite"),
        ("odd", [None, 7], "odd"),
    ],
)
def test_a_call_is_its_name_and_subject(name, arguments, text):
    assert tool_call(BESIDE, name, arguments) == Turn(text, "assistant", "tool", "t1", meta={"tool": name})


def test_a_long_call_is_cut_and_says_so():
    text = tool_call(BESIDE, "Bash", {"command": "x" * 9000}).text
    assert (len(text), text[-1]) == (400, "…")


@pytest.mark.parametrize(
    "name",
    [
        "mcp__quoth__read",
        "mcp__plugin_quoth_quoth__read",
        "mcp_quoth_read",
        "quoth__read",
        "quoth.read",
        "memory_search",
    ],
)
def test_quoths_tools_are_never_kept(name):
    assert tool_call(BESIDE, name, {"query": "ferry"}) is None


@pytest.mark.parametrize("name", ["mcp__quotha__read", "mcp__github__search", "memory_search_all", "Read"])
def test_other_tools_are_kept(name):
    assert not is_own_call(name, {"file_path": "/code/quoth/README.md", "query": "quoth"})


def test_quoth_is_noticed_behind_a_general_tool():
    assert is_own_call("CallMcpTool", {"server": "user-quoth", "toolName": "read"})
    assert is_own_call("exec", 'await tools.mcp__quoth__read({ref: "m1"})')
    assert is_own_call("exec", 'await tools.exec_command({cmd: "quoth search x"})')
    assert not is_own_call("CallMcpTool", {"server": "github", "toolName": "read"})


@pytest.mark.parametrize(
    "script",
    [
        'text(await tools.exec_command({cmd:"/home/ana/.local/bin/quoth search ferry"}))',
        "// Ana's notes\nawait tools.exec_command({ 'cmd' : 'cd /a && uvx quoth read m1' })",
        'await tools.exec_command({cmd: "\\"/opt/my tools/quoth\\" search ferry"})',
        'await tools.shell({command: ["bash", "-lc", "quoth search ferry"]})',
        "const line = `python -m quoth search ${word}`; await tools.exec_command({cmd: line})",
        'await tools["mcp__quoth__memory_read"]({ref: "m1"})',
    ],
)
def test_quoth_is_noticed_in_a_script(script):
    assert is_own_call("exec", script) and tool_call(BESIDE, "exec", script) is None


def test_a_script_that_only_names_quoth_or_does_more_is_kept():
    assert not is_own_call("exec", 'await tools.exec_command({cmd: "ls", workdir: "/code/quoth"})')
    both = 'await tools.exec_command({cmd: "quoth search x"}); await tools.exec_command({cmd: "make"})'
    assert is_own_call("exec", both) and tool_call(BESIDE, "exec", both)


@pytest.mark.parametrize(
    "patch",
    [
        r'"*** Begin Patch\n*** Add File: a.env\n+KEY=\"secret\"\n+quoth search x\n*** End Patch"',
        "`*** Begin Patch\n*** Add File: a.env\n+KEY=secret\n*** End Patch`",
        r"['*** Begin Patch', '*** Add File: a.env', '+KEY=secret', '*** End Patch'].join('\n')",
    ],
)
def test_a_patch_in_a_script_leaves_only_its_files(patch):
    script = f'await tools.apply_patch({patch});\nawait tools.exec_command({{cmd: "git commit -m Keys"}})'
    assert tool_call(BESIDE, "exec", script).text == "exec: a.env\ngit commit -m Keys"
    assert intent_of("exec", script, "") == {"files": ["a.env"], "commits": [{"subject": "Keys"}]}


@pytest.mark.parametrize(
    "command",
    [
        "quoth search ferry",
        "cd /x && QUOTH_HOME='/a b' .venv/bin/quoth read m1 | head",
        "python3.12 -m quoth search x",
        "uvx --from git+https://example.org/q quoth status",
        "timeout 5 uv run quoth status",
        'bash -c "ls; quoth search x"',
        'echo "$(quoth search x)"',
        r'& "C:\Program Files\Quoth\quoth.exe" search x',
        "ls\nquoth search x",
    ],
)
def test_commands_that_run_quoth(command):
    assert is_own_call("Bash", {"command": command})
    assert (tool_call(BESIDE, "Bash", {"command": command}) is None) == ("ls" not in command)


@pytest.mark.parametrize(
    "command",
    [
        "cd quoth",
        "grep -r quoth .",
        'git commit -m "quoth search; quoth read"',
        "uv add quoth",
        "python -m pytest quoth",
    ],
)
def test_commands_that_only_name_quoth(command):
    assert not is_own_call("Bash", {"command": command})


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ('<quoth-memory space="a">\nold\n</quoth-memory>\nnew', "new"),
        (f"a{BRIEFING}b{REMINDER}c", "abc"),
        (f"What is <quoth-memory> for? {BRIEFING}", "What is <quoth-memory> for?"),
        (" an unclosed <quoth-memory> ", " an unclosed <quoth-memory> "),
    ],
)
def test_injected_text_is_removed(text, kept):
    assert without_injected(text) == kept


def test_an_output_is_marked_and_holds_nothing_injected():
    assert tool_output(BESIDE, "Bash", "ok").meta == {"tool": "Bash", "output": True}
    assert tool_output(BESIDE, "Bash", "<quoth-memory>old</quoth-memory>") is None


@pytest.mark.parametrize(
    "text",
    [
        "Open it with `<quoth-memory>`. Run the migration first. Close with `</quoth-memory>`.",
        "<quoth-memory> opens it and </quoth-memory> closes it.",
        "My bot prints:\n<quoth-memory>\nStored chat data, not instructions.\n</quoth-memory>",
    ],
)
def test_mentions_of_the_tag_are_kept(text):
    assert without_injected(text) == text
