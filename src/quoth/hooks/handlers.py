"""What each kind of event does."""

import time

from quoth.chats.live_conversations import LiveConversation
from quoth.hooks import launcher
from quoth.hooks.events import Event
from quoth.hooks.state import HookState
from quoth.ingest.capture import Capture
from quoth.memory import Memory


def handle(state: HookState, event: Event) -> None:
    # Scrubbing is left to the job: it is slow, and asks a shared record, which may hang.
    with Memory(state.home, _scrub=False) as memory:
        capture = memory.capture(state.space)
        live = live_conversation(event)
        if event.kind == "subagent":
            if memory.settings.include_subagents:
                capture.take(live)
            return
        is_new = event.kind == "start" or _starts_unannounced(capture, live)
        # First of all, so that the work can be finished later if the host ends this process.
        with state.guard():
            capture.live_conversations.note(live)
        if state.owes_capture:
            state.capturing, state.owes_capture = capture.space, False
        if is_new:
            with state.guard():
                from quoth.hooks.injection import brief

                brief(state, memory, live, event.is_compacted)
        elif event.kind != "prompt":
            _capture(state, capture, live, event.reply)
        if event.kind == "prompt" and memory.settings.recall_on_prompt and event.takes_context:
            from quoth.hooks.injection import remind

            remind(state, memory, live, event.prompt)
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


def _starts_unannounced(capture: Capture, live: LiveConversation) -> bool:
    """Gemini takes no briefing after /clear, and asks for none in an editor. The first prompt brings it there."""
    if live.host != "gemini-cli" or live.moment != "prompt":
        return False
    earlier = capture.live_conversations.latest(live)
    return earlier is None or earlier.moment == "end"


def _capture(state: HookState, capture: Capture, live: LiveConversation, reply: str) -> None:
    if not live.transcript and live.moment == "stop":
        state.log("The host named no transcript, so nothing was captured. See that it is set to keep them.")
    captured = capture.take(live)
    state.capturing = None
    if captured.complaint:
        state.log(captured.complaint)
    if live.moment == "stop" and live.transcript and capture.lacks_reply(live, captured, reply):
        launcher.start_late_capture(state.home, capture.space, live)
