"""Settling who a name means. Only a human's answer does that, however well a name matches."""

from collections.abc import Mapping, Sequence

from quoth.feature import Bound
from quoth.model.errors import InvalidInput, Unsettled
from quoth.model.names import folded
from quoth.model.records import Person
from quoth.model.review import Entity
from quoth.people.directory import People
from quoth.people.naming import likeness, person_named
from quoth.review.wording import checked_entity
from quoth.store.people import Named

_MOST_CANDIDATES = 8


def candidates(bound: Bound, entity: Entity) -> list[Person]:
    def alike(person: Person) -> float:
        return max(likeness(entity.name, name) for name in (person.name, *(h.name or "" for h in person.handles)))

    people = People(bound.store, bound.settings).list(space=bound.space)
    ranked = sorted(filter(alike, people), key=lambda person: (person.kind != entity.kind, -alike(person)))
    return ranked[:_MOST_CANDIDATES]


def settle(bound: Bound, entities: Sequence[Entity], answers: Mapping[str, str | Entity]) -> list[Named]:
    """The person that each entity is, created where the answer says so. Needs a transaction."""
    given = {folded(name): answer for name, answer in answers.items()}
    names = {folded(entity.name): entity for entity in entities}
    if strangers := [name for name in answers if folded(name) not in names]:
        listed = " and ".join(repr(entity.name) for entity in entities)
        raise InvalidInput(f"The proposal does not name {strangers[0]!r}. It names {listed}.")
    if missing := [entity for name, entity in names.items() if name not in given]:
        raise Unsettled(" ".join(_question(bound, entity) for entity in missing))
    people = [_person(bound, given[name]) for name in names]
    if len({person.id for person in people}) < len(people):
        raise InvalidInput(f"Both ends of the relationship would be {people[0].name}. Pick another, or reject it.")
    return people


def _person(bound: Bound, answer: str | Entity) -> Named:
    if isinstance(answer, Entity):
        name, kind = checked_entity(answer)
        answer = People(bound.store, bound.settings).add(name, kind=kind, space=bound.space).ref
    return person_named(bound.store, bound.space_id, answer)


def _question(bound: Bound, entity: Entity) -> str:
    listed = ", ".join(f"{person.name} ({person.ref})" for person in candidates(bound, entity))
    advice = f"Pick one of {listed}, or create one." if listed else "Nobody has a name like it: create one."
    return f"Who is {entity.name!r}? {advice}"
