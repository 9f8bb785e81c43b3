"""The containers that a rollout comes in: JSON Lines, the same compressed, and the first client's JSON document."""

import io
import re
from collections.abc import Iterator
from itertools import accumulate
from typing import IO, Any

from quoth.model.errors import Unreadable
from quoth.model.limits import unpacking_room
from quoth.model.stream import Problem
from quoth.sources.files import File, Folder
from quoth.sources.tools.clients import UUID, document_records, first_records, opens_with
from quoth.sources.tools.jsonio import Record, json_lines
from quoth.sources.tools.transcript import Records

_ZSTANDARD = b"\x28\xb5\x2f\xfd"
# Small, because a piece is unpacked whole and can grow thousands of times.
_PACKED_PIECE = 512
_LINE_TYPES = ("session_meta", "response_item", "event_msg", "turn_context")
_WRAPPED_START = rf'(?:"(?:timestamp|ordinal)"\s*:[^,\n]*,\s*)+"type"\s*:\s*"(?:{"|".join(_LINE_TYPES)})"'
_BARE_START = rf'"id"\s*:\s*"{UUID}"\s*,\s*"timestamp"\s*:[^,\n]*,\s*"instructions"\s*:'
_DOCUMENT_START = r'"session"\s*:\s*\{(?=[^{}]{0,500}"timestamp")(?=[^{}]{0,500}"id")[^{}]{0,500}"instructions"'


def is_rollout(file: File) -> bool:
    if file.head.startswith(_ZSTANDARD):
        # By name too, so that a damaged one is reported and not passed over.
        return bool(re.match(r"rollout-.*\.jsonl", file.name)) or _is_lines(_Unpacked(file))
    return _is_lines(file) or opens_with(file, _DOCUMENT_START)


def is_bare_header(record: Record) -> bool:
    return "type" not in record and record.keys() >= {"id", "timestamp"}


def records_unless_lines(file: File) -> Records | None:
    if file.head.startswith(_ZSTANDARD):
        return _unpacked_records(_Unpacked(file))
    return document_records(file, "items") if opens_with(file, _DOCUMENT_START) else None


def _is_lines(file: File) -> bool:
    return opens_with(file, f"{_WRAPPED_START}|{_BARE_START}") or any(map(_is_own_record, first_records(file)))


def _is_own_record(record: Record) -> bool:
    is_wrapped = record.get("type") in _LINE_TYPES and isinstance(record.get("payload"), dict)
    return is_wrapped or record == {"record_type": "state"}


def _unpacked_records(file: "_Unpacked") -> Records:
    file.check_size()
    yield from json_lines(file)
    if file.damage:
        yield Problem(f"the compressed file is {file.damage}; copy it again from where Codex keeps it")


class _Unpacked(File):
    """A Zstandard file's content. It ends where damage begins, so that the lines before are still read."""

    def __init__(self, packed: File) -> None:
        self._packed = packed
        self.name, self.label, self.size = packed.name, packed.label, packed.size
        self.damage: str | None = None

    @property
    def folder(self) -> Folder:
        return self._packed.folder

    def open(self) -> IO[bytes]:
        return io.BufferedReader(_Joined(self._pieces()))

    def check_size(self) -> None:
        """By unpacking it, which is far quicker than parsing: the size in its header may be missing or false."""
        from quoth.sources.zips import allowance_of, packed_size

        room = unpacking_room(self.size)
        if any(size > room for size in accumulate(map(len, self._pieces()))):
            raise Unreadable(
                f"it unpacks to more than {room:,} bytes, the limit for a file of its size; unpack it and import that"
            )
        with self.open() as text:
            allowance_of(self._packed).take_text(f"{self.label}/", text, packed_size(self._packed, self.size))

    def _pieces(self) -> Iterator[bytes]:
        # The library's own stream takes a cut-off file for a whole one.
        from zstandard import ZstdDecompressor, ZstdError

        frame = ZstdDecompressor().decompressobj()
        with self._packed.open() as packed:
            try:
                while piece := (frame.eof and frame.unused_data) or packed.read(_PACKED_PIECE):
                    frame = ZstdDecompressor().decompressobj() if frame.eof else frame
                    yield frame.decompress(piece)
                self.damage = None if frame.eof else "cut off"
            except ZstdError:
                self.damage = "damaged"


class _Joined(io.RawIOBase):
    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces = filter(None, pieces)
        self._piece = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        piece = self._piece or memoryview(next(self._pieces, b""))
        size = min(len(buffer), len(piece))
        buffer[:size], self._piece = piece[:size], piece[size:]
        return size
