"""What a hand-off can quote of a message: its sentences, and the few that give its gist."""

import re
from collections.abc import Iterator, Sequence
from itertools import dropwhile, pairwise, takewhile
from typing import NamedTuple

from quoth.text.prompts import content_words
from quoth.text.prose import HEADING
from quoth.text.secrets import Masker
from quoth.text.sentences import BULLET, split_sentences

EACH_END = 3000
_CODE = "```"
# Stands where code or a table is left out, so that what introduced it is not read with what follows.
_GAP = "[…]"

OPTION = re.compile(r"(?i)[\W\d]*option (\w)\b")
# A numbered heading of three words or more, and so not only a file's or a part's name.
_NUMBERED_CHANGE = re.compile(r"\W*\d{1,2}[.)] (?:[^\s(]+ ){2}[^\s(]")
_BREAK = re.compile(r"\n|[.!?] |[。！？]")
_TABLE_RULE = re.compile(r"\s*\|[\s:|-]+$")
_WORK_LEFT = re.compile(
    r"(?i)\W*(?:next(?: steps?| up)?|to[- ]?dos?|still (?:to do|open|needed)|left(?: to do| open)?|not done(?: yet)?"
    r"|(?:remaining|outstanding|open)(?: work| tasks| items| issues)?|what's (?:left|next)|follow-?ups?"
    r"|(?:(?:remaining|required|manual) ){1,2}(?:set-?up|steps)(?: \w+){0,3}|(?:set-?up|actions?) (?:required|needed)"
    r"|.{0,40}\byou(?:'ll| will| still)? need to(?: do)?)(?: \(.{1,40}\))?\W*$"
)
# Sentences that only agree, cheer, or announce what follows.
_FILLER = re.compile(
    r"(?i)\W*(?:(?:perfect|great|excellent|good|ok(?:ay)?|sure|understood|got it|(?:all )?done|fixed|found it|agreed"
    r"|(?:good|great|excellent|nice|fair) (?:catch|point|question|idea|call|fix)|much better"
    r"|you(?:'re| are) (?:\w+ )?right"
    r"|you were (?:\w+ )?right|(?:the )?implementation (?:is )?complete)\W*$"
    r"|(?:(?:now )?let me (?:\w+ ){0,3}summar|to summari[sz]e|now i (?:have|understand|see))"
    r".{0,110}$|(?:final )?summary(?: of \w+(?: \w+)?)?\W*$|(?:changes(?: made)?|what (?:was )?changed)\W*$)"
)
# "Here is what was removed" gives what follows its sense, and "Here is what was done" does not.
_PRESENTING = re.compile(r"(?i)\W*here(?:['’]s| is| are)\b")
_ANY_WORK = frozenset(
    """
    accomplished brief change changed changes complete completed done final findings fix fixed fixes found happened
    implementation implemented overview quick recap result results status summary updated work
    """.split()  # noqa: SIM905
)
# Headings that say nothing. Others stay: without "Before" or "Removed", what follows would read as the present.
_LABEL = re.compile(
    r"(?i)[\W\d]*(?:(?:the|key|final|code|files?|changes?|made|modified|changed|updated|fix(?:es)?|summary|context|goal"
    r"|overview|implementation|details|of|what|was|done)\b[*:\s]*){1,4}"
)
# What follows one of these is on offer, and not done.
_PROPOSING = re.compile(r"(?i)\b(?:options|proposal|alternatives)\b(?:.{0,60}:)?\W*$|\?\W*$|\bme to:\W*$")
_WAITING = re.compile(
    r"(?i)\b(?:might|maybe|perhaps|probably|standing by|waiting for|let me|ready (?:to|for)|not committed|yet)\b"
)
_CHECKS_PASS = re.compile(
    r"(?i)\W*(?:all |the |everything )(?:[\w-]+ ){0,4}(?:pass(?:es|ed|ing)?|green|clean)\b[^`]{0,90}$"
    r"|\W*(?:tests|lint|build)\b.{0,30}\b(?:pass(?:es|ed)?|clean)\W*$"
)
_RETRACTION = re.compile(
    r"\b(?:i was (?:wrong|mistaken)|my (?:mistake|bad)|i (?:misread|misunderstood|misspoke)|misdiagnos\w+|red herring"
    r"|(?:actual|real) (?:bug|problem|issue|cause)|revert(?:ed)?|roll(?:ed)? back|scratch that|on second thoughts?"
    r"|changed? (?:my|our) minds?)\b"
)


class Statement(NamedTuple):
    text: str
    # It is an open box, or is listed under a heading such as "Next steps".
    is_work_left: bool = False
    # A heading or a table's row, which helps a gist and states nothing by itself.
    is_layout: bool = False
    # It opens an item of a list.
    is_item: bool = False
    # How far its item is indented. None outside a list.
    indent: int | None = None


