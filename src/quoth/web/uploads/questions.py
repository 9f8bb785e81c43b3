"""An import's questions as plain data, and a form's answers to them.

The preview and the run are two jobs, so that no lock is held while a human thinks. A question's key is made from
what it asks about, so an answer never lands on another sender if the memory changes in between.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass

from quoth.core.errors import InvalidInput
from quoth.core.records import Conversation, Person
from quoth.ingest.import_job import ImportJob
from quoth.ingest.imports import PresetAnswers
from quoth.ingest.incoming import IncomingChat, NewPerson, SenderAnswer
from quoth.ingest.senders import Sender
from quoth.memory import Memory

# A form's fields.
Answers = Mapping[str, str]

# With many senders, each is offered only the likeliest people, so that the page stays light.
_CHOICES_ON_A_PAGE = 10_000
_FEWEST_CHOICES = 5


@dataclass(frozen=True)
class ChatQuestion:
    """Answered by a stored chat's ref, "sibling" or "new"."""

    key: str
    finding: str
    stored: list[Conversation]
    sibling: str | None
    is_answered: bool


@dataclass(frozen=True)
class SenderQuestion:
    """Answered by a person's ref, "new", "unlinked" or "block". A new person's name is in the field `KEY-name`."""

    key: str
    name: str
    author_id: str | None
    messages: int
    chats: list[str]
    formerly: str | None
    maybe_blocked: str | None
    people: list[Person]
    # The same question for each chat, where the name may be someone else's in another.
    parts: list["SenderQuestion"]


@dataclass(frozen=True)
class ImportQuestions:
    """Senders are asked for only once every chat is placed, since that decides which of them are known."""

    chats: list[ChatQuestion]
    senders: list[SenderQuestion]
    # For each space that has no owner yet: who it could be. Answered in the field `owner-SPACE` by a sender's key.
    owners: dict[str, list[SenderQuestion]]

    @property
    def are_chats_placed(self) -> bool:
        return all(chat.is_answered for chat in self.chats)


def questions_of(job: ImportJob, memory: Memory, chats: list[ChatQuestion]) -> ImportQuestions:
    questions, keys = ImportQuestions(chats, [], {}), _QuestionKeys(job)
    senders = job.unsettled if questions.are_chats_placed else []
    people = {space: memory.people.list(space=space) for space in {sender.space for sender in senders}}
    most = max(_FEWEST_CHOICES, _CHOICES_ON_A_PAGE // (sum(len(sender.per_chat) for sender in senders) or 1))
    for sender in senders:
        questions.senders.append(_asking(sender, _likeliest(sender, people[sender.space])[:most], keys))
        if not any(person.owner for person in people[sender.space]):
            questions.owners.setdefault(sender.space, []).append(questions.senders[-1])
    return questions


def place_chats(job: ImportJob, answers: Answers) -> list[ChatQuestion]:
    """Returns every question, answered or not, so that an answer can be seen and changed."""
    keys, asked = _QuestionKeys(job), []
    for ambiguous in job.ambiguous_chats:
        key, sibling = keys.chat(ambiguous.incoming), ambiguous.sibling.name if ambiguous.sibling else None
        places: dict[str, int | IncomingChat | None] = {each.ref: id for id, each in ambiguous.stored.items()}
        places |= {"new": None} | ({"sibling": ambiguous.sibling} if ambiguous.sibling else {})
        answer = answers.get(key, "")
        asked.append(ChatQuestion(key, ambiguous.finding, [*ambiguous.stored.values()], sibling, answer in places))
        if answer in places:
            job.place(ambiguous.incoming, places[answer])
    return asked


def settle_senders(job: ImportJob, answering: PresetAnswers, answers: Answers) -> None:
    """Whoever has no answer stays unsettled, and the job then refuses to run."""
    senders, keys = job.unsettled, _QuestionKeys(job)
    new = _NewPeople(senders, answers, keys)
    for sender in senders:
        key = keys.sender(sender)
        is_owner = answers.get(f"owner-{sender.space}") == key
        if is_owner and answers.get(key) == "block":
            raise InvalidInput(f"{sender.name} cannot be both you and blocked. Change one of the two answers.")
        for each in (sender, *_parts(sender)):
            answer = answers.get(keys.sender(each))
            becomes_owner = is_owner and each is sender
            if answer == "block" or (answer == "unlinked" and not becomes_owner):
                each.settle(SenderAnswer(blocked=answer == "block"))
            elif answer:
                person = new.person(each) if answer in ("new", "unlinked") else answer
                answering.link(each, person)
                if becomes_owner:
                    answering.name_owner(sender.space, person)


class _QuestionKeys:
    """No key depends on the clock, so the answers outlast a change of time zone or date order."""

    def __init__(self, job: ImportJob) -> None:
        self._origins = job.origins()

    def chat(self, chat: IncomingChat) -> str:
        return _key((self._origins[chat], chat.space, chat.source, chat.chat.id, chat.name))

    def sender(self, sender: Sender) -> str:
        chats = sorted(self.chat(each.incoming) for each in sender.per_chat)
        # An answer that was given before the warning of a block was shown does not count.
        return _key(
            (sender.author_id or sender.per_chat[0].stats.name, bool(sender.author_id), sender.maybe_blocked, chats)
        )


class _NewPeople:
    """Senders share a new person only by a name that was typed. Two who merely have one name stay two."""

    def __init__(self, senders: list[Sender], answers: Answers, keys: _QuestionKeys) -> None:
        self._keys = keys
        asked = ((each.space, keys.sender(each)) for sender in senders for each in (sender, *_parts(sender)))
        names = ((space, key, " ".join(answers.get(f"{key}-name", "").split())) for space, key in asked)
        self._names = {key: (space, name) for space, key, name in names if name and answers.get(key) == "new"}
        self._typed = {named: NewPerson(named[1]) for named in self._names.values()}

    def person(self, sender: Sender) -> NewPerson:
        named = self._names.get(self._keys.sender(sender), (sender.space, sender.name))
        return self._typed.get(named) or NewPerson(sender.name)


def _asking(sender: Sender, people: list[Person], keys: _QuestionKeys) -> SenderQuestion:
    return SenderQuestion(
        key=keys.sender(sender),
        name=sender.name,
        author_id=None if sender.author_id == sender.name else sender.author_id,
        messages=sender.messages,
        chats=sender.chats,
        formerly=sender.formerly.name if sender.formerly else None,
        maybe_blocked=sender.maybe_blocked,
        people=people,
        parts=[_asking(part, people, keys) for part in _parts(sender)],
    )


def _parts(sender: Sender) -> list[Sender]:
    return sender.by_chat() if sender.can_differ_by_chat else []


def _likeliest(sender: Sender, people: list[Person]) -> list[Person]:
    return sorted(people, key=sender.fit, reverse=True)


def _key(marks: object) -> str:
    return "q" + hashlib.sha256(ascii(marks).encode()).hexdigest()[:16]
