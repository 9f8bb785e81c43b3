"""Compare a vault's index with one made afresh from its files. The work is done on copies in memory."""

from contextlib import closing
from pathlib import Path
from typing import Literal

from quoth.graph.refreshing import Refresh
from quoth.store.note_index import NoteIndex
from quoth.vault import Listing, Vault

Mismatches = dict[str, Literal["missing", "extra", "different"]]


def mismatches(path: Path, vault: Vault | None) -> Mismatches | None:
    """By note; None if the notes changed meanwhile. With no vault, the file is only tested. Raises `IndexDamaged`."""
    with closing(NoteIndex()) as kept, closing(NoteIndex()) as fresh:
        kept.copy_from(path)
        kept.verify()
        if vault is None:
            return {}
        listing = vault.listing()
        # The copy first takes in the notes that changed, as any question would, so that a lag is no difference.
        held, wanted = (_caught_up(index, vault, listing) for index in (kept, fresh))
    if vault.listing() != listing:
        return None
    return {
        note: "missing" if note not in held else "extra" if note not in wanted else "different"
        for note in sorted(held.keys() | wanted.keys())
        if held.get(note) != wanted.get(note)
    }


def _caught_up(index: NoteIndex, vault: Vault, listing: Listing) -> dict[str, int]:
    index.prepare()
    for _ in Refresh(index, vault, index.stamps(), listing).steps():
        pass
    return index.digests()
