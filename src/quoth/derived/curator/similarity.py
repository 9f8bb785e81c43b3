"""Notes that say nearly the same, found without comparing every pair."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import NamedTuple
from zlib import crc32

from quoth.core.notes import Note
from quoth.derived.curator.operations import Catalogue
from quoth.notes.graph.terms import terms_in
from quoth.notes.vault.citations import without_sources
from quoth.notes.vault.markdown import fold_name
from quoth.notes.vault.parser import texts
from quoth.text.sentences import split_sentences
from quoth.text.terms import words

_NEGATION = re.compile(
    r"(?i)\b(?:not?|never|none|nor|cannot|without|nicht|nie|kein\w*|pas|jamais|non|nunca|não|niet|не)\b|n['’]t\b|[不没]|ない"
)
_COUNT = re.compile(
    r"\d.*|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|twice|hundred|thousand"
    r"|(?:twen|thir|four?|for|fif|six|seven|eigh|nine)(?:teen|ty)"
)
# The share of the shorter sentence's words that the other has too.
_LEAST_ALIKE_SENTENCES = 0.5


_LEAST_TERMS = 5
_LEAST_ALIKE = 0.6
_LOOSELY_ALIKE = 0.25
# Where the titles have no word in common.
_LEAST_ALIKE_BY_TEXT_ALONE = 0.7
# A line in this many different texts comes from a template, even if the vault no longer has that.
_BOILERPLATE = 4
# Min-hashing: two notes that are _LEAST_ALIKE agree in some band 99 times in 100.
_BANDS, _ROWS = 32, 4
_CROWDED = 8
_DATE = re.compile(r"(?<!\d)(?:(?:19|20)\d\d(?:[-._ /]?(?:[01]\d|W\d\d?|Q[1-4]))|\d\d?[-./]\d\d?[-./]\d{2,4})", re.I)
_DAY = re.compile(r"\b[^\W\d]{3,9}\.? \d\d?(?:\w\w)?,? \d{4}\b|\b\d\d?(?:\w\w|\.)? [^\W\d]{3,9}\.?,? \d{4}\b|\d{4}年")
_DIARY = frozenset({"daily", "daily notes", "dailies", "diary", "journal", "journals", "weekly"})
_NOT_PROSE = re.compile(r"#{1,6} |!\[\[[^\]]*\]\]$")
_FIELD = re.compile(r"[-*> ]*+([^:\n]{1,40}?)[*_]*+::? +(\S.*)")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_COPY = re.compile(r" (?:\(?\d\)?|copy)$")
# Properties in which two notes on one thing may well differ.
_INCIDENTAL = re.compile(r"summary|description|title|ref|id|uid|type|status|date.*|created.*|modified.*|updated.*")


class SimilarPair(NamedTuple):
    first: Note
    second: Note
    likeness: float


@dataclass
class _NoteText:
    note: Note
    lines: Sequence[str]
    terms: set[str]
    title: set[str]


def is_dated(name: str) -> bool:
    return bool(_DATE.search(name) or _DAY.search(name))


def is_diary(note: Note) -> bool:
    """A record of a day or an event, which stays what it is however much it is like another."""
    return is_dated(note.title) or not _DIARY.isdisjoint([*fold_name(note.path).split("/")[:-1], *note.tags])


def clients_of(note: Note) -> set[str]:
    return {tag.split("/")[1] for tag in note.tags if tag.startswith("client/")}


def near_duplicates(catalogue: Catalogue) -> list[SimilarPair]:
    """Pairs of notes, the most alike first. A client's name is ignored, so that one fact at two clients is found."""
    candidates = _texts(catalogue)
    pairs = (_compared(candidates[a], candidates[b]) for a, b in _sharing_a_band(candidates))
    return sorted(filter(None, pairs), key=lambda pair: (-pair.likeness, pair.first.path, pair.second.path))


def are_alike(first: Note, second: Note) -> bool:
    """A loose test, as a second opinion on a merge that a model asks for."""
    a, b = (_text(note, _prose_lines(note)) for note in (first, second))
    if is_diary(first) or is_diary(second) or clients_of(first) != clients_of(second):
        return False
    return len(a.terms & b.terms) > _LOOSELY_ALIKE * len(a.terms | b.terms) and not _are_about_different_things(a, b)


def _text(note: Note, lines: Sequence[str]) -> _NoteText:
    clients = _client_terms(note)
    terms = terms_in("\n".join(lines) if note.body.strip() else note.summary or "")
    return _NoteText(note, lines, terms - clients, terms_in(_COPY.sub("", fold_name(note.title))) - clients)


def _client_terms(note: Note) -> set[str]:
    return terms_in(" ".join(clients_of(note)).replace("-", " "))


