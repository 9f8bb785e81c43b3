"""A clock that jumps, either way, and is then put right. What came later still counts as later."""

from datetime import UTC, datetime, timedelta

import pytest
import time_machine
from support.hosts import Live

from faults import facts
from faults.works import Accepting
from quoth import Attachment

YEAR = timedelta(days=365)
both_ways = pytest.mark.parametrize("jump", [YEAR, -YEAR], ids=["ahead", "back"])


def wrong_by(jump):
    return time_machine.travel(datetime.now(UTC) + jump)


def through(jump):
    """Three steps: before the jump, while the clock is wrong, and after."""
    yield "before"
    with wrong_by(jump):
        yield "during"
    yield "after"


@both_ways
def test_turns_keep_their_order_and_are_found(memory, jump):
    bot = memory.agent()
    for step in through(jump):
        bot.record("group", f"said {step}", id=step)
        bot.record("other", f"edited {step}", id="edited")
        memory.indexes.update()
        assert {hit.text for hit in bot.search(step)} == {f"said {step}", f"edited {step}"}
    assert [each["text"] for each in memory.export()] == ["said before", "said during", "said after", "edited after"]
    assert facts.checked(memory) == []


@both_ways
def test_the_last_caption_preference_and_handoff_hold(memory, jump):
    bot = memory.agent()
    (ref,) = bot.record("group", attachments=[Attachment("kiln.png", "image/png", 9)]).refs
    bot.profile.add("tone", "At first", category="communication")
    for step in through(jump):
        assert memory.caption(ref, step).text == step
        bot.profile.update("tone", step)
        assert bot.profile.get("tone").value == step and 0 <= bot.profile.get("tone").confidence <= 1
        bot.handoffs.write(settled=[step], project="tides")
        assert bot.handoffs.latest("tides").settled[0].text == step


@both_ways
def test_a_member_comes_back_and_takes_a_new_name(memory, jump):
    bot = memory.agent()
    bot.members.join("group", "ana")
    for step in through(jump):
        bot.record("group", f"said {step}", author_id="ana", author_name=f"Ana {step}")
        assert [member.name for member in bot.members.list("group")] == [f"Ana {step}"]
        assert {each["author"] for each in memory.export()} >= {f"Ana {step}"}
        bot.members.leave("group", "ana")


@both_ways
def test_accepting_and_undoing_go_on(memory, tmp_path, jump):
    work = Accepting(tmp_path, seed=1)
    work.prepare(memory)
    with wrong_by(jump):
        work.do(memory, lambda *_: None, set())
    assert memory.vault().undo().what == "Undo: Merge" and facts.checked(memory) == []


@both_ways
def test_a_capture_that_was_cut_short_is_finished(memory, tmp_path, jump):
    live, capture = Live("claude-code", tmp_path), memory.capture()
    live.say("Is it high tide?", "At noon.")
    with wrong_by(jump):
        capture.live_conversations.note(live.state())
    assert len(capture.unfinished(quiet_only=True)) == 1


def test_an_exclusion_that_ends_in_the_future_is_listed_and_can_be_ended(memory, tmp_path):
    live, capture = Live("claude-code", tmp_path), memory.capture()
    capture.exclusions.exclude(project="tides")
    with wrong_by(YEAR):
        capture.exclusions.include(project="tides")
    assert [each.name for each in capture.exclusions.list()] == ["tides"]
    capture.exclusions.include(project="tides")
    live.say("Is it high tide?", timestamp=datetime.now(UTC).isoformat())
    assert capture.take(live.state()).added == 1 and capture.exclusions.list() == []


def test_what_was_excluded_stays_out_when_the_clock_goes_back(memory, tmp_path):
    live, capture = Live("claude-code", tmp_path), memory.capture()
    capture.exclusions.exclude(project="tides")
    with wrong_by(-YEAR):
        live.say("A secret.", timestamp=datetime.now(UTC).isoformat())
        capture.live_conversations.note(live.state())
        capture.exclusions.include(project="tides")
    live.say("In the open.", timestamp=datetime.now(UTC).isoformat())
    memory.imports.run(live.path)
    assert facts.messages(memory) == [facts.said("In the open.")]
