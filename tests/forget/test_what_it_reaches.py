"""Nothing that was made from forgotten words is left in the home."""

import json
import sqlite3
import subprocess
import sys
import unicodedata
from contextlib import closing
from datetime import UTC, timedelta

import pytest
from support.erasure import SECRET, SENTENCE, copies, files_with, forget, note, ref_of, rows, tables_with, texts
from support.exports import START, claude_code, native

from quoth import Attachment, Claim, Memory, NoteEdit, Quoted
from quoth.admin.forget import runner
from quoth.derived.kinds import derived_tables
from quoth.hooks.failures import log_failure
from quoth.store import erasure_rules
from quoth.store.schema import tables


def test_every_text_column_is_accounted_for():
    """A new column of text needs a rule in `store/erasure_rules.py`, or a place in its kind's declaration."""
    listed = [rule[:2] for rule in erasure_rules.rules(derived_tables())]
    listed += [
        entry
        for group in (erasure_rules.HANDLED, erasure_rules.KEPT, erasure_rules.wordless(derived_tables()))
        for entry in group.items()
    ]
    covered = {(table, column) for table, columns in listed for column in columns.split()}
    assert covered == {(table.name, column) for table in tables() for column in table.texts}


@pytest.fixture
def spread(memory, tmp_path):
    """One message, and all that can be made from it."""
    turns = [("u1", SENTENCE), ("u2", "Noted"), ("u3", "Now the ferry times please"), ("u4", "It leaves at nine")]
    transcript = claude_code(tmp_path / "s1.jsonl", "s1", turns)
    with transcript.open("a") as file:
        file.write(json.dumps({"type": "custom-title", "customTitle": f"About {SECRET}", "sessionId": "s1"}) + "\n")
    memory.imports.run(transcript)
    ref, agent = ref_of(memory, SECRET), memory.agent()
    agent.profile.add("door", f"Use {SECRET} for the vault", category="workflow", evidence=[ref])
    agent.profile.add("travel", "Prefers the ferry", category="workflow", evidence=[ref, ref_of(memory, "ferry")])
    agent.handoffs.write(settled=[f"The code is {SECRET}"], conversation="s1")
    (fate,) = agent.propose(Claim(kind="task", ref=ref, quote=SENTENCE, text=f"Change {SECRET} in March"))
    memory.review().accept(fate.ref)
    note(memory, "Lisbon", f"Sunny.\n\n{SENTENCE}.\n", cites=[ref])
    memory.summaries().run()
    agent.record("group", "hello", author_id="ana", author_name="Ana")
    agent.members.write_note("ana", f"Likes tea.\nSaid: {SENTENCE}")
    store, space_id = memory._store, memory._space_id(None)
    with store.transaction():
        store.answers.put(space_id, "curator", json.dumps({"plan": SENTENCE}), [])
    memory.indexes.update()
    log_failure(memory.home, "hook", f"cannot read {SENTENCE}")
    for leftover in ("backups/memory-format-9.db", "uploads/0123456789abcdef/Upload/chat.txt", "locks/old.holder"):
        (memory.home / leftover).parent.mkdir(parents=True, exist_ok=True)
        (memory.home / leftover).write_text(SENTENCE)
    expected = {
        "messages",
        "conversations",
        "sessions",
        "chunks",
        "preferences",
        "handoff_points",
        "proposals",
        "answers",
    }
    assert expected <= tables_with(memory)
    assert "index terms" in copies(memory)
    return ref


@pytest.mark.parametrize("how", ["messages", "matching", "conversations", "everything"])
def test_no_copy_is_left(memory, spread, how):
    chosen = {"messages": [spread], "matching": SECRET.upper(), "conversations": ["s1"], "everything": True}
    report = forget(memory, **{how: chosen[how]})
    assert copies(memory) == []
    assert report.elsewhere == ()
    assert report.texts_checked and report.files_checked
    assert {"messages", "preferences", "tasks", "member_notes", "automatic_backups"} <= report.counts.keys()
    if how != "everything":
        log = subprocess.run(["git", "log", "-p", "--all"], cwd=memory.vault().folder, capture_output=True, text=True)
        assert "Sunny" in log.stdout and SECRET not in log.stdout
        assert memory.agent().members.note("ana") == "Likes tea."
    if how in ("messages", "matching"):
        assert [each.key for each in memory.agent().profile.read().preferences] == ["travel"]
        assert memory.search("ferry")[0].text == "Now the ferry times please"


