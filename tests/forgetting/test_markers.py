"""What was forgotten does not come back, and nothing else is kept out."""

import json
from datetime import timedelta

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from support import assistants as a
from support.exports import START, claude_code, lines, native, whatsapp
from support.forgetting import SECRET, SENTENCE, copies, forget, ref_of, rows, texts
from support.hosting import HOSTS, Live
from support.reading import CASES

from quoth import Memory, Quoted
from quoth.cli.app import run

SAMPLES = [path.parent for path in sorted(CASES.glob("*/case.json")) if "messages" in json.loads(path.read_bytes())]
pytestmark = pytest.mark.usefixtures("without_indexing")


def load(memory, path):
    return memory.imports.run(path, unlinked=True, date_order="dmy")


def left_out(summary):
    return sum(count for reason, count in summary.omitted.items() if reason.startswith("forgotten"))


@pytest.mark.sqlite_only
@pytest.mark.parametrize("case", SAMPLES, ids=lambda case: case.name)
def test_no_source_brings_anything_back(quoth, case):
    about = json.loads((case / "case.json").read_bytes())
    command = ["import", case / about["path"], "--unlinked", *about.get("args", ())]
    status = run([*map(str, command), "--home", str(quoth.home)])
    total = len(quoth.records())
    records = quoth.records()
    quoth("forget", *(record["ref"] for record in records[::2]), "--yes")
    for kept in (records[1::2], []):
        again = quoth.json(*command, status=status)
        assert quoth.texts() == [record["text"] for record in kept]
        assert sum(n for reason, n in again["omitted"].items() if reason.startswith("forgotten")) >= total - len(kept)
        for space in {record["space"] for record in records}:
            quoth("forget", "--space", space, "--everything", "--yes")
    assert quoth.json("conversations")["conversations"] == []


@pytest.mark.sqlite_only
@settings(max_examples=25, phases=[Phase.generate])
@given(
    minutes=st.lists(st.sampled_from([0, 0, 1, 700]), min_size=8, max_size=8),
    words=st.lists(st.sampled_from(["ok", "yes", ""]), min_size=8, max_size=8),
    timed=st.booleans(),
    rounds=st.lists(st.tuples(st.integers(1, 3), st.sets(st.integers(0, 7), min_size=1)), min_size=1, max_size=3),
)
def test_a_growing_chat_without_ids(tmp_path_factory, minutes, words, timed, rounds):
    folder = tmp_path_factory.mktemp("growing")
    chat = [
        (
            START + timedelta(minutes=sum(minutes[:n])),
            ("Ana", "Ben")[n % 3 % 2],
            (timed and word) or f"a line about {n}",
        )
        for n, word in enumerate(words)
    ]

    def export(length):
        if timed:
            return whatsapp(folder, chat[:length])
        said = [{"role": "user" if who == "Ana" else "assistant", "content": text} for _, who, text in chat[:length]]
        return a.write(folder / "chat.json", json.dumps(said))

    length, kept = 2, [0, 1]
    with Memory(folder / "home") as memory:
        load(memory, export(length))
        for growth, chosen in rounds:
            refs = [record["ref"] for number, record in zip(kept, memory.export(), strict=True) if number in chosen]
            if refs:
                memory.forgetting().carry_out(memory.forgetting().plan(messages=refs))
            longer = min(length + growth, len(chat))
            kept, length = [n for n in kept if n not in chosen] + list(range(length, longer)), longer
            summary = load(memory, export(length))
            assert texts(memory) == [chat[n][2] for n in kept]
            assert left_out(summary) == length - len(kept)


def test_the_same_words_are_welcome_later(memory, tmp_path):
    chat = [*lines(3), (START + timedelta(hours=1), "Ana", SENTENCE)]
    load(memory, whatsapp(tmp_path, chat))
    forget(memory, matching=SECRET)
    summary = load(memory, whatsapp(tmp_path, [*chat, (START + timedelta(hours=1), "Ana", SENTENCE)]))
    assert (summary.added, summary.known, dict(summary.omitted)) == (1, 3, {"forgotten records": 1})


def test_another_phones_export_is_placed_by_position(memory, tmp_path):
    load(memory, whatsapp(tmp_path, lines(9)))
    forget(memory, messages=[ref_of(memory, f"number {n}") for n in (0, 4, 8)])
    summary = load(memory, whatsapp(tmp_path, [(time + timedelta(hours=2), *rest) for time, *rest in lines(10)]))
    assert (summary.added, summary.known, left_out(summary)) == (1, 6, 3)


def test_a_forgotten_chat_does_not_keep_another_out(memory, tmp_path):
    load(memory, whatsapp(tmp_path, lines(6)))
    forget(memory, conversations=["Crew"])
    busy = [(time, who, f"other {text}") for time, who, text in lines(40, step=timedelta(minutes=1))]
    assert load(memory, whatsapp(tmp_path, busy, "Work")).added == 40
    assert load(memory, whatsapp(tmp_path, lines(6), "Renamed")).added == 0


def test_a_forgotten_person_does_not_come_back_nor_is_asked_about(memory, tmp_path):
    export = whatsapp(tmp_path, lines(8, authors=("Ottoline", "Ben")))
    load(memory, export)
    forget(memory, people=["Ottoline"])
    assert left_out(memory.imports.run(export)) == 4
    assert copies(memory, "Ottoline") == []


