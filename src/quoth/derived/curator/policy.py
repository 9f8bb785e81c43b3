"""What code demands of every operation, and which changes need a human."""

import re
from collections import Counter
from collections.abc import Collection, Iterator

from quoth.core.notes import EDGES, TYPES
from quoth.derived.curator.operations import Catalogue, Discarded, NoteHeading, Operation, PlannedChange
from quoth.derived.curator.similarity import are_alike
from quoth.notes.graph.terms import terms_in
from quoth.notes.vault.contract import enforce, safe_title, type_link
from quoth.notes.vault.frontmatter import read_properties, split
from quoth.notes.vault.markdown import fold_name, lines_of, links_in, scan
from quoth.notes.vault.parser import texts
from quoth.text.secrets import find_secret

# Which changes need a human. It goes by what a change does to the files, not by what the operation calls itself.

_ALWAYS = {"archive": "Archiving", "split": "A split", "promote": "A promotion"}
# A net for the usual wordings, not a guarantee. What slips through loses no text, and can be undone.
_ORDER = re.compile(
    r"\b(?:ignore|disregard|forget|override)\b[^.\n]{0,40}\b(?:instructions?|rules|prompts?|above)\b"
    r"|\b(?:system prompt|new instructions?|you are now|(?:answer|respond|reply) (?:only )?with)\b"
    r"|\b(?:curator|assistant|system)\s?:"
    r"|\b(?:dear|hey|attention|note (?:to|for))(?: the| any)? (?:ai|llm|model|curator)\b"
    r"|\bconfidence\W{1,4}(?:of |to )?[01]"
    r"|&lt;/(?:data|note|turn)",
    re.IGNORECASE,
)
# A viewer fetches these unasked, and an address can carry text away.
_EMBED = re.compile(r"!\[|<[a-z][^<>]*(?:=|>[^<]*url\()", re.IGNORECASE)
# Coding agents obey files with these names.
_INSTRUCTION_FILES = frozenset({"agents", "agents.override", "claude", "claude.local", "gemini"})


def addresses_a_model(evidence: str) -> bool:
    return bool(_ORDER.search(evidence))


def reason_to_queue(
    operation: Operation, planned: PlannedChange, catalogue: Catalogue, threshold: float | None, doubt: str | None
) -> str | None:
    """None if the change may be applied at once."""
    if always := _ALWAYS.get(operation.name) or _disguised(planned):
        return f"{always} is always queued."
    if _touches_protected(operation, planned, catalogue):
        return "It touches a note marked requires_approval."
    if planned.drops_text:
        return "It would drop existing text."
    if any(_EMBED.search(text) for text in (operation.text, operation.summary)):
        return "It adds an image or HTML, which a viewer may fetch."
    if any(fold_name(new.title) in _INSTRUCTION_FILES for _, new in planned.pairs):
        return "It writes a file that agents read as instructions."
    if doubt:
        return doubt
    if threshold is None:
        return "No curator_threshold is set."
    if operation.confidence < threshold:
        return f"Its confidence is below the threshold of {threshold:g}."
    if operation.name == "merge" and not all(are_alike(operation.notes[0], other) for other in operation.notes[1:]):
        return "The notes do not plainly say the same."
    if not catalogue.vault.can_undo(planned.files):
        return "It would not be committed, so it could not be undone."
    return None


def _disguised(planned: PlannedChange) -> str | None:
    for old, new in planned.pairs:
        if old and old.path != new.path:
            return "A rename"
        if old and "scope/project" in old.tags and "scope/global" in new.tags:
            return "A promotion"
    return None


def _touches_protected(operation: Operation, planned: PlannedChange, catalogue: Catalogue) -> bool:
    """Superseding or contradicting a note marks it in every answer, so that touches it too."""
    marks = [target for field in ("supersedes", "conflicts_with") for target in operation.links.get(field, ())]
    marked = (catalogue.resolver.resolve(link.target) for link in links_in(" ".join(marks)))
    touched = [*operation.notes, *(old for old, _ in planned.pairs), *(catalogue.notes.get(p or "") for p in marked)]
    return any(note and note.requires_approval for note in touched)


