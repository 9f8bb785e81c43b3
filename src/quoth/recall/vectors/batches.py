"""From the feed to texts, and from texts to vectors: the same steps whether a file or the record keeps them."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from quoth.recall.feed import changes_after
from quoth.recall.text.passages import texts_to_embed
from quoth.recall.words.cards import text_digest
from quoth.store import Store

if TYPE_CHECKING:
    from quoth.recall.vectors.embedder import Embedder

BATCH_CHARACTERS = 200_000
EMBEDDED_KINDS = ("message", "attachment")


class Batch(NamedTuple):
    """Texts by digest, the number of messages that they came from, and the last change that they cover."""

    texts: dict[int, str]
    messages: int
    seq: int
    block: int


def next_batch(store: Store, space_id: int, seq: int, block: int = 0) -> Batch:
    texts: dict[int, str] = {}
    messages = 0
    for changes in changes_after(store, space_id, seq, BATCH_CHARACTERS):
        entries = [entry for each in changes.present for entry in each.entries]
        texts |= {text_digest(entry.text): entry.text for entry in entries if entry.kind in EMBEDDED_KINDS}
        messages, seq, block = messages + len(entries), changes.seq, changes.block
    return Batch(texts, messages, seq, block)


def vectors_of(texts: Mapping[int, str], embedder: "Embedder") -> dict[int, bytes]:
    """For each text that the model can read, a vector for each of its passages. In the order of the digests."""
    passages = [
        (digest, passage) for digest, text in texts.items() if embedder.reads(text) for passage in texts_to_embed(text)
    ]
    if not passages:
        return {}
    digests, pieces = zip(*passages, strict=True)
    rows: dict[int, list[bytes]] = {digest: [] for digest in sorted(digests)}
    for digest, vector in zip(digests, embedder.passages(pieces), strict=True):
        rows[digest].append(vector.tobytes())
    return {digest: b"".join(vectors) for digest, vectors in rows.items()}


def digests_in(store: Store, space_id: int) -> set[int]:
    """A text that moves while this reads may be missed. Its move is in the feed, so it is embedded again."""
    return set(map(text_digest, store.feed.texts(space_id)))
