"""A PDF's text, without what its pages added."""

import logging
import re
import unicodedata
from collections import Counter
from itertools import islice
from typing import TYPE_CHECKING

from quoth.model.errors import NotAConversation, Unreadable
from quoth.model.limits import DOCUMENT_BYTES, PDF_FREE_BYTES, PDF_PAGE_BYTES, PDF_PAGES, UNPACKED_RATIO
from quoth.model.stream import Problem
from quoth.sources.files import File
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


def pdf_lines(file: File, most_pages: int | None) -> tuple[list[str], list[Problem]]:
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
    """Unpacking is quick, and parsing is not. Pages may share their content, so each use of it counts."""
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
