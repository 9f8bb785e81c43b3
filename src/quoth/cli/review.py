"""`quoth review` and `quoth tasks`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from quoth.cli.common import CommandGroup, Invocation, has_subcommand, with_memory
from quoth.cli.terminal import ask, on_terminal, table, warn
from quoth.core.errors import Ambiguous, InvalidInput, NotFound, Unsettled
from quoth.core.names import folded
from quoth.core.notes import Stale
from quoth.core.records import Person
from quoth.core.review import STATUSES, Entity, Proposal, Status, Task
from quoth.render.plain import clock, label
from quoth.render.review import destination, due_text, kind_of, proposal_text, speakers, standing
from quoth.text.secrets import mask

if TYPE_CHECKING:
    from quoth.derived.review import Review

_NOTHING = "Nothing waits for review. `quoth insights` and `quoth curate` make proposals."
_OUTCOMES = ("accepted", "rejected", "skipped", "stale")
_ACTIONS = ("accept", "edit", "skip", "reject", "undo", "quit")
_due_option = click.option("--due", metavar="DATE", help='When a task is due, such as 2026-03-06. "" means no date.')
_who_option = click.option("--who", metavar="NAME", help='Who is to do a task: "me", or a name.')
_closed_option = click.option("--closed", is_flag=True, help="The closed tasks, in place of the open ones.")


@click.group(cls=CommandGroup, invoke_without_command=True)
@with_memory
def review(call: Invocation) -> None:
    """Decide on proposals, one at a time: accept, reword, skip or reject.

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
    call.show(accepted, _standing(accepted, call))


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


@review.command()
@click.argument("ref")
@click.argument("text", required=False)
@click.option("--title", metavar="TITLE", help="The title of the note that it creates.")
@_due_option
@_who_option
@click.option("--note", metavar="PATH", help="The note that TEXT is for, if a change writes several.")
@with_memory
def reword(call: Invocation, ref: str, text: str | None, **fields: str | None) -> None:
    """Change a proposal's words before you accept it.

    TEXT is the task, preference, decision or relation, or for a change the note's text. With nothing but REF, you are
    asked, or a change opens in your editor.

    \b
      quoth review reword r4k2m9x7c1d "Use Redis for the billing cache" --title "Billing cache"
      quoth review reword r8d3n5w2h6b --who me --due 2026-03-06
    """
    queue = call.memory.review(call.space)
    if text is None and all(each is None for each in fields.values()) and on_terminal():
        reworded = _ask_wording(queue, queue.get(ref))
    else:
        reworded = queue.reword(ref, text, **fields)
    call.show(reworded, proposal_text(reworded, call.zone))


@review.command()
@click.argument("ref")
@with_memory
def undo(call: Invocation, ref: str) -> None:
    """Take an acceptance or a rejection back, so that the proposal waits again.

    Later edits of its notes stay. If one would be lost, nothing is changed. The vault needs no git.

    \b
      quoth review undo r4k2m9x7c1d
    """
    reopened = call.memory.review(call.space).undo(ref)
    call.show(reopened, f"Undone. {reopened.ref} waits for review again: {label(mask(reopened.summary), 200)}")


def _standing(proposal: Proposal, call: Invocation) -> str:
    """What was decided, and the conflicts of a preference that it put into the profile."""
    text = standing(proposal, call.zone)
    if proposal.kind != "preference" or not proposal.result:
        return text
    keys = call.memory.agent(call.space).profile.get(proposal.result).conflicts_with
    return f"{text} It conflicts with {', '.join(keys)}: `quoth profile forget KEY` removes one." if keys else text


def _ask_wording(queue: "Review", proposal: Proposal) -> Proposal:
    """Ask for each field in turn, where Enter keeps it. The notes of a change open in the editor."""
    from quoth.derived.review.rewording import current_fields

    if proposal.kind == "change":
        for path, draft in queue.drafts(proposal.ref).items():
            if (edited := click.edit(draft, extension=".md")) not in (None, draft):
                proposal = queue.reword(proposal.ref, edited, note=path)
        return proposal
    old = current_fields(proposal)
    new = {name: ask(f"{name.capitalize()} [{label(mask(value), 200)}]", default=value) for name, value in old.items()}
    changed = {name: value for name, value in new.items() if value != old[name]}
    return queue.reword(proposal.ref, **changed) if changed else proposal


