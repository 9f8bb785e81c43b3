"""What a writer hands to the store."""

from typing import Any, NamedTuple

from quoth.model.stream import Turn
from quoth.model.times import to_micros
from quoth.store.codec import pack, pack_json


class Filing(NamedTuple):
    """Where a batch goes, and who brought it."""

    space_id: int
    conversation_id: int
    import_id: int | None
    filed_by: str
    # The version of the source that read it.
    reader_version: int = 1


class Draft(NamedTuple):
    """A turn with its time and author resolved."""

    turn: Turn
    time: int | None
    utc_offset: int | None
    wall: int | None
    handle_id: int | None
    match_key: int | None

    @property
    def edited_at(self) -> int | None:
        when = self.turn.edited
        # An offset can put a time in the calendar's first or last year past its end.
        return None if isinstance(when, bool) or not 1 < when.year < 9999 else to_micros(when)


# The columns that hold what the source said, in the order of `content`.
CONTENT = (
    "source_id, match_key, kind, role, handle_id, author, time, utc_offset, wall, reply_to, thread,"
    " edited, edited_at, meta, text"
)


def content(draft: Draft) -> tuple[Any, ...]:
    turn = draft.turn
    return (
        pack(turn.id),
        draft.match_key,
        turn.kind,
        turn.role,
        draft.handle_id,
        pack(turn.author),
        draft.time,
        draft.utc_offset,
        draft.wall,
        pack(turn.reply_to),
        pack(turn.thread),
        int(bool(turn.edited or turn.earlier)),
        draft.edited_at,
        pack_json(turn.meta),
        pack(turn.text),
    )
