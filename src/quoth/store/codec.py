"""Text that a database cannot hold as it is (NUL, lone surrogates), escaped so that it round-trips."""

import json
from collections.abc import Mapping
from hashlib import blake2b, sha256
from typing import Any, overload

# A Unicode noncharacter. Text that itself starts with it is escaped too.
_ESCAPED = "\ufdd0"
_to_json = json.JSONEncoder(ensure_ascii=False).encode


@overload
def pack(text: str) -> str: ...
@overload
def pack(text: None) -> None: ...
def pack(text: str | None) -> str | None:
    if text is None:
        return None
    if "\0" not in text and (text.isascii() or (text[0] != _ESCAPED and _encodes(text))):
        return text
    return _ESCAPED + json.dumps(text)


@overload
def unpack(stored: str) -> str: ...
@overload
def unpack(stored: None) -> None: ...
def unpack(stored: str | None) -> str | None:
    return json.loads(stored[1:]) if stored and stored[0] == _ESCAPED else stored


def pack_json(value: Mapping[str, Any] | None) -> str | None:
    if not value:
        return None
    text = _to_json(dict(value))
    if "NaN" in text or "Infinity" in text:  # Data tools write these for a missing number. JSON has only null.
        text = json.dumps(json.loads(text, parse_constant=lambda _: None), ensure_ascii=False)
    return pack(text)


def unpack_json(stored: str | None) -> dict[str, Any]:
    return dict(json.loads(unpack(stored))) if stored else {}


def sha_key(packed: str) -> int:
    """A 64-bit hash of stored text, which PostgreSQL can compute too."""
    return int.from_bytes(sha256(packed.encode()).digest()[:8], signed=True)


def _encodes(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


def digest(text: str) -> int:
    """A signed 64-bit hash of any text."""
    return int.from_bytes(blake2b(text.encode("utf-8", "surrogatepass"), digest_size=8).digest(), signed=True)


# The most bytes that a stored character takes: an emoji, in text that has to be escaped.
_WIDEST = 13


def is_longer(key: str | None, most_bytes: int) -> bool:
    """Whether an id takes more than `most_bytes` once it is packed."""
    return (
        key is not None and len(key) * _WIDEST > most_bytes and len(pack(key[: most_bytes + 1]).encode()) > most_bytes
    )


def pack_bytes(content: bytes | None) -> str | None:
    """A file as text, so that a search for words finds them in it too."""
    return None if content is None else pack(content.decode(errors="surrogateescape"))


def unpack_bytes(stored: str | None) -> bytes | None:
    return None if stored is None else unpack(stored).encode(errors="surrogateescape")
