"""The look-ups by which an import tells stored messages from new ones."""

from collections import Counter
from collections.abc import Collection, Iterator
from typing import NamedTuple

from quoth.store.codec import pack, unpack
from quoth.store.database import Database, Row
from quoth.store.messages import END

_PAGE = 5000
# A text that more conversations hold says nothing about which of them is meant.
COMMON_HOLDERS = 100
_KNOWN = """
    SELECT m.id, m.conversation_id, m.source_id, m.text, m.time, m.wall, m.edited, m.edited_at, m.handle_id, m.kind,
           m.utc_offset, m.author, (SELECT h.author_id FROM handles h WHERE h.id = m.handle_id), m.reader_version
    FROM messages m"""


class Known(NamedTuple):
    """A stored message that an incoming turn was matched with."""

    id: int
    conversation_id: int
    source_id: str | None
    text: str
    time: int | None
    wall: int | None
    edited: bool
    edited_at: int | None
    handle_id: int | None
    kind: str
    utc_offset: int | None
    author: str | None
    author_id: str | None
    # The version of its source that last read it.
    reader_version: int


class Print(NamedTuple):
    """A stored message without an id, as sequence matching sees it."""

    id: int
    match_key: int
    clock: int | None
    kind: str
    length: int
    author: str | None
    handle_id: int | None
    edited: bool


class Matching:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._common: set[tuple[int, int]] = set()

    def by_source_ids(self, conversation_id: int, source_ids: Collection[str]) -> dict[str | None, Known]:
        sql = f"{_KNOWN} WHERE conversation_id = ? AND source_id IN (...)"
        found = map(_known, self._db.among(sql, [conversation_id], [pack(id) for id in source_ids]))
        return {known.source_id: known for known in found}

    def by_id_prefix(self, conversation_id: int, prefix: str) -> list[Known]:
        """The messages whose source id goes on in ASCII after this prefix."""
        sql = f"{_KNOWN} WHERE conversation_id = ? AND source_id > ? AND source_id < ? ORDER BY id"
        return [_known(row) for row in self._db.rows(sql, [conversation_id, pack(prefix), pack(f"{prefix}\x7f")])]

    def any_without_id(self, conversation_id: int) -> bool:
        """Whether an export brought the conversation a message that has no id."""
        sql = "SELECT 1 FROM messages WHERE conversation_id = ? AND source_id IS NULL AND match_key IS NOT NULL LIMIT 1"
        return bool(self._db.value(sql, [conversation_id]))

    def by_shared_ids(self, space_id: int, match_keys: Collection[int]) -> dict[str | None, Known]:
        sql = f"{_KNOWN} WHERE space_id = ? AND match_key IN (...)"
        return {known.source_id: known for known in map(_known, self._db.among(sql, [space_id], match_keys))}

    def by_ids(self, ids: Collection[int]) -> dict[int, Known]:
        return {known.id: known for known in map(_known, self._db.among(f"{_KNOWN} WHERE id IN (...)", [], ids))}

    def sharing_texts(self, space_id: int, match_keys: Collection[int]) -> Counter[int]:
        """How many of these texts each conversation holds. Common ones do not count, and are looked up only once."""
        sql = "SELECT DISTINCT conversation_id, match_key FROM messages WHERE space_id = ? AND match_key IN (...)"
        keys = [key for key in match_keys if (space_id, key) not in self._common]
        rows = list(self._db.among(sql, [space_id], keys))
        holders = Counter(key for _, key in rows)
        self._common.update((space_id, key) for key, count in holders.items() if count > COMMON_HOLDERS)
        return Counter(id for id, key in rows if holders[key] <= COMMON_HOLDERS)

    def prints(self, conversation_id: int) -> Iterator[Print]:
        """A conversation's messages that are matched by sequence, in order."""
        sql = """
            SELECT position, id, match_key, coalesce(wall, time), kind, length(text), author, handle_id, edited
            FROM messages WHERE conversation_id = ? AND position > ? AND match_key IS NOT NULL
            AND (source_id IS NULL OR (SELECT source_id IS NULL OR shared_ids = 0 FROM conversations WHERE id = ?))
            ORDER BY position LIMIT ?"""
        position = -END
        while rows := self._db.rows(sql, [conversation_id, position, conversation_id, _PAGE]):
            position = rows[-1][0]
            for _, id, key, clock, kind, length, author, handle_id, edited in rows:
                yield Print(id, key, clock, kind, length, unpack(author), handle_id, bool(edited))


def _known(row: Row) -> Known:
    id, conversation_id, source_id, text, time, wall, edited, edited_at, handle_id, kind, offset, *author, version = row
    stated = unpack(source_id), unpack(text), time, wall, bool(edited), edited_at
    return Known(id, conversation_id, *stated, handle_id, kind, offset, unpack(author[0]), unpack(author[1]), version)
