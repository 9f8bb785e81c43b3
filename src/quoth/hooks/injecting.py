"""Gathering what goes into the host's context."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from quoth.capture.sightings import Sighting
from quoth.context.briefing import Briefing, briefing_text, reminder_text
from quoth.hooks.events import Event
from quoth.memory import Memory

if TYPE_CHECKING:
    from quoth.hooks.firing import Firing

_SESSIONS = 4
# Many more than are shown, since the running conversation tends to match its own prompt best.
_CANDIDATES = 50


def brief(firing: "Firing", memory: Memory, sighting: Sighting) -> None:
    memory = _shared(firing, memory)
    agent, project, folder = memory.agent(firing.space, name="hook"), sighting.project, sighting.folder
    checkout = memory.capture(firing.space).checkout(folder) if folder else None
    parts: dict[str, Callable[[], Any]] = {
        "hides_conversations": lambda: memory.hides_conversations(agent.space),
        "portrait": lambda: agent.profile.read(evidence=False),
        "handoff": lambda: checkout.handoff() if checkout else None,
        "sessions": lambda: checkout.sessions(_SESSIONS) if checkout else (),
        "project_graph": lambda: _project_graph(folder) if folder else None,
        "hubs": lambda: memory.graph(agent.space).hub_names(),
    }
    briefing = Briefing(sighting.session, project, _command(firing))
    for name, gather in parts.items():
        with firing.guard():
            setattr(briefing, name, gather())
            firing.context = briefing_text(briefing, agent.zone)


def recall(firing: "Firing", memory: Memory, event: Event) -> None:
    from quoth.capture.reminders import query_of, reminders

    if query := query_of(event.prompt):
        # The user is waiting, and the model takes a second to load.
        memory.settings = memory.settings.with_flags(embedder="none")
        agent = _shared(firing, memory).agent(firing.space, name="hook")
        hits = reminders(query, agent.search(query, limit=_CANDIDATES, kind="message"), event.session)
        firing.context = reminder_text(hits, agent.zone)


def _shared(firing: "Firing", memory: Memory) -> Memory:
    return memory.showing(memory.shared_kinds(firing.space, firing.share))


def _project_graph(folder: str) -> str | None:
    from quoth.graph import project_graph

    path = project_graph(folder)
    return str(path) if path else None


def _command(firing: "Firing") -> str | None:
    import shutil

    from quoth.model.command import own_command, shell_line

    command = own_command(firing.home if firing.names_home else None, firing.space)
    is_plain = not command.options and shutil.which("quoth")
    return None if is_plain else shell_line(command.words("COMMAND"))
