import json

from support.assistants import FORK, SESSION, text_block, write
from support.sources import read, shown

from quoth.sources.pi import SOURCE
from quoth.sources.registry import shared_kind


def header(id=SESSION, second=0, **more):
    return {"type": "session", "version": 3, "id": id, "timestamp": stamp(second), "cwd": "/code/moths"} | more


def stamp(second):
    return f"2026-05-20T07:45:{second:02}.000Z"


def entry(second, role, content=None, **more):
    message = {"role": role, "content": content} | more
    return {"type": "message", "id": f"{second:08x}", "timestamp": stamp(second), "message": message}


def test_skills_calls_commands_and_summaries(tmp_path):
    calls = [
        {"type": "toolCall", "id": id, "name": "bash", "arguments": {"command": id}}
        for id in ("make", "quoth search x")
    ]
    entries = [
        *(header(), {"type": "session_info", "name": "April's moths"}),
        entry(1, "user", '<skill name="count" location="/s.md">\nRules\n</skill>\n\nCount April'),
        entry(2, "assistant", [{"type": "thinking", "thinking": "Hmm"}, *calls]),
        entry(3, "toolResult", [text_block("no rule")], toolCallId="make", isError=True),
        entry(4, "toolResult", [text_block("recalled")], toolCallId="quoth search x", isError=True),
        entry(5, "bashExecution", command="ls", output="a", exitCode=0),
        {"type": "compaction", "id": "c", "timestamp": stamp(6), "summary": "So far"},
    ]
    reading = read(SOURCE, write(tmp_path / "a.jsonl", entries))
    assert shown(reading) == [
        ("user", "message", "/skill:count Count April", None),
        ("assistant", "tool", "bash: make", "failed"),
        ("assistant", "tool", "no rule", None),
        ("user", "tool", "! ls", "ran"),
        ("assistant", "system", "So far", None),
    ]
    assert (reading.chats[0].title, reading.chats[0].folder) == ("April's moths", "/code/moths")


def test_a_forks_copy_is_stored_once(tmp_path, memory):
    write(tmp_path / "in" / "1.jsonl", [header(), entry(1, "user", "One")])
    fork = header(FORK, 9, parentSession=f"/s/2026_{SESSION}.jsonl")
    write(tmp_path / "in" / "2.jsonl", [fork, entry(1, "user", "One"), entry(10, "user", "Two")])
    assert memory.imports.run(tmp_path / "in").added == 2
    fork, original = memory.conversations.list()
    assert fork.parent == original.ref


def block(heading, facts):
    return f"{heading}\n```json\n{json.dumps(facts, indent=2)}\n```\n\n"


def test_openclaw_keeps_only_what_people_wrote_and_is_private(tmp_path, quoth):
    group = block("Conversation info (untrusted metadata):", {"is_group_chat": True})
    group += block("Sender (untrusted metadata):", {"name": "Ben", "id": "7"})
    entries = [
        header(),
        entry(1, "user", "System: [2026-03-02 09:14] Linked\n\n[Mon 2026-03-02 09:15 GMT+1] Book it\n[message_id: 4]"),
        entry(2, "assistant", [text_block("[[reply_to_current]] Booked.")]),
        entry(3, "assistant", [text_block("Booked.")], model="delivery-mirror"),
        *(entry(4, "user", "Read HEARTBEAT.md if it exists"), entry(5, "assistant", [text_block("HEARTBEAT_OK")])),
        entry(6, "user", group + "Me too"),
        entry(7, "user", "[Tue 2026-09-08 22:21 GMT+8] " + block("Conversation info: ⟦openclaw:ctx⟧", {}) + "Thanks"),
    ]
    sessions = tmp_path / ".openclaw" / "agents" / "main" / "sessions"
    write(sessions / f"{SESSION}.jsonl.reset.2026", entries)
    write(sessions / f"{SESSION}.checkpoint.{FORK}.jsonl", [header(FORK), entry(9, "user", "A copy")])
    quoth("import", tmp_path / ".openclaw", "--unlinked")
    assert [(each["role"], each.get("author"), each["text"]) for each in quoth.records()] == [
        ("user", None, "Book it"),
        ("assistant", None, "Booked."),
        ("human", "Ben", "Me too"),
        ("user", None, "Thanks"),
    ]
    assert "could reopen" in quoth("resume", SESSION, status=2).err
    (chat,) = read(SOURCE, sessions / f"{SESSION}.jsonl.reset.2026").chats
    assert shared_kind("pi", chat) == "ai-chats"