def _print_proposals(call: Invocation, status: Status) -> list[Proposal]:
    found = call.memory.review(call.space).list(status)
    rows = (
        (
            p.ref,
            kind_of(p),
            clock(p.proposed_at, call.zone),
            p.proposed_by,
            label(speakers(p), 30),
            f"{label(p.summary, 130)} → {destination(p)}",
        )
        for p in found
    )
    headings = ("ref", "kind", "proposed", "by", "words of", "proposal")
    empty = _NOTHING if status == "pending" else f"No proposal is {status}."
    call.show({"proposals": found}, lambda: table(headings, rows, empty))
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
        pending, outcomes = self._queue.list(), list[str]()
        try:
            while (done := len(outcomes)) < len(pending):
                outcome = self._present(pending[done].ref, f"{done + 1:,} of {len(pending):,}")
                if outcome == "quit":
                    break
                if outcome == "undo":
                    self._step_back(pending, outcomes)
                elif outcome != "edit":
                    outcomes.append(outcome)
        except (Unsettled, KeyboardInterrupt):  # The input has ended.
            warn("")
        return {outcome: outcomes.count(outcome) for outcome in _OUTCOMES} | {"pending": len(self._queue.list())}

    def _step_back(self, pending: list[Proposal], outcomes: list[str]) -> None:
        """Undo this review's last decision, and go back to that proposal."""
        decided = [number for number, outcome in enumerate(outcomes) if outcome in ("accepted", "rejected")]
        if not decided:
            warn("Nothing was decided yet. `quoth review undo REF` takes back an earlier decision.")
            return
        try:
            self._queue.undo(pending[decided[-1]].ref)
        except (Stale, InvalidInput, NotFound) as error:
            warn(str(error))
        else:
            del outcomes[decided[-1] :]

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
        action = ask("[a]ccept, [e]dit, [s]kip, [r]eject, [u]ndo the last or [q]uit", [*choices, *_ACTIONS], "s")[0]
        if action == "u":
            return "undo"
        if action == "e":
            try:
                _ask_wording(self._queue, proposal)
            except (InvalidInput, click.ClickException) as error:
                warn(str(error))
            return "edit"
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
        warn(_standing(decided, self._call))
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
    """List, edit and close the tasks that you accepted in review.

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
    """List your open tasks, oldest first, and then what others have promised.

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


@tasks.command()
@click.argument("ref")
@click.argument("text", required=False)
@_due_option
@_who_option
@with_memory
def edit(call: Invocation, ref: str, text: str | None, due: str | None, who: str | None) -> None:
    """Change a task's words, its date or whose it is.

    \b
      quoth tasks edit k7b2n4x9c3d "Book the early ferry" --due 2026-03-06
    """
    task = call.memory.tasks(call.space).edit(ref, text, due=due, who=who)
    call.show(task, f"Changed {task.ref}: {label(task.text)}")


@tasks.command()
@click.argument("ref")
@with_memory
def delete(call: Invocation, ref: str) -> None:
    """Delete a task. Its proposal moves to `quoth review list --rejected`.

    \b
      quoth tasks delete k7b2n4x9c3d
    """
    task = call.memory.tasks(call.space).delete(ref)
    call.show(task, f"Deleted {task.ref}: {label(task.text)}")


def _print_tasks(call: Invocation, closed: bool) -> None:
    found = call.memory.tasks(call.space).list(closed=closed)
    mine, theirs = ([task for task in found if task.mine == is_mine] for is_mine in (True, False))

    def listing(tasks: list[Task], empty: str = "") -> str:
        rows = (
            (
                t.ref,
                due_text(t.due, t.due_date),
                t.who or "you",
                clock(t.evidence.time, call.zone),
                t.evidence.message_ref,
                t.text,
            )
            for t in tasks
        )
        return table(("ref", "due", "who", "said", "message", "task"), rows, empty)

    empty = "No task is closed." if closed else "No task is open. Tasks come from `quoth insights` and `quoth review`."
    text = listing(mine, "None of the tasks is yours." if theirs else empty)
    call.show({"tasks": mine, "promises": theirs}, text + f"\n\nOthers are to do:\n{listing(theirs)}" * bool(theirs))
