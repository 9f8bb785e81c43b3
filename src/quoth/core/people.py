"""The page of a person: all that one space knows of them."""

from dataclasses import dataclass
from datetime import datetime

from quoth.core.hits import Hit
from quoth.core.records import Handle, Person
from quoth.core.review import ConfirmedLink, MemberPreference, Task


@dataclass(frozen=True, kw_only=True)
class Participation:
    """One person's part in one conversation.

    Attributes:
        conversation_ref, title, source: Those of the conversation.
        start, end: The times of their first and last messages in it.
        messages: How many they wrote.
    """

    conversation_ref: str
    title: str
    source: str
    start: datetime | None
    end: datetime | None
    messages: int


@dataclass(frozen=True, kw_only=True)
class PersonPage:
    """What is known of someone. Each fact has its `evidence`, with the time at which it was said.

    Attributes:
        name: Their name.
        person: The confirmed person. None for senders that only share a name, and so may be several people.
        handles: The senders whose messages the page is made from.
        unlinked: Other senders of that name, which are linked to nobody and are left out.
        talks: Where and when they wrote, the latest first.
        links: The accepted relationships and mentions, the latest first.
        preferences: The accepted preferences, the latest first.
        promised: The open tasks that are theirs to do.
        owed: The owner's open tasks that were promised to them, or name them.
        quotes: The messages in which they say most about themselves, the latest first. `passage` is the sentence.
    """

    name: str
    person: Person | None
    handles: tuple[Handle, ...]
    unlinked: tuple[Handle, ...]
    talks: tuple[Participation, ...]
    links: tuple[ConfirmedLink, ...]
    preferences: tuple[MemberPreference, ...]
    promised: tuple[Task, ...]
    owed: tuple[Task, ...]
    quotes: tuple[Hit, ...]
