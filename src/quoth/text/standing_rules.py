"""The detector of orders that hold beyond the task at hand. Its cues are English, and a few words of others."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from typing import NamedTuple

from quoth.text.conflicts import are_rivals, conflict, is_exception, stance_of
from quoth.text.cues import CLAUSE, OPENING, Sentence
from quoth.text.prompts import content_words, topic_words
from quoth.text.prose import is_hedged, is_question, own_sentences, starts_role_play
from quoth.text.sentences import split_sentences

LONGEST_MESSAGE = 2000
# More than this is a specification or something pasted, whose "never" is about the program.
_LONGEST_TYPED = 700
_NOT_TYPED = re.compile(r"(?ms)^> [^\n]*|^```.*?(?:^```|\Z)")
_LONGEST_RULE = 240
# Further into a sentence, "pnpm, not npm" tells what a program does.
_BEFORE_CHOICE = 30
# Of the rules that share a word, only so many of the newest are compared with the next.
_MOST_COMPARED = 50
_FOREIGN = (
    r"\b(?:ab (?:jetzt|sofort)|in zukunft|a partir de (?:ahora|agora)|de ahora en adelante|désormais|dorénavant"
    r"|à partir de maintenant|d'ora in poi|впредь|отныне)\b|^(?:bitte|por favor,?) (?:immer|nie|siempre|nunca) "
    r"|^(?:niemals|никогда не) |以后|今后|今後|永远不要|これからは|앞으로"
)
_ONE_OFF = re.compile(
    r"(?i)\b(?:for now|right now|yet|today|tonight|this time|this once|for the moment|never ?mind|at the moment"
    r"|(?:in|for|on) (?:this|that) (?:one|case|pr|branch|commit|file|function|test|change|task|session)"
    r"|just(?! use| run))\b"
)
# What an agent is told to do or to leave, as against what its program should do.
_CONDUCT = (
    "amend|force[- ]push|push|rebase|squash|merge|commit|stash|run|use|add|install|edit|modify|touch|write|put|mock"
    "|skip|disable|leave|hard-?code|create|delete|import|include|mention|call|name|change"
)
_HABIT = f"{_CONDUCT}|ask|check|keep|make|tell|reply|respond|answer|explain|show|format|lint|test|update|follow|prefer"
_HERE = r"(?:this|our) (?:repo|repository|project|code ?base|monorepo|team)\b"
_HERE_OR_ANYWHERE = rf"(?:in|for|on|across) (?:{_HERE}|(?:all|any|every)(?: of)?(?: my| our)? (?:repo|project)s?\b)"
# Every cue holds one of these, in lower case. Testing for them first spares most messages the reading.
_HINT = re.compile(
    r"\b(?:always|never|ever|from (?:now|here)|future|forward|remember|forget|prefer|stop|instead of|rather|avoid|no"
    r"|whe[nr]e?ver|(?:told|telling) you|(?:this|our|my|all|every) (?:re|pro|code|mono|team|con|pol|rule|time)"
    r"|use|using|match|follow|english|don['’]?t|not|(?:next|each) time|rule|default|make sure|first|before|stick"
    r"|hate|like it|keep|should)"
)
_FOREIGN_HINT = re.compile(_FOREIGN)
# A thing in general: not "it", "the file" or nothing at all, which only the conversation explains.
_GENERAL = (
    r"(?!(?:it|its|that|this|these|those|them|the|a|an|any(?:thing)?|one|my|our|your|all|so|and|but|or|here|there"
    r"|now|again|changes?|please|\d+)\b)[\w_./-]"
)
_POLITE = re.compile(rf"(?i){OPENING}(?:can|could|would) (?:you|we) (?:please )?(?=always|never|stop \w+ing|from now)")
_NEXT_REQUEST = re.compile(
    r"(?i)(?<=\w)(?:[,;]| [-—–]) (?=(?:and |then )?(?:let's|can (?:you|we)|could (?:you|we)|i (?:assume|guess))\b)"
)
_LEAD_IN = re.compile(rf"(?i){OPENING}(?:(?:nope|oh|please|again)\b[,:\s]+|no[,.!]+\s+)*(?=\w)")
_CONDITION = re.compile(r"(?i)\b(?:if|unless|otherwise)\b")
_CHOICE = re.compile(r"(?i)(?<![\w-])([\w-]++)`?,? (?:not|never|instead of|rather than) `?([\w-]+)")
_LIFTING_HINTS = ("forget", "ignore", "scrap", "no longer", "now", "again", "after all")
_LIFTING = re.compile(
    r"(?i)\b(?:forget|ignore|scrap) (?:what i said|(?:the|that|my) rule)\b|\bno longer (?:applies|need|have to)\b"
    r"|\b(?:fine|ok(?:ay)?|allowed|you (?:can|may))\b.{0,60}\b(?:now|again|after all)\W*$"
)


class Strength(IntEnum):
    """How plainly a sentence says that it lasts."""

    # An order that is most often for the moment, as "write the test first". It counts once it is given again.
    SOFT = 0
    # An order about a thing in general, as "don't add emojis".
    IMPLIED = 1
    # It says so itself, as with "always".
    OUTRIGHT = 2


class RuleSentence(NamedTuple):
    words: str
    strength: Strength


class Saying(NamedTuple):
    """A rule's sentence, with the number of its message and that message's conversation."""

    words: str
    strength: Strength
    number: int
    conversation: Hashable


@dataclass(eq=False)
class Rule:
    """One order, with each time that it was given, the oldest first."""

    sayings: list[Saying]

    @property
    def wording(self) -> Saying:
        """The plainest time, and of those the last. One that says what to do instead is plainer than a bare "don't"."""
        return max(self.sayings, key=lambda each: (each.strength, all(stance_of(each.words)), each.number))

    @property
    def times(self) -> int:
        """In how many conversations it was given. A prompt that is sent again after an interruption is no repeat."""
        return len({each.conversation for each in self.sayings})

    @property
    def stands(self) -> bool:
        return self.wording.strength > Strength.SOFT or self.times > 1

    @property
    def weight(self) -> tuple[int, int, int, int]:
        """The most repeated are the weightiest, then those said outright, then the newest."""
        return self.times, len({each.words for each in self.sayings}), self.wording.strength, self.sayings[-1].number


class RuleBook:
    """Rules by their subjects, so that a new sentence is compared with few."""

    def __init__(self) -> None:
        self.rules: dict[Rule, None] = {}
        self._by_topic: dict[object, list[Rule]] = defaultdict(list)

    def add(self, rule: Rule) -> None:
        """A rule that is there already gains the sayings."""
        if same := self.same_as(rule.wording.words):
            same.sayings = sorted([*same.sayings, *rule.sayings], key=lambda each: each.number)
            return
        self.rules[rule] = None
        for topic in stance_of(rule.wording.words).topics:
            self._by_topic[topic].append(rule)

    def near(self, words: str) -> list[Rule]:
        """The rules that share a word with a sentence, the newest first."""
        found = {each for topic in stance_of(words).topics for each in self._by_topic[topic][-_MOST_COMPARED:]}
        return sorted(found & self.rules.keys(), key=lambda each: (-each.sayings[-1].number, each.wording.words))

    def same_as(self, words: str) -> Rule | None:
        return next((each for each in self.near(words) if is_same_rule(each.wording.words, words)), None)

    def standing(self) -> list[Rule]:
        """The weightiest first."""
        return sorted((each for each in self.rules if each.stands), key=lambda each: each.weight, reverse=True)


def standing_rules(text: str, least: Strength = Strength.IMPLIED) -> Iterator[RuleSentence]:
    """The sentences of a user's message that say how work is always, or never, to be done."""
    if len(text) > LONGEST_MESSAGE or not (_HINT.search(lower := text.lower()) or _FOREIGN_HINT.search(lower)):
        return
    is_typed = len(_NOT_TYPED.sub("", text)) <= _LONGEST_TYPED
    for words in (part for each in own_sentences(text, "user") for part in _requests(each)):
        is_prose = len(words) <= _LONGEST_RULE and not words.startswith(("+", "//")) and not words.endswith(":")
        strength = _strength(Sentence(words), is_typed) if is_prose else None
        if strength is not None and strength >= least and content_words(words) and not starts_role_play(text):
            yield RuleSentence(words, strength)


