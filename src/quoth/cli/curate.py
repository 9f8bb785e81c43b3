"""`quoth curate`."""

from collections import Counter
from collections.abc import Iterator
from textwrap import indent

import click

from quoth.cli.common import Call, with_memory
from quoth.cli.model_options import max_tokens_option, report_usage
from quoth.cli.progress import ProgressBar
from quoth.context.escape import printable
from quoth.context.quoting import label
from quoth.model.curating import Curation, Step

_DONE = {"applied": "applied", "queued": "queued", "discarded": "discarded", "known": "proposed before"}
_PLANNED = _DONE | {"applied": "to apply", "queued": "to queue"}


@click.command()
@click.argument("conversation", required=False)
@click.option("--dry-run", is_flag=True, help="Show the plan with its diffs, and change nothing.")
@max_tokens_option
@with_memory
def curate(call: Call, conversation: str | None, dry_run: bool, max_tokens: int | None) -> int:
    """Groom the vault, or file a conversation's knowledge into it.

    Changes wait in `quoth review`, unless the curator_threshold setting lets them through. With no model, rules
    propose merges, promotions and splits. Filing a CONVERSATION takes a model.

    \b
      quoth curate --dry-run
      quoth curate "Release planning"
    """
    with ProgressBar() as bar:
        curator = call.memory.curator(call.space)
        result = curator.curate(conversation, dry_run=dry_run, max_tokens=max_tokens, progress=bar.update)
    call.show(result, lambda: "\n".join(_lines(result)))
    return report_usage(result.usage)


def _lines(result: Curation) -> Iterator[str]:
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


def _step_lines(step: Step, word: str, with_diff: bool) -> Iterator[str]:
    head = f"{word.capitalize()}: {label(step.operation)} {label(', '.join(step.notes), 200)}".rstrip()
    commit = step.commit and f"commit {step.commit}"
    yield " · ".join(filter(None, [head, f"confidence {step.confidence:.2f}", commit or step.proposal]))
    yield from (f"  {label(line, 400)}" for line in (step.rationale, step.reason, step.notice) if line)
    if with_diff and step.diff:
        yield indent(printable(step.diff.replace("\r\n", "\n")), "    ").rstrip("\n")
    yield ""
