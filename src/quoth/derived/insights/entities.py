"""Rules for who is named, and how two of them are related. A name here is only words: the owner says whom it means."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from typing import NamedTuple

from quoth.core.insights import SPEAKER
from quoth.text.cues import CLAUSE, NAME, NEGATION, TITLE, Sentence, is_spoken_of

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
            if not NEGATION.search(found.string, 0, found.end()):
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
        if NEGATION.search(bare):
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
    """False for a word that only looks like the name, part of a longer name, and someone who is spoken to."""
    before, name, after = text[:start], text[start:end], text[end:]
    if (
        _ALSO_A_WORD.match(name)
        or re.match(rf" {NAME}|[/@]|\.\w", after)
        or re.search(r"[/.@]$|\b(?:San|Santa|St) $", before)
    ):
        return False
    return is_spoken_of(text, start, end)
