import shutil
import subprocess
from pathlib import Path

import pytest
from support import assistants as a
from support.hosts import HOSTS, Live

from quoth import Memory, Unreadable
from quoth.chats.live_conversations import LiveConversation
from quoth.ingest import transcripts

CASES = Path(__file__).parents[1] / "cases"
TRANSCRIPTS = sorted(path for host in HOSTS for path in CASES.glob(f"{host}-*/input/**/*.json*"))


def content(memory):
    keys = ("conversation", "id", "role", "kind", "time", "text")
    return [[record.get(key) for key in keys] for record in memory.export()]


def live_state(path):
    return LiveConversation("claude-code", "stop", "s", str(path), None, 0)


@pytest.fixture(
    params=[
        path
        for path in TRANSCRIPTS
        if "subagents" not in path.parts and "tool-results" not in path.parts and path.stem != "sessions-index"
    ],
    ids=lambda path: f"{path.relative_to(CASES).parts[0]}-{path.name[-12:]}",
)
def transcript(request, tmp_path):
    return Path(shutil.copy(request.param, tmp_path))


def test_capturing_line_by_line_gives_what_an_import_gives(transcript, memory, tmp_path):
    whole = transcript.read_bytes()
    ends = [at + 1 for at, byte in enumerate(whole) if byte == 10] if transcript.suffix == ".jsonl" else []
    for end in [*(end + torn for end in ends for torn in (0, 9)), len(whole)]:
        transcript.write_bytes(whole[:end])
        memory.capture().take(live_state(transcript))
    with Memory(tmp_path / "imported") as imported:
        imported.imports.run(transcript)
        assert content(memory) == content(imported) != []
    later = memory.imports.run(transcript)
    assert (later.added, later.edited) == (0, 0)


def test_an_earlier_import_is_not_doubled(transcript, memory):
    memory.imports.run(transcript)
    before = content(memory)
    assert memory.capture().take(live_state(transcript)).added == 0
    assert content(memory) == before


def test_a_half_written_line_waits(memory, quoth, tmp_path):
    live = Live("claude-code", tmp_path)
    line = a.lines([live.record("user", "héllo")])
    for part, stored in ((line[:5], []), (line[5:-1], []), (b"\n", ["héllo"])):
        live.add(part)
        assert memory.capture().take(live.state()).problems == ()
        assert quoth.texts() == stored


def test_new_turns_go_last_although_an_earlier_one_is_written_again(memory, quoth, tmp_path):
    live = Live("gemini-cli", tmp_path)
    live.add([a.gemini("user", "one", "1"), a.gemini("gemini", "tw", "2"), a.gemini("user", "three", "3")])
    memory.capture().take(live.state())
    earlier = {"timestamp": "2026-03-05T14:01:00Z"}
    live.add([a.gemini("user", "four", "4") | earlier, a.gemini("gemini", "two", "2"), a.gemini("user", "five", "5")])
    memory.capture().take(live.state())
    assert quoth.texts() == ["one", "two", "three", "four", "five"]


def test_a_rewritten_transcript_is_read_afresh(memory, quoth, tmp_path):
    live = Live("claude-code", tmp_path)
    one, two, three = (live.record("user", text) for text in ("one", "two", "three"))
    for records in ([one, three], [one, two, three]):
        a.write(live.path, records)
        memory.capture().take(live.state())
    assert quoth.texts() == ["one", "two", "three"]


def test_a_transcript_without_ids_is_matched_by_sequence(memory, quoth, tmp_path):
    live = Live("cursor", tmp_path, session="renamed")
    said = [f"a message that is long enough to be told from others, number {number}" for number in range(4)]
    for number in (0, 2):
        live.say(*said[number : number + 2])
        memory.capture().take(live.state())
    assert quoth.texts() == said
    assert quoth.json("import", live.path)["added"] == 0


def test_a_capture_that_fails_midway_keeps_its_progress_and_loses_nothing(memory, quoth, tmp_path, monkeypatch):
    monkeypatch.setattr(transcripts, "PIECE_BYTES", 2000)
    monkeypatch.setattr(transcripts, "BATCH_TURNS", 2)
    live, said = Live("claude-code", tmp_path), [f"turn {number}" for number in range(40)]
    for text in said:
        live.say(text)
    write, written = transcripts.ChatWriter.write, []

    def failing(writer, turns):
        written.extend(turn.text for turn, _ in turns)
        if written.count("turn 25") == 1 and "turn 25" in [turn.text for turn, _ in turns]:
            raise KeyboardInterrupt
        write(writer, turns)

    monkeypatch.setattr(transcripts.ChatWriter, "write", failing)
    with pytest.raises(KeyboardInterrupt):
        memory.capture().take(live.state())
    memory.capture().take(live.state())
    assert quoth.texts() == said and written.count("turn 5") == 1


def test_a_slower_hook_cannot_bring_back_an_older_wording(memory, quoth, tmp_path, monkeypatch):
    live = Live("gemini-cli", tmp_path)
    live.add([a.gemini("gemini", "dra", "1")])
    commit = transcripts._TranscriptUpdate._commit

    def overtaken(piece, *args):
        monkeypatch.setattr(transcripts._TranscriptUpdate, "_commit", commit)
        live.add([a.gemini("gemini", "draft done", "1")])
        memory.capture().take(live.state())
        commit(piece, *args)

    monkeypatch.setattr(transcripts._TranscriptUpdate, "_commit", overtaken)
    memory.capture().take(live.state())
    assert quoth.texts() == ["draft done"]


def test_a_trashed_conversation_stays_in_the_trash(memory, quoth, tmp_path):
    live = Live("claude-code", tmp_path)
    live.say("one")
    memory.capture().take(live.state())
    quoth("trash", live.session)
    live.say("two")
    memory.capture().take(live.state("end"))
    assert memory.conversations.list() == [] and memory.agent().handoffs.latest() is None
    quoth("restore", live.session)
    assert quoth.texts() == ["one", "two"]


def test_a_file_of_another_kind_is_refused(memory, tmp_path):
    with pytest.raises(Unreadable, match="no form of transcript"):
        memory.capture().take(live_state(a.write(tmp_path / "notes.txt", "Ana: hello\n")))


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_worktrees_are_one_project(memory, tmp_path):
    main = Live("cursor", tmp_path)
    for words in (["init"], ["commit", "--allow-empty", "-m", "Start"], ["worktree", "add", "../surge"]):
        identity = ["-c", "user.name=Ana", "-c", "user.email=ana@example.org"]
        subprocess.run(["git", *identity, *words], cwd=main.folder, check=True, capture_output=True)
    for live in (main, Live("codex", tmp_path, session=a.FORK, project="surge")):
        live.say("hello")
        memory.capture().take(live.state())
    assert [each.project for each in memory.conversations.list()] == ["tides", "tides"]
