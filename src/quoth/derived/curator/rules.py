"""What is proposed without a model: merges, promotions and splits."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import combinations

from quoth.core.notes import FACETS, TYPES, Note
from quoth.derived.curator.operations import Catalogue, Operation, SplitPart
from quoth.derived.curator.similarity import SimilarPair, clients_of, is_dated, is_diary, near_duplicates
from quoth.notes.graph.terms import terms_in
from quoth.notes.vault.lint import MAX_LINES
from quoth.notes.vault.markdown import MarkdownBlock, blocks, fold_name, section
from quoth.text.sentences import split_sentences

_SAME_SUBJECT = 0.2
_LEAST_LINES = 10
# More sections than this make a log or a glossary.
_MOST_SECTIONS = 40
_LEADING_TERMS = 10
_SUMMARY = 160
_NUMBERED = re.compile(r"(?:step|chapter|part)? ?\d+[.):]? ", re.IGNORECASE)


GLOBAL, PROJECT = "scope/global", "scope/project"


def by_rules(catalogue: Catalogue) -> Iterator[Operation]:
    """The promotions, merges and splits that the vault calls for."""
    pairs = [pair for pair in near_duplicates(catalogue) if not _are_set_apart(catalogue, pair)]
    for group in _groups(filter(_is_at_two_clients, pairs)):
        yield _promotion(catalogue, _best_first(catalogue, *group))
    for first, second, likeness in pairs:
        if clients_of(first) == clients_of(second):
            why = f"The two notes share {likeness:.0%} of their words."
            yield Operation(name="merge", notes=_best_first(catalogue, first, second), rationale=why)
    for note in catalogue.knowledge():
        if PROJECT in note.tags and len(clients_of(note)) > 1:
            yield _promotion(catalogue, [note])
        elif note.lines > MAX_LINES and not is_diary(note) and (parts := _parts_of(note)):
            named = [replace(part, title=_free_title(catalogue, part.title, note)) for part in parts]
            why = f"It has {note.lines:,} lines, on {len(parts)} subjects that share few words."
            yield Operation(name="split", notes=[note], parts=named, rationale=why)


def _groups(pairs: Iterable[SimilarPair]) -> Iterator[list[Note]]:
    """A note with all that are like it. No note is in two groups."""
    groups: dict[str, dict[str, Note]] = {}
    for first, second, _ in pairs:
        groups.setdefault(first.path, {first.path: first})[second.path] = second
    taken: set[str] = set()
    for group in sorted(groups.values(), key=len, reverse=True):
        if taken.isdisjoint(group):
            taken.update(group)
            yield [*group.values()]


def _is_at_two_clients(pair: SimilarPair) -> bool:
    first, second = clients_of(pair.first), clients_of(pair.second)
    return bool(first and second) and first != second and PROJECT in pair.first.tags and PROJECT in pair.second.tags


def _are_set_apart(catalogue: Catalogue, pair: SimilarPair) -> bool:
    """Someone has said that one replaces, contradicts or comes from the other."""
    return any(
        link.property in ("supersedes", "conflicts_with", "derivedFrom")
        and catalogue.resolver.resolve(link.target, source.path) == target.path
        for source, target in ((pair.first, pair.second), (pair.second, pair.first))
        for link in source.links
    )


def _best_first(catalogue: Catalogue, *notes: Note) -> list[Note]:
    """The one to keep: the most linked to, then the longest."""
    return sorted(notes, key=lambda n: (-len(catalogue.linking_to([n.path])), -len(n.body), len(n.path), n.path))


def _promotion(catalogue: Catalogue, notes: list[Note]) -> Operation:
    """The client tags stay, as a record of where it was seen, but a global note's title names no client."""
    clients = sorted(set[str]().union(*map(clients_of, notes)))
    names = "|".join(re.escape(client).replace(r"\-", "[- ]") for client in clients)
    title = re.sub(rf"(?:\b(?:at|for) )?\(?\b(?:{names})\b(?:'s)?\)?", " ", notes[0].title, flags=re.IGNORECASE)
    title = " ".join(title.split()).strip(" -–,")
    is_free = title and {*catalogue.resolver.candidates(title)} <= {note.path for note in notes[1:]}
    taker = [note for note in notes if fold_name(note.title) == fold_name(title)]
    return Operation(
        name="promote",
        notes=[*taker[:1], *(note for note in notes if note not in taker[:1])],
        title=title[:1].upper() + title[1:] if is_free and not taker else "",
        tags=[GLOBAL],
        rationale=f"This project fact is recorded for {len(clients)} clients: {', '.join(clients)}.",
    )


def _free_title(catalogue: Catalogue, heading: str, note: Note) -> str:
    return f"{heading} ({note.title})" if catalogue.resolver.candidates(heading) else heading


class _Subject:
    """Sections of an overlong note that share their words."""

    def __init__(self, body: list[MarkdownBlock]) -> None:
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


def _parts_of(note: Note) -> list[SplitPart]:
    """A part for each subject, or none if the note keeps to one."""
    sections = _sections(blocks(note.body))
    headings = [each.headings[0] for each in sections]
    in_order = sum(is_dated(heading) or bool(_NUMBERED.match(heading)) for heading in headings)
    if (
        len(sections) > _MOST_SECTIONS
        or 2 * in_order > len(sections)
        or len(set(map(fold_name, headings))) < len(headings)
    ):
        return []
    subjects = [subject for subject in _joined(sections) if subject.lines >= _LEAST_LINES]
    title = terms_in(note.title)
    if len(subjects) < 2 or all(title & dict(each.terms.most_common(_LEADING_TERMS)).keys() for each in subjects):
        return []
    return [_part(note, subject) for subject in subjects]


def _sections(outline: list[MarkdownBlock]) -> list[_Subject]:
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


def part_like(note: Note, title: str) -> SplitPart:
    """The section with this title, under the note's type and tags, completed where those fall short of the contract."""
    tags = [tag for tag in note.tags if "" not in tag.split("/")]
    if not any(tag.partition("/")[0] in FACETS for tag in tags if "/" in tag):
        tags.append("domain/" + ("-".join(re.findall(r"\w+", fold_name(title))) or "general"))
    return SplitPart(title=title, type=note.type if note.type in TYPES else "Unclassified", tags=tags, sections=[title])


def _part(note: Note, subject: _Subject) -> SplitPart:
    title = subject.headings[0]
    prose = (block.text for block in subject.blocks if not block.level and not block.has_code)
    opening = next(iter(split_sentences(next(prose, title).lstrip("-*> "))), title)
    summary = opening if len(opening) <= _SUMMARY else opening[:_SUMMARY].rsplit(" ", 1)[0] + "…"
    return replace(part_like(note, title), summary=summary, sections=subject.headings)
