"""The hooks' failures, in a small file in the home. It holds no word of any message."""

import json
import os
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from quoth.core.errors import foreseen_reason
from quoth.core.files import private_folder, private_home, write_atomically

MOST_BYTES = 64_000
_REASON_LENGTH = 500


class HookFailure(NamedTuple):
    # When it last happened.
    time: datetime
    # The host and its event, as far as they are known.
    during: str
    reason: str
    times: int = 1


def hooks_folder(home: Path) -> Path:
    return home / "hooks"


def recent_failures(home: Path, days: float = 7) -> list[HookFailure]:
    """The newest first, with repeats counted."""
    found: dict[tuple[str, str], HookFailure] = {}
    since = datetime.now(UTC) - timedelta(days=days)
    with suppress(OSError):
        for line in _file(home).read_bytes().splitlines():
            with suppress(ValueError, LookupError, TypeError):
                entry = json.loads(line)
                time, key = datetime.fromisoformat(entry["time"]), (str(entry["during"]), str(entry["reason"]))
                if time >= since:
                    earlier = found.pop(key, None)
                    found[key] = HookFailure(time, *key, earlier.times + 1 if earlier else 1)
    return list(reversed(found.values()))


def log_failure(home: Path, during: str, reason: str) -> None:
    """Raises OSError if the home cannot be written."""
    entry = {
        "time": datetime.now(UTC).isoformat(timespec="seconds"),
        "during": during,
        "reason": reason[:_REASON_LENGTH],
    }
    private_folder(hooks_folder(private_home(home)))
    path = _file(home)
    with open(path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(json.dumps(entry).encode() + b"\n")
    if path.stat().st_size > MOST_BYTES:
        write_atomically(path, path.read_bytes()[-MOST_BYTES // 2 :].partition(b"\n")[2])


def reason_of(error: BaseException) -> str:
    """Of an unforeseen error only the kind and the place, since its text could quote a message."""
    if reason := foreseen_reason(error):
        return reason
    frame = error.__traceback__
    while frame and frame.tb_next:
        frame = frame.tb_next
    place = f" in {Path(frame.tb_frame.f_code.co_filename).name}, line {frame.tb_lineno}" if frame else ""
    return f"Quoth failed unexpectedly ({type(error).__name__}{place}). Please report it."


def _file(home: Path) -> Path:
    return hooks_folder(home) / "failures.jsonl"
