"""`quoth connect`, `disconnect` and `doctor`."""

from collections.abc import Callable
from datetime import tzinfo
from pathlib import Path
from typing import Any

import click

from quoth.cli.common import (
    Invocation,
    share_option,
    shared_options,
    with_memory,
    yes_option,
)
from quoth.cli.imports import embed_or_hand_over, headline
from quoth.cli.progress import ProgressBar
from quoth.cli.terminal import INCOMPLETE, ask, confirm, counted, on_terminal, table, warn
from quoth.core.command import Command, shell_line
from quoth.core.errors import InvalidInput, QuothError, Unsettled
from quoth.core.files import CONFIG_FILE, expanded
from quoth.core.settings import Settings, default_home
from quoth.core.sharing import ALL_KINDS, PRIVATE_KINDS, parse_share, share_text
from quoth.hooks.failures import recent_failures
from quoth.hooks.hosts.catalogue import NAMES, Host, host_named
from quoth.hooks.hosts.doctor import Doctor, HostStatus
from quoth.hooks.hosts.plan import ConnectPlan, chosen_share, command_for, connecting, disconnecting, takes_options
from quoth.ingest.import_job import describe_problem
from quoth.memory import Memory
from quoth.render.escape import json_text, one_line, printable
from quoth.render.json import as_json
from quoth.render.plain import clock

_MOST_LISTED = 10
_host = click.argument("host", metavar="HOST", type=click.Choice(NAMES, case_sensitive=False))
_yes = yes_option("Make the change without asking.")
_dry_run = click.option("--dry-run", is_flag=True, help="Show the change, and write nothing.")


@click.command()
@_host
@_yes
@_dry_run
@click.option("--import/--no-import", "imports", default=None, help="Import its transcripts, or not, without asking.")
@share_option
@with_memory
def connect(call: Invocation, host: str, yes: bool, dry_run: bool, imports: bool | None, share: str | None) -> int:
    """Give a coding agent this memory.

    HOST is claude-code, codex, gemini-cli, cursor, opencode, copilot-cli, vscode, cline or claude-desktop. It gets
    Quoth's server, with hooks and skills where it takes them, and the tools that only read run without a prompt where
    it allows that. The rest of its settings stays as it is. Running it again is safe, and keeps what you shared.

    In the space default the agent sees coding transcripts, what agents recorded, notes and preferences. It asks whether
    to share more.

    \b
      quoth connect claude-code
      quoth connect claude-desktop --share all
      quoth connect codex --space work --yes --import
    """
    chosen, command = host_named(host), command_for(call.memory, call.space)
    has_options = takes_options(chosen)
    share = share or _choose_share(call, chosen, command, asks=has_options and not (yes or dry_run) and on_terminal())
    plan = _confirm_and_apply(call, lambda: connecting(chosen, command, share), yes, dry_run)
    shared = share_text(call.memory.shared_kinds(call.space, share if has_options else None))
    outcome = (
        f"{chosen.title} is connected. {chosen.next_step}" if plan.changes else f"{chosen.title} is connected already."
    )
    lines = ["Nothing was written." if dry_run and plan.changes else outcome, sharing_sentence(shared), *plan.notes]
    if not call.wants_json:
        print(printable("\n".join(lines)), flush=True)
    warn_of_database(call, chosen.title)
    offer, status = _offer_import(call, chosen, command, False if dry_run else imports, asks=not yes)
    call.show(_as_json(chosen, plan, dry_run) | offer | {"share": shared}, "")
    return status


@click.command()
@_host
@_yes
@_dry_run
@with_memory
def disconnect(call: Invocation, host: str, yes: bool, dry_run: bool) -> None:
    """Take out of a coding agent what `connect` put in. The memory itself stays.

    \b
      quoth disconnect claude-code
    """
    chosen = host_named(host)
    plan = _confirm_and_apply(call, lambda: disconnecting(chosen), yes, dry_run)
    outcome = "Nothing was written." if dry_run else f"{chosen.title} is disconnected. The memory is kept."
    lines = [outcome if plan.changes else f"{chosen.title}'s settings hold nothing of Quoth's.", *plan.notes]
    call.show(_as_json(chosen, plan, dry_run), printable("\n".join(lines)))


# It opens the memory itself, since one that cannot be opened is among the faults that it reports.
@click.command()
@click.argument("names", metavar="[HOST]...", nargs=-1, type=click.Choice(NAMES, case_sensitive=False))
@shared_options
def doctor(names: tuple[str, ...], home: Path | None, space: str | None, wants_json: bool) -> int:
    """Check the connections to coding agents.

    It starts each host's server and hooks as the host would, and checks that the host trusts them and that they use
    this home. It also shows what is shared, each host's last stored turn, and the hooks' failures of the last week.
    The exit status is 1 if a connection or a setting is broken. `quoth check` examines the memory itself.

    \b
      quoth doctor
      quoth doctor codex
    """
    home, problems = expanded(home or default_home()).absolute(), []
    try:
        with Memory(home) as memory:
            memory.ping()
            zone = memory.settings.zone
    except QuothError as error:
        zone, problems = Settings().zone, [str(error)]
    statuses = list(map(Doctor(home).examine, map(host_named, dict.fromkeys(names or NAMES))))
    homes = dict.fromkeys([home, *(Path(each.home) for each in statuses if each.home)])
    failures = [failure for each in homes for failure in recent_failures(each)]
    lines = [_status_table(statuses, zone), "", *map(one_line, problems)]
    lines += [one_line(f"{each.host}: {said}") for each in statuses for said in (*each.problems, *each.notices)]
    lines += [
        one_line(f"{clock(each.time, zone)} {each.during}, {counted(each.times, 'time')}: {each.reason}")
        for each in failures[:_MOST_LISTED]
    ]
    if not (names or any(each.connected for each in statuses)):
        lines.append("No host is connected. `quoth setup` connects those on this machine.")
    report = {
        "hosts": list(map(vars, statuses)),
        "failures": [each._asdict() for each in failures],
        "problems": problems,
    }
    print(json_text(as_json(report)) if wants_json else "\n".join(lines).removesuffix("\n"))
    return INCOMPLETE if problems or any(each.problems for each in statuses) else 0


