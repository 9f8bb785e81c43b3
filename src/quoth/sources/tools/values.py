"""Fields of untrusted JSON, read as the type that they should have."""

from datetime import UTC, datetime, timedelta
from typing import Any

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def as_text(value: Any) -> str | None:
    """A string that is not empty."""
    return value if isinstance(value, str) and value else None


def as_word(value: Any) -> str:
    """One of a format's fixed words, such as a type or a role, in small letters."""
    return value.lower() if isinstance(value, str) else ""


def as_id(value: Any) -> str | None:
    """An id, which exports write as a string or an integer."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))  # Data tools add `.0`. A larger float has lost digits.
    return str(value) if isinstance(value, str | int) and not isinstance(value, bool) and value != "" else None


def as_size(value: Any) -> int | None:
    """A count of bytes."""
    return value if type(value) is int and 0 <= value < 1 << 63 else None


def as_dict(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def as_dicts(value: Any) -> list[dict[str, Any]]:
    return [item for item in as_list(value) if isinstance(item, dict)]


def iso_time(value: Any) -> datetime | None:
    """An ISO 8601 time, naive if it has no offset. None for anything else."""
    try:
        return datetime.fromisoformat(value.strip().upper().replace(" UTC", "Z"))
    except (AttributeError, TypeError, ValueError):
        return None


def epoch_time(value: Any, per_second: int = 1) -> datetime | None:
    """A Unix time, written as a number or a string. None for anything else."""
    try:
        return None if isinstance(value, bool) else _EPOCH + timedelta(seconds=float(value) / per_second)
    except (TypeError, ValueError, OverflowError):
        return None
