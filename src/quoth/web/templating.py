"""The templates' environment, with the filters that they share."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from quoth.web.edits import digest, is_edited
from quoth.web.filters import FILTERS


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
