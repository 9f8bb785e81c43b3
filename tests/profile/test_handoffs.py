import pytest
from support.profiles import KEY, START, after

from quoth import InvalidInput, NotFound
from quoth.core.profile import SECTIONS

WORK = (
    "Why do bookings fail at midnight? Let's go with SQLite for the queue.",
    "I still need to read the logs.\nThe root cause was a naive timestamp. If that recurs, we'll use UTC.",
    "Good. Please fix it and add refunds.",
    "Done. Midnight bookings pass now.\n```\n# TODO: we decided nothing here\n```\n"
    "## Next steps\n- Add refunds\n- [x] Fix the clock\n\nDo children pay? Anything else?",
)


def texts(points):
    return [point.text for point in points]


@pytest.fixture
def gleaned(talk, ensure):
    def run(*turns):
        built = ensure(talk("a", *turns)[0])
        return [(section, point.text) for section in SECTIONS for point in getattr(built, section)]

    return run


def test_a_handoff_is_read_back_by_ref_and_by_project(memory, handoffs):
    written = handoffs.write(project="Ferry", settled="SQLite", unfinished=["Refunds", " ", f"Rotate {KEY}"], now=START)
    other = handoffs.write(project="garden", discovered="Slugs", now=after(hours=1))
    assert texts(written.unfinished) == ["Refunds", "Rotate [masked key]"]
    assert handoffs.get(written.ref) == handoffs.latest("ferry") == written
    assert handoffs.list() == [other, written]
    assert memory.agent("work").handoffs.latest() is None
    with pytest.raises(NotFound):
        memory.agent("work").handoffs.get(written.ref)


def test_a_second_one_for_a_conversation_replaces_the_first(handoffs, talk):
    talk("a", *WORK)
    first = handoffs.write(conversation="a", settled="One")
    second = handoffs.write(conversation=first.conversation_ref, unfinished="Two")
    assert handoffs.list(project="ferry") == [second]
    assert (second.ref, second.settled) == (first.ref, ())


def test_so_does_one_that_names_only_the_project(handoffs, talk):
    talk("a", *WORK)
    handoffs.write(project="ferry", settled="One", now=after(minutes=1))
    second = handoffs.write(project="ferry", settled="Two", now=after(minutes=4))
    assert handoffs.list() == [second]


@pytest.mark.parametrize(
    "wrong",
    [
        {"project": "ferry"},
        {"settled": "Yes"},
        {"settled": "x" * 2001, "project": "ferry"},
        {"settled": "Yes", "conversation": "unknown"},
    ],
)
def test_a_refusal_writes_nothing(handoffs, home, wrong):
    with pytest.raises((InvalidInput, NotFound)):
        handoffs.write(**wrong)
    assert not home.exists()


@pytest.mark.parametrize("place", [{"conversation": "a"}, {"project": "ferry"}])
def test_the_trash_hides_a_handoff(memory, handoffs, talk, ensure, place):
    older = handoffs.write(project="ferry", settled="Older", now=after(days=-1))
    messages = talk("a", *WORK)
    written = handoffs.write(settled="Private", now=after(minutes=2), **place)
    memory.conversations.trash("a")
    assert (handoffs.list(), ensure(messages[0])) == ([older], None)
    with pytest.raises(NotFound):
        handoffs.get(written.ref)
    memory.conversations.restore("a")
    assert handoffs.latest("ferry") == written


def test_an_automatic_one_quotes_and_cites(handoffs, talk, ensure):
    messages = talk("a", *WORK)
    built = ensure(messages[0])
    assert built.automatic
    assert built == handoffs.latest("ferry")
    found = [*built.settled, *built.discovered, *built.unfinished, *built.unanswered, *built.ending]
    assert [(point.text, point.message_ref) for point in found] == [
        ("Let's go with SQLite for the queue.", messages[0].ref),
        ("The root cause was a naive timestamp.", messages[1].ref),
        ("Add refunds", messages[3].ref),
        ("Do children pay?", messages[3].ref),
        ("Please fix it and add refunds.", messages[2].ref),
        ("Midnight bookings pass now.\nFix the clock", messages[3].ref),
    ]


