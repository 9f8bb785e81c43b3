import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.search import SMALL_TALK, Corpus, marked, passage

from quoth.core.errors import InvalidInput
from quoth.text.passages import PASSAGE_WIDTH, passages


@pytest.mark.parametrize(
    ("query", "text", "mark"),
    [
        ("ferries", "The ferry leaves at nine.", "ferry"),
        ("what did I buy?", "We bought a kettle.", "bought"),
        ("CAFE", "Meet me at the café.", "café"),
        ("café", "Meet me at the cafe\u0301.", "cafe\u0301"),
        ("strasse", "Sie wohnt in der Straße dahinter.", "Straße"),
        ("Wo sind die Häuser?", "Das Haus steht am See.", "Haus"),
        ("Zahnarzt", "Der Zahnarzttermin ist am Montag.", "Zahnarzttermin"),
        ("¿Cuándo son las reuniones?", "La reunión es el lunes.", "reunión"),
        ("hablar", "Ayer hablamos de lo que pasó.", "hablamos"),
        ("где собака", "Я гулял с собакой в парке.", "собакой"),
        ("елка", "Ёлку купили вчера.", "Ёлку"),
        ("كتاب", "قرأت الكِتَاب أمس", "الكِتَاب"),
        ("مدرسة", "ذهبت إلى البيت والمدرسة", "والمدرسة"),
        ("בית", "נפגשנו בבית של דנה", "בבית"),
        ("הספרים", "קניתי ספר חדש", "ספר"),
        ("咖啡", "我今天买了咖啡豆。", "咖啡"),
        ("猫", "她家的猫很可爱", "猫"),
        ("会議はいつですか", "明日の会議は十時からです。", "会議は"),
        ("ラーメン", "駅前でﾗｰﾒﾝを食べた", None),
        ("학교", "내일 학교에서 만나요", "학교"),
        ("किताब", "मैंने किताब पढ़ी", "किताब"),
        ("python", "我在学Python编程", "Python"),
        ("🎉", "We shipped it 🎉", "🎉"),
        ("getUserById", "It fails in getUserById() again.", "getUserById"),
        ("getuserbyid", "It fails in getUserById() again.", "getUserById"),
        ("get_user_by_id", "It fails in getUserById() again.", "getUserById"),
        ("user", "It fails in getUserById() again.", "getUserById"),
        ("err_conn_reset", "Chrome shows ERR_CONN_RESET.", "ERR_CONN_RESET"),
        ("4512", "See PROJ-4512 for that.", "4512"),
        ("9fceb02", "Reverted 9fceb02d0ae598e95dc970b74767f19372d61af8.", None),
        ("kuberentes", "We moved to Kubernetes.", "Kubernetes"),
        ("cubernetes", "We moved to Kubernetes.", "Kubernetes"),
        ("Lisbn", "The flat in Lisbon is booked.", "Lisbon"),
        ("Новосибирк", "Едем в Новосибирск.", "Новосибирск"),
    ],
)
def test_a_word_is_found_in_its_other_forms(words, query, text, mark):
    words.say(*SMALL_TALK, text)
    unindexed = words.search(query)
    words.index()
    for hits in (unindexed, words.search(query)):
        assert hits[0].text == text
        assert mark is None or marked(hits[0]) == [mark]


@pytest.mark.parametrize(
    ("query", "wanted", "rival"),
    [
        ("src/app/db.py", "The pool is set up in src/app/db.py, near the top.", "py db app src"),
        ("PROJ-4512", "I closed PROJ-4512 this morning, finally.", "PROJ-77 took 4512 ms"),
        ("example.org/docs/setup", "Read https://example.org/docs/setup?x=1 first.", "docs setup org example"),
        ("getUserById", "The crash comes from getUserById in the old handler.", "get the user by id"),
    ],
)
def test_an_identifier_beats_its_scattered_parts(corpus, query, wanted, rival):
    corpus.say(wanted, chat="one")
    corpus.say(rival, chat="two")
    assert corpus.texts(query) == [wanted, rival]


