"""The agent's interface for one end user of an app."""

from collections.abc import Iterable, Sequence
from typing import Any

from quoth.agent import AgentMemory
from quoth.chats import threads
from quoth.chats.ids import chat_named, required_id
from quoth.core.groups import Id, Recorded
from quoth.core.hits import Filters, Hits
from quoth.core.lists import LimitedList
from quoth.core.records import Message
from quoth.core.turns import Turn
from quoth.core.users import Thread
from quoth.services.space import SpaceServices


class UserMemory(AgentMemory):
    """One end user, with all their threads. Get it from `Memory.user`. It holds nothing, so get one for each request.

    It has every call of `memory.agent()`, in a space of the user's own.

    Attributes:
        id: The user's id, as text.
    """

    def __init__(self, services: SpaceServices, name: str, id: str) -> None:
        super().__init__(services, name)
        self.id = id

    def context(
        self,
        conversation: Id | None = None,
        query: str | None = None,
        *,
        caller: Id | None = None,
        budget: int = 2000,
        also: Iterable[Id] = (),
        direct: bool | None = None,
        history: bool = True,
    ) -> str:
        """Build what a model needs to answer this user: their preferences and notes, what they said of themselves, the
        messages of any thread that match, and this thread's recent turns. While all their messages fit, it has all.

        A thread that is a group gets only what `memory.agent().context` gives.

        Args:
            conversation: The thread's id, if there is a thread. It need not have a message yet.
            query: What to search for. By default the user's last message in the thread.
            caller: In a group, the id of the member who is asking.
            budget: The most tokens that the text may have.
            also: In a group, other conversations to search.
            direct: False if the thread is a group. One that ever had two people is, whatever this says.
            history: False leaves out the thread's own messages, for a prompt that has them already.

        Returns:
            Text for a prompt, with stored markup escaped and secrets masked. It is empty if nothing is known.

        Raises:
            InvalidInput: The budget is not a number of tokens, or an id cannot be used.
        """
        from quoth.chats.user_context import UserContextBuilder

        # The user is no second person in their own thread, under whatever name they wrote there.
        other = None if caller is None or str(caller) == self.id else caller
        builder, home = UserContextBuilder(self._scope, conversation, other, budget, (), direct), self._services.home
        if builder.is_group:
            return super().context(
                required_id(conversation, "A group's conversation"),
                query,
                caller=caller,
                budget=budget,
                also=also,
                direct=direct,
            )

        def search(text: str, limit: int, filters: Filters) -> Hits:
            home.embedder.prepare(self.space)
            return home.engine.search(self._scope.space_id, text, limit=limit, filters=filters, store=self._scope.store)

        question, portrait = builder.question(query), self.profile.read(evidence=False)
        return builder.text(search, question, portrait, self._services.notes_at_hand(question), history)

    def threads(self, *, limit: int | None = 100, offset: int = 0) -> LimitedList[Thread]:
        """List the user's threads.

        Args:
            limit: The most to return. None is no limit.
            offset: How many to pass over first.

        Returns:
            The threads, the most recently active first.

        Raises:
            InvalidInput: `limit` is below 1, or `offset` is negative.
        """
        return threads.threads(self._scope, limit, offset)

    def history(self, conversation: Id, *, limit: int | None = None, before: str | None = None) -> LimitedList[Message]:
        """Read one thread verbatim, tool calls included.

        Args:
            conversation: The thread's exact id or ref. One without messages gives an empty list.
            limit: Give only so many of the latest records. None is no limit.
            before: Give only what precedes the message with this ref.

        Returns:
            The records in their order. With `has_more`, there are earlier ones.

        Raises:
            InvalidInput: `limit` is below 1, or the id cannot be used.
            NotFound: `before` is not a message of the thread.
        """
        return threads.history(self._scope, conversation, limit, before)

    def export(self) -> dict[str, Any]:
        """Export all that is stored of the user.

        Returns:
            JSON values: the `user`'s id, their `messages` as native records, their `notes` and `members` with the
            text of each, and a list for each other file of a full export, such as `preferences`.
        """
        from quoth.admin.backup.export import as_one_document

        return {"user": self.id} | as_one_document(self._scope)

    def erase(self) -> int:
        """Erase the user for good: every thread, preference and note, and their bytes in the home's files.

        Returns:
            How many records were erased.

        Raises:
            Busy: An import, a backup or another forget did not end in time. Nothing was erased.
            QuothError: The record is erased, but some files are not yet clean. The next start finishes that.
        """
        from quoth.core.forget import Selection

        return self._services.forgetting().erase(Selection(everything=True), batched=False)

    def erase_thread(self, conversation: Id) -> int:
        """Erase one thread for good, with all that was made from it. Its bytes leave the files within a minute.

        Args:
            conversation: The thread's exact id or ref.

        Returns:
            How many records were erased.

        Raises:
            InvalidInput: The id cannot be used.
            Busy: An import, a backup or another forget did not end in time. Nothing was erased.
        """
        from quoth.core.forget import Selection

        refs = tuple(part.ref for part in chat_named(self._scope.store, self._scope.space_id, conversation).parts)
        return self._services.forgetting().erase(Selection(conversations=refs), batched=True) if refs else 0

    def append(self, conversation: Id, turns: Sequence[Turn]) -> Recorded:
        """For an adapter, whose framework hands over each item once: store these as new, all or none."""
        from quoth.ingest.live_lists import append

        return self._noted(append(self._scope, self._name, conversation, turns))

    def merge(self, conversation: Id, messages: Iterable[Any]) -> Recorded:
        """For an adapter, whose framework may give a message a new id in each run: otherwise as `record_messages`."""
        from quoth.ingest.live_lists import record_list
        from quoth.ingest.model_messages import MessageReader

        turns = MessageReader().turns(messages)
        return self._noted(record_list(self._scope, self._name, conversation, turns, None, (), has_lasting_ids=False))

    def pop(self, conversation: Id) -> Message | None:
        """For an adapter: erase a thread's last record, and return it."""
        from quoth.admin.forget.retraction import retract_last

        return retract_last(self._scope, self._services.home.forget_runner(self._scope), conversation)
