"""Text, Markdown, Word and PDF as one kind of line."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import TYPE_CHECKING

from quoth.core.errors import NotAConversation, Unreadable
from quoth.core.limits import DOCUMENT_BYTES, PDF_FREE_BYTES, PDF_PAGE_BYTES, PDF_PAGES, UNPACKED_RATIO
from quoth.core.turns import Problem
from quoth.sources.files import File
from quoth.sources.tools.docx import is_docx, paragraphs
from quoth.sources.tools.text import numbered_lines
from quoth.sources.zips import packed_size

if TYPE_CHECKING:
    from pypdf import PageObject


_EDGE_LINES = 2
_INSTEAD = "split it, or save it as plain text"
_PAGE_LABEL = re.compile(r"\b(?:page|seite|página|pagina) \d+(?: ?(?:of|von|de|sur|di|van|/) ?\d+)?", re.IGNORECASE)
_LIGATURE = re.compile("[\ufb00-\ufb06]")
_SPOKEN = re.compile(r"[^:]{1,40}: .*[.?!]")
_BROKEN_WORD = re.compile(r"\b(?P<head>[^\W\d_]{2,40})(?P<hyphen>[-\xad])\n(?P<tail>[a-zß-ÿ][^\W\d_]*)")
# Parts of English compounds that are written with a hyphen.
_COMPOUND = re.compile(
    r"(?:self|well|non|long|short|part|full|half|third|high|low|cross|follow|one|two|three|four|five|six|year)-.{3,}"
    r"|.{4,}-(?:up|off|out|term|time|based|free|wide|related|making|friendly|year|month|week|day|old|party)"
)
_ENDING = re.compile(r"ing|ings|ers?|est|e?ly|ed|ness|ened|ening")

# Otherwise Python prints pypdf's remarks on every odd file.
logging.getLogger("pypdf").addHandler(logging.NullHandler())


def is_pdf(file: File) -> bool:
    return file.head[:100].lstrip().startswith(b"%PDF-")


def _pdf_lines(file: File, most_pages: int | None) -> tuple[list[str], list[Problem]]:
    extracted = _pages(file, most_pages)
    pages = [_trimmed(text) for text, _ in extracted]
    scans = [number for number, (text, has_pictures) in enumerate(extracted, 1) if has_pictures and not text.strip()]
    problems = [Problem(f"page {number} has no text layer, as in a scan; run OCR on it") for number in scans]
    if not any(pages):
        raise NotAConversation("the PDF has no text layer, as in a scan; run OCR on it and import the result")
    # Running headers and footers stand at the same place on most pages.
    places = Counter(place for page in pages for place in set(_edges(page).values()))
    running = {place for place, count in places.items() if count > max(1, len(pages) / 2)}
    kept: list[str] = []
    for number, page in enumerate(pages, 1):
        edges = _edges(page)
        for at, line in enumerate(page):
            # The first page's header is also the document's title.
            repeated = edges.get(at) in running and not _SPOKEN.fullmatch(line) and (number > 1 or edges[at][0] < 0)
            if not repeated and not _is_page_number(line, number, at in edges):
                kept.append(line)
    text = _LIGATURE.sub(lambda match: unicodedata.normalize("NFKC", match[0]), "\n".join(kept))
    return _with_whole_words(text).split("\n"), problems


def _with_whole_words(text: str) -> str:
    """Joins words that a line's end broke. The hyphen of a compound stays, going by the document's other words."""
    words = set(re.findall(r"\w+(?:-\w+)*", _BROKEN_WORD.sub(" ", text).lower()))

    def joined(broken: re.Match[str]) -> str:
        head, tail = broken["head"].lower(), broken["tail"].lower()
        has_two_words = min(len(head), len(tail)) > 3 and {head, tail} <= words
        looks_compound = has_two_words or (_COMPOUND.fullmatch(f"{head}-{tail}") and not _ENDING.fullmatch(tail))
        stays = broken["hyphen"] == "-" and (f"{head}-{tail}" in words or (looks_compound and head + tail not in words))
        return broken["head"] + "-" * bool(stays) + broken["tail"]

    return _BROKEN_WORD.sub(joined, text)


def _pages(file: File, most: int | None) -> list[tuple[str, bool]]:
    """Each page's text, and whether it holds pictures."""
    import pypdf

    with file.open() as stream:
        try:
            pages = list(islice(pypdf.PdfReader(stream).pages, most or PDF_PAGES + 1))
            _check_size(pages, packed_size(file, file.size))
            return [(page.extract_text(), "/XObject" in page.get("/Resources", page).get_object()) for page in pages]
        except Unreadable:
            raise
        except pypdf.errors.LimitReachedError as error:
            raise Unreadable(f"a part of the PDF is past the limit of what is unpacked; {_INSTEAD}") from error
        except (pypdf.errors.FileNotDecryptedError, pypdf.errors.DependencyError) as error:
            raise NotAConversation("the PDF is encrypted; save a copy without protection") from error
        except Exception as error:  # pypdf raises errors of every type on a damaged file.
            raise Unreadable("the PDF is damaged or cut off; export it again") from error


