"""What a hook adds to the host's context: a briefing at the start, and reminders with a prompt."""

import shutil
from collections.abc import Callable
from typing import Any

from quoth.chats.live_conversations import LiveConversation
from quoth.core.command import own_command, shell_line
from quoth.hooks.events import Event
from quoth.hooks.state import HookState
from quoth.memory import Memory
from quoth.render.briefing import Briefing, briefing_text, reminder_text

_SESSIONS = 4
# Many more than are shown, since the running conversation tends to match its own prompt best.
_CANDIDATES = 50


def brief(state: HookState, memory: Memory, live: LiveConversation) -> None:
    memory = _shared(state, memory)
    capture, project, folder = memory.capture(state.space), live.project, live.folder
    checkout = capture.checkout(folder) if folder else None
    parts: dict[str, Callable[[], Any]] = {
        "hides_conversations": lambda: memory.hides_conversations(capture.space),
        "portrait": capture.portrait,
        "handoff": lambda: checkout.handoff() if checkout else None,
        "sessions": lambda: checkout.sessions(_SESSIONS) if checkout else (),
        "project_graph": lambda: _project_graph(folder) if folder else None,
        "hubs": lambda: memory.graph(capture.space).hub_names(),
    }
    briefing = Briefing(live.session, project, _command(state))
    for name, gather in parts.items():
        with state.guard():
            setattr(briefing, name, gather())
            state.context = briefing_text(briefing, memory.settings.zone)


def remind(state: HookState, memory: Memory, event: Event) -> None:
    from quoth.search.reminders import query_of, reminders

    if query := query_of(event.prompt):
        # The user is waiting, and the model takes a second to load.
        memory.settings = memory.settings.with_flags(embedder="none")
        agent = _shared(state, memory).agent(state.space, name="hook")
        hits = reminders(query, agent.search(query, limit=_CANDIDATES, kind="message"), event.session)
        state.context = reminder_text(hits, agent.zone)


def _shared(state: HookState, memory: Memory) -> Memory:
    return memory.showing(memory.shared_kinds(state.space, state.share))


def _project_graph(folder: str) -> str | None:
    from quoth.notes.graph import project_graph

    path = project_graph(folder)
    return str(path) if path else None


def _command(state: HookState) -> str | None:
    command = own_command(state.home if state.names_home else None, state.space)
    is_plain = not command.options and shutil.which("quoth")
    return None if is_plain else shell_line(command.words("COMMAND"))
