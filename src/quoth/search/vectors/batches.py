"""Read batches of texts from the feed and embed them, whether files or the record keep the vectors."""

import sys
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, NamedTuple

from quoth.search.feed import changes_after
from quoth.store import Store
from quoth.text.passages import texts_to_embed

if TYPE_CHECKING:
    from quoth.search.vectors.embedder import Embedder

# Raise this when passages or the vector files change.
LAYOUT = 4
BATCH_CHARACTERS = 200_000
EMBEDDED_KINDS = ("message", "attachment")
# Of the older changes, a live batch takes only those to this many blocks, so that new turns never wait long.
_LIVE_BLOCKS = 2
# So few fit in one of the model's batches, which runs on the calling thread.
_LIVE_PASSAGES = 4


class Embedding(NamedTuple):
    """A text's passages, and the vectors of those that are done."""

    passages: list[str]
    rows: list[bytes]


class LiveBatchOptions(NamedTuple):
    """For a batch in the background of a program that records."""

    # The changes after this one are embedded now, however far behind the vectors are.
    after: int
    # Asked again and again while a text is embedded.
    must_stop: Callable[[str], bool]
    # By digest, the texts at which the last batch stopped. The next goes on from there.
    paused: dict[int, Embedding]


class Batch(NamedTuple):
    """Texts by digest, the number of messages that they came from, and the last change that they cover."""

    texts: dict[int, str]
    messages: int
    seq: int
    block: int


def next_batch(store: Store, space_id: int, seq: int, block: int = 0, live: LiveBatchOptions | None = None) -> Batch:
    from quoth.search.words.packed_blocks import text_digest  # It loads tantivy, which making an engine must not.

    if live:
        older = list(changes_after(store, space_id, seq, 1, _LIVE_BLOCKS))
        reached = older[-1].seq if older else seq
        newer = list(changes_after(store, space_id, max(reached, live.after), sys.maxsize))
        covered, ahead = (older + newer, []) if reached >= live.after else (older, newer)
    else:
        covered, ahead = list(changes_after(store, space_id, seq, BATCH_CHARACTERS)), []
    entries = [entry for changes in covered + ahead for each in changes.present for entry in each.entries]
    texts = {text_digest(entry.text): entry.text for entry in entries if entry.kind in EMBEDDED_KINDS}
    return Batch(texts, len(entries), *((covered[-1].seq, covered[-1].block) if covered else (seq, block)))


def vectors_of(
    texts: Mapping[int, str], embedder: "Embedder", live: LiveBatchOptions | None
) -> tuple[dict[int, bytes], bool]:
    """For each text that the model can read, a vector for each of its passages, and whether none was left out."""
    paused = live.paused if live else {}
    # The shortest come first, so that a stop leaves out the fewest.
    work = {
        digest: paused.get(digest) or Embedding(texts_to_embed(text), [])
        for digest, text in sorted(texts.items(), key=lambda item: len(item[1]))
        if digest in paused or embedder.reads(text)
    }
    paused.clear()
    passages = [(digest, passage) for digest, each in work.items() for passage in each.passages[len(each.rows) :]]
    step = _LIVE_PASSAGES if live else len(passages) or 1
    for start in range(0, len(passages), step):
        digests, pieces = zip(*passages[start : start + step], strict=True)
        for digest, vector in zip(digests, embedder.passages(pieces), strict=True):
            work[digest].rows.append(vector.tobytes())
        if live and start + step < len(passages) and live.must_stop(texts[passages[start + step][0]]):
            paused.update((digest, each) for digest, each in work.items() if len(each.rows) < len(each.passages))
            break
    return {digest: b"".join(work[digest].rows) for digest in sorted(work.keys() - paused.keys())}, not paused


def digests_in(store: Store, space_id: int) -> set[int]:
    """The digests of a space's texts. One that moves meanwhile may be missed, and is then embedded again."""
    from quoth.search.words.packed_blocks import text_digest

    return set(map(text_digest, store.feed.texts(space_id)))


def shared_name(fingerprint: str) -> str:
    """The name under which the record keeps a model's vectors."""
    return f"{fingerprint}-{LAYOUT}"
