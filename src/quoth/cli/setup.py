"""`quoth setup`."""

import textwrap
from collections.abc import Iterator
from dataclasses import replace

import click

from quoth.cli.common import Invocation, share_option, with_memory, yes_option
from quoth.cli.hosts import sharing_sentence, warn_of_database
from quoth.cli.imports import embed_or_hand_over, headline, places_table
from quoth.cli.progress import ProgressBar
from quoth.cli.terminal import INCOMPLETE, confirm, counted, on_terminal, warn
from quoth.core.command import shell_line
from quoth.core.errors import NotFound, QuothError, Unsettled
from quoth.core.setup import HostSetup, SetupReport
from quoth.hooks.hosts.catalogue import NAMES, host_named
from quoth.hooks.hosts.setup import Setup
from quoth.ingest.import_job import describe_problem
from quoth.render.escape import one_line, printable
from quoth.render.json import as_json
from quoth.render.results import found_json, found_text

_MOST_LISTED = 10
_SEARCH_TOKENS = 300


@click.command()
@click.argument("hosts", metavar="[HOST]...", nargs=-1, type=click.Choice(NAMES, case_sensitive=False))
@yes_option("Go ahead without asking.")
@click.option("--dry-run", is_flag=True, help="Show every change, and write nothing.")
@click.option("--no-import", is_flag=True, help="Leave out the transcripts that are there already.")
@share_option
@with_memory
def setup(
    call: Invocation, hosts: tuple[str, ...], yes: bool, dry_run: bool, no_import: bool, share: str | None
) -> int:
    """Connect your coding agents, and import their past sessions.

    It finds the agents on this machine, or takes those that you name as for `quoth connect`. It shows what it would do
    and asks once. It imports the newest sessions first, and ends with a search in your own words. Running it again is
    safe, and `quoth disconnect` undoes a connection.

    \b
      quoth setup
      quoth setup --dry-run
      quoth setup claude-code codex --yes
    """
    steps = Setup(call.memory, hosts, space=call.space, share=share, history=not no_import, _may_use_worker=True)
    report = steps.plan()
    if not (report.hosts or report.history):
        raise NotFound(
            f"No coding agent was found on this machine. Start yours once, or name it: {', '.join(NAMES)}."
            " `quoth import PATH` takes other conversations."
        )
    shown = printable("\n".join(_plan_lines(call, report, with_diffs=dry_run)))
    if dry_run:
        _show(call, report, f"{shown}\nNothing was written.", dry_run)
        return _status(report)
    (warn if call.wants_json else print)(shown)
    if not (yes or on_terminal()):
        raise Unsettled("Nothing was written. Confirm on a terminal, or with --yes.")
    if not (yes or confirm("Go ahead?", default=True)):
        raise Unsettled("Not confirmed. Nothing was written.")
    with ProgressBar() as bar:
        report = steps.run(embed=False, progress=bar.update)
        try:
            for step in embed_or_hand_over(call.memory, [call.space or call.memory.settings.space]):
                bar.update(step)
        except QuothError as error:
            report = replace(report, problems=(*report.problems, str(error)))
    warn_of_database(call, "A coding agent")
    _show(call, report, "\n".join(_outcome_lines(call, report)), dry_run)
    return _status(report)


def _plan_lines(call: Invocation, report: SetupReport, with_diffs: bool) -> Iterator[str]:
    yield f"The memory is in {call.memory.home}.\n"
    for host in report.hosts:
        if host.skipped or not host.files:
            yield one_line(f"{host.title}: {f'skipped. {host.skipped}' if host.skipped else 'connected already.'}")
            continue
        listed = list(_settings_files(host))
        others = len(host.files) - len(listed)
        own = [f"{counted(others, 'file')} of Quoth's own, which `quoth disconnect` removes"] * bool(others)
        yield f"{host.title}: connect, by writing"
        yield from (f"  {line}" for line in (*listed, *own, *host.notes))
        yield from [textwrap.indent(host.diff, "    ")] * with_diffs
    if report.history:
        yield f"\nImport, the newest first:\n{textwrap.indent(places_table(report.history), '  ')}"
    connected = [host for host in report.hosts if not host.skipped]
    for share in dict.fromkeys(host.share for host in connected):
        titles = [host.title for host in connected if host.share == share]
        subject = f"Each of {', '.join(titles)}" if titles[1:] else titles[0]
        yield f"\n{sharing_sentence(share, subject)}"
    if any(host.files and host_named(host.host).source for host in connected):
        yield "New coding sessions will be stored. `quoth capture exclude` keeps out one, or a project."
    yield ""


def _settings_files(host: HostSetup) -> Iterator[str]:
    """Those with a diff, and not each skill."""
    return (str(file) for file in host.files if f"+++ {file}\n" in host.diff)


def _outcome_lines(call: Invocation, report: SetupReport) -> Iterator[str]:
    if imported := report.imported:
        verb = "Imported" if imported.added else "Read"
        yield f"{verb} {counted(imported.conversations, 'conversation')}: {headline(imported)}."
        yield from map(one_line, (*imported.warnings, *map(describe_problem, imported.problems[:_MOST_LISTED])))
    yield from map(one_line, report.problems)
    for host in report.hosts:
        if host.failed:
            yield one_line(f"{host.title} is not connected. {host.skipped}")
        elif host.files:
            yield f"{host.title} is connected. {host.next_step}"
    if not (report.query and report.hits):
        yield "\nAfter your next conversation with an agent, `quoth search WORDS` finds it."
        return
    given = click.get_current_context().params["home"]
    options = [*(["--home", str(call.memory.home)] if given else []), *(["--space", call.space] if call.space else [])]
    yield f"\nYour agents can now search what you said, and so can you:\n\n$ {_search_line(report.query, options)}"
    yield found_text(report.hits, call.zone, _SEARCH_TOKENS, None)[0]


def _search_line(query: str, options: list[str]) -> str:
    return one_line(shell_line(["quoth", "search", query, *options]))


def _show(call: Invocation, report: SetupReport, text: str, dry_run: bool) -> None:
    document = {
        "dry_run": dry_run,
        "hosts": [vars(host) | {"files": list(map(str, host.files))} for host in report.hosts],
        "history": [vars(place) | {"path": str(place.path)} for place in report.history],
        "imported": report.imported and report.imported.as_json(),
        "query": report.query,
        "hits": found_json(report.hits, None)["hits"] if report.hits else [],
        "problems": report.problems,
    }
    call.show(as_json(document), text)


def _status(report: SetupReport) -> int:
    is_short = report.problems or any(host.failed for host in report.hosts)
    return INCOMPLETE if is_short or (report.imported and report.imported.problems) else 0
