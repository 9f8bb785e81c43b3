"""List and verify the segment files of a word index. tantivy writes a checksum into each, but never reads it."""

import json
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

from quoth.search.folder import Damaged, checksum_of, is_suspect, stored_position

_LISTING = "meta.json"
# There while the listing may be ahead of the position: during a batch, and after a writer was killed.
_UNSETTLED = "unsettled"
_PARTS = ("idx", "pos", "term", "store", "fast", "fieldnorm")
# A file ends with a JSON footer, its length and a magic number.
_ENDING = struct.Struct("<II")


class Segment(NamedTuple):
    id: str
    # With the deleted ones.
    documents: int
    deleted: int


def verified_files(path: Path, thorough: bool = False) -> list[Path]:
    """The files of a build's last commit, or `Damaged`. A merge that removes some meanwhile is no damage."""
    while True:
        listing = _listing(path)
        try:
            _verify_listing(path, listing)
            files = list(_files(path, listing))
            for file in files:
                if thorough or is_suspect(file):
                    _verify(file)
        except (OSError, ValueError, LookupError, TypeError, AttributeError, struct.error) as error:
            if _listing(path) == listing:
                raise Damaged(f"The word index in {path} is damaged: {error}") from error
        else:
            return files


def segments_in(path: Path) -> list[Segment]:
    """The segments of a build's last commit, in the order in which a searcher numbers them. Needs the lock."""
    verified_files(path)
    return [
        Segment(each["segment_id"], each["max_doc"], (each.get("deletes") or {}).get("num_deleted_docs", 0))
        for each in json.loads(_listing(path))["segments"]
    ]


def unlisted_files(path: Path) -> list[Path]:
    """The parts of segments that a killed writer left, or that could not be deleted. Needs the lock."""
    listed = set(verified_files(path))
    endings = {f".{part}" for part in (*_PARTS, "del", "temp")}
    return [file for file in path.iterdir() if file.suffix in endings and file not in listed]


def listing_checksum(path: Path) -> int:
    return crc32(_listing(path))


@contextmanager
def committing(path: Path) -> Iterator[None]:
    """Flag the build as unsettled during a commit and the writing of its position."""
    (path / _UNSETTLED).touch(0o600)
    yield
    (path / _UNSETTLED).unlink()


def _listing(path: Path) -> bytes:
    try:
        return (path / _LISTING).read_bytes()
    except OSError:
        return b""


def _verify_listing(path: Path, listing: bytes) -> None:
    if not listing:
        raise ValueError(f"{_LISTING} is missing or empty")
    position = None if (path / _UNSETTLED).exists() else stored_position(path.parent)
    if position and position.build == path.name and position.checksum != crc32(listing):
        raise ValueError(f"{_LISTING} does not match its checksum")


def _files(path: Path, listing: bytes) -> Iterator[Path]:
    for segment in json.loads(listing)["segments"]:
        deletions = [f"{segment['deletes']['opstamp']}.del"] if segment.get("deletes") else []
        yield from (path / f"{segment['segment_id'].replace('-', '')}.{part}" for part in (*_PARTS, *deletions))


def _verify(file: Path) -> None:
    try:
        with file.open("rb") as content:
            content.seek(-_ENDING.size, os.SEEK_END)
            length, _ = _ENDING.unpack(content.read())
            body = content.seek(-_ENDING.size - length, os.SEEK_END)
            is_intact = json.loads(content.read(length))["crc"] == checksum_of(file, body)
    except (OSError, ValueError, LookupError, TypeError):
        is_intact = False
    if not is_intact:
        raise ValueError(f"{file.name} is missing, or does not match its checksum")
