"""An import's summary as text."""

from collections import Counter
from datetime import tzinfo

from quoth.cli.common import counted
from quoth.context.escape import one_line
from quoth.context.quoting import label, period
from quoth.intake.job import describe
from quoth.intake.report import ImportSummary

_MOST_SENDERS = 20
_MOST_SKIPPED = 5
_MOST_PROBLEMS = 30


def headline(summary: ImportSummary) -> str:
    counts = {name: getattr(summary, name) for name in ("edited", "corrected", "blocked", "dropped")}
    extra = "".join(f", {count:,} {name}" for name, count in counts.items() if count)
    problems = f", {counted(len(summary.problems), 'problem')}" if summary.problems else ""
    return f"{summary.outcome}, {summary.added:,} added, {summary.known:,} known{extra}{problems}"


def summary_text(summary: ImportSummary, zone: tzinfo) -> str:
    records = {"media": summary.media, "system lines": summary.system, "tool calls": summary.tool}
    facts = [
        ("Source", _files(summary)),
        ("Holds", f"{counted(summary.conversations, 'conversation')}, {counted(summary.sessions, 'session')}"),
        ("Dates", period(summary.start, summary.end, zone) or "none"),
        ("Time zone", summary.timezone),
        (
            "Senders",
            _some([f"{label(name)} {count:,}" for name, count in summary.senders.most_common()], _MOST_SENDERS),
        ),
        ("Also", ", ".join(f"{name} {count:,}" for name, count in records.items() if count)),
        ("Topics", ", ".join(summary.topics)),
        *(("Restored", f"{label(title)}, from the trash") for title in summary.restored),
        *(("Left out", f"{reason}: {count:,}") for reason, count in summary.omitted.items()),
        *(
            ("Skipped", f"{len(files):,}, {reason}: {_some(files, _MOST_SKIPPED)}")
            for reason, files in summary.skipped.items()
        ),
        *(("Problem", describe(problem)) for problem in summary.problems[:_MOST_PROBLEMS]),
        ("Problem", "and more, which --json lists" if summary.problems[_MOST_PROBLEMS:] else ""),
        ("Took", f"{summary.seconds:.1f} s"),
    ]
    top = "Dry run, nothing written: " + headline(summary) if summary.dry_run else headline(summary).capitalize()
    return "\n".join([top, *(f"  {name:<11}{one_line(value)}" for name, value in facts if value)])


def _files(summary: ImportSummary) -> str:
    if len(summary.files) == 1:
        [file] = summary.files
        return f"{file.source}, SHA-256 {file.hash[:12]}" + ", unchanged" * file.unchanged
    sources = Counter(file.source for file in summary.files)
    unchanged = sum(file.unchanged for file in summary.files)
    listed = [f"{source} ({counted(count, 'file')})" for source, count in sources.most_common()]
    return ", ".join(listed + [f"{unchanged:,} unchanged"] * bool(unchanged)) or "no file that a source recognises"


def _some(items: list[str], most: int) -> str:
    return ", ".join(items[:most]) + (f" and {len(items) - most:,} more" if items[most:] else "")
