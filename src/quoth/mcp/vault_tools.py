"""The graph and the notes."""

from typing import Annotated, Literal

from pydantic import Field

from quoth.context.graph import answer_text
from quoth.context.markup import element
from quoth.mcp.kit import ADDS, READS, Budget, Toolkit, needed, tool
from quoth.model.errors import InvalidInput
from quoth.model.notes import NeedsApproval

_EDGES = "Note titles by applies_to, supersedes, conflicts_with, relatesTo, derivedFrom"
_TAGS = "At least one of type/ client/ project/ domain/ tool/ convention/. Add scope/project if not global"


class VaultTools(Toolkit):
    @tool(READS)
    def graph(
        self,
        ask: Literal["hubs", "query", "path", "explain", "tagged"],
        about: Annotated[str | None, Field(description="The topic, note or tag")] = None,
        to: Annotated[str | None, Field(description="The end of a path")] = None,
        dfs: bool = False,
        code: Annotated[bool, Field(description="Ask the project's code graph instead")] = False,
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
                answer = graph.query(needed(ask, "about", about), dfs=dfs, limit=nodes)
            case "path":
                answer = graph.path(needed(ask, "about", about), needed(ask, "to", to))
            case "explain":
                answer = graph.explain(needed(ask, "about", about), limit=nodes)
            case "tagged":
                answer = graph.tagged(needed(ask, "about", about), limit=nodes)
        return answer_text(answer, agent.zone, budget)

    @tool(ADDS)
    def note_write(
        self,
        action: Literal["create", "append"],
        title: str,
        text: Annotated[str, Field(description="Markdown")],
        summary: Annotated[str, Field(description="One line")] = "",
        type: Literal["Decision", "Playbook", "Entity", "Lesson", "Unclassified"] | None = None,
        tags: Annotated[list[str] | None, Field(description=_TAGS)] = None,
        edges: Annotated[dict[str, list[str]] | None, Field(description=_EDGES)] = None,
        cites: Annotated[list[str] | None, Field(description="Message refs")] = None,
        why: str = "",
    ) -> str:
        """Write what is lasting and reusable across projects into the vault, never a task's state or a secret.
        `create` needs summary, type and tags."""
        notes = self.agent().notes
        try:
            if action == "create":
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
                note = notes.append(title, text, cites=cites or (), why=why)
        except NeedsApproval as error:
            raise NeedsApproval(f"{error} Put it to the owner with the `propose` tool.") from None
        return element("saved", title=note.title, ref=note.ref, notice=note.notice)
