"""`Memory` wires the parts and offers them by topic. Each part loads when it is first used."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, closing, suppress
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from quoth.core.errors import InvalidInput, StoreError
from quoth.core.files import FORGET_JOURNAL, expanded, unscrubbed
from quoth.core.limits import check_query
from quoth.core.names import DEFAULT_SPACE, checked_space
from quoth.core.settings import Settings, default_home
from quoth.core.sharing import ALL_KINDS, NOT_SHARED, SharedKind, parse_share
from quoth.core.turns import Kind, Role
from quoth.store import Store
from quoth.store.scope import Erase, SpaceScope

if TYPE_CHECKING:
    from quoth.admin.backup import Copies
    from quoth.admin.forget import Forgetting
    from quoth.admin.forget.runner import ForgetRunner, Scrubber
    from quoth.admin.tokens import Tokens
    from quoth.agent import AgentMemory
    from quoth.chats.conversations import Conversations
    from quoth.chats.people import People
    from quoth.chats.reading import Browser
    from quoth.chats.sessions import Sessions
    from quoth.core.admin import CheckReport
    from quoth.core.hits import Hits
    from quoth.core.insights import MessageLabel
    from quoth.core.records import Message, Progress, Reading
    from quoth.derived.curator import Curator
    from quoth.derived.indexes import Indexes
    from quoth.derived.insights import Insights
    from quoth.derived.review import Review, Tasks
    from quoth.derived.summaries import Summaries
    from quoth.ingest.capture import Capture
    from quoth.ingest.imports import Imports
    from quoth.notes.graph import Graph
    from quoth.notes.vault import Vault
    from quoth.search import SearchEngine
    from quoth.search.follower import BackgroundEmbedder


class Memory:
    """One home. Threads may share it. Opening it creates and loads nothing, but finishes a forget that was cut short.

    Wherever `space` is None, the `space` setting applies, which is "default" unless changed.
    """

    def __init__(self, home: str | os.PathLike[str] | None = None) -> None:
        self.home = _located(home)
        if self.home.exists() and not self.home.is_dir():
            raise InvalidInput(f"The home {self.home} is a file. Name a folder.")
        self.settings = Settings.load(self.home)
        self._store = Store(self.home, self.settings.database_url)
        self._finish_forgetting()
        self._scrub()

    def search(
        self,
        query: str,
        *,
        space: str | None = None,
        limit: int = 10,
        now: datetime | None = None,
        author: str | None = None,
        conversation: str | None = None,
        project: str | None = None,
        source: str | None = None,
        role: Role | None = None,
        kind: Kind | None = None,
        label: "MessageLabel | None" = None,
        since: datetime | None = None,
        before: datetime | None = None,
        explain: bool = False,
    ) -> "Hits":
        """The messages that best answer a question. `now` anchors phrases such as "last week"."""
        from quoth.chats.filters import resolve
        from quoth.core.hits import Filters

        check_query(query)
        space_id = self._space_id(space)
        filters = resolve(
            self._store,
            space_id,
            self.settings.zone,
            author=author,
            conversation=conversation,
            project=project,
            source=source,
            role=role,
            kind=kind,
            label=label,
            since=since,
            before=before,
        )
        hits = self._recall.search(
            space_id, query, limit=limit, now=now, filters=filters, explain=explain, store=self._store
        )
        # The filters are about messages, and no note could meet them.
        if filters == Filters() and (self.settings.vault or self._scope(space).own_vault.is_dir()):
            hits.add_notes(self.graph(space).search(query))
        if self._store.hidden.any_conversation(space_id):
            hits.notices.append(NOT_SHARED)
        return hits

    def read(
        self,
        ref: str,
        *,
        space: str | None = None,
        around: int | None = None,
        after: str | None = None,
        limit: int | None = None,
    ) -> "Reading":
        """A message among its neighbours, a note, a hand-off, or by pages a session or a conversation."""
        from quoth.derived.lookup import open_ref

        return open_ref(self, self._scope(space), ref, around, after, limit)

    def caption(self, ref: str, text: str, *, transcript: bool = False, space: str | None = None) -> "Message":
        """Give an attachment a caption, or a transcript of what is said in it, which a search then finds."""
        from quoth.ingest.captions import add_caption

        return add_caption(self._store, self._space_id(space), ref, text, transcript)

    def export(self, *, space: str | None = None) -> Iterator[dict[str, Any]]:
        """Native records of one space, or of all spaces. The last one carries the markers of forgotten messages."""
        spaces = self._store.spaces.all() if space is None else {space: self._space_id(space)}
        yield from self._store.exporting.with_markers(spaces)

    def check(
        self,
        *,
        space: str | None = None,
        repair: bool = False,
        progress: "Callable[[Progress], object]" = lambda _: None,
    ) -> "CheckReport":
        """Compare record, indexes, vault and member notes, of one space or of all. Only `repair` writes."""
        from quoth.admin import check

        if repair:
            return check.repair(self._store, self._recall, self.settings, self.home, space, progress)
        return check.survey(self.home, self.settings, space, progress)

    def agent(self, space: str | None = None, *, name: str = "agent") -> "AgentMemory":
        """The narrow interface for an agent or a bot, bound to one space. `name` is recorded with what it files."""
        from quoth.agent import AgentMemory

        return AgentMemory(self._scope(space), name, self, lambda: self._follower)

    def shared_kinds(self, space: str | None = None, share: str | Iterable[str] | None = None) -> frozenset[SharedKind]:
        """The kinds of conversation that a coding agent sees.

        Without `share`, that is all of a space that the owner named, and in "default" what the `share` setting opens.
        """
        if share is None and self._scope(space).space != DEFAULT_SPACE:
            return ALL_KINDS
        return parse_share(self.settings.share if share is None else share)

    def showing(self, kinds: frozenset[SharedKind]) -> "Memory":
        """This memory without the other kinds of conversation, and without what was made from them."""
        return self if kinds == ALL_KINDS else _SharedMemory(self, kinds)

    def hides_conversations(self, space: str | None = None) -> bool:
        return self._store.hidden.any_conversation(self._space_id(space))

    def vault(self, space: str | None = None, *, folder: str | os.PathLike[str] | None = None) -> "Vault":
        """A space's notes, or those in any folder."""
        from quoth.notes.vault import Vault

        return Vault(self._scope(space), None if folder is None else Path(folder))

    def graph(self, space: str | None = None, *, folder: str | os.PathLike[str] | None = None) -> "Graph":
        """The links between those notes."""
        from quoth.notes.graph import Graph

        return Graph(self._scope(space), self.vault(space, folder=folder), lambda: self._recall)

    def review(self, space: str | None = None) -> "Review":
        """The queue of proposals, for the owner."""
        from quoth.derived.review import Review

        return Review(self._scope(space), self.vault(space))

    def tasks(self, space: str | None = None) -> "Tasks":
        from quoth.derived.review import Tasks

        return Tasks(self._scope(space))

    def summaries(self, space: str | None = None) -> "Summaries":
        from quoth.derived.summaries import Summaries

        return Summaries(self._scope(space))

    def insights(self, space: str | None = None) -> "Insights":
        from quoth.derived.insights import Insights

        return Insights(self._scope(space), self.review(space))

    def curator(self, space: str | None = None) -> "Curator":
        from quoth.derived.curator import Curator

        return Curator(self._scope(space), self.vault(space), self.review(space))

    def forgetting(self, space: str | None = None) -> "Forgetting":
        """Erasing for good, for the owner."""
        from quoth.admin.forget import Forgetting

        return Forgetting(self._scope(space), lambda: self._recall, self._scrubber)

    def browser(self, space: str | None = None) -> "Browser":
        """Windows on a space's conversations, and its activity, for the site."""
        from quoth.chats.reading import Browser

        return Browser(self._scope(space))

    def capture(self, space: str | None = None) -> "Capture":
        """Live transcripts of coding agents, and what the owner excluded."""
        from quoth.ingest.capture import Capture

        return Capture(self._scope(space))

    @cached_property
    def imports(self) -> "Imports":
        from quoth.ingest.imports import Imports

        return Imports(self._store, self.settings, self.home, self.indexes.catch_up)

    @cached_property
    def conversations(self) -> "Conversations":
        from quoth.chats.conversations import Conversations

        return Conversations(self._store, self.settings)

    @cached_property
    def sessions(self) -> "Sessions":
        from quoth.chats.sessions import Sessions

        return Sessions(self._store, self.settings)

    @cached_property
    def people(self) -> "People":
        from quoth.chats.people import People

        return People(self._store, self.settings)

    @cached_property
    def tokens(self) -> "Tokens":
        from quoth.admin.tokens import Tokens

        return Tokens(self._store, self.settings)

    @cached_property
    def indexes(self) -> "Indexes":
        from quoth.derived.indexes import Indexes

        return Indexes(self._store, self._recall, self._follower, self.sessions, self.graph)

    @cached_property
    def copies(self) -> "Copies":
        """Backups, the full export, and moving to another database."""
        from quoth.admin.backup import Copies

        return Copies(self._store, self.settings, self.home, lambda: Memory(self.home), _finish_forget_in)

    def ping(self) -> None:
        """Raise at once if the database cannot be read."""
        self._store.ping()

    def close(self) -> None:
        """Embed the last recorded turns and scrub what was retracted, as the program's end would, then let go."""
        for part in ("_follower", "_scrubber", "_recall"):
            if part in vars(self):
                vars(self)[part].close()
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @cached_property
    def _recall(self) -> "SearchEngine":
        from quoth.search import SearchEngine

        return SearchEngine(self._store, self.home / "index", self.settings)

    @cached_property
    def _follower(self) -> "BackgroundEmbedder":
        from quoth.search.follower import BackgroundEmbedder

        return BackgroundEmbedder(self._store, self._recall)

    @cached_property
    def _scrubber(self) -> "Scrubber":
        from quoth.admin.forget.runner import Scrubber

        return Scrubber(self._store, self.home, lambda: self._recall)

    def _scope(self, space: str | None) -> SpaceScope:
        name = checked_space(self.settings.space if space is None else space)
        return SpaceScope(self._store, self.settings, self.home, name, self._erasing)

    def _erasing(self, scope: SpaceScope, batched: bool) -> AbstractContextManager[Erase]:
        return self._forgetter(scope).unattended(batched)

    def _forgetter(self, scope: SpaceScope) -> "ForgetRunner":
        from quoth.admin.forget.runner import ForgetRunner

        return ForgetRunner(scope, self._scrubber)

    def _finish_forgetting(self) -> None:
        if os.path.lexists(self.home / FORGET_JOURNAL):
            self._forgetter(self._scope(None)).finish_quietly()

    def _scrub(self) -> None:
        """Do the scrubbing that a killed process left, or that other workers' erasures call for."""
        if unscrubbed(self.home):
            self._scrubber.scrub_quietly()
        if self._owes_sweep():
            self._recall.sweep()

    def _owes_sweep(self) -> bool:
        if self._store.is_shared and os.path.lexists(self.home / "index"):
            with suppress(StoreError):
                return not self._store.awaits_migration() and bool(self._recall.unwiped())
        return False

    def _space_id(self, space: str | None) -> int:
        return self._store.spaces.find(self.settings.space if space is None else space)


