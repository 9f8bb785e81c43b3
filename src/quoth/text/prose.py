"""An author's own words: the sentences of a message without its code, quotations, logs and pasted text."""

import re
from collections.abc import Iterator

from quoth.text.cues import Sentence
from quoth.text.sentences import BULLET, split_sentences

_LONGEST_SENTENCE = 400
# Few people type more than this to an assistant. Of a longer turn, the lines at its two ends are read.
_LONGEST_TYPED, _EACH_END = 2000, 500

HEADING = re.compile(r"\s*(?:#+\s++(.++)|\*\*([^*]+)\*\*:?|([^.!?:]{1,40}):)\s*$")
_MACHINE_LINE = re.compile(
    r"""(?x) ^\s*(?: [>|$] | // | /\* | \#(?!\#*\s) | <\w[^>]{0,40}> | \[?\d{1,4}[-/.:]\d\d[-/.:\]]
                   | \[?(?:DEBUG|INFO|WARN|WARNING|ERROR|FATAL|TRACE)\b | [A-Z][a-z]{2}\ +\d{1,2}\ \d\d:\d\d
                   | File\ " | [\w./-]{1,80}\.\w{1,4}:\d+ | [\w.]{1,80}\ ?(?:=|\+=|:=)\  | "[\w-]{1,40}": )
       | (?:[{}]|\);)\s*$"""
)
# What follows one of these in a message is somebody else's text.
_FORWARDED = re.compile(r"(?i)^\W*(?:forwarded message|begin forwarded|original message)|\b(?:wrote|said|says):\s*$")
_CITING = re.compile(
    r"(?i)(?<!\bI )(?<!\bwe )\b(?:wrote|writes|said|says|replied|answered|responded|texted|e-?mailed|sent|told"
    r"|(?:message|e-?mail|reply|answer|note|text) from)\b[^.:!?]{0,40}:(?:\s|$)"
)
# "Ben: ..." in a turn to an assistant starts Ben's words. Among people it addresses him.
_SPEAKER = re.compile(
    r"(?!(?:Note|Also|Important|Remember|Reminder|Context|Background|Update|Edit|Decisions?|Preferences?|Rules?|Tasks?"
    r"|Todo|Action|Plan|Me)\b)[A-Z][a-z]+(?: [A-Z][a-z]+)?:(?:\s|$)"
)
_FIRST_PERSON = re.compile(r"(?i)\b(?:i|my|we|our)\b")
_HANDED_OVER = re.compile(
    r"(?i)\b(?:re-?write|rephrase|reword|paraphrase|translate|summari[sz]e|proof-?read|(?:correct|fix|check) "
    r"(?:the |my )?(?:grammar|spelling)|(?:reply|respond) to (?:this|the)|(?:write|draft|compose) (?:me )?an? "
    r"(?:\w+ ){0,3}(?:e-?mail|letter|story|poem|essay|post|script|scene|dialogue|speech|review|message|reply)"
    r"|(?:this|following|below|my|an?|the) (?:\w+ )?(?:text|e-?mail|letter|article|essay|passage|paragraph|transcript"
    r"|story|excerpt|review|sentences?|message|log|output)s?(?: below| \w+ \w+)? ?:|web search results|^you are an? )"
)
_BEFORE_PASTE = re.compile(
    r"(?i)\b(?:this|these|following|an?|the) (?:\w+ )?(?:error|warning|trace(?:back)?|readme|diff)s?(?: \w+){0,3}:\s*$"
)
_ROLE_PLAY = re.compile(
    r"(?i)\b(?:role[- ]?play (?:as|with|a)|let['’]?s (?:role[- ]?play|pretend|play a game)|(?:stay|remain) in character"
    r"|you to (?:act as|pretend|role[- ]?play|play the (?:role|part)))\b"
    r"|(?:^|[.!?\n] ?)(?:please )?(?:pretend|act as|imagine (?:that )?(?:you|we|i))\b"
)
_QUESTION = re.compile(
    r"(?i)[?？؟]|^\W*+(?:[\w-]+[:,] )?(?:(?:so|and|but|ok|hi|hey),? )?(?:how (?:do|can|to)|any(?:one|body)|(?:what|why"
    r"|where|who) (?:is|are|do|does|did)|(?:can|could|should|would|do|does|did|is|are|will) (?:i|you|we|it|there))\b"
)
_HEDGE = re.compile(
    r"(?i)\b(?:if|unless|whether|in case|maybe|might|(?-i:may)|perhaps|probably|possibly|could|suppos\w+|assum\w+"
    r"|hopefully|apparently|allegedly|likely|imagine|pretend|hypothetical\w*|not (?:sure|certain)|(?:i|we) (?:think"
    r"|guess|hope|believe|reckon|heard|wish|wonder|doubt)|seems?|rumou?r\w*|let['’]?s say|kidding|j/k|i['’]ll try"
    r"|will try|tentative\w*|otherwise)\b|\s/s$"
)


