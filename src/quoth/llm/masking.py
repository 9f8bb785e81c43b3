"""A password that one text gives away is masked wherever else a request holds it."""

import re
from collections.abc import Iterable

from quoth.context.markup import escaped
from quoth.model.records import Message
from quoth.model.secrets import secrets_in

# A shorter one would blot out ordinary words and numbers.
_SHORTEST = 4


def without_repeats(markup: str, texts: Iterable[str], messages: Iterable[Message] = ()) -> str:
    """`texts` and `messages` are what the markup shows, each masked on its own."""
    originals = [*((text, None) for text in texts), *((each.text, each.asked_for) for each in messages)]
    kinds = {
        escaped(text[start:end]): kind
        for text, asked_for in originals
        for start, end, kind in secrets_in(text, asked_for)
        if end - start >= _SHORTEST
    }
    if not kinds:
        return markup
    values = "|".join(map(re.escape, sorted(kinds, key=len, reverse=True)))
    # Tags and masks are passed over whole, since a password can be a word of theirs.
    pattern = rf"<[^<>]*>|\[masked [a-z ]+\]|(?<![A-Za-z0-9])({values})(?![A-Za-z0-9])"
    return re.sub(pattern, lambda found: f"[masked {kinds[found[1]]}]" if found[1] else found[0], markup)
