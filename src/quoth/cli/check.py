"""`quoth check`."""

from collections.abc import Iterator
from itertools import groupby

import click

from quoth.cli.common import Call, with_memory
from quoth.cli.progress import ProgressBar
from quoth.cli.statuses import INCOMPLETE
from quoth.context.escape import one_line
from quoth.model.checking import CheckReport, Difference


@click.command()
@click.option("--repair", is_flag=True, help="Rebuild what is derived, and say what that cannot mend.")
@with_memory
def check(call: Call, repair: bool) -> int:
    """Compare the record, the indexes, the vault and the member notes.

    It names each difference and only reads. It covers every space unless --space names one. The exit status is 1
    if they differ.

    \b
      quoth check
      quoth check --repair --space work
    """
    with ProgressBar() as bar:
        report = call.memory.check(space=call.space, repair=repair, progress=bar.update)
    call.show({"agrees": report.agrees, **vars(report)}, lambda: "\n".join(_lines(report)))
    return 0 if report.agrees else INCOMPLETE


def _lines(report: CheckReport) -> Iterator[str]:
    yield from (f"Repaired: {_named(each)}" for each in report.repaired)
    for remedy, alike in groupby(report.differences, lambda each: each.remedy):
        yield from map(_named, alike)
        yield f"  {remedy}"
    yield from (f"Note: {one_line(notice)}" for notice in report.notices)
    if report.agrees:
        yield "The record, the indexes, the vault and the member notes agree."


def _named(difference: Difference) -> str:
    return ", ".join(filter(None, [difference.space, difference.part])) + f": {one_line(difference.detail)}"
