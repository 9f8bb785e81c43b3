"""The detector of decisions. Its cues are English."""

import re
from functools import cache

from quoth.text.cues import CLAUSE, NAME, OPENING, POINTER, Sentence

_WHO = r"(?:we|i|the (?:team|board|committee|group|council))(?:'ve| have| has)?(?: (?:all|both|finally|just|also))?"
_WE_WILL = r"(?:let's|we'll|we will)"
_SUBSTANCE = (
    rf"(?!{POINTER}|(?:option )?\w\W*$"
    r"|(?:try|give|ask|check|see|take a|come|look|treat|go through)\b|\w+ (?:it|that|this|them|so)\b)\w"
)
_HEADING = re.compile(r"(?i)(?:key )?(?:decisions?|resolutions)(?: made| taken)?$")
_DECIDING = re.compile(r"(?i)\b(?:decided|voted|opted|settled on|agreed|resolved|chose)\b")
_SPEAKER = re.compile(r"(?i)\b(?:i|we)\b|^\W*(?:(?:ok(?:ay)?|so|yes|finally|just)\W+)*$")
# Every cue holds one of these. Testing for them first spares most hooks from compiling the cues.
_HINT = re.compile(r"(?i)deci[ds]|agreed|resol|voted|opted|settled|chose|let's|we(?:'ll| will|'re| are)")


def decision(sentence: Sentence) -> str | None:
    """What a sentence says was decided, if those words can be understood without the conversation."""
    if found := sentence.find(*_self_contained_cues()):
        return sentence.statement(found.start("what"))
    is_listed = _HEADING.match(sentence.heading) and not re.match(r"(?i)no(?:ne)?\b", sentence.text)
    return sentence.statement(0) if is_listed and " " in sentence.text else None


def is_reported(quote: str) -> bool:
    """Whether someone other than the speaker decided, as in "The board decided to …"."""
    found = _DECIDING.search(quote)
    return bool(found and not _SPEAKER.search(quote, 0, found.start()))


def tells_of_decision(text: str, *, by_assistant: bool) -> bool:
    """A looser test, for a sentence that is quoted with its conversation: "We decided to paint it blue" passes."""
    bare = text.replace("’", "'")
    return bool(_HINT.search(bare) and any(cue.search(bare) for cue in _loose_cues(by_assistant)))


@cache
def _self_contained_cues() -> list[re.Pattern[str]]:
    return _compile(
        *_cues(CLAUSE, _SUBSTANCE),
        rf"{CLAUSE}(?P<what>{_WE_WILL} use {_SUBSTANCE}.{{1,60}} (?:instead|rather than|from now on))",
        rf"{OPENING}(?P<what>{_WE_WILL} use {NAME}(?: for |[.!]?$))",
    )


@cache
def _loose_cues(by_assistant: bool) -> list[re.Pattern[str]]:
    bare_verb = r"\b(?:we|(?:we|i)(?:'ve| have)) (?:decided|agreed|settled on)\b|^decision:"
    # From an assistant "let's use" opens an explanation; from a person it is a choice.
    choice = [] if by_assistant else [rf"\b{_WE_WILL} use\b"]
    return _compile(*_cues(r"\b", r"(?!(?:it|this|that|these|those)\b)\S"), bare_verb, *choice)


def _cues(start: str, substance: str) -> list[str]:
    """`start` must match before a cue, and `substance` where the thing decided begins."""
    return [
        r"^\W*(?:decision|decided|agreed|resolved|resolution)\**\s*:[\s*]*(?!none|no decision)(?P<what>\S+ \S)",
        rf"{start}(?P<what>{_WHO} (?:decided|voted|opted) (?:not to|to|on|for|against|that) {substance})",
        rf"{start}(?P<what>{_WHO} settled on {substance})",
        rf"{start}(?P<what>(?!i\b){_WHO} (?:agreed (?:not to|to|on|that)|chose) {substance})",
        rf"{start}(?P<what>it (?:was|has been) (?:decided|agreed|resolved) (?:not to|to|that) \w)",
        rf"{OPENING}(?P<what>(?:decided|agreed) (?:not to|to|that) {substance})",
        rf"{start}(?P<what>{_WE_WILL} (?:go with|stick with|stay with|switch to) {substance})",
        rf"{start}(?P<what>we(?:'re| are) (?:going with|sticking with|switching to) {substance})",
    ]


def _compile(*cues: str) -> list[re.Pattern[str]]:
    return [re.compile(cue, re.IGNORECASE) for cue in cues]
