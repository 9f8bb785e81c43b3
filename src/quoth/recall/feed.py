"""Read the change feed in batches whose size in memory is bounded."""

from collections.abc import Iterator
from typing import NamedTuple

from quoth.store import Store
from quoth.store.feed import Block

_CHANGES_AT_ONCE = 32
_LOOK_AHEAD = 512
# What a message costs besides its text, in characters.
_OVERHEAD = 50


class Changes(NamedTuple):
    """Changed blocks, each with its present content or None, and the last change that they cover."""

    blocks: dict[int, Block | None]
    seq: int
    block: int

    @property
    def present(self) -> list[Block]:
        return [block for block in self.blocks.values() if block]


def changes_after(store: Store, space_id: int, seq: int, characters: int) -> Iterator[Changes]:
    """Small runs of changes, until the feed ends or about this much text has been read."""
    while characters > 0 and (ahead := store.feed.after(space_id, seq, _LOOK_AHEAD)):
        blocks: dict[int, Block | None] = {}
        for number, block_id in ahead:
            if len(blocks) == _CHANGES_AT_ONCE and block_id not in blocks:
                break
            blocks[block_id], seq, last = None, number, block_id
        changes = Changes(blocks | store.feed.blocks(space_id, blocks), seq, last)
        characters -= sum(len(entry.text) + _OVERHEAD for block in changes.present for entry in block.entries)
        yield changes
