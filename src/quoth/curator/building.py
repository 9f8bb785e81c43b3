"""From an operation to the bytes of every file that it changes."""

import posixpath
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from quoth.curator import joining, losses
from quoth.curator.catalogue import Catalogue
from quoth.curator.draft import Draft, Planned, text_of
from quoth.curator.operations import Discarded, Heading, Operation, Part
from quoth.model.notes import Note
from quoth.vault import editing, fold, title_of
from quoth.vault.contract import checked_tag, checked_text, safe_title, type_link
from quoth.vault.frontmatter import read_properties, split
from quoth.vault.outline import Block, anchor_key, anchors_of, blocks, lines_of, section
from quoth.vault.parsing import texts
from quoth.vault.writing import new_text

_FOOTNOTE = re.compile(r"\[\^[^\]\s]+\](?=:)")


def build(catalogue: Catalogue, operation: Operation) -> Planned:
    draft = Draft(catalogue)
    # Words take their evidence along, since it decides which agents see a note and what a forget reaches.
    inherited = (ref for note in operation.sources for ref in note.cites)
    operation = replace(operation, cites=[*dict.fromkeys([*operation.cites, *inherited])])
    builders: dict[str, Callable[[Draft, Operation], None]] = {"create": _create, "split": _split, "archive": _archive}
    builders.get(operation.name, _revise)(draft, operation)
    return draft.planned(operation.notes)


def _create(draft: Draft, operation: Operation) -> None:
    draft.write(_new_path(draft, operation.title), _new_note(operation, checked_text(operation.text)))


def _archive(draft: Draft, operation: Operation) -> None:
    """Links to it are left as they are, so that they work again if it is restored."""
    draft.archive(operation.notes[0])


def _revise(draft: Draft, operation: Operation) -> None:
    """An update, a rename, a merge or a promotion: one note is the outcome."""
    note, *others = operation.notes
    renamed = operation.title and fold(safe_title(operation.title)) != fold(note.title)
    path = _new_path(draft, operation.title, note, operation.notes) if renamed else note.path
    gone = [each for each in operation.notes if each.path != path]
    old_paths = [each.path for each in gone]
    moves = draft.moves([path] if renamed else [], old_paths, lambda old, _: path if old in old_paths else old)
    before, *absorbed = (moves.in_note(text_of(each), each.path, path) for each in operation.notes)
    text = before
    for other in absorbed:
        text = joining.with_properties(text, other, title_of(path))
    if operation.name in ("merge", "promote") and operation.text.strip():
        text = editing.replace_body(text, f"\n{checked_text(operation.text).strip()}\n")
    elif others:
        for other in absorbed:
            text = joining.with_body(text, other)
    else:
        text = _with_text(text, operation)
    text = _described(text, operation)
    if others and (aliases := [each.title for each in others if fold(each.title) != fold(title_of(path))]):
        text = editing.add_to_property(text, "aliases", aliases)
    draft.drops_text = not losses.keeps(before, text) or not all(losses.takes_in(other, text) for other in absorbed)
    draft.write(path, text, note)
    for each in others:
        draft.archive(each)
    if gone:
        draft.repair_links(moves, operation.notes)


def _with_text(text: str, operation: Operation) -> str:
    new = checked_text(operation.text)
    if operation.replaces:
        return editing.replace_text(text, operation.replaces, new)
    known = {line.strip() for line in lines_of(split(text).body)} | {""}
    return text if known.issuperset(map(str.strip, lines_of(new))) else editing.append(text, new)


def _described(text: str, heading: Heading) -> str:
    properties = read_properties(split(text).source)[0]
    if heading.summary.strip():
        text = editing.set_property(text, "summary", checked_text(heading.summary).strip())
    if heading.type and [type_link(each) for each in texts(properties.get("type"))] != [type_link(heading.type)]:
        text = editing.set_property(text, "type", type_link(heading.type))
    held = [*texts(properties.get("tags"))]
    tags = [tag for tag in map(checked_tag, heading.tags) if fold(tag) not in map(fold, held)]
    if scope := next((tag for tag in tags if _is_scope(tag)), None):
        scoped = [scope if _is_scope(tag) else tag for tag in held]
        text = editing.set_property(text, "tags", scoped) if scoped != held else text
    for key, values in {"tags": tags, **heading.links, "cites": heading.cites}.items():
        text = editing.add_to_property(text, key, values)
    return text


