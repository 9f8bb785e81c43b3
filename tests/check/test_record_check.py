from datetime import timedelta

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from support.exports import START, native, numbered
from support.groups import ANA, BEN

from quoth import Memory
from quoth.admin.check import MOST_NAMED
from quoth.store import migrations

M3 = "WHERE source_id = 'm3'"
DERIVED = [
    ("UPDATE conversations SET records = 5 WHERE id = 1", "counter", "has a count"),
    ("UPDATE sessions SET last_time = 1 WHERE id = 1", "counter", "has a session"),
    ("DELETE FROM participants WHERE space_id = 1", "counter", "has an author"),
    ("INSERT INTO blocks VALUES (900, 1, 1)", "block", "is empty"),
    (f"UPDATE messages SET block_id = 2 {M3}", "block", "overlap"),
    ("INSERT INTO sessions (id, space_id, conversation_id, ref) VALUES (900, 1, 1, 's0000000000')", "session", "empty"),
    ("UPDATE blocks SET session_id = 1 WHERE session_id = 2", "session", "gaps"),
    ("UPDATE spaces SET feed_head = 1 WHERE id = 1", "feed", "counter"),
    ("DELETE FROM feed WHERE space_id = 1 AND seq = 2", "feed", "gap"),
    ("UPDATE feed SET block_id = 2 WHERE block_id = 1", "feed", "never announced"),
]
LOST = [
    (f"UPDATE messages SET handle_id = 900 {M3}", "foreign_key", "no row of handles"),
    (f"UPDATE messages SET space_id = 2 {M3}", "foreign_key", "no row of conversations in its space"),
    ("DELETE FROM blocks WHERE id = 2", "foreign_key", "no row of blocks"),
    (f"UPDATE messages SET block_id = (SELECT max(id) FROM blocks WHERE space_id = 1) {M3}", "session", "another"),
    (f"UPDATE messages SET position = position + 4096 {M3}", "block", "one position"),
    (f"UPDATE messages SET ref = 'x' {M3}", "ref", "'x'"),
    ("INSERT INTO redirects SELECT 's0000000000', 2, ref FROM sessions WHERE id = 1", "ref", "redirects"),
    ("UPDATE proposal_evidence SET quote = 'sell the ferry'", "evidence", "quotes words"),
    ("UPDATE proposals SET last_evidence_id = NULL", "evidence", "last piece"),
    ("INSERT INTO tasks VALUES (1, 1, 'k0000000000', NULL)", "evidence", "not accepted"),
    (
        "UPDATE proposals SET status = 'rejected'; INSERT INTO intents VALUES (1, 1, '', '', '', 1)",
        "evidence",
        "journal",
    ),
    ("INSERT INTO chunks VALUES (900, 1, '', '', NULL, NULL)", "evidence", "no message"),
]


def names(differences, kind, words):
    return any((each["part"], each["kind"]) == ("record", kind) and words in each["detail"] for each in differences)


def test_a_home_that_is_not_there_agrees_and_is_not_made(quoth, home):
    assert "agree" in quoth("check").out and "agree" in quoth("check", "--repair").out
    assert "no space 'wrok'" in quoth("check", "--space", "wrok", status=2).err
    assert not home.exists()


@pytest.mark.parametrize(("spoiling", "kind", "words"), DERIVED)
def test_what_the_record_derives_is_named_and_mended(checked, quoth, spoiling, kind, words):
    records = quoth.records()
    checked.sql(spoiling)
    assert names(checked.differences(), kind, words)
    assert checked.is_mended() and quoth.records() == records


@pytest.mark.parametrize(("spoiling", "kind", "words"), LOST)
def test_what_cannot_be_derived_is_named_and_left(checked, spoiling, kind, words):
    checked.sql(spoiling)
    assert names(checked.differences(), kind, words) and checked.cannot_be_mended()


def test_a_block_has_a_limit(unfilled, quoth, tmp_path):
    quoth("import", native(tmp_path / "long.jsonl", *numbered(range(129))))
    unfilled.sql("UPDATE messages SET block_id = 1")
    assert names(unfilled.differences(), "block", "more than 128")


def test_a_space_is_checked_and_repaired_alone(checked, quoth):
    checked.sql("UPDATE conversations SET records = 9 WHERE space_id = 2")
    assert checked.agrees("--space", "default") == []
    assert quoth.json("check", "--repair", "--space", "default")["repaired"] == []
    assert checked.kinds("--space", "Work") == checked.kinds() == {("Work", "record", "counter")}
    assert quoth("check", status=1).out.endswith("its messages.\n  Run `quoth check --repair`.\n")
    assert quoth("check", "--repair").out.startswith("Repaired: Work, record: The conversation c")


def test_many_of_a_kind_are_counted(checked):
    checked.sql("UPDATE messages SET import_id = 900 WHERE conversation_id = 1")
    details = [each["detail"] for each in checked.differences()]
    assert len(details) == MOST_NAMED + 1 and details[-1] == f"{73 - MOST_NAMED} more of this kind."


def test_an_older_format_is_reported_and_only_a_repair_upgrades_it(checked, quoth, monkeypatch):
    monkeypatch.setattr(migrations, "MIGRATIONS", (*migrations.MIGRATIONS, ("CREATE TABLE extra (a TEXT)",)))
    assert checked.kinds() == checked.kinds() == {(None, "record", "older_format")}
    assert checked.is_mended()


def test_a_message_that_closes_a_gap_past_untimed_ones_joins_the_sessions(memory, tmp_path):
    hours = {0: 0, 1: None, 2: 6, 3: None, 4: 12}
    for ids in ([1, 3, 4], [0, 1], [1, 2, 3]):
        times = {id: None if hours[id] is None else f"{START + timedelta(hours=hours[id])}Z" for id in ids}
        turns = ({"id": str(id), "text": f"turn {id}", "time": time} for id, time in times.items())
        memory.imports.run(native(tmp_path / "part.jsonl", *turns))
    assert len(memory.sessions.list()) == 1 and memory.check().agrees


TURNS = st.tuples(st.integers(0, 5), st.none() | st.integers(0, 40), st.sampled_from([ANA, BEN]))
STEPS = TURNS | st.integers(0, 5) | st.lists(st.tuples(st.integers(0, 12), st.booleans()), min_size=1, max_size=6)


def test_whatever_order_messages_come_and_go_in_is_no_fault(home, tmp_path_factory):
    spaces = (f"s{number}" for number in range(10**6))

    @settings(max_examples=10, phases=[Phase.generate])
    @given(st.lists(STEPS, min_size=4, max_size=12))
    def run(steps):
        space = next(spaces)
        bot = memory.agent(space)
        bot.record("live", "hello", **ANA)
        for step in steps:
            match step:
                case int(id):
                    bot.retract("live", str(id))
                case tuple((id, hour, author)):
                    time = None if hour is None else f"{START + timedelta(hours=hour)}Z"
                    bot.record("live", f"at {hour}", id=str(id), time=time, **author)
                case _:
                    turns = [numbered([n], timedelta(hours=3) if timed else None)[0] for n, timed in dict(step).items()]
                    memory.imports.run(native(tmp_path_factory.mktemp("in") / "a.jsonl", *turns), space=space)
        assert memory.check(space=space).differences == ()

    with Memory(home) as memory:
        run()
