"""A review on a terminal: one proposal at a time."""

from collections import Counter

from quoth.cli.asking import ask
from quoth.cli.common import Call, warn
from quoth.context.quoting import label
from quoth.context.review import proposal_text, standing
from quoth.model.errors import Ambiguous, InvalidInput, NotFound, Unsettled
from quoth.model.notes import Stale
from quoth.model.records import Person
from quoth.model.review import Entity, Proposal

_OUTCOMES = ("accepted", "rejected", "skipped", "stale")
_ACTIONS = ("accept", "skip", "reject", "quit")


class Sitting:
    def __init__(self, call: Call) -> None:
        self._call = call
        self._queue = call.memory.review(call.space)

    def run(self) -> dict[str, int]:
        """The counts. Each decision is stored as it is made, so stopping at any point loses none."""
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
            answer = self._settle(entity)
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

    def _settle(self, entity: Entity) -> Person | Entity | str:
        """Who it is, or the letter of what to do with the proposal instead."""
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
