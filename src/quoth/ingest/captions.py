"""Captions and transcripts that are added to a stored attachment."""

from dataclasses import replace

from quoth.core.errors import InvalidInput, NotFound
from quoth.core.records import Message
from quoth.core.times import to_micros
from quoth.core.turns import Turn
from quoth.ingest.collisions import edit_time, merge_wordings
from quoth.ingest.sizes import check_size
from quoth.store import Store
from quoth.store.timeline import BatchOrigin, MessageDraft


def add_caption(store: Store, space_id: int, ref: str, text: str, transcript: bool) -> Message:
    """Store a caption or a transcript as a message beside the attachment. A second one is an edit of the first."""
    place = store.messages.place(space_id, ref)
    if place is None:
        raise NotFound(f"No attachment has the ref {ref!r}. `quoth search NAME --kind attachment` finds them.")
    attachment = store.messages.load(space_id, [place.id])[place.id]
    if attachment.kind != "attachment":
        raise InvalidInput(
            f"{ref} is a {attachment.kind}, not an attachment. `quoth read {ref}` shows what is near it."
        )
    if not text.strip():
        raise InvalidInput("The text is empty.")
    form = "transcript" if transcript else "caption"
    # A transcript is the sender's own words. A caption added afterwards is not, so it has no author.
    turn = Turn(
        text,
        attachment.role,
        id=f"{form}:{ref}",
        author=attachment.author if transcript else None,
        meta={"describes": ref, "as": form},
    )
    check_size(turn)
    time = to_micros(attachment.time) if attachment.time else None
    offset = int(attachment.offset.total_seconds()) if attachment.offset else None
    draft = MessageDraft(turn, time, offset, None, place.handle_id if transcript else None, None)
    with store.transaction(attachment.space):
        if known := store.lookups.by_source_ids(place.conversation_id, [f"{form}:{ref}"]).get(turn.id):
            edit = replace(turn, edited=edit_time(known))
            merge_wordings(store, space_id, known, draft._replace(turn=edit))
            id = known.id
        else:
            id = store.timeline.add_beside(
                BatchOrigin(space_id, place.conversation_id, None, "caption"), draft, place.id
            )
    return store.messages.load(space_id, [id])[id]
