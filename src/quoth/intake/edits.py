"""A stored message comes again in other words. Every wording is kept, and the newest is shown."""

from quoth.store import Store
from quoth.store.drafts import Draft
from quoth.store.matching import Known


def reconcile(store: Store, space_id: int, known: Known, draft: Draft) -> bool:
    """Take in what the draft knows of the wordings. Returns whether any was new."""
    turn = draft.turn
    if turn.text == known.text and not turn.earlier:
        return False
    earlier = store.revising.earlier(known.id)
    later = known.edited_at is not None and (draft.edited_at or 0) > known.edited_at
    # Exports may arrive in any order: one that lacks the mark of an edit that we hold was made before it.
    outdated = (draft.edited_at or 0) < (known.edited_at or 0) or (known.edited and not earlier and not turn.edited)
    replaces = turn.text != known.text and (later or not (outdated or turn.text in earlier))
    if replaces:
        wordings = [*turn.earlier, *earlier, known.text] if turn.earlier else [*earlier, known.text]
    else:
        wordings = [*earlier, *turn.earlier, turn.text]
    present = turn.text if replaces else known.text
    wordings = [wording for wording in dict.fromkeys(wordings) if wording != present]
    if not replaces and set(wordings) <= set(earlier):
        return False
    store.revising.keep_wordings(space_id, known.id, wordings)
    if replaces:
        store.revising.reword(space_id, known.id, draft)
    return True
