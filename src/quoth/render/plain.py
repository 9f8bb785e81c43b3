"""Messages and hits as plain lines within a token budget: a header at the margin, and stored text indented below it."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import datetime, tzinfo
from typing import get_args

from quoth.core.hits import Hit, Hits, Span
from quoth.core.records import Message, Session
from quoth.core.turns import Outcome
from quoth.render.escape import one_line, printable

# Messages and manifests as plain lines: a header at the margin, and stored text indented below it.

CUT = "[…]"
_INDENT = "  "
_LABEL_LENGTH = 80


def label(text: str, most: int = _LABEL_LENGTH) -> str:
    """A name or a title, on one line of bounded length."""
    line = one_line(text[: 4 * most])
    return line if len(line) <= most else line[: most - 1] + "…"


def clock(time: datetime | None, zone: tzinfo) -> str:
    return time.astimezone(zone).isoformat(" ", "minutes")[:16] if time else ""


def period(start: datetime | None, end: datetime | None, zone: tzinfo) -> str:
    first, last = clock(start, zone), clock(end, zone)
    return first if first == last else f"{first} to {last.removeprefix(first[:11])}"


def speaker(message: Message) -> str:
    """Who wrote it. A message among people that has no author is shown without one."""
    name = message.author or message.author_id
    if name and message.person and message.person != name:
        return f"{label(name)} ({label(message.person)})"
    return label(name) if name else "" if message.role == "human" else message.role


def outcome_of(message: Message) -> str | None:
    """Whether a call ran, failed or was refused, where its transcript tells."""
    outcome = message.meta.get("outcome")
    return outcome if outcome in get_args(Outcome) else None


def header(message: Message, zone: tzinfo, *details: str) -> str:
    """The line above a message: its author, its time and its flags."""
    notes = [message.kind] * (message.kind != "message") + ["edited"] * message.edited + [outcome_of(message) or ""]
    if isinstance(origin := message.meta.get("forwarded_from"), str):
        notes.append(f"forwarded from {label(origin)}")
    if "describes" in message.meta:
        notes.append(f"{label(str(message.meta.get('as')))} of {label(str(message.meta['describes']))}")
    return " · ".join(filter(None, [speaker(message), clock(message.time, zone), *notes, *details]))


def body(text: str, span: Span | None = None, marks: Sequence[Span] = (), mark: Callable[[str], str] = str) -> str:
    """The text, or one span of it marked as cut, with `mark` applied to each match."""
    start, end = span or (0, len(text))
    pieces, at = [f"{CUT} " if text[:start].strip() else ""], start
    for low, high in marks:
        if at <= low < high <= end:
            pieces += [printable(text[at:low]), mark(printable(text[low:high]))]
            at = high
    pieces += [printable(text[at:end]), f" {CUT}" if text[end:].strip() else ""]
    return "\n".join(_INDENT + line if line else "" for line in "".join(pieces).strip("\n").split("\n"))


def session_line(session: Session, zone: tzinfo) -> str:
    when, words = period(session.start, session.end, zone), label(", ".join(session.keywords[:5]))
    return " · ".join(filter(None, [when, label(session.title), label(session.room), words, session.ref]))


# Counting tokens without a tokenizer: four characters each, and one for a CJK character.

_WIDE = re.compile("[\u1100-\u11ff\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff]")


def quarters(text: str) -> int:
    """A text's cost in quarters of a token, which add up exactly."""
    return len(text) if text.isascii() else len(text) + 3 * len(_WIDE.findall(text))


def tokens(text: str) -> int:
    return -(-quarters(text) // 4)


def largest(most: int, fits: Callable[[int], bool]) -> int:
    """The largest size from 1 to `most` that fits, or 0."""
    low, high = 0, most
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if fits(middle) else (low, middle - 1)
    return low


def fitting(parts: Iterable[str], budget: int) -> Sequence[str]:
    """The first parts, as many as cost no more than `budget` tokens together."""
    kept, room = [], 4 * budget
    for part in parts:
        room -= quarters(part)
        if room < 0:
            break
        kept.append(part)
    return kept


# Search results within a budget.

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
    """One hit. Without `mark` to highlight matches in place, the header names them and the quote stays exact."""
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
