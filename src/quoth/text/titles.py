"""The title of a decision's or a fact's note: its whole statement, or else whole clauses of it."""

import re

_WHOLE = 80
# In bytes. A file's name may have 200, and may need a number.
_LONGEST = 180
_FEWEST_WORDS = 3
# A title starts with its subject.
_LEAD_IN = re.compile(
    r"(?i)^(?:decision:|(?:we|i)(?:['’]ve| have)?(?: all| both| finally| also)? (?:decided|agreed) (?:to|that|on))"
    r" (?!\d{4}-)(?=\w)"
)
_CLAUSE_END = re.compile(
    r"(?i)[.!?;](?= )|[。！？；]| [—–-] | \(|,? (?=(?:because|so that|although|whereas|in order to)\b)"
    r"|, (?=(?:but|and then|so|since|as|which|while|though|given)\b)"
)


def title_of(statement: str) -> str | None:
    """None if no clause of it is short enough for a file's name."""
    text = _LEAD_IN.sub("", statement).rstrip(".!,; ")
    clauses = (text[: end.start()] for end in _CLAUSE_END.finditer(text))
    starts = [each for each in clauses if _is_whole(each)] + [text]
    title = next((each for each in reversed(starts) if len(each) <= _WHOLE), starts[0])
    if len(title.encode()) > _LONGEST:
        return None
    return title[0].upper() + title[1:] if title.split()[0].islower() else title


def _is_whole(start: str) -> bool:
    is_closed = start.count("(") == start.count(")") and not any(start.count(sign) % 2 for sign in '"`')
    is_abbreviation = re.search(r"(?i)\b(?:\w\.\w|vs|etc|dr|mrs?|ms|st)$", start)
    return is_closed and not is_abbreviation and (len(start.split()) >= _FEWEST_WORDS or not start.isascii())
