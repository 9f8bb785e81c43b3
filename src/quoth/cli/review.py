"""`quoth review` and `quoth tasks`."""

from collections import Counter
from collections.abc import Sequence

import click

from quoth.cli.common import CommandGroup, Invocation, has_subcommand, with_memory
from quoth.cli.terminal import ask, on_terminal, table, warn
from quoth.core.errors import Ambiguous, InvalidInput, NotFound, Unsettled
from quoth.core.names import folded
from quoth.core.notes import Stale
from quoth.core.records import Person
from quoth.core.review import STATUSES, Entity, Proposal, Status
from quoth.render.plain import clock, label
from quoth.render.review import kind_of, proposal_text, standing

_NOTHING = "Nothing waits for review. `quoth insights` and `quoth curate` make proposals."
_OUTCOMES = ("accepted", "rejected", "skipped", "stale")
_ACTIONS = ("accept", "skip", "reject", "quit")
_closed_option = click.option("--closed", is_flag=True, help="The closed tasks, in place of the open ones.")


@click.group(cls=CommandGroup, invoke_without_command=True)
@with_memory
def review(call: Invocation) -> None:
    """Decide on proposals, one at a time: accept, skip or reject.

    Without a terminal it lists them. Then decide on each by its ref.

    \b
      quoth review
      quoth review list --json
      quoth review reject r4k2m9x7c1d
    """
    if has_subcommand():
        return
    if not on_terminal():
        if _print_proposals(call, "pending"):
            warn("There is no terminal to ask on. Decide with `quoth review show`, `accept` and `reject`.")
        return
    counts = _InteractiveReview(call).run()
    text = ", ".join(f"{count:,} {outcome}" for outcome, count in counts.items()) + "."
    call.show(counts, text if any(counts.values()) else _NOTHING)


@review.command("list")
@click.option("--rejected", is_flag=True, help="Those that were rejected. They can still be accepted.")
@click.option("--accepted", is_flag=True, help="Those that were accepted, by you or by the curator.")
@click.option("--stale", is_flag=True, help="Those whose notes or messages changed while they waited.")
@with_memory
def list_proposals(call: Invocation, **flags: bool) -> None:
    """List the pending proposals, oldest first.

    \b
      quoth review list --rejected
    """
    chosen = [status for status in STATUSES if flags.get(status)]
    if len(chosen) > 1:
        raise click.UsageError("Give only one of --rejected, --accepted and --stale.")
    _print_proposals(call, chosen[0] if chosen else "pending")


@review.command()
@click.argument("ref")
@with_memory
def show(call: Invocation, ref: str) -> None:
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
def accept(call: Invocation, ref: str, picked: Sequence[str], created: Sequence[str]) -> None:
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
def reject(call: Invocation, ref: str) -> None:
    """Reject one proposal, so that it is not made again.

    This also removes a link or a member's preference that you accepted. `quoth review list --accepted` has its ref.

    \b
      quoth review reject r4k2m9x7c1d
    """
    rejected = call.memory.review(call.space).reject(ref)
    call.show(rejected, standing(rejected, call.zone))


def _print_proposals(call: Invocation, status: Status) -> list[Proposal]:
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


