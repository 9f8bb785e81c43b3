"""Two notes as one: the first stays as it is, and gains what only the second has."""

import re
from collections.abc import Iterator

from quoth.vault import editing, fold, parse_note
from quoth.vault.frontmatter import read_properties, split
from quoth.vault.markdown import links_in
from quoth.vault.outline import Block, blocks, lines_of
from quoth.vault.parsing import texts
from quoth.vault.values import LISTS

_ITEM = re.compile(r"(?:[-*+]|\d{1,9}[.)]) ")


def with_properties(text: str, other: str, title: str) -> str:
    """Lists are joined. Where single values differ, the first note's stands. `title` is the merged note's."""
    held = read_properties(split(text).source)[0]
    for key, value in read_properties(split(other).source)[0].items():
        if key == "ref" or value in (None, "", []) or isinstance(value, dict):
            continue
        if key in LISTS or isinstance(held.get(key), list):
            known = {fold(each) for each in texts(held.get(key))}
            new = [each for each in texts(value) if fold(each) not in known and not _leads_to(each, title)]
            if key == "tags" and any(tag.startswith("scope/") for tag in known):
                new = [tag for tag in new if not fold(tag).startswith("scope/")]
            text = editing.add_to_property(text, key, new)
        elif held.get(key) in (None, "") or (key == "requires_approval" and value is True):
            text = editing.set_property(text, key, next(texts(value)) if _is_unquoted_link(value) else value)
    return text


def with_body(text: str, other: str) -> str:
    """The other note's new paragraphs and list items at the end, under their headings."""
    summaries = [parse_note("note.md", each.encode("utf-8", "replace")).summary for each in (text, other)]
    new = [f"{summaries[1]}\n\n"] if summaries[1] and summaries[1] != summaries[0] else []
    known = {line.strip() for line in lines_of(split(text).body)}
    new = [line for line in new if line.strip() not in known]
    added = "".join([*new, *_new_blocks(blocks(split(other).body), known)])
    return editing.append(text, added) if added.strip() else text


def _new_blocks(other: list[Block], known: set[str]) -> Iterator[str]:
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
    return any(fold(link.target) == fold(title) for link in links_in(value))


def _is_unquoted_link(value: object) -> bool:
    return isinstance(value, list) and len(value) == 1 and isinstance(value[0], list) and len(value[0]) == 1
