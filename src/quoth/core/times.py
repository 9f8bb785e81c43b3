"""Times as whole microseconds, which is how they are stored and compared."""

from datetime import UTC, datetime, timedelta, timezone, tzinfo

SECOND = 1_000_000
SESSION_GAP = 8 * 3600 * SECOND
# An agent writes in the middle of a turn, which is captured only when it ends.
PLACING_SLACK = 30 * 60 * SECOND

# How far two clocks that are right may differ.
_DRIFT = 60 * SECOND
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_WALL_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)


def to_micros(time: datetime) -> int:
    """Microseconds since 1970: of the instant if `time` is aware, of the wall clock if it is naive."""
    return (time - (_EPOCH if time.tzinfo else _WALL_EPOCH)) // _MICROSECOND


def bound(time: datetime | None, zone: tzinfo) -> int | None:
    """A caller's limit on time. A naive one is a wall clock in the user's zone.

    A time that its offset puts past an end of the calendar counts as that end.
    """
    if time is None:
        return None
    micros = to_micros(time if time.tzinfo else time.replace(tzinfo=zone))
    return min(max(micros, to_micros(datetime.min)), to_micros(datetime.max))


def instant(micros: int | None) -> datetime | None:
    return None if micros is None else _EPOCH + timedelta(0, 0, micros)


def wall_clock(micros: int) -> datetime:
    return _WALL_EPOCH + timedelta(0, 0, micros)


def now_micros() -> int:
    return to_micros(datetime.now(UTC))


def is_ahead(time: int | None) -> bool:
    """Whether a time is in the future, as it is once a clock has been set back."""
    return time is not None and time > now_micros() + _DRIFT


def is_overtaken(stored: int | None, time: int) -> bool:
    """Whether what happened at `time` came after what was `stored`, though the clocks say otherwise."""
    return is_ahead(stored) and not is_ahead(time)


def iso(time: datetime | None) -> str | None:
    return None if time is None else time.isoformat().replace("+00:00", "Z")


def offset_text(offset: timedelta) -> str:
    """As in ISO 8601: +05:30."""
    return timezone(offset).tzname(None).removeprefix("UTC") or "+00:00"


def starts_session(previous: int | None, time: int | None) -> bool:
    """Whether a message at `time` opens a new session after the last timed message. Clocks can step back."""
    return previous is not None and time is not None and abs(time - previous) >= SESSION_GAP
