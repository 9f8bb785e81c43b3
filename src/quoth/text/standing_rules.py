"""The detector of corrections that hold beyond the task at hand. Its cues are English, and a few words of others."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from quoth.text.cues import CLAUSE, OPENING
from quoth.text.prompts import content_words, stems
from quoth.text.prose import is_hedged, is_question, own_sentences
from quoth.text.sentences import split_sentences

# A longer message is a specification or something pasted, whose "never" is about the program.
LONGEST_MESSAGE = 700
_LONGEST_RULE = 240
_MOST_KEPT = 200
_FOREIGN = (
    r"\b(?:ab (?:jetzt|sofort)|in zukunft|a partir de (?:ahora|agora)|de ahora en adelante|désormais|dorénavant"
    r"|à partir de maintenant|d'ora in poi|впредь|отныне)\b|^(?:bitte|por favor,?) (?:immer|nie|siempre|nunca) "
    r"|^(?:niemals|никогда не) |以后|今后|今後|永远不要|これからは|앞으로"
)
_ONE_OFF = re.compile(
    r"(?i)\b(?:for now|right now|yet|today|tonight|this time|this once|for the moment|never ?mind|anymore|any more"
    r"|(?:in|for|on) (?:this|that) (?:one|case|pr|branch|commit|file|function|test|change|task|session)|just)\b"
)
# What an agent is told to do or to leave, as against what its program should do.
_CONDUCT = (
    "amend|force[- ]push|push|rebase|squash|merge|commit|stash|run|use|add|install|edit|modify|touch|write|put|mock"
    "|skip|disable|leave|hard-?code|create|delete|import|include|mention|call|name|change"
)
# Every cue holds one of these, in lower case. Testing for them first spares most messages the reading.
_HINT = re.compile(
    r"\b(?:always|never|from now|future|going forward|remember|prefer|stop \w+ing|instead of|rather than|avoid"
    rf"|no new|no more|whe[nr]e?ver|(?:told|telling) you|this (?:repo|project|codebase)|we (?:only )?use"
    rf"|(?:don['’]?t|do not) (?:ever|{_CONDUCT})|(?:use|run) .{{1,80}} not )"
)
_FOREIGN_HINT = re.compile(_FOREIGN)
# A thing in general: not "it", "the file" or nothing at all, which only the conversation explains.
_GENERAL = (
    r"(?!(?:it|its|that|this|these|those|them|the|a|an|any(?:thing)?|one|my|our|your|all|so|and|but|or|here|there"
    r"|now|again|changes?|please|\d+)\b)[\w_./-]"
)
_CUE_WORDS = frozenset(("forward", "future", "remember", "prefer", "avoid", "run", "repo", "project", "rule", "forget"))
_LIFTING_HINTS = ("forget", "ignore", "scrap", "no longer", "now", "again", "after all")
_LIFTING = re.compile(
    r"(?i)\b(?:forget|ignore|scrap) (?:what i said|(?:the|that|my) rule)\b|\bno longer (?:applies|need|have to)\b"
    r"|\b(?:fine|ok(?:ay)?|allowed|you (?:can|may))\b.{0,60}\b(?:now|again|after all)\W*$"
)


class RuleSentence(NamedTuple):
    words: str
    # It says itself that it lasts, as with "always". A bare "don't" may have been meant for the day.
    is_outright: bool


def standing_rules(text: str) -> Iterator[RuleSentence]:
    """The sentences of a user's message that say how work is always, or never, to be done."""
    if len(text) > LONGEST_MESSAGE or not (_HINT.search(lower := text.lower()) or _FOREIGN_HINT.search(lower)):
        return
    lasting, habitual, implied = _cues()
    for sentence in own_sentences(text, "user"):
        words, bare = sentence.text, sentence.bare
        is_prose = len(words) <= _LONGEST_RULE and not words.startswith(("+", "//")) and not words.endswith(":")
        if not is_prose or is_question(words) or not content_words(words):
            continue
        if lasting.search(bare):
            yield RuleSentence(words, True)
        elif not (_ONE_OFF.search(bare) or is_hedged(bare)) and (found := sentence.find(habitual, implied)):
            yield RuleSentence(words, found.re is habitual)


