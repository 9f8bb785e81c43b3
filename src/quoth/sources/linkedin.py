"""LinkedIn's messages.csv. Other tables are flat data sets, and are refused as such."""

import csv
import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, time
from itertools import groupby, islice

from quoth.core.errors import NotAConversation, Unreadable
from quoth.core.turns import Chat, Event, Omitted, Problem, Turn
from quoth.sources.base import DateOrder, ReadOptions, Source
from quoth.sources.files import File
from quoth.sources.tools.dates import IN_FIGURES, decide_order, find_date, read_clock
from quoth.sources.tools.html import html_to_text
from quoth.sources.tools.jsonio import iso_time
from quoth.sources.tools.posts import attachment
from quoth.sources.tools.sorter import Sorter
from quoth.sources.tools.text import open_text

_Row = dict[str, str]

_NEEDED = {"FROM", "DATE", "CONTENT"}
_DELIMITERS = ",;\t|"
_LINES_ABOVE_HEADER = 10
_LONGEST_FIELD = 16 << 20
_NOT_PEOPLE = re.compile(r"(?:learning_coach|learning_role_play|guide)_messages\b", re.IGNORECASE)
_CONNECTIONS = "FIRST NAME,LAST NAME,"
_CLOSED_ACCOUNT = "LinkedIn Member"
# People type <b> or <p> when they talk about markup, so only a closing tag or an editor's habit counts.
_MARKUP = re.compile(
    r"</(?:p|a|strong|b|em|i|u|ul|ol|li|div|span)>|<(?:p|a|span|div) (?:class|href|style)=|(?<! )<br ?/?>|^<p>\S",
    re.IGNORECASE,
)
_LINK = re.compile(r"(https?://[^\s,\"?#]+)[^\s,\"]*")


@dataclass(frozen=True, slots=True)
class _CsvHeader:
    line: int
    delimiter: str
    columns: list[str]


@dataclass(frozen=True, slots=True)
class _LinkedInMessage:
    conversation: str
    title: str
    turn: Turn
    links: list[str]


def _recognise(file: File) -> bool:
    if _header(file):
        if _NOT_PEOPLE.match(file.name):
            raise NotAConversation("these are prompts of LinkedIn's own assistant, not talk between people")
        return True
    _refuse_table(file)
    return False


def _first_lines(file: File) -> list[str]:
    return file.head_text[:20_000].split("\n")[: _LINES_ABOVE_HEADER + 1]


def _header(file: File) -> _CsvHeader | None:
    for number, line in enumerate(_first_lines(file), 1):
        for delimiter in _DELIMITERS if "CONTENT" in line.upper() else "":
            columns = [cell.strip(' "').upper().replace("_", " ") for cell in line.split(delimiter)]
            # A Markdown table, or code that quotes the header, has the same words.
            if set(columns) >= _NEEDED and not line.startswith("|") and not any('"' in name for name in columns):
                return _CsvHeader(number, delimiter, columns)
    return None


def _refuse_table(file: File) -> None:
    lines = [line.upper() for line in _first_lines(file)]
    # Chat exports have a comma on every line too, so only the name tells another table from them.
    named_so = file.suffix in (".csv", ".tsv") and any(lines)
    if named_so and any("SENDER PROFILE URL" in line for line in lines):
        raise NotAConversation("a column FROM, DATE or CONTENT is missing; pass messages.csv as LinkedIn wrote it")
    if named_so or any(line.startswith(_CONNECTIONS) for line in lines):
        raise NotAConversation("this is a flat data set, not a conversation; pass an export of messages instead")


def _read(file: File, options: ReadOptions) -> Iterator[Event]:
    header = _header(file)
    if header is None:
        _refuse_table(file)
        raise Unreadable("no header names the columns FROM, DATE and CONTENT; pass LinkedIn's messages.csv")
    order = _date_order(file, header, options.date_order)
    with Sorter[_LinkedInMessage]() as messages:
        for line, row in _rows(file, header):
            message = row if isinstance(row, Problem) else _message(row, line, order)
            if isinstance(message, _LinkedInMessage):
                # Rows run newest first, which decides between two in one second.
                messages.add((message.conversation, message.turn.time, -line), message)
            else:
                yield message
        for conversation, its_messages in groupby(messages, key=lambda message: message.conversation):
            yield from _conversation(conversation, its_messages)


