"""The detector of a user's corrections. Its cues are English."""

import re
from functools import cache

from quoth.text.cues import CLAUSE, OPENING, Sentence
from quoth.text.prompts import topic_words
from quoth.text.sentences import split_sentences
from quoth.text.stopwords import ENGLISH

# Further on, a message is mostly something pasted.
_OPENING_LENGTH = 300
# In English, at least one word in so many is grammar.
_WORDS_PER_STOP_WORD = 5
_REQUEST = re.compile(rf"(?i){OPENING}(?:can|could|would) (?:you|we)\b")


def is_correction(text: str, follows_refusal: bool = False) -> bool:
    """Whether a reply to an assistant opens by saying that it was wrong, or what to do instead.

    After a refused call a slighter cue is enough. The refusal alone is not, since people also stop an agent to ask
    or add something. Where there is no English to find a cue in, any statement with a subject counts.
    """
    opening = text[:_OPENING_LENGTH].partition("```")[0].partition("\n\n")[0]
    sentences = split_sentences(opening)[:3]
    # What follows a new request sets its terms, as in "Can you review it? Don't change anything."
    if sentences and not follows_refusal and _REQUEST.match(sentences[0]):
        sentences = sentences[:1]
    if any(Sentence(each).find(*_cues(each.endswith("?"), follows_refusal)) for each in sentences):
        return True
    return follows_refusal and not (_is_english(opening) or re.search("[?？؟]", text)) and bool(topic_words(opening))


def _is_english(text: str) -> bool:
    words = [re.split(r"['’,.:!]", word)[0] for word in text.lower().split()]
    return _WORDS_PER_STOP_WORD * sum(word in ENGLISH for word in words) >= len(words)


@cache
def _cues(is_question: bool, follows_refusal: bool) -> list[re.Pattern[str]]:
    cues = [
        rf"{OPENING}(?:no+|nope|nah)(?:[,.!]| -| no\b| i\b| we\b| it\b| that\b| let's\b)"
        r"(?! (?:that|it|this)(?:'s| is) (?:fine|ok))",
        rf"{OPENING}(?:can|could) (?:you|we)\b.{{1,100}}\b(?:instead|rather than)\b",
    ]
    statements = [
        r"\bi (?:told you|asked (?:you|for)|(?:didn't|did not) (?:ask|say|want|mean)|meant|said)\b",
        # "But never called" tells of the code, and forbids nothing.
        rf"{CLAUSE}(?:please |let's |we should |you should )?"
        r"(?:don'?t|do not|(?:never|always)(?! \w+(?:[^e]ed|[^su]s|ly)\b)|stop(?= \w+ing))"
        r" (?!know|think|worry|mind|see|understand|remember|get\b|have\b)\w",
        rf"{CLAUSE}(?:please |let's )?(?:revert|undo|roll back)\b|{CLAUSE}let's not(?! worry)\b|\bfrom now on\b",
        r"\b(?:that|this|it|you)(?:'s|'re| is| are| was)(?: still)? (?:wrong|incorrect|not (?:right|correct|what))\b",
        r"\b(?:i (?:don't|do not) (?:want|like)|i(?:'d| would) (?:rather|prefer)|(?:you|we) should(?:n't| not))\b",
        rf"{CLAUSE}(?:please |let's |just |i want )?(?:use|keep|put|make|call|run|do)\b.{{1,80}}"
        r"(?:\binstead\b|\brather than\b|(?:,| and) not\b)",
    ]
    if follows_refusal:
        cues += [r"\b(?:instead|rather than)\b", rf"{CLAUSE}why (?:not|don't (?:you|we))\b"]
        statements += [
            r"^\W*(?:no|not|actually)\b(?! (?:problem|worries|sure)\b)",
            r"\b(?:wrong|incorrect|not (?:right|correct|needed|necessary)|no need)\b",
            r"\b(?:prefer|avoid|better|simpler|simplest)\b",
            r"\b(?:should(?:n't)?|don't need|(?:is|we|you)(?:'ve| have)? already|would have thought)\b",
            rf"{CLAUSE}(?:please |let's )?(?:just \w|(?:use|keep|leave|skip|drop)\b(?! going))|\bfirst\W*$",
        ]
    return [re.compile(cue, re.IGNORECASE) for cue in (cues if is_question else cues + statements)]
