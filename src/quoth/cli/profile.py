"""`quoth profile` and `quoth handoff`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from quoth.chats.projects import project_of
from quoth.cli.candidates import one_of
from quoth.cli.common import CommandGroup, Invocation, has_subcommand, limit_option, with_memory
from quoth.cli.terminal import table
from quoth.core.profile import CATEGORIES, SECTIONS, Handoff, Point, Portrait, Preference, PreferenceChange
from quoth.core.review import Proposal
from quoth.derived.profile import Handoffs
from quoth.derived.profile.validation import speaks_of_project
from quoth.render.escape import one_line
from quoth.render.json import as_json
from quoth.render.plain import body, clock, label
from quoth.render.profile import AUTOMATIC, change_text, how_learned, reach, standing
from quoth.services.erasing import AgentProfile

FILED_BY = "cli"
_NONE = "There is no such hand-off yet. A connected agent writes one when work ends, and so does `quoth handoff write`."
_NO_ORDERS = 'No standing order waits for review. One needs a plain cue, such as "always" or "use pnpm, not npm".'
_project_option = click.option("--project", metavar="NAME", help="Only this project's.")
_scope_option = click.option(
    "--scope",
    type=click.Choice(["global", "project"]),
    help="Whether it holds everywhere, or only in --project, which is by default this folder's.",
)
_Command = Callable[..., Any]
_CATEGORY_HELP = f"One of {', '.join(CATEGORIES)}."


@click.group(cls=CommandGroup, invoke_without_command=True)
@_project_option
@with_memory
def handoff(call: Invocation, project: str | None) -> None:
    """Show or write where a conversation left the work.

    A hand-off holds what was settled, left unfinished, left unanswered and discovered. With no more words, show the
    latest.

    \b
      quoth handoff --project ferry
      quoth handoff write --settled "Bookings go in SQLite" --unfinished "Refunds"
    """
    if not has_subcommand():
        found = _handoffs(call).latest(project)
        call.show({"handoff": found}, _text(found, call) if found else _NONE)


@handoff.command("show")
@click.argument("ref")
@with_memory
def show_handoff(call: Invocation, ref: str) -> None:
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
def list_handoffs(call: Invocation, project: str | None, limit: int) -> None:
    """List hand-offs, the newest first.

    \b
      quoth handoff list --project ferry
    """
    found = _handoffs(call).list(project=project or _outer_project(), limit=limit)
    rows = ((each.ref, clock(each.time, call.zone), each.project, _author(each), _gist(each)) for each in found)
    call.show_list("handoffs", found, table(("ref", "time", "project", "by", "starts with"), rows, _NONE))


@handoff.command()
@click.option("--settled", multiple=True, metavar="TEXT", help="Something that was decided.")
@click.option("--unfinished", multiple=True, metavar="TEXT", help="Work that is left.")
@click.option("--unanswered", multiple=True, metavar="TEXT", help="A question that is open.")
@click.option("--discovered", multiple=True, metavar="TEXT", help="Something that was found out.")
@click.option("--conversation", metavar="REF", help="Its ref or source id. This replaces its earlier hand-off.")
@click.option("--project", metavar="NAME", help="By default the conversation's, or else this folder's.")
@with_memory
def write(call: Invocation, conversation: str | None, project: str | None, **points: Any) -> None:
    """Write a hand-off. Repeat an option for each point.

    \b
      quoth handoff write --unfinished "Refunds" --unanswered "Do children pay?"
    """
    project = project or _outer_project() or (None if conversation else project_of(str(Path.cwd())))
    written = _handoffs(call).write(conversation=conversation, project=project, **points)
    call.show({"handoff": written}, _text(written, call))


def _handoffs(call: Invocation) -> Handoffs:
    return call.memory.agent(call.space, name=FILED_BY).handoffs


def _outer_project() -> str | None:
    """In `quoth handoff --project X list`, the option stands before the subcommand."""
    parent = click.get_current_context().parent
    return parent.params.get("project") if parent else None


def _text(found: Handoff, call: Invocation) -> str:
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


def _evidence_options(source: str) -> Callable[[_Command], _Command]:
    options = (
        click.option("--project", metavar="NAME", help="The project that it was said in."),
        click.option("--evidence", multiple=True, metavar="REF", help="A message or a conversation. Repeatable."),
        click.option(
            "--source",
            default=source,
            show_default=True,
            metavar="HOW",
            help="explicit if the owner said it outright, behavioural if it was only observed.",
        ),
    )

    def decorate(function: _Command) -> _Command:
        for option in options:
            function = option(function)
        return function

    return decorate


@click.group(cls=CommandGroup, invoke_without_command=True)
@click.option("--project", metavar="NAME", help="Only the preferences that hold in this project.")
@with_memory
def profile(call: Invocation, project: str | None) -> None:
    """Show and correct your preferences, name and time zone.

    \b
      quoth profile
      quoth profile add reply-length "Keep answers short" --category communication
      quoth profile set timezone Europe/Berlin
    """
    if not has_subcommand():
        portrait = _profile(call).read(evidence=call.wants_json)
        portrait = portrait.in_project(project) if project else portrait
        call.show(portrait, lambda: _portrait(portrait, call))


@profile.command()
@_project_option
@with_memory
def suggest(call: Invocation, project: str | None) -> None:
    """Propose your standing orders to agents, such as "use pnpm, not npm", as preferences.

    It reads the whole history, or one project's, with no model. The most repeated come first, and each waits for
    `quoth review`.

    \b
      quoth profile suggest
      quoth profile suggest --project ferry
    """
    found = call.memory.insights(call.space).standing_orders(project or _outer_project())
    advice = "`quoth review` asks about each, and `quoth review accept REF` accepts one."
    text = "\n".join([*(_suggestion(each, call) for each in found), "", advice]) if found else _NO_ORDERS
    call.show({"proposals": found}, text)


def _suggestion(proposal: Proposal, call: Invocation) -> str:
    times = len({each.conversation_ref for each in proposal.evidence})
    last = max(clock(each.time, call.zone)[:10] for each in proposal.evidence)
    project = proposal.details.get("project")
    facts = [proposal.ref, f"in {times} conversations" if times > 1 else "once", last and f"last on {last}"]
    facts.append(f"only in {label(project)}" if project else "for every project")
    return f"{' · '.join(filter(None, facts))}\n{body(proposal.summary)}"


@profile.command()
@click.argument("key")
@with_memory
def show(call: Invocation, key: str) -> None:
    """Show one preference with its evidence.

    \b
      quoth profile show reply-length
    """
    found = _profile(call).get(key)
    rows = (
        (clock(each.time, call.zone), each.action, each.source, each.filed_by, each.conversation_ref, each.message_ref)
        for each in found.evidence
    )
    evidence = table(("time", "action", "source", "by", "conversation", "message"), rows)
    quotes = "".join(f"\n\n{each.message_ref}\n{body(each.quote)}" for each in found.evidence if each.quote)
    call.show(found, f"{found.category} · {_preference(found, call)}\n\n{evidence}{quotes}")


@profile.command()
@click.argument("key")
@click.argument("value")
@click.option("--category", required=True, metavar="NAME", shell_complete=one_of(CATEGORIES), help=_CATEGORY_HELP)
@_evidence_options("explicit")
@_scope_option
@with_memory
def add(call: Invocation, key: str, value: str, **details: Any) -> None:
    """Save a preference, in your own words, under a short key. With --project it holds only there.

    \b
      quoth profile add meetings "Nothing before ten" --category scheduling
      quoth profile add packages "Use pnpm, not npm" --category workflow --project ferry
    """
    details["scope"] = details["scope"] or ("project" if details["project"] or _outer_project() else None)
    _report(call, _profile(call).add(key, value, **_with_project(details, speaks_of_project(value))))


@profile.command()
@click.argument("key")
@_evidence_options("behavioural")
@with_memory
def reinforce(call: Invocation, key: str, **details: Any) -> None:
    """Say that a preference was seen again, which raises its confidence.

    \b
      quoth profile reinforce meetings --source explicit
    """
    _report(call, _profile(call).reinforce(key, **details))


@profile.command()
@click.argument("key")
@click.argument("value")
@click.option("--category", metavar="NAME", shell_complete=one_of(CATEGORIES), help=_CATEGORY_HELP)
@_evidence_options("explicit")
@_scope_option
@with_memory
def update(call: Invocation, key: str, value: str, **details: Any) -> None:
    """Change a preference's words, or where it holds. Its confidence stays.

    \b
      quoth profile update meetings "Nothing before eleven"
    """
    _report(call, _profile(call).update(key, value, **_with_project(details)))


@profile.command()
@click.argument("key")
@_evidence_options("explicit")
@with_memory
def contradict(call: Invocation, key: str, **details: Any) -> None:
    """Say that a preference was overruled, which takes 0.3 off its confidence.

    \b
      quoth profile contradict meetings
    """
    _report(call, _profile(call).contradict(key, **details))


@profile.command()
@click.argument("key")
@click.argument("others", nargs=-1, required=True)
@click.option("--value", metavar="TEXT", help="New words for the merged preference.")
@with_memory
def merge(call: Invocation, key: str, others: tuple[str, ...], value: str | None) -> None:
    """Take OTHERS, with their evidence, into KEY, which keeps its words.

    \b
      quoth profile merge reply-length brevity
    """
    _report(call, _profile(call).merge(key, *others, value=value))


@profile.command()
@click.argument("key")
@with_memory
def forget(call: Invocation, key: str) -> None:
    """Delete a preference and its evidence. The messages that it cited stay.

    \b
      quoth profile forget meetings
    """
    _report(call, _profile(call).forget(key))


# So that an offset such as -05:00 is not taken for an option.
@profile.command("set", context_settings={"ignore_unknown_options": True})
@click.argument("field")
@click.argument("value")
@with_memory
def set_field(call: Invocation, field: str, value: str) -> None:
    """Set given-name, timezone, locale, role or expertise.

    \b
      quoth profile set locale pt-BR
    """
    name, stored = _profile(call).set_field(field, value)
    call.show({"field": name, "value": stored}, f"Your {_spoken(name)} is now {one_line(stored)}.")


@profile.command("clear")
@click.argument("field")
@with_memory
def clear_field(call: Invocation, field: str) -> None:
    """Empty a field that `set` filled.

    \b
      quoth profile clear role
    """
    name = _profile(call).clear_field(field)
    call.show({"field": name, "value": None}, f"Your {_spoken(name)} is not set now.")


def _profile(call: Invocation) -> AgentProfile:
    return call.memory.agent(call.space, name=FILED_BY).profile


def _with_project(details: dict[str, Any], is_local: bool = False) -> dict[str, Any]:
    """The options, with this folder's project where one is needed and none is named."""
    needs_one = (is_local or details["scope"] == "project") and not details["evidence"]
    project = details["project"] or _outer_project() or (project_of(str(Path.cwd())) if needs_one else None)
    return details | {"project": project}


def _report(call: Invocation, change: PreferenceChange) -> None:
    summary = change_text(change, label)
    call.show(as_json(change) | {"summary": summary}, summary)


def _portrait(portrait: Portrait, call: Invocation) -> str:
    parts = ["\n".join(f"{_spoken(name) + ':':<12}{one_line(value)}" for name, value in portrait.fields.items())]
    for category in CATEGORIES:
        if found := [_preference(each, call) for each in portrait.preferences if each.category == category]:
            parts.append("\n".join([category.upper(), *found]))
    empty = "Nothing is known about you yet. Tell a connected agent how you like to work, or use `quoth profile add`."
    return "\n\n".join(filter(None, parts)) or empty


def _preference(preference: Preference, call: Invocation) -> str:
    facts = [preference.key, standing(preference), how_learned(preference, call.zone), *reach(preference, label)]
    return f"{' · '.join(facts)}\n{body(preference.value)}"


def _spoken(field: str) -> str:
    return field.replace("_", " ")
