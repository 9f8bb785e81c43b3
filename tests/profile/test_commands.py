import subprocess
import sys

from support.profiles import KEY


def test_reading_an_empty_memory_creates_nothing(quoth, home):
    assert "Nothing is known" in quoth("profile").out
    assert quoth.json("profile") == {"fields": {}, "preferences": []}
    assert quoth.json("handoff") == {"handoff": None}
    assert quoth.json("handoff", "list") == {"handoffs": [], "has_more": False}
    quoth("profile", "clear", "role")
    quoth("profile", "forget", "anything", status=2)
    assert not home.exists()


def test_a_preferences_life(quoth, talk):
    (message,) = talk("a", "Keep answers short.")
    quoth("profile", "add", "brevity", "Keep answers short", "--category", "communication", "--evidence", message.ref)
    similar = quoth.json("profile", "add", "terse", "Short answers", "--category", "content", "--source", "behavioural")
    assert (similar["outcome"], similar["similar"]) == ("waiting", ["brevity"])
    assert "Merged terse into brevity" in quoth("profile", "merge", "brevity", "terse").out
    assert "(strong, 0.80)" in quoth("profile", "reinforce", "brevity").out
    assert "(strong, 0.80)" in quoth("profile", "update", "brevity", "One \x1b[2Jline").out
    assert "(moderate, 0.50)" in quoth("profile", "contradict", "brevity").out
    quoth("profile", "set", "timezone", "-05:00")
    shown = quoth("profile").out
    assert shown.startswith("timezone:   -05:00\n\nCOMMUNICATION\nbrevity · moderate, 0.50 · stated, seen 3 times")
    assert shown.endswith("\n  One \\x1b[2Jline\n")
    assert message.ref in quoth("profile", "show", "brevity").out
    assert quoth.json("profile")["preferences"][0]["evidence"][0]["message_ref"] == message.ref
    assert quoth.json("profile", "--space", "work")["preferences"] == []
    assert "Did you mean brevity?" in quoth("profile", "forget", "brevety", status=2).err
    assert quoth.json("profile", "forget", "brevity")["outcome"] == "forgotten"


def test_a_secret_is_refused(quoth):
    refused = quoth("profile", "add", "api", KEY, "--category", "workflow", status=2)
    assert "secret" in refused.err
    assert KEY not in refused.err


def test_a_handoff_is_for_this_folders_project_by_default(quoth, tmp_path, monkeypatch):
    (tmp_path / "ferry").mkdir()
    monkeypatch.chdir(tmp_path / "ferry")
    written = quoth.json("handoff", "write", "--unfinished", "Refunds", "--unfinished", "Fares")["handoff"]
    quoth("handoff", "write", "--project", "garden", "--discovered", "Slugs")
    assert quoth("handoff", "--project", "ferry").out.endswith("UNFINISHED\n- Refunds\n- Fares\n")
    assert quoth.json("handoff", "show", written["ref"])["handoff"] == written
    assert quoth.json("handoff", "--project", "ferry", "list")["handoffs"] == [written]
    assert "Slugs" in quoth("handoff", "list", "--limit", 1).out
    quoth("handoff", "write", status=2)


def test_what_the_start_hook_needs_imports_nothing_heavy():
    code = "import sys, quoth.derived.profile, quoth.render.profile; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"click", "difflib", "numpy", "quoth.derived.profile.extraction", "quoth.search", "zoneinfo"} & set(
        loaded
    )
