"""JSON and JSON Lines: streamed, sampled for recognition, and read as the types that their fields should have."""

import io
import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from itertools import count
from typing import IO, Any

from quoth.core.limits import RECORD_CHARACTERS
from quoth.core.turns import Problem
from quoth.sources.tools.text import PAST_LIMIT, LongLine, Openable, open_text, pass_line
from quoth.text.encoding import MARK

Record = dict[str, Any]

_CHUNK = 1 << 18
_SPACE = re.compile(r"[ \t\r\n]*")
_IN_STRING = r'(?:[^"\\]++|\\.)*+'
_TO_QUOTE = re.compile(_IN_STRING, re.DOTALL)
_TO_BRACKET = re.compile(rf'(?:[^"\[\]{{}}]++|"{_IN_STRING}")*+', re.DOTALL)
_decoder = json.JSONDecoder(strict=False)
# Files that were joined each bring their byte order mark.
_PADDING = re.compile(rf"[\s{MARK}]*")


def json_lines(file: Openable) -> Iterator[tuple[int, Record] | Problem]:
    """Each line's number and object, or a problem for a line that holds none."""
    with open_text(file) as text:
        for number in count(1):
            try:
                line = text.readline()
            except LongLine as error:
                yield Problem(str(error), number)
                pass_line(text)
                continue
            if not line:
                return
            if not line.isspace():
                yield from parse_line(line, number)


class JoinedRecord(Record):
    """A record that shares its line with something else."""


def parse_line(line: str, number: int) -> Iterator[tuple[int, Record] | Problem]:
    """The objects on a line. There can be several, where a program wrote one before the last line had ended."""
    at = first = 0 if line.startswith("{") else _end_of_padding(line, 0)
    while at < len(line):
        try:
            record, end = _decoder.raw_decode(line, at)
        except (ValueError, RecursionError) as error:
            yield Problem(_fault(line[at:], error), number)
            return
        if not isinstance(record, dict):
            is_whole = line[at] == "[" or _end_of_padding(line, end) == len(line)
            yield Problem("not a JSON object" if is_whole else _fault(line[at:], None), number)
            return
        is_alone, at = at == first, end + 1 if line[end : end + 2] == "\n" else _end_of_padding(line, end)
        yield number, record if is_alone and at == len(line) else JoinedRecord(record)


def _end_of_padding(line: str, at: int) -> int:
    found = _PADDING.match(line, at)
    return found.end() if found else at


def _fault(rest: str, error: Exception | None) -> str:
    if not rest.startswith(("{", "[")):
        return f"not valid JSON: {_stray(rest)} stands where a record should start"
    if not rest.endswith("\n"):
        return "the last line is unfinished: the file is cut off or still being written"
    return f"not valid JSON: {getattr(error, 'msg', 'too large or too deeply nested')}"


def _stray(text: str) -> str:
    """What a text is, given that it is not JSON."""
    text = text.lstrip()
    if text.startswith(("```", "~~~")):
        return "a code fence"
    return "a comment" if text.startswith(("//", "/*", "#", "<!--")) else "other text"


def head_records(head_text: str, most: int = 200) -> Iterator[Record]:
    """The objects on the first whole lines of a file, for recognising it."""
    for line in head_text.split("\n", most)[:most]:
        if line.lstrip().startswith("{"):
            yield from (parsed[1] for parsed in parse_line(line, 0) if isinstance(parsed, tuple))


class BrokenJson(ValueError):
    """The document is cut off or invalid from here on."""

    def __init__(self, reason: str, line: int) -> None:
        super().__init__(reason)
        self.line = line


class LongValue(BrokenJson):
    """A value past the limit. The stream is still at its start, and `pass_over` goes on after it."""


