"""The tools for conversations, the profile and the vault. A tool's docstring is its description."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from quoth.core.errors import InvalidInput
from quoth.core.hits import Sort
from quoth.core.insights import MessageLabel
from quoth.core.notes import NeedsApproval
from quoth.core.profile import Category, Learned, Scope
from quoth.core.records import View
from quoth.core.turns import Kind, Role
from quoth.derived.lookup import show_to_model
from quoth.mcp.toolkit import ADDS, CHANGES, READS, Budget, Toolkit, required, tool
from quoth.render.graph import answer_text
from quoth.render.markup import cut_for_model, element, line_for_model
from quoth.render.profile import change_text, handoff_text, portrait_text
from quoth.render.results import found_for_model
from quoth.render.sessions import projects_for_model, sessions_for_model

_PAGE = 200
_LISTED = 30
_EDGES = "Note titles by applies_to, supersedes, conflicts_with, relatesTo, derivedFrom"
_TAGS = "Under type/ client/ project/ domain/ tool/ convention/. scope/project if not global"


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
        since: Annotated[str | None, Field(description="ISO date, or a phrase: last week")] = None,
        before: str | None = None,
        sort: Sort = "relevance",
        limit: Annotated[int, Field(ge=1, le=100)] = 20,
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
            sort=sort,
        )
        hits.prefer_notes_of(self.project(project))
        return found_for_model(hits, agent.zone, budget)

    @tool(READS)
    def memory_read(
        self,
        ref: Annotated[str, Field(description="Or last (the previous session), or last-handoff")],
        view: View | None = None,
        project: str | None = None,
        around: Annotated[int | None, Field(ge=0, le=50, description="Messages on each side")] = None,
        after: str | None = None,
        start: Annotated[int, Field(ge=0)] = 0,
        budget: Budget = 2000,
    ) -> str:
        """Open a ref: a message among its neighbours, a session, a conversation or a note.
        A session's `view` is its outline, how it ended, or its speech without tool calls."""
        agent = self.agent()
        if ref == "last-handoff":
            return _latest_handoff(self, project, budget)
        reading = agent.read(
            ref, around=around, after=after or None, limit=_PAGE, view=view, project=project or self.folder
        )
        return show_to_model(reading, agent.zone, budget, start)

    @tool(READS)
    def memory_list(
        self,
        what: Literal["sessions", "projects"] = "sessions",
        project: str | None = None,
        file: Annotated[str | None, Field(description="A path or its end")] = None,
        commit: str | None = None,
        branch: str | None = None,
        since: str | None = None,
        before: str | None = None,
        start: Annotated[int, Field(ge=0, le=100_000)] = 0,
        budget: Budget = 1500,
    ) -> str:
        """List projects, or the latest sessions: which changed a file, made a commit or were on a branch, and why."""
        agent = self.agent()
        if what == "projects":
            return projects_for_model(agent.projects(), agent.zone, budget, start, _PAGE)
        found = agent.sessions(
            project=project or None,
            file=file or None,
            commit=commit or None,
            branch=branch or None,
            since=self._time(since),
            before=self._time(before),
            limit=start + _LISTED + 1,
        )
        return sessions_for_model(found, agent.zone, budget, start, _LISTED)

    @tool(CHANGES)
    def memory_record(
        self,
        conversation: Annotated[str, Field(description="Any stable id")],
        text: str,
        role: Role | None = None,
        author_id: str | None = None,
        author_name: str | None = None,
        answer: Annotated[str | None, Field(description="The assistant's reply")] = None,
        id: Annotated[str | None, Field(description="Safe to repeat; new text edits")] = None,
        time: Annotated[str | None, Field(description="ISO; default now")] = None,
        reply_to: str | None = None,
        project: str | None = None,
        room: str | None = None,
    ) -> str:
        """Store a turn or an exchange, word for word. Not needed where hooks capture it."""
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
        """Your note on a chat member. Write lasting needs, tastes and plans that could be shown to them, never who
        they are. Delete it when they ask."""
        members, who = self.agent().members, line_for_model(member)
        if action == "delete":
            return f"Deleted the note on {who}." if members.delete_note(member) else f"There is no note on {who}."
        if action != "read":
            members.write_note(member, required(action, "text", text), append=action == "append")
            return f"Saved the note on {who}."
        return _member_note(self, member, budget)

    def _time(self, phrase: str | None) -> datetime | None:
        from quoth.search.dates import parse_bound

        return parse_bound(phrase, datetime.now(self.agent().zone)) if phrase else None


