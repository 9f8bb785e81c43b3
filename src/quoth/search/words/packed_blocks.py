"""Pack a block of messages for ranking: a few numbers for each message, and its terms as hashes.

The word index stores each packed block, under the field and label "card". Ranking joins those of the candidates into
one table, and so sees every candidate among its neighbours without reading or analysing any text.
"""

import struct
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import lru_cache
from hashlib import blake2b
from itertools import accumulate
from typing import NamedTuple
from zlib import crc32

from quoth.core.times import SECOND
from quoth.core.turns import KINDS, ROLES
from quoth.search.folder import Damaged
from quoth.search.genres import genre_of
from quoth.store.feed import Block, IndexEntry
from quoth.text import languages, stopwords
from quoth.text.passages import passages
from quoth.text.terms import SHORT_WORD, WORD, fold, is_unspaced, terms_of, words

DAY = 86_400 * SECOND
NO_TIME = -(1 << 62)
NAME_WORDS = 3
# The packed block of a longer message lists its passages, so that a search need not read it to show the best one.
# In a coding session, where passages are what is ranked, it lists those of every message.
VERY_LONG_CHARACTERS = 16_000
# The flags of a passage.
ENDS_ASKING, HAS_CODE = 1, 2

# One record for each message. The codes mean the same to `struct` and to numpy.
COLUMNS = {
    "id": "q",
    "digest": "Q",
    "time": "q",
    "handle": "q",
    "block": "q",
    "session": "q",
    "conversation": "q",
    **{f"name{number}": "I" for number in range(NAME_WORDS)},
    "terms": "I",
    # How many of them, the last ones, are from a summary.
    "summary_terms": "I",
    # How many of its passages the packed block lists: all or none.
    "passages": "I",
    "topic_words": "I",
    "tokens": "I",
    "speaker_words": "I",
    "listener_words": "I",
    "time_words": "I",
    "numbers": "I",
    "capitalised": "I",
    "questions": "I",
    "ends_asking": "B",
    "genre": "B",
    "role": "B",
    "kind": "B",
}
_RECORD = struct.Struct("<" + "".join(COLUMNS.values()))
_HEADER = struct.Struct("<III")
# Where a passage ends: in characters, in main terms and in extra terms. Then its flags.
_PASSAGE = struct.Struct("<IIII")
_REMEMBERED_WORDS = 1 << 16
_QUESTION_MARKS = ("?", "？", "؟")


class PackedBlock(NamedTuple):
    records: bytes
    terms: bytes
    passages: bytes = b""

    @property
    def messages(self) -> int:
        return len(self.records) // _RECORD.size

    def to_bytes(self) -> bytes:
        body = self.records + self.terms + self.passages
        return _HEADER.pack(crc32(body), len(self.records), len(self.records) + len(self.terms)) + body

    @classmethod
    def from_bytes(cls, stored: bytes) -> "PackedBlock":
        checksum, terms_start, terms_end = _HEADER.unpack_from(stored.ljust(_HEADER.size))
        body = stored[_HEADER.size :]
        if crc32(body) != checksum:
            raise Damaged("A card does not match its checksum.")
        return cls(body[:terms_start], body[terms_start:terms_end], body[terms_end:])


class AnalysedMessage(NamedTuple):
    entry: IndexEntry
    digest: int
    # With spaces between them: the main terms in order, then the extra ones, then those of a summary.
    terms: str


def term_hash(term: str) -> int:
    return crc32(term.encode())


def in_summary(term: str) -> str:
    """A term as it is indexed where only a summary has it. No word starts so, so no phrase or guess can match it."""
    return f"~{term}"


def text_digest(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest(), "little")


@lru_cache(maxsize=4096)
def name_words(name: str | None) -> tuple[str, ...]:
    """The words by which a question may name this author. A role is no name: "user" is a topic like any other."""
    if not name or name.lower() in ROLES:
        return ()
    found = [folded for word in words(name) if len(folded := "".join(fold(word).split())) > 1]
    return tuple(found if len(found) <= NAME_WORDS else [*found[: NAME_WORDS - 1], found[-1]])


