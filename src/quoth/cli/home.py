"""Upkeep of the home: `quoth status`, `check`, `index` and `config`."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

import click

from quoth.chats.rooms import DEFAULT_ROOMS
from quoth.cli.common import Invocation, with_memory
from quoth.cli.progress import ProgressBar
from quoth.cli.terminal import INCOMPLETE, table
from quoth.core.admin import CheckReport, Difference
from quoth.core.files import CONFIG_FILE
from quoth.core.settings import descriptions, shown_url
from quoth.core.users import is_user_space
from quoth.hooks.failures import recent_failures
from quoth.render.escape import json_text, one_line
from quoth.render.plain import clock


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
@click.option("--repair", is_flag=True, help="Rebuild what is derived, and say what that cannot mend.")
@with_memory
def check(call: Invocation, repair: bool) -> int:
    """Compare the record, the indexes, the vault and the member notes.

    It names each difference and only reads. It covers every space unless --space names one. The exit status is 1
    if they differ.

    \b
      quoth check
      quoth check --repair --space work
    """
    with ProgressBar() as bar:
        report = call.memory.check(space=call.space, repair=repair, progress=bar.update)
    call.show({"agrees": report.agrees, **vars(report)}, lambda: "\n".join(_check_lines(report)))
    return 0 if report.agrees else INCOMPLETE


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
    rows = ((name, _setting_text(each["value"]), each["origin"]) for name, each in listed.items())
    text = f"Settings file: {one_line(str(path))}{'' if path.exists() else ' (not there yet)'}\n\n"
    call.show({"file": str(path), "settings": listed}, text + table(("setting", "value", "from"), rows))


def _setting_text(value: Any) -> str:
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
    # An app may have thousands.
    users = {each.space: vars(each.counts).values() for each in spaces if is_user_space(each.space) and not call.space}
    together = [(f"end users: {len(users):,}", *map(sum, zip(*users.values(), strict=True)), "", "")] if users else []
    rows = (
        (
            each.space,
            *vars(each.counts).values(),
            _index_progress(each.index.words, each.index.changes),
            _index_progress(each.index.vectors, each.index.changes, runs_ahead=True),
        )
        for each in spaces
        if each.space not in users
    )
    headings = ("space", "conversations", "sessions", "records", "people", "trashed", "word index", "vectors")
    text = table(headings, [*rows, *together], "The memory is empty. `quoth import` fills it.")
    home, model = str(call.memory.home), call.memory.settings.embedder
    listed = [{"space": each.space, **vars(each.counts), "index": each.index} for each in spaces]
    failures = recent_failures(call.memory.home)
    if failures:
        lines = ((clock(each.time, call.zone), each.times, each.during, each.reason) for each in failures)
        text += "\n\n" + table(("hook failed", "times", "during", "why"), lines)
    document = {"home": home, **totals, "spaces": listed, "hook_failures": [each._asdict() for each in failures]}
    call.show(document, f"Home: {one_line(home)}\nModel: {one_line(model)}\n\n{text}")


def _index_progress(done: int | None, total: int, runs_ahead: bool = False) -> str:
    """Vectors are made newest first, ahead of the index's place in the feed."""
    if done is None:
        return "off"
    if done >= total:
        return "up to date"
    return f"{100 * done // total}%{' or more' if done and runs_ahead else ''} (run `quoth index`)"


def _check_lines(report: CheckReport) -> Iterator[str]:
    yield from (f"Repaired: {_difference_line(each)}" for each in report.repaired)
    for remedy, alike in groupby(report.differences, lambda each: each.remedy):
        yield from map(_difference_line, alike)
        yield f"  {remedy}"
    yield from (f"Note: {one_line(notice)}" for notice in report.notices)
    if report.agrees:
        yield "The record, the indexes, the vault and the member notes agree."


def _difference_line(difference: Difference) -> str:
    return ", ".join(filter(None, [difference.space, difference.part])) + f": {one_line(difference.detail)}"
