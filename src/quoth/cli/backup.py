"""Copying the whole memory: `quoth backup`, `restore`, `migrate` and `export`."""

import os
import re
import sys
from pathlib import Path

import click

from quoth.cli import candidates
from quoth.cli.common import Invocation, with_memory
from quoth.cli.progress import ProgressBar
from quoth.cli.terminal import INCOMPLETE, counted, warn
from quoth.core.admin import Copied
from quoth.core.errors import InvalidInput, StoreError
from quoth.render.escape import json_text, one_line
from quoth.render.plain import label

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
    return _show_copied(call, copied, "Backed up")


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
    return _show_copied(call, copied, "Restored")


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
    return _show_copied(call, copied, "Copied and verified")


@click.command()
@click.option(
    "--to",
    type=click.Path(path_type=Path),
    metavar="DIR",
    shell_complete=candidates.folders,
    help="Write everything to a new folder instead.",
)
@with_memory
def export(call: Invocation, to: Path | None) -> int:
    """Print the messages as JSONL, or write all as plain files.

    It covers every space unless --space names one. With --json, the messages are one array. With --to, the
    folder also gets people, preferences, tasks, review decisions and notes.

    \b
      quoth export > memory.jsonl
      quoth export --to ~/memory-as-files
    """
    if to:
        with ProgressBar() as bar:
            copied = call.memory.copies.export(to, space=call.space, progress=bar.update)
        return _show_copied(call, copied, "Exported")
    if not any(each.counts.messages for each in call.memory.indexes.status(space=call.space)):
        warn(
            "There is nothing to export. `quoth status` shows the home and its spaces. To keep what was forgotten out"
            " of another home, export with --to."
        )
    lines = map(json_text, call.memory.export(space=call.space))
    if call.wants_json:
        print("[" + next(lines, ""), end="")
        sys.stdout.writelines(f",\n{line}" for line in lines)
        print("]")
    else:
        sys.stdout.writelines(f"{line}\n" for line in lines)
    return 0


def _show_copied(call: Invocation, copied: Copied, verb: str) -> int:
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
