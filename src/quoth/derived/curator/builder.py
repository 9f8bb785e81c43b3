"""From an operation to the bytes of every file that it changes."""

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from quoth.core.notes import EDGES, Note
from quoth.derived.curator import policy
from quoth.derived.curator.facts import with_facts
from quoth.derived.curator.operations import (
    Catalogue,
    ChangeDraft,
    Discarded,
    NoteHeading,
    Operation,
    PlannedChange,
    SplitPart,
    text_of,
)
from quoth.notes.vault import editor
from quoth.notes.vault.contract import LISTS, checked_tag, checked_text, safe_title, type_link
from quoth.notes.vault.frontmatter import read_properties, split
from quoth.notes.vault.markdown import (
    MarkdownBlock,
    anchor_key,
    anchors_of,
    blocks,
    fold_name,
    lines_of,
    links_in,
    section,
)
from quoth.notes.vault.parser import parse_note, texts, title_of
from quoth.notes.vault.writer import new_text

_ITEM = re.compile(r"(?:[-*+]|\d{1,9}[.)]) ")


_FOOTNOTE = re.compile(r"\[\^[^\]\s]+\](?=:)")


def build(catalogue: Catalogue, operation: Operation) -> PlannedChange:
    """The files as an operation would leave them. Nothing is written."""
    draft = ChangeDraft(catalogue, dict(reversed(operation.quotes)))
    # Words take their evidence along, since it decides which agents see a note and what a forget reaches.
    inherited = (ref for note in operation.sources for ref in note.cites)
    operation = replace(operation, cites=[*dict.fromkeys([*operation.cites, *inherited])])
    builders: dict[str, Callable[[ChangeDraft, Operation], None]] = {
        "create": _create,
        "split": _split,
        "archive": _archive,
    }
    builders.get(operation.name, _revise)(draft, operation)
    return draft.planned(operation.notes)


def _create(draft: ChangeDraft, operation: Operation) -> None:
    body = checked_text(operation.text)
    if operation.facts:
        body = with_facts("", [replace(fact, replaces="") for fact in operation.facts])
    draft.write(_new_path(draft, operation.title), _new_note(operation, body))


def _archive(draft: ChangeDraft, operation: Operation) -> None:
    """Move a note to the archive. Links to it stay, so that they work again if it is restored."""
    draft.archive(operation.notes[0])


def _revise(draft: ChangeDraft, operation: Operation) -> None:
    """An update, a rename, a merge or a promotion: one note is the outcome."""
    note, *others = operation.notes
    renamed = operation.title and fold_name(safe_title(operation.title)) != fold_name(note.title)
    path = _new_path(draft, operation.title, note, operation.notes) if renamed else note.path
    gone = [each for each in operation.notes if each.path != path]
    old_paths = [each.path for each in gone]
    moves = draft.moves([path] if renamed else [], old_paths, lambda old, _: path if old in old_paths else old)
    before, *absorbed = (moves.in_note(text_of(each), each.path, path) for each in operation.notes)
    text = before
    for other in absorbed:
        text = _with_properties(text, other, title_of(path))
    if operation.name in ("merge", "promote") and operation.text.strip():
        text = editor.replace_body(text, f"\n{checked_text(operation.text).strip()}\n")
    elif others:
        for other in absorbed:
            text = with_body(text, other)
    else:
        text = _with_text(text, operation)
    # Facts that the note has already are not worth a review for their evidence alone.
    is_known = operation.facts and _described(text, replace(operation, cites=())) == before
    text = _unlinked(text if is_known else _described(text, operation), operation)
    if others and (aliases := [each.title for each in others if fold_name(each.title) != fold_name(title_of(path))]):
        text = editor.add_to_property(text, "aliases", aliases)
    draft.drops_text = not policy.keeps(before, text) or not all(policy.takes_in(other, text) for other in absorbed)
    draft.write(path, text, note)
    for each in others:
        draft.archive(each)
    if gone:
        draft.repair_links(moves, operation.notes)


