"""WhatsApp's exported chats, from Android and iOS in any region."""

import re
from collections.abc import Iterator

from quoth.model.errors import NotAConversation, Unreadable
from quoth.model.stream import Chat, Event
from quoth.sources.base import ReadOptions, Source
from quoth.sources.files import File
from quoth.sources.tools.text import numbered_lines
from quoth.sources.whatsapp import phrases
from quoth.sources.whatsapp.bodies import attached_names, turns_of
from quoth.sources.whatsapp.entries import Entry, entries
from quoth.sources.whatsapp.headers import LEFT_TO_RIGHT, Header, first_headers, read_header, usual_form
from quoth.sources.whatsapp.titles import is_chat_file_name, title_of

_BACKUP = re.compile(r"(?:msgstore|wa).*\.crypt\d+", re.IGNORECASE)
# Attached files that could be taken for conversations. Companions are hashed, so media are not among them.
_DOCUMENT = re.compile(r"\.(?:txt|md|pdf|docx?|vtt|srt|eml|mbox|jsonl?|csv|html?|zip)\b", re.IGNORECASE)
# Logs have dated lines too, with a level or a program where the author would be.
_LOG_LEVEL = re.compile(r"\b(?:trace|debug|info|notice|warn|warning|error|critical|fatal)\b", re.IGNORECASE)
_IDENTIFIER = re.compile(r"[a-z][a-z\d_.-]*|[A-Z_]{4,}|.*[=\[\]{}<>\\].*|(?=.+[./_].)\w++(?:[./]\w++)*")
_QUOTES_A_SAMPLE = re.compile(r"```|~~~|\"\"\"|'''|[=({\[`]\s*$", re.MULTILINE)
_MOST_TITLE_LINES = 5


def _recognise(file: File) -> bool:
    if _BACKUP.fullmatch(file.name):
        raise NotAConversation("an encrypted WhatsApp backup cannot be read; use Export chat on the phone instead")
    named = is_chat_file_name(file)
    above, headers = first_headers(file.head_text, None if named else _MOST_TITLE_LINES)
    if not headers or _QUOTES_A_SAMPLE.search(above):
        return False
    if named or any(LEFT_TO_RIGHT in header.body or phrases.is_signature(header.body) for header in headers):
        return True
    return file.suffix != ".log" and _is_among_people(headers)


def _is_among_people(headers: list[Header]) -> bool:
    authors = [header.author for header in headers if header.author]
    form = usual_form(headers)
    names = [author for author in authors if not _LOG_LEVEL.search(author) and not _IDENTIFIER.fullmatch(author)]
    # Android prints no seconds.
    return form.known_words and not (form.layout == "dash" and form.seconds) and len(names) * 3 > len(headers)


def _read(file: File, options: ReadOptions) -> Iterator[Event]:
    _, headers = first_headers(file.head_text)
    if not headers:
        raise Unreadable("no line opens with a date and a clock, as in a WhatsApp chat; use Export chat on the phone")
    yield Chat(title=title_of(file))
    folder = file.folder
    for item in entries(file, usual_form(headers), options.date_order):
        if isinstance(item, Entry):
            yield from turns_of(item, folder)
        else:
            yield item


def _companions(file: File) -> list[File]:
    folder = file.folder
    found: dict[str, File] = {}
    for _, line in numbered_lines(file):
        if _DOCUMENT.search(line):
            header = read_header(line)
            for name in attached_names(header.body if header else line, folder):
                if (document := folder.file(name)) and _DOCUMENT.fullmatch(document.suffix):
                    found[document.label] = document
    return [document for label, document in found.items() if label != file.label]


SOURCE = Source(
    name="whatsapp",
    title="WhatsApp",
    category="chat",
    shared_as="chats",
    obtain="On the phone, open the chat's menu and choose Export chat, with or without media. Import the zip or text.",
    recognise=_recognise,
    read=_read,
    version=2,
    companions=_companions,
)
