"""Write one space's word index: a tantivy document for each message, and one for each packed block."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import tantivy

from quoth.search.feed import Changes, blocks_from, changes_after
from quoth.search.folder import Damaged, IndexFolder, IndexPosition
from quoth.search.words.packed_blocks import DAY, analyse, name_words
from quoth.search.words.segments import committing, listing_checksum, verified_files
from quoth.store import Store
from quoth.store.feed import Block

# Raise this when terms, packed blocks or documents change: every index is then built again.
LAYOUT = 6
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
    """Writes the feed's changes to a space's word index, a batch at a time."""

    def __init__(self, store: Store, space_id: int, path: Path) -> None:
        self.folder = IndexFolder(path, LAYOUT, store, space_id)
        self._store = store
        self._space_id = space_id

    def is_intact(self, position: IndexPosition) -> bool:
        try:
            self._open(position)
        except Damaged:
            return False
        return True

    def write_batch(self, wait: bool, characters: int = BATCH_CHARACTERS) -> IndexPosition:
        """Index the next changes, holding the writer for just this batch."""
        with self.folder.writing(wait):
            if position := self.folder.position():
                with suppress(Damaged):
                    return self.extend(position, characters)
            position = self.folder.start_afresh()
            with damage_explained():
                index = tantivy.Index(schema(), str(self.folder.data(position)))
            return self._write(position, index, changes_after(self._store, self._space_id, 0, characters))

    def extend(self, position: IndexPosition, characters: int = BATCH_CHARACTERS) -> IndexPosition:
        """Index the next changes. Needs the lock."""
        return self._write(
            position, self._open(position), changes_after(self._store, self._space_id, position.seq, characters)
        )

    def rewrite(self, position: IndexPosition, block_ids: deque[int]) -> IndexPosition:
        """Take one batch of blocks from the queue, and index them again. Needs the lock."""
        runs = blocks_from(self._store, self._space_id, block_ids, BATCH_CHARACTERS)
        return self._write(
            position, self._open(position), (Changes(blocks, position.seq, position.block) for blocks in runs)
        )

    def _open(self, position: IndexPosition) -> tantivy.Index:
        verified_files(self.folder.data(position))
        return open_index(self.folder.data(position))

    def _write(self, position: IndexPosition, index: tantivy.Index, batch: Iterable[Changes]) -> IndexPosition:
        with committing(self.folder.data(position)):
            position = _commit(position, index, batch)._replace(checksum=listing_checksum(self.folder.data(position)))
            self.folder.advance(position)
        return position


def _commit(position: IndexPosition, index: tantivy.Index, batch: Iterable[Changes]) -> IndexPosition:
    with damage_explained():
        writer = index.writer(_WRITER_HEAP, 1)
        try:
            for changes in batch:
                for block_id in changes.blocks:
                    writer.delete_documents_by_term("labels", f"block:{block_id}")
                for block in changes.present:
                    for document in _documents(block):
                        writer.add_document(document)
                position = position._replace(seq=changes.seq, block=changes.block)
            writer.commit()
        finally:
            writer.wait_merging_threads()  # also gives up tantivy's own lock
    return position


def _documents(block: Block) -> Iterator[tantivy.Document]:
    packed, messages = analyse(block)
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
    document.add_bytes("card", packed.to_bytes())
    yield document
