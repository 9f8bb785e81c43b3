"""`quoth search`."""

import os
import sys
from typing import Any

import click

from quoth.cli.common import Call, period_options, source_option, warn, with_memory
from quoth.cli.suggesting import did_you_mean
from quoth.context.found import found_json, found_text
from quoth.model.insights import LABELS
from quoth.model.stream import KINDS, ROLES

_DEFAULT_LIMIT = 10
_LIMIT_UNDER_BUDGET = 50
# What `{"hits": []}` costs.
_SMALLEST_JSON_BUDGET = 4


# A question may hold words that start with a dash, such as `rm -rf`.
@click.command(context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@click.argument("query", nargs=-1)
@click.option("--limit", type=click.IntRange(1), metavar="N", help="The most hits (10, or 50 with --budget).")
@click.option("--budget", type=click.IntRange(1), metavar="TOKENS", help="The most tokens to print.")
@click.option("--author", metavar="NAME", help="A person, a sender's name or a sender's id.")
@click.option("--conversation", metavar="NAME", help="A ref, the source's id or a title.")
@click.option("--project", metavar="NAME", help="Only this project.")
@source_option
@click.option("--role", type=click.Choice(ROLES), help="Only this role.")
@click.option("--kind", type=click.Choice(KINDS), help="Only this kind of record.")
@click.option("--label", type=click.Choice(LABELS), help="Only what `quoth insights` has given this label.")
@period_options
@click.option("--explain", is_flag=True, help="Show why each hit ranks where it does.")
@with_memory
def search(
    call: Call, query: tuple[str, ...], limit: int | None, budget: int | None, since: str, before: str, **options: Any
) -> None:
    """Find who said what, and when. Words in "double quotes" must match exactly.

    \b
      quoth search "when does the ferry leave?"
      quoth search "what did Ana say last week" --budget 300
      quoth search '"ERR_CONN_RESET"' --project shop --since 2024-03-01
      quoth search --label problem
    """
    context = click.get_current_context()
    if query == ("-h",):
        print(context.get_help())
        return
    if not query and not options["label"]:
        raise click.UsageError("Missing argument 'QUERY...'.")
    if len(query) > 1 and (typo := next((word for word in query if word.startswith("--")), None)):
        meant = did_you_mean(typo, (flag for each in context.command.params for flag in each.opts))
        raise click.UsageError(f"There is no option {typo}.{meant} To search for it, put the whole question in quotes.")
    if call.wants_json and budget is not None and budget < _SMALLEST_JSON_BUDGET:
        raise click.UsageError(f"With --json, --budget must be at least {_SMALLEST_JSON_BUDGET}.")
    hits = call.memory.search(
        " ".join(query),
        space=call.space,
        limit=limit or (_DEFAULT_LIMIT if budget is None else _LIMIT_UNDER_BUDGET),
        since=call.time(since),
        before=call.time(before),
        **options,
    )
    if call.wants_json:
        document = found_json(hits, budget)
        call.show(document, "")
        shown = len(document["hits"]) + len(document.get("notes", ()))
    else:
        text, shown = found_text(hits, call.zone, budget, _highlight if _has_colour() else None)
        click.echo(text, nl=False)
    if options["label"] and not hits:
        warn("Messages get their labels from `quoth insights`.")
    for notice in hits.notices:
        warn(notice)
    if not (hits or hits.notes):
        call.explain_nothing(options["project"], options["source"])
    if (hits or hits.notes) and not shown:
        warn("There are hits, but the budget is too small to show one. Raise --budget.")


def _has_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def _highlight(words: str) -> str:
    return click.style(words, bold=True, fg="yellow")
