"""What every command shares: --home, --space and --json, and the ways to print."""

import functools
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Any

import click

from quoth.cli import candidates
from quoth.core.llm import Usage
from quoth.core.names import checked_space, folded
from quoth.core.sharing import PRIVATE_KINDS, parse_share, share_text
from quoth.memory import Memory, space_names
from quoth.render.escape import json_text, printable
from quoth.render.json import as_json
from quoth.render.plain import label

# What was probably meant, and the command group that says so.


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence to append, with the nearest of the known words. Empty if none is near."""
    from difflib import get_close_matches

    by_folded = {each.casefold(): each for each in known}
    near = get_close_matches(word.casefold(), by_folded, n=1, cutoff=0.7)
    return f" Did you mean {by_folded[near[0]]!r}?" if near else ""


class Commands(click.Group):
    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        names = self.list_commands(ctx)
        if args[0] not in names and not ctx.resilient_parsing:
            ctx.fail(f"There is no command {args[0]!r}.{self.advice(args[0], names)}")
        return super().resolve_command(ctx, args)

    def advice(self, word: str, names: list[str]) -> str:
        return did_you_mean(word, names) or f" The commands are: {', '.join(names)}."

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        self.format_section(ctx, formatter, "Commands", self.commands)

    def format_section(
        self, ctx: click.Context, formatter: click.HelpFormatter, heading: str, names: Iterable[str], width: int = 0
    ) -> None:
        """Each command's first sentence, whole."""
        commands = filter(None, (self.get_command(ctx, name) for name in names))
        with formatter.section(heading):
            formatter.write_dl([(str(each.name).ljust(width), each.get_short_help_str(200)) for each in commands])


# What every command shares: --home, --space and --json, and the ways to print.

# More would overflow a database's integer.
_MOST = 10**9
_OPTIONS = (
    click.option("--json", "wants_json", is_flag=True, help="Print one JSON value."),
    click.option("--space", metavar="NAME", shell_complete=candidates.spaces, help="The space to use."),
    click.option(
        "--home",
        type=click.Path(path_type=Path),
        metavar="DIR",
        shell_complete=candidates.folders,
        help="The folder that holds the memory.",
    ),
)
source_option = click.option(
    "--source", metavar="NAME", shell_complete=candidates.sources, help="Only this source, such as whatsapp."
)


@dataclass(frozen=True)
class Invocation:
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
        from quoth.search.dates import parse_bound

        return parse_bound(phrase, datetime.now(self.zone))


def with_memory(function: Callable[..., int | None]) -> Callable[..., int | None]:
    """Give a command the shared options, and a `Invocation` as its first argument."""

    @functools.wraps(function)
    def wrapper(home: Path | None, space: str | None, wants_json: bool, **arguments: Any) -> int | None:
        # In `quoth people --home X add Ana`, the options stand before the subcommand.
        parent = click.get_current_context().parent
        outer = parent.params if parent else {}
        space = outer.get("space") if space is None else space
        with Memory(home or outer.get("home")) as memory:
            checked = None if space is None else checked_space(space)
            return function(Invocation(memory, checked, wants_json or bool(outer.get("wants_json"))), **arguments)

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


# Exit statuses other than 0.

# Finished, but something was not taken or was found.
INCOMPLETE = 1
# Nothing was written.
REFUSED = 2
INTERRUPTED = 130


# What the commands that may ask a model share: --max-tokens, and the report at the end.
# The announcement of what is sent where is a notice, which `ProgressBar.update` prints.

max_tokens_option = click.option(
    "--max-tokens", type=click.IntRange(1), metavar="N", help="The most tokens that the model may use in this run."
)


def report_usage(usage: Usage) -> int:
    """Tell on standard error what failed, what was used and why the run stopped. Returns the exit status."""
    for failure in usage.failures:
        warn(f"Failed: {failure.chunk}: {failure.reason}.")
    if usage.failures:
        warn(f"{counted(len(usage.failures), 'chunk')} failed. The same command tries only those again.")
    if usage.model:
        warn(usage_line(usage))
    if usage.stopped:
        warn(usage.stopped)
    return 0 if usage.is_complete else INCOMPLETE


def usage_line(usage: Usage) -> str:
    cached = f" {counted(usage.cached, 'answer')} came from the cache." if usage.cached else ""
    if not usage.requests:
        return f"Nothing was sent to {usage.model}.{cached}"
    parts = f"{usage.input_tokens:,} in, {usage.output_tokens:,} out"
    if usage.uncounted_tokens:
        parts += f", and at most {usage.uncounted_tokens:,} that the server did not count"
    requests = counted(usage.requests, "request")
    return f"Used {usage.tokens:,} of {usage.max_tokens:,} tokens ({parts}) in {requests} to {usage.model}.{cached}"
