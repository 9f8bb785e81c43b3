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
