from hypothesis import given
from hypothesis import strategies as st

from quoth.text.secrets import words

CUES = [*words.PASSWORD_CUES, *words.IDENTITY_CUES, *words.CODE_CUES, " ", "\n", "7", ": >", "\ttrue\t", "value  "]
FINDER = words.CueFinder(CUES)
PIECES = st.sampled_from([*CUES, *map(str.upper, CUES), "x" * 300]) | st.text(max_size=3)


@given(st.lists(PIECES, max_size=8).map("".join))
def test_it_finds_what_a_search_for_each_cue_finds(text):
    assert FINDER.cues_in(text) == {cue for cue in CUES if cue in f"{text.lower()}\n{text}"}
