"""How a preference's confidence moves. Decay is computed on reading, so nothing has to run in the background."""

from collections.abc import Sequence

from quoth.model.profile import Category, Label, Learned
from quoth.model.times import SECOND
from quoth.store.preferences import Held

_DAY = 86_400 * SECOND
_GRACE = 30 * _DAY
_HALF_LIFE = 180 * _DAY
_MOST_HALVINGS = 64
_FRESH = 7 * _DAY
_START: dict[Learned, float] = {"behavioural": 0.5, "explicit": 0.7}
_GAIN = 1 / 3
_LOSS = 0.3
_LABELS: tuple[tuple[float, Label], ...] = ((0.8, "strong"), (0.5, "moderate"), (0.3, "fading"))


def at(held: Held, now: int) -> float:
    # Rounded, so that 0.8 less 0.3 is 0.5 and gets its label.
    return round(held.confidence * _remaining(held.last_seen, now), 3)


def label(confidence: float) -> Label:
    return next((name for least, name in _LABELS if confidence >= least), "weak")


def is_waiting(held: Held) -> bool:
    return held.source == "behavioural" and held.sightings < 2


def is_fresh(held: Held, now: int) -> bool:
    return held.stated_at is not None and now - held.stated_at <= _FRESH


def new(key: str, category: Category, value: str, source: Learned, now: int) -> Held:
    return Held(key, category, value, source, _START[source], 1, now, now, now if source == "explicit" else None)


def reinforced(held: Held, source: Learned, now: int) -> Held:
    """Closer to 1. Stating it outright is never worth less than it would be for a new one."""
    before = at(held, now)
    after = max(before + (1 - before) * _GAIN, _START[source] if source == "explicit" else 0)
    return _seen(held, source, now)._replace(confidence=after, sightings=held.sightings + 1)


def updated(held: Held, value: str, source: Learned, now: int) -> Held:
    return _seen(held, source, now)._replace(confidence=at(held, now), value=value)


def contradicted(held: Held, now: int) -> Held:
    """Being overruled is not being seen, so the decay carries on where it was."""
    return _worth(held, max(at(held, now) - _LOSS, 0), now)._replace(stated_at=None)


def merged(parts: Sequence[Held], sightings: int, now: int) -> Held:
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


def _seen(held: Held, source: Learned, now: int) -> Held:
    held = held._replace(first_seen=min(held.first_seen, now), last_seen=max(held.last_seen, now))
    return held._replace(source=source, stated_at=max(held.stated_at or now, now)) if source == "explicit" else held


def _worth(held: Held, confidence: float, now: int) -> Held:
    """So that it reads as `confidence` at `now`."""
    return held._replace(confidence=min(confidence / _remaining(held.last_seen, now), 1))


def _remaining(last_seen: int, now: int) -> float:
    return float(0.5 ** min(max(now - last_seen - _GRACE, 0) / _HALF_LIFE, _MOST_HALVINGS))
