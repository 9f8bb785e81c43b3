import re
from html.parser import HTMLParser
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from quoth.web.lines import as_line, with_code
from quoth.web.rendering import Prose, SiteLinks

REF = "m0123456789"
LINKS = SiteLinks(
    note=lambda name: "/notes/ferry" if name in ("Ferry", "Ferry.md") else None,
    message=lambda ref: f"/open/{ref}",
    known=lambda refs: {REF} & set(refs),
)
TAGS = "a blockquote br code div em h2 h3 h4 h5 h6 hr li ol p pre s span strong table tbody td th thead tr ul"
TAGS += " details mark small summary sup"
ATTRIBUTES = {"class", "href", "id", "open", "rel", "start", "tabindex", "title"}
PIECES = [
    *"[]()<>!*_`|#&\\\"'\n -:",
    *("[[", "]]", "](", "![", "```\n", "\n\n", "    ", "1. ", "|-:|\n", "**", "Ferry", REF, "a", "\ud800", "\0"),
    *("https://a.test/", "mailto:", "javascript:alert(1)", "java&#115;cript:x", "data:image/png;base64,A", "//a.test"),
    *("==", "%%", "[^", "^[", "^", "> [!tip]", "> [!x]- ", "```py\n"),
    *("<script>", "<img src=x onerror=y>", "<!--", '" onclick="x'),
]


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(str(html))
        self.close()
        self.links = [value for name, value in self.attributes if name == "href"]

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


def typed(text):
    return Parsed(Prose(LINKS).typed(text))


def markdown(text, is_note=False):
    return Parsed(Prose(LINKS).markdown(text, is_note=is_note))


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_no_text_makes_a_tag_an_attribute_or_a_link_of_its_own(text):
    for parsed in (typed(text), markdown(text), markdown(text, is_note=True)):
        assert set(parsed.tags) <= set(TAGS.split())
        assert {name for name, _ in parsed.attributes} <= ATTRIBUTES
        assert all(link.startswith(("https://", "mailto:", "/notes/", "/open/", "#f")) for link in parsed.links)


@pytest.mark.parametrize(
    "text",
    [
        "call __init__ and _private_",
        "# 1 fan\n> not a quote\n1) one\n- two\n---\n\n    indented",
        "2*3*4 and 2**3**4, f(*args, **kwargs), src/**/*.py and docs/**/*.md",
        "¯\\_(ツ)_/¯ &amp; <b>C:\\temp\\*</b>",
        "if [[ -f x ]]; then [[1, 2]]",
        "```\nnever closed",
    ],
)
def test_what_a_person_typed_stays(text):
    parsed = typed(text)
    assert (parsed.text, parsed.tags) == (text, ["div"])


def test_a_person_can_still_write_code_and_links():
    parsed = typed("**Look** at `x` (https://a.test/b_(c)).\n```py\nif a < b:\n    pass\n```\ndone")
    assert parsed.tags == ["div", "strong", "code", "a", "pre", "code", "span", "span", "div"]
    assert parsed.links == ["https://a.test/b_(c)"]
    assert "if a < b:\n    pass" in parsed.text


def test_markdown_is_rendered_below_the_pages_headings():
    parsed = markdown("# Title\n3. *a*\n4. ~~b~~\n\n| n |\n|--:|\n| 1 |\n\n```\n<b>\n```\n[1]: https://a.test")
    assert {"h3", "ol", "em", "s", "table", "pre"} <= set(parsed.tags)
    assert {("start", "3"), ("class", "number")} <= set(parsed.attributes)
    assert "<b>" in parsed.text and "[1]: https://a.test" in parsed.text


def test_an_image_is_a_link_and_other_schemes_are_text():
    parsed = markdown("![plot](https://a.test/p.png) [call](tel:123) [up](/trash) <ftp://a.test> [me](mailto:a@a.test)")
    assert parsed.links == ["https://a.test/p.png", "mailto:a@a.test"]
    assert "call (tel:123)" in parsed.text


@pytest.mark.parametrize("render", [typed, markdown])
def test_wikilinks_and_known_refs_lead_into_the_site(render):
    parsed = render(f"[[Ferry#Time table|the boat]], [[Nowhere]], `[[Ferry]]`, {REF}, m9999999999")
    assert parsed.links == ["/notes/ferry#h-time-table", f"/open/{REF}"]
    assert parsed.text == f"the boat, Nowhere, [[Ferry]], {REF}, m9999999999"


