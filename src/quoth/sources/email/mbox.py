"""Finding the mails in a file, one at a time and as bytes, since each has its own charset."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice, pairwise

from quoth.core.turns import Problem
from quoth.sources.files import File
from quoth.sources.tools.text import SNIFF_BYTES, has_doubled_returns, open_text
from quoth.text.encoding import MARK, encoding_of

_LARGEST_MAIL = 100 << 20
_LINES_ABOVE_MBOX = 4
# Thunderbird may write neither sender nor date.
_SEPARATOR = re.compile(
    r"From (?:-? ?|.{0,300}?\b(?P<date>[a-z]{3},? +(?:[a-z]{3} +\d\d?|\d\d? [a-z]{3} \d{4}) +\d\d?:\d\d.{0,30}))\n?",
    re.IGNORECASE,
)
_HEADER = re.compile(r"([A-Za-z][\w.-]{0,80}):")
_ESCAPED_FROM = re.compile(">+From ")
_ONLY_IN_MAIL = {"message-id", "received", "return-path", "delivered-to"}
_ALSO_IN_MAIL = {"date", "to", "subject", "mime-version", "content-type"}
# `git format-patch` writes this date on every patch.
_PATCH_DATE = "Mon Sep 17 00:00:00 2001"


@dataclass(slots=True)
class RawMail:
    line: int
    # The date on the mbox's separator line.
    delivered: str | None = None
    content: bytearray = field(default_factory=bytearray)
    too_large: bool = False

    def add(self, line: str) -> None:
        self.too_large = self.too_large or len(self.content) + len(line) > _LARGEST_MAIL
        if not self.too_large and (self.content or line.strip()):
            self.content += line.encode("latin-1")


def is_mbox(file: File) -> bool:
    lines = file.head_text[:4000].lstrip().split("\n")[: _LINES_ABOVE_MBOX + 2]
    separated = any(_separator(line, after) and _PATCH_DATE not in line for line, after in pairwise(lines))
    return separated and not is_mail(file)


def is_mail(file: File) -> bool:
    names, has_address = set(), False
    for line in io.StringIO(file.head_text.lstrip("\n")):
        if header := _HEADER.match(line):
            names.add(header[1].lower())
            has_address = has_address or (header[1].lower() == "from" and "@" in line)
        elif line == "\n" or not names or not line[0].isspace():
            break
    if names & _ONLY_IN_MAIL:
        return len(names & {"from", *_ONLY_IN_MAIL, *_ALSO_IN_MAIL}) > 1
    return has_address and bool(names & _ALSO_IN_MAIL)


def raw_mails(file: File) -> Iterator[RawMail | Problem]:
    boxed = is_mbox(file)
    mail = None if boxed else RawMail(1)
    for number, (line, after) in enumerate(pairwise(chain(_lines(file), [""])), 1):
        # A separator with nothing after it is a mail that was cut off.
        if boxed and (separator := _separator(line, after or "From:")):
            yield from [mail] if mail else []
            mail = RawMail(number, separator["date"])
        elif mail:
            mail.add(line[1:] if boxed and line[0] == ">" and _ESCAPED_FROM.match(line) else line)
        elif line.strip():
            yield Problem("a line above the first mail belongs to no mail", number)
    yield from [mail] if mail else []


def header_bytes(file: File) -> bytes:
    """The headers of a file that holds one mail."""
    mail = RawMail(1)
    for line in islice(_lines(file), 2000):
        if line == "\n" and mail.content:
            break
        mail.add(line)
    return bytes(mail.content)


def _separator(line: str, after: str) -> re.Match[str] | None:
    return _SEPARATOR.fullmatch(line) if line.startswith("From ") and _HEADER.match(after) else None


def _lines(file: File) -> Iterator[str]:
    """Lines that end in `\\n`, with one character for each byte."""
    with file.open() as raw:
        start = raw.read(SNIFF_BYTES)
    is_marked_or_wide = start.startswith(MARK.encode()) or encoding_of(start).startswith(("utf-16", "utf-32"))
    if not is_marked_or_wide and not has_doubled_returns(start):
        with file.open() as raw, io.TextIOWrapper(raw, "latin-1") as text:
            yield from iter(lambda: text.readline(_LARGEST_MAIL), "")
    else:  # An editor has saved it again.
        with open_text(file) as saved:
            yield from (line.encode(errors="replace").decode("latin-1") for line in saved)
