"""Why a file could not be written, and what to do about it."""

import errno
import os

FULL = "the disk is full. Free some space and run this again"
READ_ONLY = "the disk is read-only. Mount it for writing, or use another --home"
_ADVICE = {
    errno.ENOSPC: FULL,
    errno.EDQUOT: "your share of the disk is full. Free some space and run this again",
    errno.EFBIG: "the disk or a limit allows no file of that size. Raise the limit, or use another --home",
    errno.EROFS: READ_ONLY,
    errno.EACCES: "Permission denied. Check its permissions and its folder's",
}


def cause_of(error: OSError) -> str:
    """To follow a colon. A library may pass on no more than the system's words."""
    known = (text for code, text in _ADVICE.items() if code == error.errno or os.strerror(code) in str(error))
    return next(known, error.strerror or str(error))
