"""The record: all SQL, the migrations and the change feed. Callers see ids and dataclasses, never rows."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar, cast

from quoth.core.errors import Interrupted, InvalidInput
from quoth.core.sharing import ALL_KINDS, SharedKind
from quoth.store.conversations import ConversationTable
from quoth.store.database import Database
from quoth.store.derived import DerivedRows, DerivedTable
from quoth.store.feed import Feed
from quoth.store.messages import BrowseQueries, MessageTable
from quoth.store.people import HandleTable, PersonTable
from quoth.store.sessions import SessionTable
from quoth.store.spaces import SpaceTable, TokenTable
from quoth.store.sqlite.database import Sqlite
from quoth.store.summaries import AnswerTable, ChunkTable
from quoth.store.vectors import VectorTable

# These are imported where they are used: every hook and search loads the store, and few need them all.
if TYPE_CHECKING:
    from quoth.store.audit import Auditor
    from quoth.store.blocks import BlockCutter
    from quoth.store.erasure import RowEraser, RowFinder
    from quoth.store.export import NativeExporter
    from quoth.store.facts import LabelTable, LinkTable, TaskTable
    from quoth.store.handoffs import HandoffTable
    from quoth.store.imports import CaptureTable, ImportTable
    from quoth.store.lookups import ImportLookups
    from quoth.store.markers import MarkerTable
    from quoth.store.member_notes import MemberNoteFiles, MemberNotes
    from quoth.store.members import RosterTable
    from quoth.store.preferences import PreferenceTable
    from quoth.store.proposals import CuratorTable, ProposalTable
    from quoth.store.replication import RecordCopier
    from quoth.store.sharing import HiddenRows
    from quoth.store.timeline import MessageEditor, Timeline
    from quoth.store.tracing import TraceQueries
    from quoth.store.work import WorkQueries

DATABASE_FILE = "memory.db"
_RETRIES = 3

T = TypeVar("T")


class Store:
    """The record, by topic: in the home's SQLite file, or in PostgreSQL at `url`. Safe to share between threads."""

    def __init__(
        self,
        home: Path,
        url: str | None = None,
        *,
        read_only: bool = False,
        incoming: bool = False,
        temp_in_memory: bool = False,
    ) -> None:
        """`incoming` opens an unfinished copy, to finish it. With `temp_in_memory`, SQLite makes no temporary files."""
        db = _postgres(url, read_only, incoming) if url else Sqlite(home / DATABASE_FILE, read_only, temp_in_memory)
        self._open(db, home, ALL_KINDS, None)

    def _open(self, db: Database, home: Path, kinds: frozenset[SharedKind], whole: "Store | None") -> None:
        self._db, self._home, self._whole = db, home, whole
        # The kinds of conversation that can be read.
        self.kinds = kinds
        # Whether workers on other machines may use it too.
        self.is_shared = db.is_shared
        self.place = db.place
        self.spaces = SpaceTable(db)
        self.feed = Feed(db)
        # None beside SQLite, where vectors are only in the index.
        self.vectors = VectorTable(db) if db.is_shared else None
        self.conversations = ConversationTable(db, self.feed)
        self.sessions = SessionTable(db)
        self.messages = MessageTable(db)
        self.handles = HandleTable(db)
        self.people = PersonTable(db)
        self.tokens = TokenTable(db)
        self.answers = AnswerTable(db)
        self.summaries = ChunkTable(db)
        self.browse = BrowseQueries(db)
        self.derived = DerivedRows(db)

    def showing(self, kinds: frozenset[SharedKind], derived: tuple[DerivedTable, ...]) -> "Store":
        """The same record, in which only conversations of these kinds, and what was made from them, can be read."""
        from quoth.store.sharing import SharedRows

        narrowed = Store.__new__(Store)
        narrowed._open(cast(Database, SharedRows(self._db, kinds, derived)), self._home, self.kinds & kinds, self.whole)
        return narrowed

    @property
    def whole(self) -> "Store":
        """The record with nothing hidden: for indexing and erasing, and for a write that must not collide."""
        return self._whole or self

    @cached_property
    def imports(self) -> "ImportTable":
        from quoth.store.imports import ImportTable

        return ImportTable(self._db)

    @cached_property
    def captures(self) -> "CaptureTable":
        from quoth.store.imports import CaptureTable

        return CaptureTable(self._db)

    @cached_property
    def lookups(self) -> "ImportLookups":
        from quoth.store.lookups import ImportLookups

        return ImportLookups(self._db)

    @cached_property
    def rosters(self) -> "RosterTable":
        from quoth.store.members import RosterTable

        return RosterTable(self._db)

    @cached_property
    def preferences(self) -> "PreferenceTable":
        from quoth.store.preferences import PreferenceTable

        return PreferenceTable(self._db)

    @cached_property
    def handoffs(self) -> "HandoffTable":
        from quoth.store.handoffs import HandoffTable

        return HandoffTable(self._db)

    @cached_property
    def proposals(self) -> "ProposalTable":
        from quoth.store.proposals import ProposalTable

        return ProposalTable(self._db)

    @cached_property
    def curator(self) -> "CuratorTable":
        from quoth.store.proposals import CuratorTable

        return CuratorTable(self._db)

    @cached_property
    def tasks(self) -> "TaskTable":
        from quoth.store.facts import TaskTable

        return TaskTable(self._db)

    @cached_property
    def links(self) -> "LinkTable":
        from quoth.store.facts import LinkTable

        return LinkTable(self._db)

    @cached_property
    def labels(self) -> "LabelTable":
        from quoth.store.facts import LabelTable

        return LabelTable(self._db)

    @cached_property
    def markers(self) -> "MarkerTable":
        from quoth.store.markers import MarkerTable

        return MarkerTable(self._db)

    @cached_property
    def editor(self) -> "MessageEditor":
        from quoth.store.timeline import MessageEditor

        return MessageEditor(self._db, self.feed, self._blocks, self.conversations)

    @cached_property
    def timeline(self) -> "Timeline":
        from quoth.store.timeline import Timeline

        return Timeline(self._db, self.feed, self._blocks, self.conversations, self.editor)

    @cached_property
    def _blocks(self) -> "BlockCutter":
        from quoth.store.blocks import BlockCutter

        return BlockCutter(self._db, self.feed)

    @cached_property
    def hidden(self) -> "HiddenRows":
        from quoth.store.sharing import HiddenRows

        return HiddenRows(self.whole._db, self._db)

    @cached_property
    def exporter(self) -> "NativeExporter":
        from quoth.store.export import NativeExporter

        return NativeExporter(self._db)

    @cached_property
    def auditor(self) -> "Auditor":
        from quoth.store.audit import Auditor

        return Auditor(self._db)

    @cached_property
    def tracing(self) -> "TraceQueries":
        from quoth.store.tracing import TraceQueries

        return TraceQueries(self._db)

    @cached_property
    def work(self) -> "WorkQueries":
        from quoth.store.work import WorkQueries

        return WorkQueries(self._db)

    def row_finder(self, derived: Sequence[DerivedTable]) -> "RowFinder":
        """Finds what a forget reaches in the record's own tables and in these."""
        from quoth.store.erasure import RowFinder

        return RowFinder(self._db, derived)

    @cached_property
    def erasing(self) -> "RowEraser":
        from quoth.store.erasure import RowEraser

        return RowEraser(self._db)

    @property
    def identity(self) -> str:
        """A random name that this record got when it was created; empty until then."""
        return str(self._db.value("SELECT value FROM facts WHERE name = 'identity'") or "")

    @property
    def copier(self) -> "RecordCopier":
        from quoth.store.replication import RecordCopier

        return RecordCopier(self._db)

    def member_notes(self, space: str) -> "MemberNotes":
        """The notes on a space's members: rows of a shared record, or else files in the home."""
        from quoth.store.member_notes import MemberNoteRows

        return MemberNoteRows(self._db, space) if self.is_shared else self.member_note_files(space, self._home)

    def member_note_files(self, space: str, home: Path) -> "MemberNoteFiles":
        """The note files in any home, such as a backup's, whose names are resolved by this record."""
        from quoth.store.member_notes import MemberNoteFiles

        return MemberNoteFiles(self._db, space, home)

    def transaction(self, *spaces: str) -> AbstractContextManager[None]:
        """All writes inside happen together or not at all. Every write needs one; they nest.

        It is the only writer of the spaces that it names. With none named, it keeps out every other writer.
        """
        return self._db.transaction(*spaces)

    def lock(self, name: str, seconds: float, purpose: str = "") -> AbstractContextManager[None]:
        """Be the only holder of a name among all who use this record, or raise `Locked` after `seconds`."""
        return self._db.lock(name, seconds, purpose)

    def lock_other_machines(self, name: str, seconds: float) -> AbstractContextManager[None]:
        """Extend a lock that the caller holds in the home to the other homes of a shared record."""
        return self._db.lock(name, seconds) if self.is_shared else nullcontext()

    def snapshot(self) -> AbstractContextManager[None]:
        """All reads inside see one state of the record."""
        return self._db.snapshot()

    def retrying(self, work: Callable[[], T]) -> T:
        """Do some reading, or one transaction, and do it again if the database gave it up with nothing stored."""
        for _ in range(_RETRIES):
            with suppress(Interrupted):
                return work()
        return work()

    def scrub(self) -> None:
        """Leave nothing of deleted rows in SQLite's pages and log. This rewrites the file, outside any transaction."""
        self._db.scrub()

    def awaits_migration(self) -> bool:
        """Whether a shared record has an older format, which its first use would upgrade. Fails as `ping` does."""
        return self._db.awaits_migration()

    def is_missing(self) -> bool:
        """Whether SQLite's file is gone from a home that once held one."""
        return self._db.is_missing()

    def ping(self) -> None:
        """Raise a `StoreError` at once if the record cannot be read."""
        self._db.ping()

    def close(self) -> None:
        self._db.close()


def _postgres(url: str, read_only: bool, incoming: bool) -> Database:
    if not (find_spec("psycopg") and find_spec("psycopg_pool")):
        raise InvalidInput(
            'PostgreSQL needs the extra `postgres`. In a checkout of Quoth, run: pip install ".[postgres]"'
        )
    from quoth.store.postgres.database import Postgres

    return Postgres(url, read_only, incoming)
