"""Fresh refs, and the redirects of old ones."""

from collections.abc import Sequence

from quoth.core.names import is_ref, new_ref, random_letters
from quoth.store.database import Database


def unused_ref(db: Database, table: str, letter: str, wanted: str | None = None) -> str:
    """`wanted`, which an export brought along, if it is free; else a new ref."""
    ref = wanted if wanted and is_ref(wanted, letter) else new_ref(letter)
    while db.value(f"SELECT 1 FROM {table} WHERE ref = ?", [ref]):
        ref = new_ref(letter)
    return ref


def message_refs(db: Database, wanted: Sequence[str | None]) -> list[str]:
    """A free ref for each message of a batch."""
    # A random start shared by the batch keeps its writes on a few pages of the ref index, however large that is.
    start = "m" + random_letters(4)
    brought = {ref for ref in wanted if ref and is_ref(ref, "m")}
    taken = set(db.column("SELECT ref FROM messages WHERE ref > ? AND ref < ?", [start, start + "zzzzzzz"]))
    brought -= {row[0] for row in db.among("SELECT ref FROM messages WHERE ref IN (...)", [], brought)}
    taken |= brought
    refs = []
    for ref in wanted:
        if ref and ref in brought:
            brought.remove(ref)
            refs.append(ref)
        else:
            while (fresh := start + random_letters(6)) in taken:
                pass
            taken.add(fresh)
            refs.append(fresh)
    return refs


def redirect(db: Database, space_id: int, ref: str, target: str) -> None:
    db.run("UPDATE redirects SET target = ? WHERE target = ?", [target, ref])
    db.run("INSERT INTO redirects VALUES (?, ?, ?)", [ref, space_id, target])


def current_ref(db: Database, space_id: int, ref: str) -> str:
    return str(db.value("SELECT target FROM redirects WHERE ref = ? AND space_id = ?", [ref, space_id]) or ref)
