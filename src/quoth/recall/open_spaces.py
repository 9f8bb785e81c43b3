"""Keep open only what the spaces used last need. A worker may serve thousands."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

OPEN_SPACES = 32

T = TypeVar("T")


class OpenSpaces(Generic[T]):
    def __init__(self, open: Callable[[int], T]) -> None:
        self._open = open
        self._opened: dict[int, T] = {}
        self._lock = threading.Lock()

    def __call__(self, space_id: int) -> T:
        with self._lock:
            opened = self._opened[space_id] = self._opened.pop(space_id, None) or self._open(space_id)
            if len(self._opened) > OPEN_SPACES:
                del self._opened[next(iter(self._opened))]
            return opened

    def drop(self, space_id: int) -> None:
        with self._lock:
            self._opened.pop(space_id, None)

    def clear(self) -> None:
        with self._lock:
            self._opened.clear()
