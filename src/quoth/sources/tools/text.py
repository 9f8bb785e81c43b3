"""Text as people save it: any byte-order mark, UTF-16, Windows-1252, any line ends."""

import codecs
import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Protocol

_SNIFF_BYTES = 64 * 1024
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


class Openable(Protocol):
    def open(self) -> IO[bytes]: ...


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    stray = error.object[error.start : error.end]
    if error.encoding != "utf-8":
        return "\ufffd", error.end
    return stray.decode("cp1252", "replace"), error.end


# Bytes that are not UTF-8 come from Windows editors, and may first appear far past any sniffed start.
codecs.register_error("quoth-windows-1252", _as_windows_1252)


def encoding_of(start: bytes) -> str:
    for mark, encoding in _MARKS:
        if start.startswith(mark):
            return encoding
    sample = start[:2000]
    even, odd = sample[0::2].count(0), sample[1::2].count(0)
    if max(even, odd) * 10 > len(sample) and min(even, odd) * 10 < max(even, odd):
        return "utf-16-be" if even > odd else "utf-16-le"
    return "utf-8"


def decode_head(start: bytes) -> str:
    """The start of a file as text with `\\n` line ends, or nothing if it is binary."""
    text = codecs.getincrementaldecoder(encoding_of(start))("quoth-windows-1252").decode(start)
    sample = text[:2000]
    controls = sum(c < "\t" or "\x0e" <= c < "\x1b" for c in sample)
    return "" if controls * 50 > len(sample) + 50 else text.replace("\r\n", "\n").replace("\r", "\n")


@contextmanager
def open_text(file: Openable, newline: str | None = None) -> Iterator[IO[str]]:
    """The file as text. By default CRLF and CR read as `\\n`; `csv` wants `newline=""`."""
    with file.open() as raw:
        encoding = encoding_of(raw.read(_SNIFF_BYTES))
    with file.open() as raw, io.TextIOWrapper(raw, encoding, "quoth-windows-1252", newline) as text:
        yield text


def numbered_lines(file: Openable) -> Iterator[tuple[int, str]]:
    """Lines without their ends, counted from 1. U+2028 and U+0085 do not end a line."""
    with open_text(file) as text:
        for number, line in enumerate(text, 1):
            yield number, line.removesuffix("\n")
