"""The library for async code: the same calls, each made on a worker thread."""

import asyncio
from collections.abc import Callable, Iterator
from functools import cached_property, partial, wraps
from typing import Any, Generic, Self, TypeVar

from quoth.memory import Memory

T = TypeVar("T")


class Async(Generic[T]):
    """Makes every call of a `Memory`, a user, an agent or another part of the library awaitable, without blocking.

    Its topics, such as `profile`, are wrapped too, and so is what `user` and `agent` give, which need no `await`. A
    call that would yield gives a list. Cancelling a call does not undo it. `async with` closes a `Memory`.

    Args:
        target: What to wrap.

    Attributes:
        sync: What it wraps.
    """

    def __init__(self, target: "T | Async[T]") -> None:
        self.sync: T = target.sync if isinstance(target, Async) else target

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "sync":
            raise AttributeError(name)
        if isinstance(getattr(type(self.sync), name, None), cached_property):
            return _Topic(self.sync, name)
        if not callable(member := getattr(self.sync, name)):
            return member
        if isinstance(self.sync, Memory) and name in ("user", "agent"):
            return lambda *arguments, **options: Async(member(*arguments, **options))
        return wraps(member)(_on_a_thread(lambda: member))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()


class _Topic:
    """A topic loads its modules at its first use, so even that is left to the thread."""

    def __init__(self, owner: object, name: str) -> None:
        self._load = partial(getattr, owner, name)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name.startswith("_"):
            raise AttributeError(name)
        return _on_a_thread(lambda: getattr(self._load(), name))


def _on_a_thread(find: Callable[[], Callable[..., Any]]) -> Callable[..., Any]:
    async def call(*arguments: Any, **options: Any) -> Any:
        def run() -> Any:
            result = find()(*arguments, **options)
            return list(result) if isinstance(result, Iterator) else result

        return await asyncio.to_thread(run)

    return call
