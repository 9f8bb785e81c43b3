"""The library's results as JSON values. These keys are public."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from datetime import date, datetime, timedelta
from typing import Any

from quoth.core.hits import Hit, Hits
from quoth.core.records import Message
from quoth.core.times import iso, offset_text
from quoth.render.escape import json_text
from quoth.render.plain import CUT, quarters, within

_NATIVE = ("space", "conversation", "author", "role", "kind", "time")


def as_json(value: Any) -> Any:
    """A result as plain dicts, lists and strings."""
    if is_dataclass(value):
        plain = {each.name: as_json(getattr(value, each.name)) for each in fields(value) if each.repr}
        # A message has the fields of a native record, which calls the source's id `id`.
        return {"id": value.source_id} | plain if isinstance(value, Message) else plain
    if isinstance(value, datetime):
        return iso(value)
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, timedelta):
        return offset_text(value)
    if isinstance(value, Mapping):
        return {key: as_json(each) for key, each in value.items()}
    return [as_json(each) for each in value] if isinstance(value, list | tuple) else value


def hits_json(hits: Hits, budget: int | None) -> dict[str, Any]:
    """Hits as JSON. Under a budget the whole document fits it: a hit then has its passage as `text`, and few fields."""
    if budget is None:
        about = {"has_more": hits.has_more, "sessions": as_json(hits.sessions), "notices": hits.notices}
        return {"hits": as_json(hits), **about}
    room = 4 * budget - quarters(json_text({"hits": []}) + "\n")
    return {"hits": [_brief(hit) for hit in within(hits, room, lambda hit: quarters(json_text(_brief(hit)) + ", "))]}


def _brief(hit: Hit) -> dict[str, Any]:
    shown = f" {CUT} ".join(hit.text[start:end] for start, end in hit.passages)
    brief = {name: as_json(getattr(hit, name)) for name in _NATIVE}
    brief |= {"id": hit.source_id, "source_id": hit.source_id, "text": shown}
    brief |= {"ref": hit.ref, "score": round(hit.score, 3)}
    if shown != hit.text:
        brief["cut"] = True
    return brief | ({"explanation": as_json(hit.explanation)} if hit.explanation else {})
