"""Messages without ids that were stored under the wrong code page, and come again with the right letters.

Every code page writes ASCII alike, so the two readings have one shape: the same ASCII, with other characters between.
"""

import re
from collections import defaultdict, deque
from collections.abc import Sequence

from quoth.ingest.alignment import UNMATCHED
from quoth.ingest.fingerprints import Fingerprints
from quoth.store import Store

# By the run, since two readings can differ in how many bytes make a character.
_NOT_ASCII = re.compile(r"[^\0-\x7f]+")
_LOOKUP_SIZE = 2000


def blurred(text: str) -> str:
    """The text with one mark for each run of characters that a code page can change."""
    return _NOT_ASCII.sub("\ufffd", text)


def shape_of(text: str, author: str | None) -> int:
    """A hash that all readings of a message share, valid only within this process. 0 if it has only one reading."""
    return 0 if text.isascii() else hash((blurred(text), blurred(author or "")))


def find_misread(
    store: Store, incoming: Fingerprints, stored: Fingerprints, ids: Sequence[int], matches: Sequence[int]
) -> dict[int, int]:
    """For each unmatched stored message that is a misreading of an unmatched turn of its time, that turn's index."""
    waiting: defaultdict[tuple[int, int], deque[int]] = defaultdict(deque)
    for index, place in enumerate(matches):
        if place == UNMATCHED and incoming.shapes[index]:
            waiting[incoming.clocks[index], incoming.shapes[index]].append(index)
    if not waiting:
        return {}
    clocks, matched = {clock for clock, _ in waiting}, set(matches)
    places = [place for place, clock in enumerate(stored.clocks) if clock in clocks and place not in matched]
    found = {}
    for start in range(0, len(places), _LOOKUP_SIZE):
        batch = places[start : start + _LOOKUP_SIZE]
        known = store.lookups.by_ids([ids[place] for place in batch])
        for place in batch:
            message = known[ids[place]]
            indexes = waiting.get((stored.clocks[place], shape_of(message.text, message.author)))
            if indexes and message.kind == "message" and _may_be_misread(message.text):
                found[place] = indexes.popleft()
    return found


def _may_be_misread(text: str) -> bool:
    """Whether it looks like Windows-1252, which unknown bytes are taken for. In another script, shapes say little."""
    letters = "".join(_NOT_ASCII.findall(text))
    return 2 * (len(letters.encode("cp1252", "ignore")) + letters.count("\ufffd")) >= len(letters)
