"""The tasks that the owner accepted."""

import builtins
from collections.abc import Sequence

from quoth.chats import facts
from quoth.core.errors import NotFound
from quoth.core.review import Task
from quoth.core.times import now_micros
from quoth.store.facts import StoredTask
from quoth.store.scope import SpaceScope
from quoth.text.secrets import mask


class Tasks:
    """The tasks of one space. A task is made by accepting its proposal."""

    def __init__(self, scope: SpaceScope) -> None:
        self._scope = scope
        self._store = scope.store

    def list(self, *, closed: bool = False) -> builtins.list[Task]:
        """List tasks, oldest first.

        Args:
            closed: List the closed ones in place of the open ones.

        Returns:
            The tasks, each with its evidence and who approved it.
        """
        stored = self._store.tasks.all(self._scope.space_id)
        return self._shown([each for each in stored if (each.closed_at is not None) == closed])

    def get(self, ref: str) -> Task:
        """Load one task, open or closed.

        Args:
            ref: The task's ref.

        Returns:
            The task.

        Raises:
            NotFound: No task in this space has that ref.
        """
        stored = self._store.tasks.by_ref(self._scope.space_id, ref.strip().lower())
        if stored and (found := self._shown([stored])):
            return found[0]
        raise NotFound(f"No task in this space has the ref {mask(ref)[:80]!r}. `quoth tasks` lists them.")

    def close(self, ref: str) -> Task:
        """Mark a task as done. Closing it again keeps the first time.

        Args:
            ref: The task's ref.

        Returns:
            The closed task.

        Raises:
            NotFound: No task in this space has that ref.
        """
        task = self.get(ref)
        return task if task.closed_at else self._set_closed(task, now_micros())

    def reopen(self, ref: str) -> Task:
        """Mark a closed task as open again.

        Args:
            ref: The task's ref.

        Returns:
            The open task.

        Raises:
            NotFound: No task in this space has that ref.
        """
        return self._set_closed(self.get(ref), None)

    def _set_closed(self, task: Task, time: int | None) -> Task:
        with self._store.transaction(self._scope.space):
            self._store.tasks.set_closed(task.ref, time)
        return self.get(task.ref)

    def _shown(self, stored: Sequence[StoredTask]) -> builtins.list[Task]:
        return facts.tasks(self._store, self._scope.space_id, stored)
