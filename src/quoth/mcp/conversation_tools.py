"""Searching, reading and recording."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from quoth.context.found import found_for_model, opened_for_model
from quoth.context.markup import cut_for_model, element, line_for_model
from quoth.mcp.kit import CHANGES, READS, Budget, Toolkit, needed, tool
from quoth.model.insights import MessageLabel
from quoth.model.stream import Kind, Role

_PAGE = 200


class ConversationTools(Toolkit):
    @tool(READS)
    def memory_search(
        self,
        query: str,
        author: str | None = None,
        conversation: str | None = None,
        project: str | None = None,
        source: str | None = None,
        role: Role | None = None,
        kind: Kind | None = None,
        label: MessageLabel | None = None,
        since: Annotated[str | None, Field(description="ISO date, or a phrase such as last week")] = None,
        before: str | None = None,
        limit: Annotated[int, Field(ge=1, le=100)] = 10,
        budget: Budget = 1000,
    ) -> str:
        """Find who said what, and when, in coding sessions and any shared chats, mail and meetings; and in notes.
        Ask in plain words, with any names and dates. "Quoted phrases" match exactly. Cite the refs."""
        agent = self.agent()
        hits = agent.search(
            query,
            limit=limit,
            author=author or None,
            conversation=conversation or None,
            project=project or None,
            source=source or None,
            role=role,
            kind=kind,
            label=label,
            since=self._time(since),
            before=self._time(before),
        )
        return found_for_model(hits, agent.zone, budget)

    @tool(READS)
    def memory_read(
        self,
        ref: str,
        around: Annotated[int | None, Field(ge=0, le=50, description="Messages on each side")] = None,
        after: str | None = None,
        start: Annotated[int, Field(ge=0)] = 0,
        budget: Budget = 2000,
    ) -> str:
        """Open a ref: a message among its neighbours, a session, a conversation, a note or a hand-off.
        A cut answer gives the `after` or `start` for the rest."""
        agent = self.agent()
        return opened_for_model(
            agent.read(ref, around=around, after=after or None, limit=_PAGE), agent.zone, budget, start
        )

    @tool(CHANGES)
    def memory_record(
        self,
        conversation: Annotated[str, Field(description="Any stable id")],
        text: str,
        role: Role | None = None,
        author_id: str | None = None,
        author_name: str | None = None,
        answer: Annotated[str | None, Field(description="The assistant's reply")] = None,
        id: Annotated[str | None, Field(description="Makes it safe to repeat; new text is an edit")] = None,
        time: Annotated[str | None, Field(description="ISO; default now")] = None,
        reply_to: str | None = None,
        project: str | None = None,
        room: str | None = None,
    ) -> str:
        """Store one turn, or one exchange, word for word. Not needed where Quoth's hooks capture the transcript."""
        agent = self.agent()
        done = agent.record(
            conversation,
            text,
            role=role,
            author_id=author_id,
            author_name=author_name,
            answer=answer,
            id=id,
            time=time,
            reply_to=reply_to,
            project=project,
            room=room,
        )
        if done.added or done.edited:
            self.catch_up(agent.space)
        counts = element("recorded", refs=" ".join(done.refs), added=done.added, edited=done.edited, known=done.known)
        return "\n".join([counts, *(line_for_model(warning, 300) for warning in done.warnings)])

    @tool(CHANGES)
    def member_note(
        self,
        action: Literal["read", "append", "replace", "delete"],
        member: Annotated[str, Field(description="Their id in the chat, never a name")],
        text: str | None = None,
        budget: Budget = 1000,
    ) -> str:
        """Your note on a chat member. Write when they tell of something lasting (a need, a taste, a plan) or ask you
        to. Only observations that could be shown to them, never who they are. Delete it when they ask."""
        members, who = self.agent().members, line_for_model(member)
        if action == "delete":
            return f"Deleted the note on {who}." if members.delete_note(member) else f"There is no note on {who}."
        if action != "read":
            members.write_note(member, needed(action, "text", text), append=action == "append")
            return f"Saved the note on {who}."
        if (note := members.note(member)) is None:
            return f"There is no note on {who}."
        return (
            cut_for_model(note, 4 * budget, lambda shown: element("note", shown, member=member)) or "Raise the budget."
        )

    def _time(self, phrase: str | None) -> datetime | None:
        from quoth.recall.dates import parse_bound

        return parse_bound(phrase, datetime.now(self.agent().zone)) if phrase else None
