"""The templates' environment, with the filters that they share."""

from collections.abc import Mapping
from datetime import date, datetime
from hashlib import sha256

from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context

from quoth.core.errors import InvalidInput
from quoth.core.records import Message
from quoth.notes.vault.parser import path_ref
from quoth.render.escape import printable
from quoth.render.plain import label
from quoth.web.visit import Visit

# Forms that change stored values. A tab can be old, so only what was edited in it is saved.
# Beside each field, a form carries a digest of the value that it showed (`ui.shown` in the templates).


def digest(value: str) -> str:
    """Of a value as a form sends it back."""
    return sha256(value.replace("\r\n", "\n").strip().encode("utf-8", "surrogatepass")).hexdigest()[:16]


def is_edited(visit: Visit, name: str) -> bool:
    return name in visit.form and digest(visit.field(name)) != visit.field(f"shown.{name}")


def edits(visit: Visit, current: Mapping[str, str]) -> dict[str, str]:
    """The edited fields among those named. Raises InvalidInput if one would overwrite a value that was not shown."""
    edited = {name: visit.field(name) for name in current if is_edited(visit, name)}
    newer = [
        f"the {name.replace('_', ' ')} is now " + (f"“{printable(current[name])}”" if current[name] else "empty")
        for name, value in edited.items()
        if visit.field(f"shown.{name}") not in ("", digest(current[name])) and value != current[name]
    ]
    if newer:
        raise InvalidInput(
            f"Nothing was saved, because this changed after you opened the page: {'; '.join(newer)}."
            " Send the form again to replace it."
        )
    return edited


# Times, names and long texts as the templates show them.

_LABEL_LENGTH = 200
_NAMELESS = {"user": "You", "assistant": "Assistant", "human": "Unknown"}


@pass_context
def day(context: Context, time: date | None, weekday: bool = False) -> str:
    """As 5 Mar 2024, or Tuesday, 5 March 2024."""
    if time is None:
        return ""
    local = _local(context, time) if isinstance(time, datetime) else time
    return f"{local:%A}, {local.day} {local:%B} {local.year}" if weekday else f"{local.day} {local:%b} {local.year}"


@pass_context
def clock(context: Context, time: datetime | None) -> str:
    return f"{_local(context, time):%H:%M}" if time else ""


@pass_context
def when(context: Context, time: datetime | None) -> str:
    return f"{day(context, time)}, {clock(context, time)}" if time else ""


def clipped(text: object, most: int = _LABEL_LENGTH) -> str:
    whole = str(text)
    return whole if len(whole) <= most else whole[: most - 1].rstrip() + "…"


def speaker(message: Message) -> str:
    return message.author or message.author_id or _NAMELESS[message.role]


def initial(name: str) -> str:
    return next(filter(str.isalnum, name), "?").upper()


def note_page(path: str) -> str:
    """By the path's ref, because a copied note carries the same ref as its original."""
    return f"/notes/{path_ref(path)}"


def _local(context: Context, time: datetime) -> datetime:
    try:
        return time.astimezone(context["visit"].zone)
    except OverflowError:  # The first or last day of the calendar.
        return time


# `label` is for where no element can fence direction marks in, such as a <title>: it spells them out.
FILTERS = {each.__name__: each for each in (day, clock, when, clipped, speaker, initial, label, note_page)}


# The templates' environment, with the filters that they share.


def environment() -> Environment:
    made = Environment(
        loader=PackageLoader("quoth.web"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    made.filters.update(FILTERS)
    made.globals.update(digest=digest, is_edited=is_edited)
    return made
