"""The tools that every adapter gives a model. Their docstrings are written for it."""

import inspect
from collections.abc import Callable
from typing import Any

from quoth.core.errors import NotFound, QuothError
from quoth.core.profile import Category
from quoth.render.markup import error_for_model
from quoth.render.user_context import recalled
from quoth.user import UserMemory

_ERROR_BUDGET = 300


def memory_search(user: UserMemory, query: str) -> str:
    """Search all earlier conversations with this user for what was said, and when.

    Args:
        query: A question or some words, with any names and dates. Words in double quotes must match exactly.
    """
    return user.recall(query)


def memory_read(user: UserMemory, ref: str, after: str | None = None, start: int | None = None) -> str:
    """Open a remembered message among its neighbours, a whole conversation or a note.

    Args:
        ref: Its ref, as a search or the remembered context gives it.
        after: Only for the next page of a conversation: the ref that the last page named.
        start: Only for the rest of a long text: the number that the last answer named.
    """
    return user.show(ref, after=after, start=start or 0)


def memory_save_preference(user: UserMemory, key: str, value: str, category: Category) -> str:
    """Save how this user wants things done from now on, when they state it. Other facts are remembered without this.

    Args:
        key: A short name, such as reply-length. Use a saved preference's key to change it.
        value: The preference, as one sentence.
        category: What it is about.
    """
    try:
        user.profile.update(key, value, category=category)
    except NotFound:
        user.profile.add(key, value, category=category)
    return "Saved."


def bound_tools(user_of: Callable[[Any], UserMemory], run_type: Any = None) -> list[Callable[..., str]]:
    """The tools as functions from which a framework reads their schemas. No argument of theirs names the user.

    With `run_type`, they first take the framework's object for the run, which is passed to `user_of`.
    """
    return [_bound(tool, user_of, run_type) for tool in (memory_search, memory_read, memory_save_preference)]


def _bound(tool: Callable[..., str], user_of: Callable[[Any], UserMemory], run_type: Any) -> Callable[..., str]:
    def call(*given: Any, **named: Any) -> str:
        run, *arguments = given if run_type else (None, *given)
        user = user_of(run)  # A missing user is the app's error, and not for the model to work around.
        try:
            return tool(user, *arguments, **named)
        except QuothError as error:
            # It may name what is stored, so it is marked as Quoth's own like any answer.
            reason = f"Failed: {error}"
            return recalled(lambda room: error_for_model(reason, 4 * room), _ERROR_BUDGET)

    signature = inspect.signature(tool)
    first, *others = signature.parameters.values()
    parameters = [first.replace(name="run", annotation=run_type), *others] if run_type else others
    call.__name__ = call.__qualname__ = tool.__name__
    call.__doc__ = tool.__doc__
    call.__annotations__ = {each.name: each.annotation for each in parameters} | {"return": str}
    call.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    return call
