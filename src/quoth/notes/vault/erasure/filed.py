"""Filed facts in a forget: which of them go, and which words the rest bears out."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from quoth.core.names import is_ref
from quoth.notes.vault.citations import citations_in, sources_comment, stamp_of
from quoth.notes.vault.erasure.finder import MARK, Span, Words, keywords, merged, sentences, words
from quoth.notes.vault.frontmatter import split
from quoth.text.terms import stem

_LINE = re.compile(r"^(?P<indent>[ \t>]*+)(?P<bullet>(?:[-*+]|\d{1,9}[.)])[ \t]++)?(?P<text>[^\r\n]*)", re.MULTILINE)
# The owner's editor may have wrapped either of these.
_COMMENT = re.compile(r"%%(?P<refs>m\w{10}(?:\s++m\w{10})*+)%%")
_STAMP = re.compile(r"\((?P<stamp>[^()]*\d{4}-\d\d-\d\d)\)")
_FACT_END = re.compile(_COMMENT.pattern + r"(?:(?:\r?\n)++  (?![^\r\n]*%%)[^\r\n]*+)*+")
_UNTIL = re.compile(r"\AUntil \d{4}-\d\d-\d\d: ")
_DAY = len("2024-03-05")

# The words of a message that is not forgotten, by its ref. Any other ref has none.
Remaining = Callable[[str], Words]


class _Fact(NamedTuple):
    """A list item. It has several spans if other facts stand within it."""

    spans: list[Span]
    text: str
    stamp: re.Match[str] | None
    comment: re.Match[str] | None


@dataclass
class _Item:
    indent: int
    parent: "_Item | None"
    # The numbers of its lines, without those of the items under it.
    lines: list[int] = field(default_factory=list)
    is_ended: bool = False


class Sifted(NamedTuple):
    """A note's `text` without the `lost` facts. `restated` has those that stay, each with the ref that bears it out."""

    text: str
    lost: list[str]
    restated: list[tuple[str, str]]


def without_facts(text: str, refs: Collection[str], uncited: Collection[Words], remaining: Remaining) -> Sifted:
    """Take out the facts that these messages gave, whatever their words.

    `uncited` has the sentences that the note had before it cited them.
    """
    body, citations = split(text).body, citations_in(text)
    sources = {each.ref: each.source for each in citations if each.ref not in refs}
    stamps = {words(each.source) for each in citations} - set(map(words, sources.values()))
    spans, edits, restated, in_facts = [], [], [], set()
    for fact in _facts(text):
        if fact.comment and _is_in_owners_item(fact, uncited):
            continue
        own = fact.comment["refs"].split() if fact.comment else []
        in_facts.update([fact.comment.start()] if fact.comment else [])
        left = [ref for ref in own if ref not in refs]
        if not own:
            spans += fact.spans if fact.stamp and words(fact.stamp["stamp"]) in stamps else []
        elif left != own:
            claim = terms(words(_UNTIL.sub("", _COMMENT.sub("", _STAMP.sub("", fact.text)))))
            witness = next((ref for ref in left if claim and claim <= terms(remaining(ref))), None)
            if witness and (changes := _credited(fact, left, sources)):
                edits += changes
                restated.append((fact.text, witness))
            else:
                spans += fact.spans
    spans = merged([*spans, *_in_prose(body, refs, uncited, in_facts)])
    pieces, done = [text[: len(text) - len(body)]], 0
    for (start, end), new in sorted([*edits, *((span, MARK) for span in spans)]):
        pieces += [body[done:start], new] if start >= done else []
        done = max(done, end)
    return Sifted("".join(pieces) + body[done:], [body[start:end] for start, end in spans], restated)


def is_filed(text: str) -> bool:
    return bool(_COMMENT.search(text) or _facts(text))


