"""Messages and notes in one answer, sharing one budget."""

from collections.abc import Callable
from datetime import tzinfo
from typing import Any

from quoth.context.as_json import hits_json
from quoth.context.budget import fitting, tokens
from quoth.context.escape import json_text
from quoth.context.hits import results
from quoth.model.hits import Hits
from quoth.model.records import Reading

# What the JSON around the notes costs: their key, and an empty list of hits.
_JSON_FRAME = 8
_MORE = "The rest did not fit: raise the budget.\n"


def found_text(hits: Hits, zone: tzinfo, budget: int | None, mark: Callable[[str], str] | None) -> tuple[str, int]:
    """For a terminal, with the number of hits and notes that it holds."""
    notes, count = _notes_text(hits, budget, for_model=False)
    notes = f"\n{notes}" if notes and hits else notes
    messages, shown = results(hits, zone, None if budget is None else budget - tokens(notes), mark)
    return messages + notes, shown + count


def found_json(hits: Hits, budget: int | None) -> dict[str, Any]:
    notes = []
    if hits.notes and (budget is None or _share(hits, budget) > _JSON_FRAME):
        from quoth.context.graph import note_hits_json

        notes = note_hits_json(hits.notes, None if budget is None else _share(hits, budget) - _JSON_FRAME)
    if budget is None:
        return hits_json(hits, None) | {"notes": notes}
    extra = {"notes": notes} if notes else {}
    return hits_json(hits, budget - (tokens(json_text(extra)) if notes else 0)) | extra


def found_for_model(hits: Hits, zone: tzinfo, budget: int) -> str:
    from quoth.context.answers import hits_for_model

    notes, _ = _notes_text(hits, budget, for_model=True)
    return hits_for_model(hits, zone, budget - tokens(notes)) + notes


def opened_for_model(reading: Reading, zone: tzinfo, budget: int, start: int) -> str:
    from quoth.context.answers import reading_for_model
    from quoth.context.notes import note_for_model
    from quoth.context.profile import handoff_text

    if reading.note:
        return note_for_model(reading.note, budget, start, reading.superseded_by)
    if reading.proposal:
        from quoth.context.review import proposal_text

        lines = proposal_text(reading.proposal, zone, for_model=True).splitlines(keepends=True)
        shown = fitting(lines, budget - tokens(_MORE))
        return "".join(shown) + _MORE * (len(shown) < len(lines))
    if reading.handoff:
        return handoff_text(reading.handoff, budget, zone)
    return reading_for_model(reading, zone, budget, start)


def _share(hits: Hits, budget: int) -> int:
    return budget // 3 if hits else budget


def _notes_text(hits: Hits, budget: int | None, for_model: bool) -> tuple[str, int]:
    if not hits.notes:
        return "", 0
    from quoth.context.graph import note_hits_text

    return note_hits_text(hits.notes, None if budget is None else _share(hits, budget), for_model=for_model)
