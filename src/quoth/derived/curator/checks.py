"""The checks that every operation passes, whoever asks for it. Each raises Discarded with its reason."""

import re
from collections.abc import Collection, Iterator

from quoth.core.notes import EDGES, TYPES
from quoth.derived.curator.operations import Catalogue, Discarded, NoteHeading, Operation, PlannedChange, Unfit
from quoth.notes.graph.terms import terms_in
from quoth.notes.vault.contract import enforce, safe_title, type_link
from quoth.notes.vault.markdown import fold_name, links_in, scan
from quoth.text.secrets import find_secret

_WIKILINK = re.compile(r"\[\[[^\[\]\n]+\]\]")
_PLACEHOLDER = re.compile(r"\[masked [a-z ]+\]")
_SAME_TEXT = 0.6
_LEAST_TERMS = 4
# The fewest and the most notes that an operation acts on.
_NOTES = {"create": (0, 0), "merge": (2, 20), "promote": (1, 1000), "no_change": (0, 1000)}


def check_form(operation: Operation) -> None:
    if not operation.rationale.strip():
        raise Discarded("It lacks a rationale.")
    if operation.confidence is not None and not 0 <= operation.confidence <= 1:
        raise Discarded("It lacks a confidence between 0 and 1.")
    for text in _texts(operation):
        if kind := find_secret(text) or (_PLACEHOLDER.search(text) and "masked"):
            raise Unfit(f"It holds a secret ({kind}).")
    fewest, most = _NOTES.get(operation.name, (1, 1))
    if not fewest <= len(operation.notes) <= most:
        needed = "one note" if most == 1 else f"{fewest} to {most} notes"
        raise Discarded(f"To {operation.name} takes {needed}, and it names {len(operation.notes)}.")
    if operation.name == "create" and not operation.text.strip():
        raise Discarded("It lacks a text for the new note.")
    if any(not new.type for new in _new_notes(operation)):
        raise Discarded(f"It lacks a type: one of {', '.join(TYPES)}.")
    for heading in (operation, *operation.parts):
        if heading.type and type_link(heading.type).strip("[]") not in TYPES:
            raise Discarded(f"It lacks a type: {heading.type!r} is not one of {', '.join(TYPES)}.")


def check_links(operation: Operation, catalogue: Catalogue, promised: Collection[str]) -> set[str]:
    """Check that links lead to notes. Returns those that lead to proposed ones, or to the folded titles `promised`."""
    written = scan(operation.text)[0] + links_in("\n".join(each.summary for each in (operation, *operation.parts)))
    # A link that its notes have already is not its doing.
    held = {link.target for note in operation.notes for link in note.links}
    wanted = [link.target for link in written if link.target and link.target not in held]
    for field, targets in operation.links.items():
        if field not in EDGES:
            raise Discarded(f"It uses the unknown field {field!r} for a link. They are: {', '.join(EDGES)}.")
        for target in targets:
            if not _WIKILINK.fullmatch(target) or not (links := links_in(target)):
                raise Discarded(f"It uses the bare word {target!r} for a link, and not a [[link]].")
            wanted.append(links[0].target)
    source = operation.notes[0].path if operation.notes else ""
    own = {fold_name(each.title) for each in (operation, *operation.parts) if each.title}
    missing = [each for each in wanted if not catalogue.resolver.resolve(each, source) and fold_name(each) not in own]
    if unknown := [each for each in missing if fold_name(each) not in promised]:
        raise Discarded(f"It links to [[{unknown[0]}]], which is outside its evidence: there is no such note.")
    proposed = [each for each in wanted if catalogue.is_only_proposed(catalogue.resolver.resolve(each, source) or "")]
    return set(map(fold_name, [*missing, *proposed]))


def check_tombstones(operation: Operation, catalogue: Catalogue) -> None:
    """Check that it does not recreate an archived note."""
    own = {fold_name(note.title) for note in operation.notes}
    titles = [safe_title(each.title) for each in (operation, *operation.parts) if each.title]
    names = {_name(title) for title in titles if fold_name(title) not in own}
    said = terms_in(operation.text) if len(operation.notes) < 2 and not operation.replaces else set()
    for gone in catalogue.archived if names or said else ():
        held = terms_in(gone.body) if len(said) >= _LEAST_TERMS else set()
        same_text = held and len(said & held) >= _SAME_TEXT * len(said | held)
        if same_text or not names.isdisjoint(map(_name, (gone.title, *gone.aliases))):
            raise Unfit(f"It recreates {gone.title!r}, which was archived. `quoth note restore` brings that back.")


def check_contract(planned: PlannedChange) -> None:
    for old, new in planned.pairs:
        enforce(old, new, "")


def _name(title: str) -> frozenset[str]:
    """A key that is the same for titles that differ only in order, case or endings."""
    return frozenset(terms_in(title) or [fold_name(title)])


def _new_notes(operation: Operation) -> list[NoteHeading]:
    return [operation] if operation.name == "create" else [*operation.parts] if operation.name == "split" else []


def _texts(operation: Operation) -> Iterator[str]:
    """All that it would write. The passage to replace is left out, so that a secret can be taken out of a note."""
    yield from (operation.rationale, operation.text)
    for each in (operation, *operation.parts):
        yield from (each.title, each.summary, *each.tags, *(link for links in each.links.values() for link in links))
