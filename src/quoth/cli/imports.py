"""`quoth import` and `quoth sources`."""

import signal
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from quoth.cli import candidates
from quoth.cli.common import Invocation, with_memory, yes_option
from quoth.cli.derive import max_tokens_option, report_usage, summarized_text
from quoth.cli.import_prompts import ImportPrompts
from quoth.cli.progress import ProgressBar, ProgressFile
from quoth.cli.terminal import INCOMPLETE, ask, confirm, counted, explain, fail, on_terminal, table, warn
from quoth.core.errors import Busy, InvalidInput, NotFound, Unsettled
from quoth.core.imports import ImportSummary
from quoth.core.records import Progress
from quoth.core.settings import DATE_ORDERS
from quoth.core.setup import TranscriptFolder
from quoth.ingest.import_job import ImportJob, describe_problem
from quoth.ingest.imports import PresetAnswers
from quoth.ingest.request import ImportRequest
from quoth.memory import Memory
from quoth.render.escape import one_line
from quoth.render.json import as_json
from quoth.render.markup import size_text
from quoth.render.plain import label, period
from quoth.sources.registry import each_source

if TYPE_CHECKING:
    from quoth.core.llm import Summarized

_MOST_SENDERS = 20
_MOST_SKIPPED = 5
_MOST_PROBLEMS = 30
_HANDED_OVER = (
    "Everything can be searched by its words now. Search by meaning follows in the background, newest first;"
    " `quoth index` waits for it."
)
_SETTINGS = ("timezone", "date_order", "max_file_size", "tool_output", "include_subagents", "summarize")


@dataclass(frozen=True)
class _AnswerFlags:
    people: dict[str, str]
    block: tuple[str, ...]
    unlinked: bool
    into: str | None
    new: bool
    yes: bool


@click.command("import")
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path(path_type=Path, readable=False))
@click.option(
    "--source",
    metavar="NAME",
    shell_complete=candidates.sources,
    help="Read the files as this source. See `quoth sources`.",
)
@click.option(
    "--timezone",
    metavar="ZONE",
    shell_complete=candidates.zones,
    help="The zone of wall-clock times; by default this machine's.",
)
@click.option(
    "--date-order",
    metavar="dmy|mdy|ymd",
    shell_complete=candidates.one_of(DATE_ORDERS),
    help="The order of dates that could be read two ways.",
)
@click.option("--date", metavar="ISO", help="The start of a file that has only offsets or clock times.")
@click.option("--project", metavar="NAME", help="Label the conversations with this project.")
@click.option("--person", multiple=True, metavar="SENDER=PERSON", help="Link a sender to an existing person.")
@click.option("--block", multiple=True, metavar="SENDER", help="Store none of this sender's messages.")
@click.option("--unlinked", is_flag=True, help="Leave the remaining senders linked to nobody.")
@click.option("--into", metavar="CONVERSATION", help="The stored chat that a chat without ids continues.")
@click.option("--new", is_flag=True, help="A chat that only looks like a stored one is another chat.")
@click.option("--include-forgotten", is_flag=True, help="Import what was forgotten again, on purpose.")
@click.option("--tool-output", is_flag=True, default=None, help="Keep the output of tool calls too.")
@click.option("--include-subagents", is_flag=True, default=None, help="Import subagents' transcripts too.")
@click.option("--max-file-size", metavar="SIZE", help="Skip and name larger files (4GB).")
@click.option("--limit", type=click.IntRange(1), metavar="N", help="Take N files that are not imported yet.")
@click.option("--no-embed", is_flag=True, help="Leave vectors to `quoth index`.")
@click.option("--wait", is_flag=True, help="Make the vectors now, and leave none to the background.")
@click.option("--summarize/--no-summarize", default=None, help="Then run `quoth summarize` on these conversations.")
@max_tokens_option
@click.option("--dry-run", is_flag=True, help="Give the summary, and write nothing.")
@click.option("--progress-file", type=click.Path(dir_okay=False, path_type=Path), help="Log each commit to this file.")
@click.option("--rebuild", is_flag=True, help="Read this export afresh, and replace what it brought.")
@yes_option("Confirm --rebuild, or the transcripts that were found, without asking.")
@with_memory
def import_(call: Invocation, paths: tuple[Path, ...], progress_file: Path | None, no_embed: bool, **flags: Any) -> int:
    """Import files, folders or zips. With no path, look for your assistants' transcripts on this machine.

    Running it again is safe: only what is new is added. It returns once the words can be searched, and a large
    import's vectors are then made in the background.

    \b
      quoth import ~/.claude/projects
      quoth import chatgpt-export.zip
      quoth import "WhatsApp Chat with Ana.txt" --timezone Europe/Madrid
    """
    # A stop from outside ends like Ctrl-C, so that the progress file gets its last line.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    run = _ImportRun(call, ProgressFile(progress_file), embeds=not no_embed, waits=flags["wait"])
    note = f", with progress in {progress_file.absolute()}" if progress_file else ""
    try:
        if no_embed and flags["wait"]:
            raise InvalidInput("--wait and --no-embed contradict each other. Pass one.")
        answers = _AnswerFlags(
            _parse_links(flags["person"]), *(flags[name] for name in ("block", "unlinked", "into", "new", "yes"))
        )
        request = _request(call, paths or _discover_paths(call, answers.yes or flags["dry_run"]), flags)
        if request.settings.summarize:
            call.memory.summaries(call.space).check_settings()
        with run.bar:
            with call.memory.imports.start(request, note) as (job, presets):
                run.execute(job, presets, answers)
                summary = job.summary()
            # A model can take hours, so the import's lock is given up first.
            wanted = request.settings.summarize and not request.dry_run
            summarized = run.summarize(job, summary, flags["max_tokens"]) if wanted else None
        return run.report(job, summary, summarized)
    except BrokenPipeError:  # Only the summary was cut short.
        raise
    except BaseException as error:
        reason = explain(error) if isinstance(error, Exception) else "it was stopped"
        # The running import may be writing to the same file.
        if not (isinstance(error, Busy) and note and note in reason):
            with suppress(OSError):
                run.log.failed(reason)
        if run.has_written and isinstance(error, Exception):
            return fail(
                f"{reason}\nWhat was stored is kept, and the same command carries on.", call.wants_json, INCOMPLETE
            )
        raise


