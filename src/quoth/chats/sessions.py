"""List sessions, each with the keywords and the room that counting its words gives."""

import builtins
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING

from quoth.chats import conversations
from quoth.chats.identities import ASSISTANT, authors_named
from quoth.chats.rooms import RoomRules
from quoth.core.errors import InvalidInput
from quoth.core.lists import LimitedList, limited
from quoth.core.records import Progress, Session
from quoth.core.times import bound
from quoth.store.scope import Feature
from quoth.store.sessions import SessionRow, SessionTopic
from quoth.text.secrets import without_secrets

if TYPE_CHECKING:
    from quoth.core.work import Work

_BATCH = 100
_SAMPLED_LENGTH = 1000


class Sessions(Feature):
    """The sessions of a memory: runs of messages in a conversation with no gap of 8 hours."""

    def list(
        self,
        name: str | None = None,
        *,
        space: str | None = None,
        since: datetime | None = None,
        before: datetime | None = None,
        project: str | None = None,
        source: str | None = None,
        room: str | None = None,
        author: str | None = None,
        file: str | None = None,
        commit: str | None = None,
        branch: str | None = None,
        oldest_first: bool = False,
        limit: int | None = 20,
    ) -> LimitedList[Session]:
        """List sessions, each with its time, participants, room and keywords, and what a coding session did.

        Args:
            name: A session's ref, or the name of a conversation, such as a coding client's own session id.
            since: Only sessions that reach past this time.
            before: Only sessions that start before this time.
            project: Only those of this project.
            source: Only those from this source.
            room: Only those in this room.
            author: Only those in which this person or handle wrote, or "You" or "Assistant".
            file: Only those that changed this file. Give its last parts, or its whole path, which also finds it in the
                project's other worktrees and on other machines.
            commit: Only those that made this commit. Give its hash or the start of that, or words of its subject.
            branch: Only those that were on this branch. Give its name or its last parts.
            oldest_first: Start with the session that began first.
            limit: The most to return. None is no limit.
            space: The space. None means the `space` setting.

        Returns:
            The sessions, by default the most recent first.

        Raises:
            NotFound: No conversation has that name.
            InvalidInput: The room is unknown, or a file, commit or branch is empty.
        """
        store, space_id, zone = self._store, self._space_id(space), self._settings.zone
        if room is not None and room not in self._rooms.names:
            raise InvalidInput(f"There is no room called {room!r}. The rooms are: {', '.join(self._rooms.names)}.")
        with store.snapshot():
            if name and (session_id := store.sessions.by_ref(space_id, name)):
                return LimitedList(self.manifests(space_id, [session_id]))
            listed = iter(store.sessions.listed(space_id, bound(since, zone), bound(before, zone), oldest_first))
            if (chosen := conversations.filtered_ids(store, space_id, name, project, source)) is not None:
                listed = (each for each in listed if each.conversation_id in chosen)
            if author is not None:
                handles, owner = authors_named(store, space_id, author)
                roles = ["user"] if owner else ["assistant"] if author == ASSISTANT else []
                theirs = store.conversations.with_handles(handles)
                listed = (each for each in listed if roles or each.conversation_id in theirs)
                listed = (each for each in listed if store.sessions.has_author(each.id, handles, roles))
            if room is not None:
                listed = (each for each in listed if self._current(each.id, each.topic).room == room)
            if (file, commit, branch) != (None, None, None):
                return limited(self._matching(space_id, listed, file, commit, branch), limit)
            rows = limited(listed, limit)
            found = LimitedList(self.manifests(space_id, [each.id for each in rows]))
            found.has_more = rows.has_more
            return found

    def manifests(self, space_id: int, session_ids: Iterable[int]) -> builtins.list[Session]:
        """Load sessions by id, with their current topics and their work."""
        found = (self._manifest(space_id, id, self._work(id)) for id in session_ids)
        return [manifest for manifest in found if manifest]

    def refresh(self, space: str) -> Iterator[Progress]:
        """Store the topics of the sessions that changed, so that listing need not work them out."""
        store = self._store
        outdated = store.sessions.outdated(self._space_id(space), self._rooms.digest)
        for start in range(0, len(outdated), _BATCH):
            # Inside the transaction, so that a turn arriving meanwhile marks the session as changed again.
            with store.transaction(space):
                for id in outdated[start : start + _BATCH]:
                    store.sessions.set_topic(id, self._derive(id))
            done = min(start + _BATCH, len(outdated))
            yield Progress(phase="manifests", done=done, total=len(outdated), unit="sessions")

    def _matching(
        self, space_id: int, listed: Iterable[SessionRow], file: str | None, commit: str | None, branch: str | None
    ) -> Iterator[Session]:
        from quoth.chats.work_filters import work_filters

        filters = work_filters(self._store, space_id, file, commit, branch)
        for each in filters:
            listed = each.candidates(listed)
        for row in listed:
            work = self._work(row.id)
            matches = [match for each in filters if work and (match := each.match(work, row.conversation_id))]
            if len(matches) == len(filters) and (session := self._manifest(space_id, row.id, work)):
                yield replace(session, match=matches[0].found, why=matches[0].why)

    def _manifest(self, space_id: int, session_id: int, work: "Work | None") -> Session | None:
        sessions = self._store.sessions
        session = sessions.manifest(space_id, session_id, self._current(session_id, sessions.topic(session_id)))
        return session and replace(session, work=work)

    def _work(self, session_id: int) -> "Work | None":
        from quoth.chats.work import work_in  # A hook that only stores needs none of its patterns.

        return work_in(self._store, *self._store.sessions.extent(session_id))

    @cached_property
    def _rooms(self) -> RoomRules:
        return RoomRules(self._settings.rooms)

    def _current(self, session_id: int, stored: SessionTopic) -> SessionTopic:
        return stored if stored.digest == self._rooms.digest else self._derive(session_id)

    def _derive(self, session_id: int) -> SessionTopic:
        sample = self._store.sessions.sample(session_id)
        # A password that became a keyword could no longer be told from any other word.
        texts = [without_secrets(text, _SAMPLED_LENGTH, asked_for) for text, _, asked_for in sample]
        room, words = self._rooms.describe(texts, {author for _, author, _ in sample if author})
        given = self._store.sessions.given_room(session_id)
        return SessionTopic(self._rooms.digest, given if given and given in self._rooms.names else room, tuple(words))
