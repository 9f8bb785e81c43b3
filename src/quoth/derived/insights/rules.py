"""Insights with no model. Few and right beats many, so a sentence needs a plain cue. The cues are English."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from quoth.core.insights import SPEAKER, Claim, MessageLabel
from quoth.core.records import Message
from quoth.core.turns import Role
from quoth.derived.insights.prose import is_hedged, is_question, own_sentences, starts_role_play
from quoth.text.cues import CLAUSE, MONTHS, NAME, OPENING, POINTER, TITLE, WEEKDAY, Sentence
from quoth.text.decisions import decision

_NEGATION = re.compile(r"(?i)\b(?:not|never|no|nobody|nothing|neither|cannot|(?:do|did|does|ca|wo|is)nt)\b|n't\b")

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


def preference(sentence: Sentence, role: Role) -> str | None:
    # "Always use sudo" is a preference when said to an assistant, and advice among people.
    cues = (*_PREFERENCES, _STANDING_ORDER) if role == "user" else _PREFERENCES
    found = sentence.find(*cues)
    return sentence.statement(found.start("what")) if found else None


# Who is named, and how two of them are related. A name here is only words: the owner says whom it means.

_TIE = (
    "(?:sister|brother|mother|father|mum|mom|dad|wife|husband|partner|daughter|son|cousin|aunt|uncle|niece|nephew"
    "|grandmother|grandfather|friend|colleague|co-?worker|boss|manager|neighbou?r|roommate|girlfriend|boyfriend"
    "|fianc[ée]e?|landlord|landlady|accountant|lawyer|doctor|dentist|therapist|mentor|assistant)"
)
_KIND_OF = r"(?:(?:best|old|close|good|new|little|big|older|younger) )?"
_POST = "(?:ceo|cto|cfo|coo|founder|co-?founder|owner|director|president|chair|head|manager|treasurer|secretary)"
_LEGAL_FORM = "(?-i:Inc|Ltd|LLC|GmbH|PLC|Corp)"
_WHOLE = r"(?!'s|\w|\.\w|/)"
_NOW = r"(?:(?:now|still|currently|also) )?"
_RELATIONS = tuple(
    (re.compile(f"(?i){cue}"), relation)
    for cue, relation in (
        (rf"{CLAUSE}(?P<a>{NAME}) {_NOW}(?:works|is working) (?P<tie>at|for) (?P<b>{NAME}){_WHOLE}", "works {}"),
        (rf"{CLAUSE}i(?: {_NOW}work|(?:'m| am) {_NOW}working) (?P<tie>at|for) (?P<b>{NAME}){_WHOLE}", "works {}"),
        (rf"{CLAUSE}(?P<a>{NAME}) {_NOW}(?P<tie>reports to|is married to|founded) (?P<b>{NAME}){_WHOLE}", "{}"),
        (rf"{CLAUSE}i {_NOW}report to (?P<b>{NAME}){_WHOLE}", "reports to"),
        (rf"{CLAUSE}(?P<a>{NAME}) is {_NOW}(?:the |an? )?(?P<tie>{_POST}) (?:of|at) (?P<b>{NAME}){_WHOLE}", "{} of"),
        (rf"{CLAUSE}(?P<a>{NAME}) is (?P<b>{NAME})'s {_KIND_OF}(?P<tie>{_TIE})\b(?![-'])", "{} of"),
        (rf"{CLAUSE}(?P<a>{NAME}) is my {_KIND_OF}(?P<tie>{_TIE})\b(?![-'])", "{} of"),
        (rf"\bmy {_KIND_OF}(?P<tie>{_TIE}) (?P<a>{NAME})", "{} of"),
        (rf"\bmy {_KIND_OF}(?P<tie>{_TIE}), (?P<a>{NAME})(?=[,.!]|$)", "{} of"),
    )
)
_INTRODUCED = tuple(
    re.compile(f"(?i){cue}")
    for cue in (
        rf"\b(?:i|we)(?: just)? (?:met(?: with)?|spoke (?:to|with)|talked (?:to|with)|had (?:lunch|dinner|coffee"
        rf"|a call|a meeting) with) (?P<name>{NAME}){_WHOLE}",
        rf"\b(?:with|to|from|saw|see|seeing|called) (?P<name>(?={TITLE}){NAME}){_WHOLE}",
        rf"\b(?:with|to|from|at|for|hired) (?P<name>{NAME},? {_LEGAL_FORM})\b",
    )
)
_OF_ORGANISATION = re.compile(rf"works |founded|(?!manager){_POST} of")
_COMPANY = re.compile(rf" {_LEGAL_FORM}$")
_WORDS = re.compile(r"\w+(?:-\w+|'(?!s\b)\w{3,})*")
_LONGEST_NAME = 5
# First names that also open sentences or name months, and so count only with a surname.
_ALSO_A_WORD = re.compile(r"(?:Will|May|June|April|August|Mark|Bill|Grant|Hope|Pat|Rob|Sue|Drew|Chase|Me|You|The)$")


class Relation(NamedTuple):
    subject: str
    text: str
    object: str

    @property
    def ends_in_organisation(self) -> bool:
        return bool(_OF_ORGANISATION.match(self.text))


def relationships(sentence: Sentence) -> Iterator[Relation]:
    for cue, relation in _RELATIONS:
        if found := sentence.find(cue):
            ends = found.groupdict()
            subject, object = (sentence.text[slice(*found.span(end))] if end in ends else SPEAKER for end in "ab")
            if not _NEGATION.search(found.string, 0, found.end()):
                yield Relation(subject, relation.format(ends.get("tie", "").lower()), object)


class NameFinder:
    """Finds the people whom the owner has confirmed, and strangers whom a sentence plainly introduces."""

    def __init__(self, people: Collection[str], organisations: Collection[str] = ()) -> None:
        self._organisations = set(organisations)
        whole = {tuple(_WORDS.findall(name)): name for name in (*people, *organisations)}
        firsts = Counter(words[:1] for words in whole)
        short = {words[:1]: name for words, name in whole.items() if name not in self._organisations}
        self._known = {first: name for first, name in short.items() if firsts[first] == 1} | whole

    def is_organisation(self, name: str) -> bool:
        return name in self._organisations or bool(_COMPANY.search(name))

    def named(self, sentence: Sentence) -> Iterator[tuple[str, str]]:
        """Each name as it is written, with the fullest form that is known of it."""
        bare = sentence.bare
        if _NEGATION.search(bare):
            return
        words = list(_WORDS.finditer(bare)) if self._known else []
        for at, first in enumerate(words):
            for size in range(min(_LONGEST_NAME, len(words) - at), 0, -1):
                if name := self._known.get(tuple(word[0] for word in words[at : at + size])):
                    start, end = first.start(), words[at + size - 1].end()
                    if _stands_alone(bare, start, end):
                        yield sentence.text[start:end], name
                    break
        for cue in _INTRODUCED:
            if found := sentence.find(cue):
                written = sentence.text[slice(*found.span("name"))]
                yield written, self._known.get(tuple(_WORDS.findall(written)), written)


def _stands_alone(text: str, start: int, end: int) -> bool:
    """False for a word that only looks like the name, part of a longer name, and a greeting."""
    before, name, after = text[:start], text[start:end], text[end:]
    if (
        _ALSO_A_WORD.match(name)
        or re.match(rf" {NAME}|[/@]|\.\w", after)
        or re.search(r"[/.@]$|\b(?:San|Santa|St) $", before)
    ):
        return False
    is_greeting = re.search(r"(?i)\b(?:hi|hey|hello|dear|thanks|thank you|bye|morning|night|congrats),? $", before)
    is_addressed = re.search(r"^\W*$|, $", before) and re.match(r"\s*(?:[,:!.]|$)", after)
    return not (is_greeting or is_addressed)


# Milestones, problems and strong feelings: labels to filter a search by, and never facts.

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
            if not hit or _NEGATION.search(bare, max(hit.start() - _REACH, 0), hit.start()):
                continue
            # "Why is the build failing?" tells of a problem all the same.
            if not is_hedged(bare[: hit.start()]) and (label == "problem" or not is_question(bare)):
                found.add(label)
    return found


# Something that somebody has undertaken, or been told, to do.

_MONTH = rf"(?:{MONTHS}|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
_DATE = rf"(?:(?:the )?{_DAY} (?:of )?{_MONTH}|{_MONTH} {_DAY}|the \d{{1,2}}(?:st|nd|rd|th)|\d{{4}}-\d\d-\d\d)"
_CLOCK = r"(?:\d{1,2}(?::\d\d)? ?[ap]m|\d{1,2}:\d\d|noon|midnight)"
_PERIOD = r"(?:week(?:end)?|month|quarter|sprint)"
_DUE = re.compile(
    rf"(?i)\b(?:(?:(?:by|before|on|due|until|for) )?(?:(?:this |next )?{WEEKDAY}(?:,? {_DATE})?|tomorrow|tonight|today"
    rf"|(?:this|next) {_PERIOD}|this (?:morning|afternoon|evening))|(?:by|before|on|due) {_DATE}|(?:by|before) (?:"
    rf"{_CLOCK}|{_MONTH}|eo[dw]|(?:the )?end of (?:the )?(?:day|year|{_PERIOD}|{_MONTH}))|within \w+ (?:days?|weeks?))"
    rf"(?: (?:morning|afternoon|evening|night))?(?: at {_CLOCK})?\b(?!')"
)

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
    due = _DUE.search(bare, start) or _DUE.search(bare)
    return sentence.statement(start), due[0] if due else None


def _promise(sentence: Sentence) -> re.Match[str] | None:
    if found := sentence.find(_REMINDER):
        return found
    for cue in _DATED if _DUE.search(sentence.bare) else ():
        if (found := sentence.find(cue)) and _is_dated(found):
            return found
    found = sentence.find(*_UNDATED)
    return found if found and not _NEGATION.search(found.string, found.start("what")) else None


def _is_dated(found: re.Match[str]) -> bool:
    """Whether the date belongs to this clause, and not to another one of the sentence."""
    clause = re.split(
        r"[;—]|, (?!(?:by|before|due)\b)|\b(?:but|because|since|so|as)\b", found.string[found.end("what") :]
    )[0]
    opening = _DUE.match(found.string.lstrip("*_ "))
    return bool(opening or _DUE.search(found["what"] + clause)) and not _NEGATION.search(clause)


# Insights with no model. Few and right beats many, so a sentence needs a plain cue. The cues are English.


class InsightRules:
    """Reads one conversation, in order."""

    def __init__(self, names: NameFinder) -> None:
        self._names = names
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
        return list(self._claims(message, own)), labels(own)

    def _claims(self, message: Message, own: Iterable[Sentence]) -> Iterator[Claim]:
        for sentence in own:
            if is_question(sentence.text) or is_hedged(sentence.text):
                continue
            claim = partial(Claim, ref=message.ref, quote=sentence.text)
            if decided := decision(sentence):
                yield claim(kind="decision", text=decided)
            elif to_do := task(sentence):
                yield claim(kind="task", text=to_do[0], due=to_do[1])
            elif liked := preference(sentence, message.role):
                yield claim(kind="preference", text=liked)
            related = set()
            for tie in relationships(sentence):
                related |= {tie.subject, tie.object}
                yield claim(kind="relationship", **tie._asdict(), organisation=tie.ends_in_organisation)
            for written, name in self._names.named(sentence):
                # One mention ties someone to a conversation. A hundred would bury the queue.
                if name not in self._mentioned and name != message.person and written not in related:
                    self._mentioned.add(name)
                    yield claim(kind="mention", text=written, organisation=self._names.is_organisation(name))