def is_question(text: str) -> bool:
    return bool(_QUESTION.search(text))


def is_hedged(text: str) -> bool:
    return bool(_HEDGE.search(text))


def starts_role_play(text: str) -> bool:
    return bool(_ROLE_PLAY.search(text[:_LONGEST_TYPED]))


def own_sentences(text: str, role: str, heading: str = "") -> Iterator[Sentence]:
    """The sentences that the author wrote. `heading` is that of the whole message, as minutes have."""
    outer, is_cited = heading, False
    for line in _own_lines(text, role):
        bullet = BULLET.match(line)
        if not bullet and (title := HEADING.match(line)):
            heading = title[title.lastindex or 0].strip("*: ")
            is_cited = role == "user" and bool(_SPEAKER.match(line.strip(" *")))
            continue
        heading = heading if bullet else outer
        box = bullet[1] if bullet else None
        under = "To do" if box == " " else "" if box else heading
        in_quotation = False
        for number, part in enumerate(split_sentences(line[bullet.end() if bullet else 0 :])):
            if role == "user" and any(cue.search(part[:_LONGEST_SENTENCE]) for cue in (_HANDED_OVER, _CITING)):
                return
            is_cited |= role == "user" and bool(_SPEAKER.match(part))
            is_anothers = in_quotation or (is_cited and _FIRST_PERSON.search(part))
            if len(part) <= _LONGEST_SENTENCE and not is_anothers:
                yield Sentence(part, "" if number else under)
            in_quotation ^= _turns_quotation(part)
        is_cited = False


def _turns_quotation(text: str) -> bool:
    """Whether a quotation opens or closes in this text, and not both."""
    return sum(map(text.count, '"“”')) % 2 == 1


def _introduces_anothers_text(line: str, role: str) -> bool:
    if _FORWARDED.search(line) or (line.rstrip().endswith(":") and _CITING.search(line)):
        return True
    return bool(role == "user" and HEADING.match(line) and (_HANDED_OVER.search(line) or _BEFORE_PASTE.search(line)))


def _own_lines(text: str, role: str) -> Iterator[str]:
    is_pasted = role == "user" and len(text) > _LONGEST_TYPED
    in_code = in_quotation = False
    end = 0
    for line in text.split("\n"):
        start, end = end, end + len(line) + 1
        if line.lstrip().startswith(("```", "~~~", '"""')):
            in_code ^= line.count(line.lstrip()[:3]) % 2 == 1
        elif in_code or not line.strip():
            continue
        elif _introduces_anothers_text(line, role):
            return
        elif in_quotation or line.lstrip().startswith(('"', "“")):
            in_quotation ^= _turns_quotation(line)
        elif is_pasted and end > _EACH_END and start < len(text) - _EACH_END:
            if _HANDED_OVER.search(line[:_EACH_END]):
                return
        elif not _MACHINE_LINE.search(line) and (not line.startswith(("    ", "\t")) or BULLET.match(line)):
            yield line
