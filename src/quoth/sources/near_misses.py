"""Why a file that is nearly an export was not recognised."""

import io
import json
import re
import textwrap
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from typing import IO, NamedTuple

from quoth.core.errors import NotAConversation
from quoth.sources import plain
from quoth.sources.base import Source
from quoth.sources.files import File, Folder
from quoth.sources.plain import paragraphs
from quoth.sources.tools.jsonio import BrokenJson, JsonStream
from quoth.sources.tools.text import decode_head
from quoth.sources.whatsapp import is_chat_file_name

_EXAMINED = 32 * 1024
_MOST_LINES_ABOVE = 60
_MOST_STARTS = 6
_MOST_RECORDS = 20
# gzip, bzip2, xz, 7-Zip, RAR and tar.
_ARCHIVE = re.compile(rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|7z\xbc\xaf|Rar!\x1a|.{257}ustar[\0 ]", re.DOTALL)
_FENCE = re.compile(r"^(?:```|~~~).*\n?", re.MULTILINE)
_OPENS_DATA = re.compile(r'\[?\s*(?:\{\s*(?:"|$)|$)|<!doctype|<html|WEBVTT', re.IGNORECASE)
_OPENS_RECORD = re.compile(r".{0,100}\d:\d\d|\d+$|# aider|From[: ]")


class _Undone(NamedTuple):
    text: str
    # The change, and what to do about it.
    cause: str
    # Whether what is left may be told by its wording, and needs no signature.
    whole: bool = True


class _Excerpt(File):
    """A text in a file's place."""

    def __init__(self, original: File, text: str) -> None:
        self._original = original
        self._content = text.encode(errors="replace")
        self.name, self.label, self.size = original.name, original.label, len(self._content)

    @property
    def folder(self) -> Folder:
        return self._original.folder

    def open(self) -> IO[bytes]:
        return io.BytesIO(self._content)


def explain(file: File, signed_source_of: Callable[[File], Source | None]) -> str | None:
    """The reason and the remedy, for a file that no source recognised. None if it is nothing like an export."""
    if paragraphs.is_code_or_manual(file):
        return None
    return _other_container(file) or _changed(file, signed_source_of) or _other_layout(file) or _broken_json(file)


def _other_container(file: File) -> str | None:
    if _is_backup(file):
        return "it looks like a backup of Quoth, which `quoth restore` puts into an empty home"
    if _ARCHIVE.match(file.head):
        return "of archives only zips are opened; unpack it, and import what it holds"
    if file.head.startswith(b"{\\rtf"):
        return "rich text is not read; save it as plain text or .docx"
    if file.suffix == ".zip" and file.head_text.lstrip().startswith("<"):
        return "it is a web page and not a zip, as when a download link has expired; download the export again"
    return None


def _is_backup(file: File) -> bool:
    """A gzipped tar that opens with a manifest of a record."""
    try:
        start = zlib.decompressobj(wbits=31).decompress(file.head, _EXAMINED)
    except zlib.error:
        return False
    return b"manifest.json\0" in start and b'"record_format"' in start


def _other_layout(file: File) -> str | None:
    if file.suffix == ".txt" and is_chat_file_name(file):
        return "it is named as a WhatsApp chat, but no line opens with a full date and a clock; export the chat again"
    if file.suffix != ".log" and not paragraphs.is_json(file) and paragraphs.looks_like_talk(file.head_text):
        return (
            "it looks like a chat or a transcript, but no source reads this layout; "
            "export it as `quoth sources` says, or pass --source plain to keep it as text without authors or times"
        )
    return None


def _broken_json(file: File) -> str | None:
    if file.suffix != ".json" or not file.head_text.strip():
        return None
    stream = JsonStream(io.StringIO(file.head_text))
    try:
        while stream.peek():
            stream.value()
    except BrokenJson as error:
        if file.size == len(file.head) or error.line == 1 < file.head_text.count("\n"):
            return f"{error}, and no source recognises what is there; export it again"
    return None


def _changed(file: File, signed_source_of: Callable[[File], Source | None]) -> str | None:
    """Undoes one common change at a time, and asks the sources again."""
    for undone in _undoings(file):
        excerpt = _Excerpt(file, undone.text)
        with suppress(NotAConversation):
            is_plain = plain.SOURCE.recognise if undone.whole else plain.has_signature
            if source := signed_source_of(excerpt) or (plain.SOURCE if is_plain(excerpt) else None):
                keep = ", or pass --source plain to keep it as text" if plain.is_prose(file) else ""
                return f"it looks like an export for the source {source.name}, but {undone.cause}{keep}"
    return None


def _undoings(file: File) -> Iterator[_Undone]:
    text = file.head_text[:_EXAMINED]
    if not text:
        if file.head.endswith(b"\0") and (text := decode_head(file.head.rstrip(b"\0")[:_EXAMINED])):
            yield _Undone(text, "it ends in zero bytes, as after a copy that broke off; copy it again")
    elif paragraphs.is_json(file):
        if lines := _one_record_a_line(text):
            yield _Undone(lines, "it was reformatted; save it as JSON Lines, one record a line and no list around them")
    elif opening := _FENCE.search(text):
        fenced = file.size > len(file.head) or file.head_text.rstrip().endswith(("```", "~~~"))
        if fenced and len(text[: opening.start()].split("\n")) <= _MOST_STARTS:
            inside = text[opening.end() :].rstrip().rstrip("`~")
            yield _Undone(inside, "it is wrapped in a code fence; delete the fence and what is outside it")
        yield from _without_lines_above(text, opening.start())
    else:
        if text.lstrip("\n")[:1].isspace() and (flush := textwrap.dedent(text)).lstrip("\n")[:1].strip():
            yield _Undone(flush, "every line is indented; remove the indentation")
        yield from _without_lines_above(text, len(text))


def _without_lines_above(text: str, end: int) -> Iterator[_Undone]:
    """Only starts before `end` are tried: what follows a code fence is a document's example."""
    lines = text[:end].split("\n", _MOST_LINES_ABOVE)[:_MOST_LINES_ABOVE]
    starts = (
        number
        for number, line in enumerate(lines)
        if number and line.strip() and (_OPENS_DATA.match(line) or _OPENS_RECORD.match(line))
    )
    for number in islice(starts, _MOST_STARTS):
        cause = f"other text stands above it; delete what is above line {number + 1}"
        yield _Undone(text.split("\n", number)[number], cause, whole=False)


def _one_record_a_line(text: str) -> str:
    """The first records of a list, or of a run of indented objects."""
    stream = JsonStream(io.StringIO(text))
    lines: list[str] = []
    with suppress(BrokenJson, RecursionError):
        for _ in islice(stream.items() if stream.peek() == "[" else iter(stream.peek, ""), _MOST_RECORDS):
            lines.append(json.dumps(stream.value()) + "\n")
    return "".join(lines)
