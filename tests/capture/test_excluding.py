from datetime import UTC, datetime

import pytest
from support import assistants as a
from support.hosts import HOSTS, Live

from quoth.core.turns import Omitted, Turn
from quoth.ingest.exclusions import EXCLUDED, ExclusionFilter
from quoth.sources import registry
from quoth.sources.base import ReadOptions
from quoth.sources.files import DiskFile


@pytest.fixture
def see(memory):
    def seen(live, moment="stop", age=0):
        capture, live_state = memory.capture(), live.state(moment, age)
        capture.live_conversations.note(live_state)
        if moment != "prompt":
            capture.take(live_state)

    return seen


@pytest.mark.parametrize("host", HOSTS)
@pytest.mark.parametrize("words", [[], ["--project"]])
def test_what_was_said_while_excluded_stays_out(host, words, quoth, see, tmp_path, monkeypatch):
    live = Live(host, tmp_path)
    monkeypatch.chdir(live.folder)
    live.say("before", "ok")
    see(live)
    live.say("do not remember this")
    assert "quoth trash c" in quoth("capture", "exclude", *words).out
    live.say("private", "hushed")
    see(live)
    live.say("private too, and no hook saw it")
    assert len(quoth.json("capture")["exclusions"]) == 1
    quoth("capture", "include", *words)
    live.say("after", "fine")
    see(live)
    assert quoth.texts() == ["before", "ok", "after", "fine"]
    assert quoth.json("capture", "list") == {"exclusions": []}

    # A host that writes its file anew makes the hook read it from the start.
    live.path.write_bytes(b"\n" + live.path.read_bytes())
    see(live)
    assert quoth.texts() == ["before", "ok", "after", "fine"]
    assert quoth.json("import", live.path)["added"] == 0


def test_nothing_of_an_excluded_conversation_reaches_the_home_even_through_a_fork(quoth, memory, see, home, tmp_path):
    live, fork = Live("claude-code", tmp_path), Live("claude-code", tmp_path, session=a.FORK)
    see(live, "prompt")
    assert "Nothing of it is stored" in quoth("capture", "exclude", live.session).out
    live.say("zebra crossing", "zebra indeed")
    live.add([{"type": "ai-title", "aiTitle": "Zebra talk"}, a.claude_absorbed("a queued zebra")])
    see(live, "end")
    assert not any(b"zebra" in file.read_bytes().lower() for file in home.rglob("*") if file.is_file())
    fork.add(
        b"".join(live.path.read_bytes().splitlines(True)[:2]).replace(
            b'Id": "' + a.SESSION.encode(), b'Id": "' + a.FORK.encode()
        )
    )
    fork.say("new words")
    see(fork)
    assert quoth.texts() == ["new words"]


def test_a_transcript_that_no_hook_saw_is_screened_by_time(quoth, memory, see, tmp_path):
    live = Live("claude-code", tmp_path)
    live.say("before")
    quoth("capture", "exclude", "--project", "Tides")
    live.say("private", timestamp=datetime.now(UTC).isoformat())
    quoth("capture", "include", "--project", live.folder)
    live.say("after", timestamp=datetime.now(UTC).isoformat())
    events = registry.built_in("claude-code").read(DiskFile(live.path), ReadOptions())
    sifted = list(ExclusionFilter(memory._store, "default", "claude-code").sift(events))
    assert [each.text for each in sifted if isinstance(each, Turn)] == ["before", "after"]
    assert Omitted(EXCLUDED) in sifted
    see(live)
    assert quoth.texts() == ["before", "after"]


def test_other_projects_and_spaces_are_still_captured(quoth, see, tmp_path):
    quoth("capture", "exclude", "--project", "diary")
    quoth("capture", "exclude", "--project", "diary")
    quoth("capture", "exclude", "--project", "tides", "--space", "work")
    live = Live("codex", tmp_path)
    live.say("hello")
    see(live)
    assert quoth.texts() == ["hello"]
    assert [each["name"] for each in quoth.json("capture")["exclusions"]] == ["diary"]


