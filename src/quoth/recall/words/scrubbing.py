"""Remove erased text from a word index, which stays searchable meanwhile.

tantivy keeps the terms of a deleted document until its segment is gone, and drops a segment once all its documents
are deleted. So the segments that hold erased text, and only those, have their blocks indexed again.
"""

from collections import defaultdict, deque
from pathlib import Path

from quoth.recall.folder import Damaged, Mark
from quoth.recall.words.cards import Card
from quoth.recall.words.index import WordIndex
from quoth.recall.words.searcher import Searcher, label
from quoth.recall.words.segments import Segment, segments_in, unlisted_files


def scrub(index: WordIndex, mark: Mark, head: int) -> Mark:
    """Needs the lock. Afterwards the build holds nothing that the changes up to `head` removed. Raises `Damaged`."""
    path, rewritten = index.folder.data(mark), set[str]()
    while mark.seq < head and (extended := index.extend(mark)).seq > mark.seq:
        mark = extended
    while tainted := _tainted(path):
        if rewritten & tainted.keys():
            raise Damaged("A segment outlived its documents.")
        rewritten |= tainted.keys()
        blocks = deque(sorted(set().union(*tainted.values())))
        while blocks:
            mark = index.rewrite(mark, blocks)
    for file in unlisted_files(path):
        file.unlink(missing_ok=True)
    return mark


def _tainted(path: Path) -> dict[str, set[int]]:
    """The segments whose deleted documents may hold what the index no longer does, each with its blocks."""
    segments = segments_in(path)
    if not any(segment.deleted for segment in segments):
        return {}
    searcher, live = Searcher(path), defaultdict(set)
    for segment_number, document in searcher.places(label("card")):
        live[segment_number].add(document)
    found = {}
    for number, segment in enumerate(segments):
        if segment.deleted:
            blocks = searcher.column("block", number, segment.documents)
            if _superseded(searcher, number, segment, blocks, live[number]) != segment.deleted:
                found[segment.id] = set(filter(None, blocks))
    return found


def _superseded(searcher: Searcher, number: int, segment: Segment, blocks: list[int | None], live: set[int]) -> int:
    """How many documents were deleted only because their block grew. A block's card follows its messages."""
    count = start = 0
    for document, digest in enumerate(searcher.column("digest", number, segment.documents)):
        if digest is None:
            block, run = blocks[document], blocks[start : document + 1]
            if document not in live:
                present = searcher.cards(label(f"card:{block}"), 1).get(block or 0, Card(b"", b""))
                old = searcher.card_at(number, document)
                if present.records.startswith(old.records) and present.terms.startswith(old.terms):
                    count += run.count(block) * (run.count(block) == old.messages + 1)
            start = document + 1
    return count