def test_a_plan_counts_what_goes_and_changes_nothing(memory, spread):
    before, forgetting = copies(memory), memory.forgetting()
    plan = forgetting.plan(messages=[spread])
    assert copies(memory) == before
    assert ([each.text for each in plan.sample], plan.notes, plan.cleans_vault) == ([SENTENCE], ("Lisbon.md",), True)
    assert forgetting.carry_out(plan).counts == plan.counts


def test_a_forgotten_space_keeps_only_markers_and_spares_the_others(memory, spread):
    memory.tokens.create("bot")
    memory.agent("other").record("chat", "stays")
    forget(memory, "default", everything=True)
    space_id = memory._space_id(None)
    kept = [each.name for each in tables() if "space_id" in each.columns]
    kept = {name for name, size in memory._store.tracing.sizes(space_id, kept).items() if size}
    assert kept <= {"feed", "forgotten_ids", "forgotten_places"}
    assert not (memory.home / "spaces" / "default").exists()
    assert texts(memory) == ["stays"]


@pytest.mark.parametrize(
    "written",
    [
        "CAFÉ\n  Müller-Straße",
        unicodedata.normalize("NFD", "café müller-straße"),
        "ｃａｆé müller-strasse",
        "\0 café müller-straße \ud800",
    ],
    ids=["case and space", "decomposed", "wide", "escaped in the database"],
)
def test_a_text_is_found_in_any_form(memory, written):
    agent = memory.agent()
    agent.record("chat", f"at {written}!")
    agent.record("chat", "a file", attachments=[Attachment(name=written)])
    agent.record("chat", "at cafe muller-strasse")
    forget(memory, matching="Café Müller-Straße")
    assert texts(memory) == ["a file", "at cafe muller-strasse"]


def test_a_text_is_found_in_old_wordings_quotes_and_the_trash(memory):
    agent = memory.agent()
    agent.record("edited", SENTENCE, id="1")
    agent.record("edited", "never mind", id="1", edited=True)
    agent.record("quoting", "really?", author_id="ben", reply_to="9", quoted=Quoted(text=SENTENCE))
    agent.record("binned", SENTENCE)
    memory.conversations.trash("binned")
    assert [each.text for each in memory.forgetting().plan(conversations="binned").sample] == [SENTENCE]
    assert forget(memory, matching=SECRET).counts == {"messages": 2, "conversations": 2, "quotes": 1}
    assert (copies(memory), texts(memory)) == ([], ["really?"])


def test_a_text_is_found_where_no_message_has_it(memory, tmp_path):
    memory.imports.run(native(tmp_path / f"{SECRET}.jsonl", {"text": "hi", "title": SECRET, "project": SECRET}))
    agent = memory.agent()
    agent.profile.add("door", f"Use {SECRET}", category="workflow")
    agent.profile.set_field("role", f"Keeper of {SECRET}")
    agent.handoffs.write(settled=[SENTENCE, "The ferry is booked"], project="trip")
    agent.members.join("group", "ana", name=f"Ana {SECRET}", role=SECRET)
    memory.people.add(f"Ms {SECRET}")
    note(memory, "Trip", "Sunny.")
    agent.propose(NoteEdit(notes=["Trip"], operation="append", text=SENTENCE, why="It was said."))
    assert {"imports", "profile_fields", "members", "handles", "people", "proposal_files"} <= tables_with(memory)
    forget(memory, matching=SECRET)
    assert (copies(memory), texts(memory)) == ([], ["hi"])
    assert "The ferry is booked" in repr(rows(memory, "handoff_points"))


def test_a_plan_is_not_empty_if_only_a_label_holds_the_text(memory, tmp_path):
    memory.imports.run(native(tmp_path / "chat.jsonl", {"text": "hi", "project": SECRET}))
    assert memory.forgetting().plan(matching=SECRET).counts == {"labels": 1}


def test_a_plan_shows_what_is_in_the_trash(memory):
    memory.agent().record("old", SENTENCE)
    memory.conversations.trash("old")
    assert [each.text for each in memory.forgetting().plan(matching=SECRET).sample] == [SENTENCE]


@pytest.mark.parametrize("meta", [{SECRET: 1}, {"reactions": {f"Ana {SECRET}": "+1"}}])
def test_a_text_is_found_as_a_key_of_metadata(memory, meta):
    memory.agent().record("chat", "hello", meta=meta)
    forget(memory, matching=SECRET)
    assert copies(memory) == []


