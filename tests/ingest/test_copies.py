"""A session that is both in its host's store and in SpecStory."""

import pytest
from support import assistants as a
from support.specstory import TALK, history, section, stamp, tool

from quoth.chats.live_conversations import LiveConversation


def claude_code(folder, talk):
    records = [a.claude(role, text, f"u{at}", timestamp=stamp(at)) for at, role, text in talk]
    call = a.claude("assistant", [a.tool_use("t", "Read", file_path="/code/timer.txt")], "c", timestamp=stamp(1))
    return a.write(folder / f"{a.SESSION}.jsonl", [records[0], call, *records[1:]])


def codex(folder, talk):
    records = [a.codex_event(role, text) | {"timestamp": stamp(at)} for at, role, text in talk]
    call = a.codex_call("t", "Read", {"path": "/code/timer.txt"}) | {"timestamp": stamp(1)}
    return a.write(folder / "rollout.jsonl", [a.codex_session(), records[0], call, *records[1:]])


def cursor(folder, talk):
    def said(at, role, text):
        asked = f"<timestamp>Thursday, Mar 5, 2026, 2:{at * 5:02} PM (UTC)</timestamp>\n<user_query>{text}</user_query>"
        return a.cursor(role, a.text_block(asked if role == "user" else text))

    records, call = (
        [said(*each) for each in talk],
        a.cursor("assistant", a.tool_use("t", "Read", path="/code/timer.txt")),
    )
    return a.write(folder / "agent-transcripts" / f"{a.SESSION}.jsonl", [records[0], call, *records[1:]])


HOSTS = {"Claude Code": claude_code, "Codex CLI": codex, "Cursor IDE": cursor}


@pytest.fixture(params=HOSTS)
def forms(request, tmp_path):
    """Writes the first messages of one session in the host's own form, or as SpecStory's copy."""

    def write(form, length=4):
        talk = [(at, ("user", "assistant")[at % 2], text) for at, text in enumerate(TALK[:length])]
        if form == "host":
            return HOSTS[request.param](tmp_path / "in" / "host", talk)
        sections = [section(at, "User" if role == "user" else "Agent", text) for at, role, text in talk]
        sections.insert(1, section(1, "Agent", tool("Read", " `./timer.txt`")))
        return history(tmp_path / "in", sections, request.param, f"{length}.md")

    return write


def stored(memory):
    return [each["text"] for each in memory.export()]


WHOLE = [TALK[0], "Read: /code/timer.txt", *TALK[1:]]


@pytest.mark.parametrize(
    "order",
    [
        "host4 copy4",
        "copy4 host4",
        "copy2 copy4 host4 copy4",
        "copy2 host4 copy4",
        "host2 copy4 host4",
        "copy4 host2 host4",
    ],
)
def test_a_session_in_both_forms_is_stored_once(forms, memory, quoth, order):
    refs = {}
    for step in order.split():
        assert not memory.imports.run(forms(step[:4], int(step[4]))).problems
        messages = [each for each in memory.export() if each["kind"] == "message"]
        assert [each["text"] for each in messages] == TALK[: max(len(refs), int(step[4]))]
        assert all(refs.setdefault(each["text"], each["ref"]) == each["ref"] for each in messages)
    assert stored(memory) == WHOLE and len(memory.conversations.list()) == 1
    assert memory.search("zebra")[0].ref == refs[TALK[2]]
    quoth("check")


def test_one_import_can_bring_both_and_a_rebuild_loses_nothing(forms, memory, quoth):
    copy, own = forms("copy"), forms("host")
    assert not memory.imports.run(copy, own).problems
    quoth("import", copy, "--rebuild", "--yes")
    assert stored(memory) == WHOLE


def test_a_hook_replaces_the_copy_too(forms, memory):
    memory.imports.run(forms("copy", 2))
    memory.capture().take(LiveConversation("claude-code", "stop", a.SESSION, str(forms("host")), None, 0))
    assert stored(memory) == WHOLE


@pytest.mark.parametrize("is_whole", [False, True], ids=["message", "conversation"])
@pytest.mark.parametrize(("first", "second"), [("host", "copy"), ("copy", "host")])
def test_what_was_forgotten_in_one_form_stays_out_of_the_other(forms, quoth, first, second, is_whole):
    quoth("import", forms(first))
    quoth(
        "forget",
        *(["--conversation", quoth.records()[0]["conversation_ref"]] if is_whole else ["--matching", "zebra"]),
        "--yes",
    )
    left = quoth.records()
    for form in (second, first):
        quoth("import", forms(form))
        assert quoth.records() == left and "zebra" not in str(left)


