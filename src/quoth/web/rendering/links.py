"""What in a text becomes a link: addresses, wikilinks and cited refs. Every pattern takes linear time."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from urllib.parse import quote

from markupsafe import Markup

WIKILINK = re.compile(r"!?\[\[(?P<wiki>[^\[\]\n]{1,300}+)\]\]")
ADDRESS = re.compile(
    r"(?<![\w/])(?P<address>(?i:https?://|mailto:)[^\s<>\"`\u200b-\u200f\u202a-\u202e\u2066-\u2069]++)"
)
REF = re.compile(r"\b(?P<ref>m[0-9a-hjkmnp-tv-z]{10})\b")
_ALLOWED = re.compile(r"https?://|mailto:", re.IGNORECASE | re.ASCII)
_CLOSERS = {")": "(", "]": "[", "}": "{"}
_ENDS_A_SENTENCE = ".,;:!?'*_”’。，）"


@dataclass(frozen=True)
class Links:
    """Where links within the site lead. `note` gives None for a name that means no note."""

    note: Callable[[str], str | None]
    message: Callable[[str], str]
    # Of some words that look like refs, those that are.
    known: Callable[[Collection[str]], Collection[str]]

    def to_note(self, target: str) -> str | None:
        name, _, heading = target.partition("#")
        address = self.note(name.strip())
        return address and address + (f"#{quote(anchor(heading))}" if heading else "")

    def wikilink(self, written: str) -> Markup:
        target, _, label = written.replace("\\|", "|").partition("|")
        if address := self.to_note(target):
            return Markup('<a href="{}">{}</a>').format(address, label or target)
        return Markup('<span class="unwritten" title="No note has this name">{}</span>').format(label or target)

    def cited(self, ref: str) -> Markup:
        return Markup('<a class="ref" href="{}">{}</a>').format(self.message(ref), ref)


def anchor(heading: str) -> str:
    """A heading's id. The prefix keeps it from the ids of the page itself."""
    return "-".join(["h", *re.findall(r"\w+", heading.casefold())])


def is_allowed(address: str) -> bool:
    return bool(_ALLOWED.match(address))


def opening(address: str) -> Markup:
    """The tag of a link out of the site. Its title tells where it really goes."""
    return Markup('<a href="{0}" title="{0}" rel="noreferrer nofollow">').format(address)


def bare(written: str) -> Markup:
    """An address in running text, without the punctuation that follows it."""
    unopened = {closer: written.count(closer) - written.count(opener) for closer, opener in _CLOSERS.items()}
    end = len(written)
    while (last := written[end - 1]) in _ENDS_A_SENTENCE or unopened.get(last, 0) > 0:
        unopened[last] = unopened.get(last, 0) - 1
        end -= 1
    address, rest = written[:end], written[end:]
    return opening(address) + address + Markup("</a>") + rest if is_allowed(address) else Markup.escape(written)
