"""Whose run it is, and what the model is told of them."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from quoth.awaiting import Async
from quoth.core.errors import InvalidInput
from quoth.core.groups import Id
from quoth.core.records import Message
from quoth.user import UserMemory

User = UserMemory | Async[UserMemory]
# A function gets the framework's own object for the run.
UserSource = User | Callable[[Any], User]

_PAGE = 100


def plain_user(user: object) -> UserMemory:
    found = user.sync if isinstance(user, Async) else user
    if not isinstance(found, UserMemory):
        raise InvalidInput(f"An adapter needs a user, as `memory.user(id)` gives, and got {type(found).__name__}.")
    return found


def user_finder(source: UserSource) -> Callable[[Any], UserMemory]:
    """A function from a run to its user. A source that can never give one is refused at once."""
    if callable(source):
        return lambda run: plain_user(source(run))
    user = plain_user(source)
    return lambda _: user


def context_for(user: UserMemory, thread: Id, prompts: Sequence[str], budget: int) -> str:
    """The context for a request that holds these messages of the user's, the last being the one to answer.

    The thread's own turns are part of it only if the request lacks some, as it does when its history is limited.
    """
    sent = set(prompts)
    lacks_some = any(text not in sent for text in _stored_prompts(user, thread))
    return user.context(thread, prompts[-1] if prompts else None, budget=budget, history=lacks_some)


def _stored_prompts(user: UserMemory, thread: Id) -> Iterator[str]:
    """The latest first, and read only as far as they are asked for."""
    page = user.history(thread, limit=_PAGE)
    while True:
        yield from (each.text for each in reversed(page) if _is_prompt(each))
        if not page.has_more:
            return
        page = user.history(thread, limit=_PAGE, before=page[0].ref)


def _is_prompt(record: Message) -> bool:
    return record.kind == "message" and record.role != "assistant"
