"""The owner's preferences."""

from datetime import datetime

from pydantic import Field

from quoth.agent import AgentMemory
from quoth.model.profile import Action, Category, Label, Learned, Outcome
from quoth.web.api.operation import Input, Operation, Output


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


class ReinforcePreference(Sighting):
    source: Learned = "behavioural"


class UpdatePreference(Sighting):
    value: str
    category: Category | None = None


class MergePreferences(WhichPreference):
    others: list[str] = Field(min_length=1)
    value: str | None = None


class Evidence(Output):
    action: Action
    source: Learned
    time: datetime
    filed_by: str
    conversation_ref: str | None
    message_ref: str | None


class Preference(Output):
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
    evidence: list[Evidence]


class Profile(Output):
    fields: dict[str, str]
    preferences: list[Preference]


class PreferenceChange(Output):
    outcome: Outcome
    preference: Preference
    previous_value: str | None
    similar: list[str]
    """The keys of other preferences that say nearly the same."""


class Point(Output):
    text: str
    message_ref: str | None


class Handoff(Output):
    """Where a conversation left the work."""

    ref: str
    project: str | None
    time: datetime
    settled: list[Point]
    unfinished: list[Point]
    unanswered: list[Point]
    discovered: list[Point]
    ending: list[Point]


def read(agent: AgentMemory, given: ReadProfile) -> Profile:
    """The profile fields that are set, and every preference, the most confident first."""
    return Profile.model_validate(agent.profile.read(**given.arguments()))


def add(agent: AgentMemory, given: AddPreference) -> PreferenceChange:
    """Save a preference. The same again reinforces it; other words under a key in use are refused."""
    return PreferenceChange.model_validate(agent.profile.add(**given.arguments()))


def reinforce(agent: AgentMemory, given: ReinforcePreference) -> PreferenceChange:
    """It was seen or stated again. A message counts once."""
    return PreferenceChange.model_validate(agent.profile.reinforce(**given.arguments()))


def update(agent: AgentMemory, given: UpdatePreference) -> PreferenceChange:
    """Change the value, and the category if one is given."""
    return PreferenceChange.model_validate(agent.profile.update(**given.arguments()))


def contradict(agent: AgentMemory, given: Sighting) -> PreferenceChange:
    """The owner overruled it, which lowers its confidence."""
    return PreferenceChange.model_validate(agent.profile.contradict(**given.arguments()))


def merge(agent: AgentMemory, given: MergePreferences) -> PreferenceChange:
    """Take the others, with their evidence, into `key`."""
    return PreferenceChange.model_validate(agent.profile.merge(given.key, *given.others, value=given.value))


def forget(agent: AgentMemory, given: WhichPreference) -> PreferenceChange:
    """Delete a preference and its evidence. The messages that it cited stay."""
    return PreferenceChange.model_validate(agent.profile.forget(given.key))


OPERATIONS = [
    Operation(f"/profile/{run.__name__}", run) for run in (read, add, reinforce, update, contradict, merge, forget)
]
