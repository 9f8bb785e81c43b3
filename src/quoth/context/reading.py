"""What `read` opens, as text."""

from datetime import tzinfo

from quoth.context.quoting import body, header, label, period
from quoth.model.records import Message, Reading, Session
from quoth.model.summaries import Chunk

_ATTACHMENT_FACTS = ("type", "size", "path")
_WHOLE = 10**6
_MARGIN = " " * 14
# Every page of a session starts with its manifest, and a session may be endless.
_CHUNKS_ON_A_PAGE = 10


def manifest_text(session: Session, zone: tzinfo, most_chunks: int | None = None) -> str:
    facts = {
        "session": session.ref,
        "time": period(session.start, session.end, zone),
        "participants": label(", ".join(session.participants), 400),
        "records": f"{session.messages}, in {session.exchanges} exchanges",
        "project": label(session.project or ""),
        "folder": label(session.folder or "", 400),
        "room": label(session.room),
        "keywords": label(", ".join(session.keywords), 400),
        "first": label(session.first_message or "", 400),
        "last": label(session.last_message or "", 400),
        "previous": session.previous,
        "next": session.next,
    }
    lines = [f"{name + ':':<14}{value}" for name, value in facts.items() if value]
    shown = session.chunks[:most_chunks]
    lines += (line for chunk in shown for line in _chunk_lines(chunk))
    if more := len(session.chunks) - len(shown):
        lines.append(f"{_MARGIN}`quoth sessions {session.ref}` shows {more:,} more.")
    return "\n".join(lines) + "\n"


def _chunk_lines(chunk: Chunk) -> list[str]:
    extent = chunk.first_ref if chunk.messages == 1 else f"{chunk.first_ref} to {chunk.last_ref}"
    lines = [f"{'topic:':<14}{extent} · derived by {label(chunk.model or 'rules')}"]
    return lines + [_MARGIN + label(text, 600) for text in (chunk.summary, ", ".join(chunk.keywords)) if text]


def message_text(message: Message, reading: Reading, zone: tzinfo) -> str:
    is_focus = reading.focus is not None and message.ref == reading.focus.ref
    details = [message.ref]
    if message.reply_to:
        quoted = next((each.ref for each in reading.messages if each.source_id == message.reply_to), None)
        details.append(f"replies to {quoted}" if quoted else "a reply")
    if message.kind == "attachment":
        details += [
            f"{fact} {label(str(message.meta[fact]), 400)}" for fact in _ATTACHMENT_FACTS if fact in message.meta
        ]
    lines = ["> " * is_focus + header(message, zone, *details), body(message.text)]
    for wording in reading.earlier if is_focus else ():
        lines += ["earlier wording:", body(wording)]
    return "\n".join(lines) + "\n"


def reading_text(reading: Reading, zone: tzinfo) -> str:
    if reading.note:
        from quoth.context.notes import note_text

        successors = label(", ".join(reading.superseded_by), 400)
        return f"Superseded by {successors}.\n" * bool(successors) + note_text(reading.note)
    if reading.proposal:
        from quoth.context.review import proposal_text

        return proposal_text(reading.proposal, zone)
    if reading.handoff:
        from quoth.context.profile import handoff_text

        return handoff_text(reading.handoff, _WHOLE, zone)
    top = label(reading.title) + (f" · session {reading.focus.session_ref}" if reading.focus else "") + "\n"
    top += f"It continues {reading.parent}, which holds its earlier history.\n" if reading.parent else ""
    top += manifest_text(reading.session, zone, _CHUNKS_ON_A_PAGE) if reading.session else ""
    return "\n".join([top, *(message_text(message, reading, zone) for message in reading.messages)])
