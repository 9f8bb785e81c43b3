import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

from quoth import InvalidInput
from quoth.notes.vault import editor
from quoth.notes.vault.frontmatter import read_properties, split


def header(source):
    return f"---\n{source}\n---\nbody"


@pytest.mark.parametrize(
    ("before", "value", "after"),
    [
        ("k:   old   # why", "new", "k:   new   # why"),
        ("k: 'old'", "it's", "k: 'it''s'"),
        ('"k": "old"', "new", '"k": "new"'),
        ("k: old", "yes", 'k: "yes"'),
        ("k: 1", True, "k: true"),
        ("k: # why\nz: 1", "new", "k: new # why\nz: 1"),
        ("k: # why\nz: 1", ["a"], "k: # why\n  - a\nz: 1"),
        ("k: | # why\n  a\n  b\n\nz: 1", "new", "k: new # why\n\nz: 1"),
        ("k: # why\n  - a\n# next\nz: 1", "new", "k: new # why\n# next\nz: 1"),
        ("k:\n- 'a' # one\n# mid\n- b\n- c # three", ["a", "x", "c"], "k:\n- 'a' # one\n# mid\n- x\n- c # three"),
        ("k: [ 'a',b , \"c\" ] # why", ["a", "c"], "k: [ 'a', \"c\" ] # why"),
        ('{"k": 1, "z": 2}', "new", '{"k": "new", "z": 2}'),
        ('{"z": 2}', ["a"], '{"z": 2, "k": ["a"]}'),
        ("  z: 2", 1, "  z: 2\n  k: 1"),
        ("d: {{date}}\nk: old # why", "new", "d: {{date}}\nk: new # why"),
        ("k: {{date}}\nz: 1", "2024-03-05", "k: 2024-03-05\nz: 1"),
    ],
)
def test_setting_keeps_the_style(before, value, after):
    assert editor.set_property(header(before), "k", value) == header(after)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("k:\n    - 'a' # one\nz: 1", "k:\n    - 'a' # one\n    - 'b'\nz: 1"),
        ("k: [a] # why", "k: [a, b] # why"),
        ("k: []", "k: [b]"),
        ("k: 'a'", "k: ['a', 'b']"),
        ("k: [[Ana]]", 'k: ["[[Ana]]", b]'),
        ("k:\n  -\nz: 1", "k:\n  -\n  - b\nz: 1"),
        ("k: [ b ]", "k: [ b ]"),
    ],
)
def test_adding(before, after):
    assert editor.add_to_property(header(before), "k", ["b"]) == header(after)


@pytest.mark.parametrize("before", ['{"k": 1, "z": 2}', '{"z": 2, "k": 1}'])
def test_removing_from_json(before):
    assert editor.remove_property(header(before), "k") == header('{"z": 2}')


def test_frontmatter_is_added_behind_a_byte_order_mark():
    assert editor.set_property("\ufeffbody\r\n", "k", 1) == "\ufeff---\r\nk: 1\r\n---\r\nbody\r\n"


def test_an_edit_that_would_reach_further_is_refused():
    with pytest.raises(InvalidInput, match="other properties"):
        editor.set_property(header("k: &x 1\nz: *x"), "k", 2)
    with pytest.raises(InvalidInput, match="frontmatter"):
        editor.append("---\nsome: text\n", "---")
    with pytest.raises(InvalidInput, match="frontmatter"):
        editor.replace_body("text", "---\na: 1\n---\n")
    with pytest.raises(InvalidInput, match="2 times"):
        editor.replace_text("a a", "a", "b")
    assert split(editor.append("", "---\na: 1\n---")).source == ""


WRITTEN = st.sampled_from(
    [
        " plain words",
        "   'single'   # kept",
        ' "[[Note|é😀]]"',
        "",
        " # kept",
        " 2024-03-05",
        " 0o17",
        " [a,  'b' ]  # kept",
        " []",
        " [\n    a,\n    b,\n  ]",
        " # kept\n  - a\n  - 'b'",
        "\n- a\n-   b",
        "\n  inner: 1\n  more:",
        " >-\n  folded\n  text",
        " first\n  second",
        " {{date}}",
        " {{date}} # kept",
    ]
)
SCALARS = st.one_of(
    st.text(max_size=8),
    st.sampled_from(["no", "1e3", "a: b", "a #b", "---", "[[X]]"]),
    st.booleans(),
    st.integers(-9, 9),
)
VALUES = st.one_of(SCALARS, st.lists(SCALARS, max_size=3))


@st.composite
def notes(draw):
    """What stands before a property `k`, its lines, and what stands after it."""
    newline = draw(st.sampled_from(["\n", "\r\n"]))
    gaps = st.sampled_from(["", "\n", "# a comment\n"])
    before, after = ("".join(f"{key}:{draw(WRITTEN)}\n{draw(gaps)}" for key in draw(keys)) for keys in SIDES)
    opening, body = (
        draw(st.sampled_from(["---\n", "\ufeff--- \n"])),
        draw(st.sampled_from(["", "\n", "\nk: 1\n---\nx"])),
    )
    pieces = (opening + before, f"k:{draw(WRITTEN)}\n", f"{draw(gaps)}{after}---{body}")
    return [piece.replace("\n", newline) for piece in pieces]


SIDES = (st.sampled_from(["", "z", "za"]), st.sampled_from(["", "b", "bc"]))


def properties(text):
    return read_properties(split(text).source)[0]


@settings(max_examples=300)
@given(notes(), VALUES)
def test_setting_changes_only_that_value(note, value):
    before, lines, after = note
    edited = editor.set_property("".join(note), "k", value)
    assert edited.startswith(before + "k:")
    assert edited.endswith(after)
    assert ("# kept" in lines) == ("# kept" in edited[len(before) : -len(after)])
    assert edited.count("\r\n") in (0, edited.count("\n"))
    assert YAML(typ="safe", pure=True).load(edited[len(before) : -len(after)]) == {"k": value}


@settings(max_examples=100)
@given(notes(), SCALARS)
def test_adding_to_a_list_only_inserts(note, value):
    text = "".join(note)
    edited = editor.add_to_property(text, "k", [value])
    assert value in properties(edited)["k"]
    if isinstance(properties(text)["k"], list):
        remaining = iter(edited)
        assert all(letter in remaining for letter in text)
    assert edited.startswith(note[0])
    assert edited.endswith(note[2])


@settings(max_examples=100)
@given(notes(), VALUES)
def test_a_new_property_comes_and_goes_without_a_trace(note, value):
    text = "".join(note)
    assert editor.remove_property(editor.set_property(text, "new", value), "new") == text
    assert editor.remove_property(text, "k") == note[0] + note[2]


@given(notes(), st.text(min_size=1))
def test_edits_of_the_body_leave_the_rest(note, words):
    text = "".join(note)
    assert editor.append(text, words).startswith(text)
    rewritten = editor.replace_body(text, words)
    assert rewritten.startswith("".join(split(text)[:3]))
    assert split(rewritten).body.replace("\r", "") == words.replace("\r", "")
