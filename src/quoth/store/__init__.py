"""The record: all SQL, the migrations and the change feed. Callers see ids and dataclasses, never rows."""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar, cast

from quoth.model.errors import Interrupted, InvalidInput
from quoth.model.sharing import ALL_KINDS, SharedKind
from quoth.store.answers import Answers
from quoth.store.auditing import Auditing
from quoth.store.browsing import Browsing
from quoth.store.captures import Captures
from quoth.store.conversations import Conversations
from quoth.store.curating import Curating
from quoth.store.database import Database
from quoth.store.exporting import Exporting
from quoth.store.feed import Feed
from quoth.store.handles import Handles
from quoth.store.handoffs import Handoffs
from quoth.store.imports import Imports
from quoth.store.labels import Labels
from quoth.store.links import Links
from quoth.store.markers import Markers
from quoth.store.matching import Matching
from quoth.store.messages import Messages
from quoth.store.people import People
from quoth.store.preferences import Preferences
from quoth.store.proposals import Proposals
from quoth.store.revising import Revising
from quoth.store.rosters import Rosters
from quoth.store.segments import Segments
from quoth.store.sessions import Sessions
from quoth.store.spaces import Spaces
from quoth.store.sqlite import Sqlite
from quoth.store.summaries import Summaries
from quoth.store.tasks import Tasks
from quoth.store.timeline import Timeline
from quoth.store.tokens import Tokens

if TYPE_CHECKING:
    from quoth.store.copying import Copying
    from quoth.store.erasing import Erasing
    from quoth.store.sharing import Hidden
    from quoth.store.tracing import Tracing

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
        self._open(db, ALL_KINDS, None)

    def _open(self, db: Database, kinds: frozenset[SharedKind], whole: "Store | None") -> None:
        self._db, self._whole = db, whole
        # The kinds of conversation that can be read.
        self.kinds = kinds
        # Whether workers on other machines may use it too.
        self.is_shared = db.is_shared
        self.place = db.place
        self.spaces = Spaces(db)
        self.feed = Feed(db)
        self.conversations = Conversations(db, self.feed)
        self.sessions = Sessions(db)
        self.messages = Messages(db)
        self.handles = Handles(db)
        self.people = People(db)
        self.imports = Imports(db)
        self.matching = Matching(db)
        self.exporting = Exporting(db)
        self.rosters = Rosters(db)
        self.preferences = Preferences(db)
        self.handoffs = Handoffs(db)
        self.captures = Captures(db)
        self.tokens = Tokens(db)
        self.answers = Answers(db)
        self.summaries = Summaries(db)
        self.proposals = Proposals(db)
        self.tasks = Tasks(db)
        self.links = Links(db)
        self.labels = Labels(db)
        self.curating = Curating(db)
        self.browsing = Browsing(db)
        self.markers = Markers(db)
        self.auditing = Auditing(db)
        segments = Segments(db, self.feed)
        self.revising = Revising(db, self.feed, segments, self.conversations)
        self.timeline = Timeline(db, self.feed, segments, self.conversations, self.revising)

    def showing(self, kinds: frozenset[SharedKind]) -> "Store":
        """The same record, in which only conversations of these kinds, and what was made from them, can be read."""
        from quoth.store.sharing import SharedRows

        narrowed = Store.__new__(Store)
        narrowed._open(cast(Database, SharedRows(self._db, kinds)), self.kinds & kinds, self.whole)
        return narrowed

    @property
    def whole(self) -> "Store":
        """The record with nothing hidden: for indexing and erasing, and for a write that must not collide."""
        return self._whole or self

    @cached_property
    def hidden(self) -> "Hidden":
        from quoth.store.sharing import Hidden

        return Hidden(self.whole._db, self._db)

    @cached_property
    def tracing(self) -> "Tracing":
        from quoth.store.tracing import Tracing

        return Tracing(self._db)

    @cached_property
    def erasing(self) -> "Erasing":
        from quoth.store.erasing import Erasing

        return Erasing(self._db, self.conversations)

    @property
    def identity(self) -> str:
        """A random name that this record got when it was created; empty until then."""
        return str(self._db.value("SELECT value FROM facts WHERE name = 'identity'") or "")

    @property
    def copying(self) -> "Copying":
        from quoth.store.copying import Copying

        return Copying(self._db)

    def transaction(self, *spaces: str) -> AbstractContextManager[None]:
        """All writes inside happen together or not at all. Every write needs one; they nest.

        It is the only writer of the spaces that it names. With none named, it keeps out every other writer.
        """
        return self._db.transaction(*spaces)

    def lock(self, name: str, seconds: float, purpose: str = "") -> AbstractContextManager[None]:
        """Be the only holder of a name among all who use this record, or raise `Locked` after `seconds`."""
        return self._db.lock(name, seconds, purpose)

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
