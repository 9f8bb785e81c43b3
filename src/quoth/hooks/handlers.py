"""What each kind of event does, and what it puts into the host's context."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from quoth.chats.projects import LiveConversation
from quoth.core.files import unscrubbed
from quoth.hooks import launcher
from quoth.hooks.events import Event
from quoth.ingest.capture import Capture
from quoth.memory import Memory
from quoth.render.briefing import Briefing, briefing_text, reminder_text

if TYPE_CHECKING:
    from quoth.hooks.runner import HookRun


# What each kind of event does.


class HookMemory(Memory):
    """Leaves scrubbing to the job. It opens without a word to a shared record, which may hang."""

    def _scrub(self) -> None:
        pass

    def owes_scrub(self) -> bool:
        return bool(unscrubbed(self.home)) or self._owes_sweep()


def handle(run: "HookRun", event: Event) -> None:
    with HookMemory(run.home) as memory:
        capture = memory.capture(run.space)
        live = live_conversation(event)
        if event.kind == "subagent":
            if memory.settings.include_subagents:
                capture.take(live)
            return
        # First of all, so that the work can be finished later if the host ends this process.
        with run.guard():
            capture.live_conversations.note(live)
        if run.owes_capture:
            run.capturing, run.owes_capture = capture.space, False
        if event.kind == "start":
            with run.guard():
                brief(run, memory, live)
        elif event.kind != "prompt":
            _capture(run, capture, live)
        elif memory.settings.recall_on_prompt and event.takes_context:
            recall(run, memory, event)
        # The user waits for a prompt's hook, and another follows when the answer ends.
        if event.kind != "prompt":
            if memory.owes_scrub():
                launcher.start_job(memory.home, capture.space)
            else:
                launcher.start_if_due(memory, capture, looks_back=event.kind == "start")


def live_conversation(event: Event) -> LiveConversation:
    assert event.kind
    moment = "stop" if event.kind == "subagent" else event.kind
    return LiveConversation(
        event.host, moment, event.session, event.transcript, event.folder, time.time(), moment in ("compact", "end")
    )


def _capture(run: "HookRun", capture: Capture, live: LiveConversation) -> None:
    if not live.transcript and live.moment == "stop":
        run.log("The host named no transcript, so nothing was captured. See that it is set to keep them.")
    captured = capture.take(live)
    run.capturing = None
    if captured.complaint:
        run.log(captured.complaint)


# Gathering what goes into the host's context.

_SESSIONS = 4
# Many more than are shown, since the running conversation tends to match its own prompt best.
_CANDIDATES = 50


def brief(run: "HookRun", memory: Memory, live: LiveConversation) -> None:
    memory = _shared(run, memory)
    agent, project, folder = memory.agent(run.space, name="hook"), live.project, live.folder
    checkout = memory.capture(run.space).checkout(folder) if folder else None
    parts: dict[str, Callable[[], Any]] = {
        "hides_conversations": lambda: memory.hides_conversations(agent.space),
        "portrait": lambda: agent.profile.read(evidence=False),
        "handoff": lambda: checkout.handoff() if checkout else None,
        "sessions": lambda: checkout.sessions(_SESSIONS) if checkout else (),
        "project_graph": lambda: _project_graph(folder) if folder else None,
        "hubs": lambda: memory.graph(agent.space).hub_names(),
    }
    briefing = Briefing(live.session, project, _command(run))
    for name, gather in parts.items():
        with run.guard():
            setattr(briefing, name, gather())
            run.context = briefing_text(briefing, agent.zone)


def recall(run: "HookRun", memory: Memory, event: Event) -> None:
    from quoth.search.reminders import query_of, reminders

    if query := query_of(event.prompt):
        # The user is waiting, and the model takes a second to load.
        memory.settings = memory.settings.with_flags(embedder="none")
        agent = _shared(run, memory).agent(run.space, name="hook")
        hits = reminders(query, agent.search(query, limit=_CANDIDATES, kind="message"), event.session)
        run.context = reminder_text(hits, agent.zone)


def _shared(run: "HookRun", memory: Memory) -> Memory:
    return memory.showing(memory.shared_kinds(run.space, run.share))


def _project_graph(folder: str) -> str | None:
    from quoth.notes.graph.graphify import project_graph

    path = project_graph(folder)
    return str(path) if path else None


def _command(run: "HookRun") -> str | None:
    import shutil

    from quoth.core.command import own_command, shell_line

    command = own_command(run.home if run.names_home else None, run.space)
    is_plain = not command.options and shutil.which("quoth")
    return None if is_plain else shell_line(command.words("COMMAND"))
