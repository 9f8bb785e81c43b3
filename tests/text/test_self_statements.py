import pytest

from quoth.text.self_statements import needs, traits


@pytest.mark.parametrize(
    ("text", "finder", "said"),
    [
        ("Hello. I’m coeliac. Any ideas?", needs, ["I’m coeliac."]),
        ("I'm vegan, so what could I cook?", needs, ["I'm vegan, so what could I cook?"]),
        ("My son has a nut allergy", needs, ["My son has a nut allergy"]),
        ("Please call me Jo. I don't drink.", needs, ["Please call me Jo.", "I don't drink."]),
        ("I'm not vegetarian any more.", needs, ["I'm not vegetarian any more."]),
        ("Am I allergic to cats?", needs, []),
        ("Vegan cheese melts badly.", needs, []),
        ("Let's role-play. I'm diabetic.", needs, []),
        ("We just moved to Graz. I have two cats.", traits, ["We just moved to Graz.", "I have two cats."]),
        ("I have a quick question. I'm a bit lost.", traits, []),
    ],
)
def test_what_someone_says_of_themselves(text, finder, said):
    assert [text[start:end] for start, end in finder(text)] == said
