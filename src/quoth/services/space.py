"""The features of one space, each built from those that it needs."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from quoth.core.limits import check_query
from quoth.core.sharing import NOT_SHARED
from quoth.services.home import HomeServices
from quoth.store.scope import SpaceScope

if TYPE_CHECKING:
    from quoth.admin.forget import Forgetting
    from quoth.chats.live_conversations import LiveConversation
    from quoth.chats.reading import ReadRequest
    from quoth.chats.reminders import Reminders
    from quoth.core.graph import NoteHit
    from quoth.core.hits import Hits, SearchFilters, Sort
    from quoth.core.records import Reading
    from quoth.derived.curator import Curator
    from quoth.derived.insights import Insights
    from quoth.notes.graph import Graph
    from quoth.notes.vault import Vault
    from quoth.services.erasing import OwnerReview

_LATEST_NOTES = 12


class SpaceServices:
    def __init__(self, home: HomeServices, scope: SpaceScope) -> None:
        self.home = home
        self.scope = scope

    def search(
        self,
        query: str,
        filters: "SearchFilters",
        limit: int,
        now: datetime | None,
        sort: "Sort" = "relevance",
        explain: bool = False,
    ) -> "Hits":
        """Search the messages, and without filters other than a project the notes too."""
        from quoth.chats.filters import resolve_filters
        from quoth.chats.person_search import about_person
        from quoth.core.hits import Filters

        check_query(query)
        scope, store, space_id = self.scope, self.scope.store, self.scope.space_id
        resolved = resolve_filters(scope, space_id, filters)

        def search(text: str, most: int) -> "Hits":
            engine = self.home.engine
            return engine.search(space_id, text, limit=most, now=now, filters=resolved, explain=explain, store=store)

        hits = about_person(scope, query, limit, search) if resolved == Filters() else search(query, limit)
        hits.sort_by(sort)
        if resolved.handles == frozenset() and not resolved.owner:
            hits.notices = [f"Nobody called {filters.author!r} has written in this space."]
        # The other filters are about messages, and no note could meet them.
        if not any(filters._replace(project=None)) and (scope.settings.vault or scope.own_vault.is_dir()):
            hits.add_notes(self.graph().search(query, project=filters.project))
        if store.hidden.any_conversation(space_id):
            hits.notices.append(NOT_SHARED)
        return hits

    def read(self, ref: str, request: "ReadRequest") -> "Reading":
        from quoth.derived.lookup import open_ref

        return open_ref(self.scope, lambda: self.home.engine, ref, request)

    def notes_at_hand(self, query: str) -> "list[NoteHit]":
        """The notes that match a query, and then the others that changed last."""
        if not self.scope.own_vault.is_dir():
            return []
        graph = self.graph()
        matching = graph.search(query)
        return [
            *matching,
            *(each for each in graph.latest(_LATEST_NOTES) if all(each.ref != hit.ref for hit in matching)),
        ]

    def forgetting(self) -> "Forgetting":
        from quoth.admin.forget import Forgetting

        return Forgetting(self.scope, lambda: self.home.engine, self.home.scrubber)

    def reminders(self, live: "LiveConversation") -> "Reminders":
        from quoth.chats.reminders import Reminders

        return Reminders(self.scope, self.home.engine, live)

    def vault(self, folder: Path | None = None) -> "Vault":
        from quoth.notes.vault import Vault

        return Vault(self.scope, folder)

    def graph(self, folder: Path | None = None) -> "Graph":
        from quoth.notes.graph import Graph

        return Graph(self.scope, self.vault(folder), lambda: self.home.engine)

    def review(self) -> "OwnerReview":
        from quoth.services.erasing import OwnerReview

        return OwnerReview(self.scope, self.vault(), self.home)

    def insights(self) -> "Insights":
        from quoth.derived.insights import Insights

        return Insights(self.scope, self.review())

    def curator(self) -> "Curator":
        from quoth.derived.curator import Curator

        return Curator(self.scope, self.vault(), self.review())
