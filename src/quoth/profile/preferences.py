"""The owner's preferences and profile fields."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime

from quoth.feature import Bound
from quoth.model.errors import InvalidInput, NotFound
from quoth.model.profile import FIELDS, Action, FieldName, Outcome, Portrait, Preference, PreferenceChange
from quoth.model.secrets import mask
from quoth.profile import checks, confidence, likeness, placing
from quoth.profile.showing import shown
from quoth.store.preferences import Held, Sighting

Refs = str | Iterable[str]


class Profile:
    """One space's profile. `name` is recorded with the evidence.

    `evidence` is refs of messages, or refs or source ids of conversations. A caller that knows none can give its
    `project`, by which the conversation is found once it is stored. `now` is the present unless it is given.
    """

    def __init__(self, bound: Bound, name: str) -> None:
        self._bound = bound
        self._store = bound.store
        self._preferences = bound.store.preferences
        self._name = name

    def read(self, *, evidence: bool = True, now: datetime | None = None) -> Portrait:
        """Everything. Without `evidence` that is left empty, and the work does not grow with the history."""
        with self._store.snapshot():
            space_id = self._bound.space_id
            found = shown(self._store, space_id, self._preferences.all(space_id), self._moment(now), evidence)
            fields = self.fields()
        found.sort(key=lambda each: (each.waiting, -each.confidence, -each.last_seen.timestamp(), each.key))
        return Portrait(fields=fields, preferences=tuple(found))

    def get(self, key: str, *, now: datetime | None = None) -> Preference:
        with self._store.snapshot():
            return self._shown(*self._find(key), self._moment(now))

    def add(
        self,
        key: str,
        value: str,
        *,
        category: str,
        source: str = "explicit",
        evidence: Refs = (),
        project: str | None = None,
        now: datetime | None = None,
    ) -> PreferenceChange:
        """Save a preference. The same again reinforces it; other words under a key in use are refused."""
        sighting = self._sighting("add", source, project, now)
        held = confidence.new(
            checks.key(key), checks.category(category), checks.value(key, value), sighting.source, sighting.time
        )
        # Checked before the transaction too, so that a refusal creates no home.
        evidence = [evidence] if isinstance(evidence, str) else list(evidence)
        placing.citations(self._store, self._bound.space_id, evidence)
        with self._store.transaction(self._bound.space):
            space_id = self._store.spaces.ensure(self._bound.space)
            if found := self._preferences.by_lookup(space_id, checks.lookup(key)):
                _require_same(found[1], held.value)
                return self.reinforce(key, source=source, evidence=evidence, project=project, now=now)
            if self._store.hidden.has_preference(space_id, checks.lookup(key)):
                raise InvalidInput("That key is not free. Choose another.")
            id = self._preferences.create(space_id, checks.lookup(key), held)
            self._preferences.cite(space_id, id, sighting, placing.citations(self._store, space_id, evidence))
            outcome: Outcome = "waiting" if confidence.is_waiting(held) else "saved"
            return self._change(outcome, id, held, sighting.time)

    def reinforce(
        self,
        key: str,
        *,
        source: str = "behavioural",
        evidence: Refs = (),
        project: str | None = None,
        now: datetime | None = None,
    ) -> PreferenceChange:
        """It was seen again or, with `source="explicit"`, stated again. A message counts once."""
        sighting = self._sighting("reinforce", source, project, now)
        with self._changing(key) as (id, held):
            is_first_statement = sighting.source == "explicit" and held.source != "explicit"
            if not self._cite(id, sighting, evidence, again=is_first_statement):
                return self._change("unchanged", id, held, sighting.time)
            changed = confidence.reinforced(held, sighting.source, sighting.time)
            self._preferences.replace(id, changed)
            return self._change("saved" if confidence.is_waiting(held) else "reinforced", id, changed, sighting.time)

    def update(
        self,
        key: str,
        value: str,
        *,
        category: str | None = None,
        source: str = "explicit",
        evidence: Refs = (),
        project: str | None = None,
        now: datetime | None = None,
    ) -> PreferenceChange:
        """Change the value, and the category if one is given. The confidence stays."""
        sighting, value = self._sighting("update", source, project, now), checks.value(key, value)
        with self._changing(key) as (id, held):
            if held.source == "explicit" and sighting.source != "explicit":
                raise InvalidInput(
                    f"The owner stated {held.key} outright, so behaviour cannot reword it. Contradict it, or ask them."
                )
            changed = confidence.updated(held, value, sighting.source, sighting.time)
            changed = changed._replace(category=held.category if category is None else checks.category(category))
            self._cite(id, sighting, evidence, again=True)
            self._preferences.replace(id, changed)
            return self._change("changed", id, changed, sighting.time, previous=held.value)

    def contradict(
        self,
        key: str,
        *,
        source: str = "explicit",
        evidence: Refs = (),
        project: str | None = None,
        now: datetime | None = None,
    ) -> PreferenceChange:
        """The owner overruled it: take 0.3 off. A message counts once."""
        sighting = self._sighting("contradict", source, project, now)
        with self._changing(key) as (id, held):
            if not self._cite(id, sighting, evidence):
                return self._change("unchanged", id, held, sighting.time)
            changed = confidence.contradicted(held, sighting.time)
            self._preferences.replace(id, changed)
            return self._change("contradicted", id, changed, sighting.time)

    def merge(self, key: str, *others: str, value: str | None = None, now: datetime | None = None) -> PreferenceChange:
        """Take the others, with their evidence, into `key`, which keeps its value unless one is given."""
        time = self._moment(now)
        with self._changing(key) as (id, held):
            parts = {id: held} | dict(map(self._find, others))
            if len(parts) < 2:
                raise InvalidInput(f"Name at least one other preference to merge into {held.key}.")
            changed = confidence.merged(list(parts.values()), self._distinct_sightings(parts), time)
            changed = changed._replace(value=held.value if value is None else checks.value(key, value))
            for other in parts.keys() - {id}:
                self._preferences.absorb(id, other)
            self._preferences.replace(id, changed)
            absorbed = [part.key for part in parts.values()][1:]
            return self._change("merged", id, changed, time, previous=held.value, merged=absorbed)

    def forget(self, key: str, *, now: datetime | None = None) -> PreferenceChange:
        """Delete a preference and its evidence. The messages that it cited stay."""
        self._find(key)
        with self._bound.erasing() as erase:
            id, held = self._find(key)
            gone = self._shown(id, held, self._moment(now))
            erase(words=held.value)
            self._preferences.mark_deleted(self._bound.space_id, id)
            self._preferences.delete(id)
        return PreferenceChange(outcome="forgotten", preference=gone)

    def fields(self) -> dict[FieldName, str]:
        """The profile fields that are set."""
        stored = self._preferences.fields(self._bound.space_id)
        return {name: stored[name] for name in FIELDS if name in stored}

    def set_field(self, name: str, value: str) -> tuple[FieldName, str]:
        """Set given_name, timezone, locale, role or expertise. Returns the name and the value as they were stored."""
        field = checks.field_name(name)
        value = checks.field_value(field, value)
        with self._store.transaction(self._bound.space):
            self._preferences.set_field(self._store.spaces.ensure(self._bound.space), field, value)
        return field, value

    def clear_field(self, name: str) -> FieldName:
        field = checks.field_name(name)
        if field in self.fields():
            with self._bound.erasing() as erase:
                erase(words=self.fields().get(field, ""))
                self._preferences.clear_field(self._bound.space_id, field)
        return field

    @contextmanager
    def _changing(self, key: str) -> Iterator[tuple[int, Held]]:
        """The preference as it is once other writers are held off. A wrong key creates no home."""
        self._find(key)
        with self._store.transaction(self._bound.space):
            yield self._find(key)

    def _find(self, key: str) -> tuple[int, Held]:
        space_id = self._bound.space_id
        if found := self._preferences.by_lookup(space_id, checks.lookup(key)):
            return found
        raise _unknown(key, [each.key for each in self._preferences.all(space_id).values()])

    def _cite(self, id: int, sighting: Sighting, evidence: Refs, *, again: bool = False) -> bool:
        """Add the evidence, unless all of it is messages that were counted before."""
        space_id = self._bound.space_id
        citations = placing.citations(self._store, space_id, evidence)
        messages = {each.message_id for each in citations if each.message_id}
        counted = self._preferences.cited_messages(id, against=sighting.action == "contradict")
        if messages and messages <= counted and not again:
            return False
        self._preferences.cite(space_id, id, sighting, citations)
        return True

    def _distinct_sightings(self, parts: Mapping[int, Held]) -> int:
        cited = [message for id in parts for message in self._preferences.cited_messages(id)]
        sightings = [part.sightings for part in parts.values()]
        return max(*sightings, sum(sightings) - (len(cited) - len(set(cited))))

    def _change(
        self, outcome: Outcome, id: int, held: Held, now: int, previous: str | None = None, merged: Sequence[str] = ()
    ) -> PreferenceChange:
        is_reworded = outcome in ("saved", "waiting", "changed", "merged")
        return PreferenceChange(
            outcome=outcome,
            preference=self._shown(id, held, now),
            previous_value=None if previous == held.value else previous,
            merged=tuple(merged),
            similar=likeness.nearest(held, self._preferences.all(self._bound.space_id).values()) if is_reworded else (),
        )

    def _shown(self, id: int, held: Held, now: int) -> Preference:
        return shown(self._store, self._bound.space_id, {id: held}, now, with_evidence=True)[0]

    def _sighting(self, action: Action, source: str, project: str | None, now: datetime | None) -> Sighting:
        return Sighting(action, checks.source(source), self._moment(now), self._name, checks.project(project))

    def _moment(self, now: datetime | None) -> int:
        return checks.moment(now, self._bound.settings)


def _require_same(held: Held, value: str) -> None:
    if not checks.says_the_same(held.value, value):
        raise InvalidInput(
            f"{held.key} already says {mask(held.value)!r}. Reinforce it if this means the same,"
            " update it if the preference has changed, or use another key."
        )


def _unknown(key: str, keys: list[str]) -> NotFound:
    from difflib import get_close_matches

    asked = mask(key)[:80]
    close = get_close_matches(asked, keys)
    advice = f"Did you mean {' or '.join(close)}?" if close else "Read the profile to see the keys."
    return NotFound(f"No preference has the key {asked!r}. {advice}")
