import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from support.groups import ANA, BEN, native_file, said

from quoth import InvalidInput, Memory
from quoth.core.groups import Quoted

NOON = datetime(2025, 3, 1, 12, tzinfo=UTC)


def texts(memory):
    return [record["text"] for record in memory.export()]


def test_a_turn_has_the_fields_of_an_imported_one_and_is_found_at_once(bot):
    before = datetime.now(UTC)
    recorded = bot.record("g", "I booked the ferry", id=7, thread=3, title="Trip", project="summer", **ANA)
    [hit] = bot.search("ferry")
    assert (hit.ref, hit.source, hit.source_id, hit.thread, hit.conversation) == (recorded.ref, "live", "7", "3", "g")
    assert (hit.author, hit.author_id, hit.role, hit.filed_by) == ("Ana", "wa:1", "human", "bot")
    assert (hit.title, hit.project) == ("Trip", "summer")
    assert before <= hit.time <= datetime.now(UTC)


def test_an_exchange_is_stored_whole_and_once(bot):
    results = [bot.record("chat", "Two and two?", answer="Four.", id="q") for _ in range(2)]
    assert [(each.added, each.known) for each in results] == [(2, 0), (0, 2)]
    assert results[0].refs == results[1].refs
    assert [(each.role, each.text) for each in bot.read("chat").messages] == [
        ("user", "Two and two?"),
        ("assistant", "Four."),
    ]


def test_new_text_is_an_edit_that_a_late_delivery_does_not_undo(bot):
    ref = bot.record("g", "at nine", id="m", **ANA).ref
    assert bot.record("g", "at ten", id="m", **ANA).edited == 1
    assert bot.record("g", "at nine", id="m", **ANA).known == 1
    assert (bot.read(ref).focus.text, bot.read(ref).earlier) == ("at ten", ("at nine",))
    assert bot.record("g", "at nine", id="m", edited=True, **ANA).edited == 1
    assert (bot.read(ref).focus.text, bot.read(ref).earlier) == ("at nine", ("at ten",))


def test_a_turn_goes_to_the_end_whatever_its_time(bot, memory):
    bot.record("g", "first", time=NOON)
    bot.record("g", "second", time="2020-01-01T00:00:00Z")
    bot.record("g", "third", time=NOON.timestamp() - 60)
    assert [(each["text"], each["time"][:16]) for each in memory.export()] == [
        ("first", "2025-03-01T12:00"),
        ("second", "2020-01-01T00:00"),
        ("third", "2025-03-01T11:59"),
    ]


@pytest.mark.parametrize(
    "label",
    [
        {"project": "../up"},
        {"project": ""},
        {"project": "a\nb"},
        {"project": 5},
        {"room": "attic"},
        {"room": 5},
        {"time": "soon"},
        {"time": 1.7e15},
        {"meta": {"score": float("nan")}},
    ],
)
def test_a_bad_label_costs_a_warning_and_not_the_turn(bot, memory, caplog, label):
    [warning] = bot.record("g", "hello", **label).warnings
    assert caplog.messages == [warning]
    [session] = memory.sessions.list()
    assert (texts(memory), session.project, session.room) == (["hello"], None, "general")


def test_a_given_room_outlasts_later_turns_and_indexing(bot, memory):
    bot.record("g", "hello", room="Money")
    bot.record("g", "flight hotel passport")
    assert len(memory.sessions.list(room="money")) == 1
    memory.indexes.update()
    assert [each.room for each in memory.sessions.list()] == ["money"]


def test_metadata_is_kept_and_overwrites_nothing(bot):
    meta = {"text": "forged", "author": "Ben", "when": NOON, "quoted": {"author_name": "Ben"}}
    stored = bot.read(bot.record("g", "real", meta=meta, **ANA).ref).focus
    assert (stored.text, stored.author) == ("real", "Ana")
    assert stored.meta == {"text": "forged", "author": "Ben", "when": str(NOON), "extra_quoted": {"author_name": "Ben"}}


@pytest.mark.parametrize("text", ["", " \n", None])
def test_empty_text_stores_nothing_and_reading_creates_nothing(bot, home, text):
    assert bot.record("g", text, **ANA).ref is None
    assert said(bot.context("g", "anything", caller="wa:1")) == []
    assert (bot.members.list("g"), bot.members.delete_note("wa:1"), bot.retract(author_id="wa:1")) == ([], False, 0)
    assert not home.exists()


@pytest.mark.parametrize(
    "wrong", [{"conversation": " "}, {"role": "boss"}, {"text": b"hi"}, {"attachments": ["a.png"]}]
)
def test_a_wrong_call_is_refused(bot, home, wrong):
    with pytest.raises(InvalidInput):
        bot.record(**{"conversation": "g", "text": "hi"} | wrong)
    assert not home.exists()


