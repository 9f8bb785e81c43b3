"""A hand-off with no model: whole sentences, quoted as they stand, that say outright what they are.

Few and right beats many, so a sentence needs a plain cue. The cues are English; the ending works in any language.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from quoth.core.profile import Section
from quoth.store.handoffs import PointRow, SpokenMessage
from quoth.text.decisions import tells_of_decision
from quoth.text.secrets import Masker, secrets_in
from quoth.text.sentences import BULLET, split_sentences

_EACH_END = 3000
_MOST_IN_SECTION = 3
_SHORTEST, _LONGEST = 15, 300
_QUOTES = '"“”'

_HEADING = re.compile(r"\s*(?:#+\s++(.++)|\*\*([^*]+)\*\*:?|([^.!?]{1,40}):)\s*$")
_BREAK = re.compile(r"\n|[.!?] |[。！？]")
_QUESTION = re.compile(r"[?？؟][*_\"')]*$")
_CLOSING_OFFER = re.compile(r"(?i)anything else|any (?:\w+ )?questions|make sense|(?:can|may) i help|sounds? good")
_HEDGE = re.compile(r"(?i)\b(?:if|unless|whether|maybe|might|perhaps|probably|possibly|could|suppose)\b")
_WORK_LEFT = re.compile(
    r"(?i)\W*(?:next steps?|to-?dos?|still to do|left to do|remaining(?: work| tasks)?|not done(?: yet)?|"
    r"what's (?:left|next)|follow-ups?)\W*$"
)
_CUES: dict[Section, re.Pattern[str]] = {
    "unfinished": re.compile(
        r"(?i)\bstill (?:needs?|ha(?:ve|s) to|to do|fails?|failing|missing|broken|open)\b|\bleft to do\b"
        r"|\bnot (?:yet \w+ed|(?:\w+ed|done|run|written) yet)\b|\bha(?:ve|s)(?:n['’]t| not) (?:\S+ ){1,6}yet\b"
        r"|^\W*(?:todo|next step|remaining)\W*:|\bthe next step is\b"
    ),
    "discovered": re.compile(
        r"(?i)\b(?:root cause|the cause|the culprit) (?:is|was)\b|^\W*root cause\W*:|\b(?:was|were) caused by\b"
        r"|\bthe (?:real )?(?:bug|problem|issue) (?:was|is that|is in)\b|(?:^|\bit )turn(?:s|ed) out that\b"
        r"|^(?:it )?turns out\b|^(?:i|we) (?:found|discovered) that\b"
    ),
}
_NOT_THE_CUE = re.compile(r"(?i)\b(?:nothing|no (?:work|tasks?))\b|\b(?:is|was) (?:now )?(?:fixed|resolved|gone)\b")


class _Statement(NamedTuple):
    text: str
    # It is an open box, or is listed under a heading such as "Next steps".
    is_work_left: bool


def glean(said: Sequence[SpokenMessage]) -> list[PointRow]:
    """The points of a stretch of messages."""
    given = {secret for each in said if each.role != "assistant" for secret in _secrets(each)}
    # A reply may repeat a password with nothing to mark it.
    told = ((each, [one for one in _sentences(each) if not any(map(one.text.count, given))]) for each in said)
    read = [(each, sentences) for each, sentences in told if sentences]
    if not read:
        return []
    request = max((at for at, (each, _) in enumerate(read) if each.role != "assistant"), default=len(read) - 1)
    last, last_sentences = read[-1]
    # A question is open if nobody has spoken since. One that its own message talks past is rhetorical.
    closing = last_sentences[-_MOST_IN_SECTION:]
    lines = [PointRow("unanswered", each.text, last.id) for each in closing if _is_open_question(each.text)]
    for at, (message, sentences) in enumerate(read):
        for sentence in sentences:
            section = _section(sentence, message)
            # What was left to do earlier has usually been done since.
            is_current = at == len(read) - 1 or (at == request and last.role != "assistant")
            if section and (section != "unfinished" or is_current):
                lines.append(PointRow(section, sentence.text, message.id))
    lines = _newest(lines)
    ending = [_opening(*read[at]) for at in dict.fromkeys([request, len(read) - 1])]
    return lines + [line for line in ending if all(line.text != other.text for other in lines)]


def _secrets(message: SpokenMessage) -> list[str]:
    text = message.text[:_EACH_END]
    return [text[start:end] for start, end, _ in secrets_in(text, message.asked_for)]


def _section(sentence: _Statement, message: SpokenMessage) -> Section | None:
    text = sentence.text
    if (
        len(text) > _LONGEST
        or text.endswith(":")
        or text[0] in _QUOTES
        or _QUESTION.search(text)
        or _HEDGE.search(text)
    ):
        return None
    if sentence.is_work_left:
        return "unfinished"
    if len(text) < _SHORTEST or _NOT_THE_CUE.search(text):
        return None
    if tells_of_decision(text, by_assistant=message.role == "assistant") and not _CUES["unfinished"].search(text):
        return "settled"
    return next((section for section, cue in _CUES.items() if cue.search(text)), None)


def _is_open_question(text: str) -> bool:
    is_quoted = text[0] in _QUOTES or text[-1] in _QUOTES
    return len(text) <= _LONGEST and not is_quoted and bool(_QUESTION.search(text)) and not _CLOSING_OFFER.search(text)


def _newest(lines: Sequence[PointRow]) -> list[PointRow]:
    """Each wording once, and the last few of a section; but of work left the first, which are the most urgent."""
    sections: dict[Section, dict[str, PointRow]] = {}
    for line in lines:
        sections.setdefault(line.section, {})[line.text] = line
    kept: list[PointRow] = []
    for section, by_text in sections.items():
        found = list(by_text.values())
        kept += found[:_MOST_IN_SECTION] if section == "unfinished" else found[-_MOST_IN_SECTION:]
    return kept


def _opening(message: SpokenMessage, sentences: Sequence[_Statement]) -> PointRow:
    """A message's first sentence that says more than "Done."."""
    text = next((each for each in sentences if len(each.text) >= _SHORTEST), sentences[0]).text
    return PointRow("ending", text if len(text) <= _LONGEST else text[:_LONGEST].rsplit(" ", 1)[0] + "…", message.id)


