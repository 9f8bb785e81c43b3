"""What is particular to one real host."""

import json
import os
import termios
import threading
import time
from contextlib import suppress

from support.assistants import write
from support.hosts import eventually

PREFERENCE = "Indent with tabs"


def prefer(quoth):
    quoth("profile", "add", "tabs", PREFERENCE, "--category", "workflow")


def test_doctor_tells_whether_codex_will_run_the_hooks(installed, quoth):
    codex = installed("codex")
    quoth("connect", "codex", "--yes")
    codex.say("Unheard.", "Indeed.")
    assert "Codex skips the hooks" in quoth("doctor", "codex", status=1).out and quoth.texts() == []
    codex.finish_connecting()
    quoth("doctor", "codex")
    assert codex.trust() == {"trusted"}
    quoth("connect", "codex", "--share", "mail", "--yes")
    assert "Codex skips the hooks" in quoth("doctor", "codex", status=1).out
    assert codex.trust() == {"modified"}


def test_codex_still_trusts_the_users_own_hook_after_disconnect(installed, quoth):
    codex = installed("codex")
    quoth("connect", "codex", "--yes")
    hooks = json.loads((file := codex.settings.with_name("hooks.json")).read_text())
    hooks["hooks"]["Stop"].append({"hooks": [{"type": "command", "command": "true"}]})
    write(file, json.dumps(hooks))
    codex.finish_connecting()
    quoth("disconnect", "codex", "--yes")
    assert codex.trust() == {"trusted"}


def test_codex_writes_a_handoff_with_nobody_to_ask(connected, quoth):
    codex = connected("codex")
    codex.say("Wrap up.", codex.tool("handoff", action="write", unfinished=["The surge table"]), "Done.")
    assert "The surge table" in quoth("handoff", "--project", "tides").out


def test_gemini_is_briefed_after_clear(connected, quoth, memory):
    gemini, (ours, theirs), screen = connected("gemini-cli"), os.openpty(), bytearray()
    prefer(quoth)
    termios.tcsetwinsize(theirs, (50, 120))

    def watch():
        with suppress(OSError):  # Linux reports the end of a terminal as an error.
            while chunk := os.read(ours, 1 << 16):
                screen.extend(chunk)

    def enter(text):
        screen.clear()
        os.write(ours, text.encode())
        eventually(lambda: text.encode() in screen)
        time.sleep(0.3)  # It takes a quicker Enter for part of a paste.
        os.write(ours, b"\r")

    def moments():
        return [each.moment for each in memory.capture().live_conversations.all()]

    threading.Thread(target=watch, daemon=True).start()
    with gemini.scripted("Aye.") as requests, gemini.started(stdin=theirs, stdout=theirs, stderr=theirs):
        os.close(theirs)
        eventually(lambda: moments() == ["start"] and b"Type your message" in screen)
        enter("/clear")
        eventually(lambda: moments() == ["end"])
        eventually(lambda: b"Gemini CLI" in screen)
        enter("ahoy")
        eventually(lambda: quoth.texts() == ["ahoy", "Aye."])
    os.close(ours)
    assert json.dumps(requests).count(PREFERENCE) == 1


def test_opencode_is_reminded_and_goes_on_after_a_compaction(connected, quoth, home):
    opencode = connected("opencode")
    write(home / "config.toml", 'embedder = "none"\nrecall_on_prompt = true\n')
    prefer(quoth)
    fact, question = "The staging database listens on port 6543.", "Which port does the staging database use?"
    with opencode.scripted(fact, "That one.", "Here.") as requests, opencode.served() as post:
        earlier, session = (f"/session/{post('/session')['id']}" for _ in range(2))
        post(f"{earlier}/message", parts=[{"type": "text", "text": "Where does staging run?"}])
        eventually(lambda: fact in quoth.texts())
        post(f"{session}/message", parts=[{"type": "text", "text": question}])
        post(f"{session}/summarize", providerID="local", modelID="stand-in")
        eventually(lambda: quoth.json("handoff", "list")["handoffs"])
        post(f"{session}/message", parts=[{"type": "text", "text": "Still there?"}])
    assert fact in json.dumps(requests[1]["messages"][-1])
    assert [json.dumps(each).count(PREFERENCE) for each in requests] == [1, 1, 1]
    said = [each["text"] for each in quoth.records() if each["kind"] == "message"]
    assert sorted(said) == sorted(["Where does staging run?", fact, question, "That one.", "Still there?", "Here."])
