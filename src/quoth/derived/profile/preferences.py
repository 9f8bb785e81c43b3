"""The owner's preferences and profile fields."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import cast

from quoth.core.errors import InvalidInput, NotFound
from quoth.core.names import folded
from quoth.core.profile import (
    FIELDS,
    Action,
    Category,
    Evidence,
    FieldName,
    Label,
    Learned,
    Outcome,
    Portrait,
    Preference,
    PreferenceChange,
)
from quoth.core.times import SECOND, instant
from quoth.derived.profile import placement, validation
from quoth.derived.profile.placement import RunningConversation
from quoth.store import Store
from quoth.store.preferences import NewEvidence, PreferenceRow
from quoth.store.scope import SpaceScope
from quoth.text.secrets import mask
from quoth.text.stopwords import PREFERENCE_WORDING

# How a preference's confidence moves. Decay is computed on reading, so nothing has to run in the background.

_DAY = 86_400 * SECOND
_GRACE = 30 * _DAY
_HALF_LIFE = 180 * _DAY
_MOST_HALVINGS = 64
_FRESH = 7 * _DAY
_START: dict[Learned, float] = {"behavioural": 0.5, "explicit": 0.7}
_GAIN = 1 / 3
_LOSS = 0.3
_LABELS: tuple[tuple[float, Label], ...] = ((0.8, "strong"), (0.5, "moderate"), (0.3, "fading"))


def at(held: PreferenceRow, now: int) -> float:
    # Rounded, so that 0.8 less 0.3 is 0.5 and gets its label.
    return round(held.confidence * _remaining(held.last_seen, now), 3)


def label(confidence: float) -> Label:
    return next((name for least, name in _LABELS if confidence >= least), "weak")


def is_waiting(held: PreferenceRow) -> bool:
    return held.source == "behavioural" and held.sightings < 2


def is_fresh(held: PreferenceRow, now: int) -> bool:
    return held.stated_at is not None and now - held.stated_at <= _FRESH


def new(key: str, category: Category, value: str, source: Learned, now: int) -> PreferenceRow:
    return PreferenceRow(
        key, category, value, source, _START[source], 1, now, now, now if source == "explicit" else None
    )


def reinforced(held: PreferenceRow, source: Learned, now: int) -> PreferenceRow:
    """Closer to 1. Stating it outright is never worth less than it would be for a new one."""
    before = at(held, now)
    after = max(before + (1 - before) * _GAIN, _START[source] if source == "explicit" else 0)
    return _seen(held, source, now)._replace(confidence=after, sightings=held.sightings + 1)


def updated(held: PreferenceRow, value: str, source: Learned, now: int) -> PreferenceRow:
    return _seen(held, source, now)._replace(confidence=at(held, now), value=value)


def contradicted(held: PreferenceRow, now: int) -> PreferenceRow:
    """Being overruled is not being seen, so the decay carries on where it was."""
    return _worth(held, max(at(held, now) - _LOSS, 0), now)._replace(stated_at=None)


def merged(parts: Sequence[PreferenceRow], sightings: int, now: int) -> PreferenceRow:
    """The first, as sure and as recent as the best of them."""
    stated = [part.stated_at for part in parts if part.stated_at is not None]
    joined = parts[0]._replace(
        source="explicit" if any(part.source == "explicit" for part in parts) else "behavioural",
        sightings=sightings,
        first_seen=min(part.first_seen for part in parts),
        last_seen=max(part.last_seen for part in parts),
        stated_at=max(stated, default=None),
    )
    return _worth(joined, max(at(part, now) for part in parts), now)


def _seen(held: PreferenceRow, source: Learned, now: int) -> PreferenceRow:
    held = held._replace(first_seen=min(held.first_seen, now), last_seen=max(held.last_seen, now))
    return held._replace(source=source, stated_at=max(held.stated_at or now, now)) if source == "explicit" else held


def _worth(held: PreferenceRow, confidence: float, now: int) -> PreferenceRow:
    """So that it reads as `confidence` at `now`."""
    return held._replace(confidence=min(confidence / _remaining(held.last_seen, now), 1))


def _remaining(last_seen: int, now: int) -> float:
    return float(0.5 ** min(max(now - last_seen - _GRACE, 0) / _HALF_LIFE, _MOST_HALVINGS))


# Telling that two preferences say nearly the same, from their words alone.

_ALIKE = 0.6
_MOST = 3
_STEM = 5


def nearest(held: PreferenceRow, others: Iterable[PreferenceRow]) -> tuple[str, ...]:
    """The keys of the others that are near-duplicates, the nearest first."""
    words, key_words = _words(held.value), _words(held.key)
    scored = [
        (1 if key_words and key_words == _words(other.key) else _overlap(words, _words(other.value)), other.key)
        for other in others
        if other.key != held.key
    ]
    return tuple(key for score, key in sorted(scored, reverse=True)[:_MOST] if score >= _ALIKE)


def _overlap(ours: set[str], theirs: set[str]) -> float:
    shared = len(ours & theirs)
    # One word in common is a topic, not a repetition, unless it is all that both say.
    return 2 * shared / (len(ours) + len(theirs)) if shared > 1 or (shared and ours == theirs) else 0


def _words(text: str) -> set[str]:
    from quoth.text.terms import is_unspaced, pairs, words  # It loads the stemmer, which a hook must not.

    found: set[str] = set()
    for word in words(folded(text).replace("_", " ")):
        if is_unspaced(word):
            found.update(pairs(word) or [word])
        elif word[0].isalnum() and (singular := _singular(word)) not in PREFERENCE_WORDING:
            found.add(singular[:_STEM])
    return found


def _singular(word: str) -> str:
    return word.removesuffix("s") if len(word) > 3 else word


# Stored preferences as they stand at one moment.


def shown(
    store: Store, space_id: int, stored: Mapping[int, PreferenceRow], now: int, with_evidence: bool
) -> list[Preference]:
    evidence = _evidence(store, space_id, stored) if with_evidence else {}
    return [
        Preference(
            key=held.key,
            category=held.category,
            value=held.value,
            source=held.source,
            confidence=(level := at(held, now)),
            label=label(level),
            sightings=held.sightings,
            waiting=is_waiting(held),
            fresh=is_fresh(held, now),
            first_seen=when(held.first_seen),
            last_seen=when(held.last_seen),
            evidence=tuple(evidence.get(id, ())),
        )
        for id, held in stored.items()
    ]


def when(micros: int) -> datetime:
    return cast(datetime, instant(micros))


def _evidence(store: Store, space_id: int, ids: Collection[int]) -> dict[int, list[Evidence]]:
    running = RunningConversation(store, space_id)
    found: dict[int, list[Evidence]] = {}
    for id, observation, conversation_ref, message_ref, trashed in store.preferences.evidence(ids):
        if conversation_ref is None and (whose := running.at(observation.project, observation.time)):
            conversation_ref, trashed = whose.ref, whose.trashed
        found.setdefault(id, []).append(
            Evidence(
                action=observation.action,
                source=observation.source,
                time=when(observation.time),
                filed_by=observation.filed_by,
                conversation_ref=None if trashed else conversation_ref,
                message_ref=None if trashed else message_ref,
            )
        )
    return found


# The owner's preferences and profile fields.

Refs = str | Iterable[str]


class Profile:
    """One space's profile. `name` is recorded with the evidence.

    `evidence` is refs of messages, or refs or source ids of conversations. A caller that knows none can give its
    `project`, by which the conversation is found once it is stored. `now` is the present unless it is given.
    """

    def __init__(self, scope: SpaceScope, name: str) -> None:
        self._scope = scope
        self._store = scope.store
        self._preferences = scope.store.preferences
        self._name = name

    def read(self, *, evidence: bool = True, now: datetime | None = None) -> Portrait:
        """Everything. Without `evidence` that is left empty, and the work does not grow with the history."""
        with self._store.snapshot():
            space_id = self._scope.space_id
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
        observation = self._observation("add", source, project, now)
        held = new(
            validation.key(key),
            validation.category(category),
            validation.value(key, value),
            observation.source,
            observation.time,
        )
        # Checked before the transaction too, so that a refusal creates no home.
        evidence = [evidence] if isinstance(evidence, str) else list(evidence)
        placement.citations(self._store, self._scope.space_id, evidence)
        with self._store.transaction(self._scope.space):
            space_id = self._store.spaces.ensure(self._scope.space)
            if found := self._preferences.by_lookup(space_id, validation.lookup(key)):
                _require_same(found[1], held.value)
                return self.reinforce(key, source=source, evidence=evidence, project=project, now=now)
            if self._store.hidden.has_preference(space_id, validation.lookup(key)):
                raise InvalidInput("That key is not free. Choose another.")
            id = self._preferences.create(space_id, validation.lookup(key), held)
            self._preferences.cite(space_id, id, observation, placement.citations(self._store, space_id, evidence))
            outcome: Outcome = "waiting" if is_waiting(held) else "saved"
            return self._change(outcome, id, held, observation.time)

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
        observation = self._observation("reinforce", source, project, now)
        with self._changing(key) as (id, held):
            is_first_statement = observation.source == "explicit" and held.source != "explicit"
            if not self._cite(id, observation, evidence, again=is_first_statement):
                return self._change("unchanged", id, held, observation.time)
            changed = reinforced(held, observation.source, observation.time)
            self._preferences.replace(id, changed)
            return self._change("saved" if is_waiting(held) else "reinforced", id, changed, observation.time)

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
        observation, value = self._observation("update", source, project, now), validation.value(key, value)
        with self._changing(key) as (id, held):
            if held.source == "explicit" and observation.source != "explicit":
                raise InvalidInput(
                    f"The owner stated {held.key} outright, so behaviour cannot reword it. Contradict it, or ask them."
                )
            changed = updated(held, value, observation.source, observation.time)
            changed = changed._replace(category=held.category if category is None else validation.category(category))
            self._cite(id, observation, evidence, again=True)
            self._preferences.replace(id, changed)
            return self._change("changed", id, changed, observation.time, previous=held.value)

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
        observation = self._observation("contradict", source, project, now)
        with self._changing(key) as (id, held):
            if not self._cite(id, observation, evidence):
                return self._change("unchanged", id, held, observation.time)
            changed = contradicted(held, observation.time)
            self._preferences.replace(id, changed)
            return self._change("contradicted", id, changed, observation.time)

    def merge(self, key: str, *others: str, value: str | None = None, now: datetime | None = None) -> PreferenceChange:
        """Take the others, with their evidence, into `key`, which keeps its value unless one is given."""
        time = self._moment(now)
        with self._changing(key) as (id, held):
            parts = {id: held} | dict(map(self._find, others))
            if len(parts) < 2:
                raise InvalidInput(f"Name at least one other preference to merge into {held.key}.")
            changed = merged(list(parts.values()), self._distinct_sightings(parts), time)
            changed = changed._replace(value=held.value if value is None else validation.value(key, value))
            for other in parts.keys() - {id}:
                self._preferences.absorb(id, other)
            self._preferences.replace(id, changed)
            absorbed = [part.key for part in parts.values()][1:]
            return self._change("merged", id, changed, time, previous=held.value, merged=absorbed)

    def forget(self, key: str, *, now: datetime | None = None) -> PreferenceChange:
        """Delete a preference and its evidence. The messages that it cited stay."""
        self._find(key)
        with self._scope.erasing() as erase:
            id, held = self._find(key)
            gone = self._shown(id, held, self._moment(now))
            erase(words=held.value)
            self._preferences.mark_deleted(self._scope.space_id, id)
            self._preferences.delete(id)
        return PreferenceChange(outcome="forgotten", preference=gone)

    def fields(self) -> dict[FieldName, str]:
        """The profile fields that are set."""
        stored = self._preferences.fields(self._scope.space_id)
        return {name: stored[name] for name in FIELDS if name in stored}

    def set_field(self, name: str, value: str) -> tuple[FieldName, str]:
        """Set given_name, timezone, locale, role or expertise. Returns the name and the value as they were stored."""
        field = validation.field_name(name)
        value = validation.field_value(field, value)
        with self._store.transaction(self._scope.space):
            self._preferences.set_field(self._store.spaces.ensure(self._scope.space), field, value)
        return field, value

    def clear_field(self, name: str) -> FieldName:
        field = validation.field_name(name)
        if field in self.fields():
            with self._scope.erasing() as erase:
                erase(words=self.fields().get(field, ""))
                self._preferences.clear_field(self._scope.space_id, field)
        return field

    @contextmanager
    def _changing(self, key: str) -> Iterator[tuple[int, PreferenceRow]]:
        """The preference as it is once other writers are held off. A wrong key creates no home."""
        self._find(key)
        with self._store.transaction(self._scope.space):
            yield self._find(key)

    def _find(self, key: str) -> tuple[int, PreferenceRow]:
        space_id = self._scope.space_id
        if found := self._preferences.by_lookup(space_id, validation.lookup(key)):
            return found
        raise _unknown(key, [each.key for each in self._preferences.all(space_id).values()])

    def _cite(self, id: int, observation: NewEvidence, evidence: Refs, *, again: bool = False) -> bool:
        """Add the evidence, unless all of it is messages that were counted before."""
        space_id = self._scope.space_id
        citations = placement.citations(self._store, space_id, evidence)
        messages = {each.message_id for each in citations if each.message_id}
        counted = self._preferences.cited_messages(id, against=observation.action == "contradict")
        if messages and messages <= counted and not again:
            return False
        self._preferences.cite(space_id, id, observation, citations)
        return True

    def _distinct_sightings(self, parts: Mapping[int, PreferenceRow]) -> int:
        cited = [message for id in parts for message in self._preferences.cited_messages(id)]
        sightings = [part.sightings for part in parts.values()]
        return max(*sightings, sum(sightings) - (len(cited) - len(set(cited))))

    def _change(
        self,
        outcome: Outcome,
        id: int,
        held: PreferenceRow,
        now: int,
        previous: str | None = None,
        merged: Sequence[str] = (),
    ) -> PreferenceChange:
        is_reworded = outcome in ("saved", "waiting", "changed", "merged")
        return PreferenceChange(
            outcome=outcome,
            preference=self._shown(id, held, now),
            previous_value=None if previous == held.value else previous,
            merged=tuple(merged),
            similar=nearest(held, self._preferences.all(self._scope.space_id).values()) if is_reworded else (),
        )

    def _shown(self, id: int, held: PreferenceRow, now: int) -> Preference:
        return shown(self._store, self._scope.space_id, {id: held}, now, with_evidence=True)[0]

    def _observation(self, action: Action, source: str, project: str | None, now: datetime | None) -> NewEvidence:
        return NewEvidence(
            action, validation.source(source), self._moment(now), self._name, validation.project(project)
        )

    def _moment(self, now: datetime | None) -> int:
        return validation.moment(now, self._scope.settings)


def _require_same(held: PreferenceRow, value: str) -> None:
    if not validation.says_the_same(held.value, value):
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
