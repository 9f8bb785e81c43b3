"""What a space's indexes hold on disk, and how that differs from the record. Nothing here writes."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from quoth.search.folder import POSITION_FILE, WORDS, Damaged, IndexFolder, IndexPosition, entries, stored_position
from quoth.search.vectors.batches import to_embed
from quoth.search.words.packed_blocks import PackedBlock, analyse, in_summary, name_words, text_digest
from quoth.search.words.searcher import Searcher, any_label, label
from quoth.search.words.segments import verified_files
from quoth.store import Store
from quoth.store.feed import Block, IndexEntry
from quoth.text.passages import texts_to_embed
from quoth.text.terms import terms_of, words

_BLOCKS_AT_ONCE = 32


class Mismatch(NamedTuple):
    """A difference between an index and the record. An extra entry has no `message_id`."""

    kind: Literal["missing", "extra", "different"]
    block_id: int
    message_id: int | None


class _IndexedText(NamedTuple):
    block_id: int
    entry: IndexEntry
    digest: int


class Comparison:
    """Compares an index that has read the feed up to `seq` with the record. Blocks changed since are skipped."""

    def __init__(self, store: Store, space_id: int, seq: int, progress: Callable[[int, int], object]) -> None:
        self._store = store
        self._space_id = space_id
        self._seq = seq
        self._progress = progress
        self._changed: set[int] = set()

    def words(self, path: Path) -> Iterator[Mismatch]:
        searcher = Searcher(path)
        block_ids, seen = self._store.auditor.block_ids(self._space_id), 0
        for ids, blocks in self._batches(block_ids):
            count = searcher.count(labelled := any_label("block", ids))
            seen += count
            digests: dict[int, Counter[int]] = {id: Counter() for id in ids}
            for block_id, digest in zip(*searcher.best(labelled, count, "block", "digest"), strict=True):
                if digest is not None:
                    digests[block_id][digest] += 1
            packed_blocks = searcher.packed_blocks(any_label("card", ids), count)
            for block in blocks:
                yield from _differing(block, packed_blocks.get(block.id), digests[block.id])
        if seen != searcher.documents:
            indexed = searcher.terms_starting("labels", "block:", searcher.documents * 2)
            others = {int(term.removeprefix("block:")) for term in indexed}.difference(block_ids, self._lagging())
            yield from (Mismatch("extra", id, None) for id in sorted(others) if searcher.count(label(f"block:{id}")))

    def vectors(self, path: Path, rows: int, is_read: Callable[[str], bool]) -> Iterator[Mismatch]:
        """Compare the vector files. Extra vectors are fine: those of an edited text stay until a forget."""
        held = np.sort(np.fromfile(path / "digests", "<u8", rows)) if rows else np.empty(0, np.uint64)
        for texts in self._texts():
            wanted = np.array([text.digest for text in texts], np.uint64)
            counts = np.searchsorted(held, wanted, "right") - np.searchsorted(held, wanted)
            for (block_id, entry, _), count in zip(texts, counts.tolist(), strict=True):
                if count != len(texts_to_embed(entry.text)) and (count or is_read(entry.text)):
                    yield Mismatch("different" if count else "missing", block_id, entry.id)

    def shared_vectors(self, model: str, is_read: Callable[[str], bool]) -> Iterator[Mismatch]:
        shared = self._store.vectors
        assert shared
        for texts in self._texts():
            held = shared.among(self._space_id, model, {text.digest for text in texts})
            absent = [text for text in texts if text.digest not in held and is_read(text.entry.text)]
            # A forget may have removed them since their blocks were read.
            lagging = self._lagging() if absent else ()
            yield from (Mismatch("missing", id, entry.id) for id, entry, _ in absent if id not in lagging)

    def _texts(self) -> Iterator[list[_IndexedText]]:
        for _, blocks in self._batches(self._store.auditor.block_ids(self._space_id)):
            entries = ((block.id, each) for block in blocks for each in to_embed(block))
            yield [_IndexedText(block_id, entry, text_digest(entry.text)) for block_id, entry in entries]

    def _batches(self, block_ids: list[int]) -> Iterator[tuple[list[int], list[Block]]]:
        """Runs of ids, each with those of its blocks that the index must hold as they are."""
        for start in range(0, len(block_ids), _BLOCKS_AT_ONCE):
            self._progress(start, len(block_ids))
            ids = block_ids[start : start + _BLOCKS_AT_ONCE]
            blocks = self._store.feed.blocks(self._space_id, set(ids) - self._changed)
            # Asked after the reading, so that it covers whatever was written during it.
            lagging = self._lagging()
            yield ids, [block for id, block in blocks.items() if id not in lagging]

    def _lagging(self) -> set[int]:
        if (head := self._store.feed.head(self._space_id)) != self._seq:
            self._changed |= self._store.auditor.changed_since(self._space_id, self._seq)
            self._seq = head
        return self._changed


def _differing(block: Block, packed: PackedBlock | None, digests: Counter[int]) -> Iterator[Mismatch]:
    expected, messages = analyse(block)
    indexed = digests.total()
    digests.subtract(message.digest for message in messages)
    absent = [message.entry.id for message in messages if digests[message.digest] < 0]
    # With as many entries as messages, those that do not match hold other words.
    yield from (Mismatch("different" if indexed >= len(messages) else "missing", block.id, id) for id in absent)
    if indexed > len(messages):
        yield Mismatch("extra", block.id, None)
    elif not absent and packed != expected:
        yield Mismatch("different" if packed else "missing", block.id, _first_changed(block, packed, expected))


def _first_changed(block: Block, packed: PackedBlock | None, expected: PackedBlock) -> int:
    size = len(expected.records) // len(block.entries)
    for place, entry in enumerate(block.entries):
        record = slice(place * size, (place + 1) * size)
        if packed and packed.records[record] != expected.records[record]:
            return entry.id
    return block.entries[0].id


class IndexContents(NamedTuple):
    name: Literal["words", "vectors"]
    # The folder with the data, or with a position that cannot be read.
    path: Path
    seq: int
    rows: int
    damage: str | None


def contents_of(folder: IndexFolder) -> IndexContents | None:
    """Verify every byte of an index. None if it is absent, outdated or another record's."""
    name: Literal["words", "vectors"] = "words" if folder.path.name == WORDS else "vectors"
    while position := folder.position():
        damage = _damage(folder, position)
        if not damage or stored_position(folder.path) == position:
            return IndexContents(name, folder.data(position), position.seq, position.rows, damage)
    if (
        (folder.path / POSITION_FILE).exists()
        and not stored_position(folder.path)
        and (folder.path / POSITION_FILE).exists()
    ):
        return IndexContents(name, folder.path, 0, 0, f"{folder.path / POSITION_FILE} cannot be read.")
    return None


