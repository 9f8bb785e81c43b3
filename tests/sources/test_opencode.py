import json
import sqlite3
from contextlib import closing
from itertools import count

import pytest
from support.assistants import write
from support.sources import read, shown

from quoth.chats.live_conversations import LiveConversation
from quoth.sources.files import DiskFile
from quoth.sources.opencode import SOURCE

START = 1_777_885_200_000
LOGINS = ("credential", "account", "control_account", "session_share")
SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE session (id PRIMARY KEY, parent_id, directory, title, time_created);
CREATE TABLE message (id PRIMARY KEY, session_id, time_created, data);
CREATE TABLE part (id PRIMARY KEY, message_id, data);
CREATE TABLE session_message (id PRIMARY KEY, session_id, type, seq, time_created, data);
"""


def text(words, **more):
    return {"type": "text", "text": words} | more


def tool(name, arguments, status="completed", **state):
    return {"type": "tool", "tool": name, "state": {"status": status, "input": arguments} | state}


class Host:
    """A database that OpenCode holds open."""

    def __init__(self, path):
        self.path, self.numbers = path, count(1000)
        self.db = sqlite3.connect(path, isolation_level=None)
        self.db.executescript(SCHEMA + "".join(f"CREATE TABLE {name} AS SELECT 'sk-1' AS token;" for name in LOGINS))
        self.session("ses_a")

    def insert(self, table, *values):
        values = [json.dumps(each) if isinstance(each, dict) else each for each in values]
        self.db.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(values))})", values)

    def session(self, id, parent=None, title="New session - 2026-05-04T09:00:00.000Z"):
        self.insert("session", id, parent, "/code/seeds", title, START + next(self.numbers))

    def say(self, role, *parts, session="ses_a", time=None, **more):
        number = next(self.numbers)
        time = time or START + number
        self.insert("message", f"msg_{number}", session, time, {"role": role, "time": {"created": time}} | more)
        for part in parts:
            self.insert("part", f"prt_{next(self.numbers)}", f"msg_{number}", part)
        return time

    def live(self, session="ses_a"):
        return LiveConversation("opencode", "stop", session, str(self.path), "/code/seeds", 0)


@pytest.fixture
def host(tmp_path):
    (tmp_path / "opencode").mkdir()
    host = Host(tmp_path / "opencode" / "opencode.db")
    with closing(host.db):
        yield host


def test_corrections_answers_plans_and_outcomes_are_kept(host):
    refusal = "The user rejected permission to use this specific tool call with the following feedback: Keep the logs."
    question = {"questions": [{"question": "How long?", "options": [{"label": "Ninety days"}]}]}
    host.say("user", text('"Fix the \\"loan\\" period"'), text("<file>secret</file>", synthetic=True))
    host.say(
        "assistant",
        {"type": "reasoning", "text": "Hmm."},
        tool("bash", {"command": "rm -r logs"}, "error", error=refusal),
        tool("question", question, metadata={"answers": [["Ninety days"]]}),
        tool("write", {"filePath": "/code/seeds/.opencode/plans/1.md", "content": "# Longer loans"}),
        tool("bash", {"command": "make"}, output="no rule", metadata={"exit": 2}),
        tool("apply_patch", {"patchText": "*** Begin Patch\n*** Add File: a.py\n+secret\n*** End Patch"}),
        tool("quoth_memory_read", {"ref": "m1"}, output="recalled"),
        tool("task", {"description": "Look"}, output="<task_result>Found it.</task_result>"),
    )
    host.say("user", {"type": "compaction"}, summary={"diffs": []})
    host.say("assistant", text("So far: loans."), summary=True)
    host.say("user", text("The following tool was executed by the user", synthetic=True))
    host.say("assistant", tool("bash", {"command": "ls"}))
    reading = read(SOURCE, host.path)
    assert shown(reading) == [
        ("user", "message", 'Fix the "loan" period', None),
        ("assistant", "tool", "bash: rm -r logs", "refused"),
        ("user", "message", "Keep the logs.", None),
        ("assistant", "tool", "question:\nHow long?\n- Ninety days", "ran"),
        ("user", "message", "> How long?\nNinety days", None),
        ("assistant", "message", "# Longer loans", "ran"),
        ("assistant", "tool", "bash: make", "failed"),
        ("assistant", "tool", "no rule", None),
        ("assistant", "tool", "apply_patch: a.py", "ran"),
        ("assistant", "tool", "task: Look", "ran"),
        ("assistant", "tool", "Found it.", None),
        ("assistant", "system", "So far: loans.", None),
        ("user", "tool", "! ls", "ran"),
    ]
    assert (reading.chats[-1].folder, reading.chats[-1].title, reading.problems) == ("/code/seeds", None, [])
    assert "recalled" not in str(read(SOURCE, host.path, tool_output=True).turns)


def test_logins_are_never_read(host, memory, monkeypatch):
    """SQLite itself reports each table that a statement reads, on every connection to a file of OpenCode's."""
    host.say("user", text("Hello"))
    (host.path.parent / "auth.json").write_text('{"key": "sk-1"}')
    tables, opened, connect, open_file = set(), [], sqlite3.connect, DiskFile.open

    class Watched(sqlite3.Connection):
        def set_authorizer(self, decide):
            def watch(action, table, *rest):
                tables.update([table] * (action == sqlite3.SQLITE_READ))
                return decide(action, table, *rest)

            super().set_authorizer(watch)

    def watched(path, *args, **options):
        if "factory" in options:  # Quoth's own record.
            return connect(path, *args, **options)
        assert str(path).startswith(host.path.as_uri()), "the database was copied"
        database = connect(path, *args, factory=Watched, **options)
        database.set_authorizer(lambda *_: sqlite3.SQLITE_OK)
        return database

    monkeypatch.setattr(sqlite3, "connect", watched)
    monkeypatch.setattr(DiskFile, "open", lambda file: opened.append(file.name) or open_file(file))
    assert memory.imports.run(host.path.parent).added == 1
    host.say("assistant", text("Hi"))
    assert memory.capture().take(host.live()).added == 1
    assert tables == {"sqlite_master", "session", "message", "part"} and "auth.json" not in opened


