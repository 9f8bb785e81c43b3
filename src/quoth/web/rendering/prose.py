"""The texts of one page, rendered within a budget."""

from collections.abc import Sequence

from markupsafe import Markup

from quoth.model.hits import Span
from quoth.web.rendering.links import REF, Links
from quoth.web.rendering.markdown import as_markdown
from quoth.web.rendering.typed import as_typed

# Parsing costs by these signs, not by the words between them. A text that would take a page past so many is shown as
# typed, which costs next to nothing.
_SIGNS, _BUDGET = "[]!*_~`|<>&\\\n\r", 30_000


class Prose:
    def __init__(self, links: Links) -> None:
        self._links = links
        self._left = _BUDGET

    def typed(self, text: str) -> Markup:
        return as_typed(text, self._links, self._refs(text))

    def markdown(self, text: str, *, is_note: bool = False) -> Markup:
        if (cost := sum(map(text.count, _SIGNS))) > self._left:
            return self.typed(text)
        self._left -= cost
        return as_markdown(text, self._links, self._refs(text), is_note=is_note)

    def _refs(self, text: str) -> set[str]:
        return set(self._links.known(found)) if (found := set(REF.findall(text))) else set()


def marked(text: str, passage: Span, marks: Sequence[Span]) -> Markup:
    """A passage with its matches marked, and with an ellipsis where the text goes on."""
    at, stop = passage
    pieces: list[Markup | str] = ["… " if at else ""]
    for start, end in sorted(marks):
        start, end = max(start, at), min(end, stop)
        if start < end:
            pieces += [text[at:start], Markup("<mark>{}</mark>").format(text[start:end])]
            at = end
    return Markup().join([*pieces, text[at:stop], " …" if stop < len(text) else ""])
