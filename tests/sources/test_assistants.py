"""What holds for all four coding assistants."""

import json
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import assistants as a
from support.sources import CASES, PUBLIC, needs_public, read

from quoth.core.errors import Unreadable
from quoth.core.turns import Chat, Problem, Turn
from quoth.sources import claude_code, codex, cursor, gemini_cli
from quoth.sources.base import ReadOptions
from quoth.sources.files import DiskFile
from quoth.sources.tools.transcript import Position

WORDS = st.sampled_from(["yes", "continue", "pão 🍞", "two\u2028lines"])
IDS = st.sampled_from("abcdefgh")
ROLES = st.sampled_from(["user", "assistant"])
DAMAGE = st.sampled_from(["", '{"torn": "é', "[]"])
OPENINGS = {
    claude_code: a.claude("user", "start", "u0"),
    codex: a.codex_session(),
    gemini_cli: a.gemini_header(),
    cursor: a.cursor("user", "start"),
}
RECORDS = {
    claude_code: st.one_of(
        st.builds(a.claude, ROLES, WORDS, IDS, isSidechain=st.booleans(), parentUuid=IDS),
        st.builds(lambda call, uuid: a.claude("assistant", [a.tool_use(call, "Bash")], uuid), st.just("t"), IDS),
        st.builds(lambda text, uuid: a.claude("user", [a.tool_result("t", text)], uuid), WORDS, IDS),
        st.builds(a.claude_queued, WORDS, st.none() | IDS),
        st.builds(a.claude_absorbed, WORDS),
        st.builds(lambda title: {"type": "ai-title", "aiTitle": title}, WORDS),
        st.builds(lambda leaf: {"type": "summary", "summary": "Old", "leafUuid": leaf}, IDS),
    ),
    codex: st.one_of(
        *(st.builds(layer, ROLES, WORDS) for layer in (a.codex_item, a.codex_event, a.codex_completed)),
        st.builds(a.codex_turn, st.integers(1, 3)),
        st.just(a.codex_call("t", "shell", {"cmd": "ls"})),
        st.builds(a.codex_output, st.just("t"), WORDS),
    ),
    gemini_cli: st.one_of(
        st.builds(a.gemini, st.sampled_from(["user", "gemini", "info"]), WORDS, IDS),
        st.builds(a.gemini, st.just("gemini"), WORDS, IDS, toolCalls=st.just([a.gemini_call("ls", "a.md")])),
        st.builds(lambda text, key: {"$set": {"messages": [a.gemini("user", text, key)]}}, WORDS, IDS),
        st.builds(lambda title: {"$set": {"summary": title}}, WORDS),
    ),
    cursor: st.one_of(
        st.builds(a.cursor, ROLES, WORDS),
        st.just(a.cursor("assistant", a.tool_use("t", "Read", path="a.py"))),
        st.builds(lambda text: a.cursor("user", a.tool_result("t", text)), WORDS),
    ),
}
SAYS = {
    claude_code: lambda text: a.claude("user", text, text),
    codex: lambda text: a.codex_item("user", text),
    gemini_cli: lambda text: a.gemini("user", text, text),
    cursor: lambda text: a.cursor("user", text),
}
each_assistant = pytest.mark.parametrize("module", OPENINGS, ids=lambda module: module.SOURCE.name)


class Stored:
    """What a store would hold: a later turn replaces the one with its id, in its place."""

    def __init__(self):
        self.turns, self.titles, self.problems = {}, {}, []

    def add(self, events):
        chat = None  # Every read must name its conversation afresh.
        for event in events:
            if isinstance(event, Chat):
                chat = event
                self.titles[chat.id] = chat.title or self.titles.get(chat.id)
            elif isinstance(event, Turn):
                self.turns[chat.id, event.id] = event
            elif isinstance(event, Problem):
                self.problems.append(event)
        return self

    def contents(self):
        return list(self.turns.items()), self.titles, self.problems


