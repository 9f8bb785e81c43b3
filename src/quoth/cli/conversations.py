"""Finding and reading: search, read, resume, conversations, projects, sessions, trash and caption."""

import os
import sys
from pathlib import Path
from typing import Any

import click

from quoth.cli.common import Invocation, limit_option, period_options, source_option, with_memory
from quoth.cli.terminal import did_you_mean, table, warn
from quoth.core.errors import InvalidInput
from quoth.core.hits import SORTS
from quoth.core.insights import LABELS
from quoth.core.lists import limited
from quoth.core.records import VIEWS
from quoth.core.turns import KINDS, ROLES
from quoth.render.plain import clock, label
from quoth.render.results import found_json, found_text, manifest_text

_NOTHING_YET = "There are no conversations here. `quoth import` adds some."
_last_project_option = click.option(
    "--project", metavar="NAME", help="The project whose session `last` is. By default this folder's."
)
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
@click.option("--sort", type=click.Choice(SORTS), default="relevance", help="Show the best hits in order of time.")
@click.option("--explain", is_flag=True, help="Show why each hit ranks where it does.")
@with_memory
def search(
    call: Invocation,
    query: tuple[str, ...],
    limit: int | None,
    budget: int | None,
    since: str,
    before: str,
    **options: Any,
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
    if options["author"] and not hits:
        warn("`quoth people handles` lists the authors.")
    if not (hits or hits.notes):
        call.explain_nothing(options["project"], options["source"])
    if (hits or hits.notes) and not shown:
        warn("There are hits, but the budget is too small to show one. Raise --budget.")


@click.command()
@click.argument("ref")
@click.option("--around", type=click.IntRange(0), metavar="N", help="Show N messages on each side of a message.")
@click.option("--limit", type=click.IntRange(1), metavar="N", help="Show only N messages of a session.")
@click.option("--after", metavar="REF", help="Start after this message.")
@click.option("--view", type=click.Choice(VIEWS), help="Show only a session's outline, its end, or what was said.")
@_last_project_option
@with_memory
def read(call: Invocation, ref: str, project: str | None, **options: Any) -> None:
    """Open a ref or a conversation.

    REF is that of a message, which is shown among its neighbours, or of a session, a note, a hand-off or a proposal.
    A conversation also goes by its title, and `last` is the latest session.

    \b
      quoth read m4k2x9q7d1c
      quoth read "Allotment Crew" --limit 50
      quoth read last --view end
    """
    from quoth.derived import lookup  # A search, which shares this module, needs none of it.

    reading = call.memory.read(ref, space=call.space, project=project or Path(), **options)
    if reading.notice:
        warn(reading.notice)
    call.show(reading, lambda: lookup.show(reading, call.zone))
    if reading.more:
        warn(f"There is more: add --after {reading.more}")


@click.command()
@click.argument("ref")
@_last_project_option
@with_memory
def resume(call: Invocation, ref: str, project: str | None) -> None:
    """Print the command that reopens a conversation in its coding agent.

    REF is that of a message, a session or a conversation, or a title, or `last`. It works for Claude Code, Codex,
    Gemini CLI, OpenCode, Copilot CLI, Pi, and the command lines of Cursor and Cline. Nothing is run.

    \b
      quoth resume m4k2x9q7d1c
      quoth resume last --project shop
    """
    found = call.memory.resume_command(ref, space=call.space, project=project or Path())
    call.show(found, found.command)
    for notice in found.notices:
        warn(notice)


@click.command()
@with_memory
def projects(call: Invocation) -> None:
    """List projects, the most recently active first.

    \b
      quoth projects
    """
    if not (found := call.memory.conversations.projects(space=call.space)):
        call.explain_nothing()
    rows = ((p.name, clock(p.end, call.zone), p.conversations, ", ".join(p.sources)) for p in found)
    text = table(("project", "last", "conversations", "sources"), rows, "No conversation has a project.")
    call.show({"projects": found}, text)


@click.command()
@click.option("--project", metavar="NAME", help="Only this project.")
@source_option
@click.option("--trashed", is_flag=True, help="List the trash instead.")
@limit_option("conversations")
@with_memory
def conversations(call: Invocation, limit: int | None, **filters: Any) -> None:
    """List conversations, the most recent first.

    \b
      quoth conversations --source whatsapp --limit 10
      quoth conversations --trashed
    """
    found = limited(call.memory.conversations.list(space=call.space, **filters), limit)
    if not found:
        call.explain_nothing(filters["project"], filters["source"])
    rows = ((c.ref, clock(c.end, call.zone), c.messages, c.source, c.project, c.title) for c in found)
    empty = "No conversation matches." if any(filters.values()) else _NOTHING_YET
    call.show_list("conversations", found, table(("ref", "last", "records", "source", "project", "title"), rows, empty))


@click.command()
@click.argument("name", required=False)
@period_options
@click.option("--project", metavar="NAME", help="Only this project.")
@source_option
@click.option("--room", metavar="NAME", help="Only sessions with this topic.")
@click.option("--author", metavar="NAME", help="Only sessions in which this person or sender wrote.")
@click.option("--file", metavar="PATH", help="Only sessions that changed this file: its whole path or its last parts.")
@click.option("--commit", metavar="HASH", help="Only sessions that made this commit: its hash or words of its subject.")
@click.option("--branch", metavar="NAME", help="Only sessions on this git branch.")
@limit_option("sessions", 50)
@with_memory
def sessions(call: Invocation, name: str | None, since: str, before: str, limit: int, **filters: Any) -> None:
    """List sessions: runs of messages with no long break.

    With NAME, show those sessions in full. It is a ref, the source's own session id, or a title.

    \b
      quoth sessions --since "last week" --project shop
      quoth sessions --file src/cart.py
      quoth sessions 123402c0-4dcf-4662-9f68-8f771a5fc05d
    """
    from quoth.render.work import match_text

    found = call.memory.sessions.list(
        name, space=call.space, since=call.time(since), before=call.time(before), limit=limit, **filters
    )
    if not found:
        call.explain_nothing(filters["project"], filters["source"])
    rows = ((s.ref, clock(s.start, call.zone), s.messages, s.room, s.title, ", ".join(s.keywords[:4])) for s in found)
    if name and found:
        text = "\n".join(f"{label(each.title)}\n{manifest_text(each, call.zone)}" for each in found)
    elif found and found[0].match:
        text = "\n".join(match_text(each, call.zone) for each in found)
    else:
        text = table(("ref", "start", "records", "room", "conversation", "keywords"), rows, "No session matches.")
    call.show_list("sessions", found, text)


@click.command()
@click.argument("conversation")
@with_memory
def trash(call: Invocation, conversation: str) -> None:
    """Hide a conversation everywhere.

    CONVERSATION is a ref, the source's id or a title. `quoth restore` brings it back, and `quoth forget` erases it.

    \b
      quoth trash "Island Trip"
    """
    moved = call.memory.conversations.trash(conversation, space=call.space)
    call.show(moved, f"Moved to the trash: {label(moved.title)}. `quoth restore {moved.ref}` brings it back.")


@click.command()
@click.argument("ref")
@click.argument("text", required=False)
@click.option("--file", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="Read the text from a file.")
@click.option("--transcript", is_flag=True, help="The text is what the sender says in the recording.")
@with_memory
def caption(call: Invocation, ref: str, text: str | None, file: Path | None, transcript: bool) -> None:
    """Give an attachment a caption or a transcript. A search then finds it.

    \b
      quoth caption m4k2x9q7d1c "The receipt for the ferry tickets"
      quoth caption m4k2x9q7d1c --transcript --file voice-note.txt
    """
    if (text is None) == (file is None):
        raise InvalidInput("Give the text, or --file, but not both.")
    if file:
        from quoth.sources.files import DiskFile
        from quoth.sources.tools.text import open_text

        with open_text(DiskFile(file)) as stream:
            text = stream.read()
    message = call.memory.caption(ref, text or "", transcript=transcript, space=call.space)
    call.show(message, f"Stored as {message.ref}.")


def _has_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def _highlight(words: str) -> str:
    return click.style(words, bold=True, fg="yellow")
