"""What a hook injects into a host. It is worded as facts, since hosts distrust injected orders."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import tzinfo

from quoth.core.capture import BRIEFING_OPENING, REMINDER_OPENING
from quoth.core.hits import Hits
from quoth.core.profile import Handoff, Portrait
from quoth.core.records import Session
from quoth.core.sharing import NOT_SHARED
from quoth.render.markup import element, line_for_model
from quoth.render.plain import clock, fitting, narrowed, tokens
from quoth.render.profile import handoff_text, preferences_text

BRIEFING_TOKENS = 800
REMINDER_TOKENS = 400
# The most that each part takes before the preferences have had their turn.
_HANDOFF_TOKENS = 220
_SESSIONS_TOKENS = 150
_HUBS_TOKENS = 50
_PATH_LENGTH = 200
_TAG = "quoth-memory"


@dataclass
class Briefing:
    """What is known at the start of a conversation. Any part may be missing."""

    conversation: str | None
    project: str | None
    # How the agent's shell reaches this memory, where a plain `quoth` would not.
    command: str | None = None
    portrait: Portrait | None = None
    handoff: Handoff | None = None
    sessions: Sequence[Session] = ()
    hubs: Sequence[str] = ()
    project_graph: str | None = None
    hides_conversations: bool = False


def briefing_text(briefing: Briefing, zone: tzinfo, budget: int = BRIEFING_TOKENS) -> str:
    """Render a briefing in at most `budget` tokens. Empty if there is nothing to tell."""

    def whole(*parts: str) -> str:
        lines = "".join(f"{part}\n" for part in (BRIEFING_OPENING, *parts) if part)
        return element(_TAG, f"\n{lines}", project=briefing.project, conversation=briefing.conversation)

    def room(*parts: str) -> int:
        return max(0, budget - tokens(whole(*parts)) - 1)

    def handoff(most: int) -> str:
        return handoff_text(briefing.handoff, most, zone) if briefing.handoff else ""

    pointers = "\n".join(fitting(_pointers(briefing), room() // 3))
    sessions = _sessions(briefing.sessions, zone, min(_SESSIONS_TOKENS, room(pointers) // 4))
    reserved = handoff(min(_HANDOFF_TOKENS, room(pointers, sessions) // 2))
    preferences = preferences_text(briefing.portrait, room(reserved, sessions, pointers)) if briefing.portrait else ""
    parts = (preferences, handoff(room(preferences, sessions, pointers)), sessions, pointers)
    is_empty = not (any(parts[:3]) or briefing.hubs or briefing.project_graph)
    return "" if is_empty or not room() else whole(*parts)


def reminder_text(hits: Hits, zone: tzinfo, budget: int = REMINDER_TOKENS) -> str:
    """Render the hits that are shown beside a prompt. Empty if there are none."""
    from quoth.render.answers import hits_for_model

    def whole(body: str) -> str:
        return element(_TAG, f"\n{REMINDER_OPENING}\n{body}")

    if not hits:
        return ""
    room = budget - tokens(whole(""))
    # Half of each hit's share goes to its words, so that the first cannot crowd out the others.
    return whole(hits_for_model(Hits(narrowed(hit, 2 * room // len(hits)) for hit in hits), zone, room))


def _pointers(briefing: Briefing) -> list[str]:
    lines = [NOT_SHARED] if briefing.hides_conversations else []
    if briefing.project_graph:
        path = line_for_model(briefing.project_graph, _PATH_LENGTH)
        lines.append(f"This project has a graphify graph, which the graph tool asks with `code`: {path}")
    if names := fitting((line_for_model(name, 60) + "; " for name in briefing.hubs), _HUBS_TOKENS):
        lines.append(f"The vault's hubs, which the graph tool opens: {''.join(names).removesuffix('; ')}")
    if briefing.command:
        lines.append(f"`quoth import` and `quoth capture` are run as: {line_for_model(briefing.command, _PATH_LENGTH)}")
    return lines


def _sessions(sessions: Sequence[Session], zone: tzinfo, budget: int) -> str:
    def whole(lines: Sequence[str]) -> str:
        return element("recent-sessions", "\n" + "".join(lines), left_out=len(sessions) - len(lines) or None)

    shown = fitting((_session(each, zone) for each in sessions), budget - tokens(whole([])))
    return whole(shown) if shown else ""


def _session(session: Session, zone: tzinfo) -> str:
    # A title that Quoth made up only repeats the source, the project and the day.
    is_made_up = session.title.split(" · ")[0] == session.source
    about = f'began "{line_for_model(session.masked_opening)}"' if is_made_up and session.first_message else ""
    facts = (clock(session.end, zone), session.ref, about or line_for_model(session.title))
    return f"- {' · '.join(filter(None, facts))}\n"
