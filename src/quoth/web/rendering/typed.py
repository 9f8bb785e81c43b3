"""What a person typed. Only code, links and **bold** are read into it, so `__init__`, "# 1" and 2*3*4 stay."""

import re
from collections.abc import Callable, Collection, Iterator

from markupsafe import Markup

from quoth.web.rendering.links import ADDRESS, REF, WIKILINK, Links, bare

_FENCE = re.compile(r" {0,3}(`{3,}+)[\w+#.-]*+ *+")
_CODE = r"(?<!`)(?P<ticks>`{1,3}+)(?P<code>[^`\n]++)(?P=ticks)(?!`)"
_BOLD = r"(?<!\S)\*\*(?=\w)(?P<bold>[^*\n]++)(?<!\s)\*\*(?![\w*/])"
# In chats, "[[ -f x ]]" is shell and "[[1, 2]]" is data.
_NAMED = r"(?=!?\[\[[^\W\d])"
_INLINE = re.compile("|".join([_CODE, _BOLD, _NAMED + WIKILINK.pattern, ADDRESS.pattern, REF.pattern]))
_LINKED = re.compile("|".join([ADDRESS.pattern, REF.pattern]))


def as_typed(text: str, links: Links, refs: Collection[str]) -> Markup:
    return Markup().join(
        Markup('<pre tabindex="0"><code>{}</code></pre>').format(part)
        if is_code
        else Markup('<div class="verbatim">{}</div>').format(_inline(_INLINE, part, links, refs))
        for is_code, part in _parts(text)
        if part.strip()
    )


def linked(text: str, links: Links, refs: Collection[str]) -> Markup:
    """The text with its addresses and cited refs as links."""
    return _inline(_LINKED, text, links, refs)


def replaced(pattern: re.Pattern[str], text: str, markup: Callable[[re.Match[str]], Markup | str]) -> Markup:
    """Like `re.sub`, but all that is not `Markup` is escaped."""
    pieces, at = [], 0
    for found in pattern.finditer(text):
        pieces += [text[at : found.start()], markup(found)]
        at = found.end()
    return Markup().join([*pieces, text[at:]])


def _parts(text: str) -> Iterator[tuple[bool, str]]:
    """Runs of lines, and whether each is fenced code. A fence that is never closed is text."""
    lines, start, opened = text.replace("\r\n", "\n").split("\n"), 0, None
    for number, line in enumerate(lines):
        if opened is None:
            opened = number if _FENCE.fullmatch(line) else None
        elif line.strip() == "`" * lines[opened].count("`"):
            yield False, "\n".join(lines[start:opened])
            yield True, "\n".join(lines[opened + 1 : number])
            start, opened = number + 1, None
    yield False, "\n".join(lines[start:])


def _inline(pattern: re.Pattern[str], text: str, links: Links, refs: Collection[str]) -> Markup:
    def markup(found: re.Match[str]) -> Markup | str:
        words = found[found.lastgroup or 0]
        match found.lastgroup:
            case "code":
                return links.cited(words) if words in refs else Markup("<code>{}</code>").format(words)
            case "bold":
                return Markup("<strong>{}</strong>").format(linked(words, links, refs))
            case "wiki":
                return links.wikilink(words)
            case "address":
                return bare(words)
        return links.cited(words) if words in refs else words

    return replaced(pattern, text, markup)
