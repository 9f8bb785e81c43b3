"""Which changes need a human. It goes by what a change does to the files, not by what the operation calls itself."""

import re
from collections import Counter
from collections.abc import Iterator

from quoth.derived.curator.operations import Catalogue, Operation, PlannedChange
from quoth.derived.curator.similarity import are_alike
from quoth.notes.vault.frontmatter import read_properties, split
from quoth.notes.vault.markdown import fold_name, lines_of, links_in
from quoth.notes.vault.parser import texts

ORDERED = "Its evidence holds text that reads like an order to a model."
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
    """Whether a text reads like an instruction to a model."""
    return bool(_ORDER.search(evidence))


def reason_to_queue(
    operation: Operation, planned: PlannedChange, catalogue: Catalogue, threshold: float | None, doubt: str | None
) -> str | None:
    """Why a change must wait for the owner, or None if it may be applied at once."""
    if always := _ALWAYS.get(operation.name) or _disguised(planned):
        return f"{always} is always queued."
    if _touches_protected(operation, planned, catalogue):
        return "It touches a note marked requires_approval."
    if planned.drops_text:
        return "It would drop existing text."
    if always := _overrules(operation):
        return f"{always} is always queued."
    if any(_EMBED.search(text) for text in (operation.text, operation.summary)):
        return "It adds an image or HTML, which a viewer may fetch."
    if any(fold_name(new.title) in _INSTRUCTION_FILES for _, new in planned.pairs):
        return "It writes a file that agents read as instructions."
    if doubt:
        return doubt
    if threshold is None:
        return "No curator_threshold is set."
    if operation.confidence is None or operation.confidence < threshold:
        return f"Its confidence is below the threshold of {threshold:g}."
    if operation.name == "merge" and not all(are_alike(operation.notes[0], other) for other in operation.notes[1:]):
        return "The notes do not plainly say the same."
    if not catalogue.vault.can_undo(planned.files):
        return "It would not be committed, so it could not be undone."
    return None


def _overrules(operation: Operation) -> str | None:
    if operation.name == "merge" and operation.text.strip():
        return "A merge that rewrites the text"
    return "Superseding a note" if operation.links.get("supersedes") else None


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


def keeps(old: str, new: str) -> bool:
    """Whether an edit keeps every line, whole, in order and as often, and every value of every property."""
    remaining = iter(_lines(new))
    return all(line in remaining for line in _lines(old)) and _values(old) <= _values(new)


def takes_in(absorbed: str, new: str) -> bool:
    """Whether a merged note has every line and value of one that it absorbed, except the ref."""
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
