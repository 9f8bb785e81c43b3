"""Rules for tasks: something that somebody has undertaken, or been told, to do."""

import re

from quoth.text.cues import CLAUSE, MONTHS, NAME, NEGATION, OPENING, POINTER, WEEKDAY, Sentence

_MONTH = rf"(?:{MONTHS}|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
_DATE = rf"(?:(?:the )?{_DAY} (?:of )?{_MONTH}|{_MONTH} {_DAY}|the \d{{1,2}}(?:st|nd|rd|th)|\d{{4}}-\d\d-\d\d)"
_CLOCK = r"(?:\d{1,2}(?::\d\d)? ?[ap]m|\d{1,2}:\d\d|noon|midnight)"
_PERIOD = r"(?:week(?:end)?|month|quarter|sprint)"
_WEEK = r"(?:this|next) week"
_WEEKDAY = rf"(?:{_WEEK},? (?:on )?{WEEKDAY}|(?:this |next )?{WEEKDAY}(?:,? {_DATE}| (?:of )?{_WEEK})?)"
# "The notes from Monday" and "a week from tomorrow" are not due on those days.
_NOT_DUE = "".join(rf"(?<!\b{word} )" for word in ("from", "since", "last", "about", "after", "this", "next"))
_DUE = re.compile(
    rf"(?i)\b{_NOT_DUE}(?:(?:(?:by|before|on|due|until|for) )?"
    rf"(?:{_WEEKDAY}|(?:(?:the )?day after )?tomorrow|tonight|today"
    rf"|(?:this|next) {_PERIOD}|this (?:morning|afternoon|evening))|(?:by|before|on|due) {_DATE}|(?:by|before) (?:"
    rf"{_CLOCK}|{_MONTH}|eo[dw]|(?:the )?end of (?:the )?(?:day|year|{_PERIOD}|{_MONTH}))|within \w+ (?:days?|weeks?))"
    rf"(?: (?:morning|afternoon|evening|night))?(?: at {_CLOCK})?\b(?!')"
)
_DEADLINE = re.compile(r"(?i)(?:by|before|due) ")

# With one of these and a thing to do it to, a promise is a task even without a date.
_ERRAND = (
    "send|e-?mail|call|phone|book|pay|order|buy|bring|renew|cancel|submit|draft|prepare|schedule|arrange|organi[sz]e"
    "|circulate|forward|review|sign|invoice|pick up|drop off|follow up|write up|chase|contact|confirm|deliver|file"
)
_WORK = (
    f"{_ERRAND}|write|finish|complete|fix|update|deploy|ship|release|merge|publish|share|check|test|migrate|add|remove"
    "|set up|create|build|make|ask|tell|(?:talk|speak) to(?! you)|meet|return|collect|print|upload|post|clean"
    "|move|install"
    "|investigate|look into|handle|take care of|present|report|provide|document|run|rotate|replace|apply|get back to"
    "|do|get|take|start|reply|answer|transfer|register|sort out|put|open|close|push|upgrade|rewrite|refactor|invite"
)
# After "I will" and with a date, any other verb is something to do.
_NO_DEED = r"(?:be|have|see|try|need|know|miss|love|like|enjoy|feel|go|wait|keep|let|stay|sleep|continue|not|never)\b"
_ADVERB = r"(?:(?:also|just|definitely|then|still|really) )?"
_WILL = rf"(?:i|we)(?:'ll| will| shall|(?:'m| am|'re| are) going to| promise to) {_ADVERB}"
_MUST = rf"(?:i|we) {_ADVERB}(?:need to|have to|must|(?:'ve|have) got to) "
_THING = rf"(?!{POINTER}|(?:an?|the) (?:\w+ )?(?:look|try|shot|go|break|nap|shower|rest)\b|back\b|to\b|sure\b|up\b)\w"

_LABELLED = re.compile(
    r"(?i)^\W*(?:to-?do|(?-i:Action|ACTION)|action (?:item|point)|next step)\**\s*:[\s*]*(?P<what>\S+ \S)"
)
_HEADING = re.compile(r"(?i)(?:to[- ]?dos?|actions?(?: items| points)?|next steps|follow[- ]ups)$")
_REMINDER = re.compile(rf"(?i){CLAUSE}(?:please )?remind me (?:\w+ ){{0,2}}?to (?P<what>\w+ \w)")
_PLAIN_ERRAND = rf"(?:{_ERRAND}) (?:(?:you|him|her|them) )?(?:(?:the|an?|our|my) (?![pd]m\b)\w|{NAME})"
_UNDATED = (
    re.compile(rf"(?i){CLAUSE}(?:{_WILL}|{_MUST}|don't forget to )(?P<what>{_PLAIN_ERRAND})"),
    re.compile(rf"(?i){OPENING}(?P<what>{NAME} (?:will|agreed to) {_PLAIN_ERRAND})"),
)
_DATED = tuple(
    re.compile(f"(?i){cue}")
    for cue in (
        rf"{CLAUSE}(?:\w+ )??(?:{_WILL}|{_MUST})(?P<what>(?:{_WORK}) (?:(?:you|him|her|them) )?{_THING})",
        rf"{CLAUSE}(?P<what>{NAME} (?:will|to|needs to|has to|must|is going to|agreed to) (?:{_WORK}) {_THING})",
        rf"{CLAUSE}(?:please|(?:don't forget|remember) to|will) (?P<what>(?:{_WORK}) (?:me |us )?{_THING})",
        rf"{CLAUSE}(?:i|we)(?:'ll| will) {_ADVERB}(?P<what>(?!{_NO_DEED})[a-z]+(?<!ly) (?=(?:the|my|our|on|by) ))",
        # A promise is worth keeping for its deadline, even where the thing is only "it".
        rf"{OPENING}{_WILL}(?P<what>(?:{_WORK}|have) .{{1,60}} by )",
    )
)
_NOTHING = re.compile(r"(?i)(?:none|n/a|nothing|no|yes)\b")


def task(sentence: Sentence) -> tuple[str, str | None] | None:
    """What is to be done, and the words that say when."""
    bare = sentence.bare
    if found := sentence.find(_LABELLED):
        start = found.start("what")
    elif _HEADING.match(sentence.heading) and " " in bare:
        start = 0
    elif found := _promise(sentence):
        start = found.start("what")
    else:
        return None
    if _NOTHING.match(bare, start):
        return None
    days = [each[0] for each in [*_DUE.finditer(bare, start)] or _DUE.finditer(bare)]
    return sentence.statement(start), next(filter(_DEADLINE.match, days), days[0] if days else None)


def _promise(sentence: Sentence) -> re.Match[str] | None:
    if found := sentence.find(_REMINDER):
        return found
    for cue in _DATED if _DUE.search(sentence.bare) else ():
        if (found := sentence.find(cue)) and _is_dated(found):
            return found
    found = sentence.find(*_UNDATED)
    return found if found and not NEGATION.search(found.string, found.start("what")) else None


def _is_dated(found: re.Match[str]) -> bool:
    """Whether the date belongs to this clause, and not to another one of the sentence."""
    clause = re.split(
        r"[;—]|, (?!(?:by|before|due)\b)|\b(?:but|because|since|so|as)\b", found.string[found.end("what") :]
    )[0]
    opening = _DUE.match(found.string.lstrip("*_ "))
    return bool(opening or _DUE.search(found["what"] + clause)) and not NEGATION.search(clause)