class _InteractiveReview:
    def __init__(self, call: Invocation) -> None:
        self._call = call
        self._queue = call.memory.review(call.space)

    def run(self) -> dict[str, int]:
        """Go through the queue, and return the counts. Each decision is stored at once, so stopping loses none."""
        pending, counts = self._queue.list(), Counter[str]()
        try:
            for number, proposal in enumerate(pending, 1):
                outcome = self._present(proposal.ref, f"{number:,} of {len(pending):,}")
                if outcome == "quit":
                    break
                counts[outcome] += 1
        except (Unsettled, KeyboardInterrupt):  # The input has ended.
            warn("")
        return {outcome: counts[outcome] for outcome in _OUTCOMES} | {"pending": len(self._queue.list())}

    def _present(self, ref: str, place: str) -> str:
        try:
            # An earlier acceptance, or another reviewer, may have overtaken it.
            proposal = self._queue.get(ref)
            warn(f"\n[{place}] {proposal_text(proposal, self._call.zone)}")
            if proposal.status != "pending":
                return "stale" if proposal.status == "stale" else "overtaken"
            return self._decide(proposal)
        except (Stale, InvalidInput, NotFound) as error:
            warn(str(error))
            return "stale" if isinstance(error, Stale) else "skipped"

    def _decide(self, proposal: Proposal) -> str:
        choices = [action[0] for action in _ACTIONS]
        action = ask("[a]ccept, [s]kip, [r]eject or [q]uit", [*choices, *_ACTIONS], "s")[0]
        settled: dict[str, str | Entity] = {}
        for entity in proposal.entities if action == "a" else ():
            answer = self._ask_identity(entity)
            if isinstance(answer, str):
                action = answer
                break
            settled[entity.name] = answer.ref if isinstance(answer, Person) else answer
        if action in ("s", "q"):
            return "skipped" if action == "s" else "quit"
        decided = (
            self._queue.accept(proposal.ref, entities=settled) if action == "a" else self._queue.reject(proposal.ref)
        )
        warn(standing(decided, self._call.zone))
        return decided.status

    def _ask_identity(self, entity: Entity) -> Person | Entity | str:
        """Ask who an entity is. Returns that, or the letter of an action on the whole proposal."""
        numbered = {str(number): person for number, person in enumerate(self._queue.candidates(entity), 1)}
        actions = {
            "p": "a new person",
            "o": "a new organisation",
            "e": "someone else who is confirmed",
            "s": "skip the proposal",
            "r": "reject the proposal",
        }
        while True:
            warn(f"Who is {label(entity.name)}?")
            for key, meaning in ({number: _name(person) for number, person in numbered.items()} | actions).items():
                warn(f"  {key}  {meaning}")
            choice = ask("Which", [*numbered, *actions])
            if choice in ("p", "o"):
                name = ask(f"The name [{label(entity.name)}]", default=entity.name)
                return Entity(name, "person" if choice == "p" else "organisation")
            if choice != "e":
                return numbered.get(choice, choice)
            try:
                return self._call.memory.people.get(ask("Their ref or whole name", default=""), space=self._call.space)
            except (NotFound, Ambiguous) as error:
                warn(str(error))


def _name(person: Person) -> str:
    sources = sorted({handle.source for handle in person.handles})
    return f"{label(person.name)} ({label(', '.join([person.kind, *sources]))}, {person.ref})"


@click.group(cls=CommandGroup, invoke_without_command=True)
@_closed_option
@with_memory
def tasks(call: Invocation, closed: bool) -> None:
    """List and close the tasks that you accepted in review.

    \b
      quoth tasks
      quoth tasks close k7b2n4x9c3d
    """
    if not has_subcommand():
        _print_tasks(call, closed)


@tasks.command("list")
@_closed_option
@with_memory
def list_tasks(call: Invocation, closed: bool) -> None:
    """List the open tasks, oldest first. A due hint counts from the time at which it was said.

    \b
      quoth tasks list --closed
    """
    # In `quoth tasks --closed list`, the option stands before the subcommand.
    parent = click.get_current_context().parent
    _print_tasks(call, closed or bool(parent and parent.params["closed"]))


@tasks.command()
@click.argument("ref")
@with_memory
def close(call: Invocation, ref: str) -> None:
    """Mark a task as done.

    \b
      quoth tasks close k7b2n4x9c3d
    """
    task = call.memory.tasks(call.space).close(ref)
    call.show(task, f"Closed {task.ref}: {label(task.text)}")


@tasks.command()
@click.argument("ref")
@with_memory
def reopen(call: Invocation, ref: str) -> None:
    """Open a closed task again.

    \b
      quoth tasks reopen k7b2n4x9c3d
    """
    task = call.memory.tasks(call.space).reopen(ref)
    call.show(task, f"Opened {task.ref}: {label(task.text)}")


def _print_tasks(call: Invocation, closed: bool) -> None:
    found = call.memory.tasks(call.space).list(closed=closed)
    rows = (
        (t.ref, t.due, t.evidence.author, clock(t.evidence.time, call.zone), t.evidence.message_ref, t.text)
        for t in found
    )
    empty = "No task is closed." if closed else "No task is open. Tasks come from `quoth insights` and `quoth review`."
    call.show({"tasks": found}, lambda: table(("ref", "due", "said by", "when", "message", "task"), rows, empty))