def rules_in_force(messages: Iterable[tuple[Hashable, str]]) -> list[Rule]:
    """The rules among a user's messages that no later one reversed or lifted, the weightiest first.

    The messages come oldest first, each after what tells its conversation from the others.
    """
    book = RuleBook()
    for number, (conversation, text) in enumerate(messages):
        may_lift = book.rules and len(text) <= _LONGEST_TYPED and any(map(text.lower().count, _LIFTING_HINTS))
        if may_lift and (lifted := " ".join(each for each in split_sentences(text) if _LIFTING.search(each))):
            for rule in book.near(lifted):
                if _is_about(lifted, rule.wording.words):
                    del book.rules[rule]
        for words, strength in standing_rules(text, Strength.SOFT):
            # An order for the moment, or for one place, is an exception to a rule, and does not end it.
            for rule in book.near(words) if strength > Strength.SOFT else ():
                is_reversed = conflict(rule.wording.words, words) and not is_exception(words, rule.wording.words)
                if is_reversed and rule.sayings[-1].number != number:
                    del book.rules[rule]
            book.add(Rule([Saying(words, strength, number, conversation)]))
    return book.standing()


def order_in(words: str) -> str:
    """A rule's sentence as a statement, without a lead-in such as "no, please"."""
    lead_in = _LEAD_IN.match(words)
    return Sentence(words).statement(lead_in.end() if lead_in and words[0].isalpha() else 0)


