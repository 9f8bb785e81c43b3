"""Resolve a search's filters from the names that people type to the store's ids."""

from quoth.chats.conversations import filtered_ids
from quoth.core.errors import InvalidInput
from quoth.core.hits import Filters, SearchFilters
from quoth.core.insights import LABELS
from quoth.core.times import bound, instant
from quoth.core.turns import KINDS, ROLES
from quoth.store.scope import SpaceScope


def resolve_filters(scope: SpaceScope, space_id: int, given: SearchFilters) -> Filters:
    """Look up the author and conversations that are named. Raises `NotFound` for an unknown conversation."""
    store, zone = scope.store, scope.settings.zone
    for name, allowed in (("role", ROLES), ("kind", KINDS), ("label", LABELS)):
        if (value := getattr(given, name)) is not None and value not in allowed:
            raise InvalidInput(f"{name} must be one of {', '.join(allowed)}, not {value!r}.")
    handles, owner = None, False
    if given.author is not None:
        from quoth.chats.identities import authors_named

        handles, owner = authors_named(store, space_id, str(given.author))
    return Filters(
        handles=handles,
        owner=owner,
        conversations=filtered_ids(store, space_id, given.conversation, given.project, given.source),
        roles=frozenset([given.role]) if given.role else None,
        kinds=frozenset([given.kind]) if given.kind else None,
        messages=store.labels.messages(space_id, given.label) if given.label else None,
        since=instant(bound(given.since, zone)),
        before=instant(bound(given.before, zone)),
    )