def _check_size(pages: list["PageObject"], packed: float) -> None:
    """Refuse a PDF whose content unpacks past the limit. Pages may share content, so each use counts."""
    if len(pages) > PDF_PAGES:
        raise Unreadable(f"the PDF has more than {PDF_PAGES:,} pages, which is the limit; {_INSTEAD}")
    total = 0
    for number, page in enumerate(pages, 1):
        contents = entry.get_object() if (entry := page.get("/Contents")) is not None else []
        start = total
        for part in contents if isinstance(contents, list) else [contents]:
            stream = part.get_object()
            total += len(stream.get_data()) if hasattr(stream, "get_data") else 0
            if total - start > PDF_PAGE_BYTES:
                raise Unreadable(f"page {number} unpacks to more than {PDF_PAGE_BYTES:,} bytes, the limit; {_INSTEAD}")
        if total > DOCUMENT_BYTES:
            raise Unreadable(f"the PDF unpacks to more than {DOCUMENT_BYTES:,} bytes, the limit; {_INSTEAD}")
    if total > max(PDF_FREE_BYTES, packed * UNPACKED_RATIO):
        raise Unreadable(f"the PDF unpacks to {total:,} bytes, far more than a real one of its size; {_INSTEAD}")


def _trimmed(text: str) -> list[str]:
    return [line.rstrip() for line in text.strip().split("\n")] if text.strip() else []


def _edges(page: list[str]) -> dict[int, tuple[int, str]]:
    """The first and last lines of a page by index: how far each is from its edge, and its words without figures."""
    filled = [at for at, line in enumerate(page) if line]
    places = {at: -rank for rank, at in enumerate(reversed(filled[-_EDGE_LINES:]), 1)}
    places |= {at: rank for rank, at in enumerate(filled[:_EDGE_LINES]) if at != filled[-1]}
    return {at: (place, re.sub(r"\d+", "#", page[at].strip())) for at, place in places.items()}


def _is_page_number(line: str, number: int, at_edge: bool) -> bool:
    bare = line.strip(" -–—")
    return bool(_PAGE_LABEL.fullmatch(bare) or (at_edge and re.fullmatch(rf"{number}(?: ?(?:/|of) ?\d+)?", bare)))


_LARGEST_TEXT = 20 << 20
_OPENING_LINES = 400
_OPENING_PAGES = 3
_HEADING = re.compile(r"#{1,6}\s+(.*)")
_BOLD_LINE = re.compile(r"(?:\*\*|__)([^*_:]{1,100})(?:\*\*|__)")
_BULLET = re.compile(
    r"(?:[-*+–]|\d{1,2}(?:\.\d{1,2}){0,3}[.)]|\d{1,2}(?:\.\d{1,2}){1,3}(?=\s+[A-Z]))\s+|[•◦▪●○\uf0b7]\s*"
)
_RULE = re.compile(r"[-=_*|: ]{3,}")
_LABELLED = re.compile(r"([*_]{0,3})([^:：*]{1,80}?)([*_]{0,3}) ?[:：](.*)")


