"""What a hook adds to the host's context: a briefing at the start, and reminders with a prompt."""

import shutil
from collections.abc import Callable
from typing import Any

from quoth.chats.live_conversations import LiveConversation
from quoth.core.command import own_command, shell_line
from quoth.hooks.state import HookState
from quoth.memory import Memory
from quoth.render.briefing import Briefing, briefing_text, reminder_text


def brief(state: HookState, memory: Memory, live: LiveConversation, is_compacted: bool) -> None:
    """Each part is added as soon as it is known, the most needed first, since the hook's time may run out."""
    briefing, parts = _planned(_shared(state, memory), state.space, live, is_compacted)
    briefing.command = _command(state)
    for name, gather in parts.items():
        with state.guard():
            if found := gather():
                setattr(briefing, name, found)
                state.context = briefing_text(briefing, memory.settings.zone)


def briefing_in(memory: Memory, space: str, folder: str) -> str:
    """What a new conversation in a folder would be told, with what is shared by default. Nothing is noted."""
    live = LiveConversation("", "start", None, None, folder, 0)
    briefing, parts = _planned(memory.showing(memory.shared_kinds(space)), space, live, is_compacted=False)
    for name, gather in parts.items():
        if found := gather():
            setattr(briefing, name, found)
    return briefing_text(briefing, memory.settings.zone)


def _planned(
    memory: Memory, space: str | None, live: LiveConversation, is_compacted: bool
) -> tuple[Briefing, dict[str, Callable[[], Any]]]:
    """An empty briefing, and how to gather each of its parts."""
    capture, project, folder = memory.capture(space), live.project, live.folder
    checkout = capture.checkout(folder) if folder else None
    briefing = Briefing(live.session, project, branch=checkout.branch if checkout else None)
    return briefing, {
        "hides_conversations": lambda: memory.hides_conversations(capture.space),
        "portrait": lambda: capture.portrait(project),
        "compacted": lambda: capture.compacted_work(live) if is_compacted else None,
        "handoff": lambda: checkout.handoff if checkout and not briefing.compacted else None,
        "sessions": lambda: checkout.sessions() if checkout and not briefing.compacted else (),
        "rules": lambda: checkout.rules if checkout else (),
        "commands": lambda: checkout.commands() if checkout else (),
        "project_graph": lambda: _project_graph(folder) if folder else None,
        "hubs": lambda: memory.graph(capture.space).hub_names(project=project),
    }


def remind(state: HookState, memory: Memory, live: LiveConversation, prompt: str) -> None:
    from quoth.text.prompts import is_steering

    # Before the search is loaded, since the user is waiting and many prompts are like "go on".
    if is_steering(prompt):
        return
    # The model takes a second to load.
    memory.settings = memory.settings.with_flags(embedder="none")
    memory = _shared(state, memory)
    reminders = memory.reminders(live, state.space)
    hits = reminders.for_prompt(prompt)
    with state.guard():
        hits.notes = reminders.new_notes(memory.graph(state.space).answers_to(prompt, live.project))
    text = reminder_text(hits, memory.settings.zone)
    state.context = "\n".join(filter(None, [state.context, text]))
    shown, notes = [hit for hit in hits if hit.ref in text], [note for note in hits.notes if note.ref in text]
    if shown or notes:
        reminders.note_shown(shown, notes)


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
