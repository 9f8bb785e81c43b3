import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from quoth.core.names import is_ref
from quoth.core.notes import Link
from quoth.notes.vault.links import Resolver
from quoth.notes.vault.parser import parse_note, path_ref


def parse(text):
    return parse_note("A.md", text.encode())


@pytest.mark.parametrize(
    ("text", "link"),
    [
        ("[[Folder/Note.md]]", Link("Folder/Note.md")),
        ("[[ Note #One#Two|shown#x]]", Link("Note", "One#Two")),
        ("[[Note#^block-1]]", Link("Note", "^block-1")),
        ("[[#Heading]]", Link("", "Heading")),
        ("| [[Note\\|shown]] |", Link("Note")),
        ("![[photo.jpg|100x145]]", Link("photo.jpg", embed=True)),
        ("[[a]b]]", Link("a]b")),
        ("[[broken [[Note]]", Link("Note")),
        ("[[The `ls` tool]]", Link("The `ls` tool")),
        ("%% [[Note]] %%", Link("Note")),
        ("> [!note] [[Note]]", Link("Note")),
        ("[text](My%20Note.md#A%20B)", Link("My Note.md", "A B", wikilink=False)),
        ('![a [b] c](<My Note.md> "title")', Link("My Note.md", embed=True, wikilink=False)),
        ("[x](Film%20(1982).md)", Link("Film (1982).md", wikilink=False)),
        ("a ` b\n\n[[Note]] ` c", Link("Note")),
        ("- a ` b\n- [[Note]] ` c", Link("Note")),
        ("\\` [[Note]] `", Link("Note")),
        ("```code``` [[Note]]", Link("Note")),
        ("> ```\n> [[no]]\n\n[[Note]]", Link("Note")),
        ("````\r\n```\r\n[[no]]\r\n````\r\n[[Note]]", Link("Note")),
        ("\t[[Note]]\n\n~~~\n[[no]]\n~~~", Link("Note")),
    ],
)
def test_link_forms(text, link):
    assert parse(text).links == (link,)


@pytest.mark.parametrize(
    "text",
    [
        "[[two\nlines]] [[]] [[ ]] \\[[escaped]]",
        "[web](https://example.org/a.md) [mail](mailto:ana@example.org) [app](obsidian://open)",
        "`[[a]] #x` and ``b ` [[c]]`` and `over\n[[two]] lines`",
        "```\n[[a]] #x\n~~~\n[[b]]",
        "1. step\n\t- more\n\t\t```sh\n\t\t[[ -f x ]] #x\n\t\t```",
        "---\nkey: value # [[a]]\nother: '#word'\n---\n# Heading\n#1984 https://example.org/#part a#b",
    ],
)
def test_what_is_neither_link_nor_tag(text):
    assert (parse(text).links, parse(text).tags) == ((), ())


def test_tags_and_aliases_in_all_their_forms():
    note = parse(
        '---\ntags: "#One, two"\ntag: [Old, 3d]\naliases:\nalias: X, Y z\n---\n#one #Tool/Git, #y1984. **#🌱** [[a #b]]'
    )
    assert note.tags == ("one", "two", "old", "3d", "tool/git", "y1984", "🌱")
    assert note.aliases == ("X", "Y z")


def test_links_in_properties_name_their_property():
    note = parse("---\nrelatesTo: ['[[Bob''s]]', \"[[Caf\\u00e9]]\"]\nauthor: [[Ana]]\ntype: [[Lesson]]\n---\n[[Body]]")
    assert [(link.target, link.property) for link in note.links] == [
        ("Bob's", "relatesTo"),
        ("Café", "relatesTo"),
        ("Ana", "author"),
        ("Lesson", "type"),
        ("Body", None),
    ]
    assert note.type == "Lesson"


@pytest.mark.parametrize(
    ("text", "properties", "body"),
    [
        ("---\n---\nx", {}, "x"),
        ("---\n# only a comment\n---", {}, ""),
        ('\ufeff---\r\n{"a": [1, null]}\r\n---\r\nx', {"a": [1, None]}, "x"),
        ("---\nday: 2024-03-05\nbad: 2024-13-45\n---\n---\n", {"day": "2024-03-05", "bad": "2024-13-45"}, "---\n"),
        ("\n---\na: 1\n---\n", {}, "\n---\na: 1\n---\n"),
        ("---\na: 1\n", {}, "---\na: 1\n"),
        ("---\na: &x [1]\nb: *x\nc: !!python/name:os.getcwd d\n---\n", {"a": [1], "b": [1], "c": "d"}, ""),
    ],
)
def test_frontmatter_forms(text, properties, body):
    note = parse(text)
    assert (note.properties, note.body, note.problem) == (properties, body, None)
    assert note.frontmatter + note.body == text