@pytest.mark.sqlite_only
@pytest.mark.parametrize("word", ["harbour", "ferryman", "forwarded"])
def test_the_name_of_a_space_an_agent_or_a_field_is_no_copy_that_is_left(memory, word):
    memory.agent("harbour", name="ferryman").record("chat", "stays", meta={"forwarded_from": "Ana"})
    memory.agent("harbour").record("chat", f"It says {word}")
    report = forget(memory, "harbour", matching=word)
    assert texts(memory) == ["stays"]
    assert "as the name of a space, source, agent or field" in " ".join(report.elsewhere)


def test_our_own_words_in_json_match_nothing(memory):
    memory.agent().record("chat", "a file", attachments=[Attachment(name="map.pdf")])
    assert memory.forgetting().plan(matching="name").is_empty


def test_a_person_goes_with_their_names_note_and_answers(memory):
    agent = memory.agent()
    agent.record("group", SENTENCE, id="1", author_id="wa:4915550101", author_name="Ottoline", answer=f"{SECRET}, yes")
    agent.record(
        "group", "hi", id="2", author_id="ben", reply_to="0", quoted=Quoted(text=SECRET, author_id="lid:77001")
    )
    agent.members.alias("lid:77001", "wa:4915550101")
    agent.members.write_note("wa:4915550101", "Grows dahlias")
    memory.people.add("Ottoline Marsh")
    memory.people.link("wa:4915550101", "Ottoline Marsh")
    forget(memory, people=["ottoline marsh"])
    assert [copies(memory, text) for text in (SECRET, "Ottoline", "4915550101", "77001", "dahlias")] == [[]] * 5
    assert texts(memory) == ["hi"]
    assert [member.id for member in agent.members.list("group")] == ["ben"]


def test_the_same_words_that_were_not_chosen_stay_and_are_reported(memory):
    for space, chat in (("default", "one"), ("default", "two"), ("work", "three")):
        memory.agent(space).record(chat, SENTENCE)
    report = forget(memory, conversations=["one"])
    assert texts(memory) == [SENTENCE] * 2
    assert "This space still has the same words in 1 of its messages." in report.elsewhere
    if memory._store.is_shared:
        assert "neither changed nor searched for copies: work." in " ".join(report.out_of_reach)
    else:
        assert report.elsewhere[-1].startswith("The space work still has the same words in 1 of its messages.")
        assert report.elsewhere[-1].endswith("--space work.")


@pytest.mark.parametrize("step", ["drop_dead_uploads", "clean_small_files"])
def test_the_check_finds_a_file_that_was_missed(memory, spread, monkeypatch, step):
    monkeypatch.setattr(runner, step, lambda *_: None)
    forgetting = memory.forgetting()
    report = forgetting.carry_out(forgetting.plan(matching=SECRET))
    assert len(report.left) == len(files_with(memory.home)) > 0


def test_the_check_finds_terms_that_were_missed(memory, monkeypatch):
    memory.agent().record("chat", SENTENCE)
    memory.indexes.update()
    monkeypatch.setattr(type(memory._store.spaces), "note_erasure", lambda *_: None)
    monkeypatch.setattr(type(memory._services.engine), "index_words", lambda *_: ())
    forgetting = memory.forgetting()
    assert "The word index still has 1 of its words" in forgetting.carry_out(forgetting.plan(matching=SECRET)).left[0]


@pytest.mark.sqlite_only
def test_the_check_finds_a_log_that_was_missed(memory, monkeypatch):
    memory.agent().record("chat", SENTENCE)
    monkeypatch.setattr(type(memory._store), "scrub", lambda _: None)
    forgetting = memory.forgetting()
    assert "memory.db-wal still holds it" in forgetting.carry_out(forgetting.plan(matching=SECRET)).left[0]


