"""What was probably meant, and the command group that says so."""

from collections.abc import Iterable

import click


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
