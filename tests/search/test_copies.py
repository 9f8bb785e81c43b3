from datetime import timedelta

import pytest
from support.search import START

WEEK = timedelta(days=7)
BACKUP = "The nightly backup of the production database finished without errors and was copied to the offsite bucket."
NOTICE = "Reminder for everybody in the house: after a long talk with the landlord about the garage, {} before Friday."
FATAL = "FATAL postgres could not write to file pg_wal no space left on device, terminating checkpointer process"


def weekly(corpus, *texts, authors=None):
    for week, text in enumerate(texts):
        corpus.say(text, chat=str(week), at=START + week * WEEK, author=authors[week] if authors else "Ana")


def shown(hits):
    return [(hit.conversation, hit.folded) for hit in hits]


@pytest.mark.parametrize(
    ("query", "week"),
    [("backup", "3"), ("backup 2024-03-11", "1"), ("backup Ana", "2"), ("What of the backup on 2024-03-04?", "0")],
)
def test_of_copies_the_one_by_the_named_author_or_of_the_named_date_is_shown(corpus, query, week):
    weekly(corpus, *[BACKUP] * 4, authors=["Ana", "Ana", "Ana", "Omar"])
    assert shown(corpus.search(query))[0] == (week, 3)


@pytest.mark.parametrize(
    ("template", "one", "other"),
    [
        (NOTICE, "pay 450 euros", "pay 520 euros"),
        (NOTICE, "we will renew", "we will not renew"),
        (NOTICE, "come on 2024-05-03 at 10:30", "come on 2024-09-17 at 11:30"),
        ("The garage is at {}", "-18", "18"),
        ("The garage runs on {}", "C++", "C#"),
        ("WARNING: the garage takes only {} cars at a time", "2", "3"),
        ("10:00:01 ERROR garage door answered with status {}", "404", "500"),
    ],
)
def test_different_facts_do_not_fold(corpus, template, one, other):
    weekly(corpus, template.format(one), template.format(other))
    assert sorted(shown(corpus.search("garage"))) == [("0", 0), ("1", 0)]


@pytest.mark.parametrize(
    "texts",
    [
        [f"2024-04-0{n} 10:0{n}:11 ERROR postgres OOMKilled pid=40{n}" for n in range(1, 5)],
        [f"{lead} {FATAL}" for lead in ("Look:", "Any idea?", "", "Same thing today")],
        ["Segfault in postgres decoder while loading the thumbnail"] * 4,
    ],
)
def test_a_short_log_folds_whoever_pasted_it(corpus, texts):
    weekly(corpus, *texts, authors=["Ana", "Ben", "Cleo", "Dev"])
    assert shown(corpus.search("postgres")) == [("3", 3)]


def test_what_two_people_say_of_themselves_does_not_fold(corpus):
    weekly(corpus, *["I will not be able to come to the picnic"] * 2, authors=["Ana", "Ben"])
    assert shown(corpus.search("picnic")) == [("1", 0), ("0", 0)]


@pytest.mark.parametrize(
    ("fact", "values", "question"),
    [
        ("My rent is {} euros.", (900, 950, 990), "How much is my rent?"),
        ("Standup is in room {}.", (12, 31, 7), "Where is standup?"),
    ],
)
def test_an_updated_number_comes_first_unless_the_old_one_is_asked_for(meaning, fact, values, question):
    weekly(meaning, *map(fact.format, values))
    meaning.index()
    hits = meaning.search(question)
    assert [hit.conversation for hit in hits[:3]] == ["2", "1", "0"]
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
    assert meaning.search(question, limit=1)[0].conversation == "2"
    assert meaning.search(f"{question} {values[0]}")[0].conversation == "0"
    assert meaning.search(f"{question} 2024-03-04")[0].conversation == "0"
