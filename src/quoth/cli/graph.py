"""`quoth graph`."""

import functools
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC
from pathlib import Path
from typing import Any

import click

from quoth.cli import candidates
from quoth.cli.common import CommandGroup, Invocation, has_subcommand, limit_option, with_memory
from quoth.cli.terminal import counted, warn
from quoth.core.graph import GraphAnswer
from quoth.notes.graph import DEPTH, HUBS, Graph, GraphQuestions
from quoth.render.escape import json_text
from quoth.render.graph import BUDGET, answer_json, answer_text
from quoth.render.plain import tokens

# No node can be shown in fewer tokens, so more nodes than the budget has room for are not worth loading.
_TOKENS_A_NODE = 8
_vault_option = click.option(
    "--vault",
    type=click.Path(path_type=Path),
    metavar="DIR",
    shell_complete=candidates.folders,
    help="A folder of notes, in place of the space's vault.",
)


def _graph(call: Invocation, vault: Path | None) -> Graph:
    parent = click.get_current_context().parent
    return call.memory.graph(call.space, folder=vault or (parent.params.get("vault") if parent else None))


def _question(ask: Callable[..., GraphAnswer]) -> Callable[..., Any]:
    """Make a command of a function that takes a graph and the most nodes that could be shown."""

    @_vault_option
    @click.option("--graph", "file", type=click.Path(path_type=Path), metavar="FILE", help="A graphify graph.json.")
    @click.option(
        "--budget", type=click.IntRange(1), default=BUDGET, metavar="TOKENS", help=f"The most to print ({BUDGET})."
    )
    @with_memory
    @functools.wraps(ask)
    def command(call: Invocation, vault: Path | None, file: Path | None, budget: int, **arguments: Any) -> None:
        if vault and file:
            raise click.UsageError("Give --vault or --graph, not both.")
        notes = _graph(call, vault)
        _show(call, ask(notes.of_file(file) if file else notes, 1 + budget // _TOKENS_A_NODE, **arguments), budget)

    return command


def _show(call: Invocation, answer: GraphAnswer, budget: int) -> None:
    if call.wants_json:
        document = json_text(answer_json(answer, budget)) + "\n"
        if tokens(document) > budget:
            raise click.UsageError(f"With --json, this needs a --budget of at least {tokens(document)}.")
        click.echo(document, nl=False)
    else:
        zone = call.zone if answer.evidence else UTC  # Finding the machine's zone is slow.
        click.echo(answer_text(replace(answer, notices=()), zone, budget, for_model=False), nl=False)
    for notice in answer.notices:
        warn(notice)


@click.group(cls=CommandGroup, invoke_without_command=True)
@_vault_option
@with_memory
def graph(call: Invocation, vault: Path | None) -> None:
    """Ask how the vault's notes are linked. With no more words, show the hubs.

    A NODE is a note's title, path, alias or ref.

    \b
      quoth graph query "firing stoneware"
      quoth graph explain Kiln --vault ~/Notes
      quoth graph hubs --graph graphify-out/graph.json
    """
    if not has_subcommand():
        _show(call, _graph(call, vault).hubs(), BUDGET)


@graph.command()
@limit_option("hubs", HUBS)
@_question
def hubs(asked: GraphQuestions, most: int, limit: int) -> GraphAnswer:
    """Show the best-connected notes, as the way in.

    \b
      quoth graph hubs --limit 5
    """
    return asked.hubs(min(limit, most))


@graph.command()
@click.argument("topic", nargs=-1, required=True)
@click.option("--dfs", is_flag=True, help="Follow each branch to its end before the next.")
@click.option("--depth", type=click.IntRange(1), default=DEPTH, metavar="N", help=f"How many edges out ({DEPTH}).")
@_question
def query(asked: GraphQuestions, most: int, topic: tuple[str, ...], dfs: bool, depth: int) -> GraphAnswer:
    """Start from the notes that match a topic, and walk out.

    \b
      quoth graph query "firing stoneware" --budget 500
    """
    return asked.query(" ".join(topic), dfs=dfs, depth=depth, limit=most)


@graph.command()
@click.argument("start", metavar="NODE")
@click.argument("end", metavar="NODE")
@_question
def path(asked: GraphQuestions, most: int, start: str, end: str) -> GraphAnswer:
    """Show how two notes relate, with each edge's type and direction.

    \b
      quoth graph path "Glaze firing" Acme
    """
    return asked.path(start, end)


@graph.command()
@click.argument("node", nargs=-1, required=True)
@_question
def explain(asked: GraphQuestions, most: int, node: tuple[str, ...]) -> GraphAnswer:
    """Show a note's summary, its neighbours and the messages that it cites.

    \b
      quoth graph explain Kiln
    """
    return asked.explain(" ".join(node), limit=most)


@graph.command()
@click.argument("tags", metavar="TAG...", nargs=-1, required=True)
@_question
def tagged(asked: GraphQuestions, most: int, tags: tuple[str, ...]) -> GraphAnswer:
    """List the notes that have all these tags. `client` also finds `client/acme`.

    \b
      quoth graph tagged client/acme
    """
    return asked.tagged(*tags, limit=most)


@graph.command()
@_vault_option
@with_memory
def export(call: Invocation, vault: Path | None) -> None:
    """Print the whole graph as graphify's graph.json.

    \b
      quoth graph export --vault ~/Notes > graph.json
    """
    print(json_text(_graph(call, vault).export()))


@graph.command()
@_vault_option
@click.option("--no-embed", is_flag=True, help="Leave the vectors for later.")
@with_memory
def rebuild(call: Invocation, vault: Path | None, no_embed: bool) -> None:
    """Read every note again, and embed those that have no vectors. Answers are current without this.

    \b
      quoth graph rebuild --vault ~/Notes
    """
    from quoth.cli.progress import ProgressBar

    with ProgressBar() as bar:
        counts = _graph(call, vault).rebuild(embed=not no_embed, progress=bar.update)
    for notice in counts.notices:
        warn(notice)
    notes = f"{counted(counts.notes, 'note')} ({counted(counts.templates, 'template')})"
    call.show(counts, f"{notes}, {counted(counts.edges, 'edge')}, {counted(counts.unresolved, 'link')} to no note.")
