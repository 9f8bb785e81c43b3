"""Files as text, with any line ends: lines of a bounded length, and the sections that headers open."""

import io
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any, Generic, Protocol, TypeVar

from quoth.core.errors import Unreadable
from quoth.core.limits import RECORD_CHARACTERS, RECORD_LINES
from quoth.text.encoding import MARK, decode, encoding_of

SNIFF_BYTES = 64 * 1024
PAST_LIMIT = f"has more than {RECORD_CHARACTERS:,} characters, which is the limit; shorten or remove it"
_PIECE = 1 << 20
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a]")


class Openable(Protocol):
    encoding: str | None

    def open(self) -> IO[bytes]: ...


class LongLine(Unreadable):
    """Raised in the middle of the line. `pass_line` goes to its end."""


class _BoundedText(io.TextIOWrapper):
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


def has_doubled_returns(start: bytes) -> bool:
    """Whether every line ends in CR CR LF, as when a Windows program converts line ends that were CRLF already."""
    return b"\r" in start and 0 < start.count(b"\n") == start.count(b"\r\r\n")


def decode_head(start: bytes) -> str:
    """The start of a file as text with `\\n` line ends, or nothing if it is binary."""
    if has_doubled_returns(start[:SNIFF_BYTES]):
        start = start.replace(b"\r", b"")
    text = decode(start)
    sample = text[:2000]
    if len(_CONTROL.findall(sample)) * 50 > len(sample) + 50:
        return ""
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


@contextmanager
def open_text(file: Openable) -> Iterator[IO[str]]:
    """The file as text, with `\\n` line ends."""
    with file.open() as raw:
        encoding = file.encoding = file.encoding or encoding_of(raw)
    with file.open() as raw:
        start = raw.read(SNIFF_BYTES)
    with file.open() as raw:
        content = io.BufferedReader(_WithoutReturns(raw)) if has_doubled_returns(start) else raw
        with _BoundedText(content, encoding, "replace") as text:
            # An editor that took the mark for text has saved another before it.
            opening = start[:64].decode(encoding, "replace")
            text.read(len(opening) - len(opening.lstrip(MARK)))
            yield text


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


class MessageLines(list[str]):
    """The lines of one message. It refuses the file before a message without an end can fill the memory."""

    _size = 0

    def __init__(self, lines: Iterable[str] = ()) -> None:
        for line in lines:
            self.append(line)

    def append(self, line: str, /) -> None:
        self._size += len(line)
        if self._size > RECORD_CHARACTERS or len(self) >= RECORD_LINES:
            raise Unreadable(
                f"a message goes on for more than {RECORD_LINES:,} lines or {RECORD_CHARACTERS:,} characters,"
                " which is the limit; shorten or remove it"
            )
        super().append(line)


Header = TypeVar("Header")


@dataclass(slots=True)
class Section(Generic[Header]):
    """A header and the lines up to the next one. Text before the first header has none."""

    line: int
    header: Header | None
    body: list[str]


def sections(
    lines: Iterable[tuple[int, str]], header_of: Callable[[str], Header | None], *, after_blank: bool = False
) -> Iterator[Section[Header]]:
    """Cuts a text at its headers. With `after_blank`, a header counts only if it is the first or follows a gap."""
    section: Section[Header] | None = None
    gap = True
    for number, line in lines:
        may_start = gap or not after_blank or section is None or section.header is None
        gap = not line.strip()
        if may_start and not gap and (header := header_of(line)) is not None:
            if section:
                yield section
            section = Section(number, header, MessageLines())
        elif section is None:
            section = None if gap else Section(number, None, [])
        elif section.header is not None:
            section.body.append(line)
    if section:
        yield section
