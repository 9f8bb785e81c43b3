"""What was decided, and how somebody likes things."""

import re

from quoth.insights.prose import Sentence
from quoth.insights.rules.grammar import CLAUSE, NAME, OPENING, POINTER, first, rest
from quoth.model.stream import Role

_WHO = r"(?:we|i|the (?:team|board|committee|group|council))(?:'ve| have| has)?(?: (?:all|both|finally|just|also))?"
_SUBSTANCE = (
    rf"(?!{POINTER}|(?:try|give|ask|check|see|take a|come|look|treat|go through)\b|\w+ (?:it|that|this|them|so)\b)\w"
)
_DECISIONS = tuple(
    re.compile(f"(?i){cue}")
    for cue in (
        r"^\W*(?:decision|decided|agreed|resolved|resolution)\**\s*:[\s*]*(?!none|no decision)(?P<what>\S+ \S)",
        rf"{CLAUSE}(?P<what>{_WHO} (?:decided|voted|opted) (?:not to|to|on|for|against|that) {_SUBSTANCE})",
        rf"{CLAUSE}(?P<what>{_WHO} settled on {_SUBSTANCE})",
        rf"{CLAUSE}(?P<what>(?!i\b){_WHO} (?:agreed (?:not to|to|on|that)|chose) {_SUBSTANCE})",
        rf"{CLAUSE}(?P<what>it (?:was|has been) (?:decided|agreed|resolved) (?:not to|to|that) \w)",
        rf"{OPENING}(?P<what>(?:decided|agreed) (?:not to|to|that) {_SUBSTANCE})",
        rf"{CLAUSE}(?P<what>(?:let's|we'll|we will) (?:go with|stick with|stay with|switch to) {_SUBSTANCE})",
        rf"{CLAUSE}(?P<what>we(?:'re| are) (?:going with|sticking with|switching to) {_SUBSTANCE})",
        rf"{CLAUSE}(?P<what>(?:let's|we'll|we will) use {_SUBSTANCE}.{{1,60}} (?:instead|rather than|from now on))",
        rf"{OPENING}(?P<what>(?:let's|we'll|we will) use {NAME}(?: for |[.!]?$))",
    )
)
_DECISION_HEADING = re.compile(r"(?i)(?:key )?(?:decisions?|resolutions)(?: made| taken)?$")

_I = r"i (?:(?:really|much|strongly|generally|usually|always|still|just|also|personally|definitely|absolutely|do) )*"
_VAGUE = (
    rf"{POINTER}|(?:the (?:former|latter|first|second|last|other|idea|way|sound|look)|not|when|to (?:know|think))\b"
)
_JEST = r"(?:[:;=]-?[)dp](?!\w)|\b(?:lol|rofl|lmao|haha\w*|hehe\w*|jok\w+)\b)"
_PREFERENCES = tuple(
    re.compile(f"(?i){cue}")
    for cue in (
        rf"{CLAUSE}(?P<what>{_I}prefer (?!{_VAGUE}|to \w+ (?:it|that|this|them)\b)\w)",
        rf"{CLAUSE}(?P<what>{_I}(?:like|love|hate|dislike|can't stand) (?!{_VAGUE}|(?:the|an?|all|to|my|our|being"
        rf"|both|their|his|having|seeing|hearing|where|y'?all|ya|in|on|number|option)\b|.*{_JEST})\w)",
        rf"{CLAUSE}(?P<what>my (?:all-time )?(?:favou?rite|preferred) (?!(?:part|thing|one|bit)s?\b)(?:\w+ ){{1,3}}"
        rf"(?:is|are) (?!{POINTER})\w)",
        rf"{CLAUSE}(?P<what>i always (?:use|choose|order|take|want) (?!{_VAGUE})\w)",
    )
)
_HOW_TO = "use|write|run|answer|reply|respond|ask|keep|add|include|commit|push|put|show|give|format|indent|prefer|call"
_STANDING_ORDER = re.compile(
    rf"(?i){OPENING}(?P<what>(?:please )?(?:(?:always|never) |(?:from now on|going forward),? (?:please |always )*)"
    rf"(?:{_HOW_TO}) (?!{POINTER})\S)"
)


def decision(sentence: Sentence) -> str | None:
    if found := first(_DECISIONS, sentence):
        return rest(sentence, found.start("what"))
    is_listed = _DECISION_HEADING.match(sentence.heading) and not re.match(r"(?i)no(?:ne)?\b", sentence.text)
    return rest(sentence, 0) if is_listed and " " in sentence.text else None


def preference(sentence: Sentence, role: Role) -> str | None:
    # "Always use sudo" is a preference when said to an assistant, and advice among people.
    cues = (*_PREFERENCES, _STANDING_ORDER) if role == "user" else _PREFERENCES
    found = first(cues, sentence)
    return rest(sentence, found.start("what")) if found else None