def test_any_text_round_trips(bot):
    odd = "a\0b\ud800"
    stored = bot.read(bot.record(odd, odd, id=odd, author_id=odd, author_name=odd, meta={odd: odd}).ref).focus
    assert {stored.text, stored.source_id, stored.author, stored.author_id, stored.conversation, *stored.meta} == {odd}


def test_a_trashed_conversation_keeps_the_turn_and_stays_trashed(bot, memory):
    bot.record("g", "ferry one", **ANA)
    memory.conversations.trash("g")
    assert "trash" in bot.record("g", "ferry two", **ANA).warnings[0]
    assert (bot.search("ferry"), said(bot.context("g", "ferry"))) == ([], [])
    memory.conversations.restore("g")
    assert texts(memory) == ["ferry one", "ferry two"]


def test_a_blocked_sender_is_not_stored_under_an_alias_or_in_a_quote(bot, memory):
    bot.record("g", "before", **BEN)
    store = memory._store
    with store.transaction():
        store.handles.settle(store.handles.labels(store.spaces.find("default"))[0][0], None, blocked=True)
    bot.members.alias("2@lid", "wa:2")
    for id in ("wa:2", "2@lid"):
        assert "blocked" in bot.record("g", "spam", author_id=id).warnings[0]
    bot.record("g", "what?", quoted=Quoted(text="spam", author_id="wa:2"), **ANA)
    assert "spam" not in str(list(memory.export()))


def test_a_turn_that_an_import_brought_is_known(bot, memory, quoth, tmp_path):
    quoth("import", native_file(tmp_path / "old.jsonl", {"conversation": "g", "id": "1", "text": "old"}), "--unlinked")
    assert bot.record("g", "old", id="1").known == 1
    assert bot.record("g", "another with that number", id="1").added == 1
    assert texts(memory) == ["old", "another with that number"]


def test_an_export_carries_on_in_another_home(bot, quoth, tmp_path):
    bot.record("g", "one", id="1", **ANA)
    (tmp_path / "all.jsonl").write_text(quoth("export").out, "utf-8")
    quoth.home = tmp_path / "other"
    quoth("import", tmp_path / "all.jsonl", "--unlinked")
    with Memory(quoth.home) as other:
        assert other.agent().record("g", "one", id="1", **ANA).known == 1
        other.agent().record("g", "two", id="2", **BEN)
        assert [member.name for member in other.agent().members.list("g")] == ["Ben", "Ana"]


@pytest.mark.sqlite_only
def test_the_work_of_a_turn_does_not_grow_with_the_conversation_or_the_space(bot, memory):
    def steps():
        counted, connection = [], memory._store._db._connection()
        connection.set_progress_handler(lambda: counted.append(1), 1)
        bot.record("g", "hi", id=f"probe{len(texts_before)}", reply_to="0", quoted=Quoted(text="x"), room="home", **ANA)
        connection.set_progress_handler(None, 1)
        return len(counted)

    costs = []
    for texts_before in (range(10), range(10, 10 + 640 - 1)):
        with memory._store.transaction():
            for number in texts_before:
                for chat in ("g", f"other{number}"):
                    bot.record(chat, "hi", id=number, author_id=number, author_name="N", time=NOON + timedelta(number))
        costs.append(steps())
    assert costs[1] <= 1.2 * costs[0]


def test_threads_and_processes_lose_and_double_nothing(bot, memory, home):
    script = "import sys, quoth\nbot = quoth.Memory(sys.argv[1]).agent()\n"
    script += "for n in range(20): bot.record('g', f'turn {n}', id=n, author_id=n % 3)"
    processes = [subprocess.Popen([sys.executable, "-c", script, home]) for _ in range(2)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: bot.record("g", f"turn {n % 30}", id=n % 30, author_id=n % 3), range(60)))
    assert [process.wait(120) for process in processes] == [0, 0]
    assert sorted(texts(memory)) == sorted(f"turn {n}" for n in range(30))
    assert len(bot.members.list("g")) == 3


def test_the_interface_leads_to_no_store_and_no_other_space(bot, memory):
    elsewhere = memory.agent("work").record("g", "the merger", **ANA).ref
    assert (bot.search("merger"), said(bot.context("g", "merger"))) == ([], [])
    with pytest.raises(LookupError):
        bot.read(elsewhere)
    for topic in (bot, bot.members, bot.profile, bot.handoffs, bot.notes, bot.graph):
        values = [getattr(topic, name) for name in dir(topic) if not name.startswith("_")]
        assert not {type(value).__name__ for value in values} & {"Memory", "Store", "Bound", "Vault", "Graph"}
