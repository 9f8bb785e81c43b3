"""What each version of a file, each name and each commit message becomes. Nothing here touches the disk."""

import os
import re
import stat
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import accumulate, count
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple
from urllib.parse import quote

from quoth.core.errors import Busy, InvalidInput
from quoth.core.files import sync_folder, write_atomically
from quoth.core.forget import regrouped
from quoth.notes.vault import editor
from quoth.notes.vault.files import ARCHIVE, MAX_NOTE_SIZE
from quoth.notes.vault.frontmatter import read_properties, split
from quoth.notes.vault.links import is_note
from quoth.notes.vault.markdown import fold_name
from quoth.notes.vault.parser import texts
from quoth.text.encoding import decode_exactly, encode_like
from quoth.text.stopwords import ENGLISH, OTHER_SCRIPTS
from quoth.text.terms import UNSPACED, fold, is_unspaced

# Where a text holds what is being forgotten.
# Words are weighed, since a run of common ones is no sign of a quote: "run the tests" stands in many a note.

MARK = "[forgotten]"
# The weight from which a whole message is taken for a quote, and from which a part of one is.
_WHOLE, _PART = 7, 12
# From this many letters on, a phrase is also found with other signs between its words, as in a file name or a tag.
_LOOSE = 8
_WORD = re.compile(f"[{UNSPACED}]|(?:[^\\W_{UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u0966-\u0df3])+")
_REF = re.compile(r"(?<![a-z0-9])[a-z][a-z0-9]{10}(?![a-z0-9])", re.IGNORECASE)
_PARAGRAPH = re.compile(r"(?:^[^\S\n]*+\S[^\n]*+\n?)+", re.MULTILINE)
_OUR_OWN = re.compile(rf"{re.escape(MARK)}|[Ff]orgotten[ -]\d+")

Words = tuple[str, ...]
Span = tuple[int, int]


@dataclass(frozen=True, repr=False)
class ForgottenTexts:
    """`said` streams each text with the ref by which notes cite it, or None. `phrases` go wherever they stand."""

    said: Callable[[], Iterable[tuple[str | None, str]]] = tuple
    phrases: Sequence[str] = ()


class TraceFinder:
    """For the given texts alone. It keeps only what they share with the unwanted, however much that is."""

    def __init__(self, unwanted: ForgottenTexts, texts: Iterable[str]) -> None:
        self._phrases = [re.compile(each, re.IGNORECASE) for phrase in unwanted.phrases for each in _patterns(phrase)]
        self._cited: dict[str, list[Words]] = defaultdict(list)
        self._quotes: dict[Words, set[Words]] = defaultdict(set)
        self._found: dict[str, list[Span]] = {}
        paragraphs = {paragraph for text in texts for paragraph in _PARAGRAPH.findall(text)}
        refs = {ref.lower() for paragraph in paragraphs for ref in _REF.findall(paragraph)}
        openings = {hash(run) for paragraph in paragraphs for run in _runs(words(paragraph), _WHOLE)}
        for ref, text in unwanted.said() if paragraphs else ():
            if ref and ref in refs:
                self._cited[ref].append(words(text))
            for paragraph in _PARAGRAPH.findall(text):
                self._learn(words(paragraph), openings)

    def _learn(self, said: Words, openings: set[int]) -> None:
        shared = [(at, run) for at, run in enumerate(_runs(said, _WHOLE)) if hash(run) in openings]
        quotes = (list(_runs(said, _PART)) or [said]) if shared else []
        for at, opening in shared:
            if at < len(quotes):
                self._quotes[opening].add(quotes[at])

    def refs_in(self, text: str) -> set[str]:
        return {ref.lower() for ref in _REF.findall(text)} & self._cited.keys()

    def spans(self, text: str) -> list[Span]:
        """Where a phrase, a quote or a ref stands, in order and without overlap."""
        found = [each.span() for phrase in self._phrases for each in phrase.finditer(text)]
        if self._phrases and not unicodedata.is_normalized("NFKC", text):
            found += self._phrases_in_other_forms(text)
        found += [each.span() for each in _REF.finditer(text) if each[0].lower() in self._cited]
        for paragraph in _PARAGRAPH.finditer(text) if self._quotes else ():
            if paragraph[0] not in self._found:
                self._found[paragraph[0]] = list(self._quotes_in(paragraph[0]))
            found += [(paragraph.start() + start, paragraph.start() + end) for start, end in self._found[paragraph[0]]]
        ours = {at for each in _OUR_OWN.finditer(text) for at in range(*each.span())} if found else set()
        return merged(span for span in found if not ours.issuperset(range(*span)))

    def _phrases_in_other_forms(self, text: str) -> Iterator[Span]:
        """Such as with a ligature, or in wide letters."""
        letters = [unicodedata.normalize("NFKD", letter) for letter in text]
        ends, plain = list(accumulate(map(len, letters))), "".join(letters)
        for found in (each for phrase in self._phrases for each in phrase.finditer(plain)):
            yield bisect_left(ends, found.start() + 1), bisect_left(ends, found.end()) + 1

    def _quotes_in(self, paragraph: str) -> Iterator[Span]:
        written, places = words(paragraph), [each.span() for each in _WORD.finditer(paragraph)]
        for at, opening in enumerate(_runs(written, _WHOLE)):
            for quoted in self._quotes.get(opening, ()):
                if written[at : at + len(quoted)] == quoted:
                    yield places[at][0], places[at + len(quoted) - 1][1]

    def comes_from(self, sentence: Words, refs: Iterable[str]) -> bool:
        """Whether a sentence quotes or rewords one of these messages. A citation makes less evidence enough."""
        telling = {word for word in sentence if word not in ENGLISH and word not in OTHER_SCRIPTS}
        for said in (said for ref in refs for said in self._cited[ref]):
            shared = telling.intersection(said)
            if is_within(sentence, said) or (shared and is_within(said, sentence)):
                return True
            if len(shared) > max(1, len(telling) / 2) or any(is_within(run, said) for run in _runs(sentence, _WHOLE)):
                return True
        return False