class ProfileTools(Toolkit):
    @tool(READS)
    def profile_read(self, member: str | None = None, budget: Budget = 2000) -> str:
        """The owner's profile and preferences, or your note on a chat `member`."""
        if member:
            return _member_note(self, member, budget)
        agent = self.agent()
        return portrait_text(agent.profile.read(), budget, agent.zone, self.project(None))

    @tool(CHANGES)
    def preference_change(
        self,
        action: Literal["add", "reinforce", "update", "contradict", "merge", "forget", "set_field"],
        key: Annotated[str, Field(description="Short and stable. Fields: given_name timezone locale role expertise")],
        value: Annotated[str | None, Field(description="The owner's words. Empty clears a field")] = None,
        category: Category | None = None,
        source: Annotated[Learned, Field(description="Stated, or only observed")] = "explicit",
        others: Annotated[list[str] | None, Field(description="Keys to merge into key")] = None,
        evidence: Annotated[list[str] | None, Field(description="Refs")] = None,
        scope: Annotated[Scope | None, Field(description="This repo only?")] = None,
    ) -> str:
        """Save or change a lasting preference as soon as the owner shows it, and tell them. `contradict` when they
        overrule one. No one-off orders, moods or secrets."""
        profile, refs, project = self.agent().profile, evidence or (), self.project(None)
        match action:
            case "set_field" if required(action, "value", value):
                return "Set {} to {}.".format(
                    *(line_for_model(part, 300) for part in profile.set_field(key, value or ""))
                )
            case "set_field":
                return f"Cleared {profile.clear_field(key)}."
            case "add":
                words, kind = required(action, "value", value), required(action, "category", category)
                change = profile.add(
                    key, words, category=kind, source=source, evidence=refs, project=project, scope=scope
                )
            case "update":
                words = required(action, "value", value)
                change = profile.update(
                    key, words, category=category, source=source, evidence=refs, project=project, scope=scope
                )
            case "reinforce":
                change = profile.reinforce(key, source=source, evidence=refs, project=project)
            case "contradict":
                change = profile.contradict(key, source=source, evidence=refs, project=project)
            case "merge":
                change = profile.merge(key, *required(action, "others", others), value=value or None)
            case "forget":
                change = profile.forget(key)
        return change_text(change)

    # A new hand-off only brings the last one up to date. Hosts refuse a destructive tool where nobody can be asked.
    @tool(ADDS)
    def handoff(
        self,
        action: Literal["write", "read"],
        settled: list[str] | None = None,
        unfinished: list[str] | None = None,
        unanswered: list[str] | None = None,
        discovered: list[str] | None = None,
        project: str | None = None,
        conversation: str | None = None,
        budget: Budget = 1000,
    ) -> str:
        """When work ends, write where it stands, in short statements. It supersedes the last one."""
        if action == "read":
            return _latest_handoff(self, project, budget)
        written = self.agent().handoffs.write(
            settled=settled or (),
            unfinished=unfinished or (),
            unanswered=unanswered or (),
            discovered=discovered or (),
            conversation=conversation or None,
            project=project if conversation else self.project(project),
        )
        return f"Saved the hand-off as {written.ref}."


class VaultTools(Toolkit):
    @tool(READS)
    def graph(
        self,
        ask: Literal["hubs", "query", "path", "explain", "tagged"],
        about: Annotated[str | None, Field(description="The topic, note or tag")] = None,
        to: Annotated[str | None, Field(description="The end of a path")] = None,
        dfs: bool = False,
        code: Annotated[bool, Field(description="Ask the code graph")] = False,
        budget: Budget = 2000,
    ) -> str:
        """Lasting knowledge: decisions, playbooks and lessons on tools, clients and domains. Ask before relying on
        general knowledge. Start with hubs, then narrow."""
        agent = self.agent()
        if code and self.folder is None:
            raise InvalidInput("A project's code graph cannot be asked over HTTP. Leave out `code`.")
        graph = agent.graph.of_project(self.folder) if code and self.folder else agent.graph
        nodes = 1 + budget // 8
        match ask:
            case "hubs":
                answer = graph.hubs()
            case "query":
                answer = graph.query(required(ask, "about", about), dfs=dfs, limit=nodes)
            case "path":
                answer = graph.path(required(ask, "about", about), required(ask, "to", to))
            case "explain":
                answer = graph.explain(required(ask, "about", about), limit=nodes)
            case "tagged":
                answer = graph.tagged(required(ask, "about", about), limit=nodes)
        return answer_text(answer, agent.zone, budget)

    @tool(ADDS)
    def note_write(
        self,
        text: str,
        action: Literal["create", "append"] = "create",
        title: str = "",
        summary: Annotated[str, Field(description="One line")] = "",
        type: Literal["Decision", "Playbook", "Entity", "Lesson", "Unclassified"] | None = None,
        tags: Annotated[list[str] | None, Field(description=_TAGS)] = None,
        edges: Annotated[dict[str, list[str]] | None, Field(description=_EDGES)] = None,
        cites: Annotated[list[str] | None, Field(description="Message refs")] = None,
        why: str = "",
    ) -> str:
        """Save what lasts, never a task's state or a secret. A project's fact needs only text; a full note also title,
        summary, type, tags."""
        notes = self.agent().notes
        try:
            if action == "create" and not (summary or type or tags or edges):
                note = notes.remember(text, title=title, project=self.project(None), cites=cites or (), why=why)
            elif action == "create":
                note = notes.create(
                    title,
                    text,
                    summary=summary,
                    type=type or "",
                    tags=tags or (),
                    edges=edges,
                    cites=cites or (),
                    why=why,
                )
            elif summary or type or tags or edges:
                raise InvalidInput(
                    "`append` adds only text and cites. Leave out the rest, which only the owner can change."
                )
            else:
                note = notes.append(required(action, "title", title or None), text, cites=cites or (), why=why)
        except NeedsApproval as error:
            raise NeedsApproval(f"{error} Put it to the owner with the `propose` tool.") from None
        return element("saved", title=note.title, ref=note.ref, notice=note.notice)


def _latest_handoff(kit: Toolkit, project: str | None, budget: int) -> str:
    agent = kit.agent()
    latest = agent.handoffs.latest(project or kit.folder)
    return handoff_text(latest, budget, agent.zone) if latest else "There is no hand-off for this project."


def _member_note(kit: Toolkit, member: str, budget: int) -> str:
    if (note := kit.agent().members.note(member)) is None:
        return f"There is no note on {line_for_model(member)}."
    return cut_for_model(note, 4 * budget, lambda shown: element("note", shown, member=member)) or "Raise the budget."
