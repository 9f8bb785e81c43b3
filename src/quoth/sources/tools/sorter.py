"""Sorting more records than memory should hold."""

import heapq
import os
import pickle
import tempfile
from collections.abc import Iterator
from operator import itemgetter
from typing import Any, Generic, Self, TypeVar

Item = TypeVar("Item")

_RUN_BYTES = 4 << 20
_KEY = itemgetter(0)


class Sorter(Generic[Item]):
    """Add every item, then iterate in the order of the keys. Equal keys keep the order in which they came.

    Sorted runs go to a nameless temporary file, which nothing but this object writes or unpickles.
    """

    def __init__(self, run_bytes: int = _RUN_BYTES) -> None:
        self._run_bytes = run_bytes
        self._held: list[tuple[Any, bytes]] = []
        self._held_bytes = 0
        self._runs: list[tuple[int, int]] = []
        self._spool = tempfile.SpooledTemporaryFile(run_bytes)  # noqa: SIM115

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._spool.close()

    def add(self, key: Any, item: Item) -> None:
        packed = pickle.dumps((key, item))
        self._held.append((key, packed))
        self._held_bytes += len(packed)
        if self._held_bytes >= self._run_bytes:
            self._write_run()

    def __iter__(self) -> Iterator[Item]:
        self._write_run()
        return map(itemgetter(1), heapq.merge(*(self._read_run(*run) for run in self._runs), key=_KEY))

    def _write_run(self) -> None:
        start = self._spool.seek(0, os.SEEK_END)
        self._spool.writelines(packed for _, packed in sorted(self._held, key=_KEY))
        self._runs.append((start, self._spool.tell()))
        self._held, self._held_bytes = [], 0

    def _read_run(self, at: int, end: int) -> Iterator[tuple[Any, Item]]:
        while at < end:
            self._spool.seek(at)
            pair = pickle.load(self._spool)
            at = self._spool.tell()
            yield pair
