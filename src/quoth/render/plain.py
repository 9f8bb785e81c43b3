"""Messages and hits as plain lines within a token budget: a header at the margin, and stored text indented below it."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import datetime, tzinfo
from itertools import groupby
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

# Slow to compile, so left until a text needs it.
_WIDE = "[\u1100-\u11ff\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff]"
_MAY_BE_WIDE = re.compile("[^\x00-\u024f\u2000-\u27ff]")


def quarters(text: str) -> int:
    """A text's cost in quarters of a token, which add up exactly."""
    if text.isascii() or not _MAY_BE_WIDE.search(text):
        return len(text)
    return len(text) + 3 * len(re.findall(_WIDE, text))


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


def _free(hit: Hit) -> int:
    return 0


def narrowed(hit: Hit, length: int) -> Hit:
    """The hit with its passage cut to `length` characters around its densest matches."""
    start, end = hit.passage
    inside = [(low, high) for low, high in hit.marks if start <= low and high <= end][:50]

    def covered(first: int) -> int:
        return len({hit.text[low:high].lower() for low, high in inside if first <= low and high <= first + length})

    starts = [max(start, min(low - length // 5, end - length)) for low, _ in inside] or [start]
    start = max(starts, key=covered)
    return replace(hit, passage=(start, min(start + length, end)))


def within(
    hits: Sequence[Hit], room: int, cost: Callable[[Hit], int], heading: Callable[[Hit], int] = _free
) -> list[Hit]:
    """The best hits that fit in `room`, in their given order. The last of them may be cut further to fit.

    `heading` is what the first hit of each conversation costs on top.
    """
    kept: dict[int, Hit] = {}
    headed: set[str] = set()
    for place, hit in sorted(enumerate(hits), key=lambda each: -each[1].score):
        room -= 0 if hit.conversation_ref in headed else heading(hit)
        headed.add(hit.conversation_ref)
        if cost(hit) > room:
            hit = replace(hit, more_passages=())
        if cost(hit) > room:
            whole = hit.passage[1] - hit.passage[0]
            length = largest(whole, lambda size: cost(narrowed(hit, size)) <= room)  # noqa: B023
            if length >= (_SHORTEST_PASSAGE if kept else 1):
                kept[place] = narrowed(hit, length)
            break
        kept[place] = hit
        room -= cost(hit)
    return [kept[place] for place in sorted(kept)]


def grouped(hits: Hits, room: int, line: Callable[[Hit], str], heading: Callable[[Hit], str]) -> tuple[str, list[Hit]]:
    """The lines of the hits that fit in `room` under a heading for each conversation, and those hits.

    Hits that are sorted by time keep their order, so a conversation may get several headings.
    """
    if hits.is_by_time:
        shown = within(hits, room, lambda hit: quarters(heading(hit) + line(hit)))
    else:
        shown = within(hits, room, lambda hit: quarters(line(hit)), lambda hit: quarters(heading(hit)))
        order = list(dict.fromkeys(hit.conversation_ref for hit in shown))
        shown.sort(key=lambda hit: order.index(hit.conversation_ref))
    runs = [list(run) for _, run in groupby(shown, lambda hit: hit.conversation_ref)]
    return "".join(heading(run[0]) + "".join(map(line, run)) for run in runs), shown


def hit_text(hit: Hit, zone: tzinfo, mark: Callable[[str], str] | None = None) -> str:
    """One hit. Without `mark` to highlight matches in place, the header names them and the quote stays exact."""
    details = [hit.ref, f"{hit.folded} more like it" if hit.folded else ""]
    details += [f"also in {', '.join(hit.also_in)}"] * bool(hit.also_in)
    shown = [(low, high) for low, high in hit.marks for start, end in hit.passages if start <= low and high <= end]
    if mark is None and (words := dict.fromkeys(hit.text[low:high].lower() for low, high in shown)):
        details.append("matched: " + label(", ".join(list(words)[:_MOST_MATCHED])))
    *first, last = (body(hit.text, span, hit.marks, mark or str) for span in hit.passages)
    lines = [header(hit, zone, *details), *(each.removesuffix(f" {CUT}") for each in first), last]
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
    lines, shown = grouped(
        hits, room - quarters(text), lambda hit: hit_text(hit, zone, mark), lambda hit: f"# {label(hit.title)}\n"
    )
    return (text + lines).removesuffix("\n"), len(shown)
