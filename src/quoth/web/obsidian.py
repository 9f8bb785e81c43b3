"""Parser rules for what Obsidian adds to Markdown: callouts, highlights, comments, footnotes and block ids."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from quoth.notes.vault.markdown import comments

# Every pattern here takes linear time.
_CALLOUT = re.compile(r"\[!(?P<type>[\w-]{1,40}+)(?:\|[^\]\n]{0,80}+)?\](?P<fold>[+-]?) *+(?P<title>.*+)\n?")
_SPANS = {
    "highlight": re.compile(r"==(?![\s=])((?:[^=\n]|=(?!=))++)(?<!\s)=="),
    "aside": re.compile(r"\^\[((?:[^\[\]\n]|\[\[[^\[\]\n]*+\]\])++)\]"),
}
_WORDS = {
    "comment": re.compile(r"%%((?:[^%]|%(?!%))*+)%%"),
    "footnote": re.compile(r"(?<![^\n])\[\^([^\s\[\]]{1,100}+)\]:"),
    "footnote_link": re.compile(r"\[\^([^\s\[\]]{1,100}+)\]"),
    "block_id": re.compile(r"(?<!\S)\^([A-Za-z0-9-]{1,100}+)\Z"),
}
_TONES = {
    **dict.fromkeys(("tip", "hint", "important", "success", "check", "done"), "good"),
    **dict.fromkeys(("question", "help", "faq", "warning", "caution", "attention"), "warning"),
    **dict.fromkeys(("failure", "fail", "missing", "danger", "error", "bug"), "error"),
}
# Stands for a line break inside a comment, which can span paragraphs and must reach the parser in one piece.
_BREAK = "\u2028"


def obsidian_rules(parser: MarkdownIt) -> None:
    parser.disable("code")  # People indent freely in Obsidian.
    parser.core.ruler.before("block", "comments", _join_comments)
    parser.core.ruler.before("inline", "callouts", _callouts)
    parser.inline.ruler.before("link", "obsidian", _inline)


def _join_comments(state: StateCore) -> None:
    pieces, at = [], 0
    for start, end in comments(state.src):
        pieces += [state.src[at:start], state.src[start:end].replace("\n", _BREAK)]
        at = end
    state.src = "".join(pieces) + state.src[at:]


def _callouts(state: StateCore) -> None:
    """Turn each quotation that begins with `[!type]` into a callout with a title."""
    tokens: list[Token] = []
    # Of each quotation that is open, the tag that closes it.
    tags: list[str] = []
    for index, token in enumerate(state.tokens):
        tokens.append(token)
        if token.type == "blockquote_close":
            token.tag = tags.pop()
        elif token.type == "blockquote_open":
            first = state.tokens[index + 1 : index + 3]
            if first[0].type == "paragraph_open" and (found := _CALLOUT.match(first[1].content)):
                first[1].content = first[1].content[found.end() :]
                token.type, token.tag = "callout_open", "details" if found["fold"] else "div"
                token.meta = {"tone": _TONES.get(found["type"].lower(), ""), "is_open": found["fold"] == "+"}
                tag = "summary" if found["fold"] else "p"
                title = Token("inline", "", 0, content=found["title"] or found["type"].capitalize(), children=[])
                tokens += [Token("title_open", tag, 1), title, Token("title_close", tag, -1)]
            tags.append(token.tag)
    state.tokens[:] = tokens


def _inline(state: StateInline, silent: bool) -> bool:
    for name, pattern in (_WORDS | _SPANS).items():
        if found := pattern.match(state.src, state.pos, state.posMax):
            if not silent and name in _WORDS:
                state.push(name, "", 0).content = found[1].replace(_BREAK, "\n").strip()
            elif not silent:
                _span(state, name, found)
            state.pos = found.end()
            return True
    return False


def _span(state: StateInline, name: str, found: re.Match[str]) -> None:
    """Text that has Markdown of its own inside."""
    end = state.posMax
    state.pos, state.posMax = found.span(1)
    state.push(f"{name}_open", "", 1)
    state.md.inline.tokenize(state)
    state.push(f"{name}_close", "", -1)
    state.posMax = end
