"""Text as people save it: any byte-order mark, UTF-16, Windows-1252, any line ends."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, Protocol

from quoth.model.errors import Unreadable
from quoth.model.limits import RECORD_CHARACTERS

SNIFF_BYTES = 64 * 1024
MARK = "\ufeff"
PAST_LIMIT = f"has more than {RECORD_CHARACTERS:,} characters, which is the limit; shorten or remove it"
_PIECE = 1 << 20
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_WIDE_OPENINGS = (
    ("utf-16-le", re.compile(rb"(?:[ -~]\0){12}")),
    ("utf-16-be", re.compile(rb"(?:\0[ -~]){12}")),
)
_STRAY_WORD = re.compile("[\udcb0-\udcff]{4,}")
_WELL_FORMED = re.compile("[^\0-\x7f\udc80-\udcff]")


class Openable(Protocol):
    def open(self) -> IO[bytes]: ...


class LongLine(Unreadable):
    """Raised in the middle of the line. `pass_line` goes to its end."""


class _Text(io.TextIOWrapper):
    """Never holds more than the limit, whoever reads it. Iterating calls `readline`."""

    def readline(self, size: int = -1, /) -> str:  # type: ignore[override]
        line = super().readline(RECORD_CHARACTERS + 1 if size < 0 else size)
        if len(line) > RECORD_CHARACTERS and line[-1] != "\n":
            del line  # The traceback would keep it.
            raise LongLine(f"a line {PAST_LIMIT}")
        return line

    def read(self, size: int | None = -1, /) -> str:
        if size is not None and size >= 0:
            return super().read(size)
        if len(text := super().read(RECORD_CHARACTERS + 1)) > RECORD_CHARACTERS:
            raise Unreadable(f"a text file {PAST_LIMIT}")
        return text


def pass_line(stream: IO[Any]) -> bool:
    """Go to the start of the next line, of text or of bytes. False if the file ends first."""
    while piece := stream.readline(_PIECE):
        if piece[-1:] in ("\n", b"\n"):
            return True
    return False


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
    # Chinese and Japanese have few zero bytes, but a chat in them still opens with figures.
    for encoding, opening in _WIDE_OPENINGS:
        if opening.match(start):
            return encoding
    return "utf-8"


def is_in_other_code_page(start: bytes) -> bool:
    """Whether whole words are bytes that are not UTF-8, as in Windows-1251 or GBK. Western text has lone accents."""
    if start.isascii() or encoding_of(start) != "utf-8":
        return False
    text = start[:SNIFF_BYTES].decode("utf-8", "surrogateescape")
    words = _STRAY_WORD.findall(text)
    return len(words) > 2 and sum(map(len, words)) > len(_WELL_FORMED.findall(text))


def has_doubled_returns(start: bytes) -> bool:
    """Whether every line ends in CR CR LF, as when a Windows program converts line ends that were CRLF already."""
    return 0 < start.count(b"\n") == start.count(b"\r\r\n")


def decode_head(start: bytes) -> str:
    """The start of a file as text with `\\n` line ends, or nothing if it is binary."""
    if has_doubled_returns(start[:SNIFF_BYTES]):
        start = start.replace(b"\r", b"")
    text = _decoded(start).lstrip(MARK)
    sample = text[:2000]
    controls = sum(c < "\t" or "\x0e" <= c < "\x1b" for c in sample)
    return "" if controls * 50 > len(sample) + 50 else text.replace("\r\n", "\n").replace("\r", "\n")


@contextmanager
def open_text(file: Openable) -> Iterator[IO[str]]:
    """The file as text, with `\\n` line ends."""
    with file.open() as raw:
        start = raw.read(SNIFF_BYTES)
    with file.open() as raw:
        content = io.BufferedReader(_WithoutReturns(raw)) if has_doubled_returns(start) else raw
        with _Text(content, encoding_of(start), "quoth-windows-1252") as text:
            # An editor that took the mark for text has saved another before it.
            opening = _decoded(start[:64])
            text.read(len(opening) - len(opening.lstrip(MARK)))
            yield text


def _decoded(start: bytes) -> str:
    return codecs.getincrementaldecoder(encoding_of(start))("quoth-windows-1252").decode(start)


class _WithoutReturns(io.RawIOBase):
    def __init__(self, raw: IO[bytes]) -> None:
        self._raw = raw

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while chunk := self._raw.read(len(buffer)):
            if kept := chunk.replace(b"\r", b""):
                buffer[: len(kept)] = kept
                return len(kept)
        return 0


def numbered_lines(file: Openable) -> Iterator[tuple[int, str]]:
    """Lines without their ends, counted from 1. U+2028 and U+0085 do not end a line."""
    number = 0
    try:
        with open_text(file) as text:
            for number, line in enumerate(text, 1):
                yield number, line.removesuffix("\n")
    except LongLine:
        raise Unreadable(f"line {number + 1} {PAST_LIMIT}") from None
