"""`Memory` wires the parts and offers them by topic. Each part loads when it is first used."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from quoth.core.errors import InvalidInput
from quoth.core.files import expanded
from quoth.core.names import DEFAULT_SPACE, checked_space
from quoth.core.settings import Settings, default_home
from quoth.core.sharing import ALL_KINDS, SharedKind, parse_share
from quoth.core.turns import Kind, Role
from quoth.services.home import HomeServices
from quoth.services.space import SpaceServices
from quoth.store import Store
from quoth.store.scope import SpaceScope

if TYPE_CHECKING:
    from quoth.admin.backup import Copies
    from quoth.admin.forget import Forgetting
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
    from quoth.derived.review import Tasks
    from quoth.derived.summaries import Summaries
    from quoth.ingest.capture import Capture
    from quoth.ingest.imports import Imports
    from quoth.notes.graph import Graph
    from quoth.notes.vault import Vault
    from quoth.services.erasing import OwnerReview


class Memory:
    """One home. Threads may share it. Opening it creates and loads nothing, but finishes a forget that was cut short.

    Wherever `space` is None, the `space` setting applies, which is "default" unless changed.
    """

    def __init__(self, home: str | os.PathLike[str] | None = None, *, scrub: bool = True) -> None:
        self.home = _located(home)
        if self.home.exists() and not self.home.is_dir():
            raise InvalidInput(f"The home {self.home} is a file. Name a folder.")
        self._services = HomeServices(self.home)
        self._store = self._services.store
        self._services.finish_forget()
        if scrub:
            self._services.scrub()

    @property
    def settings(self) -> Settings:
        """The settings in force. A feature keeps those with which it was first used."""
        return self._services.settings

    @settings.setter
    def settings(self, settings: Settings) -> None:
        self._services.settings = settings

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
        return self._space(space).search(
            query,
            limit=limit,
            now=now,
            explain=explain,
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
        return self._space(space).read(ref, around, after, limit)

    def caption(self, ref: str, text: str, *, transcript: bool = False, space: str | None = None) -> "Message":
        """Give an attachment a caption, or a transcript of what is said in it, which a search then finds."""
        from quoth.ingest.captions import add_caption

        return add_caption(self._store, self._space_id(space), ref, text, transcript)

    def export(self, *, space: str | None = None) -> Iterator[dict[str, Any]]:
        """Native records of one space, or of all spaces. The last one carries the markers of forgotten messages."""
        spaces = self._store.spaces.all() if space is None else {space: self._space_id(space)}
        yield from self._store.exporter.with_markers(spaces)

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
            return check.repair(self._store, self._services.engine, self.settings, self.home, space, progress)
        return check.survey(self.home, self.settings, space, progress)

    def agent(self, space: str | None = None, *, name: str = "agent") -> "AgentMemory":
        """The narrow interface for an agent or a bot, bound to one space. `name` is recorded with what it files."""
        from quoth.agent import AgentMemory

        return AgentMemory(self._space(space), name)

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
        return self._space(space).vault(None if folder is None else Path(folder))

    def graph(self, space: str | None = None, *, folder: str | os.PathLike[str] | None = None) -> "Graph":
        """The links between those notes."""
        return self._space(space).graph(None if folder is None else Path(folder))

    def review(self, space: str | None = None) -> "OwnerReview":
        """The queue of proposals, for the owner."""
        return self._space(space).review()

    def tasks(self, space: str | None = None) -> "Tasks":
        from quoth.derived.review import Tasks

        return Tasks(self._scope(space))

    def summaries(self, space: str | None = None) -> "Summaries":
        from quoth.derived.summaries import Summaries

        return Summaries(self._scope(space))

    def insights(self, space: str | None = None) -> "Insights":
        return self._space(space).insights()

    def curator(self, space: str | None = None) -> "Curator":
        return self._space(space).curator()

    def forgetting(self, space: str | None = None) -> "Forgetting":
        """Erasing for good, for the owner."""
        from quoth.admin.forget import Forgetting

        return Forgetting(self._scope(space), lambda: self._services.engine, self._services.scrubber)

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

        return Indexes(self._scope(None), self._services.engine, self._services.embedder)

    @cached_property
    def copies(self) -> "Copies":
        """Backups, the full export, and moving to another database."""
        from quoth.admin.backup import Copies

        return Copies(self._store, self.settings, self.home)

    def owes_scrub(self) -> bool:
        """Whether erased bytes may still be in the home, which opening it with `scrub` would wipe."""
        return self._services.owes_scrub()

    def ping(self) -> None:
        """Raise at once if the database cannot be read."""
        self._store.ping()

    def close(self) -> None:
        """Embed the last recorded turns and scrub what was retracted, as the program's end would, then let go."""
        self._services.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _scope(self, space: str | None) -> SpaceScope:
        name = checked_space(self.settings.space if space is None else space)
        return SpaceScope(self._store, self.settings, self.home, name)

    def _space(self, space: str | None) -> SpaceServices:
        return SpaceServices(self._services, self._scope(space))

    def _space_id(self, space: str | None) -> int:
        return self._store.spaces.find(self.settings.space if space is None else space)


class _SharedMemory(Memory):
    """Builds its features on a narrowed record. The indexes, and erasing, stay those of the whole memory."""

    def __init__(self, whole: Memory, kinds: frozenset[SharedKind]) -> None:
        from quoth.derived.kinds import derived_tables

        self.home, self._services, self._store = (
            whole.home,
            whole._services,
            whole._store.showing(kinds, derived_tables()),
        )


def space_names(home: str | os.PathLike[str] | None) -> list[str]:
    """A look at a home that upgrades and finishes nothing, and does not wait for a database that is down."""
    folder = _located(home)
    with closing(Store(folder, Settings.load(folder).database_url, read_only=True)) as store:
        store.ping()
        return list(store.spaces.all())


def _located(home: str | os.PathLike[str] | None) -> Path:
    return (default_home() if home is None else expanded(home)).absolute()
