"""`quoth backup`, `restore`, `migrate` and `check`."""

import os
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import click

from quoth.cli import candidates
from quoth.cli.common import INCOMPLETE, Invocation, counted, warn, with_memory
from quoth.cli.progress import ProgressBar
from quoth.core.admin import CheckReport, Copied, Difference
from quoth.core.errors import InvalidInput, StoreError
from quoth.render.escape import one_line
from quoth.render.plain import label

# The whole memory, elsewhere: backup, restore, migrate.

_ARCHIVE = re.compile(r".*\.(tar\.gz|tgz)", re.IGNORECASE)


@click.command()
@click.argument("file", type=click.Path(path_type=Path), default=".")
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
@with_memory
def backup(call: Invocation, file: Path, force: bool) -> int:
    """Write the whole memory to one archive.

    Others may go on writing meanwhile. In a folder, by default this one, the archive is named after the time.

    \b
      quoth backup
      quoth backup /mnt/usb/memory.tar.gz --force
    """
    _refuse_space(call)
    with ProgressBar() as bar:
        copied = call.memory.copies.backup(file, force=force, progress=bar.update)
    return show_copied(call, copied, "Backed up")


@click.command()
@click.argument("name", metavar="FILE|CONVERSATION", shell_complete=candidates.files)
@click.option("--no-embed", is_flag=True, help="Leave a backup's vectors to `quoth index`.")
@with_memory
def restore(call: Invocation, name: str, no_embed: bool) -> int:
    """Bring back a backup, or a conversation from the trash.

    A backup needs an empty home.

    \b
      quoth restore memory.tar.gz --home ~/memory
      quoth restore "Allotment Crew"
    """
    # The trash comes first: a conversation can be named after the file that it came from.
    if not (_ARCHIVE.fullmatch(name) or os.path.isfile(name)) or _is_in_the_trash(call, name):  # noqa: PTH113
        moved = call.memory.conversations.restore(name, space=call.space)
        call.show(moved, f"Restored: {label(moved.title)}.")
        return 0
    _refuse_space(call)
    with ProgressBar() as bar:
        copied = call.memory.copies.restore(name, embed=not no_embed, progress=bar.update)
    return show_copied(call, copied, "Restored")


@click.command()
@click.option(
    "--to",
    required=True,
    metavar="URL|DIR",
    shell_complete=candidates.folders,
    help="An empty PostgreSQL database, or a new home for SQLite.",
)
@with_memory
def migrate(call: Invocation, to: str) -> int:
    """Copy the whole memory to PostgreSQL or back to SQLite.

    The copy is verified, and the source is left as it is. If it is interrupted, the same command carries on.

    \b
      quoth migrate --to postgresql://quoth@db.example.com/memory
      quoth migrate --to ~/memory
    """
    _refuse_space(call)
    with ProgressBar() as bar:
        copied = call.memory.copies.migrate(to, progress=bar.update)
    return show_copied(call, copied, "Copied and verified")


def show_copied(call: Invocation, copied: Copied, verb: str) -> int:
    for line in copied.skipped:
        warn(f"Not copied: {line}.")
    done = f"{verb} {counted(copied.messages, 'record')} of {counted(copied.spaces, 'space')} to {copied.place}"
    call.show(copied, "\n".join(map(one_line, [done, *copied.notices])))
    return INCOMPLETE if copied.skipped else 0


def _is_in_the_trash(call: Invocation, name: str) -> bool:
    try:
        trashed = call.memory.conversations.list(space=call.space, trashed=True)
    except StoreError:  # An interrupted restore leaves a home that cannot be read.
        return False
    return any(
        name.casefold() in (each.ref, each.title.casefold(), (each.source_id or "").casefold()) for each in trashed
    )


def _refuse_space(call: Invocation) -> None:
    if call.space is not None:
        raise InvalidInput("This covers every space, so leave out --space. `quoth export --to DIR` can take one.")


# `quoth check`.


@click.command()
@click.option("--repair", is_flag=True, help="Rebuild what is derived, and say what that cannot mend.")
@with_memory
def check(call: Invocation, repair: bool) -> int:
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
