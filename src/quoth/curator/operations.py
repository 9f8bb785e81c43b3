"""An operation as a rule, a model or an agent asks for it, before anything is checked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from quoth.model.errors import InvalidInput
from quoth.model.notes import Note


class Discarded(InvalidInput):
    """An operation that fails a check. The message is the reason."""


@dataclass(frozen=True, kw_only=True)
class Heading:
    """What describes a note. On one that exists, an empty value leaves things as they are, and lists are added to."""

    title: str = ""
    summary: str = ""
    type: str = ""
    tags: Sequence[str] = ()
    links: Mapping[str, Sequence[str]] = field(default_factory=dict)
    cites: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class Part(Heading):
    """A note to be split off. `sections` are the headings, or the first words of the paragraphs, that move to it."""

    sections: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class Operation(Heading):
    """`notes` are those that it acts on. In a merge or a promotion, the first takes in the others.

    `sources` are other notes that it draws on.
    """

    name: str
    notes: Sequence[Note] = ()
    sources: Sequence[Note] = ()
    text: str = ""
    replaces: str = ""
    parts: Sequence[Part] = ()
    rationale: str
    confidence: float

    @property
    def titles(self) -> tuple[str, ...]:
        named = [*(note.title for note in self.notes), self.title, *(part.title for part in self.parts)]
        return tuple(dict.fromkeys(filter(None, named)))
