"""Finding a quote in its message."""

import re
import unicodedata
from hashlib import sha256

from quoth.recall.text.terms import is_unspaced

# A model reads text with these escaped, and may quote it as it read it.
_ESCAPES = (("&lt;", "<"), ("&gt;", ">"), ("&amp;", "&"))


def locate(quote: str, text: str) -> tuple[int, int] | None:
    """Where the same whole words stand, but for the kind and amount of white space between them."""
    unescaped = quote
    for escape, sign in _ESCAPES:
        unescaped = unescaped.replace(escape, sign)
    for wording in dict.fromkeys([quote, unescaped]):
        pattern, start = re.compile(r"\s+".join(map(re.escape, wording.split()))), 0
        while found := pattern.search(text, start):
            if not any(_is_inside_a_word(text, edge) for edge in found.span()):
                return found.span()
            start = found.start() + 1
    return None


def _is_inside_a_word(text: str, at: int) -> bool:
    """The "can" of "can't" is no word either. A script without spaces can be cut anywhere."""
    if not 0 < at < len(text):
        return False
    is_spelled = (unicodedata.category(sign)[0] in "LMN" and not is_unspaced(sign) for sign in text[at - 1 : at + 1])
    return all(is_spelled) or text[at - 1 : at + 2].lower() in ("n't", "n’t")


def text_version(text: str) -> str:
    return sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]
