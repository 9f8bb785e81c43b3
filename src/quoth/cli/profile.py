"""`quoth profile`."""

from collections.abc import Callable
from typing import Any

import click

from quoth.cli.common import Call, is_alone, table, with_memory
from quoth.cli.completing import one_of
from quoth.cli.handoffs import FILED_BY
from quoth.cli.suggesting import Commands
from quoth.context.as_json import as_json
from quoth.context.escape import one_line
from quoth.context.profile import change_text, how_learned, standing
from quoth.context.quoting import body, clock, label
from quoth.model.profile import CATEGORIES, Portrait, Preference, PreferenceChange
from quoth.profile import Profile

_Command = Callable[..., Any]
_CATEGORY_HELP = f"One of {', '.join(CATEGORIES)}."


def _sighting_options(source: str) -> Callable[[_Command], _Command]:
    options = (
        click.option("--project", metavar="NAME", help="Without --evidence: the project whose conversation this is."),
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


@click.group(cls=Commands, invoke_without_command=True)
@with_memory
def profile(call: Call) -> None:
    """Show and correct your preferences, name and time zone.

    \b
      quoth profile
      quoth profile add reply-length "Keep answers short" --category communication
      quoth profile set timezone Europe/Berlin
    """
    if is_alone():
        portrait = _profile(call).read(evidence=call.wants_json)
        call.show(portrait, lambda: _portrait(portrait, call))


@profile.command()
@click.argument("key")
@with_memory
def show(call: Call, key: str) -> None:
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
    call.show(found, f"{found.category} · {_preference(found, call)}\n\n{evidence}")


@profile.command()
@click.argument("key")
@click.argument("value")
@click.option("--category", required=True, metavar="NAME", shell_complete=one_of(CATEGORIES), help=_CATEGORY_HELP)
@_sighting_options("explicit")
@with_memory
def add(call: Call, key: str, value: str, **details: Any) -> None:
    """Save a preference, in your own words, under a short key.

    \b
      quoth profile add meetings "Nothing before ten" --category scheduling
    """
    _report(call, _profile(call).add(key, value, **details))


@profile.command()
@click.argument("key")
@_sighting_options("behavioural")
@with_memory
def reinforce(call: Call, key: str, **details: Any) -> None:
    """Say that a preference was seen again, which raises its confidence.

    \b
      quoth profile reinforce meetings --source explicit
    """
    _report(call, _profile(call).reinforce(key, **details))


@profile.command()
@click.argument("key")
@click.argument("value")
@click.option("--category", metavar="NAME", shell_complete=one_of(CATEGORIES), help=_CATEGORY_HELP)
@_sighting_options("explicit")
@with_memory
def update(call: Call, key: str, value: str, **details: Any) -> None:
    """Change a preference's words. Its confidence stays.

    \b
      quoth profile update meetings "Nothing before eleven"
    """
    _report(call, _profile(call).update(key, value, **details))


@profile.command()
@click.argument("key")
@_sighting_options("explicit")
@with_memory
def contradict(call: Call, key: str, **details: Any) -> None:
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
def merge(call: Call, key: str, others: tuple[str, ...], value: str | None) -> None:
    """Take OTHERS, with their evidence, into KEY, which keeps its words.

    \b
      quoth profile merge reply-length brevity
    """
    _report(call, _profile(call).merge(key, *others, value=value))


@profile.command()
@click.argument("key")
@with_memory
def forget(call: Call, key: str) -> None:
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
def set_field(call: Call, field: str, value: str) -> None:
    """Set given-name, timezone, locale, role or expertise.

    \b
      quoth profile set locale pt-BR
    """
    name, stored = _profile(call).set_field(field, value)
    call.show({"field": name, "value": stored}, f"Your {_spoken(name)} is now {one_line(stored)}.")


@profile.command("clear")
@click.argument("field")
@with_memory
def clear_field(call: Call, field: str) -> None:
    """Empty a field that `set` filled.

    \b
      quoth profile clear role
    """
    name = _profile(call).clear_field(field)
    call.show({"field": name, "value": None}, f"Your {_spoken(name)} is not set now.")


def _profile(call: Call) -> Profile:
    return call.memory.agent(call.space, name=FILED_BY).profile


def _report(call: Call, change: PreferenceChange) -> None:
    summary = change_text(change, label)
    call.show(as_json(change) | {"summary": summary}, summary)


def _portrait(portrait: Portrait, call: Call) -> str:
    parts = ["\n".join(f"{_spoken(name) + ':':<12}{one_line(value)}" for name, value in portrait.fields.items())]
    for category in CATEGORIES:
        if found := [_preference(each, call) for each in portrait.preferences if each.category == category]:
            parts.append("\n".join([category.upper(), *found]))
    empty = "Nothing is known about you yet. Tell a connected agent how you like to work, or use `quoth profile add`."
    return "\n\n".join(filter(None, parts)) or empty


def _preference(preference: Preference, call: Call) -> str:
    return f"{preference.key} · {standing(preference)} · {how_learned(preference, call.zone)}\n{body(preference.value)}"


def _spoken(field: str) -> str:
    return field.replace("_", " ")
