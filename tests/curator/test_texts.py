"""Whatever a note holds, cutting and joining it loses nothing."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from quoth.derived.curator import builder, policy
from quoth.notes.vault.markdown import blocks

LINES = ["# A", "## B", "", " ", "```", "~~~", "- one", "- two", "  - deep", "text", "> quote", "| a |", "***", "\f"]
bodies = st.builds(str.join, st.sampled_from(["\n", "\r\n"]), st.lists(st.sampled_from(LINES), max_size=14))


@given(bodies)
def test_blocks_add_up_to_the_body(body):
    assert "".join(block.text for block in blocks(body)) == body


@given(bodies, bodies)
def test_a_joined_body_starts_as_the_first_and_has_every_line_of_the_second(first, second):
    joined = builder.with_body(first, second)
    assert joined.startswith(first)
    assert policy.takes_in(second, joined)


@pytest.mark.parametrize(
    ("new", "kept"),
    [
        ("---\ntags: [a, b]\nx: 1\n---\nzero\none\ntwo\none\n", True),
        ("---\ntags: [a]\n---\none\ntwo\n", False),
        ("---\ntags: [a]\n---\none\none\ntwo\n", False),
        ("---\ntags: [a]\n---\nnot one\ntwo\none\n", False),
        ("---\ntags: [b]\n---\none\ntwo\none\n", False),
    ],
)
def test_only_adding_keeps_the_text(new, kept):
    assert policy.keeps("---\ntags: [a]\n---\none\ntwo\none\n", new) == kept