def _sentences(message: SpokenMessage) -> Iterator[_Statement]:
    under_work_left = False
    for line in _prose(message.text, Masker(message.text, message.asked_for)):
        bullet = BULLET.match(line)
        if not bullet and (heading := _HEADING.match(line)):
            under_work_left = bool(_WORK_LEFT.match(heading[heading.lastindex or 0]))
            if not heading[3]:
                continue
        elif not bullet:
            under_work_left = False
        box = bullet[1] if bullet else None
        is_work_left = box == " " or bool(bullet and under_work_left and not box)
        for number, sentence in enumerate(split_sentences(line[bullet.end() if bullet else 0 :])):
            # Masking is of the whole text, since a sentence alone may not show that it holds a secret.
            if "[masked " not in sentence and any(map(str.isalnum, sentence)):
                yield _Statement(sentence, is_work_left and number == 0)


def _prose(text: str, masker: Masker) -> Iterator[str]:
    """The lines outside code, quotations and tables. Of a long text, those at its two ends."""
    parts = [(0, len(text), False)]
    if len(text) > 2 * _EACH_END:
        head, tail = text[:_EACH_END], text[-_EACH_END:]
        head = head[: max((found.end() for found in _BREAK.finditer(head)), default=len(head))]
        tail = tail[found.end() :] if (found := _BREAK.search(tail)) else ""
        # A fence that the end closes but does not open began in the part that is skipped.
        parts = [(0, len(head), False), (len(text) - len(tail), len(text), tail.count("```") % 2 == 1)]
    for start, end, in_code in parts:
        for line in masker.span(start, end).splitlines():
            if line.lstrip().startswith(("```", "~~~")):
                in_code = not in_code
            elif line.strip() and not in_code and not line.lstrip().startswith((">", "|")):
                yield line
