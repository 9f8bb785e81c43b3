"""What pages share: where stored text's links lead, how a long text is split, and asking before a loss."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Generic, NamedTuple, TypeVar

from starlette.responses import Response

from quoth.core.errors import NotFound
from quoth.core.hits import Hit, Span
from quoth.core.records import Message
from quoth.web.rendering import Prose, SiteLinks
from quoth.web.visit import Visit

Items = TypeVar("Items", bound=Sequence[object])

# Where a name in a link leads, if anywhere.
Address = Callable[[str], str | None]

ROWS = 100
CHARACTERS = 80_000
_LONGEST_NUMBER = 9
_SPAN = re.compile(r"([0-9]{1,9}+)-([0-9]{1,9}+)")
_MOST_MARKS = 20


class PagePart(NamedTuple, Generic[Items]):
    """One page of a list or of a text, counted from 1."""

    items: Items
    number: int
    of: int


def part(visit: Visit, whole: Items, size: int = ROWS) -> PagePart[Items]:
    """Return the page that the address asks for, or the nearest that there is."""
    parts = max(-(-len(whole) // size), 1)
    number = min(whole_number(visit, "page", 1), parts)
    return PagePart(whole[(number - 1) * size : number * size], number, parts)  # type: ignore[arg-type]


def whole_number(visit: Visit, name: str, default: int) -> int:
    asked = visit.query.get(name, "")
    return (asked.isdecimal() and int(asked[:_LONGEST_NUMBER])) or default


def confirmation(
    visit: Visit, verb: str, what: str, subject: str, consequence: str, back: str, **fields: str
) -> Response:
    """The page that asks first. Agreeing sends `fields` to the same address, with `sure`."""
    words = {"question": f"{verb} this {what}?", "verb": verb, "subject": subject, "consequence": consequence}
    return visit.render("confirm.html", 200, None, back=back, fields=fields, **words)


def cited(visit: Visit, refs: Iterable[str]) -> dict[str, Message | None]:
    """The messages that evidence names, as far as they can still be read."""
    messages = {}
    for ref in set(refs):
        with suppress(NotFound):
            messages[ref] = visit.memory.read(ref, space=visit.space, around=0).focus
    return messages


def match_address(visit: Visit, hit: Hit) -> str:
    """Where a hit opens. The address gives the match by its place, so a copied link holds none of the words."""
    start, end = hit.passage
    marks = sorted(hit.marks, key=lambda mark: not start <= mark[0] < end)[:_MOST_MARKS]
    is_part = end - start < len(hit.text.strip())
    return visit.url(
        f"/conversations/{hit.conversation_ref}#{'match' if is_part else hit.ref}",
        at=hit.ref,
        passage=f"{start}-{end}" if is_part else None,
        marks="_".join(f"{first}-{last}" for first, last in marks),
    )


def spans(visit: Visit, name: str) -> list[Span]:
    """The `passage` or the `marks` of such an address."""
    found = map(_SPAN.fullmatch, visit.query.get(name, "").split("_")[:_MOST_MARKS])
    return [(int(each[1]), int(each[2])) for each in found if each]


def prose(visit: Visit, note: Address | None = None, file: Address = lambda name: None) -> Prose:
    """Make a page's text renderer. Without `note`, a wikilink is looked up only when it is followed."""
    return Prose(
        SiteLinks(
            note=note or (lambda name: visit.url("/notes/named", name=name) if name else None),
            message=lambda ref: visit.url(f"/open/{ref}"),
            known=visit.memory.browser(visit.space).known,
            file=file,
        )
    )
