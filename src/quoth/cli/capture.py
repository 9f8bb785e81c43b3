"""`quoth capture`, and the help of `quoth hook`."""

import click

from quoth.cli import candidates
from quoth.cli.common import CommandGroup, Invocation, has_subcommand, share_option, with_memory
from quoth.cli.terminal import counted, table
from quoth.core.capture import Exclusion
from quoth.render.plain import clock, label

_MOST_NAMED = 5
_conversation = click.argument("conversation", required=False)
_project = click.option(
    "--project",
    shell_complete=candidates.folders,
    is_flag=False,
    flag_value=".",
    metavar="[NAME|DIR]",
    help="A whole project; by default this folder's.",
)


@click.group(cls=CommandGroup, invoke_without_command=True)
@with_memory
def capture(call: Invocation) -> None:
    """Keep a project or a conversation from being captured.

    With no more words, list what is excluded.

    \b
      quoth capture exclude
      quoth capture exclude --project ~/code/diary
    """
    if not has_subcommand():
        _list(call)


@capture.command("list")
@with_memory
def list_exclusions(call: Invocation) -> None:
    """List what is excluded.

    \b
      quoth capture list
    """
    _list(call)


@capture.command()
@_conversation
@_project
@with_memory
def exclude(call: Invocation, conversation: str | None, project: str | None) -> None:
    """Stop capturing a conversation or a project. With no more words: the running conversation.

    CONVERSATION is the host's id, a ref or a title. What is stored already stays until it is trashed.

    \b
      quoth capture exclude
      quoth capture exclude --project
    """
    excluded = call.memory.capture(call.space).exclusions.exclude(conversation, project=project)
    call.show(excluded, f"The {_exclusion_name(excluded)} is no longer captured. {_stored_text(excluded)}")


@capture.command()
@_conversation
@_project
@with_memory
def include(call: Invocation, conversation: str | None, project: str | None) -> None:
    """Capture a conversation or a project again. What was said while it was excluded stays out.

    \b
      quoth capture include
      quoth capture include --project diary
    """
    included = call.memory.capture(call.space).exclusions.include(conversation, project=project)
    call.show(included, f"The {_exclusion_name(included)} is included again. What was said meanwhile stays out.")


@click.command()
@share_option
@with_memory
def hook(call: Invocation, share: str | None) -> None:
    """Handle one event of a coding agent.

    Claude Code, Codex, Gemini CLI, Cursor and OpenCode run this once `quoth connect` has set them up, with the event
    as JSON on standard input. It always exits 0; `quoth doctor` shows its failures. As `quoth hook claude-code`, it
    ignores the other hosts that run Claude Code's hooks.

    \b
      quoth hook < event.json
    """
    raise click.UsageError("A hook needs a process of its own.")


def _list(call: Invocation) -> None:
    found = call.memory.capture(call.space).exclusions.list()
    rows = ((each.kind, each.name, clock(each.since, call.zone)) for each in found)
    call.show({"exclusions": found}, table(("excluded", "name", "since"), rows, "Nothing is excluded from capture."))


def _exclusion_name(exclusion: Exclusion) -> str:
    return f"{exclusion.kind} {label(exclusion.name)}"


def _stored_text(exclusion: Exclusion) -> str:
    refs = exclusion.stored
    if not refs:
        return "Nothing of it is stored."
    if len(refs) == 1:
        return f"What was stored before stays: `quoth trash {refs[0]}` hides it."
    named = ", ".join(refs[:_MOST_NAMED]) + (" and more" if refs[_MOST_NAMED:] else "")
    return f"{counted(len(refs), 'conversation')} stored before stay ({named}): `quoth trash REF` hides one."
