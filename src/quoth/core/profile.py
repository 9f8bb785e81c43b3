"""What is known of the owner: preferences, profile fields and hand-offs."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal, get_args

from quoth.core.names import folded
from quoth.core.turns import Role

Category = Literal["communication", "scheduling", "decision", "workflow", "content", "interaction"]
Learned = Literal["explicit", "behavioural"]
Scope = Literal["global", "project"]
Label = Literal["strong", "moderate", "fading", "weak"]
Action = Literal["add", "reinforce", "update", "contradict"]
Outcome = Literal["saved", "waiting", "reinforced", "changed", "contradicted", "merged", "forgotten", "unchanged"]
FieldName = Literal["given_name", "timezone", "locale", "role", "expertise"]
Section = Literal["goal", "branch", "done", "changed", "settled", "unfinished", "unanswered", "discovered", "ending"]

CATEGORIES: tuple[Category, ...] = get_args(Category)
FIELDS: tuple[FieldName, ...] = get_args(FieldName)
SECTIONS: tuple[Section, ...] = get_args(Section)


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
    # The sentence of that message, with secrets masked.
    quote: str | None = None


@dataclass(frozen=True, kw_only=True)
class Preference:
    """How the owner likes something done.

    Attributes:
        key: Its short name, such as `reply-length`.
        category: `communication`, `scheduling`, `decision`, `workflow`, `content` or `interaction`.
        value: The preference in words.
        source: `explicit` if the owner stated it, `behavioural` if it was only observed.
        confidence: From 0 to 1, at the time of reading. It fades while the preference is not seen.
        label: The confidence in a word: `strong`, `moderate`, `fading` or `weak`.
        sightings: How many times it was stated or observed.
        waiting: Whether it was observed once and never stated, so that it does not count yet.
        fresh: Whether it was stated in the last seven days, and not overruled since.
        first_seen, last_seen: When it was first and last stated or observed.
        evidence: Each time that it was stated, observed, updated or overruled, with the refs that were cited and
            the message's sentence as `quote`.
        project: The only project in which it holds. None if it holds everywhere.
        confirmed: Whether the owner lately accepted it in review, so that it counts however old its message is.
        conflicts_with: The keys of the preferences that ask for the opposite, the newest first.
    """

    key: str
    category: Category
    value: str
    source: Learned
    confidence: float
    label: Label
    sightings: int
    waiting: bool
    fresh: bool
    first_seen: datetime
    last_seen: datetime
    evidence: tuple[Evidence, ...]
    project: str | None = None
    confirmed: bool = False
    conflicts_with: tuple[str, ...] = ()

    @property
    def rests_on_review(self) -> bool:
        """Whether it counts for being confirmed, though its message is so old that its confidence has faded."""
        return self.confirmed and self.label in ("fading", "weak")


@dataclass(frozen=True, kw_only=True)
class Portrait:
    """All that is known of the owner.

    Attributes:
        fields: The profile fields that are set, by name.
        preferences: Every preference, the most confident first, and those that are waiting last.
    """

    fields: Mapping[FieldName, str] = field(hash=False)
    preferences: tuple[Preference, ...]

    def in_project(self, project: str | None) -> "Portrait":
        """Keep only the preferences that hold in a project.

        Args:
            project: The project's name. With None, only those that hold everywhere are kept.

        Returns:
            The portrait with those preferences, and the conflicts among them.
        """
        kept = [each for each in self.preferences if not each.project or folded(each.project) == folded(project or "")]
        keys = {each.key for each in kept}
        held = (replace(each, conflicts_with=tuple(filter(keys.__contains__, each.conflicts_with))) for each in kept)
        return replace(self, preferences=tuple(held))


@dataclass(frozen=True, kw_only=True)
class PreferenceChange:
    """What a change to a preference did.

    Attributes:
        outcome: `saved`, `waiting`, `reinforced`, `changed`, `contradicted`, `merged`, `forgotten` or `unchanged`.
        preference: The preference as it is now; after `forget`, as it was.
        previous_value: Its value before, if that changed.
        merged: The keys that a merge took in.
        similar: The keys of other preferences that say nearly the same.
    """

    outcome: Outcome
    preference: Preference
    previous_value: str | None = None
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
    """Where a conversation left the work. Each point has its `text`, and in an automatic hand-off the `message_ref` and
    the `role` of the message that it quotes.

    Attributes:
        ref: The id that `read` opens.
        project, conversation_ref: The project and the conversation that it belongs to, as far as they are known.
        time: When it was written; for an automatic one, the time of the last message.
        automatic: Whether it was built by rules from the messages.
        filed_by: The name of the agent that wrote it.
        settled, unfinished, unanswered, discovered: What was decided, what is left to do, the open questions, and what
            was found out.
        ending: The last request and the start of its answer. Only an automatic one has them.
        goal, branch, done, changed: The opening request or plan, the git branch, the commits, pull requests and last
            reports of work, and the files changed. Only an automatic one of a coding conversation has them.
    """

    ref: str
    project: str | None
    conversation_ref: str | None
    time: datetime
    automatic: bool
    filed_by: str
    settled: tuple[Point, ...]
    unfinished: tuple[Point, ...]
    unanswered: tuple[Point, ...]
    discovered: tuple[Point, ...]
    ending: tuple[Point, ...]
    goal: tuple[Point, ...] = ()
    branch: tuple[Point, ...] = ()
    done: tuple[Point, ...] = ()
    changed: tuple[Point, ...] = ()
