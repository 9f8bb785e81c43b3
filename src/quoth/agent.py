"""The narrow interface that MCP, hooks and bots get. Nothing here leaves its space."""

from datetime import datetime, tzinfo
from functools import cached_property
from typing import TYPE_CHECKING, Any

from quoth.feature import Bound
from quoth.model.stream import Kind, Role

if TYPE_CHECKING:
    from quoth.model.hits import Hits
    from quoth.model.records import Reading
    from quoth.profile import Handoffs, Profile


class AgentMemory:
    """One space, as an agent or a bot may use it. Threads may share it."""

    def __init__(self, bound: Bound, name: str, memory: Any) -> None:
        self._bound = bound
        self._name = name
        self._memory = memory

    @property
    def space(self) -> str:
        return self._bound.space

    @property
    def zone(self) -> tzinfo:
        """The time zone in which times are shown."""
        return self._bound.settings.zone

    def search(
        self,
        query: str,
        *,
        limit: int = 10,
        now: datetime | None = None,
        author: str | None = None,
        conversation: str | None = None,
        project: str | None = None,
        source: str | None = None,
        role: Role | None = None,
        kind: Kind | None = None,
        since: datetime | None = None,
        before: datetime | None = None,
    ) -> "Hits":
        """The messages that best answer a question. `now` anchors phrases such as "last week"."""
        return self._memory.search(
            query,
            space=self.space,
            limit=limit,
            now=now,
            author=author,
            conversation=conversation,
            project=project,
            source=source,
            role=role,
            kind=kind,
            since=since,
            before=before,
        )

    def read(
        self, ref: str, *, around: int | None = None, after: str | None = None, limit: int | None = None
    ) -> "Reading":
        """A message among its neighbours, a session or a conversation. `after` and `limit` page the last two."""
        return self._memory.read(ref, space=self.space, around=around, after=after, limit=limit)

    @cached_property
    def profile(self) -> "Profile":
        from quoth.profile import Profile

        return Profile(self._bound, self._name)

    @cached_property
    def handoffs(self) -> "Handoffs":
        from quoth.profile import Handoffs

        return Handoffs(self._bound, self._name)

    @cached_property
    def notes(self) -> Any:
        return self._memory.vault(self.space).for_agent(self._name)

    @cached_property
    def graph(self) -> Any:
        return self._memory.graph(self.space).for_agent()