def is_same_rule(one: str, other: str) -> bool:
    """Whether two sentences give the same order, in whatever words."""
    ours, theirs = stance_of(one), stance_of(other)
    shared = len(ours.wanted & theirs.wanted) + len(ours.unwanted & theirs.unwanted)
    fewer, more = sorted((len(ours.subject), len(theirs.subject)))
    is_alike = (shared == fewer and 2 * shared >= more) or 3 * shared >= 2 * more
    return one == other or (shared > 0 and is_alike and not conflict(one, other))


def _requests(sentence: Sentence) -> list[str]:
    """People run several requests into one sentence, and only one of them may last."""
    breaks = [] if is_hedged(sentence.bare.partition(",")[0]) else [*_NEXT_REQUEST.finditer(sentence.bare)]
    edges = [0, *(edge for each in breaks for edge in each.span()), len(sentence.text)]
    return [sentence.text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]


def _is_about(lifting: str, rule: str) -> bool:
    ours, theirs = stance_of(lifting).subject, stance_of(rule).subject
    shared = len(ours & theirs)
    return 3 * shared >= 2 * min(len(ours), len(theirs)) > 0 or 2 * shared >= max(len(ours), len(theirs)) > 0


def _strength(sentence: Sentence, is_typed: bool) -> Strength | None:
    lasting, habitual, implied, soft = _cues()
    if polite := _POLITE.match(sentence.text):
        sentence = Sentence(sentence.text[polite.end() :].rstrip("? "))
    words, bare = sentence.text, sentence.bare
    if is_question(words):
        return None
    if lasting.search(bare):
        return Strength.OUTRIGHT
    # "If" limits a rule that says "always". Elsewhere it mostly begins what the program is to do.
    if not is_typed or _ONE_OFF.search(bare) or is_hedged(_CONDITION.sub("", bare)):
        return None
    if (found := sentence.find(habitual)) and not _CONDITION.search(bare, 0, found.start()):
        return Strength.OUTRIGHT
    if is_hedged(bare):
        return None
    choice = _CHOICE.search(words)
    if sentence.find(implied) or (choice and choice.start() < _BEFORE_CHOICE and are_rivals(*choice.groups())):
        return Strength.IMPLIED
    # "Make sure it works" is said again and again, and names nothing.
    has_subject = len(stance_of(words).subject) > 1 or (topic_words(words) and "use " in bare.lower())
    return Strength.SOFT if has_subject and sentence.find(soft) else None