def test_sqlite_refuses_the_logins_to_the_reader(host):
    from quoth.sources.opencode.database import _opened

    with _opened(DiskFile(host.path)) as database:
        for table in LOGINS:
            with pytest.raises(sqlite3.DatabaseError, match="prohibited"):
                database._connection.execute(f"SELECT token FROM {table}")


def test_a_closed_database_of_any_size_is_read_and_left_alone(host, quoth):
    host.say("user", text("Hello"))
    host.db.close()
    assert quoth.json("import", host.path.parent, "--max-file-size", "10")["added"] == 1
    assert [each.name for each in host.path.parent.iterdir()] == ["opencode.db"]


def test_a_forks_copy_is_stored_once(host, memory):
    time = host.say("user", text("Sort the beans"))
    host.session("ses_fork")
    host.say("user", text("Sort the beans"), session="ses_fork", time=time)
    host.say("user", text("And the peas"), session="ses_fork")
    memory.imports.run(host.path)
    assert sorted(each["text"] for each in memory.export()) == ["And the peas", "Sort the beans"]
    fork, original = memory.conversations.list()
    assert fork.parent == original.ref
    assert memory.resume_command(fork.ref).arguments == ("opencode", "--session", "ses_fork")


def test_subagents_are_read_when_asked_for(host):
    host.session("ses_child", "ses_a")
    host.say("user", text("A brief"), session="ses_child")
    assert not read(SOURCE, host.path).turns
    assert read(SOURCE, host.path, include_subagents=True).chats[0].id == "ses_a/agent-ses_child"


def test_a_capture_follows_its_own_session_as_rows_change(host, memory):
    capture = memory.capture()
    host.session("ses_other")
    host.say("user", text("Not this one"), session="ses_other")
    for prompt in ("One", "Two"):
        host.say("user", text(prompt))
        host.say("assistant", tool("bash", {"command": prompt}, "running"))
        assert capture.take(host.live()).added == 2
        host.db.execute("UPDATE part SET data = replace(data, 'running', 'completed')")
    assert capture.take(host.live()).added == 0
    stored = [(each["text"], each.get("meta", {}).get("outcome")) for each in memory.export()]
    assert stored == [("One", None), ("bash: One", "ran"), ("Two", None), ("bash: Two", "ran")]
    assert memory.imports.run(host.path).added == 1


def test_an_excluded_session_and_its_fork_stay_out(host, memory):
    time = host.say("user", text("Private"))
    memory.capture().live_conversations.note(host.live())
    memory.capture().exclusions.exclude("ses_a")
    host.session("ses_fork")
    host.say("user", text("Private"), session="ses_fork", time=time)
    assert memory.capture().take(host.live()).added == memory.imports.run(host.path).added == 0


