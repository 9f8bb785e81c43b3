from datetime import timedelta

import pytest
from support.search import START, Corpus, passage

from quoth.search.words import view

DAY = timedelta(days=1)


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("operation", "I opened the settings."),
        ("summarize", "It was a hot summer."),
        ("bread", "The kettle is broken."),
        ("PROJ-9999", "PROJ-4512 is blocked."),
        ("src/zzz/qux.rs", "See src/app/main.rs for that."),
        ("여권은 어디에 있어요?", "차를 새로 샀어요"),
        ("パスポートはどこですか", "パスワードはメモに書いてあります。"),
    ],
)
def test_a_shared_stem_or_piece_is_no_match(corpus, query, text):
    corpus.say(text)
    hits = corpus.search(query)
    assert (list(hits), hits.notices) == ([], ["Nothing matches."])


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("reservaton", "The reservations are made."),
        ("src/app/db.py", "It is in db.py now."),
        ("kayak-rental", "The kayak is back."),
        ("データベースサーバー", "サーバーが落ちました"),
    ],
)
def test_a_real_slip_or_a_telling_piece_is_a_match(corpus, query, text):
    corpus.say(text)
    assert corpus.texts(query) == [text]


def test_a_typo_that_somebody_else_made_too_still_finds_the_word(words, monkeypatch):
    monkeypatch.setattr(view, "SMALL_MESSAGES", 0)
    words.say("my autentication fails", "We rewrote the authentication.")
    words.index()
    assert len(words.search("autentication")) == 2


@pytest.mark.parametrize("query", ["xqzvbn", "qwertyuiop", "blorf the snargle", "Wie hoch ist der Eiffelturm?"])
def test_what_the_model_cannot_read_is_not_close_to_anything(meaning, query):
    meaning.say("i like xchat :|", "qwt zxq", "snarf blarg", "Wir haben die Wohnungen in München besichtigt.")
    meaning.index()
    assert meaning.texts(query) == []


def test_one_stray_word_brings_no_neighbours_and_is_owned_up_to(corpus):
    corpus.say("Good night, all.", "See you.")
    hits = corpus.search("What is a good recipe for sourdough?")
    assert [hit.text for hit in hits] == ["Good night, all."]
    assert hits.notices == ['No message holds "recipe", "sourdough", so these hits may be beside the point.']


@pytest.mark.parametrize(
    ("question", "others"),
    [("Summarize last week", []), ("anything important last week?", ["old"]), ("What was urgent last week?", ["old"])],
)
def test_a_stray_word_does_not_lead_out_of_the_period(corpus, question, others):
    corpus.say("Urgent and important: the summer party.", chat="old", at=START - 90 * DAY)
    corpus.say("Planning the garden beds.", chat="then", at=START + 30 * DAY)
    hits = corpus.search(question, now=START + 37 * DAY)
    assert [hit.conversation for hit in hits] == ["then", *others]
    assert (len(hits.sessions), len(hits.notices)) == (1, len(others))


def test_keywords_with_a_date_put_that_day_before_the_next(meaning):
    for day, dish in enumerate(["curry", "risotto", "salad"]):
        meaning.say(f"For lunch I had {dish} at the canteen.", chat=dish, at=START + (30 + day) * DAY)
    meaning.index()
    assert meaning.search("lunch 04.04.2024")[0].conversation == "risotto"


@pytest.mark.parametrize(
    ("question", "record"),
    [
        ("when did we run alembic?", "Bash: alembic upgrade head"),
        ("which alembic command did you use for the database migration?", "Bash: alembic upgrade head"),
        ("did the agent look at the Makefile?", "Read: /home/u/shop/Makefile"),
    ],
)
def test_a_question_that_names_a_command_finds_its_record(corpus, question, record):
    corpus.say("I need new running shoes.", "The database is slow.", "Use the other door.", "The agent called.")
    corpus.say(record, "Bash: git push", chat="code", role="assistant", kind="tool")
    assert record in corpus.texts(question)[:3]


@pytest.mark.parametrize(
    ("query", "wanted", "rival"),
    [
        ("C#", "I prefer C# for the engine", "I prefer C++"),
        ("who likes C++?", "I prefer C++ for the engine", "I prefer C"),
        ("CONN_RESET", "Nginx logs show ERR_CONN_RESET after a while.", "ERR_CONN_REFUSED, so I reset the conn."),
        ("UserById", "The bug is in getUserById when the cache is cold.", "Get the user by id."),
        ("2.14.3", "An upgrade to v2.14.3 should fix it", "v2.3.14 broke"),
    ],
)
def test_an_identifier_as_typed_comes_first(corpus, query, wanted, rival):
    corpus.say(wanted, chat="one")
    corpus.say(rival, chat="two", at=START + DAY)
    hit = corpus.search(query, limit=1, explain=True)[0]
    assert hit.text == wanted
    assert "kind" not in hit.explanation


def test_a_fact_before_a_sign_off_is_found_by_meaning(meaning):
    filler = " ".join(f"Step {number} of the migration went through without trouble." for number in range(400))
    fact = "My daughter is allergic to peanuts."
    meaning.say(f"{filler} {fact} Let me know if you have any questions.\n\nBest regards,\nAna Ruiz, Operations")
    meaning.index()
    assert fact in passage(meaning.search("Which food harms our child?")[0])


def test_a_missing_model_folder_is_named_with_what_to_do(tmp_path):
    with Corpus(tmp_path / "home", embedder=str(tmp_path / "gone")) as corpus:
        corpus.say("The kayak is in the shed.")
        (notice,) = corpus.search("kayak").notices
    assert str(tmp_path / "gone") in notice
    assert "`embedder` setting" in notice


CHATTER = [
    "hi all",
    "ok",
    "The ferry leaves at nine.",
    "ok cool",
    "thanks!",
    "👍",
    "Is the hotel paid?",
    "not yet",
    "bye",
]


def test_small_talk_is_a_hit_only_where_it_answers(meaning):
    meaning.say(*CHATTER)
    meaning.index()
    found = meaning.texts("What did Ana say of the ferry?")
    assert {"hi all", "ok", "ok cool", "thanks!", "👍", "bye"}.isdisjoint(found)
    assert meaning.texts("is the hotel paid?")[:2] == ["Is the hotel paid?", "not yet"]