def test_an_excluded_session_stays_out_as_a_copy(forms, memory):
    memory.capture().live_conversations.note(LiveConversation("codex", "start", a.SESSION, None, None, 0))
    memory.capture().exclusions.exclude(a.SESSION)
    assert memory.imports.run(forms("copy")).added == 0


_HOST_NAMES = {"Claude Code": "claude-code", "Codex CLI": "codex", "Cursor IDE": "cursor"}
OWN = ["And in winter?", "At eight."]


def copy_of_fork(folder, provider, talk=(*TALK, *OWN), start=0):
    sections = [section(start + at, ("User", "Agent")[at % 2], text) for at, text in enumerate(talk)]
    return history(folder, sections, provider, "fork.md", session="0f0f0f0f-1111-4222-8333-444444444444")


@pytest.fixture
def provider(request, forms):
    return request.node.callspec.params["forms"]


@pytest.mark.parametrize("form", ["host", "copy"])
@pytest.mark.parametrize("word", ["zebra", "It starts"])
def test_what_was_forgotten_stays_out_of_a_forks_copy(forms, provider, quoth, tmp_path, form, word):
    quoth("import", forms(form))
    quoth("forget", "--matching", word, "--yes")
    left = [each["text"] for each in quoth.records()]
    fork = copy_of_fork(tmp_path / "in", provider)
    quoth("import", fork)
    assert [each["text"] for each in quoth.records()] == [*left, *OWN]
    quoth("forget", "--matching", "At eight", "--yes")
    quoth("import", fork)
    assert [each["text"] for each in quoth.records()] == [*left, OWN[0]]


def test_what_was_forgotten_in_a_copy_stays_out_of_the_hosts_own_fork(quoth, tmp_path):
    quoth("import", copy_of_fork(tmp_path / "in", "Claude Code", TALK))
    quoth("forget", "--matching", "zebra", "--yes")
    talk = [(at, ("user", "assistant")[at % 2], text) for at, text in enumerate([*TALK, *OWN])]
    quoth("import", claude_code(tmp_path / "in", talk))
    assert [each["text"] for each in quoth.records()] == [TALK[0], TALK[1], TALK[3], *OWN]


def test_a_forget_takes_nothing_from_a_session_that_only_ran_beside_it(forms, provider, quoth, tmp_path):
    quoth("import", forms("host"))
    quoth("forget", "--matching", "zebra", "--yes")
    talk = ["Is it raining?", "No.", "And tomorrow?", "Yes."]
    quoth("import", copy_of_fork(tmp_path / "in", provider, talk, start=1))
    assert [each["text"] for each in quoth.records()][-4:] == talk


def test_a_rebuild_keeps_what_a_forget_left_in_a_fork(quoth, tmp_path):
    parent = claude_code(tmp_path / "in", [(0, "user", TALK[0]), (1, "assistant", TALK[1]), (2, "user", "Secret")])
    fork = copy_of_fork(tmp_path / "in", "Claude Code", TALK[:2])
    quoth("import", parent, fork)
    quoth("forget", "--matching", "Secret", "--yes")
    left = [each["text"] for each in quoth.records()]
    quoth("import", fork, "--rebuild", "--yes")
    assert [each["text"] for each in quoth.records()] == left


@pytest.mark.parametrize("seen", ["beside it", "in the same import", "by a hook"])
def test_an_excluded_session_stays_out_of_a_forks_copy(forms, provider, memory, tmp_path, seen):
    own = None if seen == "beside it" else forms("host")
    live = LiveConversation(_HOST_NAMES[provider], "stop", a.SESSION, own and str(own), None, 0)
    memory.capture().live_conversations.note(live)
    memory.capture().exclusions.exclude(a.SESSION)
    if seen == "beside it":
        forms("copy")
    elif seen == "by a hook":
        memory.capture().take(live)
    memory.imports.run(copy_of_fork(tmp_path / "in", provider), *[own] * (seen == "in the same import"))
    assert stored(memory) == OWN


@pytest.mark.parametrize("order", ["forget", "exclude", None])
def test_a_fork_of_codex_has_new_times_and_still_brings_nothing_back(quoth, memory, tmp_path, order):
    quoth("import", codex(tmp_path / "in", [(at, ("user", "assistant")[at % 2], text) for at, text in enumerate(TALK)]))
    if order == "forget":
        quoth("forget", "--matching", "zebra", "--yes")
    elif order == "exclude":
        memory.capture().exclusions.exclude(a.SESSION)
    left = stored(memory)
    said = zip((6, 6, 6, 6, 7, 8), ("User", "Agent") * 3, (*TALK, *OWN), strict=True)
    quoth("import", history(tmp_path / "in", [section(*each) for each in said], "Codex CLI", session="fork"))
    assert stored(memory) == [*left, *([] if order else TALK), *OWN]
