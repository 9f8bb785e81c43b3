"""Transcripts that an earlier version of their source had read."""

from contextlib import contextmanager, nullcontext
from dataclasses import replace
from datetime import UTC, datetime

import chardet
import pytest
from support import assistants as a
from support.coding_session import PLAN, SCRIPTS, SUMMARY, claude_call, claude_recap, claude_refusal, stored
from support.hosts import HOSTS, Live
from support.sources import CASES, read

from quoth.core.turns import Turn
from quoth.ingest import transcripts
from quoth.ingest.markers.held_back import HELD_BACK
from quoth.sources import registry
from quoth.sources.tools import transcript


@contextmanager
def first_version(host):
    """The source as it was: without its later records or outcomes, and with a plan as the name of its call."""
    source, fed = registry.built_in(host), transcript._fed

    def fewer(reader, records):
        for chat, event in fed(reader, records):
            if not isinstance(event, Turn):
                yield chat, event
            elif event.since == 1:
                yield chat, replace(event, meta=event.meta and {"tool": event.meta["tool"]})
            elif event.text == PLAN:
                yield chat, replace(event, text="ExitPlanMode", kind="tool", meta=None, since=1)

    version = source.version
    object.__setattr__(source, "version", 1)
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(transcript, "_fed", fewer)
            yield
    finally:
        object.__setattr__(source, "version", version)


@pytest.fixture(params=["import", "hook"])
def take(request, quoth, memory, monkeypatch):
    monkeypatch.setattr(transcripts, "PIECE_BYTES", 900)
    if request.param == "import":
        return lambda live: quoth.json("import", live.path)
    return lambda live: memory.capture().take(live.state())


def texts(quoth):
    return [each["text"] for each in stored(quoth)]


def now():
    return {"timestamp": datetime.now(UTC).isoformat()}


@pytest.mark.parametrize("host", HOSTS)
def test_new_records_arrive_in_their_place_and_old_ones_keep_their_refs(take, quoth, tmp_path, host):
    live = Live(host, tmp_path)
    live.add(SCRIPTS[host])
    with first_version(host):
        take(live)
    before = {each["id"]: each["ref"] for each in stored(quoth)}
    take(live)
    after = stored(quoth)
    assert len(after) > len(before) and before.items() <= {(each["id"], each["ref"]) for each in after}
    assert quoth.json("search", "evict by age")["hits"][0]["text"] == PLAN
    quoth("check")
    again = quoth.json("import", live.path)
    assert (again["added"], again["edited"], again["corrected"]) == (0, 0, 0)

    quoth("import", live.path, "--space", "fresh")
    fields = ("id", "role", "kind", "text", "meta", "edited", "earlier")
    fresh = [each for each in stored(quoth) if each["space"] == "fresh"]
    assert [list(map(each.get, fields)) for each in after] == [list(map(each.get, fields)) for each in fresh]


@pytest.mark.parametrize("host", HOSTS)
def test_a_conversation_that_was_forgotten_gains_nothing(take, quoth, tmp_path, host):
    live = Live(host, tmp_path)
    live.add(SCRIPTS[host])
    with first_version(host):
        take(live)
    quoth("forget", "--conversation", live.session, "--yes")
    take(live)
    assert texts(quoth) == []
    live.say("a new start", **now())
    take(live)
    assert texts(quoth)[0] == "a new start" and not any("Measure" in text for text in texts(quoth))


def test_forgotten_words_do_not_arrive_in_records_that_the_forget_could_not_see(take, quoth, tmp_path):
    live, other = Live("claude-code", tmp_path), Live("claude-code", tmp_path, session=a.FORK)
    live.say("the door code is zebra", "Noted.")
    live.add(claude_call("plan", "ExitPlanMode", "Approved", plan=PLAN))
    live.say("go on", "Going.")
    live.add(claude_refusal("c1", "never log zebra"))
    other.add([each | {"sessionId": a.FORK} for each in claude_refusal("c2", "use yarn")])
    with first_version("claude-code"):
        take(live), take(other)
    quoth("forget", "--matching", "zebra", "--yes")
    take(live), take(other)
    live.say("next task")
    live.add([*claude_refusal("c3", "typed after the upgrade"), claude_recap("r1", "The code is zebra.")])
    take(live)
    assert quoth.json("import", live.path, "--project", "read-again")["omitted"][HELD_BACK] == 3
    assert not any("zebra" in text for text in texts(quoth))
    assert {"use yarn", "typed after the upgrade"} <= set(texts(quoth))
    quoth("import", live.path, "--include-forgotten")
    assert {"never log zebra", PLAN} <= set(texts(quoth))


