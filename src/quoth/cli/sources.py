"""`quoth sources`."""

import textwrap

import click

from quoth.cli.common import Call, with_memory
from quoth.sources.registry import each_source


@click.command()
@with_memory
def sources(call: Call) -> None:
    """List what can be imported, and how to get each export.

    \b
      quoth sources
    """
    found = sorted(each_source(), key=lambda source: (source.category, source.name))
    listed = [{"name": s.name, "title": s.title, "category": s.category, "obtain": s.obtain} for s in found]
    indented = textwrap.TextWrapper(100, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False)
    call.show({"sources": listed}, "\n".join(f"{s.name}: {s.title}\n{indented.fill(s.obtain)}" for s in found))
