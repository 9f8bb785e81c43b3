import pytest

from quoth.sources.tools.html import html_to_text


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<p>One.</p><p>Two<br>three</p>", "One.\n\nTwo\nthree"),
        ("<div>a</div><div><br></div><div>b</div>", "a\n\nb"),
        ("a \n <b> b</b>c &amp; d&nbsp;e", "a bc & d e"),
        ("<head><title>t</title><style>p {}</style></head>seen<script>x</script>", "seen"),
        ('<div style="display: none">a<div>b</div>c</div>d', "d"),
        ("<pre>a\n  b</pre>", "a\n  b"),
        ("<table><tr><td>a</td><td>b</td></tr><tr><td>c</td></tr></table>", "a b\nc"),
        ("<blockquote>a<blockquote>b</blockquote>c</blockquote>d", "> a\n> b\n> c\nd"),
        ('<a href="https://example.org/x">the plan</a>', "the plan (https://example.org/x)"),
        ('<a href="https://example.org/">example.org</a>', "example.org"),
        ("a<![odd]>b", "ab"),
        ("R&D", "R&D"),
        pytest.param("cut" + "<a " * 2000, "cut", id="unfinished tags"),
        pytest.param("&#" + "9" * 5000 + ";", "\ufffd", id="huge reference"),
        pytest.param("<div>" * 3000 + "deep", "deep", id="deep nesting"),
    ],
)
def test_html_reads_as_it_is_shown(markup, text):
    assert html_to_text(markup) == text


def test_steps_keep_their_numbers_and_cells_their_bounds_where_that_is_asked_for():
    steps = '<ol start="2"><li><p>Boil</p><ul><li>salted</li></ul></li><li>Drain</li></ol>'
    table = "<table><tr><th>Soft egg</th><th>6 min</th></tr></table>"
    assert html_to_text(steps + table, marks_layout=True) == "2. Boil\n\nsalted\n3. Drain\nSoft egg | 6 min"
