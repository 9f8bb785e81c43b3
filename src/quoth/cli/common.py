"""What commands are built from: the shared options, the `Invocation` that a command gets, and the command group."""

import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Any

import click

from quoth.cli import candidates
from quoth.cli.terminal import did_you_mean, warn
from quoth.core.lists import LimitedList
from quoth.core.names import checked_space, folded
from quoth.core.sharing import PRIVATE_KINDS, parse_share, share_text
from quoth.memory import Memory, space_names
from quoth.render.escape import json_text
from quoth.render.json import as_json

# More would overflow a database's integer.
_MAX_LIMIT = 10**9
_OPTIONS = (
    click.option("--json", "wants_json", is_flag=True, help="Print one JSON value."),
    click.option(
        "--space", metavar="NAME", shell_complete=candidates.spaces, help="The space to use. An end user's is user:ID."
    ),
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
share_option = click.option(
    "--share",
    metavar="KINDS",
    multiple=True,
    callback=lambda context, option, given: share_text(parse_share(given)) if given else None,
    help=f"What the agent sees beside coding transcripts: all, none, or some of {', '.join(PRIVATE_KINDS)}.",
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

    def show_list(self, name: str, found: LimitedList[Any], text: str) -> None:
        """Like `show`, for the latest of something. It says if --limit cut them."""
        self.show({name: found, "has_more": found.has_more}, text)
        if found.has_more:
            warn(f"Showing the latest {len(found)}. Raise --limit to see more.")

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
        """Parse the value of --since or --before."""
        if phrase is None:
            return None
        from quoth.search.dates import parse_bound

        return parse_bound(phrase, datetime.now(self.zone))


def with_memory(function: Callable[..., int | None]) -> Callable[..., int | None]:
    """Give a command the shared options, and an `Invocation` as its first argument."""

    @functools.wraps(function)
    def wrapper(home: Path | None, space: str | None, wants_json: bool, **arguments: Any) -> int | None:
        # In `quoth people --home X add Ana`, the options stand before the subcommand.
        parent = click.get_current_context().parent
        outer = parent.params if parent else {}
        space = outer.get("space") if space is None else space
        with Memory(home or outer.get("home")) as memory:
            checked = None if space is None else _space_named(space)
            return function(Invocation(memory, checked, wants_json or bool(outer.get("wants_json"))), **arguments)

    return shared_options(wrapper)


def _space_named(name: str) -> str:
    if not name.startswith("user:"):
        return checked_space(name)
    from quoth.core.users import user_space

    return user_space(name.removeprefix("user:"))


def shared_options(function: Callable[..., int | None]) -> Callable[..., int | None]:
    """Add only the options, for a command that must run even if the memory cannot be opened."""
    for option in _OPTIONS:
        function = option(function)
    return function


def yes_option(about: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    return click.option("-y", "--yes", is_flag=True, help=about)


def limit_option(things: str, default: int | None = None) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    about = f"The most {things} ({default or 'all'})."
    return click.option("--limit", type=click.IntRange(1, _MAX_LIMIT), default=default, metavar="N", help=about)


def period_options(function: Callable[..., Any]) -> Callable[..., Any]:
    function = click.option("--before", metavar="WHEN", help="Only what is earlier than this.")(function)
    return click.option("--since", metavar="WHEN", help='From this on: 2024-03-05, yesterday, "last week".')(function)


class CommandGroup(click.Group):
    """A command group that suggests the nearest command for an unknown one."""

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
        """List the commands under a heading, each with its first sentence uncut."""
        commands = filter(None, (self.get_command(ctx, name) for name in names))
        with formatter.section(heading):
            formatter.write_dl([(str(each.name).ljust(width), each.get_short_help_str(200)) for each in commands])


def has_subcommand() -> bool:
    return click.get_current_context().invoked_subcommand is not None
