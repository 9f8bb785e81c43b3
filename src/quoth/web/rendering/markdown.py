"""Markdown, as assistants and notes write it."""

from collections.abc import Collection, Sequence
from functools import cache
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markupsafe import Markup

from quoth.web.rendering.links import WIKILINK, Links, anchor, is_allowed, opening
from quoth.web.rendering.typed import as_typed, linked

# A short row is filled up with empty cells, so a few thousand characters can make a table of millions.
_CELLS_PER_CHARACTER = 2
_DEEPEST = 20
_TASKS = {"[ ] ": "☐ ", "[x] ": "☑ ", "[X] ": "☑ "}
_FIXED = {
    "softbreak": "<br>",
    "hardbreak": "<br>",
    "hr": "<hr>",
    "table_open": '<div class="scroll" tabindex="0"><table>',
    "table_close": "</table></div>",
}
_ALIGNED = {"text-align:right": "number", "text-align:center": "centred"}


def as_markdown(text: str, links: Links, refs: Collection[str], *, is_note: bool) -> Markup:
    widest = max(line.count("|") for line in text.split("\n"))
    lines = text.count("\n") + text.count("\r")
    tokens = _parser(tables=widest * lines <= _CELLS_PER_CHARACTER * len(text), is_note=is_note).parse(text)
    # The parser drops what lies deeper than its limit.
    if any(token.level >= _DEEPEST - 1 for token in tokens):
        return as_typed(text, links, refs)
    return _Writer(links, refs, is_note).blocks(tokens)


@cache
def _parser(tables: bool, is_note: bool) -> MarkdownIt:
    # Without references, a line such as "[1]: source" stays visible, and no long address can be repeated.
    parser = (
        MarkdownIt("commonmark", {"html": False, "maxNesting": _DEEPEST}).enable("strikethrough").disable("reference")
    )
    parser.inline.ruler.before("link", "wikilink", _wikilink)
    if is_note:  # People indent freely in Obsidian.
        parser.disable("code")
    return parser.enable("table") if tables else parser


def _wikilink(state: StateInline, silent: bool) -> bool:
    found = WIKILINK.match(state.src, state.pos, state.posMax)
    if found and not silent:
        state.push("wikilink", "", 0).content = found["wiki"]
    state.pos = found.end() if found else state.pos
    return bool(found)


class _Writer:
    """Writes every tag itself, so no attribute of the parser's reaches the page unseen."""

    def __init__(self, links: Links, refs: Collection[str], is_note: bool) -> None:
        self._links = links
        self._refs = refs
        self._is_note = is_note

    def blocks(self, tokens: Sequence[Token]) -> Markup:
        return Markup().join(self._block(token, tokens, index) for index, token in enumerate(tokens))

    def _block(self, token: Token, tokens: Sequence[Token], index: int) -> Markup:
        if token.type == "inline":
            children = token.children or []
            if tokens[index - 2].type == "list_item_open" and children and children[0].content[:4] in _TASKS:
                children[0].content = _TASKS[children[0].content[:4]] + children[0].content[4:]
            return self._inline(children)
        if token.type in ("fence", "code_block"):
            return Markup('<pre tabindex="0"><code>{}</code></pre>').format(token.content.removesuffix("\n"))
        if token.type.startswith("heading"):
            # Below the page's own headings.
            token.tag = f"h{min(max(int(token.tag[1]), 2) if self._is_note else int(token.tag[1]) + 2, 6)}"
            if self._is_note and token.nesting > 0:
                return Markup('<{} id="{}">').format(token.tag, anchor(tokens[index + 1].content))
        if "start" in token.attrs:
            return Markup('<ol start="{}">').format(token.attrs["start"])
        if aligned := _ALIGNED.get(str(token.attrs.get("style"))):
            return Markup('<{} class="{}">').format(token.tag, aligned)
        return _tag(token)

    def _inline(self, tokens: Sequence[Token]) -> Markup:
        pieces: list[Markup | str] = []
        # The end of each link that the text is in.
        closers: list[Markup] = []
        for token in tokens:
            if token.type == "link_open":
                start, end = self._link(str(token.attrs["href"]))
                pieces.append(start)
                closers.append(end)
            elif token.type == "link_close":
                pieces.append(closers.pop())
            else:
                pieces.append(self._word(token, in_link=bool(closers)))
        return Markup().join(pieces)

    def _word(self, token: Token, in_link: bool) -> Markup | str:
        words = token.content
        match token.type:
            case "text":
                return words if in_link else linked(words, self._links, self._refs)
            case "wikilink":
                return words if in_link else self._links.wikilink(words)
            case "code_inline" if words in self._refs and not in_link:
                return self._links.cited(words)
            case "code_inline":
                return Markup("<code>{}</code>").format(words)
            case "image":
                label = Markup('<span class="badge">Image</span> {}').format(words)
                return label if in_link else label.join(self._link(str(token.attrs["src"])))
        return _tag(token)

    def _link(self, address: str) -> tuple[Markup, Markup]:
        if is_allowed(address):
            return opening(address), Markup("</a>")
        if self._is_note and (note := self._links.to_note(unquote(address))):
            return Markup('<a href="{}">').format(note), Markup("</a>")
        return Markup(), Markup(' <span class="muted">({})</span>').format(unquote(address)) if address else Markup()


def _tag(token: Token) -> Markup:
    if token.type in _FIXED:
        return Markup(_FIXED[token.type])
    return Markup() if token.hidden else Markup("<{}>" if token.nesting > 0 else "</{}>").format(token.tag)
