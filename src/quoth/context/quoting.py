"""Messages and manifests as plain lines: a header at the margin, and stored text indented below it."""

from collections.abc import Callable, Sequence
from datetime import datetime, tzinfo
from typing import get_args

from quoth.context.escape import one_line, printable
from quoth.model.hits import Span
from quoth.model.records import Message, Session
from quoth.model.stream import Outcome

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
