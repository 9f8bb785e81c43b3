"""`quoth note`."""

import functools
import json
import sys
from collections import Counter
from collections.abc import Callable
from typing import Any

import click

from quoth.cli import candidates
from quoth.cli.common import CommandGroup, Invocation, has_subcommand, limit_option, with_memory
from quoth.cli.terminal import counted, table, warn
from quoth.core.errors import InvalidInput
from quoth.core.notes import EDGES, Lint, SavedNote
from quoth.notes.vault import Vault
from quoth.notes.vault.contract import LISTS
from quoth.notes.vault.files import MAX_NOTE_SIZE
from quoth.notes.vault.frontmatter import plain_value
from quoth.render.plain import clock, label
from quoth.render.results import note_line, note_text
from quoth.text.encoding import decode

_Command = Callable[..., int | None]
# No word of a command line can hold it.
_SHIELD = "\0"
_why_option = click.option("--why", default="", metavar="TEXT", help="The reason, for the history.")
_version_option = click.option(
    "--version", metavar="VERSION", help="Refuse if the note has changed since `show` gave this."
)
_cite_option = click.option(
    "--cite", "cites", multiple=True, metavar="REF", help="A message that it rests on. Repeatable."
)
_LISTED = ("ref", "path", "title", "version", "summary", "type", "tags")


def _with_vault(function: _Command) -> _Command:
    """Give a command the shared options and --vault, and the vault as its second argument."""

    @functools.wraps(function)
    def wrapper(call: Invocation, vault: str | None, **arguments: Any) -> int | None:
        parent = click.get_current_context().parent
        folder = parent.params.get("vault") if vault is None and parent else vault
        if folder == "":  # An unset shell variable, which would otherwise mean the working folder.
            raise InvalidInput("--vault is empty. Give a folder, or leave it out.")
        return function(call, call.memory.vault(call.space, folder=folder), **arguments)

    about = "A folder of notes to use instead of the space's vault."
    option = click.option("--vault", type=click.Path(), metavar="DIR", shell_complete=candidates.folders, help=about)
    return option(with_memory(wrapper))


def _edge_options(function: _Command) -> _Command:
    for edge in reversed(EDGES):
        flag = "".join(f"-{letter.lower()}" if letter.isupper() else letter for letter in edge).replace("_", "-")
        about = f"Add the edge {edge}. Repeatable."
        function = click.option(f"--{flag}", edge, multiple=True, metavar="NOTE", help=about)(function)
    return function


