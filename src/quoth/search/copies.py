"""Recognise copies, so that a log pasted ten times is shown once and two different facts never are."""

import re
from collections.abc import Hashable

from quoth.text.terms import main_terms

# From this many words on, the same text by two authors was pasted. In the first person it takes more.
PASTED_WORDS = 8
PASTED_PERSONAL_WORDS = 24
# The words in front of a log that do not count, if the log is three times as long: "Any idea?"
LEAD_IN_WORDS = 5
_LOG_STARTS_WITHIN = 200

_STAMP = r"(?:\d{4}[-/]\d\d[-/]\d\d[ T])?\d\d:\d\d"
# People write WARNING and INFO too, so those levels make a log only behind a time.
_LOG_START = re.compile(
    rf"\b(?:{_STAMP}(?::\d\d|\W+(?=[A-Z]{{4,}}\b))|(?:ERROR|ERR|FATAL|PANIC|DEBUG|Traceback)\b"
    r"|(?:[A-Z]\w*(?:Error|Exception)|[Ee]rror|fatal|panic):)"
)
# An error's code says which error it is. Any other word with a digit is a time, a count or an id.
_LOG_NUMBER = re.compile(r"(\b(?:error|errno|code|status|http)\W{1,2}\d{1,5}\b(?![-:/.]\d))|\b\w*\d\w*")
_NO_DIGITS = dict.fromkeys(b"0123456789")


def copy_key(text: str, author: int, is_personal: bool) -> Hashable:
    """A key that copies share. `is_personal` tells that the text says "I" or "we"."""
    if start := _LOG_START.search(text, 0, _LOG_STARTS_WITHIN):
        lead, log = _plain(text[: start.start()]), _plain(text[start.start() :])
        lead_words, log_words = len(lead.split()), len(log.split())
        if log_words > max(lead_words, 2):
            slight = lead_words <= min(LEAD_IN_WORDS, log_words / 3) and not any(map(str.isdigit, lead))
            return "" if slight else lead, _LOG_NUMBER.sub(lambda number: number[1] or "0", log)
    plain = _plain(text)
    enough = PASTED_PERSONAL_WORDS if is_personal else PASTED_WORDS
    # Among short messages, who said it is the point.
    return plain if _word_count(plain) >= enough else (author, plain)


def without_numbers(text: str) -> str:
    """A key that a fact shares with its updates: "My rent is 900", "My rent is 950"."""
    return text.translate(_NO_DIGITS).lower().rstrip(".!。 \n")


def _plain(text: str) -> str:
    return " ".join(text.lower().split()).rstrip(".!。！") or text.strip()


def _word_count(plain: str) -> int:
    """Two characters of an unspaced script count as a word."""
    spaced = plain.count(" ") + 1
    return spaced if plain.isascii() or spaced >= PASTED_PERSONAL_WORDS else max(spaced, len(main_terms(plain)) // 2)
