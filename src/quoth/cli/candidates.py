"""The values that Tab offers. Finding them writes nothing and never fails."""

from collections.abc import Callable, Iterable

import click
from click.shell_completion import CompletionItem

from quoth.core.errors import QuothError
from quoth.memory import space_names

Completer = Callable[[click.Context, click.Parameter, str], list[str]]


def one_of(values: Iterable[str]) -> Completer:
    return lambda ctx, param, typed: _starting(values, typed)


def files(ctx: click.Context, param: click.Parameter, typed: str) -> list[CompletionItem]:
    return [CompletionItem(typed, type="file")]


def folders(ctx: click.Context, param: click.Parameter, typed: str) -> list[CompletionItem]:
    return [CompletionItem(typed, type="dir")]


def spaces(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    home = ctx.params.get("home") or (ctx.parent.params.get("home") if ctx.parent else None)
    try:
        return _starting(space_names(home), typed)
    except (QuothError, OSError):
        return []


def sources(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    from quoth.sources.registry import each_source

    try:
        return _starting(sorted(source.name for source in each_source()), typed)
    except QuothError:
        return []


def zones(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    from zoneinfo import available_timezones

    return _starting(sorted(available_timezones()), typed)


def _starting(values: Iterable[str], typed: str) -> list[str]:
    return [value for value in values if value.startswith(typed)]
