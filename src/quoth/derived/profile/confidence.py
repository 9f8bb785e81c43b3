"""How a preference's confidence moves. Decay is computed on reading, so nothing has to run in the background."""

from collections.abc import Sequence

from quoth.core.profile import (
    Category,
    Label,
    Learned,
)
from quoth.core.times import SECOND
from quoth.store.preferences import NewEvidence, PreferenceRow

_DAY = 86_400 * SECOND
_GRACE = 30 * _DAY
_HALF_LIFE = 180 * _DAY
_MOST_HALVINGS = 64
_FRESH = 7 * _DAY
_START: dict[Learned, float] = {"behavioural": 0.5, "explicit": 0.7}
_GAIN = 1 / 3
_LOSS = 0.3
_LEARNED = ("source", "confidence", "sightings", "first_seen", "last_seen", "stated_at")
_LABELS: tuple[tuple[float, Label], ...] = ((0.8, "strong"), (0.5, "moderate"), (0.3, "fading"))


def current(row: PreferenceRow, now: int) -> float:
    # Rounded, so that 0.8 less 0.3 is 0.5 and gets its label.
    return round(row.confidence * _remaining(row.last_seen, now), 3)


def label(confidence: float) -> Label:
    return next((name for least, name in _LABELS if confidence >= least), "weak")


def is_waiting(row: PreferenceRow) -> bool:
    return row.source == "behavioural" and row.sightings < 2


def is_fresh(row: PreferenceRow, now: int) -> bool:
    return row.stated_at is not None and now - row.stated_at <= _FRESH


def is_confirmed(row: PreferenceRow, accepted_at: int, now: int) -> bool:
    """An acceptance keeps it in use for as long as stating it then would have, and does not make it outrank any."""
    return row.stated_at is not None and label(_START["explicit"] * _remaining(accepted_at, now)) != "weak"


def new(key: str, category: Category, value: str, source: Learned, now: int) -> PreferenceRow:
    return PreferenceRow(
        key, category, value, source, _START[source], 1, now, now, now if source == "explicit" else None
    )


def reinforced(row: PreferenceRow, source: Learned, now: int) -> PreferenceRow:
    """Closer to 1. Stating it outright is never worth less than it would be for a new one."""
    before = current(row, now)
    after = max(before + (1 - before) * _GAIN, _START[source] if source == "explicit" else 0)
    return _seen(row, source, now)._replace(confidence=after, sightings=row.sightings + 1)


def updated(row: PreferenceRow, value: str, source: Learned, now: int) -> PreferenceRow:
    return _seen(row, source, now)._replace(confidence=current(row, now), value=value)


def contradicted(row: PreferenceRow, now: int) -> PreferenceRow:
    """Being overruled is not being seen, so the decay carries on where it was."""
    return _worth(row, max(current(row, now) - _LOSS, 0), now)._replace(stated_at=None)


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
    return _worth(joined, max(current(part, now) for part in parts), now)


def replayed(row: PreferenceRow, evidence: Sequence[NewEvidence]) -> PreferenceRow:
    """As this evidence alone, oldest first, would have left it. Some of it must be in its favour."""
    first = next(each for each in evidence if each.action != "contradict")
    fresh = new(row.key, row.category, row.value, first.source, first.time)
    row = row._replace(**{name: getattr(fresh, name) for name in _LEARNED})
    # One observation has a row for each message that it cited.
    for each in dict.fromkeys(evidence):
        if each.action == "contradict":
            row = contradicted(row, each.time)
        elif each.action == "update":
            row = updated(row, row.value, each.source, each.time)
        elif each != first:
            row = reinforced(row, each.source, each.time)
    return row


def _seen(row: PreferenceRow, source: Learned, now: int) -> PreferenceRow:
    row = row._replace(first_seen=min(row.first_seen, now), last_seen=max(row.last_seen, now))
    return row._replace(source=source, stated_at=max(row.stated_at or now, now)) if source == "explicit" else row


def _worth(row: PreferenceRow, confidence: float, now: int) -> PreferenceRow:
    """So that it reads as `confidence` at `now`."""
    return row._replace(confidence=min(confidence / _remaining(row.last_seen, now), 1))


def _remaining(last_seen: int, now: int) -> float:
    return float(0.5 ** min(max(now - last_seen - _GRACE, 0) / _HALF_LIFE, _MOST_HALVINGS))