def _texts(catalogue: Catalogue) -> list[_NoteText]:
    bodies = {path: _prose_lines(note) for path, note in catalogue.notes.items()}
    spread = Counter(line for lines in set(bodies.values()) for line in set(lines))
    template = {line for path, lines in bodies.items() if catalogue.listing.is_template(path) for line in lines}
    found = []
    for note in catalogue.knowledge():
        if not is_diary(note):
            own = [line for line in bodies[note.path] if spread[line] < _BOILERPLATE and line not in template]
            found.append(_text(note, own))
    return [text for text in found if len(text.terms) >= _LEAST_TERMS]


def _prose_lines(note: Note) -> tuple[str, ...]:
    lines = map(str.strip, fold_name(without_sources(note.body)).splitlines())
    return tuple(line for line in lines if line and not _NOT_PROSE.match(line))


def _sharing_a_band(candidates: Sequence[_NoteText]) -> Iterator[tuple[int, int]]:
    import numpy as np

    scales, shifts = np.random.default_rng(0).integers(0, 2**63, (2, _BANDS * _ROWS, 1), dtype=np.uint64)
    bands = np.empty((len(candidates), _BANDS), np.uint64)
    for at, text in enumerate(candidates):
        hashes = np.array([crc32(term.encode("utf-8", "replace")) for term in text.terms], np.uint64)
        bands[at] = ((2 * scales + 1) * hashes + shifts).min(axis=1).reshape(_BANDS, _ROWS).sum(axis=1)
    pairs: set[tuple[int, int]] = set()
    for band in bands.T:
        buckets = defaultdict(list)
        for at, value in enumerate(band.tolist()):
            buckets[value].append(at)
        for bucket in buckets.values():
            pairs.update(pairwise(bucket) if len(bucket) > _CROWDED else combinations(bucket, 2))
    yield from pairs


def _compared(a: _NoteText, b: _NoteText) -> SimilarPair | None:
    shared = a.terms & b.terms
    likeness = len(shared) / (len(a.terms) + len(b.terms) - len(shared))
    if likeness < (_LEAST_ALIKE if a.title & b.title else _LEAST_ALIKE_BY_TEXT_ALONE):
        return None
    # Text that is about neither title is a form that nobody filled in.
    if not (a.title == b.title or (a.title | b.title) & shared or (a.note.summary and a.title & b.title)):
        return None
    return None if _are_about_different_things(a, b) else SimilarPair(a.note, b.note, round(likeness, 2))


def _are_about_different_things(a: _NoteText, b: _NoteText) -> bool:
    """One form filled in twice: each names its own subject, has its own numbers or values, or denies the other."""
    numbers = [set(_NUMBER.findall(" ".join([text.note.title, *text.lines]))) for text in (a, b)]
    fields = _fields(a), _fields(b)
    return bool(
        (a.title - b.title - b.terms and b.title - a.title - a.terms)
        or (numbers[0] - numbers[1] and numbers[1] - numbers[0])
        or any(_differ(value, fields[1].get(name, value)) for name, value in fields[0].items())
        or _contradict(a.note.body, b.note.body, _client_terms(a.note) | _client_terms(b.note))
    )


def _fields(text: _NoteText) -> dict[str, set[str]]:
    written = {found[1]: found[2] for line in text.lines if (found := _FIELD.match(line))}
    for key, value in text.note.properties.items():
        if not isinstance(value, list) and not _INCIDENTAL.fullmatch(fold_name(key)) and key not in ("tags", "aliases"):
            written[key] = " ".join(texts(value))
    clients = _client_terms(text.note)
    return {name: terms_in(value) - clients for name, value in written.items()}


def _differ(a: set[str], b: set[str]) -> bool:
    return bool(a - b and b - a) and len(a & b) < _LEAST_ALIKE * len(a | b)


class _ComparedSentence(NamedTuple):
    terms: set[str]
    # Its names and numbers.
    particulars: set[str]
    is_denial: bool


def _contradict(first: str, second: str, ignored: Set[str]) -> bool:
    """Whether a sentence of one text stands in the other with another name or number, or denied."""
    a, b = (set(split_sentences(without_sources(text).replace("; ", ";\n"))) for text in (first, second))
    ours, theirs = ([_compared_sentence(sentence, ignored) for sentence in sorted(own)] for own in (a - b, b - a))
    return any(
        _sentences_contradict(each, max(theirs, key=lambda other: len(each.terms & other.terms)))
        for each in ours
        if theirs
    )


def _compared_sentence(text: str, ignored: Set[str]) -> _ComparedSentence:
    particulars = " ".join(word for word in words(text) if word[0].isupper() or _COUNT.fullmatch(word))
    return _ComparedSentence(terms_in(text) - ignored, terms_in(particulars) - ignored, bool(_NEGATION.search(text)))


def _sentences_contradict(a: _ComparedSentence, b: _ComparedSentence) -> bool:
    shared = len(a.terms & b.terms)
    if not shared or shared < _LEAST_ALIKE_SENTENCES * min(len(a.terms), len(b.terms)):
        return False
    return a.is_denial != b.is_denial or bool(a.particulars - b.terms and b.particulars - a.terms)
