"""`quoth review`."""

from collections.abc import Sequence

import click

from quoth.cli.common import Call, is_alone, table, warn, with_memory
from quoth.cli.suggesting import Commands
from quoth.context.quoting import clock, label
from quoth.context.review import kind_of, proposal_text, standing
from quoth.model.errors import Unsettled
from quoth.model.names import folded
from quoth.model.review import STATUSES, Entity, Proposal, Status

_NOTHING = "Nothing waits for review. `quoth insights` and `quoth curate` make proposals."


@click.group(cls=Commands, invoke_without_command=True)
@with_memory
def review(call: Call) -> None:
    """Decide on proposals, one at a time: accept, skip or reject.

    Without a terminal it lists them. Then decide on each by its ref.

    \b
      quoth review
      quoth review list --json
      quoth review reject r4k2m9x7c1d
    """
    if not is_alone():
        return
    from quoth.cli.asking import on_terminal
    from quoth.cli.reviewing import Sitting

    if not on_terminal():
        if _list(call, "pending"):
            warn("There is no terminal to ask on. Decide with `quoth review show`, `accept` and `reject`.")
        return
    counts = Sitting(call).run()
    text = ", ".join(f"{count:,} {outcome}" for outcome, count in counts.items()) + "."
    call.show(counts, text if any(counts.values()) else _NOTHING)


@review.command("list")
@click.option("--rejected", is_flag=True, help="Those that were rejected. They can still be accepted.")
@click.option("--accepted", is_flag=True, help="Those that were accepted, by you or by the curator.")
@click.option("--stale", is_flag=True, help="Those whose notes or messages changed while they waited.")
@with_memory
def list_proposals(call: Call, **flags: bool) -> None:
    """List the pending proposals, oldest first.

    \b
      quoth review list --rejected
    """
    chosen = [status for status in STATUSES if flags.get(status)]
    if len(chosen) > 1:
        raise click.UsageError("Give only one of --rejected, --accepted and --stale.")
    _list(call, chosen[0] if chosen else "pending")


@review.command()
@click.argument("ref")
@with_memory
def show(call: Call, ref: str) -> None:
    """Show a proposal with its evidence or its diff, and who its names could be.

    \b
      quoth review show r4k2m9x7c1d
    """
    queue = call.memory.review(call.space)
    proposal = queue.get(ref)
    unsettled = proposal.entities if proposal.status != "accepted" else ()
    candidates = {entity.name: queue.candidates(entity) for entity in unsettled}
    lines = [
        f"Candidates for {label(name)}: " + (", ".join(f"{label(p.name)} ({p.ref})" for p in people) or "none")
        for name, people in candidates.items()
    ]
    call.show({**vars(proposal), "candidates": candidates}, "\n".join([proposal_text(proposal, call.zone), *lines]))


@review.command()
@click.argument("ref")
@click.option("--person", "picked", multiple=True, metavar="NAME=PERSON", help="NAME is this confirmed person.")
@click.option("--create", "created", multiple=True, metavar="NAME[=FULL NAME]", help="NAME is someone new.")
@with_memory
def accept(call: Call, ref: str, picked: Sequence[str], created: Sequence[str]) -> None:
    """Accept one proposal, pending or rejected.

    Each name in a mention or a relationship needs --person or --create. A PERSON is a ref or a whole name, and may
    be an organisation.

    \b
      quoth review accept r4k2m9x7c1d
      quoth review accept r8d3n5w2h6b --person "Ana=Ana Ruiz" --create Acme
    """
    queue = call.memory.review(call.space)
    try:
        accepted = queue.accept(ref, entities=_answers(queue.get(ref), picked, created))
    except Unsettled as error:
        raise Unsettled(f'{error} Use --person "NAME=PERSON" or --create NAME. Nothing was written.') from None
    call.show(accepted, standing(accepted, call.zone))


@review.command()
@click.argument("ref")
@with_memory
def reject(call: Call, ref: str) -> None:
    """Reject one proposal, so that it is not made again.

    This also removes a link or a member's preference that you accepted. `quoth review list --accepted` has its ref.

    \b
      quoth review reject r4k2m9x7c1d
    """
    rejected = call.memory.review(call.space).reject(ref)
    call.show(rejected, standing(rejected, call.zone))


def _list(call: Call, status: Status) -> list[Proposal]:
    found = call.memory.review(call.space).list(status)
    rows = ((p.ref, kind_of(p), clock(p.proposed_at, call.zone), p.proposed_by, p.summary) for p in found)
    empty = _NOTHING if status == "pending" else f"No proposal is {status}."
    call.show({"proposals": found}, lambda: table(("ref", "kind", "proposed", "by", "proposal"), rows, empty))
    return found


def _answers(proposal: Proposal, picked: Sequence[str], created: Sequence[str]) -> dict[str, str | Entity]:
    kinds = {folded(entity.name): entity.kind for entity in proposal.entities}
    answers: dict[str, str | Entity] = {}
    for given, is_new in [*((each, False) for each in picked), *((each, True) for each in created)]:
        name, _, meant = (part.strip() for part in given.partition("="))
        if folded(name) in map(folded, answers):
            raise click.UsageError(f"{name!r} is settled twice. Give one --person or --create for it.")
        answers[name] = Entity(meant or name, kinds.get(folded(name), "person")) if is_new else meant or name
    return answers
