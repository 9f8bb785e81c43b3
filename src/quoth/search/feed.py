"""Read the change feed in batches whose size in memory is bounded."""

from collections import deque
from collections.abc import Collection, Iterator
from typing import NamedTuple

from quoth.store import Store
from quoth.store.feed import Block

BLOCKS_AT_ONCE = 32
_LOOK_AHEAD = 512
# What a message costs besides its text, in characters.
_OVERHEAD = 50

# By id, each with its present content or None.
Blocks = dict[int, Block | None]


class Changes(NamedTuple):
    """Changed blocks, and the last change that they cover."""

    blocks: Blocks
    seq: int
    block: int

    @property
    def present(self) -> list[Block]:
        return [block for block in self.blocks.values() if block]


def changes_after(
    store: Store, space_id: int, seq: int, characters: int, at_once: int = BLOCKS_AT_ONCE
) -> Iterator[Changes]:
    """Runs of the changes to `at_once` blocks, until the feed ends or about this much text has been read."""
    while characters > 0 and (ahead := store.feed.after(space_id, seq, _LOOK_AHEAD)):
        block_ids: dict[int, None] = {}
        for number, block_id in ahead:
            if len(block_ids) == at_once and block_id not in block_ids:
                break
            block_ids[block_id], seq, last = None, number, block_id
        blocks = _read(store, space_id, block_ids)
        characters -= _size(blocks)
        yield Changes(blocks, seq, last)


def blocks_from(
    store: Store, space_id: int, queue: deque[int], characters: int, at_once: int = BLOCKS_AT_ONCE
) -> Iterator[Blocks]:
    """Runs of blocks taken from a queue, until it is empty or about this much text has been read."""
    while characters > 0 and queue:
        blocks = _read(store, space_id, [queue.popleft() for _ in range(min(len(queue), at_once))])
        characters -= _size(blocks)
        yield blocks


def _read(store: Store, space_id: int, block_ids: Collection[int]) -> Blocks:
    return {**dict.fromkeys(block_ids), **store.feed.blocks(space_id, block_ids)}


def _size(blocks: Blocks) -> int:
    return sum(len(entry.text) + _OVERHEAD for block in blocks.values() if block for entry in block.entries)
