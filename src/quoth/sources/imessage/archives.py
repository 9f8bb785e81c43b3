"""The archived objects in the database's blobs."""

from typing import Any

from quoth.sources.tools.values import as_dict, as_dicts

# A type of one character, `+`: a length follows, then that many bytes of UTF-8.
_STRING_FOLLOWS = b"\x84\x01+"
_LENGTH_BYTES = {0x81: 2, 0x82: 4}


def archived_text(blob: Any) -> str | None:
    """The string in a typedstream of an attributed string. None if the blob is damaged."""
    if not isinstance(blob, bytes) or (name := blob.find(b"NSString")) < 0:
        return None
    _, found, rest = blob[name:].partition(_STRING_FOLLOWS)
    if not found or not rest:
        return None
    width = _LENGTH_BYTES.get(rest[0], 0)
    length = int.from_bytes(rest[1 : 1 + width], "little") if width else rest[0]
    start = 1 + width
    return rest[start : start + length].decode(errors="replace") if start + length <= len(rest) else None


def edit_histories(summary: Any) -> list[list[str]]:
    """The wordings of each edited part of a message, oldest first. Empty if they cannot be read."""
    import plistlib

    try:
        parts = as_dict(as_dict(plistlib.loads(summary, fmt=plistlib.FMT_BINARY)).get("ec"))
    except (ValueError, TypeError, RecursionError, MemoryError):
        return []
    histories = ([archived_text(edit.get("t")) for edit in as_dicts(edits)] for edits in parts.values())
    return [wordings for history in histories if (wordings := list(filter(None, history)))]
