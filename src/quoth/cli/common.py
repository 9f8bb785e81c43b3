"""What every command shares: --home, --space and --json, and the ways to print."""

import functools
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Any

import click

from quoth.cli import completing
from quoth.cli.suggesting import did_you_mean
from quoth.context.as_json import as_json
from quoth.context.escape import json_text, printable
from quoth.context.quoting import label
from quoth.memory import Memory, space_names
from quoth.model.names import checked_space, folded
from quoth.model.sharing import PRIVATE_KINDS, parse_share, share_text

# More would overflow a database's integer.
_MOST = 10**9
_OPTIONS = (
    click.option("--json", "wants_json", is_flag=True, help="Print one JSON value."),
    click.option("--space", metavar="NAME", shell_complete=completing.spaces, help="The space to use."),
    click.option(
        "--home",
        type=click.Path(path_type=Path),
        metavar="DIR",
        shell_complete=completing.folders,
        help="The folder that holds the memory.",
    ),
)
source_option = click.option(
    "--source", metavar="NAME", shell_complete=completing.sources, help="Only this source, such as whatsapp."
)


@dataclass(frozen=True)
class Call:
    """One run of a command."""

    memory: Memory
    space: str | None
    wants_json: bool

    @property
    def zone(self) -> tzinfo:
        return self.memory.settings.zone

    def show(self, value: Any, text: Callable[[], str] | str) -> None:
        """Print a result as JSON or as text. Stored text in `text` must be escaped already."""
        if self.wants_json:
            print(json_text(as_json(value)))
        elif shown := text() if callable(text) else text:
            print(shown.removesuffix("\n"))

    def explain_nothing(self, project: str | None = None, source: str | None = None) -> None:
        """After an empty result, name a home, a space, a project or a source that may be mistyped."""
        space = self.space or self.memory.settings.space
        if not (spaces := space_names(self.memory.home)):
            warn(f"Nothing was imported into {self.memory.home} yet.")
        elif space not in spaces:
            warn(f"There is no space {space!r} yet.{did_you_mean(space, spaces)} `quoth status` lists the spaces.")
        elif project or source:
            stored = self.memory.conversations.list(space=space)
            for kind, given in (("project", project), ("source", source)):
                known = {getattr(each, kind) or "" for each in stored}
                if given and folded(given) not in map(folded, known):
                    warn(f"No conversation here has the {kind} {given!r}.{did_you_mean(given, known)}")

    def time(self, phrase: str | None) -> datetime | None:
        """The value of --since or --before."""
        if phrase is None:
            return None
        from quoth.recall.dates import parse_bound

        return parse_bound(phrase, datetime.now(self.zone))


def with_memory(function: Callable[..., int | None]) -> Callable[..., int | None]:
    """Give a command the shared options, and a `Call` as its first argument."""

    @functools.wraps(function)
    def wrapper(home: Path | None, space: str | None, wants_json: bool, **arguments: Any) -> int | None:
        # In `quoth people --home X add Ana`, the options stand before the subcommand.
        parent = click.get_current_context().parent
        outer = parent.params if parent else {}
        space = outer.get("space") if space is None else space
        with Memory(home or outer.get("home")) as memory:
            checked = None if space is None else checked_space(space)
            return function(Call(memory, checked, wants_json or bool(outer.get("wants_json"))), **arguments)

    return shared_options(wrapper)


def shared_options(function: Callable[..., int | None]) -> Callable[..., int | None]:
    """The options alone, for a command that must run even if the memory cannot be opened."""
    for option in _OPTIONS:
        function = option(function)
    return function


share_option = click.option(
    "--share",
    metavar="KINDS",
    multiple=True,
    callback=lambda context, option, given: share_text(parse_share(given)) if given else None,
    help=f"What the agent sees beside coding transcripts: all, none, or some of {', '.join(PRIVATE_KINDS)}.",
)


def yes_option(about: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    return click.option("-y", "--yes", is_flag=True, help=about)


def limit_option(things: str, default: int | None = None) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    about = f"The most {things} ({default or 'all'})."
    return click.option("--limit", type=click.IntRange(1, _MOST), default=default, metavar="N", help=about)


def period_options(function: Callable[..., Any]) -> Callable[..., Any]:
    function = click.option("--before", metavar="WHEN", help="Only what is earlier than this.")(function)
    return click.option("--since", metavar="WHEN", help='From this on: 2024-03-05, yesterday, "last week".')(function)


def is_alone() -> bool:
    """Whether a command group was called with no subcommand."""
    return click.get_current_context().invoked_subcommand is None


def warn(message: str) -> None:
    print(printable(message), file=sys.stderr)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], empty: str = "") -> str:
    """Aligned columns. Every cell is escaped."""
    cells = [[f"{cell:,}" if isinstance(cell, int) else label(str(cell or ""), 200) for cell in row] for row in rows]
    if not cells:
        return empty
    widths = [max(map(len, column)) for column in zip(headings, *cells, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in ([h.upper() for h in headings], *cells))
    return "\n".join(lines)
