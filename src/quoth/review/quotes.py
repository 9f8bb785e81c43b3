"""Finding a quote in its message."""

import re
from hashlib import sha256

# A model reads text with these escaped, and may quote it as it read it.
_ESCAPES = (("&lt;", "<"), ("&gt;", ">"), ("&amp;", "&"))


def locate(quote: str, text: str) -> tuple[int, int] | None:
    """Where the same characters stand, but for the kind and amount of white space between words."""
    unescaped = quote
    for escape, sign in _ESCAPES:
        unescaped = unescaped.replace(escape, sign)
    for wording in dict.fromkeys([quote, unescaped]):
        if found := re.search(r"\s+".join(map(re.escape, wording.split())), text):
            return found.span()
    return None


def text_version(text: str) -> str:
    return sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]
