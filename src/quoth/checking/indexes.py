"""A space's word, vector and graph indexes against what they are derived from."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from quoth.checking.findings import Findings
from quoth.feature import Bound
from quoth.graph.comparing import mismatches
from quoth.graph.keeping import Keeper
from quoth.model.checking import Part
from quoth.model.errors import Busy
from quoth.model.records import Progress
from quoth.recall import Recall
from quoth.recall.comparing import Comparison, Mismatch
from quoth.recall.contents import Contents
from quoth.recall.folder import WORDS, Damaged
from quoth.recall.vectors.files import EmbedderUnavailable
from quoth.store.note_index import IndexDamaged, IndexUnwritable
from quoth.vault import Vault

_TITLES = {"words": "word index", "vectors": "vector index", "graph": "graph index"}
_WORDINGS = {
    "missing": "The {} lacks {}.",
    "extra": "The {} holds {}, which is not there.",
    "different": "The {} holds another version of {}.",
}


class RecallCheck:
    """A space's word and vector indexes."""

    def __init__(self, bound: Bound, recall: Recall, findings: Findings) -> None:
        self._space, self._space_id, self._store = bound.space, bound.space_id, bound.store
        self._recall = recall
        self._findings = findings

    def run(self) -> None:
        indexes, state = self._recall.contents(self._space_id), self._store.feed.state(self._space_id)
        for model, seq in state.embedded.items():
            self._add("vectors", self._comparison("vectors", seq).shared_vectors(model, self._reader_at(model)))
            self._note_lag("vectors", seq, state.head)
        for index in indexes:
            part: Part = "words" if index.name == WORDS else "vectors"
            is_copy = part == "vectors" and self._store.is_shared
            if index.damage:
                self._findings.add(self._space, part, "damaged", index.damage)
            # Shared vectors are not copied in the feed's order, so a part of them cannot be compared.
            elif not is_copy or index.seq >= max(state.embedded.values(), default=0):
                self._add(part, self._mismatches(part, index))
            if not (index.damage or is_copy):
                self._note_lag(part, index.seq, state.head)
        if state.head and not any(index.name == WORDS for index in indexes):
            self._findings.notice(self._space, "There is no word index yet. A search or `quoth index` builds it.")

    def _mismatches(self, part: Part, index: Contents) -> Iterator[Mismatch]:
        comparison = self._comparison(part, index.seq)
        if part == "words":
            return comparison.words(index.path)
        return comparison.vectors(index.path, index.rows, self._reader_at(index.path.parent.name))

    def _comparison(self, part: Part, seq: int) -> Comparison:
        def progress(done: int, total: int) -> None:
            self._findings.progress(Progress(phase=f"checking {part}", done=done, total=total, unit="blocks"))

        return Comparison(self._store, self._space_id, seq, progress)

    def _reader_at(self, place: str) -> Callable[[str], bool]:
        """Only the model knows which scripts it reads, so it is loaded only if a text in one has no vector."""

        def is_read(text: str) -> bool:
            with suppress(EmbedderUnavailable):
                if not text.isascii() and (model := self._recall.embedding_model()) and model[0] in place:
                    return model[1].reads(text)
            return text.isascii()

        return is_read

    def _add(self, part: Part, mismatches: Iterator[Mismatch]) -> None:
        try:
            for kind, block_id, id in mismatches:
                named = f"the message {self._store.auditing.ref_of(id)}" if id else f"a message in block {block_id}"
                self._findings.add(self._space, part, kind, _WORDINGS[kind].format(_TITLES[part], named))
        except (Damaged, OSError) as error:
            # Its checksums have just been verified, so a writer has replaced it, or the disk refuses.
            self._findings.notice(self._space, f"The {_TITLES[part]} could not be compared this time ({error}).")

    def _note_lag(self, part: Part, seq: int, head: int) -> None:
        if seq < head:
            self._findings.notice(self._space, f"The {_TITLES[part]} is {head - seq:,} of {head:,} changes behind.")


def check_graph(bound: Bound, vault: Vault | None, findings: Findings) -> None:
    """`vault` is None if it cannot be read. The indexes of other folders do not say which, so are only tested."""
    keeper = Keeper(bound, Vault(bound))
    for path in keeper.all_paths():
        try:
            found = mismatches(path, vault if path == keeper.path else None)
        except IndexDamaged as error:
            findings.add(bound.space, "graph", "damaged", f"The graph index {path} is damaged: {error}.")
            continue
        except (IndexUnwritable, Busy):  # A writer is at work, or was killed and left its journal.
            found = None
        if found is None:
            findings.notice(bound.space, "The graph index was not compared: it or the notes were being written.")
        for note, kind in (found or {}).items():
            findings.add(bound.space, "graph", kind, _WORDINGS[kind].format(_TITLES["graph"], note))