def words(text: str) -> Words:
    return tuple(map(fold, _WORD.findall(text)))


def is_within(part: Words, whole: Words) -> bool:
    return bool(part) and f" {' '.join(part)} " in f" {' '.join(whole)} "


def merged(spans: Iterable[Span]) -> list[Span]:
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        else:
            joined.append((start, end))
    return joined


def blanked(text: str, spans: Sequence[Span], mark: str = MARK) -> str:
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    return mark.join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


def _runs(said: Words, weight: int) -> Iterator[Words]:
    """From each word on, the shortest run of this weight, for as long as there is one."""
    sums = [0, *accumulate(map(_weight, said))]
    for at in range(len(said)):
        if (end := bisect_left(sums, sums[at] + weight, at)) > len(said):
            return
        yield said[at:end]


@lru_cache(1 << 16)
def _weight(word: str) -> int:
    if len(word) < 2 or word in ENGLISH or word in OTHER_SCRIPTS or is_unspaced(word):
        return 1
    if word.isalpha():
        return _WHOLE if len(word) >= 16 else 2
    return _WHOLE if len(word) >= 8 else 4 if len(word) >= 4 else 2


def _patterns(phrase: str) -> set[str]:
    forms = {
        unicodedata.normalize(form, each) for form in ("NFC", "NFD", "NFKC") for each in (phrase, phrase.casefold())
    }
    return {_pattern(form.strip()) for form in forms if form.strip()} | set(filter(None, [regrouped(phrase)]))


def _pattern(phrase: str) -> str:
    pieces = re.split(f"({_WORD.pattern})", phrase)
    is_loose = sum(map(len, pieces[1::2])) >= _LOOSE
    pattern = ""
    for number, piece in enumerate(pieces):
        if number % 2:
            pattern += re.escape(piece)
        elif is_loose and piece and 0 < number < len(pieces) - 1:
            pattern += r"(?:%20|\\[nt]|\s++|[^\w\s]|_){1,20}"
        else:
            # Markdown and YAML put a backslash before a sign.
            signs = re.findall(r"\s+|.", piece)
            pattern += "".join(r"\s+" if sign.isspace() else r"\\?" + re.escape(sign) for sign in signs)
    return pattern


# What each version of a file, each name and each commit message becomes. Nothing here touches the disk.