def facts_of_other_days(text: str, refs: Collection[str]) -> set[Words]:
    """The sentences of the facts that other messages gave, on days of none of these. Like words do not count there."""
    citations = citations_in(text)
    if not {ref for ref in refs if is_ref(ref, "m")} <= {each.ref for each in citations}:
        return set()
    days = {each.source[-_DAY:] for each in citations if each.ref in refs}
    others = {words(each.source) for each in citations if each.source[-_DAY:] not in days}
    facts = (fact.text for fact in _facts(text) if fact.stamp and words(fact.stamp["stamp"]) in others)
    return {said for fact in facts for _, said in sentences(fact)}


def terms(said: Words) -> set[str]:
    return set(map(stem, keywords(said)))


def _credited(fact: _Fact, refs: list[str], sources: dict[str, str]) -> list[tuple[Span, str]]:
    """The edits that leave a fact with these refs, and with the first one's author and date, if those are known."""
    if not fact.comment:
        return []
    edits = [(fact.comment.span(), sources_comment(refs).lstrip())]
    if not fact.stamp or fact.comment["refs"].startswith(refs[0]):
        return edits
    name, _, day = sources.get(refs[0], "").rpartition(", ")
    return [*edits, (fact.stamp.span("stamp"), stamp_of(name, day))] if name else []


def _is_in_owners_item(fact: _Fact, uncited: Collection[Words]) -> bool:
    """Facts that took the place of sentences in a list item are treated as in any prose."""
    _, _, after, *more = _COMMENT.split(fact.text)
    return bool(more) or any(said in uncited for _, said in sentences(after.partition("\n")[0]) if said)


def _in_prose(body: str, refs: Collection[str], uncited: Collection[Words], skipped: set[int]) -> Iterator[Span]:
    """A fact that took a sentence's place in a paragraph. It begins where the words that were there before end."""
    start = 0
    for ending in _FACT_END.finditer(body):
        if ending.start() not in skipped and any(ref in refs for ref in ending["refs"].split()):
            start = max(start, body.rfind("\n", 0, ending.start()) + 1)
            new = (at for (at, _), said in sentences(body[start : ending.start()]) if said not in uncited)
            yield start + next(new, 0), ending.end()
        start = ending.end()


def _facts(text: str) -> list[_Fact]:
    """The list items that hold refs, or a cited message's author and date. Any other item is part of its parent."""
    body, cited = split(text).body, {words(each.source) for each in citations_in(text)}
    lines = [line for line in _LINE.finditer(body) if line["bullet"] or line["text"]]

    def spans(numbers: list[int]) -> list[Span]:
        among = set(numbers)
        starts = (lines[n].start("text") for n in sorted(among) if n - 1 not in among)
        return list(zip(starts, (lines[n].end() for n in sorted(among) if n + 1 not in among), strict=True))

    facts = []
    for item in reversed(_list_items(lines)):
        own = spans(item.lines)
        comment = next((each for span in own for each in _COMMENT.finditer(body, *span)), None)
        stamps = [each for span in own for each in _STAMP.finditer(body, *span)]
        stamps = [each for each in stamps if (each.end() <= comment.start() if comment else words(each[0]) in cited)]
        if comment or stamps:
            facts.append(
                _Fact(own, "\n".join(body[slice(*each)] for each in own), next(reversed(stamps), None), comment)
            )
        elif item.parent:
            item.parent.lines += item.lines
    return facts


def _list_items(lines: list[re.Match[str]]) -> list[_Item]:
    items: list[_Item] = []
    item: _Item | None = None
    for number, line in enumerate(lines):
        indent, text = len(line["indent"].expandtabs(4)), line["text"]
        # Markdown lets a wrapped line go without indent. After the fact's end, such a line is the owner's.
        is_next = number and line.string.count("\n", lines[number - 1].end(), line.start()) == 1
        is_wrapped = item and is_next and (not item.is_ended or _COMMENT.match(text)) and not text.startswith("#")
        while item and indent <= item.indent and (line["bullet"] or not is_wrapped):
            item = item.parent
        if line["bullet"]:
            items.append(item := _Item(indent, item))
        if item:
            item.lines.append(number)
            item.is_ended = item.is_ended or bool(_STAMP.search(text) or _COMMENT.search(text))
    return items
