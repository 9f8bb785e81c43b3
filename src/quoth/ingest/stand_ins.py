"""Ids that take the place of those which were made from a forgotten message's words.

Codex and Cursor give turns no ids. Their readers make one from the words of the turn and of the earlier turns in its
scope: a Codex turn, or what follows a Cursor prompt. Such an id would confirm a guess of those words.
"""

import re
import secrets
from collections.abc import Iterable, Iterator, Mapping
from typing import TypeVar

from quoth.ingest.fingerprints import shared_id_key
from quoth.sources.base import STAND_IN, is_copy
from quoth.sources.tools.transcript import digest
from quoth.store import Store

SOURCES = ("codex", "cursor")
_SCOPE = re.compile(r"[^:/#]*")
# Never stored. While the process runs, a turn that comes twice gets one stand-in.
_KEY = secrets.token_hex()

T = TypeVar("T")


def stand_in(id: str) -> str:
    """A replacement for an id, from which its words cannot be guessed."""
    return STAND_IN + digest(_KEY, id)


def rename(store: Store, source: str, shared_ids: bool, ids: Mapping[int, str]) -> None:
    """Give stored messages these source ids."""
    store.markers.rename((id, new, shared_id_key(source, new) if shared_ids else None) for id, new in ids.items())


def is_stand_in(id: str | None) -> bool:
    return (id or "").startswith(STAND_IN)


def dependents(turns: Iterable[tuple[T, str | None, bool]]) -> Iterator[tuple[T, str]]:
    """Given (turn, id, is forgotten) in order, yield the kept turns whose id may depend on a forgotten one."""
    scopes = set()
    for turn, id, is_forgotten in turns:
        if id and not (is_stand_in(id) or is_copy(id)):
            scope = _SCOPE.findall(id)[0]
            if is_forgotten:
                scopes.add(scope)
            elif scope in scopes:
                yield turn, id
