"""`quoth tasks`."""

import click

from quoth.cli.common import Call, is_alone, table, with_memory
from quoth.cli.suggesting import Commands
from quoth.context.quoting import clock, label

_closed_option = click.option("--closed", is_flag=True, help="The closed tasks, in place of the open ones.")


@click.group(cls=Commands, invoke_without_command=True)
@_closed_option
@with_memory
def tasks(call: Call, closed: bool) -> None:
    """List and close the tasks that you accepted in review.

    \b
      quoth tasks
      quoth tasks close k7b2n4x9c3d
    """
    if is_alone():
        _list(call, closed)


@tasks.command("list")
@_closed_option
@with_memory
def list_tasks(call: Call, closed: bool) -> None:
    """List the open tasks, oldest first. A due hint counts from the time at which it was said.

    \b
      quoth tasks list --closed
    """
    # In `quoth tasks --closed list`, the option stands before the subcommand.
    parent = click.get_current_context().parent
    _list(call, closed or bool(parent and parent.params["closed"]))


@tasks.command()
@click.argument("ref")
@with_memory
def close(call: Call, ref: str) -> None:
    """Mark a task as done.

    \b
      quoth tasks close k7b2n4x9c3d
    """
    task = call.memory.tasks(call.space).close(ref)
    call.show(task, f"Closed {task.ref}: {label(task.text)}")


@tasks.command()
@click.argument("ref")
@with_memory
def reopen(call: Call, ref: str) -> None:
    """Open a closed task again.

    \b
      quoth tasks reopen k7b2n4x9c3d
    """
    task = call.memory.tasks(call.space).reopen(ref)
    call.show(task, f"Opened {task.ref}: {label(task.text)}")


def _list(call: Call, closed: bool) -> None:
    found = call.memory.tasks(call.space).list(closed=closed)
    rows = (
        (t.ref, t.due, t.evidence.author, clock(t.evidence.time, call.zone), t.evidence.message_ref, t.text)
        for t in found
    )
    empty = "No task is closed." if closed else "No task is open. Tasks come from `quoth insights` and `quoth review`."
    call.show({"tasks": found}, lambda: table(("ref", "due", "said by", "when", "message", "task"), rows, empty))
