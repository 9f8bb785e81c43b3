"""Search results within a budget."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import tzinfo

from quoth.context.budget import largest, quarters
from quoth.context.quoting import body, header, label, session_line
from quoth.model.hits import Hit, Hits

# A passage cut shorter than this says too little to be worth its header, unless it is the best hit.
_SHORTEST_PASSAGE = 80
_MOST_MATCHED = 5


def narrowed(hit: Hit, length: int) -> Hit:
    """The hit with its passage cut to `length` characters around its densest matches."""
    start, end = hit.passage
    inside = [(low, high) for low, high in hit.marks if start <= low and high <= end][:50]

    def covered(first: int) -> int:
        return len({hit.text[low:high].lower() for low, high in inside if first <= low and high <= first + length})

    starts = [max(start, min(low - length // 5, end - length)) for low, _ in inside] or [start]
    start = max(starts, key=covered)
    return replace(hit, passage=(start, min(start + length, end)))


def within(hits: Iterable[Hit], room: int, cost: Callable[[Hit], int]) -> list[Hit]:
    """The best hits whose costs fit in `room`. The last one may be cut further to fit."""
    kept: list[Hit] = []
    for hit in hits:
        if cost(hit) > room:
            whole = hit.passage[1] - hit.passage[0]
            length = largest(whole, lambda size: cost(narrowed(hit, size)) <= room)  # noqa: B023
            return [*kept, narrowed(hit, length)] if length >= (_SHORTEST_PASSAGE if kept else 1) else kept
        kept.append(hit)
        room -= cost(hit)
    return kept


def hit_text(hit: Hit, zone: tzinfo, mark: Callable[[str], str] | None = None) -> str:
    """With no way to mark matches in place, the header names them and the quote stays exact."""
    details = [label(hit.title), hit.ref, f"{hit.folded} more like it" if hit.folded else ""]
    start, end = hit.passage
    if mark is None and (words := {hit.text[a:b].lower(): 0 for a, b in hit.marks if start <= a and b <= end}):
        details.append("matched: " + label(", ".join(list(words)[:_MOST_MATCHED])))
    lines = [header(hit, zone, *details), body(hit.text, hit.passage, hit.marks, mark or str)]
    if hit.explanation:
        parts = sorted(hit.explanation.items(), key=lambda part: -abs(part[1]))
        lines.append(f"score {hit.score:.2f}: " + ", ".join(f"{name} {share:+.2f}" for name, share in parts))
    return "\n".join(lines) + "\n\n"


def results(hits: Hits, zone: tzinfo, budget: int | None, mark: Callable[[str], str] | None = None) -> tuple[str, int]:
    """The sessions and hits as text that costs at most `budget` tokens, and how many hits it holds."""
    room = 4 * budget if budget is not None else 1 << 62
    text = ""
    for line in (session_line(session, zone) + "\n" for session in hits.sessions):
        if quarters(text + line) < room:
            text += line
    text += "\n" if text else ""
    shown = within(hits, room - quarters(text), lambda hit: quarters(hit_text(hit, zone, mark)))
    return (text + "".join(hit_text(hit, zone, mark) for hit in shown)).removesuffix("\n"), len(shown)
