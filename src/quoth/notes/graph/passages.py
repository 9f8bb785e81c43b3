"""The passage of a note that bears on a question, and whether it answers that."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from quoth.core.graph import Node
from quoth.notes.graph.terms import terms_in
from quoth.notes.vault.markdown import blocks, lines_of
from quoth.text.passages import passages
from quoth.text.secrets import mask

_LENGTH = 400
# The share of a question's topic that a passage, with its headings and its note's name, holds if it answers.
_ANSWERING = 0.7
# A word of the note's name or of a heading tells less of which passage is meant.
_IN_CONTEXT = 0.4
_OBSOLETE = re.compile(r"(?i)(?:superseded|obsolete|deprecated|outdated|previously)\b")
_ITEM = re.compile(r"(?:[-*+]|\d{1,9}[.)]) |\|")
_NOT_PROSE = re.compile(r"[\W_]*\Z|\[\^[^\]]+\]:")
_STRUCK = re.compile(r"~~[^~\n]+~~")
_DATE_STAMP = re.compile(r"\([^()\n]*\d{4}-\d\d-\d\d\)")
# These word a question, and its answer need not repeat them.
_FRAMING = """
    use used using choose chose chosen pick picked decide decided decision agree agreed settle settled go went get need
    know tell remind remember find look show mean way best right correct proper usual current currently now latest
    supposed reason exactly default run work happen set called named note notes command
"""
_POINTED = re.compile(r"(?i)\W*(?:why|when|where)\b")
# What was said or done at some time is for the messages to tell.
_ABOUT_MESSAGES = re.compile(
    r"(?i)\b(?:said|say|told|mention\w*|wrote|asked|discuss\w*|talk(?:ed)?|yesterday|today|ago"
    r"|last (?:time|night|week|month|year|session))\b"
)


class _AnswerKind(NamedTuple):
    """Questions that `asks` matches, whose words then need not be in the answer, and what their answer holds."""

    asks: re.Pattern[str]
    holds: re.Pattern[str]


_KINDS = [
    _AnswerKind(re.compile(asks, re.IGNORECASE), re.compile(holds, re.IGNORECASE))
    for asks, holds in (
        (
            r"\bhow (?:many|much|long|often|big|large|old)\b|\b(?:port|version|number|size|price|limit)\b",
            r"\d|\b(?:two|three|four|five|six|ten|twelve|once|twice|every|daily|weekly|monthly|nightly)\b",
        ),
        (
            r"^\W*when\b|\b(?:what|which) (?:time|day|date)s?\b",
            r"\d|\b(?:when|whenever|after|before|every|until|once|noon|night\w*|daily|weekly|\w+days?|at \w+)\b",
        ),
        (
            r"^\W*why\b|\breason\b",
            r"\b(?:because|since|so|as|reason|why|due to|otherwise|cause\w*|avoid\w*|to keep|but|or)\b|[:;—]"
            r"|(?:,| in order) to \w",
        ),
    )
]


class Passage(NamedTuple):
    text: str
    answers: bool = False


class _Piece(NamedTuple):
    text: str
    headings: str
    is_current: bool


def opening_passage(body: str) -> str:
    """The start of what a note says now, in whole pieces. Secrets are masked."""
    text = ""
    for piece in (each for each in _pieces(body) if each.is_current):
        if text and len(text) + len(piece.text) > _LENGTH:
            break
        text = f"{text}\n{piece.text}".strip()
    return text


def best_passage(node: Node, body: str, question: str, rarity: Mapping[str, float]) -> Passage:
    """The part of a note's body that holds most of a question's terms, whose weights are in `rarity`."""
    kinds = [each for each in _KINDS if each.asks.search(question)]
    optional = terms_in(" ".join([_FRAMING, *(word for each in kinds for word in each.asks.findall(question))]))
    topic = {term: weight for term, weight in rarity.items() if term not in optional} or rarity
    named = terms_in(" ".join([node.name, node.summary or "", *node.tags]))

    def is_of_kind(piece: _Piece) -> bool:
        words = _DATE_STAMP.sub("", piece.text) if _KINDS[1] not in kinds else piece.text
        return all(each.holds.search(f"{piece.headings} {words}") for each in kinds)

    def rank(piece: _Piece) -> tuple[bool, float]:
        own, context = terms_in(piece.text), terms_in(piece.headings) | named
        # In "the billing cache's eviction policy", of the note "Billing cache", it is the last words that choose.
        held = (
            weight * ((term in own) * (_IN_CONTEXT if term in named else 1) + (term in context) * _IN_CONTEXT)
            for term, weight in rarity.items()
        )
        return piece.is_current, sum(held) * (1 + is_of_kind(piece))

    best = max(_pieces(body), key=rank, default=_Piece("", "", True))
    shown = best._replace(text=f"{best.text} {node.summary or ''}")
    held = terms_in(f"{best.text} {best.headings}") | named
    covered = sum(weight for term, weight in topic.items() if term in held)
    # A single word is mostly a topic and no question, and then only the note of that name is its answer.
    is_asked = len(topic) > 1 or bool(_POINTED.match(question)) or topic.keys() <= terms_in(node.name)
    answers = is_asked and covered >= _ANSWERING * sum(topic.values()) > 0 and is_of_kind(shown) and best.is_current
    return Passage(best.text, answers and not node.superseded_by and not _ABOUT_MESSAGES.search(question))


def _pieces(body: str) -> Iterator[_Piece]:
    """Paragraphs and list items, under their headings. What ends in a colon keeps what it introduces."""
    headings: dict[int, str] = {}
    lead_in = ""
    # Masked before it is cut: half a secret is not recognised.
    found = blocks(mask(body))
    for block, following in zip(found, [*found[1:], None], strict=False):
        if block.level:
            headings = {level: each for level, each in headings.items() if level < block.level}
            headings[block.level] = block.heading
            continue
        text, lead_in = lead_in + _STRUCK.sub("", block.text), ""
        if text.rstrip().endswith(":") and following and not following.level:
            lead_in = text
            continue
        is_current = not any(map(_OBSOLETE.match, headings.values()))
        yield from (_Piece(each, " ".join(headings.values()), is_current) for each in _parts(text.strip()))


def _parts(text: str) -> Iterator[str]:
    """The steps of a short procedure stay together, and other items stand alone."""
    lines = lines_of(text)
    is_whole = len(text) <= _LENGTH and not (lines and lines[0].startswith(("- ", "* ", "+ ")))
    items: list[str] = []
    for line in lines:
        if not items or (not is_whole and _ITEM.match(line)):
            items.append("")
        items[-1] += line
    for item in items:
        spans = passages(item) if len(item) > _LENGTH else [(0, len(item))]
        yield from (part for start, end in spans if not _NOT_PROSE.match(part := item[start:end].strip()))
