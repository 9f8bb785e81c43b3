"""The body of a Word document, in order."""

import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, TYPE_CHECKING

from quoth.core.errors import Unreadable
from quoth.core.limits import DOCUMENT_BYTES
from quoth.sources.files import File
from quoth.sources.zips import Zip, allowance_of, packed_size

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_BODY = "word/document.xml"
_DAMAGE = (OSError, EOFError, LookupError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error)
# Tracked deletions, tab stops among the properties, and the second copy of a text box.
_NOT_TEXT = {"del", "moveFrom", "pPr", "Fallback"}
_MARKS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_HEADING_STYLES = ("heading", "title", "subtitle", "berschrift", "titre", "titel", "ttulo", "titolo", "kop")


@dataclass(frozen=True, slots=True)
class Paragraph:
    """A paragraph, or a table's row with its `cells`. `level` counts from 0 for the items of a list."""

    text: str
    heading: bool = False
    level: int | None = None
    cells: tuple[str, ...] = ()


def is_docx(file: File) -> bool:
    return file.head.startswith(b"PK") and (file.suffix == ".docx" or _BODY.encode() in file.head)


def paragraphs(file: File) -> Iterator[Paragraph]:
    from xml.etree.ElementTree import ParseError
    from xml.parsers.expat import ExpatError

    try:
        with Zip(file.open()) as archive:
            info = archive.getinfo(_BODY)
            if info.file_size > DOCUMENT_BYTES:
                raise Unreadable(
                    f"the Word document unpacks to {info.file_size:,} bytes, and the limit is {DOCUMENT_BYTES:,};"
                    " save it as plain text"
                )
            with archive.stream(info) as body:
                _refuse_entities(body)
            with archive.stream(info) as body:
                allowance_of(file).take_text(f"{file.label}/{_BODY}", body, packed_size(file, info.compress_size))
            with archive.stream(info) as body:
                yield from _walk(body)
    except (*_DAMAGE, ParseError, ExpatError) as error:
        raise Unreadable("the Word document is damaged or cut off; open it in Word and save it again") from error


def _refuse_entities(body: IO[bytes]) -> None:
    """Refuse XML entities, which Word never declares and which could grow the text past the limit."""
    from xml.parsers.expat import ParserCreate

    def refuse(*declaration: object) -> None:
        raise ValueError("a document type is declared")

    parser, elements = ParserCreate(), []
    parser.StartDoctypeDeclHandler = refuse
    parser.StartElementHandler = lambda name, attributes: elements.append(name)
    while not elements and (piece := body.read(1 << 16)):
        parser.Parse(piece)


def _walk(body: IO[bytes]) -> Iterator[Paragraph]:
    from xml.etree.ElementTree import iterparse

    depth = 0
    for event, element in iterparse(body, ("start", "end")):
        if _name(element) in ("p", "tr"):
            depth += 1 if event == "start" else -1
            if not depth:
                yield _paragraph(element) if _name(element) == "p" else _row(element)
                element.clear()


def _paragraph(element: "Element") -> Paragraph:
    style = _setting(element, "{*}pStyle").lower()
    level = _setting(element, "{*}numPr/{*}ilvl")
    listed = style.startswith("list") or element.find("{*}pPr/{*}numPr") is not None
    # Styles such as "ListBullet2" carry the level in their name.
    depth = int(level[-1]) if level.isdecimal() else int(style[-1]) - 1 if style[-1:].isdecimal() else 0
    return Paragraph(_text(element), style.startswith(_HEADING_STYLES), depth if listed else None)


def _row(element: "Element") -> Paragraph:
    cells = tuple(_text(cell).strip() for cell in element.iterfind("{*}tc"))
    return Paragraph("\t".join(cells), cells=cells)


def _text(element: "Element") -> str:
    pieces = []
    for child in element:
        name = _name(child)
        if name == "t":
            pieces.append(child.text or "")
        elif name not in _NOT_TEXT:
            pieces.append(_MARKS.get(name) or _text(child) + ("\n" if name == "p" else ""))
    return "".join(pieces)


def _setting(paragraph: "Element", path: str) -> str:
    found = paragraph.find("{*}pPr/" + path)
    return "" if found is None else next(iter(found.attrib.values()), "")


def _name(element: "Element") -> str:
    return element.tag.rpartition("}")[2]
