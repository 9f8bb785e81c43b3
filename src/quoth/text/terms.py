"""The tokeniser: text into words, and words into terms, the same way for messages, notes and questions.

A word gives one main term, and these stand in the text's order, so that phrases can be matched. It may also give
extra terms: the parts of an identifier, a Hebrew word without its prefixes. Scripts written without spaces give each
character as a main term and each pair of characters as an extra one.
"""

import re
import threading
import unicodedata
from functools import lru_cache, partial
from typing import Any

try:
    from Stemmer import Stemmer

    _new_stemmer = partial(Stemmer, maxCacheSize=0)
except ImportError:  # It has no wheel for the newest Python. These are the same algorithms, not compiled.
    from snowballstemmer import stemmer as _new_stemmer  # type: ignore[no-redef]

# Thai, Lao, Myanmar, Khmer, kana, Han. Hangul has spaces, but glues its particles to the word.
UNSPACED = (
    "\u0e01-\u0e3a\u0e40-\u0e4e\u0e81-\u0ece\u1000-\u103f\u1780-\u17d3\u3005\u3041-\u3096\u3099\u309a\u30a1-\u30fa"
    "\u30fc\u3400-\u9fff\uf900-\ufaff\uff66-\uff9f\u1100-\u11ff\uac00-\ud7a3\U00020000-\U0003134f"
)
_ACCENTS = "\u00ad\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7\u0610-\u061a\u0640\u064b-\u065f\u0670"
_INDIC = "\u0900-\u0963\u0966-\u0df3"  # their vowel signs are not \w
_EMOJI = "\u2600-\u27bf\U0001f300-\U0001f3fa\U0001f400-\U0001faff"
_LETTER = f"[^\\W{UNSPACED}]"

WORD = re.compile(f"{_LETTER}+(?:[{_ACCENTS}{_INDIC}]+{_LETTER}*)*|[{UNSPACED}]+|[{_EMOJI}]")
LONGEST_TERM = 64
# Longer ones are runs of unspaced scripts and blobs of data. They rarely repeat, and would only fill a cache.
SHORT_WORD = 16

Terms = tuple[tuple[str, ...], tuple[str, ...]]

_ASCII_BREAKS = bytes(code if code > 127 or chr(code).isalnum() or chr(code) == "_" else 32 for code in range(256))
_ACCENT = re.compile(f"[{_ACCENTS}]")
# Slow to compile, so left until a word needs it. No unspaced script comes before Thai, or among the symbols.
_UNSPACED = f"[{UNSPACED}]"
_IDENTIFIER_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![^\W\dA-Z_])|[A-Z]?[^\W\dA-Z_]+|\d+")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "ى": "ي", "_": None})
_HEBREW_PREFIXES = "והבלמשכ"
_HEBREW_ENDING = re.compile("(?<=...)(?:ים|ות|ה|ת)$")
_HEBREW_FINALS = str.maketrans("ךםןףץ", "כמנפצ")
_SCRIPT_STEMMERS = (("\u0370", "\u03ff", "greek"), ("\u0400", "\u04ff", "russian"), ("\u0600", "\u06ff", "arabic"))

# English forms that no suffix rule reaches. Those that are also other words (left, saw, rose) are not here.
_IRREGULAR = {
    form: forms.split()[0]
    for forms in """
    become became, begin began begun, break broke broken, bring brought, build built, buy bought, catch caught,
    child children, choose chose chosen, come came, draw drew drawn, drink drank, drive drove driven, eat ate eaten,
    feel felt, fight fought, find found, fly flew flown, forget forgot forgotten, get got gotten, give gave given,
    go went gone goes, grow grew grown, hear heard, hold held, keep kept, know knew known, lend lent, lose lost,
    make made, meet met, pay paid, ride rode ridden, run ran, say said, see seen, sell sold, send sent,
    sing sang sung, sleep slept, speak spoke spoken, spend spent, steal stole stolen, swim swam, take took taken,
    teach taught, tell told, think thought, throw threw thrown, wake woke, wear wore worn, win won, woman women,
    write wrote written
    """.split(",")  # noqa: SIM905
    for form in forms.split()[1:]
}

