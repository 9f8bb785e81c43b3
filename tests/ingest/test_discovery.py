"""What an import takes, skips and refuses, and what its summary says."""

import hashlib
import json
import stat
import sys
import zipfile

import pytest
from support.exports import claude_code, lines, native, numbered, whatsapp
from support.sources import CASES

from quoth.sources import registry

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX symlinks and permissions")


def skipped(summary):
    return {each["reason"]: each["files"] for each in summary["skipped"]}


def test_the_summary_has_the_whole_story(quoth, tmp_path):
    path = whatsapp(tmp_path, [*lines(3), *lines(1, 200), (lines(1, 201)[0][0], "Ben", "<Media omitted>")])
    summary = quoth.json("import", path, "--unlinked")
    assert summary["files"][0]["hash"] == hashlib.sha256(path.read_bytes()).hexdigest()
    expected = {"sources": ["whatsapp"], "outcome": "first import", "added": 5, "known": 0, "sessions": 2, "media": 1}
    expected |= {"senders": {"Ana": 3, "Ben": 1}, "start": "2024-03-15T09:00:00Z", "problems": [], "timezone": "UTC"}
    assert {key: summary[key] for key in expected} == expected
    assert "chat" in summary["topics"]
    message = quoth.json("read", quoth.records()[0]["ref"])["focus"]
    assert (message["source"], message["filed_by"], message["import_ref"][0]) == ("whatsapp", "import", "i")


def test_a_named_file_that_nothing_recognises_lists_the_sources(quoth, tmp_path):
    path = tmp_path / "data.json"
    path.write_text('{"temperature": [1, 2, 3]}')
    error = quoth("import", path, status=2).err
    assert all(word in error for word in ("data.json", "whatsapp", "claude-code", "chatgpt", "native"))
    assert "does not exist" in quoth("import", tmp_path / "nothing", status=2).err
    assert "whatsapp" in quoth("import", path, "--source", "watsap", status=2).err


def test_in_a_folder_such_files_are_counted_by_reason(quoth, tmp_path):
    folder = tmp_path / "in"
    native(folder / "a.jsonl", "kept")
    (folder / "photo.png").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(range(256)))
    (folder / "notes.txt").write_text("Prose is taken only when it is named, never out of a folder.\n")
    (folder / "empty.txt").touch()
    summary = quoth.json("import", folder)
    assert sorted(map(len, skipped(summary).values())) == [1, 2]
    assert quoth.texts() == ["kept"]
    named = quoth.json("import", folder / "notes.txt")
    assert named["added"] == 1 and "read as paragraphs" in named["warnings"][0]


@posix_only
def test_symlinks_and_large_files_are_skipped_and_named(quoth, tmp_path):
    folder = tmp_path / "in"
    native(folder / "small.jsonl", "small")
    native(folder / "large.jsonl", "large " * 100)
    (folder / "link.jsonl").symlink_to(native(tmp_path / "outside.jsonl", "outside"))
    (folder / "loop").symlink_to(folder)
    summary = quoth.json("import", folder, "--max-file-size", "500B", status=1)
    assert skipped(summary)["a symlink"] == [str(folder / "link.jsonl"), str(folder / "loop")]
    [problem] = summary["problems"]
    assert problem["file"].endswith("large.jsonl") and "limit is 500" in problem["reason"]
    assert quoth.texts() == ["small"]
    assert "symlink" in quoth("import", folder / "link.jsonl", status=2).err


def test_only_folders_called_subagents_are_skipped(quoth, tmp_path):
    for name in ("SubAgents", "subagents-notes", "my_subagents"):
        native(tmp_path / "in" / name / "a.jsonl", {"conversation": name, "text": name})
    quoth("import", tmp_path / "in")
    assert sorted(quoth.texts()) == ["my_subagents", "subagents-notes"]
    assert quoth.json("import", tmp_path / "in", "--include-subagents")["added"] == 1


def test_a_bad_line_costs_one_line_and_is_located(quoth, tmp_path):
    path = native(
        tmp_path / "a.jsonl", "one", {"text": "two", "time": "soon"}, {"text": 3}, {"text": "x", "space": "../"}, "five"
    )
    summary = quoth.json("import", path, status=1)
    assert [(p["file"], p["line"]) for p in summary["problems"]] == [(str(path), line) for line in (2, 3, 4)]
    assert quoth.texts() == ["one", "five"]
    assert quoth.json("import", path, status=1)["problems"] == summary["problems"]


def test_damage_after_whole_conversations_keeps_those(quoth, tmp_path):
    [conversation] = json.loads((CASES / "chatgpt-edited-branch/input/conversations.json").read_text("utf-8"))
    path = tmp_path / "conversations.json"
    path.write_text(json.dumps([conversation, conversation | {"id": "2", "conversation_id": "2"}])[:-300])
    summary = quoth.json("import", path, status=1)
    assert (summary["added"], "cut off" in summary["problems"][0]["reason"]) == (4, True)


def test_a_damaged_zip_says_so(quoth, tmp_path):
    path = tmp_path / "a.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.write(native(tmp_path / "a.jsonl", "one"), "../../a.jsonl")
    whole = path.read_bytes()
    for damaged in (whole[:-30], whole.replace(b'"one"', b'"two"')):
        path.write_bytes(damaged)
        assert "damaged or cut off" in quoth("import", path, status=2).err
    path.write_bytes(whole)
    assert quoth.json("import", path)["added"] == 1


