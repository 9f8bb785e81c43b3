"""The detector of a user's corrections. Its cues are English."""

import re
from functools import cache

from quoth.text.cues import CLAUSE, OPENING, Sentence
from quoth.text.sentences import split_sentences

# Further on, a message is mostly something pasted.
_OPENING_LENGTH = 300


def is_correction(text: str) -> bool:
    """Whether a reply to an assistant opens by saying that it was wrong, or what to do instead."""
    sentences = split_sentences(text[:_OPENING_LENGTH].partition("```")[0].partition("\n\n")[0])[:3]
    return any(Sentence(each).find(*_cues(each.endswith("?"))) for each in sentences)


@cache
def _cues(is_question: bool) -> list[re.Pattern[str]]:
    cues = [
        rf"{OPENING}(?:no+|nope|nah)(?:[,.!]| -| no\b| i\b| we\b| it\b| that\b| let's\b)"
        r"(?! (?:that's|it's) (?:fine|ok))",
        rf"{OPENING}(?:can|could) (?:you|we)\b.{{1,100}}\b(?:instead|rather than)\b",
        r"\bi (?:told you|asked (?:you|for)|didn't (?:ask|say|want|mean)|meant|said)\b",
    ]
    statements = [
        rf"{CLAUSE}(?:please |let's |we should |you should )?(?:don'?t|do not|never|always|stop(?= \w+ing))"
        r" (?!know|think|worry|mind|see|understand|remember|get\b|have\b)\w",
        rf"{CLAUSE}(?:please |let's )?(?:revert|undo)\b|{CLAUSE}let's not\b|\bfrom now on\b",
        r"\b(?:that|this|it|you)(?:'s|'re| is| are| was)(?: still)? (?:wrong|incorrect|not (?:right|correct|what))\b",
        r"\b(?:i (?:don't|do not) (?:want|like)|i(?:'d| would) (?:rather|prefer)|(?:you|we) should(?:n't| not))\b",
        rf"{CLAUSE}(?:please |let's |just |i want )?(?:use|keep|put|make|call|run|do)\b.{{1,80}}"
        r"(?:\binstead\b|\brather than\b|(?:,| and) not\b)",
    ]
    return [re.compile(cue, re.IGNORECASE) for cue in (cues if is_question else cues + statements)]
