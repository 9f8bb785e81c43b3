"""`quoth summarize` with no model."""

import pytest
from support.summaries import chunks, day, imported, sizes

FERRY = [
    "Which ferry do we take to the island?",
    "The morning ferry leaves from the north pier.",
    "Are ferry tickets sold at the pier?",
    "Tickets are cheaper online. The ferry to the island takes an hour.",
    "I will book the tickets for the morning.",
    "Good, see you at the pier.",
]
OVEN = [
    "My oven stopped heating while baking bread.",
    "Is the heating element of the oven broken?",
    "The element looks burnt, and the bread is raw.",
    "An electrician can replace the element.",
    "I will call the electrician about the oven.",
]
FERRY_ZH = [
    "我们坐哪班渡轮去海岛",
    "早上的渡轮从码头出发",
    "码头卖渡轮船票吗",
    "网上的船票更便宜",
    "我来订去海岛的船票",
]
OVEN_ZH = ["烤箱烤面包时坏了", "烤箱的加热管坏了吗", "加热管烧了面包还生", "电工可以换加热管", "请电工修烤箱"]


@pytest.mark.parametrize(("one", "other"), [(FERRY, OVEN), (FERRY_ZH, OVEN_ZH)], ids=["en", "zh"])
def test_a_session_is_cut_where_its_words_change(quoth, one, other):
    imported(quoth, *day(1, *one, *other))
    done = quoth("summarize")
    assert "by rules" in done.out and done.err == ""
    assert sizes(quoth) == [[len(one), len(other)]]
    for chunk, texts in zip(chunks(quoth)[0], (one, other), strict=True):
        assert (chunk["derived_by"], chunk["model"]) == ("rules", None)
        assert any(chunk["summary"].removeprefix("Ana: ") in text for text in texts)
        assert chunk["keywords"] and all(word in " ".join(texts).lower() for word in chunk["keywords"])
    assert "derived by rules" in quoth("sessions", "trip").out


def summaries(quoth, *turns):
    """Each turn is an author or a role, and a text."""
    records = day(1, *(text for _, text in turns))
    for record, (who, _) in zip(records, turns, strict=True):
        record |= {"author": None, "role": who} if who.islower() else {"author": who}
    imported(quoth, *records, flags=["--summarize"])
    return [chunk["summary"] for chunk in chunks(quoth)[0]]


def test_a_chat_is_summarized_by_its_news(quoth):
    assert summaries(
        quoth,
        ("Ana", "Hey Ben, good to see you! I adopted a greyhound last week."),
        ("Ben", "Wow Ana, a greyhound sounds like a wonderful dog for your garden!"),
        ("Ana", "Thanks, Ben! The greyhound loves the garden."),
    ) == ["Ana: I adopted a greyhound last week."]


def test_courtesies_get_keywords_and_no_summary(quoth):
    assert summaries(
        quoth,
        ("Ana", "Hey Ben, glad I could help with the studio!"),
        ("Ben", "Thanks, Ana! Your support for the studio means a lot."),
        ("Ana", "Anytime, you have my support."),
    ) == [""]
    assert "studio" in quoth("sessions", "trip").out


def test_a_transcript_is_summarized_by_its_request_and_not_by_narration(quoth):
    request = "The export is slow. Can we stream the invoice rows from the ledger?"
    assert summaries(
        quoth,
        ("user", request),
        ("assistant", "Now let me check how the export reads invoice rows from the ledger:"),
        ("assistant", "The ledger now streams invoice rows."),
    ) == [f"user: {request}"]


def test_a_crowd_is_summarized_by_a_question_and_not_by_a_reply(quoth):
    question = "how do i mount a floppy disk from the rescue shell?"
    assert summaries(
        quoth,
        ("Cy", "Dee: my printer driver needs a firmware update too"),
        ("Ana", question),
        ("Ben", "mount the floppy under media, as with printer driver firmware"),
        ("Dee", "the rescue shell has no floppy or printer driver firmware"),
    ) == [f"Ana: {question}"]


def test_one_topic_stays_whole(quoth):
    imported(quoth, *day(1, *FERRY, *FERRY[::-1]), flags=["--summarize"])
    assert sizes(quoth) == [[12]]


def test_an_endless_session_with_no_words_gets_bounded_chunks(quoth):
    imported(quoth, *day(1, *["🙂", "\ud800\0", "```x"] * 200), flags=["--summarize"])
    [found] = sizes(quoth)
    assert sum(found) == 600 and max(found) <= 60 and len(found) < 20
    ref = quoth.json("sessions")["sessions"][0]["ref"]
    assert quoth("read", ref).out.count("topic:") == 10 < quoth("sessions", ref).out.count("topic:")


def test_a_secret_becomes_neither_summary_nor_keyword(quoth):
    imported(quoth, *day(1, "the wifi password is Xkwalrus9#mQ2$vLp7"), flags=["--summarize"])
    assert "walrus" not in str(chunks(quoth)) and "wifi" in chunks(quoth)[0][0]["keywords"]


def test_an_empty_home_is_not_created(quoth, home):
    assert "nothing new" in quoth("summarize").out and not home.exists()
