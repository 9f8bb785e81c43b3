"""Filed facts in a forget: which of them go, and which titles and summaries were made from those."""

import re
from collections.abc import Collection, Iterable, Iterator

from quoth.core.names import is_ref
from quoth.notes.vault.citations import SOURCES, citations_in
from quoth.notes.vault.erasure.finder import MARK, Span, Words, blanked, is_within, keywords, merged, sentences, words
from quoth.notes.vault.frontmatter import split
from quoth.text.terms import stem

_INDENTED = r"(?:(?:\r?\n)+  [^\r\n]*)*"
# A list item that ends with its author and date, and the indented lines that belong to it.
_DATED_FACT = re.compile(
    rf"(?m)^- (?P<fact>(?P<opening>[^\r\n]*)\((?P<stamp>[^()\r\n]*\d{{4}}-\d\d-\d\d)\)"
    rf"(?:{SOURCES.pattern})?(?P<rest>{_INDENTED}))(?=\r?$)"
)
_FACT_END = re.compile(SOURCES.pattern + _INDENTED)
_STAMP = re.compile(rf"\([^()\r\n]*\d{{4}}-\d\d-\d\d\)(?:{SOURCES.pattern})?")
_DAY = len("2024-03-05")
# What is left of a note whose facts are all gone.
_REMAINS = {*words(MARK), "superseded"}


def without_facts(text: str, refs: Collection[str], uncited: Collection[Words]) -> tuple[str, list[str]]:
    """A note without the facts that these messages gave, whatever their words, and those facts.

    `uncited` has the sentences that the note had before it cited them.
    """
    body = split(text).body
    spans = merged([*_items(text, refs), *_in_prose(body, refs, uncited)])
    return text[: len(text) - len(body)] + blanked(body, spans), [body[start:end] for start, end in spans]


def _items(text: str, refs: Collection[str]) -> Iterator[Span]:
    citations = citations_in(text)
    stamps = {words(each.source) for each in citations if each.ref in refs}
    quoted = [words(each.words) for each in citations if each.ref not in refs]
    for item in _DATED_FACT.finditer(split(text).body):
        if item["refs"]:
            goes = any(ref in refs for ref in item["refs"].split())
        else:
            # Rewritten without its refs, it may be from any message of its author on that day.
            said = words(item["opening"] + item["rest"])
            goes = words(item["stamp"]) in stamps and not any(is_within(said, each) for each in quoted)
        if goes:
            yield item.span("fact")


def _in_prose(body: str, refs: Collection[str], uncited: Collection[Words]) -> Iterator[Span]:
    """A fact that took a sentence's place in a paragraph. It begins where the words that were there before end."""
    start = 0
    for ending in _FACT_END.finditer(body):
        if any(ref in refs for ref in ending["refs"].split()):
            start = max(start, body.rfind("\n", 0, ending.start()) + 1)
            new = (at for (at, _), said in sentences(body[start : ending.start()]) if said not in uncited)
            yield start + next(new, 0), ending.end()
        start = ending.end()


def facts_of_other_days(text: str, refs: Collection[str]) -> set[Words]:
    """The sentences of the facts that other messages gave, on days of none of these. Like words do not count there."""
    citations = citations_in(text)
    if not {ref for ref in refs if is_ref(ref, "m")} <= {each.ref for each in citations}:
        return set()
    days = {each.source[-_DAY:] for each in citations if each.ref in refs}
    others = {words(each.source) for each in citations if each.source[-_DAY:] not in days}
    facts = (fact[0] for fact in _DATED_FACT.finditer(split(text).body) if words(fact["stamp"]) in others)
    return {said for fact in facts for _, said in sentences(fact)}


class HeadingSources:
    """Tells whether a note's title or summary was made from the facts that it loses. It learns from every version."""

    def __init__(self) -> None:
        self._kept: set[str] = set()
        self._lost: set[str] = set()
        self._orphaned: set[Words] = set()

    def learn(self, left: str, lost: Collection[str], said: Iterable[Words], headings: Iterable[Words]) -> None:
        """`left` is a version without its `lost` facts and their quotes. `said` has the messages that gave those."""
        body = words(split(left).body)
        self._kept.update(_terms(body), *(_terms(words(each.words)) for each in citations_in(left)))
        if lost:
            self._lost.update(*map(_terms, [*said, *(words(_STAMP.sub("", fact)) for fact in lost)]))
            self._orphaned.update(headings if _REMAINS.issuperset(body) else ())

    def gave(self, heading: Words) -> bool:
        """It has a word that nothing left explains: one of the forgotten words, or any if it once headed only those."""
        unexplained = _terms(heading) - self._kept
        return bool(unexplained if heading in self._orphaned else unexplained & self._lost)


def _terms(said: Words) -> set[str]:
    return set(map(stem, keywords(said)))
