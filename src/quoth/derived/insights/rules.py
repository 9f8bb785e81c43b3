"""Insights with no model. Few and right beats many, so a sentence needs a plain cue. The cues are English."""

import re
from collections.abc import Iterable, Iterator
from functools import partial

from quoth.core.insights import Claim, MessageLabel
from quoth.core.records import Message
from quoth.derived.insights.entities import NameFinder, relationships
from quoth.derived.insights.todos import task
from quoth.text.cues import CLAUSE, NEGATION, POINTER, Sentence
from quoth.text.decisions import decision
from quoth.text.prose import is_hedged, is_question, own_sentences, starts_role_play
from quoth.text.standing_rules import Strength, order_in, standing_rules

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
        rf"|both|their|his|having|seeing|hearing|where|y'?all|ya|in|on|number|option"
        rf"|\w+ (?:it|them|that|this))\b|.*{_JEST})\w)",
        rf"{CLAUSE}(?P<what>my (?:all-time )?(?:favou?rite|preferred) (?!(?:part|thing|one|bit)s?\b)(?:\w+ ){{1,3}}"
        rf"(?:is|are) (?!{POINTER})\w)",
        rf"{CLAUSE}(?P<what>i always (?:use|choose|order|take|want) (?!{_VAGUE})\w)",
    )
)

_VERY = r"(?:(?:so|really|very|absolutely|extremely|super|incredibly|totally|completely) )"
# Labels are for filtering a search, and are never facts.
_LABEL_CUES: dict[MessageLabel, re.Pattern[str]] = {
    "milestone": re.compile(
        r"(?i)\b(?:(?:we|i)(?:'ve| have)? (?:just |finally |recently )?(?:shipped|launched|released|graduated|published"
        r"|won (?:\w+ ){1,6}(?:tournament|championship|competition|contest|award|prize|medal|election|race)"
        r"|passed (?:my|the) (?:\w+ ){0,3}(?:exams?|tests?|interviews?)"
        r"|got (?:married|engaged|promoted|accepted|it working|(?:an?|the|my) (?:\w+ )?job))"
        r"|finally (?:works|finished)|(?:is|are) now live|went live"
        r"|(?:reached|hit) (?:an?|the|our) (?:\w+ )?milestone)\b"
    ),
    "problem": re.compile(
        r"(?i)\b(?:(?:is|are|was|it's) (?:still )?(?:broken|failing|stuck|blocked|leaking|crashing)|crashed"
        r"|crashes (?=\w)|fail(?:s|ed) (?:to|with|on|again)|(?:build|tests?|deploy\w*) fail(?:s|ed)|broke down"
        r"|keeps (?:failing|freezing|crashing)|(?:does ?n'?t|does not|did ?n'?t) work(?! out)"
        r"|(?:not|isn't|stopped) working|(?:does ?n'?t|does not|wo ?n'?t|did ?n'?t) (?:start|boot|load|compile|build)"
        r"|(?:get|getting|got|throws) (?:an?|this|the) (?:\w+ )?(?:error|exception)|root cause|outage"
        r"|(?:(?:i|we) (?:have|found)|having) (?:an? )?(?:problems?|trouble|bug))\b"
    ),
    "feeling": re.compile(
        rf"(?i)\b(?:i(?:'m| am| was| feel| felt)|we(?:'re| are| were)|feeling) (?:{_VERY}+(?:happy|sad|angry|proud"
        r"|excited|worried|scared|upset|grateful|frustrated|anxious|stressed|relieved|disappointed|lonely|nervous"
        rf"|annoyed)|{_VERY}*(?:thrilled|devastated|furious|heartbroken|terrified|overjoyed|ecstatic|overwhelmed"
        r"|over the moon|fed up|gutted))\b|\bdriving me (?:crazy|mad|nuts)\b"
    ),
}
# "No outage" and "it never crashed" deny a cue. A negation further back is about something else.
_REACH = 16


class InsightRules:
    """Finds the claims and labels of one conversation. Give it the messages in order.

    The orders of a coding session are left to `StandingOrders`, which knows their project and what reversed them.
    """

    def __init__(self, names: NameFinder, *, is_coding: bool = False) -> None:
        self._names = names
        self._is_coding = is_coding
        self._mentioned: set[str] = set()
        self._played_session: str | None = None

    def read(self, message: Message) -> tuple[list[Claim], set[MessageLabel]]:
        if message.kind != "message":
            return [], set()
        if message.role == "user" and starts_role_play(message.text):
            self._played_session = message.session_ref
        # An assistant drafts letters and invents examples in the first person, and no rule can tell those apart.
        if message.role == "assistant" or message.session_ref == self._played_session:
            return [], set()
        own = list(own_sentences(message.text, message.role, str(message.meta.get("topic") or "")))
        return list(self._claims(message, own)), _labels(own)

    def _claims(self, message: Message, own: Iterable[Sentence]) -> Iterator[Claim]:
        # "Always use sudo" is a preference when said to an assistant, and advice among people.
        may_order = message.role == "user" and not self._is_coding
        orders = [each.words for each in standing_rules(message.text, Strength.OUTRIGHT)] if may_order else []
        for sentence in own:
            if is_question(sentence.text) or is_hedged(sentence.text):
                continue
            claim = partial(Claim, ref=message.ref, quote=sentence.text)
            if decided := decision(sentence):
                yield claim(kind="decision", text=decided)
            elif to_do := task(sentence):
                yield claim(kind="task", text=to_do[0], due=to_do[1])
            elif liked := sentence.find(*_PREFERENCES):
                yield claim(kind="preference", text=sentence.statement(liked.start("what")))
            elif order := next((each for each in orders if each in sentence.text), None):
                yield claim(kind="preference", text=order_in(order))
            related = set()
            for tie in relationships(sentence):
                related |= {tie.subject, tie.object}
                yield claim(kind="relationship", **tie._asdict(), organisation=tie.ends_in_organisation)
            for written, name in self._names.named(sentence):
                # One mention ties someone to a conversation. A hundred would bury the queue.
                if name not in self._mentioned and name != message.person and written not in related:
                    self._mentioned.add(name)
                    yield claim(kind="mention", text=written, organisation=self._names.is_organisation(name))


def _labels(sentences: Iterable[Sentence]) -> set[MessageLabel]:
    found: set[MessageLabel] = set()
    for bare in (sentence.bare for sentence in sentences):
        for label, cue in _LABEL_CUES.items():
            hit = cue.search(bare)
            if not hit or NEGATION.search(bare, max(hit.start() - _REACH, 0), hit.start()):
                continue
            # "Why is the build failing?" tells of a problem all the same.
            if not is_hedged(bare[: hit.start()]) and (label == "problem" or not is_question(bare)):
                found.add(label)
    return found