def test_a_note_has_anchors_and_relative_links():
    parsed = markdown("# Time table\n[boat](Ferry.md)", is_note=True)
    assert ("id", "h-time-table") in parsed.attributes and parsed.links == ["/notes/ferry"]


def test_a_small_text_cannot_make_a_huge_table():
    assert "td" not in markdown("|a" * 200 + "\n" + "|-" * 200 + "\n" + "a\n" * 300).tags


def test_words_nested_too_deeply_for_markdown_are_still_shown():
    assert "deep" in markdown(">" * 200 + " deep").text


def test_past_its_budget_a_page_shows_markdown_as_typed():
    prose = Prose(LINKS)
    assert all("<em>" in prose.markdown("*a* " + "word " * 2000) for _ in range(60))
    rendered = [prose.markdown("*a* " + "]" * 8000) for _ in range(5)]
    assert "<em>" in rendered[0] and "*a*" in rendered[-1]


def said(text, span=None, words=(), passage=None, role="assistant"):
    marks = [(text.rindex(word), text.rindex(word) + len(word)) for word in words]
    message = SimpleNamespace(text=text, role=role, kind="message")
    return str(Prose(LINKS).said(message, span or (0, len(text)), marks, passage))


def test_a_match_is_marked_where_it_stands_and_nowhere_else():
    text = "# ferry\n[pier](https://a.test/ferry) <b> the **ferry** 渡轮九点开\n```py\nimport os\n```"
    html = said(text, words=["ferry", "九点", "os"])
    assert re.findall("<mark>(.*?)</mark>", html) == ["ferry", "九点", "os"]
    assert "<strong><mark>ferry</mark></strong>" in html and "&lt;b&gt;" in html


@given(st.lists(st.sampled_from(PIECES), max_size=20).map("".join), st.integers(0, 40), st.integers(0, 40))
def test_marking_changes_no_text(text, start, end):
    assert Parsed(said(text, words=[text[start:end]], passage=(start, end))).text == Parsed(said(text)).text


@pytest.mark.parametrize("role", ["assistant", "user"])
def test_a_passage_from_inside_a_block_of_code_is_code(role):
    text = "Run:\n```sh\n# one\n# two\n# three\n```"
    html = said(text, (text.index("# two"), text.index("\n# three")), ["two"], role=role)
    assert html == '<pre tabindex="0"><code><span class="code-comment"># <mark>two</mark></span></code></pre>'


def test_a_passage_from_inside_a_table_gets_its_head():
    text = "Boats:\n\n| boat | time |\n|---|---|\n| slow | six |\n| fast | nine |"
    html = said(text, (text.index("| fast"), len(text)), ["nine"])
    assert re.findall("<t[hd]>(.*?)</t", html) == ["boat", "time", "fast", "<mark>nine</mark>"]


def test_signs_that_only_look_like_obsidians_stay():
    text = "a == b and c == d, 5%% of 2^10"
    assert markdown(text, is_note=True).text == text
    assert markdown("`%%` a\n\n`%%` ==`b`==", is_note=True).tags == ["p", "code", "p", "code", "mark", "code"]


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("**`main.go`** has *one* [bug](https://a.example) (**see `x`**).", "main.go has one bug (see x)."),
        ("## Plan\n\n> Run:\n```sh\nls **/*.py\n```\n---\n[[Pier|the pier]]", "Plan: Run: ls **/*.py the pier"),
        ("| a | b |\n|---|:---|\n| 1 | 2 |", "| a | b | | 1 | 2 |"),
        ("It was cut in **bold `code", "It was cut in bold code"),
        ("It was cut after **`code`", "It was cut after code"),
        ("Note:** it was cut before", "Note: it was cut before"),
        *((each, each) for each in ("__init__ in 2*3*4 or 2 ** 3", "src/*.py, lib/*.js", "src/**/a **/b", "C:\\.git")),
    ],
)
def test_a_line_has_no_signs_of_markdown_and_keeps_what_only_looks_like_them(text, line):
    assert as_line(text) == line


@pytest.mark.parametrize(
    ("title", "html"),
    [
        ("Fix **`<b>`** now", "Fix <code>&lt;b&gt;</code> now"),
        ("`explain` says `session not found…", "<code>explain</code> says session not found…"),
        ("Ana`s **kwargs [here](https://a.example)", "Ana`s **kwargs [here](https://a.example)"),
        ("", ""),
    ],
)
def test_a_title_sets_code_and_hides_no_words(title, html):
    assert with_code(title) == html
