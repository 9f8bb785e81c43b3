"""What pages share: where stored text's links lead, how a long text is split, and asking before a loss."""

from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, TypeVar

from starlette.responses import Response

from quoth.web.rendering import Prose, SiteLinks
from quoth.web.visit import Visit

Items = TypeVar("Items", bound=Sequence[object])

ROWS = 100
CHARACTERS = 80_000
_LONGEST_NUMBER = 9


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
    return visit.render("confirm.html", 200, back=back, fields=fields, **words)


def prose(visit: Visit, note: Callable[[str], str | None] | None = None) -> Prose:
    """Make a page's text renderer. Without `note`, a wikilink is looked up only when it is followed."""
    return Prose(
        SiteLinks(
            note=note or (lambda name: visit.url("/notes/named", name=name) if name else None),
            message=lambda ref: visit.url(f"/open/{ref}"),
            known=visit.memory.browser(visit.space).known,
        )
    )
