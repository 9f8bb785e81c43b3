"""The commands that may ask a model: `quoth summarize`, `insights` and `curate`."""

from collections import Counter
from collections.abc import Iterator
from textwrap import indent
from typing import TYPE_CHECKING

import click

from quoth.cli.common import Invocation, period_options, with_memory
from quoth.cli.progress import ProgressBar
from quoth.cli.terminal import INCOMPLETE, counted, warn
from quoth.render.escape import printable
from quoth.render.plain import label

if TYPE_CHECKING:  # `quoth import` loads this module too.
    from quoth.core.insights import InsightReport
    from quoth.core.llm import Summarized, Usage
    from quoth.core.notes import Curation, Step

_WHY_DROPPED = {
    "unknown_message": "citing no real message",
    "not_verbatim": "with a quote that is not in its message",
    "hedged": "hedged",
    "secret": "holding a secret",
    "nobodys_preference": "with a preference that no person stated",
    "deleted_preference": "with a preference that you deleted",
}
_NAMED = 20
_DONE = {"applied": "applied", "queued": "queued", "discarded": "discarded", "known": "proposed before"}
_PLANNED = _DONE | {"applied": "to apply", "queued": "to queue"}
max_tokens_option = click.option(
    "--max-tokens", type=click.IntRange(1), metavar="N", help="The most tokens that the model may use in this run."
)


@click.command()
@click.argument("name", required=False)
@click.option("--project", metavar="NAME", help="Only this project.")
@period_options
@click.option("--redo", is_flag=True, help="Replace the chunks that there are, those made by rules too.")
@max_tokens_option
@with_memory
def summarize(
    call: Invocation, name: str | None, project: str | None, since: str, before: str, redo: bool, max_tokens: int | None
) -> int:
    """Cut sessions into topic chunks, with summaries and keywords.

    NAME is a session or a conversation; without it, the whole space is done. The model in the `llm` setting writes
    the summaries. With none, rules quote one sentence of each chunk, and nothing is sent anywhere.
    Running it again does only what is left. `quoth sessions REF` shows a session's chunks.

    \b
      quoth summarize
      quoth summarize "Island Trip" --redo
      quoth summarize --since "last week" --max-tokens 50000
    """
    memory = call.memory
    with ProgressBar() as bar:
        done = memory.summaries(call.space).run(
            name,
            project=project,
            since=call.time(since),
            before=call.time(before),
            redo=redo,
            max_tokens=max_tokens,
            progress=bar.update,
        )
        if done.chunks and done.usage.model:
            for step in memory.indexes.catch_up([call.space or memory.settings.space], False):
                bar.update(step)
    call.show(done, summarized_text(done))
    return report_usage(done.usage)


def summarized_text(done: "Summarized") -> str:
    lines = []
    if done.chunks:
        made = f"{counted(done.chunks, 'chunk')} from {counted(done.messages, 'record')}"
        how = f"with {label(done.usage.model)}" if done.usage.model else "by rules, as no model is configured"
        lines.append(f"Made {made} in {counted(done.sessions, 'session')}, {how}. `quoth sessions REF` shows them.")
    if done.remaining:
        lines.append(f"Left to summarize: {counted(done.remaining, 'session')}.")
    lines = lines or ["There is nothing new to summarize."]
    if done.kept_from_rules:
        kept = counted(done.kept_from_rules, "session")
        lines.append(f"Chunks made by rules were kept in {kept}. `quoth summarize --redo` has the model replace them.")
    return "\n".join(lines)


@click.command()
@click.argument("conversation", required=False)
@click.option("--all", "everything", is_flag=True, help="Go over the whole space, or with --project over a project.")
@click.option("--project", metavar="NAME", help="With --all: only this project.")
@max_tokens_option
@with_memory
def insights(
    call: Invocation, conversation: str | None, everything: bool, project: str | None, max_tokens: int | None
) -> int:
    """Find tasks, decisions, preferences, people and relationships.

    They wait in `quoth review`.

    CONVERSATION is a ref, a title, a file or its participants. Rules read it, and so does the model in the `llm`
    setting, if there is one. Messages also get the labels that `quoth search --label` filters by.

    \b
      quoth insights "Island Trip"
      quoth insights "Ana and Ben"
      quoth insights --all --project shop --max-tokens 50000
    """
    with ProgressBar() as bar:
        found = call.memory.insights(call.space).run(
            conversation, all=everything, project=project, max_tokens=max_tokens, progress=bar.update
        )
    call.show(found, _findings_text(found))
    return report_usage(found.usage)


def _findings_text(found: "InsightReport") -> str:
    if not found.conversations:
        return "There are no conversations yet. `quoth import PATH` adds some."
    how = "" if found.usage.model else ", by rules alone, as no model is configured"
    lines = [f"Read {counted(found.messages, 'record')} of {counted(found.conversations, 'conversation')}{how}."]
    if kinds := Counter(each.kind for each in found.queued):
        listed = ", ".join(counted(number, kind) for kind, number in kinds.items())
        lines.append(f"Queued {listed}. `quoth review` goes through them.")
    else:
        lines.append("There is nothing new to review.")
    if found.known:
        lines.append(f"Already proposed: {found.known:,}.")
    if found.dropped:
        reasons = (f"{number:,} {_WHY_DROPPED.get(reason, 'malformed')}" for reason, number in found.dropped.items())
        lines.append(f"Dropped: {', '.join(reasons)}.")
        lines += (f"  {label(each.name, 200)}: {label(each.detail, 200)}" for each in found.dropped_claims[:_NAMED])
        if unnamed := len(found.dropped_claims[_NAMED:]):
            lines.append(f"  And {unnamed:,} more, which --json lists.")
    if labels := ", ".join(counted(number, label) for label, number in found.labels.items() if number):
        lines.append(f"Labelled {labels}. `quoth search --label NAME` lists them.")
    return "\n".join(lines)


