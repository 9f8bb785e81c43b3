"""Parsing a note from its path and its bytes. Nothing here touches the disk, and no content is an error."""

import re
import unicodedata
from base64 import b32hexencode
from collections.abc import Iterable, Iterator, Mapping
from hashlib import sha256
from typing import Any

from quoth.core.names import is_ref
from quoth.core.notes import Link, Note
from quoth.notes.vault.frontmatter import read_properties, split
from quoth.notes.vault.markdown import fold_name, links_in, scan
from quoth.text.encoding import decode_exactly

_REF_LETTERS = bytes.maketrans(b"ABCDEFGHIJKLMNOPQRSTUV", b"abcdefghjkmnpqrstvwxyz")
_WORD = re.compile(r"[^\s,]+")
# The property that holds a readable line for each citation. Such a line ends in its message's ref.
QUOTES = "quotes"
_QUOTED_REF = re.compile(r"\((\w{11})\)\s*\Z")
_NO = (None, False, "", "false", "no", "off")


def parse_note(path: str, content: bytes) -> Note:
    """Parse a note. `path` is from the vault's root, with forward slashes."""
    opening, source, closing, body = split(decode_exactly(content))
    properties, problem = read_properties(source)
    links, inline_tags = scan(body)
    declared = properties.get("ref")
    tags = _words(properties.get("tags"), properties.get("tag")) + inline_tags
    # In frontmatter that cannot be read, the mark protects the note even if its value cannot be told.
    mark = properties.get("requires_approval", bool(problem) and "requires_approval" in source)
    return Note(
        ref=declared if isinstance(declared, str) and is_ref(declared, "n") else path_ref(path),
        path=path,
        title=title_of(path),
        version=version_of(content),
        summary=" ".join(" ".join(texts(properties.get("summary"))).split()) or None,
        type=next(iter(types_in(properties)), None),
        tags=_distinct(fold_name(tag).lstrip("#") for tag in tags),
        aliases=_distinct(_aliases(properties.get("aliases")) + _aliases(properties.get("alias"))),
        cites=source_refs(properties),
        requires_approval=_is_marked(mark) or "requires_approval" in map(fold_name, tags),
        properties=properties,
        links=(*_property_links(properties), *links),
        frontmatter=opening + source + closing,
        body=body,
        lines=content.count(b"\n") + (content[-1:] not in (b"", b"\n")),
        problem=problem,
    )


def cited_refs(properties: Mapping[str, Any]) -> tuple[str, ...]:
    """The refs of messages in `cites`."""
    return _distinct(ref for ref in _words(properties.get("cites")) if is_ref(ref, "m"))


def source_refs(properties: Mapping[str, Any]) -> tuple[str, ...]:
    """Those in `cites` and in `quotes`. A quote counts, so that its words stay hidden if its ref leaves `cites`."""
    return _distinct([*cited_refs(properties), *map(quoted_ref, texts(properties.get(QUOTES)))])


def quoted_ref(line: str) -> str:
    """The message that a line of `quotes` is from. Empty for a line that Quoth did not write."""
    found = _QUOTED_REF.search(line)
    return found[1] if found and is_ref(found[1], "m") else ""


def types_in(properties: Mapping[str, Any]) -> tuple[str, ...]:
    """The names in the property `type`, each of which may be written as a link."""
    kinds = texts(properties.get("type"))
    return _distinct(next((link.target.rpartition("/")[2] for link in links_in(kind)), kind.strip()) for kind in kinds)


def title_of(path: str) -> str:
    return path.rpartition("/")[2][: -len(".md")]


def version_of(content: bytes) -> str:
    return sha256(content).hexdigest()[:12]


def path_ref(path: str) -> str:
    """The ref of a note that does not carry one. It lasts as long as the note keeps its path."""
    digest = sha256(unicodedata.normalize("NFC", path).encode("utf-8", "surrogatepass")).digest()
    return "n" + b32hexencode(digest[:10])[:10].translate(_REF_LETTERS).decode()


def texts(value: Any) -> Iterator[str]:
    """Every scalar in a property, as text."""
    match value:
        case str():
            yield value
        case [[str() | int() as name]]:  # What YAML makes of a link without quotes.
            yield f"[[{name}]]"
        case list() | dict():
            for each in value.values() if isinstance(value, dict) else value:
                yield from texts(each)
        case int() | float():
            yield str(value)


def _property_links(properties: dict[str, Any]) -> Iterator[Link]:
    for key, value in properties.items():
        for text in texts(value):
            if "[" in text:
                yield from links_in(text, key)


def _words(*values: Any) -> list[str]:
    return [word for value in values if value for text in texts(value) for word in _WORD.findall(text)]


def _aliases(value: Any) -> list[str]:
    return [alias.strip() for alias in (value.split(",") if isinstance(value, str) else texts(value))]


def _is_marked(value: Any) -> bool:
    """Anything but a clear no protects the note."""
    return (value.lower() if isinstance(value, str) else value) not in _NO


def _distinct(values: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, values)))
