"""The form in which a kind of derived data is declared. `quoth.derived.kinds` lists the declarations."""

from collections.abc import Callable, Iterable
from datetime import tzinfo
from typing import Any, NamedTuple

from quoth.core.records import Reading
from quoth.store.derived import DerivedTable, Erased
from quoth.store.scope import SpaceScope


class ExportFile(NamedTuple):
    """A JSONL file in each space's folder of a full export."""

    name: str
    rows: Callable[[SpaceScope], Iterable[Any]]


class RefReader(NamedTuple):
    """How `read` opens a kind's refs, and shows what it opened."""

    # The field of the reading that holds the item. A new kind adds its field in a subclass of `Reading`.
    field: str
    # Raises `NotFound`. For an agent, the scope's store already lacks the rows that it may not see.
    load: Callable[[SpaceScope, str], Reading]
    # The item as text: for a terminal, and masked and escaped for a model, within a budget of tokens.
    show: Callable[[Any, tzinfo], str]
    show_to_model: Callable[[Any, tzinfo, int], str]


class DerivedKind(NamedTuple):
    """All that forget, check, export, `read` and the hiding from agents need to know of a kind."""

    table: DerivedTable
    # Its other tables.
    parts: tuple[DerivedTable, ...] = ()
    export: ExportFile | None = None
    # For the refs that start with the letter of `table`.
    reader: RefReader | None = None
    # For rows whose conversation is worked out on reading: the ids of those that go with what is erased.
    placed_in: Callable[[SpaceScope, Erased], Iterable[int]] | None = None