def _split(draft: Draft, operation: Operation) -> None:
    """The parts move out unchanged. The note stays, with the rest and a link in the place of each."""
    (note,) = operation.notes
    if not operation.parts:
        raise Discarded("It names no part to split off.")
    outline = blocks(note.body)
    paths = [_new_path(draft, part.title, note) for part in operation.parts]
    if len(set(map(fold, paths))) < len(paths):
        raise Discarded("Two of its parts have the same title.")
    homes = _homes(outline, operation.parts, paths)
    anchors = {key: homes.get(at, note.path) for at, b in reversed([*enumerate(outline)]) for key in anchors_of(b)}

    def place(old: str, anchor: str | None) -> str:
        return anchors.get(anchor_key(anchor), old) if old == note.path else old

    moves = draft.moves(paths, [], place)
    for part, path in zip(operation.parts, paths, strict=True):
        body = "".join(block.text for at, block in enumerate(outline) if homes.get(at) == path)
        inherited = {"derivedFrom": [f"[[{_link_name(draft, note)}]]"], "requires_approval": note.requires_approval}
        text = _new_note(part, moves.in_body(_with_footnotes(body, note.body), note.path, path), inherited, note.cites)
        draft.write(path, text)
    first = {path: at for at, path in sorted(homes.items(), reverse=True)}
    rest = (
        block.text if at not in homes else f"[[{title_of(homes[at])}]]\n\n" * (first[homes[at]] == at)
        for at, block in enumerate(outline)
    )
    text = editing.replace_body(text_of(note), "".join(rest).rstrip("\r\n") + "\n")
    draft.write(note.path, moves.in_note(text, note.path, note.path), note)
    draft.repair_links(moves, [note])


def _homes(outline: list[Block], parts: Sequence[Part], paths: Sequence[str]) -> dict[int, str]:
    """The path that each moving block goes to."""
    homes: dict[int, str] = {}
    for part, path in zip(parts, paths, strict=True):
        if not part.sections:
            raise Discarded(f"The part {part.title!r} names no section of the note.")
        for name in part.sections:
            wanted = fold(name.strip().lstrip("#").strip())
            found = [at for at, block in enumerate(outline) if block.level and fold(block.heading) == wanted]
            found = found or [at for at, block in enumerate(outline) if fold(block.text).startswith(wanted)]
            if len(found) != 1 or not wanted:
                raise Discarded(f"{name!r} does not name one heading, or the start of one paragraph, of the note.")
            if any(homes.setdefault(at, path) != path for at in section(outline, found[0])):
                raise Discarded(f"{name!r} would go to two parts.")
    return homes


def _with_footnotes(body: str, whole: str) -> str:
    notes = [
        line for line in lines_of(whole) if (mark := _FOOTNOTE.match(line)) and mark[0] in body and line not in body
    ]
    return "\n".join([body.rstrip("\r\n") + "\n", *notes]) if notes else body


def _new_note(heading: Heading, body: str, inherited: dict[str, Any] | None = None, cites: Sequence[str] = ()) -> str:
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


def _new_path(draft: Draft, title: str, beside: Note | None = None, leaving: Sequence[Note] = ()) -> str:
    """A namesake in any folder stands in the way, since the new note would take its links."""
    name = safe_title(title)
    path = posixpath.join(posixpath.dirname(beside.path) if beside else "", f"{name}.md")
    freed = [note.path for note in leaving if fold(note.path) != fold(path)]
    if taken := [each for each in draft.catalogue.resolver.candidates(name) if each not in freed]:
        raise Discarded(f"There is a note {taken[0]} already.")
    return path


def _link_name(draft: Draft, note: Note) -> str:
    return note.title if draft.catalogue.resolver.candidates(note.title) == [note.path] else note.path[: -len(".md")]


def _is_scope(tag: str) -> bool:
    return fold(tag).startswith("scope/")
