"""What is known of the owner: preferences, profile fields and hand-offs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, get_args

from quoth.core.turns import Role

Category = Literal["communication", "scheduling", "decision", "workflow", "content", "interaction"]
Learned = Literal["explicit", "behavioural"]
Label = Literal["strong", "moderate", "fading", "weak"]
Action = Literal["add", "reinforce", "update", "contradict"]
Outcome = Literal["saved", "waiting", "reinforced", "changed", "contradicted", "merged", "forgotten", "unchanged"]
FieldName = Literal["given_name", "timezone", "locale", "role", "expertise"]
Section = Literal["settled", "unfinished", "unanswered", "discovered", "ending"]

CATEGORIES: tuple[Category, ...] = get_args(Category)
FIELDS: tuple[FieldName, ...] = get_args(FieldName)
SECTIONS: tuple[Section, ...] = get_args(Section)
HANDOFF_LETTER = "f"


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """One time that a preference was stated, seen or overruled."""

    action: Action
    source: Learned
    time: datetime
    filed_by: str
    # None where it is not known, in the trash or erased.
    conversation_ref: str | None
    message_ref: str | None


@dataclass(frozen=True, kw_only=True)
class Preference:
    """How the owner likes something done. Confidence and label are those of the time of reading."""

    key: str
    category: Category
    value: str
    source: Learned
    confidence: float
    label: Label
    sightings: int
    # Seen once and never stated, so it does not count yet.
    waiting: bool
    # Stated in the last few days, and not overruled since.
    fresh: bool
    first_seen: datetime
    last_seen: datetime
    evidence: tuple[Evidence, ...]


@dataclass(frozen=True, kw_only=True)
class Portrait:
    """The profile fields that are set, and every preference, the most confident first."""

    fields: Mapping[FieldName, str] = field(hash=False)
    preferences: tuple[Preference, ...]


@dataclass(frozen=True, kw_only=True)
class PreferenceChange:
    """What a change did."""

    outcome: Outcome
    # As it is now; after forgetting, as it was.
    preference: Preference
    previous_value: str | None = None
    # The keys that a merge took in, and those of other preferences that say nearly the same.
    merged: tuple[str, ...] = ()
    similar: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Point:
    """One line of a hand-off. An automatic one quotes a message."""

    text: str
    message_ref: str | None = None
    role: Role | None = None


@dataclass(frozen=True, kw_only=True)
class Handoff:
    """Where a conversation left the work."""

    ref: str
    project: str | None
    conversation_ref: str | None
    # When it was written; for an automatic one, the time of the last message.
    time: datetime
    # Built by rules from the messages, with no model.
    automatic: bool
    filed_by: str
    settled: tuple[Point, ...]
    unfinished: tuple[Point, ...]
    unanswered: tuple[Point, ...]
    discovered: tuple[Point, ...]
    # The last request and the start of its answer. Only an automatic one has them.
    ending: tuple[Point, ...]
