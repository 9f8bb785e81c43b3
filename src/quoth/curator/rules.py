"""What is proposed without a model: merges, promotions and splits."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from quoth.curator.catalogue import Catalogue
from quoth.curator.operations import Operation
from quoth.curator.similar import Pair, clients_of, is_diary, near_duplicates
from quoth.curator.subjects import parts_of
from quoth.model.notes import Note
from quoth.vault import fold
from quoth.vault.linting import MAX_LINES

GLOBAL, PROJECT = "scope/global", "scope/project"
# A rule cannot weigh its own case, so what it proposes is queued whatever the confidence.
_PLAUSIBLE = 0.7


def by_rules(catalogue: Catalogue) -> Iterator[Operation]:
    pairs = [pair for pair in near_duplicates(catalogue) if not _are_set_apart(catalogue, pair)]
    for group in _groups(filter(_is_at_two_clients, pairs)):
        yield _promotion(catalogue, _best_first(catalogue, *group))
    for first, second, likeness in pairs:
        if clients_of(first) == clients_of(second):
            why = f"The two notes share {likeness:.0%} of their words."
            yield Operation(
                name="merge", notes=_best_first(catalogue, first, second), rationale=why, confidence=likeness
            )
    for note in catalogue.knowledge():
        if PROJECT in note.tags and len(clients_of(note)) > 1:
            yield _promotion(catalogue, [note])
        elif note.lines > MAX_LINES and not is_diary(note) and (parts := parts_of(note)):
            named = [replace(part, title=_free_title(catalogue, part.title, note)) for part in parts]
            why = f"It has {note.lines:,} lines, on {len(parts)} subjects that share few words."
            yield Operation(name="split", notes=[note], parts=named, rationale=why, confidence=_PLAUSIBLE)


def _groups(pairs: Iterable[Pair]) -> Iterator[list[Note]]:
    """A note with all that are like it. No note is in two groups."""
    groups: dict[str, dict[str, Note]] = {}
    for first, second, _ in pairs:
        groups.setdefault(first.path, {first.path: first})[second.path] = second
    taken: set[str] = set()
    for group in sorted(groups.values(), key=len, reverse=True):
        if taken.isdisjoint(group):
            taken.update(group)
            yield [*group.values()]


def _is_at_two_clients(pair: Pair) -> bool:
    first, second = clients_of(pair.first), clients_of(pair.second)
    return bool(first and second) and first != second and PROJECT in pair.first.tags and PROJECT in pair.second.tags


def _are_set_apart(catalogue: Catalogue, pair: Pair) -> bool:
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
    taker = [note for note in notes if fold(note.title) == fold(title)]
    return Operation(
        name="promote",
        notes=[*taker[:1], *(note for note in notes if note not in taker[:1])],
        title=title[:1].upper() + title[1:] if is_free and not taker else "",
        tags=[GLOBAL],
        rationale=f"This project fact is recorded for {len(clients)} clients: {', '.join(clients)}.",
        confidence=_PLAUSIBLE,
    )


def _free_title(catalogue: Catalogue, heading: str, note: Note) -> str:
    return f"{heading} ({note.title})" if catalogue.resolver.candidates(heading) else heading
