"""People, the handles that link to them, and member notes."""

from starlette.responses import Response

from quoth.chats.identities import likeness
from quoth.chats.members import note_version
from quoth.chats.people import check_linkable
from quoth.core.errors import InvalidInput, NotFound, QuothError
from quoth.core.groups import LIVE
from quoth.core.names import folded, is_ref
from quoth.core.records import Handle
from quoth.services.erasing import AgentMembers
from quoth.web.failures import HttpFailure
from quoth.web.pages.texts import confirmation, part
from quoth.web.visit import Visit, edits, get, post


def people(visit: Visit) -> Response:
    directory, wanted = visit.memory.people, folded(visit.query.get("q", ""))

    def is_wanted(*names: str | None) -> bool:
        return any(wanted in folded(name or "") for name in names)

    everyone = directory.list(space=visit.space)
    found = [each for each in everyone if is_wanted(each.name, *(handle.name for handle in each.handles))]
    handles = directory.handles(space=visit.space)
    unlinked = [each for each in handles if not each.person_ref and is_wanted(each.name, each.author_id)]
    shown = part(visit, sorted(unlinked, key=lambda handle: -handle.messages))
    return visit.render(
        "people/list.html",
        is_empty=not (everyone or handles),
        people=sorted(found, key=lambda person: (not person.owner, folded(person.name))),
        unlinked=shown,
        notes=_notes(visit, shown.items),
    )


def person(visit: Visit, failure: HttpFailure | None = None) -> Response:
    directory, space = visit.memory.people, visit.space
    found = directory.get(visit.path["ref"], space=space)
    page = directory.page(found.ref, space=space)
    others = [each for each in directory.list(space=space) if each.ref != found.ref and each.kind == found.kind]
    return visit.render(
        "people/person.html",
        failure=failure,
        person=found,
        page=page,
        talks=part(visit, page.talks, 20),
        notes=_notes(visit, list(found.handles)),
        note_version=note_version,
        others=sorted(others, key=lambda each: -likeness(found.name, each.name)),
    )


def handle(visit: Visit, failure: HttpFailure | None = None) -> Response:
    found = _handle(visit)
    everyone = visit.memory.people.list(space=visit.space)
    return visit.render(
        "people/handle.html",
        failure=failure,
        handle=found,
        preferences=visit.memory.browser(visit.space).preferences(found.ref),
        people=sorted(everyone, key=lambda each: -likeness(found.name or "", each.name)),
        notes=_notes(visit, [found]),
        note_version=note_version,
    )


def add(visit: Visit) -> Response:
    added = visit.memory.people.add(
        visit.field("name"),
        kind="organisation" if visit.field("kind") == "organisation" else "person",
        space=visit.space,
    )
    return visit.redirect(f"/people/{added.ref}", "Added.")


def rename(visit: Visit) -> Response:
    directory = visit.memory.people
    found = directory.get(visit.path["ref"], space=visit.space)
    try:
        directory.rename(found.ref, edits(visit, {"name": found.name}).get("name", found.name), space=visit.space)
    except InvalidInput as error:
        return person(visit, HttpFailure.of(error))
    return visit.redirect(f"/people/{found.ref}", "Renamed.")


def make_owner(visit: Visit) -> Response:
    owner = visit.memory.people.set_owner(visit.path["ref"], space=visit.space)
    return visit.redirect(f"/people/{owner.ref}", "This is you now, the owner of this space.")


def merge(visit: Visit) -> Response:
    kept = visit.memory.people.merge(visit.path["ref"], visit.field("into"), space=visit.space)
    return visit.redirect(f"/people/{kept.ref}", "Merged. The two are one now.")


