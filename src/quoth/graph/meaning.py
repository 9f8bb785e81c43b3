"""Notes by meaning: a few vectors for each, made by the model that recall uses."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from quoth.model.records import Progress
from quoth.recall.text.passages import passages
from quoth.recall.vectors.files import ModelUnavailable, download, is_folder
from quoth.store.note_index import NoteIndex, NoteRow
from quoth.vault import title_of

if TYPE_CHECKING:
    from quoth.recall import Recall
    from quoth.recall.vectors.embedder import Embedder

PHASE = "embedding notes"
# A note is embedded by its title with its summary, and by the passages at its start.
_BODY_CHARS = 2400
# A question embeds the notes that lack vectors, up to this many passages. A long backlog is left to `quoth index`.
PASSAGES_A_QUESTION = 128
SHORT_BACKLOG = 100
_BATCH = 64
_NEAREST = 50
_WORDS_ONLY = "Notes are matched by words only"


class Model(NamedTuple):
    fingerprint: str
    embedder: "Embedder"


class NoteMeaning:
    def __init__(self, name: str, get_recall: Callable[[], "Recall"]) -> None:
        self._name = name
        self._get_recall = get_recall

    def closeness(self, index: NoteIndex, text: str, notices: list[str]) -> dict[int, float]:
        """Never downloads, and embeds little. What it could not compare, it says in `notices`."""
        try:
            model = self._model() if index.size() else None
        except ModelUnavailable as error:
            notices.append(f"{_WORDS_ONLY}. {error}")
            return {}
        if not model or not model.embedder.reads(text):
            return {}
        vectors = index.vectors(model.fingerprint)
        missing = [id for id, data in vectors.items() if data is None]
        if len(missing) <= SHORT_BACKLOG:
            vectors |= _embed(index, model, missing, PASSAGES_A_QUESTION)
        ready = {id: data for id, data in vectors.items() if data and len(data) % model.embedder.width == 0}
        if len(ready) < len(vectors):
            count = f"{len(vectors) - len(ready):,} of {len(vectors):,}"
            notices.append(f"{count} notes are matched by words only. Run `quoth index` to embed them.")
        return _nearest(model.embedder, ready, text) if ready else {}

    def embed_all(self, index: NoteIndex) -> Iterator[Progress]:
        """A model that cannot be had is a notice, not an error."""
        if not index.size():
            return
        try:
            try:
                model = self._model()
            except ModelUnavailable:
                if not is_folder(self._name):
                    yield _notice(f"Downloading the embedding model {self._name}. This happens once.")
                download(self._name)
                model = self._model()
        except ModelUnavailable as error:
            yield _notice(f"{error} {_WORDS_ONLY} until `quoth index` succeeds.")
            return
        if model:
            missing = [id for id, data in index.vectors(model.fingerprint).items() if data is None]
            for start in range(0, len(missing), _BATCH):
                _embed(index, model, missing[start : start + _BATCH], None)
                yield Progress(phase=PHASE, done=min(start + _BATCH, len(missing)), total=len(missing), unit="notes")

    def _model(self) -> Model | None:
        """Recall's own, so that a search loads it once. None when vectors are turned off."""
        if self._name.lower() == "none" or not (shared := self._get_recall()._meaning):
            return None
        if not (located := shared._located()):
            raise ModelUnavailable(f"The model {self._name} is not on this machine. Run `quoth index` to get it.")
        return Model(located[1], shared._loaded())


def _embed(index: NoteIndex, model: Model, ids: Sequence[int], most_passages: int | None) -> dict[int, bytes]:
    notes: list[tuple[NoteRow, int]] = []
    pieces: list[str] = []
    for note in index.notes(ids).values():
        if most_passages is not None and len(pieces) >= most_passages:
            break
        body = index.text(note.id)[0][:_BODY_CHARS].strip()
        own = [f"{title_of(note.path)}. {note.summary or ''}", *(body[a:b] for a, b in passages(body) if b > a)]
        notes.append((note, len(own)))
        pieces += own
    if not notes:
        return {}
    rows = iter(model.embedder.passages(pieces))
    made = [(note, b"".join(row.tobytes() for row in islice(rows, count))) for note, count in notes]
    with index.transaction():
        index.put_vectors(model.fingerprint, made)
    return {note.id: data for note, data in made}


def _nearest(embedder: "Embedder", vectors: dict[int, bytes], text: str) -> dict[int, float]:
    import numpy as np

    from quoth.recall.vectors.scan import cosines

    rows = np.frombuffer(b"".join(vectors.values()), np.int8).reshape(-1, embedder.width)
    starts = np.cumsum([0, *(len(data) // embedder.width for data in vectors.values())])[:-1]
    best = np.maximum.reduceat(cosines(embedder.questions([text]), rows)[0], starts)
    closeness, ids = (best - embedder.chance) / (1 - embedder.chance), list(vectors)
    return {ids[at]: float(closeness[at]) for at in np.argsort(-closeness, kind="stable")[:_NEAREST]}


def _notice(text: str) -> Progress:
    return Progress(phase=PHASE, done=0, total=0, notice=text)