class _MarkdownCommand(click.Command):
    """A command whose text may start with a bullet, which click would take for an option."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        rest = super().parse_args(ctx, [_SHIELD * word.startswith("- ") + word for word in args])
        ctx.params = {name: _unshielded(value) for name, value in ctx.params.items()}
        return rest


def _unshielded(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_unshielded, value))
    return value[1:] if isinstance(value, str) and value.startswith(f"{_SHIELD}- ") else value


@click.group(cls=CommandGroup, invoke_without_command=True)
@_with_vault
def note(call: Invocation, vault: Vault) -> None:
    """Read and write the notes in the vault.

    A NOTE is a ref, a title, a path or an alias. In place of a TEXT, - reads standard input.

    \b
      quoth note create "Rebase first" --type Playbook --tag tool/git --summary "Rebase before merging."
      quoth note lint --vault ~/Obsidian
    """
    if not has_subcommand():
        _list(call, vault)


note.command_class = _MarkdownCommand


@note.command()
@click.argument("title")
@click.argument("text", default="")
@click.option("--summary", default="", metavar="LINE", help="What the note says, in one line. Needed.")
@click.option("--type", default="", metavar="TYPE", help="Decision, Playbook, Entity, Lesson or Unclassified. Needed.")
@click.option(
    "--tag",
    "tags",
    multiple=True,
    metavar="TAG",
    help="Repeatable. One is needed under type/, client/, project/, domain/, tool/ or convention/.",
)
@click.option("--scope", metavar="SCOPE", help="global (the default) or project.")
@_edge_options
@_cite_option
@click.option("--requires-approval", is_flag=True, help="Keep agents from changing it.")
@_why_option
@_with_vault
def create(call: Invocation, vault: Vault, title: str, text: str, **options: Any) -> None:
    """Write a new note, with TEXT as its body.

    \b
      quoth note create "Rebase first" "Run git rebase main." --type Playbook --tag tool/git \\
        --summary "Rebase before merging." --applies-to Git
    """
    edges = {edge: options.pop(edge) for edge in EDGES}
    _report(call, "Created", vault.create(title, _text(text), edges=edges, **options))


@note.command()
@click.argument("name", metavar="NOTE")
@click.argument("text")
@_cite_option
@_version_option
@_why_option
@_with_vault
def append(call: Invocation, vault: Vault, name: str, text: str, **options: Any) -> None:
    """Add a paragraph at the end of a note.

    \b
      quoth note append "Rebase first" "Never rebase a shared branch."
    """
    _report(call, "Saved", vault.append(name, _text(text), **options))


@note.command()
@click.argument("name", metavar="NOTE")
@_with_vault
def show(call: Invocation, vault: Vault, name: str) -> None:
    """Show a note, with its ref and version.

    \b
      quoth note show "Rebase first"
    """
    found = vault.read(name)
    call.show(found, lambda: note_text(found))


@note.command("list")
@click.option("--tag", metavar="TAG", help="Only notes with this tag, or one nested under it.")
@click.option("--type", metavar="TYPE", help="Only notes of this type.")
@click.option("--archived", is_flag=True, help="The notes in the archive instead.")
@_with_vault
def list_notes(call: Invocation, vault: Vault, tag: str | None, type: str | None, archived: bool) -> None:
    """List notes.

    \b
      quoth note list --tag tool/git
    """
    _list(call, vault, tag, type, archived)


@note.command("set")
@click.argument("name", metavar="NOTE")
@click.argument("key", metavar="PROPERTY")
@click.argument("values", metavar="VALUE...", nargs=-1, required=True)
@_version_option
@_why_option
@_with_vault
def set_property(call: Invocation, vault: Vault, name: str, key: str, values: tuple[str, ...], **options: Any) -> None:
    """Set a property. Several values make a list.

    \b
      quoth note set "Rebase first" requires_approval true
    """
    typed = _typed(key, values)
    _report(call, "Saved", vault.set_property(name, key, typed if len(typed) > 1 else typed[0], **options))


@note.command()
@click.argument("name", metavar="NOTE")
@click.argument("key", metavar="PROPERTY")
@click.argument("values", metavar="VALUE...", nargs=-1, required=True)
@_version_option
@_why_option
@_with_vault
def add(call: Invocation, vault: Vault, name: str, key: str, values: tuple[str, ...], **options: Any) -> None:
    """Add values to a property that is a list.

    \b
      quoth note add "Rebase first" tags convention/review
    """
    _report(call, "Saved", vault.add_to_property(name, key, _typed(key, values), **options))


@note.command()
@click.argument("name", metavar="NOTE")
@click.argument("key", metavar="PROPERTY")
@_version_option
@_why_option
@_with_vault
def unset(call: Invocation, vault: Vault, name: str, key: str, **options: Any) -> None:
    """Remove a property.

    \b
      quoth note unset "Rebase first" requires_approval
    """
    _report(call, "Saved", vault.remove_property(name, key, **options))


@note.command()
@click.argument("name", metavar="NOTE")
@click.argument("old")
@click.argument("new")
@_version_option
@_why_option
@_with_vault
def replace(call: Invocation, vault: Vault, name: str, old: str, new: str, **options: Any) -> None:
    """Replace text that occurs once in a note's body.

    \b
      quoth note replace "Rebase first" "rebase main" "rebase origin/main"
    """
    _report(call, "Saved", vault.replace_text(name, old, new, **options))


@note.command()
@click.argument("name", metavar="NOTE")
@click.argument("text")
@click.option("--version", required=True, metavar="VERSION", help="The version that `show` gave.")
@_why_option
@_with_vault
def rewrite(call: Invocation, vault: Vault, name: str, text: str, **options: Any) -> None:
    """Replace a note's whole body, and keep its properties.

    \b
      quoth note rewrite "Rebase first" - --version 0772bfde08de < body.md
    """
    _report(call, "Saved", vault.replace_body(name, _text(text), **options))


@note.command()
@_with_vault
def lint(call: Invocation, vault: Vault) -> None:
    """Count notes and links, and report missing summaries and tags, dead links, orphans and long notes.

    \b
      quoth note lint --vault ~/Obsidian --json
    """
    report = vault.lint()
    call.show(report, lambda: _lint_text(report))


@note.command()
@click.argument("name", metavar="[NOTE]", required=False)
@limit_option("changes", 20)
@_with_vault
def history(call: Invocation, vault: Vault, name: str | None, limit: int) -> None:
    """List who changed a note or the vault, and why.

    \b
      quoth note history "Rebase first"
    """
    changes = vault.history(name, limit=limit)
    rows = ((each.commit, clock(each.time, call.zone), each.author, each.what, each.why) for each in changes)
    call.show_list("changes", changes, table(("commit", "time", "who", "what", "why"), rows, "No change is on record."))


@note.command()
@click.argument("commit", required=False)
@_why_option
@_with_vault
def undo(call: Invocation, vault: Vault, commit: str | None, why: str) -> None:
    """Take back Quoth's last change, or the one named. Edits made since are kept.

    \b
      quoth note undo
    """
    change = vault.undo(commit, why=why)
    call.show(change, f"{label(change.what, 200)}. `quoth note undo {change.commit}` brings it back.")


@note.command()
@click.argument("name", metavar="NOTE")
@_why_option
@_with_vault
def restore(call: Invocation, vault: Vault, name: str, why: str) -> None:
    """Bring a note back from the archive, as it was. `quoth note list --archived` lists them.

    \b
      quoth note restore "Rebase first"
    """
    _report(call, "Restored", vault.restore(name, why=why))


def _text(given: str) -> str:
    if given != "-":
        return given
    content = sys.stdin.buffer.read(MAX_NOTE_SIZE + 1)
    if len(content) > MAX_NOTE_SIZE:
        raise InvalidInput(f"A note can hold at most {MAX_NOTE_SIZE // 10**6} MB. Split it.")
    return decode(content)


def _typed(key: str, values: tuple[str, ...]) -> list[Any]:
    """Read a value as a number or a boolean, unless the property holds text or 3.10 would become 3.1."""
    if key in ("summary", *LISTS):
        return [*values]
    return [typed if json.dumps(typed := plain_value(value)) == value.lower() else value for value in values]


def _report(call: Invocation, verb: str, saved: SavedNote) -> None:
    if saved.notice:
        warn(saved.notice)
    call.show(saved, f"{verb} {note_line(saved)}")


def _list(
    call: Invocation, vault: Vault, tag: str | None = None, type: str | None = None, archived: bool = False
) -> None:
    found = vault.notes(
        tag=tag, type=type, archived=archived, skipped=lambda path, reason: warn(f"Skipped {path}: {reason}")
    )
    rows = ((each.ref, each.path, each.type, each.summary) for each in found)
    none = "No note is archived." if archived else f"There are no notes in {label(str(vault.folder), 400)} yet."
    empty = "No note matches." if tag or type else none
    listed = [{name: getattr(each, name) for name in _LISTED} for each in found]
    call.show(
        {"vault": str(vault.folder), "notes": listed}, lambda: table(("ref", "path", "type", "summary"), rows, empty)
    )


def _lint_text(report: Lint) -> str:
    lines = [f"{label(each.path, 200)}: {each.kind}: {label(each.detail, 200)}" for each in report.findings]
    kinds = Counter(each.kind for each in report.findings)
    found = ", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common())
    counts = table(("count", "of"), ((count, name.replace("_", " ")) for name, count in report.counts.items()))
    verdict = f"{counted(len(lines), 'finding')}: {found}." if lines else "Nothing needs attention."
    return "\n\n".join(filter(None, ["\n".join(lines), counts, verdict]))
