"""Looking for copies after a forget: in the record's rows, among the index's terms, and in the bytes of every file."""

import json
import os
import re
import subprocess
import sys
import unicodedata
from collections.abc import Callable, Iterator
from pathlib import Path

from quoth.admin.forget import bytescan
from quoth.admin.forget.order import ForgetOrder
from quoth.core.forget import DISTINCTIVE, Needles, Phrase, comparable
from quoth.derived.kinds import derived_tables
from quoth.search import SearchEngine
from quoth.store import DATABASE_FILE, migrations
from quoth.store.scope import SpaceScope
from quoth.text.terms import fold, is_unspaced, stem

# Each costs a pass over every file.
_MOST_TEXTS = 24
_PROBE_LENGTH = 200
# Fewer bytes turn up in any large file by chance.
_SHORTEST_IN_BYTES = 6
_WORD = re.compile(r"[^\W_]{6,}")
_MOST_WORDS = 100
_REPAIR = "Delete the home's index folder, then run `quoth index`."


def _probes(order: ForgetOrder, matching: str | None) -> list[str]:
    """The text that was named, else messages spread evenly over those that went."""
    if matching:
        return [matching.strip()]
    texts = list(dict.fromkeys(text.strip()[:_PROBE_LENGTH] for _, text in order.said))
    texts = [text for text in texts if len(comparable(text)) >= DISTINCTIVE]
    return texts[:: -(-len(texts) // _MOST_TEXTS) or 1]


class CopySearch:
    """Searches when it is made. `left` has copies that should be gone, and `elsewhere` those that stay by right."""

    def __init__(self, scope: SpaceScope, engine: SearchEngine, order: ForgetOrder, matching: str | None) -> None:
        self._scope = scope
        self._rows = scope.store.row_finder(derived_tables())
        self._is_named = bool(order.phrase)
        self._phrase = Phrase(matching)
        self.texts = texts = _probes(order, matching)
        # Each text, and the other groupings that a named number had.
        self._spellings = {text: {text} for text in texts}
        if matching:
            self._spellings[texts[0]].update(*(self._phrase.spellings_in(said) for _, said in order.said))
        self._held_in: dict[str, set[str]] = {}
        self.left = [f"{place} is from before the forget." for place in engine.leftovers(scope.space_id)]
        self.elsewhere: list[str] = []
        self.files = 0
        if texts:
            # A term is a leftover if nothing in the space has a word of that stem.
            stray_stems = set(filter(None, map(_root, engine.indexed_words(scope.space_id, self._words()))))
            self._in_record(stray_stems)
            if stray_stems:
                self.left.append(f"The word index still has {len(stray_stems):,} of its words. {_REPAIR}")
            self._in_files()

    def _words(self) -> list[str]:
        words = {word for texts in self._spellings.values() for word in _WORD.findall(" ".join(texts))}
        return sorted(words, key=lambda word: (-len(word), word))[:_MOST_WORDS]

    def _in_record(self, stray_stems: set[str]) -> None:
        """Words that the space still has are taken out of `stray_stems`."""
        scope, store = self._scope, self._scope.store
        # A shared record may hold any number of spaces, and none of them is in this home's database file.
        spaces = {scope.space: scope.space_id} if store.is_shared else store.spaces.all()
        for space, space_id in spaces.items():
            holds = self._noting(self._held_in.setdefault(space, set()), stray_stems if space == scope.space else set())
            if not (census := self._rows.census(space_id, holds)):
                continue
            rows = ", ".join(f"{count:,} of its {table.replace('_', ' ')}" for table, count in census.items())
            if space != scope.space:
                advice = f"That space was not changed: forget them there too, with --space {space}."
                self.elsewhere.append(f"The space {space} still has the same words in {rows}. {advice}")
            else:
                advice = " An id that holds them goes only with its message or conversation." * self._is_named
                self.elsewhere.append(f"This space still has the same words in {rows}.{advice}")

    def _noting(self, held: set[str], stray_stems: set[str]) -> Callable[[str], bool]:
        wanted = [(comparable(text), comparable(each)) for text, spelt in self._spellings.items() for each in spelt]

        def holds(text: str) -> bool:
            if stray_stems:
                plain = fold(text)
                stray_stems.difference_update([root for root in stray_stems if root in plain])
            text = comparable(text)
            found = [probe for probe, spelling in wanted if spelling in text]
            found += self._phrase.texts if self._phrase.spellings_in(text) else ()
            held.update(found)
            return bool(found)

        return holds

    def _in_files(self) -> None:
        home = self._scope.home
        forms = ((text, form) for text, spelt in self._spellings.items() for each in spelt for form in _forms(each))
        needles = [(text, form) for text, form in forms if len(form) >= _SHORTEST_IN_BYTES]
        files = [Path(folder, name) for folder, _, names in os.walk(home) for name in names]
        files = [file for file in files if file.is_file() and not file.is_symlink()] if needles else []
        self.files = len(files)
        found: dict[Path, set[str]] = {}
        for number, hit in _scan(files, [form for _, form in needles]):
            if hit is None:
                self.left.append(f"{files[number]} could not be read, so it was not checked.")
            else:
                found.setdefault(files[number], set()).add(comparable(needles[hit][0]))
        for file, texts in found.items():
            self._judge(file, file.relative_to(home).parts, texts)

    def _judge(self, file: Path, parts: tuple[str, ...], texts: set[str]) -> None:
        scope = self._scope
        in_record = {text for held in self._held_in.values() for text in held}
        if parts[0].startswith(DATABASE_FILE) and not scope.store.is_shared:
            schema = comparable(" ".join(migrations.after(0, "sqlite")))
            strays = [text for text in texts if text not in in_record and text not in schema]
            if not all(self._rows.is_a_term(Needles([text]).found_in) for text in strays):
                self.left.append(f"{file} still holds it. Run this again when no other process is writing.")
            elif strays:
                self.elsewhere.append(f"{file} has the same words as the name of a space, source, agent or field.")
        elif parts[0] == "index" and parts[1] != "graph":
            if parts[1] == str(scope.space_id) and not all(map(self._may_be_indexed, texts)):
                self.left.append(f"{file} still holds it. {_REPAIR}")
        elif parts[0] == "index":
            return  # It was built after the forget, or follows another space's vault, which is reported itself.
        elif parts[0] == "spaces" and (parts[1] != scope.folder.name or not scope.folder.exists()):
            self.elsewhere.append(f"{file}, which is another space's, has the same words.")
        elif parts[0] == "spaces" and parts[2] in ("vault", "members"):
            self.elsewhere.append(f"{file} has the same words, and nothing shows that they came from it.")
        elif parts[0] == "uploads":
            self.left.append(f"{file} is an upload that waits to be imported. Finish or cancel it on the site.")
        else:
            self.left.append(f"{file} holds it, and Quoth did not clean it. Delete or edit that file.")

    def _may_be_indexed(self, text: str) -> bool:
        """An index's files hold single words and stems, and words of their own."""
        return text in self._held_in[self._scope.space] or " " not in text


def _root(word: str) -> str:
    """The start that all words of this one's term share, if any. A stem's last letters may be the stemmer's."""
    start = stem(fold(word))[:-2]
    return start if fold(word).startswith(start) and not is_unspaced(word) else ""


def _forms(text: str) -> set[bytes]:
    """As a file might spell it: in either normal form, in another case, and escaped as in JSON."""
    spelt = {unicodedata.normalize(form, each) for form in ("NFC", "NFD") for each in (text, text.lower())} | {text}
    escaped = {json.dumps(each, ensure_ascii=only)[1:-1] for each in spelt for only in (True, False)}
    return {each.encode("utf-8", "surrogatepass").lower() for each in spelt | escaped}


def _scan(files: list[Path], needles: list[bytes]) -> Iterator[tuple[int, int | None]]:
    if files:
        job = json.dumps({"files": list(map(str, files)), "needles": [needle.hex() for needle in needles]})
        command = [sys.executable, "-I", "-S", bytescan.__file__]
        yield from json.loads(subprocess.run(command, input=job, capture_output=True, text=True, check=True).stdout)
