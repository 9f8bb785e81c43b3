"""The templates' environment, with the filters that they share."""

import secrets
from datetime import date, datetime

from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from markupsafe import Markup

from quoth.core.records import Message
from quoth.notes.vault.parser import path_ref
from quoth.render.plain import label
from quoth.web import wording
from quoth.web.lines import as_line, with_code
from quoth.web.visit import digest, is_edited

_LABEL_LENGTH = 200
_NAMELESS = {"user": "You", "assistant": "Assistant", "human": "Unknown"}


@pass_context
def day(context: Context, time: date | None, weekday: bool = False) -> str:
    """Format a day as 5 Mar 2024, or Tuesday, 5 March 2024."""
    if time is None:
        return ""
    local = _local(context, time) if isinstance(time, datetime) else time
    return f"{local:%A}, {local.day} {local:%B} {local.year}" if weekday else f"{local.day} {local:%b} {local.year}"


@pass_context
def clock(context: Context, time: datetime | None) -> str:
    return f"{_local(context, time):%H:%M}" if time else ""


@pass_context
def when(context: Context, time: datetime | None) -> str:
    """Format a time as 5 Mar 2024, 14:02 CET."""
    return f"{day(context, time)}, {clock(context, time)} {zone(context, time)}" if time else ""


@pass_context
def zone(context: Context, time: datetime | None) -> str:
    """The zone in which a time is shown, such as CET or UTC+04."""
    name = _local(context, time).tzname() or "" if time else ""
    return f"UTC{name}" if name.startswith(("+", "-")) else name


@pass_context
def worded(context: Context, message: str) -> Markup:
    """A message of the library's, without the commands, flags and refs that the site has no use for."""
    return wording.worded(context["visit"], message)


def clipped(text: object, most: int = _LABEL_LENGTH) -> str:
    whole = str(text)
    return whole if len(whole) <= most else whole[: most - 1].rstrip() + "…"


def speaker(message: Message) -> str:
    return message.author or message.author_id or _NAMELESS[message.role]


def plain(text: str, most: int = _LABEL_LENGTH, headings: bool = True) -> str:
    """The start of a text as one line, without the signs of Markdown."""
    return clipped(as_line(text[: 4 * most], headings), most)


def initial(name: str) -> str:
    return next(filter(str.isalnum, name), "?").upper()


def note_page(path: str) -> str:
    """Return a note's address. It uses the path's ref, because a copied note carries the same ref as its original."""
    return f"/notes/{path_ref(path)}"


def _local(context: Context, time: datetime) -> datetime:
    try:
        return time.astimezone(context["visit"].zone)
    except OverflowError:  # The first or last day of the calendar.
        return time


# `label` is for where no element can fence direction marks in, such as a <title>: it spells them out.
_FILTERS = {
    each.__name__: each for each in (day, clock, when, zone, worded, clipped, plain, speaker, initial, label, note_page)
}


def environment() -> Environment:
    made = Environment(
        loader=PackageLoader("quoth.web"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    made.filters.update(_FILTERS, source_name=wording.source_name)
    made.filters.update(with_code=with_code)
    made.globals.update(digest=digest, is_edited=is_edited, form_key=secrets.token_urlsafe)
    return made
