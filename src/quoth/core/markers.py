"""What is left of forgotten messages, so that they are known when they come again."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from quoth.core.names import is_ref, is_space_name

# The field of a native record that carries a list of spaces' markers.
FIELD = "forgotten_markers"
# The years 1 to 9999.
_CLOCKS = range(-62_135_596_800 * 10**6, 253_402_300_800 * 10**6)


class Marker(NamedTuple):
    """A forgotten message without its words, in its place among the others."""

    # The nearest earlier message that stayed.
    after_ref: str | None
    # The raw wall time where there was one; else the instant.
    clock: int | None
    kind: str
    role: str
    # It tells the markers of one sender from another's, and outlives the sender.
    handle_ref: str | None
    # A hash of the source's id, where that id alone does not tell the message.
    id_key: int | None = None
    # In seconds. None for a wall clock.
    utc_offset: int | None = None
    # The version of the reader that had stored it. A record that only later ones keep cannot be this one.
    reader_version: int = 1
    # The messages of one run share these.
    salt: int | None = None
    fingerprint: int | None = None


class MarkedChat(NamedTuple):
    """The markers of one conversation, which may itself be gone."""

    ref: str
    source: str
    # Hashes of its id and of its name.
    chat_key: int | None
    name_key: int | None
    markers: list[Marker]


@dataclass(frozen=True)
class SpaceMarkers:
    """All markers of a space, as an export carries them."""

    space: str
    id_keys: list[int]
    chats: list[MarkedChat]

    def as_json(self) -> dict[str, Any]:
        """Hashes are strings, since many readers of JSON round large numbers."""
        chats = [
            [chat.ref, chat.source, _text(chat.chat_key), _text(chat.name_key), list(map(_row, chat.markers))]
            for chat in self.chats
        ]
        return {"space": self.space, "ids": list(map(_text, self.id_keys)), "chats": chats}

    @classmethod
    def from_json(cls, value: Any) -> Self:
        """Raises ValueError unless `as_json` could have written it."""
        try:
            chats = [
                MarkedChat(ref, source, _number(chat_key), _number(name_key), list(map(_marker, rows)))
                for ref, source, chat_key, name_key, rows in value["chats"]
            ]
            markers = cls(value["space"], [_number(key) or 0 for key in value["ids"]], chats)
            if is_space_name(value["space"]) and all(is_ref(c.ref, "c") and c.source.isprintable() for c in chats):
                return markers
        except (TypeError, KeyError, AttributeError) as error:
            raise ValueError from error
        raise ValueError


def _row(marker: Marker) -> list[Any]:
    return [*marker[:5], _text(marker.id_key), *marker[6:8], _text(marker.salt), _text(marker.fingerprint)]


def _marker(row: list[Any]) -> Marker:
    after, clock, kind, role, handle, id_key, offset, version, salt, fingerprint = row
    are_refs = (after is None or is_ref(after, "m")) and (handle is None or is_ref(handle, "h"))
    limits = ((clock or 0, _CLOCKS), (offset or 0, range(-86_400, 86_400)), (version, range(1, 1 << 16)))
    if not (are_refs and all(type(number) is int and number in limit for number, limit in limits)):
        raise ValueError
    return Marker(
        after, clock, kind, role, handle, _number(id_key), offset, version, *map(_number, (salt, fingerprint))
    )


def _text(key: int | None) -> str | None:
    return None if key is None else key.to_bytes(8, signed=True).hex()


def _number(text: str | None) -> int | None:
    if text is not None and len(text) != 16:
        raise ValueError
    return None if text is None else int.from_bytes(bytes.fromhex(text), signed=True)
