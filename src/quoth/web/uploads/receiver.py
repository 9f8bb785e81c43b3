"""Streaming a form's files to a private folder. Starlette's own parser would copy them to the system's first."""

import os
import re
import secrets
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path, PureWindowsPath
from typing import BinaryIO

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from quoth.core.errors import Locked
from quoth.core.files import private_folder, private_home
from quoth.core.locks import scratch_lock
from quoth.web.failures import HttpFailure

_FOLDER = "uploads"
_ID = re.compile(r"[0-9a-f]{16}")
_FORBIDDEN = re.compile('[\x00-\x1f\x7f-\x9f<>:"|?*\ud800-\udfff]')
_DEVICE = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d) *(\.|$)")
_LONGEST_NAME = 200
_LONGEST_ENDING = 20
MAX_FILES = 1000
_LONGEST_FIELD = 4096
_MALFORMED = "The upload is not a whole form with files. Send it again."


class Scratch:
    """The private folder in which an upload waits. The system frees its lock when the server dies."""

    def __init__(self, home: Path) -> None:
        self.id = secrets.token_hex(8)
        self.files: list[Path] = []
        self._folder = private_folder(private_home(home) / _FOLDER) / self.id
        self._held = ExitStack()
        self._held.enter_context(scratch_lock(self._folder))

    def create(self, given_name: str) -> BinaryIO:
        """Files lie side by side, as the parts of one export must. A name that comes again gets another folder."""
        name = harmless_name(given_name)
        repeats = sum(file.name.casefold() == name.casefold() for file in self.files)
        path = private_folder(self._folder / f"Upload{f' {repeats + 1}' if repeats else ''}") / name
        self.files.append(path)
        return open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600))

    def strip_folder(self, text: str) -> str:
        """Strip the scratch folder from the paths in a message."""
        return re.sub(re.escape(f"{self._folder}{os.sep}") + r"Upload( \d+)?[/\\]", "", text)

    def remove(self) -> None:
        self._held.close()


def sweep(home: Path) -> None:
    """Remove what a server that was killed left behind."""
    for id in {path.stem for path in (home / _FOLDER).glob("*") if _ID.fullmatch(path.stem)}:
        with suppress(Locked, OSError), scratch_lock(home / _FOLDER / id):
            pass


def harmless_name(given: str) -> str:
    """A base name that any disk takes. It keeps what it can, since sources read a chat's title from it."""
    name = _FORBIDDEN.sub("_", re.split(r"[/\\]", given)[-1]).strip(". ") or "upload"
    if _DEVICE.match(name):
        name = f"_{name}"
    if len(name.encode()) > _LONGEST_NAME:
        ending = PureWindowsPath(name).suffix.encode()[:_LONGEST_ENDING]
        name = (name.encode()[: _LONGEST_NAME - len(ending)] + ending).decode(errors="ignore")
    return name


class Receiver:
    """Parses an upload form. Its CSRF token comes before its files, and is checked before anything is written."""

    def __init__(self, content_type: str, scratch: Callable[[str], Scratch]) -> None:
        """`scratch` is given that token."""
        kind, options = parse_options_header(content_type)
        if kind != b"multipart/form-data" or not 0 < len(options.get(b"boundary", b"")) <= 70:
            raise HttpFailure(400, _MALFORMED)
        self._open_scratch = scratch
        self._scratch: Scratch | None = None
        self._file: BinaryIO | None = None
        self._field = b""
        self._csrf = self._form_key = self._header = self._value = self._disposition = b""
        self._is_whole = False
        self._parser = MultipartParser(
            options[b"boundary"],
            {
                "on_header_field": self._on_header_field,
                "on_header_value": self._on_header_value,
                "on_header_end": self._on_header_end,
                "on_headers_finished": self._on_headers_finished,
                "on_part_data": self._on_part_data,
                "on_part_end": self._close_file,
                "on_end": self._on_end,
            },
        )

    @property
    def form_key(self) -> str:
        return self._form_key.decode(errors="replace")

    def write(self, chunk: bytes) -> None:
        try:
            self._parser.write(chunk)
        except FormParserError:
            raise HttpFailure(400, _MALFORMED) from None

    def finish(self) -> Scratch:
        if not self._is_whole:
            raise HttpFailure(400, _MALFORMED)
        if self._scratch is None:
            raise HttpFailure(400, "Choose a file to import.")
        return self._scratch

    def abandon(self) -> None:
        try:
            self._close_file()
        finally:
            if self._scratch:
                self._scratch.remove()

    def _on_header_field(self, data: bytes, start: int, end: int) -> None:
        self._header = _extended(self._header, data[start:end])

    def _on_header_value(self, data: bytes, start: int, end: int) -> None:
        self._value = _extended(self._value, data[start:end])

    def _on_header_end(self) -> None:
        if self._header.lower() == b"content-disposition":
            self._disposition = self._value
        self._header = self._value = b""

    def _on_headers_finished(self) -> None:
        _, options = parse_options_header(self._disposition)
        self._field, self._disposition = options.get(b"name", b""), b""
        if name := options.get(b"filename"):
            self._scratch = self._scratch or self._open_scratch(self._csrf.decode(errors="replace"))
            if len(self._scratch.files) >= MAX_FILES:
                raise HttpFailure(413, f"An upload can have up to {MAX_FILES:,} files. Put them in a zip.")
            self._file = self._scratch.create(name.decode(errors="replace"))

    def _on_part_data(self, data: bytes, start: int, end: int) -> None:
        if self._file:
            self._file.write(data[start:end])
        elif self._field == b"csrf":
            self._csrf = _extended(self._csrf, data[start:end])
        elif self._field == b"once":
            self._form_key = _extended(self._form_key, data[start:end])

    def _close_file(self) -> None:
        file, self._file = self._file, None
        if file:
            file.close()

    def _on_end(self) -> None:
        self._is_whole = True


def _extended(field: bytes, more: bytes) -> bytes:
    if len(field) + len(more) > _LONGEST_FIELD:
        raise HttpFailure(400, _MALFORMED)
    return field + more