def follow(module, path, position=None, options=None):
    tail = module.resume(DiskFile(path), options or ReadOptions(), position)
    return list(tail), Position(*json.loads(json.dumps(tail.position)))


def texts(events):
    return [event.text for event in events if isinstance(event, Turn)]


@each_assistant
@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(data=st.data())
def test_resumed_reads_of_a_growing_file_equal_one_read(module, tmp_path_factory, data):
    records = data.draw(st.lists(RECORDS[module], min_size=4, max_size=20))
    for line in data.draw(st.lists(DAMAGE, max_size=2)):
        records.insert(data.draw(st.integers(0, len(records))), line)
    content = a.lines([OPENINGS[module], *records])
    line_ends = [number + 1 for number, byte in enumerate(content) if byte == ord("\n")]
    sizes = data.draw(st.lists(st.integers(0, len(content)) | st.sampled_from(line_ends), min_size=3, max_size=12))
    options = ReadOptions(tool_output=data.draw(st.booleans()), include_subagents=data.draw(st.booleans()))
    path, position, stored = tmp_path_factory.getbasetemp() / f"{a.SESSION}.jsonl", None, Stored()
    for size in sorted([*sizes, len(content)]):
        events, position = follow(module, a.write(path, content[:size]), position, options)
        stored.add(events)
        assert position[:2] == (content.rfind(b"\n", 0, size) + 1, content.count(b"\n", 0, size))
    assert stored.contents() == Stored().add(module.SOURCE.read(DiskFile(path), options)).contents()


@each_assistant
def test_a_resumed_read_gives_only_what_is_new(module, tmp_path):
    records = [OPENINGS[module], SAYS[module]("one"), SAYS[module]("two")]
    path = a.write(tmp_path / f"{a.SESSION}.jsonl", a.lines(records)[:-1])
    events, position = follow(module, path)
    assert texts(events)[-1] == "one"
    assert follow(module, path, position) == ([], position)
    a.write(path, records)
    # Twice, as after a capture that failed to store.
    assert [texts(follow(module, path, position)[0]) for _ in range(2)] == [["two"], ["two"]]


@each_assistant
def test_a_rewritten_file_or_a_foreign_state_starts_over(module, tmp_path):
    path = a.write(tmp_path / f"{a.SESSION}.jsonl", [OPENINGS[module], SAYS[module]("one")])
    events, position = follow(module, path)
    assert follow(module, path, position._replace(state={"from": "another version"}))[0] == events
    for words in ("a", "something longer"):
        a.write(path, [OPENINGS[module], SAYS[module](words)])
        assert texts(follow(module, path, position)[0])[-1] == words


@each_assistant
def test_the_saved_position_holds_no_words(module, tmp_path):
    path = a.write(tmp_path / f"{a.SESSION}.jsonl", [OPENINGS[module], SAYS[module]("a secret")])
    path.write_bytes(path.read_bytes().replace(b'"uuid": "a secret"', b'"uuid": "u1"'))
    assert "secret" not in json.dumps(follow(module, path)[1])


@each_assistant
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_a_transcript_saved_by_an_editor_reads_the_same(module, tmp_path, encoding):
    path = a.write(tmp_path / f"{a.SESSION}.jsonl", [OPENINGS[module], SAYS[module]("pão")])
    clean = read(module.SOURCE, path)
    a.write(path, path.read_bytes().decode().replace("\n", "\r\n\r\n").encode(encoding))
    assert read(module.SOURCE, path) == clean
    assert follow(module, path)[0] == [*clean.chats, *clean.turns]


def with_each_value_replaced(value, odd):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            for changed in (odd, *with_each_value_replaced(value[key], odd)):
                copy = value.copy()
                copy[key] = changed
                yield copy


