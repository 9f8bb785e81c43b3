"""What a search of coding sessions puts first, by words alone and with vectors."""

from datetime import UTC, timedelta
from itertools import count
from uuid import uuid4

import pytest
from support import assistants as a
from support.coding_session import claude_call, claude_refusal
from support.search import START, count_embedded, need_model, passage

from quoth import InvalidInput, Memory
from quoth.render.results import found_for_model

_ids = (f"m{number}" for number in count())
OTHER_WORK = [
    ("Add a dark theme to the settings page", "The settings page has a theme switch now, and remembers the choice."),
    ("Rename the harbour table", "I renamed the table to ports, and wrote a migration that keeps its rows."),
    ("Translate the footer", "The footer is in German and French now. The strings are in the locale folder."),
]


def user(text):
    return [a.claude("user", text, next(_ids))]


def reply(text):
    return [a.claude("assistant", text, next(_ids))]


def bash(command, output="", failed=False):
    return claude_call(next(_ids), "Bash", output, failed, command=command)


def edit(path):
    return claude_call(next(_ids), "Edit", "", file_path=path)


class Work:
    def __init__(self, memory, folder):
        self.memory, self.folder, self.days = memory, folder, count()

    def session(self, *parts):
        """Each session is a day after the last."""
        id, start = str(uuid4()), START + timedelta(days=next(self.days))
        records = [
            record | {"sessionId": id, "timestamp": (start + timedelta(minutes=at)).isoformat()}
            for at, record in enumerate(record for part in parts for record in part)
        ]
        self.memory.imports.run(a.write(self.folder / f"{id}.jsonl", records))

    def search(self, query, **options):
        self.memory.indexes.update()
        return self.memory.search(query, **options)

    def texts(self, query, **options):
        return [hit.text for hit in self.search(query, **options)]


@pytest.fixture(params=["words", "vectors"])
def work(request, tmp_path, monkeypatch):
    monkeypatch.setenv("QUOTH_EMBEDDER", need_model() if request.param == "vectors" else "none")
    with Memory(tmp_path / "home") as memory:
        work = Work(memory, tmp_path)
        for prompt, answer in OTHER_WORK:
            work.session(user(prompt), edit("/code/tides/web/page.html"), reply(answer))
        yield work


def test_how_leads_to_the_command_that_worked(work):
    for number in range(3):
        work.session(
            user(f"Tidy module {number}"),
            reply(f"Now let me run the integration tests{' again' * number}:"),
            bash("go test ./integration", "Exit code 1\nno Go files", failed=True),
            reply("That needs a tag. Let me run the integration tests with it:"),
            bash("make e2e"),
            bash(f"git log -{number + 1}"),
            reply("Tidied."),
        )
    assert work.texts("how do I run the integration tests")[0] == "Bash: make e2e"


def test_an_error_leads_to_its_fix(work):
    fix = "The cache was read before its settings were loaded, so I moved the load into the constructor."
    work.session(
        user("Run the suite"), bash("make test", "Exit code 2\nKeyError: 'ttl'", failed=True), edit("c.py"), reply(fix)
    )
    assert fix in work.texts("KeyError ttl")[:3]


def test_a_question_leads_to_its_answer(work):
    answer = "Their server drops idle connections after a minute."
    work.session(user("Why is the pool recycled so early?"), bash("cat db.py"), reply(answer))
    assert answer in work.texts("why is the pool recycled early?")[:2]


def test_a_refusal_leads_to_what_was_wanted(work):
    wish = "No new dependencies, write it yourself"
    work.session(user("Align the columns"), claude_refusal(next(_ids), wish), reply("Done."))
    assert wish in work.texts("npm install left-pad")[:2]


def test_the_latest_state_comes_first(work):
    for seconds in (30, 45, 20):
        work.session(user("Tune the client"), reply(f"The upload timeout is {seconds} seconds."))
    assert work.texts("what is the upload timeout now?")[0] == "The upload timeout is 20 seconds."


def test_every_session_that_edited_a_file_is_shown(work):
    for number, edits in enumerate((6, 1, 1)):
        work.session(user(f"Change number {number}"), *(edit("/code/tides/renderer.py") for _ in range(edits)))
    hits = work.search("renderer.py", limit=3)
    assert len({hit.session_ref for hit in hits}) == 3


def test_a_command_is_one_hit_however_its_output_was_shortened(work):
    for ending in ("", " 2>&1", " 2>&1 | tail -20", " | grep FAIL | head -5", " | tail -1; make upload"):
        work.session(user("Carry on"), bash(f"make soak{ending}"))
    folded = {"upload" in hit.text: hit.folded for hit in work.search("make soak")}
    assert folded == {False: 3, True: 0}
    assert "grep FAIL" in work.texts("make soak FAIL")[0]


def test_a_long_message_is_one_hit_with_its_passages_under_one_heading(work):
    filler = " ".join(f"Step {number} went through without any trouble at all." for number in range(40))
    text = f"The lighthouse feed needs a token. {filler} The lighthouse feed is slow at night. {filler}"
    work.session(user("Describe the lighthouse feed"), reply(text))
    hits = work.search("lighthouse feed")
    [hit] = [hit for hit in hits if hit.text == text]
    assert len(hit.passages) == 2
    assert "lighthouse" in passage(hit)
    shown = found_for_model(hits, UTC, 1000)
    assert ("needs a token" in shown, "slow at night" in shown, "Step 20 " in shown) == (True, True, False)
    assert (shown.count("<in "), shown.count(hit.ref)) == (1, 1)


def test_a_question_on_another_subject_is_owned_up_to(work):
    hits = work.search("Which page of the passport holds the visa for Mongolia?")
    assert len(hits) <= 3
    assert len(hits.notices) == 1
    assert not work.search("What did we rename the harbour table to?").notices


def test_chats_and_sessions_are_found_together(work):
    work.memory.agent().record("crew", "The harbour table is booked for eight.", role="human", author_id="wa:1")
    hits = work.search("harbour table")
    assert {"human", "user"} <= {hit.role for hit in hits}
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)


def test_hits_can_be_sorted_by_time(work):
    for name in ("first", "second", "third"):
        work.session(user(f"The {name} buoy is adrift"))

    def order(sort):
        return [text.split()[1] for text in work.texts("buoy", sort=sort)]

    assert (order("oldest"), order("newest")) == (["first", "second", "third"], ["third", "second", "first"])
    with pytest.raises(InvalidInput, match="newest"):
        order("latest")


def test_narration_gets_no_vector_and_check_agrees(tmp_path, monkeypatch):
    monkeypatch.setenv("QUOTH_EMBEDDER", need_model())
    given = count_embedded(monkeypatch)
    with Memory(tmp_path / "home") as memory:
        work = Work(memory, tmp_path)
        work.session(
            user("Find the leak"), reply("Let me look at the pool:"), bash("cat pool.py"), reply("It is shut.")
        )
        assert "Let me look at the pool:" in work.texts("pool")
        assert sorted(given) == ["Find the leak", "It is shut."]
        assert memory.check().agrees
