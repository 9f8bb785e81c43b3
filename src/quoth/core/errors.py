"""Quoth's errors. Each message names its cause and what to do about it."""

import errno
import os


class QuothError(Exception):
    """The base of every error that Quoth raises on purpose."""


class InvalidInput(QuothError, ValueError):
    """An argument or a setting that cannot be used."""


class NotFound(QuothError, LookupError):
    """A ref or a name that matches nothing in this space."""


class Ambiguous(QuothError):
    """A name that matches several things. The message lists them."""


class Unreadable(QuothError):
    """A file that cannot be read at all, or an import of which no file could be read."""


class NotAConversation(Unreadable):
    """A known kind of file that Quoth does not read: an error when named, a counted skip in a folder."""


class Unsettled(QuothError):
    """An import or a proposal that needs a human's answer before anything is written."""


class Busy(QuothError):
    """Another process holds what this one needs."""


class Locked(Busy):
    """A named lock that is taken. `holder` is what its holder said of itself, if anything."""

    def __init__(self, holder: str = "") -> None:
        super().__init__(f"{holder or 'Another process'} is at work on the same thing. Try again.")
        self.holder = holder


class StoreError(QuothError):
    """The database cannot be opened, read or written."""


class Unreachable(StoreError):
    """The database server does not answer."""


class Unwritable(StoreError):
    """A home that is read-only, or whose disk is full."""


class Interrupted(StoreError):
    """A step that the database gave up, with nothing of it stored. It can be repeated."""


def foreseen_reason(error: BaseException) -> str | None:
    """What to tell a user about an error. None if it is a fault in Quoth."""
    if isinstance(error, QuothError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    if isinstance(error, ImportError):
        return f"The module {error.name} cannot be loaded. Install Quoth again."
    return None


# Why a file could not be written, and what to do about it.
FULL = "the disk is full. Free some space and run this again"
READ_ONLY = "the disk is read-only. Mount it for writing, or use another --home"
_ADVICE = {
    errno.ENOSPC: FULL,
    errno.EDQUOT: "your share of the disk is full. Free some space and run this again",
    errno.EFBIG: "the disk or a limit allows no file of that size. Raise the limit, or use another --home",
    errno.EROFS: READ_ONLY,
    errno.EACCES: "Permission denied. Check its permissions and its folder's",
}


def remote_reason(error: OSError) -> str:
    """What to tell a client of a server about an `OSError`. Unlike `foreseen_reason`, it names no path."""
    return f"The memory's files could not be used: {error.strerror}."


def cause_of(error: OSError) -> str:
    """To follow a colon. A library may pass on no more than the system's words."""
    known = (text for code, text in _ADVICE.items() if code == error.errno or os.strerror(code) in str(error))
    return next(known, error.strerror or str(error))