@each_assistant
@pytest.mark.parametrize("odd", [None, True, 10**30, "\ud800", [[]], {"type": {}}], ids=ascii)
def test_a_wrong_value_anywhere_costs_no_other_record(module, tmp_path, odd):
    samples = [
        line for path in CASES.glob(f"{module.SOURCE.name}-*/**/*.jsonl") for line in path.read_bytes().split(b"\n")
    ]
    records = [json.loads(line) for line in samples if line.endswith(b"}") and b"}{" not in line]
    damaged = [json.dumps(each) for record in records for each in with_each_value_replaced(record, odd)]
    path = a.write(tmp_path / f"{a.SESSION}.jsonl", [OPENINGS[module], *damaged, SAYS[module]("last")])
    assert len(damaged) > 30
    assert read(module.SOURCE, path, tool_output=True, include_subagents=True).texts[-1] == "last"


@pytest.mark.parametrize(
    ("module", "record"),
    [
        (claude_code, a.claude("assistant", [{"type": "text", "text": None}], "a1")),
        (claude_code, a.claude("user", ["bare words"], "u1")),
        (codex, a.codex("response_item", type="message", role="user", content=[{"type": "new", "text": "words"}])),
        (gemini_cli, a.gemini("model", "words", "g1")),
        (gemini_cli, a.gemini("user", [{"text": None}], "u1")),
        (cursor, a.cursor("user", {"type": "new", "text": "words"})),
        (cursor, a.cursor("human", "words")),
    ],
)
def test_words_that_cannot_be_read_are_reported(module, record, tmp_path):
    result = read(module.SOURCE, a.write(tmp_path / "chat", [OPENINGS[module], record]))
    assert [problem.line for problem in result.problems] == [2]


@each_assistant
def test_a_file_that_is_cut_off_early_gets_a_true_error(module, tmp_path):
    result = read(module.SOURCE, a.write(tmp_path / "cut", a.lines([OPENINGS[module]])[:-5]))
    assert ["cut off" in problem.reason for problem in result.problems] == [True]


@each_assistant
def test_other_sources_files_are_neither_claimed_nor_read(module):
    others = [
        path
        for path in CASES.glob("*/**/*")
        if path.is_file() and module.SOURCE.name not in str(path.relative_to(CASES))
    ]
    assert others
    for path in others:
        assert not module.SOURCE.recognise(DiskFile(path)), path
        with pytest.raises(Unreadable, match="leave out --source"):
            list(module.SOURCE.read(DiskFile(path), ReadOptions()))


@needs_public
@each_assistant
def test_public_samples_read_without_problems(module):
    results = [read(module.SOURCE, path) for path in (PUBLIC / module.SOURCE.name).iterdir()]
    assert results
    assert all(result.texts and not result.problems for result in results)


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "CURSOR_DATA_DIR", "XDG_CONFIG_HOME", "APPDATA"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path


@pytest.mark.parametrize(
    ("module", "variable", "usual", "moved"),
    [
        (claude_code, "CLAUDE_CONFIG_DIR", ".claude/projects", "projects"),
        (claude_code, "XDG_CONFIG_HOME", ".config/claude/projects", "claude/projects"),
        (codex, "CODEX_HOME", ".codex/archived_sessions", "archived_sessions"),
        (gemini_cli, "GEMINI_CLI_HOME", ".gemini/tmp", ".gemini/tmp"),
        (cursor, "CURSOR_DATA_DIR", ".cursor/projects", "projects"),
    ],
)
def test_places_follow_the_environment(home, monkeypatch, module, variable, usual, moved):
    monkeypatch.setenv(variable, "")
    assert home / usual in module.SOURCE.places()
    monkeypatch.setenv(variable, str(home / "moved"))
    assert home / "moved" / moved in module.SOURCE.places()
    assert home / usual not in module.SOURCE.places()


@pytest.mark.parametrize(
    ("platform", "data"),
    [("linux", ".config"), ("darwin", "Library/Application Support"), ("win32", "AppData/Roaming")],
)
def test_cursors_database_on_each_platform(home, monkeypatch, platform, data):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        places = cursor.SOURCE.places()
    assert home / data / "Cursor/User/globalStorage/state.vscdb" in places
