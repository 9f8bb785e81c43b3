"""The tasks that the owner accepted."""

import builtins
from collections.abc import Sequence

from quoth.feature import Bound
from quoth.model.errors import NotFound
from quoth.model.review import Task
from quoth.model.secrets import mask
from quoth.model.times import instant, now_micros
from quoth.people.confirmed import approval
from quoth.store.tasks import StoredTask


class Tasks:
    def __init__(self, bound: Bound) -> None:
        self._bound = bound
        self._store = bound.store

    def list(self, *, closed: bool = False) -> builtins.list[Task]:
        """The open ones, or the closed ones, oldest first."""
        stored = self._store.tasks.all(self._bound.space_id)
        return self._shown([each for each in stored if (each.closed_at is not None) == closed])

    def get(self, ref: str) -> Task:
        stored = self._store.tasks.by_ref(self._bound.space_id, ref.strip().lower())
        if stored and (found := self._shown([stored])):
            return found[0]
        raise NotFound(f"No task in this space has the ref {mask(ref)[:80]!r}. `quoth tasks` lists them.")

    def close(self, ref: str) -> Task:
        """Closing it again keeps the first time."""
        task = self.get(ref)
        return task if task.closed_at else self._set_closed(task, now_micros())

    def reopen(self, ref: str) -> Task:
        return self._set_closed(self.get(ref), None)

    def _set_closed(self, task: Task, time: int | None) -> Task:
        with self._store.transaction(self._bound.space):
            self._store.tasks.set_closed(task.ref, time)
        return self.get(task.ref)

    def _shown(self, stored: Sequence[StoredTask]) -> builtins.list[Task]:
        proposals = self._store.proposals.load(self._bound.space_id, [each.proposal_id for each in stored])
        return [
            Task(ref=each.ref, closed_at=instant(each.closed_at), **proposal.details, **approval(proposal))
            for each in stored
            if (proposal := proposals.get(each.proposal_id))
        ]
