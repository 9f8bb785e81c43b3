"""What is not shared reaches an agent through no tool and no hook, and does once it is shared."""

import json
import os
import re
from pathlib import Path

import anyio
import pytest
from mcp import Client, StdioServerParameters
from mcp.types import ElicitResult
from support.erasure import forget, note
from support.exports import claude_code
from support.hosts import Live

from quoth import Memory
from quoth import __file__ as quoth_file
from quoth.core.insights import Claim
from quoth.core.review import Entity
from quoth.core.sharing import FORGOTTEN_REF, NOT_SHARED
from quoth.mcp.server import stdio_server

MARKERS = {
    "chats": "quokkachat",
    "mail": "quokkamail",
    "meetings": "quokkameeting",
    "ai-chats": "quokkaassistant",
    "bots": "quokkabot",
    "other": "quokkaother",
}
NOTE = {"action": "create", "type": "Lesson", "tags": ["tool/ferry"], "summary": "Boats", "text": "Boats."}


def ask(server, *calls):
    """Each call's answer or error, with any prompt that the owner was shown. Also the tools, and the instructions."""
    prompts = []

    async def owner(context, prompt):
        prompts.append(prompt.message)
        return ElicitResult(action="cancel")

    async def main():
        async with Client(server, elicitation_callback=owner) as client:
            answers = []
            for tool, arguments in calls:
                result = await client.call_tool(tool, arguments)
                answers.append("".join([*(block.text for block in result.content), *prompts]))
                prompts.clear()
            return answers, {tool.name for tool in (await client.list_tools()).tools}, client.instructions

    return anyio.run(main)


def answers(memory, *calls, share=None, space=None):
    return ask(stdio_server(memory, space, share), *calls)[0]


def search(query, **filters):
    return "memory_search", {"query": query, "limit": 100, "budget": 10_000} | filters


def revealing_calls(planted):
    """None names the marker, and each shows it to an agent with whom all is shared."""
    return [
        search("ferry"),
        search("quokachat"),
        search("what happened on 15 March 2024?"),
        search("ferry", author="Ruiz"),
        search("ferry", author="wa:1"),
        search("ferry", conversation="crew"),
        search("ferry", project="tides"),
        search("ferry", source="whatsapp"),
        search("ferry", role="human"),
        *(("memory_read", {"ref": ref}) for ref in planted.refs if ref[0] in "csnfr" or ref == planted.chat),
        ("memory_read", {"ref": "crew"}),
        ("memory_read", {"ref": "group"}),
        *(("memory_read", {"ref": planted.chat, "view": view}) for view in ("outline", "end", "speech")),
        ("memory_list", {}),
        ("profile_read", {}),
        ("preference_change", {"action": "reinforce", "key": "okka-seat"}),
        ("preference_change", {"action": "add", "key": "deck", "value": "Any deck", "category": "content"}),
        ("handoff", {"action": "read", "project": "tides"}),
        ("memory_read", {"ref": "last-handoff", "project": "tides"}),
        ("member_note", {"action": "read", "member": "wa:1"}),
        ("profile_read", {"member": "wa:1"}),
        ("graph", {"ask": "hubs"}),
        ("graph", {"ask": "query", "about": "ferry"}),
        ("graph", {"ask": "query", "about": "Lee"}),
        ("graph", {"ask": "tagged", "about": "tool/ferry"}),
        ("graph", {"ask": "explain", "about": "Ferry timetable"}),
        ("graph", {"ask": "explain", "about": "harbour"}),
        ("graph", {"ask": "path", "about": "Ferry timetable", "to": "harbour"}),
        ("propose", {"action": "review"}),
    ]


