"""Stored text as HTML. It makes no markup of its own, loads nothing from outside, and links only to web and mail."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import takewhile
from urllib.parse import quote, unquote

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markupsafe import Markup

from quoth.core.hits import Span
from quoth.core.records import Message
from quoth.text.headlines import hands_over_plan
from quoth.web.colouring import CodeBlocks
from quoth.web.marking import with_marks
from quoth.web.obsidian import obsidian_rules

# Every pattern here takes linear time.
_WIKILINK = re.compile(r"(?P<wiki>!?\[\[[^\[\]\n]{1,300}+\]\])")
_ADDRESS = re.compile(
    r"(?<![\w/])(?P<address>(?i:https?://|mailto:)[^\s<>\"`\u200b-\u200f\u202a-\u202e\u2066-\u2069]++)"
)
_REF = re.compile(r"\b(?P<ref>m[0-9a-hjkmnp-tv-z]{10})\b")
_ALLOWED = re.compile(r"https?://|mailto:", re.IGNORECASE | re.ASCII)
_CLOSERS = {")": "(", "]": "[", "}": "{"}
_ENDS_A_SENTENCE = ".,;:!?'*_”’。，）"
_FENCE = re.compile(r" {0,3}(`{3,}+)[\w+#.-]*+ *+")
_CODE = r"(?<!`)(?P<ticks>`{1,3}+)(?P<code>[^`\n]++)(?P=ticks)(?!`)"
_BOLD = r"(?<!\S)\*\*(?=\w)(?P<bold>[^*\n]++)(?<!\s)\*\*(?![\w*/])"
# In chats, "[[ -f x ]]" is shell and "[[1, 2]]" is data.
_NAMED = r"(?=!?\[\[(?:[^\W\d]|\d{4}-\d\d))"
_INLINE = re.compile("|".join([_CODE, _BOLD, _NAMED + _WIKILINK.pattern, _ADDRESS.pattern, _REF.pattern]))
_IN_NOTES = re.compile("|".join([_CODE, _BOLD, _WIKILINK.pattern, _ADDRESS.pattern, _REF.pattern]))
_OPEN_FENCE = re.compile(r"^ *+(`{3,}+[\w+#.-]*+) *+\r?$", re.MULTILINE)
_PICTURE = re.compile(r"\.(?:avif|bmp|gif|jpe?g|png|svg|webp)\Z", re.IGNORECASE)
_PICTURE_SIZE = re.compile(r"(\d{1,4})(?:x\d{1,4})?", re.ASCII)
_LINKED = re.compile("|".join([_ADDRESS.pattern, _REF.pattern]))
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
    "highlight_open": "<mark>",
    "highlight_close": "</mark>",
    "aside_open": '<small class="muted"> (',
    "aside_close": ")</small>",
}
_ALIGNED = {"text-align:right": "number", "text-align:center": "centred"}
# Parsing costs by these signs, not by the words between them. A text that would take a page past so many is shown as
# typed, which costs next to nothing.
_SIGNS, _BUDGET = "[]!*_~`|<>&\\\n\r^", 30_000


@dataclass(frozen=True)
class SiteLinks:
    """Where links within the site lead. `note` and `file` give None for a name that means no note or attachment."""

    note: Callable[[str], str | None]
    message: Callable[[str], str]
    # Of some words that look like refs, those that are.
    known: Callable[[Collection[str]], Collection[str]]
    file: Callable[[str], str | None] = lambda name: None

    def to_note(self, target: str) -> str | None:
        name, _, heading = target.partition("#")
        address = self.note(name.strip())
        anchor = _anchor("b" if heading.startswith("^") else "h", heading.rpartition("#")[2])
        return address and address + (f"#{quote(anchor)}" if heading else "")

    def to_file(self, target: str) -> str | None:
        return self.file(target.partition("#")[0].strip())

    def picture(self, target: str, label: str) -> Markup | None:
        """An attachment that is a picture. In Obsidian, a label that is a number is its width."""
        if not (_PICTURE.search(target.strip()) and (address := self.to_file(target))):
            return None
        size = _PICTURE_SIZE.fullmatch(label.rpartition("|")[2])
        words = label.rpartition("|")[0] if size else label
        width = Markup(' width="{}"').format(size[1]) if size else ""
        return Markup('<img src="{}" alt="{}" loading="lazy"{}>').format(address, words or target, width)

    def wikilink(self, written: str) -> Markup:
        """`written` has its brackets, and the `!` of an embed."""
        target, _, label = written.lstrip("!")[2:-2].replace("\\|", "|").partition("|")
        if written.startswith("!") and (picture := self.picture(target, label)):
            return picture
        if address := self.to_note(target) or self.to_file(target):
            return Markup('<a href="{}">{}</a>').format(address, label or target)
        return Markup('<span class="unwritten" title="Nothing in the vault has this name">{}</span>').format(
            label or target
        )

    def cited(self, ref: str) -> Markup:
        return Markup('<a class="ref" href="{}">{}</a>').format(self.message(ref), ref)


class Prose:
    """Renders the texts of one page, within a budget for parsing Markdown."""

    def __init__(self, links: SiteLinks) -> None:
        self._links = links
        self._left = _BUDGET
        self._code = CodeBlocks()

    def typed(self, text: str) -> Markup:
        return _as_typed(text, self._links, self._refs(text), self._code)

    def value(self, text: str) -> Markup:
        """A note's property or summary, which is as typed but for its links."""
        return _inline(_IN_NOTES, text, self._links, self._refs(text))

    def said(self, message: Message, span: Span, marks: Sequence[Span] = (), passage: Span | None = None) -> Markup:
        """A span of a message, with a search's matches. All spans count from the start of the whole text."""
        start, end = span
        is_markdown = message.role == "assistant" or (message.role == "user" and hands_over_plan(message.text))
        opening = "" if message.kind == "tool" else _opening(message.text[:start], is_markdown)
        text, shift = opening + message.text[start:end], len(opening) - start
        if message.kind == "tool":
            html = self._code.html(text)
        elif is_markdown:
            html = self.markdown(text)
        else:
            fences = _OPEN_FENCE.findall(text) if end < len(message.text) else []
            html = self.typed(text + ("\n" + "`" * fences[-1].count("`") if len(fences) % 2 else ""))
        moved = [(first + shift, last + shift) for first, last in marks if first < end and last > start]
        return with_marks(html, text, moved, passage and (passage[0] + shift, passage[1] + shift))

    def markdown(self, text: str, *, is_note: bool = False, is_excerpt: bool = False) -> Markup:
        """A whole note's headings stand right under the page's title, and links can lead to them."""
        if (cost := sum(map(text.count, _SIGNS))) > self._left:
            return self.typed(text)
        self._left -= cost
        return _as_markdown(text, self._links, self._refs(text), self._code, is_note, is_note and not is_excerpt)

    def _refs(self, text: str) -> set[str]:
        return set(self._links.known(found)) if (found := set(_REF.findall(text))) else set()


