"""What an accepted proposal becomes: a fact in the record or a note in the vault."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import count

from quoth.chats.identities import likeness, person_named
from quoth.chats.people import People
from quoth.core.errors import InvalidInput, Unsettled
from quoth.core.names import folded, new_ref
from quoth.core.notes import FileChange
from quoth.core.records import Person
from quoth.core.review import Entity, Proposal, Testimony
from quoth.derived.profile.accepted import add_to_profile
from quoth.derived.review.validation import checked_entity
from quoth.notes.vault import Vault, contract
from quoth.notes.vault.facts import project_tag
from quoth.notes.vault.frontmatter import property_lines
from quoth.notes.vault.links import Resolver
from quoth.notes.vault.parser import parse_note
from quoth.render.escape import printable
from quoth.render.plain import clock, label
from quoth.store.people import PersonHandles
from quoth.store.scope import SpaceScope
from quoth.text.decisions import is_reported

_MOST_CANDIDATES = 8
_MARKUP = re.compile(r"[\\`*_\[\]<>#|~$%=]")


def candidates(scope: SpaceScope, entity: Entity) -> list[Person]:
    """The people whose names are like an entity's. Only a human's answer settles it, however well one matches."""

    def alike(person: Person) -> float:
        return max(likeness(entity.name, name) for name in (person.name, *(h.name or "" for h in person.handles)))

    people = People(scope.store, scope.settings).list(space=scope.space)
    ranked = sorted(filter(alike, people), key=lambda person: (person.kind != entity.kind, -alike(person)))
    return ranked[:_MOST_CANDIDATES]


def _settle(scope: SpaceScope, entities: Sequence[Entity], answers: Mapping[str, str | Entity]) -> list[PersonHandles]:
    """The person that each entity is, created where the answer says so. Needs a transaction."""
    given = {folded(name): answer for name, answer in answers.items()}
    names = {folded(entity.name): entity for entity in entities}
    if strangers := [name for name in answers if folded(name) not in names]:
        listed = " and ".join(repr(entity.name) for entity in entities)
        raise InvalidInput(f"The proposal does not name {strangers[0]!r}. It names {listed}.")
    if missing := [entity for name, entity in names.items() if name not in given]:
        raise Unsettled(" ".join(_question(scope, entity) for entity in missing))
    people = [_person(scope, given[name]) for name in names]
    if len({person.id for person in people}) < len(people):
        raise InvalidInput(f"Both ends of the relationship would be {people[0].name}. Pick another, or reject it.")
    return people


def _person(scope: SpaceScope, answer: str | Entity) -> PersonHandles:
    if isinstance(answer, Entity):
        name, kind = checked_entity(answer)
        answer = People(scope.store, scope.settings).add(name, kind=kind, space=scope.space).ref
    return person_named(scope.store, scope.space_id, answer)


def _question(scope: SpaceScope, entity: Entity) -> str:
    listed = ", ".join(f"{person.name} ({person.ref})" for person in candidates(scope, entity))
    advice = f"Pick one of {listed}, or create one." if listed else "Nobody has a name like it: create one."
    return f"Who is {entity.name!r}? {advice}"


def write_fact(
    scope: SpaceScope, id: int, proposal: Proposal, answers: Mapping[str, str | Entity], by: str
) -> str | None:
    """Store a task, preference or link, in the transaction that accepts it. Returns the name of what was made."""
    if proposal.kind == "task":
        return scope.store.tasks.add(scope.space_id, id)
    if proposal.kind == "preference":
        # Another member's needs no row of its own: the accepted proposal is the record of it.
        return add_to_profile(scope, id, proposal, by) if proposal.evidence[0].by_owner else None
    known = {person.ref for person in scope.store.people.names(scope.space_id)}
    people = _settle(scope, proposal.entities, answers)
    scope.store.links.add(scope.space_id, id, people[0].id if people[1:] else None, people[-1].id)
    scope.store.proposals.undos.keep(scope.space_id, id, people=[each.ref for each in people if each.ref not in known])
    return " ".join(person.ref for person in people)


def can_be_withdrawn(proposal: Proposal) -> bool:
    """True for a link or a member's preference. Tasks, notes and the profile have their own ways to undo."""
    return bool(proposal.entities) or (proposal.kind == "preference" and proposal.result is None)


def decision_note(scope: SpaceScope, vault: Vault, proposal: Proposal, by: str) -> FileChange:
    """The new note that an accepted decision becomes."""
    said, text, zone = proposal.evidence[0], proposal.details["text"], scope.settings.zone
    place = scope.store.messages.place(scope.space_id, said.message_ref)
    loaded = scope.store.messages.load(scope.space_id, [place.id] if place else [])
    project = next((each.project for each in loaded.values()), None)
    properties = {
        "summary": text.replace("[[", "").replace("]]", ""),
        "type": contract.type_link("Decision"),
        "tags": ["scope/project", "type/decision", project_tag(project)]
        if project
        else ["scope/global", "type/decision"],
        "cites": [said.message_ref],
        "ref": new_ref("n"),
    }
    # A fence, since inside one no stored word is a link, a tag or an image.
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", said.quote))])
    source = ", ".join(filter(None, [_decider(scope, said), clock(said.time, zone), f"in {label(said.title)}"]))
    paragraphs = [
        _plain(text),
        f"{fence}text\n{printable(said.quote)}\n{fence}",
        _plain(f"{source} ({said.message_ref}). Approved by {label(by)}, {clock(datetime.now(zone), zone)}."),
    ]
    frontmatter = "".join(property_lines(*each) for each in properties.items())
    content = (f"---\n{frontmatter}---\n\n" + "\n\n".join(paragraphs) + "\n").encode()
    path = _unused(vault, proposal.details["title"]) + ".md"
    contract.enforce(None, parse_note(path, content), "")
    return FileChange(path, None, content)


def _decider(scope: SpaceScope, said: Testimony) -> str:
    if said.author == "assistant":
        return "Reported by the assistant"
    name = said.author or "an unnamed sender"
    if said.by_owner:
        owners = (person.name for person in scope.store.people.names(scope.space_id) if person.owner)
        name = next(owners, None) or scope.store.preferences.fields(scope.space_id).get("given_name", "the owner")
    return f"{'Reported' if is_reported(said.quote) else 'Decided'} by {label(name)}"


def _plain(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text)


def _unused(vault: Vault, title: str) -> str:
    """A title that no note in any folder has, since the new note would take its links."""
    resolver, name, numbers = Resolver(vault.listing().notes), title, count(2)
    while resolver.resolve(name):
        name = f"{title} {next(numbers)}"
    return name