def long_commit(id, subject, hash):
    """Its subject lies past the cut of the call's text."""
    command = f"git add {'tests/test_cache.py ' * 25}&& git commit -m '{subject}'"
    return claude_call(id, "Bash", f"[main {hash}] {subject}", command=command)


@pytest.mark.parametrize("was_read_before", [True, False])
def test_forgotten_words_do_not_arrive_in_what_a_call_did(take, quoth, memory, tmp_path, was_read_before):
    live = Live("claude-code", tmp_path)
    live.say("the door code is zebra", "Noted.")
    live.add(long_commit("c1", "Set the code to zebra", "4f2a9c1"))
    with first_version("claude-code") if was_read_before else nullcontext():
        take(live)
    quoth("forget", "--matching", "zebra", "--yes")
    take(live)
    assert "zebra" not in quoth("export").out
    live.say("next task", "On it.")
    live.add(long_commit("c2", "Oil the hinges", "77aa001"))
    take(live)
    for flags in (["--project", "read-again"], ["--rebuild", "--yes"]):
        quoth("import", live.path, *flags)
        assert "zebra" not in quoth("export").out
    assert [each.subject for each in memory.sessions.list()[0].work.commits if each.hash] == ["Oil the hinges"]
    quoth("import", live.path, "--include-forgotten")
    assert memory.sessions.list(commit="zebra")


@pytest.mark.parametrize("host", HOSTS)
def test_a_summary_does_not_retell_a_forgotten_message(take, quoth, tmp_path, host):
    live = Live(host, tmp_path)
    live.add(SCRIPTS[host][:-2])
    take(live)
    quoth("forget", "--matching", "Add a cache", "--yes")
    for record in SCRIPTS[host][-2:]:
        take(live)
        live.add([record])
    take(live)
    assert {PLAN, "Done."} <= set(texts(quoth)) and not {SUMMARY, "Add a cache"} & set(texts(quoth))


def test_a_forget_that_saw_every_record_holds_back_only_later_summaries(take, quoth, tmp_path):
    live = Live("claude-code", tmp_path)
    live.say("the door code is zebra", "Noted.")
    take(live)
    quoth("forget", "--matching", "zebra", "--yes")
    live.add(claude_refusal("c1", "use yarn"))
    take(live)
    live.add([claude_recap("r1", "The code is zebra.")])
    take(live)
    assert texts(quoth) == ["Noted.", "Bash: npm install left-pad", "use yarn"]


def test_what_was_excluded_arrives_neither_in_a_new_record_nor_in_a_summary(quoth, memory, take, tmp_path):
    live = Live("claude-code", tmp_path)
    with first_version("claude-code"):
        live.say("before")
        live.add(claude_refusal("c1", "use yarn"))
        memory.capture().live_conversations.note(live.state())
        memory.capture().take(live.state())
        quoth("capture", "exclude", live.session)
        live.say("a zebra that the host wrote late")
        live.add(claude_refusal("c2", "a second zebra"))
        live.add([each | now() for each in claude_refusal("c3", "a third zebra")])
        quoth("capture", "include", live.session)
    live.say("after", **now())
    take(live)
    live.add([claude_recap("r1", "There were zebras.") | now()])
    take(live)
    assert texts(quoth) == ["before", "Bash: npm install left-pad", "use yarn", "after"]


