from datetime import UTC, datetime, timedelta

import pytest
from support.search import START, Corpus

from quoth.core.errors import InvalidInput
from quoth.core.hits import Filters
from quoth.search import listings

DAY = timedelta(days=1)
LOG = (
    "{} ERROR worker crashed while flushing the outbound queue: connection refused by upstream broker,"
    " retrying with exponential backoff until the supervisor gives up"
)


def authors(hits):
    return [hit.author for hit in hits]


def test_the_answer_beside_the_question_is_found(corpus):
    corpus.say("When does the ferry leave?", {"text": "Nine sharp, from the north pier.", "author": "Ben"})
    assert "Nine sharp, from the north pier." in corpus.texts("when does the ferry leave?")


def test_keywords_return_only_messages_that_hold_them(corpus):
    corpus.say("When does the ferry leave?", "Nine sharp.")
    assert corpus.texts("ferry") == ["When does the ferry leave?"]


def test_neighbours_count_only_inside_a_conversation(corpus):
    corpus.say("When does the ferry leave?", chat="one")
    corpus.say("Nine sharp.", chat="two")
    assert corpus.texts("when does the ferry leave?") == ["When does the ferry leave?"]


def test_neighbours_count_past_tool_records_and_across_blocks(words):
    tools = [{"text": f"ls folder{number}", "kind": "tool"} for number in range(3)]
    words.say(*(f"note {number}" for number in range(60)), "Why is the deploy slow?", *tools, "The cache is cold.")
    assert "The cache is cold." in words.texts("why is the deploy slow?")


@pytest.mark.parametrize(
    ("name", "question"), [("Ben Okafor", "What did Ben say of the kayak?"), ("陈杰", "陈杰的kayak")]
)
def test_naming_an_author_favours_them_and_does_not_filter(corpus, name, question):
    corpus.say("The kayak is in the shed.", chat="one", author=name)
    corpus.say("The kayak is on the roof.", chat="two", author="Cleo", at=START + DAY)
    assert authors(corpus.search(question)) == [name, "Cleo"]


def test_a_full_name_does_not_name_a_namesake(corpus):
    corpus.say("The kayak is in the shed.", chat="one", author="Ana Ruiz")
    corpus.say("The kayak is on the roof.", chat="two", author="Ana Silva", at=START + DAY)
    assert authors(corpus.search("kayak Ana Ruiz"))[0] == "Ana Ruiz"


def test_naming_a_person_favours_all_their_handles(corpus):
    corpus.say("The kayak is in the shed.", chat="one", author="+49 151 555 0101")
    corpus.say("The kayak is on the roof.", chat="two", author="Cleo", at=START + DAY)
    with corpus.store.transaction():
        person = corpus.store.people.create(corpus.space, "Marta Vidal", "person")
        corpus.store.handles.settle(corpus.handle("+49 151 555 0101"), person)
    assert authors(corpus.search("What did Marta say of the kayak?"))[0] == "+49 151 555 0101"


def test_a_role_is_not_a_name(corpus):
    corpus.say("Drop the user table.", "Lay the table.", author="user", role="user")
    assert corpus.texts("user") == ["Drop the user table."]


@pytest.mark.parametrize("when", ["on 2024-03-04", "in March", "last Monday", "a week ago", "am 4. März 2024"])
def test_a_date_favours_its_messages_and_does_not_filter(corpus, when):
    corpus.say("The dentist was quick.", chat="one")
    corpus.say("The dentist was late.", chat="two", at=START + 60 * DAY)
    hits = corpus.texts(f"dentist {when}", now=START + 7 * DAY)
    assert hits == ["The dentist was quick.", "The dentist was late."]


def test_dates_are_read_in_the_users_zone(tmp_path):
    with Corpus(tmp_path, timezone="Pacific/Auckland") as corpus:
        corpus.say("Early swim", chat="one", at=datetime(2024, 3, 4, 18, tzinfo=UTC))
        corpus.say("Late dinner", chat="two", at=datetime(2024, 3, 4, 8, tzinfo=UTC))
        assert corpus.texts("yesterday", now=datetime(2024, 3, 5, 12, tzinfo=UTC)) == ["Early swim"]
        with pytest.raises(InvalidInput, match="time zone"):
            corpus.search("yesterday", now=datetime(2024, 3, 5))


@pytest.mark.parametrize(
    "question", ["What kept me busy last week?", "Was habe ich letzte Woche gemacht?", "上周我做了什么？"]
)
def test_a_question_with_no_topic_returns_the_periods_sessions(corpus, question):
    corpus.say("hi", "Help me move the billing service onto the new cluster tonight.", chat="one", at=START + 8 * DAY)
    corpus.say("Planning the garden beds.", chat="two", at=START + 9 * DAY)
    corpus.say("I kept busy.", chat="three", at=START + 15 * DAY)
    hits = corpus.search(question, now=START + 16 * DAY)
    assert [hit.conversation for hit in hits] == ["two", "one", "one"]
    assert hits[1].text.startswith("Help me")
    assert [session.ref for session in hits.sessions] == [hit.session_ref for hit in hits[:2]]


