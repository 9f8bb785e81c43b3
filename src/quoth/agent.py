"""The narrow interface that MCP, hooks and bots get. Nothing here leaves its space."""

from collections.abc import Iterable, Mapping, Sized
from datetime import datetime, tzinfo
from functools import cached_property
from typing import TYPE_CHECKING, Any

from quoth.core.errors import Ambiguous, InvalidInput, NotFound, Unreadable
from quoth.core.turns import Kind, Role
from quoth.services.space import SpaceServices

if TYPE_CHECKING:
    from quoth.core.groups import Attachment, Id, Quoted, Recorded
    from quoth.core.hits import Hits
    from quoth.core.insights import Claim, Fate, MessageLabel, NoteEdit
    from quoth.core.records import Reading
    from quoth.derived.profile import Handoffs
    from quoth.notes.graph import AgentGraph
    from quoth.notes.vault import AgentNotes
    from quoth.services.erasing import AgentMembers, AgentProfile

_MOST_PROPOSALS = 100


class AgentMemory:
    """One space, as an agent or a bot may use it. Threads may share it."""

    def __init__(self, services: SpaceServices, name: str) -> None:
        self._services = services
        self._scope = services.scope
        self._name = name

    @property
    def space(self) -> str:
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
        label: "MessageLabel | None" = None,
        since: datetime | None = None,
        before: datetime | None = None,
    ) -> "Hits":
        """The messages that best answer a question. `now` anchors phrases such as "last week"."""
        return self._services.search(
            query,
            limit=limit,
            now=now,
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
        self, ref: str, *, around: int | None = None, after: str | None = None, limit: int | None = None
    ) -> "Reading":
        """A message among its neighbours, a session or a conversation. `after` and `limit` page the last two."""
        return self._services.read(ref, around, after, limit)

    def record(
        self,
        conversation: "Id",
        text: str | None = "",
        *,
        role: Role | None = None,
        author_id: "Id | None" = None,
        author_name: str | None = None,
        id: "Id | None" = None,
        time: datetime | str | float | None = None,
        kind: Kind = "message",
        reply_to: "Id | None" = None,
        quoted: "Quoted | None" = None,
        thread: "Id | None" = None,
        edited: datetime | bool = False,
        attachments: "Iterable[Attachment]" = (),
        answer: str | None = None,
        title: str | None = None,
        project: str | None = None,
        room: str | None = None,
        meta: Mapping[str, Any] | None = None,
    ) -> "Recorded":
        """Store a turn at the end of a conversation; with `answer`, the assistant's reply after it.

        `role` is "human" if there is an author, else "user". With an `id` the call is safe to repeat, and new text is
        an edit. Going back to an earlier wording needs `edited`, or it is taken for a late second delivery.
        The turn is found by its words at once, and by meaning once a background thread has embedded it.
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
        recorded = record(self._scope, self._name, conversation, said)
        self._services.home.embedder.note(self.space, len(recorded.refs))
        return recorded

    def retract(
        self, conversation: "Id | None" = None, id: "Id | None" = None, *, author_id: "Id | None" = None
    ) -> int:
        """Erase one recorded turn, or all of an author's in one conversation or in the space. Counts the records."""
        from quoth.admin.forget.retraction import retract

        return retract(self._scope, self._services.home.forget_runner(self._scope), conversation, id, author_id)

    def context(
        self,
        conversation: "Id",
        query: str | None = None,
        *,
        caller: "Id | None" = None,
        budget: int = 2000,
        also: "Iterable[Id]" = (),
        direct: bool | None = None,
    ) -> str:
        """What a model needs to answer `caller`, in at most `budget` tokens, escaped and masked.

        `also` names other conversations to search for `query`. `direct` says whether the platform calls this a chat
        with one person. A chat that ever had two is a group, whatever it says.
        """
        from quoth.chats.context import ContextBuilder

        if query:
            self._services.home.embedder.prepare(self.space)
        builder = ContextBuilder(self._scope, conversation, caller, budget, also, direct)
        portrait = self.profile.read(evidence=False) if builder.is_owners_direct_chat else None
        return builder.build(self._services.home.engine, query, portrait)

    def propose(self, *proposals: "Claim | NoteEdit") -> "list[Fate]":
        """Put insights and changes to notes in the owner's queue. Tells what became of each. None is ever applied."""
        from quoth.core.insights import Claim

        if len(proposals) > _MOST_PROPOSALS:
            raise InvalidInput(f"Hand in up to {_MOST_PROPOSALS} proposals at a time. None of these was queued.")
        insights = self._services.insights()
        return [
            insights.hand_in(each, by=self._name) if isinstance(each, Claim) else self._propose_edit(each)
            for each in proposals
        ]

    def _propose_edit(self, edit: "NoteEdit") -> "Fate":
        from quoth.core.insights import Fate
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

    def check_attachment(self, name: str | None, type: str | None = None, size: int | None = None) -> "Attachment":
        """Before a download: whether the file is `usable`, going by what the platform declares."""
        from quoth.core.groups import Attachment
        from quoth.ingest.attachments import check_attachment

        return check_attachment(Attachment(name, type, size), self._scope.settings)

    def check_download(self, attachment: "Attachment", content: Sized | int | None) -> "Attachment":
        """After a download: the same check on the bytes that came, or on their number. None means that it failed."""
        from quoth.ingest.attachments import check_download

        return check_download(attachment, content, self._scope.settings)

    @cached_property
    def members(self) -> "AgentMembers":
        from quoth.services.erasing import AgentMembers

        return AgentMembers(self._scope, self._services.home)

    @cached_property
    def profile(self) -> "AgentProfile":
        from quoth.services.erasing import AgentProfile

        return AgentProfile(self._scope, self._name, self._services.home)

    @cached_property
    def handoffs(self) -> "Handoffs":
        from quoth.derived.profile import Handoffs

        return Handoffs(self._scope, self._name)

    @cached_property
    def notes(self) -> "AgentNotes":
        return self._services.vault().for_agent(self._name)

    @cached_property
    def graph(self) -> "AgentGraph":
        return self._services.graph().for_agent()