def _with_text(text: str, operation: Operation) -> str:
    new = checked_text(operation.text)
    if operation.facts:
        return with_facts(text, operation.facts)
    if operation.replaces:
        return editor.replace_text(text, operation.replaces, new)
    known = {line.strip() for line in lines_of(split(text).body)} | {""}
    return text if known.issuperset(map(str.strip, lines_of(new))) else editor.append(text, new)


def _unlinked(text: str, operation: Operation) -> str:
    for key, targets in operation.unlinks.items():
        held = [*texts(read_properties(split(text).source)[0].get(key))] if key in EDGES else []
        kept = [each for each in held if not any(_leads_to(each, target.strip("[] ")) for target in targets)]
        if kept != held:
            text = editor.set_property(text, key, kept) if kept else editor.remove_property(text, key)
    return text


def _described(text: str, heading: NoteHeading) -> str:
    properties = read_properties(split(text).source)[0]
    if heading.summary.strip():
        text = editor.set_property(text, "summary", checked_text(heading.summary).strip())
    if heading.type and [type_link(each) for each in texts(properties.get("type"))] != [type_link(heading.type)]:
        text = editor.set_property(text, "type", type_link(heading.type))
    held = [*texts(properties.get("tags"))]
    tags = [tag for tag in map(checked_tag, heading.tags) if fold_name(tag) not in map(fold_name, held)]
    if scope := next((tag for tag in tags if _is_scope(tag)), None):
        scoped = [scope if _is_scope(tag) else tag for tag in held]
        text = editor.set_property(text, "tags", scoped) if scoped != held else text
    for key, values in {"tags": tags, **heading.links, "cites": heading.cites}.items():
        text = editor.add_to_property(text, key, values)
    return text


def _split(draft: ChangeDraft, operation: Operation) -> None:
    """The parts move out unchanged. The note stays, with the rest and a link in the place of each."""
    (note,) = operation.notes
    if not operation.parts:
        raise Discarded("It names no part to split off.")
    outline = blocks(note.body)
    paths = [_new_path(draft, part.title, note) for part in operation.parts]
    if len(set(map(fold_name, paths))) < len(paths):
        raise Discarded("Two of its parts have the same title.")
    destinations = _destinations(outline, operation.parts, paths)
    anchors = {
        key: destinations.get(at, note.path) for at, b in reversed([*enumerate(outline)]) for key in anchors_of(b)
    }

    def place(old: str, anchor: str | None) -> str:
        return anchors.get(anchor_key(anchor), old) if old == note.path else old

    moves = draft.moves(paths, [], place)
    for part, path in zip(operation.parts, paths, strict=True):
        body = "".join(block.text for at, block in enumerate(outline) if destinations.get(at) == path)
        inherited = {
            "derivedFrom": [f"[[{draft.catalogue.link_name(note)}]]"],
            "requires_approval": note.requires_approval,
        }
        text = _new_note(part, moves.in_body(_with_footnotes(body, note.body), note.path, path), inherited, note.cites)
        draft.write(path, text)
    first = {path: at for at, path in sorted(destinations.items(), reverse=True)}
    rest = (
        block.text
        if at not in destinations
        else f"[[{title_of(destinations[at])}]]\n\n" * (first[destinations[at]] == at)
        for at, block in enumerate(outline)
    )
    text = editor.replace_body(text_of(note), "".join(rest).rstrip("\r\n") + "\n")
    draft.write(note.path, moves.in_note(text, note.path, note.path), note)
    draft.repair_links(moves, [note])


def _destinations(outline: list[MarkdownBlock], parts: Sequence[SplitPart], paths: Sequence[str]) -> dict[int, str]:
    """The path that each moving block goes to."""
    destinations: dict[int, str] = {}
    for part, path in zip(parts, paths, strict=True):
        if not part.sections:
            raise Discarded(f"The part {part.title!r} names no section of the note.")
        for name in part.sections:
            wanted = fold_name(name.strip().lstrip("#").strip())
            found = [at for at, block in enumerate(outline) if block.level and fold_name(block.heading) == wanted]
            found = found or [at for at, block in enumerate(outline) if fold_name(block.text).startswith(wanted)]
            if len(found) != 1 or not wanted:
                raise Discarded(f"{name!r} does not name one heading, or the start of one paragraph, of the note.")
            if any(destinations.setdefault(at, path) != path for at in section(outline, found[0])):
                raise Discarded(f"{name!r} would go to two parts.")
    return destinations


