"""The owner's preferences."""

from datetime import datetime

from pydantic import Field

from quoth.agent import AgentMemory
from quoth.core.profile import Action, Category, Label, Learned, Outcome, Scope
from quoth.web.api.operation import ApiOperation, Input, Output


class ReadProfile(Input):
    evidence: bool = True


class WhichPreference(Input):
    key: str
    """Short and stable, such as reply-length."""


class Sighting(WhichPreference):
    source: Learned = "explicit"
    """Stated, or only observed."""
    evidence: list[str] = Field([])
    """Refs of messages, or refs or ids of conversations."""
    project: str | None = None


class AddPreference(Sighting):
    value: str
    category: Category
    scope: Scope | None = None
    """`project` if it holds only in `project`. By default only if its words say so."""


class ReinforcePreference(Sighting):
    source: Learned = "behavioural"


class UpdatePreference(Sighting):
    value: str
    category: Category | None = None
    scope: Scope | None = None


class MergePreferences(WhichPreference):
    others: list[str] = Field(min_length=1)
    value: str | None = None


class ApiEvidence(Output):
    action: Action
    source: Learned
    time: datetime
    filed_by: str
    conversation_ref: str | None
    message_ref: str | None
    quote: str | None
    """The sentence of that message."""


class ApiPreference(Output):
    key: str
    category: Category
    value: str
    source: Learned
    confidence: float
    label: Label
    sightings: int
    waiting: bool
    """Seen once and never stated, so it does not count yet."""
    first_seen: datetime
    last_seen: datetime
    evidence: list[ApiEvidence]
    project: str | None
    """The only project in which it holds."""
    conflicts_with: list[str]
    """The keys of the preferences that ask for the opposite."""


class ApiProfile(Output):
    fields: dict[str, str]
    preferences: list[ApiPreference]


class ApiPreferenceChange(Output):
    outcome: Outcome
    preference: ApiPreference
    previous_value: str | None
    similar: list[str]
    """The keys of other preferences that say nearly the same."""


class ApiPoint(Output):
    text: str
    message_ref: str | None


class ApiHandoff(Output):
    """Where a conversation left the work."""

    ref: str
    project: str | None
    time: datetime
    settled: list[ApiPoint]
    unfinished: list[ApiPoint]
    unanswered: list[ApiPoint]
    discovered: list[ApiPoint]
    ending: list[ApiPoint]
    goal: list[ApiPoint]
    branch: list[ApiPoint]
    done: list[ApiPoint]
    changed: list[ApiPoint]


def read(agent: AgentMemory, given: ReadProfile) -> ApiProfile:
    """The profile fields that are set, and every preference, the most confident first."""
    return ApiProfile.model_validate(agent.profile.read(**given.arguments()))


def add(agent: AgentMemory, given: AddPreference) -> ApiPreferenceChange:
    """Save a preference. The same again reinforces it; other words under a key in use are refused."""
    return ApiPreferenceChange.model_validate(agent.profile.add(**given.arguments()))


def reinforce(agent: AgentMemory, given: ReinforcePreference) -> ApiPreferenceChange:
    """It was seen or stated again. A message counts once."""
    return ApiPreferenceChange.model_validate(agent.profile.reinforce(**given.arguments()))


def update(agent: AgentMemory, given: UpdatePreference) -> ApiPreferenceChange:
    """Change the value, and the category if one is given."""
    return ApiPreferenceChange.model_validate(agent.profile.update(**given.arguments()))


def contradict(agent: AgentMemory, given: Sighting) -> ApiPreferenceChange:
    """The owner overruled it, which lowers its confidence."""
    return ApiPreferenceChange.model_validate(agent.profile.contradict(**given.arguments()))


def merge(agent: AgentMemory, given: MergePreferences) -> ApiPreferenceChange:
    """Take the others, with their evidence, into `key`."""
    return ApiPreferenceChange.model_validate(agent.profile.merge(given.key, *given.others, value=given.value))


def forget(agent: AgentMemory, given: WhichPreference) -> ApiPreferenceChange:
    """Delete a preference and its evidence. The messages that it cited stay."""
    return ApiPreferenceChange.model_validate(agent.profile.forget(given.key))


OPERATIONS = [
    ApiOperation(f"/profile/{run.__name__}", run, only_reads=run is read)
    for run in (read, add, reinforce, update, contradict, merge, forget)
]
