"""What a space's indexes hold on disk. Only reads."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from quoth.recall.folder import MARK, WORDS, Damaged, IndexFolder, Mark, entries, stored_mark
from quoth.recall.text.terms import terms_of, words
from quoth.recall.words.cards import in_summary, name_words
from quoth.recall.words.searcher import Searcher
from quoth.recall.words.segments import verified_files


class Contents(NamedTuple):
    name: Literal["words", "vectors"]
    # The folder with the data, or with a mark that cannot be read.
    path: Path
    seq: int
    rows: int
    damage: str | None


def contents_of(folder: IndexFolder) -> Contents | None:
    """Verifies every byte. None for an index that is absent, outdated or another record's."""
    name: Literal["words", "vectors"] = "words" if folder.path.name == WORDS else "vectors"
    while mark := folder.mark():
        damage = _damage(folder, mark)
        if not damage or stored_mark(folder.path) == mark:
            return Contents(name, folder.data(mark), mark.seq, mark.rows, damage)
    if (folder.path / MARK).exists() and not stored_mark(folder.path) and (folder.path / MARK).exists():
        return Contents(name, folder.path, 0, 0, f"{folder.path / MARK} cannot be read.")
    return None


def indexed_words(path: Path, wanted: Iterable[str]) -> set[str]:
    """Those of the words that any build in a word index's folder has a term of, deleted documents included."""
    found: set[str] = set()
    wanted = set(wanted)
    for build in filter(Path.is_dir, entries(path)):
        with suppress(Damaged):
            searcher = Searcher(build)
            found |= {word for word in wanted - found if _holds(searcher, word)}
    return found


def _holds(searcher: Searcher, word: str) -> bool:
    # A word's parts prove nothing, as other words share them. Single characters of an unspaced script neither.
    analysed = [terms_of(each) for each in words(word)]
    terms = [term for main, extra in analysed for term in (main if len(main) == 1 else extra)]
    spellings = [[term, in_summary(term)] for term in terms]
    in_text = all(any(sum(searcher.frequencies(field, each)) for field in ("speech", "tool")) for each in spellings)
    names = name_words(word)
    return bool(terms and in_text) or bool(names and all(searcher.labelled(f"name:{name}") for name in names))


def _damage(folder: IndexFolder, mark: Mark) -> str | None:
    try:
        if folder.path.name == WORDS:
            verified_files(folder.data(mark), thorough=True)
            Searcher(folder.data(mark))
        elif mark.rows:
            from quoth.recall.vectors.index import open_rows

            open_rows(folder.data(mark), mark, thorough=True)
    except Damaged as error:
        return str(error)
    return None
