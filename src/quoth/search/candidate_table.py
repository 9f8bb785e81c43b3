"""The messages of the candidate blocks as columns, in the order of their conversations."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quoth.core.hits import Filters
from quoth.core.times import to_micros
from quoth.core.turns import KINDS, ROLES, Kind, Role
from quoth.search.arrays import Bools, Floats, Ints
from quoth.search.words.packed_blocks import COLUMNS, NO_TIME, PackedBlock

_RECORD = np.dtype([(name, "<" + code) for name, code in COLUMNS.items()])
# Two blocks of a session follow each other if hardly any message was stored in between.
_ADJACENT_IDS = 8


def time_limits(filters: Filters) -> tuple[int | None, int | None]:
    return to_micros(filters.since) if filters.since else None, to_micros(filters.before) if filters.before else None


class CandidateTable:
    """A row for each message of some blocks. `table[name]` is one of the `COLUMNS` of a packed block."""

    def __init__(self, packed_blocks: Sequence[PackedBlock]) -> None:
        self._records = np.frombuffer(b"".join(packed.records for packed in packed_blocks), _RECORD)
        self.size = len(self._records)
        # Every message's terms, one message after the other.
        self.terms = np.frombuffer(b"".join(packed.terms for packed in packed_blocks), "<u4")
        self.term_counts: Ints = self["terms"].astype(np.intp)
        self.term_ends: Ints = np.cumsum(self.term_counts)
        self.all_passages = np.frombuffer(b"".join(each.passages for each in packed_blocks), "<u4").reshape(-1, 4)
        sizes = np.array([len(packed.records) // _RECORD.itemsize for packed in packed_blocks], np.intp)
        self.block_starts: Ints = np.cumsum(sizes) - sizes
        self.block_of: Ints = np.repeat(np.arange(len(packed_blocks)), sizes)
        self.is_tool = self.is_kind("tool")
        # The rows of coding sessions.
        self.is_work: Bools = self["genre"] > 0
        self.previous, self.next = self._neighbours()

    def __getitem__(self, column: str) -> NDArray[Any]:
        return self._records[column]

    def passages(self, row: int) -> Ints:
        """Where each listed passage of a message ends: in characters, in main terms and in extra terms."""
        start = int(self["passages"][:row].sum())
        return self.all_passages[start : start + int(self["passages"][row]), :3].astype(np.intp)

    def is_kind(self, kind: Kind) -> Bools:
        return np.asarray(self["kind"] == KINDS.index(kind))

    def is_role(self, role: Role) -> Bools:
        return np.asarray(self["role"] == ROLES.index(role))

    def is_in(self, column: str, values: Collection[int]) -> Bools:
        return np.isin(self[column], list(values))

    def written_between(self, start: int | None, end: int | None) -> Bools:
        time = self["time"]
        return np.asarray((time >= (NO_TIME + 1 if start is None else start)) & (end is None or time < end))

    def beside(self, values: NDArray[Any], neighbour: Ints) -> NDArray[Any]:
        """Each row's neighbour's value; zero where it has none."""
        return np.concatenate([values, np.zeros((1, *values.shape[1:]), values.dtype)]).take(neighbour, axis=0)

    def best_in_block(self, values: NDArray[Any]) -> Floats:
        return np.asarray(np.maximum.reduceat(values, self.block_starts)[self.block_of], np.float32)

    def passing(self, filters: Filters) -> Bools:
        """The rows that pass the filters."""
        passes = np.ones(self.size, np.bool_)
        if filters.handles is not None:
            passes &= self.is_in("handle", filters.handles) | (filters.owner & self.is_role("user"))
        if filters.conversations is not None:
            passes &= self.is_in("conversation", filters.conversations)
        if filters.excluded_conversations:
            passes &= ~self.is_in("conversation", filters.excluded_conversations)
        if filters.messages is not None:
            passes &= self.is_in("id", filters.messages)
        if filters.roles is not None:
            passes &= self.is_in("role", [ROLES.index(role) for role in filters.roles])
        if filters.kinds is not None:
            passes &= self.is_in("kind", [KINDS.index(kind) for kind in filters.kinds])
        if filters.since or filters.before:
            passes &= self.written_between(*time_limits(filters))
        return passes

    def _neighbours(self) -> tuple[Ints, Ints]:
        """Who spoke before and after each row, past any tool records and system lines. `size` stands for nobody."""
        speech = np.flatnonzero(~self.is_tool & ~self.is_kind("system"))
        left, right = speech[:-1], speech[1:]
        gap = self["id"][right] - self["id"][left]
        follows = (self["session"][left] == self["session"][right]) & (gap > 0) & (gap <= _ADJACENT_IDS)
        linked = follows | (self.block_of[left] == self.block_of[right])
        previous, following = np.full(self.size, self.size), np.full(self.size, self.size)
        previous[right[linked]], following[left[linked]] = left[linked], right[linked]
        return previous, following