def analyse(block: Block) -> tuple[PackedBlock, list[AnalysedMessage]]:
    """Pack a block, and give the terms to index for each of its messages."""
    records, hashes, messages, all_ends = [], [], [], []
    for entry in block.entries:
        text = entry.text
        main, extra, main_hashes, extra_hashes, classes = zip(_NO_WORD, *map(_word, words(text)), strict=True)
        derived = _summary_terms(entry.summary_words) if entry.summary_words and entry.kind == "message" else ()
        hashes.append(b"".join(main_hashes + extra_hashes) + (_hashed(derived) if derived else b""))
        genre = genre_of(block, entry)
        ends = list(_passage_ends(text, main_hashes, extra_hashes)) if genre or len(text) > VERY_LONG_CHARACTERS else []
        all_ends += ends
        digest = text_digest(text)
        messages.append(AnalysedMessage(entry, digest, "".join(main + extra) + " ".join(derived)))
        records.append(
            _RECORD.pack(
                entry.id,
                digest,
                NO_TIME if entry.time is None else entry.time,
                entry.handle_id or 0,
                block.id,
                block.session_id,
                block.conversation_id,
                *_name_hashes(entry.author),
                len(hashes[-1]) // 4,
                len(derived),
                len(ends),
                *_counts(text, "".join(classes)),
                genre,
                ROLES.index(entry.role),
                KINDS.index(entry.kind),
            )
        )
    return PackedBlock(b"".join(records), b"".join(hashes), b"".join(all_ends)), messages


def _passage_ends(text: str, main_hashes: Sequence[bytes], extra_hashes: Sequence[bytes]) -> Iterator[bytes]:
    """The hashes are those of each word, after an empty one. A word counts for the passage in which it starts."""
    if len(spans := passages(text)) == 1:
        yield _PASSAGE.pack(len(text), len(b"".join(main_hashes)) // 4, len(b"".join(extra_hashes)) // 4, _flags(text))
        return
    found = list(WORD.finditer(text))
    starts = [word.start() for word in found]
    sizes = [list(accumulate(map(len, hashes))) for hashes in (main_hashes, extra_hashes)]
    for start, end in spans:
        count = bisect_left(starts, end)
        # But a run of an unspaced script can fill many passages, with a term of each sort for each character.
        beyond = max(found[count - 1].end() - end, 0) if count and is_unspaced(text[starts[count - 1]]) else 0
        terms = (max(size[count] // 4 - beyond, size[max(count - 1, 0)] // 4) for size in sizes)
        yield _PASSAGE.pack(end, *terms, _flags(text[start:end]))


def _flags(passage: str) -> int:
    return ENDS_ASKING * passage.rstrip().endswith(_QUESTION_MARKS) | HAS_CODE * ("`" in passage)


@lru_cache(maxsize=16)
def _summary_terms(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(in_summary(term) for word in words(text) for terms in terms_of(word) for term in terms))


def _counts(text: str, classes: str) -> Iterator[int]:
    unspaced = classes.count("u")
    yield classes.count("w") + unspaced // 2
    yield unspaced + (len(text) - unspaced + 3) // 4
    yield from map(classes.count, "sltnc")
    yield text.count("?") if text.isascii() else sum(map(text.count, _QUESTION_MARKS))
    yield any(mark in text[-3:] for mark in _QUESTION_MARKS)


@lru_cache(maxsize=4096)
def _name_hashes(name: str | None) -> tuple[int, ...]:
    return (*map(term_hash, name_words(name)), *[0] * NAME_WORDS)[:NAME_WORDS]


_Word = tuple[str, str, bytes, bytes, str]
_NO_WORD: _Word = ("", "", b"", b"", "")


class _Words(dict[str, _Word]):
    """Remembers analysed words. Indexing spends most of its time looking here, and a plain dict is the fastest."""

    def __missing__(self, word: str) -> _Word:
        analysed = _analyse_word(word)
        if len(word) < SHORT_WORD:
            if len(self) >= _REMEMBERED_WORDS:
                self.clear()
            self[word] = analysed
        return analysed


_word = _Words().__getitem__


def _analyse_word(word: str) -> _Word:
    """All that a packed block needs of a word, in forms that only have to be joined."""
    main, extra = terms_of(word)
    if is_unspaced(word):
        classes = "u" * len(main) + "".join(map(_class_of, main))
    else:
        classes = "".join(map(_class_of, main))
        if word.lower() not in stopwords.ENGLISH:
            classes += "wc" if word[0].isupper() else "w"
    return " ".join((*main, "")), " ".join((*extra, "")), _hashed(main), _hashed(extra), classes


def _class_of(term: str) -> str:
    if term in languages.SPEAKER:
        return "s"
    if term in languages.LISTENER:
        return "l"
    if term in languages.TIME_WORDS:
        return "t"
    return "n" if term[0].isdigit() else ""


def _hashed(terms: tuple[str, ...]) -> bytes:
    return struct.pack(f"<{len(terms)}I", *map(term_hash, terms))