def warn_of_database(call: Invocation, host: str) -> None:
    if call.memory.settings.origins.get("database_url") == "QUOTH_DATABASE_URL":
        warn(
            f"{host} may start Quoth without QUOTH_DATABASE_URL, and would then use a memory of its own. To be sure,"
            f" set database_url in {call.memory.home / CONFIG_FILE}."
        )


def _choose_share(call: Invocation, host: Host, command: Command, asks: bool) -> str | None:
    """Choose the --share to write when none was given: the owner's answer, or else the current one."""
    earlier = chosen_share(host, command)
    unasked = call.memory.shared_kinds(call.space, earlier)
    if not asks or (earlier is None and unasked == ALL_KINDS):
        return earlier
    warn(f"{host.title} will see coding transcripts, what agents recorded, notes and preferences. You can also share:")
    warn("\n".join(f"  {kind:<10}{about}" for kind, about in PRIVATE_KINDS.items()))
    while True:
        answer = ask(f"Share none, all, or which kinds? [{share_text(unasked)}]", default=share_text(unasked))
        try:
            kinds = parse_share("none" if answer.lower() in ("n", "no") else answer)
        except InvalidInput as error:
            warn(one_line(str(error)))
        else:
            return earlier if kinds == unasked else share_text(kinds)


def sharing_sentence(share: str, subject: str = "It") -> str:
    if share == "all":
        return f"{subject} sees every conversation of the space."
    others = "no other conversation" if share == "none" else f"of the other conversations: {share}"
    seen = f"coding transcripts, what agents recorded, notes and preferences, and {others}"
    return f"{subject} sees {seen}. --share changes that."


def _confirm_and_apply(
    call: Invocation, planned: Callable[[], ConnectPlan], agreed: bool, dry_run: bool
) -> ConnectPlan:
    plan = planned()
    if shown := _plan_text(plan):
        (warn if call.wants_json else print)(shown + "\n")
    if dry_run or not plan.changes:
        return plan
    if not agreed:
        if not on_terminal():
            raise Unsettled("Nothing was written. Confirm on a terminal, or with --yes.")
        if not confirm("Make this change?", default=True):
            raise Unsettled("Not confirmed. Nothing was written.")
        # A running host may have saved its settings while the question was open.
        plan = planned()
    plan.apply()
    return plan


def _plan_text(plan: ConnectPlan) -> str:
    diffs = [change.diff() for change in plan.changes if change.kind == "settings"]
    others = [f"{change.action} {change.path}" for change in plan.changes if change.kind != "settings"]
    return printable("\n\n".join(filter(None, [*diffs, "\n".join(others)])))


def _as_json(host: Host, plan: ConnectPlan, dry_run: bool) -> dict[str, Any]:
    changes = [
        {"file": str(each.path), "action": each.action, "diff": each.diff() if each.kind == "settings" else None}
        for each in plan.changes
    ]
    return {"host": host.name, "dry_run": dry_run, "changes": changes, "notes": plan.notes}


def _offer_import(
    call: Invocation, host: Host, command: Command, wanted: bool | None, asks: bool
) -> tuple[dict[str, Any], int]:
    places = [place for place in call.memory.imports.discover() if place.source == host.source]
    paths = [str(place.path) for place in places]
    offer: dict[str, Any] = {"transcripts": paths, "imported": None}
    if not places:
        return offer, 0
    found = f"{host.title} has {counted(sum(place.files for place in places), 'transcript')} here, and may delete them."
    if wanted is None and asks and on_terminal():
        wanted = confirm(f"{found} Import them now?", default=True)
    if not wanted:
        warn(f"{found} This imports them: {shell_line(['quoth', 'import', *paths, *command.options])}")
        return offer, 0
    try:
        with ProgressBar() as bar:
            summary = call.memory.imports.run(*paths, space=call.space, embed=False, progress=bar.update)
            for step in embed_or_hand_over(call.memory, [call.space or call.memory.settings.space]):
                bar.update(step)
    except QuothError as error:
        warn(f"The connection is made, but the import failed: {error}")
        return offer, INCOMPLETE
    warn("\n".join([headline(summary), *map(describe_problem, summary.problems[:_MOST_LISTED])]))
    return offer | {"imported": summary.as_json()}, INCOMPLETE if summary.problems else 0


def _status_table(statuses: list[HostStatus], zone: tzinfo) -> str:
    def row(status: HostStatus) -> tuple[str | None, ...]:
        turn = clock(status.last_turn, zone) if status.last_turn else "none yet" if status.connected else None
        return status.host, _state(status), ", ".join(status.answered), turn, status.share, status.space, status.home

    rows = [("host", "state", "answered", "last turn", "shared", "space", "home"), *map(row, statuses)]
    heading, *filled = zip(*(column for column in zip(*rows, strict=True) if any(column[1:])), strict=True)
    return table(heading, filled)


def _state(status: HostStatus) -> str:
    if status.problems:
        return "broken"
    return "plugin" if status.plugin else "connected" if status.connected else "not connected"