def _rows(file: File, header: _CsvHeader) -> Iterator[tuple[int, _Row | Problem]]:
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_FIELD))
    with open_text(file) as text:
        reader = csv.reader(islice(text, header.line, None), delimiter=header.delimiter, strict=True)
        while True:
            line = header.line + reader.line_num + 1
            try:
                cells = next(reader)
            except StopIteration:
                return
            except csv.Error as error:
                yield line, Problem(f"a row is cut off or wrongly quoted ({error})", line)
                continue
            if not "".join(cells).strip():
                continue
            if len(cells) <= header.columns.index("CONTENT") or any(cells[len(header.columns) :]):
                yield line, Problem(f"a row has {len(cells)} cells, and the header has {len(header.columns)}", line)
            else:
                yield line, dict(zip(header.columns, cells, strict=False))


def _date_order(file: File, header: _CsvHeader, given: DateOrder | None) -> DateOrder:
    """The order of the file's dates, which matters only where a spreadsheet has rewritten them."""
    lines: dict[str, int] = {}
    for line, row in _rows(file, header):
        if isinstance(row, dict) and (figures := IN_FIGURES.match(row.get("DATE", "").strip())):
            lines.setdefault(figures[0], line)
    dates = [(line, text) for text, line in lines.items()]
    # Given both ways round, since the order of the rows says nothing about the order of the days.
    return decide_order(dates + dates[::-1], given) if dates else "ymd"


def _message(row: _Row, line: int, order: DateOrder) -> _LinkedInMessage | Omitted | Problem:
    def cell(column: str) -> str:
        return row.get(column, "").strip()

    if cell("IS MESSAGE DRAFT").lower() in ("yes", "true") or cell("FOLDER").upper() in ("DRAFT", "DRAFTS"):
        return Omitted("drafts")
    if cell("FOLDER").upper() == "SPAM":
        return Omitted("spam")
    sent = _time(cell("DATE"), order)
    if sent is None:
        return Problem(f"{cell('DATE')[:40]!r} is not a date such as 2024-05-02 11:05:12 UTC", line)
    text = cell("CONTENT")
    text = html_to_text(text) if _MARKUP.search(text) else text
    links = _LINK.findall(cell("ATTACHMENTS"))
    if not text and not links:
        return Omitted("messages with no content")
    conversation = cell("CONVERSATION ID") or " & ".join(sorted((cell("FROM"), cell("TO"))))
    author_id = cell("SENDER PROFILE URL").partition("?")[0].rstrip("/") or None
    if not author_id and cell("FROM") == _CLOSED_ACCOUNT:
        author_id = f"closed account in {conversation}"  # They all have this name, and are not one person.
    turn = Turn(text, "human", author=cell("FROM") or None, author_id=author_id, time=sent)
    return _LinkedInMessage(conversation, cell("CONVERSATION TITLE") or cell("SUBJECT"), turn, links)


def _time(text: str, order: DateOrder) -> datetime | None:
    """Read a time. LinkedIn's are UTC, whether or not they say so."""
    sent = iso_time(text)
    if sent is None and (found := find_date(text[:80], order)):
        day, rest = found
        rest = rest.upper().removesuffix("UTC").strip(" ,T")
        clock = read_clock(rest) if rest else time()
        sent = None if clock is None else datetime.combine(day, clock)
    return sent.replace(tzinfo=sent.tzinfo or UTC) if sent and 1 < sent.year < 9999 else None


def _conversation(conversation: str, messages: Iterator[_LinkedInMessage]) -> Iterator[Event]:
    chat = None
    for sent, tied in groupby(messages, key=lambda message: message.turn.time):
        repeats: Counter[str] = Counter()
        for message in tied:
            if chat is None or (message.title and not chat.title):
                chat = Chat(conversation, message.title or None)
                yield chat
            # The sender is no part of the id: a name and an address change when an account is renamed or closed.
            text = message.turn.text
            repeats[text] += 1
            facts = f"{sent and sent.timestamp()} {repeats[text]} {text}"
            turn = replace(message.turn, id=hashlib.sha256(facts.encode(errors="replace")).hexdigest()[:20])
            if text:
                yield turn
            yield from (attachment(turn, number, path=link) for number, link in enumerate(message.links, 1))


SOURCE = Source(
    name="linkedin",
    title="LinkedIn messages",
    category="chat",
    shared_as="chats",
    obtain="In Settings & Privacy choose Data privacy, then Get a copy of your data. Pass the zip or its messages.csv.",
    recognise=_recognise,
    read=_read,
)