def _with_footnotes(body: str, whole: str) -> str:
    notes = [
        line for line in lines_of(whole) if (mark := _FOOTNOTE.match(line)) and mark[0] in body and line not in body
    ]
    return "\n".join([body.rstrip("\r\n") + "\n", *notes]) if notes else body


def _new_note(
    heading: NoteHeading, body: str, inherited: dict[str, Any] | None = None, cites: Sequence[str] = ()
) -> str:
    tags = [*dict.fromkeys(map(checked_tag, heading.tags))]
    properties = {
        "summary": checked_text(heading.summary).strip(),
        "type": type_link(heading.type),
        "tags": tags if any(map(_is_scope, tags)) else ["scope/global", *tags],
        **{edge: [*dict.fromkeys(links)] for edge, links in heading.links.items()},
        **(inherited or {}),
        "cites": [*dict.fromkeys([*cites, *heading.cites])],
    }
    return new_text({key: value for key, value in properties.items() if value}, body)


def _new_path(draft: ChangeDraft, title: str, beside: Note | None = None, leaving: Sequence[Note] = ()) -> str:
    """The path for a title that no note in any folder has, since the new note would take its links."""
    name = safe_title(title)
    path = posixpath.join(posixpath.dirname(beside.path) if beside else "", f"{name}.md")
    freed = [note.path for note in leaving if fold_name(note.path) != fold_name(path)]
    if taken := [each for each in draft.catalogue.resolver.candidates(name) if each not in freed]:
        raise Discarded(f"There is a note {taken[0]} already.")
    return path


def _is_scope(tag: str) -> bool:
    return fold_name(tag).startswith("scope/")


def _with_properties(text: str, other: str, title: str) -> str:
    """Merge another note's properties in: lists are joined, and single values stand. `title` is the result's."""
    held = read_properties(split(text).source)[0]
    for key, value in read_properties(split(other).source)[0].items():
        if key == "ref" or value in (None, "", []) or isinstance(value, dict):
            continue
        if key in LISTS or isinstance(held.get(key), list):
            known = {fold_name(each) for each in texts(held.get(key))}
            new = [each for each in texts(value) if fold_name(each) not in known and not _leads_to(each, title)]
            if key == "tags" and any(tag.startswith("scope/") for tag in known):
                new = [tag for tag in new if not fold_name(tag).startswith("scope/")]
            text = editor.add_to_property(text, key, new)
        elif held.get(key) in (None, "") or (key == "requires_approval" and value is True):
            text = editor.set_property(text, key, next(texts(value)) if _is_unquoted_link(value) else value)
    return text


def with_body(text: str, other: str) -> str:
    """The other note's new paragraphs and list items at the end, under their headings."""
    summaries = [parse_note("note.md", each.encode("utf-8", "replace")).summary for each in (text, other)]
    new = [f"{summaries[1]}\n\n"] if summaries[1] and summaries[1] != summaries[0] else []
    known = {line.strip() for line in lines_of(split(text).body)}
    new = [line for line in new if line.strip() not in known]
    added = "".join([*new, *_new_blocks(blocks(split(other).body), known)])
    return editor.append(text, added) if added.strip() else text


def _new_blocks(other: list[MarkdownBlock], known: set[str]) -> Iterator[str]:
    heading = ""
    for block in other:
        lines = lines_of(block.text)
        new = [line for line in lines if line.strip() and line.strip() not in known]
        if block.level and not new:
            heading = block.text
        elif new:
            is_flat_list = all(_ITEM.match(line) for line in lines if line.strip())
            yield ("" if block.level else heading) + ("".join(new) + "\n" if is_flat_list else block.text)
            heading = ""


def _leads_to(value: str, title: str) -> bool:
    return any(fold_name(link.target) == fold_name(title) for link in links_in(value))


def _is_unquoted_link(value: object) -> bool:
    return isinstance(value, list) and len(value) == 1 and isinstance(value[0], list) and len(value[0]) == 1
