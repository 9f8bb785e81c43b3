"""Milestones, problems and strong feelings: labels to filter a search by, and never facts."""

import re
from collections.abc import Iterable

from quoth.insights.prose import Sentence, is_hedged, is_question
from quoth.insights.rules.grammar import NEGATION
from quoth.model.insights import MessageLabel

_VERY = r"(?:(?:so|really|very|absolutely|extremely|super|incredibly|totally|completely) )"
_CUES: dict[MessageLabel, re.Pattern[str]] = {
    "milestone": re.compile(
        r"(?i)\b(?:(?:we|i)(?:'ve| have)? (?:just |finally )?(?:shipped|launched|released|deployed|graduated|published"
        r"|won|signed the|passed (?:my|the)|got (?:married|engaged|promoted|accepted|the job|it working))"
        r"|finally (?:works|working|fixed|done|finished|passed|got)|(?:is|are) now live|went live|it works now"
        r"|all (?:\d+ |the )?tests (?:now )?pass(?:ed)?|(?:reached|hit) (?:an?|the|our) (?:\w+ )?milestone)\b"
    ),
    "problem": re.compile(
        r"(?i)\b(?:(?:is|are|was|it's) (?:still )?(?:broken|failing|down|stuck|blocked|leaking)|crash(?:es|ed|ing)"
        r"|fail(?:s|ed) (?:to|with|on|again)|(?:build|tests?|deploy\w*) fail(?:s|ed)|keeps (?:failing|freezing)|broke"
        r"|(?:does ?n'?t|does not|wo ?n'?t|did ?n'?t) (?:work|start|boot|load|compile|build)"
        r"|(?:not|isn't|stopped) working"
        r"|(?:get|getting|got|throws) (?:an?|this|the) (?:\w+ )?(?:error|exception)|root cause|outage"
        r"|the (?:problem|bug) (?:is|was)|(?:have|having|found) (?:an? )?(?:problems?|trouble|bug))\b"
    ),
    "feeling": re.compile(
        rf"(?i)\b(?:i(?:'m| am| was| feel| felt)|we(?:'re| are| were)|feeling) (?:{_VERY}+(?:happy|sad|angry|proud"
        r"|excited|worried|scared|upset|grateful|frustrated|anxious|stressed|relieved|disappointed|lonely|nervous"
        rf"|annoyed)|{_VERY}*(?:thrilled|devastated|furious|heartbroken|terrified|overjoyed|ecstatic|overwhelmed"
        r"|over the moon|fed up|gutted))\b|\bi (?:love|miss) you\b|\bdriving me (?:crazy|mad|nuts)\b"
    ),
}
# "No outage" and "it never crashed" deny a cue. A negation further back is about something else.
_REACH = 16


def labels(sentences: Iterable[Sentence]) -> set[MessageLabel]:
    found: set[MessageLabel] = set()
    for bare in (sentence.bare for sentence in sentences):
        for label, cue in _CUES.items():
            hit = cue.search(bare)
            if not hit or NEGATION.search(bare, max(hit.start() - _REACH, 0), hit.start()):
                continue
            # "Why is the build failing?" tells of a problem all the same.
            if not is_hedged(bare[: hit.start()]) and (label == "problem" or not is_question(bare)):
                found.add(label)
    return found
