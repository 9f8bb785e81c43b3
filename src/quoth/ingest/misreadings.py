"""Messages without ids that were stored under the wrong code page, and come again with the right letters.

The first version of each source read bytes that are not UTF-8 as Windows-1252. A match overwrites the stored words, so
only what that very mistake explains is one.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

from quoth.core.turns import Role, Turn
from quoth.ingest.alignment import UNMATCHED
from quoth.ingest.fingerprints import Fingerprints, text_key
from quoth.ingest.incoming import IncomingChat
from quoth.store import Store

_CODE_PAGES = (
    *(f"cp{number}" for number in (1250, 1251, 1253, 1254, 1255, 1256, 1257, 1258, 874, 932, 949)),
    *("koi8-r", "koi8-u", "gb18030", "big5hkscs", "euc_jis_2004"),
)
# From the surrogate that stands for a stray byte to the character that was stored for it.
_STRAYS = {0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(0x80, 0x100)}
_SURROGATES = {ord(letter): stray for stray, letter in _STRAYS.items()}
# Windows-1252 leaves five bytes undefined, and each became U+FFFD.
_UNDEFINED = [chr(stray) for stray, letter in _STRAYS.items() if letter == "\ufffd"]
_LOOKUP_SIZE = 2000


def misread_names(names: Iterable[str]) -> dict[str, str]:
    """The right name, by each way in which it may have been stored."""
    right = {name: name for name in names}
    return {_misread(name, page): name for name in right if not name.isascii() for page in _CODE_PAGES} | right


def find_misread(
    store: Store,
    incoming: IncomingChat,
    ours: Fingerprints,
    stored: Fingerprints,
    ids: Sequence[int],
    matches: Sequence[int],
    outdated: Mapping[int, Role],
) -> dict[int, int]:
    """For each unmatched stored message that is a misreading of an unmatched turn of its time, that turn's index.

    `outdated` has the role of each stored message that an earlier version of the source had read, by its place.
    """
    waiting: defaultdict[tuple[int, int], list[int]] = defaultdict(list)
    for index, place in enumerate(matches):
        if place == UNMATCHED:
            waiting[ours.clocks[index], ours.keys[index]].append(index)
    clocks, matched = {clock for clock, _ in waiting}, set(matches)
    places = [place for place in outdated if stored.clocks[place] in clocks and place not in matched]
    found = {}
    for start in range(0, len(places), _LOOKUP_SIZE):
        batch = places[start : start + _LOOKUP_SIZE]
        known = store.lookups.by_ids([ids[place] for place in batch])
        for place in batch:
            message = known[ids[place]]
            for page, text in _readings(message.text):
                key = text_key(incoming.source, Turn(text=text, role=outdated[place]), None, incoming.anonymous)
                indexes = waiting.get((stored.clocks[place], key), [])
                own = (at for at in indexes if _misread(ours.author(at) or "", page) == (message.author or ""))
                if (turn := next(own, None)) is not None:
                    indexes.remove(turn)
                    found[place] = turn
                    break
    return found


def _misread(text: str, code_page: str) -> str:
    """What was stored for a text in this code page."""
    try:
        return text.encode(code_page).decode("utf-8", "surrogateescape").translate(_STRAYS)
    except UnicodeError:
        return text


def _readings(stored: str) -> Iterator[tuple[str, str]]:
    """Each code page with the other text, if any, that would have been stored as this one."""
    for escaped in dict.fromkeys(stored.replace("\ufffd", stray).translate(_SURROGATES) for stray in _UNDEFINED):
        # With no stray byte it was UTF-8, and any other reading of it is a damaged copy.
        for page in _CODE_PAGES if escaped != stored else ():
            with suppress(UnicodeError):
                if (text := escaped.encode("utf-8", "surrogateescape").decode(page)) != stored:
                    yield page, text