def test_no_tool_of_the_real_server_shows_what_is_not_shared(planted, quoth):
    def server(*flags):
        command, *args = quoth.command("mcp", *flags)
        return StdioServerParameters(command=command, args=args, env=dict(os.environ))

    revealing = revealing_calls(planted)
    others = [
        *(("memory_read", {"ref": ref}) for ref in planted.refs),
        *(("graph", {"ask": "explain", "about": ref}) for ref in planted.refs),
        ("memory_read", {"ref": planted.code, "around": 50}),
        ("memory_read", {"ref": "last"}),
        ("memory_list", {"what": "projects"}),
        ("memory_exclude", {"conversation": planted.chat}),
        ("memory_read", {"ref": "s1", "after": planted.chat}),
        ("memory_record", {"conversation": "mine", "text": "Noted", "reply_to": planted.chat}),
        (
            "note_write",
            NOTE | {"title": "Boats", "edges": {"relatesTo": [ref for ref in planted.refs if ref[0] == "n"]}},
        ),
    ]
    hidden, tools, instructions = ask(server(), *revealing, *others)
    assert tools == {tool for tool, _ in revealing + others}
    for call, answer in zip(revealing + others, hidden, strict=True):
        assert "quokka" not in answer.lower(), call
        assert not [ref for ref in planted.refs if ref in answer and ref not in json.dumps(call)], call
        assert not re.search("`quoth (?!connect|review`)", answer), call
    assert "lacks an index" in hidden[0] and "Ferry timetable" in hidden[0] and NOT_SHARED in hidden[0]
    assert "The owner can share more" in instructions and "chats, mail" in instructions

    shown, _, instructions = ask(server("--share", "all"), *revealing)
    assert [call for call, answer in zip(revealing, shown, strict=True) if "quokka" not in answer.lower()] == []
    assert "share" not in instructions and NOT_SHARED not in shown[0]


def test_each_kind_is_opened_alone(planted, memory):
    for kind, marker in MARKERS.items():
        [found] = answers(memory, search("ferry", kind="message"), share=kind)
        assert [each for each in MARKERS.values() if each in found] == [marker]
        assert "lacks an index" in found


def test_a_right_guess_is_answered_as_a_wrong_one(planted, memory):
    def guesses(word, ref):
        claim = {"kind": "task", "ref": ref, "quote": f"The ferry leaves from {word}chat.", "text": "Go"}
        preference = {"action": "add", "key": "new", "value": "New", "category": "content", "evidence": [ref]}
        calls = [
            search(f"{word}chat"),
            search(f"where is the {word} harbour?"),
            search(f'"the {word} ferry"'),
            search(f"what did {word.title()} say about the ferry?"),
            search("ferry", author=f"{word} Ruiz"),
            search("ferry", conversation=f"{word} crew"),
            ("memory_read", {"ref": f"{word} harbour"}),
            ("memory_read", {"ref": ref}),
            ("graph", {"ask": "explain", "about": f"{word} Lee"}),
            ("preference_change", {"action": "forget", "key": f"{word}-seat"}),
            ("preference_change", preference),
            ("handoff", {"action": "write", "settled": ["Done"], "conversation": f"{word}-log"}),
            ("note_write", {"action": "append", "title": f"{word} harbour", "text": "More."}),
            ("note_write", NOTE | {"title": "Boats", "cites": [ref]}),
            ("propose", {"action": "insights", "insights": [claim]}),
            ("propose", {"action": "archive", "notes": [f"{word} harbour"], "why": "Old"}),
        ]
        return [re.sub(f"(?i){word}|{ref}", "_", answer) for answer in answers(memory, *calls)]

    assert guesses("quokka", planted.chat) == guesses("wombat", "m0000000000")


def test_an_agent_that_misses_something_is_told_of_sharing_only_while_something_is_hidden(memory):
    misses = search("ferry"), search("ferry", author="Ana"), ("memory_read", {"ref": "Trip"})
    assert not any(NOT_SHARED in answer for answer in answers(memory, *misses))
    memory.agent().record("group", "Hello")
    assert all(NOT_SHARED in answer for answer in answers(memory, *misses))


def test_the_notice_fits_in_the_budget(planted, memory):
    budgets = range(50, 300, 25)
    found = answers(memory, *(search("ferry", budget=budget) for budget in budgets))
    assert all(len(answer) <= 4 * budget for answer, budget in zip(found, budgets, strict=True))


def test_an_agent_changes_nothing_that_is_hidden(planted, memory):
    before = [*memory.export()], memory.agent().profile.read().preferences, memory.vault().notes()
    refused = answers(
        memory,
        ("memory_record", {"conversation": "group", "text": "Hello"}),
        ("memory_record", {"conversation": "mine", "text": "Hello", "author_id": "wa:1", "author_name": "Ben"}),
        ("preference_change", {"action": "add", "key": "deck", "value": "Any deck", "category": "content"}),
        ("note_write", NOTE | {"title": "Quokka harbour"}),
        ("member_note", {"action": "replace", "member": "wa:1", "text": "Nothing"}),
        ("member_note", {"action": "delete", "member": "wa:1"}),
    )
    assert all("is not free" in answer for answer in refused[:4])
    assert ([*memory.export()], memory.agent().profile.read().preferences, memory.vault().notes()) == before
    assert memory.agent().members.note("wa:1") == "Keeps a quokka"