@cache
def _cues() -> list[re.Pattern[str]]:
    start = rf"{CLAUSE}(?:(?:no|nope|oh|please|remember|again|just)\b[,:\s]+)*"
    opening = rf"{OPENING}(?:(?:no|nope|oh|please|again)\b[,:\s]+)*"
    dont = r"(?:don't|dont|do not)"
    order = rf"(?:please |just )*(?:always|never|do|{dont}|{_HABIT})\b"
    lasting = (
        rf"\b(?:from now on|from here on|going forward|for future reference)\b"
        rf"|{start}(?:in (?:the )?future|next time|as a (?:general )?rule|(?:general )?rule(?: of thumb)?)[,:]? {order}"
        rf"|\bi(?:'ve| have)? (?:already |keep )?(?:told|telling) you (?:before|not to|to)\b|{_FOREIGN}"
    )
    habitual = (
        rf"{start}(?<!but )(?:you (?:should|must) |we (?:should |must )?|(?:make sure|be sure|remember) (?:to|you) "
        rf"|i(?:'d| would)? (?:want|like|need) you to )?(?:always|never|{dont} ever)"
        r" (?!\w+(?:ed|[^s]s)\b|(?:be|been|the|an?|this|that|seen|saw|had|got|did|was|want|thought)\b)[\w-]+ \w"
        rf"|{start}remember(?: that we|:) \w|\b{_HERE_OR_ANYWHERE},? (?:we\b|{order})"
        rf"|{start}(?:(?:we|you|there) (?:should |must )?)?(?:{dont} |only |be only )?"
        rf"(?:use|run|write|keep|(?<=only )\w).{{1,80}} {_HERE_OR_ANYWHERE}"
        rf"|{start}we (?:{dont} |only )?use {_GENERAL}.{{0,60}}(?:\bhere\b|, not\b)"
        rf"|{start}{_HERE} uses .{{1,60}}\bnot\b"
        rf"|{start}(?:our|my|the team's) (?:convention|policy|rule|house style) is\b"
        rf"|{start}i (?:always |generally |much |really )?prefer {_GENERAL}"
        rf"|{start}i (?:hate|{dont} like|can't stand) (?:it )?when you\b"
        rf"|{start}(?:whenever|(?:every|each) time) you .{{1,80}}, {order}"
        rf"|{start}{order}.{{1,80}}\b(?:(?:whenever|(?:every|each) time) you"
        r"|(?:before|after) (?:every|each) (?:commit|push|pr))\b"
        rf"|{opening}(?:(?:we|you) should )?(?:be using|use) .{{1,80}}\bwhe[nr]e?ver (?:we can|you can|possible)"
    )
    implied = (
        rf"{start}(?:{dont} (?:{_CONDUCT})|stop \w+ing|i {dont} want you to (?:{_CONDUCT})) {_GENERAL}"
        rf"|{opening}(?:prefer|avoid|no (?:new|more)|remember to \w+) {_GENERAL}"
        rf"|{start}remember to \w+ \w+ \w+ \w|{start}keep (?:each|every) (?:commit|pr|change|function|file|test) \w"
        r"|\b(?:use|using|write in) (?:the )?(?:british|american|us|uk) (?:spelling|english)\b"
        rf"|{start}(?:use|run) {_GENERAL}\S*(?: \S+)?(?:,? not|, never| instead of| rather than) [\w.-]+(?:[,.!;]|$| -)"
        rf"|{start}(?:you should )?(?:ask|check with)(?: me)?(?: first)? before (?:\w+ing|you)\b"
        rf"|{start}{dont} (?:{_CONDUCT})\b.{{0,60}}\bwithout (?:asking|checking with|my (?:approval|permission))"
        rf"|{start}(?:stick to|follow|match) (?:the existing|our) (?:\w+ ){{0,2}}(?:style|conventions?|workflow)\b"
        rf"|{start}you keep (?!going)\w+ing {_GENERAL}"
        rf"|{start}(?:please )?keep (?:your )?(?:answers|replies|responses|commits|commit messages|comments|prs) \w"
        rf"|{opening}no \w+s(?: in \w+(?: \w+)?)?,? please\W*$"
    )
    soft = (
        rf"{start}(?:let's |(?:we|you) should )?(?:use {_GENERAL}|be using|stick (?:to|with)|make sure"
        rf"|{dont} (?:forget|{_CONDUCT})|(?:write|add|run) .{{1,40}} (?:first\b|before (?:you|\w+ing)\b)"
        rf"|(?:{_CONDUCT}) .{{1,60}} (?:instead of|rather than))"
    )
    return [re.compile(each, re.IGNORECASE) for each in (lasting, habitual, implied, soft)]