def test_a_busy_chat_hides_no_earlier_session_of_the_period(corpus, monkeypatch):
    monkeypatch.setattr(listings, "BLOCKS_AT_ONCE", 2)
    corpus.say("Planning the garden beds.", chat="garden", author="Ben", at=START + 8 * DAY)
    corpus.say("Packing for the island.", chat="trip", at=START + 9 * DAY)
    corpus.say(*(f"Line {number}" for number in range(640)), chat="busy", at=START + 10 * DAY)

    def listed(question, **options):
        hits = corpus.search(question, now=START + 16 * DAY, **options)
        return [hit.text for hit in hits], len(hits.sessions), hits.has_more_sessions

    first = ["Line 0", "Packing for the island.", "Planning the garden beds."]
    assert listed("What happened last week?", limit=3) == (first, 3, False)
    assert listed("What happened last week?", limit=2) == (first[:2], 2, True)
    assert listed("What did Ben say last week?") == (first[2:], 1, False)


def test_an_empty_period_says_so(corpus):
    hits = corpus.search("what happened yesterday?", now=START + 400 * DAY)
    assert (list(hits), hits.notices) == ([], ["Nothing was said in that period."])


def test_matches_from_outside_an_empty_period_say_so_and_keep_their_order(corpus):
    corpus.say("The ferry leaves at nine.", "We missed the last ferry home.")
    hits = corpus.search("What about the ferry in May 2021?")
    assert hits.notices == ["Nothing that was said in that period matches. These hits are from other times."]
    assert hits and hits.from_other_times == hits


def test_a_month_without_a_year_is_the_latest_that_has_messages(corpus):
    assert len(corpus.search("what happened in March?", now=START + 800 * DAY).sessions) == 1


def test_filters(corpus):
    corpus.say("kayak one", chat="lake", author="Ana")
    corpus.say("kayak two", chat="sea", author="Ben", at=START + DAY)
    corpus.say("kayak three", chat="ai", author=None, role="user", at=START + 2 * DAY)
    corpus.say("kayak four", chat="ai", author=None, role="assistant", kind="tool", at=None)
    ana, sea = frozenset({corpus.handle("Ana")}), frozenset({corpus.conversation("sea")})
    for limits, wanted in [
        ({"handles": ana}, "one"),
        ({"handles": ana, "owner": True}, "one three"),
        ({"handles": frozenset()}, ""),
        ({"conversations": sea}, "two"),
        ({"excluded_conversations": sea}, "one three four"),
        ({"roles": frozenset({"user", "assistant"})}, "three four"),
        ({"kinds": frozenset({"tool"})}, "four"),
        ({"since": START + DAY}, "two three"),
        ({"before": START + DAY}, "one"),
        ({"since": START + DAY, "before": START + 2 * DAY}, "two"),
    ]:
        assert {text.split()[1] for text in corpus.texts("kayak", filters=Filters(**limits))} == set(wanted.split())


@pytest.mark.parametrize("stamp", ["12:00:00", "12:0{}:00"])
def test_a_log_pasted_ten_times_is_one_hit_the_newest(corpus, stamp):
    for day in range(10):
        corpus.say(LOG.format(stamp.format(day)), chat=f"day {day}", at=START + day * DAY)
    corpus.say("The broker needs more memory.", chat="fix")
    hits = corpus.search("broker")
    assert sorted((hit.conversation, hit.folded) for hit in hits) == [("day 9", 9), ("fix", 0)]


def test_short_messages_that_differ_in_number_or_author_stay_apart(corpus):
    corpus.say("Dinner at 7", "Dinner at 8", {"text": "Dinner at 8", "author": "Ben"})
    assert len(corpus.search("dinner")) == 3


def test_long_messages_that_differ_in_what_was_asked_stay_apart(corpus):
    corpus.say(LOG.format("job 4512"), LOG.format("job 4513"))
    assert corpus.texts("broker 4512")[0] == LOG.format("job 4512")


def test_between_equals_the_newer_comes_first(corpus):
    for day, colour in [(2, "green"), (3, "white"), (1, "black")]:
        corpus.say(f"The kayak is {colour}.", chat=colour, at=START + day * DAY)
    assert [hit.conversation for hit in corpus.search("kayak")] == ["white", "green", "black"]


def test_tool_records_are_found_by_name_and_do_not_crowd_out_speech(corpus):
    tools = [{"text": f"pytest tests/login/test_{name}.py", "kind": "tool"} for name in "abcdefghij"]
    corpus.say("The login is broken.", *tools, "I fixed the login.", "Now login works.", "Is login fast?")
    assert corpus.texts("tests/login/test_c.py")[0] == "pytest tests/login/test_c.py"
    assert {hit.kind for hit in corpus.search("pytest")} == {"tool"}
    assert [hit.kind for hit in corpus.search("login", limit=5)].count("message") >= 3
    assert {hit.kind for hit in corpus.search("why is the login broken?")} == {"message"}


def test_the_explanation_adds_up_to_the_score(corpus):
    corpus.say("The kayak is in the shed.", author="Ben")
    assert corpus.search("kayak")[0].explanation is None
    hit = corpus.search("Where did Ben put the kayak on 2024-03-04?", explain=True)[0]
    assert sum(hit.explanation.values()) == pytest.approx(hit.score, abs=0.01)
    assert min(hit.explanation[group] for group in ("words", "author", "date")) > 0


def test_a_large_space_is_ranked_from_candidates_and_gives_as_many_hits_as_asked(words):
    for chat in range(60):
        words.say(*(f"report {chat} item {n} is about the weekly budget" for n in range(64)), chat=str(chat))
    words.say("The budget for the lighthouse doubled.", chat="other")
    words.index()
    assert not words.recall.view(words.space).is_small
    assert words.texts("what is the lighthouse budget?")[0] == "The budget for the lighthouse doubled."
    assert len(words.search("budget", limit=500)) == 500
