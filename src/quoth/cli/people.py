"""`quoth people` and `quoth members`."""

from collections.abc import Iterable

import click

from quoth.cli.common import CommandGroup, Invocation, has_subcommand, with_memory
from quoth.cli.terminal import table
from quoth.core.errors import InvalidInput, NotFound
from quoth.core.records import Handle, Person
from quoth.render.escape import printable
from quoth.render.plain import clock, label
from quoth.services.erasing import AgentMembers

_HANDLES_SHOWN = 10


@click.group(cls=CommandGroup, invoke_without_command=True)
@with_memory
def people(call: Invocation) -> None:
    """List and edit people, and link senders to them.

    A PERSON is a ref or a whole name. A HANDLE is a sender as one source knows them: a ref, the source's id or a name.

    \b
      quoth people add "Ana Ruiz"
      quoth people link U024BE7LH "Ana Ruiz"
    """
    if not has_subcommand():
        _print_people(call)


@people.command("list")
@with_memory
def list_people(call: Invocation) -> None:
    """List people.

    \b
      quoth people list
    """
    _print_people(call)


@people.command()
@click.argument("person")
@with_memory
def show(call: Invocation, person: str) -> None:
    """Show what is known of someone: where and when you talked, accepted facts, open promises, and their own words.

    PERSON may also be an unlinked sender, or part of a name.

    \b
      quoth people show "Ana Ruiz"
    """
    from quoth.render.people import page_text

    page = call.memory.people.page(person, space=call.space)
    parts = [page_text(page, call.zone), _handles(page.handles[:_HANDLES_SHOWN])]
    if page.unlinked:
        hint = "These senders of the same name are left out. `quoth people link HANDLE PERSON` adds one."
        parts += [f"{hint}\n{_handles(page.unlinked[:_HANDLES_SHOWN])}"]
    if max(len(page.handles), len(page.unlinked)) > _HANDLES_SHOWN:
        parts += ["`quoth people handles` lists them all."]
    whole = dict(vars(page))
    if found := page.person:
        whole |= {**vars(found), "conversations": call.memory.people.conversations(found.ref, space=call.space)}
    call.show(whole, "\n\n".join(filter(None, parts)))


@people.command()
@click.option("--unlinked", is_flag=True, help="Only handles that belong to no person.")
@with_memory
def handles(call: Invocation, unlinked: bool) -> None:
    """List the authors that the sources have shown.

    \b
      quoth people handles --unlinked
    """
    found = [each for each in call.memory.people.handles(space=call.space) if not (unlinked and each.person_ref)]
    call.show({"handles": found}, _handles(found) or "There are no such handles.")


@people.command()
@click.argument("name")
@click.option("--organisation", "--organization", is_flag=True, help="Add an organisation, not a person.")
@with_memory
def add(call: Invocation, name: str, organisation: bool) -> None:
    """Add a person or an organisation.

    \b
      quoth people add "Ana Ruiz"
      quoth people add Acme --organisation
    """
    added = call.memory.people.add(name, kind="organisation" if organisation else "person", space=call.space)
    namesakes = sum(each.name == added.name for each in call.memory.people.list(space=call.space)) > 1
    call.show(added, f"Added {_introduce(added)}." + " Someone else has that name too: use the ref." * namesakes)


@people.command()
@click.argument("person")
@click.argument("name")
@with_memory
def rename(call: Invocation, person: str, name: str) -> None:
    """Rename a person. Messages keep the names of their time.

    \b
      quoth people rename Ana "Ana Ruiz"
    """
    renamed = call.memory.people.rename(person, name, space=call.space)
    call.show(renamed, f"Renamed to {_introduce(renamed)}.")


@people.command()
@click.argument("handle")
@click.argument("person")
@with_memory
def link(call: Invocation, handle: str, person: str) -> None:
    """Say that a handle is this person.

    \b
      quoth people link U024BE7LH "Ana Ruiz"
    """
    linked = call.memory.people.link(handle, person, space=call.space)
    call.show(linked, _handles([linked]))