def test_the_running_conversation_is_never_a_guess(quoth, see, tmp_path, monkeypatch):
    first, second = (Live("gemini-cli", tmp_path, session=name) for name in ("first", "second"))
    monkeypatch.chdir(first.folder)
    see(Live("codex", tmp_path, session="elsewhere", project="diary"), "prompt")
    assert "No hook has shown" in quoth("capture", "exclude", status=2).err
    see(first, "prompt", age=5)
    see(second, "stop")
    assert quoth.json("capture", "exclude")["name"] == "first"
    see(second, "prompt")
    refusal = quoth("capture", "exclude", status=2).err
    assert "first" in refusal and "second" in refusal
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "second")
    assert quoth.json("capture", "exclude")["name"] == "second"
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "of another home")
    quoth("capture", "exclude", status=2)


def test_a_stored_conversation_is_named_by_its_ref(quoth, memory, tmp_path):
    live = Live("claude-code", tmp_path)
    live.say("hello")
    quoth("import", live.path)
    (stored,) = memory.conversations.list()
    excluded = quoth.json("capture", "exclude", stored.ref)
    assert (excluded["name"], excluded["stored"]) == (live.session, [stored.ref])


@pytest.mark.parametrize(
    "words", [["exclude", "nobody"], ["include", "--project", "diary"], ["exclude", "x", "--project", "y"]]
)
def test_refusals_write_nothing(quoth, home, words):
    quoth("capture", *words, status=2)
    assert not home.exists()


@pytest.mark.parametrize(("by_path", "is_repository"), [(True, False), (True, True), (False, False)])
def test_an_excluded_folder_covers_what_is_under_it(quoth, see, tmp_path, by_path, is_repository):
    inside, beside = Live("codex", tmp_path, project="diary/2026"), Live("codex", tmp_path, a.FORK, "diary-app")
    if is_repository:
        (inside.folder / ".git").mkdir()
    quoth("capture", "exclude", "--project", inside.folder.parent if by_path else "diary")
    for live, text in ((inside, "private"), (beside, "public")):
        live.say(text)
        see(live, "end")
    assert quoth.texts() == ["public"]


@pytest.mark.parametrize("host", ["claude-code", "codex"])
def test_turns_after_a_move_into_an_excluded_folder_stay_out(host, quoth, memory, see, tmp_path):
    live = Live(host, tmp_path)
    quoth("capture", "exclude", "--project", tmp_path / "diary")
    for text, folder in (("before", live.folder), ("private", tmp_path / "diary" / "2026"), ("after", tmp_path)):
        live.add([a.codex("turn_context", cwd=str(folder))] * (host == "codex"))
        live.say(text, cwd=str(folder))
    assert quoth.json("import", live.path)["added"] == 2
    see(live)
    assert quoth.texts() == ["before", "after"]
    assert [each.project for each in memory.conversations.list()] == ["tides"]


def test_a_fork_does_not_bring_in_excluded_turns_that_no_hook_saw(quoth, see, tmp_path):
    live, fork = Live("claude-code", tmp_path), Live("claude-code", tmp_path, session=a.FORK)
    see(live, "prompt")
    quoth("capture", "exclude", live.session)
    live.say("private", "hushed")
    fork.add(live.path.read_bytes().replace(b'Id": "' + a.SESSION.encode(), b'Id": "' + a.FORK.encode()))
    fork.say("new words")
    see(fork)
    assert quoth.texts() == ["new words"]


@pytest.mark.parametrize("words", [[a.SESSION], ["--project", "tides"]])
def test_what_is_excluded_gets_no_handoff(words, quoth, see, tmp_path):
    live = Live("claude-code", tmp_path)
    live.say("hello")
    see(live)
    quoth("capture", "exclude", *words)
    for whose in (["--project", "tides"], ["--conversation", live.session]):
        assert "is excluded" in quoth("handoff", "write", *whose, "--settled", "private", status=2).err
    assert quoth.json("handoff", "list") == {"handoffs": [], "has_more": False}
    quoth("handoff", "write", "--project", "ferry", "--settled", "public")
