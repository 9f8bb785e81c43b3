"""Which thread a mail belongs to.

A thread is named after its first mail. Replies name that mail too, so the name does not depend on which
mails are at hand or on their order. Where a reply names only its parent, the other mails fill the gap.
"""

from email.parser import BytesHeaderParser
from functools import lru_cache
from pathlib import Path

from quoth.sources.email.boxes import header_bytes
from quoth.sources.email.headers import Headers
from quoth.sources.files import DiskFolder, File, Folder


class Threads:
    """Holds one link for each reply, and none of its words."""

    def __init__(self) -> None:
        self._older: dict[str, str] = {}

    def link(self, mail: str, ancestors: list[str]) -> None:
        if ancestors and ancestors[0] != mail:
            self._older.setdefault(mail, ancestors[0])

    def root(self, mail: str) -> str:
        path: dict[str, int] = {}
        while mail in self._older and mail not in path:
            path[mail] = len(path)
            mail = self._older[mail]
        if mail in path:  # Mails that answer each other: the same one must win from any start.
            mail = min(list(path)[path[mail] :])
        self._older.update(dict.fromkeys(path, mail))
        self._older.pop(mail, None)
        return mail


def threads_beside(file: File) -> Threads:
    """The links among the mails saved in the same folder, which is read once for all of them."""
    if file.path:
        return _threads_in(file.path.parent, file.suffix, file.path.parent.stat().st_mtime_ns)
    return _threads_in(file.folder, file.suffix, 0)


@lru_cache(maxsize=1)
def _threads_in(place: Path | Folder, suffix: str, changed: int) -> Threads:
    threads = Threads()
    for file in (DiskFolder(place) if isinstance(place, Path) else place).files():
        try:
            if file.suffix in (suffix, ".eml"):
                headers = Headers(BytesHeaderParser().parsebytes(header_bytes(file)))
                threads.link(headers.id or "", headers.ancestors)
        except OSError:
            continue  # Reported when that file has its turn.
    return threads
