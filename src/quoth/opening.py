"""Opening any ref: it belongs to the archive, the vault or the hand-offs."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from quoth.archive.reading import Reader
from quoth.archive.sessions import Sessions
from quoth.feature import Bound
from quoth.model.errors import NotFound
from quoth.model.names import is_ref
from quoth.model.profile import HANDOFF_LETTER
from quoth.model.records import Reading

if TYPE_CHECKING:
    from quoth.vault import Vault


def open_ref(
    bound: Bound,
    sessions: Sessions,
    vault: Callable[[], "Vault"],
    ref: str,
    around: int | None,
    after: str | None,
    limit: int | None,
) -> Reading:
    """A name that is no ref means a conversation if there is one, else a note."""
    try:
        return Reader(bound.store, sessions, bound.space_id).read(ref, around, after, limit)
    except NotFound:
        with suppress(NotFound):
            if is_ref(ref, HANDOFF_LETTER):
                from quoth.profile import Handoffs

                return Reading(title="Hand-off", messages=(), handoff=Handoffs(bound, "reader").get(ref))
            note = vault().read(ref)
            return Reading(title=note.title, messages=(), note=note)
        raise