def test_a_chat_that_is_named_after_a_forgotten_person_loses_its_name(memory, tmp_path):
    export = whatsapp(tmp_path, lines(8, authors=("Ottoline", "Ben")), "Ottoline")
    load(memory, export)
    forget(memory, people=["Ottoline"])
    assert copies(memory, "Ottoline") == []
    assert memory.imports.run(export).known == 4
    assert copies(memory, "Ottoline") == []


@pytest.mark.parametrize(("folder", "title"), [("exports", SECRET), (SECRET, "Crew")])
def test_a_forgotten_path_is_not_stored_again(memory, tmp_path, folder, title):
    load(memory, whatsapp(tmp_path / folder, lines(6), title))
    forget(memory, matching=SECRET)
    for length, added in ((6, 0), (8, 2), (8, 0)):
        assert load(memory, whatsapp(tmp_path / folder, lines(length), title)).added == added
        assert copies(memory) == []


def test_a_blocked_senders_turn_does_not_use_up_a_marker(memory, tmp_path):
    chat = [*lines(3), (START + timedelta(hours=1), "Eve", "spam"), (START + timedelta(hours=1), "Ana", SENTENCE)]
    memory.imports.run(whatsapp(tmp_path, chat), unlinked=True, block=["Eve"])
    forget(memory, matching=SECRET)
    assert load(memory, whatsapp(tmp_path, chat)).added == 0


def test_an_earlier_export_of_quoths_own_brings_nothing_back(memory, tmp_path):
    load(memory, whatsapp(tmp_path, [*lines(2), (START + timedelta(hours=1), "Ana", SENTENCE)]))
    memory.agent().record("live", SENTENCE, id="1")
    memory.agent().record("live", SENTENCE)
    export = native(tmp_path / "all.jsonl", *memory.export())
    forget(memory, matching=SECRET)
    assert left_out(load(memory, export)) == 3
    assert copies(memory) == []


@pytest.mark.parametrize("host", HOSTS)
@pytest.mark.parametrize("whole", [False, True])
def test_capturing_again(memory, tmp_path, host, whole):
    live, capture = Live(host, tmp_path), memory.capture()

    def say(prompt, reply):
        live.say(prompt, reply, timestamp=f"2026-03-05T14:02:{live.turns:02}.500Z")
        capture.take(live.sighting())

    say("hello there", "hi")
    say(SENTENCE, f"{SECRET} it is")
    forget(memory, **{"conversations": [live.session]} if whole else {"matching": SECRET})
    say("what next?", "the ferry")
    assert copies(memory) == []
    say(SENTENCE, "again")
    load(memory, live.path)
    assert texts(memory) == ["hello there", "hi"] * (not whole) + ["what next?", "the ferry", SENTENCE, "again"]


def test_a_fork_does_not_bring_back_shared_history(memory, tmp_path):
    history = [("u1", SENTENCE), ("u2", "Noted")]
    load(memory, claude_code(tmp_path / "a.jsonl", "a", history))
    forget(memory, conversations=["a"])
    load(memory, claude_code(tmp_path / "b.jsonl", "b", [*history, ("u3", "Go on")]))
    assert texts(memory) == ["Go on"]


def test_a_forgotten_title_stays_away(memory, tmp_path):
    records = [{"id": str(n), "text": f"line {n}", "title": f"About {SECRET}"} for n in range(3)]
    load(memory, native(tmp_path / "chat.jsonl", *records[:2]))
    assert forget(memory, matching=SECRET).counts == {"titles": 1}
    assert load(memory, native(tmp_path / "chat.jsonl", *records)).added == 1
    assert copies(memory) == []


def test_a_live_turn_is_not_delivered_or_quoted_again(memory):
    agent = memory.agent()
    agent.record("group", "retracted before", id="0", author_id="ana")
    agent.retract("group", "0")
    agent.record("group", SENTENCE, id="1", author_id="ana")
    forget(memory, conversations=["group"])
    agent.record("group", "retracted before", id="0", author_id="ana")
    agent.record("group", SENTENCE, id="1", author_id="ana")
    agent.record("group", "really?", id="2", author_id="ben", reply_to="1", quoted=Quoted(text=SENTENCE))
    assert (texts(memory), copies(memory)) == (["really?"], [])


@pytest.mark.sqlite_only
@pytest.mark.parametrize("source", ["whatsapp", "linkedin", "email", *HOSTS])
def test_what_remains_is_the_same_whatever_the_words_were(tmp_path, source):
    def remains(words):
        folder = tmp_path / str(len(words))
        if source == "whatsapp":
            path = whatsapp(folder, [(START, "Ana", words)])
        elif source == "email":
            path = a.write(folder / "m.eml", f"From: a@x.org\nTo: b@x.org\nDate: 5 Mar 2024 10:00 +0000\n\n{words}\n")
        elif source == "linkedin":
            head = "CONVERSATION ID,CONVERSATION TITLE,FROM,SENDER PROFILE URL,TO,DATE,SUBJECT,CONTENT,FOLDER"
            path = a.write(folder / "messages.csv", f"{head}\nc1,,Ana,,Ben,2024-03-05 10:00:00 UTC,,{words},INBOX\n")
        else:
            (live := Live(source, folder)).say(words)
            path = live.path
        with Memory(folder / "home") as memory:
            assert memory.imports.run(path, unlinked=True, source=source).added == 1
            forget(memory, matching=words)
            # All but the refs, which are random.
            places = [(*row[2:6], *row[7:10]) for row in rows(memory, "forgotten_places")]
            return rows(memory, "forgotten_ids"), places, rows(memory, "imports"), rows(memory, "conversations")

    assert remains("one secret") == remains("quite another secret")
