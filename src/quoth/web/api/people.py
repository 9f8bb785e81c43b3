"""A person's page, as a search returns it."""

from datetime import date, datetime

from quoth.web.api.operation import Output


class ApiTestimony(Output):
    """The words that a fact rests on."""

    message_ref: str
    quote: str
    author: str | None
    time: datetime | None


class ApiParticipation(Output):
    conversation_ref: str
    title: str
    source: str
    start: datetime | None
    end: datetime | None
    messages: int


class ApiLink(Output):
    """A relationship, or a mention, whose subject is the conversation."""

    subject: str
    relation: str
    object: str
    evidence: ApiTestimony


class ApiMemberPreference(Output):
    value: str
    evidence: ApiTestimony


class ApiTask(Output):
    ref: str
    text: str
    due: str | None
    due_date: date | None
    evidence: ApiTestimony


class ApiPerson(Output):
    ref: str
    owner: bool


class ApiPersonPage(Output):
    name: str
    person: ApiPerson | None
    """The confirmed person. Without one, the page is of senders that only share a name."""
    talks: list[ApiParticipation]
    links: list[ApiLink]
    preferences: list[ApiMemberPreference]
    promised: list[ApiTask]
    """The open tasks that are theirs to do."""
    owed: list[ApiTask]
    """The owner's open tasks that were promised to them, or name them."""
