"""Streaming a form's files to a scratch folder. Starlette's own parser would copy them to the system's first."""

from collections.abc import Callable
from typing import BinaryIO

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from quoth.web.failures import Failure
from quoth.web.uploads.scratch import Scratch

MAX_FILES = 1000
_LONGEST_FIELD = 4096
_MALFORMED = "The upload is not a whole form with files. Send it again."


class Receiver:
    """The form's CSRF token comes before its files, and is checked before anything is written."""

    def __init__(self, content_type: str, scratch: Callable[[str], Scratch]) -> None:
        """`scratch` is given that token."""
        kind, options = parse_options_header(content_type)
        if kind != b"multipart/form-data" or not 0 < len(options.get(b"boundary", b"")) <= 70:
            raise Failure(400, _MALFORMED)
        self._open_scratch = scratch
        self._scratch: Scratch | None = None
        self._file: BinaryIO | None = None
        self._field = b""
        self._csrf = self._header = self._value = self._disposition = b""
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

    def write(self, chunk: bytes) -> None:
        try:
            self._parser.write(chunk)
        except FormParserError:
            raise Failure(400, _MALFORMED) from None

    def finish(self) -> Scratch:
        if not self._is_whole:
            raise Failure(400, _MALFORMED)
        if self._scratch is None:
            raise Failure(400, "Choose a file to import.")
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
                raise Failure(413, f"An upload can have up to {MAX_FILES:,} files. Put them in a zip.")
            self._file = self._scratch.create(name.decode(errors="replace"))

    def _on_part_data(self, data: bytes, start: int, end: int) -> None:
        if self._file:
            self._file.write(data[start:end])
        elif self._field == b"csrf":
            self._csrf = _extended(self._csrf, data[start:end])

    def _close_file(self) -> None:
        file, self._file = self._file, None
        if file:
            file.close()

    def _on_end(self) -> None:
        self._is_whole = True


def _extended(field: bytes, more: bytes) -> bytes:
    if len(field) + len(more) > _LONGEST_FIELD:
        raise Failure(400, _MALFORMED)
    return field + more
