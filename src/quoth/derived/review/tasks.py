"""The tasks that the owner accepted."""

import builtins
from collections.abc import Sequence
from datetime import datetime

from quoth.chats import facts
from quoth.core.errors import NotFound
from quoth.core.review import Task
from quoth.core.times import now_micros
from quoth.derived.review import rewording
from quoth.notes.vault.writer import OWNER
from quoth.store.facts import StoredTask
from quoth.store.scope import SpaceScope
from quoth.text.secrets import mask


class Tasks:
    """The tasks of one space. A task is made by accepting its proposal."""

    def __init__(self, scope: SpaceScope) -> None:
        self._scope = scope
        self._store = scope.store

    def list(self, *, closed: bool = False, mine: bool | None = None) -> builtins.list[Task]:
        """List tasks, oldest first.

        Args:
            closed: List the closed ones in place of the open ones.
            mine: True for only the owner's tasks, False for only what others are to do.

        Returns:
            The tasks, each with its evidence and who approved it.
        """
        stored = self._store.tasks.all(self._scope.space_id)
        shown = self._shown([each for each in stored if (each.closed_at is not None) == closed])
        return [each for each in shown if mine in (None, each.mine)]

    def get(self, ref: str) -> Task:
        """Load one task, open or closed.

        Args:
            ref: The task's ref.

        Returns:
            The task.

        Raises:
            NotFound: No task in this space has that ref.
        """
        return self._find(ref)[1]

    def edit(self, ref: str, text: str | None = None, *, due: str | None = None, who: str | None = None) -> Task:
        """Change a task's words, its date or whose it is. Its evidence stays.

        Args:
            ref: The task's ref.
            text: What is to be done.
            due: When, such as "2026-03-06" or "Friday", counted from now. Empty means no date.
            who: Who is to do it: "me", or a name.

        Returns:
            The task as it now reads.

        Raises:
            NotFound: No task in this space has that ref.
            InvalidInput: Nothing is given, or the words are empty, too long or secret.
        """
        given = {name: value for name, value in {"text": text, "due": due, "who": who}.items() if value is not None}
        rewording.check_fields("task", given)
        self._find(ref)  # A wrong ref creates no home.
        with self._store.transaction(self._scope.space):
            id, _ = self._find(ref)
            proposal = self._store.proposals.load(self._scope.space_id, [id])[id]
            wording = rewording.of_insight(proposal, given, datetime.now(self._scope.settings.zone))
            self._store.proposals.reword(id, *wording)
        return self.get(ref)

    def delete(self, ref: str) -> Task:
        """Delete a task. Its proposal becomes a rejected one, so it is not made again and can be accepted again.

        Args:
            ref: The task's ref.

        Returns:
            The task as it was.

        Raises:
            NotFound: No task in this space has that ref.
        """
        self._find(ref)  # A wrong ref creates no home.
        with self._store.transaction(self._scope.space):
            id, task = self._find(ref)
            self._store.tasks.delete(id)
            self._store.proposals.reject(id, OWNER, now_micros())
        return task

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

    def _find(self, ref: str) -> tuple[int, Task]:
        """The id of its proposal, and the task."""
        stored = self._store.tasks.by_ref(self._scope.space_id, ref.strip().lower())
        if stored and (found := self._shown([stored])):
            return stored.proposal_id, found[0]
        raise NotFound(f"No task in this space has the ref {mask(ref)[:80]!r}. `quoth tasks` lists them.")

    def _shown(self, stored: Sequence[StoredTask]) -> builtins.list[Task]:
        return facts.tasks(self._store, self._scope.space_id, stored, self._scope.settings.zone)
