"""What the commands that may ask a model share: --max-tokens, and the report at the end.

The announcement of what is sent where is a notice, which `ProgressBar.update` prints.
"""

import click

from quoth.cli.common import counted, warn
from quoth.cli.statuses import INCOMPLETE
from quoth.model.llm import Usage

max_tokens_option = click.option(
    "--max-tokens", type=click.IntRange(1), metavar="N", help="The most tokens that the model may use in this run."
)


def report_usage(usage: Usage) -> int:
    """Tell on standard error what failed, what was used and why the run stopped. Returns the exit status."""
    for failure in usage.failures:
        warn(f"Failed: {failure.chunk}: {failure.reason}.")
    if usage.failures:
        warn(f"{counted(len(usage.failures), 'chunk')} failed. The same command tries only those again.")
    if usage.model:
        warn(usage_line(usage))
    if usage.stopped:
        warn(usage.stopped)
    return 0 if usage.is_complete else INCOMPLETE


def usage_line(usage: Usage) -> str:
    cached = f" {counted(usage.cached, 'answer')} came from the cache." if usage.cached else ""
    if not usage.requests:
        return f"Nothing was sent to {usage.model}.{cached}"
    parts = f"{usage.input_tokens:,} in, {usage.output_tokens:,} out"
    if usage.uncounted_tokens:
        parts += f", and at most {usage.uncounted_tokens:,} that the server did not count"
    requests = counted(usage.requests, "request")
    return f"Used {usage.tokens:,} of {usage.max_tokens:,} tokens ({parts}) in {requests} to {usage.model}.{cached}"
