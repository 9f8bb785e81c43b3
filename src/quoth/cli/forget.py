"""`quoth forget`."""

from collections.abc import Iterable, Mapping
from functools import partial

import click

from quoth.cli.common import Invocation, period_options, with_memory, yes_option
from quoth.cli.terminal import INCOMPLETE, confirm, counted, on_terminal, table, warn
from quoth.core.errors import InvalidInput, Unsettled
from quoth.core.forget import ForgetPlan, ForgetReport
from quoth.core.records import Handle, Message
from quoth.render.escape import one_line
from quoth.render.plain import clock

_SINGULARS = {"people": "person", "summaries": "summary"}


@click.command()
@click.argument("messages", nargs=-1, metavar="[REF]...")
@click.option("--conversation", "conversations", multiple=True, metavar="NAME", help="By ref, source id or title.")
@click.option("--person", "people", multiple=True, metavar="NAME", help="A person or a sender: by ref, id or name.")
@period_options
@click.option("--matching", metavar="TEXT", help="All that holds this text, in any case or grouping of digits.")
@click.option("--everything", is_flag=True, help="The whole space that --space names, with its own vault.")
@click.option("--dry-run", is_flag=True, help="Show what would go, and erase nothing.")
@yes_option("Erase without asking.")
@with_memory
def forget(
    call: Invocation,
    messages: tuple[str, ...],
    conversations: tuple[str, ...],
    people: tuple[str, ...],
    since: str | None,
    before: str | None,
    matching: str | None,
    everything: bool,
    dry_run: bool,
    yes: bool,
) -> int:
    """Erase messages for good, with all that was made from them.

    It shows what will go and asks. Options narrow each other. Afterwards it searches the home for copies.

    \b
      quoth forget --matching "4111 1111 1111 1111"
      quoth forget m7k2p9x4hqa
      quoth forget --conversation "Trip to Lisbon"
      quoth forget --person Ana --since 2024-03-01 --before 2024-04-01
      quoth forget --space old-job --everything
    """
    if everything and call.space is None:
        raise InvalidInput("--everything erases a whole space. Name it with --space, even if it is the default one.")
    forgetting = call.memory.forgetting(call.space)
    planned_for = partial(
        forgetting.plan,
        messages=messages,
        conversations=conversations,
        since=call.time(since),
        before=call.time(before),
        matching=matching,
        everything=everything,
    )
    plan = planned_for(people=people)
    if not (dry_run or yes) and on_terminal() and (same := [each.ref for each in plan.namesakes if _is_same(each)]):
        plan = planned_for(people=[*people, *same])
    if plan.is_empty:
        call.explain_nothing()
    if dry_run or (plan.is_empty and not yes):
        planned = {name: value for name, value in vars(plan).items() if name != "selection"}
        call.show({**planned, "dry_run": dry_run}, _planned(call, plan))
        return 0
    if not yes:
        warn(_planned(call, plan))
        if not on_terminal():
            raise Unsettled("Nothing was erased. Confirm on a terminal, or with --yes.")
        if not confirm("Erase this for good?", default=False):
            raise Unsettled("Not confirmed. Nothing was erased.")
    elif plan.cleans_vault:
        warn(_vault_notice(plan))
    report = forgetting.carry_out(plan)
    call.show({**vars(report), "dry_run": False}, _reported(report))
    return INCOMPLETE if report.left else 0


def _is_same(sender: Handle) -> bool:
    return confirm(f"{one_line(_sender(sender))} has the same name. Is that the same person?", default=False)


def _sender(sender: Handle) -> str:
    place = sender.conversation_title or sender.source
    return f"{sender.name or sender.author_id} in {place} ({counted(sender.messages, 'message')})"


def _planned(call: Invocation, plan: ForgetPlan) -> str:
    namesakes = _section(
        "These senders have the same name, and stay. Add each who is the same person:",
        (f"--person {each.ref}: {_sender(each)}" for each in plan.namesakes),
    )
    if plan.is_empty:
        return "\n".join(filter(None, [f"Nothing in the space {plan.space} matches.", namesakes, *plan.notices]))
    rows = [(each.ref, clock(each.time, call.zone), _author(each), each.text[:70]) for each in plan.sample]
    more = plan.counts.get("messages", 0) - len(rows)
    parts = [
        f"This will erase from the space {plan.space}: {_listed(plan.counts)}." if plan.counts else "",
        table(("ref", "time", "author", "text"), rows) + (f"\nand {more:,} more" if rows and more else ""),
        _section("These notes cite or hold it:", plan.notes),
        _vault_notice(plan) if plan.cleans_vault else "",
        namesakes,
        "\n".join(plan.notices),
        _section("Out of reach:", plan.out_of_reach),
    ]
    return "\n\n".join(filter(None, parts))


def _author(message: Message) -> str:
    return message.author or (message.role if message.kind == "message" else message.kind)


def _vault_notice(plan: ForgetPlan) -> str:
    if plan.selection.everything:
        return "The space's own vault will be deleted, with its git history."
    return "In Quoth's own vault, the notes will be cleaned and their git history rewritten."


def _reported(report: ForgetReport) -> str:
    erased = f"Erased from the space {report.space}: {_listed(report.counts)}."
    checked = f"Looked for {counted(report.texts_checked, 'text')} in the record and the index"
    checked += f" and in {counted(report.files_checked, 'file')}" if report.files_checked else ""
    is_unchecked = "messages" in report.counts and not report.texts_checked
    verdict = "no copy is left, other than these:" if report.elsewhere else "no copy is left."
    parts = [
        erased if report.counts else f"No message in the space {report.space} matches.",
        _section("These notes cited or held it:", report.notes),
        f"{checked}{'.' if report.left else f': {verdict}'}" if report.texts_checked else "",
        "The words are too few to search for copies." if is_unchecked else "",
        _section("The same words, which were not chosen:" if report.left else "", report.elsewhere),
        _section("Left, and needs your attention:", report.left),
        _section("Out of reach:", report.out_of_reach if report.counts or report.notes or report.texts_checked else ()),
    ]
    return "\n".join(filter(None, parts))


def _listed(counts: Mapping[str, int]) -> str:
    listed = ", ".join(
        f"{count:,} {_SINGULARS.get(noun, noun[:-1]) if count == 1 else noun}" for noun, count in counts.items()
    )
    return listed.replace("_", " ").replace("handoff", "hand-off")


def _section(heading: str, lines: Iterable[str]) -> str:
    listed = [f"  {one_line(line)}" for line in lines]
    return "\n".join(filter(None, [heading, *listed])) if listed else ""
