"""What a hook injects into a host. It is worded as facts, since hosts distrust injected orders."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from functools import partial

from quoth.core.briefing import CompactedWork, PastSession, PointTexts, StandingRule
from quoth.core.capture import BRIEFING_OPENING, REMINDER_OPENING
from quoth.core.hits import Hits
from quoth.core.profile import Handoff, Portrait, Section
from quoth.core.sharing import NOT_SHARED
from quoth.render.markup import element, line_for_model
from quoth.render.plain import clock, fitting, narrowed, tokens
from quoth.render.profile import PlacedLine, handoff_text, names_line, preferences_text, quote_line

BRIEFING_TOKENS = 800
REMINDER_TOKENS = 400
_HUBS_TOKENS = 50
_PATH_LENGTH = 200
_TAG = "quoth-memory"
_CORRECTIONS = "The owner said these in this project. The current message outranks them."
_COMPACTED = "From this conversation, before it was compacted."
# What is told of a session: the label, the section, how many of its points, and the length of each.
_Facts = tuple[tuple[str, Section, int, int], ...]
_OPEN: _Facts = (("left open", "unfinished", 4, 140), ("asked", "unanswered", 1, 160))
_OF_FIRST: _Facts = (("did", "done", 4, 180), *_OPEN, ("settled", "settled", 1, 140), ("found", "discovered", 1, 160))
_OF_OTHERS: _Facts = (("did", "done", 2, 110), ("left open", "unfinished", 2, 100), ("asked", "unanswered", 1, 100))
_OF_COMPACTED: _Facts = (("did", "done", 3, 140), ("left open", "unfinished", 8, 120), ("settled", "settled", 2, 140))


@dataclass
class Briefing:
    """What is known at the start of a conversation. Any part may be missing."""

    conversation: str | None
    project: str | None
    # How the agent's shell reaches this memory, where a plain `quoth` would not.
    command: str | None = None
    branch: str | None = None
    portrait: Portrait | None = None
    # After a compaction, this stands in place of the hand-off and the earlier sessions.
    compacted: CompactedWork | None = None
    handoff: Handoff | None = None
    sessions: Sequence[PastSession] = ()
    rules: Sequence[StandingRule] = ()
    commands: Sequence[str] = ()
    hubs: Sequence[str] = ()
    project_graph: str | None = None
    hides_conversations: bool = False


def briefing_text(briefing: Briefing, zone: tzinfo, budget: int = BRIEFING_TOKENS) -> str:
    """Render a briefing in at most `budget` tokens. Empty if there is nothing to tell."""

    def whole(*parts: str) -> str:
        lines = "".join(f"{part}\n" for part in (BRIEFING_OPENING, *parts) if part)
        names = {"project": briefing.project, "branch": briefing.branch, "conversation": briefing.conversation}
        return element(_TAG, f"\n{lines}", **names)

    def room(*parts: str) -> int:
        return max(0, budget - tokens(whole(*parts)) - 1)

    pointers = "\n".join(fitting(_pointers(briefing), room() // 3))
    parts = _parts(briefing, zone)
    # Each is sure of its share. What one does not need goes to the others, in their order.
    shared = room(pointers) - len(parts)
    texts = [text(shared * share // sum(share for share, _ in parts)) for share, text in parts]
    for at, (_, text) in enumerate(parts):
        texts[at] = text(room(*texts[:at], *texts[at + 1 :], pointers))
    is_empty = not (any(texts) or briefing.hubs or briefing.project_graph)
    return "" if is_empty or not room() else whole(*texts, pointers)


def reminder_text(hits: Hits, zone: tzinfo, budget: int = REMINDER_TOKENS) -> str:
    """Render the notes and hits that are shown beside a prompt. Empty if there are none."""
    from quoth.render.answers import hits_for_model

    def whole(body: str) -> str:
        return element(_TAG, f"\n{REMINDER_OPENING}\n{body}")

    room, notes = budget - tokens(whole("")), ""
    if hits.notes:
        from quoth.render.graph import note_hits_text

        notes, _ = note_hits_text(hits.notes, room // 2 if hits else room)
    if not hits:
        return notes and whole(notes)
    room -= tokens(notes)
    # Half of each hit's share goes to its words, so that the first cannot crowd out the others.
    return whole(notes + hits_for_model(Hits(narrowed(hit, 2 * room // len(hits)) for hit in hits), zone, room))


def _pointers(briefing: Briefing) -> list[str]:
    lines = [NOT_SHARED] if briefing.hides_conversations else []
    if briefing.project_graph:
        path = line_for_model(briefing.project_graph, _PATH_LENGTH)
        lines.append(f"This project has a graphify graph, which the graph tool asks with `code`: {path}")
    if names := fitting((line_for_model(name, 60) + "; " for name in briefing.hubs), _HUBS_TOKENS):
        lines.append(f"The vault's hubs, which the graph tool opens: {''.join(names).removesuffix('; ')}")
    if briefing.command:
        lines.append(f"`quoth import` is run as: {line_for_model(briefing.command, _PATH_LENGTH)}")
    return lines


def _parts(briefing: Briefing, zone: tzinfo) -> list[tuple[int, Callable[[int], str]]]:
    """Each part that there is, as its share of the room and its text within a budget."""
    parts: list[tuple[int, Callable[[int], str]]] = []
    compacted = briefing.compacted
    if (portrait := briefing.portrait) and preferences_text(portrait, BRIEFING_TOKENS):
        parts.append((5, partial(preferences_text, portrait)))
    told = {each.ref for each in compacted.corrections} if compacted else ()
    if rules := [each for each in briefing.rules if each.ref not in told]:
        parts.append((4, partial(_rules, rules, zone)))
    if compacted:
        parts.append((14, partial(_fitted, "this-conversation", _compacted(compacted), ref=compacted.ref)))
    if not compacted and (handoff := briefing.handoff):
        parts.append((5, partial(handoff_text, handoff, zone=zone)))
    if not compacted and briefing.sessions:
        parts.append((9, partial(_fitted, "recent-sessions", _sessions(briefing.sessions, zone))))
    if briefing.commands:
        parts.append((2, partial(_commands, briefing.commands)))
    return parts


def _fitted(tag: str, lines: Sequence[PlacedLine], budget: int, **attributes: str) -> str:
    """An element with the lines that fit, taken in the order given and shown by place."""
    room = budget - tokens(element(tag, "\n", **attributes))
    kept = lines[: len(fitting((f"{text}\n" for _, text in lines), room))]
    return element(tag, "\n" + "".join(f"{text}\n" for _, text in sorted(kept)), **attributes) if kept else ""


def _rules(rules: Sequence[StandingRule], zone: tzinfo, budget: int) -> str:
    lines = [
        f'- "{quote_line(each.text, 200)}" ({", ".join(filter(None, [clock(each.time, zone)[:10], each.ref]))})'
        for each in rules
    ]
    lines[0] = f"{_CORRECTIONS}\n{lines[0]}"
    return _fitted("corrections", [((at,), line) for at, line in enumerate(lines)], budget)


def _commands(commands: Sequence[str], budget: int) -> str:
    return _fitted(
        "commands-that-worked", [((at,), line_for_model(each, 120)) for at, each in enumerate(commands)], budget
    )


def _sessions(sessions: Sequence[PastSession], zone: tzinfo) -> list[PlacedLine]:
    """The lines by importance: the main facts of each session, and then their details."""
    ranked: list[tuple[int, PlacedLine]] = []
    for number, session in enumerate(sessions):
        points, is_first = session.points, number == 0
        name = session.title or next(iter([*points["goal"], *points["ending"]]), "")
        branch = "".join(f"on {line_for_model(each, 60)}" for each in points["branch"])
        heading = " · ".join(filter(None, [clock(session.end, zone), session.ref, branch, quote_line(name, 90)]))
        facts = _facts(points, _OF_FIRST if is_first else _OF_OTHERS)
        if is_first and points["changed"]:
            facts.append((1, f"changed: {names_line(points['changed'], 140)}"))
        ending = [each for each in points["ending"] if each != name]
        is_told = any(each.partition("\n")[0] in last for each in points["done"][-1:] for last in ending[-1:])
        if ending and not is_told and (is_first or not points["done"]):
            told = [quote_line(each, 100) for each in ending[-2:-1] if is_first]
            told.append(quote_line(ending[-1], 220 if is_first else 110))
            facts.append((0, f"ended: {' → '.join(told)}"))
        lines = [(0, f"- {heading}"), *((rank, f"  {text}") for rank, text in facts)]
        ranked += [(2 * rank + number, ((number, at), text)) for at, (rank, text) in enumerate(lines)]
    return [line for _, line in sorted(ranked)]


def _compacted(work: CompactedWork) -> list[PlacedLine]:
    points = work.points
    facts = [(0, _COMPACTED), *((0, f"goal: {quote_line(each, 260)}") for each in points["goal"][:1])]
    facts += [(min(at, 2), f"then: {quote_line(each, 160)}") for at, each in enumerate(points["goal"][1:])]
    if work.plan:
        facts.append((0, f"plan ({work.plan.ref}): {quote_line(work.plan.text, 420)}"))
    for at, each in enumerate(work.corrections):
        facts.append(((len(work.corrections) - 1 - at) // 2, f'corrected: "{quote_line(each.text, 160)}"'))
    if points["changed"]:
        facts.append((0, f"changed: {names_line(points['changed'], 300)}"))
    facts += _facts(points, _OF_COMPACTED)
    if ending := [quote_line(each, 160) for each in points["ending"][-2:] if each not in points["goal"]]:
        facts.append((1, f"last: {' → '.join(ending)}"))
    return [((at,), text) for _, at, text in sorted((rank, at, text) for at, (rank, text) in enumerate(facts))]


def _facts(points: PointTexts, told: _Facts) -> list[tuple[int, str]]:
    """Lines, each with its rank within its section: of work left the first counts most, and of all else the last."""
    facts = []
    for name, section, most, length in told:
        is_left = section == "unfinished"
        chosen = points[section][:most] if is_left else points[section][-most:]
        for at, text in enumerate(chosen):
            rank = at // 2 if is_left else len(chosen) - 1 - at + (section in ("settled", "discovered"))
            facts.append((rank, f"{name}: {quote_line(text, length)}"))
    return facts
