"""Where the work in a checkout stands, as a new conversation is told."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from quoth.core.profile import Section
from quoth.core.work import Excerpt

# The texts of a hand-off's points, masked.
PointTexts = Mapping[Section, Sequence[str]]


class PastSession(NamedTuple):
    """The last session of an earlier conversation."""

    ref: str
    # None where Quoth made one up, which only repeats the source, the project and the day.
    title: str | None
    end: datetime | None
    points: PointTexts


class StandingRule(NamedTuple):
    """A correction of the owner's that holds beyond its task."""

    text: str
    ref: str
    time: datetime | None


class CompactedWork(NamedTuple):
    """What a conversation needs again after its host has replaced its context with a summary."""

    ref: str
    points: PointTexts
    plan: Excerpt | None
    corrections: Sequence[Excerpt]
