"""Conversations: their labels, counts and titles, and the trash."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from quoth.core.records import Conversation
from quoth.core.sharing import SharedKind
from quoth.core.times import instant, now_micros
from quoth.core.turns import Chat
from quoth.store.codec import pack, unpack
from quoth.store.database import Database, Row
from quoth.store.feed import Feed
from quoth.store.refs import unused_ref
from quoth.store.titles import Title, TitleRank, coding_title

_NAMES_IN_TITLE = 3
_SELECT = """
    SELECT c.id, c.ref, c.title, c.source, c.source_id, c.project, c.folder,
           (SELECT p.ref FROM conversations p
            WHERE p.space_id = c.space_id AND p.source_id = c.parent_source_id AND p.source = c.source),
           c.first_time, c.last_time, c.records, c.trashed_at
    FROM conversations c
    """


_NAMES = "SELECT id, own_title, file_name, records, source_id FROM conversations WHERE source = ?"
_WITHOUT_ID = f"{_NAMES} AND source_id IS NULL"
# As the index `conversations_by_name` has it.
_NAME_START = "substr(coalesce(nullif(own_title, ''), file_name, ''), 1, 100)"


class ConversationNames(NamedTuple):
    """What a conversation was called when it was stored."""

    own_title: str | None
    file_name: str | None
    records: int
    has_id: bool


def _names(rows: Iterable[Row]) -> dict[int, ConversationNames]:
    return {
        id: ConversationNames(unpack(title), unpack(file), records, bool(own_id))
        for id, title, file, records, own_id in rows
    }


class ConversationTable:
    def __init__(self, db: Database, feed: Feed) -> None:
        self._db = db
        self._feed = feed

    def all(self, space_id: int) -> dict[int, Conversation]:
        """Every conversation that holds something, trashed ones too, the most recent first."""
        where = "WHERE c.space_id = ? AND c.records > 0 ORDER BY c.last_time DESC NULLS LAST, c.id DESC"
        return {row[0]: _conversation(row) for row in self._db.rows(_SELECT + where, [space_id])}

    def get(self, conversation_id: int) -> Conversation:
        return _conversation(self._db.rows(_SELECT + "WHERE c.id = ?", [conversation_id])[0])

    def newest_time(self, conversation_id: int) -> int | None:
        time: int | None = self._db.value("SELECT last_time FROM conversations WHERE id = ?", [conversation_id])
        return time

    def by_ref(self, space_id: int, ref: str) -> int | None:
        sql = "SELECT id FROM conversations WHERE ref = ? AND space_id = ?"
        found: int | None = self._db.value(sql, [pack(ref), space_id])
        return found

    def by_source_id(self, space_id: int, source: str, source_id: str) -> int | None:
        sql = "SELECT id FROM conversations WHERE space_id = ? AND source_id = ? AND source = ?"
        found: int | None = self._db.value(sql, [space_id, pack(source_id), pack(source)])
        return found

    def by_file(self, space_id: int, file_name: str) -> list[int]:
        sql = "SELECT id FROM conversations WHERE space_id = ? AND file_name = ?"
        return self._db.column(sql, [space_id, pack(file_name)])

    def any_without_id(self, space_id: int, source: str) -> bool:
        return bool(self._db.row(f"{_WITHOUT_ID} AND space_id = ? LIMIT 1", [pack(source), space_id]))

    def names(self, source: str, among: Collection[int], with_ids: bool) -> dict[int, ConversationNames]:
        return _names(self._db.among(f"{_NAMES if with_ids else _WITHOUT_ID} AND id IN (...)", [pack(source)], among))

    def without_ids_named(self, space_id: int, source: str, name: str | None) -> dict[int, ConversationNames]:
        sql = f"{_WITHOUT_ID} AND space_id = ? AND {_NAME_START} = substr(?, 1, 100) ORDER BY id"
        found = _names(self._db.rows(sql, [pack(source), space_id, pack(name or "")]))
        return {id: naming for id, naming in found.items() if (naming.own_title or naming.file_name) == name}

    def create(
        self, space_id: int, source: str, chat: Chat, file_name: str | None, shared_as: SharedKind = "other"
    ) -> int:
        return self._db.insert(
            "conversations",
            space_id=space_id,
            ref=unused_ref(self._db, "conversations", "c", chat.ref),
            source=pack(source),
            source_id=pack(chat.id),
            file_name=pack(file_name),
            shared_ids=int(chat.shared_ids),
            shared_as=shared_as,
        )

    def identify(self, conversation_id: int, source_id: str) -> None:
        """Give a conversation the source's id, if it was stored without one."""
        sql = "UPDATE conversations SET source_id = ? WHERE id = ? AND source_id IS NULL"
        self._db.run(sql, [pack(source_id), conversation_id])

    def label(self, conversation_id: int, chat: Chat, *, replace_title: bool, replace_project: bool) -> None:
        """Fill in the labels that are missing."""
        sql = "SELECT own_title, project, folder, parent_source_id FROM conversations WHERE id = ?"
        title, project, folder, parent = stored = self._db.rows(sql, [conversation_id])[0]
        labels = (
            pack(chat.title) if chat.title and (replace_title or not title) else title,
            pack(chat.project) if chat.project and (replace_project or not project) else project,
            folder or pack(chat.folder),
            parent or pack(chat.parent),
        )
        if labels != stored:
            sql = "UPDATE conversations SET own_title = ?, project = ?, folder = ?, parent_source_id = ? WHERE id = ?"
            self._db.run(sql, [*labels, conversation_id])
            self.retitle(conversation_id)

    def fork_from(self, conversation_id: int, holder_id: int) -> None:
        """Point at the conversation that holds the shared history, unless that one already points here."""
        self._db.run(
            """UPDATE conversations SET parent_source_id = (
                   SELECT h.source_id FROM conversations h
                   WHERE h.id = ? AND coalesce(h.parent_source_id, '') <> conversations.source_id)
               WHERE id = ? AND parent_source_id IS NULL""",
            [holder_id, conversation_id],
        )

    def set_trashed(self, space_id: int, conversation_id: int, trashed: bool) -> None:
        sql = "UPDATE conversations SET trashed_at = ? WHERE id = ?"
        self._db.run(sql, [now_micros() if trashed else None, conversation_id])
        self._feed.append_conversation(space_id, conversation_id)

    def grow(self, space_id: int, conversation_id: int, times: Sequence[int | None], senders: Mapping[int, int]) -> int:
        """Count new records in. Returns the rank of the title, which the caller brings up to date."""
        sql = "SELECT title_rank, first_time, last_time FROM conversations WHERE id = ?"
        rank, *known = self._db.rows(sql, [conversation_id])[0]
        timed = [time for time in (*times, *known) if time is not None]
        self._db.run(
            "UPDATE conversations SET first_time = ?, last_time = ?, records = records + ? WHERE id = ?",
            [min(timed, default=None), max(timed, default=None), len(times), conversation_id],
        )
        self._db.run_many(
            "INSERT INTO participants VALUES (?, ?, ?, ?) ON CONFLICT (conversation_id, handle_id)"
            " DO UPDATE SET records = participants.records + excluded.records",
            [(space_id, conversation_id, handle_id, records) for handle_id, records in senders.items()],
        )
        return int(rank)

    def recount(self, space_id: int, conversation_id: int) -> None:
        rows = self._db.rows("SELECT time, handle_id FROM messages WHERE conversation_id = ?", [conversation_id])
        senders: dict[int, int] = {}
        for _, handle_id in rows:
            if handle_id:
                senders[handle_id] = senders.get(handle_id, 0) + 1
        self._db.run("DELETE FROM participants WHERE conversation_id = ?", [conversation_id])
        sql = "UPDATE conversations SET first_time = NULL, last_time = NULL, records = 0 WHERE id = ?"
        self._db.run(sql, [conversation_id])
        self.grow(space_id, conversation_id, [row[0] for row in rows], senders)
        self.retitle(conversation_id)

    def with_handles(self, handle_ids: Collection[int]) -> set[int]:
        sql = "SELECT conversation_id FROM participants WHERE handle_id IN (...)"
        return {row[0] for row in self._db.among(sql, [], handle_ids)}

    def senders(self, conversation_id: int) -> set[int]:
        return set(self._db.column("SELECT handle_id FROM participants WHERE conversation_id = ?", [conversation_id]))

    def retitle(self, conversation_id: int) -> None:
        """Make the title again, from what the conversation holds now."""
        sql = "SELECT own_title, shared_as FROM conversations WHERE id = ?"
        own_title, shared_as = self._db.rows(sql, [conversation_id])[0]
        if shared_as == "coding":
            title = coding_title(self._db.rows, conversation_id, unpack(own_title))
        else:
            title = Title(unpack(own_title), TitleRank.OWN) if own_title else None
        text, rank = title or (self._described(conversation_id), TitleRank.LABELS)
        sql = "UPDATE conversations SET title = ?, title_rank = ? WHERE id = ?"
        self._db.run(sql, [pack(text), int(rank), conversation_id])

    def _described(self, conversation_id: int) -> str:
        """The source, the people or the project, and the days."""
        sql = "SELECT source, project, first_time, last_time FROM conversations WHERE id = ?"
        source, project, *times = self._db.rows(sql, [conversation_id])[0]
        # In order of first appearance, so that the title holds still as the conversation grows.
        names = self._db.column(
            "SELECT h.name FROM participants p JOIN handles h ON h.id = p.handle_id"
            " WHERE p.conversation_id = ? AND h.name IS NOT NULL ORDER BY p.handle_id LIMIT ?",
            [conversation_id, _NAMES_IN_TITLE + 1],
        )
        who = ", ".join(map(unpack, names[:_NAMES_IN_TITLE])) + (" and others" if names[_NAMES_IN_TITLE:] else "")
        days = " to ".join(dict.fromkeys(time.date().isoformat() for time in map(instant, times) if time))
        return " · ".join(filter(None, [unpack(source), who or unpack(project), days]))


def _conversation(row: Row) -> Conversation:
    _, ref, title, source, source_id, project, folder, parent, start, end, records, trashed_at = row
    return Conversation(
        ref=ref,
        title=unpack(title),
        source=unpack(source),
        source_id=unpack(source_id),
        project=unpack(project),
        folder=unpack(folder),
        parent=parent,
        start=instant(start),
        end=instant(end),
        messages=records,
        trashed=trashed_at is not None,
    )