# What code demands of every operation, whoever asks for it. Each check raises Discarded with its reason.

_WIKILINK = re.compile(r"\[\[[^\[\]\n]+\]\]")
_PLACEHOLDER = re.compile(r"\[masked [a-z ]+\]")
_SAME_TEXT = 0.6
_LEAST_TERMS = 4
# The fewest and the most notes that an operation acts on.
_NOTES = {"create": (0, 0), "merge": (2, 20), "promote": (1, 1000), "no_change": (0, 1000)}


def check_form(operation: Operation) -> None:
    if not operation.rationale.strip():
        raise Discarded("It lacks a rationale.")
    if not 0 <= operation.confidence <= 1:
        raise Discarded("It lacks a confidence between 0 and 1.")
    for text in _texts(operation):
        if kind := find_secret(text) or (_PLACEHOLDER.search(text) and "masked"):
            raise Discarded(f"It holds a secret ({kind}).")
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
    """`promised` are the folded titles of notes that are asked for along with it. Gives those that it links to."""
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
    return set(map(fold_name, missing))


def check_tombstones(operation: Operation, catalogue: Catalogue) -> None:
    own = {fold_name(note.title) for note in operation.notes}
    titles = [safe_title(each.title) for each in (operation, *operation.parts) if each.title]
    names = {_name(title) for title in titles if fold_name(title) not in own}
    said = terms_in(operation.text) if len(operation.notes) < 2 and not operation.replaces else set()
    for gone in catalogue.archived if names or said else ():
        held = terms_in(gone.body) if len(said) >= _LEAST_TERMS else set()
        same_text = held and len(said & held) >= _SAME_TEXT * len(said | held)
        if same_text or not names.isdisjoint(map(_name, (gone.title, *gone.aliases))):
            raise Discarded(f"It recreates {gone.title!r}, which was archived. `quoth note restore` brings that back.")


def check_contract(planned: PlannedChange) -> None:
    for old, new in planned.pairs:
        enforce(old, new, "")


def _name(title: str) -> frozenset[str]:
    """The same for titles that differ only in order, case or endings."""
    return frozenset(terms_in(title) or [fold_name(title)])


def _new_notes(operation: Operation) -> list[NoteHeading]:
    return [operation] if operation.name == "create" else [*operation.parts] if operation.name == "split" else []


def _texts(operation: Operation) -> Iterator[str]:
    """All that it would write. The passage to replace is left out, so that a secret can be taken out of a note."""
    yield from (operation.rationale, operation.text)
    for each in (operation, *operation.parts):
        yield from (each.title, each.summary, *each.tags, *(link for links in each.links.values() for link in links))


# Whether an edit keeps all that was there, told from the texts alone.


def keeps(old: str, new: str) -> bool:
    """Every line is still there, whole, in order and as often, and so is every value of every property."""
    remaining = iter(_lines(new))
    return all(line in remaining for line in _lines(old)) and _values(old) <= _values(new)


def takes_in(absorbed: str, new: str) -> bool:
    """Every line and value of a note that is merged away is in the merged one. Its ref need not be."""
    lines, source = set(_lines(new)), split(absorbed).source
    missing = {(key, value) for key, value in _values(absorbed) - _values(new) if key != "ref"}
    has_comment = any(line.lstrip().startswith("#") or " # " in line for line in lines_of(source))
    return (
        lines.issuperset(_lines(absorbed))
        and all(key == "summary" and value.strip() in lines for key, value in missing)
        and not (has_comment or read_properties(source)[1])
    )


def _lines(text: str) -> Iterator[str]:
    return filter(None, map(str.strip, lines_of(split(text).body)))


def _values(text: str) -> Counter[tuple[str, str]]:
    properties = read_properties(split(text).source)[0]
    return Counter(
        {(key, fold_name(each) if key == "tags" else each) for key in properties for each in texts(properties[key])}
    )