@dataclass(frozen=True, slots=True)
class DocumentLine:
    """A line without its markers. An empty one ends a paragraph."""

    number: int
    text: str = ""
    indent: int = 0
    bullet: bool = False
    heading: bool = False
    fenced: bool = False

    @property
    def labelled(self) -> tuple[str, str] | None:
        """What stands before the first colon, without its emphasis, and what follows."""
        match = None if self.fenced else _LABELLED.fullmatch(self.text)
        if not match:
            return None
        words = match[4] if match[3] else match[4].removeprefix(match[1])
        # An address or a clock time.
        if words.startswith("//") or (words[:1].isdigit() and match[2][-1].isdigit()):
            return None
        return match[2].strip(), words.strip()


def read_document(file: File, opening_only: bool = False) -> tuple[list[DocumentLine], list[Problem]]:
    lines: Iterable[DocumentLine]
    problems: list[Problem] = []
    if is_pdf(file):
        texts, problems = _pdf_lines(file, _OPENING_PAGES if opening_only else None)
        lines = _marked_up(enumerate(texts, 1))
    elif is_docx(file):
        lines = _marked_up(_word_lines(file))
    elif opening_only:
        lines = _marked_up(enumerate(file.head_text.split("\n", _OPENING_LINES), 1))
    elif file.size > _LARGEST_TEXT:
        raise NotAConversation("the file is too large to be minutes; split it by meeting")
    elif not file.head_text:
        raise NotAConversation("this is not text, Markdown, docx or PDF; save the minutes as one of those")
    else:
        lines = _marked_up(numbered_lines(file))
    return list(islice(lines, _OPENING_LINES if opening_only else None)), problems


def _word_lines(file: File) -> Iterator[tuple[int, str]]:
    """The document as Markdown, numbered by paragraph."""
    in_list = False
    for number, paragraph in enumerate(paragraphs(file), 1):
        text = paragraph.text
        if paragraph.cells:
            text = _row(paragraph.cells)
        elif paragraph.heading:
            text = "# " + text.replace("\n", " ")
        elif paragraph.level is not None:
            text = "  " * paragraph.level + "- " + text
        if paragraph.level is None or not in_list:
            yield number, ""
        in_list = paragraph.level is not None
        yield from ((number, line) for line in text.split("\n"))


def _row(cells: Iterable[str]) -> str:
    """A row that starts with a short cell reads as that label and its value."""
    label, *values = [cell.strip() for cell in cells if cell.strip()] or [""]
    if not values or "\n" in label or ":" in label.strip(":*"):
        return "\n".join((label, *values))
    if len(values) == 3 and len(values[1]) < 20 and label.strip(":*").lower() in ("date", "time", "location", "chair"):
        return f"{_row((label, values[0]))}\n{_row(values[1:])}"
    value = " | ".join(values)
    return label.strip(":*") + (":\n" if "\n" in value else ": ") + value


def _marked_up(lines: Iterable[tuple[int, str]]) -> Iterator[DocumentLine]:
    fenced = False
    held: DocumentLine | None = None
    for number, raw in lines:
        text = raw.strip()
        if text.startswith(("```", "~~~")):
            fenced = not fenced
            continue
        # Dashes also close front matter, whose lines have colons.
        if held and held.text and not fenced and re.fullmatch("={3,}|-{3,}", text):
            held = replace(held, heading=held.heading or not (held.bullet or held.indent or ":" in held.text))
        is_row = not fenced and text.startswith("|") and not _RULE.fullmatch(text)
        for piece in [*_row(text.split("|")).split("\n"), ""] if is_row else [raw]:
            yield from [held] if held else []
            held = DocumentLine(number, text, fenced=True) if fenced else _line(number, piece)
    yield from [held] if held else []


def _line(number: int, raw: str) -> DocumentLine:
    text = raw.strip()
    indent = len(raw[: len(raw) - len(raw.lstrip())].expandtabs(4))
    if _RULE.fullmatch(text):
        return DocumentLine(number)
    if heading := _HEADING.fullmatch(text) or _BOLD_LINE.fullmatch(text):
        return DocumentLine(number, heading[1].strip(" #"), heading=True)
    bullet = _BULLET.match(text)
    return DocumentLine(number, text[bullet.end() if bullet else 0 :], indent, bool(bullet))
