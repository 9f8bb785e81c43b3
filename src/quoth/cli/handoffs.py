"""`quoth handoff`."""

from pathlib import Path
from typing import Any

import click

from quoth.cli.common import Call, is_alone, limit_option, table, with_memory
from quoth.cli.suggesting import Commands
from quoth.context.profile import AUTOMATIC
from quoth.context.quoting import body, clock, label
from quoth.intake.projects import project_of
from quoth.model.profile import SECTIONS, Handoff, Point
from quoth.profile import Handoffs

FILED_BY = "cli"
_NONE = "There is no such hand-off yet. A connected agent writes one when work ends, and so does `quoth handoff write`."
_project_option = click.option("--project", metavar="NAME", help="Only this project's.")


@click.group(cls=Commands, invoke_without_command=True)
@_project_option
@with_memory
def handoff(call: Call, project: str | None) -> None:
    """Show or write where a conversation left the work.

    A hand-off holds what was settled, left unfinished, left unanswered and discovered. With no more words, show the
    latest.

    \b
      quoth handoff --project ferry
      quoth handoff write --settled "Bookings go in SQLite" --unfinished "Refunds"
    """
    if is_alone():
        found = _handoffs(call).latest(project)
        call.show({"handoff": found}, _text(found, call) if found else _NONE)


@handoff.command()
@click.argument("ref")
@with_memory
def show(call: Call, ref: str) -> None:
    """Show a hand-off by its ref.

    \b
      quoth handoff show f3k9x2m7q1b
    """
    found = _handoffs(call).get(ref)
    call.show({"handoff": found}, _text(found, call))


@handoff.command("list")
@_project_option
@limit_option("hand-offs", 20)
@with_memory
def list_handoffs(call: Call, project: str | None, limit: int) -> None:
    """List hand-offs, the newest first.

    \b
      quoth handoff list --project ferry
    """
    found = _handoffs(call).list(project=project or _outer_project(), limit=limit)
    rows = ((each.ref, clock(each.time, call.zone), each.project, _author(each), _gist(each)) for each in found)
    call.show({"handoffs": found}, table(("ref", "time", "project", "by", "starts with"), rows, _NONE))


@handoff.command()
@click.option("--settled", multiple=True, metavar="TEXT", help="Something that was decided.")
@click.option("--unfinished", multiple=True, metavar="TEXT", help="Work that is left.")
@click.option("--unanswered", multiple=True, metavar="TEXT", help="A question that is open.")
@click.option("--discovered", multiple=True, metavar="TEXT", help="Something that was found out.")
@click.option("--conversation", metavar="REF", help="Its ref or source id. This replaces its earlier hand-off.")
@click.option("--project", metavar="NAME", help="By default the conversation's, or else this folder's.")
@with_memory
def write(call: Call, conversation: str | None, project: str | None, **points: Any) -> None:
    """Write a hand-off. Repeat an option for each point.

    \b
      quoth handoff write --unfinished "Refunds" --unanswered "Do children pay?"
    """
    project = project or _outer_project() or (None if conversation else project_of(str(Path.cwd())))
    written = _handoffs(call).write(conversation=conversation, project=project, **points)
    call.show({"handoff": written}, _text(written, call))


def _handoffs(call: Call) -> Handoffs:
    return call.memory.agent(call.space, name=FILED_BY).handoffs


def _outer_project() -> str | None:
    """In `quoth handoff --project X list`, the option stands before the subcommand."""
    parent = click.get_current_context().parent
    return parent.params.get("project") if parent else None


def _text(found: Handoff, call: Call) -> str:
    facts = [found.ref, clock(found.time, call.zone), label(found.project or ""), found.conversation_ref]
    parts = [" · ".join(filter(None, [*facts, _author(found)])) + f"\n{AUTOMATIC}" * found.automatic]
    for section in SECTIONS:
        if points := getattr(found, section):
            parts.append("\n".join([section.upper(), *map(_point, points)]))
    return "\n\n".join(parts)


def _point(point: Point) -> str:
    return "-" + body(point.text)[1:] + (f" ({point.role}, {point.message_ref})" if point.message_ref else "")


def _author(found: Handoff) -> str:
    return "automatic" if found.automatic else label(found.filed_by)


def _gist(found: Handoff) -> str:
    return next((label(point.text, 60) for section in SECTIONS for point in getattr(found, section)), "")
