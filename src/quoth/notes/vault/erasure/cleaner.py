"""What each version of a file, each name and each commit message becomes. Nothing here touches the disk."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from itertools import count
from pathlib import PurePosixPath
from typing import Any, NamedTuple
from urllib.parse import quote

from quoth.core.errors import InvalidInput
from quoth.core.sharing import FORGOTTEN_REF
from quoth.notes.vault import editor
from quoth.notes.vault.citations import citations_in, without_quotes
from quoth.notes.vault.erasure.filed import Sifted, facts_of_other_days, is_filed, terms, without_facts
from quoth.notes.vault.erasure.finder import (
    MARK,
    PLACEHOLDER,
    ForgottenTexts,
    TraceFinder,
    Words,
    blanked,
    is_within,
    merged,
    sentences,
    words,
)
from quoth.notes.vault.files import ARCHIVE
from quoth.notes.vault.frontmatter import read_properties, split
from quoth.notes.vault.links import is_note
from quoth.notes.vault.markdown import fold_name
from quoth.notes.vault.parser import QUOTES, cited_refs, quoted_ref, source_refs, texts
from quoth.text.encoding import decode_exactly, encode_like

_REASON = re.compile(r"^.*\(Proposal (\w+)\)$", re.MULTILINE)
_TRAILERS = re.compile(r"^Written-with: Quoth\n(?:Undoes: \w+\n)?\Z", re.MULTILINE)
_HEADING = re.compile(r"^#.*", re.MULTILINE)
_UNTOUCHED_FOLDER = re.compile(rf"(?:{re.escape(ARCHIVE[:-1])}(?:/\d+)?|\.obsidian)(?:/|\Z)")
# Properties that sort a note, and do not say anything.
_LABELS = ("ref", "type", "tags")

Version = tuple[str, bytes]
_IsDerived = Callable[[Words], bool]


class Cleaned(NamedTuple):
    content: bytes
    cites: bool
    # The sentences that went.
    removed: frozenset[Words]


class Cleaner:
    """Cleans consistently across `versions`: all files, present and past. `renames` come from an interrupted run.

    `stored` gives a message's text by its ref. `spared` is that of the cleaner whose work this one checks.
    """

    def __init__(
        self,
        forgotten: ForgottenTexts,
        versions: Collection[Version],
        others: Iterable[str],
        renames: Mapping[str, str],
        stored: Callable[[str], str],
        spared: Iterable[Words] = (),
    ) -> None:
        decoded = [(path, as_text(path, content) or "") for path, content in versions]
        escaped = (text for path, whole in decoded if is_note(path) for text in _escaped_values(whole))
        names = {name for path, _ in versions for name in _names(path)}
        self.finder = TraceFinder(forgotten, [*(text for _, text in decoded), *escaped, *names, *others])
        # In a preview, the forgotten messages are still stored.
        self._remaining = cache(lambda ref: () if self.finder.refs_in(ref) else words(stored(ref)))
        self._done: dict[Version, Cleaned] = {}
        cited: dict[str, set[str]] = defaultdict(set)
        for path, text in decoded:
            cited[_title(path)] |= self.finder.refs_in(text)
        # What a note said while it did not cite a message did not come from that message.
        self._uncited: dict[str, set[Words]] = {}
        for path, text in decoded:
            if cited[_title(path)] and not self.finder.refs_in(text):
                parts = [split(text).body, *texts(read_properties(split(text).source)[0])]
                self._uncited.setdefault(_title(path), set()).update(said for t in parts for _, said in sentences(t))
        citing = [(_title(path), text) for path, text in decoded if is_note(path) and self.finder.refs_in(text)]
        self._sifted = cache(
            lambda title, text: without_facts(
                text, self.finder.refs_in(text), self._uncited.get(title, ()), self._remaining
            )
        )
        self.spared = {*spared, *(self._remaining(ref) for each in citing for _, ref in self._sifted(*each).restated)}
        for said in self.spared:
            self.finder.spare(said)
        # Nor did the words that it goes on quoting from other messages.
        self._still_quoted: dict[str, set[Words]] = defaultdict(set)
        for title, text in citing:
            self._still_quoted[title].update(words(each.words) for each in citations_in(self.unquoted(text)))
        self._unfounded = self._unfounded_headings(citing)
        # A merge copies a summary into another note's body.
        self._unfounded_anywhere = set[Words]().union(*self._unfounded.values())
        self.renames = dict(renames)
        taken = {fold_name(name).partition(".")[0] for name in (*names, *renames.values())}
        free = (f"Forgotten {number}" for number in count(1) if f"forgotten {number}" not in taken)
        for name in sorted(names - renames.keys()):
            refs, said = cited.get(name), words(name)
            is_derived = refs and (self._comes_from(name, said, refs) or said in self._unfounded[name])
            may_go = name not in self._uncited and not PLACEHOLDER.fullmatch(name)
            if (is_derived and may_go) or self.finder.spans(name):
                ending = PurePosixPath(name).suffix
                keeps_ending = re.fullmatch(r"\.[a-z0-9]{2,6}", ending) and not self.finder.spans(ending)
                self.renames[name] = next(free) + (ending if keeps_ending else "")
        self._linked = {
            fold_name(form): new for old, new in self.renames.items() for form in (old, quote(old, errors="replace"))
        }
        old_names = "|".join(map(re.escape, sorted(self._linked, key=len, reverse=True))) or "(?!)"
        self._link = re.compile(rf"(\[\[|\]\(<?|/)({old_names})(?=(?:\.md)?(?:\]\]|\\?[|#/>)]))", re.IGNORECASE)
        self._old_name = re.compile(rf"(?<!\w)(?:{old_names})(?!\w)", re.IGNORECASE)

    def path(self, path: str) -> str:
        kept = found[0] if (found := _UNTOUCHED_FOLDER.match(path)) else ""
        return kept + "/".join(self.renames.get(name, name) for name in _names(path)) + path[-3:] * is_note(path)

    def file(self, path: str, content: bytes) -> Cleaned:
        if (path, content) not in self._done:
            self._done[path, content] = self._clean(path, content)
        return self._done[path, content]

    def message(self, message: str, removed: Collection[Words] = ()) -> str:
        """Clean a commit's message, which may hold the start of a sentence that was `removed` from its files."""
        end = found.start() if (found := _TRAILERS.search(message)) else len(message)
        # The reason for a change ends with its proposal's ref, and goes whole with that proposal.
        text = _REASON.sub(lambda found: MARK if self.finder.refs_in(found[1]) else found[0], message[:end])
        text = blanked(text, [span for span, said in sentences(text) if any(is_within(said, e) for e in removed)])
        return self._prose(self._with_new_names(text), None, set()) + message[end:]

    def plain(self, text: str, mark: str = MARK) -> str:
        """Clean text of an unknown form, changing as little as possible."""
        text = self._with_new_names(text)
        return blanked(text, self.finder.spans(text), mark)

    def unquoted(self, text: str) -> str:
        """A note without the citations' lines that hold a trace. Each goes whole, with its author and date."""
        return without_quotes(text, lambda line: bool(self.finder.spans(line)))

    def _unfounded_headings(self, citing: Iterable[tuple[str, str]]) -> dict[str, set[Words]]:
        """By filed note, its title and its summary's sentences if they have a word that nothing left bears out.

        A model may put what is forgotten in any words, so to share none with it proves nothing.
        """
        headings: dict[str, set[Words]] = defaultdict(set)
        borne: dict[str, set[str]] = defaultdict(set)
        for title, text in citing:
            properties = read_properties(split(text).source)[0]
            if is_filed(text):
                summary = (said for each in texts(properties.get("summary")) for _, said in sentences(each))
                headings[title].update([words(title)] * (title not in self._uncited), summary)
            left = self._sifted(title, text)
            body, is_derived = _HEADING.sub("", split(left.text).body), self._derived_test(title, text, left)
            kept = [said for span, said in sentences(body) if not self.finder.spans(body[slice(*span)])]
            # A title may end with its project's name.
            projects = [words(tag) for tag in texts(properties.get("tags")) if tag.startswith("project/")]
            remains = [*(said for said in kept if not is_derived(said)), *map(self._remaining, cited_refs(properties))]
            borne[title].update(*map(terms, [*remains, *self._still_quoted[title], *projects]))
        for title, found in headings.items():
            found -= {said for said in found if terms(said) <= borne[title]} | self._uncited.get(title, set())
        return headings

    def _derived_test(self, title: str, text: str, left: Sifted) -> _IsDerived:
        """Whether a sentence of this version rewords a forgotten message that it cites."""
        refs, uncited = self.finder.refs_in(text), self._uncited.get(title, ())
        of_others = facts_of_other_days(text, refs) | {said for fact, _ in left.restated for _, said in sentences(fact)}
        return lambda said: said not in uncited and said not in of_others and self._comes_from(title, said, refs)

    def _comes_from(self, title: str, said: Words, refs: Iterable[str]) -> bool:
        quoted = self._still_quoted.get(title, ())
        return self.finder.comes_from(said, refs) and not any(is_within(said, each) for each in quoted)

    def _clean(self, path: str, content: bytes) -> Cleaned:
        if (text := as_text(path, content)) is None:
            return Cleaned(content, False, frozenset())
        if not is_note(path):
            return Cleaned(encode_like(self.plain(text), content), bool(self.finder.refs_in(text)), frozenset())
        refs, title = self.finder.refs_in(text), _title(path)
        left = self._sifted(title, text) if refs else Sifted(text, [], [])
        uncited = self._uncited.get(title, ())
        rewords = self._derived_test(title, text, left) if refs else None

        def is_derived(said: Words) -> bool:
            return (said in self._unfounded_anywhere and said not in uncited) or bool(rewords and rewords(said))

        cited = source_refs(read_properties(split(text).source)[0]) if refs else ()
        removed = {said for fact in left.lost for _, said in sentences(fact)}
        text = self.unquoted(left.text)
        body = split(text).body
        cleaned = self._frontmatter(text[: len(text) - len(body)], is_derived if refs else None, removed)
        cleaned += self._prose(body, is_derived if refs else None, removed)
        if self.finder.private_refs.intersection(cited):
            with suppress(InvalidInput):
                cleaned = editor.add_to_property(cleaned, "cites", [FORGOTTEN_REF])
        return Cleaned(encode_like(cleaned, content), bool(refs), frozenset(removed))

    def _frontmatter(self, head: str, is_derived: _IsDerived | None, removed: set[Words]) -> str:
        for key, value in read_properties(split(head).source)[0].items():
            # What other messages said did not come from this one, however like it.
            is_quoted = key == QUOTES and all(map(quoted_ref, texts(value)))
            cleaned = self._value(value, None if key in _LABELS or is_quoted else is_derived, removed)
            with suppress(InvalidInput):
                if self.finder.spans(str(key)) or (cleaned == [] != value):
                    head = editor.remove_property(head, key)
                elif repr(cleaned) != repr(value):
                    head = editor.set_property(head, key, cleaned)
        # What is left is in a comment, or in YAML too broken to edit.
        parts = split(head)
        return "".join(parts._replace(source=blanked(parts.source, self.finder.spans(parts.source))))

    def _value(self, value: Any, is_derived: _IsDerived | None, removed: set[Words]) -> Any:
        match value:
            case [[str()]]:
                link = next(texts(value))
                return value if (cleaned := self._prose(link, is_derived, removed)) == link else cleaned
            case list():
                items = [self._value(each, is_derived, removed) for each in value]
                return [new for old, new in zip(value, items, strict=True) if new != MARK or old == MARK]
            case dict():
                kept = (key for key in value if not self.finder.spans(str(key)))
                return {key: self._value(value[key], is_derived, removed) for key in kept}
            case str():
                return self._prose(value, None if value.startswith("[[") else is_derived, removed)
        return MARK if isinstance(value, int | float) and self.finder.spans(str(value)) else value

    def _prose(self, text: str, is_derived: _IsDerived | None, removed: set[Words]) -> str:
        """Remove each sentence that holds a trace, whole, since the rest would often give it away."""
        text = self._link.sub(self._relink, text)
        spans = self.finder.spans(text)
        held = {at for span in spans for at in range(*span)}
        for span, said in sentences(text) if spans or is_derived else ():
            is_mark = text[slice(*span)] == MARK
            if not is_mark and (not held.isdisjoint(range(*span)) or (is_derived and is_derived(said))):
                spans.append(span)
                removed.add(said)
        return blanked(text, merged(spans))

    def _relink(self, found: re.Match[str]) -> str:
        new = self._linked.get(fold_name(found[2]), MARK)
        opened = found.string[found.string.rfind("\n", 0, found.start()) + 1 : found.end(1)]
        if opened.rfind("[[") > opened.rfind("]]"):
            return found[1] + new
        is_local = opened.rfind("](") > opened.rfind(")") and "://" not in opened.rpartition("](")[2]
        return found[1] + quote(new) if is_local else found[0]

    def _with_new_names(self, text: str) -> str:
        return self._old_name.sub(lambda found: self._linked.get(fold_name(found[0]), MARK), text)


def as_text(path: str, content: bytes) -> str | None:
    """The content as text, or None for a picture or the like, which an edit would destroy."""
    text = decode_exactly(content)
    return text if is_note(path) or not re.search("[\0\udc80-\udcff]", text) else None


def _names(path: str) -> list[str]:
    """The folders and the file, a note by its title."""
    path = path[found.end() :] if (found := _UNTOUCHED_FOLDER.match(path)) else path
    return (path[:-3] if is_note(path) else path).split("/")


def _title(path: str) -> str:
    return _names(path)[-1]


def _escaped_values(text: str) -> Iterator[str]:
    source = split(text).source
    return texts(read_properties(source)[0] if "\\" in source else None)
