"""From what the owner named to the messages, conversations and people that it means."""

from collections.abc import Iterable

from quoth.admin.forget.order import ForgetOrder
from quoth.chats.conversations import conversation_named
from quoth.chats.ids import answer_id, turn_of
from quoth.core.errors import Ambiguous, InvalidInput, NotFound
from quoth.core.forget import Phrase, Selection, comparable
from quoth.core.groups import LIVE, QUOTED, quote_in
from quoth.core.names import folded, is_ref
from quoth.core.records import Handle
from quoth.core.times import bound as moment
from quoth.store.erasure_rules import strings_in
from quoth.store.scope import SpaceScope
from quoth.store.tracing import TracedConversation, TracedMessage

_MOST_LISTED = 20


def check_selection(selection: Selection) -> None:
    """Refuse a selection that names nothing, or would match more than it seems to."""
    names = (*selection.messages, *selection.conversations, *selection.people)
    if selection.matching is not None and not comparable(selection.matching):
        raise InvalidInput("The text to forget is empty, and would match everything. Nothing was erased.")
    if not all(name.strip() for name in names):
        raise InvalidInput("A message, a conversation or a person has an empty name. Nothing was erased.")
    is_narrow = bool(names or selection.since or selection.before or selection.matching)
    if selection.everything and is_narrow:
        raise InvalidInput("Forget either everything in the space or a part of it, not both.")
    if not (selection.everything or is_narrow):
        raise InvalidInput("Name what to forget: messages, a conversation, a person, a period, a text or everything.")