class _ImportRun:
    def __init__(self, call: Invocation, log: ProgressFile, embeds: bool, waits: bool) -> None:
        self._call = call
        self._embeds = embeds
        self._waits = waits
        self.log = log
        self.bar = ProgressBar()
        self.has_written = False

    def execute(self, job: ImportJob, presets: PresetAnswers, answers: _AnswerFlags) -> None:
        call, request = self._call, job.request
        self.log.begin()
        self._follow("reading", job.plan())
        self.bar.stop()
        self.log.enter("settling")
        prompts = ImportPrompts(call.memory, job, presets) if on_terminal() and not request.dry_run else None
        presets.place(answers.into, answers.new)
        if prompts:
            prompts.place_chats()
        presets.settle(answers.people, answers.block, answers.unlinked)
        if prompts:
            prompts.settle_senders()
        if not request.dry_run:
            job.check_settled()
        if request.rebuild:
            _confirm_rebuild(job, answers.yes or request.dry_run)
        self._follow("storing", job.run(), commits=not request.rebuild)
        self.has_written = not request.dry_run
        self._index(job)

    def summarize(self, job: ImportJob, summary: ImportSummary, max_tokens: int | None) -> "Summarized":
        from quoth.derived.summaries import summarize_import

        memory = self._call.memory
        self.log.enter("summarizing")
        spaces = [memory.summaries(space) for space in job.spaces]
        summarized = summarize_import(spaces, summary, max_tokens, self._show)
        self._index(job)
        return summarized

    def _index(self, job: ImportJob) -> None:
        memory = self._call.memory
        self._follow("indexing", memory.imports.catch_up(job, embed=self._waits))
        if self._embeds and not (self._waits or job.request.dry_run):
            self._follow("embedding", embed_or_hand_over(memory, job.spaces))

    def _follow(self, phase: str, steps: Iterable[Progress], commits: bool = False) -> None:
        self.log.enter(phase)
        for step in steps:
            self.has_written |= commits
            self._show(step)

    def _show(self, step: Progress) -> None:
        self.bar.update(step)
        self.log.update(step)

    def report(self, job: ImportJob, summary: ImportSummary, summarized: "Summarized | None") -> int:
        unsettled = [
            {
                "name": each.name,
                "id": each.author_id,
                "source": each.source,
                "messages": each.messages,
                "chats": each.chats,
            }
            for each in job.unsettled
        ]
        questions = [str(ambiguous) for ambiguous in job.ambiguous_chats]
        document = summary.as_json() | {"unsettled": unsettled, "questions": questions, "notices": self.bar.notices}
        text = _summary_text(summary, job.request.settings.zone)
        if summarized:
            document["summarized"] = as_json(summarized)
            text = f"{text.rstrip()}\n{summarized_text(summarized)}"
        self._call.show(document, text)
        for warning in (*summary.warnings, *questions):
            warn(warning)
        if unsettled:
            names = ", ".join(label(each.name) for each in job.unsettled[:20])
            warn(f"{counted(len(unsettled), 'sender')} to settle, with --person, --block or --unlinked: {names}")
        self.log.done(headline(summary))
        status = report_usage(summarized.usage) if summarized else 0
        return INCOMPLETE if summary.problems else status


def embed_or_hand_over(memory: Memory, spaces: list[str]) -> Iterator[Progress]:
    """Get and try the model, so that a fault is told here. Then embed a little at once, or start the job for more."""
    steps = memory.indexes.embed(spaces)
    for step in steps:
        if step.notice:
            yield step
        elif memory.indexes.is_slow_to_embed(spaces):
            from quoth.hooks import launcher

            launcher.start_embedding(memory.home, spaces)
            yield replace(step, notice=_HANDED_OVER)
            return
        else:
            yield step
            yield from steps


