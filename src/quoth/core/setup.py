"""What setting up would do on this machine, and what it did."""

from dataclasses import dataclass
from pathlib import Path

from quoth.core.hits import Hits
from quoth.core.imports import ImportSummary


@dataclass(frozen=True)
class TranscriptFolder:
    """Where an assistant keeps its transcripts on this machine.

    Attributes:
        source: The source that reads them.
        path: The folder, or the database.
        files, size: How many files it has, and their bytes.
    """

    source: str
    path: Path
    files: int
    size: int


@dataclass(frozen=True, kw_only=True)
class HostSetup:
    """A coding agent that was found, and what connecting it takes.

    Attributes:
        host, title: Its name in `quoth connect`, and its own.
        files: The files that are written: none if it is connected already.
        diff: The changes to its settings, with secrets masked.
        share: What it sees beside coding transcripts: `none`, `all`, or some kinds.
        notes: What else changes for it, such as the tools that need no prompt.
        next_step: What the owner does before it remembers.
        skipped: Why it is left as it is, if it is.
        failed: Whether that is a fault, such as settings that cannot be parsed.
    """

    host: str
    title: str
    files: tuple[Path, ...] = ()
    diff: str = ""
    share: str = "none"
    notes: tuple[str, ...] = ()
    next_step: str = ""
    skipped: str | None = None
    failed: bool = False


@dataclass(frozen=True, kw_only=True)
class SetupReport:
    """What setting up did, or would do.

    Attributes:
        hosts: The coding agents that were found.
        history: Their transcripts.
        imported: What the import did. None in a plan, and if there was nothing to import or it failed.
        query, hits: A search in words that the owner typed lately, and what it found. None if nothing is stored.
        problems: What went wrong after the hosts were connected.
    """

    hosts: tuple[HostSetup, ...]
    history: tuple[TranscriptFolder, ...]
    imported: ImportSummary | None = None
    query: str | None = None
    hits: Hits | None = None
    problems: tuple[str, ...] = ()
