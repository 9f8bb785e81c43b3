"""The machine's time zone. Finding it is slow, so only what needs it loads this module."""

import os
import re
import struct
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from io import BytesIO
from pathlib import Path
from zoneinfo import ZoneInfo

from tzlocal import get_localzone

from quoth.core.errors import InvalidInput

# How a POSIX rule opens: a name and an offset.
_RULE = re.compile(r"(?:[A-Za-z]{3,}|<[\w+-]{3,}>)[+-]?\d[!-~]*")
# A zone file with one type of time and no transitions, so that the rule at its end holds for all times.
_NO_TRANSITIONS = 2 * struct.pack(">5s15x6L6x4s", b"TZif2", 0, 0, 0, 0, 1, 4, b"UTC")


def machine_zone() -> tzinfo:
    """The zone that `TZ` names or describes, or else the system's. An unknown `TZ` raises InvalidInput."""
    with suppress(KeyError, ValueError, OSError, RecursionError):
        return get_localzone()
    if named := os.environ.get("TZ", "").removeprefix(":"):
        return _described(named)
    # The system's settings conflict, and this file is the one that its clock goes by.
    with suppress(ValueError, OSError), Path("/etc/localtime").open("rb") as file:
        return ZoneInfo.from_file(file, key="local")
    return datetime.now().astimezone().tzinfo or UTC


def _described(rule: str) -> tzinfo:
    if rule.upper() in ("UTC", "GMT", "Z"):
        return UTC
    with suppress(ValueError):
        if _RULE.fullmatch(rule):
            return ZoneInfo.from_file(BytesIO(_NO_TRANSITIONS + f"\n{rule}\n".encode()), key=rule)
    raise InvalidInput(
        f"TZ is {rule!r}, which is no time zone. Set TZ or QUOTH_TIMEZONE to one such as Europe/Berlin, or unset TZ."
    )
