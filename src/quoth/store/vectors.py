"""The vectors that workers share, and how far along each space's feed they have been made."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from quoth.store.database import Database

# A digest has 64 bits, and the databases' integers have a sign.
_SHIFT = 1 << 63


class VectorHead(NamedTuple):
    # The last change whose texts have their vectors.
    seq: int
    # The space's count of erasures when the vectors of erased texts were last removed.
    erasures: int


class VectorTable:
    def __init__(self, db: Database) -> None:
        self._db = db

    def heads(self, space_id: int) -> dict[str, VectorHead]:
        """By model."""
        rows = self._db.rows("SELECT model, seq, erasures FROM vector_heads WHERE space_id = ?", [space_id])
        return {model: VectorHead(seq, erasures) for model, seq, erasures in rows}

    def set_head(self, space_id: int, model: str, head: VectorHead) -> None:
        self._db.run(
            "INSERT INTO vector_heads VALUES (?, ?, ?, ?) ON CONFLICT (space_id, model)"
            " DO UPDATE SET seq = excluded.seq, erasures = excluded.erasures",
            [space_id, model, *head],
        )

    def digests(self, space_id: int, model: str) -> set[int]:
        sql = "SELECT digest FROM vectors WHERE space_id = ? AND model = ?"
        return {digest + _SHIFT for digest in self._db.column(sql, [space_id, model])}

    def among(self, space_id: int, model: str, digests: Collection[int]) -> set[int]:
        sql = "SELECT digest FROM vectors WHERE space_id = ? AND model = ? AND digest IN (...)"
        return {digest + _SHIFT for (digest,) in self._db.among(sql, [space_id, model], _signed(digests))}

    def add(self, space_id: int, model: str, seq: int, vectors: Mapping[int, bytes]) -> None:
        self._db.run_many(
            "INSERT INTO vectors (space_id, model, seq, digest, rows) VALUES (?, ?, ?, ?, ?)",
            [(space_id, model, seq, digest - _SHIFT, rows) for digest, rows in vectors.items()],
        )

    def remove(self, space_id: int, model: str, digests: Collection[int]) -> None:
        sql = "DELETE FROM vectors WHERE space_id = ? AND model = ? AND digest = ?"
        self._db.run_many(sql, [(space_id, model, digest) for digest in _signed(digests)])

    def after(self, space_id: int, model: str, seq: int, last: int, about: int) -> tuple[dict[int, bytes], int]:
        """Whole batches of vectors from after the change `seq` up to `last` at most, and how far they reach."""
        between = "FROM vectors WHERE space_id = ? AND model = ? AND seq > ? AND seq <= ?"
        end = self._db.value(f"SELECT seq {between} ORDER BY seq LIMIT 1 OFFSET ?", [space_id, model, seq, last, about])
        rows = self._db.rows(f"SELECT digest, rows {between} ORDER BY seq, digest", [space_id, model, seq, end or last])
        return {digest + _SHIFT: bytes(vectors) for digest, vectors in rows}, end or last


def _signed(digests: Collection[int]) -> list[int]:
    return [digest - _SHIFT for digest in digests]