def test_an_automatic_one_is_refreshed_and_gives_way_to_a_written_one(handoffs, talk, ensure):
    first = ensure(talk("a", *WORK)[0])
    second = ensure(talk("a", "Children go free.", "Noted in the fare table.", at=after(minutes=5))[0])
    assert (second.ref, second.unanswered, handoffs.list()) == (first.ref, (), [second])
    written = handoffs.write(project="ferry", settled="Children go free", now=after(minutes=7))
    assert handoffs.list() == [written]


@pytest.mark.parametrize("place", [{"conversation": "a"}, {"project": "ferry"}])
def test_a_written_one_covers_its_stretch_of_work_only(handoffs, talk, ensure, place):
    messages = talk("a", *WORK)
    written = handoffs.write(settled="Mine", now=after(minutes=3, seconds=30), **place)
    talk("a", "Thanks.", "Welcome.", at=after(minutes=5))
    assert ensure(messages[0]) == written
    talk("a", "Now the timetable page.", "The page is up.", at=after(days=1))
    built = ensure(messages[0])
    assert (texts(built.ending), built.settled) == (["Now the timetable page.", "The page is up."], ())
    assert handoffs.list() == [built, written]


def test_many_more_turns_outdate_a_written_one(handoffs, talk, ensure):
    messages = talk("a", *[f"This is turn number {number}." for number in range(14)])
    handoffs.write(project="ferry", settled="Early", now=after(minutes=2, seconds=30))
    assert ensure(messages[0]).automatic


def test_of_two_running_conversations_the_nearer_one_wrote_it(handoffs, talk, ensure):
    idle = talk("idle", *WORK)
    talk("idle", "Back again.", at=after(hours=3))
    busy = talk("busy", *WORK, at=after(hours=1))
    written = handoffs.write(project="ferry", settled="Mine", now=after(hours=1, minutes=4))
    assert ensure(busy[0]) == written
    assert ensure(idle[0]).automatic


def test_an_earlier_conversations_handoff_does_not_count(handoffs, talk, ensure):
    talk("a", *WORK)
    handoffs.write(project="ferry", settled="Earlier", now=after(minutes=4))
    assert ensure(talk("b", *WORK, at=after(minutes=10))[0]).automatic


def test_only_the_end_of_a_long_conversation_is_read(talk, ensure):
    turns = ["We decided to paint it red.", *["More of the same."] * 70, "We decided to paint it blue."]
    assert texts(ensure(talk("a", *turns)[0]).settled) == ["We decided to paint it blue."]


def test_another_spaces_conversation_gets_none(talk, ensure):
    talk("ours", *WORK)
    assert ensure(talk("theirs", *WORK, space="work")[0]) is None


def test_a_quotation_goes_with_its_message(memory, handoffs):
    bot = memory.agent()
    bot.record("g", "We decided to sell the boat.", role="human", author_id="ana")
    bot.record("g", "I will tell the harbour.", role="human", author_id="ben")
    store = memory._store
    (id,) = store.conversations.all(store.spaces.find("default"))
    built = handoffs.ensure(id)
    assert texts(built.settled) == ["We decided to sell the boat."]
    bot.retract("g", author_id="ana")
    assert handoffs.get(built.ref).settled == ()


@pytest.mark.parametrize(
    "reply",
    [
        "Maybe the root cause is the cache.",
        "Nothing is left to do here.",
        "> We decided to use Redis.",
        "The problem is fixed in this version.",
        "Here is what we decided on:",
        "Let's use the cosine rule to find the angle.",
        "Let's go with that approach.",
        "A survey found that most people agree.",
        '"We agreed on Tuesday," you wrote.',
        "Why does it matter? It is slow. It is large. It is old.",
        f"We decided to use {KEY} everywhere.",
    ],
)
def test_doubtful_sentences_are_left_out(gleaned, reply):
    assert {section for section, _ in gleaned("Go on.", f"Here is the report.\n{reply}")} == {"ending"}


def test_other_languages_keep_the_ending_and_open_questions(gleaned):
    assert gleaned("修复登录。", "已经修复了。要部署吗？") == [
        ("unanswered", "要部署吗？"),
        ("ending", "修复登录。"),
        ("ending", "已经修复了。"),
    ]


def test_the_end_of_one_huge_line_is_read(gleaned):
    assert ("unanswered", "Shall I deploy?") in gleaned("Go.", "Some words here. " * 50_000 + "Shall I deploy?")
