"""Meeting minutes that a person wrote, as text, Markdown, Word or PDF."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import datetime, time

from quoth.core.errors import NotAConversation, Unreadable
from quoth.core.turns import Chat, Event, Turn
from quoth.sources.base import ReadOptions, Source
from quoth.sources.files import OLD_OFFICE_MARK, File
from quoth.sources.minutes.content import MeetingHeader, split_header, statements
from quoth.sources.minutes.document import DocumentLine, is_pdf, read_document
from quoth.sources.tools.dates import find_date, plain_date
from quoth.sources.tools.docx import is_docx
from quoth.sources.tools.speakers import looks_like_name

_CALLED_MINUTES = re.compile(r"(?<!\d[ _-])(?<![a-z])(?:minutes|meeting[ _-]notes|protokoll|notulen)(?![a-z])", re.I)
_CALLED_MEETING = re.compile(r"\b(?:meeting|stand-?up|committee)\b", re.IGNORECASE)
_PROJECT_FILE = re.compile(r"(?:readme|changelog|contributing|license)\b|.*template", re.IGNORECASE)
# Code and data may hold sample minutes, or keys with the same names.
_CODE = re.compile(r"\.(?:py|[jt]sx?|go|rs|rb|java|c|h|cpp|cs|php|sh|sql|ya?ml|toml|ini|jsonl?|xml|html?|ics|log)")


def _recognise(file: File) -> bool:
    _refuse_old_word(file)
    document = "PDF" if is_pdf(file) else "Word document" if is_docx(file) else None
    if not document and (_PROJECT_FILE.match(file.name) or _CODE.fullmatch(file.suffix)):
        return False
    try:
        lines, _ = read_document(file, opening_only=True)
    except Unreadable as error:
        raise NotAConversation(str(error)) from error
    if _are_minutes(file, lines):
        return True
    if document:
        raise NotAConversation(
            f"this {document} does not look like minutes: it lists no attendees who speak; "
            "pass --source minutes to read it anyway"
        )
    return False


def _refuse_old_word(file: File) -> None:
    if file.head.startswith(OLD_OFFICE_MARK):
        if file.suffix == ".docx" and "EncryptedPackage".encode("utf-16-le") in file.head:
            raise NotAConversation("the Word document has a password; save a copy without one")
        if file.suffix in (".doc", ".docx") or "WordDocument".encode("utf-16-le") in file.head:
            raise NotAConversation("the old binary .doc format is not read; save it as .docx")


def _are_minutes(file: File, lines: list[DocumentLine]) -> bool:
    header, body = split_header(lines)
    said = list(statements(body, header.attendees))
    speakers = Counter(statement.speaker for statement in said if statement.speaker)
    names = f"{header.title} {file.stem}"
    dated = bool(header.dated or plain_date(file.stem))
    if header.attendees.listed:
        speaking = len(speakers) > 1 or any(map(looks_like_name, speakers))
        return bool(speaking or (said and dated and _CALLED_MINUTES.search(names)))
    # With no list, any capitalised label passes for a speaker, so they must also take turns or have full names.
    people = len(speakers) > 1 and (max(speakers.values()) > 1 or all(" " in name for name in speakers))
    return people and bool(_CALLED_MINUTES.search(names) or (dated and _CALLED_MEETING.search(names)))


def _read(file: File, options: ReadOptions) -> Iterator[Event]:
    _refuse_old_word(file)
    lines, problems = read_document(file)
    header, body = split_header(lines)
    held = options.date or _date(file, header, options)
    said = list(statements(body, header.attendees))
    if not said:
        raise NotAConversation("the document holds no statements, only headings and facts about the meeting")
    yield Chat(title=header.title)
    yield from problems
    for statement in said:
        meta = {"topic": statement.topic} if statement.topic else None
        yield Turn(statement.text, "human", author=statement.speaker, time=held, meta=meta)


def _date(file: File, header: MeetingHeader, options: ReadOptions) -> datetime | None:
    ambiguity = None
    for line in (*header.dated, DocumentLine(1, file.stem)):
        try:
            # A date that can be read in only one way needs no order, and is not spoilt by the wrong one.
            found = find_date(line.text, None, line.number)
        except Unreadable as error:
            found = find_date(line.text, options.date_order) if options.date_order else None
            ambiguity = ambiguity or error
        if found:
            return datetime.combine(found[0], time())
    if ambiguity:
        raise ambiguity
    return None


SOURCE = Source(
    name="minutes",
    title="Meeting minutes",
    category="meeting",
    shared_as="meetings",
    obtain="Pass the minutes as text, Markdown, docx or PDF. A list of attendees and lines such as `Ana: ...` "
    "tell who said what.",
    recognise=_recognise,
    read=_read,
)
