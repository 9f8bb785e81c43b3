"""What the rules find, and what they leave out."""

from dataclasses import fields

import pytest
from hypothesis import given
from hypothesis import strategies as st

from quoth.core.records import Message
from quoth.derived.insights.entities import NameFinder
from quoth.derived.insights.rules import InsightRules

BLANK = {field.name: None for field in fields(Message)} | {"kind": "message", "meta": {}, "session_ref": "s1"}
PROMISE = "I'll send the contract by Friday."


def message(text, **more):
    return Message(**BLANK | {"ref": "m1", "text": text, "role": "human"} | more)


def found(text, known=(), **more):
    claims, _ = InsightRules(NameFinder(known)).read(message(text, **more))
    return [tuple(filter(None, (each.kind, each.subject, each.text, each.object, each.due))) for each in claims]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (PROMISE, ("task", "Send the contract by Friday", "by Friday")),
        ("Sure, I’ll book the ferry", ("task", "Book the ferry")),
        (
            "Good point. I will fix the login bug tomorrow. Anything else?",
            ("task", "Fix the login bug tomorrow", "tomorrow"),
        ),
        ("I will cook on Saturday.", ("task", "Cook on Saturday", "on Saturday")),
        ("I'll mow the lawn tomorrow", ("task", "Mow the lawn tomorrow", "tomorrow")),
        ("Tomorrow I'll fix the gate", ("task", "Fix the gate", "Tomorrow")),
        ("I need to renew my passport before 3 May.", ("task", "Renew my passport before 3 May", "before 3 May")),
        ("I'll send it by Monday", ("task", "Send it by Monday", "by Monday")),
        ("Ben to draft the budget by 12 March", ("task", "Ben to draft the budget by 12 March", "by 12 March")),
        ("Ben will call the plumber.", ("task", "Ben will call the plumber")),
        ("Please send me the slides by tomorrow", ("task", "Send me the slides by tomorrow", "by tomorrow")),
        ("Remind me to water the plants", ("task", "Water the plants")),
        ("TODO: rotate the keys", ("task", "Rotate the keys")),
        ("**Action:** Ana to order chairs", ("task", "Ana to order chairs")),
        ("Action items:\n- Order chairs\n- [x] Book the hall", ("task", "Order chairs")),
        ("We decided to use Postgres", ("decision", "We decided to use Postgres")),
        ("After the test, we decided not to use Mongo.", ("decision", "We decided not to use Mongo")),
        ("OK, let's go with the blue logo.", ("decision", "Let's go with the blue logo")),
        ("Decision: launch in June", ("decision", "Launch in June")),
        ("It was agreed that fees stay the same.", ("decision", "It was agreed that fees stay the same")),
        ("I prefer tabs", ("preference", "I prefer tabs")),
        ("btw i prefer tabs, not spaces", ("preference", "I prefer tabs, not spaces")),
        ("My favourite editor is Helix.", ("preference", "My favourite editor is Helix")),
        ("Ana works at Acme", ("relationship", "Ana", "works at", "Acme")),
        ("FYI Ana Ruiz works for Bank of Spain now.", ("relationship", "Ana Ruiz", "works for", "Bank of Spain")),
        ("I work at Acme.", ("relationship", "I", "works at", "Acme")),
        ("Émile is Ana's brother.", ("relationship", "Émile", "brother of", "Ana")),
        ("Lunch with my sister Carla was fun", ("relationship", "Carla", "sister of", "I")),
        ("I spoke to Dr. Okafor about the scan.", ("mention", "Dr. Okafor")),
    ],
)
def test_plain_cases(text, expected):
    assert found(text) == [expected]


