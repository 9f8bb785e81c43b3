"""An import's questions on a terminal: which chat a file continues, and who each sender is."""

from quoth.cli.terminal import ask, confirm, counted, warn
from quoth.core.errors import Unsettled
from quoth.core.records import Person
from quoth.ingest.import_job import ImportJob
from quoth.ingest.imports import PresetAnswers
from quoth.ingest.incoming import IncomingChat, NewPerson, SenderAnswer
from quoth.ingest.ordering import AmbiguousChat
from quoth.ingest.senders import Sender
from quoth.memory import Memory
from quoth.render.escape import one_line
from quoth.render.plain import label, period

_LARGE_GROUP = 8
_PEOPLE_SHOWN = 5
_SENDERS_SHOWN = 50
Choice = Person | NewPerson


class ImportPrompts:
    def __init__(self, memory: Memory, job: ImportJob, answers: PresetAnswers) -> None:
        self._memory = memory
        self._job = job
        self._answers = answers
        self._new: dict[str, list[NewPerson]] = {}
        self._results: list[tuple[Sender, Choice | str]] = []

    def place_chats(self) -> None:
        for ambiguous in self._job.ambiguous_chats:
            self._ask_chat(ambiguous)

    def settle_senders(self) -> None:
        pending = self._job.unsettled
        if not pending:
            return
        warn("Who is who? Each sender is asked for once, and the answers are remembered.")
        for sender in pending[:_SENDERS_SHOWN]:
            warn(f"  {_sender_line(sender)}")
        if pending[_SENDERS_SHOWN:]:
            warn(f"  and {len(pending) - _SENDERS_SHOWN:,} more")
        offers_rest = len(pending) >= _LARGE_GROUP
        while pending:
            self._ask_sender(pending, offers_rest)
        owners = [self._ask_owner(space) for space in dict.fromkeys(sender.space for sender, _ in self._results)]
        warn("\nTo be stored:")
        shown = [result for result in self._results if result[1] != "unlinked" or not offers_rest]
        for sender, outcome in shown:
            warn(f"  {label(sender.name)} -> {_name(outcome)}{', the owner' * any(outcome is o for o in owners)}")
        if rest := len(self._results) - len(shown):
            warn(f"  {counted(rest, 'sender')} -> unlinked")
        if not confirm("Import?", default=True):
            raise Unsettled("Not confirmed. Nothing was written.")

    def _ask_chat(self, ambiguous: AmbiguousChat) -> None:
        warn(one_line(ambiguous.finding))
        zone = self._memory.settings.zone
        chats: list[tuple[int | IncomingChat, str]] = [
            (id, f"{label(each.title)} ({period(each.start, each.end, zone)}, {counted(each.messages, 'record')})")
            for id, each in ambiguous.stored.items()
        ]
        chats += [(ambiguous.sibling, "that chat")] if ambiguous.sibling else []
        numbered = {str(number): chat for number, chat in enumerate(chats, 1)}
        _print_choices(
            {number: f"it continues {name}" for number, (_, name) in numbered.items()} | {"n": "it is another chat"}
        )
        choice = ask("Which", [*numbered, "n"])
        self._job.place(ambiguous.incoming, None if choice == "n" else numbered[choice][0])

    def _ask_sender(self, pending: list[Sender], offers_rest: bool) -> None:
        """Ask about the first sender, and take those who are answered off the list."""
        sender = pending[0]
        people = self._candidates(sender)
        numbered = {str(number): person for number, person in enumerate(people, 1)}
        actions = {"n": "a new person", "u": "leave unlinked", "b": "block: store none of their messages"}
        actions |= {"d": "not the same person in each chat"} if sender.can_differ_by_chat else {}
        actions |= {"r": "leave this one and all the rest unlinked"} if offers_rest else {}
        warn(f"\n{_sender_line(sender)}")
        if sender.formerly:
            warn(f"  An earlier export gives these messages to {label(sender.formerly.name or '')}.")
        if sender.maybe_blocked:
            warn(f"  This may be {label(sender.maybe_blocked)}, who is blocked, under a new name.")
        listed = {number: _name(person) for number, person in list(numbered.items())[:_PEOPLE_SHOWN]}
        more = {"m": "more people"} if people[_PEOPLE_SHOWN:] else {}
        _print_choices(listed | more | actions)
        while (choice := ask("Who is this", [*numbered, *more, *actions])) == "m":
            _print_choices({number: _name(person) for number, person in numbered.items()})

        if choice == "d":
            pending[:1] = sender.by_chat()
        elif choice in ("u", "b", "r"):
            for each in [pending.pop(0) for _ in range(len(pending) if choice == "r" else 1)]:
                each.settle(SenderAnswer(blocked=choice == "b"))
                self._results.append((each, "blocked" if choice == "b" else "unlinked"))
        else:
            person = numbered.get(choice) or self._create(sender)
            self._answers.link(pending.pop(0), person.ref if isinstance(person, Person) else person)
            self._results.append((sender, person))

    def _create(self, sender: Sender) -> NewPerson:
        person = NewPerson(ask(f"Their name [{label(sender.name)}]", default=sender.name))
        self._new.setdefault(sender.space, []).append(person)
        return person

    def _candidates(self, sender: Sender) -> list[Choice]:
        people: list[Choice] = [*self._memory.people.list(space=sender.space), *self._new.get(sender.space, ())]

        return sorted(people, key=sender.fit, reverse=True)

    def _ask_owner(self, space: str) -> Choice | None:
        if any(person.owner for person in self._memory.people.list(space=space)):
            return None
        linked = (
            outcome for sender, outcome in self._results if sender.space == space and not isinstance(outcome, str)
        )
        people = [each for each in dict.fromkeys(linked) if isinstance(each, NewPerson) or each.kind == "person"]
        if not people:
            return None
        numbered = {str(number): person for number, person in enumerate(people, 1)}
        warn("\nWhich one is you, the owner of this memory?")
        _print_choices({number: _name(person) for number, person in numbered.items()} | {"n": "none of them"})
        owner = numbered.get(ask("Owner", [*numbered, "n"]))
        if owner:
            self._answers.name_owner(space, owner.ref if isinstance(owner, Person) else owner)
        return owner


def _print_choices(choices: dict[str, str]) -> None:
    for key, meaning in choices.items():
        warn(f"  {key}  {meaning}")


def _sender_line(sender: Sender) -> str:
    chats = label(sender.chats[0]) if len(sender.chats) == 1 else counted(len(sender.chats), "chat")
    known_as = f" ({label(sender.author_id)})" if sender.author_id and sender.author_id != sender.name else ""
    return f"{label(sender.name)}{known_as}: {counted(sender.messages, 'message')} in {chats}"


def _name(outcome: Choice | str) -> str:
    if isinstance(outcome, Person):
        sources = ", ".join(sorted({handle.source for handle in outcome.handles}))
        return f"{label(outcome.name)} ({label(sources) + ', ' if sources else ''}{outcome.ref})"
    return f"{label(outcome.name)} (new)" if isinstance(outcome, NewPerson) else outcome