def _opening(before: str, tables: bool) -> str:
    """What a span needs of the text before it, if it begins inside a block of code or a table."""
    if len(fences := _OPEN_FENCE.findall(before)) % 2:
        return f"{fences[-1]}\n"
    *lines, begun = before.split("\n")
    rows = [*takewhile(lambda line: line.lstrip().startswith("|"), reversed(lines))][::-1] if tables else []
    return "\n".join([*rows[:2], begun]) if rows else ""


def _anchor(prefix: str, name: str) -> str:
    """The id of a heading, a block or a footnote. The prefix keeps it from the ids of the page itself."""
    return "-".join([prefix, *re.findall(r"\w+", name.casefold())])


def _is_allowed(address: str) -> bool:
    return bool(_ALLOWED.match(address))


def _external_link_tag(address: str) -> Markup:
    """The tag of a link out of the site. Its title tells where it really goes."""
    return Markup('<a href="{0}" title="{0}" rel="noreferrer nofollow">').format(address)


def _bare_link(written: str) -> Markup:
    """An address in running text, without the punctuation that follows it."""
    unopened = {closer: written.count(closer) - written.count(opener) for closer, opener in _CLOSERS.items()}
    end = len(written)
    while (last := written[end - 1]) in _ENDS_A_SENTENCE or unopened.get(last, 0) > 0:
        unopened[last] = unopened.get(last, 0) - 1
        end -= 1
    address, rest = written[:end], written[end:]
    return (
        _external_link_tag(address) + address + Markup("</a>") + rest
        if _is_allowed(address)
        else Markup.escape(written)
    )


