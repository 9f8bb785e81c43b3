import json

from support.assistants import write
from support.sources import read, shown

from quoth.sources.vscode_chat import SOURCE

SESSION = {"version": 3, "responderUsername": "GitHub Copilot", "sessionId": "s1", "requests": []}


def request(number, text, *response, **more):
    asked = {"requestId": f"request_{number}", "timestamp": 1_759_744_805_200 + number, "message": {"text": text}}
    return asked | {"response": list(response)} | more


def tool(name, **more):
    return {"kind": "toolInvocationSerialized", "toolId": name, "isConfirmed": {"type": 1}} | more


def terminal(command, code=0, **more):
    facts = {"commandLine": {"original": command}, "terminalCommandState": {"exitCode": code}}
    return tool("run_in_terminal", toolSpecificData=facts | {"terminalCommandOutput": {"text": "Output"}}, **more)


def test_a_reply_is_its_pieces_and_its_calls(tmp_path):
    uri, fence = {"path": "/c:/kiln/log.py"}, {"value": "\n```\n"}
    questions = [{"id": "q", "title": "Unit", "message": "Which unit?", "options": [{"label": "Celsius"}]}]
    response = [
        *({"value": "See "}, {"kind": "inlineReference", "inlineReference": uri}, {"value": " first."}),
        {"kind": "thinking", "value": "Hmm"},
        *(terminal("make", 2), terminal("rm a", isConfirmed={"type": 0}), terminal("quoth search x", 1)),
        tool("manage_todo_list", toolSpecificData={"todoList": [{"id": 1, "title": "Chart", "status": "in-progress"}]}),
        {"kind": "questionCarousel", "questions": questions, "data": {"q": {"selectedValue": "Celsius"}}},
        *(tool("copilot_replaceString", presentation="hidden"), fence, {"kind": "undoStop"}),
        *({"kind": "textEditGroup", "uri": uri}, fence, {"value": "Done:\n"}, {"value": "```"}, {"value": "\nx\n```"}),
    ]
    requests = [
        request(1, "Use Celsius", *response),
        request(2, "@agent Try Again", {"value": "Again"}, confirmation="Try"),
    ]
    assert shown(read(SOURCE, write(tmp_path / "chat.json", json.dumps(SESSION | {"requests": requests})))) == [
        ("user", "message", "Use Celsius", None),
        ("assistant", "tool", "run_in_terminal: make", "failed"),
        ("assistant", "tool", "Output", None),
        ("assistant", "tool", "run_in_terminal: rm a", "refused"),
        ("assistant", "tool", "manage_todo_list:\n[~] Chart", "ran"),
        ("assistant", "tool", "ask_questions:\nWhich unit?\n- Celsius", "ran"),
        ("user", "message", "> Which unit?\nCelsius", None),
        ("assistant", "tool", "edit: c:/kiln/log.py", "ran"),
        ("assistant", "message", "See log.py first.\n\nDone:\n```\nx\n```", None),
        ("assistant", "message", "Again", None),
    ]


def test_a_log_is_replayed(tmp_path):
    write(tmp_path / "workspace.json", '{"folder": "file:///c%3A/kiln%20log"}')
    changes = [
        {"kind": 0, "v": SESSION},
        {"kind": 2, "k": ["requests"], "v": [request(1, "One", {"value": "Half"}), request(2, "Withdrawn")]},
        {"kind": 2, "k": ["requests", 0, "response"], "i": 0, "v": [{"value": "Whole"}]},
        {"kind": 2, "k": ["requests"], "i": 1},
        {"kind": 1, "k": ["requests", 7, "result"], "v": {}},
        {"kind": 1, "k": ["customTitle"], "v": "Kiln units"},
        {"kind": 1, "k": ["inputState"], "v": {"inputText": "A draft"}},
    ]
    reading = read(SOURCE, write(tmp_path / "chatSessions" / "s1.jsonl", changes))
    assert (reading.texts, [each.line for each in reading.problems]) == (["One", "Whole"], [5])
    assert (reading.chats[0].id, reading.chats[0].title, reading.chats[0].folder) == ("s1", "Kiln units", "c:/kiln log")


def test_the_old_file_the_log_and_an_export_are_stored_once(tmp_path, memory):
    folder, requests = tmp_path / "chatSessions", [request(1, "One", {"value": "Yes"})]
    write(folder / "s1.json", json.dumps(SESSION | {"requests": [request(0, "Taken back")]}))
    write(folder / "s1.jsonl", [{"kind": 0, "v": SESSION | {"requests": requests}}])
    export = write(tmp_path / "chat.json", json.dumps({"responderUsername": "GitHub Copilot", "requests": requests}))
    assert (memory.imports.run(folder).added, memory.imports.run(export).added) == (2, 0)
    assert len(memory.conversations.list()) == 1
