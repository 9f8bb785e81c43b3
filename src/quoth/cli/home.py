"""The home as a whole: index, status, export, config."""

import sys
from pathlib import Path
from typing import Any

import click

from quoth.chats.sessions import DEFAULT_ROOMS
from quoth.cli import candidates
from quoth.cli.backup import show_copied
from quoth.cli.common import Invocation, table, warn, with_memory
from quoth.cli.progress import ProgressBar
from quoth.core.files import CONFIG_FILE
from quoth.core.settings import descriptions, shown_url
from quoth.hooks.failures import recent_failures
from quoth.render.escape import json_text, one_line
from quoth.render.plain import clock


@click.command()
@with_memory
def index(call: Invocation) -> None:
    """Bring every index up to date, vectors included.

    \b
      quoth index
      quoth index --space work
    """
    with ProgressBar() as bar:
        call.memory.indexes.update(space=call.space, progress=bar.update)
    _show_status(call)


@click.command()
@with_memory
def status(call: Invocation) -> None:
    """Show the home, what it holds, and how far each index is.

    \b
      quoth status
      quoth status --space work --json
    """
    _show_status(call)


@click.command()
@click.option(
    "--to",
    type=click.Path(path_type=Path),
    metavar="DIR",
    shell_complete=candidates.folders,
    help="Write everything to a new folder instead.",
)
@with_memory
def export(call: Invocation, to: Path | None) -> int:
    """Print the messages as JSONL, or write all as plain files.

    It covers every space unless --space names one. With --json, the messages are one array. With --to, the
    folder also gets people, preferences, tasks, review decisions and notes.

    \b
      quoth export > memory.jsonl
      quoth export --to ~/memory-as-files
    """
    if to:
        with ProgressBar() as bar:
            copied = call.memory.copies.export(to, space=call.space, progress=bar.update)
        return show_copied(call, copied, "Exported")
    if not any(each.counts.messages for each in call.memory.indexes.status(space=call.space)):
        warn(
            "There is nothing to export. `quoth status` shows the home and its spaces. To keep what was forgotten out"
            " of another home, export with --to."
        )
    lines = map(json_text, call.memory.export(space=call.space))
    if call.wants_json:
        print("[" + next(lines, ""), end="")
        sys.stdout.writelines(f",\n{line}" for line in lines)
        print("]")
    else:
        sys.stdout.writelines(f"{line}\n" for line in lines)
    return 0


@click.command()
@with_memory
def config(call: Invocation) -> None:
    """Print each setting's value, and where it came from.

    To change one, put a line such as timezone = "Europe/Madrid" in the file that this names, or set a variable such as
    QUOTH_TIMEZONE.

    \b
      quoth config
    """
    settings = call.memory.settings.with_flags(space=call.space)
    values = vars(settings) | {"timezone": str(settings.zone), "rooms": settings.rooms or DEFAULT_ROOMS}
    values |= {name: shown_url(str(values[name])) for name in ("llm_url", "database_url") if values[name]}
    listed = {
        name: {"value": values[name], "origin": settings.origins.get(name, "default"), "about": about}
        for name, about in descriptions().items()
    }
    path = call.memory.home / CONFIG_FILE
    rows = ((name, _shown(each["value"]), each["origin"]) for name, each in listed.items())
    text = f"Settings file: {one_line(str(path))}{'' if path.exists() else ' (not there yet)'}\n\n"
    call.show({"file": str(path), "settings": listed}, text + table(("setting", "value", "from"), rows))


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(value)
    return "unset" if value is None else value if isinstance(value, str) else json_text(value)


def _show_status(call: Invocation) -> None:
    spaces = call.memory.indexes.status(space=call.space)
    if call.space and not any(each.counts.messages for each in spaces):
        call.explain_nothing()
    totals = {
        name: sum(getattr(each.counts, name) for each in spaces) for name in ("conversations", "sessions", "messages")
    }
    rows = (
        (
            each.space,
            *vars(each.counts).values(),
            _share(each.index.words, each.index.changes),
            _share(each.index.vectors, each.index.changes),
        )
        for each in spaces
    )
    headings = ("space", "conversations", "sessions", "records", "people", "trashed", "word index", "vectors")
    text = table(headings, rows, "The memory is empty. `quoth import` fills it.")
    home, model = str(call.memory.home), call.memory.settings.embedder
    listed = [{"space": each.space, **vars(each.counts), "index": each.index} for each in spaces]
    failures = recent_failures(call.memory.home)
    if failures:
        lines = ((clock(each.time, call.zone), each.times, each.during, each.reason) for each in failures)
        text += "\n\n" + table(("hook failed", "times", "during", "why"), lines)
    document = {"home": home, **totals, "spaces": listed, "hook_failures": [each._asdict() for each in failures]}
    call.show(document, f"Home: {one_line(home)}\nModel: {one_line(model)}\n\n{text}")


def _share(done: int | None, total: int) -> str:
    if done is None:
        return "off"
    return "up to date" if done >= total else f"{100 * done // total}% (run `quoth index`)"