# The marks that open a line, and the bars of a table, are in no sentence.
_SENTENCE = re.compile(
    r"^(?:[ \t>]|[-*+#]+ |\d+[.)] |\[[ xX]\] |`{3,}\w*|~{3,}\w*)++"
    r"|([^\s|](?:\[\[[^\]\n]{0,300}\]\]|[^\r\n|])*?(?:[.!?](?=\s|\Z)|[。！？]|(?=[ \t]?[\r\n|])|\Z))",
    re.MULTILINE,
)
_TRAILERS = re.compile(r"^Written-with: Quoth\n(?:Undoes: \w+\n)?\Z", re.MULTILINE)
_UNTOUCHED_FOLDER = re.compile(rf"(?:{re.escape(ARCHIVE[:-1])}(?:/\d+)?|\.obsidian)(?:/|\Z)")
# Properties that sort a note, and do not say anything.
_LABELS = ("ref", "type", "tags")

Version = tuple[str, bytes]
IsDerived = Callable[[Words], bool]


class Cleaned(NamedTuple):
    content: bytes
    cites: bool
    # The sentences that went.
    removed: frozenset[Words]


class Cleaner:
    """`versions` are all the files, now and in the past. `renames` are those that an interrupted run had chosen."""

    def __init__(
        self, unwanted: ForgottenTexts, versions: Collection[Version], others: Iterable[str], renames: Mapping[str, str]
    ) -> None:
        decoded = [(path, as_text(path, content) or "") for path, content in versions]
        escaped = (text for path, whole in decoded if is_note(path) for text in _escaped_values(whole))
        names = {name for path, _ in versions for name in _names(path)}
        self.finder = TraceFinder(unwanted, [*(text for _, text in decoded), *escaped, *names, *others])
        self._done: dict[Version, Cleaned] = {}
        cited: dict[str, set[str]] = defaultdict(set)
        for path, text in decoded:
            cited[_title(path)] |= self.finder.refs_in(text)
        # What a note said while it did not cite a message did not come from that message.
        self._its_own: dict[str, set[Words]] = {}
        for path, text in decoded:
            if cited[_title(path)] and not self.finder.refs_in(text):
                parts = [split(text).body, *texts(read_properties(split(text).source)[0])]
                self._its_own.setdefault(_title(path), set()).update(said for t in parts for _, said in _sentences(t))
        self.renames = dict(renames)
        taken = {fold_name(name).partition(".")[0] for name in (*names, *renames.values())}
        free = (f"Forgotten {number}" for number in count(1) if f"forgotten {number}" not in taken)
        for name in sorted(names - renames.keys()):
            is_derived = name not in self._its_own and self.finder.comes_from(words(name), cited.get(name, ()))
            if is_derived or self.finder.spans(name):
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
        """A commit's message, which may hold the start of a sentence that was `removed` from its files."""
        end = found.start() if (found := _TRAILERS.search(message)) else len(message)
        text = message[:end]
        text = blanked(text, [span for span, said in _sentences(text) if any(is_within(said, e) for e in removed)])
        return self._prose(self._with_new_names(text), None, set()) + message[end:]

    def plain(self, text: str, mark: str = MARK) -> str:
        """For text of an unknown form, of which as little as possible must change."""
        text = self._with_new_names(text)
        return blanked(text, self.finder.spans(text), mark)

    def _clean(self, path: str, content: bytes) -> Cleaned:
        if (text := as_text(path, content)) is None:
            return Cleaned(content, False, frozenset())
        refs, removed = self.finder.refs_in(text), set[Words]()
        its_own = self._its_own.get(_title(path), ())

        def is_derived(said: Words) -> bool:
            return said not in its_own and self.finder.comes_from(said, refs)

        if is_note(path):
            body = split(text).body
            cleaned = self._frontmatter(text[: len(text) - len(body)], is_derived if refs else None, removed)
            cleaned += self._prose(body, is_derived if refs else None, removed)
        else:
            cleaned = self.plain(text)
        return Cleaned(encode_like(cleaned, content), bool(refs), frozenset(removed))

    def _frontmatter(self, head: str, is_derived: IsDerived | None, removed: set[Words]) -> str:
        for key, value in read_properties(split(head).source)[0].items():
            cleaned = self._value(value, None if key in _LABELS else is_derived, removed)
            with suppress(InvalidInput):
                if self.finder.spans(str(key)) or (cleaned == [] != value):
                    head = editor.remove_property(head, key)
                elif repr(cleaned) != repr(value):
                    head = editor.set_property(head, key, cleaned)
        # What is left is in a comment, or in YAML too broken to edit.
        parts = split(head)
        return "".join(parts._replace(source=blanked(parts.source, self.finder.spans(parts.source))))

    def _value(self, value: Any, is_derived: IsDerived | None, removed: set[Words]) -> Any:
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

    def _prose(self, text: str, is_derived: IsDerived | None, removed: set[Words]) -> str:
        """Each sentence that holds any of it goes whole, since the rest would often give it away."""
        text = self._link.sub(self._relink, text)
        spans = self.finder.spans(text)
        held = {at for span in spans for at in range(*span)}
        for span, said in _sentences(text) if spans or is_derived else ():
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
    """None for a picture or the like, which an edit would destroy."""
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


