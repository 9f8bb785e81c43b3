"""The owner's preferences and profile fields."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime

from quoth.core.errors import InvalidInput, NotFound
from quoth.core.profile import (
    FIELDS,
    Action,
    FieldName,
    Outcome,
    Portrait,
    Preference,
    PreferenceChange,
)
from quoth.derived.profile import confidence, loading, placement, validation
from quoth.store.preferences import NewEvidence, PreferenceRow
from quoth.store.scope import SpaceScope
from quoth.text.secrets import mask

Refs = str | Iterable[str]
_KEY_STEM, _KEY_ENDING = 40, 23


class Profile:
    """The owner's preferences and profile fields in one space. `name` is recorded with the evidence."""

    def __init__(self, scope: SpaceScope, name: str) -> None:
        self._scope = scope
        self._store = scope.store
        self._preferences = scope.store.preferences
        self._name = name

    def read(self, *, evidence: bool = True, now: datetime | None = None) -> Portrait:
        """Read the profile fields and every preference.

        Args:
            evidence: Whether to load each preference's evidence. Without it, the work does not grow with the history.
            now: The time at which to compute confidence. By default the present.

        Returns:
            The fields, and the preferences of all projects with the most confident first.
        """
        self._catch_up()
        with self._store.snapshot():
            found = loading.load(self._store, self._scope.space_id, self._moment(now), evidence)
            fields = self.fields()
        found.sort(key=lambda each: (each.waiting, -each.confidence, -each.last_seen.timestamp(), each.key))
        return Portrait(fields=fields, preferences=tuple(found))

    def get(self, key: str, *, now: datetime | None = None) -> Preference:
        """Read one preference, with its evidence.

        Args:
            key: Its key. Case and separators do not matter.
            now: The time at which to compute confidence. By default the present.

        Returns:
            The preference.

        Raises:
            NotFound: No preference has that key.
        """
        self._catch_up()
        with self._store.snapshot():
            return self._preference(self._find(key)[0], self._moment(now))

    def add(
        self,
        key: str,
        value: str,
        *,
        category: str,
        source: str = "explicit",
        evidence: Refs = (),
        project: str | None = None,
        scope: str | None = None,
        now: datetime | None = None,
    ) -> PreferenceChange:
        """Save a preference. Adding the same one again reinforces it.

        Args:
            key: A short name, such as `reply-length`.
            value: The preference, in up to 500 characters.
            category: `communication`, `scheduling`, `decision`, `workflow`, `content` or `interaction`.
            source: `explicit` if the owner stated it, `behavioural` if it was observed.
            evidence: Refs of messages, or refs or source ids of conversations, that show it.
            project: The project at hand. Without `evidence`, the owner's message is found by it once that is stored.
            scope: `project` if it holds only in that project, or else in its evidence's; `global` if everywhere. By
                default `project` only if it says so, as with "in this repo".
            now: When it was stated or observed. By default the present.

        Returns:
            The change, with the keys of any preferences that say nearly the same. Where another project has the key,
            this one's name is added to it.

        Raises:
            InvalidInput: The key is in use with other words, the value holds a secret, or an argument cannot be used.
            NotFound: A ref in `evidence` matches no message or conversation.
        """
        observation = self._observation("add", source, project, now)
        row = confidence.new(
            validation.key(key),
            validation.category(category),
            validation.value(key, value),
            observation.source,
            observation.time,
        )
        # Checked before the transaction too, so that a refusal creates no home.
        evidence = [evidence] if isinstance(evidence, str) else list(evidence)
        row = row._replace(project=self._own_project(scope, row.value, observation.project, evidence))
        with self._store.transaction(self._scope.space):
            space_id = self._store.spaces.ensure(self._scope.space)
            row = row._replace(key=(key := self._key_in_project(row)))
            if found := self._preferences.by_lookup(space_id, validation.lookup(key)):
                _require_same(found[1], row.value)
                return self._reinforced(*found, observation._replace(action="reinforce"), evidence)
            if self._store.hidden.has_preference(space_id, validation.lookup(key)):
                raise InvalidInput("That key is not free. Choose another.")
            id = self._preferences.create(space_id, validation.lookup(key), row)
            self._preferences.cite(space_id, id, observation, placement.citations(self._store, space_id, evidence))
            placement.settle_evidence(self._scope)
            outcome: Outcome = "waiting" if confidence.is_waiting(row) else "saved"
            return self._change(outcome, id, row, observation.time)

    def reinforce(
        self,
        key: str,
        *,
        source: str = "behavioural",
        evidence: Refs = (),
        project: str | None = None,
        now: datetime | None = None,
    ) -> PreferenceChange:
        """Raise a preference's confidence, since it was seen or stated again. A message counts once.

        Args:
            key: The preference's key.
            source: `explicit` if the owner stated it, `behavioural` if it was observed.
            evidence: Refs of messages, or refs or source ids of conversations, that show it.
            project: Without `evidence`, the project by which the running conversation is found once it is stored.
            now: When it was stated or observed. By default the present.

        Returns:
            The change. It is `unchanged` if all the messages were counted before.

        Raises:
            NotFound: No preference has that key, or a ref in `evidence` matches nothing.
        """
        observation = self._observation("reinforce", source, project, now)
        with self._changing(key, observation.project) as (id, row):
            return self._reinforced(id, row, observation, evidence)

    def update(
        self,
        key: str,
        value: str,
        *,
        category: str | None = None,
        source: str = "explicit",
        evidence: Refs = (),
        project: str | None = None,
        scope: str | None = None,
        now: datetime | None = None,
    ) -> PreferenceChange:
        """Reword a preference. Its confidence stays.

        Args:
            key: The preference's key.
            value: The new wording.
            category: A new category, if it changes.
            source: `explicit` if the owner stated it, `behavioural` if it was observed.
            evidence: Refs of messages, or refs or source ids of conversations, that show it.
            project: Without `evidence`, the project by which the running conversation is found once it is stored.
            scope: `project` to limit it to `project`, or `global` to make it hold everywhere. By default it stays.
            now: When it was stated or observed. By default the present.

        Returns:
            The change, with the previous value.

        Raises:
            NotFound: No preference has that key, or a ref in `evidence` matches nothing.
            InvalidInput: The value cannot be used, or behaviour would reword what the owner stated.
        """
        observation, value = self._observation("update", source, project, now), validation.value(key, value)
        evidence = [evidence] if isinstance(evidence, str) else list(evidence)
        with self._changing(key, None if scope else observation.project) as (id, row):
            if row.source == "explicit" and observation.source != "explicit":
                raise InvalidInput(
                    f"The owner stated {row.key} outright, so behaviour cannot reword it. Contradict it, or ask them."
                )
            changed = confidence.updated(row, value, observation.source, observation.time)
            changed = changed._replace(category=row.category if category is None else validation.category(category))
            if scope:
                running = observation.project or row.project
                changed = changed._replace(project=self._own_project(scope, value, running, evidence))
            self._cite(id, observation, evidence, again=True)
            self._preferences.replace(id, changed)
            return self._change("changed", id, changed, observation.time, previous=row.value)

    def contradict(
        self,
        key: str,
        *,
        source: str = "explicit",
        evidence: Refs = (),
        project: str | None = None,
        now: datetime | None = None,
    ) -> PreferenceChange:
        """Take 0.3 off a preference's confidence, since the owner overruled it. A message counts once.

        Args:
            key: The preference's key.
            source: `explicit` if the owner stated it, `behavioural` if it was observed.
            evidence: Refs of messages, or refs or source ids of conversations, that show it.
            project: Without `evidence`, the project by which the running conversation is found once it is stored.
            now: When it was stated or observed. By default the present.

        Returns:
            The change. It is `unchanged` if all the messages were counted before.

        Raises:
            NotFound: No preference has that key, or a ref in `evidence` matches nothing.
        """
        observation = self._observation("contradict", source, project, now)
        with self._changing(key, observation.project) as (id, row):
            if not self._cite(id, observation, evidence):
                return self._change("unchanged", id, row, observation.time)
            changed = confidence.contradicted(row, observation.time)
            self._preferences.replace(id, changed)
            return self._change("contradicted", id, changed, observation.time)

    def merge(self, key: str, *others: str, value: str | None = None, now: datetime | None = None) -> PreferenceChange:
        """Merge other preferences, with their evidence, into one. It becomes as confident as the best of them.

        Args:
            key: The key of the preference that stays.
            *others: The keys of those that it takes in.
            value: A new wording. By default it keeps its own.
            now: The time at which to compare their confidence. By default the present.

        Returns:
            The change, with the keys that were taken in.

        Raises:
            NotFound: One of the keys is unknown.
            InvalidInput: No other preference is named, or the value cannot be used.
        """
        time = self._moment(now)
        with self._changing(key) as (id, row):
            parts = {id: row} | dict(map(self._find, others))
            if len(parts) < 2:
                raise InvalidInput(f"Name at least one other preference to merge into {row.key}.")
            if row.project and not all(validation.is_same_project(row.project, p.project) for p in parts.values()):
                raise InvalidInput(
                    f"{row.key} holds only in {row.project}, and the others do not. Make it global first."
                )
            changed = confidence.merged(list(parts.values()), self._times_seen(parts), time)
            changed = changed._replace(value=row.value if value is None else validation.value(key, value))
            for other in parts.keys() - {id}:
                self._preferences.absorb(id, other)
            self._preferences.replace(id, changed)
            absorbed = [part.key for part in parts.values()][1:]
            return self._change("merged", id, changed, time, previous=row.value, merged=absorbed)

    def fields(self) -> dict[FieldName, str]:
        """Read the profile fields.

        Returns:
            The value of each field that is set, by its name.
        """
        stored = self._preferences.fields(self._scope.space_id)
        return {name: stored[name] for name in FIELDS if name in stored}

    def set_field(self, name: str, value: str) -> tuple[FieldName, str]:
        """Set a profile field.

        Args:
            name: `given_name`, `timezone`, `locale`, `role` or `expertise`.
            value: Its value, in up to 200 characters.

        Returns:
            The name and the value as they were stored, in their standard spelling.

        Raises:
            InvalidInput: There is no such field, or the value holds a secret or does not suit the field.
        """
        field = validation.field_name(name)
        value = validation.field_value(field, value)
        with self._store.transaction(self._scope.space):
            self._preferences.set_field(self._store.spaces.ensure(self._scope.space), field, value)
        return field, value

    def _catch_up(self) -> None:
        """Called before a reading. Here it writes nothing, since an export reads through this class."""

    def _own_project(self, scope: str | None, value: str, running: str | None, evidence: Refs) -> str | None:
        cited = placement.citations(self._store, self._scope.space_id, evidence)
        if not running and (conversation_id := cited[0].conversation_id):
            running = self._store.conversations.get(conversation_id).project
        return validation.own_project(scope, value, running)

    def _key_in_project(self, row: PreferenceRow) -> str:
        """Keys are unique in a space, and two projects may each want `package-manager`."""
        ending = "-".join(re.findall(r"[^\W_]+", row.project or "global"))[:_KEY_ENDING]
        keys = (row.key, f"{row.key[:_KEY_STEM]}-{ending}")
        held = {key: self._preferences.by_lookup(self._scope.space_id, validation.lookup(key)) for key in keys}
        own = (key for key, each in held.items() if each and validation.is_same_project(each[1].project, row.project))
        if key := next(own, None):
            return key
        # What holds everywhere is not saved again for one project.
        first = held[row.key]
        if not first or (not first[1].project and validation.says_the_same(first[1].value, row.value)):
            return row.key
        if held[keys[1]]:
            raise InvalidInput(f"{row.key} is another project's key. Choose another.")
        return keys[1]

    def _reinforced(self, id: int, row: PreferenceRow, observation: NewEvidence, evidence: Refs) -> PreferenceChange:
        is_first_statement = observation.source == "explicit" and row.source != "explicit"
        if not self._cite(id, observation, evidence, again=is_first_statement):
            return self._change("unchanged", id, row, observation.time)
        changed = confidence.reinforced(row, observation.source, observation.time)
        self._preferences.replace(id, changed)
        return self._change("saved" if confidence.is_waiting(row) else "reinforced", id, changed, observation.time)

    @contextmanager
    def _changing(self, key: str, project: str | None = None) -> Iterator[tuple[int, PreferenceRow]]:
        """The preference as it is once other writers are held off. A wrong key creates no home."""
        _, row = self._find(key)
        if not loading.can_meet(row.project, project):
            raise InvalidInput(f"{row.key} belongs to the project {row.project}. Add one for this project instead.")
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
        placement.settle_evidence(self._scope)
        return True

    def _times_seen(self, parts: Mapping[int, PreferenceRow]) -> int:
        cited = [message for id in parts for message in self._preferences.cited_messages(id)]
        sightings = [part.sightings for part in parts.values()]
        return max(*sightings, sum(sightings) - (len(cited) - len(set(cited))))

    def _change(
        self,
        outcome: Outcome,
        id: int,
        row: PreferenceRow,
        now: int,
        previous: str | None = None,
        merged: Sequence[str] = (),
    ) -> PreferenceChange:
        from quoth.derived.profile.near_duplicates import nearest  # It loads the stemmer, which a hook must not.

        is_reworded = outcome in ("saved", "waiting", "changed", "merged")
        preference, stored = self._preference(id, now), self._preferences.all(self._scope.space_id).values()
        beside = (each for each in stored if loading.can_meet(each.project, row.project))
        others = (each for each in beside if each.key not in preference.conflicts_with)
        return PreferenceChange(
            outcome=outcome,
            preference=preference,
            previous_value=None if previous == row.value else previous,
            merged=tuple(merged),
            similar=nearest(row, others) if is_reworded else (),
        )

    def _preference(self, id: int, now: int) -> Preference:
        return loading.load(self._store, self._scope.space_id, now, with_evidence=True, only=[id])[0]

    def _observation(self, action: Action, source: str, project: str | None, now: datetime | None) -> NewEvidence:
        return NewEvidence(
            action, validation.source(source), self._moment(now), self._name, validation.project(project)
        )

    def _moment(self, now: datetime | None) -> int:
        return validation.moment(now, self._scope.settings)


def _require_same(row: PreferenceRow, value: str) -> None:
    if not validation.says_the_same(row.value, value):
        raise InvalidInput(
            f"{row.key} already says {mask(row.value)!r}. Reinforce it if this means the same,"
            " update it if the preference has changed, or use another key."
        )


def _unknown(key: str, keys: list[str]) -> NotFound:
    from difflib import get_close_matches

    asked = mask(key)[:80]
    close = get_close_matches(asked, keys)
    advice = f"Did you mean {' or '.join(close)}?" if close else "Read the profile to see the keys."
    return NotFound(f"No preference has the key {asked!r}. {advice}")
