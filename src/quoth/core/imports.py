"""What an import did, or would do."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from quoth.core.times import instant, iso, to_micros
from quoth.core.turns import Problem

_MOST_PROBLEMS = 1000
_CONTENTS = ("conversations", "sessions", "media", "system", "tool")
_COUNTS = ("added", "known", "edited", "corrected", "blocked", "dropped", *_CONTENTS)


@dataclass(kw_only=True)
class Summary:
    """What an import or a capture has read and stored. `ImportSummary` describes the fields."""

    added: int = 0
    known: int = 0
    # Known records that came with another wording.
    edited: int = 0
    # Known records that a later version of their source reads better, and calls that gained their outcome.
    corrected: int = 0
    blocked: int = 0
    dropped: int = 0
    conversations: int = 0
    sessions: int = 0
    media: int = 0
    system: int = 0
    tool: int = 0
    start: datetime | None = None
    end: datetime | None = None
    senders: Counter[str] = field(default_factory=Counter)
    omitted: Counter[str] = field(default_factory=Counter)
    problems: list[Problem] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    # The titles of conversations that came back from the trash.
    restored: list[str] = field(default_factory=list)
    # Whether anything went into a conversation that was already stored.
    extends: bool = False
    rebuilt: bool = False

    @property
    def outcome(self) -> str:
        """One of `first import`, `addition`, `nothing new` and `rebuild`."""
        if self.rebuilt:
            return "rebuild"
        if not (self.added or self.edited or self.corrected):
            return "nothing new"
        return "addition" if self.extends else "first import"

    def include(self, other: "Summary") -> None:
        for name in _COUNTS:
            setattr(self, name, getattr(self, name) + getattr(other, name))
        self.span(time for time in (other.start, other.end) if time)
        self.senders += other.senders
        self.omitted += other.omitted
        self.problems += other.problems
        self.warnings += other.warnings
        self.restored += other.restored

    def span(self, times: Iterable[datetime]) -> None:
        known = [*times, *filter(None, (self.start, self.end))]
        self.start, self.end = min(known, default=None), max(known, default=None)

    def as_json(self) -> dict[str, Any]:
        return {
            "outcome": self.outcome,
            **{name: getattr(self, name) for name in _COUNTS},
            "start": iso(self.start),
            "end": iso(self.end),
            "senders": dict(self.senders.most_common()),
            "omitted": dict(self.omitted),
            "problems": [{"file": each.file, "line": each.line, "reason": each.reason} for each in self.problems],
            "warnings": self.warnings,
            "restored": self.restored,
        }


@dataclass(kw_only=True)
class FileSummary(Summary):
    """One export: a file, with the files that belong to it."""

    file: str
    source: str
    # SHA-256 of the file, or of its and its companions' hashes.
    hash: str = ""
    # It was imported before under the same options, and was not read again.
    unchanged: bool = False
    spaces: list[str] = field(default_factory=list)
    _unlisted: int = 0

    def note(self, problem: Problem) -> None:
        """List a problem; past a thousand, one last entry counts the rest."""
        if len(self.problems) < _MOST_PROBLEMS:
            self.problems.append(Problem(problem.reason, problem.line, problem.file or self.file))
        else:
            self._unlisted += 1
            reason = f"and {self._unlisted} more problems, the last on this line: {problem.reason}"
            self.problems[_MOST_PROBLEMS:] = [Problem(reason, problem.line, problem.file or self.file)]

    def as_json(self) -> dict[str, Any]:
        head = {"file": self.file, "source": self.source, "hash": self.hash, "unchanged": self.unchanged}
        return head | super().as_json()

    def memo(self, with_paths: bool) -> dict[str, Any]:
        """What to report when the same file comes again."""
        return {
            "counts": {name: getattr(self, name) for name in _CONTENTS}
            | {"known": self.added + self.known, "blocked": self.blocked},
            "times": [to_micros(time) for time in (self.start, self.end) if time],
            "senders": self.senders,
            "omitted": self.omitted,
            "problems": [
                [p.reason, p.line, p.file if with_paths and p.file != self.file else None] for p in self.problems
            ],
            "warnings": self.warnings if with_paths else [],
            "spaces": self.spaces,
        }

    def recall(self, memo: dict[str, Any]) -> None:
        self.unchanged = True
        for name, count in memo["counts"].items():
            setattr(self, name, count)
        self.span(time for time in map(instant, memo["times"]) if time)
        self.senders, self.omitted = Counter(memo["senders"]), Counter(memo["omitted"])
        self.problems = [Problem(reason, line, file or self.file) for reason, line, file in memo["problems"]]
        self.warnings, self.spaces = memo["warnings"], memo["spaces"]


@dataclass(kw_only=True)
class ImportSummary(Summary):
    """What an import did, or in a dry run would do. Counts are of records of any kind.

    Attributes:
        added, known, blocked: The records that were new, were stored already, and were from blocked senders. They add
            up to all that was read.
        edited: Known records that came with another wording.
        corrected: Known records that a later version of their source reads better, and calls that gained their outcome.
        dropped: Stored records that a rebuild removed, or that their source had stored by mistake.
        conversations, sessions: How many of each were read.
        media, system, tool: How many records were attachments, notices and tool calls.
        start, end: The earliest and the latest time.
        senders: The number of messages by each sender.
        omitted: The number of records left out on purpose, by reason.
        problems: What could not be read, each with its `reason`, `file` and `line`.
        warnings: What was read, but may not be as it was meant.
        restored: The titles of conversations that came back from the trash.
        extends: Whether anything went into a conversation that was already stored.
        rebuilt: Whether the import was a rebuild.
        files: The same for each export, with its `file` and `source`.
        skipped: The files that were passed over, by reason. These are no error.
        topics: The main topics of what was imported.
        timezone: The zone in which wall-clock times were read.
        dry_run: Whether nothing was written.
        seconds: How long it took.
    """

    files: list[FileSummary] = field(default_factory=list)
    skipped: dict[str, list[str]] = field(default_factory=dict)
    topics: list[str] = field(default_factory=list)
    timezone: str = ""
    dry_run: bool = False
    seconds: float = 0.0

    def as_json(self) -> dict[str, Any]:
        return super().as_json() | {
            "sources": sorted({file.source for file in self.files}),
            "topics": self.topics,
            "timezone": self.timezone,
            "dry_run": self.dry_run,
            "seconds": round(self.seconds, 3),
            "skipped": [
                {"reason": reason, "count": len(files), "files": files} for reason, files in self.skipped.items()
            ],
            "files": [file.as_json() for file in self.files],
        }
