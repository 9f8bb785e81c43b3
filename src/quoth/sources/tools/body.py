"""The lines of one message of a text export, which ends only where the next begins."""

from collections.abc import Iterable

from quoth.model.errors import Unreadable
from quoth.model.limits import RECORD_CHARACTERS, RECORD_LINES


class Body(list[str]):
    """Refuses the file before a message without an end can fill the memory."""

    _size = 0

    def __init__(self, lines: Iterable[str] = ()) -> None:
        for line in lines:
            self.append(line)

    def append(self, line: str, /) -> None:
        self._size += len(line)
        if self._size > RECORD_CHARACTERS or len(self) >= RECORD_LINES:
            raise Unreadable(
                f"a message goes on for more than {RECORD_LINES:,} lines or {RECORD_CHARACTERS:,} characters,"
                " which is the limit; shorten or remove it"
            )
        super().append(line)
