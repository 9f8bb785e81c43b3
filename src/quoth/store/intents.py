"""The journal of accepted proposals whose files may not all be written yet."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from quoth.store.codec import pack, unpack
from quoth.store.database import Database

if TYPE_CHECKING:
    from quoth.model.notes import FileChange


class Intent(NamedTuple):
    """All that is needed to finish a change to the vault, or to take it back."""

    proposal_id: int
    what: str
    why: str
    decided_by: str
    decided_at: int
    files: Sequence["FileChange"]
    # Each file's bytes before the change, where None is no file.
    earlier: Mapping[str, bytes | None]


class Intents:
    def __init__(self, db: Database) -> None:
        self._db = db

    def open(self, space_id: int, intent: Intent) -> None:
        id, what, why, by, time, files, earlier = intent
        self._db.run(
            "INSERT INTO intents VALUES (?, ?, ?, ?, ?, ?)", [space_id, id, pack(what), pack(why), pack(by), time]
        )
        rows = [(space_id, id, pack(f.path), f.version, *map(pack_bytes, (f.content, earlier[f.path]))) for f in files]
        self._db.run_many("INSERT INTO intent_files VALUES (?, ?, ?, ?, ?, ?)", rows)

    def close(self, proposal_id: int) -> None:
        self._db.run("DELETE FROM intents WHERE proposal_id = ?", [proposal_id])

    def unfinished(self, space_id: int) -> list[Intent]:
        from quoth.model.notes import FileChange

        found = []
        listing = "SELECT proposal_id, what, why, decided_by, decided_at FROM intents WHERE space_id = ?"
        for id, what, why, by, time in self._db.rows(listing, [space_id]):
            rows = self._db.rows("SELECT path, version, content, earlier FROM intent_files WHERE proposal_id = ?", [id])
            files = [FileChange(unpack(path), version, unpack_bytes(content)) for path, version, content, _ in rows]
            earlier = {unpack(path): unpack_bytes(before) for path, _, _, before in rows}
            found.append(Intent(id, unpack(what), unpack(why), unpack(by), time, files, earlier))
        return found


def pack_bytes(content: bytes | None) -> str | None:
    """As text, so that a search for words finds them in a file that waits too."""
    return None if content is None else pack(content.decode(errors="surrogateescape"))


def unpack_bytes(stored: str | None) -> bytes | None:
    return None if stored is None else unpack(stored).encode(errors="surrogateescape")