_stemmers = threading.local()  # a stemmer must not be shared between threads


def words(text: str) -> list[str]:
    """The words of a text as they are written; a run of an unspaced script counts as one."""
    encoded = text.encode(errors="surrogatepass")
    if 10 * len(encoded) > 11 * len(text):
        return WORD.findall(text)
    # Splitting is many times faster than the pattern, which is left the few runs that are not ASCII.
    runs = encoded.translate(_ASCII_BREAKS).decode(errors="surrogatepass").split()
    if len(encoded) == len(text):
        return runs
    found: list[str] = []
    for run in runs:
        found += (run,) if run.isascii() else WORD.findall(run)
    return found


def is_unspaced(word: str) -> bool:
    return word >= "\u0e01" and not "\u2000" <= word < "\u3000" and _starts_unspaced(word[0])


@lru_cache(maxsize=1 << 13)
def _starts_unspaced(letter: str) -> bool:
    return re.match(_UNSPACED, letter) is not None


def pairs(run: str) -> list[str]:
    """Each two neighbouring characters: what stands in for words in an unspaced script."""
    return [run[at : at + 2] for at in range(len(run) - 1)]


def fold(text: str) -> str:
    """The text without letter case, accents, width variants and underscores."""
    if text.isascii():
        return text.lower().replace("_", "")
    bare = _ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", bare).translate(_PLAIN_LETTERS)


def _stemmer(language: str) -> Any:
    stemmers: dict[str, Any] = vars(_stemmers)
    if language not in stemmers:
        stemmers[language] = _new_stemmer(language)
    return stemmers[language]


def stem_in(language: str, word: str) -> str:
    return str(_stemmer(language).stemWord(word))


def stems(folded: list[str]) -> list[str]:
    """`stem` for many short words, several times faster."""
    if not "".join(folded).isascii():
        return list(map(stem, folded))
    return list(_stemmer("english").stemWords(list(map(_IRREGULAR.get, folded, folded))))


def stem(folded: str) -> str:
    """The term for a folded word. Its script picks the stemmer; Latin letters are read as English."""
    if folded.isascii():
        return stem_in("english", _IRREGULAR.get(folded, folded))[:LONGEST_TERM]
    if _is_hebrew(folded):
        return _HEBREW_ENDING.sub("", folded)[:LONGEST_TERM].translate(_HEBREW_FINALS)
    for first, last, language in _SCRIPT_STEMMERS:
        if first <= folded[0] <= last:
            return (stem_in(language, folded) or folded)[:LONGEST_TERM]
    return folded[:LONGEST_TERM]


def terms_of(word: str) -> Terms:
    """A word's main terms and its extra terms."""
    return _terms_of_short(word) if len(word) < SHORT_WORD else _terms_of(word)


def _terms_of(word: str) -> Terms:
    folded = "".join(fold(word).split())  # a few ligatures unfold into several words
    if not folded:
        return (), ()
    if is_unspaced(word):
        return tuple(folded), tuple(pairs(folded))
    main = stem(folded)
    extras = dict.fromkeys(stem(part) for part in _parts(word, folded) if part)
    return (main,), tuple(extra for extra in extras if extra != main)


_terms_of_short = lru_cache(maxsize=1 << 15)(_terms_of)


def main_terms(text: str) -> list[str]:
    return [term for word in words(text) for term in terms_of(word)[0]]


def _is_hebrew(folded: str) -> bool:
    return "\u05d0" <= folded[0] <= "\u05ea"


def _parts(word: str, folded: str) -> list[str]:
    if _is_hebrew(folded):
        prefixes = len(folded) - len(folded.lstrip(_HEBREW_PREFIXES))
        return [folded[cut:] for cut in range(1, min(prefixes, 3, len(folded) - 3) + 1)]
    if folded.startswith(("وال", "فال")):
        return [folded[1:]]
    if word.isalpha() and (word[1:].islower() or word.isupper()):
        return []
    if len(word) > LONGEST_TERM and "_" not in word:  # encoded data, whose parts mean nothing
        return []
    parts = _IDENTIFIER_PART.findall(word) if word.isascii() else word.split("_")
    return [fold(part) for part in parts]