def remove(visit: Visit) -> Response:
    directory = visit.memory.people
    found = directory.get(visit.path["ref"], space=visit.space)
    if not visit.field("sure"):
        links = len(directory.links(found.ref, space=visit.space))
        consequence = "No message is changed." + f" Their confirmed links go too: {links:,}." * bool(links)
        return confirmation(visit, "Remove", found.kind, found.name, consequence, f"/people/{found.ref}")
    directory.remove(found.ref, space=visit.space)
    return visit.redirect("/people", "Removed.")


def link(visit: Visit) -> Response:
    directory, found, person = visit.memory.people, _handle(visit), visit.field("person")
    check_linkable(found)  # Before a person is added for nothing.
    if not person and found.person_ref and found.person == visit.field("name"):  # As from a second tab.
        person = found.person_ref
    person = person or directory.add(visit.field("name"), space=visit.space).ref
    linked = directory.link(found.ref, person, space=visit.space)
    return visit.redirect(f"/people/{linked.person_ref}", "Linked.")


def unlink(visit: Visit) -> Response:
    found = _handle(visit)
    visit.memory.people.unlink(found.ref, space=visit.space)
    lifted = "The block is lifted. Import the export again to bring in their messages."
    return visit.redirect(f"/people/handles/{found.ref}", lifted if found.blocked else "Unlinked.")


def write_note(visit: Visit) -> Response:
    found = _handle(visit)
    id = _member_id(found)
    if id is None:
        raise InvalidInput("Only a member of a bot's chat has a member note.")
    try:
        if visit.field("delete"):
            _members(visit).delete_note(id, version=visit.field("version"))
        else:
            _members(visit).write_note(id, visit.field("text"), version=visit.field("version"))
    except QuothError as error:
        return handle(visit, HttpFailure.of(error))
    back = f"/people/{found.person_ref}" if found.person_ref else f"/people/handles/{found.ref}"
    return visit.redirect(back, "The note is deleted." if visit.field("delete") else "The note is saved.")


def forget_preference(visit: Visit) -> Response:
    of = visit.field("of")
    is_person = is_ref(of, "p")
    if is_person:
        theirs = visit.memory.people.preferences(of, space=visit.space)
    else:
        theirs = visit.memory.browser(visit.space).preferences(of)
    held = next((each for each in theirs if each.ref == visit.path["ref"]), None)
    if held is None:
        raise NotFound("They have no such preference. It may be forgotten already.")
    back = f"/people/{of}" if is_person else f"/people/handles/{of}"
    if not visit.field("sure"):
        consequence = "Bots are no longer told it. The message that it cited stays."
        return confirmation(visit, "Forget", "preference", held.value, consequence, back, of=of)
    visit.memory.review(visit.space).reject(held.ref)
    return visit.redirect(back, "Forgotten. The message that it cited stays.")


def _handle(visit: Visit) -> Handle:
    for each in visit.memory.people.handles(space=visit.space):
        if each.ref == visit.path["ref"]:
            return each
    raise NotFound("This space has no such sender. The People page lists them.")


def _members(visit: Visit) -> AgentMembers:
    return visit.memory.agent(visit.space, name="owner").members


def _member_id(handle: Handle) -> str | None:
    return handle.author_id if handle.source == LIVE else None


def _notes(visit: Visit, handles: list[Handle]) -> dict[str, str]:
    """Member notes by ref, for the handles that can have a note. Empty where there is none yet."""
    members = _members(visit)
    return {each.ref: members.note(id) or "" for each in handles if (id := _member_id(each))}


ROUTES = [
    get("/people", people),
    post("/people/add", add),
    get("/people/handles/{ref}", handle),
    post("/people/handles/{ref}/link", link),
    post("/people/handles/{ref}/unlink", unlink),
    post("/people/handles/{ref}/note", write_note),
    post("/people/preferences/{ref}/forget", forget_preference),
    get("/people/{ref}", person),
    post("/people/{ref}/rename", rename),
    post("/people/{ref}/owner", make_owner),
    post("/people/{ref}/merge", merge),
    post("/people/{ref}/remove", remove),
]
