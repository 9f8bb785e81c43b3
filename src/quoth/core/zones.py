"""The machine's time zone. Finding it is slow, so only what needs it loads this module."""

import os
import re
import struct
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from io import BytesIO
from pathlib import Path
from zoneinfo import ZoneInfo

from quoth.core.errors import InvalidInput

_LOCALTIME = Path("/etc/localtime")
# How a POSIX rule opens: a name and an offset.
_RULE = re.compile(r"(?:[A-Za-z]{3,}|<[\w+-]{3,}>)[+-]?\d[!-~]*")
# A zone file with one type of time and no transitions, so that the rule at its end holds for all times.
_NO_TRANSITIONS = 2 * struct.pack(">5s15x6L6x4s", b"TZif2", 0, 0, 0, 0, 1, 4, b"UTC")


def machine_zone() -> tzinfo:
    """The zone that `TZ` names or describes, or else the system's. An unknown `TZ` raises InvalidInput."""
    if "TZ" not in os.environ and (linked := _linked()):
        return linked
    from tzlocal import get_localzone  # It knows every system's ways, and is slow to load.

    with suppress(KeyError, ValueError, OSError, RecursionError):
        return get_localzone()
    if named := os.environ.get("TZ", "").removeprefix(":"):
        return _described(named)
    # The system's settings conflict, and this file is the one that its clock goes by.
    with suppress(ValueError, OSError), _LOCALTIME.open("rb") as file:
        return ZoneInfo.from_file(file, key="local")
    return datetime.now().astimezone().tzinfo or UTC


def _linked() -> tzinfo | None:
    """Most of Linux and macOS link this file to the zone's own."""
    with suppress(KeyError, ValueError, OSError):
        return ZoneInfo(str(_LOCALTIME.readlink()).partition("zoneinfo/")[2])
    return None


def _described(rule: str) -> tzinfo:
    if rule.upper() in ("UTC", "GMT", "Z"):
        return UTC
    with suppress(ValueError):
        if _RULE.fullmatch(rule):
            return ZoneInfo.from_file(BytesIO(_NO_TRANSITIONS + f"\n{rule}\n".encode()), key=rule)
    raise InvalidInput(
        f"TZ is {rule!r}, which is no time zone. Set TZ or QUOTH_TIMEZONE to one such as Europe/Berlin, or unset TZ."
    )