def _request(call: Invocation, paths: tuple[Path, ...], flags: dict[str, Any]) -> ImportRequest:
    try:
        date = datetime.fromisoformat(flags["date"]) if flags["date"] else None
    except ValueError:
        raise InvalidInput(f"--date cannot be {flags['date']!r}: write it as 2024-05-06T09:00.") from None
    return ImportRequest(
        paths=paths,
        settings=call.memory.settings.with_flags(**{name: flags[name] for name in _SETTINGS}),
        space=call.space,
        date=date,
        may_use_worker=True,
        reread=bool(flags["person"] or flags["block"] or flags["into"]),
        **{name: flags[name] for name in ("source", "project", "limit", "dry_run", "rebuild", "include_forgotten")},
    )


def _parse_links(pairs: Iterable[str]) -> dict[str, str]:
    links = {}
    for pair in pairs:
        sender, _, person = (part.strip() for part in pair.rpartition("="))
        if not sender or not person:
            raise InvalidInput(f'--person takes "SENDER=PERSON", not {pair!r}.')
        links[sender] = person
    return links


def _discover_paths(call: Invocation, agreed: bool) -> tuple[Path, ...]:
    places = call.memory.imports.discover()
    if not places:
        raise NotFound("No assistant's transcripts were found on this machine. Name a path; `quoth sources` says how.")
    warn(places_table(places))
    if not (agreed or on_terminal()):
        raise Unsettled("Nothing was written. Pass --yes to import these, or name the paths.")
    if not (agreed or confirm("Import these?", default=True)):
        raise Unsettled("Not confirmed. Nothing was written.")
    return tuple(place.path for place in places)


def places_table(places: Iterable[TranscriptFolder]) -> str:
    rows = ((place.source, place.files, size_text(place.size), str(place.path)) for place in places)
    return table(("found", "files", "size", "in"), rows)


def _confirm_rebuild(job: ImportJob, agreed: bool) -> None:
    replaced, dropped = job.rebuild_counts()
    warn(f"The rebuild replaces {counted(replaced, 'stored record')}, and will drop {dropped:,} of them for good.")
    if not (agreed or on_terminal()):
        raise Unsettled("Nothing was changed. Confirm on a terminal, or with --yes.")
    if not agreed and ask("Type rebuild to go on", default="") != "rebuild":
        raise Unsettled("Not confirmed. Nothing was changed.")


@click.command()
@with_memory
def sources(call: Invocation) -> None:
    """List what can be imported, and how to get each export.

    \b
      quoth sources
    """
    found = sorted(each_source(), key=lambda source: (source.category, source.name))
    listed = [{"name": s.name, "title": s.title, "category": s.category, "obtain": s.obtain} for s in found]
    indented = textwrap.TextWrapper(100, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False)
    call.show({"sources": listed}, "\n".join(f"{s.name}: {s.title}\n{indented.fill(s.obtain)}" for s in found))


def headline(summary: ImportSummary) -> str:
    counts = {name: getattr(summary, name) for name in ("edited", "corrected", "blocked", "dropped")}
    extra = "".join(f", {count:,} {name}" for name, count in counts.items() if count)
    problems = f", {counted(len(summary.problems), 'problem')}" if summary.problems else ""
    return f"{summary.outcome}, {summary.added:,} added, {summary.known:,} known{extra}{problems}"


def _summary_text(summary: ImportSummary, zone: tzinfo) -> str:
    records = {"media": summary.media, "system lines": summary.system, "tool calls": summary.tool}
    facts = [
        ("Source", _files(summary)),
        ("Holds", f"{counted(summary.conversations, 'conversation')}, {counted(summary.sessions, 'session')}"),
        ("Dates", period(summary.start, summary.end, zone) or "none"),
        ("Time zone", summary.timezone),
        (
            "Senders",
            _shortened([f"{label(name)} {count:,}" for name, count in summary.senders.most_common()], _MOST_SENDERS),
        ),
        ("Also", ", ".join(f"{name} {count:,}" for name, count in records.items() if count)),
        ("Topics", ", ".join(summary.topics)),
        *(("Restored", f"{label(title)}, from the trash") for title in summary.restored),
        *(("Left out", f"{reason}: {count:,}") for reason, count in summary.omitted.items()),
        *(
            ("Skipped", f"{len(files):,}, {reason}: {_shortened(files, _MOST_SKIPPED)}")
            for reason, files in summary.skipped.items()
        ),
        *(("Problem", describe_problem(problem)) for problem in summary.problems[:_MOST_PROBLEMS]),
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


def _shortened(items: list[str], most: int) -> str:
    return ", ".join(items[:most]) + (f" and {len(items) - most:,} more" if items[most:] else "")