def fork_and_delete(host, said):
    host.session("ses_fork")
    for role, words, time in said:
        host.say(role, text(words), session="ses_fork", time=time)
    host.say("user", text("And the peas"), session="ses_fork")
    host.db.execute("DELETE FROM message WHERE session_id = 'ses_a'")
    host.db.execute("DELETE FROM session WHERE id = 'ses_a'")


@pytest.mark.parametrize("by_hook", [False, True])
@pytest.mark.parametrize(
    ("before", "kept"),
    [
        ("nothing", ["Sort the beans", "Sorted"]),
        ("capture", ["Sort the beans", "Sorted"]),
        ("forget", ["Sort the beans"]),
        ("exclude", []),
    ],
)
def test_a_fork_that_outlives_its_parent_doubles_and_brings_back_nothing(host, quoth, memory, by_hook, before, kept):
    said = [
        (role, words, host.say(role, text(words)))
        for role, words in (("user", "Sort the beans"), ("assistant", "Sorted"))
    ]
    if before == "exclude":
        memory.capture().live_conversations.note(host.live())
        memory.capture().exclusions.exclude("ses_a")
    if before != "nothing":
        memory.capture().take(host.live())
    if before == "forget":
        quoth("forget", "--matching", "Sorted", "--yes")
    fork_and_delete(host, said)
    if by_hook:
        memory.capture().take(host.live("ses_fork"))
    else:
        memory.imports.run(host.path)
    assert sorted(quoth.texts()) == ["And the peas", *kept]
    assert memory.imports.run(host.path).added == 0


def test_a_fork_keeps_what_only_it_has_of_its_parent(host, quoth, memory):
    said = [("user", "Sort the beans", host.say("user", text("Sort the beans")))]
    host.session("ses_other")
    host.say("user", text("Unrelated"), session="ses_other", time=START + 600_000)
    memory.imports.run(host.path)
    memory.capture().exclusions.exclude("ses_other")
    quoth("forget", "--matching", "Unrelated", "--yes")
    fork_and_delete(host, [*said, ("assistant", "Sorted", host.say("assistant", text("Sorted")))])
    memory.imports.run(host.path)
    assert sorted(quoth.texts()) == ["And the peas", "Sort the beans", "Sorted"]


def test_version_2_continues_what_version_1_wrote(host, memory):
    time = host.say("assistant", text("Old"), tool("bash", {"command": "ls"}))
    memory.imports.run(host.path)
    host.db.execute("CREATE TABLE session_v2 AS SELECT * FROM session")
    call = {"type": "tool", "name": "bash", "state": {"status": "completed", "input": {"command": "ls"}}}
    host.insert("session_message", "msg_1001", "ses_a", "assistant", 1, time, {"content": [text("Old"), call]})
    host.insert("session_message", "msg_n", "ses_a", "user", 2, time + 1, {"text": "New"})
    host.insert("session_message", "msg_c", "ses_a", "compaction", 3, time + 2, {"summary": "So far"})
    memory.imports.run(host.path)
    assert [each["text"] for each in memory.export()] == ["Old", "bash: ls", "New", "So far"]


def test_the_old_files_and_an_export_are_the_same_session(memory, tmp_path):
    session = {"id": "ses_a", "projectID": "p", "directory": "/code/seeds", "title": "Loans"}
    info = {"id": "msg_1", "sessionID": "ses_a", "role": "user", "time": {"created": START}}
    storage = tmp_path / "opencode" / "storage"
    files = {"session/p/ses_a": session, "message/ses_a/msg_1": info, "part/msg_1/prt_1": text("Hello")}
    for name, content in files.items():
        write(storage / f"{name}.json", json.dumps(content, indent=2))
    assert memory.imports.run(storage.parent).added == 1
    export = write(
        tmp_path / "a.json", json.dumps({"info": session, "messages": [{"info": info, "parts": [text("Hello")]}]})
    )
    again = memory.imports.run(export)
    assert (again.added, again.known, memory.conversations.list()[0].title) == (0, 1, "Loans")


def test_a_damaged_row_costs_only_itself(host):
    host.insert("message", "msg_0", "ses_a", START + 1000, "{torn")
    host.say("user", text("Hello"), "[")
    reading = read(SOURCE, host.path)
    assert reading.texts == ["Hello"] and len(reading.problems) == 2