def test_an_unchanged_file_is_not_parsed_again(quoth, tmp_path, monkeypatch):
    from quoth.ingest.survey import Survey

    quoth("import", native(tmp_path / "a.jsonl", *numbered(range(3))))
    monkeypatch.delattr(Survey, "read")
    summary = quoth.json("import", (tmp_path / "a.jsonl").rename(tmp_path / "moved.jsonl"))
    assert (summary["known"], summary["files"][0]["unchanged"], summary["sessions"]) == (3, True, 1)


def test_a_dry_run_gives_the_same_counts_and_writes_nothing(quoth, home, tmp_path):
    history = [("u1", "one"), ("u2", "two")]
    claude_code(tmp_path / "in/a.jsonl", "a", history)
    claude_code(tmp_path / "in/b.jsonl", "b", [*history, ("u3", "three")])
    whatsapp(tmp_path / "in", lines(3))
    dry = quoth.json("import", tmp_path / "in", "--dry-run")
    assert not home.exists()
    assert [(each["name"], each["messages"]) for each in dry["unsettled"]] == [("Ana", 2), ("Ben", 1)]
    real = quoth.json("import", tmp_path / "in", "--unlinked")
    assert (dry["added"], dry["known"]) == (real["added"], real["known"]) == (6, 2)


def test_limit_takes_files_that_are_not_imported_yet(quoth, tmp_path):
    for name in "abc":
        native(tmp_path / "in" / f"{name}.jsonl", {"conversation": name, "text": name})
    assert [quoth.json("import", tmp_path / "in", "--limit", 2)["added"] for _ in range(3)] == [2, 1, 0]


def test_native_records_go_to_their_spaces_unless_told(quoth, tmp_path):
    path = native(tmp_path / "a.jsonl", {"text": "one", "space": "a"}, {"text": "two", "space": "b"}, "three")
    quoth("import", path)
    assert [(r["space"], r["text"]) for r in quoth.records()] == [("a", "one"), ("b", "two"), ("default", "three")]
    quoth("import", path, "--space", "c")
    assert quoth.texts("--space", "c") == ["one", "two", "three"]
    assert quoth.json("search", "one", "--space", "b")["hits"] == []
    assert "Nothing in this space" in quoth("read", quoth.records("--space", "a")[0]["ref"], status=2).err


def test_nothing_is_invented_and_any_text_is_kept(quoth, tmp_path):
    odd = "  nul\0 lone\ud83d \ufdd0 \x1b[2J \u2028 trailing \r\n"
    quoth(
        "import",
        native(tmp_path / "a.jsonl", {"text": odd, "role": "human"}, {"text": "\ufdd0", "author": odd, "id": odd}),
    )
    first, second = quoth.records()
    assert (first["text"], "author" in first, "time" in first) == (odd, False, False)
    assert (second["text"], second["author"], second["id"]) == ("\ufdd0", odd, odd)


@posix_only
def test_the_home_is_for_its_owner_only(quoth, home, database_url, tmp_path):
    home.mkdir(0o755)
    quoth("import", native(tmp_path / "a.jsonl", "one"))
    modes = {home / "index": 0o700} if database_url else {home: 0o700, home / "memory.db": 0o600}
    assert {path: stat.S_IMODE(path.stat().st_mode) for path in modes} == modes


def test_with_no_path_it_finds_transcripts_and_asks(quoth, user_home):
    assert "No assistant's transcripts" in quoth("import", status=2).err
    claude_code(user_home / ".claude/projects/-home-ana-shop/a.jsonl", "a", [("u1", "one")])
    error = quoth("import", status=2).err
    assert "claude-code" in error and "--yes" in error
    assert quoth.records() == []
    assert quoth.json("import", "--yes")["added"] == 1


def test_another_package_adds_a_source(quoth, tmp_path, monkeypatch):
    site = tmp_path / "site"
    (site / "diary-1.dist-info").mkdir(parents=True)
    (site / "diary-1.dist-info/METADATA").write_text("Name: diary\nVersion: 1\n")
    (site / "diary-1.dist-info/entry_points.txt").write_text("[quoth.sources]\ndiary = diary_source:SOURCE\n")
    (site / "diary_source.py").write_text(
        "from quoth.sources import Chat, Source, Turn\n"
        "def read(file, options):\n"
        "    yield Chat('diary')\n"
        "    yield Turn(file.head_text.split()[1], 'user')\n"
        "SOURCE = Source('diary', 'Diary', 'assistant', 'Write one.', lambda f: f.head.startswith(b'DIARY'), read)\n"
    )
    monkeypatch.syspath_prepend(site)
    registry._plugins.cache_clear()
    try:
        (tmp_path / "good.csv").write_text("DIARY rain ,a,b\n1,2,3\n4,5,6\n")
        (tmp_path / "bad.txt").write_text("DIARY")
        summary = quoth.json("import", tmp_path / "good.csv", tmp_path / "bad.txt", status=1)
        assert quoth.texts() == ["rain"]
        assert "the diary reader failed" in summary["problems"][0]["reason"]
        assert "Write one." in quoth("sources").out
    finally:
        registry._plugins.cache_clear()


def test_a_code_page_is_named_with_a_way_to_correct_it(quoth, tmp_path):
    path, text = tmp_path / "WhatsApp Chat with Ewa.txt", "14/03/2024, 18:05 - Ewa: Cześć, będę później\n"
    path.write_text(text, "cp1250")
    for flags in (["--dry-run"], []):
        (warning,) = quoth.json("import", path, "--unlinked", *flags)["warnings"]
        assert "read as cp1250" in warning
    quoth("forget", "--conversation", "Ewa", "--yes")
    path.write_text(text.replace("później", "zaraz"), "utf-8")
    assert quoth.json("import", path, "--unlinked", "--include-forgotten")["warnings"] == []
    assert [record["text"] for record in quoth.records()] == ["Cześć, będę zaraz"]
