"""`quoth summarize`."""

import click

from quoth.cli.common import Call, counted, period_options, with_memory
from quoth.cli.model_options import max_tokens_option, report_usage
from quoth.cli.progress import ProgressBar
from quoth.context.quoting import label
from quoth.model.summaries import Summarized


@click.command()
@click.argument("name", required=False)
@click.option("--project", metavar="NAME", help="Only this project.")
@period_options
@click.option("--redo", is_flag=True, help="Replace the chunks that there are, those made by rules too.")
@max_tokens_option
@with_memory
def summarize(
    call: Call, name: str | None, project: str | None, since: str, before: str, redo: bool, max_tokens: int | None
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


def summarized_text(done: Summarized) -> str:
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
