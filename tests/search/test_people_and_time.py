"""Who "I" is, and which of two statements of a fact comes first."""

from datetime import timedelta

import pytest
from support.search import START

YEAR = timedelta(days=365)


def owned_by(corpus, author):
    with corpus.store.transaction():
        person = corpus.store.people.create(corpus.space, "The Owner", "person")
        corpus.store.handles.settle(corpus.handle(author), person)
        corpus.store.people.set_owner(corpus.space, person)


@pytest.mark.parametrize("owner", ["Ana", "Ben"])
@pytest.mark.parametrize("question", ["Where is my kayak?", "Where did I put the kayak?"])
def test_i_and_my_mean_the_owner(corpus, owner, question):
    corpus.say("My kayak is in the shed.", chat="one", author="Ana")
    corpus.say("My kayak is on the roof.", chat="two", author="Ben")
    owned_by(corpus, owner)
    assert corpus.search(question)[0].author == owner
    other = ({"Ana", "Ben"} - {owner}).pop()
    assert corpus.search(question, asker=[corpus.handle(other)])[0].author == other
    assert corpus.search(f"What did {other} tell me of my kayak?")[0].author == other


def test_how_do_i_asks_what_others_know(corpus):
    corpus.say("The router is too slow.", chat="one", author="Ana")
    corpus.say("To reset the router, hold its button.", chat="two", author="Ben")
    before = [(hit.text, hit.score) for hit in corpus.search("How do I reset the router?")]
    owned_by(corpus, "Ana")
    assert [(hit.text, hit.score) for hit in corpus.search("How do I reset the router?")] == before


@pytest.mark.parametrize(
    ("question", "earlier", "later"),
    [
        ("Where do I live?", "I live in Berlin", "I just moved to Lisbon"),
        ("Which city does Ana live in now?", "I live in Berlin, a big city.", "We've relocated to Porto!"),
        ("Where do I work?", "I work at Acme.", "I joined Globex last week."),
        ("What is my phone number?", "My phone number is on the fridge.", "Ring the office, that's my new number."),
        ("Who is my dentist?", "My dentist is Okafor.", "After all that trouble, my dentist is Moreau."),
        ("Which editor do I use?", "The editor I use is Vim.", "Switched to Helix as my editor, and am happy with it."),
    ],
)
def test_the_later_fact_comes_first(corpus, question, earlier, later):
    corpus.say(later, chat="two", at=START + YEAR)
    corpus.say(earlier, chat="one")
    owned_by(corpus, "Ana")
    hits = corpus.search(question, explain=True)
    assert [hit.text for hit in hits[:2]] == [later, earlier] and hits[0].score > hits[1].score
    assert corpus.texts(question, limit=1) == [later]


def test_another_sense_of_moving_is_no_change_of_home(corpus):
    corpus.say("I live in Berlin.", chat="one")
    corpus.say("I just moved the meeting to Tuesday.", chat="two", at=START + YEAR)
    owned_by(corpus, "Ana")
    assert corpus.texts("Where do I live?", limit=1) == ["I live in Berlin."]


def test_what_another_says_of_someone_can_replace_their_own_words(corpus):
    corpus.say("I live in Berlin", chat="one")
    corpus.say("Ana moved to Lisbon", chat="two", author="Ben", at=START + YEAR)
    assert corpus.texts("Where does Ana live?")[0] == "Ana moved to Lisbon"


@pytest.mark.parametrize(
    ("later", "author"),
    [
        ("I just moved to Lisbon", "Ben"),
        ("Carla just moved to Lisbon", "Ana"),
        ("Maybe we moved to Lisbon too soon", "Ana"),
        ("I moved the sofa to the window", "Ana"),
        ("I moved to Lisbon in 2010, for a year", "Ana"),
    ],
)
def test_other_moves_replace_nothing(corpus, later, author):
    corpus.say("I live in Berlin", chat="one")
    corpus.say(later, chat="two", author=author, at=START + YEAR)
    owned_by(corpus, "Ana")
    assert corpus.texts("Where do I live?")[0] == "I live in Berlin"


def test_by_meaning_and_with_no_owner(meaning):
    meaning.say("I live in Berlin", chat="one", author=None, role="user")
    meaning.say("I just moved to Lisbon", chat="two", author=None, role="user", at=START + YEAR)
    meaning.index()
    assert meaning.texts("Where do I live?")[:2] == ["I just moved to Lisbon", "I live in Berlin"]
    assert meaning.texts("Where did I live before?")[0] == "I live in Berlin"
