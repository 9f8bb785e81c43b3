"""`quoth members`."""

import click

from quoth.cli.common import Call, is_alone, table, with_memory
from quoth.cli.suggesting import Commands
from quoth.context.escape import printable
from quoth.context.quoting import clock, label
from quoth.groups.members import Members
from quoth.model.errors import InvalidInput, NotFound


@click.group(cls=Commands, invoke_without_command=True)
@with_memory
def members(call: Call) -> None:
    """List the members of a bot's chats, and keep notes on them.

    \b
      quoth members --space family
      quoth members note wa:4915550101 --space family
    """
    if is_alone():
        _list(call, None)


@members.command("list")
@click.argument("conversation", required=False)
@with_memory
def list_members(call: Call, conversation: str | None) -> None:
    """List the members of every live chat, or of one conversation by its id or ref.

    \b
      quoth members list group-1
    """
    _list(call, conversation)


@members.command()
@click.argument("id")
@click.argument("text", required=False)
@click.option("--append", is_flag=True, help="Add TEXT as a line, instead of replacing the note.")
@click.option("--delete", is_flag=True, help="Delete the note.")
@with_memory
def note(call: Call, id: str, text: str | None, append: bool, delete: bool) -> None:
    """Show the note on a member, or write TEXT as that note.

    \b
      quoth members note wa:4915550101 "Prefers mornings." --append
      quoth members note wa:4915550101 --delete
    """
    if (delete and (append or text is not None)) or (append and text is None):
        raise InvalidInput("Give TEXT, with or without --append, or else --delete.")
    found = _members(call)
    member = found.resolve(id)
    if delete:
        deleted = found.delete_note(member)
        call.show({"id": member, "deleted": deleted}, "Deleted the note." if deleted else "There was no note.")
    else:
        written = found.note(member) if text is None else found.write_note(member, text, append=append)
        call.show({"id": member, "note": written}, printable(written or f"There is no note on {label(member)}."))


@members.command()
@click.argument("alias")
@click.argument("id")
@with_memory
def alias(call: Call, alias: str, id: str) -> None:
    """Say that ALIAS is another id of the member ID. What was recorded under it becomes theirs, for good.

    \b
      quoth members alias 83920174@lid wa:4915550101
    """
    found = _members(call)
    found.alias(alias, id)
    member = found.resolve(id)
    call.show({"alias": alias, "id": member}, f"{label(alias)} now stands for {label(member)}.")


def _members(call: Call) -> Members:
    return call.memory.agent(call.space, name="owner").members


def _list(call: Call, conversation: str | None) -> None:
    found = _members(call)
    chats = found.chats() if conversation is None else [conversation]
    seats = [
        (chat, each, bool(each.id and found.note(each.id))) for chat in chats for each in found.list(chat, left=True)
    ]
    if conversation is not None and not seats:
        raise NotFound(
            f"No conversation with members has the id or ref {conversation!r}. `quoth conversations` lists them."
        )
    rows = (
        (
            chat,
            each.id,
            each.name,
            "(left)" if each.left else each.role,
            clock(each.last_active, call.zone),
            "yes" * noted,
        )
        for chat, each, noted in seats
    )
    empty = "No bot has recorded a member in this space. `quoth status` lists the spaces."
    call.show(
        {"members": [{"conversation": chat, **vars(each), "has_note": noted} for chat, each, noted in seats]},
        table(("conversation", "id", "name", "role", "last active", "note"), rows, empty),
    )