def _sentences(text: str) -> Iterator[tuple[Span, Words]]:
    return ((found.span(1), words(found[1])) for found in _SENTENCE.finditer(text) if found[1])


# The files of a vault as they are now, hidden ones included: the archive, an editor's trash, its recent files.

# The new names that were chosen, for as long as an erasure is unfinished.
JOURNAL = ".quoth-forgetting"
_SCRATCH = re.compile(r"\.[0-9a-f]{12}\.tmp")
_PROGRAM = re.compile(r"\.[^/]+/(?:plugins|themes)/.*\.(?:js|css)")


@dataclass
class VaultFiles:
    """A file whose content is not to be read or edited, such as a link or a film, is given as empty."""

    root: Path
    files: dict[str, bytes] = field(default_factory=dict)
    folders: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    too_large: list[str] = field(default_factory=list)

    def read(self, home: Path, only_notes: bool) -> "VaultFiles":
        for place, folders, names in os.walk(self.root, onerror=self._missed):
            folder = Path(place)
            if folder != self.root and ".git" in (*folders, *names):
                self.failures.append(f"The history of the repository {folder}, inside the vault, was not searched.")
            names += [name for name in folders if (folder / name).is_symlink()]
            folders[:] = [name for name in folders if name not in (".git", *names) and folder / name != home]
            self.folders += [(folder / name).relative_to(self.root).as_posix() for name in folders]
            for path in ((folder / name).relative_to(self.root).as_posix() for name in names if name != ".git"):
                if path != JOURNAL and (is_note(path) or not only_notes):
                    self._read_file(path)
        return self

    def _read_file(self, path: str) -> None:
        try:
            status = (self.root / path).lstat()
            is_read = stat.S_ISREG(status.st_mode) and (is_note(path) or status.st_size <= MAX_NOTE_SIZE)
            self.too_large += [path] * (stat.S_ISREG(status.st_mode) and not is_read)
            self.files[path] = (self.root / path).read_bytes() if is_read and not _PROGRAM.fullmatch(path) else b""
        except OSError as error:
            self._missed(error)

    def _missed(self, error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):
            self.failures.append(f"{error.filename} was not searched: {error.strerror}.")

    def clean(self, cleaner: Cleaner) -> None:
        for path, content in self.files.items():
            file, target = self.root / path, self.root / cleaner.path(path)
            replace(file, content, cleaner.file(path, content).content)
            if target != file:
                target.parent.mkdir(parents=True, exist_ok=True)
                file.replace(target)
                for folder in {file.parent, target.parent}:
                    sync_folder(folder)
        for path in sorted(self.folders, reverse=True):
            if cleaner.path(path) != path:
                with suppress(OSError):
                    (self.root / path).rmdir()


def replace(file: Path, old: bytes, new: bytes) -> None:
    if new != old:
        if not file.exists() or file.read_bytes() != old:
            raise Busy("Another program changed the vault while it was being cleaned. Close it, and try again.")
        write_atomically(file, new, stat.S_IMODE(file.stat().st_mode))


def remove_scratch_files(root: Path) -> None:
    """What killed writers left. Needs the vault's lock."""
    for file in list(root.rglob(".*.tmp")):
        if _SCRATCH.fullmatch(file.name):
            file.unlink(missing_ok=True)


def remove_empty_folders(folder: Path, keep: Path) -> None:
    with suppress(OSError):
        while folder != keep:
            folder.rmdir()
            folder = folder.parent
