"""A home with a coding transcript, every private kind of conversation, and all that can be made from those."""

import subprocess
import sys
from dataclasses import dataclass, field

import pytest
from support.exports import START, claude_code, native, whatsapp
from support.hosts import context_in

from quoth.core.insights import Claim
from quoth.core.review import Entity

MAIL = """From: Quokka Mailer <mailer@example.org>
To: me@example.org
Subject: Quokka tickets
Date: Fri, 15 Mar 2024 09:00:00 +0000
Message-ID: <quokka@example.org>

The ferry tickets are in quokkamail.
"""
MEETING = "WEBVTT\n\n00:00:01.000 --> 00:00:04.000\n<v Quokka Chair>The ferry budget is quokkameeting.\n"
AI_CHAT = "User: Is the ferry safe, quokkaassistant?\n\nAssistant: It is.\n\nUser: Thanks.\n\nAssistant: Gladly.\n"
NOTE = {"type": "Lesson", "tags": ["tool/ferry"]}
# The real command, except that a busy machine does not make it give up.
_PATIENT = """import runpy, quoth.hooks.runner as runner
runner.LIMIT_SECONDS = 100
runpy.run_module("quoth", run_name="__main__")"""


@pytest.fixture
def hook():
    """Fires `quoth hook` in a process of its own, and gives what it injects."""

    def fire(home, event, *flags):
        command = [sys.executable, "-c", _PATIENT, "hook", "--home", str(home), *flags]
        return context_in(
            subprocess.run(command, input=event, capture_output=True, encoding="utf-8", check=True).stdout
        )

    return fire


@dataclass
class Planted:
    """All that is private holds "quokka", and nothing else does."""

    code: str = ""
    chat: str = ""
    # Every ref of something private.
    refs: list[str] = field(default_factory=list)
    proposal: str = ""


@pytest.fixture
def planted(memory, quoth, tmp_path):
    exports, found = tmp_path / "exports", Planted()
    said = ["The ferry leaves from quokkachat.", "We take the quokka ferry.", "Quokka Lee sold the ferry."]
    whatsapp(exports, [(START, "Quokka Ruiz", text) for text in said], title="Quokka crew")
    for name, text in (("quokka.eml", MAIL), ("quokka.vtt", MEETING), ("quokka.txt", AI_CHAT)):
        (exports / name).write_text(text, "utf-8")
    native(exports / "quokka.jsonl", {"conversation": "quokka-log", "text": "The ferry log says quokkaother."})
    memory.people.add("Quokka Ruiz")
    quoth("import", exports, "--project", "tides", "--person", "Quokka Ruiz=Quokka Ruiz", "--unlinked")
    turns = [("u1", "Why is the ferry timetable slow?"), ("u2", "The ferry timetable lacks an index.")]
    quoth("import", claude_code(tmp_path / "s1.jsonl", "s1", turns, str(tmp_path / "code" / "tides")))

    bot = memory.agent(name="bot")
    bot.record("group", "The ferry is late, quokkabot.", author_id="wa:1", author_name="Quokka Ben", project="tides")
    bot.members.write_note("wa:1", "Keeps a quokka")
    quoth("summarize")
    found.code = memory.search("timetable slow", source="claude-code", role="user")[0].ref
    chat, decided, sold = (memory.search(f'"{text}"')[0] for text in said)
    found.chat = chat.ref

    bot.profile.add("quokka-seat", "Sits by the quokka on a ferry", category="content", evidence=chat.ref)
    bot.profile.add("quokka-food", "Feeds the quokka", category="content", project="tides")
    bot.profile.add("deck", "Likes the upper deck", category="content", evidence=found.code)
    bot.profile.update("deck", "Likes the quokka deck", evidence=chat.ref)
    bot.profile.add("tabs", "Indent with tabs", category="workflow", evidence=[found.code, chat.ref])
    handoffs = [
        bot.handoffs.write(settled="The quokka sails", conversation=chat.conversation_ref),
        bot.handoffs.write(settled="The quokka is late", project="tides"),
    ]

    vault, review = memory.vault(), memory.review()
    vault.create("Ferry timetable", "Index it.", summary="The ferry timetable", cites=[found.code], **NOTE)
    mixed = vault.create(
        "Quokka harbour", "See [[Ferry timetable]], quokka.", summary="A ferry", cites=[found.code, chat.ref], **NOTE
    )
    decision, mention, task = bot.propose(
        Claim(kind="decision", ref=decided.ref, quote=decided.text, text="Take the quokka ferry"),
        Claim(kind="mention", ref=sold.ref, quote=sold.text, text="Quokka Lee"),
        Claim(kind="task", ref=chat.ref, quote=chat.text, text="Catch the quokka ferry"),
    )
    note = vault.read(review.accept(decision.ref).result)
    person = review.accept(mention.ref, entities={"Quokka Lee": Entity("Quokka Lee")}).result
    change = memory.curator().propose("append", [note.path], text="And a quokka.", rationale="More", by="curator")
    found.proposal = task.ref

    private = [each for each in memory.export() if each["source"] != "claude-code"]
    found.refs = [
        *(each["ref"] for each in private),
        *{each["conversation_ref"] for each in private},
        *(each.ref for each in memory.sessions.list() if each.source != "claude-code"),
        *(each.ref for each in (*handoffs, mixed, note, decision, mention, task)),
        change.proposal,
        person,
    ]
    return found
