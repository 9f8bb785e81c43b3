from hypothesis import given
from hypothesis import strategies as st

from quoth.text.terms import WORD, words

PIECES = st.sampled_from(["plain words, a_b-c " * 8, " ", "é", "e\u0301", "→", "✅", "日本", "\u00a0", "\ud800", "कि"])


@given(st.lists(PIECES | st.text(max_size=3), max_size=8).map("".join))
def test_splitting_gives_what_the_pattern_gives(text):
    assert words(text) == WORD.findall(text)
