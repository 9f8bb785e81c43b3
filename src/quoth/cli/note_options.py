"""The options that the `quoth note` commands share."""

import functools
from collections.abc import Callable
from typing import Any

import click

from quoth.cli import completing
from quoth.cli.common import Call, with_memory
from quoth.model.errors import InvalidInput
from quoth.model.notes import EDGES

_Command = Callable[..., int | None]
# No word of a command line can hold it.
_SHIELD = "\0"

why_option = click.option("--why", default="", metavar="TEXT", help="The reason, for the history.")
version_option = click.option(
    "--version", metavar="VERSION", help="Refuse if the note has changed since `show` gave this."
)
cite_option = click.option(
    "--cite", "cites", multiple=True, metavar="REF", help="A message that it rests on. Repeatable."
)


def with_vault(function: _Command) -> _Command:
    """Give a command the shared options and --vault, and the vault as its second argument."""

    @functools.wraps(function)
    def wrapper(call: Call, vault: str | None, **arguments: Any) -> int | None:
        parent = click.get_current_context().parent
        folder = parent.params.get("vault") if vault is None and parent else vault
        if folder == "":  # An unset shell variable, which would otherwise mean the working folder.
            raise InvalidInput("--vault is empty. Give a folder, or leave it out.")
        return function(call, call.memory.vault(call.space, folder=folder), **arguments)

    about = "A folder of notes to use instead of the space's vault."
    option = click.option("--vault", type=click.Path(), metavar="DIR", shell_complete=completing.folders, help=about)
    return option(with_memory(wrapper))


def edge_options(function: _Command) -> _Command:
    for edge in reversed(EDGES):
        flag = "".join(f"-{letter.lower()}" if letter.isupper() else letter for letter in edge).replace("_", "-")
        about = f"Add the edge {edge}. Repeatable."
        function = click.option(f"--{flag}", edge, multiple=True, metavar="NOTE", help=about)(function)
    return function


class TakesMarkdown(click.Command):
    """A command whose text may start with a bullet, which click would take for an option."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        rest = super().parse_args(ctx, [_SHIELD * word.startswith("- ") + word for word in args])
        ctx.params = {name: _unshielded(value) for name, value in ctx.params.items()}
        return rest


def _unshielded(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_unshielded, value))
    return value[1:] if isinstance(value, str) and value.startswith(f"{_SHIELD}- ") else value
