"""Preferences and hand-offs."""

from typing import Annotated, Literal

from pydantic import Field

from quoth.context.markup import line_for_model
from quoth.context.profile import change_text, handoff_text, portrait_text
from quoth.mcp.kit import CHANGES, READS, Budget, Toolkit, needed, tool
from quoth.model.profile import Category, Learned


class ProfileTools(Toolkit):
    @tool(READS)
    def profile_read(self, budget: Budget = 2000) -> str:
        """The owner's profile and preferences, by category, with confidence and how each was learned."""
        agent = self.agent()
        return portrait_text(agent.profile.read(), budget, agent.zone)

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
    ) -> str:
        """Save or change a lasting preference as soon as the owner shows it, and tell them. `contradict` when they
        overrule one. No one-off orders, moods or secrets."""
        profile, refs, project = self.agent().profile, evidence or (), self.project(None)
        match action:
            case "set_field" if needed(action, "value", value):
                return "Set {} to {}.".format(
                    *(line_for_model(part, 300) for part in profile.set_field(key, value or ""))
                )
            case "set_field":
                return f"Cleared {profile.clear_field(key)}."
            case "add":
                words, kind = needed(action, "value", value), needed(action, "category", category)
                change = profile.add(key, words, category=kind, source=source, evidence=refs, project=project)
            case "update":
                words = needed(action, "value", value)
                change = profile.update(key, words, category=category, source=source, evidence=refs, project=project)
            case "reinforce":
                change = profile.reinforce(key, source=source, evidence=refs, project=project)
            case "contradict":
                change = profile.contradict(key, source=source, evidence=refs, project=project)
            case "merge":
                change = profile.merge(key, *needed(action, "others", others), value=value or None)
            case "forget":
                change = profile.forget(key)
        return change_text(change)

    @tool(CHANGES)
    def handoff(
        self,
        action: Literal["write", "read"],
        settled: list[str] | None = None,
        unfinished: list[str] | None = None,
        unanswered: list[str] | None = None,
        discovered: list[str] | None = None,
        project: Annotated[str | None, Field(description="Default: the working folder's")] = None,
        conversation: str | None = None,
        budget: Budget = 1000,
    ) -> str:
        """When work ends, write where it stands, in short statements; it replaces this conversation's last one.
        Or read the project's latest."""
        agent = self.agent()
        if action == "read":
            latest = agent.handoffs.latest(self.project(project))
            return handoff_text(latest, budget, agent.zone) if latest else "There is no hand-off for this project."
        written = agent.handoffs.write(
            settled=settled or (),
            unfinished=unfinished or (),
            unanswered=unanswered or (),
            discovered=discovered or (),
            conversation=conversation or None,
            project=project if conversation else self.project(project),
        )
        return f"Saved the hand-off as {written.ref}."