def indexed_words(path: Path, wanted: Iterable[str]) -> set[str]:
    """Those of the words that any build in a word index's folder has a term of, deleted documents included."""
    found: set[str] = set()
    wanted = set(wanted)
    for build in filter(Path.is_dir, entries(path)):
        with suppress(Damaged):
            searcher = Searcher(build)
            found |= {word for word in wanted - found if _holds(searcher, word)}
    return found


def _holds(searcher: Searcher, word: str) -> bool:
    # A word's parts prove nothing, as other words share them. Single characters of an unspaced script neither.
    analysed = [terms_of(each) for each in words(word)]
    terms = [term for main, extra in analysed for term in (main if len(main) == 1 else extra)]
    spellings = [[term, in_summary(term)] for term in terms]
    in_text = all(any(sum(searcher.frequencies(field, each)) for field in ("speech", "tool")) for each in spellings)
    names = name_words(word)
    return bool(terms and in_text) or bool(names and all(searcher.labelled(f"name:{name}") for name in names))


def _damage(folder: IndexFolder, position: IndexPosition) -> str | None:
    try:
        if folder.path.name == WORDS:
            verified_files(folder.data(position), thorough=True)
            Searcher(folder.data(position))
        elif position.rows:
            from quoth.search.vectors.index import open_rows

            open_rows(folder.data(position), position, thorough=True)
    except Damaged as error:
        return str(error)
    return None
