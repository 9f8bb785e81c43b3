"""What `search` and `read` found, as plain text or JSON within one budget."""

from collections.abc import Callable, Sequence
from datetime import tzinfo
from typing import TYPE_CHECKING, Any

from quoth.core.errors import InvalidInput
from quoth.core.hits import Hits
from quoth.core.records import Chunk, Message, Reading, Session
from quoth.render.escape import json_text, printable
from quoth.render.json import as_json, hits_json
from quoth.render.plain import body, header, label, largest, period, quarters, results, tokens
from quoth.text.secrets import mask

# Every search loads this module, so what only notes and sessions need is imported where it is used.
if TYPE_CHECKING:
    from quoth.core.notes import Note

# What the JSON around the notes costs: their key, and an empty list of hits.
_JSON_FRAME = 8
_ATTACHMENT_FACTS = ("type", "size", "path")
_MARGIN = " " * 14
# Every page of a session starts with its manifest, and a session may be endless.
_CHUNKS_ON_A_PAGE = 10


def found_text(hits: Hits, zone: tzinfo, budget: int | None, mark: Callable[[str], str] | None) -> tuple[str, int]:
    """For a terminal, with the number of hits and notes that it holds."""
    answers, notes, count = _notes_text(hits, budget, for_model=False)
    answers, notes = answers + "\n" * bool(answers and (hits or notes)), "\n" * bool(notes and hits) + notes
    first = _person_text(hits, zone, budget, for_model=False) + answers
    messages, shown = results(hits, zone, None if budget is None else budget - tokens(notes) - tokens(first), mark)
    return first + messages + notes, shown + count


def found_json(hits: Hits, budget: int | None) -> dict[str, Any]:
    notes = []
    if hits.notes and (budget is None or _share(hits, budget) > _JSON_FRAME):
        from quoth.render.graph import note_hits_json

        notes = note_hits_json(hits.notes, None if budget is None else _share(hits, budget) - _JSON_FRAME)
    # What is merged into this keeps its place, so notes that answer come before the hits.
    first = {"notes": notes} if notes and notes[0]["answers"] else {}
    if budget is None:
        return (
            first | hits_json(hits, None) | {"notes": notes} | ({"person": as_json(hits.person)} if hits.person else {})
        )
    extra = {"notes": notes} if notes else {}
    return first | hits_json(hits, budget - (tokens(json_text(extra)) if notes else 0)) | extra


def found_for_model(hits: Hits, zone: tzinfo, budget: int) -> str:
    from quoth.render.answers import hits_for_model

    answers, notes, _ = _notes_text(hits, budget, for_model=True)
    first = _person_text(hits, zone, budget, for_model=True) + answers
    return first + hits_for_model(hits, zone, budget - tokens(notes) - tokens(first)) + notes


def opened_for_model(reading: Reading, zone: tzinfo, budget: int, start: int) -> str:
    from quoth.render.answers import reading_for_model

    if reading.note:
        return note_for_model(reading.note, budget, start, reading.superseded_by)
    return reading_for_model(reading, zone, budget, start)


def _share(hits: Hits, budget: int) -> int:
    return budget // 3 if hits else budget


def _notes_text(hits: Hits, budget: int | None, for_model: bool) -> tuple[str, str, int]:
    """The notes that answer, the others, and how many the two hold. The first may take more of the budget."""
    if not hits.notes:
        return "", "", 0
    from quoth.render.graph import note_hits_text

    leading, others = ([each for each in hits.notes if each.answers is wanted] for wanted in (True, False))
    share = None if budget is None else _share(hits, budget)
    most = budget // 2 if budget and hits and not hits.person else share
    answers, count = note_hits_text(leading, most, for_model=for_model)
    left = None if share is None else share - tokens(answers)
    rest, more = note_hits_text(others, left, for_model=for_model, heading="Other notes" if answers else "Notes")
    return answers, rest, count + more


def _person_text(hits: Hits, zone: tzinfo, budget: int | None, for_model: bool) -> str:
    if not hits.person:
        return ""
    from quoth.render.people import overview_for_model, overview_text

    share = budget and budget // 2
    return overview_for_model(hits.person, zone, share or 0) if for_model else overview_text(hits.person, zone, share)


def manifest_text(session: Session, zone: tzinfo, most_chunks: int | None = None) -> str:
    """`most_chunks` also bounds each list of its work."""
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
    if session.work:
        from quoth.render.work import work_lines

        lines += (f"{name and name + ':':<14}{line}" for name, line in work_lines(session.work, most_chunks))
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
        successors = label(", ".join(reading.superseded_by), 400)
        return f"Superseded by {successors}.\n" * bool(successors) + note_text(reading.note)
    messages = (message_text(message, reading, zone) for message in reading.messages)
    return "\n".join([reading_heading(reading, zone), *messages])


def reading_heading(reading: Reading, zone: tzinfo) -> str:
    top = label(reading.title) + (f" · session {reading.focus.session_ref}" if reading.focus else "") + "\n"
    top += f"It continues {reading.parent}, which holds its earlier history.\n" if reading.parent else ""
    return top + (manifest_text(reading.session, zone, _CHUNKS_ON_A_PAGE) if reading.session else "")


def note_line(note: "Note") -> str:
    return f"{label(note.path, 200)} · {note.ref} · version {note.version}"


def note_text(note: "Note") -> str:
    """A header at the margin, and the file's text indented below it."""
    warning = [f"Its frontmatter is not valid: {printable(note.problem)}."] if note.problem else []
    return "\n".join([note_line(note), *warning, body(_whole(note))])


def note_for_model(note: "Note", budget: int, start: int = 0, superseded_by: Sequence[str] = ()) -> str:
    """The note, masked and escaped, in at most `budget` tokens. A cut one gives the `start` of its rest as `next`."""
    from quoth.render.markup import element, escaped

    text = mask(_whole(note))
    if not 0 <= start <= len(text):
        raise InvalidInput(f"`start` must be between 0 and {len(text)} for this note.")

    def page(length: int) -> str:
        end = start + length
        cut = {"next": end, "characters_left": len(text) - end} if end < len(text) else {}
        about = {"ref": note.ref, "path": note.path, "version": note.version, "superseded_by": ", ".join(superseded_by)}
        return element("note", escaped(text[start:end]), **about, requires_approval=note.requires_approval, **cut)

    def fits(length: int) -> bool:
        return length <= 4 * budget and quarters(page(length)) <= 4 * budget

    rest = len(text) - start
    if fits(rest):
        return page(rest)
    if length := largest(rest, fits):
        return page(length)
    raise InvalidInput(f"A budget of {budget} tokens holds nothing of this note. Give a larger one.")


def _whole(note: "Note") -> str:
    return (note.frontmatter + note.body).removeprefix("\ufeff")