def test_a_turn_for_a_hidden_import_is_kept_apart(planted, memory):
    log = memory.search("quokkaother")[0].conversation_ref
    *_, found = answers(
        memory, ("memory_record", {"conversation": log, "text": "A dinghy"}), ("memory_read", {"ref": log})
    )
    assert "A dinghy" in found and "quokka" not in found


def test_what_is_visible_stays_usable(planted, memory):
    profile, explained, renamed = answers(
        memory,
        ("profile_read", {}),
        ("graph", {"ask": "explain", "about": "Ferry timetable"}),
        ("propose", {"action": "rename", "notes": ["Ferry timetable"], "title": "Timetable", "why": "Shorter"}),
    )
    assert "Indent with tabs" in profile and "timetable slow" in explained
    assert memory.showing(memory.shared_kinds()).graph().hubs().nodes[0].links == 0
    # The rename repairs the link in a hidden note, so its diff is for the owner alone.
    ref = re.search(r"\br[0-9a-z]{10}\b", renamed)[0]
    assert "Quokka harbour" in memory.review().get(ref).diff
    again = ("propose", {"action": "rename", "notes": ["Ferry timetable"], "title": "Quokka harbour", "why": "So"})
    assert "quokka" not in "".join(answers(memory, ("memory_read", {"ref": ref}), again)).lower()


def test_a_preference_is_shown_once_it_is_stated_to_a_coding_agent_too(planted, memory):
    memory.agent().profile.reinforce("quokka-seat", evidence=planted.code)
    assert "Sits by the quokka" in answers(memory, ("profile_read", {}))[0]


def test_an_agents_conversation_is_hidden_once_a_bot_records_in_it(memory):
    record = ("memory_record", {"conversation": "log", "text": "The dinghy leaks"})
    assert "dinghy leaks" in answers(memory, record, search("dinghy"))[1]
    memory.indexes.update()
    memory.agent().record("log", "The dinghy has a quokka")
    assert "dinghy" not in answers(memory, search("dinghy"))[0]
    assert "dinghy leaks" in answers(memory, search("dinghy"), share="bots")[0]


def test_a_named_space_is_whole_unless_told_otherwise(memory):
    memory.agent("family").record("group", "The ferry has a quokka")
    assert "quokka" in answers(memory, search("ferry"), space="family")[0]
    assert "quokka" not in answers(memory, search("ferry"), space="family", share="mail")[0]


def test_the_setting_shares_where_no_flag_does(planted, quoth, home, monkeypatch):
    (home / "config.toml").write_text('share = ["mail", "bots"]')
    assert quoth.json("config")["settings"]["share"]["value"] == "mail,bots"
    with Memory(home) as memory:
        assert "quokkamail" in answers(memory, search("ferry"))[0]
        assert "quokka" not in answers(memory, search("ferry"), share="none")[0]
    monkeypatch.setenv("QUOTH_SHARE", "letters")
    assert "any of chats, mail" in quoth("config", status=2).err


@pytest.mark.parametrize("flags", [["--share", "letters"], ["--share", "none,mail"], ["--http", "--share", "mail"]])
def test_a_choice_that_cannot_be_kept_is_refused(quoth, flags):
    assert "hare" in quoth("mcp", *flags, status=2).err


def test_real_hooks_inject_only_what_is_shared(planted, hook, home, tmp_path, monkeypatch):
    monkeypatch.setenv("QUOTH_RECALL_ON_PROMPT", "true")
    live = Live("claude-code", tmp_path)

    def injected(moment, *flags, **fields):
        return hook(home, live.event(moment, **fields), *flags)

    briefing = injected("start")
    assert "quokka" not in briefing.lower() and not [ref for ref in planted.refs if ref in briefing]
    assert all(part in briefing for part in ("Indent with tabs", "timetable slow", "Ferry timetable", NOT_SHARED))
    briefing = injected("start", "--share", "all")
    assert all(part in briefing for part in ("Sits by the quokka", "The quokka", "Quokka crew", "Quokka harbour"))

    prompt = "ferry leaves, timetable"
    reminder = injected("prompt", prompt=prompt)
    assert "timetable" in reminder and "quokka" not in reminder.lower()
    assert "quokkachat" in injected("prompt", "--share=chats", prompt=prompt)
    assert injected("prompt", "--share=letters", prompt=prompt) == ""


