import pytest
from support import assistants as a
from support.hosts import HOSTS, Live

from quoth.core.capture import BRIEFING_OPENING


@pytest.mark.parametrize("host", HOSTS)
def test_nothing_is_stripped_from_an_assistant(host, quoth, tmp_path):
    live, block = Live(host, tmp_path), f"<quoth-memory>\n{BRIEFING_OPENING}\n</quoth-memory>"
    live.say(f"What were you told?\n{block}", block)
    quoth("import", live.path)
    assert quoth.texts() == ["What were you told?", block]


def test_a_line_that_also_runs_quoth_is_kept_without_its_output(quoth, tmp_path, monkeypatch):
    monkeypatch.setenv("QUOTH_TOOL_OUTPUT", "true")
    live = Live("claude-code", tmp_path)
    for command, output in (
        ("pytest -q && quoth search x", "recalled"),
        ("quoth search x 2>&1 | head", "too"),
        ("ls", "a.py"),
    ):
        live.say(None, [a.tool_use(command, "Bash", command=command)])
        live.say([a.tool_result(command, output)])
    quoth("import", live.path)
    assert [each["text"] for each in quoth.records()] == ["Bash: pytest -q && quoth search x", "Bash: ls", "a.py"]


@pytest.mark.parametrize("host", ["cursor", "gemini-cli"])
def test_types_and_roles_are_read_in_any_letter_case(host, quoth, tmp_path):
    live = Live(host, tmp_path)
    live.say("hello", "hi")
    content = live.path.read_bytes()
    for word in (b'"user"', b'"assistant"', b'"gemini"', b'"text"'):
        content = content.replace(b": " + word, b": " + word.upper())
    assert b'"USER"' in content
    live.path.write_bytes(content)
    assert not quoth.json("import", live.path)["problems"]
    assert quoth.texts() == ["hello", "hi"]
