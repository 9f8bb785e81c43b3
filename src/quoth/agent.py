"""The narrow interface that MCP, hooks and bots get. Nothing here leaves its space."""

from collections.abc import Iterable, Mapping, Sequence, Sized
from datetime import datetime, tzinfo
from functools import cached_property
from typing import TYPE_CHECKING, Any

from quoth.core.errors import Ambiguous, InvalidInput, NotFound, Unreadable
from quoth.core.groups import Attachment, Id, Quoted, Recorded
from quoth.core.hints import LazyModule
from quoth.core.hits import Hits, SearchFilters, Sort
from quoth.core.insights import Claim, Fate, MessageLabel, NoteEdit
from quoth.core.lists import LimitedList
from quoth.core.records import Project, Reading, Session, View
from quoth.core.turns import Kind, Role
from quoth.services.space import SpaceServices

if TYPE_CHECKING:
    import quoth.chats.latest
    import quoth.core.notes
    import quoth.derived.profile
    import quoth.notes.graph
    import quoth.notes.vault
    import quoth.services.erasing
else:
    quoth = LazyModule("quoth")

_MOST_PROPOSALS = 100
# More hits and messages than a usual budget holds.
_RECALLED, _SHOWN = 20, 200


class AgentMemory:
    """One space, as an agent or a bot may use it. Get it from `Memory.agent`. Threads may share it.

    It can search, read, record, remember and propose. It cannot accept a proposal, create a person or leave its space.
    """

    def __init__(self, services: SpaceServices, name: str) -> None:
        self._services = services
        self._scope = services.scope
        self._name = name

    @property
    def space(self) -> str:
        """The name of the space."""
        return self._scope.space

    @property
    def zone(self) -> tzinfo:
        """The time zone in which times are shown."""
        return self._scope.settings.zone

    def search(
        self,
        query: str,
        *,
        limit: int = 10,
        now: datetime | None = None,
        author: str | None = None,
        conversation: str | None = None,
        project: str | None = None,
        source: str | None = None,
        role: Role | None = None,
        kind: Kind | None = None,
        label: MessageLabel | None = None,
        since: datetime | None = None,
        before: datetime | None = None,
        sort: Sort = "relevance",
    ) -> Hits:
        """Find the messages that best answer a question.

        Args:
            query: A question or some words. Words in double quotes must appear as they are, and dates in it are
                understood.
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
        filters = SearchFilters(author, conversation, project, source, role, kind, label, since, before)
        return self._services.search(query, filters, limit, now, sort)

    def read(
        self,
        ref: str,
        *,
        around: int | None = None,
        after: str | None = None,
        limit: int | None = None,
        view: View | None = None,
        project: "quoth.chats.latest.ProjectName | None" = None,
    ) -> Reading:
        """Open a message among its neighbours, a session, a conversation, a note, a hand-off or a proposal.

        Args:
            ref: Its ref. A conversation can also be named by its id or title, and a note by its title.
                `last` is the latest session in which no agent is at work.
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

        return self._services.read(ref, ReadRequest(around, after, limit, view, project))

    def recall(self, query: str, *, budget: int = 1000) -> str:
        """Search earlier conversations and notes for what was said on a subject, and when.

        Args:
            query: A question or some words, with any names and dates. Words in double quotes must match exactly.
            budget: The most tokens that the answer may have.

        Returns:
            The hits of `search` as text for a model, with stored markup escaped and secrets masked.

        Raises:
            InvalidInput: The query is too long, or the budget is under 50.
        """
        from quoth.render.results import found_for_model
        from quoth.render.user_context import recalled

        self._services.home.embedder.prepare(self.space)
        return recalled(lambda room: found_for_model(self.search(query, limit=_RECALLED), self.zone, room), budget)

    def show(self, ref: str, *, after: str | None = None, start: int = 0, budget: int = 2000) -> str:
        """Open a message among its neighbours, a conversation or a note, by the ref that a search gave.

        Args:
            ref: The ref.
            after: For the next page of a conversation: the ref that the last page named.
            start: For the rest of a long message or note: the number that the last answer named.
            budget: The most tokens that the answer may have.

        Returns:
            What `read` opens as text for a model, with stored markup escaped and secrets masked.

        Raises:
            NotFound: Nothing in the space has that ref.
            InvalidInput: `start` is outside the text, or the budget is under 50.
        """
        from quoth.derived.lookup import show_to_model
        from quoth.render.user_context import recalled

        reading = self.read(ref, after=after or None, limit=_SHOWN)
        return recalled(lambda room: show_to_model(reading, self.zone, room, start), budget)

    def sessions(
        self,
        *,
        project: str | None = None,
        file: str | None = None,
        commit: str | None = None,
        branch: str | None = None,
        since: datetime | None = None,
        before: datetime | None = None,
        limit: int | None = 20,
    ) -> LimitedList[Session]:
        """List sessions, each with what it did.

        Args:
            project: Only those of this project.
            file: Only those that changed this file, named by its whole path or its last parts.
            commit: Only those that made this commit, named by its hash or words of its subject.
            branch: Only those that were on this git branch.
            since: Only sessions that reach past this time.
            before: Only sessions that start before this time.
            limit: The most to return. None is no limit.

        Returns:
            The sessions, the most recent first. Asked by file, commit or branch, each has its `match` and `why`.
        """
        from quoth.chats.sessions import Sessions

        return Sessions(self._scope.store, self._scope.settings).list(
            space=self.space,
            project=project,
            file=file,
            commit=commit,
            branch=branch,
            since=since,
            before=before,
            limit=limit,
        )

    def projects(self) -> list[Project]:
        """List the projects that the space's conversations belong to.

        Returns:
            The projects, the most recently active first.
        """
        from quoth.chats.conversations import Conversations

        return Conversations(self._scope.store, self._scope.settings).projects(space=self.space)

    def record(
        self,
        conversation: Id,
        text: str | None = "",
        *,
        role: Role | None = None,
        author_id: Id | None = None,
        author_name: str | None = None,
        id: Id | None = None,
        time: datetime | str | float | None = None,
        kind: Kind = "message",
        reply_to: Id | None = None,
        quoted: Quoted | None = None,
        thread: Id | None = None,
        edited: datetime | bool = False,
        attachments: Iterable[Attachment] = (),
        answer: str | None = None,
        title: str | None = None,
        project: str | None = None,
        room: str | None = None,
        meta: Mapping[str, Any] | None = None,
    ) -> Recorded:
        """Store a turn at the end of a conversation.

        The turn is found by its words at once, and by its meaning once a background thread has embedded it. A `time`,
        `project`, `room` or `meta` that cannot be used gives a warning, and the turn is still stored.

        Args:
            conversation: The platform's id of the chat. A new id starts a conversation.
            text: The words, verbatim.
            role: `user`, `assistant` or `human`. By default `human` if there is an author, else `user`.
            author_id: The platform's stable id of the sender.
            author_name: The sender's display name.
            id: The platform's id of the turn. With it the call is safe to repeat, and new text is an edit.
            time: A datetime, ISO 8601 text or seconds since 1970. By default the present.
            kind: `message`, `system`, `attachment` or `tool`.
            reply_to: The id of the turn that this one answers.
            quoted: The message that it quotes, if the platform sent that along.
            thread: The id of the turn that opened its thread.
            edited: True, or when, if this is an edit. Going back to an earlier wording needs it, or the call is taken
                for a late second delivery.
            attachments: Its files, as `check_attachment` or `check_download` returned them.
            answer: The assistant's reply, which is stored after the turn.
            title: The conversation's title.
            project: The conversation's project.
            room: The topic of its session: one of the configured rooms.
            meta: JSON values to keep with the turn.

        Returns:
            The refs of the records, how many were new, and any warnings.

        Raises:
            InvalidInput: An id, the role or the kind cannot be used, the turn is too large, or the conversation cannot
                be recorded to.
        """
        from quoth.ingest.live import LiveTurn, record

        said = LiveTurn(
            text=text,
            role=role,
            kind=kind,
            id=id,
            author_id=author_id,
            author_name=author_name,
            time=time,
            reply_to=reply_to,
            quoted=quoted,
            thread=thread,
            edited=edited,
            attachments=attachments,
            answer=answer,
            title=title,
            project=project,
            room=room,
            meta=meta,
        )
        return self._noted(record(self._scope, self._name, conversation, said))

    def record_messages(self, conversation: Id, messages: Iterable[Any], *, title: str | None = None) -> Recorded:
        """Store messages in the shape of OpenAI's Chat Completions or Responses, or of Anthropic's Messages.

        Pass the whole history, its end or only what is new: what the conversation already has is not stored again.
        Words, tool calls, their outputs and the names of files are kept. Instructions and reasoning are not, nor
        anything that Quoth itself gave the model.

        Args:
            conversation: The id of the chat or thread. A new id starts one.
            messages: Dictionaries, or the SDKs' own objects. One with an `id` is known by that, and new text under it
                is an edit. The others are known by their words and their neighbours.
            title: The conversation's title.

        Returns:
            The refs of the records, how many were new, and a warning for parts of an unknown type.

        Raises:
            InvalidInput: A message has an unknown role, is malformed or is too large. Nothing was stored.
        """
        from quoth.chats.ids import optional_name
        from quoth.ingest.live_lists import record_list
        from quoth.ingest.model_messages import MessageReader

        reader = MessageReader()
        turns, title = reader.turns(messages), optional_name(title)
        return self._noted(record_list(self._scope, self._name, conversation, turns, title, reader.warnings))

    def _noted(self, recorded: Recorded) -> Recorded:
        self._services.home.embedder.note(self.space, recorded.added + recorded.edited)
        return recorded

    def retract(self, conversation: Id | None = None, id: Id | None = None, *, author_id: Id | None = None) -> int:
        """Erase for good one recorded turn, or all the turns of one author, with the assistant's replies to them.

        Args:
            conversation: The chat's id. Without it, an author's turns are erased in the whole space.
            id: The id of the turn to erase.
            author_id: The id of the author whose turns to erase.

        Returns:
            How many records were erased.

        Raises:
            InvalidInput: Both or neither of `id` and `author_id` are given, or `id` has no conversation.
            Busy: Another forget or a backup did not end in time.
        """
        from quoth.admin.forget.retraction import retract

        return retract(self._scope, self._services.home.forget_runner(self._scope), conversation, id, author_id)

    def context(
        self,
        conversation: Id,
        query: str | None = None,
        *,
        caller: Id | None = None,
        budget: int = 2000,
        also: Iterable[Id] = (),
        direct: bool | None = None,
    ) -> str:
        """Build what a model needs to answer in a chat: who is there, the recent turns, and earlier ones that matter.

        Args:
            conversation: The chat's id.
            query: What to search the earlier turns for, usually the message to answer.
            caller: The id of the member who is asking.
            budget: The most tokens that the text may have.
            also: Other conversations to search for `query`.
            direct: Whether the platform calls this a chat with one person. A chat that ever had two is a group,
                whatever this says.

        Returns:
            Text for a prompt, with stored markup escaped and secrets masked.

        Raises:
            InvalidInput: The budget is not a number of tokens, or the query is too long.
            NotFound: A conversation in `also` does not exist.
            Ambiguous: An id matches several imported conversations.
        """
        from quoth.chats.context import ContextBuilder
        from quoth.chats.ids import required_id

        if query:
            self._services.home.embedder.prepare(self.space)
        builder = ContextBuilder(
            self._scope, required_id(conversation, "The conversation"), caller, budget, also, direct
        )
        portrait = self.profile.read(evidence=False) if builder.is_owners_direct_chat else None
        return builder.build(self._services.home.engine, query, portrait)

    def propose(self, *proposals: Claim | NoteEdit) -> list[Fate]:
        """Put insights and changes to notes in the owner's review queue. None is applied.

        Args:
            *proposals: Up to 100 of them.

        Returns:
            What became of each, in the same order. One that fails a check is dropped, and raises nothing.

        Raises:
            InvalidInput: There are more than 100.
        """
        if len(proposals) > _MOST_PROPOSALS:
            raise InvalidInput(f"Hand in up to {_MOST_PROPOSALS} proposals at a time. None of these was queued.")
        insights = self._services.insights()
        return [
            insights.submit(each, by=self._name) if isinstance(each, Claim) else self._propose_edit(each)
            for each in proposals
        ]

    def file(
        self,
        conversation: str | None = None,
        *,
        project: str | None = None,
        page: str | None = None,
        operations: Sequence[Mapping[str, Any]] = (),
    ) -> "quoth.core.notes.FilingRound":
        """File conversations' knowledge as the curator does, with the agent in place of a model. All of it is queued.

        Call it without `page` for the instructions and the first unread page, and then with each page's answer.

        Args:
            conversation: The ref, source id or title of one conversation. By default, all that the agent may see.
            project: Only the conversations of this project.
            page: The id of the page that `operations` answer.
            operations: What the page holds, in the form that the instructions give. With none, it held nothing.

        Returns:
            What became of the operations, and the next page. That is the same one if an operation was faulty.

        Raises:
            InvalidInput: `page` is not the next unread page, or the operations are malformed.
            NotFound: There is no such conversation or project.
            Ambiguous: Several conversations have that name.
        """
        return self._services.curator().file(conversation, project, page, operations, by=self._name)

    def _propose_edit(self, edit: NoteEdit) -> Fate:
        from quoth.core.notes import Stale

        curator = self._services.curator()
        try:
            step = curator.propose(
                edit.operation,
                edit.notes,
                rationale=edit.why,
                by=self._name,
                text=edit.text,
                old=edit.old,
                title=edit.title,
                parts=edit.parts,
            )
        except (InvalidInput, NotFound, Ambiguous, Unreadable, Stale) as error:
            return Fate(outcome="dropped", reason="invalid", detail=str(error))
        if step.outcome in ("queued", "known"):
            return Fate(outcome=step.outcome, ref=step.proposal)
        return Fate(outcome="dropped", reason="invalid", detail=step.reason or "It changes nothing.")

    def check_attachment(
        self, name: str | None, type: str | None = None, size: int | None = None, *, limit: int | None = None
    ) -> Attachment:
        """Check before a download whether a file may be used, going by what the platform declares.

        Args:
            name: Its file name.
            type: Its media type.
            size: Its size in bytes.
            limit: The most bytes that the platform lets a bot download. It counts if `max_attachment_size` is higher.

        Returns:
            The attachment, to pass to `record`. Download it only if it is `usable`.
        """
        from quoth.ingest.attachments import check_attachment

        return check_attachment(Attachment(name, type, size), self._scope.settings, limit)

    def check_download(self, attachment: Attachment, content: Sized | int | None) -> Attachment:
        """Check after a download whether the file may be used, going by what came.

        Args:
            attachment: What `check_attachment` returned.
            content: The bytes that came, or their number. None means that the download failed.

        Returns:
            The attachment with its true size, or with its `problem`.
        """
        from quoth.ingest.attachments import check_download

        return check_download(attachment, content, self._scope.settings)

    @cached_property
    def members(self) -> "quoth.services.erasing.AgentMembers":
        """The members of the space's chats, and the notes on them."""
        from quoth.services.erasing import AgentMembers

        return AgentMembers(self._scope, self._services.home)

    @cached_property
    def profile(self) -> "quoth.services.erasing.AgentProfile":
        """The owner's preferences and profile fields."""
        from quoth.services.erasing import AgentProfile

        return AgentProfile(self._scope, self._name, self._services.home)

    @cached_property
    def handoffs(self) -> "quoth.derived.profile.Handoffs":
        """Where conversations left their work."""
        from quoth.derived.profile import Handoffs

        return Handoffs(self._scope, self._name)

    @cached_property
    def notes(self) -> "quoth.notes.vault.AgentNotes":
        """The space's notes, with the edits that an agent may make."""
        return self._services.vault().for_agent(self._name)

    @cached_property
    def graph(self) -> "quoth.notes.graph.AgentGraph":
        """The links between the space's notes."""
        return self._services.graph().for_agent()