class JsonStream:
    """Walks one large JSON document, holding only the value that is asked for.

    `keys` and `items` step through a container; at each step the caller must consume the value with `value`,
    `skip`, `keys` or `items`. Values go through the standard decoder, which keeps the lone surrogates and huge
    numbers that real exports hold and that streaming C parsers replace or reject.
    """

    def __init__(self, text: IO[str], repair: Callable[[str], str] | None = None) -> None:
        """`repair` rewrites the text, in pieces that end at a line end, before it is parsed."""
        self._text = text
        self._repair = repair
        self._buffer = ""
        self._at = 0
        self._counted = 0
        self._line = 1

    @property
    def line(self) -> int:
        self._line += self._buffer.count("\n", self._counted, self._at)
        self._counted = self._at
        return self._line

    def peek(self) -> str:
        """The first character of the next value, or nothing at the end."""
        while True:
            space = _SPACE.match(self._buffer, self._at)
            self._at = space.end() if space else self._at
            if self._at < len(self._buffer) or not self._fill():
                return self._buffer[self._at : self._at + 1]

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = _decoder.raw_decode(self._buffer, self._at)
            except json.JSONDecodeError as error:
                ran_out = error.pos > len(self._buffer) - 12 or error.msg.startswith("Unterminated string")
                if ran_out and self._fill():
                    continue
                line = self.line + self._buffer.count("\n", self._at, error.pos)
                raise BrokenJson("the JSON is cut off" if ran_out else f"not valid JSON: {error.msg}", line) from None
            except (ValueError, RecursionError):
                raise BrokenJson("a JSON value is too large or too deeply nested", self.line) from None
            # A number near the end of the buffer may go on in the next piece.
            if end < len(self._buffer) - 2 or not isinstance(value, int | float) or not self._fill():
                self._at = end
                return value

    def skip(self) -> None:
        """Pass over a value, holding one of its members at a time."""
        opener = self.peek()
        if opener not in ("{", "["):
            self.value()
            return
        for _ in self.keys() if opener == "{" else self.items():
            try:
                self.value()
            except LongValue:
                self.pass_over()

    def pass_over(self) -> None:
        """Go to the end of a string, list or object of any size, without parsing it."""
        is_quoted = self.peek() == '"'
        depth = int(not is_quoted)
        self._at += 1
        while depth or is_quoted:
            passed = (_TO_QUOTE if is_quoted else _TO_BRACKET).match(self._buffer, self._at)
            self._at = passed.end() if passed else self._at
            mark = self._buffer[self._at : self._at + 1]
            if mark in ("", "\\"):
                if not self._fill():
                    raise BrokenJson("the JSON is cut off", self.line)
                continue
            self._at += 1
            is_quoted ^= mark == '"'
            depth += (mark in "[{") - (mark in "]}")

    def keys(self) -> Iterator[str]:
        for _ in self._members("{", "}"):
            key = self.value()
            self._take(":")
            yield str(key)

    def items(self) -> Iterator[int]:
        """Yields the line on which each item starts."""
        for _ in self._members("[", "]"):
            yield self.line

    def _members(self, opener: str, closer: str) -> Iterator[None]:
        self._take(opener)
        while self.peek() != closer:
            yield
            if self.peek() != closer:
                self._take(",")
        self._at += 1

    def _take(self, expected: str) -> None:
        found = self.peek()
        if not found:
            raise BrokenJson("the JSON is cut off", self.line)
        if found != expected:
            stray = repr(found) if found in '{}[]:,"' else _stray(self._buffer[self._at : self._at + 4])
            raise BrokenJson(f"not valid JSON: expected {expected!r} but found {stray}", self.line)
        self._at += 1

    def _fill(self) -> bool:
        held = len(self._buffer) - self._at
        if held > RECORD_CHARACTERS:
            raise LongValue(f"a JSON value {PAST_LIMIT}", self.line)
        # Doubling keeps the retries on one large value linear in its size.
        more = self._text.read(min(max(_CHUNK, held), RECORD_CHARACTERS + 1 - held))
        if self._repair:
            more = self._repair(more + self._text.readline())
        if more:
            self._line = self.line
            self._buffer = self._buffer[self._at :] + more
            self._at = self._counted = 0
        return bool(more)


@contextmanager
def open_json(file: Openable, repair: Callable[[str], str] | None = None) -> Iterator[JsonStream]:
    with open_text(file) as text:
        yield JsonStream(text, repair)


_DEPTH = 6


def outline(head_text: str) -> Any:
    """The value, with containers closed where the text ends or breaks. A member that is cut short is None."""
    found: list[Any] = []
    with suppress(BrokenJson):
        _append(JsonStream(io.StringIO(head_text)), found, _DEPTH)
    return found[0] if found else None


def _append(stream: JsonStream, into: list[Any], depth: int) -> None:
    opener = stream.peek()
    try:
        into.append(stream.value())
        return
    except BrokenJson:
        if not depth or opener not in ("{", "["):
            raise
    if opener == "[":
        into.append([])
        for _ in stream.items():
            _append(stream, into[-1], depth - 1)
        return
    into.append({})
    for key in stream.keys():  # noqa: SIM118
        member: list[Any] = []
        try:
            _append(stream, member, depth - 1)
        finally:
            into[-1][key] = member[0] if member else None


_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def as_text(value: Any) -> str | None:
    """A string that is not empty."""
    return value if isinstance(value, str) and value else None


def as_word(value: Any) -> str:
    """One of a format's fixed words, such as a type or a role, in small letters."""
    return value.lower() if isinstance(value, str) else ""


def as_id(value: Any) -> str | None:
    """An id, which exports write as a string or an integer."""
    if value is None or type(value) is str:
        return value or None
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))  # Data tools add `.0`. A larger float has lost digits.
    return str(value) if isinstance(value, str | int) and not isinstance(value, bool) and value != "" else None


def as_size(value: Any) -> int | None:
    """A count of bytes."""
    return value if type(value) is int and 0 <= value < 1 << 63 else None


def as_dict(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def as_dicts(value: Any) -> list[dict[str, Any]]:
    return [item for item in as_list(value) if isinstance(item, dict)]


def iso_time(value: Any) -> datetime | None:
    """An ISO 8601 time, naive if it has no offset. None for anything else."""
    try:
        return datetime.fromisoformat(value.strip().upper().replace(" UTC", "Z"))
    except (AttributeError, TypeError, ValueError):
        return None


def epoch_time(value: Any, per_second: int = 1) -> datetime | None:
    """A Unix time, written as a number or a string. None for anything else."""
    try:
        return None if isinstance(value, bool) else _EPOCH + timedelta(seconds=float(value) / per_second)
    except (TypeError, ValueError, OverflowError):
        return None