def test_a_quoted_phrase_matches_exactly_stop_words_included(corpus):
    corpus.say("To be, or not to be!", "not to be or to be", "the running dogs", "the run dog", "咖啡豆", "豆咖啡")
    assert [marked(hit) for hit in corpus.search('"to be or not to be"')] == [["To be, or not to be"]]
    assert corpus.texts("“running dogs”") == ["the running dogs"]
    assert corpus.texts('"run"') == ["the run dog"]
    assert corpus.texts('"咖啡豆"') == ["咖啡豆"]
    assert corpus.texts('"the running" "run dog"') == []
    assert len(corpus.texts('Which was first, "the running" or "run dog"?')) == 2
    assert "exact phrase" in corpus.search('"dogs running"').notices[0]


def test_a_phrase_is_not_matched_across_two_messages(corpus):
    corpus.say("pass the salt", "mine is here")
    assert corpus.texts('"salt mine"') == []


def test_stop_words_alone_are_searched(corpus):
    corpus.say("They played The Who all night.")
    assert corpus.texts("the who")[0] == "They played The Who all night."


def test_the_end_of_a_long_message_is_found_and_shown(corpus):
    filler = " ".join(f"Step {number} of the migration went through without trouble." for number in range(400))
    corpus.say(f"{filler} The vault code is heron seven.", "Which code style do we use?", role="assistant")
    hit = corpus.search("what is the vault code?")[0]
    assert len(hit.text) > 20_000
    assert "The vault code is heron seven." in passage(hit)
    assert len(passage(hit)) <= PASSAGE_WIDTH


@pytest.mark.parametrize("query", ["zeppelin", "where is the zeppelin?", "what did we say about zeppelins?", "", "?!"])
def test_a_query_that_nothing_matches_says_so(corpus, query):
    corpus.say("Say hello to everyone.")
    hits = corpus.search(query)
    assert (list(hits), hits.notices) == ([], ["Nothing matches."])


def test_a_limit_below_one_is_refused(words):
    with pytest.raises(InvalidInput, match="at least 1"):
        words.search("anything", limit=0)


ANY_TEXT = st.lists(
    st.one_of(st.text(st.characters(), max_size=6), st.sampled_from([*'"*:()[]\\-_ \0\ud800', "AND", "ß", "ﷺ", "May"])),
    max_size=8,
).map("".join)


def test_no_text_is_a_syntax_error(tmp_path):
    with Corpus(tmp_path) as corpus:

        @settings(derandomize=True, max_examples=60, deadline=None)
        @given(ANY_TEXT, ANY_TEXT)
        def check(stored, asked):
            corpus.say(f"anchor {stored}")
            for hit in [*corpus.search(asked), *corpus.search(stored), corpus.search("anchor")[0]]:
                assert all(0 <= start < end <= len(hit.text) for start, end in hit.marks)

        check()


@settings(derandomize=True, max_examples=60)
@given(st.lists(st.sampled_from(["word ", "End. ", "\n", "字" * 70, "x" * 400, "。"]), max_size=40).map("".join))
def test_passages_cover_the_text_and_are_short(text):
    cut = passages(text)
    assert "".join(text[start:end] for start, end in cut) == text
    assert all(end - start <= PASSAGE_WIDTH for start, end in cut)


def test_a_short_identifier_is_not_taken_for_a_typo(corpus):
    corpus.say("Send me an email.")
    assert corpus.texts("E_FAIL") == []


def test_a_fact_in_a_long_message_is_not_buried_by_short_ones(corpus):
    with corpus.store.transaction():
        for number in range(150):
            corpus.say(f"The {('vault', 'code')[number % 2]} is number {number}.", chat=str(number))
    corpus.say("Nothing much happened in the meeting. " * 500 + "The vault code is heron seven.", chat="long")
    assert corpus.search("what is the vault code?")[0].conversation == "long"
