"""The separate subjects of an overlong note, told by the words of its sections."""

import math
import re
from collections import Counter
from dataclasses import replace
from itertools import combinations

from quoth.curator.operations import Part
from quoth.curator.similar import is_dated
from quoth.graph.words import terms_in
from quoth.model.notes import FACETS, TYPES, Note
from quoth.vault import fold
from quoth.vault.outline import Block, blocks, section

_SAME_SUBJECT = 0.2
_LEAST_LINES = 10
# More sections than this make a log or a glossary.
_MOST_SECTIONS = 40
_LEADING_TERMS = 10
_SUMMARY = 160
_NUMBERED = re.compile(r"(?:step|chapter|part)? ?\d+[.):]? ", re.IGNORECASE)


class _Subject:
    def __init__(self, body: list[Block]) -> None:
        self.headings = [body[0].heading]
        self.blocks = body
        self.terms = Counter(term for block in body for line in block.text.splitlines() for term in terms_in(line))

    @property
    def lines(self) -> int:
        return sum(bool(line.strip()) for block in self.blocks for line in block.text.splitlines())

    def likeness(self, other: "_Subject") -> float:
        lengths = math.hypot(*self.terms.values()) * math.hypot(*other.terms.values())
        return sum(count * other.terms[term] for term, count in self.terms.items()) / (lengths or 1)

    def take_in(self, other: "_Subject") -> None:
        self.headings += other.headings
        self.blocks += other.blocks
        self.terms += other.terms


def parts_of(note: Note) -> list[Part]:
    """A part for each subject, or none if the note keeps to one."""
    sections = _sections(blocks(note.body))
    headings = [each.headings[0] for each in sections]
    in_order = sum(is_dated(heading) or bool(_NUMBERED.match(heading)) for heading in headings)
    if len(sections) > _MOST_SECTIONS or 2 * in_order > len(sections) or len(set(map(fold, headings))) < len(headings):
        return []
    subjects = [subject for subject in _joined(sections) if subject.lines >= _LEAST_LINES]
    title = terms_in(note.title)
    if len(subjects) < 2 or all(title & dict(each.terms.most_common(_LEADING_TERMS)).keys() for each in subjects):
        return []
    return [_part(note, subject) for subject in subjects]


def _sections(outline: list[Block]) -> list[_Subject]:
    """Under the highest level of heading that occurs more than once."""
    levels = Counter(block.level for block in outline if block.level)
    top = min((level for level, count in levels.items() if count > 1), default=None)
    starts = [at for at, block in enumerate(outline) if block.level == top]
    return [_Subject([outline[at] for at in section(outline, start)]) for start in starts]


def _joined(sections: list[_Subject]) -> list[_Subject]:
    leader = list(range(len(sections)))
    for a, b in combinations(range(len(sections)), 2):
        if sections[a].likeness(sections[b]) >= _SAME_SUBJECT:
            low, high = sorted((leader[a], leader[b]))
            leader = [low if each == high else each for each in leader]
    for at, first in enumerate(leader):
        if first != at:
            sections[first].take_in(sections[at])
    return [sections[first] for first in sorted(set(leader))]


def part_like(note: Note, title: str) -> Part:
    """The section with this title, under the note's type and tags, completed where those fall short of the contract."""
    tags = [tag for tag in note.tags if "" not in tag.split("/")]
    if not any(tag.partition("/")[0] in FACETS for tag in tags if "/" in tag):
        tags.append("domain/" + ("-".join(re.findall(r"\w+", fold(title))) or "general"))
    return Part(title=title, type=note.type if note.type in TYPES else "Unclassified", tags=tags, sections=[title])


def _part(note: Note, subject: _Subject) -> Part:
    title = subject.headings[0]
    prose = (block.text for block in subject.blocks if not block.level and not block.has_code)
    opening = re.split(r"(?<=[.!?])\s|\n", next(prose, title).lstrip("-*> "))[0].strip() or title
    summary = opening if len(opening) <= _SUMMARY else opening[:_SUMMARY].rsplit(" ", 1)[0] + "…"
    return replace(part_like(note, title), summary=summary, sections=subject.headings)