class Selector:
    """Turns a selection into an order. It only reads."""

    def __init__(self, scope: SpaceScope, selection: Selection) -> None:
        self._store = store = scope.store
        self._space_id = space_id = scope.space_id
        self._selection = selection
        self._order = ForgetOrder(space=scope.space, everything=selection.everything)
        self._chats = store.tracing.conversations(space_id)
        self._since, self._before = (moment(each, scope.settings.zone) for each in (selection.since, selection.before))
        if self._since is not None and self._before is not None and self._since >= self._before:
            raise InvalidInput("The period ends before it begins. Check its two dates.")
        self._phrase = Phrase(selection.matching)
        self._labels = store.handles.labels(space_id)
        self._refs = self._messages_named(selection.messages)
        self._conversations = self._conversations_named(selection.conversations)
        self._people: set[int] = set()
        self._handles: set[int] = set()
        self._is_owner = False
        for name in selection.people:
            self._add_person(name)
        self._reworded = store.tracing.once_worded(space_id, self._phrase.found_in) if self._phrase else set()
        self._matching_handles = {
            id
            for id, _, *names in self._labels
            if self._phrase and any(map(self._phrase.found_in, filter(None, names)))
        }
        self._author_ids = {id for handle, _, _, id in self._labels if id and handle in self._handles}
        for id in list(self._author_ids):
            self._author_ids.update(store.rosters.aliases.of(space_id, id))
        self._author_names = {name for handle, _, name, _ in self._labels if name and handle in self._handles}
        # The messages that are taken only because their author's name or id holds the text.
        self.by_name = 0
        # After `order`: how many messages each conversation loses.
        self.losses: dict[int, int] = {}
        self._namesakes = self._find_namesakes()
        # The senders of messages that would be taken if those senders had been named.
        self._passed_over: set[int | None] = set()

    def order(self) -> ForgetOrder:
        selection, order = self._selection, self._order
        chosen = {conversation for _, conversation in self._refs.values()} if self._refs else set(self._chats)
        for id in sorted(chosen & self._conversations if selection.conversations else chosen):
            self._take(self._chats[id])
        if self._is_named_alone():
            self._widen()
        if selection.everything:
            order.conversations = list(self._chats)
        return order

    def namesakes(self) -> tuple[Handle, ...]:
        """After `order`: the senders who may be a chosen person, and of whom more would go if they were."""
        return tuple(
            handle
            for id, handle in self._namesakes.items()
            if id in self._passed_over or (self._is_named_alone() and not handle.blocked)
        )

    def _is_named_alone(self) -> bool:
        selection = self._selection
        parts = [selection.messages, selection.conversations, selection.people, selection.matching]
        return sum(map(bool, parts)) == 1 and not (selection.since or selection.before)

    def _find_namesakes(self) -> dict[int, Handle]:
        """Other senders with a chosen person's name, unless they are linked to someone else. They are never taken."""
        if not self._selection.people:
            return {}
        people = (each.name for each in self._store.people.names(self._space_id) if each.id in self._people)
        names = set(map(folded, [*people, *self._author_names]))
        alike = {id for id, _, *labels in self._labels if names.intersection(map(folded, filter(None, labels)))}
        found = self._store.handles.load(self._space_id, alike - self._handles)
        return {id: handle for id, handle in found.items() if not (handle.person_ref and self._people)}

    def _widen(self) -> None:
        """A conversation, person or text that is named alone goes itself, not only its messages."""
        order, people = self._order, self._store.people.names(self._space_id)
        order.conversations, order.phrase = sorted(self._conversations), self._selection.matching
        order.handles = sorted(handles := self._handles | self._matching_handles)
        order.people = [each.id for each in people if each.id in self._people or self._phrase.found_in(each.name)]
        order.members = sorted({id for handle, _, _, id in self._labels if id and handle in handles})
        order.names = sorted(self._author_names | {each.name for each in people if each.id in self._people})
        order.said += [(each.ref, "") for each in people if each.id in order.people]

    def _take(self, chat: TracedConversation) -> None:
        taken: set[int] = set()
        turns: set[str] = set()
        # A caption goes with its attachment, and in a live chat an answer goes with the person whom it answers.
        followers: set[str] = set()
        replies = []
        for message in self._store.tracing.messages(chat.id, words=bool(self._phrase)):
            if message.source_id in followers or self._is_chosen(message):
                taken.add(message.id)
                if message.kind == "attachment":
                    followers |= {f"caption:{message.ref}", f"transcript:{message.ref}"}
                if message.source_id:
                    turns.add(turn := turn_of(message.source_id))
                    if self._selection.people and chat.source == LIVE:
                        followers.add(answer_id(turn))
            elif QUOTED in message.meta:
                replies.append(message)
        self._order.messages += sorted(taken)
        self.losses[chat.id] = len(taken)
        self._order.quoting += [each.id for each in replies if each.reply_to in turns or self._quotes_it(each)]

    def _is_chosen(self, message: TracedMessage) -> bool:
        if (self._refs and message.ref not in self._refs) or not self._is_in_period(message):
            return False
        is_owners = self._is_owner and message.role == "user" and not message.handle_id
        if self._selection.people and not (message.handle_id in self._handles or is_owners):
            if message.handle_id in self._namesakes and (not self._phrase or self._says_it(message)):
                self._passed_over.add(message.handle_id)
            return False
        if not self._phrase or self._says_it(message):
            return True
        by_name = message.handle_id in self._matching_handles or self._phrase.found_in(message.author or "")
        self.by_name += by_name
        return by_name

    def _says_it(self, message: TracedMessage) -> bool:
        if message.id in self._reworded or self._phrase.found_in(message.text or ""):
            return True
        return self._holds(strings_in({key: value for key, value in message.meta.items() if key != QUOTED}))

    def _quotes_it(self, reply: TracedMessage) -> bool:
        """Of a quoted turn that is not stored, only the words and the author are known."""
        quote, selection = quote_in(reply.meta), self._selection
        if not (selection.people or self._phrase) or self._refs or not self._is_in_period(reply):
            return False
        is_theirs = quote and (
            quote.author_id in self._author_ids if quote.author_id else quote.author_name in self._author_names
        )
        return bool(is_theirs or not selection.people) and (
            not self._phrase or self._holds(strings_in(reply.meta[QUOTED]))
        )

    def _holds(self, texts: Iterable[str]) -> bool:
        return any(map(self._phrase.found_in, texts))

    def _is_in_period(self, message: TracedMessage) -> bool:
        if message.time is None:
            return self._since is None and self._before is None
        return (self._since is None or message.time >= self._since) and (
            self._before is None or message.time < self._before
        )

    def _messages_named(self, refs: tuple[str, ...]) -> dict[str, tuple[int, int]]:
        found = self._store.tracing.by_refs(self._space_id, [ref for ref in refs if is_ref(ref, "m")])
        for ref in refs:
            if ref not in found:
                raise NotFound(
                    f"No message in this space has the ref {ref!r}. `quoth search` shows refs. For a conversation,"
                    " a person or a text, use --conversation, --person or --matching."
                )
        return found

    def _conversations_named(self, names: tuple[str, ...]) -> set[int]:
        """Their ids, and those of their subagents' transcripts, whose source ids start with the parent's."""
        chosen = [self._chats[self._conversation_named(name)] for name in names]
        parents = {(chat.source, chat.source_id) for chat in chosen}
        return {chat.id for chat in chosen} | {
            id
            for id, chat in self._chats.items()
            if "/agent-" in (chat.source_id or "")
            and (chat.source, (chat.source_id or "").partition("/agent-")[0]) in parents
        }

    def _conversation_named(self, name: str) -> int:
        # One with a roster and no messages is in no listing.
        exact = [id for id, chat in self._chats.items() if name in (chat.ref, chat.source_id)]
        return exact[0] if len(exact) == 1 else conversation_named(self._store, self._space_id, name, trashed=None)[0]

    def _add_person(self, name: str) -> None:
        """By ref, id or whole name. Two senders of one name are not one person until a human has said so."""
        store, space_id = self._store, self._space_id
        ref, author_id = store.people.current_ref(space_id, name), store.rosters.aliases.canonical(space_id, name)
        people = [each for each in store.people.names(space_id) if each.ref == ref or folded(each.name) == folded(name)]
        handles = [id for id, ref, _, known_as in self._labels if name == ref or known_as in (name, author_id)]
        rivals = [f"  {each.ref}  {each.name}" for each in people]
        if not (people or handles):
            alike = [label for label in self._labels if label[2] and folded(label[2]) == folded(name)]
            handles = [id for id, *_ in alike]
            rivals = list({known_as or id: f"  {ref}  {shown}" for id, ref, shown, known_as in alike}.values())
        if len(rivals) > 1:
            head = f"{len(rivals)} people or senders are called {name!r}. Name each that you mean by its ref:"
            raise Ambiguous("\n".join([head, *rivals[:_MOST_LISTED]]))
        if not (people or handles):
            raise NotFound(f"Nobody in this space is called {name!r}. `quoth people handles` lists the senders.")
        self._handles.update(people[0].handle_ids if people else handles)
        self._people.update(each.id for each in people)
        self._is_owner |= any(each.owner for each in people)
