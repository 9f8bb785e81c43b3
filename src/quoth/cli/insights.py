"""`quoth insights`."""

from collections import Counter

import click

from quoth.cli.common import Call, counted, with_memory
from quoth.cli.model_options import max_tokens_option, report_usage
from quoth.cli.progress import ProgressBar
from quoth.model.insights import Findings

_WHY_DROPPED = {
    "unknown_message": "citing no real message",
    "not_verbatim": "with a quote that is not in its message",
    "hedged": "hedged",
    "secret": "holding a secret",
    "nobodys_preference": "with a preference that no person stated",
    "deleted_preference": "with a preference that you deleted",
}


@click.command()
@click.argument("conversation", required=False)
@click.option("--all", "everything", is_flag=True, help="Go over the whole space, or with --project over a project.")
@click.option("--project", metavar="NAME", help="With --all: only this project.")
@max_tokens_option
@with_memory
def insights(
    call: Call, conversation: str | None, everything: bool, project: str | None, max_tokens: int | None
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


def _findings_text(found: Findings) -> str:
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
    if labels := ", ".join(counted(number, label) for label, number in found.labels.items() if number):
        lines.append(f"Labelled {labels}. `quoth search --label NAME` lists them.")
    return "\n".join(lines)