def test_no_skill_names_a_command_that_reads_the_memory():
    skills = "".join(path.read_text("utf-8") for path in Path(quoth_file).parent.glob("skills/*/SKILL.md"))
    named = set(re.findall(r"`quoth (\w+(?: add)?)", skills))
    assert named == {"import", "sources", "people add", "review"}


def test_a_persons_page_is_given_only_from_what_is_shared(memory):
    memory.agent().record("group", "I adopted a quokka last week.", author_id="wa:1", author_name="Ines Costa")
    memory.people.link("wa:1", memory.people.add("Ines Costa").ref)
    question = ("memory_search", {"query": "What do I know about Ines?"})
    [hidden], [shared] = answers(memory, question), answers(memory, question, share="bots")
    assert "Costa" not in hidden and "quokka" not in hidden
    assert '<person name="Ines Costa"' in shared and "adopted a quokka" in shared


@pytest.mark.parametrize("tie", ["link", "sender"])
def test_a_person_stays_hidden_when_what_tied_them_to_a_private_chat_is_taken_back(memory, tie):
    bot, review = memory.agent(), memory.review()
    (ref,) = bot.record("group", "Ines Costa is my doctor.", author_id="wa:1", author_name="Ana").refs
    if tie == "link":
        (mention,) = bot.propose(Claim(kind="mention", ref=ref, quote="Ines Costa is my doctor.", text="Ines Costa"))
        review.accept(mention.ref, entities={"Ines Costa": Entity("Ines Costa")})
        review.reject(mention.ref)
    else:
        memory.people.link("wa:1", memory.people.add("Ines Costa").ref)
        memory.people.unlink("wa:1")
    question = ("memory_search", {"query": "What do I know about Ines?"})
    [hidden], [shared] = answers(memory, question), answers(memory, question, share="all")
    assert "Costa" not in hidden
    assert "Ines Costa" in shared


@pytest.mark.parametrize("is_the_users_own", [False, True])
def test_a_note_stays_hidden_when_the_private_message_that_it_cited_is_forgotten(
    home, tmp_path, monkeypatch, is_the_users_own
):
    if is_the_users_own:
        (tmp_path / "notes").mkdir()
        monkeypatch.setenv("QUOTH_VAULT", str(tmp_path / "notes"))
    with Memory(home) as memory:
        note(memory, "Pets", "She keeps a quokka.", [memory.agent().record("family", "I adopted a marsupial").ref])
        forgetting = memory.forgetting()
        assert not forgetting.carry_out(forgetting.plan(conversations=["family"])).left
        calls = search("quokka pets"), ("memory_read", {"ref": "Pets"}), ("graph", {"ask": "explain", "about": "Pets"})
        assert "keeps a quokka" not in "".join(answers(memory, *calls))
        assert all("keeps a quokka" in answer for answer in answers(memory, *calls, share="all"))
        if not is_the_users_own:
            assert memory.vault().read("Pets").cites == (FORGOTTEN_REF,) and memory.check().differences == ()


def test_a_note_that_only_quoted_a_private_message_stays_hidden_when_that_is_forgotten(memory):
    note(memory, "Pets", "She keeps a quokka.", [ref := memory.agent().record("family", "I adopted a marsupial").ref])
    file = memory.vault().folder / "Pets.md"
    file.write_text(file.read_text("utf-8").replace(f"cites:\n  - {ref}\n", ""), "utf-8")
    assert "cites" not in memory.vault().read("Pets").properties
    forget(memory, conversations=["family"])
    assert "keeps a quokka" not in answers(memory, search("quokka pets"))[0]


def test_a_note_stays_visible_when_the_coding_session_that_it_cited_is_forgotten(memory, tmp_path):
    memory.imports.run(claude_code(tmp_path / "a.jsonl", "a", [("u1", "Rename the marsupial")]))
    note(memory, "Pets", "She keeps a quokka.", [memory.search("marsupial")[0].ref])
    forget(memory, conversations=["a"])
    assert "keeps a quokka" in answers(memory, search("quokka pets"))[0]