@pytest.mark.parametrize(
    "word", ["no", "on", "Off", "y", "012", "0x1f", "1_000", "1:30", ".inf", "=", "<<", "2024-03-05 10:00:00"]
)
def test_what_yaml_1_1_would_convert_stays_text(word):
    note = parse(f"---\n{word}: {word}\nlist: [{word}]\n---\n")
    assert (note.properties, note.problem) == ({word: word, "list": [word]}, None)


def test_json_with_an_escaped_emoji_is_read():
    note = parse(f"---\n{json.dumps({'mood': '😀', 'tags': ['a']})}\n---\n")
    assert (note.tags, note.problem) == (("a",), None)


def test_a_property_beyond_the_limit_costs_no_other():
    note = parse(f"---\nlong: {'x' * 200_000}\ntags: [a]\n---\n")
    assert note.problem
    assert note.tags == ("a",)


@pytest.mark.parametrize("bad", ["{{date}}", "a: b: c", '<% tp.date.now("a: b") %>', '"open', "*nothing", "[a"])
def test_one_bad_property_costs_no_other(bad):
    note = parse(f'---\ntags: [a]\ncreated: {bad}\nup:\n  - "[[B]]"\nrequires_approval: true\n---\n[[C]]')
    assert note.problem
    assert (note.tags, note.properties["created"], note.requires_approval) == (("a",), bad, True)
    assert [link.target for link in note.links] == ["B", "C"]


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 50}]\n" for n in range(1, 15))


@pytest.mark.slow
@pytest.mark.parametrize(
    "source",
    [
        BOMB,
        "a: &a [*a]\n",
        "a: " + "[" * 50_000 + "\n",
        "a:\n" + "- " * 5000 + "x\n",
        "a: {b}\n" * 20_000,
        'a: "\\UFFFFFFFF"\n',
    ],
    ids=["bomb", "cycle", "brackets", "dashes", "long", "escape"],
)
def test_hostile_yaml_is_a_problem_of_bounded_size(source):
    note = parse(f"---\n{source}---\nbody")
    assert note.problem
    assert note.body == "body"
    assert len(json.dumps(note.properties)) < 10**6


PIECES = st.sampled_from(
    [*"ab1-:#[]{}\"',&*!|>%?.~/\\ \t\n\r`é\x85\u00a0", "\n- ", "\n  - ", "\nk: ", ": ", "null", "[[", "]]"]
)


@settings(max_examples=300)
@given(st.lists(PIECES, max_size=25), st.binary(max_size=6), st.sampled_from([b"", b"", b"\xff\xfe"]))
def test_any_bytes_are_a_note(pieces, junk, mark):
    text = "".join(pieces).encode()
    note = parse_note("A.md", mark + b"---\n" + text + junk + b"\n---\n" + text)
    assert json.loads(json.dumps(note.properties)) == note.properties


def test_a_ref_comes_from_the_note_or_else_from_its_path():
    assert parse("---\nref: n0123456789\n---\n").ref == "n0123456789"
    assert parse("---\nref: chapter 3\n---\n").ref == parse("other text").ref == path_ref("A.md")
    assert is_ref(path_ref("A.md"), "n")
    assert path_ref("Café.md") == path_ref("Cafe\u0301.md") != path_ref("Cafe.md")


PATHS = ["Note.md", "a/Note.md", "a/Deep.md", "long/b/Deep.md", "long/b/Here.md", "E. M. Forster.md", "Cafe\u0301.md"]


@pytest.mark.parametrize(
    ("target", "source", "path"),
    [
        ("note", "a/Deep.md", "Note.md"),
        ("./Note.md", "a/Deep.md", "a/Note.md"),
        ("../../a/note", "long/b/Here.md", "a/Note.md"),
        ("../Note", "Note.md", None),
        ("./Deep", "Note.md", None),
        ("/a/Note", "long/b/Here.md", "a/Note.md"),
        ("Deep", "long/b/Here.md", "long/b/Deep.md"),
        ("Deep", "Note.md", "a/Deep.md"),
        ("b/Deep", "Note.md", "long/b/Deep.md"),
        ("ng/b/Deep", "Note.md", None),
        ("E. M. Forster", "Note.md", "E. M. Forster.md"),
        ("CAFÉ", "Note.md", "Cafe\u0301.md"),
        ("photo.JPG", "Note.md", "a/photo.jpg"),
        ("photo", "Note.md", None),
        ("LICENSE", "Note.md", None),
        ("", "a/Deep.md", "a/Deep.md"),
    ],
)
def test_resolution(target, source, path):
    assert Resolver([*PATHS, "a/photo.jpg", "LICENSE"]).resolve(target, source) == path
