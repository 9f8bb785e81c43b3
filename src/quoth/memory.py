"""`Memory` is the library's entry point, and offers the features by topic. Each part loads when it is first used."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from quoth.core.errors import InvalidInput
from quoth.core.files import expanded
from quoth.core.hints import LazyModule
from quoth.core.names import DEFAULT_SPACE, checked_space
from quoth.core.records import Message, Progress, Reading, ResumeCommand, View
from quoth.core.settings import Settings, default_home
from quoth.core.sharing import ALL_KINDS, SharedKind, parse_share
from quoth.core.turns import Kind, Role
from quoth.services.home import HomeServices
from quoth.services.space import SpaceServices
from quoth.store import Store
from quoth.store.scope import SpaceScope

if TYPE_CHECKING:
    import quoth.admin.backup
    import quoth.admin.forget
    import quoth.admin.tokens
    import quoth.agent
    import quoth.chats.browsing
    import quoth.chats.conversations
    import quoth.chats.latest
    import quoth.chats.live_conversations
    import quoth.chats.people
    import quoth.chats.reminders
    import quoth.chats.sessions
    import quoth.core.admin
    import quoth.core.hits
    import quoth.core.insights
    import quoth.core.users
    import quoth.derived.curator
    import quoth.derived.indexes
    import quoth.derived.insights
    import quoth.derived.review
    import quoth.derived.summaries
    import quoth.ingest.capture
    import quoth.ingest.imports
    import quoth.notes.graph
    import quoth.notes.vault
    import quoth.services.erasing
    import quoth.user
else:
    quoth = LazyModule("quoth")


class Memory:
    """The memory in one home. Threads may share it, and processes may share a home.

    Opening it creates and loads nothing, but finishes a forget that was cut short. Use it in a `with` block, or call
    `close`.

    Args:
        home: The folder that holds it. By default `QUOTH_HOME`, or else the platform's data folder.

    Raises:
        InvalidInput: The home is a file, or a setting cannot be used.
    """

    def __init__(self, home: str | os.PathLike[str] | None = None, *, _scrub: bool = True) -> None:
        self.home = _located(home)
        if self.home.exists() and not self.home.is_dir():
            raise InvalidInput(f"The home {self.home} is a file. Name a folder.")
        self._services = HomeServices(self.home)
        self._store = self._services.store
        self._services.finish_forget()
        if _scrub:  # Hooks leave it to their background job.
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
        label: "quoth.core.insights.MessageLabel | None" = None,
        since: datetime | None = None,
        before: datetime | None = None,
        sort: "quoth.core.hits.Sort" = "relevance",
        explain: bool = False,
    ) -> "quoth.core.hits.Hits":
        """Find the messages that best answer a question.

        Args:
            query: A question or some words. Words in double quotes must appear as they are, and dates in it are
                understood.
            space: The space. By default the `space` setting.
            limit: The most hits to return.
            now: An aware time against which phrases such as "last week" are read. By default the present.
            author: Only messages by this person or sender. One who has not spoken gives no hits, and a notice.
            conversation: Only this conversation, by ref, source id or title.
            project: Only the conversations of this project.
            source: Only the conversations from this source, such as `whatsapp`.
            role: Only this role: `user`, `assistant` or `human`.
            kind: Only this kind: `message`, `system`, `attachment` or `tool`.
            label: Only messages that insights labelled `milestone`, `problem` or `feeling`.
            since: Only messages from this time on. A naive time is in the user's zone.
            before: Only messages before this time.
            sort: The order of the hits: by `relevance`, or the same hits with the `newest` or the `oldest` first.
            explain: Whether to give each hit an `explanation`: each signal's part in its score.

        Returns:
            A list of `Hit`, the best first. It `has_more` if `limit` cut it. Its `notices` has remarks about the
            search, its `notes` the matching notes if there is no filter but `project`, and its `sessions` those of a
            period that the query names without a topic. For "what do I know about Ana", its `person` is her
            `PersonPage`, and the hits are by her or about her. A note that `answers` is to be read before the hits.

        Raises:
            InvalidInput: The query is too long, `limit` is below 1, `now` is naive, or a role, kind, label or
                sort is unknown.
            NotFound: `conversation` names none that the space has.
            Ambiguous: A filter's name matches several.
        """
        from quoth.core.hits import SearchFilters

        filters = SearchFilters(author, conversation, project, source, role, kind, label, since, before)
        return self._space(space).search(query, filters, limit, now, sort, explain)

    def read(
        self,
        ref: str,
        *,
        space: str | None = None,
        around: int | None = None,
        after: str | None = None,
        limit: int | None = None,
        view: View | None = None,
        project: "quoth.chats.latest.ProjectName | None" = None,
    ) -> Reading:
        """Open a message among its neighbours, a session, a conversation, a note, a hand-off or a proposal.

        Args:
            ref: Its ref. A conversation can also be named by its source id or title, and a note by its title.
                `last` is the latest session in which no agent is at work.
            space: The space. By default the `space` setting.
            around: How many messages to give on each side of a message. By default 3, or its exchange in an AI
                transcript.
            after: Continue a session or a conversation after this message: pass the `more` of the last reading.
            limit: The most messages to give of a session or a conversation.
            view: Give only part of a session or a conversation: its `outline` (each of the user's turns with the last
                reply to it), its `end` (the last three of those, and any calls after them), or its `speech` (no tool
                calls or system records). A message's ref then stands for its session.
            project: Whose session `last` is: a project's name, or the `Path` of a working folder. If a folder's project
                has none, it is the latest of all, with a `notice`.

        Returns:
            What was opened.

        Raises:
            NotFound: Nothing in the space has that ref or name, or it is in the trash.
            Ambiguous: The name matches several things.
            InvalidInput: `around` is negative, `limit` is below 1, or the view is unknown.
        """
        from quoth.chats.reading import ReadRequest

        return self._space(space).read(ref, ReadRequest(around, after, limit, view, project))

    def resume_command(
        self, ref: str, *, space: str | None = None, project: "quoth.chats.latest.ProjectName | None" = None
    ) -> ResumeCommand:
        """Give the command with which a coding agent's own program reopens a conversation. Nothing is run.

        Args:
            ref: The ref of the conversation or of a session or a message in it, its source id or title, or `last`.
            space: The space. By default the `space` setting.
            project: Whose session `last` is, as for `read`.

        Returns:
            The command, with what to know before running it.

        Raises:
            NotFound: Nothing in the space has that ref or name, or it is in the trash.
            Ambiguous: The name matches several conversations.
            InvalidInput: The conversation is from another source, or has no id that its host would know.
        """
        from quoth.chats.resume import resume_command

        return resume_command(self._scope(space), ref, project)

    def caption(self, ref: str, text: str, *, transcript: bool = False, space: str | None = None) -> Message:
        """Give an attachment a caption or a transcript, which a search then finds. A second one edits the first.

        Args:
            ref: The attachment's ref.
            text: The caption or the transcript.
            transcript: Whether the text is what the sender says in it. Then the sender is its author.
            space: The space. By default the `space` setting.

        Returns:
            The message that now stands beside the attachment.

        Raises:
            NotFound: No record has that ref.
            InvalidInput: The record is no attachment, or the text is empty or too long.
        """
        from quoth.ingest.captions import add_caption

        return add_caption(self._store, self._space_id(space), ref, text, transcript)

    def export(self, *, space: str | None = None) -> Iterator[dict[str, Any]]:
        """Export the messages as native records, which an import reads back.

        Args:
            space: The space to export. By default every space.

        Yields:
            One dictionary for each record. The last also carries the markers of forgotten messages.
        """
        spaces = self._store.spaces.all() if space is None else {space: self._space_id(space)}
        yield from self._store.exporter.with_markers(spaces)

    def check(
        self,
        *,
        space: str | None = None,
        repair: bool = False,
        progress: Callable[[Progress], object] = lambda _: None,
    ) -> "quoth.core.admin.CheckReport":
        """Compare the record with the indexes, the vault and the member notes.

        Args:
            space: The space to check. By default every space.
            repair: Whether to mend what can be mended. Without it, nothing is written.
            progress: A function that is called with a `Progress` as the work goes on.

        Returns:
            The differences, and what was repaired.
        """
        from quoth.admin import check

        if repair:
            return check.repair(self._store, self._services.engine, self.settings, self.home, space, progress)
        return check.survey(self.home, self.settings, space, progress)

    def agent(self, space: str | int | None = None, *, name: str = "agent") -> "quoth.agent.AgentMemory":
        """Get the narrow interface for an agent or a bot, which cannot leave one space.

        Args:
            space: The space, which may be a whole number such as a group's id. By default the `space` setting.
            name: The agent's name, which is recorded with what it stores.

        Returns:
            The agent's view of the space.

        Raises:
            InvalidInput: That cannot be the name of a space.
        """
        from quoth.agent import AgentMemory

        named: Any = str(space) if type(space) is int else space
        try:
            return AgentMemory(self._space(named), name)
        except InvalidInput as error:
            raise InvalidInput(f"{error} For an end user, whose id can be any text, call `memory.user`.") from None

    def user(self, id: "quoth.core.users.UserId", *, name: str = "agent") -> "quoth.user.UserMemory":
        """Get the interface for one end user of an app, whose threads are apart from every other user's.

        Args:
            id: Any text, number or UUID. Case and punctuation count, and a number is the same as its digits.
            name: The agent's name, which is recorded with what it stores.

        Returns:
            The user's memory. Nothing is created until something is stored.

        Raises:
            InvalidInput: The id is missing or blank, or of another type.
        """
        from quoth.core.users import user_space, user_text
        from quoth.user import UserMemory

        return UserMemory(self._space(user_space(id)), name, user_text(id))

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
        """Whether the space has conversations that this view of the memory leaves out."""
        return self._store.hidden.any_conversation(self._space_id(space))

    def vault(
        self, space: str | None = None, *, folder: str | os.PathLike[str] | None = None
    ) -> "quoth.notes.vault.Vault":
        """Open a space's notes, or those in any folder.

        Args:
            space: The space. By default the `space` setting.
            folder: A folder of Markdown notes to use in place of the space's own.

        Returns:
            The vault.
        """
        return self._space(space).vault(None if folder is None else Path(folder))

    def graph(
        self, space: str | None = None, *, folder: str | os.PathLike[str] | None = None
    ) -> "quoth.notes.graph.Graph":
        """Open the graph of links between a vault's notes.

        Args:
            space: The space. By default the `space` setting.
            folder: A folder of Markdown notes to use in place of the space's own.

        Returns:
            The graph.
        """
        return self._space(space).graph(None if folder is None else Path(folder))

    def review(self, space: str | None = None) -> "quoth.services.erasing.OwnerReview":
        """Open the queue in which the owner accepts or rejects proposals.

        Args:
            space: The space. By default the `space` setting.

        Returns:
            The space's review queue.
        """
        return self._space(space).review()

    def tasks(self, space: str | None = None) -> "quoth.derived.review.Tasks":
        """Open the tasks that were accepted from the review queue.

        Args:
            space: The space. By default the `space` setting.

        Returns:
            The space's tasks.
        """
        from quoth.derived.review import Tasks

        return Tasks(self._scope(space))

    def summaries(self, space: str | None = None) -> "quoth.derived.summaries.Summaries":
        """Get the summarizer, which divides sessions into topics and sums each up.

        Args:
            space: The space. By default the `space` setting.

        Returns:
            The space's summarizer.
        """
        from quoth.derived.summaries import Summaries

        return Summaries(self._scope(space))

    def insights(self, space: str | None = None) -> "quoth.derived.insights.Insights":
        """Get the finder of mentions, tasks, preferences, relationships and decisions.

        Args:
            space: The space. By default the `space` setting.

        Returns:
            The finder, which fills the space's review queue.
        """
        return self._space(space).insights()

    def curator(self, space: str | None = None) -> "quoth.derived.curator.Curator":
        """Get the curator, which tidies a space's notes or proposes how to.

        Args:
            space: The space. By default the `space` setting.

        Returns:
            The space's curator.
        """
        return self._space(space).curator()

    def forgetting(self, space: str | None = None) -> "quoth.admin.forget.Forgetting":
        """Get the means to erase messages for good, with all that was made from them.

        Args:
            space: The space. By default the `space` setting.

        Returns:
            An object that plans a forget in the space, and carries it out.
        """
        return self._space(space).forgetting()

    def browser(self, space: str | None = None) -> "quoth.chats.browsing.Browser":
        """Windows on a space's conversations, and its activity, for the site."""
        from quoth.chats.browsing import Browser

        return Browser(self._scope(space))

    def capture(self, space: str | None = None) -> "quoth.ingest.capture.Capture":
        """Live transcripts of coding agents, and what the owner excluded."""
        from quoth.ingest.capture import Capture

        return Capture(self._scope(space))

    def reminders(
        self, live: "quoth.chats.live_conversations.LiveConversation", space: str | None = None
    ) -> "quoth.chats.reminders.Reminders":
        """What a hook adds to the prompts of a running conversation."""
        return self._space(space).reminders(live)

    @cached_property
    def imports(self) -> "quoth.ingest.imports.Imports":
        """Imports of exported conversations."""
        from quoth.ingest.imports import Imports

        return Imports(self._store, self.settings, self.home, self.indexes.catch_up)

    @cached_property
    def conversations(self) -> "quoth.chats.conversations.Conversations":
        """The stored conversations, and the trash."""
        from quoth.chats.conversations import Conversations

        return Conversations(self._store, self.settings)

    @cached_property
    def sessions(self) -> "quoth.chats.sessions.Sessions":
        """The sessions of the stored conversations."""
        from quoth.chats.sessions import Sessions

        return Sessions(self._store, self.settings)

    @cached_property
    def people(self) -> "quoth.chats.people.People":
        """The people that the owner has confirmed, and the handles that link to them."""
        from quoth.chats.people import People

        return People(self._store, self.settings)

    @cached_property
    def tokens(self) -> "quoth.admin.tokens.Tokens":
        """Bearer tokens for the server."""
        from quoth.admin.tokens import Tokens

        return Tokens(self._store, self.settings)

    @cached_property
    def indexes(self) -> "quoth.derived.indexes.Indexes":
        """The indexes of words, vectors and notes."""
        from quoth.derived.indexes import Indexes

        return Indexes(self._scope(None), self._services.engine, self._services.embedder)

    @cached_property
    def copies(self) -> "quoth.admin.backup.Copies":
        """Backups, the full export, and moving to another database."""
        from quoth.admin.backup import Copies

        return Copies(self._store, self.settings, self.home)

    def owes_scrub(self) -> bool:
        """Whether erased bytes may still be in the home, which a hook leaves to its background job."""
        return self._services.owes_scrub()

    def ping(self) -> None:
        """Check at once that the database can be read.

        Raises:
            StoreError: It cannot.
        """
        self._store.ping()

    def close(self) -> None:
        """Embed the last recorded turns, wipe what was retracted, and close the connections.

        Leaving a `with` block calls this.
        """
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
