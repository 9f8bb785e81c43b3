"""A PDF's text, without what its pages added."""

import logging
import re
import unicodedata
from collections import Counter
from itertools import islice

from quoth.model.errors import NotAConversation, Unreadable
from quoth.model.stream import Problem
from quoth.sources.files import File

_EDGE_LINES = 2
_PAGE_LABEL = re.compile(r"\b(?:page|seite|página|pagina) \d+(?: ?(?:of|von|de|sur|di|van|/) ?\d+)?", re.IGNORECASE)
_LIGATURE = re.compile("[\ufb00-\ufb06]")
_SPOKEN = re.compile(r"[^:]{1,40}: .*[.?!]")
_BROKEN_WORD = re.compile(r"(?<=[^\W\d_]{2})[-\xad]\n(?=[a-zß-ÿ])")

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
    return _BROKEN_WORD.sub("", text).split("\n"), problems


def _pages(file: File, most: int | None) -> list[tuple[str, bool]]:
    """Each page's text, and whether it holds pictures."""
    import pypdf

    with file.open() as stream:
        try:
            pages = islice(pypdf.PdfReader(stream).pages, most)
            return [(page.extract_text(), "/XObject" in page.get("/Resources", page).get_object()) for page in pages]
        except (pypdf.errors.FileNotDecryptedError, pypdf.errors.DependencyError) as error:
            raise NotAConversation("the PDF is encrypted; save a copy without protection") from error
        except Exception as error:  # pypdf raises errors of every type on a damaged file.
            raise Unreadable("the PDF is damaged or cut off; export it again") from error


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
