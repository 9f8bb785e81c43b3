"""A search's filters, from the names that people type to the store's ids."""

from datetime import datetime, tzinfo

from quoth.chats.conversations import chosen
from quoth.core.errors import InvalidInput
from quoth.core.hits import Filters
from quoth.core.insights import LABELS, MessageLabel
from quoth.core.times import bound, instant
from quoth.core.turns import KINDS, ROLES, Kind, Role
from quoth.store import Store


def resolve(
    store: Store,
    space_id: int,
    zone: tzinfo,
    *,
    author: str | None = None,
    conversation: str | None = None,
    project: str | None = None,
    source: str | None = None,
    role: Role | None = None,
    kind: Kind | None = None,
    label: MessageLabel | None = None,
    since: datetime | None = None,
    before: datetime | None = None,
) -> Filters:
    for name, value, allowed in (("role", role, ROLES), ("kind", kind, KINDS), ("label", label, LABELS)):
        if value is not None and value not in allowed:
            raise InvalidInput(f"{name} must be one of {', '.join(allowed)}, not {value!r}.")
    handles, owner = None, False
    if author is not None:
        from quoth.chats.people import authors_named

        handles, owner = authors_named(store, space_id, author)
    return Filters(
        handles=handles,
        owner=owner,
        conversations=chosen(store, space_id, conversation, project, source),
        roles=frozenset([role]) if role else None,
        kinds=frozenset([kind]) if kind else None,
        messages=store.labels.messages(space_id, label) if label else None,
        since=instant(bound(since, zone)),
        before=instant(bound(before, zone)),
    )