def rules_in_force(messages: Sequence[str]) -> list[tuple[int, str]]:
    """The rules among a user's messages, given oldest first, that no later one replaced or lifted.

    Each comes with its message's number. Those said outright or repeated are first, and otherwise the newest.
    """
    kept: dict[tuple[int, str], tuple[set[str], bool]] = {}
    for number, text in enumerate(messages):
        may_lift = kept and any(map(text.lower().count, _LIFTING_HINTS))
        if may_lift and (lifted := [each for each in split_sentences(text) if _LIFTING.search(each)]):
            subject = _subject(" ".join(lifted))
            kept = {key: each for key, each in kept.items() if not _is_same_subject(each[0], subject)}
        for words, is_outright in standing_rules(text):
            subject = _subject(words)
            same = [key for key, each in kept.items() if key[0] != number and _is_same_subject(each[0], subject)]
            kept = dict([each for each in kept.items() if each[0] not in same][-_MOST_KEPT:])
            kept[number, words] = subject, is_outright or bool(same)
    return sorted(kept, key=lambda key: (not kept[key][1], -key[0]))


def _subject(sentence: str) -> set[str]:
    return stems(content_words(sentence) - _CUE_WORDS)


def _is_same_subject(one: set[str], other: set[str]) -> bool:
    shared = len(one & other)
    return 3 * shared >= 2 * min(len(one), len(other)) > 0 or 2 * shared >= max(len(one), len(other)) > 0


@cache
def _cues() -> list[re.Pattern[str]]:
    start = rf"{CLAUSE}(?:(?:no|nope|oh|please|remember)\b[,:\s]+)*"
    lasting = (
        rf"\b(?:from now on|going forward)\b|{start}in (?:the )?future,? (?:please|always|never|do|don't|use|ask|run)\b"
        rf"|\bi(?:'ve| have)? (?:already |keep )?(?:told|telling) you (?:before|not to|to)\b|{_FOREIGN}"
    )
    opening = rf"{OPENING}(?:(?:no|nope|oh|please)\b[,:\s]+)*"
    habitual = (
        rf"{start}(?<!but )(?:you (?:should|must) |we (?:should |must )?)?(?:always|never|don't ever)"
        r" (?!\w+(?:ed|[^s]s)\b|(?:be|been|the|an?|this|that|seen|saw|had|got|did|was|want|thought)\b)[\w-]+ \w"
        rf"|{start}remember(?: that we|:) \w|\bin this (?:repo|repository|project|codebase),? (?:we|use|do|don't)\b"
        rf"|{start}(?:we )?(?:don't |do not |only )?use .{{1,60}} in this (?:repo|repository|project|codebase)\b"
        rf"|{start}we (?:don't |do not |only )?use {_GENERAL}.{{0,60}}(?:\bhere\b|, not\b)"
        rf"|{start}this (?:repo|repository|project|codebase) uses .{{1,60}}\bnot\b"
        rf"|{start}i (?:always |generally )?prefer {_GENERAL}"
        rf"|{opening}(?:(?:we|you) should )?(?:be using|use) .{{1,80}}\bwhe[nr]e?ver (?:we can|you can|possible)"
    )
    implied = (
        rf"{start}(?:(?:don't|dont|do not) (?:{_CONDUCT})|stop \w+ing) {_GENERAL}"
        rf"|{opening}(?:prefer|avoid|no (?:new|more)|remember to \w+ \w+ \w+) {_GENERAL}"
        rf"|{start}(?:use|run) {_GENERAL}\S*(?: \S+)?(?:,? not|, never| instead of| rather than) [\w.-]+(?:[,.!;]|$| -)"
    )
    return [re.compile(each, re.IGNORECASE) for each in (lasting, habitual, implied)]
