"""Messages without ids, reduced to a few numbers each, so that a whole chat can be matched without holding it."""

from array import array
from copy import copy

from quoth.core.times import SECOND
from quoth.core.turns import Turn
from quoth.store.codec import digest, pack, sha_key
from quoth.store.lookups import MessageFingerprint

NO_CLOCK = -(1 << 62)
# Sources that export one chat both with its id and without. All their messages get a key, so either finds the other.
SEVERAL_FORMS = ("telegram", "signal", "imessage")


def text_key(source: str, turn: Turn, wall: int | None, anonymous: bool) -> int:
    """The stored hash by which a message is matched in sequence."""
    if source in SEVERAL_FORMS:  # Each form has its own words for a notice or a file.
        return sha_key(f"message:{pack(turn.text)}" if turn.kind == "message" else turn.kind)
    # Phone exports word the same notice or photo differently: with or without media, after a contact is renamed.
    varies = anonymous and wall is not None and turn.kind != "message"
    return digest(turn.kind if varies else f"{turn.kind}:{turn.role}:{turn.text}")


def shared_id_key(source: str, source_id: str) -> int:
    """The stored hash of an id that is unique across the source's conversations."""
    return digest(f"id:{source}:{source_id}")


class Fingerprints:
    """A sequence of messages as parallel arrays of key, clock, weight and author."""

    def __init__(self) -> None:
        self.keys = array("q")
        # The raw wall time where there is one, which no time zone changes; else the instant.
        self.clocks = array("q")
        # How much a match says: nothing for a notice, more for a longer text.
        self.weights = array("b")
        self._authors = array("i")
        self._numbers: dict[str | None, int] = {}
        self._names: list[str | None] = []
        self.edited: set[int] = set()

    def __len__(self) -> int:
        return len(self.keys)

    def author(self, index: int) -> str | None:
        return self._names[self._authors[index]]

    def add(self, key: int, clock: int | None, weight: int, author: str | None, edited: bool) -> None:
        if edited:
            self.edited.add(len(self.keys))
        if author not in self._numbers:
            self._numbers[author] = len(self._names)
            self._names.append(author)
        self.keys.append(key)
        self.clocks.append(NO_CLOCK if clock is None else clock)
        self.weights.append(weight)
        self._authors.append(self._numbers[author])

    def add_stored(self, stored: MessageFingerprint) -> None:
        self.add(stored.match_key, stored.clock, weight_of(stored.kind, stored.length), stored.author, stored.edited)

    def by_the_minute(self, period: int | None = None) -> "Fingerprints":
        """A copy whose clocks show whole minutes and, if given, start again every `period` minutes."""

        def minute(clock: int) -> int:
            return clock // (60 * SECOND) % period if period else clock // (60 * SECOND)

        rounded = copy(self)
        rounded.clocks = array("q", (at if at == NO_CLOCK else minute(at) * 60 * SECOND for at in self.clocks))
        return rounded

    def only(self, indexes: list[int]) -> "Fingerprints":
        chosen = Fingerprints()
        for i in indexes:
            chosen.add(self.keys[i], self.clocks[i], self.weights[i], self.author(i), i in self.edited)
        return chosen


def weight_of(kind: str, length: int) -> int:
    """How much a match of this record proves: 0 for a notice or a file, up to 16 for a long text."""
    return 1 + min(length, 60) // 4 if kind == "message" else 0
