"""Answer an empty question with the messages that the filters name."""

from quoth.model.hits import Filters, Hit, Hits
from quoth.recall.marking import first_passage
from quoth.recall.words.view import View
from quoth.store import Store

_BATCH = 200


def newest_of(store: Store, space_id: int, view: View, filters: Filters, limit: int) -> Hits:
    """Those of `filters.messages` that pass the other filters too, the newest first."""
    placed = store.feed.newest_first(space_id, filters.messages or ())
    hits = Hits()
    for start in range(0, len(placed), _BATCH):
        batch = dict(placed[start : start + _BATCH])
        table = view.table(set(batch.values()))
        passing = set(table["id"][table.passing(filters)].tolist())
        loaded = store.messages.load_fields(space_id, passing & batch.keys())
        for fields in (loaded[id] for id in batch if id in loaded):
            if len(hits) == limit:
                hits.notices.append(f"Showing the latest {limit}. Raise the limit to see more.")
                return hits
            hits.append(Hit(**fields, score=0.0, passage=first_passage(fields["text"])))
    return hits