@pytest.mark.sqlite_only
def test_free_pages_are_scrubbed_while_another_process_has_the_home_open(memory, home):
    memory.agent().record("chat", "stays")
    script = "import sys, quoth; m = quoth.Memory(sys.argv[1]); print(len(m.search('stays')), flush=True); input()"
    script += "; m.agent().record('chat', 'later')"
    with subprocess.Popen([sys.executable, "-c", script, home], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        assert other.stdout.readline().strip() == b"1"
        memory.agent().record("chat", SENTENCE)
        with closing(sqlite3.connect(home / "memory.db")) as careless:
            careless.executescript(
                f"PRAGMA secure_delete = OFF; CREATE TABLE t AS SELECT '{SENTENCE * 999}' a; DROP TABLE t"
            )
        forget(memory, matching=SECRET)
        assert files_with(home) == []
        other.communicate(b"\n")
    assert texts(memory) == ["stays", "later"]


def test_retract_gets_the_same_treatment(memory):
    agent = memory.agent()
    agent.record("group", "hello", id="0", author_id="ana")
    (ref,) = agent.record("group", SENTENCE, id="1", author_id="ana").refs
    note(memory, "Lisbon", f"Sunny.\n\n{SENTENCE}.\n", cites=[ref])
    memory.indexes.update()
    assert agent.retract("group", "1") == 1
    memory.close()
    assert copies(memory) == []
    assert memory.search("hello")[0].text == "hello"


def test_a_name_is_wiped_when_its_turns_were_retracted_earlier(memory):
    agent = memory.agent()
    agent.record("group", "hello", id="1", author_id="ana", author_name=SECRET)
    agent.retract("group", "1")
    assert agent.retract(author_id="ana") == 0
    memory.close()
    assert copies(memory) == []


def test_nobody_erases_a_note_by_repeating_it_and_retracting_that(memory):
    note(memory, "Lisbon", SENTENCE)
    memory.agent().record("group", SENTENCE, id="1", author_id="eve")
    memory.agent().retract("group", "1")
    assert SENTENCE in memory.vault().read("Lisbon").body


def test_a_deleted_preference_or_member_note_leaves_no_copy(memory):
    agent = memory.agent()
    (ref,) = agent.record("group", "I always take the window seat", author_id="ana").refs
    backup = memory.home / "backups" / "memory-format-9.db"
    backup.parent.mkdir(parents=True)

    def members_preference():
        claim = Claim(kind="preference", ref=ref, quote="take the window seat", text=f"Window seat {SECRET}")
        return memory.review().accept(agent.propose(claim)[0].ref).ref

    for write, delete in (
        (lambda: agent.profile.add("door", SENTENCE, category="workflow"), lambda _: agent.profile.forget("door")),
        (lambda: agent.members.write_note("ana", SENTENCE), lambda _: agent.members.delete_note("ana")),
        (lambda: agent.profile.set_field("role", SENTENCE), lambda _: agent.profile.clear_field("role")),
        (members_preference, memory.review().reject),
    ):
        written = write()
        backup.write_text(SENTENCE)
        assert len(copies(memory)) > 1
        delete(written)
        assert copies(memory) == []


@pytest.mark.postgres_only
def test_another_worker_wipes_its_index_when_it_next_runs(memory, tmp_path):
    memory.agent().record("chat", SENTENCE)
    with Memory(tmp_path / "other") as other:
        other.indexes.update()
        assert "index terms" in copies(other)
    assert "write-ahead log" in " ".join(forget(memory, matching=SECRET).out_of_reach)
    with Memory(tmp_path / "other") as other:
        assert copies(other) == []


def test_what_an_agent_saved_under_only_a_project_goes_with_the_conversation_that_was_running(memory, tmp_path):
    agent, start = memory.agent(), START.replace(tzinfo=UTC)
    agent.handoffs.write(settled=f"{SECRET} is moved", project="shop", now=start + timedelta(minutes=1))
    agent.handoffs.write(settled="Another day's work", project="shop", now=start + timedelta(days=9))
    agent.profile.add(
        "ask", f"Ask {SECRET} first", category="workflow", project="shop", now=start + timedelta(minutes=1)
    )
    memory.imports.run(claude_code(tmp_path / "a.jsonl", "a", [("u1", "Ask them before you move it"), ("a1", "Done.")]))
    counts = forget(memory, conversations=["a"]).counts
    assert (counts["handoffs"], counts["preferences"], copies(memory)) == (1, 1, [])
    assert agent.handoffs.latest("shop").settled[0].text == "Another day's work"


def test_what_the_owner_typed_while_a_conversation_ran_does_not_go_with_it(memory, tmp_path):
    owner, now = memory.agent(name="cli"), START.replace(tzinfo=UTC) + timedelta(minutes=1)
    owner.handoffs.write(settled="Ship on Friday", project="shop", now=now)
    owner.profile.add("tabs", "Indent with tabs", category="workflow", project="shop", now=now)
    memory.imports.run(claude_code(tmp_path / "a.jsonl", "a", [("u1", "Move the account"), ("a1", "Done.")]))
    assert forget(memory, conversations=["a"]).counts == {"messages": 2, "conversations": 1}
