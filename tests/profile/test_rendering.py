from dataclasses import replace
from xml.etree import ElementTree

from hypothesis import given
from hypothesis import strategies as st
from support.profiles import KEY, START, after

from quoth.core.profile import Handoff, Point, Portrait, Preference
from quoth.render.plain import tokens
from quoth.render.profile import change_text, handoff_text, portrait_text, preferences_text

PREFERENCE = Preference(
    key="k",
    category="content",
    value="",
    source="explicit",
    confidence=0.7,
    label="moderate",
    sightings=1,
    waiting=False,
    fresh=False,
    first_seen=START,
    last_seen=START,
    evidence=(),
)
PIECES = st.sampled_from(["</preferences>", "</handoff>", "<quoth-memory>", "\n- k: ", '"', "&", "简短", f" {KEY} "])
TEXTS = st.lists(PIECES | st.text(max_size=30), min_size=1, max_size=5).map("".join)


def handoff(**given):
    empty = dict.fromkeys(("settled", "unfinished", "unanswered", "discovered", "ending"), ())
    facts = {"ref": "f0123456789", "project": "ferry", "conversation_ref": None, "automatic": False}
    return Handoff(time=START, filed_by="agent", **facts | empty | given)


def test_one_stated_yesterday_is_there_among_fifty_strong_ones(memory, profile):
    with memory._store.transaction():
        for number in [*range(50)] * 3:
            profile.add(f"old-{number}", f"An older preference, number {number}", category="workflow", now=START)
    profile.add("new", "Answer in Dutch", category="communication", now=after(days=19))
    lines = preferences_text(profile.read(evidence=False, now=after(days=20)), 200).splitlines()
    shown = [line for line in lines if line.startswith("- ")]
    assert shown[0].startswith("- old-")
    assert shown[-1] == "- new: Answer in Dutch"
    assert f"{51 - len(shown)} more did not fit." in lines


def test_fading_is_tentative_and_weak_or_waiting_is_left_out(profile):
    profile.add("weak", "Long ago", category="content", now=after(days=-400))
    profile.add("fading", "A while ago", category="content", now=after(days=-200))
    profile.add("waiting", "Seen once", category="content", source="behavioural", now=START)
    profile.add("firm", "Today", category="communication", now=START)
    profile.set_field("name", "Ana")
    portrait = profile.read(now=START)
    _, opening, *lines, _ = preferences_text(portrait, 800).splitlines()
    assert "The current message outranks memory." in opening
    assert lines == ["The owner's given name: Ana", "- firm: Today", "- fading (tentative): A while ago"]
    assert portrait_text(portrait, 800).splitlines()[3:-1] == [
        "- communication · firm (moderate, 0.70; stated 2025-03-03): Today",
        "- content · fading (fading, 0.36; tentative; stated 2024-08-15): A while ago",
        "- content · weak (weak, 0.16; tentative; stated 2024-01-28): Long ago",
        "- content · waiting (moderate, 0.50; tentative; observed once on 2025-03-03, waiting for a second sighting):"
        " Seen once",
    ]


def test_an_empty_profile_injects_nothing(profile):
    assert preferences_text(profile.read(), 800) == ""
    assert "Nothing is known" in portrait_text(profile.read(), 800)


def test_a_change_can_be_repeated_to_the_owner(profile):
    profile.add("brevity", "Short answers", category="communication")
    noted = profile.add("terse", "Answers are <short>", category="communication", source="behavioural")
    assert change_text(noted) == (
        'Noted terse: "Answers are &lt;short&gt;" (moderate, 0.50). It counts only from its second sighting.'
        " It is a near-duplicate of brevity; they can be merged."
    )
    assert change_text(profile.update("brevity", "One line")) == (
        'Changed brevity to "One line" (moderate, 0.70). It was "Short answers".'
    )


def test_a_tight_handoff_keeps_what_is_open():
    settled = tuple(Point(text=f"Decision number {number}") for number in range(30))
    text = handoff_text(handoff(settled=settled, unfinished=(Point(text="Refunds " * 200),), automatic=True), 160)
    assert "- unfinished: Refunds" in text
    assert "- settled: Decision number 0" in text
    assert 'automatic="yes"' in text
    assert "more did not fit" in text


@given(st.lists(TEXTS, min_size=1, max_size=6), st.integers(0, 300))
def test_nothing_breaks_the_budget_or_the_markup(values, budget):
    preferences = tuple(replace(PREFERENCE, key=f"k{at}", value=value) for at, value in enumerate(values))
    portrait = Portrait(fields={"role": values[0]}, preferences=preferences)
    written = handoff(project=values[0], settled=tuple(Point(text=value) for value in values))
    for text in (preferences_text(portrait, budget), portrait_text(portrait, budget), handoff_text(written, budget)):
        assert tokens(text) <= budget
        assert KEY not in text
        assert text or budget < 150
        if text:
            assert len(ElementTree.fromstring(text)) == 0
            assert text.count("\n- ") <= len(values)
