"""Look up how a term was written. The index holds only stems, which many unrelated spellings share."""

import numpy as np

from quoth.recall.text.terms import fold
from quoth.recall.words.cards import term_hash
from quoth.recall.words.searcher import in_a_row
from quoth.recall.words.view import View
from quoth.store import Store

_SAMPLE = 16


def texts_holding(store: Store, space_id: int, view: View, term: str) -> str:
    """Some of the messages that hold a term, folded and joined."""
    found = (view.searcher.best(in_a_row(field, [term]), _SAMPLE, "block")[0] for field in view.fields)
    table = view.whole_table if view.is_small else view.table({block for blocks in found for block in blocks})
    rows = np.searchsorted(table.term_ends, np.flatnonzero(table.terms == term_hash(term)), "right")
    ids = list(dict.fromkeys(table["id"][rows].tolist()))[-_SAMPLE:]
    return fold("\n".join(fields["text"] for fields in store.messages.load_fields(space_id, ids).values()))
