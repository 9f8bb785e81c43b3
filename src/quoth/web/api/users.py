"""What only an app's token can do for an end user: their threads, their export and their erasure."""

from datetime import datetime
from typing import Any

from quoth.user import UserMemory
from quoth.web.api.messages import ApiMessage
from quoth.web.api.operation import ApiOperation, Id, Input, Limit, Offset, Output


class WholeUser(Input):
    """It takes only the user."""


class WhichThread(Input):
    conversation: Id


class ListThreads(Input):
    limit: Limit = 100
    offset: Offset = 0


class ReadHistory(WhichThread):
    limit: Limit = 100
    before: str | None = None
    """For the page before: the ref of this one's first message."""


class ApiThread(Output):
    id: str
    ref: str
    title: str
    opening: str
    """The start of its first message: neither escaped nor masked."""
    start: datetime | None
    end: datetime | None
    messages: int


class ThreadList(Output):
    threads: list[ApiThread]
    has_more: bool


class ThreadHistory(Output):
    messages: list[ApiMessage]
    has_more: bool
    """Whether there are earlier ones."""


class UserExport(Output):
    export: dict[str, Any]
    """`messages` as native records, `preferences`, `notes`, and a list for each other file of a full export."""


class ErasedRecords(Output):
    erased: int


def threads(user: UserMemory, given: ListThreads) -> ThreadList:
    """The user's threads, the most recently active first."""
    found = user.threads(**given.arguments())
    return ThreadList.model_validate({"threads": found, "has_more": found.has_more})


def history(user: UserMemory, given: ReadHistory) -> ThreadHistory:
    """The latest records of one thread, verbatim and in their order."""
    found = user.history(**given.arguments())
    return ThreadHistory.model_validate({"messages": found, "has_more": found.has_more})


def export(user: UserMemory, given: WholeUser) -> UserExport:
    """All that is stored of the user."""
    return UserExport(export=user.export())


def erase(user: UserMemory, given: WholeUser) -> ErasedRecords:
    """Erase the user for good: every thread, preference and note."""
    return ErasedRecords(erased=user.erase())


def erase_thread(user: UserMemory, given: WhichThread) -> ErasedRecords:
    """Erase one thread for good."""
    return ErasedRecords(erased=user.erase_thread(given.conversation))


OPERATIONS = [
    *(ApiOperation(f"/{run.__name__}", run, only_reads=True) for run in (threads, history, export)),
    *(ApiOperation(f"/{run.__name__}", run) for run in (erase, erase_thread)),
]
