"""Write one space's word index: a tantivy document for each message, and one that holds each block's card."""

import json
import os
import struct
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

import tantivy

from quoth.search.feed import Changes, blocks_from, changes_after
from quoth.search.folder import Damaged, IndexFolder, IndexPosition, checksum_of, is_suspect, stored_mark
from quoth.search.words.cards import DAY, analyse, name_words
from quoth.store import Store
from quoth.store.feed import Block

# Verify the files of a word index. tantivy writes a checksum into each, but never reads it.

_LISTING = "meta.json"
# There while the listing may be ahead of the mark: during a batch, and after a writer was killed.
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
    """Of a build's last commit, in the order in which a searcher numbers them. Needs the lock."""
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
    """Around a commit and the writing of its mark."""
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
    mark = None if (path / _UNSETTLED).exists() else stored_mark(path.parent)
    if mark and mark.build == path.name and mark.checksum != crc32(listing):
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
            is_sound = json.loads(content.read(length))["crc"] == checksum_of(file, body)
    except (OSError, ValueError, LookupError, TypeError):
        is_sound = False
    if not is_sound:
        raise ValueError(f"{file.name} is missing, or does not match its checksum")


# Write one space's word index: a tantivy document for each message, and one that holds each block's card.

# Raise this when terms, cards or documents change: every index is then built again.
LAYOUT = 5
BATCH_CHARACTERS = 4_000_000
LONG_CHARACTERS = 2000
_WRITER_HEAP = 64_000_000
_DISK_FAULTS = ("No space left", "not enough space", "quota", "denied", "Read-only", "too large", "Too many open")


@cache
def schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    # Tool records have a field of their own, so that they cannot take the place of speech among the candidates.
    for field in ("speech", "tool"):
        builder.add_text_field(field, tokenizer_name="whitespace")
    builder.add_text_field("labels", tokenizer_name="whitespace", index_option="basic")
    for field in ("block", "digest"):
        builder.add_unsigned_field(field, fast=True)
    builder.add_integer_field("message", indexed=True)
    for field in ("time", "start", "end"):
        builder.add_integer_field(field, fast=True)
    builder.add_bytes_field("card", stored=True)
    return builder.build()


@contextmanager
def damage_explained() -> Iterator[None]:
    """tantivy reports every fault as a ValueError or a panic. Tell a disk that refuses from an index that is broken."""
    try:
        yield
    except BaseException as error:
        if type(error) is not ValueError and type(error).__name__ != "PanicException":
            raise
        if any(fault in str(error) for fault in _DISK_FAULTS):
            raise OSError(str(error)) from error
        raise Damaged(f"The word index is damaged: {error}") from error


def open_index(path: Path) -> tantivy.Index:
    try:
        return _opened(path)
    except OSError as error:
        if "Lockfile" not in str(error):
            raise
    # Even a reader takes a lock in the folder. Where it cannot, it gets a folder of links, and maps the files at once.
    from tempfile import TemporaryDirectory

    with TemporaryDirectory(prefix="quoth-") as scratch:
        for file in path.iterdir():
            if file.suffix != ".lock":
                Path(scratch, file.name).symlink_to(file.absolute())
        return _opened(Path(scratch))


def _opened(path: Path) -> tantivy.Index:
    with damage_explained():
        index = tantivy.Index.open(str(path))
        index.config_reader("manual")  # or it would be read again at every commit
        return index


class WordIndex:
    def __init__(self, store: Store, space_id: int, path: Path) -> None:
        self.folder = IndexFolder(path, LAYOUT, store, space_id)
        self._store = store
        self._space_id = space_id

    def is_sound(self, mark: IndexPosition) -> bool:
        try:
            self._open(mark)
        except Damaged:
            return False
        return True

    def write_batch(self, wait: bool, characters: int = BATCH_CHARACTERS) -> IndexPosition:
        """Index the next changes, holding the writer for just this batch."""
        with self.folder.writing(wait):
            if mark := self.folder.mark():
                with suppress(Damaged):
                    return self.extend(mark, characters)
            mark = self.folder.start_afresh()
            with damage_explained():
                index = tantivy.Index(schema(), str(self.folder.data(mark)))
            return self._write(mark, index, changes_after(self._store, self._space_id, 0, characters))

    def extend(self, mark: IndexPosition, characters: int = BATCH_CHARACTERS) -> IndexPosition:
        """Index the next changes. Needs the lock."""
        return self._write(mark, self._open(mark), changes_after(self._store, self._space_id, mark.seq, characters))

    def rewrite(self, mark: IndexPosition, block_ids: deque[int]) -> IndexPosition:
        """Take one batch of blocks from the queue, and index them again. Needs the lock."""
        runs = blocks_from(self._store, self._space_id, block_ids, BATCH_CHARACTERS)
        return self._write(mark, self._open(mark), (Changes(blocks, mark.seq, mark.block) for blocks in runs))

    def _open(self, mark: IndexPosition) -> tantivy.Index:
        verified_files(self.folder.data(mark))
        return open_index(self.folder.data(mark))

    def _write(self, mark: IndexPosition, index: tantivy.Index, batch: Iterable[Changes]) -> IndexPosition:
        with committing(self.folder.data(mark)):
            mark = _commit(mark, index, batch)._replace(checksum=listing_checksum(self.folder.data(mark)))
            self.folder.advance(mark)
        return mark


def _commit(mark: IndexPosition, index: tantivy.Index, batch: Iterable[Changes]) -> IndexPosition:
    with damage_explained():
        writer = index.writer(_WRITER_HEAP, 1)
        try:
            for changes in batch:
                for block_id in changes.blocks:
                    writer.delete_documents_by_term("labels", f"block:{block_id}")
                for block in changes.present:
                    for document in _documents(block):
                        writer.add_document(document)
                mark = mark._replace(seq=changes.seq, block=changes.block)
            writer.commit()
        finally:
            writer.wait_merging_threads()  # also gives up tantivy's own lock
    return mark


def _documents(block: Block) -> Iterator[tantivy.Document]:
    card, messages = analyse(block)
    shared = f"block:{block.id} conversation:{block.conversation_id} shared:{block.shared_as}"
    for entry, digest, terms in messages:
        day = None if entry.time is None else entry.time // DAY
        labels = f"{shared} handle:{entry.handle_id} role:{entry.role} kind:{entry.kind} day:{day} text:{digest:x}"
        labels += " long" * (len(entry.text) > LONG_CHARACTERS)
        document = tantivy.Document()
        document.add_text("tool" if entry.kind == "tool" else "speech", terms)
        document.add_text("labels", " name:".join((labels, *name_words(entry.author))))
        document.add_unsigned("block", block.id)
        document.add_unsigned("digest", digest)
        document.add_integer("message", entry.id)
        if entry.time is not None:
            document.add_integer("time", entry.time)
        yield document

    document = tantivy.Document()
    document.add_text("labels", f"{shared} card card:{block.id}")
    document.add_unsigned("block", block.id)
    if times := [entry.time for entry in block.entries if entry.time is not None]:
        document.add_integer("start", min(times))
        document.add_integer("end", max(times))
    document.add_bytes("card", card.to_bytes())
    yield document
