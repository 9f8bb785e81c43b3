"""Markdown where there is room for one line only: titles, outlines and openings."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

_WIKILINK = re.compile(r"!?\[\[([^\[\]\n]{1,300}+)\]\]")
# A phrase may be up for approval, so its parser has no rule that hides words, such as a link's address.
_PHRASE = MarkdownIt("zero").enable(["backticks", "emphasis"])
_TEXT = MarkdownIt("zero").enable(["backticks", "emphasis", "link", "image", "heading", "fence", "hr", "blockquote"])
# The signs that the parser leaves as text because a cut took their other half. Globs and powers stay.
_OPENERS = re.compile(r"(?<![\w*/])\*\*(?![\s*/.])|(?<!\w)`++")
_CLOSERS = re.compile(r"(?<=[\w:.])\*\*(?![\w*/])")
_TABLE_RULE = re.compile(r"(?:\| *+:?-{3,}+:? *+){1,60}+\|")


def as_line(text: str, headings: bool = True) -> str:
    """The words of a text that may have been cut, without the signs of Markdown."""
    pieces, is_heading = [], False
    for token in _TEXT.parse(_WIKILINK.sub(lambda link: link[1].rpartition("|")[2], text)):
        words = "".join(each for each, _ in _pieces(token, is_cut=True)) if token.children else token.content
        pieces.append(f"{words.rstrip(': ')}:" * headings if is_heading else words)
        is_heading = token.type == "heading_open"
    return " ".join(_TABLE_RULE.sub("", " ".join(pieces)).split())


def with_code(text: str) -> Markup:
    """A title that was made from a prompt keeps its Markdown. What backticks enclose is set as code."""
    pieces = _pieces(_PHRASE.parseInline(text)[0], is_cut=text.endswith("…"))
    return Markup().join(Markup("<code>{}</code>").format(words) if is_code else words for words, is_code in pieces)


def _pieces(inline: Token, is_cut: bool) -> Iterator[tuple[str, bool]]:
    """Each run of words, and whether it is code."""
    last, closers = "", []
    for token in inline.children or ():
        words = token.content
        if token.type == "text":
            words = _CLOSERS.sub("", _OPENERS.sub("", words) if is_cut else words)
        elif token.type in ("em_open", "strong_open"):
            # People type __init__, 2*3*4 and src/*.py or lib/*.js, and mean no emphasis.
            is_meant = token.markup != "__" and not last[-1:].strip(' \n("“')
            closers.append(words := "" if is_meant else token.markup)
        elif token.type in ("em_close", "strong_close"):
            words = closers.pop()
        last = words or last
        yield words, token.type == "code_inline"
