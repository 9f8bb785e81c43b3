"""What was forgotten does not come back, and nothing else is kept out."""

import json
import re
import shutil
import time
from collections import Counter
from datetime import timedelta

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from support import assistants as a
from support.erasure import SECRET, SENTENCE, copies, forget, ref_of, rows, texts
from support.exports import START, claude_code, lines, native, whatsapp
from support.hosts import HOSTS, Live
from support.sources import CASES

from quoth import Memory, Quoted
from quoth.chats.live_conversations import LiveConversation
from quoth.cli.app import run
from quoth.ingest import stand_ins
from quoth.ingest.markers.keys import name_key
from quoth.ingest.markers.runs import sketch
from quoth.store.markers import MarkerTable
from quoth.store.schema import tables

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
        capture.take(live.state())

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


@pytest.mark.parametrize("host", ["codex", "cursor"])
def test_the_turns_after_a_forgotten_one_are_known_without_their_made_ids(memory, tmp_path, host):
    live, capture = Live(host, tmp_path), memory.capture()
    said = ["hello there", "hi", SENTENCE, "ok", "what next?", "ok", "thanks"]
    for number, text in enumerate(said):
        role = ("user", "assistant")[number % 2]
        live.add([live.record(role, text, timestamp=f"2026-03-05T14:02:{number:02}.500Z")])
        capture.take(live.state())
        if text == SENTENCE:
            forget(memory, matching=SECRET)
    forget(memory, matching="hello")
    kept = list(memory.export())
    assert [record["text"] for record in kept] == ["hi", *said[3:]]
    capture.take(live.state())
    assert load(memory, live.path).added == 0
    assert list(memory.export()) == kept
    assert memory.imports.run(live.path, include_forgotten=True).added == 2
    assert memory.imports.run(live.path, project="read again").added == 0
    assert texts(memory) == said


@pytest.mark.parametrize("is_retimed", [False, True])
def test_a_fork_of_codex_shares_the_turns_after_a_forgotten_one(memory, tmp_path, is_retimed):
    def history(hour):
        said = [("user", SENTENCE), ("assistant", "Noted, and kept safe")]
        return [a.codex_event(*each) | {"timestamp": f"2026-03-05T{hour}:02:0{n}Z"} for n, each in enumerate(said)]

    load(memory, a.write(tmp_path / "rollout-a.jsonl", [a.codex_session("a"), *history(14)]))
    forget(memory, matching=SECRET)
    fork = [a.codex_session("b", forked_from_id="a"), a.codex_session("a"), *history(14 + is_retimed)]
    fork.append(a.codex_event("user", "Go on") | {"timestamp": "2026-03-05T16:00:00Z"})
    load(memory, a.write(tmp_path / "rollout-b.jsonl", fork))
    assert texts(memory) == ["Noted, and kept safe", "Go on"]


def test_a_fingerprint_leaves_hundreds_of_pins_open_however_often_one_was_said():
    def remains(pin):
        said = [pin, f"PIN:{pin}.", f"it is {pin[:2]} {pin[2:]}", "-".join(pin)]
        return *map(sketch, said), name_key(f"About {pin}")

    assert min(Counter(remains(f"{pin:04}") for pin in range(10_000)).values()) > 500


@pytest.mark.sqlite_only
@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize("source", ["whatsapp", "plain", "linkedin", "email", *HOSTS])
def test_nothing_stored_or_exported_tells_two_such_pins_apart(tmp_path, monkeypatch, source, whole):
    monkeypatch.setattr(MarkerTable, "salt", lambda *_: 7)

    def write(folder, said):
        if source == "whatsapp":
            return whatsapp(folder, [(when, who, text) for (when, who, _), text in zip(lines(9), said, strict=False)])
        if source == "plain":
            return a.write(folder / "c.txt", "".join(f"User: {text}\n\nAssistant: ok\n\n" for text in said))
        if source == "email":
            head = "From a@x.org Tue Mar  5 10:00:00 2024\nFrom: a@x.org\nTo: b@x.org\nSubject: Hi\nDate: 5 Mar 2024"
            return a.write(folder / "m.mbox", "".join(f"{head} 10:0{n} +0000\n\n{t}\n\n" for n, t in enumerate(said)))
        if source == "linkedin":
            head = "CONVERSATION ID,CONVERSATION TITLE,FROM,SENDER PROFILE URL,TO,DATE,SUBJECT,CONTENT,FOLDER\n"
            rows = (f"c1,,Ana,,Ben,2024-03-05 10:0{n}:00 UTC,,{text},INBOX\n" for n, text in enumerate(said))
            return a.write(folder / "messages.csv", head + "".join(rows))
        live = Live(source, folder)
        for text in said:
            live.say(text, "ok")
        return live.path

    def remains(pin):
        """Every value, after a forget and the same import or capture again."""
        shutil.rmtree(folder := tmp_path / "trial", ignore_errors=True)
        path = write(folder, ["hello", f"my pin is {pin}", "thanks", "good night"])
        monkeypatch.setattr(stand_ins, "_KEY", str(time.time()))  # As in another process.
        with Memory(folder / "home") as memory:
            memory.imports.run(path, unlinked=True, source=source)
            forget(memory, **{"everything": True} if whole else {"matching": pin})
            memory.imports.run(path, unlinked=True, source=source)
            if source in stand_ins.SOURCES:
                memory.capture().take(LiveConversation(source, "stop", a.SESSION, str(path), str(folder), time.time()))
            stored = [rows(memory, table.name) for table in tables()]
            return set(re.findall(r"\w{5,}", repr([stored, list(memory.export())])))

    # What two trials with one PIN share is neither random nor the time of the trial.
    one, other, again = map(remains, ["4821", "7350", "4821"])
    assert one & again <= other