def statements_in(text: str, masker: Masker) -> Iterator[Statement]:
    """The sentences outside code and quotations, without those that hold a secret."""
    under_work_left = in_table = False
    for line, following in pairwise([*_lines(text, masker), ""]):
        if line == _CODE:
            continue
        bullet, is_row = BULLET.match(line), line.lstrip().startswith("|")
        heading = None if bullet or is_row else HEADING.match(line)
        if not bullet:
            under_work_left = bool(heading and _WORK_LEFT.match(heading[heading.lastindex or 0]))
        if is_row:
            # A table's body begins below its rule.
            found = [Statement(line.strip(" |"), is_layout=True)] if in_table else []
        elif heading and not heading[3]:
            found = [Statement(heading[1] or line.strip(), is_layout=True)]
        else:
            box = bullet[1] if bullet else None
            is_work_left = box == " " or bool(bullet and under_work_left and not box)
            sentences = split_sentences(line[bullet.end() if bullet else 0 :])
            indent = len(line) - len(line.lstrip()) if bullet else None
            found = [Statement(each, is_work_left, is_item=bool(bullet), indent=indent) for each in sentences[:1]]
            found += (Statement(each, indent=indent) for each in sentences[1:])
        in_table = is_row and (in_table or bool(_TABLE_RULE.match(line)))
        # Masking is of the whole text, since a sentence alone may not show that it holds a secret.
        yield from (each for each in found if "[masked " not in each.text and any(map(str.isalnum, each.text)))
        if following == _CODE and (heading or line.rstrip("* ").endswith(":")):
            yield Statement(_GAP, is_layout=True)


def gist(statements: Sequence[Statement], most: int, *, as_past: bool = False) -> str:
    """The first sentences that say something, one a line, in about `most` characters.

    `as_past` is for a report that later work followed. It leaves out what held only then, such as "All tests pass",
    and tables where there is prose.
    """
    if as_past:
        statements = list(
            takewhile(lambda each: not (_PROPOSING.search(each.text) or OPTION.match(each.text)), statements)
        )
        statements = [each for each in statements if not (_CHECKS_PASS.match(each.text) or _WAITING.search(each.text))]
        prose = [each._replace(text=_GAP) if each.is_layout and " | " in each.text else each for each in statements]
        # Numbered headings name every change, where the first sentences would tell only of one.
        parts = [each for each in prose if each.is_layout and _NUMBERED_CHANGE.match(each.text)]
        if len(told := gist(parts if len(parts) > 2 else prose, most)) > most // 2:
            return told
    kept: list[str] = []
    for text in (each.text for each in statements if _is_telling(each)):
        if text == _GAP and not (kept and _introduces(kept[-1])):
            continue
        if len(text) > most:
            # A long sentence is cut only where the gist would otherwise be thin.
            kept += [shortened(text, most)] if sum(map(len, kept)) < most else []
            break
        kept.append(text)
        most -= len(text) + 1
    headings = {each.text for each in statements if each.is_layout and each.text != _GAP and " | " not in each.text}
    is_outline = headings.issuperset(kept)
    while len(kept) > 1 and (kept[-1].rstrip("*").endswith(":") or (kept[-1] in headings and not is_outline)):
        kept.pop()
    return "\n".join(kept)


def last_list(statements: Sequence[Statement]) -> list[Statement]:
    """The outermost items of the last list."""
    before_prose = dropwhile(lambda each: each.indent is None, reversed(statements))
    items = [each for each in takewhile(lambda each: each.indent is not None, before_prose) if each.is_item]
    outermost = min((each.indent or 0 for each in items), default=0)
    return [each for each in reversed(items) if each.indent == outermost]


def takes_back(text: str) -> bool:
    """Whether a message says that something before it was mistaken, or has been undone."""
    return bool(_RETRACTION.search(text[:EACH_END].lower()))


def _is_telling(statement: Statement) -> bool:
    text = statement.text
    if _PRESENTING.match(text) and content_words(text) <= _ANY_WORK:
        return False
    return not (statement.is_work_left or _FILLER.match(text) or _WORK_LEFT.match(text) or _LABEL.fullmatch(text))


def _introduces(text: str) -> bool:
    return not text.endswith((".", "!", "?", _GAP))


def shortened(text: str, most: int) -> str:
    """Cut between words and otherwise unchanged, so that it can be found in its message and masked as it is there."""
    return text if len(text) <= most else text[:most].rsplit(" ", 1)[0] + "…"


def _lines(text: str, masker: Masker) -> Iterator[str]:
    """The lines outside code and quotations, and a mark for each fence. Of a long text, those at its two ends."""
    parts = [(0, len(text), False)]
    if len(text) > 2 * EACH_END:
        head, tail = text[:EACH_END], text[-EACH_END:]
        head = head[: max((found.end() for found in _BREAK.finditer(head)), default=len(head))]
        tail = tail[found.end() :] if (found := _BREAK.search(tail)) else ""
        # A fence that the end closes but does not open began in the part that is skipped.
        parts = [(0, len(head), False), (len(text) - len(tail), len(text), tail.count("```") % 2 == 1)]
    for start, end, in_code in parts:
        for line in masker.span(start, end).splitlines():
            if line.lstrip().startswith(("```", "~~~")):
                in_code = not in_code
                yield _CODE
            elif line.strip() and not in_code and not line.lstrip().startswith(">"):
                yield line