@people.command()
@click.argument("handle")
@with_memory
def unlink(call: Invocation, handle: str) -> None:
    """Leave a handle with no person. This also lifts a block.

    \b
      quoth people unlink U024BE7LH
    """
    unlinked = call.memory.people.unlink(handle, space=call.space)
    call.show(unlinked, _handles([unlinked]))


@people.command()
@click.argument("person")
@click.argument("into")
@with_memory
def merge(call: Invocation, person: str, into: str) -> None:
    """Make PERSON part of INTO, which keeps its name.

    \b
      quoth people merge Ana "Ana Ruiz"
    """
    kept = call.memory.people.merge(person, into, space=call.space)
    call.show(kept, f"Merged into {_introduce(kept)}.")


@people.command()
@click.argument("person")
@with_memory
def remove(call: Invocation, person: str) -> None:
    """Remove a person to whom no handle is linked, with their confirmed links.

    \b
      quoth people remove Acme
    """
    removed = call.memory.people.remove(person, space=call.space)
    call.show(removed, f"Removed {_introduce(removed)}.")


@people.command()
@click.argument("person")
@with_memory
def owner(call: Invocation, person: str) -> None:
    """Say whose memory this is.

    \b
      quoth people owner "Ana Ruiz"
    """
    named = call.memory.people.set_owner(person, space=call.space)
    call.show(named, f"The owner is {label(named.name)}.")


def _print_people(call: Invocation) -> None:
    found = call.memory.people.list(space=call.space)
    if not found:
        call.explain_nothing()
    rows = (
        (
            p.ref,
            p.name,
            _standing(p),
            sum(h.messages for h in p.handles),
            ", ".join(sorted({h.source for h in p.handles})),
        )
        for p in found
    )
    empty = "Nobody is confirmed yet. `quoth people handles` lists the authors, and `quoth people add` adds a person."
    call.show({"people": found}, table(("ref", "name", "kind", "records", "sources"), rows, empty))


def _standing(person: Person) -> str:
    return "owner" if person.owner else person.kind


def _introduce(person: Person) -> str:
    return f"{label(person.name)} ({_standing(person)}, {person.ref})"


def _handles(found: Iterable[Handle]) -> str:
    rows = (
        (
            h.ref,
            h.name,
            h.source,
            h.author_id or h.conversation_title,
            h.messages,
            "(blocked)" if h.blocked else h.person,
        )
        for h in found
    )
    return table(("handle", "name", "source", "id or chat", "records", "person"), rows)


@click.group(cls=CommandGroup, invoke_without_command=True)
@with_memory
def members(call: Invocation) -> None:
    """List the members of a bot's chats, and keep notes on them.

    \b
      quoth members --space family
      quoth members note wa:4915550101 --space family
    """
    if not has_subcommand():
        _print_roster(call, None)


@members.command("list")
@click.argument("conversation", required=False)
@with_memory
def list_members(call: Invocation, conversation: str | None) -> None:
    """List the members of every live chat, or of one conversation by its id or ref.

    \b
      quoth members list group-1
    """
    _print_roster(call, conversation)


@members.command()
@click.argument("id")
@click.argument("text", required=False)
@click.option("--append", is_flag=True, help="Add TEXT as a line, instead of replacing the note.")
@click.option("--delete", is_flag=True, help="Delete the note.")
@with_memory
def note(call: Invocation, id: str, text: str | None, append: bool, delete: bool) -> None:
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
def alias(call: Invocation, alias: str, id: str) -> None:
    """Say that ALIAS is another id of the member ID. What was recorded under it becomes theirs, for good.

    \b
      quoth members alias 83920174@lid wa:4915550101
    """
    found = _members(call)
    found.alias(alias, id)
    member = found.resolve(id)
    call.show({"alias": alias, "id": member}, f"{label(alias)} now stands for {label(member)}.")


def _members(call: Invocation) -> AgentMembers:
    return call.memory.agent(call.space, name="owner").members


def _print_roster(call: Invocation, conversation: str | None) -> None:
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
