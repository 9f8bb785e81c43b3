"""The templates' environment, with the filters that they share."""

from jinja2 import Environment, PackageLoader, StrictUndefined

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
    return made