@pytest.mark.parametrize("host", ["claude-code", "codex"])
@pytest.mark.parametrize("is_over", [False, True])
def test_a_forks_copies_of_excluded_turns_stay_out_though_no_hook_saw_them(take, quoth, tmp_path, host, is_over):
    live, fork = Live(host, tmp_path, session=a.FORK), Live(host, tmp_path)
    live.say("before")
    quoth("import", live.path)
    quoth("capture", "exclude", live.session)
    live.say("zebra", "zebra indeed", **now())
    if is_over:
        quoth("capture", "include", live.session)
    copied = live.path.read_bytes()
    fork.add(copied.replace(f'Id": "{a.FORK}'.encode(), f'Id": "{a.SESSION}'.encode()))
    fork.say("new words", **now())
    take(fork)
    assert texts(quoth) == ["before", "new words"]
    live.path.unlink()
    quoth("import", fork.path, "--project", "read-again")
    assert texts(quoth) == ["before", "new words"]


def test_a_fork_that_names_its_origin_needs_no_other_file(quoth, tmp_path):
    live, fork = Live("claude-code", tmp_path), Live("claude-code", tmp_path / "elsewhere", session=a.FORK)
    live.say("before")
    quoth("import", live.path)
    quoth("capture", "exclude", live.session)
    fork.say("zebra", forkedFrom={"sessionId": live.session}, **now())
    fork.say("new words", **now())
    quoth("import", fork.path)
    assert texts(quoth) == ["before", "new words"]


@pytest.mark.parametrize("has_forgotten", [False, True])
def test_an_import_says_when_it_adds_words_that_a_forget_could_not_see(quoth, tmp_path, has_forgotten):
    planned, other = Live("claude-code", tmp_path), Live("claude-code", tmp_path, session=a.FORK)
    planned.say("make a plan", "Here it is")
    planned.add(claude_call("plan", "ExitPlanMode", "Approved", plan=PLAN))
    other.say("the secretpin is 7333", "Noted")
    with first_version("claude-code"):
        quoth("import", planned.path, other.path)
    if has_forgotten:
        quoth("forget", "--matching", "secretpin", "--yes")

    def warns():
        return any("forget --matching" in each for each in quoth.json("import", planned.path)["warnings"])

    assert warns() == has_forgotten
    planned.say("go on", "Done")
    assert not warns()


def test_a_record_that_was_stored_by_mistake_goes(quoth, tmp_path, monkeypatch):
    live = Live("codex", tmp_path)
    live.say("run it", "[external_agent_tool_call: Bash]\ncommand: ls\n[/external_agent_tool_call]")
    live.say(None, "[external_agent_tool_result]\na.py\n[/external_agent_tool_result]")
    with first_version("codex"), monkeypatch.context() as patch:
        patch.setattr("quoth.sources.codex.CodexReader._said", lambda self, reply: [reply])
        quoth("import", live.path)
    assert len(texts(quoth)) == 3
    quoth("import", live.path)
    assert texts(quoth) == ["run it", "Bash: ls"]
    quoth("check")


def test_a_chat_without_ids_is_corrected_in_place_when_its_bytes_read_otherwise(quoth, tmp_path, monkeypatch):
    said = ["Cześć, czy możesz jutro odebrać dzieci ze szkoły?", "Oczywiście, wezmę też książki z biblioteki."]
    lines = [f"15/03/2024, 09:0{minute} - Ola: {text}\n" for minute, text in enumerate(said)]
    path = a.write(tmp_path / "WhatsApp Chat with Ola.txt", "".join(lines).encode("cp1250"))
    with first_version("whatsapp"), monkeypatch.context() as patch:
        patch.setattr(chardet, "detect", lambda *_, **__: {"encoding": "cp1252", "confidence": 1.0})
        quoth("import", path, "--unlinked")
    before = stored(quoth)
    assert before[0]["text"].startswith("Czeœæ")
    assert quoth.json("import", path, "--unlinked")["corrected"] == 2
    assert stored(quoth) == [each | {"text": text} for each, text in zip(before, said, strict=True)]
    assert quoth.json("import", path, "--project", "read-again")["added"] == 0


@pytest.mark.parametrize(("host", "case"), [("claude-code", "two-records-a-line"), ("codex", "imported-session")])
def test_lines_that_the_first_version_lost_or_misdated_are_marked_as_new(host, case):
    [path] = (CASES / f"{host}-{case}" / "input").iterdir()
    source = registry.built_in(host)
    assert any(turn.since == 2 for turn in read(source, path).messages)