class _SharedMemory(Memory):
    """Builds its topics on a narrowed record. The indexes, and erasing, stay those of the whole memory."""

    def __init__(self, whole: Memory, kinds: frozenset[SharedKind]) -> None:
        self._whole = whole
        self.home, self.settings, self._store = whole.home, whole.settings, whole._store.showing(kinds)

    @cached_property
    def _recall(self) -> "SearchEngine":
        return self._whole._recall

    @cached_property
    def _follower(self) -> "BackgroundEmbedder":
        return self._whole._follower

    @cached_property
    def _scrubber(self) -> "Scrubber":
        return self._whole._scrubber

    def _scope(self, space: str | None) -> SpaceScope:
        return self._whole._scope(space)._replace(store=self._store)


def space_names(home: str | os.PathLike[str] | None) -> list[str]:
    """A look at a home that upgrades and finishes nothing, and does not wait for a database that is down."""
    folder = _located(home)
    with closing(Store(folder, Settings.load(folder).database_url, read_only=True)) as store:
        store.ping()
        return list(store.spaces.all())


def _finish_forget_in(scope: SpaceScope) -> None:
    """Finish what a forget left undone in another home: a backup's working copy."""
    from quoth.admin.forget.runner import ForgetRunner, Scrubber
    from quoth.search import SearchEngine

    with closing(SearchEngine(scope.store, scope.home / "index", scope.settings)) as recall:
        ForgetRunner(scope, Scrubber(scope.store, scope.home, lambda: recall)).finish_quietly()


def _located(home: str | os.PathLike[str] | None) -> Path:
    return (default_home() if home is None else expanded(home)).absolute()
