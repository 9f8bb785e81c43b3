from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.profiles import KEY, START, after

from quoth import InvalidInput, Memory, NotFound
from quoth.derived.profile import confidence


def add(profile, key="brevity", value="Keep answers short", **details):
    return profile.add(key, value, **{"category": "communication", "now": START} | details)


def test_a_stated_preference_starts_higher_than_an_observed_one(profile):
    stated, observed = add(profile), add(profile, "tabs", "Indents with tabs", source="behavioral")
    assert (stated.outcome, stated.preference.confidence, stated.preference.waiting) == ("saved", 0.7, False)
    assert (observed.outcome, observed.preference.confidence, observed.preference.waiting) == ("waiting", 0.5, True)


def test_an_observed_preference_counts_from_its_second_sighting(profile, talk):
    first, _, second = talk("a", "Shorter.", "Right.", "Shorter again.")
    add(profile, source="behavioural", evidence=first.ref)
    repeated = add(profile, source="behavioural", evidence=[first.ref, first.conversation_ref])
    assert (repeated.outcome, repeated.preference.waiting) == ("unchanged", True)
    seen = profile.reinforce("brevity", evidence=second.ref, now=START)
    assert (seen.outcome, seen.preference.waiting, seen.preference.confidence) == ("saved", False, 0.667)
    assert [each.message_ref for each in seen.preference.evidence] == [first.ref, second.ref]


def test_the_same_words_reinforce_and_other_words_are_refused(profile):
    add(profile, "reply_length")
    again = add(profile, "Reply-Length", "keep answers short.")
    assert (again.outcome, again.preference.key, again.preference.label) == ("reinforced", "reply_length", "strong")
    with pytest.raises(InvalidInput, match="already says 'Keep answers short'"):
        add(profile, "reply_length", "Go into detail")


def test_update_keeps_the_confidence_of_its_day(profile):
    add(profile)
    change = profile.update("brevity", "One paragraph at most", category="content", now=after(days=210))
    assert (change.previous_value, change.preference.category) == ("Keep answers short", "content")
    assert profile.get("brevity", now=after(days=240)).confidence == change.preference.confidence == 0.35


def test_behaviour_cannot_reword_a_statement(profile):
    add(profile)
    with pytest.raises(InvalidInput, match="stated brevity outright"):
        profile.update("brevity", "Long answers", source="behavioural")
    assert profile.get("brevity").value == "Keep answers short"


def test_contradict_takes_three_tenths_off_down_to_nothing(profile):
    add(profile)
    add(profile)
    lowered = [profile.contradict("brevity", now=START).preference for _ in range(3)]
    assert [(each.confidence, each.label) for each in lowered] == [(0.5, "moderate"), (0.2, "weak"), (0, "weak")]
    assert add(profile).preference.confidence == 0.7


def test_contradict_does_not_restart_the_grace_period(profile, talk):
    (message,) = talk("a", "No, in full this time.")
    add(profile)
    assert profile.contradict("brevity", evidence=message.ref, now=after(days=210)).preference.confidence == 0.05
    assert profile.contradict("brevity", evidence=message.ref, now=after(days=210)).outcome == "unchanged"
    assert profile.get("brevity", now=after(days=390)).confidence == 0.025


@pytest.mark.parametrize(
    ("days", "level", "label"),
    [(-5, 0.7, "moderate"), (30, 0.7, "moderate"), (210, 0.35, "fading"), (390, 0.175, "weak"), (10**6, 0, "weak")],
)
def test_decay_is_computed_on_reading(profile, days, level, label):
    add(profile)
    (found,) = profile.read(now=after(days=days)).preferences
    assert (found.confidence, found.label) == (level, label)
    assert profile.get("brevity", now=START).confidence == 0.7


@given(st.lists(st.tuples(st.sampled_from(["reinforce", "update", "contradict"]), st.integers(-(10**3), 10**6))))
def test_confidence_stays_in_range_whatever_the_clock_does(steps):
    held = confidence.new("k", "content", "v", "behavioural", 0)
    for step, days in steps:
        now = days * 86_400 * 10**6
        before = confidence.current(held, now)
        if step == "reinforce":
            held = confidence.reinforced(held, "behavioural", now)
            assert before <= confidence.current(held, now) <= 1
        elif step == "update":
            held = confidence.updated(held, "w", "explicit", now)
            assert confidence.current(held, now) == before
        else:
            held = confidence.contradicted(held, now)
            assert confidence.current(held, now) == pytest.approx(max(before - 0.3, 0))


def test_merge_joins_evidence_and_keeps_the_best_confidence(profile, talk):
    first, second = talk("a", "Be brief.", "I will.")
    add(profile, source="behavioural", evidence=first.ref, now=after(days=1))
    add(profile, "terse", "Be brief", evidence=second.ref)
    add(profile, "curt", "No padding", source="behavioural", evidence=first.ref)
    with pytest.raises(NotFound):
        profile.merge("brevity", "terse", "missing")
    with pytest.raises(InvalidInput, match="at least one other"):
        profile.merge("brevity", "BREVITY")
    assert profile.merge("brevity", "terse", "curt", now=after(days=2)).merged == ("terse", "curt")
    (kept,) = profile.read(now=after(days=2)).preferences
    assert (kept.value, kept.source, kept.confidence, kept.sightings) == ("Keep answers short", "explicit", 0.7, 2)
    assert [each.message_ref for each in kept.evidence] == [second.ref, first.ref, first.ref]