def _as_typed(text: str, links: SiteLinks, refs: Collection[str], code: CodeBlocks) -> Markup:
    """Render what a person typed. Only code, links and **bold** are read, so `__init__`, "# 1" and 2*3*4 stay."""
    return Markup().join(
        code.html(part, fence.strip("` "))
        if fence
        else Markup('<div class="verbatim">{}</div>').format(_inline(_INLINE, part, links, refs))
        for fence, part in _parts(text)
        if part.strip()
    )


def _linked(text: str, links: SiteLinks, refs: Collection[str]) -> Markup:
    """The text with its addresses and cited refs as links."""
    return _inline(_LINKED, text, links, refs)


def _replaced(pattern: re.Pattern[str], text: str, markup: Callable[[re.Match[str]], Markup | str]) -> Markup:
    """Like `re.sub`, but all that is not `Markup` is escaped."""
    pieces, at = [], 0
    for found in pattern.finditer(text):
        pieces += [text[at : found.start()], markup(found)]
        at = found.end()
    return Markup().join([*pieces, text[at:]])


def _parts(text: str) -> Iterator[tuple[str, str]]:
    """Runs of lines, each with its opening fence if it is code. A fence that is never closed is text."""
    lines, start, opened = text.replace("\r\n", "\n").split("\n"), 0, None
    for number, line in enumerate(lines):
        if opened is None:
            opened = number if _FENCE.fullmatch(line) else None
        elif line.strip() == "`" * lines[opened].count("`"):
            yield "", "\n".join(lines[start:opened])
            yield lines[opened], "\n".join(lines[opened + 1 : number])
            start, opened = number + 1, None
    yield "", "\n".join(lines[start:])


def _inline(pattern: re.Pattern[str], text: str, links: SiteLinks, refs: Collection[str]) -> Markup:
    def markup(found: re.Match[str]) -> Markup | str:
        words = found[found.lastgroup or 0]
        match found.lastgroup:
            case "code":
                return links.cited(words) if words in refs else Markup("<code>{}</code>").format(words)
            case "bold":
                return Markup("<strong>{}</strong>").format(_linked(words, links, refs))
            case "wiki":
                return links.wikilink(words)
            case "address":
                return _bare_link(words)
        return links.cited(words) if words in refs else words

    return _replaced(pattern, text, markup)


def _as_markdown(
    text: str, links: SiteLinks, refs: Collection[str], code: CodeBlocks, is_note: bool, is_page: bool
) -> Markup:
    widest = max(line.count("|") for line in text.split("\n"))
    lines = text.count("\n") + text.count("\r")
    tokens = _parser(tables=widest * lines <= _CELLS_PER_CHARACTER * len(text), is_note=is_note).parse(text)
    # The parser drops what lies deeper than its limit.
    if any(token.level >= _DEEPEST - 1 for token in tokens):
        return _as_typed(text, links, refs, code)
    return _HtmlWriter(links, refs, code, is_page).blocks(tokens)


