"""A hand-off with no model: what the records show was done, and sentences that say outright what they are.

Few and right beats many, so a sentence needs a plain cue. The cues are English; all else works in any language.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from quoth.core.profile import Section
from quoth.derived.profile.quotes import (
    EACH_END,
    OPTION,
    Statement,
    gist,
    last_list,
    shortened,
    statements_in,
    takes_back,
)
from quoth.derived.profile.work_log import WorkLog
from quoth.derived.profile.work_points import work_points
from quoth.store.handoffs import PointRow, SpokenMessage
from quoth.text.decisions import tells_of_decision
from quoth.text.prompts import content_words, topic_words
from quoth.text.secrets import Masker, secrets_in

_MOST_IN_SECTION, _MOST_LEFT = 3, 5
_SHORTEST, _LONGEST, _REPLY_LENGTH = 15, 300, 500
_LONGEST_COURTESY, _THIN = 200, 20
_CHOICE_STATEMENTS, _OPTION_LENGTH = 8, 120
_QUOTES = '"“”'

_QUESTION = re.compile(r"[?？؟][*_\"')]*$")
_CLOSING_OFFER = re.compile(r"(?i)anything else|any (?:\w+ )?questions|make sense|(?:can|may) i help|sounds? good")
_OFFER = re.compile(r"(?i)\b(?:(?:would you like|do you want|want)(?: me| us)? to|sh(?:ould|all) (?:i|we))\W*:\W*$")
_WHICH = re.compile(r"(?i)\bwhich\b|\byour preference\b")
_PRAISE = frozenset(("work", "job", "today", "session", "done", "stuff", "appreciated", "appreciate"))
_HEDGE = re.compile(r"(?i)\b(?:if|unless|whether|maybe|might|perhaps|probably|possibly|could|suppose)\b")
_CUES: dict[Section, re.Pattern[str]] = {
    "unfinished": re.compile(
        r"(?i)\bstill (?:needs?|ha(?:ve|s) to|to do|fails?|failing|missing|broken|open)\b|\bleft to do\b"
        r"|\bnot (?:yet \w+ed|(?:\w+ed|done|run|written) yet)\b|\bha(?:ve|s)(?:n['’]t| not) (?:\S+ ){1,6}yet\b"
        r"|^\W*(?:todo|next steps?|remaining|left open|not done)\W*:|\bthe next step is\b|\bremains? (?:open|to be)\b"
        r"|\b(?:leave|left|leaving|save|park) .{1,80}\b(?:for (?:later|tomorrow|next time|a follow-up)|until tomorrow)"
        r"|\bwe(?:['’]ll| will| can) .{1,80}\b(?:tomorrow|next (?:time|session|week))\b"
    ),
    "discovered": re.compile(
        r"(?i)\b(?:root cause|the cause|the culprit) (?:is|was)\b|^\W*root cause\W*:|\b(?:was|were) caused by\b"
        r"|\bthe (?:real )?(?:bug|problem|issue) (?:was|is that|is in)\b|(?:^|\bit )turn(?:s|ed) out that\b"
        r"|^(?:it )?turns out\b|^(?:i|we) (?:found|discovered) that\b"
    ),
}
_LABELLED = re.compile(r"(?i)\W*(?:todo|next steps?|remaining|left open|not done|root cause|decision|decided)\W*:")
_UNCOMMITTED = re.compile(r"(?i)\bready to (?:be )?(?:commit|push)|\b(?:not|n['’]t) (?:yet |been )*(?:commit|push)t?ed")
_NOT_THE_CUE = re.compile(r"(?i)\b(?:nothing|no (?:work|tasks?))\b|\b(?:is|was) (?:now )?(?:fixed|resolved|gone)\b")
_PAST = re.compile(r"(?i)\b(?:was|were|turned|found|discovered)\b")


class _Reading(NamedTuple):
    message: SpokenMessage
    statements: list[Statement]

    @property
    def is_reply(self) -> bool:
        return self.message.role == "assistant"


def glean(said: Sequence[SpokenMessage], log: WorkLog) -> list[PointRow]:
    """The points of a conversation, given the messages of its last stretch."""
    read = _without_courtesies(_readings(said, log), log)
    if not read:
        return []
    request = max((at for at, each in enumerate(read) if not each.is_reply), default=None)
    worked = work_points(log)
    goal = next((each for each in worked if each.section == "goal"), None)
    ending = [each for each in _ending(read, request, log) if not (goal and each.message_id == goal.message_id)]
    lines = list(_without_repeats(worked, ending))
    reported = "\n".join(each.text for each in lines if each.section == "done")
    stated = (each for each in _stated(read, log) if each.section != "discovered" or each.text not in reported)
    lines += _newest([*_questions(read[-1], log), *stated])
    told = {each.text for each in lines if each.section != "done" or len(ending) == 1}
    return lines + [each for each in ending if each.text not in told]


def _without_repeats(worked: Sequence[PointRow], ending: Sequence[PointRow]) -> Iterator[PointRow]:
    """The ending tells the last request and its report at more length. The report stays if it is the only deed."""
    cited = {each.message_id for each in ending}
    deeds = sum(each.section == "done" for each in worked)
    for point in worked:
        is_last = point.section == "done" and any(each.message_id == point.message_id for each in ending[-1:])
        if is_last and deeds == len(ending) == 1 and ending[0].text.count(point.text):
            yield point._replace(text=ending[0].text)
        elif not ((is_last and deeds > 1) or (point.section == "goal" and point.message_id in cited)):
            yield point


def _readings(said: Sequence[SpokenMessage], log: WorkLog) -> list[_Reading]:
    given = {secret for each in said if each.role != "assistant" for secret in _secrets(each)}
    readings = []
    for at, message in enumerate(said):
        # What an agent says between its calls is a guess, which its report corrects.
        if [each.role for each in said[at : at + 2]] == ["assistant", "assistant"] and log.is_narration(message.id):
            continue
        found = statements_in(message.text, Masker(message.text, message.asked_for))
        # A reply may repeat a password with nothing to mark it.
        kept = [each for each in found if not (any(map(each.text.count, given)) or log.repeats_secret(each.text))]
        readings.append(_Reading(message, kept))
    return readings


def _secrets(message: SpokenMessage) -> list[str]:
    text = message.text[:EACH_END]
    return [text[start:end] for start, end, _ in secrets_in(text, message.asked_for)]


def _without_courtesies(read: list[_Reading], log: WorkLog) -> list[_Reading]:
    """Thanks and farewells after the work tell nothing of it."""
    while at := max((at for at, each in enumerate(read) if not each.is_reply), default=0):
        prompt, before = read[at].message, read[at - 1]
        is_empty = not content_words(prompt.text[:EACH_END]) - _PRAISE and not _QUESTION.search(prompt.text)
        is_answered_briefly = all(
            len(reply.text) <= _LONGEST_COURTESY and not any(_section(each, reply) for each in statements)
            for reply, statements in read[at + 1 :]
        )
        is_answer = any(_questions(before, log)) and not re.search(r"(?i)thank|bye", prompt.text)
        if not (is_empty and is_answered_briefly) or is_answer or log.has_calls_after(prompt.id):
            break
        read = read[:at]
    return read


def _questions(last: _Reading, log: WorkLog) -> Iterator[PointRow]:
    """A question is open if nothing has happened since. One that its own message talks past is rhetorical."""
    if log.has_calls_after(last.message.id):
        return
    closing = [each.text for each in last.statements if not each.is_layout][-_MOST_IN_SECTION:]
    questions = [each for each in closing if _is_open_question(each)]
    if choice := _choice(last.statements, questions):
        yield PointRow("unanswered", choice, last.message.id)
    else:
        yield from (PointRow("unanswered", each, last.message.id) for each in questions)


def _is_open_question(text: str) -> bool:
    is_quoted = text[0] in _QUOTES or text[-1] in _QUOTES
    return len(text) <= _LONGEST and not is_quoted and bool(_QUESTION.search(text)) and not _CLOSING_OFFER.search(text)


def _choice(statements: Sequence[Statement], questions: Sequence[str]) -> str:
    """A question with the options that it offers, since "Which do you prefer?" says nothing alone."""
    tail = statements[-_CHOICE_STATEMENTS:]
    asking = next((at for at, each in enumerate(tail) if _OFFER.search(each.text)), None)
    if asking is not None:
        lines = [tail[asking].text, *(each.text for each in tail[asking:] if each.is_item)]
    elif questions and _WHICH.search(questions[0]):
        # An option is named again where it is recommended.
        named = {found[1].lower(): each for each in reversed(statements) if (found := OPTION.match(each.text))}
        options = [named[key] for key in sorted(named)] or last_list(tail)
        lines = [questions[0], *(each.text for each in options[-_MOST_LEFT:])]
    else:
        return ""
    return "\n".join(shortened(each, _OPTION_LENGTH) for each in lines) if len(lines) > 1 else ""


def _stated(read: Sequence[_Reading], log: WorkLog) -> Iterator[PointRow]:
    # What was decided or found before somebody took something back may be the very thing.
    retracted = max((at for at, each in enumerate(read) if takes_back(each.message.text)), default=0)
    for at, (message, statements) in enumerate(read):
        for statement in statements:
            section = _section(statement, message)
            # "The bug is in the parser" is no longer so once it has been fixed.
            if section == "discovered" and not _PAST.search(statement.text) and log.has_changes_after(message.id):
                continue
            if section and (_is_still_open(statement, read, at, log) if section == "unfinished" else at >= retracted):
                yield PointRow(section, statement.text, message.id)


def _is_still_open(statement: Statement, read: Sequence[_Reading], at: int, log: WorkLog) -> bool:
    """What was left to do earlier has usually been done since, so it counts only if no file has changed since."""
    id = read[at].message.id
    if (all(each.is_reply for each in read[at + 1 :]) and read[at].is_reply) or at == len(read) - 1:
        return not log.has_calls_after(id)
    asked_since = [each.message.text for each in read[at + 1 :] if not each.is_reply]
    if not log.work.files or log.has_changes_after(id) or log.was_done_after(id, statement.text):
        return False
    # A chore such as "commit this" leaves it open. Talk of anything else may have settled it.
    return not any(topic_words(each[:EACH_END]) for each in asked_since)


def _section(statement: Statement, message: SpokenMessage) -> Section | None:
    text = statement.text
    is_fragment = statement.is_layout or text.endswith(":") or text[0] in _QUOTES
    if len(text) > _LONGEST or is_fragment or _QUESTION.search(text) or _HEDGE.search(text):
        return None
    if statement.is_work_left:
        return "unfinished"
    if len(text) < _SHORTEST or _NOT_THE_CUE.search(text):
        return None
    # The items of a report describe the program, as in "not yet configured: shows a prompt".
    if statement.indent is not None and message.role == "assistant" and not _LABELLED.match(text):
        return None
    if tells_of_decision(text, by_assistant=message.role == "assistant") and not _CUES["unfinished"].search(text):
        return "settled"
    return next((section for section, cue in _CUES.items() if cue.search(text)), None)


def _newest(lines: Sequence[PointRow]) -> list[PointRow]:
    """Each wording once, and the last few of a section; but of work left the first, which are the most urgent."""
    sections: dict[Section, dict[str, PointRow]] = {}
    for line in lines:
        sections.setdefault(line.section, {})[line.text] = line
    kept: list[PointRow] = []
    for section, by_text in sections.items():
        found = list(by_text.values())
        kept += found[:_MOST_LEFT] if section == "unfinished" else found[-_MOST_IN_SECTION:]
    return kept


def _ending(read: Sequence[_Reading], request: int | None, log: WorkLog) -> Iterator[PointRow]:
    """The last request and its answer. Before them is the reply that led to it, where they say too little alone."""
    if request is not None:
        if request and (before := read[request - 1]).is_reply and before.statements:
            if log.has_calls_after(read[-1].message.id) and not log.is_narration(before.message.id):
                yield from _opening(before, _LONGEST)
            elif _QUESTION.search(before.statements[-1].text) and not content_words(read[request].message.text):
                yield PointRow("ending", shortened(before.statements[-1].text, _LONGEST), before.message.id)
        yield from _opening(read[request], _LONGEST)
    if request != len(read) - 1:
        replies = read[0 if request is None else request + 1 :]
        closing = [each for each in replies if not log.has_calls_after(each.message.id)] or replies[-1:]
        yield from _opening(max(closing, key=lambda each: len(each.message.text)), _REPLY_LENGTH)


def _opening(reading: _Reading, most: int) -> Iterator[PointRow]:
    if statements := reading.statements:
        told = [each for each in statements if not (reading.is_reply and _QUESTION.search(each.text))]
        text = gist(told, most) or shortened(statements[0].text, most)
        if not reading.is_reply and len(text) < _THIN:
            text = shortened("\n".join(each.text for each in statements), most)
        # That the work waits to be committed is said last, and is what a successor must know first.
        closing = (each.text for each in told[-_MOST_IN_SECTION:] if reading.is_reply and each.text not in text)
        waiting = [shortened(each, _OPTION_LENGTH) for each in closing if _UNCOMMITTED.search(each)]
        yield PointRow("ending", "\n".join([text, *waiting]), reading.message.id)