def test_forgetting_deletes_the_evidence_too(profile):
    add(profile)
    assert profile.forget("brevity").preference.value == "Keep answers short"
    assert profile.read().preferences == ()
    assert len(add(profile).preference.evidence) == 1


@pytest.mark.parametrize(
    ("first", "second", "alike"),
    [
        ("Keep answers short", "I prefer short answers", True),
        ("Use tabs for indentation", "Indent with tabs", True),
        ("No emojis", "Never use an emoji", True),
        ("回答请尽量简短", "回答尽量简短一些", True),
        ("Keep answers short", "Keep commits small", False),
        ("Always use pytest", "Always use pnpm", False),
        ("No meetings on Friday", "Meetings need an agenda", False),
    ],
)
def test_a_near_duplicate_is_pointed_out(profile, first, second, alike):
    add(profile, "one", first)
    assert add(profile, "two", second).similar == ("one",) * alike


def test_evidence_is_refused_outside_the_space_and_for_sessions(memory, profile, talk):
    (foreign,) = talk("theirs", "Hello.", space="work")
    (own,) = talk("ours", "Hello there.")
    for ref in (foreign.ref, foreign.conversation_ref, "theirs", own.session_ref):
        with pytest.raises(NotFound):
            add(profile, evidence=[own.ref, ref])
    assert profile.read().preferences == ()
    assert add(profile, evidence="ours").preference.evidence[0].conversation_ref == own.conversation_ref
    assert memory.agent("work").profile.read().preferences == ()


def test_evidence_with_only_a_project_finds_its_conversation_once_captured(memory, profile, talk):
    assert add(profile, project="Ferry", now=after(seconds=30)).preference.evidence[0].conversation_ref is None
    talk("elsewhere", "Hello.", "Hi.", project="garden")
    asked, _ = talk("a", "Keep answers short.", "Saved.")
    assert profile.get("brevity").evidence[0].conversation_ref == asked.conversation_ref


def test_evidence_in_the_trash_is_not_named(memory, profile, talk):
    (message,) = talk("a", "Keep answers short.")
    add(profile, evidence=message.ref)
    memory.conversations.trash("a")
    (evidence,) = profile.get("brevity").evidence
    assert (evidence.conversation_ref, evidence.message_ref) == (None, None)


@pytest.mark.parametrize(
    "wrong",
    [
        {"value": f"Use {KEY} for the API"},
        {"key": KEY},
        {"key": "db-password", "value": "hunter2"},
        {"value": " \n"},
        {"value": "long " * 200},
        {"key": "<b>"},
        {"key": "--"},
        {"category": "food"},
        {"source": "guessed"},
        {"evidence": "m0000000000"},
    ],
)
def test_a_refusal_writes_nothing_and_repeats_no_secret(profile, home, wrong):
    with pytest.raises((InvalidInput, NotFound)) as raised:
        add(profile, **wrong)
    assert KEY not in str(raised.value)
    assert not home.exists()


def test_every_way_to_a_value_refuses_a_secret(profile):
    add(profile)
    add(profile, "other")
    for change in (
        lambda: profile.update("brevity", KEY),
        lambda: profile.merge("brevity", "other", value=KEY),
        lambda: profile.set_field("role", KEY),
    ):
        with pytest.raises(InvalidInput, match="secret"):
            change()
    assert [each.value for each in profile.read().preferences] == ["Keep answers short"] * 2


def test_any_text_round_trips(profile):
    value = "nul \0, half \ud800, कृपया छोटा"
    add(profile, "उत्तर", value)
    assert profile.get("उत्तर").value == value


def test_concurrent_changes_lose_nothing(home, profile):
    def work(number):
        with Memory(home) as own:
            for _ in range(5):
                add(own.agent().profile)
            add(own.agent().profile, f"own-{number}")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    shared = profile.get("brevity")
    assert (shared.sightings, len(shared.evidence), len(profile.read().preferences)) == (20, 20, 5)


@pytest.mark.parametrize(
    ("name", "given", "stored"),
    [
        ("time-zone", "america/new york", ("timezone", "America/New_York")),
        ("timezone", "-05:00", ("timezone", "-05:00")),
        ("locale", "pt_br.UTF-8", ("locale", "pt-BR")),
        ("locale", "ZH-hant-tw", ("locale", "zh-Hant-TW")),
        ("given name", " Ana ", ("given_name", "Ana")),
    ],
)
def test_fields_are_set_and_cleared(profile, name, given, stored):
    assert profile.set_field(name, given) == stored
    assert profile.read().fields == dict([stored])
    profile.clear_field(name)
    assert profile.fields() == {}


@pytest.mark.parametrize(
    ("name", "value"), [("timezone", "Mars/Olympus"), ("timezone", "+99:00"), ("locale", "English"), ("age", "40")]
)
def test_wrong_fields_are_refused(profile, home, name, value):
    with pytest.raises(InvalidInput, match="Use "):
        profile.set_field(name, value)
    assert not home.exists()
