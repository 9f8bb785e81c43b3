"""The contract between an import and a source."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from typing import Literal

from quoth.core.sharing import SharedKind
from quoth.core.turns import Event, Turn
from quoth.sources.files import File

DateOrder = Literal["dmy", "mdy", "ymd"]
Category = Literal["assistant", "chat", "meeting", "native"]


@dataclass(frozen=True, slots=True)
class ReadOptions:
    """The flags of an import that change how a file is read."""

    # The import applies this to naive times. A source needs it only where a printed offset cannot be trusted.
    timezone: tzinfo = UTC
    date_order: DateOrder | None = None
    # The start of a file that has only offsets or clock times. Naive means a wall clock.
    date: datetime | None = None
    tool_output: bool = False
    include_subagents: bool = False


def _alone(file: File) -> Iterable[File]:
    return ()


def _never(file: File) -> bool:
    return False


def _nowhere() -> Iterable[Path]:
    return ()


@dataclass(frozen=True, slots=True)
class Source:
    """One format. It parses, and never stores, prompts or prints."""

    name: str
    title: str
    category: Category
    # How a person gets this export, in a sentence or two.
    obtain: str
    # Decides by content, cheaply. May raise NotAConversation for a related file, to say why it is not read.
    recognise: Callable[[File], bool]
    # Streams the file, and may run twice. Raising Unreadable refuses the file whole, wherever it is raised;
    # yielding a Problem keeps the rest.
    read: Callable[[File, ReadOptions], Iterator[Event]]
    # Other files of the same export, which `read` covers or which repeat it. They are not imported again.
    companions: Callable[[File], Iterable[File]] = _alone
    # Where the program keeps its transcripts on this machine, whether or not those places exist.
    places: Callable[[], Iterable[Path]] = _nowhere
    # The kind under which the owner shares its conversations. Coding agents see only "coding" unasked.
    shared_as: SharedKind = "other"
    # Raise it when `read` keeps more or reads better. Files are then read again, and what is stored is corrected.
    version: int = 1
    # Whether the file is a database of which only some rows are read. It may then be of any size, and is not hashed.
    reads_in_place: Callable[[File], bool] = _never


# The start of the id of a turn that is filed as a host's, but was read from another program's copy of the session.
COPY = "copy-"
# The `copied_from` of a turn that a fork repeats with neither the id nor the time that it had in the parent.
UNKNOWN_PARENT = "?"
# The same where it keeps its time, and the parent's records are not at hand.
ABSENT_PARENT = "-"
# The start of an id that replaced one which was made from a forgotten message's words.
STAND_IN = "stand-in-"
_MADE_FROM_TEXT = {
    "claude-code": r"[0-9a-f]{16}(#.*)?",
    "codex": r".*",
    "cursor": rf"[0-9a-f]{{16}}-\d.*|#call.*|/.*|{STAND_IN}.*",
    "email": r"[0-9a-f]{20}(#.*)?",
    "linkedin": r"[0-9a-f]{20}(#.*)?",
    "signal": r"\d+-[0-9a-f]*-[0-9a-f]{20}",
}


def is_made_from_text(source: str, id: str) -> bool:
    """Whether a built-in source made this id from the message's words. No marker may keep such an id."""
    return source in _MADE_FROM_TEXT and not is_copy(id) and bool(re.fullmatch(_MADE_FROM_TEXT[source], id, re.DOTALL))


def is_copy(id: str | None) -> bool:
    return (id or "").startswith(COPY)


def is_known_by_time(turn: Turn) -> bool:
    """Whether only its time could tell that it repeats a turn of another session."""
    return is_copy(turn.id) or turn.copied_from == ABSENT_PARENT