@click.command()
@click.argument("conversation", required=False)
@click.option("--all", "everything", is_flag=True, help="File every conversation, oldest first.")
@click.option("--project", metavar="NAME", help="File this project's conversations.")
@click.option("--redo", is_flag=True, help="Read again what was read before.")
@click.option("--estimate", is_flag=True, help="Say what filing would cost, and send nothing.")
@click.option("--dry-run", is_flag=True, help="Show the plan with its diffs, and change nothing.")
@max_tokens_option
@with_memory
def curate(
    call: Invocation,
    conversation: str | None,
    everything: bool,
    project: str | None,
    redo: bool,
    estimate: bool,
    dry_run: bool,
    max_tokens: int | None,
) -> int:
    """Groom the vault, or file conversations' knowledge into it.

    Changes wait in `quoth review`, unless the curator_threshold setting lets them through. With no model, rules
    propose merges, promotions and splits. Filing a CONVERSATION, a project or all takes a model. It stops at the cap
    on tokens, and the next run carries on.

    \b
      quoth curate --dry-run
      quoth curate "Release planning"
      quoth curate --all --estimate
      quoth curate --project shop --max-tokens 500000
    """
    from quoth.render.prompts import estimate_text

    curator = call.memory.curator(call.space)
    if estimate:
        cost = curator.estimate(conversation, project=project, redo=redo, max_tokens=max_tokens)
        call.show(cost, estimate_text(cost))
        return 0
    with ProgressBar() as bar:
        result = curator.curate(
            conversation,
            all=everything,
            project=project,
            redo=redo,
            dry_run=dry_run,
            max_tokens=max_tokens,
            progress=bar.update,
        )
    call.show(result, lambda: "\n".join(_plan_lines(result)))
    status = report_usage(result.usage)
    if result.unread and not dry_run:
        warn(f"Still unread: {counted(result.unread, 'page')}. Run it again{' without --redo' * redo} to carry on.")
    return INCOMPLETE if result.unread else status


def _plan_lines(result: "Curation") -> Iterator[str]:
    words = _PLANNED if result.dry_run else _DONE
    for step in result.steps:
        if step.outcome not in ("unchanged", "known"):
            yield from _step_lines(step, words[step.outcome], result.dry_run)
    counts: Counter[str] = Counter(step.outcome for step in result.steps)
    tally = ", ".join(f"{counts[outcome]:,} {word}" for outcome, word in words.items() if counts[outcome])
    yield f"{tally}." if tally else "Nothing to change." if result.usage.is_complete else "Nothing was changed."
    if result.dry_run:
        yield "This was a dry run: nothing was changed or queued."
        return
    if counts["queued"]:
        yield "`quoth review` goes through the queue."
    if counts["applied"]:
        yield "`quoth note undo COMMIT` takes an applied change back."


def _step_lines(step: "Step", word: str, with_diff: bool) -> Iterator[str]:
    head = (
        f"{word.capitalize()}: {label(step.operation)} {', '.join(label(title, 400) for title in step.notes)}".rstrip()
    )
    commit = step.commit and f"commit {step.commit}"
    confidence = None if step.confidence is None else f"confidence {step.confidence:.2f}"
    evidence = counted(len(step.cites), "message") if step.cites else None
    yield " · ".join(filter(None, [head, evidence, confidence, commit or step.proposal]))
    reason = f"Why it waits: {step.reason}" if step.outcome == "queued" else step.reason
    yield from (f"  {label(line, 400)}" for line in (step.rationale, reason, step.notice) if line)
    if with_diff and step.diff:
        yield indent(printable(step.diff.replace("\r\n", "\n")), "    ").rstrip("\n")
    yield ""


def report_usage(usage: "Usage") -> int:
    """Tell on standard error what failed, what was used and why the run stopped. Returns the exit status."""
    for failure in usage.failures:
        warn(f"Failed: {failure.chunk}: {failure.reason}.")
    if usage.failures:
        warn(f"{counted(len(usage.failures), 'chunk')} failed. The same command tries only those again.")
    if usage.model:
        warn(_usage_line(usage))
    if usage.stopped:
        warn(usage.stopped)
    return 0 if usage.is_complete else INCOMPLETE


def _usage_line(usage: "Usage") -> str:
    cached = f" {counted(usage.cached, 'answer')} came from the cache." if usage.cached else ""
    if not usage.requests:
        return f"Nothing was sent to {usage.model}.{cached}"
    parts = f"{usage.input_tokens:,} in, {usage.output_tokens:,} out"
    if usage.uncounted_tokens:
        parts += f", and at most {usage.uncounted_tokens:,} that the server did not count"
    requests = counted(usage.requests, "request")
    return f"Used {usage.tokens:,} of {usage.max_tokens:,} tokens ({parts}) in {requests} to {usage.model}.{cached}"
