"""Stored preferences as they stand at one moment."""

from collections.abc import Collection, Mapping
from datetime import datetime
from typing import cast

from quoth.model.profile import Evidence, Preference
from quoth.model.times import instant
from quoth.profile import confidence
from quoth.profile.placing import Running
from quoth.store import Store
from quoth.store.preferences import Held


def shown(store: Store, space_id: int, stored: Mapping[int, Held], now: int, with_evidence: bool) -> list[Preference]:
    evidence = _evidence(store, space_id, stored) if with_evidence else {}
    return [
        Preference(
            key=held.key,
            category=held.category,
            value=held.value,
            source=held.source,
            confidence=(level := confidence.at(held, now)),
            label=confidence.label(level),
            sightings=held.sightings,
            waiting=confidence.is_waiting(held),
            fresh=confidence.is_fresh(held, now),
            first_seen=when(held.first_seen),
            last_seen=when(held.last_seen),
            evidence=tuple(evidence.get(id, ())),
        )
        for id, held in stored.items()
    ]


def when(micros: int) -> datetime:
    return cast(datetime, instant(micros))


def _evidence(store: Store, space_id: int, ids: Collection[int]) -> dict[int, list[Evidence]]:
    running = Running(store, space_id)
    found: dict[int, list[Evidence]] = {}
    for id, sighting, conversation_ref, message_ref, trashed in store.preferences.evidence(ids):
        if conversation_ref is None and (whose := running.at(sighting.project, sighting.time)):
            conversation_ref, trashed = whose.ref, whose.trashed
        found.setdefault(id, []).append(
            Evidence(
                action=sighting.action,
                source=sighting.source,
                time=when(sighting.time),
                filed_by=sighting.filed_by,
                conversation_ref=None if trashed else conversation_ref,
                message_ref=None if trashed else message_ref,
            )
        )
    return found