@cache
def _parser(tables: bool, is_note: bool) -> MarkdownIt:
    # Without references, a line such as "[1]: source" stays visible, and no long address can be repeated.
    parser = (
        MarkdownIt("commonmark", {"html": False, "maxNesting": _DEEPEST}).enable("strikethrough").disable("reference")
    )
    parser.inline.ruler.before("link", "wikilink", _wikilink)
    if is_note:
        parser.use(obsidian_rules)
    return parser.enable("table") if tables else parser


def _wikilink(state: StateInline, silent: bool) -> bool:
    found = _WIKILINK.match(state.src, state.pos, state.posMax)
    if found and not silent:
        state.push("wikilink", "", 0).content = found[0]
    state.pos = found.end() if found else state.pos
    return bool(found)


class _HtmlWriter:
    """Writes every tag itself, so no attribute of the parser's reaches the page unseen."""

    def __init__(self, links: SiteLinks, refs: Collection[str], code: CodeBlocks, is_page: bool) -> None:
        self._links = links
        self._refs = refs
        self._code = code
        self._is_page = is_page
        # The levels, as written, of the headings that the text is under.
        self._headings: list[int] = []

    def blocks(self, tokens: Sequence[Token]) -> Markup:
        return Markup().join(self._block(token, tokens, index) for index, token in enumerate(tokens))

    def _block(self, token: Token, tokens: Sequence[Token], index: int) -> Markup:
        if token.type == "inline":
            children = token.children or []
            if tokens[index - 2].type == "list_item_open" and children and children[0].content[:4] in _TASKS:
                children[0].content = _TASKS[children[0].content[:4]] + children[0].content[4:]
            return self._inline(children)
        if token.type in ("fence", "code_block"):
            return self._code.html(token.content.removesuffix("\n"), token.info)
        if token.type == "callout_open":
            is_open = " open" if token.meta["is_open"] else ""
            return Markup('<{} class="callout {}"{}>').format(token.tag, token.meta["tone"], is_open)
        if token.type.startswith("heading"):
            # Below the page's own headings, and with no level left out.
            level = int(token.tag[1])
            self._headings = [*(each for each in self._headings if each < level), level]
            token.tag = f"h{min(len(self._headings) + (1 if self._is_page else 2), 6)}"
            if self._is_page and token.nesting > 0:
                return Markup('<{} id="{}">').format(token.tag, _anchor("h", tokens[index + 1].content))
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
                return words if in_link else _linked(words, self._links, self._refs)
            case "wikilink":
                return words if in_link else self._links.wikilink(words)
            case "comment":
                return Markup('<span class="comment">{}</span>').format(words)
            case "block_id":
                return Markup('<span id="{}"></span>').format(_anchor("b", words))
            case "footnote":
                return Markup('<sup class="footnote" id="{}">{}</sup>').format(_anchor("f", words), words)
            case "footnote_link":
                return Markup('<sup><a href="#{}">[{}]</a></sup>').format(quote(_anchor("f", words)), words)
            case "image" if picture := self._links.picture(unquote(str(token.attrs["src"])), words):
                return picture
            case "code_inline" if words in self._refs and not in_link:
                return self._links.cited(words)
            case "code_inline":
                return Markup("<code>{}</code>").format(words)
            case "image":
                label = Markup('<span class="badge">Image</span> {}').format(words)
                return label if in_link else label.join(self._link(str(token.attrs["src"])))
        return _tag(token)

    def _link(self, address: str) -> tuple[Markup, Markup]:
        if _is_allowed(address):
            return _external_link_tag(address), Markup("</a>")
        if self._is_page and (own := self._links.to_note(unquote(address)) or self._links.to_file(unquote(address))):
            return Markup('<a href="{}">').format(own), Markup("</a>")
        return Markup(), Markup(' <span class="muted">({})</span>').format(unquote(address)) if address else Markup()


def _tag(token: Token) -> Markup:
    if token.type in _FIXED:
        return Markup(_FIXED[token.type])
    return Markup() if token.hidden else Markup("<{}>" if token.nesting > 0 else "</{}>").format(token.tag)