@pytest.mark.parametrize(
    "text",
    [
        "Maybe I'll send the contract by Friday.",
        "If they sign, I'll send the contract by Friday.",
        "I'll try to send the contract by Friday.",
        "I think Ana works at Acme.",
        "Ana works at Acme?",
        "do you know, i prefer tabs or not",
        "I won't send the contract by Friday.",
        "I'll never send the contract by Friday.",
        "We haven't decided to use Postgres.",
        "I don't prefer tabs.",
        "Ana no longer works at Acme.",
        "Carla is not my sister Ana",
        "It works for Ubuntu.",
        "I love that idea!",
        "I'll reboot, brb",
        "I'll fix the gate, but today is bad",
        "Action items: none so far",
        f'Ben wrote "Fine. {PROMISE} Bye." and left',
        f"Ben said, {PROMISE}",
        f"Ben wrote:\n{PROMISE}",
        f"> {PROMISE}",
        f"```\n{PROMISE}\n```",
        "The string is `ok, I prefer tabs` there",
        "// TODO: rotate the keys",
        "# TODO: rotate the keys",
        "    I prefer tabs",
        "2024-03-05 10:00:01 INFO planner: we decided to use index_a",
        "Always use sudo",
        "I'll be on holiday next week",
        "action: that is the wrong driver",
        "yes, let's go with B",
        "I also like holding them.",
    ],
)
def test_left_out(text):
    assert found(text) == []


def test_what_is_said_to_or_by_an_assistant():
    assert found("Never use mocks in tests.", role="user") == [("preference", "Never use mocks in tests")]
    assert found(PROMISE, role="assistant") == found(PROMISE, kind="tool") == []
    assert found(f"Translate this into German:\n\n{PROMISE}", role="user") == []
    assert found("Filler. " * 200 + f"\n{PROMISE}\n" + "Filler. " * 200, role="user") == []


def test_role_play_lasts_for_its_session():
    rules = InsightRules(NameFinder([]))
    rules.read(message("Let's role play. You are a pirate.", role="user"))
    assert rules.read(message(PROMISE, role="user"))[0] == []
    assert len(rules.read(message(PROMISE, role="user", session_ref="s2"))[0]) == 1


def test_minutes_list_things_under_a_topic():
    assert found("Keep the fees as they are", meta={"topic": "Decisions"}) == [
        ("decision", "Keep the fees as they are")
    ]


def test_known_people():
    known = ["Ana Ruiz", "Will Stone", "Ben Ito", "Ben Roy"]
    assert found("Ana has the keys. Ask Ana Ruiz.", known) == [("mention", "Ana")]
    assert found("That was Ben Roy's idea.", known) == [("mention", "Ben Roy")]
    for text in ("Thanks Ana!", "Ana, come here", "Ana Lopez has them", "Will do.", "Ben has them", "In Santa Ana"):
        assert found(text, known) == []
    for text in ("Woohoo Ana!", "Wow, Ana that sounds great!", "Thanks for the invite Ana!", "Ana I won!", "Ana: done"):
        assert found(text, known) == []
    assert found("Lunch was with Ana.", known) == [("mention", "Ana")]
    assert found("Ana speaking here", known, person="Ana Ruiz") == []


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("We finally shipped version 2! I'm so proud.", {"milestone", "feeling"}),
        ("Why is it that the build fails on Windows?", {"problem"}),
        ("The printer doesn't work", {"problem"}),
        ("I won the regional chess tournament.", {"milestone"}),
        ("I won't quit the race.", set()),
        ("I finally got around to the dishes.", set()),
        ("A wave crashing on the rocks", set()),
        ("It never crashed.", set()),
        ("If the app crashes, call me.", set()),
        ("I'm not very happy to say so", set()),
    ],
)
def test_labels(text, labels):
    assert InsightRules(NameFinder([])).read(message(text))[1] == labels


@given(st.lists(st.sampled_from([PROMISE, "I prefer tabs", "Ana", "works at", "İß", "’", '"', "\n", "- ", " ", "\r"])))
def test_a_quote_is_always_verbatim(parts):
    text = "".join(parts)
    assert all(claim.quote in text for claim in InsightRules(NameFinder(["Ana"])).read(message(text))[0])


@pytest.mark.parametrize(
    ("before", "is_own"),
    [
        ("Here is what Ben wrote to me:\n", False),
        ("Ben replied yesterday. Ben: ", False),
        ("Ben Ito: Hello. ", False),
        ("Ben:\n", False),
        ("A message from Ben: Hello. ", False),
        ("Ben replied yesterday. ", True),
        ("Ben: Hello.\n", True),
        ("Note: ", True),
    ],
)
def test_words_quoted_to_an_assistant_are_not_the_users(before, is_own):
    assert len(found(f"{before}I prefer Papyrus for slides.", role="user")) == is_own
