"""What the server keeps in memory between requests: the last few notices, reports and sent forms."""

import secrets
import threading
from collections import OrderedDict
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Recent(Generic[Value]):
    """A map that drops its oldest entries. Threads may share it."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._values: OrderedDict[str, Value] = OrderedDict()
        self._lock = threading.Lock()

    def add(self, value: Value) -> str:
        """Keep a value under a new key, which may go into an address."""
        key = secrets.token_hex(8)
        self.setdefault(key, value)
        return key

    def setdefault(self, key: str, value: Value) -> Value:
        with self._lock:
            kept = self._values.setdefault(key, value)
            if len(self._values) > self._most:
                self._values.popitem(last=False)
            return kept

    def get(self, key: str) -> Value | None:
        with self._lock:
            return self._values.get(key)

    def pop(self, key: str) -> Value | None:
        with self._lock:
            return self._values.pop(key, None)

    def items(self) -> list[tuple[str, Value]]:
        with self._lock:
            return list(self._values.items())

    def clear(self) -> None:
        with self._lock:
            self._values.clear()
