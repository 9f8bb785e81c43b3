"""Stored preferences as they are read: with their present confidence, their conflicts and their evidence."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import datetime
from typing import cast

from quoth.core.names import folded
from quoth.core.profile import Evidence, Preference
from quoth.core.times import instant
from quoth.derived.profile import confidence
from quoth.derived.profile.placement import EvidenceFinder
from quoth.store import Store
from quoth.store.preferences import PreferenceRow
from quoth.text.conflicts import conflict, stance_of
from quoth.text.evidence import subject_of, supporting_sentence
from quoth.text.secrets import Masker

_QUOTE_LENGTH = 500
# A word that more preferences than this hold is compared in only the newest of them.
_MOST_COMPARED = 50


def load(
    store: Store, space_id: int, now: int, with_evidence: bool, only: Collection[int] | None = None
) -> list[Preference]:
    """The space's preferences, or those with these ids."""
    stored = store.preferences.all(space_id)
    chosen = stored if only is None else {id: stored[id] for id in only}
    accepted = store.preferences.acceptances(space_id) if chosen else {}
    evidence = _evidence(store, space_id, chosen) if with_evidence else {}
    conflicts = _conflicts(stored, chosen)
    return [
        Preference(
            key=row.key,
            category=row.category,
            value=row.value,
            source=row.source,
            confidence=(level := confidence.current(row, now)),
            label=confidence.label(level),
            sightings=row.sightings,
            waiting=confidence.is_waiting(row),
            fresh=confidence.is_fresh(row, now),
            first_seen=when(row.first_seen),
            last_seen=when(row.last_seen),
            evidence=tuple(evidence.get(id, ())),
            project=row.project,
            confirmed=id in accepted and confidence.is_confirmed(row, accepted[id], now),
            conflicts_with=conflicts[id],
        )
        for id, row in chosen.items()
    ]


def when(micros: int) -> datetime:
    return cast(datetime, instant(micros))


def can_meet(one: str | None, other: str | None) -> bool:
    """Whether there is a project in which preferences of both these projects hold."""
    return not (one and other) or folded(one) == folded(other)


def _conflicts(stored: Mapping[int, PreferenceRow], ids: Collection[int]) -> dict[int, tuple[str, ...]]:
    """For each preference, the keys of those that ask for the opposite, the newest first."""
    if len(stored) < 2:
        return dict.fromkeys(ids, ())
    holders = defaultdict(list)
    for row in sorted(stored.values(), key=lambda row: -row.last_seen):
        for topic in stance_of(row.value).topics:
            holders[topic].append(row)
    found = {}
    for id in ids:
        row = stored[id]
        near = {each for topic in stance_of(row.value).topics for each in holders[topic][:_MOST_COMPARED]} - {row}
        opposed = (each for each in near if can_meet(row.project, each.project) and conflict(row.value, each.value))
        found[id] = tuple(each.key for each in sorted(opposed, key=lambda each: (-each.last_seen, each.key)))
    return found


def _evidence(store: Store, space_id: int, stored: Mapping[int, PreferenceRow]) -> dict[int, list[Evidence]]:
    finder = EvidenceFinder(store, space_id)
    rows = [finder.completed(each, stored[each.preference_id].value) for each in store.preferences.evidence(stored)]
    messages = store.messages.load(space_id, {each.message_id for each in rows if each.message_id})
    found = defaultdict(list)
    for row in rows:
        observation, quote = row.observation, None
        if message := None if row.trashed else messages.get(row.message_id or 0):
            words = row.quote if row.quote and row.quote in message.text else None
            words = words or supporting_sentence(message.text, subject_of(stored[row.preference_id].value))[0]
            quote = Masker(message.text, message.asked_for).quote(words)
            quote = quote if len(quote) <= _QUOTE_LENGTH else quote[: _QUOTE_LENGTH - 1] + "…"
        found[row.preference_id].append(
            Evidence(
                action=observation.action,
                source=observation.source,
                time=when(observation.time),
                filed_by=observation.filed_by,
                conversation_ref=None if row.trashed else row.conversation_ref,
                message_ref=message.ref if message else None,
                quote=quote,
            )
        )
    return found
